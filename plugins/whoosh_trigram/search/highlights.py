"""Which words of a hit a query found, in whatever form the document has them.

The index says which of the query's terms the document has. Those are then looked for in its text.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from whoosh import highlight, query, searching
from whoosh.analysis import Token

from trigram_index.base.types import Int64s
from trigram_index.engine.lexicon import VARIANT
from trigram_index.engine.phrases import chained
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.extras import extras_in
from whoosh_trigram.analysis.chain import Chain, fold_word
from whoosh_trigram.analysis.variants import OLD_STEM, UNSPELT, kind_of, language_of
from whoosh_trigram.query.base import ArrayQuery, Marked, StandIn
from whoosh_trigram.query.evaluator import leaf_terms
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import TaggedText

Spans = list[tuple[int, int]]
# A term, as its variant and its spelling.
Spelling = tuple[str, str]


class Marker:
    """What a query marks in one field."""

    def __init__(self, view: View, q: query.Query, field: str) -> None:
        self._view, self._field = view, field
        self._targets: list[tuple[str, list[TermSet], Phrase | None]] = []
        plain: dict[str, list[TermSet]] = {}  # Those for one typed word are marked alike.
        for typed, target in _targets(q, view, field):
            if isinstance(target, Phrase):
                self._targets.append((typed, target.expanded(view, field), target))
            else:
                plain.setdefault(typed, []).append(target)
        self._targets += ((typed, [TermSet.joined(sets)], None) for typed, sets in plain.items())
        self._targets = [one for one in self._targets if all(terms.frequency for terms in one[1])]
        self._known: dict[tuple[int, int], Spelling] = {}  # by a target's set, and a row in it

    def _spellings(self, terms: TermSet, rows: list[int]) -> set[Spelling]:
        """Hits share most of their terms, so each is read once."""
        if new := [row for row in rows if (id(terms), row) not in self._known]:
            used, names = (
                terms.take(np.array(new)),
                list(self._view.snapshot.terms(self._field).variants),
            )
            spellings = self._view.cached(Expander, self._field).spellings(used)
            for row, variant, spelt in zip(
                new, used.table[:, VARIANT].tolist(), spellings, strict=True
            ):
                self._known[id(terms), row] = names[variant], spelt
        return {self._known[id(terms), row] for row in rows}

    def for_document(self, number: int) -> "DocumentMarker":
        near, targets, first = np.array([number << POSITION_BITS]), [], POSITION_MASK
        for typed, slots, phrase in self._targets:
            by_slot, occurrences = [], []
            for terms in slots:
                inverted = terms.inverted(near)
                used = np.flatnonzero(inverted.starts[1:] > inverted.starts[:-1]).tolist()
                by_slot.append(self._spellings(terms, used))
                occurrences.append(np.sort(inverted.occurrences))
            if all(by_slot):
                targets.append((typed, by_slot, phrase))
                starts = _runs(occurrences, phrase)[0] & POSITION_MASK
                first = min([first, *starts[:1].tolist()])
        chain = self._view.schema[self._field].analyzer
        return DocumentMarker(chain, targets, 0 if first == POSITION_MASK else first)


class DocumentMarker(NamedTuple):
    chain: Chain
    # Each has the typed word, if it is for a translation; the terms of each slot; and its phrase.
    targets: list[tuple[str, list[set[Spelling]], Phrase | None]]
    first_position: int  # of the first match

    def spans(self, text: str) -> Spans:
        """Where the matches are in all or part of the text. Those that touch are made one."""
        joined: Spans = []
        for start, end, _ in sorted(self._matches(text)):
            if joined and joined[-1][1] >= start:
                start, end = joined[-1][0], max(joined.pop()[1], end)
            joined.append((start, end))
        return joined

    def translated(self, text: str, marks: Spans) -> dict[str, str]:
        """The typed words that the marks in a text stand for, where they are translations."""
        if not (marks and any(typed for typed, *_ in self.targets)):
            return {}
        starts, words = [start for start, _ in marks], dict[int, dict[str, None]]()
        for start, _, typed in sorted(self._matches(text)):
            if (mark := bisect_right(starts, start) - 1) >= 0 and start < marks[mark][1]:
                words.setdefault(mark, {})[typed] = None
        return {text[slice(*marks[n])]: " ".join(one) for n, one in words.items() if "" not in one}

    def _matches(self, text: str) -> Iterator[tuple[int, int, str]]:
        if not self.targets:
            return
        tokens = _Tokens(self.chain, text)
        for typed, by_slot, phrase in self.targets:
            rows = list(map(tokens.rows_of, by_slot))
            if phrase is not None and len(rows) > 1:
                firsts, lasts = _runs([np.sort(tokens.positions[one]) for one in rows], phrase)
                rows = [np.concatenate(rows)]
                positions = tokens.positions[rows[0]]
                begun = np.sort(firsts).searchsorted(positions, "right")
                rows = [rows[0][begun > lasts.searchsorted(positions)]]
            yield from ((start, end, typed) for start, end in tokens.spans[rows[0]].tolist())


class _Tokens:
    """A text's words and then its extra terms, as rows of `positions` and `spans`."""

    def __init__(self, chain: Chain, text: str) -> None:
        self._chain, self._text = chain, text
        self._words, self.spans = chain.locate(text, "index")
        self.positions = self._words.positions.astype(np.int64)
        self._extras: dict[Spelling, list[int]] | None = None

    def rows_of(self, terms: set[Spelling]) -> Int64s:
        words, rows, numbers = self._words, list[int](), set[int]()
        for variant, spelling in terms:
            if (kind := kind_of(variant)) == OLD_STEM:
                forms = self._chain.forms(language_of(variant), words.spelt, words.folded, "index")
                numbers.update(n for n, form in zip(*forms, strict=True) if form == spelling)
            elif kind:
                rows += self._extra_rows().get((kind, spelling), ())
            elif variant == UNSPELT:
                numbers.update(n for n, word in enumerate(words.folded) if word == spelling)
        plain = {spelling for variant, spelling in terms if not kind_of(variant)}
        chosen = np.fromiter(map(plain.__contains__, words.spelt), bool, len(words.spelt))
        chosen[list(numbers)] = True
        return np.append(np.flatnonzero(chosen[words.numbers]), np.array(rows, np.int64))

    def _extra_rows(self) -> dict[Spelling, list[int]]:
        if self._extras is None:
            self._extras, positions, spans = {}, list[int](), Spans()
            known = np.append(self.positions, self.positions[-1:] + 1 if len(self.positions) else 0)
            for extra in extras_in(self._text):
                for word in {extra.first, extra.last}:  # A phrase may meet it at either end.
                    row = len(self.positions) + len(positions)
                    self._extras.setdefault((extra.kind, extra.spelt), []).append(row)
                    positions.append(known[word])
                    spans.append((extra.start, extra.end))
            self.positions = np.append(self.positions, np.array(positions, np.int64))
            self.spans = np.vstack([self.spans, np.array(spans, np.int64).reshape(-1, 2)])
        return self._extras


