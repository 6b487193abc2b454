"""The parts of a segment that hold a Whoosh field, and how its values become bytes."""

import pickle
from collections.abc import Iterable
from hashlib import sha256

from trigram_index.engine.blobs import ABSENT
from trigram_index.engine.segment import Segment

# A part is named by its field and one of these. No field's name has a space.
STORED, COLUMN, VECTOR, LENGTH, BOOST = " stored", " column", " vector", " length", " boost"
# The stored values of all the fields that match a glob, as one dict of their `cells` for each
# document. It is named by the glob, so the parts are few however many fields there are.
POOLED = " pooled"
# Each document's size, in units of `SIZE_UNIT`, so that merging can weigh deletions by bytes.
SIZES, SIZE_UNIT = " size", 256
# A hash of each document's title and text, by which copies are known; 0 if it has none.
FINGERPRINTS = " fingerprint"
_PICKLED = b"\xff"  # No UTF-8 text starts with this byte.

# A document's terms in one field, each with its weight and its format's value.
Vector = list[tuple[str, float, bytes]]


def field_of(part: str) -> str:
    return part.partition(" ")[0]


def encoded(value: object) -> bytes:
    if type(value) is str:
        return value.encode(errors="surrogatepass")
    return ABSENT if value is None else _PICKLED + pickle.dumps(value, 5)


def decoded(data: bytes) -> object:
    if data[:1] < ABSENT:
        return data.decode("utf-8", "surrogatepass")
    return None if data == ABSENT else pickle.loads(memoryview(data)[1:])


def fingerprint(texts: Iterable[object]) -> int:
    """52 bits, which a float holds exactly."""
    joined = "\0".join([text if isinstance(text, str) else "" for text in texts])
    if not joined.strip("\0"):
        return 0
    return int.from_bytes(sha256(joined.encode(errors="surrogatepass")).digest()[:7]) >> 4


def to_cell(value: object) -> str | bytes:
    """A stored value as a draft holds it. A text is encoded later, so that it isn't held twice."""
    return value if type(value) is str else encoded(value)


def from_cell(cell: str | bytes) -> object:
    return cell if isinstance(cell, str) else decoded(cell)


def value_of(segment: Segment, part: str, document: int) -> object:
    values = segment.values(part)
    return None if values is None else decoded(values[document])
