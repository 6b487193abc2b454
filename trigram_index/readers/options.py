"""How files are chosen and read."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from unicodedata import normalize

from trigram_index.errors import TrigramError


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

    def __post_init__(self) -> None:
        for name in ("ignore_columns", "keep_columns", "include", "exclude"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise TrigramError(f"unknown encoding {self.encoding!r}") from None

    def excludes(self, relative: str) -> bool:
        """Whether a file or folder is left out, given its path from the source."""
        return _matches(relative, self.exclude)

    def selects(self, relative: str) -> bool:
        return not self.excludes(relative) and (
            not self.include or _matches(relative, self.include)
        )


def _matches(relative: str, patterns: Sequence[str]) -> bool:
    """A pattern matches a path, any name in it, or any folder that it lies in."""
    if not patterns:
        return False
    parts = _plain(relative).split("/")
    candidates = {*parts, *("/".join(parts[: end + 1]) for end in range(len(parts)))}
    plain = (
        _plain(pattern).removeprefix("./").removeprefix("**/").rstrip("/") for pattern in patterns
    )
    return any(fnmatchcase(candidate, pattern) for pattern in plain for candidate in candidates)


def _plain(path: str) -> str:
    return normalize("NFC", path).casefold().replace("\\", "/")
