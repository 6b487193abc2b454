"""Texts and measures for the tests of an index that is changed many times."""

from pathlib import Path

import whoosh_trigram as wt

TEXTS = {
    "en": "The international houses by the river are older than the running water",
    "fr": "Les maisons de la rivière ont été vendues pendant cet été",
    "de": "Die Häuser am Fluss sind älter als das Haus in der Stadt",
}
QUERIES = ["house", "houses river", '"the river"', "été OR Haus", "hous*", "NOT maison", "runs"]


def prose(rng, size):
    return " ".join(rng.choices(" ".join(TEXTS.values()).split(), k=size))


def scores(ix, queries=QUERIES):
    with ix.searcher() as searcher:
        parse = wt.QueryParser("body", ix).parse
        return {
            (text, hit["id"]): hit.score
            for text in queries
            for hit in searcher.search(parse(text), limit=None)
        }


def on_disk(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
