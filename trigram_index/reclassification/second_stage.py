"""The second stage, whether the documents come from a list or an index."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.language_codes import UNDETERMINED, language_codes
from trigram_index.base.types import Bools, Floats, Int32s, Int64s, Integers
from trigram_index.classifiers.classifier import Classifier
from trigram_index.classifiers.predictions import check_category_confidence
from trigram_index.features.prefix_keys import Keys, numbered
from trigram_index.reclassification import held_out, propagation, voting
from trigram_index.reclassification.evidence import (
    Evidence,
    FirstStage,
    Group,
    given_categories,
    joined,
    read_group,
    score_bags,
)
from trigram_index.reclassification.neighbors import dice_neighbors
from trigram_index.reclassification.reasons import reasons_for
from trigram_index.reclassification.report import Decision, Reason, Report
from trigram_index.reclassification.residuals import Examples, kernel_ridge, kernel_ridge_on_vectors
from trigram_index.reclassification.self_training import tf_idf
from trigram_index.reclassification.shortlists import Shortlists, chosen

__all__ = ["Group", "Outcome", "SecondStage", "SelfTraining", "reclassify_groups"]

# Exact search takes time in the square of a language's documents.
MOST_EXACT = 30_000
_MOST_COMPARED = 10_000  # with vectors, which cost more to compare
# The model's calibrated probabilities have this share in a confidence, and the posterior the rest.
_MODEL_SHARE = 0.3


class Outcome(NamedTuple):
    labels: Integers  # each document's category number, or -1
    iterations: int
    confidences: Floats  # NaN where there is none
    reasons: dict[int, list[Reason]]  # for the rows that moved
    supported: Bools  # the rows whose move the residuals on supplied categories support


class SecondStage(ABC):
    """A way to correct the first stage's labels from each document's `k` nearest neighbours."""

    k: int
    k_with_encoder: int = propagation.NEIGHBORS
    uses_scores: ClassVar[bool] = False

    @abstractmethod
    def features(self, keys: Keys, language: str) -> tuple[Int64s, Int32s]:
        """The distinct features' hashes, and each word's column among them or -1."""

    @abstractmethod
    def relabel(self, evidence: Evidence, examples: Examples | None) -> Outcome:
        """`examples` are the vectors of all languages' documents with supplied categories."""


@dataclass(frozen=True)
class SelfTraining(SecondStage):
    """The default, on the prefixes of content words: see `voting`."""

    k: int = 5
    k_with_encoder: int = propagation.NEIGHBORS
    uses_scores = True

    def features(self, keys: Keys, language: str) -> tuple[Int64s, Int32s]:
        return numbered(keys.prefixes, keys.is_content_word(language))

    def relabel(self, evidence: Evidence, examples: Examples | None) -> Outcome:
        numbers, labels, free, lists, first_stage, counts, _, neighbors, similarities, _ = evidence
        words, regressions = tf_idf(counts), []
        if (known := ~free & (labels >= 0)).any():
            residuals = _residuals(first_stage.rows(known), lists.width)
            regressions.append(
                kernel_ridge(Examples(numbers[known], words[known], residuals), words, lists)
            )
        if examples is not None:
            regressions.append(
                kernel_ridge_on_vectors(examples, first_stage.vectors, lists, evidence.encoded)
            )
        problem = voting.Problem(
            lists,
            np.where(
                labels >= 0, first_stage.given.argmax(axis=1), first_stage.scores.argmax(axis=1)
            ),
            first_stage.scores,
            first_stage.given * ~free[:, None],
            free,
            sum((one.values for one in regressions), np.zeros(first_stage.scores.shape)),
            words,
            neighbors,
            similarities,
            evidence.encoded,
        )
        posterior = voting.vote(problem)
        calibrated = np.where(free[:, None], first_stage.probabilities, problem.supplied)
        calibrated = lists.averaged(calibrated, neighbors, posterior.weights)
        blend = _MODEL_SHARE * calibrated + (1 - _MODEL_SHARE) * posterior.probabilities
        reasons, supported = reasons_for(evidence, problem, posterior, regressions)
        return Outcome(
            lists.named(posterior.slots), 1, chosen(blend, posterior.slots), reasons, supported
        )


