"""Categories by word vectors, with the real pretrained model and model-written texts."""

import json
import pickle
import random
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trigram_index as ti
from support import SAMPLES, assert_refused, hub_failure, labelled_samples, run
from trigram_index.classifiers.batch import Documents
from trigram_index.classifiers.descriptions import load_descriptions
from trigram_index.embeddings import encoder as pretrained
from trigram_index.embeddings.word_vectors import WordVectors, split_words
from trigram_index.features.bags import bags_of
from trigram_index.features.prefix_keys import hashes_of
from trigram_index.language.common_words import common_words
from trigram_index.text.words import words_in

DESCRIPTIONS = {
    "health": "hospital doctor disease",
    "money": "banque économie marché",
    "sport": "футбол матч команда",
}
TEXTS = [
    ("sport", "en", "The striker scored twice in the cup final"),
    ("sport", "ja", "サッカーの試合で選手がゴールを決めた"),
    ("sport", "ko", "축구 경기에서 우리 팀이 이겼다"),
    ("sport", "am", "የእግር ኳስ ቡድኑ ጨዋታውን አሸነፈ"),
    ("money", "zh", "银行提高利率，股票市场下跌"),
    ("money", "ar", "رفع البنك أسعار الفائدة وتراجع الاقتصاد"),
    ("health", "th", "แพทย์รักษาผู้ป่วยในโรงพยาบาล"),
    ("health", "hi", "डॉक्टर ने अस्पताल में मरीज का इलाज किया"),
    ("health", "el", "Ο ΓΙΑΤΡΟΣ ΕΞΕΤΑΣΕ ΤΟΝ ΑΣΘΕΝΗ ΣΤΟ ΝΟΣΟΚΟΜΕΙΟ"),
]


def bags(*texts):
    return bags_of(words_in(texts))


@pytest.fixture(scope="module")
def vectors():
    if reason := hub_failure():
        pytest.skip(reason)
    return pretrained.pretrained_vectors()


@pytest.fixture(scope="module")
def described(vectors):
    return ti.CategoryModel.train(descriptions=DESCRIPTIONS, vectors=vectors)


@pytest.fixture(scope="module")
def labelled(vectors):
    return ti.CategoryModel.train(*labelled_samples(), vectors=vectors)


@pytest.mark.parametrize(("category", "language", "text"), TEXTS)
def test_descriptions_reach_every_script(described, category, language, text):
    assert described.classify(text, language) == category
    assert described.bridge(language).startswith("vectors")


def test_labels_reach_other_scripts(labelled):
    texts = ["Оркестр даёт концерт в театре", "我想申请旅游签证"]
    assert labelled.classify_many(texts) == ["culture", "visa"]
    bridges = [labelled.bridge(code) for code in ("en", "ru", "lg")]
    assert bridges == ["own language", "vectors and dictionary", "shared words (no vectors)"]


def test_a_described_category_needs_no_labels_beside_labelled_ones(vectors):
    model = ti.CategoryModel.train(
        *labelled_samples(), descriptions={"sport": "football match team"}, vectors=vectors
    )
    texts = [
        "Футбольная команда выиграла матч",
        "The team won the football match",
        "A tourist visa",
    ]
    assert model.classify_many(texts, min_category_confidence=0) == ["sport", "sport", "visa"]


def test_a_score_depends_on_nothing_but_the_document(labelled):
    texts = [text for _, _, text in TEXTS]
    together = Documents(["ja"] * len(texts), words_in(texts))
    alone = np.vstack([labelled.score_texts([text], ["ja"]) for text in texts])
    for _ in range(2):  # Scoring leaves the bags as they were.
        np.testing.assert_allclose(labelled.score_documents(together).scores, alone, atol=1e-5)


def test_translations_are_near_each_other(described):
    _, codes, texts = zip(*TEXTS, strict=True)
    points = described.points(Documents(codes, words_in(texts)))["vectors"]
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-5)
    nearest = (points @ points.T - np.eye(len(points))).argmax(axis=1)
    assert [TEXTS[row][0] for row in nearest] == [category for category, _, _ in TEXTS]


def test_no_words_give_no_category(described, labelled):
    for model in (described, labelled):
        assert model.classify_many(["", "?!", "12345"], min_category_confidence=0) == [None] * 3
        assert model.classify_many([]) == []


def test_the_command_saves_a_whole_model(vectors, tmp_path, monkeypatch):
    folder, path = pretrained.model_files()[0].parent, tmp_path / "topics.model"
    descriptions = SAMPLES / "descriptions.toml"
    done = run("train", "--descriptions", descriptions, "--vectors-from", folder, "-o", path)
    assert done.status == 0, done
    assert path.stat().st_size < 32e6
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert ti.load_model(path).classify("Оркестр даёт концерт") == "culture"
    index = tmp_path / "index"
    assert run("index", SAMPLES / "mail", "--index", index, "--model", path).status == 0
    assert run("reclassify", "--index", index).status == 0
    lines = run("export", "--index", index).out
    assert "culture" in lines
    assert "visa" in lines


