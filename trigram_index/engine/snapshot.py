"""An index at one commit: its segments as one run of documents, and lookups across them all."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate

import numpy as np

from trigram_index.base.types import Bools, Float32s, Float64s, Int32s, Int64s, Integers, UInt8s
from trigram_index.engine import lexicon
from trigram_index.engine.budget import spend
from trigram_index.engine.container import verify
from trigram_index.engine.counting import TermCounter
from trigram_index.engine.edit_distance import within_edits
from trigram_index.engine.forms import split_key
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.lexicon import BASE, NUMBER, VARIANT, Lexicon, LexiconAddresses, Terms
from trigram_index.engine.postings import block_count, open_block, step_of
from trigram_index.engine.segment import Segment
from trigram_index.engine.strings import NEWLINE
from trigram_index.engine.term_sets import NO_TERMS, TermSet
from trigram_index.engine.word_trigrams import LEAST_WORDS, Wanted, candidates
from trigram_index.jit.kernels import fixed_kernel, step
from trigram_index.jit.memory import address_of, read8, read32, start_of

# The columns of a field's table of segments. Each lexicon is followed by the address of the map
# from its variants to the field's.
_LEXICON_COLUMNS = len(LexiconAddresses._fields)
_WORDS, _FORMS = 0, _LEXICON_COLUMNS + 1
_OWN_FORMS, _SEGMENT_BASE = 2 * _FORMS, 2 * _FORMS + 1
_FIRST_ROOM, _USUAL_KEY_BYTES = 128, 48
_REWEIGHS = 1 << 30
_NO_LEXICON = (0,) * _FORMS
_NO_OWNERS = np.empty(0, np.int64)


class By:
    """What a lookup's key is. Each is the byte that, put after the key, ends its range."""

    KEY = b"\0"
    WORD = b"\2"  # a folded word, for all its spellings
    PREFIX = b"\xff"
    FORM = b"\3"  # a stem or another form, for all its words


_BY_FORM = By.FORM[0]
# A lookup gives each variant a weight from 0 to 255, in units of this.
FULL = 128


class Snapshot:
    """It keeps what queries need for as long as it lives, and any thread may use it."""

    def __init__(self, segments: Sequence[Segment], live: Sequence[Bools | None]) -> None:
        self.segments = segments
        self.bases = list(accumulate((segment.size for segment in segments), initial=0))
        self.size = self.bases[-1]
        self.live = np.ones(self.size, bool)
        for base, flags in zip(self.bases, live, strict=False):
            if flags is not None:
                self.live[base : base + len(flags)] = flags
        self.live_count = int(np.count_nonzero(self.live))
        self.has_deleted = self.live_count < self.size
        self.counts = TermCounter(self.live).counts
        self._fields: dict[str, FieldTerms] = {}
        self._labels: dict[str, LabelColumn] = {}

    def has_any(self, terms: TermSet, within: Int32s | None = None) -> bool:
        """Whether a live document has any of some terms; or, with `within`, one of those."""
        if within is None and not self.has_deleted:
            return terms.frequency > 0
        return bool(len(self.counts(terms, within).documents))

    def segment_of(self, document: int) -> int:
        return bisect_right(self.bases, document) - 1

    def terms(self, field: str) -> "FieldTerms":
        if field not in self._fields:
            self._fields[field] = FieldTerms(field, self.segments, self.bases)
        return self._fields[field]

    def labels(self, field: str) -> LabelColumn:
        if field not in self._labels:
            columns = [one.labels(field) or LabelColumn.empty(one.size) for one in self.segments]
            self._labels[field] = LabelColumn.joined(columns)
        return self._labels[field]

    def numbers(self, field: str, default: float) -> Float64s:
        """A new array."""
        numbers = np.full(self.size, float(default))
        for segment, base in zip(self.segments, self.bases, strict=False):
            if (part := segment.numbers(field)) is not None:
                numbers[base : base + segment.size] = part
        return numbers


