"""Keyword arguments that several functions share. One left out keeps the index's own value."""

from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from trigram_index import Classifier, Identifier, LanguageTable, Rules, ScoredSearches


class TagOptions(TypedDict, total=False):
    """What decides an index's tags: see `create_in`."""

    rules: "Rules | None"
    model: "Classifier | None"
    identifier: "str | Identifier"
    table: "LanguageTable | ScoredSearches | None"
    profile_size: int | None
    languages: Iterable[str] | None
    min_confidence: float
    fallback: str
    min_category_confidence: float | None


class Keep(Enum):
    KEEP = "keep"

    def __repr__(self) -> str:
        return "KEEP"


KEEP = Keep.KEEP


def given(**arguments: object) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not KEEP}
