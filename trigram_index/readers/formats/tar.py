"""A tar archive, read as a zip is. Links and devices in it are not followed."""

import io
import tarfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from trigram_index.base.errors import ReadError
from trigram_index.readers.archives import Member, read_members
from trigram_index.readers.file import File, ReadResults


def read(file: File) -> ReadResults:
    assert file.budget is not None, "read_file gives every archive a budget"
    members = []
    with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:", encoding="utf-8") as archive:
        with suppress(tarfile.ReadError):  # What comes before the damage is still read.
            for one in archive:
                file.budget.charge(1, max(one.size, 0))
                if one.isfile():
                    modified = datetime.fromtimestamp(one.mtime, UTC) if one.mtime > 0 else None
                    path = one.name.removeprefix("./").encode(errors="surrogateescape")
                    members.append(Member(path, modified, partial(_unpacked, archive, one)))
        yield from read_members(file, members)
    # `tarfile` takes a bad or missing header for the end. The true end is blocks of zeros.
    rest = len(file.data) - archive.offset
    if rest < tarfile.BLOCKSIZE or file.data.count(0, archive.offset) < rest:
        raise ReadError(f"{file.name}: damaged or cut short, at byte {archive.offset:,}")


def _unpacked(archive: tarfile.TarFile, member: tarfile.TarInfo, _: str) -> bytes:
    content = archive.extractfile(member)
    return content.read() if content else b""
