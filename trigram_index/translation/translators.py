"""Translators. Each goes one way between two languages, and can be reversed or chained."""

import csv
import gzip
import re
import shutil
import string
import subprocess
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import chain, product
from pathlib import Path

from trigram_index.base.decoding import read_text
from trigram_index.base.errors import ReadError, TrigramError
from trigram_index.base.language_codes import language_code, three_letter_code
from trigram_index.base.types import StrPath
from trigram_index.language.common_words import common_words
from trigram_index.text.stemming import stem_words
from trigram_index.text.words import fold, spelt_words

_WORDS_PER_CALL = 200
_UNSENDABLE = re.compile("[\0-\x1f\ud800-\udfff\uffff]")


class Translator(ABC):
    """Subclass this and write `translate`, or wrap a function in `FunctionTranslator`."""

    name = "translator"

    def __init__(self, source: str, target: str) -> None:
        self.source, self.target = language_code(source), language_code(target)

    @abstractmethod
    def translate(self, texts: Sequence[str]) -> list[str]:
        """One translation for each text."""

    def translate_words(self, words: Sequence[str]) -> list[list[str]]:
        """Each word's translations."""
        return [[translation] for translation in self.translate(words)]

    def vocabulary(self) -> list[str]:
        """The words to ask about when there is no text to go by."""
        return list(chain.from_iterable(common_words(self.source)))

    def word_list(self, most: int | None = None) -> "WordList":
        """The `vocabulary`, with at `most` so many translations for each word."""
        words = self.vocabulary()
        entries = zip(words, self.translate_words(words), strict=True)
        pairs = [(word, translation) for word, choices in entries for translation in choices[:most]]
        return WordList(self.source, self.target, pairs, self.name)

    def inverse(self) -> "WordList":
        return self.word_list().inverse()


