"""Each language's function words."""

import tomllib
from functools import cache
from pathlib import Path


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("stop_words.toml").read_text("utf-8"))


def stop_word_languages() -> list[str]:
    return sorted(_lists())


@cache
def stop_words(language: str) -> frozenset[str]:
    """The shipped list, spelt as the scan spells; empty for a language that has none.

    >>> "the" in stop_words("en"), "thé" in stop_words("fr")
    (True, False)
    """
    from trigram_index.text.words import spelt_words

    listed = _lists().get("nb" if language == "no" else language, "")
    return frozenset(spelt_words([listed])[0])
