"""Several labels, or none, in an index and on the page."""

import lxml.html
import numpy as np
import pytest

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MODEL
from support import run, stored, write_records
from trigram_app.web import app
from trigram_index.reclassification.report import Decision
from whoosh_trigram.reclassification import reclassifier

# The first stage's labels after "music", by text. Their names have the terms' own punctuation.
OTHERS = {"orchestra one": {}, "orchestra two": {"travel": 0.61}, "orchestra 3": {"a:b=c": 0.5}}


@pytest.fixture
def ix(tmp_path, monkeypatch):
    read = ti.Tagger.read

    def read_several(self, texts, *arguments):
        first = {"model": "music", "category_confidence": 0.9}
        return [
            tags._replace(**first, model_others=OTHERS.get(own[0], {}))
            for own, tags in zip(texts, read(self, texts, *arguments), strict=True)
        ]

    monkeypatch.setattr(ti.Tagger, "read", read_several)
    records = [{"id": str(n), "text": text, "language": "sw"} for n, text in enumerate(OTHERS)]
    wt.index_sources(tmp_path / "ix", write_records(tmp_path / "r.jsonl", *records), model=MODEL)
    return wt.open_dir(tmp_path / "ix")


@pytest.fixture
def decide(ix, monkeypatch):
    """Make the second stage give some documents these labels, by number."""

    def decide(labels):
        def second_stage(job, groups, report, *options, **more):
            decisions, nobody = [], np.array([], int)
            for number, given in labels.items():
                (best, confidence), *others = given.items() or [(None, 0.3)]
                decision = Decision(number, "sw", "music", best, nobody, nobody, confidence)
                first_others = list(list(OTHERS.values())[number])
                decisions.append(decision._replace(first_others=first_others, others=dict(others)))
            report.add("sw", "shared words", decisions, 1)
            return report

        monkeypatch.setattr(reclassifier.Job, "run", second_stage)

    return decide


def confidences(ix):
    return [wt.tags_of(one).category_confidences for _, one in sorted(stored(ix).items())]


def page(ix, name):
    client = app.create_app(ix.storage.folder, edit=True).test_client()
    return client, lxml.html.fromstring(client.get("/document", query_string={"id": name}).text)


def text_of(html, name):
    return " ".join(html.find_class(name)[0].text_content().split())


FIRST = [{"music": 0.9, **others} for others in OTHERS.values()]


def test_labels_last_through_corrections_and_merges(ix):
    assert confidences(ix) == FIRST
    wt.label(ix, {"1": "other"})
    assert stored(ix)["1"]["category"] == ["other"]
    with ix.writer() as writer:
        writer.add_document(id="3", body="orchestra")
    ix.optimize()
    wt.label(ix, {"1": None})
    assert confidences(ix)[:3] == FIRST
    with ix.searcher() as searcher:
        results = wt.find(searcher, "")
        exported = {one["id"]: one["categories"] for one in wt.export(searcher)}
    hits = {hit["id"]: hit for hit in results["hits"]}
    assert dict(results["facets"]["category"]) == {"music": 4, "travel": 1, "a:b=c": 1}
    assert exported["1"] == hits["1"]["categories"] == ["music", "travel"]
    assert hits["1"]["category_confidences"] == FIRST[1]
    assert stored(ix)["0"]["tag_origin"] == ["model:music", "language:supplied"]


@pytest.mark.parametrize(
    ("labels", "changed"),
    [
        ({}, 1),
        ({"travel": 0.8}, 1),
        ({"music": 0.8}, 1),
        ({"new": 0.8, "music": 0.7, "travel": 0.55}, 1),
        ({"travel": 0.8, "music": 0.7}, 0),
    ],
)
def test_a_move_is_made_once_and_undone(ix, decide, labels, changed):
    decide({1: labels})
    report = wt.reclassify(ix, explain="1")
    assert report.changed == len(report.moves) == changed
    assert confidences(ix) == [FIRST[0], labels, FIRST[2]]
    assert stored(ix)["1"]["category"] == list(labels)
    assert any(term.startswith("neighbors:") for term in stored(ix)["1"]["tag_origin"]) == changed
    assert wt.uncategorized(ix) == ({} if labels else {"sw": 1})
    with ix.searcher() as searcher:
        assert wt.find(searcher, "", sort="unsure")["hits"][0]["id"] == "1"
        why = wt.explain(searcher, "1")
    assert (why["first_confidences"], why["category_confidences"]) == (FIRST[1], labels)
    assert why.items() <= report.explanations["1"].items()
    generation = ix.latest_generation()
    assert wt.reclassify(ix).changed == 0
    assert ix.latest_generation() == generation
    assert wt.reclassify(ix, undo=True).changed == changed
    assert confidences(ix) == FIRST


