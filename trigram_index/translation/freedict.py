"""FreeDict dictionaries in dictd's format, as Debian's ``dict-freedict-*`` packages install them.

Each line of the ``.index`` is a headword, then an offset and a length in base 64. They locate its
entry in the gzipped ``.dict.dz``::

    house /haus/
    1. maison, domicile

Dictionaries made from WikDict follow each line of translations with definitions in the headword's
language. A bare number announces a further definition of the same translations::

    bank /bæŋk/ <n>
    1. banque 2.
    institution
     3.
    branch office
    2. rive, berge
    edge of a river
"""

import gzip
import re
import string
import zlib
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path

from trigram_index.base.errors import ReadError

_SUFFIX = re.compile(r"\.(index|dict\.dz)$")
_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
# Sense numbers, grammar, usage labels and cross-references.
_REMARK = re.compile(r"^\s*\d+\.|<[^>]*>|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}")
_NOT_A_SENSE = re.compile(r'\s+("|see:|Note:|Synonyms?:)')
_METADATA = ("00database", "00-database")
_BARE_NUMBER = re.compile(r" \d+\.")


def is_dictionary(path: Path) -> bool:
    return _SUFFIX.search(path.name) is not None


def read_pairs(path: Path) -> Iterator[tuple[str, str]]:
    stem = _SUFFIX.sub("", str(path))
    try:
        entries = gzip.decompress(Path(f"{stem}.dict.dz").read_bytes())
        index = [
            line.split("\t")[:3] for line in Path(f"{stem}.index").read_text("utf-8").splitlines()
        ]

        def entry(offset: str, length: str) -> str:
            start = _number(offset)
            return entries[start : start + _number(length)].decode()

        is_wikdict = any(
            "WikDict" in entry(offset, length)
            for headword, offset, length in index
            if headword.startswith(_METADATA)
        )
        for headword, offset, length in index:
            if not headword.startswith(_METADATA):
                lines = entry(offset, length).splitlines()[1:]
                senses = _without_definitions(lines) if is_wikdict else lines
                yield from ((headword, translation) for translation in _translations(senses))
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
        raise ReadError(f"{path}: damaged, or not a FreeDict dictionary ({error})") from None


def _number(digits: str) -> int:
    return reduce(lambda value, digit: 64 * value + _DIGITS.index(digit), digits, 0)


def _without_definitions(lines: list[str]) -> Iterator[str]:
    """A WikDict entry's first line and, if that is numbered, the lines that carry on the count."""
    last = -1  # the line of the latest sense
    number = 1
    for index, line in enumerate(lines):
        if index:
            label = f"{number}. "
            # A definition can start with a number too, as German's "2. Person Plural" does.
            previous, following = lines[index - 1], "".join(lines[index + 1 : index + 2])
            if index == last + 1:
                is_definition = previous.endswith(" 2.") or following.startswith(label)
            else:
                is_definition = _BARE_NUMBER.fullmatch(previous) is not None
            if is_definition or not (lines[0].startswith("1. ") and line.startswith(label)):
                continue
        yield line.removesuffix(" 2.")
        last, number = index, number + 1


def _translations(senses: Iterable[str]) -> Iterator[str]:
    for line in senses:
        if not _NOT_A_SENSE.match(line):
            yield from filter(None, map(str.strip, re.split("[,;]", _REMARK.sub("", line))))
