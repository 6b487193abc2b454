"""Real questions, as they were typed, through `find` and beside plain BM25."""

import json
import re
import statistics
import tempfile
from collections import Counter
from math import log, log2
from pathlib import Path

from whoosh import fields

import whoosh_trigram as wt
from benchmarks.common import lines, table
from trigram_index.text.stemming import stem_words

K1, B = 1.2, 0.75
LETTERS = {"zh": 2, "th": 3}


def terms(language: str, text: str) -> list[str]:
    """Snowball stems, or letter n-grams. Marks are part of a word."""
    words = re.findall(r"[\w\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0e01-\u0e4e]+", text.lower())
    if size := LETTERS.get(language):
        return [word[n : n + size] for word in words for n in range(max(len(word) - size, 0) + 1)]
    return stem_words(language, words)


def plain_bm25(language: str, paragraphs: list[dict]):
    bags = {one["id"]: Counter(terms(language, one["text"])) for one in paragraphs}
    mean = statistics.mean(bag.total() for bag in bags.values())
    having = Counter(term for bag in bags.values() for term in bag)

    def search(text: str) -> list[str]:
        scores = Counter()
        for term in terms(language, text):
            idf = log(1 + (len(bags) - having[term] + 0.5) / (having[term] + 0.5))
            for name, bag in bags.items():
                if count := bag[term]:
                    norm = K1 * (1 - B + B * bag.total() / mean)
                    scores[name] += idf * count * (K1 + 1) / (count + norm)
        return [name for name, _ in scores.most_common(10)]

    return search


def ndcg(search, paragraphs: list[dict]) -> float:
    ranked = ((one["id"], search(text)) for one in paragraphs for text in one["questions"])
    return 100 * statistics.mean(
        1 / log2(hits.index(name) + 2) if name in hits else 0 for name, hits in ranked
    )


def run(data: Path) -> None:
    rows = []
    for path in sorted((data / "search" / "questions").glob("*.jsonl.gz")):
        language, paragraphs = path.name[:2], list(map(json.loads, lines(path)))
        with tempfile.TemporaryDirectory() as folder:
            schema = fields.Schema(id=fields.ID(stored=True), text=wt.TaggedText())
            ix = wt.create_in(folder, schema)
            with ix.writer() as writer:
                for one in paragraphs:
                    writer.add_document(id=one["id"], text=one["text"])
            with ix.searcher() as searcher:
                ours = ndcg(
                    lambda q, s=searcher: [h["id"] for h in wt.find(s, q)["hits"]], paragraphs
                )
        rows.append([language, ours, ndcg(plain_bm25(language, paragraphs), paragraphs)])
    rows.append(["Mean", *(statistics.mean(row[column] for row in rows) for column in (1, 2))])
    rows = [[name, f"{ours:.2f}", f"{plain:.2f}"] for name, ours, plain in rows]
    table("Questions, nDCG@10", ["Language", "`find`", "BM25"], rows)
