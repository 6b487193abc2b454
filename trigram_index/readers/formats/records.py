"""Records to documents: which column is which, and what a cell may hold."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from trigram_index.base.decoding import STRAY_BYTE, describe_stray
from trigram_index.base.document import Document, category_names
from trigram_index.base.errors import ReadError, TrigramError
from trigram_index.fields import usual_type
from trigram_index.readers.file import File, ReadResults, Resumed, repeated_id
from trigram_index.readers.label_cells import LabelColumn
from trigram_index.readers.metadata.date_column import DateColumn
from trigram_index.readers.metadata.language_column import LanguageColumn
from trigram_index.readers.metadata.people import people_in
from trigram_index.readers.options import ReadOptions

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
MOST_ROWS_ABOVE = 30  # a table's header


def column_key(name: str) -> str:
    return re.sub(r"[\s_\ufeff]+", " ", name).strip().casefold()


def text_names(options: ReadOptions) -> list[str]:
    return [column_key(options.text_column)] if options.text_column else _NAMES["text"]


def choose_columns(names: Sequence[str], options: ReadOptions) -> dict[str, int]:
    """Map each role, such as text or id, to its column's position. A kept column is ``+name``."""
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
        raise TrigramError(
            f"there is no {wanted['text'][0]!r} column; {listed}; name one with --text-column"
        )
    return chosen


class Records:
    """Reads one file's records, counting them for the ids of those that have none."""

    def __init__(self, file: File, stray_bytes: bool = False) -> None:
        self._file, self._count, self._stray_bytes = file, 0, stray_bytes
        self._layouts: dict[tuple[str, ...], dict[str, int]] = {}
        self._seen, self._keeps = set[str](), bool(file.options.keep_columns)
        self._dates = DateColumn(file.name, file.options.date_order)
        self._languages = LanguageColumn(file.name, bool(file.options.language_column))
        self._date_cells: dict[str, object] = {}  # of the records that wait for their language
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

    def _is_settled(self, row: Sequence[Any], columns: Mapping[str, int]) -> bool:
        """Whether a record neither depends on the others in its file nor bears on them."""
        width = len(row)
        return (
            ("language" not in columns or self._languages.believed is not None)
            and ((n := columns.get("date", width)) >= width or bool(_YEAR_FIRST.match(str(row[n]))))
            and not (
                self._labels and (n := columns.get("category", width)) < width and "," in row[n]
            )
        )

    def columns(self, names: Sequence[str]) -> dict[str, int]:
        chosen = choose_columns(names, self._file.options)
        if "date" in chosen:
            self._dates.name(names[chosen["date"]])
        return chosen

    def survey(self, rows: Iterable[Sequence[str]], columns: Mapping[str, int]) -> None:
        """Look through a table's rows before reading them, to tell what its labels' commas mean."""
        if (place := columns.get("category")) is not None:
            self._labels = LabelColumn(row[place] for row in rows if place < len(row))

    def from_object(self, record: object, location: str) -> Sequence[Document | ReadError]:
        if not isinstance(record, Mapping):
            kind = type(record).__name__
            return [self.bad(location, f"a record is an object with a text, not {kind}")]
        names = tuple(record)
        if names not in self._layouts:
            if len(self._layouts) > _REMEMBERED_LAYOUTS:
                self._layouts.clear()
            try:
                self._layouts[names] = self.columns(names)
            except TrigramError as error:
                return [self.bad(location, str(error))]
        return self.from_row(list(record.values()), self._layouts[names], location)

    def from_row(
        self, row: Sequence[Any], columns: Mapping[str, int], location: str
    ) -> Sequence[Document | ReadError]:
        """What is ready: a record may have to wait for later ones to settle its date."""
        self._count += 1
        self._seen.update(columns)
        if self._count <= self._known and self._is_settled(row, columns):
            self._left_out.add(self._id(row, columns))
            return ()
        cells = {role: row[number] for role, number in columns.items() if number < len(row)}
        name = None
        try:
            name = self._id(row, columns)
            if name in self._left_out:
                return [repeated_id(self._file.name, name)]
            if self._stray_bytes and (stray := _stray_byte(cells)):
                name = None if STRAY_BYTE.search(name) else name
                raise TrigramError(describe_stray(stray))
            if cells.get("text") is None:
                raise TrigramError("the record has no text")
            categories = self._categories(cells.get("category"))
            "".join([name, *categories]).encode()
            text, title = _string(cells["text"], "text"), _string(cells.get("title"), "title")
            kept = self._keeps and {
                role[1:]: cell for role, cell in cells.items() if role[0] == "+"
            }
            document = Document(
                name,
                text,
                title.strip(),
                cells.get("language"),
                categories,
                (),
                kept or None,
                None,
                usual_type(kind) if isinstance(kind := cells.get("type"), str) else "",
                next(iter(people_in(cells["from"])), "") if "from" in cells else "",
                people_in([cells.get("to"), cells.get("cc")])
                if "to" in cells or "cc" in cells
                else (),
                self._file.path if "date" in columns else "",  # Then the file's time won't do.
            )
            if "cc" in cells:
                document = document._replace(metadata={"cc": people_in(cells["cc"])})
        except (TrigramError, UnicodeError) as error:
            return [ReadError(f"{self._file.name}: {location}: {error}", name)]
        if document.language is None and not self._date_cells:
            return self._dates.add(document, cells.get("date"), location)
        self._date_cells[location] = cells.get("date")
        return list(self._dated(self._languages.add(document, location)))

    def _id(self, row: Sequence[Any], columns: Mapping[str, int]) -> str:
        own = "id" in columns and columns["id"] < len(row) and _string(row[columns["id"]], "id")
        return (own and own.strip()) or f"{self._file.name}#{self._count}"

    def _categories(self, cell: Any) -> Sequence[str]:
        """``[]`` only for an empty list, which may mean "none". A blank is unlabelled: ``()``."""
        if cell is None:
            return ()
        names = self._labels.labels(cell) if self._labels else category_names(cell)
        return names if names or cell == [] else ()

    def _dated(self, ready: list[tuple[Document | ReadError, str]]) -> ReadResults:
        for result, location in ready:
            cell = self._date_cells.pop(location, None)
            if isinstance(result, Document):
                yield from self._dates.add(result, cell, location)
            else:
                yield result

    def bad(self, location: str, cause: str) -> ReadError:
        self._count += 1
        return ReadError(f"{self._file.name}: {location}: {cause}")

    def finish(self) -> ReadResults:
        """The records that waited, and the messages about whole columns."""
        yield from self._dated(self._languages.finish())
        yield from self._dates.finish()
        # A column that was named and that no record had is most likely misspelt.
        for name, role in named_columns(self._file.options).items() if self._seen else ():
            if role not in self._seen:
                yield ReadError(f"{self._file.name}: no record has the column {name!r}")


def named_columns(options: ReadOptions) -> dict[str, str]:
    """The role of each column that an option names. Naming "language" only vouches for it."""
    given = {getattr(options, f"{role}_column"): role for role in (*_NAMES, "date")}
    return {name: role for name, role in given.items() if name and name != "language"}


def _stray_byte(cells: Mapping[str, object]) -> str | None:
    stray = STRAY_BYTE.search(json.dumps(cells, ensure_ascii=False))  # Cells may be nested.
    return stray[0] if stray else None


def _string(cell: object, role: str) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool) or not isinstance(cell, int | float | None):
        raise TrigramError(f"the {role} must be a string or a number, not {type(cell).__name__}")
    return (
        ""
        if cell is None
        else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    )
