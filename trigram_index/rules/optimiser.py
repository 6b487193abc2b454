"""The optimiser: turns each search into Wright's table of tests, least frequent trigram first.

Each step names the step to take on success and on failure, so a table is as long as its search
and is never multiplied out. The optimiser also picks what wakes a search: the rarest set of words
or trigrams of which a matching document must have at least one.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from trigram_index.base.archive import Format, Saved, require
from trigram_index.base.errors import TrigramError
from trigram_index.base.parallel import batched
from trigram_index.base.types import Float64s, Int32s, Int64s, StrPath, UInt32s
from trigram_index.rules import evaluator
from trigram_index.rules.evaluator import ACCEPT, NO_TRIGRAM, REJECT, Program
from trigram_index.rules.syntax import And, Condition, Language, Node, Not, Or, Proximity, Term
from trigram_index.text.alphabet import SYMBOLS, TRIGRAMS, alphabet, is_unspaced
from trigram_index.text.scan import encoded, scan_batches, several
from trigram_index.text.words import folded_texts

FORMAT = Format("frequency table", 1)
SHIPPED = Path(__file__).with_name("frequencies.npz")
SCALE = 10**9
_BATCH_CHARACTERS = 1 << 22
# A text with this many of a term's trigrams nearly always has the term, so confirm it next.
_TRIGRAMS_PER_TERM = 3
_FEWEST_BUCKETS = 1 << 14
# A whole word is about this much rarer than its rarest trigram.
_WORD_RARITY = 20


class Frequencies(Saved):
    """Wright's table of how common each trigram is, by which `Rules` tests the rarest first.

    `table[a, b, c]` is how often that trigram occurs in a thousand million.
    """

    def __init__(self, table: UInt32s) -> None:
        self.table = table.reshape(SYMBOLS, SYMBOLS, SYMBOLS)

    @classmethod
    def count(cls, texts: Iterable[str], weights: Float64s | None = None) -> Self:
        """Count the trigrams of some texts, with a weight for each text if given."""
        counts, done = np.zeros(TRIGRAMS), 0
        for batch in batched(several(texts), len, _BATCH_CHARACTERS):
            for scanned in scan_batches(batch):
                trigrams, by_letter = scanned.trigrams[: scanned.text_letters[-1]], None
                if weights is not None:
                    by_letter = weights[done:][: scanned.size].repeat(np.diff(scanned.text_letters))
                counts += np.bincount(trigrams, by_letter, TRIGRAMS)
                done += scanned.size
        table = counts.reshape(SYMBOLS, SYMBOLS, SYMBOLS)
        table[0, 0, :] = table[:, 0, 0] = 0  # These lie between two texts.
        if not table.any():
            raise TrigramError("there are no words to count")
        return cls(np.ceil(table * (SCALE / table.sum())).astype(np.uint32))

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        return FORMAT.pack({}, {"table": self.table})

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "frequency table") -> Self:
        """Read what `to_bytes` returned. Errors call the data `name`."""
        with FORMAT.unpack(data, name) as (_, arrays):
            require(arrays["table"].dtype == np.uint32, "table")
            return cls(arrays["table"])

    @staticmethod
    @cache
    def shipped() -> "Frequencies":
        """The mean over the languages of the shipped language table."""
        return Frequencies.load(SHIPPED)


_Key = tuple[str, bool, bool]  # a `Term` without its column


class _Wakers(NamedTuple):
    frequency: float
    wakers: list[int]  # a trigram, or TRIGRAMS plus a word key


class _Pattern(NamedTuple):
    number: int
    trigrams: list[int]  # least frequent first
    wakers: _Wakers | None


class Optimiser:
    """Collects searches, given all their terms at the start so that one scan folds them."""

    def __init__(self, terms: Iterable[Term], frequencies: Frequencies) -> None:
        self.languages: dict[str, int] = {}
        self.conditions: dict[Condition, int] = {}
        self._frequency: list[int] = frequencies.table.ravel().tolist()
        self._patterns: dict[_Key, _Pattern] = {}
        self._texts: list[str] = []
        self._term_trigrams = array("i")
        self._search_starts, self._steps, self._weights = array("i", [0]), array("i"), array("f")
        self._nears, self._near_terms = array("i"), array("i")
        self._always, self._wakes = array("i"), array("q")
        self._openings: dict[int, set[tuple[int, int]]] = defaultdict(set)
        self._table: list[tuple[int, int, int, int, float]] = []
        self._read_terms(list(dict.fromkeys(term[:3] for term in terms)))

    def has_letters(self, term: Term) -> bool:
        return term[:3] in self._patterns

    def add_rule(self, tree: Node) -> None:
        self._emit(tree, ACCEPT, REJECT)
        self._finish(self._wakers(tree, negated=False))

    def add_scored(self, terms: Sequence[tuple[Term | int, float]]) -> None:
        """A search that always holds, and scores the weights of its terms or bare trigrams."""
        following = ACCEPT
        for term, weight in reversed(terms):
            if isinstance(term, int):
                following = self._step(evaluator.TRIGRAM, term, following, following, weight)
            else:
                pattern = self._pattern(term)
                start = self._step(evaluator.CONFIRM, pattern.number, following, following, weight)
                following = self._emit_trigrams(pattern.trigrams[:1], start, following)
        self._finish(None)

    def program(self) -> Program:
        wakers, searches = np.array(self._wakes).reshape(-1, 2).T
        by_trigram = wakers < TRIGRAMS
        trigram_starts, order = _buckets(wakers[by_trigram], TRIGRAMS)
        keyed = np.stack([wakers - TRIGRAMS, searches], axis=1)[~by_trigram]
        buckets = max(_FEWEST_BUCKETS, 4 << len(keyed).bit_length())
        key_starts, key_order = _buckets(keyed[:, 0] % buckets, buckets)
        openings = np.zeros(TRIGRAMS, np.uint8)
        for waker in set(wakers[~by_trigram].tolist()):
            for first, stop in self._openings[waker]:
                openings[first:stop] = 1
        return Program(
            search_starts=np.array(self._search_starts),
            steps=np.array(self._steps).reshape(-1, 4),
            weights=np.array(self._weights),
            term_starts=np.cumsum([0, *map(len, self._texts)], dtype=np.int32),
            patterns=encoded("".join(self._texts)).copy(),
            term_trigrams=np.array(self._term_trigrams).reshape(-1, 2),
            nears=np.array(self._nears).reshape(-1, 4),
            near_terms=np.array(self._near_terms),
            always=np.array(self._always),
            trigram_starts=trigram_starts,
            trigram_wakes=searches[by_trigram][order].astype(np.int32),
            openings=openings,
            key_starts=key_starts,
            key_wakes=np.ascontiguousarray(keyed[key_order], np.int32),
        )

    def _read_terms(self, keys: list[_Key]) -> None:
        remaining = iter(keys)
        for scanned in scan_batches([text for text, _, _ in keys]):
            word_keys = np.empty(scanned.text_words[-1], np.int64)
            evaluator.fill_wake_keys(alphabet(), scanned, word_keys)
            wakers = (word_keys + TRIGRAMS).tolist()
            trigrams = scanned.trigrams[: scanned.text_letters[-1]].tolist()
            starts = scanned.word_starts[: len(wakers)].tolist()
            letters, words = scanned.text_letters.tolist(), scanned.text_words.tolist()
            for text, folded in enumerate(folded_texts(scanned)):
                key, base = next(remaining), letters[text]
                if folded:
                    term_words = range(words[text], words[text + 1])
                    word_wakers = {starts[word] - base: wakers[word] for word in term_words}
                    self._add_pattern(key, folded, trigrams[base : letters[text + 1]], word_wakers)

    def _add_pattern(
        self, key: _Key, folded: str, trigrams: list[int], words: dict[int, int]
    ) -> None:
        """`trigrams` and `words` are keyed by offset in the blank-padded folded text."""
        padded, frequency = f" {folded} ", self._frequency
        _, open_start, open_end = key
        start = int(open_start or is_unspaced(folded[0]))
        stop = len(padded) - (open_end or is_unspaced(folded[-1]))
        offsets = sorted(range(start, stop - 2), key=lambda offset: frequency[trigrams[offset]])
        ranked = list(dict.fromkeys(trigrams[offset] for offset in offsets))[:_TRIGRAMS_PER_TERM]
        options = [_Wakers(frequency[ranked[0]], ranked[:1])] if ranked else []
        for offset, waker in words.items():
            unspaced = is_unspaced(padded[offset])
            # How many trigrams start with the letters that the word's key covers.
            covered = min(padded.index(" ", offset) - offset, 2 if unspaced else 3)
            size = SYMBOLS ** (3 - covered)
            first = trigrams[offset] // size * size
            self._openings[waker].add((first, first + size))
            if unspaced:
                is_pair = padded[offset + 1] != " "
                options.append(_Wakers(0 if is_pair else SCALE / TRIGRAMS, [waker]))
            elif start < offset and (end := padded.index(" ", offset)) < stop:
                rarest = min(frequency[trigram] for trigram in trigrams[offset - 1 : end - 1])
                options.append(_Wakers(rarest / _WORD_RARITY, [waker]))
        self._patterns[key] = _Pattern(len(self._texts), ranked, min(options, default=None))
        self._texts.append(padded[start:stop])
        self._term_trigrams.extend((ranked[0], offsets[0] - start) if ranked else (NO_TRIGRAM, 0))

    def _pattern(self, term: Term) -> _Pattern:
        return self._patterns[term[:3]]

    def _wakers(self, node: Node, negated: bool) -> _Wakers | None:
        match node:
            case Not(operand):
                return self._wakers(operand, not negated)
            case And(operands) | Or(operands):
                parts = [self._wakers(operand, negated) for operand in operands]
                known = [part for part in parts if part is not None]
                if isinstance(node, And) != negated:
                    return min(known, default=None)
                if len(known) < len(parts):
                    return None
                wakers = [waker for part in known for waker in part.wakers]
                return _Wakers(sum(part.frequency for part in known), wakers)
            case Term() if not negated:
                return self._pattern(node).wakers
            case Proximity(left, right) if not negated:
                return self._wakers(And((Or(left), Or(right))), negated)
        return None

    def _lowest_frequency(self, node: Node) -> float:
        """The frequency of the first trigram that a node tests."""
        match node:
            case Term():
                trigrams = self._pattern(node).trigrams
                return self._frequency[trigrams[0]] if trigrams else SCALE
            case Not(operand):
                return self._lowest_frequency(operand)
            case And(operands) | Or(operands):
                return min(map(self._lowest_frequency, operands))
            case Proximity(left, right):
                return min(map(self._lowest_frequency, left + right))
        return -1

    def _emit(self, node: Node, success: int, failure: int) -> int:
        """Add a node's steps, last first so that their successors exist. Returns its first."""
        match node:
            case Not(operand):
                return self._emit(operand, failure, success)
            case Language(code):
                number = self.languages.setdefault(code, len(self.languages))
                return self._step(evaluator.LANGUAGE, number, success, failure)
            case Condition():
                number = self.conditions.setdefault(node, len(self.conditions))
                return self._step(evaluator.FIELD, number, success, failure)
            case Or(operands):
                for operand in sorted(operands, key=self._lowest_frequency)[::-1]:
                    failure = self._emit(operand, success, failure)
                return failure
            case Proximity(left, right, distance):
                first = len(self._near_terms)
                self._near_terms.extend(self._pattern(term).number for term in left + right)
                self._nears.extend((first, first + len(left), len(self._near_terms), distance))
                close = self._step(evaluator.NEAR, len(self._nears) // 4 - 1, success, failure)
                sides = [side[0] if len(side) == 1 else Or(side) for side in (left, right)]
                return self._emit(And(tuple(sides)), close, failure)
        operands = node.operands if isinstance(node, And) else (node,)
        trigrams = set()
        for operand in sorted(operands, key=self._lowest_frequency)[::-1]:
            if isinstance(operand, Term):
                pattern = self._pattern(operand)
                success = self._step(evaluator.CONFIRM, pattern.number, success, failure)
                trigrams.update(pattern.trigrams)
            else:
                success = self._emit(operand, success, failure)
        ranked = sorted(trigrams, key=lambda trigram: (self._frequency[trigram], trigram))
        return self._emit_trigrams(ranked, success, failure)

    def _emit_trigrams(self, trigrams: list[int], success: int, failure: int) -> int:
        for trigram in reversed(trigrams):
            success = self._step(evaluator.TRIGRAM, trigram, success, failure)
        return success

    def _step(self, test: int, argument: int, success: int, failure: int, weight: float = 0) -> int:
        self._table.append((test, argument, success, failure, weight))
        return len(self._table) - 1

    def _finish(self, wakers: _Wakers | None) -> None:
        """Append the search's table in reading order, and say what wakes it."""
        search, last = len(self._search_starts) - 1, len(self._weights) + len(self._table) - 1
        for test, argument, *targets, weight in reversed(self._table):
            self._steps.extend((test, argument, *(last - to if to >= 0 else to for to in targets)))
            self._weights.append(weight)
        self._table.clear()
        self._search_starts.append(last + 1)
        if wakers is None:
            self._always.append(search)
        else:
            self._wakes.extend(part for waker in set(wakers.wakers) for part in (waker, search))


def _buckets(numbers: Int64s, count: int) -> tuple[Int32s, Int64s]:
    """Where each bucket starts, and the order that groups the items by bucket."""
    starts = np.append(0, np.cumsum(np.bincount(numbers, minlength=count)))
    return starts.astype(np.int32), np.argsort(numbers, kind="stable")
