"""Which words of a hit a query found, in whatever form the document has them.

The index says which of the query's terms the document has. Those are then looked for in its text.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from whoosh import highlight, searching
from whoosh.analysis import Token

from trigram_index.base.types import Bools, Int64s
from trigram_index.engine.budget import spend
from trigram_index.engine.phrases import chained
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.extras import KINDS, extras_in
from trigram_index.text.positions import phrase_positions
from trigram_index.text.scan import scan
from trigram_index.text.word_search import COLUMNS, POSITION, START, TEXT, WORD, joined_spans
from whoosh_trigram.query.base import bind
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.lookups import Spelling
from whoosh_trigram.query.plan import Plan, Target, targets
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import TaggedText

Spans = list[tuple[int, int]]
_MOST_JOINED = 1000  # Joining copies the terms, and a wildcard may have very many.


class Marker:
    """What a query marks in one field of some documents, which it knows by their places."""

    def __init__(self, view: View, plan: Plan, field: str, documents: Sequence[int]) -> None:
        self._view, self._field, self._documents = view, field, documents
        self._index = view.cached(Expander, field)
        # Each with, for each slot, whether each document has each `Spelling` in it.
        self._targets: list[tuple[Target, list[Bools]]] = []
        self.marked: set[int] = set()  # the places of the documents that may have a match
        if not documents or self._index.is_empty:
            return
        plain: dict[str, list[TermSet]] = {}  # Those for one typed word are marked alike.
        apart = []
        for target in targets(plan, view, field):
            if len(target.slots) > 1 or len(target.slots[0].table) > _MOST_JOINED:
                apart.append(target)
            elif target.slots[0].frequency:
                plain.setdefault(target.typed, []).append(target.slots[0])
        words = [Target([TermSet.joined(sets)], typed=typed) for typed, sets in plain.items()]
        self._read_spellings(apart + words)

    def _read_spellings(self, wanted: list[Target]) -> None:
        """Number the terms that the documents have, and keep the targets that any has whole."""
        index, numbers, documents = self._index, dict[Spelling, int](), np.array(self._documents)
        found = []
        for target in wanted:
            by_slot = [terms.pairs_with(documents) for terms in target.slots]
            if places := set.intersection(*(set(pairs[1]) for pairs in by_slot)):
                self.marked |= places
                self._targets.append((target, having := list[Bools]()))
                for terms, (rows, owners) in zip(target.slots, by_slot, strict=True):
                    used = list(set(rows))
                    by_row = dict(zip(used, index.kinds_and_spellings(terms, used), strict=True))
                    own = [numbers.setdefault(by_row[row], len(numbers)) for row in rows]
                    found.append((having, owners, own))
        for having, owners, spellings in found:
            having.append(np.zeros((len(documents), len(numbers)), bool))
            having[-1][owners, spellings] = True
        # A term of another kind gets a stand-in that no text has, so that the numbers stay aligned.
        self._words = [f"\1{n}" if kind else spelt for (kind, spelt), n in numbers.items()]
        self._others = {spelling: n for spelling, n in numbers.items() if spelling[0]}

    def likely_start(self, text: str, place: int) -> int:
        """About where in a document's text its first match is, by its position in the index."""
        document, firsts = self._documents[place], list[int]()
        near = np.array([document << POSITION_BITS])
        for (slots, steps, slop, _), having in self._targets:
            if all(one[place].any() for one in having):
                starts = chained([one.occurrences(near) for one in slots], steps, slop)[0]
                firsts += starts[:1].tolist()
        length: int = self._view.reader.doc_field_length(document, self._field)
        return len(text) * (min(firsts, default=0) & POSITION_MASK) // max(length, 1)

    def spans(self, text: str) -> Spans:
        """Where the matches are in all or part of the first document's text."""
        return self.spans_of_each({0: text}).get(0, [])

    def spans_of_each(self, texts: Mapping[int, str]) -> dict[int, Spans]:
        """`spans`, by place, for the texts that have any. Those that touch are made one."""
        spend()
        if not (by_target := self._matches(texts)):
            return {}
        rows = by_target[0][1] if len(by_target) == 1 else np.vstack([one for _, one in by_target])
        spans: dict[int, Spans] = {}
        for place, start, end in joined_spans(rows).tolist():
            spans.setdefault(place, []).append((start, end))
        return spans

    @cached_property
    def translates(self) -> bool:
        return any(target.typed for target, _ in self._targets)

    def translated(self, marked: Mapping[int, tuple[str, Spans]]) -> dict[int, dict[str, str]]:
        """By place, the typed words that a text's marks stand for, where they are translations."""
        texts = {place: text for place, (text, marks) in marked.items() if marks}
        by_target = self._matches(texts) if texts and self.translates else []
        found = ((row, typed) for typed, rows in by_target for row in rows.tolist())
        words: dict[tuple[int, int, int], list[str]] = {}  # by place and mark
        for place, start, typed in sorted((row[TEXT], row[START], typed) for row, typed in found):
            marks = marked[place][1]
            mark = bisect_right(marks, (start, len(texts[place]))) - 1
            if mark >= 0 and start < marks[mark][1]:
                words.setdefault((place, *marks[mark]), []).append(typed)
        translated: dict[int, dict[str, str]] = {}
        for (place, start, end), meant in words.items():
            if all(meant):  # Terms come first, and their words are not said again.
                said = dict.fromkeys(" ".join(sorted(meant, key=lambda t: " " not in t)).split())
                translated.setdefault(place, {})[texts[place][start:end]] = " ".join(said)
        return translated

    def _matches(self, texts: Mapping[int, str]) -> list[tuple[str, Int64s]]:
        """Each target's typed word, and its rows as `Chain.find` gives them, but by place."""
        if not (places := [place for place in texts if place in self.marked]):
            return []
        found = self._index.chain.find([texts[place] for place in places], self._words)
        found[:, TEXT] = np.array(places)[found[:, TEXT]]
        if self._others:
            others = [row for place in places for row in self._other_rows(place, texts[place])]
            found = np.vstack([found, np.array(others, np.int64).reshape(-1, COLUMNS)])
        owners, words, matches = found[:, TEXT], found[:, WORD], []
        for target, having in self._targets:
            by_slot = [found[one[owners, words]] for one in having]
            matches.append((target.typed, _in_runs(by_slot, target) if by_slot[1:] else by_slot[0]))
        return matches

    def _other_rows(self, place: int, text: str) -> Iterator[tuple[int, ...]]:
        """As `Chain.find` gives them, for the terms that are not words as they are spelt."""
        slots = [one[place] for _, having in self._targets for one in having]
        wanted = {one: n for one, n in self._others.items() if any(slot[n] for slot in slots)}
        if any(kind in KINDS for kind, _ in wanted):
            positions = phrase_positions(scan([text])).tolist()
            positions.append(positions[-1] + 1 if positions else 0)  # for an emoji at the end
            for extra in extras_in(text):
                if (number := wanted.get((extra.kind, extra.spelt))) is not None:
                    for word in {extra.first, extra.last}:  # A phrase may meet it at either end.
                        yield place, number, positions[word], extra.start, extra.end
        if old := {one: n for one, n in wanted.items() if one[0] not in KINDS}:
            yield from ((place, *row) for row in self._index.old_places(text, old))


