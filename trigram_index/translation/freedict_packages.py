"""Which installed FreeDict dictionary serves two languages, or else which package would."""

from itertools import product
from pathlib import Path

from trigram_index.base.errors import ReadError
from trigram_index.base.language_codes import language_code, three_letter_code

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
