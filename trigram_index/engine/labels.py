"""A column of labels, such as categories: dictionary-coded, for facets and filters.

Most documents share their list of labels with many others. So each distinct list is kept once, and
a document has only its code. The part's entry has the fields of `LabelColumn`.
"""

import json
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Int32s, Integers
from trigram_index.engine.container import Container, ContainerWriter, PartEntry
from trigram_index.jit.kernels import at, fixed_kernel

LabelList = tuple[str, ...]
# Documents take turns among this many counters, so that equal codes don't wait for each other.
_WAYS = 4
_ARRAYS = "starts", "members", "codes"


class LabelColumn(NamedTuple):
    """List n has the `names` whose numbers are `members[starts[n]:starts[n + 1]]`."""

    names: list[str]  # sorted
    starts: Int32s
    members: Int32s
    codes: Int32s  # each document's list
    single: bool = False  # whether the field takes one label, and not a list

    @classmethod
    def of(cls, documents: Iterable[LabelList], single: bool = False) -> "LabelColumn":
        lists: dict[LabelList, int] = {}
        code_of = lists.setdefault
        codes = np.array([code_of(labels, len(lists)) for labels in documents], np.int32)
        names, numbers = _numbered(chain.from_iterable(lists))
        members = np.array([numbers[name] for labels in lists for name in labels], np.int32)
        return cls(names, np.cumsum([0, *map(len, lists)], dtype=np.int32), members, codes, single)

    @classmethod
    def empty(cls, size: int, single: bool = False) -> "LabelColumn":
        return cls.of([()], single)._replace(codes=np.zeros(size, np.int32))

    @classmethod
    def joined(cls, parts: "Sequence[LabelColumn]") -> "LabelColumn":
        if len(parts) <= 1:
            return parts[0] if parts else cls.empty(0)
        single = any(part.single for part in parts)
        if all(_has_same_lists(part, parts[0]) for part in parts):
            return parts[0]._replace(codes=np.concatenate([p.codes for p in parts]), single=single)
        names, numbers = _numbered(chain.from_iterable(part.names for part in parts))
        sizes, members, codes, lists = [np.zeros(1, np.int32)], [], [], 0
        for part in parts:
            sizes.append(np.diff(part.starts))
            members.append(np.fromiter(map(numbers.get, part.names), np.int32)[part.members])
            codes.append(part.codes + lists)
            lists += len(part.starts) - 1
        starts = np.concatenate(sizes).cumsum(dtype=np.int32)
        return cls(names, starts, np.concatenate(members), np.concatenate(codes), single)

    @classmethod
    def read(cls, container: Container, entry: PartEntry) -> "LabelColumn":
        names = json.loads(container.array(entry["names"]).tobytes())
        starts, members, codes = (container.array(entry[one]).astype(np.int32) for one in _ARRAYS)
        return cls(names, starts, members, codes, entry["single"])

    def write(self, out: ContainerWriter) -> dict[str, object]:
        names = np.frombuffer(json.dumps(self.names).encode(), np.uint8)
        arrays = {name: out.add_unsigned(getattr(self, name)) for name in _ARRAYS}
        return {"names": out.add(names), "single": self.single, **arrays}

    def list_at(self, code: int) -> LabelList:
        members = self.members[self.starts.item(code) : self.starts.item(code + 1)]
        return tuple(map(self.names.__getitem__, members.tolist()))

    def of_document(self, document: int) -> LabelList:
        return self.list_at(self.codes.item(document))

    def lists(self) -> list[LabelList]:
        """By code."""
        return list(map(self.list_at, range(len(self.starts) - 1)))

    def take(self, documents: Bools | Integers) -> "LabelColumn":
        """Some documents, with no trace of the others' labels."""
        used, codes = np.unique(self.codes[documents], return_inverse=True)
        distinct = LabelColumn.of(map(self.list_at, used.tolist()), self.single)
        return distinct._replace(codes=distinct.codes[codes])

    def replaced(self, documents: Integers, lists: Iterable[LabelList]) -> "LabelColumn":
        both, rows = LabelColumn.joined([self, LabelColumn.of(lists)]), np.arange(len(self.codes))
        rows[documents] = len(self.codes) + np.arange(len(documents))
        return both.take(rows)

    def having(self, names: Collection[str]) -> Bools:
        """By code, whether a list has any of some names."""
        wanted = np.zeros(len(self.names) + 1, bool)  # The last is for those that it lacks.
        wanted[list(map(self.number_of, names))] = True
        return self.having_any(wanted)

    def having_any(self, wanted: Bools) -> Bools:
        """`having`, given whether each of the `names` is wanted."""
        before = np.zeros(len(self.members) + 1, np.int32)
        wanted.take(self.members).cumsum(out=before[1:])
        bounds = before.take(self.starts)
        found: Bools = bounds[1:] != bounds[:-1]
        return found

    def number_of(self, name: str) -> int:
        """Or -1."""
        number = bisect_left(self.names, name)
        return number if self.names[number : number + 1] == [name] else -1

    def renamed(self, new_names: Sequence[str | None]) -> "LabelColumn":
        """With a new name for each of the `names`, or None to drop it. Equal ones become one."""
        names, numbers = _numbered(name for name in new_names if name is not None)
        members = np.fromiter(map(numbers.get, new_names, repeat(-1)), np.int64)[self.members]
        owners, width = np.arange(len(self.starts) - 1).repeat(np.diff(self.starts)), len(names) + 1
        pairs = np.sort((owners * width + members)[members >= 0])
        owners, members = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
        starts = owners.searchsorted(np.arange(len(self.starts))).astype(np.int32)
        return self._replace(names=names, starts=starts, members=members.astype(np.int32))

    def tally(self, documents: Int32s) -> tuple[Int32s, Int32s]:
        """The ascending numbers of the `names` that some documents have, and their counts."""
        return self._tally(documents)[:2]

    def counts(self, documents: Int32s) -> dict[str | None, int]:
        """How many of some documents have each label. Those with none count for None."""
        labels, counts, unlabelled = self._tally(documents)
        names: Iterable[str | None] = map(self.names.__getitem__, labels.tolist())
        named = dict(zip(names, counts.tolist(), strict=True))
        return named | {None: unlabelled} if unlabelled else named

    def _tally(self, documents: Int32s) -> tuple[Int32s, Int32s, int]:
        names = len(self.names)
        out = np.zeros(2 * names + _WAYS * len(self.starts), np.int32)
        size, unlabelled = _count(documents, self.codes, self.starts, self.members, names, out)
        return out[:size], out[names : names + size], unlabelled

    def groups(self, documents: Int32s) -> dict[str | None, list[int]]:
        """`counts`, with the documents themselves, in the order given."""
        codes = self.codes[documents]
        firsts, sizes = self.starts[codes], self.starts[codes + 1] - self.starts[codes]
        owners = np.repeat(np.arange(len(documents)), sizes)  # a document's place for each label
        labels = self.members[(firsts - (sizes.cumsum() - sizes))[owners] + np.arange(len(owners))]
        narrow = labels.astype(np.min_scalar_type(len(self.names)))  # NumPy sorts these by radix.
        ordered = [*documents[owners[narrow.argsort(kind="stable")]].tolist()]
        ordered += np.delete(documents, owners).tolist()
        groups, start = {}, 0
        for name, count in self.counts(documents).items():
            groups[name], start = ordered[start : start + count], start + count
        return groups


