"""A faceted search as plain data: what ``search --json`` prints and the search page shows."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import partial, reduce
from operator import and_
from typing import NamedTuple, Required, TypedDict

import numpy as np
from whoosh import query, searching

from trigram_index.base.errors import QueryError, TrigramError
from trigram_index.base.types import Bools, Int32s
from trigram_index.engine.budget import query_budget
from trigram_index.engine.matches import Join, Matches
from trigram_index.rules.syntax import QUOTES
from trigram_index.translation.glosses import gloss_tagged
from whoosh_trigram.find import relax
from whoosh_trigram.find.copies import NO_COPIES, Copies
from whoosh_trigram.find.facets import Choices, FacetCounts, Filters, facet_counts
from whoosh_trigram.find.hits import RELEVANCE, Hit, first_matches, hits_of, ids_of
from whoosh_trigram.find.relax import SOME_WORDS, SPELLING, Relaxed
from whoosh_trigram.parser.parser import Parsed, QueryParser
from whoosh_trigram.query.base import Near, Phrase, evaluate
from whoosh_trigram.query.conditions import bind_with_names, is_person
from whoosh_trigram.query.expansion import Word
from whoosh_trigram.query.plan import Plan, Words
from whoosh_trigram.query.ranking import titles_first
from whoosh_trigram.query.run import run
from whoosh_trigram.query.spelling import commoner_spellings, likely_spellings, respelt
from whoosh_trigram.query.translation import Reading, Refused, Translating, Translations, Typos
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import AllWords, AnyOf

_NO_QUOTES = str.maketrans(dict.fromkeys(QUOTES, " "))
_HITS_AT_ONCE = 32  # Their texts are in memory together, and are marked in one pass.


class Result(TypedDict, total=False):
    """`find` says what each key means."""

    total: Required[int]
    hits: Required[list[Hit]]
    facets: Required[FacetCounts]
    alternatives: FacetCounts
    folded: int
    translations: Translations
    query_language: str
    excluded: Sequence[str]
    notes: list[str]
    relaxed: str
    whole: int
    missing: list[str]
    suggestion: str


class Selection(NamedTuple):
    """The documents that a search counts, and how it came to them."""

    typed: Parsed
    reading: Reading
    whole: Plan  # before it was relaxed
    answer: Relaxed  # before the choices
    masks: dict[str, Bools]  # by facet, which of those matches its choices keep

    def matches(self, despite: str = "") -> Matches:
        """Under all the choices, or all but one facet's."""
        masks = [mask for name, mask in self.masks.items() if name != despite]
        return self.answer.matches.where(reduce(and_, masks)) if masks else self.answer.matches


