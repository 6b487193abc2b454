"""The files in an archive, which are read as those in a folder are."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import chardet

from trigram_index.base.decoding import fitting_codec
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults, extension_of, read_inside
from trigram_index.readers.options import passed_over
from trigram_index.readers.walk.folders import has_hidden_name

_DOUBLE_BYTE = ["cp932", "cp949", "big5hkscs", "gb18030", "euc_jis_2004"]
# What systems have named files in. A name is too short to choose among all the encodings.
_NAME_ENCODINGS = [
    *_DOUBLE_BYTE, "cp437", "cp737", "cp850", "cp852", "cp857", "cp862", "cp866", "cp874",
    *(f"cp{page}" for page in range(1250, 1258)), "iso8859-2", "koi8-r",
]  # fmt: skip
# In Shift-JIS and Big5, a character's second byte may be that of a backslash. Just before the
# extension, it is no separator.
_BACKSLASH_IN_CHARACTER = re.compile(rb"(?m)[\x81-\xfe]\\(?:\.\w{1,4})?$")
# Two common letters of DOS are Windows' opening quotation marks, which follow no letter.
_DOS_LETTER = re.compile(rb"[A-Za-z][\x82\x84]")
_FEW_WORDS_BYTES = 64


class Member(NamedTuple):
    path: bytes  # in UTF-8, or in whatever encoding its writer's system had
    modified: datetime | None
    unpack: Callable[[str], bytes]  # It takes the name to give in errors.


def read_members(file: File, members: Sequence[Member]) -> ReadResults:
    assert file.budget is not None, "read_file gives every archive a budget"
    uses, legacy = Counter[str](), _legacy_encoding(members)
    for member in members:
        path = member.path.decode(fitting_codec(member.path, "utf-8", legacy) or "cp437")
        path = path.replace("\\", "/")
        if any(has_hidden_name(part) for part in path.split("/") if part not in (".", "..")):
            continue
        uses[path] += 1
        name = f"{file.name}#{path}" + (f" ({uses[path]})" if uses[path] > 1 else "")
        modified = member.modified or file.modified
        inner = file._replace(name=name, modified=modified, archives=file.archives + 1)
        for result in _read_member(member, inner, extension_of(path), legacy):
            if isinstance(result, ReadError):
                file.budget.check()  # Past a limit, there is one message, and no more is tried.
            yield result


def _legacy_encoding(members: Sequence[Member]) -> str | None:
    """The codec of the names that are not UTF-8, judged together."""
    names = b"\n".join(one.path for one in members if not fitting_codec(one.path, "utf-8"))
    if not names:
        return None
    found = chardet.detect(names, include_encodings=_NAME_ENCODINGS, compat_names=False)["encoding"]
    if found not in _DOUBLE_BYTE and _BACKSLASH_IN_CHARACTER.search(names):
        return fitting_codec(names, "cp932", "big5hkscs", found)
    windows = found is not None and found.startswith("cp125")
    return "cp850" if windows and _DOS_LETTER.search(names) else found


def _read_member(member: Member, file: File, extension: str, legacy: str | None) -> ReadResults:
    if passed := passed_over(file.name, extension, file.options.ocr):
        yield passed
        return
    try:
        data = member.unpack(file.name)
    except ReadError as error:
        yield error
        return
    # A few words are too few to detect an encoding from, and the names are evidence too.
    short = extension == "txt" and len(data) <= _FEW_WORDS_BYTES and b"\0" not in data
    if short and legacy in _DOUBLE_BYTE and fitting_codec(data, "utf-8", legacy) == legacy:
        encoding = file.options.encoding or legacy
        file = file._replace(options=replace(file.options, encoding=encoding))
    yield from read_inside(file._replace(data=data), extension)
