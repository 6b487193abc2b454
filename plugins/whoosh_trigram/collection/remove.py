"""Taking sources, paths and single documents out of an index of files, in one commit."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import StrPath
from trigram_index.readers.sources import Sources, as_sources
from trigram_index.readers.walk.paths import STANDARD_INPUT, lineage, printable_path, resolved
from whoosh_trigram.collection.documents import DIGEST, MAIL, Catalogue, Indexed, id_of
from whoosh_trigram.collection.identity import content_key, identify_indexed, part_of
from whoosh_trigram.collection.ledger import FileRecord, Ledger, root_in
from whoosh_trigram.collection.similarity import file_sketch
from whoosh_trigram.index.opening import open_dir
from whoosh_trigram.query.view import View, view_of


class Removed(NamedTuple):
    """What `remove` did."""

    removed: int  # documents
    sources: list[str]  # those that the index no longer has
    restored: int = 0  # paths and records that `undo` lets the next run read again


def remove(folder: StrPath, names: Sources, *, undo: bool = False, timeout: float = 0.0) -> Removed:
    """Take sources, files or folders in them, or documents by id, out of the index in a folder.

    Their text is purged from the index. No file is touched, and later runs of `index_sources` leave
    them out, also after a move. A path comes back when it is given as a source itself; `undo` lets
    the next run bring back a path or an id. One name that matches nothing raises `TrigramError`,
    and changes nothing.
    """
    given = [os.fspath(name) for name in as_sources(names)]
    ix = open_dir(folder)
    if DIGEST not in ix.schema:
        remedy = "delete from it with its writer"
        raise TrigramError(f"{folder}: this index wasn't made from files; {remedy}")
    with ix.writer(timeout=timeout) as writer, writer.searcher() as searcher:
        ledger = Ledger(writer)
        if undo:
            done = Removed(0, [], _restore(ledger, given))
        else:
            numbers, sources = _Removal(ledger, view_of(searcher)).take(given)
            done = Removed(len(numbers), sources)
            for number in numbers:
                writer.delete_document(number)
        if ledger.save() or writer.has_deletions() or writer.renews:
            writer.commit(purge=True)
        writer.cancel()
    return done


class _Removal:
    """Finds what names stand for, and records in the ledger that it is gone."""

    def __init__(self, ledger: Ledger, view: View) -> None:
        self._ledger, self._view, self._catalogue = ledger, view, Catalogue(view)
        known = *self._catalogue.counts, *ledger.files, *ledger.sources, *ledger.removals.paths
        self._places = {place for path in known for place in lineage(path)}
        self._removed_ids = set(ledger.removals.document_ids)

    def take(self, names: Iterable[str]) -> tuple[set[int], list[str]]:
        """The numbers of the documents to delete, and the sources that went."""
        matches = list(map(self._match, names))
        paths = {one for one in matches if isinstance(one, str)}
        records = {one for one in matches if isinstance(one, Indexed)}
        files = [path for path in self._catalogue.counts if root_in(paths, path)]
        whole = {one for path in files for one in self._catalogue.from_file(path)}
        records = self._with_attachments(records - whole)
        self._record_records(records)
        return {one.number for one in whole | records}, self._record_paths(paths)

    def _match(self, name: str) -> str | Indexed | None:
        """A path, or one document of a file, or None if that was removed already."""
        path = next((one for one in _paths(self._ledger, name) if one in self._places), None)
        ids = _ids(name)
        one = next(filter(None, map(self._catalogue.with_id, ids)), None)
        if one is None:
            if path is None and self._removed_ids.isdisjoint(ids):
                cause = f"the index has no source, path or id {name!r}"
                raise TrigramError(f"{cause}; nothing was removed")
            return path
        if id_of(self._view, one.number) == printable_path(one.path):
            return one.path
        if path is not None:
            raise TrigramError(
                f"{name!r} is both a document's id and a path; give the whole path, or name the id "
                "from another working directory; nothing was removed"
            )
        return one

    def _with_attachments(self, records: set[Indexed]) -> set[Indexed]:
        """A message's attachments have its id, then a `#` and their name."""
        parts = set(records)
        for parent in records:
            if part_of(id := id_of(self._view, parent.number), parent.path):
                inner = self._catalogue.with_id_prefix(f"{id}#")
                parts.update(one for one in inner if one.path == parent.path)
        return parts

    def _record_records(self, records: Iterable[Indexed]) -> None:
        files, removals = self._ledger.files, self._ledger.removals
        for one in records:
            if os.path.isabs(one.path):  # What came from standard input is never read again.
                if identity := identify_indexed(self._view, one):
                    removals.documents.append(identity)
                else:
                    removals.ids[id_of(self._view, one.number)] = one.path
                if record := files.get(one.path):
                    files[one.path] = record._replace(documents=record.documents - 1)

    def _record_paths(self, paths: set[str]) -> list[str]:
        ledger = self._ledger

        def inside(known: Iterable[str]) -> list[str]:
            return [path for path in known if root_in(paths, path)]

        sources = inside(ledger.sources)
        # A linked source goes whole, or it would fall back on a place that it led to before.
        for spelling in [name for name, roots in ledger.targets.items() if inside(roots[-1:])]:
            del ledger.targets[spelling]
        for root in inside(ledger.selection.options):
            ledger.forget(root)
        remaining = ledger.sources
        for path in inside(ledger.skipped):
            del ledger.skipped[path]
        for path in inside(ledger.files):
            if not root_in(remaining, path):
                del ledger.files[path]
            elif path in self._catalogue.counts:
                ledger.files[path] = self._removed_record(path, path in paths)
        ledger.removals.lift_below(paths)
        ledger.removals.paths |= paths - {STANDARD_INPUT}
        return sorted(map(printable_path, sources))

    def _removed_record(self, path: str, named: bool) -> FileRecord:
        texts = list(self._catalogue.texts(path))
        mail = (self._view.stored(MAIL, number) for number in self._catalogue.digests(path))
        keys = list(map(content_key, texts, mail))
        # The files of a removed folder are not watched for edits, so they need no sketch.
        sketch = file_sketch(texts) if named else ""
        return self._ledger.files[path]._replace(reading="", documents=0, sketch=sketch, keys=keys)