def find(
    searcher: searching.Searcher,
    text: str,
    languages: Sequence[str] = (),
    categories: Sequence[str] = (),
    limit: int = 10,
    offset: int = 0,
    timelimit: float | None = None,
    *,
    sort: str | None = None,
    filters: Filters | None = None,
    cross_language: bool | None = None,
    without: Refused = (),
    snippet_chars: int | None = None,
    gloss: str | None = None,
    collapse: bool = False,
    nested: bool = False,
) -> Result:
    """Search every tagged field, in any of the languages and any of the categories.

    The text is read as `QueryParser(lenient=True)` reads it, and an empty one matches everything.
    If something in it was mended, such as an open bracket, `notes` has a sentence for each.
    If no document has every word, `relaxed` says what was tried with success: "spelling" or "some
    words". A question of four content words or more also goes on to some words if fewer than ten
    documents have them all; `whole` then counts those, which come first, and `missing` has the
    words that no document has. The languages and categories only narrow the hits, and never change
    that choice. `suggestion` may be the query with its misspelt words corrected. A hit's `marks`
    are the matches in its snippet, and `title_marks` those in its title. A query that needs more
    than `timelimit` seconds raises `QueryError`. `sort` is "relevance", "newest", "oldest" or
    "unsure", which lists first those whose category is least sure.

    A category is matched in any letter case, and ``food`` also finds ``food/price``. `filters` maps
    the names of facets to values. Choosing a value of `facets` in that way gives as many hits as
    its count. Several values of `language`, `type`, `from` or a kept column mean any of them, and
    others must all hold. It also takes the schema's own `ID`, `KEYWORD`, `NUMERIC` and `DATETIME`
    fields, whose stored values are in each hit's `fields`. `alternatives` has each filtered facet's
    counts without its own filter. With `nested`, categories' parents are counted too.

    With `collapse`, documents with the same title and text are one hit, with the others' ids in
    its `copies`, and count once. `folded` says how many fewer hits that makes.

    With `cross_language`, which by default is the index's setting, it also searches for each plain
    word's `translations`. The result lists them by typed word and language, with the index's
    synonyms under "any". It has the `query_language`, and which typed words are `excluded`.
    `without` are pairs of a typed word and a translation to leave out. A hit's `translated` has the
    typed word that each marked translation stands for. With `gloss`, a language, each hit has
    `trigram_index.gloss` of its snippet.

    With `snippet_chars`, each snippet is the hit's best passage of at most that length, in whole
    sentences if one fits.
    """
    if limit < 0 or offset < 0:
        raise TrigramError("the limit and the offset can't be negative")
    if snippet_chars is not None and snippet_chars < 1:
        raise TrigramError("snippet_chars must be at least 1")
    view, choices = view_of(searcher), Choices(languages, categories, filters or {})
    with query_budget(timelimit):
        found, order = select(searcher, text, choices, cross_language, without), sort or RELEVANCE
        matches = every = found.matches()
        copies = Copies.among(view, every.documents) if collapse else NO_COPIES
        if len(copies.documents):
            own = every.join(Matches.constant(copies.documents), Join.REQUIRE)
            matches = copies.folded(every, first_matches(view, own, order, len(own.documents))[0])
        first = first_matches(view, matches, order, offset + limit)
        (numbers, scores), hits = (one[offset:].tolist() for one in first), list[Hit]()
        for start in range(0, len(numbers), _HITS_AT_ONCE):
            rows = slice(start, start + _HITS_AT_ONCE)
            hits += hits_of(view, found.answer.plan, numbers[rows], scores[rows], snippet_chars)
        facets = facet_counts(view, every.documents, choices.filters, copies, nested)
        result: Result = {"total": len(matches.documents), "hits": hits, "facets": facets}
        if found.masks:
            result["alternatives"] = _alternatives(view, found, facets, collapse, nested)
        if collapse:
            result["folded"] = len(every.documents) - len(matches.documents)
            for hit, number in zip(hits, numbers, strict=True):
                hit["copies"] = ids_of(view, copies.others(number))
        if gloss:
            for hit in hits:
                hit["gloss"] = gloss_tagged(hit["snippet"], gloss, hit["language"])
        _add_remarks(result, searcher, found, matches)
        how, plan, unfiltered, spellings, _ = found.answer
        if not len(matches.documents):
            spellings = _corrections(searcher, found, choices)
        elif len(unfiltered.documents) == 1 and isinstance(q := plan.source, AllWords) and not how:
            rare = (one.word for one in next(plan.parts(Words)).children if one.frequency == 1)
            spellings = commoner_spellings(view, q.fields, rare)
        if spellings and (suggestion := respelt(text, spellings)) != text:
            with suppress(QueryError):  # Each word has hits, but they may have none together.
                again = partial(select, searcher, suggestion, choices, cross_language, without)
                if how or len(again().matches().documents):
                    result["suggestion"] = suggestion
    return result


def _alternatives(
    view: View, found: Selection, facets: FacetCounts, collapse: bool, nested: bool
) -> FacetCounts:
    """Each filtered facet's counts, without its own filter."""
    counts: FacetCounts = {}
    for name in filter(found.masks.__contains__, facets):
        others = found.matches(despite=name).documents
        copies = Copies.among(view, others) if collapse else NO_COPIES
        counts |= facet_counts(view, others, {}, copies, nested, name)
    return counts


def _add_remarks(
    result: Result, searcher: searching.Searcher, found: Selection, matches: Matches
) -> None:
    """How the query was read, and what in it gave way."""
    reading, answer = found.reading, found.answer
    if reading.translations is not None:
        result["translations"] = reading.translations
    if reading.language:
        result["query_language"] = reading.language
    if reading.excluded:
        result["excluded"] = reading.excluded
    if found.typed.notes:
        result["notes"] = found.typed.notes
    if answer.how:
        result["relaxed"] = answer.how
    if whole := answer.whole:
        result["whole"] = int(np.isin(answer.matches.best(whole)[0], matches.documents).sum())
    if answer.how == SOME_WORDS and (missing := relax.missing_words(answer.plan, searcher)):
        result["missing"] = missing


