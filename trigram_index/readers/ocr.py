"""Pictures of pages to text, by the installed Tesseract, in the languages that each page has.

A page is first read as `tesseract -l eng` reads it. Its doubtful lines are then tried in other
scripts, our detector names each script's language, and Tesseract suggests a rotation. All these are
only guesses: a new reading replaces the best so far if Tesseract is more confident in its words.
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
from PIL import Image, ImageStat

from trigram_index.base.errors import ReadError
from trigram_index.base.parallel import ordered_map
from trigram_index.language.detector import detect
from trigram_index.readers.file import File, page_numbers

PAGE_SECONDS = 120
MOST_PIXELS = 80_000_000
# Raise it, and the versions of the PDF and picture readers, to have indexes read their scans again.
_VERSION = b"2"
_TALLEST = 32_000  # Tesseract's coordinates have 16 bits.
# By Tesseract's names for scripts. A script is tried with its first pack that is installed.
_NAMED_SCRIPTS = {
    "Latin": "eng deu fra spa ita por nld pol afr aze bos cat ces cym dan epo est eus fil fin gle"
    " glg hrv hun ind isl lat lav lit mlt msa nor ron slk slv sqi swa swe tur uzb vie yor",
    "Cyrillic": "rus ukr bul srp bel kaz kir mkd mon tat tgk", "Arabic": "ara fas urd pus snd uig",
    "Han": "chi_sim chi_tra", "Japanese": "jpn", "Hiragana": "jpn", "Katakana": "jpn",
    "Korean": "kor", "Hangul": "kor", "Greek": "ell",
    "Hebrew": "heb yid", "Devanagari": "hin mar nep san", "Bengali": "ben asm", "Tamil": "tam",
    "Telugu": "tel", "Thai": "tha", "Kannada": "kan", "Malayalam": "mal",
}  # fmt: skip
# Tesseract reads these, but takes them for others when it is asked for a page's script.
_UNNAMED_SCRIPTS = {
    "Armenian": "hye", "Georgian": "kat", "Ethiopic": "amh tir", "Gujarati": "guj", "Lao": "lao",
    "Gurmukhi": "pan", "Khmer": "khm", "Myanmar": "mya", "Oriya": "ori", "Sinhala": "sin",
}  # fmt: skip
_PACKS = {script: packs.split() for script, packs in (_NAMED_SCRIPTS | _UNNAMED_SCRIPTS).items()}
# A pack is named by its language's three-letter code, but for these.
_LANGUAGE_PACKS = {"zh": "chi_sim chi_tra", "nb": "nor", "nn": "nor", "tl": "fil"}
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u02ff\u1e00-\u1eff\ufb00-\ufb06]")
_ORIENTATION = re.compile(r"Rotate: (\d+).*Script: (\w+)\s+Script confidence: (\S+)", re.DOTALL)
_LEGIBLE, _SURE = 70, 85  # Tesseract's confidence in words, out of 100
# The packs for unspaced scripts give a word for each letter or two, and up to 85 for any text.
_SURE_OF_LETTERS = 90
_LIKELY, _CERTAIN = 0.9, 0.99  # our detector's confidence
_LEAST_SCRIPT_CONFIDENCE = 1.0
_SAMPLE_LINES = 6
_MOST_UNSURE = 0.1  # the share of unsure words that shows a language's own pack to be needed


class Page(NamedTuple):
    text: str
    fault: str = ""  # why it was not read, or not well


class _Word(NamedTuple):
    text: str
    confidence: float


class _Line(NamedTuple):
    box: tuple[int, int, int, int]
    starts_paragraph: bool
    words: list[_Word]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def length(self) -> int:
        """In pixels, which compare across scripts as counts of letters don't."""
        left, top, right, bottom = self.box
        return max(right - left, bottom - top)

    @property
    def confidence(self) -> float:
        return _confidence(self.words)

    @property
    def doubt(self) -> float:
        """Positive if Tesseract is unsure of it."""
        return self.length * (_SURE - self.confidence)

    @property
    def is_garbled(self) -> bool:
        """Whether it is illegible prose. Drawings and tables' rules give fewer letters."""
        letters = sum(map(str.isalpha, self.text))
        return self.confidence < _LEGIBLE and letters >= max(15, 2 / 3 * len(self.text))


