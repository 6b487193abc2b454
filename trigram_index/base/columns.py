"""Columns of a data frame as texts, with no import of pandas."""

from collections.abc import Iterable
from typing import Any, TypeVar

Texts = TypeVar("Texts", bound=Iterable[Any])


def texts_of_column(texts: Texts) -> Texts | list[Any]:
    """A column's values in order, with an empty text for a missing one. All else stays as it is."""
    if not (hasattr(texts, "isna") and hasattr(texts, "tolist")):
        return texts
    column: Any = texts
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return ["" if missing else value for value, missing in pairs]
