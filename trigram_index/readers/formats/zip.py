"""A zip archive, read like a folder, with ids such as ``letters.zip#2024/offer.pdf``.

Nothing is written to disk, so a member's name is only ever part of an id.
"""

import stat
import struct
import zipfile
import zlib
from datetime import datetime
from functools import partial

from trigram_index.base.errors import ReadError
from trigram_index.readers.archives import Member, read_members
from trigram_index.readers.file import File, ReadResults, read_as
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, member_bytes, open_zip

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


def read(file: File) -> ReadResults:
    archive = open_zip(file.data)
    count, offset = _END.unpack_from(file.data, file.data.rindex(_END_SIGNATURE))
    damaged = ReadError(f"{file.name}: damaged or cut short: its directory doesn't match its files")
    if file.data.startswith(ZIP_SIGNATURE) and offset not in (archive.start_dir, 0xFFFFFFFF):
        raise damaged  # The directory that was found is that of a zip inside it.
    if extension := next(filter(None, map(_PACKAGES.get, archive.namelist())), None):
        yield from read_as(file, extension)
        return
    members = [
        Member(_path_of(one), _date_of(one), partial(_unpacked, archive, one))
        for one in archive.infolist()
        if not (stat.S_ISLNK(one.external_attr >> 16) or _is_folder(one))
    ]
    yield from read_members(file, members)
    # The directory has no checksum, and `zipfile` lists whatever it can make of it.
    listed = archive.infolist()
    if count not in (len(listed) & 0xFFFF, 0xFFFF) or not all(
        file.data.startswith(_stored_name(one), one.header_offset + _LOCAL_NAME_OFFSET)
        for one in listed
    ):
        raise damaged


def _stored_name(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.encode("utf-8" if member.flag_bits & _UTF8_NAME else "cp437")


def _path_of(member: zipfile.ZipInfo) -> bytes:
    """From Python 3.12, `filename` is the Unicode name of an extra field, if there is one."""
    renamed = member.filename != member.orig_filename
    return member.filename.encode() if renamed else _stored_name(member)


def _is_folder(member: zipfile.ZipInfo) -> bool:
    return member.filename.endswith(("/", "\\")) and not member.file_size


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    try:
        return member_bytes(archive, member, name)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ReadError(f"{name}: damaged ({error})", name) from None


def _date_of(member: zipfile.ZipInfo) -> datetime | None:
    try:
        return None if member.date_time[:3] == _NO_DATE else datetime(*member.date_time)
    except ValueError:
        return None
