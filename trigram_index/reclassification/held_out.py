"""Cross-validation on users' corrections: hide some, and see whether they are found again."""

from collections.abc import Callable, Sequence

import numpy as np

from trigram_index.base.types import Integers
from trigram_index.classifiers.batch import Documents
from trigram_index.classifiers.classifier import Classifier
from trigram_index.reclassification.evidence import Group
from trigram_index.reclassification.report import HeldOut, Report

FEWEST_CORRECTIONS = 20
_FOLDS = 4
# Each fold reclassifies at most so many of a language's corrections, and as many other documents.
_MOST_DOCUMENTS = 1_000


def corrected_rows(group: Group) -> Integers:
    supplied = np.array(list(map(bool, group.supplied)), bool)
    marked = group.corrected if group.corrections is None else group.corrections
    return np.flatnonzero(supplied & marked)


def cross_validate(
    groups: Sequence[Group], model: Classifier, reclassify: Callable[[list[Group]], Report]
) -> HeldOut:
    """`groups` have corrections, and bags that can be read again."""
    samples = [_with_first_stage(_sample(group), model) for group in groups]
    corrections = [(n, row) for n, one in enumerate(samples) for row in corrected_rows(one)]
    order, right = np.random.default_rng(0).permutation(len(corrections)), 0
    for fold in range(_FOLDS):
        held = [corrections[number] for number in order[fold::_FOLDS]]
        hidden = [one._replace(supplied=list(one.supplied)) for one in samples]
        for n, row in held:
            hidden[n].supplied[row] = []
        decisions = reclassify(hidden).decisions
        for n, row in held:
            decision = decisions.get(int(samples[n].numbers[row]))
            answer = decision.category if decision else samples[n].first[row]
            right += answer in samples[n].supplied[row]
    return HeldOut(len(corrections), right / len(corrections))


def _sample(group: Group) -> Group:
    generator, corrected = np.random.default_rng(0), corrected_rows(group)
    others = np.setdiff1d(np.arange(len(group.numbers)), corrected)
    drawn = [generator.permutation(rows)[:_MOST_DOCUMENTS] for rows in (corrected, others)]
    rows, parts, done = np.sort(np.concatenate(drawn)), [], 0
    for bags in group.bags:
        size = bags.counts.shape[0]
        if len(inside := rows[(rows >= done) & (rows < done + size)]):
            parts.append(bags.rows(inside - done))
        done += size
    return group._replace(
        numbers=group.numbers[rows],
        first=[group.first[row] for row in rows],
        supplied=[group.supplied[row] for row in rows],
        bags=parts,
        encodings=None if group.encodings is None else group.encodings[rows],
        corrections=np.isin(rows, corrected),
    )


def _with_first_stage(group: Group, model: Classifier) -> Group:
    """A document that came with its category has none from the model, so it gets one here."""
    if not model.reads_words:
        return group
    choices: list[str | None] = []
    for bags, encodings in group.parts():
        documents = Documents.in_language(bags, group.language, encodings)
        choices += model.score_documents(documents).choices(model.categories, None).categories
    rows = zip(group.first, choices, group.supplied, strict=True)
    return group._replace(first=[old or (new if given else None) for old, new, given in rows])
