"""What people type out of habit from mail programs and web search, and across languages."""

import json

import pytest

import whoosh_trigram as wt
from support import cases

CASES = [*cases("habits"), *cases("across")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_habit(case, tmp_path):
    (files := tmp_path / "files").mkdir()
    for name, content in case.get("files", {}).items():
        (files / name).write_text(content, encoding="utf-8")
    if "documents" in case:
        records = ({"id": id, "text": text} for id, text in case["documents"].items())
        (files / "all.jsonl").write_text("\n".join(map(json.dumps, records)))
    wt.index_sources(tmp_path / "index", files, cross_language=case.get("cross_language"))
    with wt.open_dir(tmp_path / "index").searcher() as searcher:
        result = wt.find(searcher, case["query"], limit=100)
    hits = {hit["id"].removeprefix(f"{files}/"): hit for hit in result["hits"]}
    assert set(case.get("finds", ())) <= set(hits), (case["query"], list(hits))
    assert not set(case.get("not", ())) & set(hits), (case["query"], list(hits))
    if "first" in case:
        assert next(iter(hits)) == case["first"], case["query"]
    for word in case.get("marked", ()):
        hit = hits[case["finds"][0]]
        assert any(word in hit["snippet"][start:end] for start, end in hit["marks"])
    for words in case.get("snippet_has", ()):
        assert words in hits[case["finds"][0]]["snippet"]
    assert case.get("suggests", "") in result.get("suggestion", "")
