"""English questions, words, names and terms on other languages, and glosses back into English."""

import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median
from unittest import mock

import numpy as np
from whoosh import fields, searching

import trigram_index as ti
import whoosh_trigram as wt
from benchmarks.common import command, in_turns, lines, table
from benchmarks.questions import ndcg
from trigram_index.embeddings.encoder import Encoder
from trigram_index.text.stemming import stem_words
from trigram_index.text.stop_words import stop_words
from trigram_index.text.words import text_words

DEVELOPMENT = "de", "ru", "vi", "zh"

Search = Callable[[str], list[str]]


def paragraphs(data: Path) -> dict[str, list[dict]]:
    paths = sorted((data / "search" / "questions").glob("*.jsonl.gz"))
    return {path.name[:2]: list(map(json.loads, lines(path))) for path in paths}


@contextmanager
def indexed(texts: list[str]) -> Iterator[searching.Searcher]:
    with tempfile.TemporaryDirectory() as folder:
        schema = fields.Schema(id=fields.ID(stored=True), text=wt.TaggedText(stored=True))
        ix = wt.create_in(folder, schema, cross_language=True)
        with ix.writer() as writer:
            for number, text in enumerate(texts):
                writer.add_document(id=str(number), text=text)
        with ix.searcher() as searcher:
            yield searcher


def ours(searcher: searching.Searcher) -> Search:
    return lambda text: [hit["id"] for hit in wt.find(searcher, text)["hits"]]


def dense(texts: list[str]) -> Search:
    encoder = Encoder.pretrained()
    # 256 pieces beat 128 and 512 on the development set.
    with mock.patch("trigram_index.embeddings.encoder._MOST_PIECES", 256):
        vectors = encoder.encode(texts)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return lambda text: list(map(str, np.argsort(-vectors @ encoder.encode([text])[0])[:10]))


def questions(search: Search, asked: list[dict], every: int = 1) -> float:
    return ndcg(search, [{**one, "id": str(n)} for n, one in enumerate(asked)][::every])


def f1(found: set | Counter, right: set | Counter) -> float:
    return 200 * len(found & right) / max(len(found) + len(right), 1)


def content_stems(text: str) -> set[str]:
    words = set(filter(str.isalpha, text_words(text).spelt)) - stop_words("en")
    return set(stem_words("en", list(words)))


def parallel(data: Path, name: str) -> dict[str, float]:
    """Each kind of query's mean F1. A result that was relaxed counts as none."""
    passages, queries = (
        list(map(json.loads, lines(data / "search" / "parallel" / f"{name}.{part}.jsonl.gz")))
        for part in ("passages", "queries")
    )
    english = {one["passage"]: one["text"] for one in passages if one["language"] == "en"}
    others, scores = [one for one in passages if one["language"] != "en"], defaultdict(list)
    with indexed([one["text"] for one in others]) as searcher:
        for asked in queries:
            result = wt.find(searcher, asked["query"], limit=0)
            found = set()
            if not result.get("relaxed"):
                found = {int(one["id"]) for one in wt.export(searcher, query=asked["query"])}
            right = {n for n, one in enumerate(others) if one["passage"] in asked["passages"]}
            scores[asked["kind"]].append(f1(found, right) if right else 100.0 * (not found))
            if found and right:
                scores[f"{asked['kind']}: hits that are wrong"].append(
                    100 * len(found - right) / len(found)
                )
    for one in others:
        meanings = " ".join(meaning for *_, meaning in ti.gloss(one["text"]))
        score = f1(content_stems(meanings), content_stems(english[one["passage"]]))
        scores["gloss"].append(score)
        scores[f"gloss {one['language']}"].append(score)
    means = {kind: mean(values) for kind, values in scores.items()}
    by_language = [means.pop(kind) for kind in list(means) if kind.startswith("gloss ")]
    return {**means, "gloss: worst language": min(by_language)}


def times(texts: list[str], asked: list[str]) -> list[list[object]]:
    """Each question is asked once, so only words that an earlier one had are remembered."""
    rows = []
    for name, across in ("As typed", False), ("Across languages", True):
        with indexed(texts) as searcher:
            wt.find(searcher, "Where did Smirnov lose his passport?", cross_language=across)
            taken = []
            for text in asked:
                started = time.perf_counter()
                wt.find(searcher, text, cross_language=across)
                taken.append(1000 * (time.perf_counter() - started))
        rows.append([name, median(taken), max(taken)])
    return rows


def command_times(texts: list[str]) -> list[list[object]]:
    """What loading the dictionary adds to a whole `search` command."""
    with tempfile.TemporaryDirectory() as folder:
        wt.index_sources(folder, [ti.Document(str(n), text) for n, text in enumerate(texts)])
        rows = []
        for text in "school", "Smirnov", "Which team won the game in Denver?":
            works = (
                partial(command, "search", text, "--index", folder, "--json", switch)
                for switch in ("--no-cross-language", "--cross-language")
            )
            rows.append([text, *map(min, in_turns(*works, runs=5))])
        return rows


def run(data: Path) -> None:
    by_language = paragraphs(data)
    english, codes = by_language["en"], ["en", *sorted(by_language.keys() - {"en"})]
    mixed = [by_language[codes[n % len(codes)]][n]["text"] for n in range(len(english))]
    asked = [text for one in english for text in one["questions"]]
    table("A question in 12 languages, ms", ["", "Median", "Worst"], times(mixed, asked))
    table("The command, seconds", ["", "As typed", "Across languages"], command_times(mixed))

    news, flores = parallel(data, "news"), parallel(data, "flores")
    table("English on the others", ["", "news", "flores"], [[k, news[k], flores[k]] for k in news])

    rows = {}
    for language in codes[1:]:
        with indexed(texts := [one["text"] for one in by_language[language]]) as searcher:
            rows[language] = [questions(one, english) for one in (ours(searcher), dense(texts))]
    groups = {"All 11": codes[1:], "Development": DEVELOPMENT, "Others": rows.keys() - DEVELOPMENT}
    for name, some in groups.items():
        rows[name] = list(map(mean, zip(*map(rows.get, some), strict=True)))
    with indexed(mixed) as searcher:
        pair = ours(searcher), dense(mixed)
        for name, every in ("12 languages in one index", 1), ("Its English ones", len(codes)):
            rows[name] = [questions(one, english, every) for one in pair]
    with indexed(texts := [one["text"] for one in english]) as searcher:
        pair = ours(searcher), dense(texts)
        for code in "de", "ru", "zh":
            rows[f"{code} on English"] = [questions(one, by_language[code]) for one in pair]
    table("Questions, nDCG@10", ["", "`find`", "Dense"], [[k, *row] for k, row in rows.items()])
