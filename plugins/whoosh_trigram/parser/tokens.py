"""One piece of a query, as typed between spaces: the fields that it names, and what it asks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from whoosh import fields, query

from trigram_index.base.errors import QueryError
from trigram_index.fields import fields_by_name
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import CAPS, JOINED, PIECE, SIGN, Extra, extras_in
from trigram_index.text.writings import number_writings
from whoosh_trigram.analysis.chain import Chain
from whoosh_trigram.query.base import Phrase
from whoosh_trigram.query.conditions import condition_fields, resolved_field
from whoosh_trigram.query.expansion import Word
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.words import AllWords, AnyOf
from whoosh_trigram.schema import TaggedText, tag_fields

# Gothic letters stand in for wildcards while the analyzer splits a pattern into words.
_WILDCARDS, _STAND_INS = "*?[]", "\U00010347\U00010348\U00010349\U00010346"
_HIDING, _SHOWING = str.maketrans(_WILDCARDS, _STAND_INS), str.maketrans(_STAND_INS, _WILDCARDS)
# These part words as a space does, except between digits.
_PARTING = re.compile(r"[\s,;!?…—–，；、。！？،؛]|\.\.")
_APOSTROPHE = re.compile("['’ʼ`´]")
_ELIDED = frozenset(
    "c d j l m n s t qu jusqu lorsqu puisqu un all dall dell nell sull quest quell".split()  # noqa: SIM905
)
_LONGEST_ACRONYM = 5
_PLAIN_WORD = re.compile(r"[^\x00-/:-@\[-`{-\xbf\s\u055e\u061f\u1367\u2000-\u303f\ud800-\uffff]+")
_Split = tuple[tuple[str, ...], list[str]]


class TokenReader(NamedTuple):
    fields: tuple[str, ...]
    chain: Chain
    lenient: bool
    # Whether capitals mark an acronym. They don't in a query that has no small letters.
    heeds_capitals: bool = False

    def read(self, text: str, boost: float, span: tuple[int, int] | None) -> list[query.Query]:
        """Queries that must all match."""
        # Most pieces are one plain word, which needs no search for signs and parts.
        if _PLAIN_WORD.fullmatch(text) and not (self.lenient and _may_have_parts(text)):
            spelt, folded, _ = self.chain.query_words(text)
            if len(spelt) == 1 and (text.isascii() or not is_unspaced(folded[0][0])):
                word = Word(spelt[0], folded[0], boost, span)
                return [AllWords(self.fields, (word,), self.lenient)]
        if not self.chain.reads_scan:
            words = self.chain.query_words(text)
            pairs = zip(words.spelt, words.folded, strict=True)
            return [self.word(Word(*pair, boost)) for pair in pairs]
        extras = extras_in(text)
        emoji = [one for one in extras if one.kind == SIGN and not _has_letters(one)]
        units = [self.word(Word(one.spelt, one.folded, boost, kind=SIGN)) for one in emoji]
        units += (self._cluster(text[start:end], boost) for start, end in self._clusters(text))
        grouped = (one for one in extras if one.kind == JOINED and " " in text[one.start : one.end])
        if (number := next(grouped, None)) is not None:
            whole = self.word(Word(number.spelt, number.folded, boost))
            return [AnyOf(self.fields, [whole, query.And(units)], 1.0)]
        return units

    def word(self, word: Word) -> AllWords:
        return AllWords(self.fields, (word,), self.lenient)

    def phrase(self, text: str, slop: int, boost: float, wild: bool) -> Phrase | None:
        words = self.chain.query_words(text.translate(_HIDING) if wild else text)
        steps = (1, *(after - before for before, after in pairwise(words.positions)))
        typed = zip(words.spelt, words.folded, steps, strict=False)
        slots = [Slot(folded, after=step, spelt=spelt) for spelt, folded, step in typed]
        if wild:
            slots = list(_with_wildcards(slots))
            if text.strip("*? ") and not any(slot.text.strip("*?") for slot in slots):
                # Without its marks, which are no part of a word, ``*-*`` would match any two words.
                slots = [Slot(text, wild=True)] if slots else []
        elif self.chain.reads_scan and not text.replace(" ", "").isalnum():
            slots = _with_signs(slots, extras_in(text))
        return Phrase(self.fields, slots, slop, boost) if slots else None

    def quoted(self, text: str, slop: int, boost: float) -> query.Query | None:
        """A phrase, also with the words that it has in parts written whole."""
        # Only a star that begins or ends a phrase is a wildcard, as in a rule.
        inner = re.sub(r"(?<=.)\*(?=.)|[?\[\]]", " ", text.strip())
        phrase, whole = self.phrase(inner, slop, boost, "*" in inner), inner
        joined = [one for one in extras_in(inner) if one.kind == JOINED]
        for one in sorted(joined, key=lambda one: (-one.start, -one.end)):
            if whole[: one.end] == inner[: one.end]:
                whole = whole[: one.start] + one.spelt + whole[one.end :]
        if phrase is None or whole == inner or not self.chain.reads_scan:
            return phrase
        ways = [phrase, self.phrase(whole, slop, boost, "*" in inner)]
        return AnyOf(self.fields, ways, 1.0).changed(required=True)

    def _clusters(self, text: str) -> Iterator[tuple[int, int]]:
        """The spans of the runs of words that belong together, each with the signs around it."""
        spans, start = self.chain.locate(text, "query").spans.tolist(), 0
        for (first, end), (following, _) in pairwise(spans):
            gap, before, after = text[end:following], text[first], text[following]
            if self.lenient:  # Thai's sara am is two letters in one character.
                before, after = (normalize("NFKC", one)[0] for one in (before, after))
            if is_unspaced(before) or is_unspaced(after):
                apart = bool(gap) or is_unspaced(before) != is_unspaced(after)
            else:
                between_digits = len(gap) == 1 and text[end - 1].isdigit() and after.isdigit()
                apart = gap == " " or (bool(_PARTING.search(gap)) and not between_digits)
            if apart:
                yield start, following
                start = following
        if spans:
            yield start, len(text)

    def _cluster(self, text: str, boost: float) -> query.Query:
        spelt, folded, _ = self.chain.query_words(text)
        if is_unspaced(folded[0][0]):
            return Unspaced(self.fields, "".join(folded), boost, self.lenient)
        extras = extras_in(text)
        whole = [one for one in extras if (one.first, one.last) == (0, len(folded) - 1)]
        if len(folded) == 1:
            for one in whole:
                if one.kind == SIGN and _has_letters(one):
                    return self.word(Word(one.spelt, one.folded, boost, kind=SIGN))
            typed = re.sub(r"\W", "", text)
            acronym = self.heeds_capitals and typed.isupper() and len(typed) <= _LONGEST_ACRONYM
            pieces = [Slot(one.folded) for one in extras if one.kind == PIECE]
            apart = Phrase(self.fields, pieces) if pieces else None
            return self.word(Word(spelt[0], folded[0], boost, None, apart, CAPS if acronym else ""))
        joined = (Word(one.spelt, one.folded) for one in whole if one.kind == JOINED)
        ways: list[query.Query] = list(map(self.word, joined))
        for writing in number_writings(text) if self.lenient else ():
            if len(writing) == 1:
                ways.append(self.word(Word(writing[0], writing[0])))
            elif list(writing) != list(folded):
                ways.append(Phrase(self.fields, list(map(Slot, writing))))
        if (main := _without_clitic(text, folded)) is not None:
            ways = ways[:1] if text[:1].isupper() or main == 0 else []
            return self.word(Word(spelt[main], folded[main], boost, None, next(iter(ways), None)))
        return AnyOf(self.fields, [self.phrase(text, 1, 1.0, wild=False), *ways], boost)


class FieldNames:
    """The names that may stand before a colon, and what a parser remembers about them."""

    # Given a field and some words, whether the index has such a person.
    is_person: Callable[[str, str], bool] | None = None

    def __init__(self, schema: fields.Schema, lenient: bool) -> None:
        self.schema, self.lenient, self._splits = schema, lenient, dict[str, _Split]()
        self.readers: dict[tuple[str, bool, bool], TokenReader] = {}

    @cached_property
    def conditions(self) -> dict[str, str]:
        return condition_fields(self.schema, self.lenient)

    @cached_property
    def language(self) -> str:
        return tag_fields(self.schema).language

    def __contains__(self, name: object) -> bool:
        return name in self.schema or name in self.conditions

    def meant(self, typed: str) -> str | None:
        """The field that a name stands for. A search box's may be an alias, in any letter case."""
        row = fields_by_name().get(typed.lower())
        others = [typed.lower(), *([row.name] if row and row.kind == "text" else [])]
        return next(filter(self.__contains__, [typed, *(others if self.lenient else ())]), None)

    def holds_people(self, name: str) -> bool:
        return resolved_field(self.conditions.get(name, ""))[1] == "person"

    def split(self, fieldname: str | None) -> _Split:
        """The tagged fields among some names, which spaces part, and the others."""
        if fieldname is None:
            raise QueryError("the parser has no default field, so each term must name its own")
        if fieldname in self._splits:
            return self._splits[fieldname]
        names, schema = fieldname.split(), self.schema
        if missing := [name for name in names if name not in self]:
            raise QueryError(f"the index has no field {missing[0]!r}")
        tagged = [name for name in names if name in schema and isinstance(schema[name], TaggedText)]
        split = tuple(tagged), [name for name in names if name not in tagged]
        return self._splits.setdefault(fieldname, split) if tagged else split