def test_a_pickled_model_scores_alike(labelled):
    copy, texts = (
        pickle.loads(pickle.dumps(labelled)),
        Documents(["fr"] * 2, words_in(["A visa", "Un concert"])),
    )
    for ours, theirs in zip(
        labelled.score_documents(texts), copy.score_documents(texts), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "no category"), ("a = 1", "'a'"), ("a = ' '", "'a'"), ("a: words", "name = ")],
)
def test_bad_descriptions_are_named(tmp_path, text, words):
    (path := tmp_path / "topics.toml").write_text(text)
    assert_refused(run("train", "--descriptions", path, "-o", tmp_path / "m"), path, words)


def test_descriptions_as_windows_saves_them(tmp_path):
    (path := tmp_path / "topics.toml").write_bytes("\ufeff'é' = 'été'\r\nb = 'x'\r\n".encode())
    assert load_descriptions(path) == {"é": "été", "b": "x"}


def test_a_missing_model_says_what_to_do(tmp_path, monkeypatch):
    def train(*options):
        return run("train", SAMPLES / "training", *options, "-o", tmp_path / "m")

    def offline(*_, **__):
        raise OSError("no network")

    assert_refused(train("--vectors-from", tmp_path), "tokenizer.json and model.safetensors")
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"type": "WordPiece"}}))
    (tmp_path / "model.safetensors").write_text("")
    assert_refused(train("--vectors-from", tmp_path), "Unigram", "WordPiece")
    assert_refused(train("--vectors", "--method", "bayes"), "default method")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert_refused(train("--vectors-from", "some/model"), "no network", "--vectors-from DIR")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert_refused(train("--vectors"), "huggingface_hub is not installed", "[vectors] extra")


def small_vocabulary(scores):
    """Its vectors, and each piece by its number."""
    pieces = list(scores)
    vectors = WordVectors.of(
        pieces, np.array([*scores.values()], "f"), np.eye(len(pieces), dtype="f")
    )
    keys = hashes_of([piece.replace("▁", " ") for piece in pieces])
    return vectors, [pieces[number] for number in keys.argsort()]


@given(
    st.dictionaries(st.from_regex("▁?[ab]{1,4}", fullmatch=True), st.integers(-9, -1)),
    st.text("ab", min_size=1, max_size=9),
)
def test_viterbi_finds_the_likeliest_split(longer, word):
    scores = {"a": -5, "b": -5, "▁a": -5, "▁b": -5} | longer
    vectors, pieces = small_vocabulary(scores)

    def best(rest):
        splits = (scores[one] + best(rest[len(one) :]) for one in scores if rest.startswith(one))
        return max(splits) if rest else 0

    split = [pieces[number] for number in split_words(vectors._tokenizer, [word]).indices[::-1]]
    assert "".join(split) == f"▁{word}"
    assert split == [f"▁{word}"] or sum(map(scores.get, split)) == best(f"▁{word}")


def test_unspaced_text_is_covered_longest_piece_first():
    vectors, pieces = small_vocabulary(
        dict.fromkeys(["東京都", "東京", "京都", "都", "の", "京"], -5)
    )
    rows = vectors._unspaced.counts(bags("東京都の京都", "東京、都")).toarray()
    assert [+Counter(dict(zip(pieces, row, strict=True))) for row in rows] == [
        {"東京都": 1, "の": 1, "京都": 1},
        {"東京": 1, "都": 1},
    ]


def test_a_word_that_no_piece_starts_keeps_its_letters():
    pieces, rows = ["\u2581", "ዮ", "ሐን", "ስ"], np.eye(4, 8, dtype=np.float32)
    vectors = WordVectors.of(pieces, np.full(4, -9, np.float32), rows)
    assert split_words(vectors._tokenizer, ["ዮሐንስ"]).sum() == 3


def test_texts_with_no_topic_share_no_direction():
    """Amharic's did, by over a half, and that outweighed what each text said."""
    vectors, draw = pretrained.pretrained_vectors(), random.Random(0)
    words = common_words("am")[0]
    weights = [rank**-0.8 for rank in range(4, len(words) + 4)]
    texts = [" ".join(draw.choices(words, weights, k=300)) for _ in range(30)]
    assert np.linalg.norm(vectors.embed(bags_of(words_in(texts)), "am").mean(axis=0)) < 0.4
