import gzip
import shutil
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import trigram_index as ti
from support import SAMPLES, assert_refused, labelled_samples, run
from trigram_index.features.bags import bags_of
from trigram_index.text.words import fold, words_in

TEXTS, NAMES = ["dog horse cow", "knife spoon fork"], ["animal", "cutlery"]
FRENCH = {"dog": "chien", "horse": "cheval", "knife": "couteau", "spoon": "cuillère"}
ASKED = ["Un chien et un cheval", "Une cuillère et un couteau"]


def word_for_word(text):
    return "\n".join(" ".join(FRENCH.get(w, w) for w in line.split()) for line in text.split("\n"))


def test_naive_bayes_equals_scikit_learn(mail):
    texts, categories = labelled_samples()
    words = CountVectorizer(analyzer=lambda text: fold([text])[0].split(), binary=True)
    oracle = MultinomialNB().fit(words.fit_transform(texts), categories)
    asked = [one.text for one in mail if one.id.split("/")[-1][:2] in ("en", "fr", "de")]
    known = words.transform(asked)
    expected = np.where(known.getnnz(axis=1), oracle.predict(known), None).tolist()
    assert ti.NaiveBayes.train(texts, categories).classify_many(asked) == expected


@pytest.mark.parametrize(
    "options", [{}, {"method": "bayes"}, {"method": "bayes", "translate": "documents"}]
)
@pytest.mark.parametrize(
    "translators",
    [
        [ti.WordList("en", "fr", FRENCH.items())],
        [ti.WordList("fr", "en", zip(FRENCH.values(), FRENCH, strict=True))],
        [ti.FunctionTranslator("en", "fr", word_for_word)],
        [
            ti.WordList("en", "eo", [(word, f"{word}o") for word in FRENCH]),
            ti.WordList("eo", "fr", [(f"{word}o", own) for word, own in FRENCH.items()]),
        ],
    ],
    ids=["list", "reversed", "function", "pivot"],
)
def test_each_translator_serves_each_model(options, translators, tmp_path):
    model = ti.train_model(TEXTS, NAMES, languages="en", translators=translators, **options)
    model.save(tmp_path / "model")
    for one in model, ti.load_model(tmp_path / "model"):
        assert one.classify_many([*ASKED, "Rien du tout", ""], ["fr"] * 4) == [*NAMES, None, None]
        assert one.bridge("fr").startswith(translators[0].name)
        assert (one.bridge("en"), one.bridge("ig")) == ("own language", "shared words")


def test_a_translator_that_leads_nowhere_is_refused():
    with pytest.raises(ti.TrigramError, match="de-fr does not connect"):
        ti.train_model(TEXTS, NAMES, languages="en", translators=[ti.WordList("de", "fr", [])])


def test_freedict_files(tmp_path):
    entries = ["dog /dɔg/\n1. chien <m>, clébard (slang)\n", "knife\ncouteau\n"]
    (tmp_path / "d.dict.dz").write_bytes(
        gzip.compress("".join(e.ljust(63 - ("ɔ" in e) * 2) for e in entries).encode())
    )
    (tmp_path / "d.index").write_text("dog\tA\t/\nknife\t/\t/\n")
    pairs = ti.WordList.load(tmp_path / "d.index", "en", "fr").pairs
    assert pairs == [("dog", "chien"), ("dog", "clébard"), ("knife", "couteau")]


@pytest.mark.skipif(
    not shutil.which("apertium"), reason="Debian's apertium-eng-spa is not installed"
)
def test_apertium():
    spanish = ti.Apertium("en", "es")
    assert [text.lower() for text in spanish.translate(["The dog", "", "a knife"])][::2] == [
        "el perro",
        "un cuchillo",
    ]
    model = ti.CategoryModel.train(TEXTS, NAMES, languages="en", translators=[spanish])
    assert model.classify_many(["Mis caballos", "Mis cuchillos"], ["es", "es"]) == NAMES


@pytest.mark.parametrize(
    "saved",
    [
        "dog\tchien\nspoon\tcuillère\n".encode(),
        "\ufeffdog\tchien\r\n\r\nspoon\tcuillère\r\n".encode(),
        "dog\tchien\r\nspoon\tcuillère".encode("utf-16"),
        '# mine\n"dog";"chien"\n"spoon";"cuillère"\n'.encode(),
        gzip.compress("dog,chien\nspoon,cuillère\n".encode(), mtime=0),
    ],
)
def test_word_lists_as_people_save_them(saved, tmp_path):
    (tmp_path / "list").write_bytes(saved)
    pairs = ti.WordList.load(tmp_path / "list", "en", "fr").pairs
    assert pairs == [("dog", "chien"), ("spoon", "cuillère")]


@pytest.mark.parametrize(
    ("texts", "categories", "cause"),
    [
        (["a"], ["x", "y"], "1 texts but 2"),
        (["a", "b"], ["x", "x"], "two categories"),
        (["a", "b"], ["x", " "], "text 2 has no category"),
        (["", "!"], ["x", "y"], "no words"),
    ],
)
@pytest.mark.parametrize("method", ["default", "bayes"])
def test_bad_training_data(texts, categories, cause, method):
    with pytest.raises(ti.TrigramError, match=cause):
        ti.train_model(texts, categories, method)


def test_the_papers_method_from_the_command(tmp_path):
    train = ["train", SAMPLES / "training", "-o", tmp_path / "m", "--translate", "documents"]
    assert_refused(run(*train), "only for the method bayes")
    french = f"--dictionary=en-fr={SAMPLES}/dictionaries/en-fr.tsv"
    assert run(*train, "--method", "bayes", french).status == 0
    run("index", SAMPLES / "mail", "--index", tmp_path / "ix", "--model", tmp_path / "m")
    report = run(
        "reclassify", "--index", tmp_path / "ix", "--method", "unanimous", "--json"
    ).json()[0]
    assert (report["languages"]["fr"]["bridge"], report["languages"]["fr"]["documents"]) == (
        "word list",
        12,
    )


def test_ordinary_slips():
    french = ti.WordList("en", "fr", FRENCH)
    for given in french, iter([french]):
        model = ti.CategoryModel.train(TEXTS, NAMES, languages="en", translators=given)
        assert model.bridge("fr") == "word list and dictionary"
    with pytest.raises(TypeError, match="must be a str"):
        model.classify(None)
    with pytest.raises(TypeError, match="rules must be Rules"):
        ti.Tagger(model)


def test_letter_pairs_are_counted_however_many_there_are():
    codes = np.random.default_rng(0).integers(0x4E00, 0x4E00 + 900, 400_000)
    words = words_in(["", "".join(map(chr, codes)), "", "東", "京 a 都"])
    letters = [words.folded[n] for n in words.numbers[: len(codes)]]
    bags = bags_of(words)
    pairs = dict(zip(bags.words, bags.counts.sum(axis=0), strict=True))
    expected = Counter(map("".join, pairwise(letters)))
    assert {word: count for word, count in pairs.items() if len(word) == 2} == expected
