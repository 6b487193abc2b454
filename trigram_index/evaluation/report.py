"""An evaluation as one HTML page, which has no scripts and loads nothing."""

from collections.abc import Mapping
from pathlib import Path

from trigram_index.evaluation.scores import COLUMNS, Scores, joined, percent

_TEMPLATE = Path(__file__).with_name("report.html")
_MOST_IN_MATRIX = 150


def html_report(results: Mapping[str, Scores], about: Mapping[str, str] | None = None) -> str:
    """Render the result of `evaluate` as a self-contained HTML page.

    It shows each label's precision, recall and F1, the confusion matrix and the mistakes.
    `about` heads the page with what was scored, as in ``{"Source": "mail", "Model": "a.model"}``.
    """
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    environment.filters.update(joined=joined, percent=percent, thousands="{:,}".format)
    environment.filters["printable"] = _printable
    environment.globals.update(meanings=COLUMNS, most_in_matrix=_MOST_IN_MATRIX)
    template = environment.from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(results=results, about=about or {})


def is_report(path: Path) -> bool:
    """Whether a file starts as the pages of `html_report` do."""
    head = _TEMPLATE.read_text("utf-8").partition("<style>")[0].encode()
    with path.open("rb") as file:
        return file.read(len(head)) == head


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))
