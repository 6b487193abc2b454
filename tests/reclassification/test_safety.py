"""Reclassification of seeded, made-up collections: what it may lose, learns and says."""

import random
from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import trigram_index as ti
from trigram_index.classifiers import batch
from trigram_index.classifiers.classifier import WordClassifier
from trigram_index.classifiers.predictions import Predictions
from trigram_index.features.bags import bags_of
from trigram_index.reclassification import evidence, self_training


def word(*numbers):
    return "".join("bdfgl"[n // 5] + "aeiou"[n % 5] for n in numbers)


class Cues(WordClassifier):
    """Knows one cue for each category. A text's vector counts its markers, in any language."""

    def __init__(self, count, factor=1):
        self.factor = factor
        self.categories = [f"c{n}" for n in range(count)]
        self.cues = {self.cue(n): n for n in range(count)}

    @staticmethod
    def cue(number):
        return word(24, *divmod(number, 25))

    def _score(self, documents, language):
        bags = bags_of(documents.words)
        weights = np.zeros((len(bags.words), len(self.categories)))
        for row, known in enumerate(bags.words):
            if known in self.cues:
                weights[row, self.cues[known]] = 1
        on_topic = bags.counts @ np.array([one == "recipe" for one in bags.words], float) == 0
        return Predictions.of(self.factor * bags.counts @ weights)._replace(on_topic=on_topic)


class CuesAndVectors(Cues):
    vectors = True

    def bridge(self, language):
        return "vectors"

    def points(self, documents):
        bags = bags_of(documents.words)
        markers = [[one == "marker", one == "other"] for one in bags.words]
        return {"vectors": bags.counts @ np.array(markers, np.float32).reshape(-1, 2)}


def collection(sizes, seed, noise=1.0):
    """Each category has four subtopics, and each subtopic misleads the model in its own way."""
    draw, texts, truth = random.Random(seed), [], []
    for category, size in enumerate(sizes):
        lures = [draw.randrange(len(sizes)) for _ in range(4)]
        high, low = divmod(category, 25)
        for _ in range(size):
            topic = draw.randrange(4)
            words = [word(high, low, draw.randrange(25)) for _ in range(12)]
            words += [word(4 + 4 * topic + high, low, draw.randrange(25)) for _ in range(12)]
            weights = [3, noise, *[4 * noise / len(sizes)] * len(sizes)]
            cues = draw.choices([category, lures[topic], *range(len(sizes))], weights, k=5)
            texts.append(" ".join(words + [Cues.cue(cue) for cue in cues]))
            truth.append(f"c{category}")
    return texts, np.array(truth, object)


def gain(sizes, seed):
    texts, truth = collection(sizes, seed)
    model = Cues(len(sizes))
    before = model.classify_many(texts, ["sw"] * len(texts))
    after = ti.reclassify(texts, model, text_languages="sw")[0]
    return 100 * (np.mean(truth == after) - np.mean(truth == before))


@pytest.mark.parametrize("sizes", [(200, 0, 0, 0), (0, 3, 0, 0), (0, 0, 30), (160, 14, 13, 13)])
def test_a_skewed_collection_loses_little(sizes):
    assert min(gain(sizes, seed) for seed in range(8)) >= -5


@pytest.mark.parametrize("sizes", [(80, 80, 80, 80), (20,) * 40])
def test_a_mixed_collection_gains(sizes):
    assert min(gain(sizes, seed) for seed in range(3)) >= 8


@pytest.mark.parametrize("seed", range(30))
def test_no_category_shrinks_past_the_limit(seed):
    draw = np.random.default_rng(seed)
    size, count = draw.integers(1, 300), draw.integers(2, 30)
    lists = evidence.shortlist(draw.random((size, count)), np.zeros((size, count)))
    first = draw.integers(0, 2, size)
    probabilities = draw.random(lists.categories.shape)
    slots = self_training.limited(lists, first, probabilities, 0.05)
    losses = Counter(lists.named(first)) - Counter(lists.named(slots))
    assert max(losses.values(), default=0) <= 0.05 * size
    assert ((slots == first) | (slots == probabilities.argmax(axis=1))).all()


def test_scoring_in_parts_changes_nothing(monkeypatch):
    texts, _ = collection((10,) * 20, 0)
    whole = ti.reclassify(texts, Cues(20), text_languages="sw")[0]
    monkeypatch.setattr(batch, "_SCORES_AT_ONCE", 500)
    assert ti.reclassify(texts, Cues(20), text_languages="sw")[0] == whole


@pytest.mark.parametrize("method", ["learn", "unanimous"])
def test_reasons_name_what_has_the_new_category(method):
    texts, _ = collection((80, 80, 80, 80), 0)
    found, report = ti.reclassify(texts, Cues(4), method=method, text_languages="sw")
    assert report.moves
    for move in report.moves:
        assert move.reasons
        for reason in move.reasons:
            assert all(found[other] == move.category for other in reason["documents"])
            assert set(reason["words"]) <= set(texts[move.document].split())
            assert bool(reason["documents"]) == (reason["kind"] == "neighbors")
            assert bool(reason["words"]) == (reason["kind"] == "collection")


def test_the_least_confidence_holds_after_reclassification():
    texts, _ = collection((80, 80, 80, 80), 0, noise=5)
    guesses, report = ti.reclassify(texts, Cues(4, 0.2), text_languages="sw")
    confidences = np.array([one.confidence for one in report.decisions.values()])
    agreed = np.array(
        [{guesses[n] for n in one.neighbors} == {one.category} for one in report.decisions.values()]
    )
    assert confidences[agreed].mean() > confidences[~agreed].mean() + 0.03
    options = {"text_languages": "sw", "min_category_confidence": 0.5}
    found, report = ti.reclassify(texts, Cues(4, 0.2), **options)
    assert found == np.where(confidences >= 0.5, np.array(guesses, object), None).tolist()
    assert any(one.first is None for one in report.moves)
    assert any(one.category is None for one in report.moves)


@pytest.mark.parametrize(("least", "expected"), [(None, None), (0.1, None), (0, "c0")])
def test_off_topic_text_gets_no_category(least, expected):
    texts = [*collection((30, 30), 0)[0], f"recipe {Cues.cue(0)}"]
    found, _ = ti.reclassify(texts, Cues(2), text_languages="sw", min_category_confidence=least)
    assert found[-1] == expected


def test_corrections_raise_the_others():
    texts, truth = collection((80, 80, 80, 80), 1, noise=4)
    before, report = ti.reclassify(texts, Cues(4), text_languages="sw")
    order = np.argsort([one.confidence for one in report.decisions.values()])
    supplied = [name if row in order[:40] else None for row, name in enumerate(truth)]
    after, _ = ti.reclassify(texts, Cues(4), text_languages="sw", supplied=supplied)
    assert np.mean((truth == after)[order[40:]]) > np.mean((truth == before)[order[40:]]) + 0.05


@pytest.mark.parametrize(("model", "expected"), [(Cues, "c0"), (CuesAndVectors, "c1")])
def test_corrections_cross_languages_by_vectors(model, expected):
    close, sure = " ".join(map(Cues.cue, [0, 0, 1])), Cues.cue(0)
    texts = [f"marker {close}"] * 3 + [f"marker {close}", "other" + f" {sure}" * 12]
    found, report = ti.reclassify(
        texts,
        model(2),
        languages=["fi"],
        text_languages=["sw"] * 3 + ["fi"] * 2,
        supplied=["c1"] * 3 + [None] * 2,
    )
    assert found[3:] == [expected, "c0"]
    for move in report.moves:
        assert move.reasons[0]["kind"] == "corrections"
        assert set(move.reasons[0]["documents"]) & {0, 1, 2}


def test_in_a_small_collection_even_swaps_are_limited():
    lists = two_categories(40)
    first = np.arange(40) % 2
    assert (self_training.limited(lists, first, np.eye(2)[1 - first], 0.2) != first).sum() == 1


def test_a_skewed_collection_is_not_self_trained():
    _, report = ti.reclassify(collection((200, 0, 0, 0), 0)[0], Cues(4), text_languages="sw")
    assert report.moves
    assert all(one["kind"] != "collection" for move in report.moves for one in move.reasons)


def test_the_scale_of_a_models_scores_does_not_matter():
    class Faint(Cues):
        def _score(self, documents, language):
            predictions = super()._score(documents, language)
            return predictions._replace(scores=predictions.scores / 64)

    texts, _ = collection((80, 80, 80, 80), 0, noise=4)
    usual, faint = (ti.reclassify(texts, one(4), text_languages="sw")[0] for one in (Cues, Faint))
    assert usual == faint


def test_in_a_trained_language_only_corrections_move_documents():
    model, (texts, truth) = Cues(4), collection((80, 80, 80, 80), 1, noise=4)
    model.languages = ["sw"]
    assert not ti.reclassify(texts, model, text_languages="sw")[1].languages
    options = {"text_languages": "sw", "supplied": [*truth[:10], *[None] * 310]}
    moves = ti.reclassify(texts, model, **options)[1].moves
    assert 0 < len(moves) < len(ti.reclassify(texts, model, languages=["sw"], **options)[1].moves)
    assert all(any(one["kind"] == "corrections" for one in move.reasons) for move in moves)


def test_confidence_stays_near_that_of_the_calibrated_first_stage():
    texts, _ = collection((80, 80, 80, 80), 0, noise=4)
    first = Cues(4, 0.2).score_documents(next(Cues(4, 0.2).batches(texts, "sw", None)).documents)
    report = ti.reclassify(texts, Cues(4, 0.2), text_languages="sw")[1]
    before = first.probabilities.max(axis=1).mean()
    assert before < np.mean([one.confidence for one in report.decisions.values()]) < 0.85


def two_categories(size):
    return evidence.shortlist(np.zeros((size, 2)), np.zeros((size, 2)))


def test_a_word_speaks_for_the_category_of_the_other_documents_that_have_it():
    words = sparse.csc_array(np.kron(np.eye(2, dtype="f"), np.ones((3, 1), "f")))
    labels = np.eye(2)[[0, 0, 1, 1, 1, 1]]
    evidence = self_training.word_evidence(words, two_categories(6), labels, 0.3)
    assert evidence.argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 1]


def test_distant_neighbors_count_for_less():
    nearest = np.array([[1], [0]]), np.array([[0.9], [0.1]])
    problem = evidence.Problem(None, None, two_categories(2), None, None, None, *nearest)
    near, far = self_training.neighbors_mean(problem, np.ones((2, 2)))[:, 0]
    assert near > 3 * far


def test_corrections_teach_a_new_category_and_are_found_again():
    texts, truth = collection((60, 60, 60, 60), 0)
    supplied = ["New" if row % 2 else "new" if row == 180 else None for row in range(240)]
    supplied = [None] * 180 + supplied[180:]
    found, report = ti.reclassify(texts, Cues(3), text_languages="sw", supplied=supplied)
    assert found[182::2].count("New") >= 25
    assert np.mean(truth[:180] == found[:180]) > 0.9
    assert report.held_out.accuracy > 0.8 > 0 == report.held_out.first_accuracy


def test_corrections_reach_documents_that_had_no_category():
    texts = collection((40, 40), 0)[0]
    texts += [f"recipe {word(20, 1, n % 5)} {word(20, 2, n % 3)} {word(20, 3)}" for n in range(30)]
    supplied = [None] * 100 + ["food"] * 10
    found, _ = ti.reclassify(texts, Cues(2), text_languages="sw", supplied=supplied)
    assert found[80:] == ["food"] * 30
    assert "food" not in found[:80]


def test_a_mixed_collection_is_self_trained():
    _, report = ti.reclassify(collection((80, 80, 80, 80), 0)[0], Cues(4), text_languages="sw")
    assert any(one["kind"] == "collection" for move in report.moves for one in move.reasons)


def test_with_several_labels_a_language_gets_as_many_as_the_training_texts_had():
    class Timid(Cues):
        threshold, labels_per_text = 0.5, 2.0

        def _score(self, documents, language):
            scores, _, on_topic = super()._score(documents, language)
            return Predictions(scores, 0.05 + 0.3 * scores, on_topic)

    pairs = [{row % 4, (row + 1) % 4} for row in range(80)]
    texts = [" ".join(map(Cues.cue, sorted(pair))) for pair in pairs]
    assert not any(Timid(4).classify_many(texts))
    moves = ti.reclassify(texts, Timid(4), text_languages="sw")[1].moves
    assert [set(one.labels) for one in moves] == [{f"c{n}" for n in pair} for pair in pairs]
    assert all(one.reasons and one.confidence < 0.5 for one in moves)


def test_corrections_that_are_all_of_a_new_category_leave_the_others_alone():
    texts, truth = collection((60, 60, 60, 60), 0)
    draw, common = random.Random(0), [word(23, n) for n in range(25)]
    texts = [
        " ".join([text, *draw.sample(common, 12), word(22, n % 25)]) for n, text in enumerate(texts)
    ]
    texts = [" ".join(text.split()[8:]) for text in texts]
    rows = np.flatnonzero(truth == "c3")[:40]
    supplied = ["c3" if n in rows else None for n in range(len(texts))]
    found = np.array(ti.reclassify(texts, Cues(3), text_languages="sw", supplied=supplied)[0][:240])
    assert (found[truth == "c3"] == "c3").mean() > 0.9
    assert (found[truth != "c3"] == "c3").mean() < 0.03
