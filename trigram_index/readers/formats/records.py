"""Records to documents: which row is a header, which column is which, and what a cell may hold."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from trigram_index.base.decoding import STRAY_BYTE, describe_stray
from trigram_index.base.document import Document, category_names
from trigram_index.base.errors import PartlyRead, ReadError, TrigramError
from trigram_index.base.language_codes import supplied_language
from trigram_index.fields import usual_type
from trigram_index.readers.file import File, ReadResults, Resumed, repeated_id
from trigram_index.readers.label_cells import LabelColumn
from trigram_index.readers.metadata import DateColumn, language_disagreement, people_in
from trigram_index.readers.options import ReadOptions

Columns = Mapping[str, int]  # by role, such as text or id. A kept column's is ``+name``.
_Ready = Sequence[Document | ReadError]

# The names of each role's column. The first, if it is there, settles the matter.
_NAMES = {
    "text": ["text", "body", "content"],
    "id": ["id"],
    "title": ["title"],
    "language": ["language"],
    "category": ["category", "categories"],
}
# Roles that a record can do without, so rivals are no error: the first name that is there wins.
_OPTIONAL_NAMES = {
    "date": [
        "date", "datetime", "date time", "date/time", "timestamp", "published", "published at",
        "date published", "publication date", "pubdate", "sent", "date sent", "sent at", "created",
        "created at", "createdat", "date created", "datum", "fecha", "дата", "日期", "日付",
    ],
    "from": ["from", "sender", "author"],
    "to": ["to", "recipients", "recipient"],
    "cc": ["cc"],
}  # fmt: skip
_FORMAT_NOTE = re.compile(r" ?\([^()]*\)$")  # as in "Date (UTC)"
_YEAR_FIRST = re.compile(r"\d{4}-\d\d-\d\d|$")
_REMEMBERED_LAYOUTS = 256
_LANGUAGE_SAMPLE = 200  # The first records decide whether a language column is believed.
MOST_ROWS_ABOVE = 30  # a table's header


class Header(NamedTuple):
    number: int  # of its row, from 1
    names: list[str]
    separator: str = ""

    def has_text(self, options: ReadOptions) -> bool:
        return not set(map(column_key, self.names)).isdisjoint(text_names(options))

    @property
    def filled(self) -> int:
        return len(set(map(column_key, self.names)) - {""})


def column_key(name: str) -> str:
    return re.sub(r"[\s_\ufeff]+", " ", name).strip().casefold()


def text_names(options: ReadOptions) -> list[str]:
    return [column_key(options.text_column)] if options.text_column else _NAMES["text"]


def best_header(candidates: Iterable[Header], options: ReadOptions) -> Header:
    """The first row that names the text's column, preferring one that names others too."""

    def rank(one: Header) -> tuple[int, ...]:
        return one.has_text(options), min(one.filled, 2), -one.number, one.filled, len(one.names)

    return max(candidates, key=rank, default=Header(0, []))


def _choose_columns(names: Sequence[str], options: ReadOptions) -> Columns:
    ignored = set(map(column_key, options.ignore_columns))
    keys = [None if key in ignored else key for key in map(column_key, names)]
    listed = f"the columns are {', '.join(repr(name) for name in names if name.strip()) or 'none'}"
    wanted = {f"+{name}": [column_key(name)] for name in options.keep_columns}
    for role, usual in _NAMES.items():
        given = getattr(options, f"{role}_column")
        wanted[role] = [column_key(given)] if given else usual[:1] if usual[0] in keys else usual
    chosen = {}
    for role, accepted in wanted.items():
        positions = [position for position, key in enumerate(keys) if key in accepted]
        if len(positions) > 1:
            rivals = " and ".join(repr(names[position]) for position in positions)
            raise TrigramError(f"{rivals} could both be the {role.lstrip('+')}; {listed}")
        if positions:
            chosen[role] = positions[0]
    bare = [key and _FORMAT_NOTE.sub("", key) for key in keys]
    for role, usual in _OPTIONAL_NAMES.items():
        if role == "date" and options.date_column:
            positions = [n for n, key in enumerate(keys) if key == column_key(options.date_column)]
        else:
            positions = [bare.index(name) for name in usual if name in bare]
        if positions and positions[0] != chosen.get("text"):
            chosen[role] = positions[0]
    for name in options.keep_columns:
        if column_key(name) == "type" and f"+{name}" in chosen:
            chosen["type"] = chosen[f"+{name}"]
    if "text" not in chosen:
        missing = f"there is no {wanted['text'][0]!r} column"
        raise TrigramError(f"{missing}; {listed}; name one with --text-column")
    return chosen


