from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import trigram_index as ti
from trigram_index.papers.unanimous import unanimous


def matrix_of(sets, width=40):
    return sparse.csr_matrix(
        [[word in own for word in range(width)] for own in sets], (len(sets), width)
    )


def brute_force(sets, k):
    for row, own in enumerate(sets):
        shared = [(n, other) for n, other in enumerate(sets) if n != row and own & other]
        ranked = sorted((-Fraction(2 * len(own & b), len(own) + len(b)), n) for n, b in shared)
        yield ([(n, float(-dice)) for dice, n in ranked] + [(-1, 0)] * k)[:k]


@given(st.lists(st.sets(st.integers(0, 39)), min_size=1, max_size=40), st.integers(1, 6))
def test_neighbours_equal_brute_force(sets, k):
    for exact in (True, False):
        found = zip(
            *(part.tolist() for part in ti.dice_neighbors(matrix_of(sets), k, exact=exact)),
            strict=True,
        )
        assert [list(zip(*row, strict=True)) for row in found] == list(brute_force(sets, k))


def test_counts_and_stored_zeros_are_sets_and_stay_as_they_are():
    matrix = sparse.csr_matrix(([5, 0, 2, 1], [0, 1, 0, 1], [0, 2, 3, 4]))
    indices, similarities = ti.dice_neighbors(matrix, 1)
    assert (indices.tolist(), similarities.tolist()) == ([[1], [0], [-1]], [[1], [1], [0]])
    assert matrix.data.tolist() == [5, 0, 2, 1]


def test_an_executor_gives_the_same():
    matrix = sparse.random(9000, 3000, 0.003, "csr", random_state=0)
    with ThreadPoolExecutor(2) as threads:
        np.testing.assert_equal(
            ti.dice_neighbors(matrix, executor=threads), ti.dice_neighbors(matrix)
        )


def test_the_approximation_prunes_and_finds_nearly_all():
    draw, rows = np.random.default_rng(0), 4000
    topics = draw.integers(0, 3000, (40, 60))
    topical = topics[np.arange(rows)[:, None] % 40, draw.integers(0, 60, (rows, 25))]
    # The common words' postings alone are more than a row may read.
    words = np.hstack([topical, draw.integers(3000, 3030, (rows, 30))])
    matrix = sparse.csr_array(
        (np.ones(words.size), words.ravel(), np.arange(rows + 1) * words.shape[1])
    )
    _, best = ti.dice_neighbors(matrix, 5)
    neighbors, similarities = ti.dice_neighbors(matrix, 5, exact=False)
    assert (similarities <= best).all()
    assert 0.8 < (similarities == best).mean() < 1
    for row in range(0, rows, 97):
        a, b = set(words[row]), set(words[neighbors[row, 0]])
        assert similarities[row, 0] == 2 * len(a & b) / (len(a) + len(b))


def test_bad_arguments():
    with pytest.raises(TypeError, match="sparse"):
        ti.dice_neighbors([[1]])
    with pytest.raises(ValueError, match="at least 1"):
        ti.dice_neighbors(matrix_of([{1}]), 0)


@pytest.mark.parametrize(
    ("labels", "neighbors", "most", "expected"),
    [
        ([0, 1, 1], [[1, 2], [0, 2], [0, 1]], 9, ([1, 1, 1], 1)),
        ([0, 0, 1], [[1], [2], [2]], 1, ([0, 1, 1], 1)),  # All move at once.
        ([0, 0, 1], [[1], [2], [2]], 9, ([1, 1, 1], 2)),
        ([0, 1], [[1], [0]], 9, ([1, 0], 1)),  # A cycle.
        ([0, 1], [[1, -1], [0, -1]], 9, ([0, 1], 0)),  # Fewer than k are not unanimous.
    ],
)
def test_the_unanimous_rule(labels, neighbors, most, expected):
    found, iterations = unanimous(
        np.array(labels), np.ones(len(labels), bool), np.array(neighbors), most
    )
    assert (found.tolist(), iterations) == expected
