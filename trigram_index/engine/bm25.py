"""Okapi BM25, in the form that Whoosh has it."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from trigram_index.base.types import Float32s, Float64s, Int32s, UInt8s
from trigram_index.engine.counting import Counts
from trigram_index.engine.matches import Matches
from trigram_index.jit.kernels import at, fixed_kernel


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
    if frequency is None and len(by_field) == 1:
        frequency = by_field[0][0].total
    weight = 1.0 if frequency is None else idf(frequency, documents)
    parts = [saturated(counts, field, factor * weight) for counts, field, factor in by_field]
    if len(parts) == 1:
        return parts[0]
    summed = Matches.union(parts)
    return summed.boosted(idf(len(summed.documents), documents)) if frequency is None else summed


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
