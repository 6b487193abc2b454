"""The commands that count trigrams and optimise rules."""

import click

import trigram_index as ti
from trigram_app import options, overwrite_guard
from trigram_app.output import progress_bar, say


@click.command()
@options.sources
@options.output
@options.reading
def frequencies(sources: tuple[str, ...], output: str, **given: options.Value) -> None:
    """Count a collection's trigrams, for compile to order each rule's tests by."""
    inputs = overwrite_guard.Inputs([], sources, given)
    overwrite_guard.check(output, overwrite_guard.FREQUENCIES, inputs)
    with options.Skips(given["strict"]) as skips:
        with progress_bar("Reading") as progress:
            documents = ti.read_documents(
                sources, options.read_options(given), on_error=skips, progress=progress
            )
            counted = ti.Frequencies.count(one.titled_text for one in documents)
        counted.save(output, sources=inputs.paths())
        say(f"{(counted.table > 0).sum()} different trigrams in {output}")


@click.command("compile")
@click.argument("path", metavar="RULES")
@click.option("--output", "-o", metavar="FILE", help="Save the tables here. Default: print them.")
@click.option("--frequencies", "counted", metavar="FILE", help="Default: the shipped ones.")
def compile_rules(path: str, output: str | None, counted: str | None) -> None:
    """Turn rules into tables of trigram tests, which --rules also takes."""
    inputs = overwrite_guard.Inputs([path, counted])
    if output:
        overwrite_guard.check(output, overwrite_guard.COMPILED_RULES, inputs)
    rules = ti.Rules.load(path, ti.Frequencies.load(counted) if counted else None)
    if output:
        rules.save(output, sources=inputs.paths())
        say(f"{len(rules)} rules in {output}")
        return
    for name in rules.names:
        for line in (name, *rules.plan(name).split("\n"), ""):
            say(line)
