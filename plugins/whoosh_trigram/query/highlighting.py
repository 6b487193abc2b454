"""Which words of a hit a query found, in whatever form the document has them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from whoosh import highlight, query
from whoosh.analysis import Token

from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.phrases import chained
from whoosh_trigram.analysis.chain import Chain, Located
from whoosh_trigram.query.patterns import Slot, matching_lines
from whoosh_trigram.query.phrases import Near, Phrase
from whoosh_trigram.query.words import AllWords
from whoosh_trigram.schema import LANGUAGE, TaggedText


class Highlighter(highlight.Highlighter):
    """Whoosh's fragmenters, scorers and formatters, on the plugin's matches."""

    def highlight_hit(
        self, hitobj: Any, fieldname: str, text: str | None = None, top: int = 3, minscore: int = 1
    ) -> Any:
        field = hitobj.searcher.schema[fieldname]
        if not isinstance(field, TaggedText):
            return super().highlight_hit(hitobj, fieldname, text, top, minscore)
        text = hitobj[fieldname] if text is None else text
        located = field.analyzer.locate(text, "index")
        marked = marks(hitobj.results.q, fieldname, field.analyzer, located, hitobj[LANGUAGE])
        fragments = self.fragmenter.fragment_tokens(text, _tokens(text, located.spans, marked))
        return self.formatter.format(
            highlight.top_fragments(fragments, top, self.scorer, self.order, minscore)
        )


def marks(q: query.Query, field: str, chain: Chain, located: Located, language: str) -> Int32s:
    """For each word of a field's text, the number of the query's term that it matches, or 0."""
    words = located.words
    marked, number = np.zeros(len(words.numbers), np.int32), 0
    lines = "\n".join([*words.folded, ""])
    for leaf in wanted(q, field):
        if isinstance(leaf, AllWords):
            spelt, folded = (
                [word.spelt for word in leaf.words],
                [word.folded for word in leaf.words],
            )
            owners, forms = chain.forms(language, spelt, folded, "query")
            asked = dict(zip(forms, owners, strict=True))
            by_spelling = np.zeros(len(words.spelt), np.int32)
            for owner, form in zip(
                *chain.forms(language, words.spelt, words.folded, "index"), strict=True
            ):
                if form in asked:
                    by_spelling[owner] = number + 1 + asked[form]
            for owner in set(owners) or range(len(folded)):
                by_spelling[matching_lines(lines, Slot(folded[owner]))] = number + 1 + owner
            marked = np.maximum(marked, by_spelling[words.numbers])
            number += len(folded)
        else:
            number += 1
            places = words.positions.astype(np.int64)
            found = [
                places[np.isin(words.numbers, matching_lines(lines, slot))] for slot in leaf.slots
            ]
            firsts, lasts = chained(found, [slot.after for slot in leaf.slots], max(leaf.slop, 1))
            begun, ended = np.sort(firsts).searchsorted(places, "right"), lasts.searchsorted(places)
            marked[(begun > ended) & np.isin(places, np.concatenate(found))] = number
    return marked


def marked_spans(spans: Int64s, marked: Int32s) -> list[tuple[int, int]]:
    """Where the marked words are, with those that touch, such as Chinese letters, made one."""
    joined: list[tuple[int, int]] = []
    for start, end in spans[marked > 0].tolist():
        joined.append((joined.pop()[0] if joined and joined[-1][1] >= start else start, end))
    return joined


def wanted(q: query.Query, field: str) -> Iterator[AllWords | Phrase]:
    """The leaves that a hit's field may match, without those under a NOT."""
    if isinstance(q, Near):
        yield from q.left + q.right if field in q.fields else ()
    elif isinstance(q, AllWords | Phrase):
        yield from [q] if field in q.fields else ()
    elif isinstance(q, query.AndNot):
        yield from wanted(q.a, field)
    elif not q.is_leaf():
        for child in () if isinstance(q, query.Not) else q.children():
            yield from wanted(child, field)
    elif getattr(q, "fieldname", None) == field:
        if isinstance(q, query.Phrase):
            yield Phrase([field], list(map(Slot, q.words)), q.slop)
        elif isinstance(q, query.Prefix | query.Wildcard):
            yield Phrase([field], [Slot(q.text + "*" * isinstance(q, query.Prefix), wild=True)])
        elif isinstance(q, query.Term | query.FuzzyTerm) and isinstance(q.text, str):
            yield Phrase([field], [Slot(q.text, edits=getattr(q, "maxdist", 0))])


def _tokens(text: str, spans: Int64s, marked: Int32s) -> Iterator[Any]:
    found = [(start, end, True) for start, end in marked_spans(spans, marked)]
    others = ((start, end, False) for start, end in spans[marked == 0].tolist())
    for place, (start, end, matched) in enumerate(sorted([*found, *others])):
        own = {"pos": place, "startchar": start, "endchar": end, "matched": matched}
        yield Token(positions=True, chars=True, text=text[start:end].lower(), **own)
