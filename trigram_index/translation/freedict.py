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
from itertools import product
from pathlib import Path

from trigram_index.base.errors import ReadError
from trigram_index.base.language_codes import language_code, three_letter_code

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
# The targets that Debian 12 has for each source. Only messages use this.
_DEBIAN = {
    "afr": "deu eng",
    "ara": "eng",
    "bre": "fra",
    "ces": "eng",
    "ckb": "kmr",
    "cym": "eng",
    "dan": "eng",
    "deu": "bul ell eng fin fra ind ita kur nld pol por rus spa swe tur",
    "ell": "bul eng fin fra ind ita jpn lat lit nld nor pol por rus spa swe",
    "eng": "afr ara bul ces cym dan deu ell fin fra gle hin hrv hun ind ita jpn lat lit nld nor "
    "pol por rom rus spa srp swe swh tur",
    "epo": "eng",
    "fin": "bul deu ell eng fra ind ita jpn lat lit nld nor pol por swe",
    "fra": "bre bul deu ell eng fin ita jpn lat lit nld pol por rus spa swe tur",
    "gla": "deu",
    "gle": "eng pol",
    "hrv": "eng",
    "hun": "eng",
    "isl": "eng",
    "ita": "bul deu ell eng fin ind jpn lit nor pol por rus spa swe tur",
    "jpn": "deu eng fra rus",
    "kha": "deu eng",
    "kur": "deu eng tur",
    "lat": "deu eng",
    "lit": "eng",
    "mkd": "bul",
    "nld": "bul deu ell eng fin fra ind ita lat lit pol por rus spa swe",
    "nno": "nob",
    "oci": "cat",
    "pol": "bul deu ell eng fin fra gle ind ita jpn nld nor por rus spa swe tur",
    "por": "deu eng fra spa",
    "san": "deu",
    "slk": "eng",
    "slv": "eng",
    "spa": "ast deu eng por",
    "srp": "eng",
    "swe": "bul deu ell eng fin fra ita jpn lat nld nor pol por rus spa tur",
    "swh": "eng pol",
    "tur": "deu eng",
    "wol": "fra",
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
        if second in _DEBIAN.get(first, "").split():
            raise ReadError(f"{missing}; install dict-freedict-{first}-{second}")
    raise ReadError(f"{missing}, and Debian 12 has none; chain two through another language")


def _codes(language: str) -> list[str]:
    return _CODES.get(language_code(language), [three_letter_code(language)])
