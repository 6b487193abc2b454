"""The commands that write to an index."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict

import click

import trigram_index as ti
import whoosh_trigram as wt
from trigram_app import options, output
from trigram_app.commands.tag import uncategorised_lines
from trigram_app.options import Reader, Value, choice, flag, repeated, switch, value
from trigram_app.output import print_json, print_table, progress_bar, say, warn
from whoosh_trigram.settings import synonyms_of

_REASONS = {
    "neighbors": "similar documents",
    "neighbor_scores": "similar documents that lean towards the new category",
    "corrections": "documents that were corrected or came with a category",
    "collection": "words that go with the new category in other documents",
    "shares": "the model gave the first category too freely in this language",
    "model": "the model leant that way too",
}
_MOST_MOVES = 20  # rows in the table of moves between categories
_SETTINGS = "stop_words", "extra_stop_words", "cross_language", "synonyms"


def print_explanation(name: str, why: Mapping[str, Value]) -> None:
    first = _listed(why["first_confidences"])
    given = [category for category, origin in why["origins"].items() if origin == "supplied"]
    if why["corrected"]:
        names = [category for category, origin in why["origins"].items() if origin != "rule"]
        say(f"{name}: {first} → {', '.join(names) or 'none'}, by a correction")
    elif given:
        say(f"{name}: came with {', '.join(given)}")
    else:
        say(f"{name}: {first} → {_listed(why['category_confidences'])}")
    if why["first"] is None and not (why["bridged"] or given):
        say("The model was not trained in this language, and has no dictionary or vectors for it")
    for category, words in why["words_by_category"].items():
        if words:
            say(f"The model's words for {category}: {', '.join(one['word'] for one in words)}")
    for rule, tests in why["rules"].items():
        matched = ", ".join(dict.fromkeys(test["matched"] for test in tests if test["matched"]))
        say(f"The rule {rule} holds: {matched}" if matched else f"The rule {rule} holds")
    for reason in why["reasons"]:
        evidence = ", ".join([*reason["documents"], *reason["words"]])
        cause = f"Moved by ({reason['weight']:.0%}) {_REASONS.get(reason['kind'], reason['kind'])}"
        say(f"{cause}: {evidence}" if evidence else cause)
    if why["neighbors"]:
        rows = [
            [one["id"], f"{one['similarity']:.3f}", one["first"] or "", one["category"] or ""]
            for one in why["neighbors"]
        ]
        print_table(["neighbour", "similarity", "first", "category"], rows)
    say("")


def _listed(confidences: Mapping[str, float | None]) -> str:
    labels = (name if one is None else f"{name} ({one:.2f})" for name, one in confidences.items())
    return ", ".join(labels) or "none"


@click.command()
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@options.index
@options.tagging
@options.reading
@repeated("--keep-column keep_columns", "NAME", "Keep this column as a stored field.")
@value("--stop-words", "FILE", 'Lines such as en = "a the", in place of ours.')
@value("--extra-stop-words", "FILE", "The same, added to ours.")
@flag("--prune", "Also drop what the index has from these sources but this run doesn't read.")
@flag("--refresh", "Also update every source that the index has.")
@switch("cross-language", "Whether a search in one language finds documents in all, by default.")
@value("--synonyms", "FILE", "Lines such as a, b or a => b or a != b.")
@options.workers
@options.wait
@options.as_json
def index(reader: Reader, folder: str, as_json: bool, **given: Value) -> None:
    """Read, tag and index documents. Run again, it brings the index up to date.

    An option that is left out keeps its value; an empty one, as in --rules '', clears it.
    """
    from whoosh_trigram.collection.info import mean_characters

    chosen = options.tagging_options(given, *_SETTINGS) | reader.changes
    if not (reader.sources or chosen or given["refresh"]):
        raise click.UsageError("Give a SOURCE to index, or --refresh.")
    chosen |= {name: given[name] for name in ("prune", "refresh", "timeout")}
    with progress_bar("Indexing") as progress:
        chosen |= options.worker_options(given) | {"progress": progress}
        summary = wt.index_sources(folder, reader.sources, on_error=reader.on_error, **chosen)
    ix, counts = wt.open_dir(folder), asdict(summary)
    warn(*counts.pop("notes"))
    bridges = wt.bridges(ix)
    bare = wt.uncategorized(ix) if bridges else {}
    if as_json:
        counts["bridges"] = bridges
        print_json([counts | {"uncategorized": bare} if bare else counts])
        return
    shown = (f"{n} {name}" for name, n in counts.items() if n or name == "added")
    say(", ".join(shown).replace("_", " "))
    if "cross_language" in chosen:
        say(f"Search across languages is {'on' if chosen['cross_language'] else 'off'}")
    if "synonyms" in chosen:
        say("The index keeps these synonyms" if synonyms_of(ix.schema) else "No synonyms")
    say(*output.bridge_lines(bridges), *uncategorised_lines(bridges, bare))
    if chosen.get("model") and (summary.added or summary.retagged):
        with ix.searcher() as searcher:
            if hint := output.encoder_hint(chosen["model"], mean_characters(searcher)):
                say(hint)


@click.command()
@click.argument("old", metavar="OLD_DIR")
@options.index
@repeated("--field fields", "NAME", "Default: each stored TEXT.")
@options.tagging
@options.workers
def convert(old: str, folder: str, fields: tuple[str, ...], **given: Value) -> None:
    """Copy a stock Whoosh index that stores its text into a new, tagged one."""
    with progress_bar("Converting") as progress:
        chosen = options.worker_options(given) | options.tagging_options(given)
        ix = wt.convert(old, folder, fields, progress=progress, **chosen)
    say(f"{ix.doc_count()} converted")


_LANGUAGES = "Default: those that the model wasn't trained in."


@click.command()
@options.index
@choice("--method", "learn unanimous", "unanimous is the paper's rule.", default="learn")
@value("--k", "N", "Neighbours. Default: 5, or 3 for unanimous.", type=int)
@value("--max-iterations", "N", "For unanimous. Default: 10.", type=int, default=10)
@repeated("--language --languages codes", "CODE", _LANGUAGES)
@options.min_category_confidence
@flag("--dry-run", "Only report.")
@flag("--undo", "Restore the first stage's languages and categories.")
@repeated("--explain", "ID", "Say why this document has its category, and change nothing.")
@options.workers
@options.wait
@options.as_json
def reclassify(folder: str, codes: tuple[str, ...], as_json: bool, **given: Value) -> None:
    """Correct unsure languages and the model's categories, from the whole collection."""
    dry_run, ix = given["dry_run"] or bool(given["explain"]), wt.open_dir(folder)
    passed_on = "method", "k", "max_iterations", "undo", "explain", "timeout"
    chosen = options.tagging_options(given, *passed_on) | options.worker_options(given)
    chosen["languages"] = options.codes(codes) or None
    with progress_bar("Re-classifying") as progress:
        report = wt.reclassify(ix, dry_run=dry_run, progress=progress, **chosen)
    if as_json:
        print_json([{**report.as_dict(), "dry_run": dry_run}])
        return
    for name, explanation in report.explanations.items():
        print_explanation(name, explanation)
    if report.language_moves:
        corrected = [[*move, count] for move, count in report.language_moves.items()]
        print_table(["from language", "to language", "documents"], corrected)
        say("")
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
        _print_moves(report)
    if report.held_out:
        say(report.held_out)
    say(f"{report.changed} {'would change' if dry_run else 'changed'} in the index")


