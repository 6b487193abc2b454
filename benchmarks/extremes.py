"""Inputs of awkward shapes, each beside its peer in the same run."""

import itertools
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import eldc
from whoosh import fields, index

import trigram_index as ti
import whoosh_trigram as wt
from benchmarks.categories import trained
from benchmarks.common import (
    BESIDE,
    beside,
    in_turns,
    mixed_records,
    records,
    table,
    text_of,
    write_records,
)
from benchmarks.engine import megabytes
from benchmarks.rules import RuleSet, vocabulary, with_hyperscan


def languages(data: Path) -> Iterator[list]:
    """Neither the table nor its constants have seen these. Many help pages are half translated."""
    eldc.init()
    pages = [text for one in records(data, "manuals/*") if len(text := text_of(one)) > 1000]
    pieces = (piece for page in pages for piece in re.split(r"(?<=[.!?])\s+|(?<=。)|\n", page))
    sentences = [one for one in dict.fromkeys(pieces) if 40 < len(one) < 250]
    quoting = [
        f"{one[:30]}\n{sign} {one[30:]}" for one, sign in zip(sentences, itertools.cycle(">="))
    ]
    news = [*records(data, "masakhanews/en"), *records(data, "masakhanews/fr")]
    shapes = {
        "Sentences of help": sentences,
        "Those on two lines, with `>` or `=`": quoting,
        "Pages of news": list(map(text_of, news)),
        "Pages of help": pages,
    }
    for name, texts in shapes.items():
        times = in_turns(
            partial(ti.detect_many, texts),
            lambda texts=texts: list(map(ti.detect, texts)),
            lambda texts=texts: [eldc.detect(text) for text in texts],
            runs=6,
            unit=1e6 / len(texts),
        )
        many, one, peer = (own[1:] for own in times)
        yield beside(f"{name}: `detect_many` and eldc, µs", many, peer)
        yield beside(f"{name}: `detect` and eldc, µs", one, peer)


def rules(data: Path) -> Iterator[list]:
    news, stories = (
        list(map(text_of, records(data, n))) for n in ("masakhanews/*", "reuters21578/en")
    )
    english = list(map(text_of, records(data, "masakhanews/en")))
    long = ["\n".join(stories[start::4]) for start in range(4)]
    for name, words, size, texts in (
        ("100 rules on masakhanews", vocabulary(news), 100, news),
        ("1,000 rules on four texts of 4 MB", vocabulary(english), 1000, long),
    ):
        rule_set = RuleSet(words, size)
        matchers = ti.Rules(rule_set.rules).match_many, with_hyperscan(rule_set)
        ours, peer = in_turns(*(partial(one, texts) for one in matchers), runs=6, unit=1000)
        yield beside(f"{name}, and Hyperscan, ms", ours[1:], peer[1:])


def reclassification(data: Path, root: Path) -> Iterator[list]:
    french, model = records(data, "news4/fr.test"), trained(data, "news4/en.train")
    works = []
    for size in 100_000, 10_000:
        source = write_records(root / f"{size}.jsonl", mixed_records(french, size))
        wt.index_sources(root / str(size), source, model=model)
        works.append(partial(wt.reclassify, wt.open_dir(root / str(size)), dry_run=True))
    works[1]()
    yield beside("`reclassify` on 100,000 pages, and on 10,000, s", *in_turns(*works))


def globs(root: Path) -> Iterator[list]:
    for size in 2000, 8000:
        folders = {wt: root / f"ours{size}", index: root / f"stock{size}"}
        for maker, folder in folders.items():
            schema = fields.Schema(id=fields.ID(stored=True), body=fields.TEXT(stored=True))
            if maker is wt:
                schema = fields.Schema(id=fields.ID(stored=True), body=wt.TaggedText(stored=True))
            schema.add("*_note", fields.TEXT(stored=True), glob=True)
            folder.mkdir()
            with maker.create_in(folder, schema).writer() as writer:
                for n in range(size):
                    writer.add_document(id=str(n), body="A house", **{f"f{n}_note": f"note {n}"})

        def read(maker: object, folder: Path) -> None:
            with maker.open_dir(folder).searcher() as searcher:
                list(searcher.all_stored_fields())

        ours, stock = map(megabytes, folders.values())
        name = (
            f"Reading {size:,} glob fields ({ours:.1f} MB), and stock Whoosh ({stock:.1f} MB), ms"
        )
        yield beside(name, *in_turns(*(partial(read, *one) for one in folders.items()), unit=1000))


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        rows = languages(data), rules(data), globs(root), reclassification(data, root)
        table("Awkward inputs", BESIDE, itertools.chain(*rows))
