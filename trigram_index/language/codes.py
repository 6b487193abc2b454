"""Language codes as people write them."""

from collections.abc import Iterable
from functools import lru_cache

from trigram_index.errors import TrigramError

UNDETERMINED = "und"
_NORWEGIAN = ("nb", "nn")
_SAME = {"fil": "tl", "tw": "ak"}


@lru_cache(maxsize=1024)
def language_code(given: str) -> str:
    """The ISO 639-1 code, or the 639-3 code of a language that has none.

    >>> [language_code(given) for given in ("de-DE", "DE", "deu", "ger", "pt_BR", "pcm")]
    ['de', 'de', 'de', 'de', 'pt', 'pcm']
    """
    import langcodes

    if not isinstance(given, str) or not langcodes.tag_is_valid(given.strip()):
        raise TrigramError(f"unknown language code {given!r}; use an ISO 639 code such as 'de'")
    language = langcodes.Language.get(given.strip())
    code = language.language or UNDETERMINED
    if len(code) > 2:
        code = language.prefer_macrolanguage().language or code
    return str(_SAME.get(code, code))  # The cache must not hand out a caller's subclass.


def supplied_language(given: str | None) -> str | None:
    """The code that came with a document, or None if it says nothing."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return None
    code = language_code(given if isinstance(given, str) else repr(given))
    return None if code == UNDETERMINED else code


def language_codes(given: str | Iterable[str]) -> list[str]:
    """The codes that a choice of languages covers: `no` brings `nb` and `nn` with it."""
    codes = [language_code(code) for code in ([given] if isinstance(given, str) else given)]
    return list(dict.fromkeys([*codes, *(_NORWEGIAN if "no" in codes else ())]))


def three_letter_code(given: str) -> str:
    import langcodes

    return langcodes.Language.get(language_code(given), normalize=False).to_alpha3()
