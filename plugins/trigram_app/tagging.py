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
