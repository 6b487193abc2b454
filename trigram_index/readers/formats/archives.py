"""Zip and tar archives, read like folders, with ids such as ``letters.zip#2024/offer.pdf``.

Nothing is written to disk, so a member's name is only ever part of an id.
"""

import io
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import starmap
from typing import NamedTuple

import chardet

from trigram_index.base.decoding import fitting_codec
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults, extension_of, read_as, read_inside
from trigram_index.readers.options import passed_over
from trigram_index.readers.walk.folders import has_hidden_name
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, member_bytes
from trigram_index.text.dates import valid_date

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
# A member that marks an archive as one document, and that document's usual extension.
_PACKAGES = {
    "word/document.xml": "docx",
    "ppt/presentation.xml": "pptx",
    "xl/workbook.xml": "xlsx",
    "META-INF/container.xml": "epub",
}
_NO_DATE = 1980, 1, 1  # The format's earliest day, which writers give when they have none.
_UTF8_NAME = 0x800  # a flag
_LOCAL_NAME_OFFSET = 30  # in the header before a member's data
# The record that ends an archive: its number of members, and the directory's offset.
# All ones in either mean that Zip64's record has the value.
_END_SIGNATURE, _END = b"PK\x05\x06", struct.Struct("<10xH4xI")


class _Member(NamedTuple):
    path: bytes  # in UTF-8, or in whatever encoding its writer's system had
    modified: datetime | None
    unpack: Callable[[str], bytes]  # It takes the name to give in errors.


def _read_members(file: File, members: Sequence[_Member]) -> ReadResults:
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
                file.budget.charge()  # Past a limit, there is one message, and no more is tried.
            yield result


def _legacy_encoding(members: Sequence[_Member]) -> str | None:
    """The codec of the names that are not UTF-8, judged together."""
    names = b"\n".join(one.path for one in members if not fitting_codec(one.path, "utf-8"))
    if not names:
        return None
    found = chardet.detect(names, include_encodings=_NAME_ENCODINGS, compat_names=False)["encoding"]
    if found not in _DOUBLE_BYTE and _BACKSLASH_IN_CHARACTER.search(names):
        return fitting_codec(names, "cp932", "big5hkscs", found)
    windows = found is not None and found.startswith("cp125")
    return "cp850" if windows and _DOS_LETTER.search(names) else found


def _read_member(member: _Member, file: File, extension: str, legacy: str | None) -> ReadResults:
    try:
        if passed := passed_over(file.name, extension, file.options.ocr):
            raise passed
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


def read_zip(file: File) -> ReadResults:
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    count, offset = _END.unpack_from(file.data, file.data.rindex(_END_SIGNATURE))
    damaged = ReadError(f"{file.name}: damaged or cut short: its directory doesn't match its files")
    if file.data.startswith(ZIP_SIGNATURE) and offset not in (archive.start_dir, 0xFFFFFFFF):
        raise damaged  # The directory that was found is that of a zip inside it.
    if extension := next(filter(None, map(_PACKAGES.get, archive.namelist())), None):
        yield from read_as(file, extension)
        return
    members, listed = [], archive.infolist()
    for one in listed:
        is_folder = one.filename.endswith(("/", "\\")) and not one.file_size
        if not (is_folder or stat.S_ISLNK(one.external_attr >> 16)):
            # From Python 3.12, `filename` is the Unicode name of an extra field, if there is one.
            path = _stored_name(one) if one.filename == one.orig_filename else one.filename.encode()
            modified = None if one.date_time[:3] == _NO_DATE else valid_date(*one.date_time)
            members.append(_Member(path, modified, partial(_zip_bytes, archive, one)))
    yield from _read_members(file, members)
    # The directory has no checksum, and `zipfile` lists whatever it can make of it.
    names = ((_stored_name(one), one.header_offset + _LOCAL_NAME_OFFSET) for one in listed)
    if count not in (len(listed) & 0xFFFF, 0xFFFF) or not all(starmap(file.data.startswith, names)):
        raise damaged


def _stored_name(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.encode("utf-8" if member.flag_bits & _UTF8_NAME else "cp437")


def _zip_bytes(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    try:
        return member_bytes(archive, member, name)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ReadError(f"{name}: damaged ({error})", name) from None


def read_tar(file: File) -> ReadResults:
    """Links and devices are not followed."""
    assert file.budget is not None, "read_file gives every archive a budget"
    members = []
    with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:", encoding="utf-8") as archive:
        with suppress(tarfile.ReadError):  # What comes before the damage is still read.
            for one in archive:
                file.budget.charge(1, max(one.size, 0))
                if one.isfile():
                    modified = datetime.fromtimestamp(one.mtime, UTC) if one.mtime > 0 else None
                    path = one.name.removeprefix("./").encode(errors="surrogateescape")
                    members.append(_Member(path, modified, partial(_tar_bytes, archive, one)))
        yield from _read_members(file, members)
    # `tarfile` takes a bad or missing header for the end. The true end is blocks of zeros.
    rest = len(file.data) - archive.offset
    if rest < tarfile.BLOCKSIZE or file.data.count(0, archive.offset) < rest:
        raise ReadError(f"{file.name}: damaged or cut short, at byte {archive.offset:,}")


def _tar_bytes(archive: tarfile.TarFile, member: tarfile.TarInfo, _: str) -> bytes:
    return content.read() if (content := archive.extractfile(member)) else b""
