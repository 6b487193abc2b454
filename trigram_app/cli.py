"""The ``trigram-index`` command. Commands import the library when they run, so --help is quick."""

import atexit
import gc
import glob
import os
import sys

import click

from trigram_app.commands import index, search, tag, train, upkeep, warm_up
from trigram_app.output import warn
from trigram_index.base.errors import TrigramError

_Paths = str | tuple[str, ...] | None
_PATHS = {"DIR", "FILE", "OLD_DIR", "RULES", "SOURCE..."}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="trigram-index")
def cli() -> None:
    """Tag documents with their language and categories, index them, and search them.

    A SOURCE is a file, a folder, or - for standard input. The exit status is 1 for an error, 2 for
    wrong usage, and 3 if some files or records were skipped.
    """


def _expanded(_context: click.Context, _parameter: click.Parameter, value: _Paths) -> _Paths:
    """Wildcards and ``~`` in paths on Windows, whose shells leave them to the program.

    Click would expand every argument, and so turn the query ``pass*`` into the names of files.
    """
    if sys.platform != "win32" or not value:
        return value
    if isinstance(value, str):
        return os.path.expanduser(value)
    return tuple(path for pattern in value for path in _matches(os.path.expanduser(pattern)))


def _matches(pattern: str) -> list[str]:
    """A file that exists is never taken for a pattern, even if it is ``report[1].txt``."""
    if pattern == "-" or os.path.lexists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern, recursive=True)) or [pattern]


for module in (index, search, tag, train, upkeep, warm_up):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            for parameter in command.params:
                if parameter.metavar in _PATHS and parameter.callback is None:
                    parameter.callback = _expanded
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
