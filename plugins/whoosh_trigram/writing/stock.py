"""Whoosh's own writers, which take a document at a time, with its tags filled in first."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from whoosh import multiproc, writing

from trigram_index.base.errors import TrigramError
from whoosh_trigram.query.searcher import Searcher
from whoosh_trigram.schema import STEMS_PREFIX, Analysed
from whoosh_trigram.settings import Recipe
from whoosh_trigram.writing.batches import Batch, analyse
from whoosh_trigram.writing.drafts import Drafter


def _check_names(fields: Mapping[str, Any]) -> None:
    """Whoosh passes fields on as keyword arguments, where this name clashes with the writer."""
    if "self" in fields:
        raise TrigramError("Whoosh's own writers can't take a field named 'self'; use ix.writer()")


class _Tagging:
    schema: Any
    storage: Any

    @cached_property
    def _recipe(self) -> Recipe:
        return Recipe.of(self.storage, self.schema)

    def add_document(self, /, **fields: Any) -> None:
        _check_names(fields)
        super().add_document(**self._tagged(fields))  # type: ignore[misc]

    def update_document(self, /, **fields: Any) -> None:
        _check_names(fields)
        Drafter(self.schema).draft(fields)  # Refuse it before the old one is deleted.
        super().update_document(**fields)  # type: ignore[misc]

    def _tagged(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        drafter = Drafter(self.schema)
        draft = drafter.draft(fields)
        analysis = analyse(Batch(self.schema, self._recipe, [draft]))
        values = {**fields, **analysis.tags[0]}
        for name in analysis.tags[0]:
            values.pop(f"_stored_{name}", None)
            values[f"_{name}_boost"] = 1.0
        for name, boost in zip(drafter.tagged, draft.boosts, strict=True):
            values[f"_stored_{name}"] = fields.get(f"_stored_{name}", fields.get(name))
            for own in (name, STEMS_PREFIX + name):
                values[own], values[f"_{own}_boost"] = (
                    Analysed(),
                    boost * self.schema[name].format.field_boost,
                )
                values[own].items = list(analysis.fields[own].items())
        return values


class PlainWriter(_Tagging, writing.SegmentWriter):
    """``ix.writer(bulk=False)``"""

    @cached_property
    def _added_keys(self) -> dict[tuple[str, bytes], list[int]]:
        return {}

    def add_document(self, /, **fields: Any) -> None:
        super().add_document(**fields)
        for key in Drafter(self.schema).keys(fields):
            self._added_keys.setdefault(key, []).append(self.docnum - 1)

    def update_document(self, /, **fields: Any) -> None:
        """Whoosh's would keep a document that this writer added."""
        super().update_document(**fields)
        for key in Drafter(self.schema).keys(fields):
            while len(self._added_keys[key]) > 1:
                self.newsegment.delete_document(self._added_keys[key].pop(0))


class MultiprocessWriter(_Tagging, multiproc.MpWriter):
    """``ix.writer(bulk=False, procs=2)``"""


class BufferedWriter(_Tagging, writing.BufferedWriter):
    """Whoosh's `BufferedWriter`, for a tagged index."""

    @property
    def storage(self) -> Any:
        return self.index.storage

    def searcher(self, **options: Any) -> Searcher:
        return Searcher(self.reader(), fromindex=self.index, **options)
