"""Queries on the table's fields, on kept columns and on a program's own fields."""

import re
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from datetime import datetime
from fnmatch import translate
from functools import cached_property, lru_cache
from itertools import product
from operator import ge, gt, le, lt
from typing import NamedTuple

import numpy as np
from whoosh import fields, query
from whoosh.qparser.common import QueryParserError

from trigram_index.base.errors import LimitError, QueryError, TrigramError
from trigram_index.base.types import Bools, Int32s, Int64s
from trigram_index.engine.budget import spend
from trigram_index.fields import BRACKETS, Kind, date_range, fields_by_name, matches, person_words
from trigram_index.text.words import fold, text_words
from whoosh_trigram.codec import metadata
from whoosh_trigram.codec.metadata import FILE_NAME, PREFIX, SENDER
from whoosh_trigram.query.base import ArrayQuery, Phrase, bind
from whoosh_trigram.query.columns import COLUMN_PREFIX, kept_columns, labels_of
from whoosh_trigram.query.plan import Compound, Filter, Leaf, Operator, Plan, Words
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View

_NAME_BOOST = 2.0
_PEOPLE = SENDER, PREFIX + "to"
_REMEMBERED_CONDITIONS = 64
_Test = Callable[..., Bools | list[bool]]  # a method of `_Labels`, which says which of them pass


class Ends(NamedTuple):
    """A range. An end is None if there is no bound, and open if it is itself left out."""

    start: str | None
    end: str | None
    open_start: bool = False
    open_end: bool = False

    def hold(self, texts: Sequence[str], numeric: bool = False) -> Bools:
        """Which of some texts are in it: as numbers, or as text in any letter case."""
        read = _number if numeric else str.casefold
        values = np.array(list(map(read, texts)), float if numeric else object)
        inside = np.ones(len(values), bool)
        if self.start is not None:
            inside &= (gt if self.open_start else ge)(values, read(self.start))
        if self.end is not None:
            inside &= (lt if self.open_end else le)(values, read(self.end))
        return inside


def condition_fields(schema: fields.Schema, lenient: bool = True) -> dict[str, str]:
    """The field that each name in a query stands for, where that is not an indexed field's own."""
    kept = kept_columns(schema)
    names = {COLUMN_PREFIX + name: field for name, field in kept.items()} | kept
    for field in metadata.saved_fields(schema).values():
        if lenient:
            names = {name: PREFIX + name for name in (field.name, *field.aliases)} | names
        if field.strict:
            names[field.name] = PREFIX + field.name
    for spell in str.lower, str.capitalize:  # A phone gives a query's first word a capital.
        names = {spell(name): field for name, field in names.items()} | names
    indexed = {name for name in names if name in schema and schema[name].indexed}
    return {name: field for name, field in names.items() if name not in indexed}


def condition(field: str, text: str, pattern: bool = False, lenient: bool = False) -> query.Query:
    """The query for ``field:text``. A `pattern` has wildcards. A `lenient` one also finds a person
    by words of the address."""
    field, kind, before = resolved_field(field)
    text = before + text
    if kind == "date":
        return Dated(field, ".." if text == "*" else text)
    if kind == "file name" and pattern:
        pieces = re.split(r"([*?])", re.sub(r"\.\w+$", "", text))
        folded = (one if one in "*?" else "/".join(text_words(one).folded) for one in pieces)
        extension = re.search(r"\.(\w+)$", text)
        return query.Wildcard(field, "".join(folded) + (f"/{extension[1]}" if extension else ""))
    if kind == "file name":
        return _in_file_name(text_words(text.replace("_", " ")).folded, field)
    whole = Labelled(field, text, _Labels.fitting if pattern else _Labels.matching, text)
    if lenient and kind == "person" and not pattern and not re.search(r"@|\.\w\w", text):
        return query.DisjunctionMax([whole, _named(field, person_words(text))])
    return whole


def typed_range(text: str) -> Ends | None:
    """The ends of such as ``[2 TO 4}``, ``2..4`` or ``>2``, if it is a range.

    >>> typed_range(">2")
    Ends(start='2', end=None, open_start=True, open_end=True)
    """
    if found := BRACKETS.fullmatch(text):
        start, end = (None if side in ("", "*") else side for side in found.group(2, 3))
        return Ends(start, end, found[1] == "{", found[4] == "}")
    if found := re.fullmatch(r"([<>])(=?)\s*(\S+)", text):
        start, end = (found[3], None) if found[1] == ">" else (None, found[3])
        return Ends(start, end, not found[2], not found[2])
    return Ends(found[1], found[2]) if (found := re.fullmatch(r"(\S+?)\.\.(\S+)", text)) else None


