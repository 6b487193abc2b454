"""Each language's commonest words: a zip with one member for each, a word a line, in order."""

import io
import zipfile
from functools import cache
from itertools import islice
from pathlib import Path

from trigram_index.base.archive import inflated
from trigram_index.base.language_codes import language_codes

PATH = Path(__file__).with_name("common_words.zip")
MOST_COMMON_WORDS = 20_000


@cache
def _archive() -> zipfile.ZipFile:
    """In memory, since forked workers would share an open file's position."""
    return zipfile.ZipFile(io.BytesIO(PATH.read_bytes()))


@cache
def common_word_lists() -> dict[str, list[str]]:
    """The members for each language: it has one for each of its scripts."""
    members: dict[str, list[str]] = {}
    for name in _archive().namelist():
        members.setdefault(name.partition("-")[0], []).append(name)
    return members


def common_texts(language: str, count: int = MOST_COMMON_WORDS) -> list[str]:
    """The first lines of each of the language's lists. An unknown language has no lists."""
    codes = language_codes(language) if language == "no" else [language]
    names = [name for code in codes for name in common_word_lists().get(code, [])]
    if count >= MOST_COMMON_WORDS:
        return [inflated(_archive(), name).decode() for name in names]
    return [b"".join(islice(_archive().open(name), count)).decode() for name in names]


def common_words(language: str, count: int = MOST_COMMON_WORDS) -> list[list[str]]:
    return [text.split() for text in common_texts(language, count)]
