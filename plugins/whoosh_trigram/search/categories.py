"""Categories as facets show them: in one spelling, and in the tree that their slashes make."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from trigram_index.base.document import category_key
from trigram_index.base.types import Bools
from trigram_index.engine.labels import LabelColumn
from whoosh_trigram.query.view import View


class Categories:
    def __init__(self, view: View, field: str) -> None:
        self.column = column = view.snapshot.labels(field)
        keys = list(map(category_key, column.names))
        self._spellings = dict(zip(keys, column.names, strict=True))
        if len(self._spellings) < len(keys):
            counts = column.counts(np.flatnonzero(view.snapshot.live).astype(np.int32))
            for name in sorted(column.names, key=lambda name: (counts.get(name, 0), name)):
                self._spellings[category_key(name)] = name
            self.column = column.renamed([self._spellings[key] for key in keys])
        self._keys = sorted(self._spellings)

    def having(self, names: Iterable[str], whole: bool = False) -> Bools:
        """By code: which lists have one of some categories, or one below it.

        With `whole`, a category's own name means just that, and ``food/`` brings those below it.
        """
        keys, every = list[str](), self._keys
        for key in map(category_key, names):
            stem = key.removesuffix("/")
            if whole and key in self._spellings:
                keys.append(key)
            else:  # 0 is the character after the slash.
                below = every[bisect_left(every, stem + "/") : bisect_left(every, stem + "0")]
                keys += [key, stem, *below]
        return self.column.having([self._spellings[key] for key in keys if key in self._spellings])

    @cached_property
    def tree(self) -> LabelColumn:
        """With each category's parents: those that are categories too, or have two children."""
        children, spellings = defaultdict[str, set[str]](set), dict(self._spellings)
        for name in self.column.names:
            for parent in parents_of(name):
                children[key := category_key(parent)].add(
                    category_key(name[len(parent) + 1 :]).partition("/")[0]
                )
                if len(children[key]) > 1:
                    spellings.setdefault(key, parent)

        def with_parents(names: tuple[str, ...]) -> tuple[str, ...]:
            keys = (category_key(one) for name in names for one in (*parents_of(name), name))
            return tuple({spellings[key] for key in keys if key in spellings})

        if not children:
            return self.column
        lists = LabelColumn.of(map(with_parents, self.column.lists()))
        return lists._replace(codes=lists.codes[self.column.codes])


def parents_of(name: str) -> Iterator[str]:
    """The nearest first.

    >>> list(parents_of("food/drink/tea"))
    ['food/drink', 'food']
    """
    return (name[:cut] for cut in range(len(name) - 2, 0, -1) if name[cut] == "/")
