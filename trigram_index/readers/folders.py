"""Sources to the files in them."""

import errno
import os
import stat
from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

from trigram_index.archive import StrPath
from trigram_index.errors import ReadError
from trigram_index.readers.options import ReadOptions

STANDARD_INPUT = "-"
# Hidden on Windows without a dot: its folder settings and thumbnails, and Office's lock files.
_HIDDEN_STARTS, _HIDDEN_NAMES = (".", "~$"), {"desktop.ini", "thumbs.db", "__macosx"}


class Entry(NamedTuple):
    """A file to read."""

    path: str
    relative: str  # to its source, with slashes; empty if it is the source
    size: int
    stamp: str  # changes whenever the file does; empty for a pipe
    options: ReadOptions

    @property
    def name(self) -> str:
        return printable_path(self.path)

    @property
    def subfolder(self) -> str:
        """The source's own subfolder that it lies in, if any."""
        first, slash, _ = self.relative.partition("/")
        return printable_path(first) if slash else ""


def printable_path(path: str) -> str:
    """A path as an id has it: a byte that isn't valid in a name is written as ``\\xe9``."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def resolved(source: StrPath) -> str:
    """The one spelling of a source."""
    path = os.fspath(source)
    if path == STANDARD_INPUT or (
        os.path.exists(path) and not os.path.exists(os.path.realpath(path))
    ):
        return path  # A pipe, such as /dev/stdin, has no other name.
    return os.path.realpath(path)


def entries(
    source: StrPath, options: ReadOptions, skipped: Collection[str] = ()
) -> Iterator[Entry | ReadError]:
    """A source's files, in order. `skipped` are resolved folders to leave out."""
    path = resolved(source)
    if path == STANDARD_INPUT:
        yield Entry(path, "", 0, "", options)
    elif not os.fspath(source) or not os.path.exists(path):
        raise ReadError(f"{source}: no such file or folder")
    elif os.path.isdir(path):
        yield from _walk(path, options, skipped)
    else:
        yield _entry(path, "", os.stat(path), options)


def _entry(path: str, relative: str, status: os.stat_result, options: ReadOptions) -> Entry:
    # A copy can keep a file's size and its time of writing, but not its time of change.
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return Entry(
        path, relative, status.st_size, stamp if stat.S_ISREG(status.st_mode) else "", options
    )


def _walk(root: str, options: ReadOptions, skipped: Collection[str]) -> Iterator[Entry | ReadError]:
    """Links come last, and only to what wasn't reached already, so a loop ends."""
    reached, links = set(skipped), deque[tuple[str, str]]()
    waiting = [(root, root, "")]
    while waiting or links:
        if not waiting:
            path, relative = links.popleft()
            waiting.append((path, os.path.realpath(path), relative))
            if root.startswith(os.path.join(waiting[0][1], "")):
                waiting.clear()  # It leads up, to a folder that holds the source.
                continue
        path, real, relative = waiting.pop()
        if real in reached:
            continue
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                reached.add(real)
                children = []
                for child in sorted(os.scandir(path), key=lambda child: child.name):
                    own = f"{relative}/{child.name}" if relative else child.name
                    hidden = (
                        child.name.startswith(_HIDDEN_STARTS) or child.name.lower() in _HIDDEN_NAMES
                    )
                    if hidden or options.excludes(own):
                        continue
                    if child.is_symlink():
                        links.append((child.path, own))
                    else:
                        children.append((child.path, os.path.join(real, child.name), own))
                waiting += reversed(children)
            elif stat.S_ISREG(status.st_mode) and options.selects(relative):
                reached.add(real)
                yield _entry(path, relative, status, options)
        except OSError as error:
            if error.errno != errno.ELOOP and (options.selects(relative) or os.path.isdir(path)):
                yield ReadError(f"{printable_path(path)}: {error.strerror}")