class FieldTerms:
    """A field's lexicons in all segments. `variants` numbers the variants that any of them has."""

    def __init__(self, field: str, segments: Sequence[Segment], bases: Sequence[int]) -> None:
        self.variants: dict[str, int] = {}
        self._lexicons: list[tuple[Segment, Lexicon, Integers, int]] = []
        self._field, self._kept_alive, rows = field, list[Integers](), []
        for segment, base in zip(segments, bases, strict=False):
            if (words := segment.terms(field)) is not None and words.size:
                forms, own = segment.forms(field), segment.own_forms(field)
                variant_map = self._variant_map(words.variant_names)
                self._lexicons.append((segment, words, variant_map, base))
                linked = _NO_LEXICON
                if forms is not None:
                    linked = *forms.addresses, address_of(self._variant_map(forms.variant_names))
                own_bits = 0 if own is None else address_of(own)
                rows.append((*words.addresses, address_of(variant_map), *linked, own_bits, base))
        self._table = np.array(rows, np.int64).reshape(-1, _SEGMENT_BASE + 1)
        self._every_variant = FULL * self.mask(self.variants)

    def _variant_map(self, names: list[str]) -> Integers:
        numbers = [self.variants.setdefault(name, len(self.variants)) for name in names]
        self._kept_alive.append(array := np.array(numbers, np.int32))
        return array

    def mask(self, variants: Iterable[str]) -> int:
        """A weight of 1 for some variants, as an int with a byte for each. Such ints add up."""
        return sum(1 << 8 * self.variants[name] for name in variants if name in self.variants)

    def find(
        self, lookups: Mapping[bytes, int], reweigh: Mapping[bytes, int] | None = None
    ) -> TermSet:
        """Look up keys that each end with a `By`, each with a `mask` times a weight.

        A weight of 0 leaves a variant out. A term that several keys reach has the highest weight.
        The keys in `reweigh` add no terms, but each in turn sets the weights of those it reaches.
        """
        asked = [(len(key), key, mask) for key, mask in lookups.items() if mask]
        if asked and reweigh:
            asked += [(len(key) | _REWEIGHS, key, mask) for key, mask in reweigh.items() if mask]
        return self._find(asked, False)[0]

    def find_each(self, lookups: Sequence[tuple[bytes, int]]) -> tuple[TermSet, list[int]]:
        """`find` for each lookup alone, in one call. Beside each term is its lookup's number."""
        terms, owners = self._find([(len(key), key, mask) for key, mask in lookups], True)
        return terms, owners[: len(terms.table)].tolist()

    def _find(self, asked: list[tuple[int, bytes, int]], apart: bool) -> tuple[TermSet, Int64s]:
        if not asked or not len(self._table):
            return NO_TERMS, _NO_OWNERS
        width, room = len(self.variants), _FIRST_ROOM + apart * len(asked)
        parts = [n.to_bytes(4, "little") + key + m.to_bytes(width, "little") for n, key, m in asked]
        request = np.frombuffer(b"".join(parts), np.uint8)
        while True:
            table, weights = np.empty((room, lexicon.COLUMNS), np.int64), np.empty(room, np.float32)
            owners = np.empty(room, np.int64) if apart else _NO_OWNERS
            size, total, weighted = _find(self._table, request, width, table, weights, owners)
            if size < room - 1:
                return TermSet(table[:size], weights[:size], total, weighted), owners
            room *= 8

    def exactly(self, key: bytes) -> TermSet:
        """A key's terms, in every variant."""
        return self.find({key + By.KEY: self._every_variant})

    def words_of(self, table: Int64s) -> list[tuple[str, str]]:
        """Some terms of a word field, each as it is spelt and folded."""
        room = _USUAL_KEY_BYTES * len(table)
        while (size := _write_keys(self._table, table, lines := np.empty(room, np.uint8))) > room:
            room = size
        keys = str(lines.data[:size], "utf-8", "surrogatepass").split("\n")[:-1]
        return list(map(split_key, keys))

    def select(
        self,
        start: bytes,
        stop: bytes | None,
        choose: Callable[[Terms], Integers | list[int]] | None = None,
        wanted: Wanted | None = None,
    ) -> TermSet:
        """The terms in a range of keys, or those of them that a function chooses.

        It need not be shown those that lack the `wanted` trigrams, and is never shown one that is
        too many edits away.
        """
        ranges = self.ranges(start, stop, wanted)
        chosen = [own.take(np.asarray(choose(one), int)) if choose else own for one, own in ranges]
        return TermSet.joined(chosen)

    def whole(self) -> tuple[Terms, Int64s]:
        """All the segments' terms end to end, and their table."""
        ranges = self.ranges(b"", None)
        table = TermSet.joined([found for _, found in ranges]).table
        return Terms.joined([terms for terms, _ in ranges]), table

    def ranges(
        self, start: bytes, stop: bytes | None, wanted: Wanted | None = None
    ) -> list[tuple[Terms, TermSet]]:
        """Each segment's terms from one key up to another, with the field's variant numbers."""
        ranges = []
        for segment, own, variant_map, base in self._lexicons:
            spend()
            first, end = own.seek(start), own.size if stop is None else own.seek(stop)
            telling = wanted and len(wanted.trigrams) > wanted.spared and end - first >= LEAST_WORDS
            if wanted and telling and (trigrams := segment.trigrams(self._field)):
                numbers = candidates(trigrams, wanted)
                numbers = numbers[(first <= numbers) & (numbers < end)]
            else:
                numbers = np.arange(first, end)
            if wanted and wanted.edits:
                numbers = within_edits(own, numbers, wanted.word, wanted.edits)
            terms, table = own.read_numbers(numbers)
            table[:, BASE], table[:, VARIANT] = base, variant_map[terms.variants]
            variants = table[:, VARIANT].astype(np.int32)
            ranges.append((Terms(terms.keys, variants, list(self.variants)), TermSet.of(table)))
        return ranges