def _in_runs(by_slot: list[Int64s], phrase: Target) -> Int64s:
    """Those of the slots' rows that lie in a match of the phrase."""
    places = [rows[:, TEXT] << POSITION_BITS | rows[:, POSITION] for rows in by_slot]
    firsts, lasts = chained(list(map(np.sort, places)), phrase.steps, phrase.slop)
    joined = np.concatenate(places)
    begun = np.sort(firsts).searchsorted(joined, "right")
    inside: Int64s = np.concatenate(by_slot)[begun > lasts.searchsorted(joined)]
    return inside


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
        view = view_of(hitobj.searcher)
        plan = getattr(hitobj.results, "plan", None) or bind(hitobj.results.q, view)
        marker = Marker(view, plan, fieldname, [hitobj.docnum])
        tokens = _tokens(text, field.analyzer.locate(text, "index").spans, marker.spans(text))
        fragments = self.fragmenter.fragment_tokens(text, tokens)
        best = highlight.top_fragments(fragments, top, self.scorer, self.order, minscore)
        return self.formatter.format(best)


def _tokens(text: str, words: Int64s, marked: Spans) -> Iterator[Token]:
    starts, ends = np.array(marked, np.int64).reshape(-1, 2).T
    overlaps = starts.searchsorted(words[:, 1]) > ends.searchsorted(words[:, 0], "right")
    spans = [(*span, True) for span in marked] + [(*s, False) for s in words[~overlaps].tolist()]
    for position, (start, end, matched) in enumerate(sorted(spans)):
        where = {"pos": position, "startchar": start, "endchar": end, "matched": matched}
        yield Token(positions=True, chars=True, text=text[start:end].lower(), **where)
