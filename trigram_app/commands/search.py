"""The commands that read an index: to search it, to export it, and to serve its page."""

import logging
import socket
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import click

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.options import Value, choice, flag, number, repeated, switch, value
from trigram_app.output import highlighted, print_csv, print_json, safe, say, to_json, warn
from trigram_app.overwrite_guard import protect_standard_output
from trigram_index.base.errors import missing_extra
from trigram_index.fields import FIELDS

_COLUMNS = "id", "language", "categories", "title"
_NOT_CELLS = "marks", "title_marks", "origins", "translated", "category_confidences"
_COULD_FIND_MORE = (
    "This index has several languages, and words are not translated. "
    "To search them all from one, use `search --cross-language`."
)
_EXAMPLES = ", ".join(f"{field.name}:{field.help[0]}" for field in FIELDS if field.help)
_THREADS, _PORTS = 8, click.IntRange(0, 65535)

Data = Mapping[str, Value]  # a result, a hit or a record


def _pairs(_: object, option: click.Parameter, given: Iterable[str]) -> list[tuple[str, ...]]:
    """The values of an option that takes NAME=VALUE."""
    for one in given:
        if "=" not in one:
            raise click.UsageError(f"{option.opts[0]} takes {option.metavar}, not {one!r}.")
    return [tuple(one.split("=", 1)) for one in given]


def _several(names: str, metavar: str, help: str) -> options.Decorator:
    callback = _pairs if "=" in metavar else None
    return repeated(names, metavar, f"{help}; repeat for several.", callback=callback)


_cross_language = switch(
    "cross-language",
    "Also search for the words' translations, or don't. Default: the index's setting.",
)
_WITHOUT = "Leave out one translation or synonym of a word"
_without = _several("--without", "WORD=TRANSLATION", _WITHOUT)
_SORTING = "unsure lists first the documents whose category is least sure."


# A query may begin with a minus.
@click.command(
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
    epilog=f"A query may have fields: {_EXAMPLES}.",
)
@click.argument("query", required=False)
@options.index
@_several("--language languages", "CODE", "Only in this language")
@_several("--category categories", "NAME", "Only in this category or one below it")
@_several("--filter", "FACET=VALUE", "Only with this value of a facet, as in type=pdf")
@number("--limit", "Hits to show. Default: 10.", default=10)
@number("--offset", "Hits to pass over.", default=0)
@choice("--sort", "relevance newest oldest unsure", _SORTING, default="relevance")
@_cross_language
@_without
@value("--gloss", "CODE", "Give each word's meaning in this language.")
@flag("--collapse", "One hit for documents with the same title and text.")
@options.as_json
@options.as_csv
def search(query: str | None, folder: str, as_json: bool, as_csv: bool, **given: Value) -> None:
    """Search each document in its own language, and count by each facet. No query lists all."""
    from trigram_app.translations import could_find_more  # It loads Numba, which --help must not.

    text, codes = query or "", options.codes(given.pop("languages"))
    filters: dict[str, list[str]] = {}
    for name, chosen in given.pop("filter"):
        filters.setdefault(name, []).append(chosen)
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        results = wt.find(searcher, text, codes, filters=filters, **given)
        if as_json or as_csv:
            protect_standard_output(Path(folder).glob("*.toc"))
            if as_json:
                print_json([results])
            else:
                _print_hits_as_csv(results)
            return
        plain = given["cross_language"] is None and not (codes or given["categories"] or filters)
        advise = plain and could_find_more(searcher, text, results)
    for hit in results["hits"]:
        _print_hit(hit, with_confidence=given["sort"] == "unsure")
    copies = f", with {results['folded']} more folded in as copies" if results.get("folded") else ""
    say(f"{results['total']} found{copies}")
    for field, counts in results["facets"].items():
        if counts:
            say(f"{field}: {', '.join(f'{name} {count}' for name, count in counts.items())}")
    say(*_notes(results))
    if any(hit.get("gloss") for hit in results["hits"]):
        say("The meanings in brackets are word by word, and can be the wrong sense.")
    if advise:
        warn(_COULD_FIND_MORE)


def _print_hits_as_csv(results: Data) -> None:
    rows = [_row(hit, _NOT_CELLS) for hit in results["hits"]]
    for row, hit in zip(rows, results["hits"], strict=True):
        if "gloss" in hit:
            row["gloss"] = [meaning for _, _, meaning in hit["gloss"]]
    names = list(dict.fromkeys(chain(_COLUMNS, *rows)))
    print_csv(names, (dict.fromkeys(names) | row for row in rows))
    warn(*_notes(results))
    if len(rows) < results["total"]:
        warn(f"These are {len(rows)} of {results['total']} hits; --limit gives more.")


