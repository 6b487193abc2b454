"""What search across languages costs an index, beside encoding every document."""

import random
import tempfile
from pathlib import Path

import whoosh_trigram as wt
from benchmarks.common import mixed_records, records, seconds, table, text_of, write_records
from trigram_index.embeddings.encoder import MOST_PIECES, Encoder

ARTICLES, SAMPLED_ARTICLES = 20_000, 60


def articles(data: Path) -> list[str]:
    """Every real page in nine languages, and as many new mixes of their sentences as it takes."""
    found = [
        record
        for pattern in ("masakhanews/en", "masakhanews/fr", "news4/es.*", "manuals/*")
        for record in records(data, pattern)
    ]
    mixed = mixed_records(found, max(ARTICLES - len(found), 0))
    print(f"{len(found):,} real pages")
    return list(map(text_of, [*found, *mixed]))[:ARTICLES]


def windows(encoder: Encoder, text: str) -> list[str]:
    """A text in stretches that each fit the encoder."""
    count = -(-int(encoder.count_pieces([text])[0]) // MOST_PIECES)
    size = -(-len(text) // count)
    return [text[start : start + size] for start in range(0, len(text), size)]


def run(data: Path) -> None:
    texts, encoder = articles(data), Encoder.pretrained()
    sample = random.Random(0).sample(texts, SAMPLED_ARTICLES)
    stretches = [one for text in sample for one in windows(encoder, text)]
    encoder.encode(stretches[:1])
    scale = encoder.count_pieces(texts).sum() / encoder.count_pieces(sample).sum()
    whole = float(scale * seconds(lambda: encoder.encode(stretches), 1))
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch, "index"), ({"text": text} for text in texts)
        source = write_records(Path(scratch, "articles.jsonl"), rows)
        plain = seconds(lambda: wt.index_sources(folder, source), 1)
        before = wt.info(folder)["bytes"]
        setting = seconds(lambda: wt.index_sources(folder, cross_language=True), 1)
        facts = wt.info(folder)
    words = facts["cross_language"]["words"]
    table(
        f"The cost of search across languages: {len(texts):,} articles, on one core",
        ["", ""],
        [
            ["Indexing, seconds", plain],
            ["The setting, seconds", setting],
            [f"Encoding the whole text, seconds, from {SAMPLED_ARTICLES} articles", whole],
            ["The setting's share of that, %", 100 * setting / whole],
            ["Words", f"{words:,}"],
            ["Bytes a word", (facts["bytes"] - before - len(encoder.data)) / words],
            ["The encoder, MB", len(encoder.data) / 1e6],
        ],
    )
