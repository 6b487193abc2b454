"""Reclassification corrects an index's unsure languages. The texts are model-written."""

import json

import pytest
from whoosh import fields, query

import support
import trigram_index as ti
import whoosh_trigram as wt

UNSURE = "Stop my alarms met water"
ENGLISH = [f"Where is the nearest railway station, please? I have {n} bags." for n in range(60)]


@pytest.fixture(scope="module")
def first():
    language, confidence = ti.detect(UNSURE)
    assert language != "en"
    assert confidence < 0.99
    return language


def own_index(folder, stored=True, unsure=None, **options):
    schema = fields.Schema(
        id=fields.ID(stored=True, unique=True),
        body=wt.TaggedText(stored=stored, vector=True),
        secret=fields.KEYWORD,
        size=fields.NUMERIC(sortable=True),
    )
    ix = wt.create_in(folder, schema, **options)
    with ix.writer() as writer:
        writer.add_document(id="gone", body="Deleted soon", size=1)
        writer.add_document(id="unsure", body=UNSURE, secret="kept", size=7, **unsure or {})
        for number, text in enumerate(ENGLISH):
            writer.add_document(id=str(number), body=text, size=100 + number)
    writer = ix.writer()
    writer.delete_by_term("id", "gone")
    writer.commit(merge=False)
    return ix


def tags(ix, id="unsure"):
    with ix.searcher() as searcher:
        return wt.tags_of(searcher.document(id=id))


def everything(ix):
    with ix.searcher() as searcher:
        return list(searcher.reader().iter_docs())


def found(ix, text):
    with ix.searcher() as searcher:
        return [hit["id"] for hit in searcher.search(wt.QueryParser("body", ix.schema).parse(text))]


def test_the_language_changes_with_its_stems_and_rules_and_all_else_stays(tmp_path, first):
    rules = ti.Rules({"english": "language:en", "other": f"language:{first}", "halt": "stop"})
    ix = own_index(tmp_path, rules=rules, language_field="lang")
    before, generation = everything(ix), ix.latest_generation()
    assert found(ix, "alarming") == []

    report = wt.reclassify(ix)
    assert (report.language_moves, report.changed) == ({(first, "en"): 1}, 1)
    assert ix.latest_generation() == generation + 1
    assert (tags(ix).language, sorted(tags(ix).rules)) == ("en", ["english", "halt"])
    assert found(ix, "alarming") == ["unsure"]
    assert everything(ix)[1:] == before[1:]
    with ix.searcher() as searcher:
        assert [hit["id"] for hit in searcher.search(query.Term("secret", "kept"))] == ["unsure"]
        assert searcher.search(query.Every(), sortedby="size")[0]["id"] == "unsure"
    assert wt.check(tmp_path) == len(before)

    again = wt.reclassify(ix)
    assert (again.language_moves, again.changed) == (report.language_moves, 0)
    assert ix.latest_generation() == generation + 1

    assert wt.reclassify(ix, undo=True).language_moves == {("en", first): 1}
    assert everything(ix) == before
    assert found(ix, "alarming") == []


def test_a_rule_that_read_an_unstored_field_keeps_its_tag(tmp_path, first):
    schema = fields.Schema(
        id=fields.ID(stored=True), body=wt.TaggedText(stored=True), **{"from": fields.ID}
    )
    rules = ti.Rules({"ana": "from:ana", "english": "language:en"})
    ix = wt.create_in(tmp_path, schema, rules=rules)
    with ix.writer() as writer:
        writer.add_document(id="unsure", body=UNSURE, **{"from": "ana@example.org"})
        for number, text in enumerate(ENGLISH):
            writer.add_document(id=str(number), body=text)
    assert tags(ix).rules == ["ana"]
    wt.reclassify(ix)
    assert (tags(ix).language, sorted(tags(ix).rules)) == ("en", ["ana", "english"])
    wt.reclassify(ix, undo=True)
    assert (tags(ix).language, tags(ix).rules) == (first, ["ana"])


def test_a_rule_on_a_field_of_files_keeps_its_tag(tmp_path, first):
    rows = [{"id": str(n), "text": text} for n, text in enumerate([UNSURE, *ENGLISH])]
    (source := tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    wt.index_sources(tmp_path / "ix", [source], rules=ti.Rules({"texts": "type:jsonl"}))
    ix = wt.open_dir(tmp_path / "ix")
    assert (tags(ix, "0").language, tags(ix, "0").rules) == (first, ["texts"])
    wt.reclassify(ix)
    assert (tags(ix, "0").language, tags(ix, "0").rules) == ("en", ["texts"])


def test_a_dry_run_reports_the_same_and_writes_nothing(tmp_path, first):
    ix = own_index(tmp_path)
    files = sorted(tmp_path.iterdir())
    report = wt.reclassify(ix, dry_run=True)
    assert (tags(ix).language, sorted(tmp_path.iterdir())) == (first, files)
    assert report.as_dict() == wt.reclassify(ix).as_dict()


@pytest.mark.parametrize(
    "options",
    [
        {"stored": False},
        {"unsure": {"language": "de"}},
        {"unsure": {"_stored_body": UNSURE + " " + UNSURE}},
    ],
)
def test_a_supplied_language_or_a_text_that_is_not_stored_stays(tmp_path, options):
    ix = own_index(tmp_path, **options)
    before = everything(ix)
    assert wt.reclassify(ix).changed == 0
    assert everything(ix) == before


def test_only_the_chosen_languages_change(tmp_path):
    ix = own_index(tmp_path)
    assert wt.reclassify(ix, languages=["ja"]).changed == 0
    assert wt.reclassify(ix, languages=["en"]).changed == 1


def test_the_category_follows_and_a_correction_and_a_merge_keep_the_undo(tmp_path, first):
    texts = ["stop the alarms", "railway station bags"] * 3
    model = ti.train_model(texts, ["alarm", "travel"] * 3, languages=["en"] * 6)
    ix = own_index(tmp_path, model=model)
    before = tags(ix)
    wt.label(ix, {"unsure": ["mine"]})
    wt.reclassify(ix)
    assert (tags(ix).model, tags(ix).categories) == ("alarm", ["mine"])
    wt.label(ix, {"unsure": []}, clear=True)
    expected = ti.Tagger(model=model).tag(ti.Document("", UNSURE, language="en"))
    assert tags(ix).category_confidence == pytest.approx(expected.category_confidence, abs=0.01)
    ix.optimize()
    assert tags(ix).language == "en"
    wt.reclassify(ix, undo=True)
    assert tags(ix)[2:] == before[2:]
    assert tags(ix).language == first


def test_the_command_lists_it_and_indexing_again_keeps_it(tmp_path, first):
    def run(*words):
        done = support.run(*words, "--index", tmp_path / "ix")
        assert not done.status, done
        return done.out

    source = tmp_path / "texts.jsonl"
    rows = [{"id": str(n), "text": text} for n, text in enumerate([UNSURE, *ENGLISH, "Thank you"])]
    source.write_text("\n".join(map(json.dumps, rows[:-1])))
    run("index", str(source))
    assert [first, "en", "1"] in [line.split() for line in run("reclassify").splitlines()]
    run("index", str(source))
    source.write_text("\n".join(map(json.dumps, rows)))
    run("index", str(source))
    assert tags(wt.open_dir(tmp_path / "ix"), "0").language == "en"
    undone = json.loads(run("reclassify", "--undo", "--json"))
    assert undone["language_moves"] == [{"from": "en", "to": first, "count": 1}]
