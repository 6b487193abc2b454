"""Many byte strings in one array, and sorting them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Int32s, Int64s, Integers, UInt8s
from trigram_index.jit.kernels import at, fixed_kernel, step
from trigram_index.jit.memory import compare, copy_bytes, read8, start_of

_HEAD_BYTES = 7
NEWLINE = ord("\n")


class Strings(NamedTuple):
    """String n is `data[starts[n]:ends[n]]`. All three arrays are contiguous."""

    data: UInt8s
    starts: Int64s
    ends: Int64s

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> "Strings":
        bounds = np.zeros(len(strings) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)), out=bounds[1:])
        return cls(np.frombuffer(bytearray().join(strings), np.uint8), bounds[:-1], bounds[1:])

    @classmethod
    def of_lines(cls, lines: Sequence[str]) -> "Strings":
        """Texts that have no line break, in UTF-8."""
        text = "\n".join(lines) + "\n" if lines else ""
        data = np.frombuffer(bytearray(text, "utf-8", "surrogatepass"), np.uint8)
        ends = np.flatnonzero(data == NEWLINE)
        return cls(data, np.append(0, ends + 1)[:-1], ends)

    @classmethod
    def joined(cls, parts: "Sequence[Strings]") -> "Strings":
        parts = [cls.of([]), *parts]
        bases = np.cumsum([0, *(len(part.data) for part in parts)]).tolist()
        return cls(
            np.concatenate([part.data for part in parts]),
            np.concatenate([part.starts + base for part, base in zip(parts, bases, strict=False)]),
            np.concatenate([part.ends + base for part, base in zip(parts, bases, strict=False)]),
        )

    @property
    def size(self) -> int:
        return len(self.starts)

    def take(self, chosen: Integers | Bools) -> "Strings":
        return Strings(self.data, self.starts[chosen], self.ends[chosen])

    def text(self) -> str:
        """All of them, each followed by a line break."""
        return str(self._packed().data, "utf-8", "surrogatepass")

    def lines(self) -> list[str]:
        """The inverse of `of_lines`."""
        return self.text().split("\n")[:-1]

    def to_list(self) -> list[bytes]:
        data, bounds = self._packed().tobytes(), np.cumsum(self.ends - self.starts + 1).tolist()
        return [data[start : end - 1] for start, end in pairwise([0, *bounds])]

    def _packed(self) -> UInt8s:
        _pack_lines(self, packed := np.empty((self.ends - self.starts).sum() + self.size, np.uint8))
        return packed

    def heads(self) -> Int64s:
        """The `head_of` each."""
        heads = np.empty(self.size, np.int64)
        _fill_heads(self, heads)
        return heads

    def ranked(self) -> "tuple[Strings, Int32s]":
        """The distinct ones in the order of their bytes, and the rank of each of these there.

        NumPy sorts them by their first bytes, and a merge sort settles the ties.
        """
        heads = self.heads()
        order, ranks = heads.argsort(), np.empty(self.size, np.int32)
        count = _rank(self, heads[order], order, np.empty_like(order), ranks)
        return self.take(order[:count]), ranks


@fixed_kernel
def _pack_lines(strings: Strings, packed: UInt8s) -> None:
    end = 0
    for number in range(len(strings.starts)):
        start, size = strings.starts[number], strings.ends[number] - strings.starts[number]
        copy_bytes(start_of(packed) + end, start_of(strings.data) + start, size)
        packed[end + size] = NEWLINE
        end += size + 1


@step
def head_of(address: int, size: int) -> int:
    """A string's first bytes as a number. Strings whose heads differ sort as those do."""
    head = 0
    for offset in range(_HEAD_BYTES):
        head = head << 8 | (read8(address + offset) if offset < size else 0)
    return head


@fixed_kernel
def _fill_heads(strings: Strings, heads: Int64s) -> None:
    for number in range(len(heads)):
        start = strings.starts[number]
        heads[number] = head_of(start_of(strings.data) + start, strings.ends[number] - start)


@step
def _compare(strings: Strings, one: int, other: int) -> int:
    data, a, b = start_of(strings.data), strings.starts[at(one)], strings.starts[at(other)]
    return compare(data + a, strings.ends[at(one)] - a, data + b, strings.ends[at(other)] - b)


@step
def _merge_sort(strings: Strings, order: Int64s, spare: Int64s, first: int, last: int) -> None:
    width = 1
    while width < last - first:
        for start in range(first, last, 2 * width):
            left, middle, stop = start, min(start + width, last), min(start + 2 * width, last)
            right = middle
            for index in range(start, stop):
                takes_left = right == stop or (
                    left < middle and _compare(strings, order[at(left)], order[at(right)]) <= 0
                )
                spare[at(index)] = order[at(left if takes_left else right)]
                left, right = left + takes_left, right + 1 - takes_left
        for index in range(first, last):
            order[at(index)] = spare[at(index)]
        width *= 2


@fixed_kernel
def _rank(strings: Strings, heads: Int64s, order: Int64s, spare: Int64s, ranks: Int32s) -> int:
    """Sort each run of equal heads, and leave the distinct strings at the front of `order`."""
    count = start = 0
    for stop in range(1, len(heads) + 1):
        if stop == len(heads) or heads[stop] != heads[start]:
            _merge_sort(strings, order, spare, start, stop)
            for index in range(start, stop):
                number = order[index]
                if index == start or _compare(strings, order[count - 1], number):
                    order[count] = number
                    count += 1
                ranks[number] = count - 1
            start = stop
    return count
