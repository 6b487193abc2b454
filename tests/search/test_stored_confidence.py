"""The model's confidence in the index: kept, sorted by, and explained."""

import json
from pathlib import Path

import pytest

import trigram_index as ti
import whoosh_trigram as wt
from support import (
    assert_refused,
    build_index,
    labelled_samples,
    run,
    simple_schema,
    stored,
)

TEXTS = {str(number): text for number, text in enumerate(labelled_samples()[0][::2])}


def tags(ix=None):
    documents = stored(ix or wt.open_dir("ix"))
    return {Path(name).name: wt.tags_of(fields) for name, fields in documents.items()}


@pytest.fixture
def tagged(tmp_path, model):
    options = {"model": model, "min_category_confidence": 0}
    return build_index(tmp_path / "tagged", TEXTS, writer={"limitmb": 0.01}, **options)


def test_the_index_keeps_the_taggers_confidence(tagged, model):
    fresh = ti.Tagger(model=model, min_category_confidence=0).tag_many(TEXTS.values())
    expected = pytest.approx([one.category_confidence for one in fresh], abs=0.0051)
    assert [tags(tagged)[name].category_confidence for name in TEXTS] == expected
    with tagged.searcher() as searcher:
        assert [one["category_confidence"] for one in wt.export(searcher)] == expected
        assert [wt.show(searcher, name)["category_confidence"] for name in TEXTS] == expected


def test_an_index_with_no_model_has_no_confidence(files):
    assert "category_confidence" not in wt.open_dir("ix").schema
    assert_refused(run("search", "--sort", "unsure", "--index", "ix"), "no category model")


def test_the_least_sure_come_first_and_corrected_ones_last(tagged):
    with tagged.writer() as writer:
        writer.add_document(id="blank", body="")
    wt.label(tagged, {"1": "other"})
    with tagged.searcher() as searcher:
        hits = wt.find(searcher, "", limit=1000, sort="unsure")["hits"]
        assert wt.find(searcher, "", limit=2, offset=3, sort="unsure")["hits"] == hits[3:5]
    assert (hits[0]["id"], hits[-1]["id"]) == ("blank", "1")
    confidences = [hit["category_confidence"] for hit in hits[1:-1]]
    assert confidences == sorted(confidences)


@pytest.mark.parametrize("is_stored", [True, False])
def test_explain_needs_only_the_index(tmp_path, model, is_stored):
    text, rules = f"{TEXTS['0']} zebra", ti.Rules({"animal": "zebra"})
    ix = build_index(
        tmp_path, {"a": text}, simple_schema(stored=is_stored), model=model, rules=rules
    )
    with ix.searcher() as searcher:
        why = json.loads(json.dumps(wt.explain(searcher, "a")))
    assert why["first"] == why["category"] == model.classify(text)
    assert why["category_confidence"] == why["first_confidence"] > 0
    assert why["words"][0]["word"] == model.weighty_words(text, "en", why["first"])[0][0]
    assert list(why["rules"]) == ["animal"]
