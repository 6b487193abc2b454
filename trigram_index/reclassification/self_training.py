"""The default second stage: label propagation, self-training where it is safe, and a limit.

Neighbours' votes help a little on any collection. Self-training helps more on a mixed one, but on a
single topic it finds subtopics and names them after the first stage's errors. So its weight falls
as one category comes to dominate, and so does the share of the documents that a category may lose.

Invariant: without supplied categories, where one category has half of the documents, none loses
more than `MOST_LOSS` of them all. Such a collection therefore can't lose much more accuracy.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Float32s, Floats, Int64s, Integers
from trigram_index.classifiers.predictions import sigmoid, softmax
from trigram_index.features.bags import Rows, count_columns
from trigram_index.features.meanings import content_block
from trigram_index.features.prefix_keys import KeyTable
from trigram_index.jit.kernels import at, clear, kernel
from trigram_index.reclassification.evidence import Problem, Residuals, Shortlists, chosen
from trigram_index.reclassification.report import Reason
from trigram_index.text.words import Words

# Where one category dominates, it is divided among more than four; and in a mixed collection.
MOST_LOSS, _MIXED_LOSS = 0.045, 0.2
FEW_DOCUMENTS = 50  # Here a few wrong moves cost many points, so `MOST_LOSS` limits all moves.
# Self-training's weight falls from 1 to 0 over this range of `_skew`. With four categories or
# more, that is where the largest has 36% to 51% of the documents.
_SKEW, _EVEN_CATEGORIES = (0.15, 0.35), 4
_SCORE_LENGTH = 3  # Every model's scores are scaled to this mean Euclidean length.
# With more, neighbours are often in a sibling category, so the model counts for more.
_FEW_CATEGORIES = 10
_ROUNDS, _SHARPNESS = 5, 3
_RESIDUAL_WEIGHT, _NEIGHBOR_WEIGHT, _WORD_WEIGHT = 4.0, 2.0, 3.0
_SMOOTHING_WITH_VECTORS = 1.0  # Beside them, a rare word's evidence does more harm than good.
_SIMILARITY_PRIOR, _PRIOR_WEIGHT = 1.5, 0.4
# Self-training's weight also falls over this range of the model's mean confidence. Categories need
# not be the collection's natural clusters, and a model that is this sure knows better.
_SURE = 0.66, 0.92
_MEAN_SHARE = 0.6  # of the language's mean score, which translation tilts, is taken off
_FULL_AGREEMENT = 0.7  # the correlation with neighbours' scores at which they count fully
_GAIN_PER_MOVE = (0.45, 0.85), (0, 0.7)  # in accuracy, over a range of that correlation
_ON_TOPIC_SHARE, _TEMPERED_ROWS = 0.33, 2000
_MOST_SHIFT = 0.4  # of log odds. A collection that needs more does have fewer labels.
_LEAST_TAUGHT = 0.25  # the predicted residual that gives an off-topic document a category
SMOOTHING = 0.3  # of words' counts
_INDICATIVE_WORDS, _LEAST_WEIGHT = 5, 0.05  # of a `Reason`
# Categories and their probabilities by document and slot, and each category's share of all words.
_Beliefs = tuple[Int64s, Floats, Floats]


class Posterior(NamedTuple):
    """By document and slot."""

    labels: Bools  # with the supplied ones
    confidences: Floats
    contributions: dict[str, Floats]  # by a `Reason`'s kind: what it added to the log odds


def vote(problem: Problem, residuals: Floats, known: int) -> Posterior:
    """One label for each document. The model has the `known` first categories."""
    free, lists, evidence = problem.free, problem.lists, problem.evidence
    given = evidence.given / np.maximum(evidence.given.sum(axis=1, keepdims=True), 1)
    judged = free & (evidence.on_topic | given.any(axis=1))
    scores = (evidence.scores - evidence.scores.mean(axis=1, keepdims=True)) * judged[:, None]
    caution = float(np.clip(lists.width / _FEW_CATEGORIES, 1, _FEW_CATEGORIES) ** 0.5)
    lengths = max(np.linalg.norm(scores, axis=1).sum(), 1e-12)
    scores *= caution * _SCORE_LENGTH * judged.sum() / lengths
    is_taught, is_new = residuals >= _LEAST_TAUGHT, residuals > _LEAST_TAUGHT / 2
    residuals = caution * _RESIDUAL_WEIGHT * residuals
    start = np.where(free[:, None], scores + residuals, caution * _SCORE_LENGTH * given)
    floor = start.min(axis=1, keepdims=True)
    around = neighbors_mean(problem, start - floor)
    skew = _skew(lists.named((start + around).argmax(axis=1)), lists.width)
    trust = float(np.interp(skew, _SKEW, (1, 0)))
    agreement = _correlation(start, around)
    weight = min(max(agreement, 0) / _FULL_AGREEMENT, 1)
    uses = lists.totals(np.ones(scores.shape) * judged[:, None])
    means = lists.totals(scores) / np.maximum(uses, 1)
    shares = -trust * _MEAN_SHARE * means[lists.categories] * judged[:, None]
    parts = {"model": scores, "corrections": residuals, "shares": shares}
    smoothing = _SMOOTHING_WITH_VECTORS if evidence.vectors.size else SMOOTHING
    expected = evidence.probabilities[judged].max(axis=1).mean() if judged.any() else np.nan
    doubt = np.interp(np.nan_to_num(expected), _SURE, (1, 0))
    by_word = problem.features.tocsc() if trust else None
    for _ in range(_ROUNDS):
        probabilities = np.where(free[:, None], softmax(_sum(parts)), given)
        parts["neighbors"] = weight * _NEIGHBOR_WEIGHT * neighbors_mean(problem, probabilities)
        if by_word is not None:
            by_words = _WORD_WEIGHT * word_evidence(by_word, lists, probabilities, smoothing)
            priors = np.log(lists.totals(probabilities) / len(free) + 1e-3)[lists.categories]
            parts["collection"] = trust * weight * (doubt * by_words + _PRIOR_WEIGHT * priors)
    own = np.where(free[:, None], softmax(_SHARPNESS * _sum(parts)), given)
    probabilities = own + weight * neighbors_mean(problem, own)
    probabilities /= np.maximum(probabilities.sum(axis=1, keepdims=True), 1e-12)
    parts["neighbors"] += np.log((probabilities + 1e-6) / (own + 1e-6)) / _SHARPNESS

    # The limit spares what corrections teach: a move that the residuals alone would make, one to a
    # category that only they have, and one to the supplied category of most of the neighbours.
    first = np.where(given.any(axis=1), given.argmax(axis=1), scores.argmax(axis=1))
    best, taught = probabilities.argmax(axis=1), start.argmax(axis=1)
    slots = np.where(taught == scores.argmax(axis=1), first, taught)
    is_new = chosen(is_new & (lists.categories >= known), best) > 0
    is_near = chosen(neighbors_mean(problem, given * ~free[:, None], 1e-12), best) > 1 / 2
    slots = np.where(is_new | is_near | ~judged, best, slots)
    loss = MOST_LOSS * np.clip(_EVEN_CATEGORIES / lists.width, 0.5, 1)
    loss += trust * (_MIXED_LOSS - loss)
    judged_lists = Shortlists(lists.categories[judged], lists.width)
    slots[judged] = limited(judged_lists, slots[judged], probabilities[judged], loss)
    labels = np.arange(scores.shape[1]) == slots[:, None]
    labels = np.where(free[:, None], labels & (judged[:, None] | is_taught), given > 0)
    moved = float((slots != first)[judged].mean()) if judged.any() else 0.0
    gain = moved * np.interp(agreement, *_GAIN_PER_MOVE) / caution
    confidences = _tempered(probabilities, slots, judged, expected + min(gain, (1 - expected) / 2))
    return Posterior(labels, confidences, parts)


def vote_for_several(
    problem: Problem, residuals: Floats, threshold: float, labels_per_text: float | None
) -> Posterior:
    """Each label is decided alone.

    In another language all scores lie lower. So with `labels_per_text`, they are shifted until the
    documents have as many labels as that.
    """
    free, evidence = problem.free, problem.evidence
    judged = (free & evidence.on_topic)[:, None]
    scores = _logit(evidence.probabilities * judged)
    parts = {"model": scores, "corrections": 2 * _RESIDUAL_WEIGHT * residuals}
    shift = 0.0
    if labels_per_text is not None and judged.sum() >= FEW_DOCUMENTS:
        probabilities = np.where(free[:, None], sigmoid(scores), evidence.given)
        means = problem.lists.totals(probabilities)[problem.lists.categories] / len(free)
        around = neighbors_mean(problem, probabilities, 1e-12)
        parts["neighbors"] = _NEIGHBOR_WEIGHT * (around - means)
        share = min(labels_per_text / scores.shape[1], 1)
        lowest = np.quantile(_sum(parts)[judged[:, 0]], 1 - share)
        shift = float(np.clip(_logit(np.array(threshold)) - lowest, 0, _MOST_SHIFT))
    confidences = sigmoid(_sum(parts))  # The shift gives more labels, and makes none surer.
    parts["shares"] = np.full(scores.shape, shift) * judged
    labels = (sigmoid(_sum(parts)) >= threshold - 1e-9) | (residuals >= 2 * _LEAST_TAUGHT)
    return Posterior(np.where(free[:, None], labels, evidence.given > 0), confidences, parts)


def among_on_topic(problem: Problem) -> Bools:
    """Which documents are on topic, or have close neighbours that are."""
    on_topic = problem.evidence.on_topic
    mass = (problem.similarities * on_topic[problem.neighbors]).sum(axis=1)
    near = mass >= _ON_TOPIC_SHARE * (problem.similarities.sum(axis=1) + _SIMILARITY_PRIOR)
    return np.asarray(on_topic | (near & problem.evidence.scores.any(axis=1)))


def neighbors_mean(problem: Problem, values: Floats, prior: float = _SIMILARITY_PRIOR) -> Floats:
    """Shrunk towards 0 by a `prior`, so that distant neighbours count for less."""
    weights = problem.similarities / (problem.similarities.sum(axis=1, keepdims=True) + prior)
    sums, totals = np.zeros(values.shape), np.zeros(problem.lists.width)
    graph = problem.neighbors, weights
    _add_neighbors(problem.lists.categories, values.astype(float), graph, totals, sums)
    return sums


def limited(lists: Shortlists, first: Integers, probabilities: Floats, loss: float) -> Integers:
    """The best slots, less the weakest moves out of each category that would shrink too far."""
    margins = probabilities.max(axis=1) - chosen(probabilities, first)
    slots, origins = np.where(margins > 0, probabilities.argmax(axis=1), first), lists.named(first)
    if len(first) < FEW_DOCUMENTS:
        weaker = np.argsort(-margins, kind="stable")[int(MOST_LOSS * len(first)) :]
        slots[weaker] = first[weaker]
    floors = np.bincount(origins, minlength=lists.width) - int(loss * len(first))
    order = np.lexsort((margins, origins))
    while (lacking := floors - np.bincount(lists.named(slots), minlength=lists.width)).max() > 0:
        order = order[slots[order] != first[order]]
        ranks = np.arange(len(order)) - np.searchsorted(origins[order], origins[order])
        undone = order[ranks < lacking[origins[order]]]
        slots[undone] = first[undone]
    return slots


def _tempered(probabilities: Floats, slots: Integers, rows: Bools, mean: float) -> Floats:
    """Votes agree with each other even where all are wrong, so they only rank the confidences.

    A temperature brings those of the `slots` to a `mean` that follows from the first stage's.
    """
    if np.isnan(mean):
        return probabilities
    logs, low, high = np.log(probabilities + 1e-12), -4.0, 2.0
    sample = np.flatnonzero(rows)[:: rows.sum() // _TEMPERED_ROWS + 1]
    for _ in range(16):  # bisection
        middle = (low + high) / 2
        own = chosen(softmax(np.exp(middle) * logs[sample]), slots[sample])
        low, high = (middle, high) if own.mean() < mean else (low, middle)
    return softmax(np.exp(low) * logs)


def _sum(parts: dict[str, Floats]) -> Floats:
    return np.asarray(sum(parts.values()))


def _logit(probabilities: Floats) -> Floats:
    clipped = probabilities.clip(0.01, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def _correlation(*scores: Floats) -> float:
    """Of scores less each document's mean and each slot's."""
    one, other = (s - s.mean(axis=0) - s.mean(axis=1, keepdims=True) + s.mean() for s in scores)
    return float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum() + 1e-30))


def _skew(labels: Integers, count: int) -> float:
    """From 0 if the largest category has an even share or less, to 1 if it has every document."""
    even = 1 / min(max(count, 2), _EVEN_CATEGORIES)
    return float((np.bincount(labels).max() / len(labels) - even) / (1 - even))


def word_evidence(
    words: sparse.csc_array, lists: Shortlists, probabilities: Floats, smoothing: float
) -> Floats:
    """One step of expectation maximisation: what each document's words add to its log odds."""
    lengths = words @ np.ones(words.shape[1], np.float32)
    overall = lists.totals(lengths[:, None] * probabilities)
    overall /= max(overall.sum(), 1e-12)
    evidence, mass = np.zeros(probabilities.shape), np.zeros(lists.width)
    beliefs = lists.categories, probabilities, overall
    _weigh_words(Rows.of(words), beliefs, smoothing, mass, evidence)
    return evidence


