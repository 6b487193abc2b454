"""Wildcards and ``~`` in paths on Windows, whose shells leave them to the program.

Click would expand every argument, so a query such as ``pass*`` or an ``--exclude`` pattern would
turn into the names of files in the current folder.
"""

import glob
import os
import sys

import click

_Paths = str | tuple[str, ...] | None
_PATHS = {"DIR", "FILE", "OLD_DIR", "RULES", "SOURCE..."}


def expand_paths_of(command: click.Command) -> None:
    for parameter in command.params:
        if parameter.metavar in _PATHS and parameter.callback is None:
            parameter.callback = _expanded


def _expanded(_context: click.Context, _parameter: click.Parameter, value: _Paths) -> _Paths:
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