def _numbered(names: Iterable[str]) -> tuple[list[str], dict[str | None, int]]:
    """The distinct names in order. A dict keeps their sorted runs, which Timsort only merges."""
    distinct = sorted(dict.fromkeys(names))
    return distinct, dict(zip(distinct, range(len(distinct)), strict=True))


def _has_same_lists(one: LabelColumn, other: LabelColumn) -> bool:
    return one.names == other.names and all(map(np.array_equal, one[1:3], other[1:3]))


@fixed_kernel
def _count(
    documents: Int32s, codes: Int32s, starts: Int32s, members: Int32s, names: int, out: Int32s
) -> tuple[int, int]:
    """`out` has room for each name's number, for its count, and for the counts by code.

    Returns how many names are used, and how many documents have none.
    """
    labels, counts, by_code = out[:names], out[names : 2 * names], out[2 * names :]
    if len(starts) == 2:  # All documents have the same list.
        by_code[0] = len(documents)
    for index in range(len(documents) if len(starts) > 2 else 0):
        by_code[at(_WAYS * codes[at(documents[index])] + index % _WAYS)] += 1
    size = unlabelled = 0
    for code in range(len(starts) - 1):
        count = 0
        for way in range(_WAYS):
            count += by_code[at(_WAYS * code + way)]
        for member in range(starts[code], starts[code + 1] if count else 0):
            counts[at(members[at(member)])] += count
        unlabelled += count * (starts[code] == starts[code + 1])
    for label in range(names):
        labels[size], counts[size] = label, counts[label]
        size += counts[size] > 0
    return size, unlabelled
