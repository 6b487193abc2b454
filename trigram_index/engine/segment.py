"""A segment: some documents' terms, stored values and columns, which never change once written.

It is one container, and any number of later ones whose parts replace its parts of the same name.
So new categories, or a new map of forms, are one small file. A part's name is its kind and a field:

    terms       a lexicon with its postings; maybe a float32 weight and a payload for each posting
    forms       a word field's map from forms to words
    trigrams    its words by their trigrams, if they are many
    values      a byte string for each document
    labels      a list of names for each document
    numbers     a number for each document, in the narrowest type that holds them all; or, if few
                have any, those documents' numbers and then the default
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar, cast

import numpy as np

from trigram_index.base.types import AnyArray, Float32s, Int64s, UInt8s
from trigram_index.engine.blobs import Blobs, BlobWriter
from trigram_index.engine.container import Container, ContainerWriter, PartEntry, Write
from trigram_index.engine.forms import Analysis, Tokens, write_forms
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.lexicon import Lexicon, Terms, write_lexicon
from trigram_index.engine.postings import Inverted, invert
from trigram_index.engine.word_trigrams import LEAST_WORDS, write_trigrams

Part = TypeVar("Part")
_SPARSE = 16  # Numbers are listed with their documents if fewer than one in so many has any.


class Segment:
    def __init__(self, containers: Sequence[Container]) -> None:
        self.containers = containers
        self.size: int = containers[0].directory["size"]
        self._entries: dict[str, tuple[Container, PartEntry]] = {
            name: (container, entry)
            for container in containers
            for name, entry in container.directory["parts"].items()
        }
        self._names: dict[str, list[str]] = {}
        for kind, _, field in (name.partition(":") for name in self._entries):
            self._names.setdefault(kind, []).append(field)
        self._opened: dict[tuple[str, str, object], object] = {}

    def names(self, kind: str) -> list[str]:
        """The fields that have a part of some kind."""
        return self._names.get(kind, [])

    def terms(self, field: str) -> Lexicon | None:
        return self._open("terms", field, Lexicon)

    def weights(self, field: str) -> Float32s | None:
        """By the ordinal of each posting, as are the `payloads`."""
        return self._open("terms", field, Container.array, "weights")

    def payloads(self, field: str) -> Blobs | None:
        return self._open("terms", field, Blobs, "payloads")

    def forms(self, field: str) -> Lexicon | None:
        return self._open("forms", field, Lexicon)

    def trigrams(self, field: str) -> Lexicon | None:
        return self._open("trigrams", field, Lexicon)

    def own_forms(self, field: str) -> UInt8s | None:
        """A bit for each word that is a form of itself."""
        return self._open("forms", field, Container.array, "own")

    def values(self, field: str) -> Blobs | None:
        return self._open("values", field, Blobs)

    def labels(self, field: str) -> LabelColumn | None:
        return self._open("labels", field, LabelColumn.read)

    def numbers(self, field: str) -> AnyArray | None:
        return self._open("numbers", field, _read_numbers)

    def entry(self, kind: str, field: str) -> PartEntry:
        """Empty if there is no such part."""
        return self._entries.get(f"{kind}:{field}", (None, {}))[1]

    def _open(self, kind: str, field: str, read: Callable[..., Part], key: str = "") -> Part | None:
        """Read a part, or what one `key` of its entry describes, the first time it is needed."""
        if (name := (kind, field, key)) not in self._opened:
            if not (entry := self.entry(kind, field)) or (key and key not in entry):
                return None
            container = self._entries[f"{kind}:{field}"][0]
            self._opened[name] = read(container, entry[key] if key else entry)
        return cast(Part, self._opened[name])


def _read_numbers(container: Container, entry: PartEntry) -> AnyArray:
    numbers = container.array(entry["numbers"])
    if "documents" not in entry:
        return numbers
    dense = np.full(entry["size"], numbers[-1])
    dense[container.array(entry["documents"])] = numbers[:-1]
    return dense


class SegmentBuilder:
    """Writes one container of a segment, a part at a time."""

    def __init__(self, write: Write, size: int) -> None:
        self._out, self.size = ContainerWriter(write), size
        self._parts: dict[str, dict[str, object]] = {}

    def add_terms(self, field: str, terms: Terms, chunks: Iterable[Inverted]) -> Terms:
        """As `write_lexicon`."""
        self._parts[f"terms:{field}"], kept = write_lexicon(self._out, terms, chunks)
        return kept

    def add_weights(self, field: str, weights: Float32s) -> None:
        """For terms that have one occurrence in each of their documents, as with `add_payloads`."""
        if (weights != 1).any():
            self._parts[f"terms:{field}"]["weights"] = self._out.add(weights)

    def add_payloads(self, field: str, payloads: Iterable[bytes]) -> None:
        self._parts[f"terms:{field}"]["payloads"] = BlobWriter(self._out).extend(payloads).close()

    def add_tokens(self, field: str, tokens: Tokens) -> Terms:
        """`add_terms`, for a word field. Each term's occurrences must ascend."""
        terms, ranks = tokens.terms.ranked()
        inverted = invert(ranks[tokens.numbers], tokens.occurrences, terms.keys.size)
        return self.add_terms(field, terms, [inverted])

    def add_forms(self, field: str, words: Terms, analysis: Analysis) -> None:
        self._parts[f"forms:{field}"] = write_forms(self._out, words, analysis)
        if words.keys.size >= LEAST_WORDS:
            self._parts[f"trigrams:{field}"] = write_trigrams(self._out, words)

    @contextmanager
    def values(self, field: str) -> Iterator[BlobWriter]:
        yield (blobs := BlobWriter(self._out))
        self._parts[f"values:{field}"] = blobs.close()

    def add_labels(self, field: str, column: LabelColumn) -> None:
        self._parts[f"labels:{field}"] = column.write(self._out)

    def add_numbers(
        self, field: str, numbers: AnyArray, default: float, documents: Int64s | None = None
    ) -> None:
        """Given the ascending `documents` that the numbers are for, the others have the default."""
        entry: dict[str, object] = {"default": default}
        listed = numbers != default
        if np.count_nonzero(listed) * _SPARSE < self.size:
            chosen = listed.nonzero()[0] if documents is None else documents[listed]
            entry |= {"documents": self._out.add(chosen.astype(np.uint32)), "size": self.size}
            numbers = np.append(numbers[listed], default)
        elif documents is not None:
            numbers, given = np.full(self.size, default, numbers.dtype), numbers
            numbers[documents] = given
        with np.errstate(all="ignore"):
            narrowed = (numbers.astype(dtype) for dtype in ("u1", "u2", "u4", "f4", "f8"))
            array = next(one for one in narrowed if np.array_equal(one, numbers, equal_nan=True))
        self._parts[f"numbers:{field}"] = entry | {"numbers": self._out.add(array)}

    def close(self) -> None:
        self._out.close({"size": self.size, "parts": self._parts})
