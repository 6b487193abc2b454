"""The second stage, whether the documents come from a list or an index."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from typing import ClassVar, NamedTuple

import numpy as np

from trigram_index.base.document import category_key, commonest_spellings
from trigram_index.base.language_codes import UNDETERMINED, language_codes
from trigram_index.base.types import Floats, Int64s, Integers
from trigram_index.classifiers.classifier import Classifier
from trigram_index.classifiers.predictions import check_category_confidence
from trigram_index.features.bags import tf_idf
from trigram_index.features.blocks import Block
from trigram_index.features.meanings import content_block
from trigram_index.reclassification import voting
from trigram_index.reclassification.evidence import Group, Problem, read_group
from trigram_index.reclassification.neighbors import cosine_neighbors, dice_neighbors
from trigram_index.reclassification.reasons import reasons_for
from trigram_index.reclassification.report import Decision, HeldOut, Reason, Report
from trigram_index.reclassification.residuals import Examples, examples_of, regressions
from trigram_index.reclassification.self_training import indicative_words
from trigram_index.reclassification.shortlists import Shortlists
from trigram_index.text.words import Words

# Exact search takes time in the square of a language's documents.
MOST_EXACT = 30_000
_MOST_NEW_CATEGORIES = 32


class Outcome(NamedTuple):
    labels: Integers  # each document's category numbers, with -1 in the unused places
    confidences: Floats  # likewise; NaN where there is none
    reasons: dict[int, list[Reason]]  # for the rows that moved
    iterations: int = 1


class Context(NamedTuple):
    model: Classifier
    group: Group
    keys: Int64s  # of the features
    examples: Examples | None  # the vectors of all languages' documents with supplied categories


class SecondStage(ABC):
    """A way to correct the first stage's labels from each document's `k` nearest neighbours."""

    k: int
    uses_scores: ClassVar[bool] = False

    @abstractmethod
    def features(self, words: Words, language: str) -> Block: ...

    @abstractmethod
    def relabel(self, problem: Problem, context: Context) -> Outcome: ...


@dataclass(frozen=True)
class SelfTraining(SecondStage):
    """The default, on content words and their meanings: see `voting`."""

    k: int = 7
    uses_scores = True

    def features(self, words: Words, language: str) -> Block:
        return content_block(words, language)

    def relabel(self, problem: Problem, context: Context) -> Outcome:
        (model, group, keys, examples), words = context, tf_idf(problem.counts)
        if not model.languages:  # Descriptions refuse many texts that are on topic.
            on_topic = voting.among_on_topic(problem)
            problem = problem._replace(evidence=problem.evidence._replace(on_topic=on_topic))
        taught = regressions(problem, words, examples, model.text_encoder is not None)
        residuals = sum((one.values for one in taught), np.zeros(problem.lists.categories.shape))
        if model.threshold is None:
            posterior = voting.vote(problem, words, residuals, len(model.categories))
        else:
            expected = None if group.language in model.languages else model.labels_per_text
            posterior = voting.vote_for_several(problem, residuals, model.threshold, expected)
        labels = np.where(problem.free[:, None], posterior.labels, problem.evidence.given > 0)
        indicative = partial(
            indicative_words, group, keys, words, problem.lists.by_category(labels)
        )
        reasons = reasons_for(problem, posterior, taught, indicative)
        return Outcome(
            np.where(labels, problem.lists.categories, -1), posterior.confidences, reasons
        )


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
        progress: Callable[[int, int], None] | None = None,
        validate: bool = True,
    ) -> Report:
        """Add to `report` the decisions for `languages`. Corrections carry between all `groups`.

        The default is those that the model was not trained in, and any that has corrections. In its
        own languages the model beats self-training, so there only what corrections teach counts.
        """
        check_category_confidence(self.min_category_confidence)
        if languages is None:
            trusted = set(self.model.languages)
            codes = {
                one.language for one in groups if one.corrected.any() or one.language not in trusted
            }
            codes.discard(UNDETERMINED)
        else:
            trusted, codes = set(), set(language_codes(languages := list(languages)))
        groups = sorted(groups, key=lambda one: one.language)
        targets = [one for one in groups if one.language in codes]
        if validate and sum(one.corrected.sum() for one in targets) >= FEWEST_CORRECTIONS:
            corrected = [one for one in targets if one.corrected.any()]

            def again(hidden: list[Group]) -> Report:
                return self.run(hidden, Report(""), languages, validate=False)

            report.held_out = cross_validate(corrected, self.model, again)
        names, examples = self._categories(groups), None
        if targets and self.method.uses_scores and self.model.vectors:
            examples = examples_of(groups, self.model, names)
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
        return [
            *self.model.categories,
            *(name for name, _ in new.most_common(_MOST_NEW_CATEGORIES)),
        ]

    def _decide(
        self, group: Group, names: list[str], examples: Examples | None, only_taught: bool
    ) -> tuple[list[Decision], int]:
        """A decision for each document that has a category before or after, and the iterations."""
        (model, method, least, executor), free = self, group.free
        if not free.any():
            return [], 0
        evidence, keys, counts = read_group(
            group, model, names, method.features, method.uses_scores
        )
        if least == 0:
            evidence = evidence._replace(on_topic=np.count_nonzero(evidence.scores, axis=1) > 0)
        kept = evidence.given.any(axis=1) | (free & evidence.on_topic)
        if not method.uses_scores:
            kept |= ~free  # A category that the model doesn't have still breaks a unanimous vote.
        elif examples is not None or (kept & ~free).any() or not model.languages:
            kept |= free  # What is taught reaches off-topic documents too.
        if not (free & kept).any():
            return [], 0
        if not kept.all():
            group, free = group.take(np.flatnonzero(kept)), free[kept]
            evidence, counts = evidence.take(kept), counts[kept]
        if method.uses_scores and model.text_encoder and model.text_encoder.knows(group.language):
            nearest = cosine_neighbors(evidence.vectors, method.k)
        else:
            counts.sort_indices()
            nearest = dice_neighbors(
                counts, method.k, exact=len(free) <= MOST_EXACT, executor=executor
            )
        lists = Shortlists(evidence.categories, len(names))
        problem = Problem(group.numbers, free, lists, evidence, counts, *nearest)
        outcome = method.relabel(problem, Context(model, group, keys, examples))
        after: list[dict[str, float]] = [{} for _ in free]
        rows, slots = np.nonzero((outcome.labels >= 0) & ~(outcome.confidences < (least or 0)))
        confidences, categories = outcome.confidences[rows, slots], outcome.labels[rows, slots]
        order = np.argsort(-confidences, kind="stable")
        for row, category, confidence in zip(
            *(one[order].tolist() for one in (rows, categories, confidences)), strict=True
        ):
            after[row][names[category]] = confidence
        others = np.where(problem.neighbors >= 0, group.numbers[problem.neighbors], -1)
        decisions = []
        for row in np.flatnonzero(free).tolist():
            first, reasons = group.first[row], outcome.reasons.get(row, ()) if after[row] else ()
            taught = any(one["kind"] == "corrections" for one in outcome.reasons.get(row, ()))
            if (only_taught and not taught) or (
                not method.uses_scores and row not in outcome.reasons
            ):
                after[row], reasons = dict.fromkeys(first, np.nan), ()
            if first or after[row]:
                place = (
                    int(group.numbers[row]),
                    group.language,
                    others[row],
                    problem.similarities[row],
                )
                decisions.append(Decision.of(*place, first, after[row], reasons))
        return decisions, outcome.iterations


FEWEST_CORRECTIONS = 20
_FOLDS = 4
# Each fold reclassifies at most so many of a language's corrections, and as many other documents.
_MOST_DOCUMENTS = 1_000


def cross_validate(
    groups: Sequence[Group], model: Classifier, reclassify: Callable[[list[Group]], Report]
) -> HeldOut:
    samples = [_sample(group, model) for group in groups]
    corrections = [
        (n, row) for n, one in enumerate(samples) for row in np.flatnonzero(one.corrected)
    ]
    order, right = np.random.default_rng(0).permutation(len(corrections)), [0, 0]  # by stage
    for fold in range(_FOLDS):
        held = [corrections[number] for number in order[fold::_FOLDS]]
        supplied = [list(one.supplied) for one in samples]
        for n, row in held:
            supplied[n][row] = []
        decisions = reclassify(
            [one._replace(supplied=supplied[n]) for n, one in enumerate(samples)]
        ).decisions
        for n, row in held:
            first, decision = samples[n].first[row], decisions.get(int(samples[n].numbers[row]))
            expected = set(map(category_key, samples[n].supplied[row]))
            for stage, labels in enumerate((first, decision.labels if decision else first)):
                found = set(map(category_key, labels))
                right[stage] += (
                    found == expected if model.several_labels else bool(found & expected)
                )
    before, after = (count / len(corrections) for count in right)
    return HeldOut(len(corrections), after, first_accuracy=before)


def _sample(group: Group, model: Classifier) -> Group:
    """A document that came with its category has none from the model, so it gets one here."""
    generator = np.random.default_rng(0)
    kinds = np.flatnonzero(group.corrected), np.flatnonzero(~group.corrected)
    sample = group.take(
        np.sort(np.concatenate([generator.permutation(rows)[:_MOST_DOCUMENTS] for rows in kinds]))
    )
    if not model.reads_words:
        return sample
    parts = map(model.score_documents, sample.read(sample.numbers, sample.language))
    labels = (one for part in parts for one in part.labels(model.categories, model.threshold, None))
    rows = zip(sample.first, labels, sample.supplied, strict=True)
    return sample._replace(first=[old or ([*new] if given else []) for old, new, given in rows])
