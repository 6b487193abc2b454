"""Completing the word that is being typed, from the words that the index has."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np
from whoosh import searching

from trigram_index.base.errors import TrigramError
from trigram_index.engine.budget import query_budget
from trigram_index.engine.lexicon import FREQUENCY
from trigram_index.fields import person_words, split_mailbox
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.words import text_words
from whoosh_trigram.find.facets import Choices, Filters
from whoosh_trigram.find.find import select
from whoosh_trigram.parser.syntax import straightened
from whoosh_trigram.query.base import evaluate
from whoosh_trigram.query.conditions import condition_fields, resolved_field
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.lookups import Slot, folded_whole
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import tagged_fields

# Besides the `limit`, this many of the commonest candidates are tried.
_SPARE_CANDIDATES = 24
_SECONDS, _TEXTS_READ = 1.0, 100
_NEXT_LETTER = r"[^\x00-\x7f\s\u3000-\u303f\uff00-\uff65][\u0e30-\u0e3a\u0e47-\u0e4e]*"


def complete(
    searcher: searching.Searcher,
    text: str,
    limit: int = 8,
    *,
    filters: Filters | None = None,
    categories: Sequence[str] = (),
) -> list[str]:
    """The query with its last word or person completed in several ways, the commonest first.

    Each has hits under the `filters` and `categories`: with every word, if any does. Words are
    spelt as the documents have them.
    """
    view, fields = view_of(searcher), tagged_fields(searcher.schema)
    piece = re.split(r'(?<![: ]) +|[("]', straightened(text))[-1]
    field, _, typed = piece.lstrip("+-").rpartition(":")
    saved, kind, _ = resolved_field(condition_fields(view.schema).get(field.lower(), ""))
    if typed.startswith(" "):  # Only an operator takes what follows a space: "warning: di" is text.
        field, typed = field if saved else "", typed.lstrip()
    if kind == "person":
        counts = _people(view, saved, typed)
    else:
        typed = re.split(r"[\x00-/:-@\[-`{-\x7f’]", typed)[-1]
        if not (folded := text_words(typed).folded) or field not in ("", *fields):
            return []
        names, most = [field] if field else fields, limit + _SPARE_CANDIDATES
        if is_unspaced(folded[-1][0]):
            counts = _runs(searcher, names, typed)
        else:
            counts = _words(view, names, folded[0], most) if len(folded) == 1 else Counter()
    ranked = sorted(counts, key=lambda word: (-counts[word], word))[: limit + _SPARE_CANDIDATES]
    offered, partly = list[str](), list[str]()

    def has_hits(query: str, exact: bool) -> bool:
        found = select(searcher, query, Choices((), categories, filters or {}), False, exact=exact)
        return bool(len(found.matches().documents))

    with suppress(TrigramError), query_budget(_SECONDS):
        for word in takewhile(lambda _: len(offered) < limit, ranked):
            if has_hits(candidate := text.removesuffix(typed) + word, True):
                offered.append(candidate)
            elif len(partly) < limit:
                alone = piece.removesuffix(typed) + word
                if has_hits(alone, True) and has_hits(candidate, False):
                    partly.append(candidate)
    return offered or partly


def _words(view: View, fields: list[str], start: str, most: int) -> Counter[str]:
    """Less the stop words, which would find only the documents of other languages."""
    counts = Counter[str]()
    for name in fields:
        expander, wanted = view.cached(Expander, name), most * len(view.snapshot.segments)
        terms = expander.written(Slot(f"{start}*", wild=True))
        for row in np.argsort(-terms.table[:, FREQUENCY], kind="stable"):
            term = terms.take(row[None])
            if live := len(view.snapshot.counts(term).documents):
                spelt = expander.spellings(term)[0]
                if not expander.chain.stopping(spelt, expander.languages):
                    counts[re.sub("σ$", "ς", spelt)] += live
                if not (wanted := wanted - 1):
                    break
    return counts


def _runs(searcher: searching.Searcher, fields: list[str], typed: str) -> Counter[str]:
    """Unspaced scripts have no words in the index, so the letters that follow come from texts."""
    matches = evaluate(Unspaced(fields, folded_whole(typed), lenient=False), searcher)
    numbers, view = matches.best(_TEXTS_READ)[0].tolist(), view_of(searcher)
    longer = re.compile(re.escape(typed) + _NEXT_LETTER)
    texts = (str(view.stored(name, number) or "") for number in numbers for name in fields)
    return Counter(run for text in texts for run in set(longer.findall(text)))


def _people(view: View, field: str, typed: str) -> Counter[str]:
    counts, start = Counter[str](), typed.casefold()
    for mailbox, count in view.label_counts(field).items():
        name, address = split_mailbox(mailbox)
        words = [address.casefold(), *person_words(mailbox)]
        if any(word.startswith(start) for word in words):
            counts[address.casefold() or '"{}"'.format(name.replace('"', ""))] += count
    return counts