def heaviest_words(
    words: Words, language: str, keys: Int64s, weights: sparse.csr_array
) -> list[list[str]]:
    """Features are hashes of meanings, so each word is read again alone, to show it as written."""
    count = len(words.spelt)
    numbers, positions = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    alone = Words(numbers, positions, np.arange(count + 1), words.spelt, words.folded)
    own_keys, features = content_block(alone, language).counts()
    uses = count_columns(words.numbers, words.text_words, count)
    places, by_key = KeyTable.of(keys).positions(own_keys), np.zeros(len(keys) + 1, np.float32)
    by_word = Rows(features.data, places[features.indices], features.indptr.astype(np.int64))
    _weigh_uses(Rows.of(weights), by_word, by_key, Rows.of(uses))
    found = []
    for start, stop in pairwise(uses.indptr.tolist()):
        best = start + np.argsort(-uses.data[start:stop], kind="stable")[:_INDICATIVE_WORDS]
        found.append([words.spelt[n] for n in uses.indices[best[uses.data[best] > 0]].tolist()])
    return found


@kernel
def _weigh_uses(weights: Rows, features: Rows, by_key: Float32s, uses: Rows) -> None:
    """Set each use of a word to the sum of its features' weights in that document."""
    for row in range(len(uses.starts) - 1):
        for entry in range(weights.starts[row], weights.starts[row + 1]):
            by_key[weights.columns[entry]] = weights.values[entry]
        for use in range(uses.starts[row], uses.starts[row + 1]):
            word, uses.values[use] = uses.columns[use], 0
            for entry in range(features.starts[word], features.starts[word + 1]):
                uses.values[use] += features.values[entry] * by_key[features.columns[entry]]
        for entry in range(weights.starts[row], weights.starts[row + 1]):
            by_key[weights.columns[entry]] = 0


