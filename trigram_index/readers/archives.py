"""The files in an archive, which are read as those in a folder are."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults, extension_of, read_inside
from trigram_index.readers.passed_over import passed_over
from trigram_index.readers.walk.folders import has_hidden_name
from trigram_index.readers.zip_limits import UnpackBudget


class Member(NamedTuple):
    path: str
    modified: datetime | None
    unpack: Callable[[str], bytes]  # It takes the name to give in errors.


def read_members(file: File, members: Iterable[Member], budget: UnpackBudget) -> ReadResults:
    uses = Counter[str]()
    for member in members:
        path = member.path.replace("\\", "/")
        parts = (part for part in path.split("/") if part not in (".", ".."))
        if path.endswith("/") or any(map(has_hidden_name, parts)):
            continue
        uses[path] += 1
        name = f"{file.name}#{path}" + (f" ({uses[path]})" if uses[path] > 1 else "")
        inner = file._replace(name=name, budget=budget, archives=file.archives + 1)
        for result in _read_member(member, inner):
            if isinstance(result, ReadError):
                budget.check()  # Past a limit, there is one message, and the rest is not tried.
            yield result


def _read_member(member: Member, file: File) -> ReadResults:
    extension = extension_of(member.path)
    if passed := passed_over(file.name, extension, file.options.ocr):
        yield passed
        return
    try:
        data = member.unpack(file.name)
    except ReadError as error:
        yield error
    else:
        modified = member.modified or file.modified
        yield from read_inside(file._replace(data=data, modified=modified), extension)