def range_condition(name: str, field: str, ends: Ends) -> "Condition":
    """The query for ``name:[start TO end]``, where the name stands for a field."""
    field, kind, before = resolved_field(field)
    opening, closing = "[{"[ends.open_start], "]}"[ends.open_end]
    text = f"{opening}{ends.start or ''} TO {ends.end or ''}{closing}"
    if kind == "date" and not before:
        return Dated(field, text)
    if kind:
        raise QueryError(f"{name}: takes no range")
    return Labelled(field, text, _Labels.between, ends)


def resolved_field(field: str) -> tuple[str, Kind | None, str]:
    """For a value of `condition_fields`: the saved name, the kind, and what precedes the value.

    A kept column has no kind.
    """
    name = field.removeprefix(PREFIX)
    if name == field or (row := fields_by_name().get(name)) is None:
        return field, None, ""
    return PREFIX + row.name, row.kind, row.aliases.get(name, "")


def own_condition(schema: fields.Schema, name: str, text: str) -> query.Query:
    """The query for a value of a program's own field. Numbers and dates may be ranges."""
    field = schema[name]
    if isinstance(field, fields.ID | fields.KEYWORD):
        return query.And([query.Term(name, one) for one in field.process_text(text, mode="query")])
    try:
        if isinstance(field, fields.DATETIME):
            if ":" in text:  # One moment, as hits show it.
                moment = datetime.fromisoformat(text).replace(tzinfo=None)
                return query.DateRange(name, moment, moment)
            return query.DateRange(name, *date_range(text), endexcl=True)
        if ends := typed_range(text):
            return field.parse_range(name, *ends)
        if not (q := field.parse_query(name, text)).error:
            return q
    except (ValueError, ArithmeticError, QueryParserError, TrigramError):
        pass
    raise QueryError(f"{text!r} is not a value or a range for the field {name!r}")


class Condition(ArrayQuery):
    """It holds for a document or it doesn't, so all its matches score the same."""

    def __init__(self, field: str, text: str) -> None:
        self.fields, self.text = (field,), text

    def __str__(self) -> str:
        return f"{self.fields[0].removeprefix(PREFIX)}:{self.text}"

    @abstractmethod
    def holds(self, view: View, documents: Int32s) -> Bools: ...

    def bind(self, view: View) -> Filter:
        return Filter(str(self), self.holds)


class Dated(Condition):
    def __init__(self, field: str, text: str) -> None:
        super().__init__(field, text)
        try:
            self.start, self.end = map(metadata.seconds_of, date_range(text))
        except TrigramError as error:  # Reading it as plain words would only hide the mistake.
            raise LimitError(str(error)) from None

    def holds(self, view: View, documents: Int32s) -> Bools:
        seconds = view.numbers(self.fields[0])
        return ((seconds >= self.start) & (seconds < self.end)).take(documents)


class Labelled(Condition):
    """Documents with a label that passes a `test` of `_Labels` for what is `wanted`."""

    def __init__(self, field: str, text: str, test: _Test, wanted: Hashable) -> None:
        super().__init__(field, text)
        self.test, self.wanted = test, wanted

    def holds(self, view: View, documents: Int32s) -> Bools:
        labels = view.cached(_Labels, self.fields[0])
        return labels.by_code(self.test, self.wanted).take(labels.column.codes.take(documents))