class Highlighter(highlight.Highlighter):
    """Whoosh's fragmenters, scorers and formatters, on the plugin's matches."""

    def highlight_hit(
        self,
        hitobj: searching.Hit,
        fieldname: str,
        text: str | None = None,
        top: int = 3,
        minscore: int = 1,
        **options: object,  # Whoosh's forks pass `strict_phrase`.
    ) -> object:
        field = hitobj.searcher.schema[fieldname]
        if not isinstance(field, TaggedText):
            return super().highlight_hit(hitobj, fieldname, text, top, minscore, **options)
        text = hitobj[fieldname] if text is None else text
        marker = Marker(view_of(hitobj.searcher), hitobj.results.q, fieldname)
        marked = marker.for_document(hitobj.docnum).spans(text)
        tokens = _tokens(text, field.analyzer.locate(text, "index").spans, marked)
        fragments = self.fragmenter.fragment_tokens(text, tokens)
        return self.formatter.format(
            highlight.top_fragments(fragments, top, self.scorer, self.order, minscore)
        )


def _runs(by_slot: list[Int64s], phrase: Phrase | None) -> tuple[Int64s, Int64s]:
    if phrase is None:
        return by_slot[0], by_slot[0]
    return chained(by_slot, [slot.after for slot in phrase.slots], max(phrase.slop, 1))


def _targets(
    q: Marked, view: View, field: str, typed: str = ""
) -> Iterator[tuple[str, TermSet | Phrase]]:
    """The terms and phrases that a hit's field may match, without those under a NOT."""
    if isinstance(q, StandIn):
        yield from _targets(q.marked, view, field, q.typed)
    elif isinstance(q, ArrayQuery) and field not in q.fields:
        return
    elif isinstance(q, TermSet | Phrase):
        yield typed, q
    elif isinstance(q, ArrayQuery):
        for part in q.marked(view, field):
            yield from _targets(part, view, field)
    elif isinstance(q, query.AndNot):
        yield from _targets(q.a, view, field)
    elif not q.is_leaf():
        for child in () if isinstance(q, query.Not) else q.children():
            yield from _targets(child, view, field)
    elif getattr(q, "fieldname", None) == field:
        if isinstance(q, query.Phrase):
            yield "", Phrase([field], [Slot(fold_word(word)) for word in q.words], q.slop)
        elif isinstance(q, query.Term | query.MultiTerm):
            yield from (("", terms) for terms in leaf_terms(q, view))


def _tokens(text: str, words: Int64s, marked: Spans) -> Iterator[Token]:
    bounds = np.array(marked, np.int64).reshape(-1, 2)
    overlaps = bounds[:, 0].searchsorted(words[:, 1]) > bounds[:, 1].searchsorted(
        words[:, 0], "right"
    )
    spans = [(*span, True) for span in marked] + [(*s, False) for s in words[~overlaps].tolist()]
    for position, (start, end, matched) in enumerate(sorted(spans)):
        where = {"pos": position, "startchar": start, "endchar": end, "matched": matched}
        yield Token(positions=True, chars=True, text=text[start:end].lower(), **where)