def _print_hit(hit: Data, with_confidence: bool) -> None:
    from trigram_app.translations import typed_words

    tags = " | ".join(filter(None, [hit["language"], ", ".join(hit["categories"])]))
    if with_confidence and hit.get("category_confidence") is not None:
        tags += f" | {hit['category_confidence']:.2f}"
    click.secho(safe(hit["id"]), bold=True, nl=False)
    click.echo(f"  [{safe(tags)}]  {highlighted(hit['title'], hit['title_marks'])}".rstrip())
    page = hit.get("page") and f"page {hit['page']}"
    if known := " | ".join(filter(None, [(hit.get("date") or "")[:10], hit.get("from"), page])):
        click.secho(f"  {safe(known)}", dim=True)
    click.echo(f"  {''.join(_snippet(hit))}")
    if pairs := ", ".join(f"{marked} = {word}" for marked, word in typed_words(hit).items()):
        click.secho(f"  {safe(pairs)}", dim=True)
    if copies := hit.get("copies"):
        click.secho(f"  copies: {safe(', '.join(copies))}", dim=True)


def _snippet(hit: Data) -> Iterator[str]:
    """With its matches in colour, and any meaning in brackets after its word."""
    text, start = hit["snippet"], 0
    for _, end, meaning in [*hit.get("gloss", ()), (0, len(text), "")]:
        marks = [[min(max(at, start), end) - start for at in mark] for mark in hit["marks"]]
        yield highlighted(text[start:end], [(first, last) for first, last in marks if first < last])
        if meaning:
            yield click.style(f" [{safe(meaning)}]", dim=True)
        start = end


def _notes(results: Data) -> Iterator[str]:
    from whoosh_trigram.query.candidates import ANY_LANGUAGE

    if language := results.get("query_language"):
        yield f"The query's language was taken to be {language}."
    for word, by_language in results.get("translations", {}).items():
        names = {code: "synonyms" if code == ANY_LANGUAGE else code for code in by_language}
        lists = [f"{', '.join(used)} ({names[code]})" for code, used in by_language.items() if used]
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


def _row(record: Data, left_out: Iterable[str] = ()) -> dict[str, object]:
    """A record's cells, with one for each kept column."""
    row = {name: cell for name, cell in record.items() if name not in {"fields", *left_out}}
    for name, cell in record.get("fields", {}).items():
        while name in row or name == "page":
            name = f"column_{name}"
        row[name] = to_json(cell) if isinstance(cell, list | dict | bool) else cell
    return row


@click.command()
@options.index
@flag("--corrections", "Only the corrected documents, with their text, for train.")
@value("--query", "QUERY", "Only the documents that match it exactly.")
@flag("--text", "Also give each document's text, as it was read.")
@_cross_language
@_without
@options.as_json
@options.as_csv
def export(folder: str, corrections: bool, as_json: bool, as_csv: bool, **given: Value) -> None:
    """Print every document's id, tags, title, metadata and kept columns, as JSON Lines or CSV."""
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        protect_standard_output(Path(folder).glob("*.toc"))
        records = wt.export(searcher, corrections, **given)
        if as_json or not as_csv:
            print_json(records)
        elif corrections:
            labelled = (one for one in records if one["categories"])  # A blank cell is no label.
            print_csv(["title", "text", "language", "category"], map(_training_row, labelled))
        else:
            first = list(islice(rows := map(_row, records), 1))
            print_csv(list(first[0]) if first else _COLUMNS, chain(first, rows))


def _training_row(record: Data) -> dict[str, object]:
    cells = {name: " ".join(record[name].split()) for name in ("title", "text", "language")}
    return {**cells, "category": list(record["categories"])}


@click.command()
@options.index
@value("--host", None, "The address to listen on. Default: loopback.", default="127.0.0.1")
@value("--port", "N", "Default: 8000; 0 takes a free one.", type=_PORTS, default=8000)
@repeated("--allow-host names", "NAME", "A further name to answer to.")
@flag("--edit", "Let the page correct categories. Loopback only.")
@flag("--originals", "Offer documents' own files to other machines too.")
def serve(folder: str, host: str, port: int, edit: bool, **given: Value) -> None:
    """Serve a search page, and JSON at /api/search. Whoever can reach it can read the index."""
    with missing_extra("serve"):
        import waitress

        from trigram_app.web.app import LOOPBACK_NAMES, create_app
        from trigram_app.web.editing import MOST_FORM_BYTES, is_loopback

    local = not given["names"] and (host == "localhost" or is_loopback(host))
    if edit and not local:
        raise click.UsageError(
            "--edit is for this machine only, since the page has no passwords: "
            "leave out --host and --allow-host."
        )
    with wt.open_dir(folder, readonly=True).searcher() as searcher:
        wt.find(searcher, 'a OR "a b" OR b*')  # So that no request waits for kernels to load.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listening = socket.create_server((host, port), family=family)
    shown = f"[{host}]" if ":" in host else host
    host_names = [shown, socket.gethostname()] if host in ("0.0.0.0", "::") else [shown]
    hosts = [*LOOPBACK_NAMES, *host_names, *given["names"]]
    app = create_app(folder, hosts, edit=edit, originals=given["originals"] or local)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    limits = {"threads": _THREADS, "max_request_body_size": MOST_FORM_BYTES}
    server = waitress.create_server(app, sockets=[listening], **limits)
    say(f"Serving on http://{host_names[-1]}:{listening.getsockname()[1]}/")
    server.run()
