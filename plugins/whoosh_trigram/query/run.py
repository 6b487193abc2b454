"""A plan to all its matches, so that a top 10 is always the head of the full ranking."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

import numpy as np
from whoosh import searching

from trigram_index.base.types import Int32s
from trigram_index.engine.budget import spend
from trigram_index.engine.matches import NOTHING, Join, Matches
from trigram_index.engine.phrases import Runs, counted, near, phrase_runs
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query import ranking
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.plan import (
    Compound,
    Filter,
    Known,
    Leaf,
    Opaque,
    Operator,
    Plan,
    Positions,
    Some,
    Within,
    Words,
)
from whoosh_trigram.query.stock import stock_matches
from whoosh_trigram.query.view import View, view_of

_BINARY = {Operator.AND_NOT: Join.NOT, Operator.AND_MAYBE: Join.MAYBE}


def run(plan: Plan, searcher: searching.Searcher) -> Matches:
    spend()
    view = view_of(searcher)
    match plan:
        case Words():
            matches = _words(plan, searcher, None)
        case Compound():
            matches = _compound(plan, searcher)
        case Positions():
            matches = phrase_matches(plan, view)
        case Some():
            matches = ranking.some_words(view, plan, lambda child: run(child, searcher))
        case Within():
            matches = _within(plan, view)
        case Filter():
            matches = narrowed(view.everything(), plan, searcher)
        case Known():
            matches = plan.matches
        case Opaque():
            matches = stock_matches(plan.query, searcher)
    return matches.boosted(plan.boost)


def narrowed(matches: Matches, plan: Plan, searcher: searching.Searcher) -> Matches:
    """Those of some matches that a plan also has."""
    operator = plan.operator if isinstance(plan, Compound) else None
    if operator is Operator.ALL and plan.children:
        return reduce(lambda kept, child: narrowed(kept, child, searcher), plan.children, matches)
    ways = plan.children if operator is Operator.ANY else [plan]
    if (filters := [one for one in ways if isinstance(one, Filter)]) and len(filters) == len(ways):
        view = view_of(searcher)
        return matches.where(reduce(or_, [one.holds(view, matches.documents) for one in filters]))
    return matches.join(_among(plan, searcher, matches.documents), Join.REQUIRE)


def _among(plan: Plan, searcher: searching.Searcher, documents: Int32s) -> Matches:
    """At least those of some documents that match. The scores mean nothing."""
    if not len(documents):
        return NOTHING
    return _words(plan, searcher, documents) if isinstance(plan, Words) else run(plan, searcher)


def _compound(plan: Compound, searcher: searching.Searcher) -> Matches:
    def parts() -> Iterator[Matches]:
        return (run(child, searcher) for child in plan.children)

    match plan.operator:
        case Operator.ALL:
            return _all(plan, searcher)
        case Operator.ANY if plan.parameter:
            return _coordinated([*parts()], plan.parameter)
        case Operator.ANY:
            return Matches.union(parts())
        case Operator.BEST:
            best = Matches.union(parts(), Join.MAX)
            if not plan.parameter:
                return best
            others = Matches.union(parts()).scores - best.scores
            return best._replace(scores=best.scores + plan.parameter * others)
        case Operator.NOT:
            return view_of(searcher).everything().join(next(parts()), Join.NOT)
        case Operator.REQUIRE:
            return narrowed(next(parts()), plan.children[1], searcher)
        case Operator.ABOVE | Operator.UNMARKED:
            return reduce(Matches.above, parts())
        case Operator.PREFER:
            return narrowed(first := next(parts()), plan.children[1], searcher).above(first)
        case Operator.CONSTANT:
            return Matches.constant(next(parts()).documents, plan.parameter)
    left, right = parts()
    return left.join(right, _BINARY[plan.operator])


def _all(plan: Compound, searcher: searching.Searcher) -> Matches:
    """Filters and exclusions come last, and are tried only on the documents that are left."""
    matches = None
    for child in sorted(plan.children, key=_stage):
        if matches is None:
            matches = run(child, searcher)
        elif not len(matches.documents):
            break
        elif not _stage(child):
            matches = matches.join(run(child, searcher), Join.AND)
        else:
            if isinstance(child, Filter):
                matches = narrowed(matches, child, searcher)
            else:
                excluded = _among(child.children[0], searcher, matches.documents)
                matches = matches.join(excluded, Join.NOT)
            matches = Matches(matches.documents, matches.scores + child.boost)  # As in Whoosh.
    return matches or NOTHING


def _stage(plan: Plan) -> int:
    if isinstance(plan, Compound):
        return 2 * (plan.operator is Operator.NOT)
    return isinstance(plan, Filter)


def _coordinated(parts: list[Matches], scale: float) -> Matches:
    """An Or with the bonus of Whoosh's `CoordMatcher` for each further part that a document has."""
    parts = [part for part in parts if len(part.documents)]
    matches, count = Matches.union(parts), len(parts)
    if count < 2 or count == scale:
        return matches
    matching = Matches.union(Matches.constant(part.documents) for part in parts).scores
    bonus = (matching - 1) / (count - scale) ** 2
    return Matches(matches.documents, (matches.scores + bonus) * (count - 1) / count)


