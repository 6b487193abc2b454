"""Random query trees, answered by the searcher and by plain sets and BM25 over the texts.

The oracle never reads the index. A query is a nested tuple, which `to_query` turns into Whoosh's
objects and `Oracle.scores` answers directly.
"""

import random
from collections import Counter
from fnmatch import fnmatchcase
from math import log
from typing import NamedTuple

import pytest
import Stemmer
from whoosh import query, sorting
from whoosh.util.numeric import byte_to_length, length_to_byte

import whoosh_trigram as wt
from support import simple_schema

K1, B = 1.2, 0.75
OTHER_FORM = 90 / 128  # What a word counts for in another form than was typed.
SEGMENT_SIZES = 60, 35, 1, 24
STEMMERS = {code: Stemmer.Stemmer(code) for code in ("en", "de", "fr")}
CATEGORIES = "red", "green", "blue"
# Commonest first. Each language's stemmer groups them differently, and none is a stop word.
WORDS = "visa house houses garten river rivers visas walking walked walk kinder kind garden".split()  # noqa: SIM905
# Where a lemma joins words that the stemmer leaves apart.
LEMMAS = {("en", "kinder"): "kind", ("de", "visas"): "visa", ("fr", "rivers"): "river"}
STOP_WORDS = "the", "und", "les"
ABSENT = "zebra"
PATTERNS = "hous*", "walk*", "*er", "gar?en", "*i*s", "zeb*"


class Record(NamedTuple):
    id: str
    words: list[str]
    language: str
    categories: list[str]
    deleted: bool


class Statistics:
    """All that BM25 knows of the collection. Deleted documents don't count."""

    def __init__(self, records):
        counted = [record for record in records if not record.deleted]
        self.ids = {record.id for record in counted}
        self.mean_length = sum(len(record.words) for record in counted) / len(counted)

    def idf(self, matching_ids):
        return log(len(self.ids) / (len(self.ids & matching_ids) + 1)) + 1

    def relative_length(self, record):
        """Whoosh rounds a document's length to one byte."""
        return byte_to_length(length_to_byte(len(record.words))) / self.mean_length


class Oracle:
    def __init__(self, records):
        self.records = {record.id: record for record in records}
        self.statistics = Statistics(records)

    def search(self, tree):
        return {
            id: score for id, score in self.scores(tree).items() if not self.records[id].deleted
        }

    def bm25(self, term_frequency, quality=lambda record: 1):
        counts = {id: tf for id, record in self.records.items() if (tf := term_frequency(record))}
        idf, length = self.statistics.idf(set(counts)), self.statistics.relative_length
        return {
            id: best
            * idf
            * tf
            * (K1 + 1)
            / (tf + best * K1 * (1 - B + B * length(self.records[id])))
            for id, tf in counts.items()
            for best in [quality(self.records[id])]
        }

    def scores(self, tree):
        """Each matching document's score, by its id."""
        match tree:
            case "Term", word:
                return self.bm25(lambda record: record.words.count(word))
            case "stem", word:
                return self.bm25(
                    lambda record: count_stem(record, word),
                    lambda record: 1 if word in record.words else OTHER_FORM,
                )
            case "words", words:
                return self.scores(("And", [("stem", word) for word in words]))
            case "phrase", words:
                return self.bm25(lambda record: count_phrase(record, words))
            case "Wildcard" | "pattern", pattern:
                return {
                    id: 1.0
                    for id, record in self.records.items()
                    if any(fnmatchcase(word, pattern) for word in record.words)
                }
            case "boost", child, boost:
                return {id: score * boost for id, score in self.scores(child).items()}
            case "Not", child:
                return dict.fromkeys(self.records.keys() - self.scores(child).keys(), 1.0)
            case "And" | "Or" | "DisjunctionMax" as kind, children:
                parts = [self.scores(child) for child in children]
                ids = (set.intersection if kind == "And" else set.union)(*map(set, parts))
                combine = max if kind == "DisjunctionMax" else sum
                return {id: combine(part[id] for part in parts if id in part) for id in ids}
        kind, left, right = tree[0], self.scores(tree[1]), self.scores(tree[2])
        return {
            "AndNot": {id: left[id] for id in left.keys() - right.keys()},
            "Require": {id: left[id] for id in left.keys() & right.keys()},
            "AndMaybe": {id: left[id] + right.get(id, 0) for id in left},
        }[kind]


