"""How files are chosen and read."""

from collections.abc import Sequence
from dataclasses import dataclass

from trigram_index.base.errors import TrigramError


@dataclass(frozen=True)
class ReadOptions:
    """Column names and patterns match in any letter case."""

    encoding: str | None = None
    format: str | None = None  # an extension to read every file as, such as "csv"
    text_column: str | None = None
    id_column: str | None = None
    title_column: str | None = None
    category_column: str | None = None
    language_column: str | None = None
    ignore_columns: Sequence[str] = ()
    keep_columns: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    follow_links: bool = False  # also those that lead out of the sources, or to hidden files

    def __post_init__(self) -> None:
        for name in ("ignore_columns", "keep_columns", "include", "exclude"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise TrigramError(f"unknown encoding {self.encoding!r}") from None
