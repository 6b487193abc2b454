"""The second stage, whether the documents come from a list or an index."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain, compress
from typing import ClassVar, NamedTuple

import numpy as np

from trigram_index.base.document import category_key, commonest_spellings
from trigram_index.base.language_codes import UNDETERMINED, language_codes
from trigram_index.base.types import Floats, Integers, Progress
from trigram_index.classifiers.classifier import Classifier
from trigram_index.classifiers.predictions import check_category_confidence, ranked_labels
from trigram_index.features.bags import Block, tf_idf
from trigram_index.features.meanings import content_block
from trigram_index.reclassification import self_training
from trigram_index.reclassification.evidence import Examples, Group, Problem, Shortlists, read_group
from trigram_index.reclassification.neighbors import cosine_neighbors, dice_neighbors
from trigram_index.reclassification.report import Decision, HeldOut, Reason, Report
from trigram_index.reclassification.self_training import reasons_for, vote, vote_for_several
from trigram_index.text.words import Words

# Exact search takes time in the square of a language's documents.
MOST_EXACT = 30_000
_MOST_NEW_CATEGORIES = 32
_FEWEST_CORRECTIONS, _FOLDS = 20, 4
# Each fold reclassifies at most so many of a language's corrections, and as many other documents.
_MOST_DOCUMENTS = 1_000


class Outcome(NamedTuple):
    labels: Integers  # each document's category numbers, with -1 in the unused places
    confidences: Floats  # likewise; NaN where there is none
    reasons: dict[int, list[Reason]]  # for the rows that moved
    iterations: int = 1


class SecondStage(ABC):
    """A way to correct the first stage's labels from each document's `k` nearest neighbours."""

    k: int
    uses_scores: ClassVar[bool] = False

    @abstractmethod
    def features(self, words: Words, language: str) -> Block: ...

    @abstractmethod
    def relabel(self, problem: Problem, model: Classifier, examples: Examples | None) -> Outcome:
        """`examples` has the vectors of all languages' documents with supplied categories."""


@dataclass(frozen=True)
class SelfTraining(SecondStage):
    """The default, on content words and their meanings: see `self_training`."""

    k: int = 7
    uses_scores = True
    features = staticmethod(content_block)

    def relabel(self, problem: Problem, model: Classifier, examples: Examples | None) -> Outcome:
        problem = problem._replace(features=tf_idf(problem.features))
        if not model.languages:  # Descriptions refuse many texts that are on topic.
            evidence = problem.evidence._replace(on_topic=self_training.among_on_topic(problem))
            problem = problem._replace(evidence=evidence)
        taught = problem.regressions(examples, model.text_encoder is not None)
        residuals = sum((one.values for one in taught), np.zeros(problem.lists.categories.shape))
        if model.threshold is None:
            posterior = vote(problem, residuals, len(model.categories))
        else:
            expected = None if problem.group.language in model.languages else model.labels_per_text
            posterior = vote_for_several(problem, residuals, model.threshold, expected)
        labels = np.where(posterior.labels, problem.lists.categories, -1)
        return Outcome(labels, posterior.confidences, reasons_for(problem, posterior, taught))


