"""The ``trigram-index`` command. Commands import the library when they run, so --help is quick."""

import atexit
import gc
import os
import sys

import click

from trigram_app import windows
from trigram_app.commands import index, search, tag, train, upkeep, warm_up
from trigram_app.output import warn
from trigram_index.base.errors import TrigramError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="trigram-index")
def cli() -> None:
    """Tag documents with their language and categories, index them, and search them.

    A SOURCE is a file, a folder, or - for standard input. The exit status is 1 for an error, 2 for
    wrong usage, and 3 if some files or records were skipped.
    """


for module in (index, search, tag, train, upkeep, warm_up):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            windows.expand_paths_of(command)
            cli.add_command(command)


def main() -> None:
    # Nothing here gains from BLAS's threads, which slow the start and rule out forking workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting would walk the libraries' many objects as they load, and once more at the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        cli(prog_name="trigram-index", windows_expand_args=False)
    except (TrigramError, OSError, MemoryError) as error:
        warn(f"error: {_cause(error)}")
        sys.exit(1)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)