@kernel
def _weigh_words(
    postings: Rows, beliefs: _Beliefs, smoothing: float, mass: Floats, evidence: Floats
) -> None:
    """Sum each document's leave-one-out log ratios of observed to expected word mass."""
    (values, rows, starts), (categories, probabilities, overall) = postings, beliefs
    slots = categories.shape[1]
    for word in range(len(starts) - 1):
        if starts[word + 1] - starts[word] < 2:
            continue
        total = 0.0
        for entry in range(starts[word], starts[word + 1]):
            row, value = at(rows[entry]), values[entry]
            total += value
            for slot in range(slots):
                mass[at(categories[row, slot])] += value * probabilities[row, slot]
        for entry in range(starts[word], starts[word + 1]):
            row, value = at(rows[entry]), values[entry]
            for slot in range(slots):
                category = at(categories[row, slot])
                observed = max(mass[category] - value * probabilities[row, slot], 0) + smoothing
                expected = (total - value) * overall[category] + smoothing
                evidence[row, slot] += value * np.log(np.float32(observed / expected))
        if len(mass) == slots:
            clear(mass)
        else:
            for entry in range(starts[word], starts[word + 1]):
                for slot in range(slots):
                    mass[at(categories[at(rows[entry]), slot])] = 0


@kernel
def _add_neighbors(
    categories: Int64s, values: Floats, graph: tuple[Integers, Floats], totals: Floats, sums: Floats
) -> None:
    """Each row's weighted sum of its neighbours' values, which are 0 where unlisted."""
    neighbors, weights = graph
    for row in range(len(values)):
        for slot in range(values.shape[1]):
            totals[at(categories[row, slot])] = 0
        for rank in range(neighbors.shape[1]):
            other = neighbors[row, rank]
            for slot in range(values.shape[1] if other >= 0 else 0):
                totals[at(categories[other, slot])] += weights[row, rank] * values[other, slot]
        for slot in range(values.shape[1]):
            sums[row, slot] += totals[at(categories[row, slot])]


