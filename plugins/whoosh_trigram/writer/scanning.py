"""What the index takes from a batch's scans: words, extra terms and the languages of passages."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count

import numpy as np

from trigram_index.base.types import Int32s, Int64s, Integers
from trigram_index.classifiers.batch import BatchModel, DocumentBatch
from trigram_index.engine.forms import Tokens
from trigram_index.language.identifier import Identifier
from trigram_index.text.extras import FIRST, KINDS, TEXT, extra_spans, spell, written
from trigram_index.text.positions import phrase_positions
from trigram_index.text.scan import Scan
from trigram_index.text.words import Words
from whoosh_trigram.analysis.variants import WRAP, variant
from whoosh_trigram.writer.word_fields import Run, in_languages, tokens_of

_KINDS = [*KINDS, WRAP]
_WRAP_KEY = "\u21b5"


class IndexedBatch(DocumentBatch):
    """`supplied` says of each document whether its language was given, and so holds throughout."""

    def __init__(
        self, model: BatchModel | None, identifier: Identifier, supplied: Sequence[bool]
    ) -> None:
        super().__init__(model, keep_words=True)
        self._identifier, self.supplied = identifier, supplied
        self._word_count = self._text_count = 0
        self._positions: list[Int32s] = []
        self._passages: list[tuple[int, int, str]] = []
        self._written = defaultdict[str, int](count().__next__)
        self._uses: list[Int64s] = []  # Rows of a number in `_written`, a text and a word.

    def add(self, scanned: Scan, bounds: Integers, languages: list[str]) -> None:
        supplied = self.supplied[len(self.languages) : len(self.languages) + len(languages)]
        super().add(scanned, bounds, languages)
        base, whole = self._word_count, scanned.grouped(bounds)
        if not all(supplied):
            for first, stop, language in self._identifier.passages(whole, languages):
                if not supplied[int(whole.text_words.searchsorted(first, "right")) - 1]:
                    self._passages.append((base + first, base + stop, language))
        spans = extra_spans(scanned)
        numbers = np.fromiter(map(self._written.__getitem__, written(scanned, spans)), np.int64)
        places = spans[:, TEXT] + self._text_count, spans[:, FIRST] + base
        self._uses.append(np.column_stack([numbers, *places]))
        self._positions.append(phrase_positions(scanned))
        self._word_count += int(scanned.text_words[-1])
        self._text_count += scanned.size

    def tokens(self, column: int, languages: Sequence[str]) -> tuple[Tokens, Int64s]:
        """One field's tokens, and each document's length there. The fields' texts take turns."""
        words, (extras, kinds, owners) = self._words, self._extras
        width = self._text_count // len(languages)
        names, variants = in_languages(np.diff(words.text_words[::width]), languages)
        for first, stop, language in self._passages:
            if language not in names:
                names.append(language)
            variants[first:stop] = names.index(language)
        spoken, alone = np.empty(len(owners), np.int64), owners < 0
        spoken[alone] = [names.index(languages[n]) for n in extras.texts()[alone] // width]
        spoken[~alone] = variants[owners[~alone]]
        pairs, numbers = np.unique(spoken * len(_KINDS) + kinds, return_inverse=True)
        runs = Run(words, variants), Run(extras, (numbers + len(names)).astype(np.int32))
        names += [variant(names[n // len(_KINDS)], _KINDS[n % len(_KINDS)]) for n in pairs.tolist()]
        return tokens_of(runs, names, column, width), np.diff(words.text_words)[column::width]

    @cached_property
    def _words(self) -> Words:
        return self.words._replace(positions=np.concatenate(self._positions))

    @cached_property
    def _extras(self) -> tuple[Words, Int64s, Int64s]:
        """The extra terms, their kinds, and the word whose language each has, or -1."""
        words, kinds = self._words, [int(one[0]) for one in self._written]
        spelt, folded = spell([KINDS[n] for n in kinds], [one[1:] for one in self._written])
        uses = np.concatenate(self._uses)
        uses = uses[np.array(list(map(bool, spelt)), bool)[uses[:, 0]]]
        wraps = self._wraps()
        texts = words.text_words.searchsorted(wraps, "right") - 1
        uses = np.vstack([uses, np.column_stack([np.full(len(wraps), len(spelt)), texts, wraps])])
        numbers, texts, firsts = uses[uses[:, 1].argsort(kind="stable")].T
        # An emoji may come after its text's last word, or have a text to itself.
        owners = np.minimum(firsts, words.text_words[texts + 1] - 1)
        owners[owners < words.text_words[texts]] = -1
        positions, placed = np.zeros(len(owners), np.int32), owners >= 0
        positions[placed] = words.positions[owners[placed]] + (firsts > owners)[placed]
        bounds = texts.searchsorted(np.arange(self._text_count + 1))
        vocabulary = [*spelt, _WRAP_KEY], [*folded, _WRAP_KEY]
        extras = Words(numbers.astype(np.int32), positions, bounds, *vocabulary)
        return extras, np.array([*kinds, len(KINDS)])[numbers], owners

    def _wraps(self) -> Int64s:
        """The unspaced letters that follow a line break which took no position."""
        counted, indexed = self.words.positions, self._words.positions
        moved = np.flatnonzero(counted != indexed)
        apart = counted[moved] - counted[moved - 1] == 2
        return np.extract(apart & (indexed[moved] - indexed[moved - 1] == 1), moved)