class Records:
    """Reads one file's records, counting them for the ids of those that have none."""

    def __init__(self, file: File, stray_bytes: bool = False) -> None:
        self._file, self._count, self._stray_bytes = file, 0, stray_bytes
        self._layouts: dict[tuple[str, ...], Columns] = {}
        self._seen, self._keeps = set[str](), bool(file.options.keep_columns)
        self._dates = DateColumn(file.name, file.options.date_order)
        self._believes_languages = True if file.options.language_column else None  # undecided
        self._waiting: list[tuple[Document, object, str]] = []  # for that, as `_settled` takes them
        self._labels: LabelColumn | None = None  # JSON has lists, so its strings are never parted.
        self._known, self._left_out = 0, set[str]()  # how many were read before; the ids of some

    def resume(self, is_alike: Callable[[File], bool]) -> ReadResults:
        """Leave out the records of a `Known` start, if that `is_alike` in how it is decoded."""
        if (known := self._file.known) and known.quiet:
            start = self._file._replace(data=self._file.data[: known.size])
            # Otherwise the last old record has itself grown.
            is_whole = start.data.endswith(b"\n") or self._file.data[known.size] in b"\r\n"
            if is_whole and is_alike(start):
                self._known = known.documents
                yield Resumed(start.name)

    def take_header(self, names: list[str], rows: Iterable[list[str]] | None, of: str) -> Columns:
        """A table's columns. Its `rows`, unless it is JSON, tell what commas in labels mean."""
        try:
            columns = self._columns(names)
        except TrigramError as error:
            raise ReadError(f"{of}: {error}") from None
        if rows is not None and (place := columns.get("category")) is not None:
            self._labels = LabelColumn(row[place] for row in rows if place < len(row))
        return columns

    def from_object(self, record: object, location: str) -> _Ready:
        if not isinstance(record, Mapping):
            kind = type(record).__name__
            return [self.bad(location, f"a record is an object with a text, not {kind}")]
        if (names := tuple(record)) not in self._layouts:
            if len(self._layouts) > _REMEMBERED_LAYOUTS:
                self._layouts.clear()
            try:
                self._layouts[names] = self._columns(names)
            except TrigramError as error:
                return [self.bad(location, str(error))]
        return self.from_row(list(record.values()), self._layouts[names], location)

    def from_row(self, row: Sequence[object], columns: Columns, location: str) -> _Ready:
        """What is ready: a record may have to wait for later ones to settle a whole column."""
        self._count += 1
        self._seen.update(columns)
        cells = {role: row[number] for role, number in columns.items() if number < len(row)}
        name = None
        try:
            name = _string(cells.get("id"), "id").strip() or f"{self._file.name}#{self._count}"
            if self._count <= self._known and self._stands_alone(cells, columns):
                self._left_out.add(name)
                return ()
            if name in self._left_out:
                return [repeated_id(self._file.name, name)]
            # Cells may be nested, so their JSON is searched.
            stray = self._stray_bytes and STRAY_BYTE.search(json.dumps(cells, ensure_ascii=False))
            if stray:
                name = None if STRAY_BYTE.search(name) else name
                raise TrigramError(describe_stray(stray[0]))
            document = self._document(name, cells, "date" in columns)
        except (TrigramError, UnicodeError) as error:
            return [ReadError(f"{self._file.name}: {location}: {error}", name)]
        if self._believes_languages is None and (self._waiting or document.language is not None):
            self._waiting.append((document, cells.get("date"), location))
            return list(self._judge_languages()) if len(self._waiting) == _LANGUAGE_SAMPLE else ()
        return self._settled(document, cells.get("date"), location)

    def bad(self, location: str, cause: str) -> ReadError:
        self._count += 1
        return ReadError(f"{self._file.name}: {location}: {cause}")

    def finish(self) -> ReadResults:
        """The records that waited, and the messages about whole columns."""
        yield from self._judge_languages()
        yield from self._dates.finish()
        # A column that was named and that no record had is most likely misspelt. Naming "language"
        # only vouches for it.
        named = {getattr(self._file.options, f"{role}_column"): role for role in (*_NAMES, "date")}
        for name, role in named.items():
            if name and name != "language" and self._seen and role not in self._seen:
                yield ReadError(f"{self._file.name}: no record has the column {name!r}")

    def _columns(self, names: Sequence[str]) -> Columns:
        chosen = _choose_columns(names, self._file.options)
        if "date" in chosen:
            self._dates.name(names[chosen["date"]])
        return chosen

    def _stands_alone(self, cells: Mapping[str, object], columns: Columns) -> bool:
        """Whether a record neither depends on the others in its file nor bears on them."""
        in_doubt = "language" in columns and self._believes_languages is None
        has_commas = self._labels and "," in str(cells.get("category"))
        return not (in_doubt or has_commas) and bool(_YEAR_FIRST.match(str(cells.get("date", ""))))

    def _document(self, name: str, cells: Mapping[str, Any], has_dates: bool) -> Document:
        if cells.get("text") is None:
            raise TrigramError("the record has no text")
        categories: Sequence[str] = ()  # A blank is unlabelled, but [] may mean "none".
        if (cell := cells.get("category")) is not None:
            labels = self._labels.labels(cell) if self._labels else category_names(cell)
            categories = labels if labels or cell == [] else ()
        "".join([name, *categories]).encode()  # It refuses half of a surrogate pair.
        text, title = _string(cells["text"], "text"), _string(cells.get("title"), "title").strip()
        kept = self._keeps and {role[1:]: cell for role, cell in cells.items() if role[0] == "+"}
        has_recipients = "to" in cells or "cc" in cells
        return Document(
            name,
            text,
            title,
            cells.get("language"),
            categories,
            fields=kept or None,
            type=usual_type(kind) if isinstance(kind := cells.get("type"), str) else "",
            sender=next(iter(people_in(cells["from"])), "") if "from" in cells else "",
            recipients=people_in([cells.get("to"), cells.get("cc")]) if has_recipients else (),
            path=self._file.path if has_dates else "",  # Then the file's time won't do.
            metadata={"cc": people_in(cells["cc"])} if "cc" in cells else None,
        )

    def _judge_languages(self) -> ReadResults:
        """The language column is believed, unless the records that waited plainly say otherwise."""
        waiting, self._waiting = self._waiting, []
        cause = language_disagreement(document for document, _, _ in waiting)
        self._believes_languages = not cause
        for record in waiting:
            yield from self._settled(*record)
        if cause:
            yield PartlyRead(f"{self._file.name}: {cause}", self._file.name)

    def _settled(self, document: Document, date: object, location: str) -> _Ready:
        """With the language and the date that its cells mean."""
        if document.language is not None:
            try:
                code = supplied_language(document.language) if self._believes_languages else None
            except TrigramError as error:
                return [ReadError(f"{self._file.name}: {location}: {error}", document.id)]
            document = document._replace(language=code)
        return self._dates.add(document, date, location)


def _string(cell: object, role: str) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        raise TrigramError(f"the {role} must be a string or a number, not {type(cell).__name__}")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
