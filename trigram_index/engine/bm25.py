"""Okapi BM25, in the form that Whoosh has it."""

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from trigram_index.base.types import Float32s, Float64s, Int32s, UInt8s
from trigram_index.engine.counting import Counts
from trigram_index.engine.matches import Matches
from trigram_index.jit.kernels import at, fixed_kernel

# Given how many documents have a term, and how many there are.
Idf = Callable[[int, int], float]


class Bm25Field(NamedTuple):
    """What BM25 needs to know of a field. Its lengths are rounded to 256 classes."""

    length_classes: UInt8s  # by document
    norms: Float64s  # by class: k1 × (1 − b + b × length ÷ mean length)
    boosts: Float32s  # by document, on its counts; empty if all are 1
    k1: float


def idf(frequency: int, documents: int) -> float:
    return log(max(documents, 1) / (frequency + 1)) + 1


def lucene_idf(frequency: int, documents: int) -> float:
    """Unlike Whoosh's, it falls towards 0 for the commonest words."""
    return log(1 + (documents - frequency + 0.5) / (frequency + 0.5))


def bm25(
    by_field: Sequence[tuple[Counts, Bm25Field, float]], documents: int, idf: Idf = idf
) -> Matches:
    """One term's summed scores in several fields, each with a factor. It uses up the counts.

    The fields share one idf, from the documents that have the term in any of them.
    """
    if len(by_field) == 1:
        counts, field, factor = by_field[0]
        return saturated(counts, field, factor * idf(counts.total, documents))
    summed = Matches.union([saturated(*one) for one in by_field])
    return summed.boosted(idf(len(summed.documents), documents))


def saturated(counts: Counts, field: Bm25Field, factor: float) -> Matches:
    """BM25 with a factor in place of the idf. It uses up the counts."""
    _saturate(counts.documents, counts.frequencies, counts.qualities, *field, factor)
    return Matches(counts.documents, counts.frequencies)


@fixed_kernel
def _saturate(
    documents: Int32s,
    frequencies: Float64s,
    qualities: Float32s,
    length_classes: UInt8s,
    norms: Float64s,
    boosts: Float32s,
    k1: float,
    factor: float,
) -> None:
    """A document scores as if its best term had a weight of 1, and then times that weight."""
    for index in range(len(documents)):
        document, quality = at(documents[index]), qualities[index] if len(qualities) else 1.0
        count = frequencies[index] * (boosts[document] if len(boosts) else 1)
        norm = norms[at(length_classes[document])] * quality
        frequencies[index] = factor * (k1 + 1) * quality * count / (count + norm)