def _corrections(searcher: searching.Searcher, found: Selection, choices: Choices) -> Typos:
    """For a search that found nothing, from the documents that its choices allow."""
    view = view_of(searcher)
    with suppress(QueryError):  # The answer stands, even with no time left to correct it.
        every = view.everything()
        kept = choices.masks(searcher, every.documents).values()
        within = every.where(reduce(and_, kept)).documents if kept else None
        return _spellings(view, found.whole, within)
    return {}


def select(
    searcher: searching.Searcher,
    text: str,
    choices: Choices | None = None,
    cross_language: bool | None = None,
    without: Refused = (),
    exact: bool = False,
) -> Selection:
    """What `find` counts and `export` gives. With `exact`, nothing in the query gives way."""
    typed, reading = _parsed(searcher, text, cross_language, without, exact)

    def answer(q: query.Query) -> tuple[Plan, Relaxed]:
        plan = bind_with_names(q, view := view_of(searcher))
        matches = titles_first(view, plan, run(plan, searcher))
        relaxed = None if exact else relax.relax(plan, typed.operators, searcher, matches)
        return plan, relaxed or Relaxed("", plan, matches, {})

    whole, found = answer(reading.query)
    if (typos := reading.typos) and not (exact or typed.operators - {"OR"} or found.has_every_word):
        _, corrected = _parsed(searcher, respelt(text, typos), cross_language, without, exact)
        plan, again = answer(corrected.query)
        if len(again.matches.documents):
            reading, whole, found = corrected, plan, again
            if again.has_every_word:
                found = again._replace(how=again.how or SPELLING, spellings=typos)
    masks = choices.masks(searcher, found.matches.documents) if choices and any(choices) else {}
    return Selection(typed, reading, whole, found, masks)


def _parsed(
    searcher: searching.Searcher, text: str, across: bool | None, without: Refused, exact: bool
) -> tuple[Parsed, Reading]:
    if text.strip() in ("", "*"):  # As a wildcard, a star would read every posting.
        return Parsed(query.Every(), [], set()), Reading(query.Every())
    view = view_of(searcher)
    typed = view.cached(_parser, across).read(text)
    q = typed.query.child if isinstance(typed.query, Translating) else typed.query
    if not (exact or typed.operators) and (quote := _unmatched_quote(q, searcher)):
        start, end = quote
        words = text[:start] + text[start:end].translate(_NO_QUOTES) + text[end:]
        if words != text:
            again, reading = _parsed(searcher, words, across, without, exact)
            note = f"No document has {text[start:end]}, so it is read as words."
            return again._replace(notes=[note, *again.notes]), reading
    return typed, Reading(q) if q is typed.query else typed.query.read(view, without)


def _parser(view: View, across: bool | None) -> QueryParser:
    parser = QueryParser(view.tagged_fields, view.schema, lenient=True, cross_language=across)
    # The view caches this parser, so a strong reference would make a cycle.
    parser.field_names.is_person = partial(is_person, weakref.proxy(view))
    return parser


def _unmatched_quote(q: query.Query, searcher: searching.Searcher) -> tuple[int, int] | None:
    """Where a question has a quote that nothing matches. People quote from memory."""
    quotes = [one for one in q if isinstance(one, Phrase | AnyOf)] if type(q) is query.And else []
    if quotes and relax.is_question(q, view_of(searcher)):
        for one in quotes:
            if one.startchar is not None and not len(evaluate(one, searcher).documents):
                return one.startchar, one.endchar
    return None


def _spellings(view: View, plan: Plan, within: Int32s | None) -> Typos:
    """Corrections for the words that a plan asks for, in quotes or not."""
    if isinstance(q := plan.source, AllWords):
        return likely_spellings(view, q.fields, relax.unfound(view, plan, within), within)
    if isinstance(q, Phrase):
        plain = (one for one in q.slots if not (one.wild or one.edits or one.sign))
        words = (Word(slot.spelt, slot.text) for slot in plain)
        return likely_spellings(view, q.fields, words, within, exact=True)
    children = plan.children[:1] if isinstance(q, AnyOf) else plan.children
    asked = () if isinstance(q, query.Not | Unspaced | Near) else children
    return {old: new for child in asked for old, new in _spellings(view, child, within).items()}
