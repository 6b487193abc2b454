"""Sources to the files in them, as each one's options select those.

Options belong to the source that they were given for, and hold for all that lies in it, whichever
folder above or below it is walked. Where sources lie in each other the innermost one's option wins,
except that exclusions add up.
"""

import errno
import os
import stat
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, NamedTuple
from unicodedata import normalize

from trigram_index.base.document import Document
from trigram_index.base.errors import LeftOut, ReadError
from trigram_index.base.types import StrPath
from trigram_index.readers.file import Known
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.walk import paths
from trigram_index.readers.walk.paths import STANDARD_INPUT, lies_in, lineage, printable_path

# Hidden on Windows without a dot: its folder settings and thumbnails, and Office's lock files.
_HIDDEN_STARTS, _HIDDEN_NAMES = (".", "~$"), {"desktop.ini", "thumbs.db", "__macosx"}


class _Scope(NamedTuple):
    """The options and patterns in force in one folder."""

    options: ReadOptions
    include_root: str  # where the patterns in `options.include` start from
    exclusion_roots: tuple[str, ...]


_NO_SCOPE = _Scope(ReadOptions(), "", ())


class Selection:
    """Both arguments are plain data, by each source's resolved path.

    `options` has the `ReadOptions` that were given for a source. `exclusions` has its exclude
    patterns, each with the paths below it that were later exempted from it.
    """

    def __init__(
        self,
        options: dict[str, dict[str, Any]] | None = None,
        exclusions: dict[str, dict[str, list[str]]] | None = None,
    ) -> None:
        self.options, self.exclusions = options or {}, exclusions or {}
        self._folder_scopes: dict[str, _Scope] = {}

    def give(self, roots: Sequence[str], changes: Mapping[str, Any]) -> None:
        """Set some sources' options. An empty value also clears those of the sources below."""
        self._folder_scopes.clear()
        checked, among = ReadOptions(**changes), set(roots)
        values = {name: getattr(checked, name) for name in changes if name != "exclude"}
        cleared = {name: value for name, value in values.items() if not value}
        for source, options in self.options.items():
            if cleared and not among.isdisjoint(lineage(source)):
                options.update(cleared)
        for root in roots:
            self.options.setdefault(root, {}).update(values)
            if "exclude" in changes and (not checked.exclude or "" in checked.exclude):
                self._lift(root)
        for root in roots:
            for pattern in filter(None, checked.exclude):
                self.exclusions.setdefault(root, {})[pattern] = []

    def carry(self, old_root: str, new_root: str) -> None:
        """Let what was given for a folder, and below it, apply at its new path too."""

        def moved(path: str) -> str:
            return new_root + path[len(old_root) :]

        self._folder_scopes.clear()
        for source in [source for source in self.options if lies_in(source, old_root)]:
            self.options[moved(source)] = self.options[source] | self.options.get(moved(source), {})
            for pattern, lifted in list(self.exclusions.get(source, {}).items()):
                self.exclusions.setdefault(moved(source), {})[pattern] = list(map(moved, lifted))

    def options_for(self, path: str) -> ReadOptions:
        return self._scope(path).options

    def includes(self, path: str) -> bool:
        """Whether a file passes the `include` patterns, if there are any."""
        options, root, _ = self._scope(path)
        return path == root or not options.include or _matches(path, root, options.include)

    def exclusion_of(self, path: str) -> str | None:
        """The pattern that leaves a file or folder out, if any."""
        for root in self._scope(path).exclusion_roots if self.exclusions else ():
            # A file that is itself the source goes by its name, as when a shell expands `*`.
            start = os.path.dirname(path) if path == root and os.path.isfile(path) else root
            for pattern, lifted in self.exclusions[root].items():
                holds = path != start and not any(lies_in(path, subpath) for subpath in lifted)
                if holds and _matches(path, start, [pattern]):
                    return pattern
        return None

    def _lift(self, subpath: str) -> None:
        for root, patterns in list(self.exclusions.items()):
            if lies_in(root, subpath):
                del self.exclusions[root]
            elif lies_in(subpath, root):
                patterns |= {one: sorted({*lifted, subpath}) for one, lifted in patterns.items()}

    def _scope(self, path: str) -> _Scope:
        folder, scope = os.path.dirname(path), _NO_SCOPE
        if folder and folder != path:
            scope = self._folder_scopes.get(folder) or self._scope(folder)
            self._folder_scopes[folder] = scope
        if given := self.options.get(path):
            root = path if "include" in given else scope.include_root
            scope = _Scope(replace(scope.options, **given), root, scope.exclusion_roots)
        if path in self.exclusions:
            scope = scope._replace(exclusion_roots=(*scope.exclusion_roots, path))
        return scope