class _Labels:
    """Tests each distinct label of a field once, and remembers the latest answers."""

    def __init__(self, view: View, field: str) -> None:
        self.column, self._kind = labels_of(view, field), resolved_field(field)[1]
        self._names = self.column.names
        self.by_code = lru_cache(_REMEMBERED_CONDITIONS)(self._by_code)

    def _by_code(self, test: _Test, wanted: Hashable) -> Bools:
        spend(len(self._names))
        return self.column.having_any(np.array(test(self, wanted), bool))

    def matching(self, text: str) -> list[bool]:
        """A value of one of the table's fields as rules match it, or a kept column's phrase."""
        if self._kind:
            return [matches(self._kind, text, name) for name in self._names]
        if (words := _padded_words([text])[0]).strip():
            return [words in folded for folded in self._folded]
        return [name == text for name in self._names]

    def fitting(self, pattern: str) -> list[bool]:
        """It may match a whole label, or one word, address or folder in it."""
        fits = re.compile(translate(pattern.casefold().replace("[", "[[]"))).match
        labels = map(str.casefold, self._names)
        return [any(map(fits, [label, *re.split(r"[\s<>/,]+", label)])) for label in labels]

    def between(self, ends: Ends) -> Bools:
        """As numbers if the ends are numbers, and otherwise as text."""
        ends = ends._replace(start=ends.start or None, end=ends.end or None)
        return ends.hold(self._names, not any(np.isnan(_number(end)) for end in ends[:2] if end))

    def named(self, words: Sequence[str]) -> Bools:
        return np.bincount(np.fromiter(self.people(words), int), minlength=len(self._names)) > 0

    def people(self, words: Sequence[str]) -> set[int]:
        """The numbers of those who have all of some folded words."""
        hashes, owners = self._people_by_word
        ranges = (hashes.searchsorted([hash(word), hash(word) + 1]) for word in words)
        sets = [set(owners[start:end].tolist()) for start, end in ranges]
        return set.intersection(*sets) if sets else set()

    @cached_property
    def _folded(self) -> list[str]:
        return _padded_words(self._names)

    @cached_property
    def _people_by_word(self) -> tuple[Int64s, Int64s]:
        """The hashes of all their words in order, and beside each the number of its person."""
        packed = list(map(_word_hashes, self._names))
        hashes = np.frombuffer(b"".join(packed), np.int64)
        owners = np.arange(len(packed)).repeat(np.fromiter(map(len, packed), int) // 8)
        return hashes[order := hashes.argsort()], owners[order]


@lru_cache(maxsize=1 << 16)  # The next commit has nearly the same people.
def _word_hashes(mailbox: str) -> bytes:
    return np.array(list(map(hash, person_words(mailbox))), np.int64).tobytes()


def bind_with_names(q: query.Query, view: View) -> Plan:
    """Its words, where it names no field, may also be in a file's or a person's name."""
    plan = bind(q, view)
    return _with_names(plan, view) if view.cached(_has_names) else plan


def _has_names(view: View) -> bool:
    has_people = any(view.snapshot.labels(field).names for field in _PEOPLE)
    return FILE_NAME in view.schema and bool(has_people or view.snapshot.terms(FILE_NAME).variants)


def _with_names(plan: Plan, view: View) -> Plan:
    def in_names(words: Sequence[str]) -> list[query.Query]:
        # The ending of a domain is no word of a person.
        ways = [words, *([words[:-1]] if len(words) > 2 else [])]
        pairs = product(_PEOPLE, ways)
        people = (_named(one, way) for one, way in pairs if view.cached(_Labels, one).people(way))
        return [_in_file_name(words), *people]

    q, ways = plan.source, list[query.Query]()
    if isinstance(q, ArrayQuery) and q.fields != tuple(view.tagged_fields):
        return plan
    if isinstance(plan, Leaf):
        named = [bind(way, view) for way in in_names([plan.word.folded])]
        return replace(plan, children=[*plan.children, *named])
    if isinstance(q, Unspaced):
        ways = [_in_file_name(list(q.text)), *in_names([q.text])[1:]]
    elif isinstance(q, Phrase) and not any(slot.wild or slot.edits for slot in q.slots):
        ways = in_names([slot.text for slot in q.slots])
    elif isinstance(q, Phrase) and len(q.slots) == 1 and q.slots[0].wild:
        ways = [query.Wildcard(FILE_NAME, q.slots[0].text)]
    elif type(plan) in (Compound, Words):
        return replace(plan, children=[_with_names(child, view) for child in plan.children])
    children = [plan, *(bind(way, view) for way in ways)]
    return Compound(Operator.ANY, children=children, source=q) if ways else plan


def is_person(view: View, field: str, text: str) -> bool:
    """Whether someone in a field of people has all of a text's words."""
    return bool(view.cached(_Labels, PREFIX + field).people(person_words(text)))


def _named(field: str, words: Sequence[str]) -> Labelled:
    return Labelled(field, f"({' '.join(words)})", _Labels.named, tuple(words))


def _in_file_name(words: Sequence[str], field: str = FILE_NAME) -> query.Query:
    terms = [query.Term(field, one, _NAME_BOOST) for one in metadata.word_pairs(words) or words]
    return terms[0] if len(terms) == 1 else query.And(terms)


def _padded_words(texts: Sequence[str]) -> list[str]:
    return [f" {' '.join(folded.split())} " for folded in fold(texts)]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
