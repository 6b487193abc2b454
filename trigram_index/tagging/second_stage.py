"""The second stages by name, and both stages on a list of texts."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Integers
from trigram_index.classifiers.batch import Documents, Languages
from trigram_index.classifiers.classifier import Classifier
from trigram_index.papers.unanimous import UnanimousRule
from trigram_index.reclassification.evidence import Group
from trigram_index.reclassification.report import Report
from trigram_index.reclassification.second_stage import Job, SecondStage, SelfTraining
from trigram_index.text.scan import as_texts

MOST_NEIGHBORS = 100


def make_second_stage(method: str, k: int | None, max_iterations: int) -> SecondStage:
    if k is not None and not 1 <= k <= MOST_NEIGHBORS:
        raise TrigramError(f"k must be from 1 to {MOST_NEIGHBORS}, not {k}")
    if max_iterations < 1:
        raise TrigramError(f"max_iterations must be at least 1, not {max_iterations}")
    if method == "learn":
        return SelfTraining(k or SelfTraining.k)
    if method == "unanimous":
        return UnanimousRule(k or UnanimousRule.k, max_iterations)
    raise TrigramError(f"the method is learn or unanimous, not {method!r}")


def reclassify(
    texts: Iterable[str],
    model: Classifier,
    *,
    method: str = "learn",
    k: int | None = None,
    max_iterations: int = 10,
    languages: Iterable[str] | None = None,
    text_languages: Languages = None,
    supplied: Sequence[str | Sequence[str] | None] | None = None,
    min_category_confidence: float | None = None,
    executor: Executor | None = None,
) -> tuple[list[str | None], Report]:
    """Both stages on a list of texts: each one's category, and what the second stage did.

    `languages` chooses the languages to correct. `text_languages` and `supplied` give what is
    known about each text; a supplied category is kept, and counts as a correction. A text whose
    confidence ends below `min_category_confidence` gets no category.
    """
    stage, strings = make_second_stage(method, k, max_iterations), as_texts(texts)
    known = [None] * len(strings) if supplied is None else supplied
    if len(known) != len(strings):
        raise TrigramError(f"there are {len(strings)} texts but {len(known)} supplied categories")
    given = list(map(category_names, known))
    batches = list(model.batches(strings, text_languages, min_category_confidence, keep_words=True))
    first = [[*labels] for batch in batches for labels in batch.classify()]
    groups = groups_of([batch.documents for batch in batches], first, given)
    job = Job(model, stage, min_category_confidence, executor)
    report = job.run(groups, Report(method), languages)
    labels = (own or guessed for own, guessed in zip(given, first, strict=True))
    categories = [next(iter(names), None) for names in labels]
    for decision in report.decisions.values():
        categories[decision.document] = decision.category
    return categories, report


def groups_of(
    parts: Sequence[Documents], first: Sequence[Sequence[str]], given: Sequence[Sequence[str]]
) -> list[Group]:
    """By language, from each document's first labels and its supplied ones."""

    def read(numbers: Integers, language: str) -> Iterator[Documents]:
        for part in parts:
            if len(own := numbers[(numbers >= 0) & (numbers < len(part.languages))]):
                yield part.take(own)
            numbers = numbers - len(part.languages)

    whole = Group("", np.arange(len(first)), first, given, np.array(list(map(bool, given))), read)
    return whole.by_language([code for part in parts for code in part.languages])
