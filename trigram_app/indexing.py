"""The commands that write to an index."""

from dataclasses import asdict

import click

import trigram_index as ti
import whoosh_trigram as wt
from trigram_app import options
from trigram_app.output import bridge_lines, print_json, print_table, progress_bar, say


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
@options.workers
@options.wait
@options.as_json
def index(
    sources: tuple[str, ...],
    folder: str,
    prune: bool,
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
    if not sources and not chosen:
        raise click.UsageError("Give a SOURCE to index.")
    with options.Skips(given["strict"]) as skips:
        with progress_bar("Indexing") as progress:
            summary = wt.index_sources(
                folder,
                sources,
                prune=prune,
                on_error=skips,
                timeout=timeout,
                progress=progress,
                **options.worker_options(given),
                **chosen,
            )
        counts, bridges = asdict(summary), wt.bridges(wt.open_dir(folder))
        if as_json:
            print_json([{**counts, "bridges": bridges}])
            return
        say(", ".join(f"{n} {name}" for name, n in counts.items() if n or name == "added"))
        for line in bridge_lines(bridges):
            say(line)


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
@click.option("--dry-run", is_flag=True, help="Only report.")
@click.option("--undo", is_flag=True, help="Restore the first stage's categories.")
@click.option(
    "--explain",
    multiple=True,
    metavar="ID",
    help="Show this document's neighbours, and change nothing.",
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
    """Correct the model's categories from each document's nearest neighbours."""
    dry_run = dry_run or bool(explain)
    with progress_bar("Re-classifying") as progress:
        report = wt.reclassify(
            wt.open_dir(folder),
            languages=options.codes(languages) or None,
            dry_run=dry_run,
            explain=explain,
            progress=progress,
            **{name: given[name] for name in ("method", "k", "max_iterations", "undo", "timeout")},
            **options.worker_options(given),
        )
    if as_json:
        print_json([{**report.as_dict(), "dry_run": dry_run}])
        return
    for name, explanation in report.explanations.items():
        say(f"{name}: {explanation['first']} → {explanation['category']}")
        print_table(
            ["neighbour", "similarity", "first", "category"],
            [
                [one["id"], f"{one['similarity']:.3f}", one["first"], one["category"]]
                for one in explanation["neighbors"]
            ],
        )
        say()
    if report.languages:
        rows = [
            [code, summary.bridge, summary.documents, sum(summary.moves.values())]
            for code, summary in report.languages.items()
        ]
        print_table(["language", "bridge", "documents", "moved"], rows)
    elif not given["undo"]:
        say("Nothing to correct; --language also chooses a language that the model knows.")
    if report.moves:
        say()
        moves = [
            [code, *move, count]
            for code, summary in report.languages.items()
            for move, count in summary.moves.items()
        ]
        print_table(["language", "from", "to", "moved"], moves)
    say(f"{report.changed} {'would change' if dry_run else 'changed'} in the index")


@click.command()
@options.index
def check(folder: str) -> None:
    """Read the whole index, and say whether any of it is damaged."""
    say(f"{wt.check(folder)} documents, and no damage")