def _print_moves(report: "ti.Report") -> None:
    moves = Counter[tuple[str, ...]]()
    for code, summary in report.languages.items():
        for (old, new), count in summary.moves.items():
            moves[code, old or "none", new or "none"] += count
    rows = [[*move, count] for move, count in moves.most_common(_MOST_MOVES)]
    say("")
    print_table(["language", "from", "to", "moved"], rows)
    if len(moves) > _MOST_MOVES:
        say(f"and {len(moves) - _MOST_MOVES} more, which --json lists")


@click.command()
@click.argument("names", nargs=-1, metavar="[ID CATEGORY...]")
@options.index
@value("--from table", "FILE", "A CSV with the columns id and category.")
@value("--encoding", "NAME", "The file's encoding. Default: detected.")
@flag("--none", "The documents with these ids have no category.")
@flag("--clear", "Take back the corrections of these ids.")
@options.wait
@options.as_json
def label(names: tuple[str, ...], folder: str, none: bool, as_json: bool, **given: Value) -> None:
    """Correct a document's categories. The correction lasts, and reclassify learns from it.

    A file's ID may be a relative path.
    """
    table, clear = given.pop("table"), given["clear"]
    if none and (clear or table):
        raise click.UsageError("--none goes with ids, and not with --clear or --from.")
    if bool(table) == bool(names) or (len(names) == 1 and not (none or clear)):
        raise click.UsageError("Give an ID with a CATEGORY, --none or --clear; or --from FILE.")
    named = dict.fromkeys(names, ()) if none or clear else dict.fromkeys(names[:1], names[1:])
    done = wt.label(wt.open_dir(folder), table or named, **given)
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
