"""A field's postings as arrays."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from trigram_index.base.jit import kernel
from trigram_index.base.types import Array
from whoosh_trigram.w3.pickles import put_slice

# As Whoosh's `FieldType.index` yields them: term, frequency, weight, value.
Item = tuple[bytes, int, float, bytes]


class Slices(NamedTuple):
    """Byte strings, as `data[start:end]`."""

    data: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> "Slices":
        bounds = np.zeros(len(strings) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)), out=bounds[1:])
        return cls(read_only(b"".join(strings)), bounds[:-1], bounds[1:])

    @classmethod
    def of_lines(cls, lines: Sequence[str], prefix: str = "") -> "Slices":
        """Strings that have no line break, in UTF-8."""
        data = read_only((prefix + f"\n{prefix}".join(lines) + "\n").encode() if lines else b"")
        ends = np.flatnonzero(data == ord("\n"))
        return cls(data, np.append(0, ends + 1)[:-1], ends)

    @classmethod
    def joined(cls, parts: "Sequence[Slices]") -> "Slices":
        sizes = np.concatenate([[0], *(part.ends - part.starts for part in parts)])
        bounds = np.cumsum(sizes, dtype=np.int64)
        return cls(read_only(b"".join(part.packed() for part in parts)), bounds[:-1], bounds[1:])

    def take(self, chosen: Array | slice) -> "Slices":
        return Slices(self.data, self.starts[chosen], self.ends[chosen])

    def replaced(self, chosen: Array, strings: Sequence[bytes]) -> "Slices":
        new, starts, ends = Slices.of(strings), self.starts.copy(), self.ends.copy()
        starts[chosen], ends[chosen] = new.starts + len(self.data), new.ends + len(self.data)
        return Slices(read_only(np.concatenate([self.data, new.data])), starts, ends)

    def packed(self, ending: bytes = b"") -> bytes:
        """All of them end to end, each followed by one byte or none."""
        out = np.empty((self.ends - self.starts).sum() + len(ending) * len(self.starts), np.uint8)
        _pack(self, ending[0] if ending else -1, out)
        return out.tobytes()

    def strings(self) -> list[bytes]:
        packed, bounds = self.packed(), np.cumsum(self.ends - self.starts).tolist()
        return [packed[start:end] for start, end in pairwise([0, *bounds])]


def read_only(data: bytes | memoryview | Array) -> Array:
    """Bytes as kernels take them: Numba would compile again for a writable array."""
    array = np.frombuffer(data, np.uint8)
    array.flags.writeable = False
    return array


NO_VALUES = Slices.of([])


class Postings(NamedTuple):
    """Term n has the postings from `starts[n]` to `starts[n + 1]`, in the order of documents."""

    starts: Array
    documents: Array
    weights: Array
    values: Slices  # one for each posting, or none at all

    def terms(self) -> Array:
        """For each posting, the number of its term."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


class Field(NamedTuple):
    terms: Slices  # sorted
    postings: Postings

    @classmethod
    def of_items(cls, documents: Sequence[Sequence[Item]]) -> "Field":
        items = list(chain.from_iterable(documents))
        terms, weights, values = (list(map(itemgetter(n), items)) for n in (0, 2, 3))
        ranks = {term: rank for rank, term in enumerate(sorted(set(terms)))}
        return cls.grouped(
            Slices.of(list(ranks)),
            np.array([ranks[term] for term in terms], np.int32),
            np.repeat(np.arange(len(documents), dtype=np.int32), list(map(len, documents))),
            np.array(weights, np.float32),
            Slices.of(values) if any(values) else NO_VALUES,
        )

    @classmethod
    def of_labels(cls, labels: Sequence[Sequence[str]]) -> "Field":
        """From each document's distinct names."""
        items = {name: (name.encode(), 1, 1.0, b"") for name in set(chain.from_iterable(labels))}
        return cls.of_items([tuple(map(items.__getitem__, own)) for own in labels])

    def labels(self, size: int) -> list[tuple[str, ...]]:
        """The inverse of `of_labels`, with each document's names sorted."""
        # Tuples, since a list for each document keeps the garbage collector busy.
        labels: list[tuple[str, ...]] = [()] * size
        starts, documents = self.postings.starts.tolist(), self.postings.documents.tolist()
        for number, term in enumerate(map(bytes.decode, self.terms.strings())):
            for document in documents[starts[number] : starts[number + 1]]:
                labels[document] += (term,)
        return labels

    @classmethod
    def grouped(
        cls, names: Slices, terms: Array, documents: Array, weights: Array, values: Slices
    ) -> "Field":
        """From postings that are in order within each term. Unused terms are left out."""
        order, counts = (
            np.argsort(terms, kind="stable"),
            np.bincount(terms, minlength=len(names.starts)),
        )
        starts = np.append(0, np.cumsum(counts[counts > 0]))
        values = values.take(order) if len(values.starts) else values
        return cls(
            names.take(counts > 0), Postings(starts, documents[order], weights[order], values)
        )

    def items(self) -> Iterator[Item]:
        """The postings of a field that has one document, whose weights are frequencies."""
        weights = self.postings.weights.tolist()
        values = self.postings.values.strings() or [b""] * len(weights)
        return zip(self.terms.strings(), map(int, weights), weights, values, strict=True)


@kernel
def _pack(slices: Slices, ending: int, out: Array) -> None:
    position = 0
    for number in range(len(slices.starts)):
        position = put_slice(out, position, slices.data, slices.starts[number], slices.ends[number])
        if ending >= 0:
            out[position] = ending
            position += 1