class Job(NamedTuple):
    """How every language is reclassified."""

    model: Classifier
    method: SecondStage
    min_category_confidence: float | None = None
    executor: Executor | None = None

    def run(
        self,
        groups: Sequence[Group],
        report: Report,
        languages: Iterable[str] | None = None,
        progress: Progress | None = None,
        validate: bool = True,
    ) -> Report:
        """Add to `report` the decisions for `languages`. Corrections carry between all `groups`.

        The default is those that the model was not trained in, and any that has corrections. In its
        own languages the model beats self-training, so there only what corrections teach counts.
        """
        check_category_confidence(self.min_category_confidence)
        if languages is None:
            trusted = set(self.model.languages)
            needy = (one for one in groups if one.corrected.any() or one.language not in trusted)
            codes = {one.language for one in needy} - {UNDETERMINED}
        else:
            trusted, codes = set(), set(language_codes(languages := list(languages)))
        groups = sorted(groups, key=lambda one: one.language)
        targets = [one for one in groups if one.language in codes]
        corrected = [one for one in targets if one.corrected.any()]
        if validate and sum(one.corrected.sum() for one in corrected) >= _FEWEST_CORRECTIONS:
            report.held_out = self._cross_validate(corrected, languages)
        names, examples = self._categories(groups), None
        if targets and self.method.uses_scores and self.model.vectors:
            examples = Examples.of(groups, self.model, names)
        done, total = 0, sum(len(one.numbers) for one in targets)
        for group in targets:
            if progress is not None:
                progress(done, total)
            decided = self._decide(group, names, examples, group.language in trusted)
            report.add(group.language, self.model.bridge(group.language), *decided)
            done += len(group.numbers)
        return report

    def _categories(self, groups: Sequence[Group]) -> list[str]:
        """The model's, and then those that only corrections have."""
        corrections = (compress(one.supplied, one.corrected) for one in groups)
        given = list(chain.from_iterable(chain.from_iterable(corrections)))
        spellings, known = commonest_spellings(given), set(map(category_key, self.model.categories))
        new = Counter(spellings[name] for name in given if category_key(name) not in known)
        return [*self.model.categories, *dict(new.most_common(_MOST_NEW_CATEGORIES))]

    def _decide(
        self, group: Group, names: list[str], examples: Examples | None, only_taught: bool
    ) -> tuple[list[Decision], int]:
        """A decision for each document that has a category before or after, and the iterations."""
        (model, method, least, executor), free = self, group.free
        if not free.any():
            return [], 0
        scored = method.uses_scores
        evidence, keys, counts = read_group(group, model, names, method.features, scored)
        if least == 0:
            evidence = evidence._replace(on_topic=np.count_nonzero(evidence.scores, axis=1) > 0)
        kept = evidence.given.any(axis=1) | (free & evidence.on_topic)
        if not scored:
            kept |= ~free  # A category that the model doesn't have still breaks a unanimous vote.
        elif examples is not None or (kept & ~free).any() or not model.languages:
            kept |= free  # What is taught reaches off-topic documents too.
        if not (free & kept).any():
            return [], 0
        if not kept.all():
            group, free = group.take(np.flatnonzero(kept)), free[kept]
            evidence, counts = evidence.take(kept), counts[kept]
        if scored and model.text_encoder and model.text_encoder.knows(group.language):
            nearest = cosine_neighbors(evidence.vectors, method.k)
        else:
            counts.sort_indices()
            exact = len(free) <= MOST_EXACT
            nearest = dice_neighbors(counts, method.k, exact=exact, executor=executor)
        lists = Shortlists(evidence.categories, len(names))
        problem = Problem(group, free, lists, evidence, keys, counts, *nearest)
        outcome = method.relabel(problem, model, examples)
        rows, slots = np.nonzero(outcome.labels >= 0)
        entries = rows, outcome.labels[rows, slots], outcome.confidences[rows, slots]
        after = ranked_labels(names, len(free), entries, least)
        others = np.where(problem.neighbors >= 0, group.numbers[problem.neighbors], -1)
        decisions = []
        for row in np.flatnonzero(free).tolist():
            first, labels, reasons = group.first[row], after[row], outcome.reasons.get(row, ())
            taught = any(one["kind"] == "corrections" for one in reasons)
            if (only_taught and not taught) or (not scored and row not in outcome.reasons):
                labels, reasons = dict.fromkeys(first, math.nan), ()
            if first or labels:
                old, new = next(iter(first), None), next(iter(labels), None)
                confidence = math.nan if new is None else labels.pop(new)
                move = int(group.numbers[row]), group.language, old, new
                near = others[row], problem.similarities[row]
                known = None if math.isnan(confidence) else confidence
                why = () if new is None else reasons
                decisions.append(Decision(*move, *near, known, why, first[1:], labels))
        return decisions, outcome.iterations

    def _cross_validate(self, groups: Sequence[Group], languages: Iterable[str] | None) -> HeldOut:
        samples = [_sample(group, self.model) for group in groups]
        places = [(n, row) for n, one in enumerate(samples) for row in one.corrected.nonzero()[0]]
        order, right = np.random.default_rng(0).permutation(len(places)), [0, 0]  # by stage
        for fold in range(_FOLDS):
            held = [places[number] for number in order[fold::_FOLDS]]
            supplied = [list(one.supplied) for one in samples]
            for n, row in held:
                supplied[n][row] = []
            hidden = [one._replace(supplied=supplied[n]) for n, one in enumerate(samples)]
            decisions = self.run(hidden, Report(""), languages, validate=False).decisions
            for n, row in held:
                first, decision = samples[n].first[row], decisions.get(int(samples[n].numbers[row]))
                expected = set(map(category_key, samples[n].supplied[row]))
                for stage, labels in enumerate((first, decision.labels if decision else first)):
                    found = set(map(category_key, labels))
                    is_right = found == expected if self.model.several_labels else found & expected
                    right[stage] += bool(is_right)
        return HeldOut(len(places), right[1] / len(places), first_accuracy=right[0] / len(places))


def _sample(group: Group, model: Classifier) -> Group:
    """A document that came with its category has none from the model, so it gets one here."""
    generator = np.random.default_rng(0)
    kinds = np.flatnonzero(group.corrected), np.flatnonzero(~group.corrected)
    drawn = [generator.permutation(rows)[:_MOST_DOCUMENTS] for rows in kinds]
    sample = group.take(np.sort(np.concatenate(drawn)))
    if not model.reads_words:
        return sample
    parts = map(model.score_documents, sample.read(sample.numbers, sample.language))
    labels = (one for part in parts for one in part.labels(model.categories, model.threshold, None))
    rows = zip(sample.first, labels, sample.supplied, strict=True)
    return sample._replace(first=[old or ([*new] if given else []) for old, new, given in rows])
