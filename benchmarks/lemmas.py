"""How many of a noun's uses its dictionary form finds, in treebank sentences."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from whoosh import fields

import whoosh_trigram as wt
from benchmarks.common import lines, table

FEWEST_SENTENCES = 3


def recall_and_precision(path: Path) -> tuple[float, float]:
    sentences = [json.loads(line) for line in lines(path)]
    uses = defaultdict(set)
    schema = fields.Schema(number=fields.STORED, body=wt.TaggedText())
    with tempfile.TemporaryDirectory() as folder:
        index = wt.create_in(folder, schema)
        with index.writer() as writer:
            for number, sentence in enumerate(sentences):
                writer.add_document(number=number, body=sentence["text"])
                for noun in sentence["nouns"]:
                    uses[noun].add(number)
        parser, recalls, precisions = wt.QueryParser("body", index), [], []
        with index.searcher() as searcher:
            for noun, wanted in uses.items():
                if len(wanted) >= FEWEST_SENTENCES:
                    hits = {
                        hit["number"] for hit in searcher.search(parser.parse(noun), limit=None)
                    }
                    recalls.append(len(hits & wanted) / len(wanted))
                    if hits:
                        precisions.append(len(hits & wanted) / len(hits))
    return 100 * mean(recalls), 100 * mean(precisions)


def run(data: Path) -> None:
    paths = sorted((data / "search" / "lemmas").glob("*.jsonl.gz"))
    scores = {path.name.split(".")[0]: recall_and_precision(path) for path in paths}
    rows = [[language, *pair] for language, pair in scores.items()]
    rows.append(["Mean", *map(mean, zip(*scores.values(), strict=True))])
    table("Nouns found by their dictionary form", ["Language", "Recall", "Precision"], rows)