def _restore(ledger: Ledger, names: Sequence[str]) -> int:
    """Forget the removals that some names stand for, and count them."""
    removals, count = ledger.removals, 0
    for name in dict.fromkeys(names):
        places, ids = set(_paths(ledger, name)), _ids(name)
        below = {path for path in removals.paths if root_in(places, path)}
        files = removals.lift_documents(partial(_is_named, ids, places))
        if not below and not files:
            raise TrigramError(f"{name!r} is not among what was removed; nothing was changed")
        if not all(root_in(ledger.sources, path) for path in below & places):
            remedy = "index it again to bring it back"
            raise TrigramError(f"{name!r} lies in no source; {remedy}; nothing was changed")
        removals.paths -= below
        for path in ledger.files.keys() & files:
            ledger.files[path] = ledger.files[path]._replace(reading="")
        count += len(below) + len(files)
    return count


def _is_named(ids: Sequence[str], places: set[str], id: str, path: str) -> bool:
    """Whether a removed document has one of some ids, is attached to one, or lies in a place."""
    attached = part_of(id, path) and id.startswith(tuple(f"{one}#" for one in ids))
    return bool(id in ids or attached or root_in(places, path))


def _paths(ledger: Ledger, name: str) -> list[str]:
    """The paths that a name may stand for, the likeliest first. They need not exist any more."""
    if not name or "\0" in name:
        return []
    if name == STANDARD_INPUT:
        return [name]
    absolute = os.path.abspath(name)
    unfollowed = os.path.join(resolved(os.path.dirname(absolute)), os.path.basename(absolute))
    return [*ledger.targets.get(absolute, [])[-1:], unfollowed, resolved(name)]


def _ids(name: str) -> list[str]:
    """The ids that a name may stand for: itself, or a part of a file by any path to that file."""
    ids = [printable_path(name) if name != name.encode(errors="replace").decode() else name]
    if "\0" not in name:
        cuts = (at for at, character in enumerate(name) if character == "#" and at)
        ids += (printable_path(resolved(name[:at])) + printable_path(name[at:]) for at in cuts)
    return ids
