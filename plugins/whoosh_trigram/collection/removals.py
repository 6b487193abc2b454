"""What users took out of an index, so that later runs leave it out although it is still on disk."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from trigram_index.readers.walk.paths import lies_in, lineage
from whoosh_trigram.collection.identity import Identity


class Removals:
    """Removed files and folders by resolved path, and documents from files that stay.

    `ids` has the file of each record with an id of its own, and `documents` has the others.
    `missing_ids` are those that their files no longer have.
    """

    def __init__(
        self,
        paths: Iterable[str] = (),
        ids: Mapping[str, str] | None = None,
        documents: Iterable[Iterable[Any]] = (),
        missing_ids: Iterable[str] = (),
    ) -> None:
        self.paths, self.ids = set(paths), dict(ids or {})
        self.missing_ids = set(missing_ids)
        self.documents = [Identity(*values) for values in documents]

    def as_data(self) -> dict[str, object]:
        return {
            "paths": sorted(self.paths),
            "ids": self.ids,
            "documents": sorted(self.documents, key=repr),
            "missing_ids": sorted(self.missing_ids & self.ids.keys()),
        }

    @property
    def document_ids(self) -> list[str]:
        return sorted({*self.ids, *(one.id for one in self.documents)})

    def lift_documents(self, is_lifted: Callable[[str, str], bool]) -> list[str]:
        """Forget some, chosen by their id and their file. Return each one's file."""
        files = [path for id, path in self.ids.items() if is_lifted(id, path)]
        files += [one.path for one in self.documents if is_lifted(one.id, one.path)]
        self.ids = {id: path for id, path in self.ids.items() if not is_lifted(id, path)}
        self.documents = [one for one in self.documents if not is_lifted(one.id, one.path)]
        return files

    def lift_below(self, roots: Collection[str]) -> None:
        """Forget every removal at or below some paths."""
        among = set(roots)
        self.paths = {path for path in self.paths if among.isdisjoint(lineage(path))}
        self.lift_documents(lambda _, path: not among.isdisjoint(lineage(path)))

    def lift_named(self, named: Collection[str], sources: Collection[str]) -> None:
        """A path comes back when it is named. A whole source also does with a folder above it."""
        self.paths.difference_update(named)
        for path in list(self.paths):
            above = list(lineage(path))
            if any(one in named for one in above) and not any(one in sources for one in above):
                self.paths.remove(path)

    def covers(self, path: str, sources: Collection[str]) -> bool:
        """Whether a file stays out: the innermost removal or source that it lies in decides."""
        for place in lineage(path) if self.paths else ():
            if place in self.paths or place in sources:
                return place in self.paths
        return False

    def move_folder(self, old_root: str, new_root: str, taken: Collection[str]) -> None:
        """Move what was removed from a folder, but not onto a place that is `taken`."""
        for path in [path for path in self.paths if lies_in(path, old_root)]:
            if (moved := new_root + path[len(old_root) :]) not in taken:
                self.paths.remove(path)
                self.paths.add(moved)
        self.move_documents(
            {
                new_root + one.path[len(old_root) :]: one.path
                for one in self.documents
                if lies_in(one.path, old_root)
            }
        )

    def move_documents(self, moves: Mapping[str, str]) -> None:
        """`moves` has the old path of each file by its new one."""
        places = {old: new for new, old in moves.items()}
        self.ids = {id: places.get(path, path) for id, path in self.ids.items()}
        self.documents = [
            one._replace(path=places.get(one.path, one.path)) for one in self.documents
        ]
