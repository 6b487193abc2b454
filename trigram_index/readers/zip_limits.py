"""The limits on an archive, which hold for it and all the archives inside it together."""

import io
import zipfile
from contextlib import suppress

from trigram_index.base.decoding import check_unpacked
from trigram_index.base.errors import ReadError

MOST_MEMBERS = 100_000
ZIP_SIGNATURE = b"PK\x03\x04"


def member_bytes(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    """No more is unpacked than the size that the member declares, on which the limits rest."""
    if member.flag_bits & 1:
        raise ReadError(f"{name}: encrypted", name)
    # With other methods, `zipfile` unpacks all that it reads, whatever size was asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ReadError(f"{name}: packed by another method than Deflate; unpack it first", name)
    with archive.open(member) as packed:
        return packed.read(member.file_size + 1)


class UnpackBudget:
    """Counts the bytes and files that come out of one outermost archive."""

    def __init__(self, name: str, data: bytes) -> None:
        self._name, self._data = name, data
        self._bytes = self._members = 0
        self._charged = b""

    def charge_zip(self, data: bytes) -> None:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        self.charge(len(members), sum(one.file_size for one in members))

    def charge(self, members: int = 0, size: int = 0) -> None:
        """Once a limit is passed, every call raises."""
        self._members += members
        self._bytes += size
        check_unpacked(self._bytes, self._data, self._name)
        if self._members > MOST_MEMBERS:
            raise ReadError(f"{self._name}: holds more than the limit of {MOST_MEMBERS:,} files")

    def charge_inner(self, packed: bytes, data: bytes) -> None:
        """Count a file inside: what it grew by if gzipped, and its members if it has any."""
        if packed is self._charged:  # The same file again, on its way to another reader.
            return
        self._charged = data
        self._bytes += len(data) - len(packed)
        if data.startswith(ZIP_SIGNATURE):
            with suppress(zipfile.BadZipFile):  # Its reader reports that.
                self.charge_zip(data)
        self.charge()
