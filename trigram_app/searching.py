"""The commands that read an index."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

import click

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.output import highlighted, print_csv, print_json, safe, say

_COLUMNS = "id", "language", "categories"


# A query may begin with a minus.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", required=False)
@options.index
@click.option(
    "--language",
    "languages",
    multiple=True,
    metavar="CODE",
    help="Only in this language; repeat for several.",
)
@click.option(
    "--category",
    "categories",
    multiple=True,
    metavar="NAME",
    help="Only in this category; repeat for several.",
)
@click.option(
    "--limit", type=click.IntRange(0), default=10, metavar="N", help="Hits to show. Default: 10."
)
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Hits to pass over.")
@click.option(
    "--sort",
    type=click.Choice(["relevance", "unsure"]),
    default="relevance",
    help="unsure lists first the documents whose category is least sure.",
)
@options.as_json
def search(
    query: str | None,
    folder: str,
    languages: tuple[str, ...],
    categories: tuple[str, ...],
    limit: int,
    offset: int,
    sort: str,
    as_json: bool,
) -> None:
    """Search each document in its own language, and count the matches by language and category."""
    if query is None and sort == "relevance":
        raise click.UsageError("Missing argument 'QUERY'.")
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        codes = options.codes(languages)
        results = wt.find(searcher, query or "", codes, categories, limit, offset, sort=sort)
    if as_json:
        print_json([results])
        return
    for hit in results["hits"]:
        tags = " | ".join(filter(None, [hit["language"], ", ".join(hit["categories"])]))
        if sort == "unsure" and hit.get("category_confidence") is not None:
            tags += f" | {hit['category_confidence']:.2f}"
        click.secho(safe(hit["id"]), bold=True, nl=False)
        click.echo(f"  [{safe(tags)}]  {highlighted(hit['title'], hit['title_marks'])}".rstrip())
        click.echo(f"  {highlighted(hit['snippet'], hit['marks'])}")
    say(f"{results['total']} found")
    for field, counts in results["facets"].items():
        if counts:
            say(f"{field}: {', '.join(f'{name} {count}' for name, count in counts.items())}")
    if results.get("relaxed") == "some words":
        say("No document has every word. These have some of them.")
    if "suggestion" in results:
        say(f"Did you mean: {results['suggestion']}")
    if results.get("relaxed") == "spelling":
        say("No document has the words as they were typed, so these hits are for that spelling.")


@click.command()
@options.index
@click.option(
    "--corrections", is_flag=True, help="Only the corrected documents, with their text, for train."
)
@options.as_json
@options.as_csv
def export(folder: str, corrections: bool, as_json: bool, as_csv: bool) -> None:
    """Print every document's id, language and categories, as JSON Lines or CSV."""
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        records = wt.export(searcher, corrections)
        if as_json or not as_csv:
            print_json(records)
        elif corrections:
            print_csv(["title", "text", "language", "category"], _training_rows(records))
        else:
            first = list(islice(records, 1))
            print_csv(list(first[0]) if first else _COLUMNS, chain(first, records))


def _training_rows(records: Iterable[Mapping[str, options.Value]]) -> Iterator[dict[str, str]]:
    """`train` reads a cell as one category, so each has a row, and the rows can have no ids."""
    for record in records:
        cells = {name: " ".join(record[name].split()) for name in ("title", "text", "language")}
        yield from ({**cells, "category": name} for name in record["categories"])
