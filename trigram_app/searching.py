"""The commands that read an index."""

import click

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.output import highlighted, print_csv, print_json, safe, say


# A query may begin with a minus.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query")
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
@options.as_json
def search(
    query: str,
    folder: str,
    languages: tuple[str, ...],
    categories: tuple[str, ...],
    limit: int,
    offset: int,
    as_json: bool,
) -> None:
    """Search each document in its own language, and count the matches by language and category."""
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        results = wt.find(searcher, query, options.codes(languages), categories, limit, offset)
    if as_json:
        print_json([results])
        return
    for hit in results["hits"]:
        tags = " | ".join(filter(None, [hit["language"], ", ".join(hit["categories"])]))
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
@options.as_json
@options.as_csv
def export(folder: str, as_json: bool, as_csv: bool) -> None:
    """Print every document's id, language and categories, as JSON Lines or CSV."""
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        if as_csv and not as_json:
            print_csv(["id", "language", "categories"], wt.export(searcher))
        else:
            print_json(wt.export(searcher))
