"""The commands that write to an index."""

from collections import Counter
from dataclasses import asdict

import click

import trigram_index as ti
import whoosh_trigram as wt
from trigram_app import options
from trigram_app.commands.tag import uncategorised_lines
from trigram_app.explanations import print_explanation
from trigram_app.output import (
    bridge_lines,
    encoder_hint,
    print_json,
    print_table,
    progress_bar,
    say,
    warn,
)
from trigram_index.reclassification.report import Report
from whoosh_trigram.settings.recipe import synonyms_of

_MOST_MOVES = 20  # rows in the table of moves between categories


@click.command()
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@options.index
@options.tagging
@options.reading
@options.keeping
@click.option("--stop-words", metavar="FILE", help='Lines such as en = "a the", in place of ours.')
@click.option("--extra-stop-words", metavar="FILE", help="The same, added to ours.")
@click.option(
    "--prune",
    is_flag=True,
    help="Also drop what the index has from these sources but this run doesn't read.",
)
@click.option("--refresh", is_flag=True, help="Also update every source that the index has.")
@click.option(
    "--cross-language/--no-cross-language",
    default=None,
    help="Whether a search in one language finds documents in all, by default.",
)
@click.option("--synonyms", metavar="FILE", help="Lines such as a, b or a => b or a != b.")
@options.workers
@options.wait
@options.as_json
def index(
    sources: tuple[str, ...],
    folder: str,
    prune: bool,
    refresh: bool,
    timeout: float,
    as_json: bool,
    **given: options.Value,
) -> None:
    """Read, tag and index documents. Run again, it brings the index up to date.

    An option that is left out keeps its value; an empty one, as in --rules '', clears it.
    """
    chosen = {**options.tagging_options(given), **options.reading_options(given)}
    for name in ("stop_words", "extra_stop_words"):
        if given[name] is not None:
            chosen[name] = ti.load_stop_words(given[name]) if given[name] else None
    for name in ("cross_language", "synonyms"):
        if given[name] is not None:
            chosen[name] = given[name]
    if not (sources or chosen or refresh):
        raise click.UsageError("Give a SOURCE to index, or --refresh.")
    with options.Skips(given["strict"]) as skips:
        with progress_bar("Indexing") as progress:
            summary = wt.index_sources(
                folder,
                sources,
                prune=prune,
                refresh=refresh,
                on_error=skips,
                timeout=timeout,
                progress=progress,
                **options.worker_options(given),
                **chosen,
            )
        ix = wt.open_dir(folder)
        counts, bridges = asdict(summary), wt.bridges(ix)
        for note in counts.pop("notes"):
            warn(note)
        bare = wt.uncategorized(ix) if bridges else {}
        if as_json:
            print_json(
                [{**counts, "bridges": bridges, **({"uncategorized": bare} if bare else {})}]
            )
            return
        shown = (f"{n} {name}" for name, n in counts.items() if n or name == "added")
        say(", ".join(shown).replace("_", " "))
        if given["cross_language"] is not None:
            say(f"Search across languages is {'on' if given['cross_language'] else 'off'}")
        if given["synonyms"] is not None:
            say("The index keeps these synonyms" if synonyms_of(ix.schema) else "No synonyms")
        for line in [*bridge_lines(bridges), *uncategorised_lines(bridges, bare)]:
            say(line)
        if chosen.get("model") and (summary.added or summary.retagged):
            with ix.searcher() as searcher:
                from whoosh_trigram.collection.info import mean_characters

                hint = encoder_hint(chosen["model"], mean_characters(searcher))
            if hint:
                say(hint)


@click.command()
@click.argument("old", metavar="OLD_DIR")
@options.index
@click.option("--field", "fields", multiple=True, metavar="NAME", help="Default: each stored TEXT.")
@options.tagging
@options.workers
def convert(old: str, folder: str, fields: tuple[str, ...], **given: options.Value) -> None:
    """Copy a stock Whoosh index that stores its text into a new, tagged one."""
    with progress_bar("Converting") as progress:
        ix = wt.convert(
            old,
            folder,
            fields,
            progress=progress,
            **options.worker_options(given),
            **options.tagging_options(given),
        )
    say(f"{ix.doc_count()} converted")


