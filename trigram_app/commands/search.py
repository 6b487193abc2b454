"""The commands that read an index."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import click

import whoosh_trigram as wt
from trigram_app import options, overwrite_guard
from trigram_app.output import highlighted, print_csv, print_json, safe, say, to_json, warn
from trigram_index.fields import FIELDS

_COLUMNS = "id", "language", "categories", "title"
_NOT_CELLS = "marks", "title_marks", "origins", "translated", "category_confidences"
_COULD_FIND_MORE = (
    "This index has several languages, and words are not translated. "
    "To search them all from one, use `search --cross-language`."
)
_EXAMPLES = ", ".join(f"{field.name}:{field.help[0]}" for field in FIELDS if field.help)

Pairs = list[tuple[str, str]]


def _pairs(_: click.Context, option: click.Parameter, given: Iterable[str]) -> Pairs:
    """The values of an option that takes NAME=VALUE."""
    pairs = []
    for name, equals, value in (one.partition("=") for one in given):
        if not equals:
            raise click.UsageError(f"{option.opts[0]} takes {option.metavar}, not {name!r}.")
        pairs.append((name, value))
    return pairs


_cross_language = click.option(
    "--cross-language/--no-cross-language",
    default=None,
    help="Also search for the words' translations, or don't. Default: the index's setting.",
)
_without = click.option(
    "--without",
    multiple=True,
    metavar="WORD=TRANSLATION",
    callback=_pairs,
    help="Leave out one translation or synonym of a word; repeat for several.",
)


# A query may begin with a minus.
@click.command(
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
    epilog=f"A query may have fields: {_EXAMPLES}.",
)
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
    help="Only in this category or one below it; repeat for several.",
)
@click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="FACET=VALUE",
    callback=_pairs,
    help="Only with this value of a facet, as in type=pdf; repeat for several.",
)
@click.option(
    "--limit", type=click.IntRange(0), default=10, metavar="N", help="Hits to show. Default: 10."
)
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Hits to pass over.")
@click.option(
    "--sort",
    type=click.Choice(["relevance", "newest", "oldest", "unsure"]),
    default="relevance",
    help="unsure lists first the documents whose category is least sure.",
)
@_cross_language
@_without
@click.option("--gloss", metavar="CODE", help="Give each word's meaning in this language.")
@click.option(
    "--collapse", is_flag=True, help="One hit for documents with the same title and text."
)
@options.as_json
@options.as_csv
def search(
    query: str | None,
    folder: str,
    languages: tuple[str, ...],
    categories: tuple[str, ...],
    filters: Pairs,
    limit: int,
    offset: int,
    sort: str,
    cross_language: bool | None,
    without: Pairs,
    gloss: str | None,
    collapse: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Search each document in its own language, and count by each facet. No query lists all."""
    from trigram_app import translations  # It loads Numba, which --help must not wait for.

    chosen: dict[str, list[str]] = {}
    for name, value in filters:
        chosen.setdefault(name, []).append(value)
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        text, codes = query or "", options.codes(languages)
        results = wt.find(
            searcher,
            text,
            codes,
            categories,
            limit,
            offset,
            sort=sort,
            filters=chosen,
            cross_language=cross_language,
            without=without,
            gloss=gloss,
            collapse=collapse,
        )
        plain = cross_language is None and not (as_json or as_csv or codes or categories or chosen)
        could_find_more = plain and translations.could_find_more(searcher, text, results)
    if as_json or as_csv:
        _protect_output(folder)
    if as_json:
        print_json([results])
        return
    if as_csv:
        for hit in results["hits"] if gloss else ():
            hit["gloss"] = [meaning for _, _, meaning in hit["gloss"]]
        rows = [_row(hit, _NOT_CELLS) for hit in results["hits"]]
        names = list(dict.fromkeys(chain(_COLUMNS, *rows)))
        print_csv(names, (dict.fromkeys(names) | row for row in rows))
        for note in _notes(results):
            warn(note)
        if len(rows) < results["total"]:
            warn(f"These are {len(rows)} of {results['total']} hits; --limit gives more.")
        return
    for hit in results["hits"]:
        tags = " | ".join(filter(None, [hit["language"], ", ".join(hit["categories"])]))
        if sort == "unsure" and hit.get("category_confidence") is not None:
            tags += f" | {hit['category_confidence']:.2f}"
        click.secho(safe(hit["id"]), bold=True, nl=False)
        click.echo(f"  [{safe(tags)}]  {highlighted(hit['title'], hit['title_marks'])}".rstrip())
        page = hit.get("page") and f"page {hit['page']}"
        if known := " | ".join(filter(None, [(hit.get("date") or "")[:10], hit.get("from"), page])):
            click.secho(f"  {safe(known)}", dim=True)
        click.echo(f"  {''.join(_snippet(hit))}")
        if typed := translations.typed_words(hit):
            pairs = ", ".join(f"{marked} = {word}" for marked, word in typed.items())
            click.secho(f"  {safe(pairs)}", dim=True)
        if copies := hit.get("copies"):
            click.secho(f"  copies: {safe(', '.join(copies))}", dim=True)
    folded = results.get("folded")
    say(
        f"{results['total']} found"
        + (f", with {folded} more folded in as copies" if folded else "")
    )
    for field, counts in results["facets"].items():
        if counts:
            say(f"{field}: {', '.join(f'{name} {count}' for name, count in counts.items())}")
    for note in _notes(results):
        say(note)
    if any(hit.get("gloss") for hit in results["hits"]):
        say("The meanings in brackets are word by word, and can be the wrong sense.")
    if could_find_more:
        warn(_COULD_FIND_MORE)