def _words(plan: Words, searcher: searching.Searcher, among: Int32s | None) -> Matches:
    """It starts from the rarest word that all need, and scores the others only where that is."""
    view, leaves = view_of(searcher), plan.children
    totals: ranking.Totals = {}

    def scored(leaf: Leaf, within: Int32s | None) -> Matches:
        matches, totals[id(leaf)] = ranking.word(searcher, plan, leaf, within)
        for child in leaf.children:
            matches = matches.join(run(child, searcher), Join.OR)
        return matches.boosted(leaf.word.boost)

    anywhere = leaves[0].needed
    if len(leaves) > 1:
        anywhere = Languages.union(*[one.needed for one in leaves])
        leaves = sorted(leaves, key=lambda one: (one.needed != anywhere, one.frequency))
    if not anywhere:
        return NOTHING
    if leaves[0].needed == anywhere:
        matches, leaves = scored(leaves[0], among), leaves[1:]
    else:
        matches = Matches.constant(Matches.union(scored(one, among) for one in leaves).documents, 0)
    for leaf in leaves:
        if not len(matches.documents):
            return NOTHING
        part = scored(leaf, matches.documents)
        having = matches.join(part, Join.AND)
        if leaf.needed != anywhere:
            spared = view.in_languages(matches.join(part, Join.NOT), anywhere - leaf.needed)
            # A French query's "du" must not lift every document but the French ones, so they get
            # its usual score.
            usual = part.scores.mean() if len(part.scores) else 0.0
            having = having.join(spared._replace(scores=spared.scores + usual), Join.OR)
        matches = having
    expander = view.cached(Expander, plan.fields[0])
    if expander.unspelt and len(anywhere) < len(expander.languages):
        matches = view.in_languages(matches, anywhere)  # Some of its words have no language.
    if plan.lenient and among is None and len(totals) > 1 and len(matches.documents) > 1:
        return ranking.close_together(view, matches, plan, totals)
    return matches


def phrase_matches(plan: Positions, view: View) -> Matches:
    """It scores as one term would. With wildcards or fuzzy words it scores 1, as Whoosh's do."""
    if len(plan.slots) == 1:
        by_field = [view.snapshot.counts(terms) for [terms] in plan.terms.values()]
    else:
        by_field = [counted(_runs(plan, view, one).lasts, view.snapshot.live) for one in plan.terms]
    if any(slot.wild or slot.edits for slot in plan.slots):
        return Matches.constant(Matches.union(Matches(*one[:2]) for one in by_field).documents)
    return view.bm25(list(plan.terms), plan.weights, by_field)


def _runs(plan: Positions, view: View, field: str) -> Runs:
    terms, steps, slop = plan.terms[field], [one.after for one in plan.slots], max(plan.slop, 1)
    runs = [phrase_runs(terms, steps, slop)]
    # Where the document has one of the words in two parts, the next is a position further on.
    for index, slot in enumerate(terms[:-1]):
        if (joined := view.cached(Expander, field).joined(slot)).frequency:
            longer = [step + (n == index + 1) for n, step in enumerate(steps)]
            runs.append(phrase_runs([*terms[:index], joined, *terms[index + 1 :]], longer, slop))
    if len(runs := [one for one in runs if len(one.lasts)] or runs[:1]) == 1:
        return runs[0]
    firsts, lasts = map(np.concatenate, zip(*runs, strict=True))
    lasts, kept = np.unique(lasts, return_index=True)
    return Runs(firsts[kept], lasts)


def _within(plan: Within, view: View) -> Matches:
    by_field = []
    for field in plan.fields:
        runs = [_runs(one, view, field) for one in plan.children]
        starts = near(runs[: plan.left], runs[plan.left :], plan.distance)
        by_field.append(counted(starts, view.snapshot.live))
    return view.bm25(plan.fields, plan.weights, by_field)
