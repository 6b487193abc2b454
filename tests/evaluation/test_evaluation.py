import pytest
from lxml import html
from sklearn import metrics

import trigram_index as ti
from support import assert_refused, run, write_records
from trigram_index.reclassification.report import Decision, Report

RULES = {"a": "alpha", "b": "beta", "unlabelled": "gamma"}
PAIRS = [("alpha", "a"), ("alpha gamma", "a"), ("beta", "a"), ("beta", "b"), ("delta", "b")]


def test_scores_equal_scikit_learn():
    documents = [ti.Document(text, text, categories=[name]) for text, name in PAIRS]
    scores = ti.evaluate(documents, ti.Tagger(ti.Rules(RULES)))["category"]
    expected, found = [name for _, name in PAIRS], ["a", "a", "b", "b", "(none)"]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        expected, found, labels=["a", "b"]
    )
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(expected, found))
    assert [own.precision for own in scores.labels.values()] == pytest.approx(precision)
    assert [own.recall for own in scores.labels.values()] == pytest.approx(recall)
    assert [own.f1 for own in scores.labels.values()] == pytest.approx(f1)
    assert scores.confusion == {"a": {"a": 2, "b": 1}, "b": {"(none)": 1, "b": 1}}
    assert [one.id for one in scores.misjudged] == ["beta", "delta"]


def test_several_labels_or_none_score_as_in_scikit_learn(tmp_path):
    rows = [("alpha beta", ["A", "b"]), ("alpha", ["A", "b"]), ("beta", []), ("delta", [])]
    records = [{"text": text, "category": names} for text, names in [*rows, ("alpha", "")]]
    (tmp_path / "rules.toml").write_text("a = 'alpha'\nb = 'beta'")
    source = write_records(tmp_path / "r.jsonl", *records)
    command = "evaluate", source, "--rules", tmp_path / "rules.toml"
    truth = [[1, 1], [1, 1], [0, 0], [0, 0]], [[1, 1], [1, 0], [0, 1], [0, 0]]
    scores = run(*command, "--json").json()[0]["category"]
    assert scores["micro_f1"] == pytest.approx(metrics.f1_score(*truth, average="micro"))
    f1 = dict(zip("ab", metrics.f1_score(*truth, average=None), strict=True))
    assert {name: one["f1"] for name, one in scores["labels"].items()} == pytest.approx(f1)
    for options in ([], ["--html", "-"]):
        assert "50.0% of 4 right, micro-F1 75.0%" in run(*command, *options).out


def test_an_empty_list_is_unlabelled_among_single_labels():
    documents = [ti.Document("", "alpha", categories=names) for names in (["a", "A"], [])]
    scores = ti.evaluate(documents, ti.Tagger(ti.Rules(RULES)))["category"]
    assert scores.headline == "100.0% of 1 right"


def test_answers_take_the_models_names(tmp_path, model):
    (tmp_path / "r.csv").write_text('text,category\nA visa,"VISA, Culture"\nA meal,"Food, drink"')
    scores = ti.evaluate(ti.read_answers(tmp_path / "r.csv"), ti.Tagger(model=model))["category"]
    assert [one.expected for one in scores.judgements] == [{"visa", "culture"}, {"Food, drink"}]


def test_reclassify_scores_the_decisions_and_hides_the_answers(monkeypatch, model):
    def moving_the_first(job, groups, report, **options):
        assert all(one.free.all() for one in groups)
        decision = Decision(0, "en", "visa", "culture", [], [], 0.9, others={"other": 0.6})
        return Report("learn", decisions={0: decision})

    monkeypatch.setattr("trigram_index.tagging.tables.Job.run", moving_the_first)
    documents = [ti.Document("", "I need a tourist visa", categories=["visa"])] * 2
    tagger = ti.Tagger(model=model, min_category_confidence=0)
    scores = ti.evaluate(documents, tagger, reclassify=True)["category"]
    assert [one.found for one in scores.judgements] == [{"culture", "other"}, {"visa"}]


def test_the_answers_are_hidden_and_the_report_holds_only_text(tmp_path):
    records = write_records(
        tmp_path / "r.jsonl",
        {"id": "<script>x</script>", "text": "Wo ist der <img src=x> Bahnhof?", "language": "en"},
        {"text": "Where is the station, please?", "language": "eng"},
    )
    done = run("evaluate", records, "--html", tmp_path / "report.html")
    assert "language: 50.0% of 2 right" in done.out
    page = html.parse(tmp_path / "report.html").getroot()
    assert "<script>x</script>" in page.text_content()
    assert page.xpath("//svg") and not page.xpath("//script | //*[@src or @href]")


def test_nothing_to_score(tmp_path):
    assert_refused(run("evaluate", write_records(tmp_path / "r.jsonl", {"text": "x"})), "nothing")


def test_rules_that_match_no_label_are_named(tmp_path):
    records = write_records(tmp_path / "r.jsonl", {"text": "An urgent visa", "category": "visa"})
    (tmp_path / "rules.toml").write_text("visa = 'visa'\nurgent = 'urgent'")
    command = "evaluate", records, "--rules", tmp_path / "rules.toml"
    assert "category: 100.0% of 1 right" in run(*command).out
    for options in ([], ["--html", "-"]):
        assert "has their name as a category: urgent" in run(*command, *options).out
    assert '"unscored_rules": ["urgent"]' in run(*command, "--json").out


def test_the_report_names_its_inputs_and_groups_mistakes(tmp_path):
    records = write_records(
        tmp_path / "r.jsonl",
        *({"text": "alpha", "title": f"Title {name}", "category": name} for name in "bcac"),
    )
    (tmp_path / "rules.toml").write_text("a = 'alpha'")
    command = "evaluate", records, "--rules", tmp_path / "rules.toml"
    page = html.fromstring(run(*command, "--html", "-").out)
    for text in page.text_content(), run(*command).out:
        assert all(part in text for part in ("r.jsonl", "rules.toml", "Title b", "the share"))
    groups = [one.text_content() for one in page.xpath("//summary")]
    assert groups == ["c: 2 of 2 misjudged", "b: 1 of 1 misjudged"]


@pytest.mark.parametrize(("labels", "shown"), [(60, 60), (200, 150)])
def test_a_matrix_is_never_cut_in_silence(tmp_path, labels, shown):
    rows = ({"text": f"w{(n + 1) % labels}x", "category": f"c{n}"} for n in range(labels))
    (tmp_path / "rules.toml").write_text("\n".join(f"c{n} = 'w{n}x'" for n in range(labels)))
    records = write_records(tmp_path / "r.jsonl", *rows)
    command = "evaluate", records, "--rules", tmp_path / "rules.toml"
    page = html.fromstring(run(*command, "--html", "-").out)
    assert len(page.xpath("//table[@class='matrix']//th")) == shown + 1
    assert (f"most confused of {labels}" in page.text_content()) == (shown < labels)
    assert f"20 most confused of {labels} labels" in run(*command).out
