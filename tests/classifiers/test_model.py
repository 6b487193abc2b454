"""The default model on small, model-written sets, and its solver."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

import trigram_index as ti
from trigram_index.classifiers import heads as svm

BILLS = [
    "The March invoice is enclosed; kindly pay the amount this week.",
    "Payment of your last invoice is late.",
    "Your card was charged twice, so we will refund the amount.",
    "Here is the bill for the gas that you used.",
    "The total on the invoice includes tax, and is due soon.",
]
TRIPS = [
    "The flight departs from gate two, and boarding is at ten.",
    "A hotel room is booked for the weekend.",
    "We confirm your train ticket and your seat.",
    "Print the boarding pass when you check in for the flight.",
    "A shuttle runs between the airport and the hotel.",
]
TEXTS, NAMES = BILLS + TRIPS, ["bill"] * 5 + ["trip"] * 5


def labels(model, *texts):
    return [sorted(one.categories) for one in ti.Tagger(model=model).tag_many(texts)]


@pytest.mark.parametrize("copies", [1, 8])
def test_stop_words_are_no_evidence_and_repeated_rows_change_nothing(copies):
    model = ti.train_model(TEXTS * copies, NAMES * copies)
    asked = "The cat is on the sofa.", "The and is of.", "A refund, sadly, never reached my aunt."
    assert labels(model, *asked) == [[], [], ["bill"]]


def test_a_rare_category_is_on_topic():
    bills = [f"{text} Number {n}." for n in range(20) for text in BILLS]
    model = ti.train_model(bills + TRIPS, ["bill"] * 100 + NAMES[5:])
    assert model.classify("Is my hotel near the airport?") == "trip"


def test_a_stop_word_counts_for_less_unless_it_is_a_whole_text():
    rows = {"hi": "greet", "hello": "greet", "wifi not working": "net", "router is off": "net"}
    rows |= {"line is noisy": "phone", "it is silent": "phone", "no": "refuse"}
    model = ti.train_model(rows, rows.values(), languages="en")
    assert model.classify_many(["hi", "no", "is it my wifi"]) == ["greet", "refuse", "net"]


def test_pairs_of_words_carry_negation():
    rows = [
        (f"The {thing} was {negation}{word}.", "praise" if good == (not negation) else "complaint")
        for thing in ("room", "meal", "view")
        for word, good in [("good", True), ("clean", True), ("bad", False), ("dirty", False)]
        for negation in ("", "not ")
    ]
    model = ti.train_model(*zip(*rows, strict=True))
    assert model.classify_many(["The bed was not bad.", "The bed was not clean."]) == [
        "praise",
        "complaint",
    ]


def test_spellings_of_a_name_are_one_category():
    names = ["Bill", "bill", "bill", "BILL", "bill ", "Café", "Café", "Cafe\u0301", "café", "Café"]
    assert ti.train_model(TEXTS, names).categories == ["Café", "bill"]


def test_english_labels_reach_other_scripts():
    model = ti.train_model(TEXTS, NAMES)
    asked = "Die Rechnung ist noch offen.", "Мы ждём рейс в аэропорту.", "我们在酒店订了房间。"
    assert labels(model, *asked) == [["bill"], ["trip"], ["trip"]]
    assert model.bridge("ru") == "dictionary"


def test_a_related_word_counts():
    model = ti.train_model(["a fast car", "a sick doctor"], ["road", "health"], languages="en")
    guesses = model.classify_many(
        ["automobile", "physician"], ["en"] * 2, min_category_confidence=0
    )
    assert guesses == ["road", "health"]


def test_several_labels_or_none():
    both = [f"{bill} {trip}" for bill, trip in zip(BILLS, TRIPS, strict=True)]
    others = ["Thanks a lot.", "See you soon."]
    model = ti.train_model(TEXTS + both + others, [*NAMES, *[["bill", "trip"]] * 5, [], []])
    asked = "Kindly pay the invoice for the flight and the hotel room.", "The payment is late."
    assert labels(model, *asked, "Thanks a lot.") == [["bill", "trip"], ["bill"], []]
    assert model.several_labels and not ti.train_model(TEXTS, NAMES).several_labels


def test_descriptions_refuse_other_topics_and_take_a_related_word():
    described = {"road": "car driver traffic", "health": "doctor hospital illness"}
    model = ti.train_model(descriptions=described, vectors=False)
    assert model.classify_many(["The physician came.", "Bake the cake."]) == ["health", None]


def test_the_solver_agrees_with_liblinear():
    generator = np.random.default_rng(0)
    matrix = sparse.csr_array(sparse.random(200, 50, 0.1, dtype="f", random_state=0))
    classes = (matrix @ generator.normal(size=(50, 3))).argmax(axis=1)
    weights = svm.fit(matrix, np.eye(3, dtype=bool)[classes], np.ones(200, "f"))
    expected = LinearSVC(fit_intercept=False).fit(matrix, classes).coef_.T
    np.testing.assert_allclose(weights, expected, atol=0.05)


def targets_of(classes):
    return svm.Targets(np.eye(2, dtype=bool)[classes], np.ones(len(classes), "f"), several=False)


def test_vectors_are_centred_between_the_categories_whatever_their_sizes():
    classes = [0] * 9 + [1] * 3
    arrays, _ = svm.fit_dense(
        "v", np.eye(2, dtype="f")[classes], targets_of(classes), svm.Solver(1)
    )
    assert arrays["v.centre"] == pytest.approx([0.5, 0.5])


def test_naive_bayes_takes_its_share_of_the_weights_at_their_scale():
    counts = np.array([[3, 1, 0], [2, 0, 1], [0, 1, 4], [1, 1, 2]] * 2, "f")
    matrix, targets = sparse.csr_array(counts), targets_of([0, 0, 1, 1] * 2)
    plain, bayes = (svm._fit(matrix, targets, svm.Solver(1, bayes=one))[0] for one in (0, 1))
    # Each category's shares of its words, beside a third for each, with a smoothing of 30.
    expected = np.log1p(np.array([[5, 1, 1], [1, 2, 6]]).T / [7, 9] * 3 / 30)
    expected -= expected.mean(axis=1, keepdims=True)
    expected *= (counts @ plain).std(axis=1).mean() / (counts @ expected).std(axis=1).mean()
    assert bayes == pytest.approx(expected, rel=1e-3)


def test_a_feature_brings_its_relatives_and_those_that_share_one(monkeypatch):
    related = sparse.csr_array(([0.5, 0.5], ([0, 2], [1, 1])), (4, 4), "f")  # 10 → 20 ← 30
    monkeypatch.setattr(svm, "related_features", lambda: (np.array([10, 20, 30, 40]), related))
    counts = sparse.csr_array(np.ones((1, 1), "f"))
    assert svm._with_relatives(np.array([10]), counts, 9)[0].tolist() == [10, 20, 30]
    assert svm._with_relatives(np.array([10]), counts, 3)[0].tolist() == [10, 20]
