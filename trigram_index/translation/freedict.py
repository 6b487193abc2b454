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
from collections.abc import Iterator
from functools import reduce
from itertools import product
from pathlib import Path

from trigram_index.base.errors import ReadError
from trigram_index.base.language_codes import language_code, three_letter_code

SUFFIX = re.compile(r"\.(index|dict\.dz)$")
_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
# Sense numbers, grammar, usage labels and cross-references.
_REMARK = re.compile(r"^\s*\d+\.|<[^>]*>|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}")
_NOT_A_SENSE = re.compile(r'\s+("|see:|Note:|Synonyms?:)')
_METADATA = ("00database", "00-database")
_BARE_NUMBER = re.compile(r" \d+\.")


def read_pairs(path: Path) -> Iterator[tuple[str, str]]:
    stem = SUFFIX.sub("", str(path))
    try:
        entries = gzip.decompress(Path(f"{stem}.dict.dz").read_bytes())
        texts = []
        for line in Path(f"{stem}.index").read_text("utf-8").splitlines():
            headword, offset, length = line.split("\t")[:3]
            start = _number(offset)
            texts.append((headword, entries[start : start + _number(length)].decode()))
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
        raise ReadError(f"{path}: damaged, or not a FreeDict dictionary ({error})") from None
    is_wikdict = any("WikDict" in text for word, text in texts if word.startswith(_METADATA))
    for headword, text in texts:
        lines = [] if headword.startswith(_METADATA) else text.splitlines()[1:]
        for sense in _without_definitions(lines) if is_wikdict else lines:
            if not _NOT_A_SENSE.match(sense):
                translations = map(str.strip, re.split("[,;]", _REMARK.sub("", sense)))
                yield from ((headword, one) for one in translations if one)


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


FOLDER = Path("/usr/share/dictd")
# FreeDict's codes, best first, where they are not the usual ones. Its "rom" is Romanian, though
# ISO 639 gives that code to Romany.
_CODES = {
    "ku": ["kur", "kmr"],
    "nb": ["nob", "nor"],
    "no": ["nor", "nob"],
    "ro": ["ron", "rom"],
    "rom": [],
    "sw": ["swh"],
}
# The targets that Debian 12 has for some sources. Only messages use this.
_DEBIAN = {
    "afr kha lat tur": "deu eng",
    "ara ces cym dan epo hrv hun isl lit slk slv srp": "eng",
    "bre wol": "fra",
    "ckb": "kmr",
    "deu": "bul ell eng fin fra ind ita kur nld pol por rus spa swe tur",
    "ell": "bul eng fin fra ind ita jpn lat lit nld nor pol por rus spa swe",
    "eng": "afr ara bul ces cym dan deu ell fin fra gle hin hrv hun ind ita jpn lat lit nld nor "
    "pol por rom rus spa srp swe swh tur",
    "fin": "bul deu ell eng fra ind ita jpn lat lit nld nor pol por swe",
    "fra": "bre bul deu ell eng fin ita jpn lat lit nld pol por rus spa swe tur",
    "gla san": "deu",
    "gle swh": "eng pol",
    "ita": "bul deu ell eng fin ind jpn lit nor pol por rus spa swe tur",
    "jpn": "deu eng fra rus",
    "kur": "deu eng tur",
    "mkd": "bul",
    "nld": "bul deu ell eng fin fra ind ita lat lit pol por rus spa swe",
    "nno": "nob",
    "oci": "cat",
    "pol": "bul deu ell eng fin fra gle ind ita jpn nld nor por rus spa swe tur",
    "por": "deu eng fra spa",
    "spa": "ast deu eng por",
    "swe": "bul deu ell eng fin fra ita jpn lat nld nor pol por rus spa tur",
}


def installed(source: str, target: str) -> tuple[Path, bool]:
    """A dictionary's index file, and whether it goes from `target` to `source`."""
    forward = list(product(_codes(source), _codes(target)))
    pairs = [*forward, *((second, first) for first, second in forward)]
    for first, second in pairs:
        if (path := FOLDER / f"freedict-{first}-{second}.index").exists():
            return path, (first, second) not in forward
    missing = f"no FreeDict dictionary for {source}-{target} in {FOLDER}"
    for first, second in pairs:
        if any(first in one.split() and second in _DEBIAN[one].split() for one in _DEBIAN):
            raise ReadError(f"{missing}; install dict-freedict-{first}-{second}")
    raise ReadError(f"{missing}, and Debian 12 has none; chain two through another language")


def _codes(language: str) -> list[str]:
    return _CODES.get(language_code(language), [three_letter_code(language)])
