"""Cross-validation on users' corrections: hide some, and see whether they are found again."""

from collections.abc import Callable, Sequence

import numpy as np

from trigram_index.base.document import category_key
from trigram_index.classifiers.classifier import Classifier
from trigram_index.reclassification.evidence import Group
from trigram_index.reclassification.report import HeldOut, Report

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
