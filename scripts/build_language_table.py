"""Rebuild the shipped language table, common words and trigram frequencies.

    python scripts/build_language_table.py DATA/language/train

The folder holds `unilex`, `subtitles` and `tesseract` (word TAB count), and `flores` and `ud` (a
sentence a line), one gzipped file for each language. wordfreq is read from its package.
"""

import gzip
import re
import sys
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from informal_spellings import chat_english, romanised_hindi

from trigram_index.language import common_words, table
from trigram_index.language.training import Lexicon, build_table, merged_tables
from trigram_index.rules import optimiser

# Besides every language of `flores`, these have word lists that are good enough.
FURTHER = ["bi", "br", "ce", "cv", "gv", "iu", "la", "mh", "os", "sr-Latn", "to"]
WORDFREQ_NAMES = {"tl": "fil", "hr": "sh", "bs": "sh", "sr-Latn": "sh"}
# One list serves three languages, so it widens their vocabulary but cannot tell them apart.
SHARED_LIST_WEIGHT = 0.05
SOURCE_WEIGHTS = {"wordfreq": 1.0, "unilex": 0.5, "subtitles": 0.3, "tesseract": 0.15}
# A source of this many words, or a text of this many distinct words, gets its full weight.
FULL_SOURCE = 50_000
# They hold much English, Russian and Rundi.
UNUSABLE = {("tesseract", "mi"), ("subtitles", "uk"), ("unilex", "rw")}
# In nats, against the languages that most text is in. A twin is nearly the same as another.
RARE_PRIOR, TWIN_PRIOR = -2.0, -3.0
TWINS = ["bs", "sr-Latn"]
INFORMAL_PRIORS = {"en-Chat": -2.0, "hi-Latn": -3.0}
# An informal column lists only common words, so that it takes no rare word from another language.
INFORMAL_WORDS = 10_000
ENGLISH_IN_HINDI = 0.1


def read_lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def read_counts(path: Path) -> dict[str, float]:
    pairs = (line.rpartition("\t") for line in read_lines(path))
    return {word: float(count) for word, _, count in pairs}


def sources(folder: Path, name: str, held_out: int) -> Iterator[tuple[Lexicon, float]]:
    import wordfreq  # `with_informal_columns` does without it.

    lists = {}
    code = WORDFREQ_NAMES.get(name, name)
    if code in wordfreq.available_languages():
        lists["wordfreq"] = wordfreq.get_frequency_dict(code)
    for path in sorted(folder.glob(f"*/{name}.tsv.gz")):
        if (path.parent.name, name) not in UNUSABLE:
            lists[path.parent.name] = read_counts(path)
    for source, counts in lists.items():
        weight = (
            SHARED_LIST_WEIGHT if (source, code) == ("wordfreq", "sh") else SOURCE_WEIGHTS[source]
        )
        lexicon = Lexicon.of(counts, np.array(list(counts.values())))
        yield lexicon, weight * min(1, len(counts) / FULL_SOURCE)
    for path in sorted(folder.glob(f"*/{name}.txt.gz")):
        lexicon = Lexicon.of(read_lines(path)[held_out:])
        yield lexicon, min(1, len(lexicon.words) / FULL_SOURCE)


@cache
def script(letter: str) -> str:
    name = re.split("[ -]", unicodedata.name(letter, ""))[0]
    return "CJK" if name in ("HIRAGANA", "KATAKANA", "IDEOGRAPHIC") else name


def lexicon_of(folder: Path, name: str, held_out: int = 0) -> Lexicon:
    """The language's sources, blended, without the words that are in a foreign script."""
    words, shares = Lexicon.blend(sources(folder, name, held_out))
    scripts = Counter()
    for word, share in zip(words[:5000], shares, strict=False):
        scripts[script(word[0])] += share
    main_script = scripts.most_common(1)[0][0]
    native = np.array([script(word[0]) == main_script == script(word[-1]) for word in words])
    kept = [word for word, is_native in zip(words, native, strict=True) if is_native]
    return Lexicon(kept, shares[native] / shares[native].sum())


def column_names(folder: Path) -> list[str]:
    names = {path.name.split(".")[0] for path in folder.glob("flores/*.gz")}
    return sorted(names - {"tw"} | set(FURTHER))  # Twi is Akan.


def prior(folder: Path, name: str) -> float:
    if name in TWINS:
        return TWIN_PRIOR
    return 0 if (folder / "subtitles" / f"{name}.tsv.gz").exists() else RARE_PRIOR


def write_common_words(lexicons: dict[str, Lexicon]) -> None:
    with zipfile.ZipFile(common_words.PATH, "w") as archive:
        for name, lexicon in lexicons.items():
            words = "\n".join(lexicon.words[: common_words.MOST_COMMON_WORDS])
            archive.writestr(zipfile.ZipInfo(name), words, zipfile.ZIP_DEFLATED, compresslevel=9)


def with_informal_columns(base: table.LanguageTable, folder: Path) -> table.LanguageTable:
    """Add chat English and romanised Hindi, which are respelt from the subtitles' words."""

    def commonest(counts: dict[str, float]) -> Lexicon:
        words, shares = Lexicon.of(counts, np.array(list(counts.values())))
        return Lexicon(words[:INFORMAL_WORDS], shares[:INFORMAL_WORDS])

    english, hindi = (read_counts(folder / f"subtitles/{code}.tsv.gz") for code in ("en", "hi"))
    spoken = commonest(english)
    romanised = commonest(romanised_hindi(hindi))
    lexicons = {
        "en-Chat": commonest(chat_english(dict(zip(*spoken, strict=True)))),
        "hi-Latn": Lexicon.blend([(romanised, 1 - ENGLISH_IN_HINDI), (spoken, ENGLISH_IN_HINDI)]),
    }
    return merged_tables(base, build_table(lexicons, INFORMAL_PRIORS))


def main(folder: Path) -> None:
    lexicons = {name: lexicon_of(folder, name) for name in column_names(folder)}
    priors = {name: prior(folder, name) for name in lexicons}
    write_common_words(lexicons)
    top = slice(common_words.MOST_COMMON_WORDS)
    words = [word for lexicon in lexicons.values() for word in lexicon.words[top]]
    shares = [lexicon.shares[top] * np.exp(priors[name]) for name, lexicon in lexicons.items()]
    optimiser.Frequencies.count(words, np.concatenate(shares)).save(optimiser.SHIPPED)
    with_informal_columns(build_table(lexicons, priors), folder).save(table.SHIPPED)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
