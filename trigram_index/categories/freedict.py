"""FreeDict dictionaries in dictd's format, as Debian's ``dict-freedict-*`` packages install them.

Each line of the ``.index`` is a headword, then an offset and a length in base 64. They locate its
entry in the gzipped ``.dict.dz``::

    house /haus/
    1. maison, domicile
"""

import gzip
import re
import string
import zlib
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

from trigram_index.errors import ReadError

FOLDER = Path("/usr/share/dictd")
_SUFFIX = re.compile(r"\.(index|dict\.dz)$")
_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
# Sense numbers, grammar, usage labels and cross-references.
_REMARK = re.compile(r"^\s*\d+\.|<[^>]*>|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}")
_NOT_A_SENSE = re.compile(r'\s+("|see:|Note:|Synonyms?:)')


def is_dictionary(path: Path) -> bool:
    return _SUFFIX.search(path.name) is not None


def installed(source: str, target: str) -> Path:
    path = FOLDER / f"freedict-{source}-{target}.index"
    if not path.exists():
        raise ReadError(f"{path}: not found; install dict-freedict-{source}-{target}")
    return path


def read_pairs(path: Path) -> Iterator[tuple[str, str]]:
    stem = _SUFFIX.sub("", str(path))
    try:
        entries = gzip.decompress(Path(f"{stem}.dict.dz").read_bytes())
        for line in Path(f"{stem}.index").read_text("utf-8").splitlines():
            headword, offset, length = line.split("\t")[:3]
            if not headword.startswith("00"):  # The dictionary's own description.
                entry = entries[_number(offset) : _number(offset) + _number(length)].decode()
                yield from ((headword, translation) for translation in _translations(entry))
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
        raise ReadError(f"{path}: damaged, or not a FreeDict dictionary ({error})") from None


def _number(digits: str) -> int:
    return reduce(lambda value, digit: 64 * value + _DIGITS.index(digit), digits, 0)


def _translations(entry: str) -> Iterator[str]:
    for line in entry.splitlines()[1:]:
        if not _NOT_A_SENSE.match(line):
            yield from filter(None, map(str.strip, re.split("[,;]", _REMARK.sub("", line))))
