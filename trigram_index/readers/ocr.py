"""Pictures of pages to text, by the installed Tesseract, in the language that each page has.

Tesseract finds a page's script and rotation. A band of the page is read in that script's commonest
language, which is enough for our detector to name the language to read the whole page in.
"""

import hashlib
import io
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import NamedTuple

import langcodes
from PIL import Image

from trigram_index.base.errors import ReadError
from trigram_index.base.parallel import ordered_map
from trigram_index.language.detector import detect
from trigram_index.readers.file import File, page_numbers

PAGE_SECONDS = 120
MOST_PIXELS = 80_000_000
# By Tesseract's names for scripts. The first pack that is installed makes the first reading.
_SCRIPT_PACKS = {
    "Latin": "eng deu fra spa ita por nld pol", "Cyrillic": "rus ukr bul srp",
    "Arabic": "ara fas urd", "Han": "chi_sim chi_tra jpn", "Japanese": "jpn", "Katakana": "jpn",
    "Hiragana": "jpn", "Korean": "kor", "Hangul": "kor", "Greek": "ell", "Hebrew": "heb",
    "Devanagari": "hin mar nep", "Bengali": "ben", "Tamil": "tam", "Telugu": "tel", "Thai": "tha",
    "Kannada": "kan", "Malayalam": "mal",
}  # fmt: skip
# A pack is named by its language's three-letter code, but for these.
_LANGUAGE_PACKS = {"zh": "chi_sim chi_tra", "nb": "nor", "nn": "nor", "tl": "fil"}
_ALIKE, _LEGIBLE = ("ell", "rus", "eng"), 70.0
_LEAST_CONFIDENCE = 0.9
_ORIENTATION = re.compile(r"Rotate: (\d+).*Script: (\w+)", re.DOTALL)


class Page(NamedTuple):
    text: str
    fault: str = ""  # why it was not read, or not well


def scan_digest(file: File) -> str:
    return hashlib.sha256(file.data).hexdigest()[:32]


def read_pages(name: str, pictures: Iterable[Image.Image]) -> list[Page]:
    """Several are read at once, and only those are held in memory."""
    if not shutil.which("tesseract"):
        raise ReadError(f"{name}: --ocr needs Tesseract; install the package tesseract-ocr", name)
    packs = _run(["--list-langs"], b"", PAGE_SECONDS).splitlines()[1:]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        pages = ordered_map(lambda picture: _Reading(packs).page(picture), pictures, threads)
        return [page for _, page in pages]


def faults(name: str, numbers: Sequence[int], pages: Sequence[Page]) -> Iterator[ReadError]:
    """One error for each cause, with its pages."""
    for fault in dict.fromkeys(page.fault for page in pages if page.fault):
        chosen = [number for number, one in zip(numbers, pages, strict=True) if one.fault == fault]
        yield ReadError(f"{name}: {page_numbers(chosen)}: {fault}", name)


class _Reading:
    """Of one page, within its time."""

    def __init__(self, installed: Sequence[str]) -> None:
        self._installed, self._deadline = installed, time.monotonic() + PAGE_SECONDS
        self._missing = ""

    def page(self, picture: Image.Image) -> Page:
        try:
            text = self._text(picture)
        except subprocess.TimeoutExpired:
            return Page("", f"not read within the limit of {PAGE_SECONDS} seconds for a page")
        package = f"tesseract-ocr-{self._missing.replace('_', '-')}"
        return Page(text, self._missing and f"Tesseract lacks the language; install {package}")

    def _text(self, picture: Image.Image) -> str:
        found = _ORIENTATION.search(self._tesseract(picture, "--psm", "0"))
        degrees, script = found.groups() if found else ("0", "Latin")  # Too few letters to tell.
        picture = picture.rotate(-int(degrees), expand=True)
        if not (pack := self._first_installed(_SCRIPT_PACKS.get(script, "eng"))):
            return ""
        band = picture.crop((0, picture.height // 5, picture.width, picture.height * 2 // 5))
        # Scripts with look-alike letters, such as Greek, are often taken for one another.
        trials = []
        for rival in dict.fromkeys([pack, *(one for one in _ALIKE if one in self._installed)]):
            trials.append((*self._trial(band, rival), rival))
            if trials[-1][0] >= _LEGIBLE:
                break
        _, words, pack = max(trials)
        pack = self._pack_for(words) or pack
        text = self._tesseract(picture, "-l", pack)
        better = self._pack_for(text) or pack
        return text if better == pack else self._tesseract(picture, "-l", better)

    def _trial(self, band: Image.Image, pack: str) -> tuple[float, str]:
        """Tesseract's mean confidence in a band's words, and the words. A blank one is legible."""
        rows = (
            line.split("\t") for line in self._tesseract(band, "-l", pack, "tsv").split("\n")[1:]
        )
        words = [(float(row[10]), row[11]) for row in rows if len(row) > 11 and row[11].strip()]
        confidence = fmean(one for one, _ in words) if words else _LEGIBLE
        return confidence, " ".join(word for _, word in words)

    def _pack_for(self, text: str) -> str:
        language, confidence = detect(text)[:2]
        self._missing = ""
        if language == "und" or confidence < _LEAST_CONFIDENCE:
            return ""
        packs = _LANGUAGE_PACKS.get(language) or langcodes.Language.get(language).to_alpha3()
        return self._first_installed(packs)

    def _first_installed(self, packs: str) -> str:
        pack = next((pack for pack in packs.split() if pack in self._installed), "")
        self._missing = "" if pack else packs.split()[0]
        return pack

    def _tesseract(self, picture: Image.Image, *options: str) -> str:
        # Tesseract takes input that is no picture for a list of files and URLs to open, so it is
        # given pixels, and never a file's own bytes.
        picture.save(pixels := io.BytesIO(), "PPM")
        left = self._deadline - time.monotonic()
        return (
            _run(["stdin", "stdout", *options], pixels.getvalue(), left).replace("\f", "").strip()
        )


def _run(arguments: list[str], data: bytes, seconds: float) -> str:
    one_core = os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(
        ["tesseract", *arguments], input=data, capture_output=True, timeout=seconds, env=one_core
    ).stdout.decode(errors="replace")
