"""Suggestions for a misspelt word, from the words that the index has, as they are spelt there."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from string import ascii_lowercase

import numpy as np
from whoosh import spelling

from trigram_index.base.types import Int32s
from trigram_index.engine.snapshot import By
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.positions import word_spans
from trigram_index.text.scan import scan
from trigram_index.text.words import fold, text_words
from whoosh_trigram.query.expansion import Expander, Word
from whoosh_trigram.query.lookups import Alternative, Slot
from whoosh_trigram.query.view import View

# A word is changed without asking only if it has this many letters for each edit.
_LETTERS_PER_EDIT, _MOST_EDITS = 4, 2
_MOST_CORRECTED = 8
_MOST_COUNTED, _FARTHEST = 200, 64  # words whose documents are counted; edits
LONGEST_TYPO, _MANY_MORE = 25, 5


class Corrector(spelling.Corrector):
    """Given some documents, it suggests only words that are `within` them."""

    def __init__(self, view: View, fields: Sequence[str], within: Int32s | None = None) -> None:
        self._view, self._fields, self._within = view, fields, within

    def suggest(self, text: str, limit: int = 5, maxdist: int = 2, prefix: int = 0) -> list[str]:
        """The nearest words first and, of those, the commonest."""
        word, view = fold([text])[0], self._view
        counted, suggestions = {field: set[str]() for field in self._fields}, list[str]()
        for edits in range(1, min(maxdist, _FARTHEST) + 1 if word else 0):
            uses = Counter[str]()
            for field, seen in counted.items():
                expander = view.cached(Expander, field)
                terms = expander.selected(Slot(word, edits=edits, fixed=prefix))
                near = set(view.snapshot.terms(field).words_of(terms.table))
                new = sorted(one for one in near if one[1] != word and one[0] not in seen)
                for spelt, folded in new[: max(max(limit, _MOST_COUNTED) - len(seen), 0)]:
                    typed = expander.typed(spelt, folded)
                    uses[spelt] += len(view.snapshot.counts(typed, self._within).documents)
                seen.update(spelt for spelt, _ in new)
            suggestions += sorted(+uses, key=lambda one: (-uses[one], one))
            if len(suggestions) >= limit:
                break
        return suggestions[:limit]


def likely_spellings(
    view: View,
    fields: Sequence[str],
    words: Iterable[Word],
    within: Int32s | None = None,
    exact: bool = False,
) -> dict[str, str]:
    """By folded word, the best suggestion for each that finds nothing. `exact` counts no forms."""
    spellings, by_field = {}, [view.cached(Expander, field) for field in fields]
    has_any = partial(view.snapshot.has_any, within=within)

    def is_found(expander: Expander, word: Word) -> bool:
        if exact:
            return has_any(expander.written(Slot(word.folded, spelt=word.spelt)))
        as_typed = has_any(expander.typed(word.spelt, word.folded))  # It is far quicker to look up.
        return as_typed or has_any(expander.expand(word, expander.languages, True).terms)

    unknown = (
        word
        for word in dict.fromkeys(words)
        if len(word.folded) >= _LETTERS_PER_EDIT
        and not (word.kind or word.language or word.equivalents or word.stopped_in)
        and not is_unspaced(word.folded[0])
        and not any(map(str.isdigit, word.folded))
        and not any(is_found(expander, word) for expander in by_field)
    )
    for word in islice(unknown, _MOST_CORRECTED):
        edits = min(len(word.folded) // _LETTERS_PER_EDIT, _MOST_EDITS)
        for other in Corrector(view, fields, within).suggest(word.folded, 1, edits):
            spellings[word.folded] = other
    return spellings


def commoner_spellings(view: View, fields: Sequence[str], words: Iterable[Word]) -> dict[str, str]:
    """For words that only one document has: a word one edit away that is in many more."""
    spellings, by_field = {}, [view.cached(Expander, field) for field in fields]
    for word in words:
        text, uses = word.folded, Counter[str]()
        is_plain = text.isalpha() and not by_field[0].stopping(word)
        if not (is_plain and _LETTERS_PER_EDIT < len(text) < LONGEST_TYPO):
            continue
        near = one_edit_away(text)
        for expander in by_field:
            terms = expander.find(Alternative(one, By.WORD, expander.whole) for one in near)
            for row, spelt in enumerate(expander.spellings(terms)):
                uses[spelt] += len(view.snapshot.counts(terms.take(np.array([row]))).documents)
        if max(uses.values(), default=0) >= _MANY_MORE:
            spellings[text] = uses.most_common(1)[0][0]
    return spellings


def one_edit_away(word: str) -> set[str]:
    """Unlike a fuzzy word, these reach what was written in parts too, such as "co-operate"."""
    letters = {"", *word, *ascii_lowercase}
    cuts = [(word[:cut], word[cut:]) for cut in range(len(word) + 1)]
    swapped = {a + b[1] + b[0] + b[2:] for a, b in cuts[:-2]}
    return swapped | {a + new + b[gone:] for a, b in cuts for new in letters for gone in (0, 1)}


def respelt(text: str, spellings: Mapping[str, str]) -> str:
    """A query's text with some words replaced. Fields' names and patterns stay as they are."""
    pairs = zip(text_words(text).folded, word_spans(scan([text])).tolist(), strict=True)
    for folded, (start, end) in reversed(list(pairs)):
        if folded in spellings and text[end : end + 1] not in (":", "*", "~"):
            text = text[:start] + spellings[folded] + text[end:]
    return text