@click.command()
@options.index
@click.option(
    "--method",
    type=click.Choice(["learn", "unanimous"]),
    default="learn",
    help="unanimous is the paper's rule.",
)
@click.option("--k", type=int, metavar="N", help="Neighbours. Default: 5, or 3 for unanimous.")
@click.option(
    "--max-iterations", type=int, default=10, metavar="N", help="For unanimous. Default: 10."
)
@click.option(
    "--language",
    "--languages",
    "languages",
    multiple=True,
    metavar="CODE",
    help="Default: those that the model wasn't trained in.",
)
@options.min_category_confidence
@click.option("--dry-run", is_flag=True, help="Only report.")
@click.option("--undo", is_flag=True, help="Restore the first stage's languages and categories.")
@click.option(
    "--explain",
    multiple=True,
    metavar="ID",
    help="Say why this document has its category, and change nothing.",
)
@options.workers
@options.wait
@options.as_json
def reclassify(
    folder: str,
    languages: tuple[str, ...],
    explain: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
    **given: options.Value,
) -> None:
    """Correct unsure languages and the model's categories, from the whole collection."""
    dry_run, ix = dry_run or bool(explain), wt.open_dir(folder)
    with progress_bar("Re-classifying") as progress:
        report = wt.reclassify(
            ix,
            languages=options.codes(languages) or None,
            dry_run=dry_run,
            explain=explain,
            progress=progress,
            **options.tagging_options(given),
            **{name: given[name] for name in ("method", "k", "max_iterations", "undo", "timeout")},
            **options.worker_options(given),
        )
    if as_json:
        print_json([{**report.as_dict(), "dry_run": dry_run}])
        return
    for name, explanation in report.explanations.items():
        print_explanation(name, explanation)
    if report.language_moves:
        corrected = [[*move, count] for move, count in report.language_moves.items()]
        print_table(["from language", "to language", "documents"], corrected)
        say()
    if report.languages:
        rows = [
            [code, summary.bridge, summary.documents, sum(summary.moves.values())]
            for code, summary in report.languages.items()
        ]
        print_table(["language", "bridge", "documents", "moved"], rows)
    elif not given["undo"]:
        say(
            "Nothing to correct in the categories; --language also chooses a language that the "
            "model knows."
            if wt.bridges(ix)
            else "Only languages were checked: the index has no category model, or no documents."
        )
    if report.moves:
        say()
        _print_moves(report)
    if report.held_out:
        say(str(report.held_out))
    say(f"{report.changed} {'would change' if dry_run else 'changed'} in the index")


def _print_moves(report: Report) -> None:
    moves = Counter[tuple[str, ...]]()
    for code, summary in report.languages.items():
        for (old, new), count in summary.moves.items():
            moves[code, old or "none", new or "none"] += count
    rows = [[*move, count] for move, count in moves.most_common(_MOST_MOVES)]
    print_table(["language", "from", "to", "moved"], rows)
    if len(moves) > _MOST_MOVES:
        say(f"and {len(moves) - _MOST_MOVES} more, which --json lists")


@click.command()
@click.argument("names", nargs=-1, metavar="[ID CATEGORY...]")
@options.index
@click.option("--from", "table", metavar="FILE", help="A CSV with the columns id and category.")
@click.option("--encoding", metavar="NAME", help="The file's encoding. Default: detected.")
@click.option("--none", is_flag=True, help="The documents with these ids have no category.")
@click.option("--clear", is_flag=True, help="Take back the corrections of these ids.")
@options.wait
@options.as_json
def label(
    names: tuple[str, ...],
    folder: str,
    table: str | None,
    none: bool,
    clear: bool,
    as_json: bool,
    **given: options.Value,
) -> None:
    """Correct a document's categories. The correction lasts, and reclassify learns from it.

    A file's ID may be a relative path.
    """
    if none and (clear or table):
        raise click.UsageError("--none goes with ids, and not with --clear or --from.")
    if bool(table) == bool(names) or (len(names) == 1 and not (none or clear)):
        raise click.UsageError("Give an ID with a CATEGORY, --none or --clear; or --from FILE.")
    named = dict.fromkeys(names, ()) if none or clear else dict.fromkeys(names[:1], names[1:])
    done = wt.label(wt.open_dir(folder), table or named, clear=clear, **given)
    if as_json:
        print_json([done._asdict()])
        return
    unchanged = f", {done.unchanged} unchanged" if done.unchanged else ""
    say(f"{done.changed} {'cleared' if clear else 'corrected'}{unchanged}")
    if done.new_categories:
        say(f"New to this index: {', '.join(done.new_categories)}")


@click.command()
@options.index
def check(folder: str) -> None:
    """Read the whole index, and say whether any of it is damaged."""
    say(f"{wt.check(folder)} documents, and no damage")
