"""Wright's experiment, sections 4.1 to 4.4: what the language adds to the cost of categories."""

import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

import trigram_index as ti
from benchmarks.common import by_language, pages, records, table, text_of
from trigram_index.text.scan import Scan
from trigram_index.text.words import spelt_words

LATIN_1 = "af ca da de en es eu fi fr ga id is it nb nl pt sq sv sw tl".split()  # noqa: SIM905
RUNS = 10
_CATEGORY_SEARCHES, _WORDS_IN_A_SEARCH = 48, 4
_RANKED_TRIGRAMS = 1000


class NoIdentifier(ti.Identifier):
    """For categorising alone."""

    def __init__(self) -> None:
        super().__init__(["en"], None, 0, "en")

    def detect_scanned(self, scanned: Scan) -> list[ti.Detection]:
        return [self._unsure] * scanned.size


class TestSet(NamedTuple):
    folder: Path
    documents: list[ti.Document]


def checked_pages(data: Path) -> tuple[dict[str, list[str]], int]:
    """4.1.3: the pages whose language Ingle's method confirms, and how many it doesn't."""
    sentences, ingle = by_language(data, "lingua-sentences"), ti.IngleIdentifier(LATIN_1)
    every = {code: pages(sentences[code]) for code in LATIN_1}
    kept = {
        code: [page for page in own if ingle.detect(page).language == code]
        for code, own in every.items()
    }
    return kept, sum(map(len, every.values())) - sum(map(len, kept.values()))