def test_a_move_that_is_no_longer_decided_is_taken_back(ix, decide):
    decide({0: {"travel": 0.8}})
    wt.reclassify(ix)
    decide({})
    assert wt.reclassify(ix).changed == 1
    assert confidences(ix) == FIRST


def test_the_command_explains_each_label_and_shows_the_largest_moves(ix, decide, monkeypatch):
    decide({0: {}, 1: {"music": 0.8, "new": 0.6}, 2: {}})
    monkeypatch.setattr("trigram_app.commands.index._MOST_MOVES", 2)
    out = run("reclassify", "--index", ix.storage.folder, "--explain", "1").out
    assert "1: music (0.90), travel (0.61) → music (0.80), new (0.60)" in out
    assert "The model's words for music: orchestra" in out
    assert "and 1 more" in out
    assert "a:b=c" not in out


def test_the_page_gives_each_label_its_confidence_and_reasons(ix, decide):
    decide({0: {}, 1: {"music": 0.8, "new": 0.6}})
    wt.reclassify(ix)
    _, html = page(ix, "1")
    assert "music model 80% new neighbours 60%" in text_of(html, "tags")
    reasons = text_of(html, "reasons")
    assert "music: the model chose it, and is 90% sure. Reclassification kept it" in reasons
    assert "new: reclassification chose it from the other documents, and is 60% sure" in reasons
    assert "The model had said travel (61%). Reclassification took that away." in reasons
    assert text_of(page(ix, "0")[1], "reasons").startswith("The model had said music (90%)")


@pytest.mark.parametrize(
    ("unticked", "typed", "expected"),
    [
        ([], "new", ["music", "travel", "new"]),
        (["music"], "", ["travel"]),
        (MODEL.categories, "", []),
    ],
)
def test_correcting_one_label_keeps_the_others(ix, unticked, typed, expected):
    client, html = page(ix, "1")
    form = next(one for one in html.forms if "typed" in one.fields)
    ticked = [name for name in form.fields["category"] if name not in unticked]
    data = {"token": form.fields["token"], "category": ticked, "typed": typed, "ticked": ""}
    assert client.post(form.action, data=data).status_code == 303
    assert sorted(wt.tags_of(stored(ix)["1"]).corrected) == sorted(expected)


def test_from_training_to_the_page(tmp_path):
    words = {"bill": "invoice payment", "music": "orchestra symphony", "trip": "passport flight"}
    labels = [[one] for one in words] + [["bill", "trip"], ["bill", "music"], ["music", "trip"]]
    texts = [" ".join(map(words.get, names)) for names in labels]
    model = ti.train_model(texts * 10, labels * 10, languages="en")
    records = [{"id": str(n), "text": text, "language": "en"} for n, text in enumerate(texts * 4)]
    wt.index_sources(tmp_path / "ix", write_records(tmp_path / "r.jsonl", *records), model=model)
    ix = wt.open_dir(tmp_path / "ix")
    first = confidences(ix)
    wt.reclassify(ix, languages=["en"])
    assert [sorted(stored(ix)[str(n)]["category"]) for n in range(len(labels))] == labels
    assert wt.reclassify(ix, languages=["en"]).changed == 0
    reasons = page(ix, "3")[1].find_class("reasons")[0]
    by_label = {one.find("b").text_content(): one.text_content() for one in reasons}
    assert "invoice" in by_label["bill"]
    assert "passport" in by_label["trip"]
    assert page(ix, "0")[1].xpath("//input[@checked]/@value") == ["bill"]
    wt.reclassify(ix, undo=True)
    assert confidences(ix) == first
