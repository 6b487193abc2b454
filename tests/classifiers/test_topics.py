"""Topics from unlabelled texts."""

import random
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import trigram_index as ti
from support import run, write_records
from trigram_index.classifiers import topics

WORDS = {
    "en": ("the and with", "doctor hospital patient disease medicine nurse blood fever",
           "orchestra concert violin piano singer melody choir guitar"),
    "de": ("der und mit", "Arzt Krankenhaus Patient Krankheit Medizin Blut Fieber Heilung",
           "Orchester Konzert Geige Klavier Sänger Melodie Chor Gitarre"),
    "ru": ("и это что", "врач больница пациент болезнь лекарство кровь лихорадка медсестра",
           "оркестр концерт скрипка пианино певец мелодия хор гитара"),
}  # fmt: skip
FOOTER = "This confidential message belongs to its lawful recipient, whose lawyer forbids copying"


def records(tail=lambda draw: ""):
    draw = random.Random(0)
    for code, (stop_words, *subjects) in WORDS.items():
        for number in range(40):
            words = " ".join(draw.sample(subjects[number % 2].split(), 4))
            yield {"text": f"{stop_words} {words}\n{tail(draw)}", "language": code}


def topics_of(found, model=None):
    texts, codes = ([one[key] for one in found] for key in ("text", "language"))
    model = model or ti.train_model(texts, languages=codes, topics=2)
    return model, model.classify_many(texts, codes)


@pytest.mark.parametrize(
    "tail",
    [
        lambda draw: "",
        lambda draw: FOOTER * (draw.random() < 0.5),
        lambda draw: " ".join(map(str, draw.sample(range(12), 9))) * (draw.random() < 0.5),
        lambda draw: (
            f"https://www.shop.example.org/wiki/page/view/latest/{draw.random()}"
            * (draw.random() < 0.5)
        ),
    ],
    ids=["plain", "boilerplate", "numbers", "links"],
)
def test_a_topic_is_a_subject_in_every_language(tail):
    model, found = topics_of(list(records(tail)))
    assert len(set(found[::2])) == len(set(found[1::2])) == 1 and len(set(found)) == 2
    for name, subject in zip(found, WORDS["en"][1:], strict=False):
        assert len(name.split()) == 3 and set(name.split()) <= set(subject.split())
    assert model.classify("Le médecin soigne une maladie à l'hôpital") == found[0]


def test_too_many_topics_all_have_words():
    model = ti.train_model([one["text"] for one in records()], topics=20)
    assert len(model.topics) > 10
    assert all(len(words.split()) >= 3 for words in model.topics.values())


def test_the_largest_topic_comes_first_and_has_only_telling_words():
    found = [one for number, one in enumerate(records()) if number % 4]
    for one in found:
        one["text"] = one["text"].replace("fever", "flu ox said whom")
    model, labels = topics_of(found)
    assert list(model.topics) == sorted(model.topics, key=labels.count, reverse=True)
    words = set(" ".join(model.topics.values()).split())
    assert "flu" in words and not words & {"ox", "said", "whom"}


def test_stop_words_and_words_of_one_text_are_no_features():
    texts = ["with zorblat quux", "with zorblat", "with wibble", "wibble", "frobnitz", "with it"]
    sizes = np.diff(topics._meanings(texts, ["en"] * len(texts)).indptr)
    assert sizes.clip(max=1).tolist() == [1, 1, 1, 1, 0, 0]


def test_the_main_direction_outweighs_the_others():
    points = np.random.default_rng(0).normal(size=(60, 8)).astype("f")
    points[::2, 0] += 20
    latent = topics._latent(sparse.csr_array(points), [np.arange(60)], 3)
    assert (latent[::2] @ latent[0]).min() > 0.8


def test_the_order_and_copies_change_nothing():
    found = list(records())
    assert topics_of(found)[0].to_bytes() == topics_of(found[::-1] + found[:9])[0].to_bytes()


def test_passages_in_another_language_make_no_topic():
    passages = [
        "Das ist aber nicht so, und wir haben es auch noch nicht mit ihm oder ihr",
        "Wir haben das aber auch nicht so, und es ist noch nicht bei ihm oder uns",
    ]
    found = [one for one in records() if one["language"] == "en"]
    for number, one in enumerate(found):
        one["text"] = (
            f"{one['text'] * 3}. {passages[number % 3 % 2]} {number}."
            if number % 4 < 2
            else one["text"]
        )
    labels = topics_of(found)[1]
    assert len(set(labels[::2])) == len(set(labels[1::2])) == 1 and len(set(labels)) == 2


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["a cat", "a dog"], {"topics": 2}, "at least 10 different documents"),
        (["red cat", "red dog", "big cat", "big dog"], {"topics": 2}, "and there are 4"),
        ([], {"topics": 2}, "there are 0"),
        (["a cat"], {"topics": 1}, "from 2 to 200"),
        (["a cat"], {"topics": 2, "categories": ["pets"]}, "unlabelled"),
        (["a cat"], {"topics": 2, "method": "bayes"}, "default method"),
    ],
)
def test_bad_requests(texts, options, message):
    with pytest.raises(ti.TrigramError, match=message):
        ti.train_model(texts, **options)


def test_the_command_and_its_descriptions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records(Path("r.jsonl"), *({**one, "category": "old"} for one in records()))
    train = "train", "r.jsonl", "--topics", "2", "-o", "m", "--write-descriptions", "t.toml"
    (summary,) = run(*train, "--json").json()
    for topic in summary["topics"]:
        assert topic["documents"] == 60 and topic["languages"] == {"en": 20, "de": 20, "ru": 20}
        assert len(topic["titles"]) == 3
    assert f"{topic['name']}: 60 documents" in run(*train).out
    described = ti.train_model(descriptions="t.toml", vectors=False)
    assert topics_of(list(records()), described)[1] == topics_of(list(records()))[1]
    Path("t.toml").write_text(Path("t.toml").read_text().replace(topic["name"], "mine", 1))
    assert "is not an unedited list" in run(*train).err