def count_stem(record, word):
    def stem(one):
        return STEMMERS[record.language].stemWord(LEMMAS.get((record.language, one), one))

    forms, typed = list(map(stem, record.words)).count(stem(word)), record.words.count(word)
    return typed + OTHER_FORM * (forms - typed)


def count_phrase(record, words):
    starts = range(len(record.words))
    return sum(record.words[start : start + len(words)] == words for start in starts)


def to_query(tree, parser):
    match tree:
        case "Term" | "Wildcard" as kind, text:
            return getattr(query, kind)("body", text)
        case "words", words:
            return parser.parse(" ".join(words))
        case "phrase", words:
            return parser.parse(f'"{" ".join(words)}"')
        case "pattern", pattern:
            return parser.parse(pattern)
        case "boost", child, boost:
            return to_query(child, parser).with_boost(boost)
        case kind, list(children):
            return getattr(query, kind)([to_query(child, parser) for child in children])
        case kind, *children:
            return getattr(query, kind)(*(to_query(child, parser) for child in children))


def random_words(rng, count, vocabulary=(*WORDS[:3], *STOP_WORDS, *WORDS[3:])):
    """By Zipf's law, so that document frequencies differ."""
    return rng.choices(vocabulary, [1 / rank for rank in range(1, len(vocabulary) + 1)], k=count)


def random_tree(rng, depth):
    leaves = "Term", "words", "phrase", "Wildcard", "pattern"
    branches = "And", "Or", "DisjunctionMax", "Not", "AndNot", "AndMaybe", "Require"
    kind = rng.choice(branches if depth and rng.random() < 0.8 else leaves)
    if kind == "Term":
        tree = kind, rng.choice([*WORDS, *STOP_WORDS, ABSENT])
    elif kind == "words":
        tree = kind, rng.sample([*WORDS, ABSENT], rng.randint(1, 2))
    elif kind == "phrase":
        tree = kind, random_words(rng, rng.randint(1, 3))
    elif kind in leaves:
        tree = kind, rng.choice(PATTERNS)
    elif kind in ("And", "Or", "DisjunctionMax"):
        tree = kind, [random_tree(rng, depth - 1) for _ in range(rng.randint(2, 3))]
    else:  # Whoosh gives these no boost.
        return kind, *(random_tree(rng, depth - 1) for _ in range(1 if kind == "Not" else 2))
    return ("boost", tree, rng.choice([0.5, 3.0])) if rng.random() < 0.3 else tree


@pytest.fixture(scope="module")
def records():
    rng = random.Random(0)
    return [
        Record(
            str(number),
            random_words(rng, rng.choice([1, 3, 8, 20, 90]) + rng.randrange(5)),
            rng.choice(list(STEMMERS)),
            rng.sample(CATEGORIES, rng.randint(0, 2)),
            deleted=rng.random() < 0.2,
        )
        for number in range(sum(SEGMENT_SIZES))
    ]


@pytest.fixture(scope="module")
def ix(tmp_path_factory, records):
    ix, remaining = wt.create_in(tmp_path_factory.mktemp("ix"), simple_schema()), iter(records)
    for size in SEGMENT_SIZES:
        writer = ix.writer()
        for _ in range(size):
            id, words, language, categories, _ = next(remaining)
            writer.add_document(id=id, body=" ".join(words), language=language, category=categories)
        writer.commit(merge=False)
    writer = ix.writer()
    for record in records:
        if record.deleted:
            writer.delete_by_term("id", record.id)
    writer.commit(merge=False)
    with ix.searcher() as searcher:
        assert len(searcher.leaf_searchers()) > 2 and searcher.reader().has_deletions()
    return ix


