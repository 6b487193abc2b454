"""Queries on the table's fields, on kept columns and on a program's own fields."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from fnmatch import translate
from functools import lru_cache
from typing import Any

import numpy as np
from whoosh import fields, query
from whoosh.qparser.common import QueryParserError

from trigram_index.base.errors import LimitError, QueryError, TrigramError
from trigram_index.base.types import Bools, Int32s
from trigram_index.engine.budget import spend
from trigram_index.fields import BRACKETS, Kind, date_range, fields_by_name, matches, person_words
from trigram_index.text.words import fold, text_words
from whoosh_trigram.codec.metadata import (
    FILE_NAME,
    PREFIX,
    SENDER,
    saved_fields,
    seconds_of,
    word_pairs,
)
from whoosh_trigram.query.base import ArrayQuery, bind
from whoosh_trigram.query.columns import COLUMN_PREFIX, kept_columns, labels_of
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.plan import Compound, Filter, Leaf, Operator, Plan, Words
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View


class People:
    """One field's people, looked up by the hashes of their words."""

    def __init__(self, view: View, field: str) -> None:
        self._column = view.snapshot.labels(field)
        packed = list(map(_word_hashes, self._column.names))
        hashes = np.frombuffer(b"".join(packed), np.int64)
        owners = np.arange(len(packed)).repeat(np.fromiter(map(len, packed), int) // 8)
        self._hashes, self._owners = hashes[order := hashes.argsort()], owners[order]

    def having(self, words: Sequence[str]) -> set[int]:
        """The numbers of those who have all of some folded words."""
        ranges = (self._hashes.searchsorted([hash(word), hash(word) + 1]) for word in words)
        sets = [set(self._owners[start:end].tolist()) for start, end in ranges]
        return set.intersection(*sets) if sets else set()

    def by_code(self, words: Sequence[str]) -> Bools:
        chosen = np.zeros(len(self._column.names), bool)
        chosen[list(self.having(words))] = True
        return self._column.having_any(chosen)


@lru_cache(maxsize=1 << 16)  # The next commit has nearly the same people.
def _word_hashes(mailbox: str) -> bytes:
    return np.array(list(map(hash, person_words(mailbox))), np.int64).tobytes()


_NAME_BOOST = 2.0
_PEOPLE = SENDER, PREFIX + "to"
_REMEMBERED_CONDITIONS = 64


def condition_fields(schema: fields.Schema, lenient: bool = True) -> dict[str, str]:
    """The field that each name in a query stands for, where that is not an indexed field's own."""
    kept = kept_columns(schema)
    names = {COLUMN_PREFIX + name: field for name, field in kept.items()} | kept
    for field in saved_fields(schema).values():
        if lenient:
            names = {name: PREFIX + name for name in (field.name, *field.aliases)} | names
        if field.strict:
            names[field.name] = PREFIX + field.name
    for spell in str.lower, str.capitalize:  # A phone gives a query's first word a capital.
        names = {spell(name): field for name, field in names.items()} | names
    return {name: field for name, field in names.items() if not _is_indexed(schema, name)}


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
    whole = Labelled(field, text, pattern)
    if lenient and kind == "person" and not pattern and not re.search(r"@|\.\w\w", text):
        return query.DisjunctionMax([whole, Named(field, person_words(text))])
    return whole


def range_condition(field: str, term_range: query.TermRange) -> query.Query:
    """The query for ``field:[start TO end]``."""
    field, kind, before = resolved_field(field)
    if kind == "date" and not before:
        opening, closing = "[{"[term_range.startexcl], "]}"[term_range.endexcl]
        return Dated(field, f"{opening}{term_range.start or ''} TO {term_range.end or ''}{closing}")
    if kind:
        raise QueryError(f"{term_range.fieldname}: takes no range")
    return Between(field, term_range)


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
        if match := BRACKETS.fullmatch(text):
            start, end = (None if side in ("", "*") else side for side in match.group(2, 3))
            return field.parse_range(name, start, end, match[1] == "{", match[4] == "}")
        if not (q := field.parse_query(name, text)).error:
            return q
    except (ValueError, ArithmeticError, QueryParserError, TrigramError):
        pass
    raise QueryError(f"{text!r} is not a value or a range for the field {name!r}")


class Condition(ArrayQuery):
    """It holds for a document or it doesn't, so all its matches score the same."""

    @abstractmethod
    def holds(self, view: View, documents: Int32s) -> Bools: ...

    def bind(self, view: View) -> Filter:
        return Filter(str(self), self.holds)


class Dated(Condition):
    def __init__(self, field: str, text: str) -> None:
        try:
            self.start, self.end = map(seconds_of, date_range(text))
        except TrigramError as error:  # Reading it as plain words would only hide the mistake.
            raise LimitError(str(error)) from None
        self.fields, self.text = (field,), text

    def __str__(self) -> str:
        return f"{self.fields[0].removeprefix(PREFIX)}:{self.text}"

    def holds(self, view: View, documents: Int32s) -> Bools:
        seconds = view.numbers(self.fields[0])
        return ((seconds >= self.start) & (seconds < self.end)).take(documents)


class Labelled(Condition):
    """A value of one of the table's fields as rules match it, or a kept column's phrase."""

    def __init__(self, field: str, text: str, pattern: bool = False) -> None:
        self.fields, self.text, self.pattern = (field,), text, pattern

    def __str__(self) -> str:
        return f"{self.fields[0].removeprefix(PREFIX)}:{self.text}"

    def holds(self, view: View, documents: Int32s) -> Bools:
        by_code = view.cached(_Matcher, self.fields[0]).by_code(self.text, self.pattern)
        return by_code.take(labels_of(view, self.fields[0]).codes.take(documents))


class Named(Condition):
    """A person who has some folded words."""

    def __init__(self, field: str, words: Sequence[str]) -> None:
        self.fields, self.words = (field,), tuple(words)

    def __str__(self) -> str:
        return f"{self.fields[0].removeprefix(PREFIX)}:({' '.join(self.words)})"

    def holds(self, view: View, documents: Int32s) -> Bools:
        by_code = view.cached(People, self.fields[0]).by_code(self.words)
        return by_code.take(view.snapshot.labels(self.fields[0]).codes.take(documents))


class Between(Condition):
    """A range in a kept column: of numbers if its ends are numbers, and otherwise of text."""

    def __init__(self, field: str, ends: query.TermRange) -> None:
        self.fields, self.start, self.end = (field,), ends.start, ends.end
        self.open_start, self.open_end = ends.startexcl, ends.endexcl

    def __str__(self) -> str:
        return self._shown(f"[{self.start or ''} TO {self.end or ''}]")

    def holds(self, view: View, documents: Int32s) -> Bools:
        column = labels_of(view, self.fields[0])
        numeric = not any(np.isnan(_number(end)) for end in (self.start, self.end) if end)
        read = _number if numeric else str.casefold
        values: Any = np.array(list(map(read, column.names)), float if numeric else object)
        inside = np.ones(len(values), bool)
        if self.start:
            inside &= values > read(self.start) if self.open_start else values >= read(self.start)
        if self.end:
            inside &= values < read(self.end) if self.open_end else values <= read(self.end)
        return column.having_any(inside).take(column.codes.take(documents))


class _Matcher:
    """Tests each distinct label of a field once, and remembers the latest answers."""

    def __init__(self, view: View, field: str) -> None:
        self._column, self._kind = labels_of(view, field), resolved_field(field)[1]
        self._folded = [] if self._kind else _padded_words(self._column.names)
        self.by_code = lru_cache(_REMEMBERED_CONDITIONS)(self._by_code)

    def _by_code(self, text: str, pattern: bool) -> Bools:
        names = self._column.names
        spend(len(names))
        if pattern:
            fits = re.compile(translate(text.casefold().replace("[", "[[]"))).match
            chosen = [any(map(fits, _parts(name.casefold()))) for name in names]
        elif self._kind:
            chosen = [matches(self._kind, text, name) for name in names]
        elif (words := _padded_words([text])[0]).strip():
            chosen = [words in folded for folded in self._folded]
        else:
            chosen = [name == text for name in names]
        return self._column.having_any(np.array(chosen, bool))


def bind_with_names(q: query.Query, view: View) -> Plan:
    """Its words, where it names no field, may also be in a file's or a person's name."""
    plan = bind(q, view)
    return _with_names(plan, view) if view.cached(_has_names, "") else plan


def _has_names(view: View, _: str) -> bool:
    snapshot = view.snapshot
    return FILE_NAME in view.schema and bool(
        snapshot.terms(FILE_NAME).variants or any(snapshot.labels(one).names for one in _PEOPLE)
    )


def _with_names(plan: Plan, view: View) -> Plan:
    def in_names(words: Sequence[str]) -> list[query.Query]:
        # The ending of a domain is no word of a person.
        ways = [words, *([words[:-1]] if len(words) > 2 else [])]
        people = (
            Named(field, way)
            for field in _PEOPLE
            for way in ways
            if view.cached(People, field).having(way)
        )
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
    return bool(view.cached(People, PREFIX + field).having(person_words(text)))


def _in_file_name(words: Sequence[str], field: str = FILE_NAME) -> query.Query:
    terms = [query.Term(field, one, _NAME_BOOST) for one in word_pairs(words) or words]
    return terms[0] if len(terms) == 1 else query.And(terms)


def _is_indexed(schema: fields.Schema, name: str) -> bool:
    return name in schema and bool(schema[name].indexed)


def _padded_words(texts: Sequence[str]) -> list[str]:
    return [f" {' '.join(folded.split())} " for folded in fold(texts)]


def _parts(label: str) -> list[str]:
    """What a pattern may match: the whole, or one word, address or folder in it."""
    return [label, *re.split(r"[\s<>/,]+", label)]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
