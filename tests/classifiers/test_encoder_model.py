"""The category model that runs the encoder, and its second stage."""

import pickle
from itertools import permutations
from unittest import mock

import numpy as np
import pytest

import trigram_index as ti
from support import hub_failure
from trigram_index.classifiers.batch import DocumentBatch, Documents
from trigram_index.embeddings.encoder import Encoder
from trigram_index.reclassification import neighbors
from trigram_index.tagging.methods import model_from_bytes

TOPICS = {"weather": "weather forecast", "music": "play a song", "food": "book a restaurant"}
TEXTS = [
    "Brauche ich morgen einen Regenschirm?",
    "Включи что-нибудь из Битлз",
    "我想订一张晚餐的桌子",
]
LANGUAGES = ["de", "ru", "zh"]


@pytest.fixture(scope="module")
def described():
    return ti.train_model(descriptions=TOPICS, encoder=True)


def test_descriptions_reach_other_languages(described):
    assert described.classify_many(TEXTS, LANGUAGES) == [*TOPICS]
    assert [tags.model for tags in ti.Tagger(model=described).tag_many(TEXTS)] == [*TOPICS]
    assert described.classify(TEXTS[0]) == "weather"
    assert described.classify_many(["", "?!"]) == [None, None]
    assert described.score_texts(TEXTS, LANGUAGES).argmax(axis=1).tolist() == [2, 1, 0]


def test_labels_reach_other_languages():
    texts = ["Will it rain today?", "Put on some rock music", "Reserve a table for dinner"]
    model = ti.train_model(texts, [*TOPICS], languages="en", encoder=True)
    assert model.classify_many(TEXTS, LANGUAGES) == [*TOPICS]


def test_a_language_that_the_encoder_lacks_does_without_it(described):
    text = ["የአየር ሁኔታ ትንበያ ዝናብ"]
    assert not described.text_encoder.encode(text, ["am"]).any()
    assert "encoder" in described.bridge("de") and "encoder" not in described.bridge("am")
    by_vectors = ti.train_model(descriptions=TOPICS).score_texts(text, ["am"])
    assert described.score_texts(text, ["am"]) == pytest.approx(by_vectors)


def test_each_category_needs_a_text_that_the_encoder_can_read(described):
    texts, options = ["Will it rain?", "ዝናብ ሙዚቃ"], {"languages": ["en", "am"]}
    with pytest.raises(ti.TrigramError, match="'music' has no text in a language that the encoder"):
        encoder = described.text_encoder.load()
        ti.CategoryModel.train(texts, ["weather", "music"], encoder=encoder, **options)


def test_words_and_encodings_score_as_the_text_does_with_no_encoder(described):
    batch = DocumentBatch(described, keep_words=True)
    texts = [(text, "Hallo") for text in TEXTS]
    ti.Tagger(model=described).read(texts, LANGUAGES, [()] * 3, [()] * 3, batch)
    assert batch.encodings.shape == (3, 384) and batch.encodings.dtype == np.int8
    titled = [f"Hallo\n{text}" for text in TEXTS]
    stored = Documents(LANGUAGES, batch.documents.words, batch.encodings)
    loaded = model_from_bytes(described.packed, encoder=mock.Mock(side_effect=AssertionError))
    scores = loaded.score_documents(stored).scores
    assert scores == pytest.approx(described.score_texts(titled, LANGUAGES), abs=1e-4)


def test_a_file_finds_its_encoder_and_a_given_one_travels_to_workers(described, tmp_path):
    described.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < len(described.text_encoder.load().data) / 3
    assert ti.load_model(tmp_path / "model").classify_many(TEXTS) == [*TOPICS]
    given = model_from_bytes(described.packed, encoder=described.text_encoder.load())
    with mock.patch.object(Encoder, "pretrained", side_effect=AssertionError):
        assert pickle.loads(pickle.dumps(given)).classify_many(TEXTS) == [*TOPICS]


def test_another_revision_is_refused(described):
    other = Encoder(described.text_encoder.load().data)
    other.revision = "other"
    with pytest.raises(ti.TrigramError, match="train the model again"):
        model_from_bytes(described.packed, encoder=other).classify(TEXTS[0])


def test_corrections_teach_another_language_and_are_held_out(described):
    forms = [
        "Wie wird das Wetter in {} Tagen?", "Wecke mich um {} Uhr auf",
        "Какая будет погода через {} дней?",
        "Разбуди меня в {} часов", "Закажи столик на {} человек",
    ]  # fmt: skip
    texts = [form.format(number) for form in forms for number in range(5, 15)]
    supplied = ["weather"] * 10 + ["food"] * 10 + [None] * 30
    codes = ["de"] * 20 + ["ru"] * 30
    before = ti.reclassify(texts, described, text_languages=codes)[0]
    last, report = ti.reclassify(texts, described, text_languages=codes, supplied=supplied)
    assert before[30:40].count("food") < 5 < last[30:40].count("food")
    assert last[40:] == ["food"] * 10
    assert report.held_out[:2] == (20, 1.0)
    assert "not drawn at random" in report.as_dict()["held_out"]["note"]
    fewer = ti.reclassify(texts, described, supplied=[None, *supplied[1:]])[1]
    assert fewer.held_out is None


def test_held_out_corrections_are_really_hidden():
    model = ti.train_model(["rain and wind", "song and guitar"], ["a", "b"], languages="en")
    texts = [f"rain and wind {''.join(word)}" for word in permutations("bcdfgh")][::3][:200]
    supplied = [None] * 180 + ["b"] * 20
    report = ti.reclassify(texts, model, text_languages="en", supplied=supplied)[1]
    assert report.held_out[:2] == (20, 0.0)


@pytest.mark.parametrize("most_compared", [100, 4])
def test_neighbors_are_the_nearest_others(most_compared, monkeypatch):
    monkeypatch.setattr(neighbors, "_MOST_COMPARED", most_compared)
    vectors = np.repeat(np.eye(2, dtype="f"), 4, axis=0)
    for row, found in enumerate(neighbors.cosine_neighbors(vectors, 7)[0]):
        others = found[found >= 0]
        assert len(others) and row not in others and (others // 4 == row // 4).all()


def test_the_encoder_agrees_with_the_reference_implementation():
    """The figures are from `tokenizers` and `transformers`, in float32."""
    if hub_failure():
        pytest.skip(hub_failure())
    encoder, texts = Encoder.pretrained(), ["passport", "Где находится вокзал?"]
    assert encoder.tokenizer.split(texts) == [[452, 10033], [105267, 46627, 192771, 32]]
    expected = [
        [0.26, 0.48, -0.14, -0.73, 0.81, 0.32, 0.56, 0.11],
        [0.31, -0.29, -0.02, -0.04, 0.27, 0.24, 0.0, -0.17],
    ]
    for vector, start in zip(encoder.encode(texts), expected, strict=True):
        assert vector[:8].tolist() == pytest.approx(start, abs=0.05)
