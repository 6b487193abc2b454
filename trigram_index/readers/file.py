"""What every reader takes and returns, and the limits that hold for all of them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import PurePath
from typing import NamedTuple

from trigram_index.base.decoding import decode
from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.zip_limits import UnpackBudget

MOST_DOCUMENT_CHARACTERS = 100_000_000
MOST_FILE_BYTES = 2 << 30
DEEPEST_FILE = 20

ReadResults = Iterator[Document | ReadError]


class Known(NamedTuple):
    """The start of a file that has grown: all of it when it was last read, with no bad record."""

    size: int
    documents: int
    quiet: bool  # whether it gave no message at all


class Resumed(ReadError):
    """No error, but a reader's first result if it leaves out documents of a `Known` start.

    It leaves out only those that would be as they were, unless their date is the file's time.
    """


class File(NamedTuple):
    """The bytes of a file, a message in a mailbox or an attachment."""

    name: str  # in ids and messages
    data: bytes
    options: ReadOptions
    depth: int = 0  # how many files it lies inside
    # `kinds.read_file` puts itself here, so that containers can recurse without importing it.
    dispatch: "Callable[[File, str], ReadResults] | None" = None
    path: str = ""  # of the outermost file; empty for a pipe
    modified: datetime | None = None
    archives: int = 0  # how many of the files around it are archives
    budget: UnpackBudget | None = None  # the outermost archive's
    scans: Sequence[tuple[str, str]] = ()  # the `Document.scan` and text of those read before
    watch: "Callable[[File], None] | None" = None  # is shown each file before it is read
    known: Known | None = None

    def text(self) -> str:
        return decode(self.data, self.name, self.options.encoding)


def repeated_id(name: str, id: str) -> ReadError:
    return ReadError(f"{name}: the id {id!r} is repeated; the first one is kept", id)


def extension_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix[1:]


def page_numbers(numbers: Sequence[int]) -> str:
    """For a message.

    >>> page_numbers([2]), page_numbers([2, 3, 4, 7])
    ('page 2', 'pages 2-4, 7')
    """
    given = set(numbers)
    firsts = [number for number in numbers if number - 1 not in given]
    lasts = [number for number in numbers if number + 1 not in given]
    runs = (f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
    return f"{'pages' if len(numbers) > 1 else 'page'} {', '.join(runs)}"


def read_as(file: File, extension: str) -> ReadResults:
    """Hand a misnamed file to another reader. With no extension, its first bytes choose one."""
    assert file.dispatch is not None, "readers are called through read_file"
    return file.dispatch(file, extension)


def read_inside(file: File, extension: str) -> ReadResults:
    """Read a message or an attachment. Its errors carry its id, not its container's."""
    if file.depth >= DEEPEST_FILE:
        yield ReadError(f"{file.name}: lies inside more than {DEEPEST_FILE} others", file.name)
        return
    for result in read_as(file._replace(depth=file.depth + 1), extension):
        if isinstance(result, ReadError) and result.id is None:
            result.id = file.name
        yield result
