"""Okapi BM25, in the form that Whoosh has it."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from trigram_index.base.jit import at, fixed_kernel
from trigram_index.base.types import Float32s, Float64s, Int32s, UInt8s
from trigram_index.engine.matches import Matches
from trigram_index.engine.term_sets import Counts


class Bm25Field(NamedTuple):
    """What BM25 needs to know of a field. Its lengths are rounded to 256 classes."""

    length_classes: UInt8s  # by document
    norms: Float64s  # by class: k1 × (1 − b + b × length ÷ mean length)
    boosts: Float32s  # by document, on its counts; empty if all are 1
    k1: float


def idf(frequency: int, documents: int) -> float:
    return log(max(documents, 1) / (frequency + 1)) + 1


def bm25(
    by_field: Sequence[tuple[Counts, Bm25Field, float]],
    documents: int,
    frequency: int | None = None,
) -> Matches:
    """One term's summed scores in several fields, each with a factor. It uses up the counts.

    The fields share one idf, from the documents that have the term in any of them.
    """
    filled = [part for part in by_field if len(part[0].documents)]
    if frequency is None and len(filled) == 1:
        frequency = len(filled[0][0].documents)
    weight = 1.0 if frequency is None else idf(frequency, documents)
    for counts, field, factor in filled:
        _saturate(*counts, *field, factor * weight)
    summed = Matches.union(Matches(*counts[:2]) for counts, _, _ in filled)
    return summed.boosted(idf(len(summed.documents), documents)) if frequency is None else summed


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
    for index in range(len(documents)):
        document = at(documents[index])
        count = frequencies[index] * (boosts[document] if len(boosts) else 1)
        saturated = count * (k1 + 1) / (count + norms[at(length_classes[document])])
        frequencies[index] = factor * qualities[index] * saturated
