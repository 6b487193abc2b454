"""The command that scores tags against known answers."""

import click

import trigram_index as ti
from trigram_app import options, overwriting
from trigram_app.output import print_json, print_table, say

_MOST_IN_MATRIX = 20


@click.command()
@options.sources
@options.tagging
@options.reading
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
    misjudged: int,
    html: str | None,
    as_json: bool,
    **given: options.Value,
) -> None:
    """Score the tags against the records' own languages and categories.

    A subfolder's name is its files' category or, with neither rules nor a model, their language.
    """
    from trigram_index.base.files import write_atomically

    if html and html != "-":
        files = [given[name] for name in ("rules", "model", "table")]
        overwriting.check(html, overwriting.REPORT, files, sources, given)
    tagger = options.tagger(given)
    folders = "category" if tagger.rules or tagger.model else "language"
    with options.Skips(given["strict"]) as skips:
        documents = ti.read_answers(
            sources, options.read_options(given), on_error=skips, folders=folders
        )
        results = ti.evaluate(documents, tagger)
        if html == "-":
            click.echo(ti.html_report(results).encode())
            return
        if html:
            write_atomically(html, ti.html_report(results).encode())
        if as_json:
            print_json([{kind: scores.as_dict() for kind, scores in results.items()}])
        else:
            for kind, scores in results.items():
                _print_scores(kind, scores, misjudged)


def _print_scores(kind: str, scores: "ti.Scores", listed: int) -> None:
    from trigram_index.evaluation.scores import joined, percent

    say(f"{kind}: {percent(scores.accuracy)} of {len(scores.judgements)} right")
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
    wrong = [[one.id, joined(one.expected), joined(one.found)] for one in scores.misjudged[:listed]]
    for header, rows in (
        ([kind, "documents", "accuracy", "precision", "recall"], labels),
        scores.matrix(_MOST_IN_MATRIX),
        (["misjudged", "expected", "found"], wrong),
    ):
        if rows:
            say()
            print_table(header, rows)
    say()