def _matches(path: str, root: str, patterns: Iterable[str]) -> bool:
    """A pattern matches the way from the root, any name in it, or any folder on it."""
    parts = _plain(path[len(os.path.join(root, "")) :]).split("/")
    candidates = {*parts, *("/".join(parts[: end + 1]) for end in range(len(parts)))}
    plain = (_plain(one).removeprefix("./").removeprefix("**/").rstrip("/") for one in patterns)
    return any(fnmatchcase(candidate, pattern) for pattern in plain for candidate in candidates)


def _plain(path: str) -> str:
    return normalize("NFC", path).casefold().replace("\\", "/")


class Entry(NamedTuple):
    """A file to read."""

    path: str
    relative: str  # to its source, with slashes; empty if it is the source
    size: int
    stamp: str  # its size and times; empty for a pipe
    options: ReadOptions
    real: str = ""  # differs from `path` if the file was reached through a link
    inode: str = ""  # with its device
    modified: datetime | None = None
    scans: tuple[tuple[str, str], ...] = ()  # as in `File`
    documents: tuple[Document, ...] = ()  # A program gave these, and there are no bytes to read.
    known: Known | None = None

    @property
    def name(self) -> str:
        return printable_path(self.path)

    @property
    def subfolder(self) -> str:
        """The source's own subfolder that it lies in, if any."""
        first, slash, _ = self.relative.partition("/")
        return printable_path(first) if slash else ""


class _Node(NamedTuple):
    """A file or folder, by each of its names."""

    path: str  # from its resolved source
    real: str
    given: str  # from its source as the user spelt it
    relative: str

    def child(self, name: str) -> "_Node":
        path = os.path.join(self.path, name)
        real, given = (path if one == self.path else os.path.join(one, name) for one in self[1:3])
        return _Node(path, real, given, f"{self.relative}/{name}" if self.relative else name)


def check_exists(source: StrPath) -> None:
    if os.fspath(source) != STANDARD_INPUT and not os.path.exists(source):
        raise ReadError(f"{source}: no such file or folder")


def stamp_of(status: os.stat_result) -> str:
    # A copy can keep a file's size and its time of writing, but not its time of change.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def entries(
    sources: Sequence[StrPath], selection: Selection, skipped: Collection[str] = ()
) -> Iterator[Entry | ReadError]:
    """The sources' files, in order, each once. `skipped` are resolved folders to leave out."""
    for source in sources:
        check_exists(source)
    return iter(_Walk(sources, selection, skipped))


def has_hidden_name(name: str) -> bool:
    return name.startswith(_HIDDEN_STARTS) or name.lower() in _HIDDEN_NAMES


def is_hidden(path: str) -> bool:
    """Whether a file or folder is hidden by its own name. A Maildir's folders only seem to be."""
    folder, name = os.path.split(path)
    if name.startswith(_HIDDEN_STARTS) and os.path.isdir(os.path.join(path, "cur")):
        marks = (folder, "cur"), (folder, "new"), (path, "maildirfolder")
        return not any(os.path.exists(os.path.join(*mark)) for mark in marks)
    return has_hidden_name(name)


