"""A zip archive, read like a folder, with ids such as ``letters.zip#2024/offer.pdf``.

Nothing is written to disk, so a member's name is only ever part of an id.
"""

import stat
import zipfile
import zlib
from collections import Counter
from datetime import datetime

from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults, extension_of, read_as, read_inside
from trigram_index.readers.passed_over import passed_over
from trigram_index.readers.walk.folders import has_hidden_name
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
    uses = Counter[str]()
    for member in archive.infolist():
        path = member.filename.replace("\\", "/")
        if not _is_visible_file(member, path):
            continue
        uses[path] += 1
        name = f"{file.name}#{path}" + (f" ({uses[path]})" if uses[path] > 1 else "")
        inner = file._replace(name=name, budget=budget, archives=file.archives + 1)
        for result in _read_member(archive, member, inner):
            if isinstance(result, ReadError):
                budget.check()  # Past a limit, there is one message, and the rest is not tried.
            yield result


def _is_visible_file(member: zipfile.ZipInfo, path: str) -> bool:
    if path.endswith("/") or stat.S_ISLNK(member.external_attr >> 16):
        return False
    return not any(has_hidden_name(part) for part in path.split("/") if part not in (".", ".."))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: File) -> ReadResults:
    extension = extension_of(member.filename)
    if passed := passed_over(file.name, extension, file.options.ocr):
        yield passed
        return
    try:
        data = member_bytes(archive, member, file.name)
    except ReadError as error:
        yield error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        yield ReadError(f"{file.name}: damaged ({error})", file.name)
    else:
        modified = _date_of(member) or file.modified
        yield from read_inside(file._replace(data=data, modified=modified), extension)


def _date_of(member: zipfile.ZipInfo) -> datetime | None:
    try:
        return None if member.date_time[:3] == _NO_DATE else datetime(*member.date_time)
    except ValueError:
        return None