def reclassify_groups(
    groups: Sequence[Group],
    model: Classifier,
    method: SecondStage,
    report: Report,
    *,
    languages: Iterable[str] | None = None,
    min_category_confidence: float | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Add to `report` the decisions for `languages`.

    The default is those that the model was not trained in, and any that has corrections. In its
    own languages the model beats self-training, so there only moves that corrections support count.

    Pass a group for every language, since residuals carry across languages. Bags are read only
    if they are needed, so they may be lazy.
    """
    check_category_confidence(min_category_confidence)
    by_code = {group.language: group for group in groups}
    trusted = set(model.languages) if languages is None else set()
    if languages is None:
        wanted = {one.language for one in groups if one.corrected or one.language not in trusted}
        targets = sorted(wanted - {UNDETERMINED})
    else:
        targets = sorted(by_code.keys() & language_codes(languages))
    embeds = method.uses_scores and model.has_vectors
    counts = {code: len(held_out.corrected_rows(by_code[code])) for code in targets}
    validates = sum(counts.values()) >= held_out.FEWEST_CORRECTIONS
    for code in targets:
        if (embeds or validates) and any(by_code[code].supplied):  # Its bags are read again.
            by_code[code] = by_code[code]._replace(bags=list(by_code[code].bags))

    def decide(
        by_code: dict[str, Group], report: Report, progress: Callable[[int, int], None] | None
    ) -> Report:
        codes, examples = [code for code in targets if code in by_code], None
        if codes and embeds:
            examples = _embedded_examples([by_code[code] for code in sorted(by_code)], model)
        done, total = 0, sum(len(by_code[code].numbers) for code in codes)
        for code in codes:
            if progress is not None:
                progress(done, total)
            group = by_code.pop(code)
            decided = _decide(
                group, model, method, examples, min_category_confidence, code in trusted, executor
            )
            report.add(code, model.bridge(code), *decided)
            done += len(group.numbers)
        return report

    if validates:
        report.held_out = held_out.cross_validate(
            [by_code[code] for code in targets if counts[code]],
            model,
            lambda hidden: decide({one.language: one for one in hidden}, Report(""), None),
        )
    return decide(by_code, report, progress)


def _decide(
    group: Group,
    model: Classifier,
    method: SecondStage,
    examples: Examples | None,
    least: float | None,
    only_supported: bool,
    executor: Executor | None,
) -> tuple[list[Decision], int]:
    """A decision for each document that has a category before or after, and the iterations."""
    free = np.array([not supplied for supplied in group.supplied])
    if not free.any():
        return [], 0
    encoded = method.uses_scores and group.encodings is not None and bool(group.encodings.any())
    first_stage, counts, words = read_group(
        group,
        model,
        method.features,
        scored=method.uses_scores,
        embedded=encoded or examples is not None,
    )
    # Off-topic documents take no part, and those that the model was only unsure of do.
    on_topic = first_stage.scores.any(axis=1) & (first_stage.on_topic | (least == 0))
    kept = first_stage.given.any(axis=1) | (free & on_topic)
    if not method.uses_scores:
        kept |= ~free  # A category that the model doesn't have still breaks a unanimous vote.
    if not (free & kept).any():
        return [], 0
    first_stage, counts = first_stage.rows(kept), counts if kept.all() else counts[kept]
    numbers, free = group.numbers[kept], free[kept]
    lists = Shortlists(first_stage.categories, len(model.categories))
    labels = np.where(
        first_stage.given.any(axis=1), lists.named(first_stage.given.argmax(axis=1)), -1
    )
    if encoded:
        neighbors, similarities = propagation.cosine_neighbors(
            first_stage.vectors, tf_idf(counts.copy()), method.k_with_encoder, _MOST_COMPARED
        )
    else:
        exact = len(free) <= MOST_EXACT
        neighbors, similarities = dice_neighbors(counts, method.k, exact=exact, executor=executor)
    outcome = method.relabel(
        Evidence(
            numbers,
            labels,
            free,
            lists,
            first_stage,
            counts,
            words,
            neighbors,
            similarities,
            encoded,
        ),
        examples,
    )
    withheld = np.zeros(len(free), bool)
    if least:
        withheld = (outcome.confidences < least) | ~first_stage.on_topic
    names: list[str | None] = [*model.categories, None]
    after = np.where(withheld, -1, outcome.labels)
    if only_supported:  # The rest keep the first stage's category and confidence.
        withheld |= ~outcome.supported
        after = np.where(withheld, labels, after)
    others = np.where(neighbors >= 0, numbers[neighbors], -1)
    confidences = outcome.confidences.astype(object)
    confidences[np.isnan(outcome.confidences) | withheld] = None
    return [
        Decision(
            int(numbers[row]),
            group.language,
            names[labels[row]],
            names[after[row]],
            others[row],
            similarities[row],
            confidences[row],
            () if withheld[row] else outcome.reasons.get(row, ()),
        )
        for row in np.flatnonzero(free & ((labels >= 0) | (after >= 0))).tolist()
    ], outcome.iterations


def _embedded_examples(groups: list[Group], model: Classifier) -> Examples | None:
    """All languages' documents that have supplied categories, or None if there are none."""
    numbers, parts = [], list[FirstStage]()
    for group in groups:
        if not any(group.supplied):
            continue
        given, done = given_categories([None] * len(group.first), group.supplied, model), 0
        known = np.diff(given.indptr) > 0
        for bags, encodings in group.parts():
            rows = np.flatnonzero(known[done : done + bags.counts.shape[0]])
            parts += score_bags(
                bags.rows(rows),
                None if encodings is None else encodings[rows],
                group.language,
                given[done + rows],
                model,
                True,
                True,
            )
            numbers.append(group.numbers[done + rows])
            done += bags.counts.shape[0]
    if not parts:
        return None
    first_stage = joined(parts)
    residuals = _residuals(first_stage, len(model.categories))
    return Examples(np.concatenate(numbers), first_stage.vectors, residuals)


def _residuals(first_stage: FirstStage, count: int) -> sparse.csr_array:
    """The supplied categories less the model's probabilities, which are even if it has none."""
    expected = np.nan_to_num(first_stage.probabilities, nan=1 / first_stage.categories.shape[1])
    return Shortlists(first_stage.categories, count).by_category(first_stage.given - expected)