def _protect_output(folder: str) -> None:
    overwrite_guard.protect_standard_output(Path(folder).glob("*.toc"))


def _snippet(hit: Mapping[str, options.Value]) -> Iterator[str]:
    """With its matches in colour, and any meaning in brackets after its word."""
    text, start = hit["snippet"], 0
    for _, end, meaning in [*hit.get("gloss", ()), (0, len(text), "")]:
        marks = [[min(max(at, start), end) - start for at in mark] for mark in hit["marks"]]
        yield highlighted(text[start:end], [(first, last) for first, last in marks if first < last])
        if meaning:
            yield click.style(f" [{safe(meaning)}]", dim=True)
        start = end


def _notes(results: Mapping[str, options.Value]) -> Iterator[str]:
    from whoosh_trigram.query.candidates import ANY_LANGUAGE

    if language := results.get("query_language"):
        yield f"The query's language was taken to be {language}."
    for word, by_language in results.get("translations", {}).items():
        lists = [
            f"{', '.join(used)} ({'synonyms' if code == ANY_LANGUAGE else code})"
            for code, used in by_language.items()
            if used
        ]
        if lists:
            excluded = "Excluded with " if word in results.get("excluded", ()) else ""
            yield f"{excluded}{word}: {'; '.join(lists)}"
    yield from results.get("notes", ())
    if whole := results.get("whole"):
        yield f"Every word is in {whole} of these. The others have some of them."
    elif results.get("relaxed") == "some words":
        yield "No document has every word. These have some of them."
    if missing := results.get("missing"):
        yield f"No document has: {', '.join(missing)}"
    if "suggestion" in results:
        yield f"Did you mean: {results['suggestion']}"
    if results.get("relaxed") == "spelling":
        yield "No document has the words as they were typed, so these hits are for that spelling."


def _row(record: Mapping[str, options.Value], left_out: Iterable[str] = ()) -> dict[str, object]:
    """A record's cells, with one for each kept column."""
    row = {name: value for name, value in record.items() if name not in {"fields", *left_out}}
    for name, value in record.get("fields", {}).items():
        while name in row or name == "page":
            name = f"column_{name}"
        row[name] = to_json(value) if isinstance(value, list | dict | bool) else value
    return row


@click.command()
@options.index
@click.option(
    "--corrections", is_flag=True, help="Only the corrected documents, with their text, for train."
)
@click.option("--query", metavar="QUERY", help="Only the documents that match it exactly.")
@click.option("--text", is_flag=True, help="Also give each document's text, as it was read.")
@_cross_language
@_without
@options.as_json
@options.as_csv
def export(
    folder: str,
    corrections: bool,
    query: str | None,
    text: bool,
    cross_language: bool | None,
    without: Pairs,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print every document's id, tags, title, metadata and kept columns, as JSON Lines or CSV."""
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        _protect_output(folder)
        records = wt.export(
            searcher,
            corrections,
            text=text,
            query=query,
            cross_language=cross_language,
            without=without,
        )
        if as_json or not as_csv:
            print_json(records)
        elif corrections:
            labelled = (one for one in records if one["categories"])  # A blank cell is no label.
            print_csv(["title", "text", "language", "category"], map(_training_row, labelled))
        else:
            first = list(islice(rows := map(_row, records), 1))
            print_csv(list(first[0]) if first else _COLUMNS, chain(first, rows))


def _training_row(record: Mapping[str, options.Value]) -> dict[str, object]:
    cells = {name: " ".join(record[name].split()) for name in ("title", "text", "language")}
    return {**cells, "category": list(record["categories"])}
