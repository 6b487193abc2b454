"""Reclassification of seeded, made-up collections: what it may lose, learns and says."""

import random
from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import trigram_index as ti
from trigram_index.classifiers.classifier import WordClassifier
from trigram_index.classifiers.predictions import Predictions
from trigram_index.reclassification import evidence, self_training, shortlists, voting


def word(*numbers):
    return "".join("bdfgl"[n // 5] + "aeiou"[n % 5] for n in numbers)


class Cues(WordClassifier):
    """Knows one cue for each category. A text's vector counts its markers, in any language."""

    def __init__(self, count):
        self.categories = [f"c{n}" for n in range(count)]
        self.cues = {self.cue(n): n for n in range(count)}

    @staticmethod
    def cue(number):
        return word(24, *divmod(number, 25))

    def score_documents(self, documents):
        bags = documents.bags
        weights = np.zeros((len(bags.words), len(self.categories)))
        for row, known in enumerate(bags.words):
            if known in self.cues:
                weights[row, self.cues[known]] = 1
        on_topic = bags.counts @ np.array([one == "recipe" for one in bags.words], float) == 0
        return Predictions.of(bags.counts @ weights)._replace(on_topic=on_topic)


class CuesAndVectors(Cues):
    has_vectors = True

    def embed_documents(self, documents):
        bags = documents.bags
        markers = [[one == "marker", one == "other"] for one in bags.words]
        return (bags.counts @ np.array(markers, np.float32).reshape(-1, 2)).astype(np.float32)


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
    lists = shortlists.shortlist(draw.random((size, count)), sparse.csr_array((size, count)))
    first = draw.integers(0, 2, size)
    probabilities = draw.random(lists.categories.shape)
    slots = voting.limited(lists, first, probabilities)
    losses = Counter(lists.named(first)) - Counter(lists.named(slots))
    assert max(losses.values(), default=0) <= 0.05 * size
    assert ((slots == first) | (slots == probabilities.argmax(axis=1))).all()


def test_scoring_in_parts_changes_nothing(monkeypatch):
    texts, _ = collection((10,) * 20, 0)
    whole = ti.reclassify(texts, Cues(20), text_languages="sw")[0]
    monkeypatch.setattr(evidence, "_SCORES_AT_ONCE", 500)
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
    texts, truth = collection((80, 80, 80, 80), 0, noise=2)
    guesses, report = ti.reclassify(texts, Cues(4), text_languages="sw")
    confidences = np.array([one.confidence for one in report.decisions.values()])
    assert confidences[truth == guesses].mean() > confidences[truth != guesses].mean() + 0.1
    found, report = ti.reclassify(texts, Cues(4), text_languages="sw", min_category_confidence=0.7)
    assert found == np.where(confidences >= 0.7, np.array(guesses, object), None).tolist()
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


@pytest.mark.parametrize(("count", "size", "moves"), [(2, 40, 1), (4, 400, 18), (20, 400, 10)])
def test_the_limit_is_lower_for_many_categories(count, size, moves):
    lists = shortlists.shortlist(np.zeros((size, count)), sparse.csr_array((size, count)))
    second = np.eye(lists.categories.shape[1])[[1] * size]
    assert voting.limited(lists, np.zeros(size, int), second).sum() == moves


def test_in_a_small_collection_even_swaps_are_limited():
    lists = two_categories(40)
    first = np.arange(40) % 2
    assert (voting.limited(lists, first, np.eye(2)[1 - first]) != first).sum() == 1


def test_a_skewed_collection_is_not_self_trained():
    _, report = ti.reclassify(collection((200, 0, 0, 0), 0)[0], Cues(4), text_languages="sw")
    assert report.moves
    assert all(one["kind"] != "collection" for move in report.moves for one in move.reasons)


def test_the_scale_of_a_models_scores_does_not_matter():
    class Faint(Cues):
        def score_documents(self, documents):
            predictions = super().score_documents(documents)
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


def confidences_in(sizes, noise):
    texts, _ = collection(sizes, 0, noise)
    report = ti.reclassify(texts, Cues(len(sizes)), text_languages="sw")[1]
    return [one.confidence for one in report.decisions.values()]


def test_confidence_follows_accuracy():
    assert np.mean(confidences_in((200, 0, 0, 0), noise=1)) > 0.75  # 88% are right.
    assert np.mean(confidences_in((80, 80, 80, 80), noise=4)) < 0.85  # 68% are right.


def two_categories(size):
    return shortlists.shortlist(np.zeros((size, 2)), sparse.csr_array((size, 2)))


def test_self_training_follows_a_chain_of_shared_words():
    chain = np.eye(4, 5, dtype="f") + np.eye(4, 5, 1, dtype="f")
    words = self_training.tf_idf(sparse.csr_array(np.kron(np.eye(2, dtype="f"), chain)))
    supplied = np.zeros((8, 2))
    supplied[0, 0] = supplied[4, 1] = 1
    free = ~supplied.any(axis=1)
    posterior, *_ = self_training.learn(two_categories(8), 0 * supplied, supplied, free, words)
    assert min(posterior[3, 0], posterior[7, 1]) > 0.99


def test_self_training_shrinks_a_small_category():
    scores = np.eye(2)[[0] * 80 + [1] * 20] / 10
    no_words, free = sparse.csr_array((100, 1), dtype="f"), np.ones(100, bool)
    posterior, *_ = self_training.learn(two_categories(100), scores, 0 * scores, free, no_words)
    assert posterior[:, 1].mean() < 0.19


def test_self_training_is_averaged_over_neighbors(monkeypatch):
    posterior, zeros = np.eye(2)[[0, 1]], np.zeros((2, 2))
    monkeypatch.setattr(self_training, "learn", lambda *_: (posterior, zeros, zeros))
    first, scores, free = np.arange(2), posterior, np.ones(2, bool)
    words, neighbors = sparse.csr_array((2, 1)), np.array([[1], [0]])
    problem = voting.Problem(
        two_categories(2), first, scores, zeros, free, zeros, words, neighbors, np.ones((2, 1))
    )
    monkeypatch.setattr(voting, "_skew", lambda *_: 0)
    assert (voting.vote(problem).probabilities == 0.5).all()


def test_a_mixed_collection_is_self_trained():
    _, report = ti.reclassify(collection((80, 80, 80, 80), 0)[0], Cues(4), text_languages="sw")
    assert any(one["kind"] == "collection" for move in report.moves for one in move.reasons)
