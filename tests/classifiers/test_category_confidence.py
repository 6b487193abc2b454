"""Confidence, off-topic text, weighty words, and the limits on training."""

import csv
from pathlib import Path

import numpy as np
import pytest

import trigram_index as ti
from trigram_index.classifiers import batch
from trigram_index.classifiers.predictions import calibrate, softmax
from trigram_index.text.words import words_in

SAMPLES = Path(__file__).parents[2] / "samples"
CAKE = (
    "Preheat the oven and grease a round tin. Cream the butter with sugar until pale, beat in "
    "three eggs, then fold in flour, cocoa and baking powder. Pour the batter into the tin and "
    "bake until a skewer comes out clean. Cool on a rack, then spread with whipped cream."
)


@pytest.fixture(scope="module")
def model():
    documents = list(ti.read_documents(SAMPLES / "training"))
    labels = [Path(one.id).parent.name for one in documents]
    return ti.CategoryModel.train([one.text for one in documents], labels)


def test_off_topic_text_gets_no_category_unless_a_guess_is_asked_for(model):
    for one in model, ti.CategoryModel.from_bytes(model.to_bytes()):
        assert one.classify(CAKE) is None
        assert one.classify_many([CAKE]) == [None]
        assert one.classify(CAKE, min_category_confidence=0) in one.categories
        assert one.classify("I lost my passport") == "citizen"
    assert ti.Tagger(model=model).tag(CAKE).category_confidence is None


def test_a_least_confidence_drops_exactly_the_less_sure(model):
    documents = list(ti.read_documents(SAMPLES / "mail"))
    tags = ti.Tagger(model=model).tag_many(documents)
    expected = [
        one.model if one.model and one.category_confidence >= 0.95 else None for one in tags
    ]
    strict = ti.Tagger(model=model, min_category_confidence=0.95).tag_many(documents)
    assert [one.model for one in strict] == expected
    assert 0 < expected.count(None) < len(expected)
    with pytest.raises(ti.TrigramError, match="from 0 to 1"):
        model.classify("visa", min_category_confidence=90)


def test_the_fitted_factor_is_the_one_that_made_the_labels():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(4000, 4))
    members = generator.multinomial(1, softmax(3 * scores))
    assert calibrate(scores, members > 0, False).factor == pytest.approx(3, rel=0.15)


def test_the_fitted_offsets_are_those_that_made_several_labels():
    generator, offsets = np.random.default_rng(0), [-3.0, 0.0, 1.0]
    scores = generator.normal(size=(4000, 3))
    chances = 1 / (1 + np.exp(-3 * scores - offsets))
    fitted = calibrate(scores, generator.random(scores.shape) < chances, True)
    assert fitted.offsets == pytest.approx(offsets, abs=0.3)
    assert fitted.probabilities(scores) == pytest.approx(chances, abs=0.06)


def test_one_label_is_calibrated_on_the_best_category_alone():
    """The best of these is right half the time, and the worst has the rest."""
    scores, members = np.tile([1.0, 0.8, 0], (400, 1)), np.eye(3, dtype=bool)[[0, 2] * 200]
    best = calibrate(scores, members, False).probabilities(scores)[0, 0]
    assert best == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("language", "head", "factor"), [("en", "own", 1), ("fr", "shared", 1.2)])
def test_only_translated_scores_are_stretched(model, language, head, factor):
    documents = batch.Documents([language], words_in(["visa concert"]))
    scores, probabilities, _ = model.score_documents(documents)
    fitted = model._settings.calibrations[head].factor
    assert probabilities == pytest.approx(softmax(factor * fitted * scores), abs=1e-4)


def test_weighty_words_come_heaviest_first(model):
    words = model.weighty_words("Our orchestra needs a visa for its concert", "en", "culture")
    assert {"orchestra", "concert"} <= dict(words).keys()
    assert words == sorted(words, key=lambda pair: -pair[1])
    assert "visa" not in dict(words)


def test_documents_are_scored_in_runs(model, monkeypatch):
    texts = [one.text for one in ti.read_documents(SAMPLES / "mail")]
    whole = model.classify_many(texts)
    monkeypatch.setattr(batch, "_SCORES_AT_ONCE", 28)
    assert model.classify_many(texts) == whole == list(map(model.classify, texts))


def test_too_many_categories_are_refused():
    names = [f"topic{number}" for number in range(10_000)]
    with pytest.raises(ti.TrigramError, match="at most 2,000 categories"):
        ti.CategoryModel.train(names, names)


def test_a_translated_language_may_first_appear_late_in_a_batch():
    french = ti.WordList("en", "fr", [("holiday", "vacances")])
    model = ti.CategoryModel.train(
        ["visa holiday", "orchestra concert"], "vc", languages="en", translators=[french]
    )
    texts = ["concert " * 40_000, "visa " * 40_000, "vacances", "concert " * 40_000]
    assert model.classify_many(texts, ["en", "de", "fr", "en"]) == ["c", "v", "v", "c"]


def test_the_runner_up_is_the_best_category_that_the_model_did_not_give(model, tmp_path):
    visa, concert = "I need a tourist visa for my passport", "The orchestra gives a concert"
    rows = [f"{visa},", f"{concert},", f"{visa},culture", "?!,"]
    (tmp_path / "in.csv").write_text("\n".join(["text,given", *rows]))
    options = ti.ReadOptions(category_column="given")
    ti.tag_table(tmp_path / "in.csv", tmp_path / "out.csv", ti.Tagger(model=model), options)
    with open(tmp_path / "out.csv", encoding="utf-8-sig") as file:
        found = [(row["category"], row["runner_up"]) for row in csv.DictReader(file)]
    scores = model.score_texts([visa, concert], ["en"] * 2)
    best = [tuple(model.categories[n] for n in np.argsort(-row)[:2]) for row in scores]
    # A supplied category has none, nor has a text that gives no evidence.
    assert found == [*best, ("culture", ""), ("", "")]