class WordList(Translator):
    """Pairs of a word and one translation. A word that is not listed is looked up by its stem.

    >>> WordList("en", "fr", [("house", "maison")]).translate(["Houses in Paris"])
    ['maison in paris']
    """

    def __init__(
        self,
        source: str,
        target: str,
        pairs: Iterable[tuple[str, str]] | Mapping[str, str],
        name: str = "word list",
    ) -> None:
        super().__init__(source, target)
        self.pairs, self.name = list(pairs.items() if isinstance(pairs, Mapping) else pairs), name

    @classmethod
    def load(cls, path: StrPath, source: str, target: str) -> "WordList":
        """Read lines of word TAB translation, gzipped or not, or a FreeDict dictionary."""
        if _DICTD_SUFFIX.search(Path(path).name):
            return cls(source, target, _read_freedict(Path(path)), "FreeDict")
        return cls(source, target, _read_word_list(Path(path)))

    @classmethod
    def freedict(cls, source: str, target: str) -> "WordList":
        """The installed FreeDict dictionary for two languages, or else its opposite, reversed."""
        path, opposite = _installed_freedict(source, target)
        loaded = cls.load(path, target, source) if opposite else cls.load(path, source, target)
        return loaded.inverse() if opposite else loaded

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Word for word, by each word's first translation."""
        words = spelt_words(texts)
        distinct = list(dict.fromkeys(chain.from_iterable(words)))
        entries = zip(distinct, self.translate_words(distinct), strict=True)
        first = {word: choices[0] if choices else word for word, choices in entries}
        return [" ".join(map(first.__getitem__, text)) for text in words]

    def translate_words(self, words: Sequence[str]) -> list[list[str]]:
        by_word, by_stem = self._tables
        folded = fold(words)
        keys = zip(folded, stem_words(self.source, folded), strict=True)
        return [by_word.get(word) or by_stem.get(stem, []) for word, stem in keys]

    def vocabulary(self) -> list[str]:
        return list(dict.fromkeys(word for word, _ in self.pairs))

    def inverse(self) -> "WordList":
        return WordList(self.target, self.source, [pair[::-1] for pair in self.pairs], self.name)

    @cached_property
    def _tables(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        words = fold(word for word, _ in self.pairs)
        by_word: dict[str, list[str]] = {}
        by_stem: dict[str, list[str]] = {}
        stems = stem_words(self.source, words)
        for word, stem, (_, translation) in zip(words, stems, self.pairs, strict=True):
            by_word.setdefault(word, []).append(translation)
            by_stem.setdefault(stem, []).append(translation)
        return by_word, by_stem


class FunctionTranslator(Translator):
    """Any function from a text to its translation. Words go to it in lists, one on each line."""

    name = "function"

    def __init__(self, source: str, target: str, function: Callable[[str], str]) -> None:
        super().__init__(source, target)
        self._function = function

    def translate(self, texts: Sequence[str]) -> list[str]:
        translations = [self._function(text) for text in texts]
        if not all(isinstance(translation, str) for translation in translations):
            raise TrigramError("a translation function must take a str and return a str")
        return translations

    def translate_words(self, words: Sequence[str]) -> list[list[str]]:
        if 1 < len(words) <= _WORDS_PER_CALL:
            sent = "\n".join(words)
            lines = self.translate([sent])[0].splitlines()
            # A function that joins lines, or only knows single words, is asked again by halves.
            if len(lines) == len(words) and lines != list(words):
                return [[line] for line in lines]
        if len(words) <= 1:
            return super().translate_words(words)
        half = len(words) // 2
        return self.translate_words(words[:half]) + self.translate_words(words[half:])


class Apertium(Translator):
    """The installed ``apertium`` program, with one of its language pairs."""

    name = "Apertium"

    def __init__(self, source: str, target: str) -> None:
        super().__init__(source, target)
        if shutil.which("apertium") is None:
            raise TrigramError("Apertium is not installed: there is no apertium on the PATH")
        installed = _apertium("-l", "").split()
        codes = self.source, self.target
        modes = {"-".join(codes), "-".join(map(three_letter_code, codes))}.intersection(installed)
        if not modes:
            has = ", ".join(installed)
            raise TrigramError(f"Apertium has no pair {self.source}-{self.target}; it has {has}")
        self._mode = min(modes)

    def translate(self, texts: Sequence[str]) -> list[str]:
        # Apertium keeps a blank line as the end of a sentence, and moves no word across it.
        lines = (" ".join(_UNSENDABLE.sub(" ", text).split()) for text in texts)
        output = _apertium(self._mode, "".join(f"{line or '-'}\n\n" for line in lines))
        translations = output.split("\n\n")[:-1]
        if len(translations) != len(texts):
            raise TrigramError(f"Apertium gave {len(translations)} texts for {len(texts)}")
        return translations


class _Pivot(Translator):
    def __init__(self, first: Translator, second: Translator) -> None:
        super().__init__(first.source, second.target)
        self._first, self._second = first, second
        self.name = f"{' and '.join(dict.fromkeys([first.name, second.name]))} via {first.target}"

    def translate(self, texts: Sequence[str]) -> list[str]:
        return self._second.translate(self._first.translate(texts))

    def vocabulary(self) -> list[str]:
        return self._first.vocabulary()

    def translate_words(self, words: Sequence[str]) -> list[list[str]]:
        between = self._first.translate_words(words)
        distinct = list(dict.fromkeys(chain.from_iterable(between)))
        onward = dict(zip(distinct, self._second.translate_words(distinct), strict=True))
        return [[last for word in pivots for last in onward[word]] for pivots in between]


def routes_between(
    given: Iterable[Translator] | Translator | None, trained: Sequence[str], inward: bool = False
) -> list[Translator]:
    """From each trained language to each other one of the translators' or, if `inward`, back."""
    translators = [given] if isinstance(given, Translator) else list(given or ())
    others = {code for one in translators for code in (one.source, one.target)} - set(trained)
    sources, targets = (sorted(others), trained) if inward else (trained, sorted(others))
    routes = []
    for source in sources:  # Each goes through one other language at most.
        direct = _leaving(translators, source, {source})
        near = {source} | {one.target for one in direct}
        onward = [_Pivot(a, b) for a in direct for b in _leaving(translators, a.target, near)]
        routes += [route for route in (*direct, *onward) if route.target in targets]
    reached = {*trained, *(route.source if inward else route.target for route in routes)}
    for translator in translators:
        if not reached >= {translator.source, translator.target}:
            raise TrigramError(
                f"the {translator.name} {translator.source}-{translator.target} does not "
                f"connect with the training text, which is in {', '.join(trained)}"
            )
    return routes


def _leaving(translators: Sequence[Translator], source: str, reached: set[str]) -> list[Translator]:
    forward = [one for one in translators if one.source == source and one.target not in reached]
    reached = reached | {translator.target for translator in forward}
    backward = [one for one in translators if one.target == source and one.source not in reached]
    return [*forward, *(translator.inverse() for translator in backward)]


def _apertium(argument: str, text: str) -> str:
    done = subprocess.run(["apertium", "-u", argument], input=text.encode(), capture_output=True)
    if done.returncode:
        raise TrigramError(f"Apertium failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")


def _read_word_list(path: Path) -> list[tuple[str, str]]:
    """Spreadsheets quote cells and change the separator, and people add titles and comments."""
    lines = [one for one in read_text(path).splitlines() if one.strip()[:1] not in ("", "#")]
    # The first that enough lines have, or else the one that most do.
    enough = 3 * len(lines) / 5
    separator = max("\t;,= ", key=lambda sign: min(sum(sign in line for line in lines), enough))
    pairs: list[tuple[str, str]] = []
    for line in lines:
        row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) == 1 and pairs and separator not in line:
            raise ReadError(f"{path}: expected a word, a tab and a translation: {line[:60]!r}")
        pairs += [(cells[0], translation) for translation in cells[1:]]
    if not pairs:
        raise ReadError(f"{path}: no line has a word, a tab and a translation")
    return pairs


# FreeDict dictionaries in dictd's format, as Debian's ``dict-freedict-*`` packages install them.
#
# Each line of the ``.index`` is a headword, then an offset and a length in base 64. They locate its
# entry in the gzipped ``.dict.dz``::
#
#     house /haus/
#     1. maison, domicile
#
# Dictionaries made from WikDict follow each line of translations with definitions in the headword's
# language. A bare number announces a further definition of the same translations::
#
#     bank /bæŋk/ <n>
#     1. banque 2.
#     institution
#      3.
#     branch office
#     2. rive, berge
#     edge of a river
_DICTD_SUFFIX = re.compile(r"\.(index|dict\.dz)$")
_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
# Sense numbers, grammar, usage labels and cross-references.
_REMARK = re.compile(r"^\s*\d+\.|<[^>]*>|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}")
_NOT_A_SENSE = re.compile(r'\s+("|see:|Note:|Synonyms?:)')
_METADATA = ("00database", "00-database")
_BARE_NUMBER = re.compile(r" \d+\.")


def _read_freedict(path: Path) -> Iterator[tuple[str, str]]:
    stem = _DICTD_SUFFIX.sub("", str(path))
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


def _installed_freedict(source: str, target: str) -> tuple[Path, bool]:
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