def agreeing_neighbors(problem: Problem, labels: Bools, row: int, category: int) -> list[int]:
    others = problem.neighbors[row][problem.neighbors[row] >= 0]
    agreeing = ((problem.lists.categories[others] == category) & labels[others]).any(axis=1)
    return [int(number) for number in problem.group.numbers[others[agreeing]]]


def reasons_for(
    problem: Problem, posterior: Posterior, regressions: list[Residuals]
) -> dict[int, list[Reason]]:
    """What favoured each moved row's best new label over the one that it lost, if any."""
    first, labels = problem.evidence.given > 0, posterior.labels
    gained, lost = labels & ~first, first & ~labels
    rows = np.flatnonzero((gained | lost).any(axis=1))
    new, old = np.where(gained, posterior.confidences, -1).argmax(axis=1), lost.argmax(axis=1)
    weights = [
        chosen(one, new) * gained.any(axis=1) - chosen(one, old) * lost.any(axis=1)
        for one in posterior.contributions.values()
    ]
    shares = np.array(weights).T[rows].clip(0)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)
    categories, words = problem.lists.named(new), []
    if "collection" in posterior.contributions and len(rows):
        left = np.where(lost.any(axis=1), problem.lists.named(old), -1)
        words = _indicative_words(problem, labels, rows, left[rows], categories[rows])
    reasons = {}
    for index, (row, own) in enumerate(zip(rows.tolist(), shares.tolist(), strict=True)):
        listed = []
        for kind, weight in zip(posterior.contributions, own, strict=True):
            if weight < _LEAST_WEIGHT:
                continue
            reason = Reason(kind=kind, weight=round(weight, 2), documents=[], words=[])
            if kind == "neighbors":
                reason["documents"] = agreeing_neighbors(problem, labels, row, categories[row])
                reason["kind"] = kind if reason["documents"] else "neighbor_scores"
            elif kind == "corrections":
                sources = {int(one.sources[row, new[row]]) for one in regressions}
                reason["documents"] = sorted(sources - {-1})
            elif kind == "collection":
                reason["words"] = words[index]
            listed.append(reason)
        reasons[row] = sorted(listed, key=lambda reason: -reason["weight"])
    return reasons


