"""Which files are read, and how, when each source has options of its own.

Options belong to the source that they were given for, and hold for all that lies in it, whichever
folder above or below it is walked. Where sources lie in each other the innermost one's option wins,
except that exclusions add up.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple
from unicodedata import normalize

from trigram_index.readers.options import ReadOptions
from trigram_index.readers.walk.paths import lies_in, lineage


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
