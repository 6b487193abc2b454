"""The second stages by name, and both stages on a list of texts."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor

from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.classifiers.batch import by_language
from trigram_index.classifiers.classifier import Classifier, languages_of
from trigram_index.features.bags import Bags, bags_of
from trigram_index.papers.unanimous import UnanimousRule
from trigram_index.reclassification.report import Report
from trigram_index.reclassification.second_stage import (
    Group,
    SecondStage,
    SelfTraining,
    reclassify_groups,
)
from trigram_index.text.scan import as_texts
from trigram_index.text.words import words_in

MOST_NEIGHBORS = 100


def make_second_stage(method: str, k: int | None, max_iterations: int) -> SecondStage:
    if k is not None and not 1 <= k <= MOST_NEIGHBORS:
        raise TrigramError(f"k must be from 1 to {MOST_NEIGHBORS}, not {k}")
    if max_iterations < 1:
        raise TrigramError(f"max_iterations must be at least 1, not {max_iterations}")
    if method == "learn":
        return SelfTraining(k, k) if k else SelfTraining()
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
    text_languages: str | Sequence[str | None] | None = None,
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
    if supplied is not None and len(supplied) != len(strings):
        raise TrigramError(
            f"there are {len(strings)} texts but {len(supplied)} supplied categories"
        )
    given = [
        category_names(labels)
        for labels in ([None] * len(strings) if supplied is None else supplied)
    ]
    codes = languages_of(strings, text_languages)
    first, encodings = model.classify_and_encode(strings, codes, min_category_confidence)
    categories = [
        labels[0] if labels else choice for labels, choice in zip(given, first, strict=True)
    ]

    def bags(rows: list[int]) -> Iterator[Bags]:
        yield bags_of(words_in([strings[row] for row in rows]))

    groups = []
    for code, numbers in by_language(codes).items():
        rows = numbers.tolist()
        labels = [given[row] for row in rows]
        encoded = None if encodings is None else encodings[numbers]
        groups.append(
            Group(code, numbers, [first[r] for r in rows], labels, bags(rows), any(labels), encoded)
        )
    report = reclassify_groups(
        groups,
        model,
        stage,
        Report(method),
        languages=languages,
        min_category_confidence=min_category_confidence,
        executor=executor,
    )
    for decision in report.moves:
        categories[decision.document] = decision.category
    return categories, report
