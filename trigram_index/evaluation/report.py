"""An evaluation as one HTML page, which has no scripts and loads nothing."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from trigram_index.evaluation.scores import Scores, joined, percent

_MOST_IN_MATRIX = 40
_BAR_WIDTH = 240
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evaluation</title>
<style>
body {{ font: 15px/1.45 system-ui, sans-serif; color: #1c2330; max-width: 70rem; margin: 2rem auto;
  padding: 0 1rem }}
div {{ overflow-x: auto }}
table {{ border-collapse: collapse }}
th, td {{ padding: .2rem .6rem; text-align: start; border-bottom: 1px solid #dde2ea }}
td {{ unicode-bidi: plaintext }}
.matrix td {{ text-align: center; min-width: 1.6rem }}
svg {{ vertical-align: middle; background: #eef1f6; margin-right: .5rem }}
rect {{ fill: #2f6fde }}
</style>
<h1>Evaluation</h1>
{body}
</html>
"""


class _Markup(str):
    """Made here. Any other cell is escaped."""


def html_report(results: Mapping[str, Scores]) -> str:
    return _PAGE.format(body="\n".join(_section(kind, scores) for kind, scores in results.items()))


def is_report(path: Path) -> bool:
    """Whether a file opens as the pages of `html_report` do."""
    head = _PAGE.partition("<style>")[0].encode()
    with path.open("rb") as file:
        return file.read(len(head)) == head


def _section(kind: str, scores: Scores) -> str:
    labels = [
        [name, own.documents, percent(own.accuracy), _bar(own.precision), _bar(own.recall)]
        for name, own in scores.labels.items()
    ]
    parts = [
        f"<h2>{kind.title()}: {percent(scores.accuracy)} of {len(scores.judgements):,} right</h2>",
        _table([kind, "documents", "accuracy", "precision", "recall"], labels),
    ]
    if kind != "language":
        by_language = [[code, _bar(share)] for code, share in scores.accuracy_by_language.items()]
        parts += ["<h3>By language</h3>", _table(["language", "accuracy"], by_language)]
    header, rows = scores.matrix(_MOST_IN_MATRIX)
    shaded = [
        [
            name,
            *(
                _shaded(count, sum(counts), name == other)
                for other, count in zip(header[1:], counts, strict=True)
            ),
        ]
        for name, *counts in rows
    ]
    misjudged = [
        [one.id, joined(one.expected), joined(one.found), one.excerpt] for one in scores.misjudged
    ]
    parts += ["<h3>Confusion</h3>", _table(header, shaded, "matrix")] * bool(rows)
    parts += [
        f"<h3>Misjudged: {len(misjudged):,}</h3>",
        _table(["id", "expected", "found", "text"], misjudged),
    ]
    return "\n".join(parts)


def _bar(share: float | None) -> _Markup:
    bar = f'<rect width="{_BAR_WIDTH * (share or 0):.0f}" height="12"/>'
    return _Markup(
        f'<td><svg width="{_BAR_WIDTH}" height="12" aria-hidden="true">{bar}</svg>{percent(share)}'
    )


def _shaded(count: int, total: int, right: bool) -> _Markup:
    colour, strength = "47 111 222" if right else "222 64 47", 0.1 + 0.5 * count / max(total, 1)
    return _Markup(
        f'<td style="background: rgb({colour} / {strength:.2f})">{count}' if count else "<td>"
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]], kind: str = "") -> str:
    def cell(value: Any, tag: str) -> str:
        text = "".join(filter(str.isprintable, str(value)))
        return value if isinstance(value, _Markup) else f"<{tag}>{escape(text)}"

    lines = ["".join(cell(name, "th") for name in header)]
    lines += ["".join(cell(value, "td") for value in row) for row in rows]
    return f'<div><table class="{kind}">\n<tr>' + "\n<tr>".join(lines) + "\n</table></div>"