class _TesseractError(Exception):
    """It crashed, or a pack is damaged."""


def scan_digest(file: File) -> str:
    """The key under which an index keeps what was read."""
    return hashlib.blake2b(file.data, digest_size=16, salt=_VERSION).hexdigest()


def read_pages(name: str, pictures: Iterable[Image.Image]) -> list[Page]:
    """Several are read at once, and only those are held in memory."""
    if not shutil.which("tesseract"):
        raise ReadError(f"{name}: --ocr needs Tesseract; install the package tesseract-ocr", name)
    listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True)
    installed = listing.stdout.decode(errors="replace").splitlines()[1:]

    def read(picture: Image.Image) -> Page:
        parts = [_Recognizer(installed).read(part) for part in _parts(picture)]
        text = "\n".join(part.text for part in parts).strip()
        return Page(text, next((part.fault for part in parts if part.fault), ""))

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return [page for _, page in ordered_map(read, pictures, threads)]


def faults(name: str, numbers: Sequence[int], pages: Sequence[Page]) -> Iterator[ReadError]:
    """One error for each cause, with its pages."""
    for fault in dict.fromkeys(page.fault for page in pages if page.fault):
        chosen = [number for number, one in zip(numbers, pages, strict=True) if one.fault == fault]
        yield ReadError(f"{name}: {page_numbers(chosen)}: {fault}", name)


def _parts(picture: Image.Image) -> Iterator[Image.Image]:
    """Cut a picture that is too tall at its plainest rows, which lie between lines."""
    while picture.height > _TALLEST:
        rows = range(_TALLEST - 500, _TALLEST)
        strips = {y: picture.crop((0, y, picture.width, y + 1)) for y in rows}
        cut = min(rows, key=lambda y: ImageStat.Stat(strips[y]).var)
        yield picture.crop((0, 0, picture.width, cut))
        picture = picture.crop((0, cut, picture.width, picture.height))
    yield picture


def _words(lines: Iterable[_Line], latin: bool | None = None) -> list[_Word]:
    """All, or only those that are, or are not, in Latin letters."""
    words = (word for line in lines for word in line.words)
    return [word for word in words if latin in (None, not _NOT_LATIN.search(word.text))]


def _confidence(words: Sequence[_Word]) -> float:
    return fmean([word.confidence for word in words], [len(word.text) for word in words])


def _foreign_words(line: _Line) -> list[_Word]:
    """Those not in Latin letters, unless they look like marks or another script misread."""
    words = _words([line], latin=False)
    letters = "".join(word.text for word in words)
    least = _LEGIBLE if len(letters) >= 3 * len(words) else _SURE_OF_LETTERS
    return words if len(set(letters)) >= 5 and _confidence(words) >= least else []


def _language_packs(words: Iterable[_Word], least: float = _LIKELY) -> list[str]:
    """The packs for the language of the words, or none if they are not clearly any language's."""
    language, confidence = detect(" ".join(word.text for word in words))[:2]
    if language == "und" or confidence < least:
        return []
    return (_LANGUAGE_PACKS.get(language) or langcodes.Language.get(language).to_alpha3()).split()


