"""The errors that bad input raises. Each message is one line: the file, the place, the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class TrigramError(ValueError):
    """Input that the project cannot use. All its other errors derive from this one."""


class FormatError(TrigramError):
    """A saved model, table or index is damaged, of another kind, or from a newer release."""


class DamagedIndexError(FormatError):
    """An index's files are not as they were written."""

    def __init__(self, message: str | None = None) -> None:
        super().__init__(message or self.describe("a checksum fails"))

    @staticmethod
    def describe(cause: str) -> str:
        return f"the index is damaged ({cause}); restore it from a backup, or remove and rebuild it"


class QueryError(TrigramError):
    """A query can't be parsed, or is past a limit."""


class LimitError(QueryError):
    """A query is past a limit, which no way of reading it mends."""


class ReadError(TrigramError):
    """A file or a record gives no document. `id` is the one that it would have had, if known."""

    def __init__(self, message: str, id: str | None = None) -> None:
        super().__init__(message)
        self.id = id


class EmptyFileError(ReadError):
    """A file is whole, but holds no document."""


class LeftOut(ReadError, UserWarning):
    """A sound file that a rule leaves out. With no `on_error`, it is only a warning."""


class PassedOver(LeftOut):
    """A file that is no document, such as a picture. That is no failure, and raises nothing.

    `type` is its extension. `stays` is set if an index still holds a document made from it.
    """

    def __init__(self, message: str, id: str | None = None, type: str = "") -> None:
        super().__init__(message, id)
        self.type, self.stays = type, False


class PartlyRead(LeftOut):
    """A file gave its documents, but a part of it, such as a page or a column, was left out."""


class UnclearDates(PartlyRead):
    """Some of a file's records are read without a date, since theirs is ambiguous or malformed."""


class RuleError(TrigramError):
    """A rule is not well formed, or is past a limit."""


@contextmanager
def missing_extra(name: str) -> Iterator[None]:
    """Around the imports that an optional part needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"install trigram-index with its [{name}] extra"
        raise TrigramError(f"{error.name} is not installed; {advice}") from None