def _has_letters(sign: Extra) -> bool:
    """Whether it is such as ``c++``, and no emoji."""
    return sign.folded.strip(".+#").isalnum()


def _may_have_parts(word: str) -> bool:
    """Whether it may be an acronym, or such as ``maxRetry`` and ``utf8``."""
    if word.isalpha() and word.islower():
        return False
    mixed = not word.isdigit() and any(map(str.isdigit, word))
    return mixed or word.isupper() or word[1:] != word[1:].lower()


def _without_clitic(text: str, folded: Sequence[str]) -> int | None:
    """Which of two words is meant in such as ``l'école``, ``landlord's`` or ``İznik'e``."""
    parts = _APOSTROPHE.split(text.strip("'’"))
    if len(folded) != 2 or len(parts) != 2:
        return None
    if folded[0] in _ELIDED and folded[1] != "s":
        return 1
    suffixed = parts[0][:1].isupper() and parts[1][:1].islower() and len(folded[0]) > 2
    return 0 if folded[1] == "s" or (suffixed and folded[1] != "t") else None


def _with_wildcards(slots: Sequence[Slot]) -> Iterator[Slot]:
    for index, slot in enumerate(slots):
        pattern, beside = slot.text.translate(_SHOWING), slots[max(index - 1, 0) : index + 2]
        if pattern == slot.text:
            yield slot
        # Scripts without spaces match inside a word anyway, so they need no star.
        elif pattern != "*" or not any(is_unspaced(other.text[0]) for other in beside):
            yield replace(slot, text=pattern, wild=True)


def _with_signs(slots: list[Slot], extras: Sequence[Extra]) -> list[Slot]:
    """An emoji has the position of the word after it."""
    for one in sorted((one for one in extras if one.kind == SIGN), key=lambda one: -one.start):
        if _has_letters(one):
            if one.first == 0 or not one.folded.startswith("."):
                slots[one.first] = replace(slots[one.first], text=one.folded, sign=True)
        else:
            following = slots[one.first : one.first + 1]
            emoji = Slot(one.folded, after=following[0].after if following else 1, sign=True)
            slots[one.first : one.first + 1] = [emoji, *(replace(s, after=0) for s in following)]
    return slots
