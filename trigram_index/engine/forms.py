"""Word fields, and the map from stems and other forms to their words.

A word field has postings for each word as it is spelt, in each language that it is used in. A key
is the folded word and, if that is not how it is spelt, byte 1 and the spelling: ``ete\\1été``. So
all the spellings of a word are adjacent, and phrases and wildcards need no second set of postings.

The map is a lexicon of forms, whose "documents" are the numbers of words. Most words are a form of
themselves, which is one bit in `own` and no line in that lexicon. The map is derived from the keys
alone. It records the `analysis` that made it, and is made again when a stemmer changes.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import eq
from typing import NamedTuple, Protocol

import numpy as np

from trigram_index.base.types import Bools, Int32s, Int64s, Integers
from trigram_index.engine.container import ContainerWriter
from trigram_index.engine.lexicon import Terms, write_lexicon
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK, Inverted
from trigram_index.engine.strings import Strings

SPELLING_MARK = "\1"
_WORDS_AT_ONCE = 1 << 17


class Links(NamedTuple):
    """Some words, by their numbers, and beside each a form under which it is found."""

    variant: str
    words: Sequence[int]
    forms: Sequence[str]


class Tokens(NamedTuple):
    """Uses of a word field's terms: each one's number in `terms`, and its occurrence."""

    terms: Terms
    numbers: Int32s
    occurrences: Int64s

    @classmethod
    def joined(cls, parts: "Sequence[Tokens]") -> "Tokens":
        """In the order of their occurrences."""
        bases = accumulate((part.terms.keys.size for part in parts), initial=0)
        numbers = np.concatenate([p.numbers + base for p, base in zip(parts, bases, strict=False)])
        terms = Terms.joined([part.terms for part in parts])
        tokens = cls(terms, numbers, np.concatenate([part.occurrences for part in parts]))
        return tokens.take(tokens.occurrences.argsort(kind="stable"))

    @property
    def documents(self) -> Int64s:
        return self.occurrences >> POSITION_BITS

    def take(self, chosen: Integers | Bools | slice) -> "Tokens":
        return Tokens(self.terms, self.numbers[chosen], self.occurrences[chosen])

    def moved(self, documents: Int64s) -> "Tokens":
        """Each at the same position of another document."""
        positions = self.occurrences & POSITION_MASK
        return self._replace(occurrences=documents << POSITION_BITS | positions)


class Analysis(Protocol):
    @property
    def version(self) -> str:
        """It differs whenever `links` might."""

    def is_verbatim(self, variant: str) -> bool:
        """Whether each of a variant's words has its folded self as its one form."""

    def links(self, variant: str, spelt: list[str], folded: list[str]) -> Iterable[Links]: ...


def word_key(spelt: str, folded: str) -> str:
    return folded if spelt == folded else f"{folded}{SPELLING_MARK}{spelt}"


def split_key(key: str) -> tuple[str, str]:
    """The inverse of `word_key`."""
    folded, _, spelt = key.partition(SPELLING_MARK)
    return spelt or folded, folded


def split_keys(keys: Strings) -> tuple[Strings, Strings]:
    """Words as they are spelt, and folded."""
    marks = np.append(np.flatnonzero(keys.data == ord(SPELLING_MARK)), len(keys.data))
    ends = np.minimum(marks[marks.searchsorted(keys.starts)], keys.ends)
    spelt = keys._replace(starts=np.where(ends < keys.ends, ends + 1, keys.starts))
    return spelt, keys._replace(ends=ends)


def write_forms(out: ContainerWriter, words: Terms, analysis: Analysis) -> dict[str, object]:
    own, variants = np.zeros(words.keys.size, bool), dict[str, int]()
    forms, owners, kinds = list[Strings](), [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    spellings, folds = split_keys(words.keys)
    for name, numbers in _by_variant(words):
        if analysis.is_verbatim(name):
            own[numbers] = True
            continue
        folded = folds.take(numbers).lines()
        for links in analysis.links(name, spellings.take(numbers).lines(), folded):
            linked, others = numbers[np.array(links.words, int)], np.ones(len(links.words), bool)
            if links.variant == name:
                same = map(eq, links.forms, map(folded.__getitem__, links.words))
                others = ~np.fromiter(same, bool, len(links.words))
                own[linked[~others]] = True
            if others.any():
                forms.append(Strings.of_lines(links.forms).take(others))
                owners.append(linked[others])
                variant = variants.setdefault(links.variant, len(variants))
                kinds.append(np.full(len(owners[-1]), variant, np.int32))
    terms, ranks = Terms(Strings.joined(forms), np.concatenate(kinds), list(variants)).ranked()
    pairs = np.sort(ranks.astype(np.int64) << POSITION_BITS | np.concatenate(owners))
    starts = pairs.searchsorted(np.arange(terms.keys.size + 1) << POSITION_BITS)
    entry, _ = write_lexicon(out, terms, [Inverted(starts, pairs << POSITION_BITS)])
    bits = out.add(np.packbits(own, bitorder="little"))
    return {**entry, "own": bits, "analysis": analysis.version}


def _by_variant(words: Terms) -> Iterable[tuple[str, Int64s]]:
    order = words.variants.argsort(kind="stable")
    bounds = words.variants[order].searchsorted(np.arange(len(words.variant_names) + 1)).tolist()
    for variant, name in enumerate(words.variant_names):
        for start in range(bounds[variant], bounds[variant + 1], _WORDS_AT_ONCE):
            yield name, order[start : min(start + _WORDS_AT_ONCE, bounds[variant + 1])]