@step
def _lexicon_at(segment: Int64s, column: int) -> LexiconAddresses:
    row = segment[column:]
    return LexiconAddresses(row[0], row[1], row[2], row[3], row[4], row[5], row[6])


@step
def _read(segment: Int64s, column: int, number: int, table: Int64s, row: int) -> int:
    """`read_term`, with the field's number for its variant, which it returns."""
    lexicon.read_term(_lexicon_at(segment, column), number, table, row)
    variant = read32(segment[column + _LEXICON_COLUMNS] + 4 * table[row, VARIANT])
    table[row, VARIANT], table[row, BASE] = variant, segment[_SEGMENT_BASE]
    return variant


@step
def _is_own_form(segment: Int64s, word: int) -> bool:
    bits = segment[_OWN_FORMS]
    return bits != 0 and read8(bits + (word >> 3)) >> (word & 7) & 1 == 1


@step
def _keep(table: Int64s, weights: Float32s, first: int, size: int, weight: float) -> int:
    """Keep the term in the row after the last, unless its segment has it already or it is full."""
    for row in range(first, size):
        if table[row, NUMBER] == table[size, NUMBER]:
            weights[row] = max(weights[row], weight)
            return size
    weights[size] = weight
    return size + (weight > 0 and size + 1 < len(table))


@fixed_kernel
def _find(
    segments: Int64s, request: UInt8s, width: int, table: Int64s, weights: Float32s, owners: Int64s
) -> tuple[int, int, bool]:
    size = 0
    for index in range(len(segments)):
        segment, first, lookup, owner = segments[index], size, start_of(request), 0
        while lookup < start_of(request) + len(request):
            key, length = lookup + 4, read32(lookup) & _REWEIGHS - 1
            reweighs = read32(lookup) >= _REWEIGHS
            if reweighs and size == first:
                break
            mask, lookup = key + length, key + length + width
            by_form = read8(mask - 1) == _BY_FORM
            for column in range(_WORDS, _FORMS + 1 if by_form else 1, _FORMS):
                low, high = lexicon.key_range(_lexicon_at(segment, column), key, length)
                for number in range(low, high):
                    weight = read8(mask + _read(segment, column, number, table, size)) / FULL
                    if reweighs:
                        for row in range(first, size if weight > 0 else first):
                            weights[row] = weight if table[row, NUMBER] == number else weights[row]
                    elif column == _FORMS and weight > 0:
                        size = _keep_words(segment, table, weights, first, size, weight)
                    elif column == _WORDS and (not by_form or _is_own_form(segment, number)):
                        size = _keep(table, weights, first, size, weight)
            if len(owners):
                for row in range(first, size):
                    owners[row] = owner
                first, owner = size, owner + 1
    frequency, is_weighted = 0, False
    for row in range(size):
        frequency += table[row, lexicon.FREQUENCY]
        is_weighted |= weights[row] != 1
    return size, frequency, is_weighted


@step
def _keep_words(
    segment: Int64s, table: Int64s, weights: Float32s, first: int, size: int, weight: float
) -> int:
    """Keep the words of the form in the row after the last."""
    address, count = table[size, lexicon.ADDRESS], table[size, lexicon.FREQUENCY]
    verify(table[size, lexicon.HANDLE], address, address + table[size, lexicon.SIZE])
    for number in range(block_count(count)):
        block = open_block(address, count, number)
        word = block.previous
        for index in range(block.size):
            word += step_of(block, index)
            _read(segment, _WORDS, word, table, size)
            size = _keep(table, weights, first, size, weight)
    return size


@fixed_kernel
def _write_keys(segments: Int64s, table: Int64s, lines: UInt8s) -> int:
    """A line for each term. Returns the room that they need."""
    size = 0
    for row in range(len(table)):
        index = 0
        while segments[index, _SEGMENT_BASE] != table[row, BASE]:
            index += 1
        words = _lexicon_at(segments[index], _WORDS)
        number, room = table[row, NUMBER], len(lines) - size
        size += lexicon.copy_key(words, number, start_of(lines) + size, room) + 1
        if size <= len(lines):
            lines[size - 1] = NEWLINE
    return size
