"""Each search engine's way to index records that have an id and a text."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import tantivy
from whoosh import analysis, fields, index

import trigram_index as ti
import whoosh_trigram as wt
from benchmarks.categories import trained
from benchmarks.common import records, text_of
from benchmarks.rules import RuleSet, vocabulary

Records = Iterable[dict[str, Any]]
RULES = 50


@cache
def tagging(data: Path) -> dict[str, Any]:
    words = vocabulary(list(map(text_of, records(data, "news4/*.train"))))
    rules = ti.Rules(RuleSet(words, RULES).rules)
    return {"rules": rules, "model": trained(data, "news4/en.train")}


def tagging_options(data: Path, folder: Path) -> list[object]:
    """The same for the command."""
    for name, saved in tagging(data).items():
        saved.save(folder / name)
    return ["--rules", folder / "rules", "--model", folder / "model"]


def stock(folder: Path, found: Records, facets: bool = False) -> Any:
    """With `facets`, the records' own tags go in too, in the way that Whoosh facets fastest."""
    body = fields.TEXT(analysis.StemmingAnalyzer(cachesize=-1), stored=True)
    schema = fields.Schema(id=fields.ID(stored=True, unique=True), text=body)
    if facets:
        schema.add("language", fields.ID(sortable=True))
        schema.add("category", fields.ID(sortable=True))
    folder.mkdir()
    return _filled(index.create_in(folder, schema), found, limitmb=512)


def plugin(folder: Path, found: Records, data: Path, **options: Any) -> Any:
    schema = fields.Schema(id=fields.ID(stored=True, unique=True), text=wt.TaggedText(stored=True))
    return _filled(wt.create_in(folder, schema, **tagging(data)), found, **options)


def _filled(ix: Any, found: Records, **options: Any) -> Any:
    with ix.writer(**options) as writer:
        for record in found:
            writer.add_document(**record)
    return ix


def with_tantivy(folder: Path, found: Records, facets: bool = False) -> tantivy.Index:
    """With `facets`, the records' own tags go in too, as fast fields for its aggregations."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("id", stored=True, tokenizer_name="raw")
    builder.add_text_field("text", stored=True, tokenizer_name="en_stem")
    for name in ("language", "category") if facets else ():
        builder.add_text_field(name, fast=True, tokenizer_name="raw")
    folder.mkdir()
    ix = tantivy.Index(builder.build(), str(folder))
    writer = ix.writer(512 << 20, 1)
    for record in found:
        writer.add_document(tantivy.Document(**record))
    writer.commit()
    writer.wait_merging_threads()
    ix.reload()
    return ix