class _Reading(NamedTuple):
    picture: Image.Image
    packs: list[str]
    lines: list[_Line]

    @property
    def evidence(self) -> float:
        """How much was read, and how surely. The cube makes one sure line outweigh many guesses."""
        return sum(line.length * (line.confidence / 100) ** 3 for line in self.lines)

    @property
    def doubtful(self) -> list[_Line]:
        """The worst lines, worst first."""
        lines = (line for line in self.lines if line.doubt > 0)
        return sorted(lines, key=lambda line: -line.doubt)[:_SAMPLE_LINES]

    def sample(self, lines: Iterable[_Line]) -> Image.Image:
        """A picture of just these lines, one below another."""
        crops, gap = [self.picture.crop(line.box) for line in lines], 20
        size = max(one.width for one in crops), sum(one.height + gap for one in crops)
        sample, top = Image.new("L", (size[0] + 2 * gap, min(size[1] + gap, _TALLEST)), 255), gap
        for crop in crops:
            sample.paste(crop, (gap, top))
            top += crop.height + gap
        return sample


class _Recognizer:
    """Searches for the best reading of one page, within its time."""

    def __init__(self, installed: Sequence[str]) -> None:
        self._installed, self._deadline = installed, time.monotonic() + PAGE_SECONDS
        firsts = (self._first_installed(packs) for packs in _PACKS.values())
        self._script_packs = [pack for pack in dict.fromkeys(firsts) if pack] or ["eng"]

    def read(self, picture: Image.Image) -> Page:
        best = _Reading(picture, [], [])
        try:
            for reading in self._readings(picture):
                if not best.packs or reading.evidence > best.evidence:
                    best = reading
            fault, kept = self._missing_script(best)
            best, fault = best._replace(lines=kept), fault or self._missing_language(best)
        except subprocess.TimeoutExpired:
            fault = f"not read within the limit of {PAGE_SECONDS} seconds for a page"
        except _TesseractError as error:
            fault = f"Tesseract failed ({error})"
        lines = (f"\n{line.text}" if line.starts_paragraph else line.text for line in best.lines)
        return Page("\n".join(lines).strip(), fault)

    def _readings(self, picture: Image.Image) -> Iterator[_Reading]:
        yield (upright := self._read(picture, self._script_packs[:1]))
        turn = self._orientation(picture)[0] if upright.doubtful or not upright.lines else 0
        # Tesseract is surer of the direction of the lines than of which way up they are.
        for degrees in dict.fromkeys([turn, 0, (turn + 180) % 360]):
            reading = upright
            if degrees:
                turned = picture.rotate(-degrees, expand=True)
                yield (reading := self._read(turned, upright.packs))
            while rival := self._improved(reading):
                yield (reading := rival)
            if sum(line.doubt for line in reading.lines) <= 0 and (reading.lines or not turn):
                return

    def _improved(self, reading: _Reading) -> _Reading | None:
        return next((one for one in self._rivals(reading) if one.evidence > reading.evidence), None)

    def _rivals(self, reading: _Reading) -> Iterator[_Reading]:
        """Readings with the packs of the page's own languages, and with one more script."""
        packs = reading.packs
        for latin in True, False:
            own = self._first_installed(_language_packs(_words(reading.lines, latin)))
            packs = [own if _script(pack) == _script(own) else pack for pack in packs]
        if packs != reading.packs:
            yield self._read(reading.picture, packs)
        if reading.doubtful and (pack := self._other_script(reading)):
            rival = self._read(reading.picture, [pack, *reading.packs])
            # Lines that were read well stay, or the new pack would put look-alike letters in them.
            sure = {line.box: line for line in reading.lines if line.confidence >= _SURE_OF_LETTERS}
            yield rival._replace(lines=[sure.get(line.box, line) for line in rival.lines])

    def _other_script(self, reading: _Reading) -> str:
        """The pack that makes the most real words of the doubtful lines, if any does."""
        sample, used = reading.sample(reading.doubtful), set(map(_script, reading.packs))
        found = []
        for pack in (pack for pack in self._script_packs if _script(pack) not in used):
            trial = self._read(sample, [pack], "--psm", "6")
            lines = [line for line in trial.lines if _foreign_words(line)]
            if wanted := _language_packs(word for line in lines for word in _foreign_words(line)):
                own = self._first_installed(one for one in wanted if _script(one) == _script(pack))
                found.append((trial._replace(lines=lines).evidence, own or pack))
        return max(found)[1] if found else ""

    def _missing_language(self, reading: _Reading) -> str:
        for latin in True, False:
            wanted = _language_packs(words := _words(reading.lines, latin), _CERTAIN)
            unsure = sum(word.confidence < _SURE for word in words) > _MOST_UNSURE * len(words)
            if unsure and any(map(_script, wanted)) and not self._first_installed(wanted):
                return _lacks(wanted)
        return ""

    def _missing_script(self, reading: _Reading) -> tuple[str, list[_Line]]:
        """The fault if no pack made real words of some lines, and the lines worth keeping."""
        kept = reading.lines
        lines = [line for line in kept if line.is_garbled]
        if not lines or self._first_installed(_language_packs(_words(lines), _CERTAIN)):
            return "", kept
        _, script, confidence = self._orientation(reading.sample(lines[:_SAMPLE_LINES]))
        packs, mostly = _PACKS.get(script, []), 2 * len(lines) > len(kept)
        if packs and not self._first_installed(packs) and confidence >= _LEAST_SCRIPT_CONFIDENCE:
            return _lacks(packs), [line for line in kept if not mostly or line.doubt <= 0]
        example = "" if "hye" in self._installed else ", such as Armenian (tesseract-ocr-hye)"
        return f"illegible, or in a script with no pack installed{example}" if mostly else "", kept

    def _first_installed(self, packs: Iterable[str]) -> str:
        return next((pack for pack in packs if pack in self._installed), "")

    def _orientation(self, picture: Image.Image) -> tuple[int, str, float]:
        """Tesseract's guess of the clockwise turn that sets it upright, and of the script."""
        options = "--psm", "0", "-c", "min_characters_to_try=10"
        found = "osd" in self._installed and _ORIENTATION.search(self._run(picture, *options))
        return (int(found[1]), found[2], float(found[3])) if found else (0, "", 0.0)

    def _read(self, picture: Image.Image, packs: list[str], *options: str) -> _Reading:
        table = self._run(picture, "-l", "+".join(packs), *options, "-c", "tessedit_create_tsv=1")
        lines: list[_Line] = []
        for row in table.split("\n")[1:-1]:
            level, _, _, _, line, _, *box, confidence, text = row.split("\t", 11)
            left, top, width, height = map(int, box)
            if level == "4":
                lines.append(_Line((left, top, left + width, top + height), line == "1", []))
            elif text := text.strip():
                lines[-1].words.append(_Word(text, float(confidence)))
        return _Reading(picture, packs, [line for line in lines if line.words])

    def _run(self, picture: Image.Image, *options: str) -> str:
        # Tesseract takes input that is no picture for a list of files and URLs to open, so it is
        # given pixels, and never a file's own bytes.
        picture.save(pixels := io.BytesIO(), "PPM")
        run = subprocess.run(
            ["tesseract", "stdin", "stdout", *options],
            input=pixels.getvalue(),
            capture_output=True,
            timeout=self._deadline - time.monotonic(),
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        )
        log = run.stderr.decode(errors="replace")
        # It exits with 0 if only some of its packs load, and with 1 if it can't tell a script.
        if damaged := re.search("Failed loading language.*", log):
            raise _TesseractError(damaged[0].strip())
        if run.returncode and "Too few characters" not in log:
            raise _TesseractError(" ".join(log.split())[-200:] or f"status {run.returncode}")
        return run.stdout.decode(errors="replace")


def _script(pack: str) -> str:
    return next((script for script, packs in _PACKS.items() if pack in packs), "")


def _lacks(packs: Sequence[str]) -> str:
    return f"Tesseract lacks the language; install tesseract-ocr-{packs[0].replace('_', '-')}"
