"""A zip archive, read like a folder, with ids such as ``letters.zip#2024/offer.pdf``.

Nothing is written to disk, so a member's name is only ever part of an id.
"""

import stat
import zipfile
import zlib
from datetime import datetime
from functools import partial

from trigram_index.base.errors import ReadError
from trigram_index.readers.archives import Member, read_members
from trigram_index.readers.file import File, ReadResults, read_as
from trigram_index.readers.zip_limits import UnpackBudget, member_bytes, open_zip

# A member that marks an archive as one document, and that document's usual extension.
_PACKAGES = {
    "word/document.xml": "docx",
    "ppt/presentation.xml": "pptx",
    "xl/workbook.xml": "xlsx",
    "META-INF/container.xml": "epub",
}
_NO_DATE = 1980, 1, 1  # The format's earliest day, which writers give when they have none.


def read(file: File) -> ReadResults:
    archive = open_zip(file.data)
    if extension := next(filter(None, map(_PACKAGES.get, archive.namelist())), None):
        yield from read_as(file, extension)
        return
    budget = file.budget or UnpackBudget(file.name, file.data)
    if file.budget is None:
        budget.charge_members(archive)
    members = (
        Member(one.filename, _date_of(one), partial(_unpacked, archive, one))
        for one in archive.infolist()
        if not stat.S_ISLNK(one.external_attr >> 16)
    )
    yield from read_members(file, members, budget)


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
