"""Each language's function words."""

import json
import tomllib
import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from trigram_index.base.decoding import read_text
from trigram_index.base.errors import ReadError
from trigram_index.base.files import write_atomically
from trigram_index.base.types import StrPath

_SHIPPED = Path(__file__).with_name("stop_words.toml")


@cache
def stop_lists_digest() -> int:
    return zlib.crc32(_SHIPPED.read_bytes())


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(_SHIPPED.read_text("utf-8"))


def load_stop_words(path: StrPath) -> dict[str, list[str]]:
    """Read a TOML file of lines such as ``en = "a an the"``."""
    form = """each line is like en = "a an the\""""
    try:
        lists = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ReadError(f"{path}: {error}; {form}") from None
    for code, words in lists.items():
        if not isinstance(words, str | list) or not all(isinstance(word, str) for word in words):
            raise ReadError(f"{path}: {code!r} has no words; {form}")
    return {code: one.split() if isinstance(one, str) else one for code, one in lists.items()}


def save_stop_words(path: StrPath, lists: Mapping[str, Iterable[str]]) -> None:
    """Write lists of stop words, by language code, as the TOML that `load_stop_words` reads."""
    write_atomically(path, stop_words_toml(lists), sources=None)


def stop_words_toml(lists: Mapping[str, Iterable[str]]) -> bytes:
    quoted = {code: json.dumps(" ".join(one), ensure_ascii=False) for code, one in lists.items()}
    return "".join(f"{code} = {words}\n" for code, words in quoted.items()).encode()


@cache
def stop_word_languages() -> frozenset[str]:
    return frozenset(_lists())


def stop_words(language: str) -> frozenset[str]:
    """The shipped list, spelt as the scan spells; empty for a language that has none.

    >>> "the" in stop_words("en"), "thé" in stop_words("fr")
    (True, False)
    >>> stop_words("DE") == stop_words("de-AT") == stop_words("ger") == stop_words("de")
    True
    """
    from trigram_index.base.language_codes import UNDETERMINED, language_code

    if language not in _lists() and language != UNDETERMINED:  # These needn't load langcodes.
        language = language_code(language)
    return shipped_stop_words(language)


@cache
def shipped_stop_words(code: str) -> frozenset[str]:
    """`stop_words` for a code that is in the project's own spelling already."""
    from trigram_index.text.words import spelt_words

    listed = _lists().get("nb" if code == "no" else code, "")
    return frozenset(spelt_words([listed])[0])
