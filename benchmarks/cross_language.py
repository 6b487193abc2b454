"""Questions and words in one language on paragraphs in others, beside dense retrieval."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

import numpy as np
from whoosh import fields

import whoosh_trigram as wt
from benchmarks.common import lines, table
from benchmarks.questions import ndcg
from trigram_index.embeddings.encoder import Encoder
from trigram_index.language.common_words import common_words
from trigram_index.text.stop_words import stop_words
from trigram_index.text.words import text_words

DEVELOPMENT = "de", "ru", "vi", "zh"
OTHER_WORDS = 200_000

Search = Callable[[str], list[str]]


def paragraphs(data: Path) -> dict[str, list[dict]]:
    paths = sorted((data / "search" / "questions").glob("*.jsonl.gz"))
    return {path.name[:2]: list(map(json.loads, lines(path))) for path in paths}


@contextmanager
def ours(texts: list[str], others: list[tuple[str, str]] = ()) -> Iterator[Search]:
    """`others` are further documents, with their languages, which a filter keeps out of the
    hits."""
    with tempfile.TemporaryDirectory() as folder:
        schema = fields.Schema(id=fields.ID(stored=True), text=wt.TaggedText())
        ix = wt.create_in(folder, schema, cross_language=True)
        with ix.writer() as writer:
            for number, text in enumerate(texts):
                writer.add_document(id=str(number), text=text, category="paragraph")
        with ix.writer() as writer:
            for language, text in others:
                writer.add_document(id="other", text=text, language=language)
        with ix.searcher() as searcher:
            yield lambda text: [
                hit["id"] for hit in wt.find(searcher, text, categories=["paragraph"])["hits"]
            ]


def dense(texts: list[str]) -> Search:
    encoder = Encoder.pretrained()
    vectors = encoder.encode(texts, 256)  # It beat 128 and 512 on the development set.
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return lambda text: list(map(str, np.argsort(-vectors @ encoder.encode([text])[0])[:10]))


def questions(search: Search, asked: list[dict], every: int = 1) -> float:
    return ndcg(search, [{**one, "id": str(n)} for n, one in enumerate(asked)][::every])


def words(search: Search, english: list[dict]) -> float:
    """R-precision for each English content word that is in 2 to 10 paragraphs."""
    having: dict[str, set[str]] = {}
    for number, one in enumerate(english):
        for word in set(text_words(one["text"]).spelt) - stop_words("en"):
            having.setdefault(word, set()).add(str(number))
    asked = {word: ids for word, ids in having.items() if word.isalpha() and 2 <= len(ids) <= 10}
    return 100 * mean(len(ids & set(search(w)[: len(ids)])) / len(ids) for w, ids in asked.items())


def other_words(languages: list[str]) -> list[tuple[str, str]]:
    """Common words, 100 to a document. A language's list has at most 20,000."""
    spaced = [code for code in languages if code not in ("th", "zh")] + ["fr", "it", "pl"]
    listed = [(code, common_words(code)[0][: OTHER_WORDS // len(spaced) + 1]) for code in spaced]
    return [
        (code, ", ".join(some[start : start + 100]))
        for code, some in listed
        for start in range(0, len(some), 100)
    ]


def run(data: Path) -> None:
    by_language = paragraphs(data)
    english, rows = by_language["en"], {}
    for language in sorted(by_language.keys() - {"en"}):
        texts = [one["text"] for one in by_language[language]]
        with ours(texts) as search:
            pair = search, dense(texts)
            rows[language] = [test(one, english) for test in (questions, words) for one in pair]
    groups = {"All 11": rows, "Development": DEVELOPMENT, "The others": rows.keys() - DEVELOPMENT}
    means = {
        name: list(map(mean, zip(*map(rows.get, codes), strict=True)))
        for name, codes in groups.items()
    }
    header = "Language", "Questions", "Dense", "Words", "Dense"
    table("English queries", header, [[name, *row] for name, row in (rows | means).items()])

    codes = ["en", *sorted(rows)]
    mixed = [by_language[codes[n % len(codes)]][n]["text"] for n in range(len(english))]
    with ours(mixed) as search:
        pair = search, dense(mixed)
        rows = {
            name: [questions(one, english, every) for one in pair]
            for name, every in (("12 languages in one index", 1), ("Its English ones", len(codes)))
        }
    with ours(mixed, other_words(codes)) as search:
        rows[f"With {OTHER_WORDS:,} other words"] = [questions(search, english), ""]
    texts = [one["text"] for one in english]
    with ours(texts) as search:
        pair = search, dense(texts)
        for code in "de", "ru", "zh":
            rows[f"{code} on English"] = [questions(one, by_language[code]) for one in pair]
    table(
        "Questions, nDCG@10", ["", "`find`", "Dense"], [[name, *row] for name, row in rows.items()]
    )