def _indicative_words(
    problem: Problem, labelled: Bools, rows: Integers, old: Integers, new: Integers
) -> list[list[str]]:
    """For each of some rows, its words that other documents tie most to `new` and not to `old`."""
    group, words, labels = problem.group, problem.features, problem.lists.by_category(labelled)
    mass, own = (labels.astype("f").T @ words).tocsr(), words[rows]
    if not own.nnz:
        return [[] for _ in rows]
    mass.sort_indices()
    overall, entries = mass.sum(axis=1) / max(mass.sum(), 1e-12), own.tocoo().row
    elsewhere = np.maximum(mass.sum(axis=0)[own.indices] - own.data, 0)

    def log_ratios(categories: Integers) -> Floats:
        observed = mass[categories[entries], own.indices]
        observed -= own.data * labels[rows, categories][entries]
        expected = elsewhere * overall[categories[entries]]
        ratios = np.log((np.maximum(observed, 0) + SMOOTHING) / (expected + SMOOTHING))
        return np.where(categories[entries] >= 0, ratios, 0)

    own.data *= log_ratios(new) - log_ratios(old)
    found: list[list[str]] = []
    for documents in group.read(group.numbers[rows], group.language):
        weights = own[len(found) : len(found) + len(documents.languages)]
        found += heaviest_words(documents.words, group.language, problem.keys, weights)
    return found
