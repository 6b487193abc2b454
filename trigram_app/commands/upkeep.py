"""The commands that describe an index, take things out of it, and back it up."""

from collections.abc import Mapping, Sequence

import click

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.output import print_json, print_table, say

_MOST_LISTED = 12


@click.command()
@options.index
@options.flag("--skipped", "List the files that were not read whole, and why.")
@options.as_json
def info(folder: str, skipped: bool, as_json: bool) -> None:
    """Show an index's sources, counts, options, model and size."""
    from rich.filesize import decimal

    facts = wt.info(folder)
    if as_json:
        print_json(facts["skipped"] if skipped else [facts])
        return
    if skipped:
        say(*[one["cause"] for one in facts["skipped"]] or ["Every file was read whole."])
        return
    described, synonyms = "", len(facts["synonyms"])
    if model := facts["model"]:
        trained = f", trained in {_listed(model['languages'])}" if model["languages"] else ""
        described = f"{model['kind']}, {decimal(model['bytes'])}{trained}: "
        described += _listed(model["categories"])
    lines = {
        "documents": f"{facts['documents']:,}",
        "size": decimal(facts["bytes"]),
        "languages": _counted(facts["languages"]),
        "dictionary": _listed([f"{code} {share:.0%}" for code, share in facts["coverage"].items()]),
        "translation": "by default" if facts["cross_language"] else "with search --cross-language",
        "synonyms": "1 line" if synonyms == 1 else synonyms and f"{synonyms:,} lines",
        "categories": _counted(facts["categories"]),
        "corrections": f"{facts['corrections']:,}",
        "model": described,
        "rules": _listed(facts["rules"]),
        "options": _flags(facts["options"]) or "the defaults",
        "removed": _listed(facts["removed"]),
    }
    say(*(f"{name:<12} {value or 'none'}" for name, value in lines.items()), "")
    rows = []
    for one in facts["sources"]:
        path = f"{one['path']} (missing)" if one["missing"] else one["path"]
        rows.append([path, f"{one['files']:,}", f"{one['documents']:,}", _flags(one["options"])])
    if rows:
        print_table(["source", "files", "documents", "options"], rows)
    else:
        say("It has no sources.")


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="SOURCE...")
@options.index
@options.flag("--undo", "Let the next run bring these back.")
@options.wait
@options.as_json
def remove(names: tuple[str, ...], folder: str, undo: bool, timeout: float, as_json: bool) -> None:
    """Take sources, paths in them, or documents by id out of the index. No file is deleted.

    Later runs of index leave them out, unless the path itself is given as a source.
    """
    done = wt.remove(folder, names, undo=undo, timeout=timeout)
    if as_json:
        print_json([done._asdict()])
    elif undo:
        say(f"{done.restored} will come back with the next index --refresh")
    else:
        say(f"{done.removed} removed")
        if done.sources:
            say(f"No longer a source: {_listed(done.sources)}")


@click.command()
@click.argument("destination", metavar="DIR")
@options.index
def backup(destination: str, folder: str) -> None:
    """Copy an index to the new folder DIR, even while it is served or written."""
    say(f"{wt.backup(folder, destination):,} documents in {destination}")


@click.command()
@click.argument("source", metavar="DIR")
@options.index
@options.wait
def restore(source: str, folder: str, timeout: float) -> None:
    """Replace an index with the backup in DIR, even while it is served."""
    say(f"{wt.restore(folder, source, timeout=timeout):,} documents in {folder}")


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    rest = f" and {more:,} more (--json lists all)" if more > 0 else ""
    return ", ".join(names[:_MOST_LISTED]) + rest


def _counted(counts: Mapping[str, int]) -> str:
    return _listed([f"{name} {count:,}" for name, count in counts.items()])


def _flags(given: Mapping[str, object]) -> str:
    values = {name: ", ".join(one) if isinstance(one, list) else one for name, one in given.items()}
    shown = {name: "" if value is True else f": {value}" for name, value in values.items()}
    return "; ".join(name.replace("_", " ") + value for name, value in shown.items())
