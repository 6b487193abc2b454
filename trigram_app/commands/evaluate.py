"""The command that scores tags against known answers."""

import click

import trigram_index as ti
from trigram_app import options, overwrite_guard
from trigram_app.output import print_json, print_table, say

_MOST_IN_MATRIX = 20
_MOST_SOURCES = 10
_OTHER_OPTIONS = (
    "identifier", "table", "profile_size", "languages", "min_confidence", "fallback",
    "min_category_confidence",
)  # fmt: skip


@click.command()
@options.sources
@options.tagging
@options.reading
@click.option("--reclassify", is_flag=True, help="Score the tags as they are after reclassify.")
@click.option(
    "--misjudged",
    type=click.IntRange(0),
    default=10,
    metavar="N",
    help="Misjudged documents to list in the table. Default: 10.",
)
@click.option("--html", metavar="FILE", help="Also write a self-contained report; - prints it.")
@options.as_json
def evaluate(
    sources: tuple[str, ...],
    reclassify: bool,
    misjudged: int,
    html: str | None,
    as_json: bool,
    **given: options.Value,
) -> None:
    """Score the tags against the records' own languages and categories.

    A subfolder's name is its files' category or, with neither rules nor a model, their language.
    """
    from trigram_index.base.files import write_atomically
    from trigram_index.evaluation.scores import COLUMNS

    files = [given[name] for name in ("rules", "model", "table")]
    inputs = overwrite_guard.Inputs(files, sources, given)
    if html and html != "-":
        overwrite_guard.check(html, overwrite_guard.REPORT, inputs)
    tagger = options.tagger(given)
    folders = "category" if tagger.rules or tagger.model else "language"
    with options.Skips(given["strict"]) as skips:
        documents = ti.read_answers(
            sources, options.read_options(given), on_error=skips, folders=folders
        )
        results = ti.evaluate(documents, tagger, reclassify=reclassify)
        about = _about(sources, given) | ({"Reclassified": "yes"} if reclassify else {})
        if html == "-":
            overwrite_guard.protect_standard_output(inputs.paths())
            click.echo(ti.html_report(results, about).encode())
            return
        if html:
            write_atomically(html, ti.html_report(results, about).encode(), inputs.paths())
        if as_json:
            print_json([{kind: scores.as_dict() for kind, scores in results.items()}])
        else:
            for kind, scores in results.items():
                _print_scores(kind, scores, misjudged)
            for name, meaning in COLUMNS.items():
                say(f"{name}: {meaning}")
            say()
            for name, value in about.items():
                say(f"{name}: {value}")


def _about(sources: tuple[str, ...], given: options.Given) -> dict[str, str]:
    """What was scored, and with which files and options."""
    names = ["standard input" if source == "-" else source for source in sources]
    more = len(names) - _MOST_SOURCES
    about = {
        "Source": ", ".join(names[:_MOST_SOURCES]) + (f" and {more:,} more" if more > 0 else "")
    }
    about |= {name.title(): given[name] or "none" for name in ("model", "rules")}
    for name in _OTHER_OPTIONS:
        if (value := given.get(name)) not in (None, (), ""):
            label = name.replace("_", " ").capitalize()
            about[label] = ", ".join(value) if isinstance(value, tuple) else str(value)
    return about


def _print_scores(kind: str, scores: "ti.Scores", listed: int) -> None:
    from trigram_index.evaluation.scores import COLUMNS, joined, percent

    say(f"{kind}: {scores.headline}")
    if scores.warning:
        say(scores.warning)
    if kind != "language":
        say(
            ", ".join(
                f"{code} {percent(share)}" for code, share in scores.accuracy_by_language.items()
            )
        )
    labels = [
        [name, score.documents, *map(percent, score[1:])] for name, score in scores.labels.items()
    ]
    # Each label gives a mistake in turn, so that a short list isn't all of one label.
    ranked = [
        (turn, place, one)
        for place, group in enumerate(scores.mistakes.values())
        for turn, one in enumerate(group)
    ]
    chosen = sorted(sorted(ranked)[:listed], key=lambda item: item[1])
    wrong = [[one.id, joined(one.expected), joined(one.found), one.title] for _, _, one in chosen]
    matrix_note, list_note = scores.matrix_note(_MOST_IN_MATRIX), None
    if 0 < len(wrong) < len(ranked):
        list_note = f"These are {len(wrong):,} of {len(ranked):,}; --misjudged N lists more."
    for header, rows, note in (
        ([kind, *COLUMNS], labels, None),
        (*scores.matrix(_MOST_IN_MATRIX), matrix_note and f"{matrix_note} --json has them all."),
        (["misjudged", "expected", "found", "title"], wrong, list_note),
    ):
        if rows:
            say()
            print_table(header, rows)
        if note:
            say(note)
    say()
