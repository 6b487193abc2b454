"""A tar archive, read as a zip is. Links and devices in it are not followed."""

import io
import tarfile
from datetime import UTC, datetime
from functools import partial

from trigram_index.readers.archives import Member, read_members
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.zip_limits import UnpackBudget


def read(file: File) -> ReadResults:
    budget, members = file.budget or UnpackBudget(file.name, file.data), []
    with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:", errors="replace") as archive:
        for one in archive:
            budget.charge(1, one.size * one.issparse())
            if one.isfile():
                modified = datetime.fromtimestamp(one.mtime, UTC) if one.mtime > 0 else None
                path = one.name.removeprefix("./")
                members.append(Member(path, modified, partial(_unpacked, archive, one)))
        yield from read_members(file, members, budget)


def _unpacked(archive: tarfile.TarFile, member: tarfile.TarInfo, _: str) -> bytes:
    content = archive.extractfile(member)
    return content.read() if content else b""
