"""The commands that tag documents without an index."""

import sys
from collections.abc import Iterator
from typing import Any

import click

import trigram_index as ti
from trigram_app import options
from trigram_app.output import print_csv, print_json, print_table, progress_bar


@click.command()
@options.sources
@options.tagging
@options.reading
@options.workers
@options.as_json
@options.as_csv
def tag(sources: tuple[str, ...], as_json: bool, as_csv: bool, **given: Any) -> None:
    """Print each document's language and categories."""
    tagger, names = options.tagger(given), ["id", "language", "confidence", "categories"]
    with (
        options.Skips(given["strict"]) as skips,
        progress_bar("Tagging", not sys.stdout.isatty()) as progress,
    ):
        documents = ti.read_documents(
            sources,
            ti.ReadOptions(**options.reading_options(given)),
            on_error=skips,
            progress=progress,
        )
        rows: Iterator[dict[str, Any]] = (
            {
                "id": document.id,
                "language": tags.language,
                "confidence": tags.confidence,
                "categories": tags.categories,
            }
            for document, tags in tagger.tag_stream(documents)
        )
        if as_json:
            print_json(rows)
        elif as_csv:
            print_csv(names, rows)
        else:
            print_table(
                names,
                (
                    [
                        row["id"],
                        row["language"],
                        f"{row['confidence']:.2f}",
                        ", ".join(row["categories"]),
                    ]
                    for row in rows
                ),
            )


@click.command()
@options.sources
@options.identifying
@options.reading
@click.option(
    "--top", type=click.IntRange(1), default=3, metavar="N", help="Languages to rank. Default: 3."
)
@click.option("--spans", is_flag=True, help="Also find where the language changes.")
@options.as_json
def detect(sources: tuple[str, ...], top: int, spans: bool, as_json: bool, **given: Any) -> None:
    """Print each document's language, the runners-up and, on request, each language's share."""
    identifier = ti.TableIdentifier(**options.tagging_options(given))

    def described(document: "ti.Document") -> dict[str, Any]:
        row = {"id": document.id, **identifier.detect(document.text)._asdict()}
        row["ranking"] = dict(identifier.rank(document.text, top))
        if spans:
            row["shares"] = identifier.shares(document.text)
            row["spans"] = [span._asdict() for span in identifier.spans(document.text)]
        return row

    def listed(values: dict[str, float]) -> str:
        return ", ".join(f"{code} {value:.2f}" for code, value in values.items())

    with options.Skips(given["strict"]) as skips:
        reading = ti.ReadOptions(**options.reading_options(given))
        rows = map(described, ti.read_documents(sources, reading, on_error=skips))
        if as_json:
            print_json(rows)
        else:
            names = ["ranking", "shares"][: 1 + spans]
            print_table(
                ["id", "language", *names],
                (
                    [row["id"], row["language"], *(listed(row[name]) for name in names)]
                    for row in rows
                ),
            )
