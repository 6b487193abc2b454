"""What moved a document, found by reclassifying its language again, or a sample of it.

The index keeps no reasons, so none can go stale, or outlive a document that it names.
"""

import numpy as np

from trigram_index.base.types import Bools, Int64s
from trigram_index.classifiers.classifier import Classifier
from trigram_index.reclassification.report import Report
from trigram_index.reclassification.second_stage import Job, SelfTraining
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.origins import guessed_and_answered
from whoosh_trigram.query.view import View
from whoosh_trigram.reclassification.bags import read_groups, read_tags
from whoosh_trigram.schema import ORIGIN, tagged_fields

# Of the documents that were left to the model, and again of those that were given a category.
MOST_DOCUMENTS, _MOST_WORDS = 3_000, 1_000_000


def replay(view: View, model: Classifier, number: int) -> tuple[Report, bool]:
    """A report that decides this document, and whether it comes from only a sample."""
    languages, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
    language, live = languages.of_document(number)[0], view.snapshot.live
    alike = np.array([language in names for names in languages.lists()])[languages.codes]
    guessed = guessed_and_answered(origins)[0]
    kinds = live & alike & guessed, live & ~guessed
    numbers = np.union1d(np.concatenate([_sample(view, one) for one in kinds]), [number])
    is_sample = len(numbers) < sum(map(np.count_nonzero, kinds))
    reports = {} if is_sample else view.cached(_reports, ORIGIN)
    if language not in reports:
        groups = read_groups(view, read_tags(view, numbers), model)
        job = Job(model, SelfTraining())
        reports[language] = job.run(groups, Report("learn"), [language], validate=False)
    return reports[language], bool(is_sample)


def _reports(view: View, field: str) -> dict[str, Report]:
    return {}


def _sample(view: View, among: Bools) -> Int64s:
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(among))[:MOST_DOCUMENTS]
    words = np.zeros(len(drawn))
    for name in tagged_fields(view.schema):
        words += view.snapshot.numbers(name + LENGTH, 0)[drawn]
    return drawn[words.cumsum() <= _MOST_WORDS]