def thirds(checked: dict[str, list[str]]) -> list[list[ti.Document]]:
    """4.1.4: a training set and two test sets, with as many pages of each language in each."""
    draw, sets = random.Random(0), [[], [], []]
    for code, own in checked.items():
        for number, page in enumerate(draw.sample(own, len(own) // 3 * 3)):
            sets[number % 3].append(ti.Document(f"{code}-{number:02}.txt", page, language=code))
    return sets


def friedman(sets: list[list[ti.Document]]) -> float:
    tables = np.array([ti.Frequencies.count(one.text for one in own).table.ravel() for own in sets])
    commonest = np.argsort(-tables.sum(axis=0, dtype=float))[:_RANKED_TRIGRAMS]
    return stats.friedmanchisquare(*tables[:, commonest]).pvalue


def category_searches(news: list[dict]) -> dict[str, str]:
    """4.2.5: for each topic, several searches of the words that most belong to it."""
    words = [set(own) for own in spelt_words(map(text_of, news))]
    overall, topics = (
        Counter(word for own in words for word in own),
        sorted({r["category"] for r in news}),
    )
    searches = {}
    for topic in topics:
        counts = Counter(
            word
            for own, r in zip(words, news, strict=True)
            if r["category"] == topic
            for word in own
        )
        best = sorted(
            (w for w in counts if len(w) > 3 and w.isalpha()),
            key=lambda w: (-counts[w] / (overall[w] + 20), w),
        )
        for number in range(_CATEGORY_SEARCHES // len(topics)):
            first, second, *others = best[number * _WORDS_IN_A_SEARCH :][:_WORDS_IN_A_SEARCH]
            searches[f"{topic}-{number}"] = f"{first} OR ({second} AND ({' OR '.join(others)}))"
    return searches


def from_files(tagger: ti.Tagger, test: TestSet) -> list[list[str]]:
    """One run as Wright times it: from files to written tags."""
    categories = []
    with (test.folder.parent / "tags.jsonl").open("w") as output:
        for document, tags in tagger.tag_sources(test.folder):
            print(json.dumps([document.id, tags.language, tags.categories]), file=output)
            categories.append(tags.categories)
    return categories


def in_memory(tagger: ti.Tagger, test: TestSet) -> list[list[str]]:
    return [tags.categories for tags in tagger.tag_many(one.text for one in test.documents)]


def timed(
    taggers: list[ti.Tagger], tests: list[TestSet], work: Callable
) -> tuple[np.ndarray, bool]:
    """CPU seconds by tagger, set and run, taken in turn; and whether the categories all agree."""
    times, same = np.zeros((len(taggers), len(tests), RUNS)), True
    for place, test in enumerate(tests):
        results = [work(tagger, test) for tagger in taggers]  # Start-up is left out.
        for run in range(RUNS):
            for number in range(len(taggers))[:: -1 if run % 2 else 1]:
                started = time.process_time()
                results.append(work(taggers[number], test))
                times[number, place, run] = time.process_time() - started
        same &= all(result == results[0] for result in results)
    return times, same


def run(data: Path) -> None:
    checked, dropped = checked_pages(data)
    training, *test_documents = sets = thirds(checked)
    header = [
        "Languages",
        "Pages that Ingle's method rejected",
        "Pages in each set",
        "Friedman's p",
    ]
    table("Wright's experiment", header, [[len(LATIN_1), dropped, len(training), friedman(sets)]])

    news, frequencies = (
        records(data, "news4/en.train"),
        ti.Frequencies.count(one.text for one in training),
    )
    ad_hoc = ti.Tagger(ti.Rules(category_searches(news), frequencies), None, NoIdentifier())
    profiles = ti.ProfileModel.train(map(text_of, news), [record["category"] for record in news])
    statistical = ti.Tagger(None, profiles, NoIdentifier())
    by_words = ti.ScoredSearches.from_words(
        {code: ti.stop_words(code) for code in LATIN_1}, frequencies
    )
    by_trigrams = ti.ScoredSearches.from_texts(
        {code: [one.text for one in training if one.language == code] for code in LATIN_1}
    )
    pairings = {
        "Ad hoc, stop words": (ad_hoc, ti.SearchIdentifier(by_words)),
        "Statistical, profiles": (statistical, ti.SearchIdentifier(by_trigrams)),
        "Ad hoc, default identifier": (ad_hoc, ti.TableIdentifier()),
        "Statistical, default identifier": (statistical, ti.TableIdentifier()),
    }
    rows, scores = [], {}
    with tempfile.TemporaryDirectory() as root:
        tests = [TestSet(Path(root, str(number)), own) for number, own in enumerate(test_documents)]
        for test in tests:
            test.folder.mkdir()
            for document in test.documents:
                (test.folder / document.id).write_text(document.text, "utf-8")
        for name, (alone, identifier) in pairings.items():
            taggers = [alone, replace(alone, identifier=identifier)]
            (times, same), (memory, _) = (
                timed(taggers, tests, work) for work in (from_files, in_memory)
            )
            scores[name] = ti.evaluate(test_documents[0] + test_documents[1], taggers[1])[
                "language"
            ]
            between_sets = ", ".join(f"{stats.ttest_rel(*own).pvalue:.2f}" for own in times)
            rows.append(
                [
                    name,
                    100 * scores[name].accuracy,
                    1e6 * np.median(times[0]) / len(training),
                    _added(times),
                    _added(memory),
                    f"{stats.ttest_ind(*times.reshape(2, -1)).pvalue:.2g}",
                    between_sets,
                    "yes" if same else "NO",
                ]
            )
    header = [
        "Categories, language",
        "Right, %",
        "Alone, µs a page",
        "Added CPU, %",
        "Added in memory, %",
        "p: with and without",
        "p: set 1 and 2",
        "Same categories",
    ]
    table("Adding the language", header, rows)
    for name, own in scores.items():
        by_code = ", ".join(
            f"{code} {100 * share:.0f}" for code, share in own.accuracy_by_language.items()
        )
        table(f"Confusion: {name}", *own.matrix(len(LATIN_1) + 10))
        print(
            f"\nRight by language, %: {by_code}. "
            f"Misjudged: {', '.join(one.id for one in own.misjudged) or 'none'}."
        )


def _added(times: np.ndarray) -> float:
    """The median over the runs, each of which is set beside its neighbour in time."""
    return float(100 * (np.median(times[1] / times[0]) - 1))
