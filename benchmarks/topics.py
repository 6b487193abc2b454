"""Topics from unlabelled documents in mixed languages, beside k-means on the encoder's vectors."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

import trigram_index as ti
from benchmarks.categories import encoder, labelled
from benchmarks.common import command, mixed_records, records, table, write_records
from trigram_index.embeddings.encoder import pretrained_vectors

_ENCODED = "news4/*.test", "intents/*.test"
_OTHERS = "sib200/*.test", "manuals/*.test", "masakhanews/*"


def purity(topics: Sequence[object], categories: Sequence[str]) -> float:
    """The % that have their topic's commonest category. No topic counts as wrong."""
    largest: dict[object, int] = {}
    for (topic, _), count in Counter(zip(topics, categories, strict=True)).most_common():
        largest.setdefault(topic, count * (topic is not None))
    return 100 * sum(largest.values()) / len(categories)


def _row(data: Path, name: str) -> Iterator[object]:
    texts, categories = labelled(data, name)
    count = len(set(categories))

    def reclassified(model: ti.Classifier) -> float:
        return purity(ti.reclassify(texts, model)[0], categories)

    yield from (name, count, reclassified(model := ti.train_model(texts, topics=count)))
    yield reclassified(ti.train_model(descriptions=model.topics))
    yield reclassified(ti.train_model(texts, topics=3 * count))
    if name in _ENCODED:
        options = {"vectors": pretrained_vectors(), "encoder": encoder()}
        yield reclassified(ti.CategoryModel.train(texts, topics=count, **options))
        points = normalize(encoder().encode(texts))
        yield purity(KMeans(count, n_init=10, random_state=0).fit_predict(points), categories)
    else:
        yield from ("", "")


def accuracy(data: Path) -> None:
    header = ["", "N", "Topics", "Their descriptions", "3 N", "--encoder", "k-means, encoder"]
    table("Purity, %", header, (list(_row(data, name)) for name in (*_ENCODED, *_OTHERS)))


def speed(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pages = mixed_records(records(data, "news4/*.test"), 100_000)
        source = write_records(Path(folder, "pages.jsonl"), pages)
        done = command("train", source, "--topics", 20, "--output", Path(folder, "model"))
    table("20 topics in 100,000 articles", ["Seconds", "Memory, MB"], [done[:2]])


def run(data: Path) -> None:
    accuracy(data)
    speed(data)
