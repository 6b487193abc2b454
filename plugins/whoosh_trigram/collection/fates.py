"""The decision table: what becomes of the documents of a file that a run doesn't read.

They go only when the file is known to be gone. Where that is in doubt, as in an emptied folder, or
where a rule now covers it, they stay with a message until a run that prunes.
"""

from enum import Enum, auto
from typing import NamedTuple

from trigram_index.base.errors import LeftOut, ReadError
from trigram_index.readers.walk.paths import printable_path


class Goes(Enum):
    AT_ONCE = auto()
    IF_PRUNED = auto()
    NEVER = auto()


class Fate(NamedTuple):
    goes: Goes
    cause: str = ""  # what the message says of the place, if the documents stay
    kind: type[ReadError] = ReadError
    rest: str = "{documents} in the index until --prune"

    def drops(self, prune: bool) -> bool:
        return self.goes is Goes.AT_ONCE or (prune and self.goes is Goes.IF_PRUNED)

    def message(self, place: str, count: int) -> ReadError:
        documents = "its document stays" if count == 1 else f"its {count} documents stay"
        rest = self.rest.format(documents=documents, count=count)
        return self.kind(f"{printable_path(place)}: {self.cause}, but {rest}")


# fmt: off
DELETED        = Fate(Goes.AT_ONCE)
UNREADABLE     = Fate(Goes.NEVER)
NOT_INCLUDED   = Fate(Goes.IF_PRUNED)
EMPTY          = Fate(Goes.IF_PRUNED, "is empty")
FOLDER_EMPTIED = Fate(Goes.IF_PRUNED, "has no files")
SOURCE_MISSING = Fate(Goes.IF_PRUNED, "is missing")
OUT_OF_REACH   = Fate(Goes.NEVER, "is missing")
DANGLING_LINK  = Fate(Goes.IF_PRUNED, "is a link that leads nowhere")
BEHIND_LINK    = Fate(Goes.IF_PRUNED, "lies behind a link that is not followed", LeftOut)
EXCLUDED       = Fate(Goes.IF_PRUNED, "is excluded by {pattern!r}", LeftOut)
LEFT_BEHIND    = Fate(Goes.NEVER, "has moved", LeftOut,
                      "{count} of its documents were not found again; "
                      "they stay until this old path is indexed with --prune")
# fmt: on