class _Walk:
    """Links come last, and only to what wasn't reached already, so a loop ends."""

    def __init__(
        self, sources: Sequence[StrPath], selection: Selection, skipped: Collection[str]
    ) -> None:
        self._selection, self._skipped, self._reached = selection, skipped, set(skipped)
        self._sources = {paths.resolved(source): paths.as_given(source) for source in sources}
        self._links = deque[_Node]()

    def __iter__(self) -> Iterator[Entry | ReadError]:
        for root, given in self._sources.items():
            node = _Node(root, root, given, "")
            if root == STANDARD_INPUT:
                yield Entry(root, "", 0, "", self._selection.options_for(root), root)
            elif pattern := self._exclusion_of(node):
                cause = f"excluded by {pattern!r}; --exclude '' lifts that"
                yield LeftOut(f"{printable_path(root)}: {cause}")
            else:
                yield from self._below(node)
        while self._links:
            yield from self._follow(self._links.popleft())

    def _follow(self, link: _Node) -> Iterator[Entry | ReadError]:
        link = link._replace(real=os.path.realpath(link.path))
        unwanted = link.real in self._reached or self._exclusion_of(link)
        if unwanted or any(lies_in(link.real, folder) for folder in self._skipped):
            return
        if self._selection.options_for(link.path).follow_links:
            if not lies_in(link.path, link.real):  # It leads up, to a folder that holds it.
                yield from self._below(link)
        elif (obstacle := self._obstacle(link.real)) is None or not os.path.exists(link.path):
            yield from self._below(link)
        elif self._wanted(link.path):
            name = printable_path(link.path)
            yield LeftOut(f"{name}: a link that leads {obstacle}; --follow-links reads it")

    def _obstacle(self, real: str) -> str | None:
        """Why a walk of the sources would never reach a path."""
        hidden = False
        for path in paths.lineage(real):
            if path in self._sources:
                return "to a hidden place" if hidden else None
            hidden = hidden or is_hidden(path)
        return "out of the sources"

    def _below(self, top: _Node) -> Iterator[Entry | ReadError]:
        waiting = [top]
        while waiting:
            node = waiting.pop()
            if node.real in self._reached:
                continue
            try:
                status = os.stat(node.path)
                regular = stat.S_ISREG(status.st_mode)
                if stat.S_ISDIR(status.st_mode):
                    self._reached.add(node.real)
                    waiting += reversed(list(self._children(node)))
                elif not node.relative or (regular and self._selection.includes(node.path)):
                    self._reached.add(node.real)
                    yield self._entry(node, status)
            except OSError as error:
                if error.errno != errno.ELOOP and self._wanted(node.path):
                    yield ReadError(f"{printable_path(node.path)}: {error.strerror}")

    def _entry(self, node: _Node, status: os.stat_result) -> Entry:
        stamp, modified = "", None
        if stat.S_ISREG(status.st_mode):
            stamp = stamp_of(status)
            with suppress(OverflowError, OSError, ValueError):
                modified = datetime.fromtimestamp(int(status.st_mtime)).astimezone()
        path, real, _, relative = node
        options, inode = self._selection.options_for(path), f"{status.st_dev}:{status.st_ino}"
        return Entry(path, relative, status.st_size, stamp, options, real, inode, modified)

    def _children(self, folder: _Node) -> Iterator[_Node]:
        for child in sorted(os.scandir(folder.path), key=lambda child: child.name):
            node = folder.child(child.name)
            if is_hidden(node.path) or self._exclusion_of(node):
                continue
            if child.is_symlink():
                self._links.append(node)
            else:
                yield node

    def _wanted(self, path: str) -> bool:
        return self._selection.includes(path) or os.path.isdir(path)

    def _exclusion_of(self, node: _Node) -> str | None:
        names = (node.path, node.real, node.given) if self._selection.exclusions else ()
        return next(filter(None, map(self._selection.exclusion_of, dict.fromkeys(names))), None)
