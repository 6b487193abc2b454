"""How alike two texts are: the Jaccard similarity of their words and pairs of adjacent words.

It is estimated from sketches, by one-permutation MinHash (Li, Owen and Zhang, 2012). Each word and
pair is hashed to a bin, and a bin keeps a few bits of its least hash, or 0 if it is empty.
"""

import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from trigram_index.base.types import Float64s, UInt8s
from trigram_index.text.words import text_words

# `python -m benchmarks identity` measures both.
RELATED = 0.25  # One is an edit of the other, given that they had the same path.
NEARLY_THE_SAME = 0.6

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FILE_HEAD = 100_000
_BINS, _LEVELS = 1024, 255
# A `SketchIndex` reads this many postings for each text that it holds, over all its searches, and
# compares one text in full for so many postings.
_POSTINGS_PER_TEXT, _POSTINGS_PER_COMPARISON = 8192, 128


def sketch(text: str, bins: int = _BINS, levels: int = _LEVELS) -> UInt8s:
    words = [zlib.crc32(word.encode()) for word in text_words(text).folded]
    hashes = np.array(words, np.uint64)
    hashes = np.concatenate([hashes, hashes[:-1] << np.uint64(32) | hashes[1:]]) * _MIXER
    hashes = np.sort((hashes ^ hashes >> np.uint64(32)) * _MIXER >> np.uint64(16))
    filled, least = np.unique(hashes % np.uint64(bins), return_index=True)
    result = np.zeros(bins, np.uint8)
    result[filled] = hashes[least] // np.uint64(bins) % np.uint64(levels) + np.uint64(1)
    return result


def file_sketch(texts: Iterable[str]) -> str:
    """Of the start of a file's documents. It is kept for removed files, so it is too coarse to
    give their words back."""
    head = ""
    for text in texts:
        head += text[:_FILE_HEAD] + "\n"
        if len(head) >= _FILE_HEAD:
            break
    return sketch(head, 128, 15).tobytes().hex()


def similarities(one: UInt8s, others: UInt8s) -> Float64s:
    """Of a sketch to each row of a matrix of them."""
    shared = np.count_nonzero(others[:, one > 0] == one[one > 0], axis=1)
    return np.asarray(shared / np.maximum(np.count_nonzero(others | one, axis=1), 1))


class SketchIndex:
    """An inverted index from each bin's value to the texts that have it.

    A search reads the rarest postings, and compares only the texts that they name most often, so
    the work of all the `searches` is linear in the number of texts. A few searches are exhaustive.
    """

    def __init__(self, texts: Sequence[str], searches: int) -> None:
        self._budget = _POSTINGS_PER_TEXT * max(len(texts) // max(searches, 1), 1)
        self.sketches = np.array(list(map(sketch, texts)), np.uint8).reshape(-1, _BINS)
        self._sizes = np.count_nonzero(self.sketches, axis=1)
        postings, counts = [], []
        for values in self.sketches.T:
            rows = np.flatnonzero(values).astype(np.int32)
            postings.append(rows[np.argsort(values[rows], kind="stable")])
            counts.append(np.bincount(values[rows], minlength=_LEVELS + 1))
        self._postings, self._counts = np.concatenate(postings), np.concatenate(counts)
        self._starts = np.cumsum(self._counts) - self._counts

    def close_to(self, one: UInt8s) -> list[int]:
        """The texts that are nearly the same as a sketch's. Of many, it gives only some."""
        bins = np.flatnonzero(one)
        terms = bins * (_LEVELS + 1) + one[bins]
        terms = terms[np.argsort(self._counts[terms], kind="stable")]
        ends = np.minimum(np.cumsum(self._counts[terms]), self._budget)
        counts = np.diff(ends, prepend=0)
        places = np.repeat(self._starts[terms] - (ends - counts), counts) + np.arange(counts.sum())
        rows, shared = np.unique(self._postings[places], return_counts=True)
        likeliest = np.argsort(-shared / (self._sizes[rows] + len(bins)))
        rows = rows[likeliest[: self._budget // _POSTINGS_PER_COMPARISON]]
        return list(map(int, rows[similarities(one, self.sketches[rows]) >= NEARLY_THE_SAME]))


def close_pairs(
    gone: Sequence[str], new: Sequence[str], wanted: Collection[int]
) -> Iterator[tuple[int, int]]:
    """The `wanted` gone texts and the new ones that are each other's only close match."""
    olds, news = SketchIndex(gone, len(wanted)), SketchIndex(new, len(wanted))
    for n in wanted:
        close = news.close_to(olds.sketches[n])
        if len(close) == 1 and olds.close_to(news.sketches[close[0]]) == [n]:
            yield n, close[0]


def are_related(first: str, second: str) -> bool:
    """Whether two `file_sketch`es are of versions of one file."""
    one, other = (np.frombuffer(bytes.fromhex(each), np.uint8) for each in (first, second))
    return bool(similarities(one, other[None])[0] >= RELATED)