@pytest.mark.parametrize("seed", range(4))
def test_matches_and_scores(ix, records, seed):
    rng, oracle, parser = random.Random(seed), Oracle(records), wt.QueryParser("body", ix)
    with ix.searcher() as searcher:
        for _ in range(75):
            tree = random_tree(rng, rng.randint(0, 3))
            hits = searcher.search(to_query(tree, parser), limit=None)
            scores = {hit["id"]: hit.score for hit in hits}
            assert scores == pytest.approx(oracle.search(tree), rel=1e-5), tree
            assert len(hits) == len(scores), tree


@pytest.mark.parametrize("seed", range(4, 8))
def test_filters_limits_and_facets(ix, records, seed):
    rng, oracle, parser = random.Random(seed), Oracle(records), wt.QueryParser("body", ix)
    with ix.searcher() as searcher:
        for _ in range(50):
            tree, limit = random_tree(rng, 2), rng.choice([1, 3, 10, 500])
            expected, options = oracle.search(tree), {}
            restrictions = {name: random_tree(rng, 1) for name in ("filter", "mask")}
            for name, restriction in restrictions.items():
                if rng.random() < 0.4:
                    options[name], ids = to_query(restriction, parser), oracle.search(restriction)
                    keep = name == "filter"
                    expected = {id: score for id, score in expected.items() if (id in ids) == keep}
            hits = searcher.search(
                to_query(tree, parser),
                limit=limit,
                groupedby=["language", "category"],
                maptype=sorting.Count,
                **options,
            )
            case = tree, options, limit
            # Ties may fall either way, so the ranking is compared by its scores.
            best = pytest.approx(sorted(expected.values(), reverse=True)[:limit], rel=1e-5)
            assert [hit.score for hit in hits] == best, case
            assert [expected.get(id) for id in dict.fromkeys(h["id"] for h in hits)] == best, case
            assert len(hits) == len(expected), case
            matching = [oracle.records[id] for id in expected]
            assert hits.groups("language") == Counter(one.language for one in matching), case
            categories = Counter(name for one in matching for name in one.categories)
            groups = {name: n for name, n in hits.groups("category").items() if name is not None}
            assert groups == categories, case


@pytest.mark.parametrize("seed", range(8, 10))
def test_find_and_its_relaxing(ix, records, seed):
    """Documents with every word come first. Those with some follow if there are too few."""
    rng, oracle = random.Random(seed), Oracle(records)
    with ix.searcher() as searcher:
        for _ in range(60):
            *words, unwanted = rng.sample([*WORDS, "qqq"], rng.randint(2, 7))
            excluded = oracle.search(("stem", unwanted)) if rng.random() < 0.4 else None
            text = " ".join(words) + (f" -{unwanted}" if excluded is not None else "")
            each = [oracle.search(("stem", word)).keys() - set(excluded or ()) for word in words]
            whole, some = set.intersection(*each), set.union(*each)
            is_enough = len(whole) >= (10 if len(words) >= 4 else 1)
            found = wt.find(searcher, text, limit=len(records))
            ids = [hit["id"] for hit in found["hits"]]
            assert set(ids) == (whole if is_enough else some) and len(ids) == found["total"], text
            assert set(ids[: len(whole)]) == whole, text
            assert ("relaxed" in found) == (len(ids) > len(whole)), text
            assert found.get("missing", []) == ["qqq"] * ("qqq" in words and "relaxed" in found)
            for hit in found["hits"]:
                marked = {hit["snippet"][start:end] for start, end in hit["marks"]}
                record = oracle.records[hit["id"]]._replace(words=[*marked])
                stems = (
                    sum(count_stem(record._replace(words=[one]), w) for w in words)
                    for one in marked
                )
                assert marked and all(stems), text
