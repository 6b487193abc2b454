"""Language codes as people write them."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from trigram_index.base.errors import TrigramError

UNDETERMINED = "und"
_NORWEGIAN = ("nb", "nn")
_SAME = {"fil": "tl", "tw": "ak"}
# What follows the language in "en_US.UTF-8", "sr@latin" and "English (US)".
_LOCALE_SUFFIX = re.compile(r"(?<=\w)(?:\.[\w-]+)?(?:@\w+)?$")
_NAME_SUFFIX = re.compile(r"\s*[(_].*")
# Everyday names that the registry lacks.
_NAMES = {"greek": "el", "farsi": "fa", "mandarin": "zh", "cantonese": "yue", "slovene": "sl"}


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


@lru_cache(maxsize=1024)
def _as_tag(given: str) -> str:
    """The language tag for a locale or an English name. Anything else is returned as it is."""
    import langcodes

    tag = _LOCALE_SUFFIX.sub("", given.strip(), count=1)
    return tag if langcodes.tag_is_valid(tag) else _codes_by_name().get(_name_key(tag), given)


def _name_key(name: str) -> str:
    return _NAME_SUFFIX.sub("", name).casefold()


@cache
def _codes_by_name() -> dict[str, str]:
    """English names, from the copy of IANA's subtag registry that langcodes ships.

    A name that several languages share goes to the one with a two-letter code, or else to none.
    """
    from langcodes.registry_parser import parse_registry

    codes: dict[str, set[str]] = {}
    for entry in parse_registry():  # type: ignore[no-untyped-call]
        if entry.get("Type") == "language" and "Deprecated" not in entry:
            for name in entry["Description"]:
                codes.setdefault(_name_key(name), set()).add(entry["Subtag"])
    best = {name: {code for code in own if len(code) == 2} or own for name, own in codes.items()}
    return {name: min(rivals) for name, rivals in best.items() if len(rivals) == 1} | _NAMES


def supplied_language(given: str | None) -> str | None:
    """The code that came with a document, or None if it says nothing.

    >>> [supplied_language(given) for given in ("en-GB", "English", "en_US.UTF-8", "")]
    ['en', 'en', 'en', None]
    """
    if given is None or (isinstance(given, str) and not given.strip()):
        return None
    code = language_code(_as_tag(given) if isinstance(given, str) else repr(given))
    return None if code == UNDETERMINED else code


def language_codes(given: str | Iterable[str]) -> list[str]:
    """The codes that a choice of languages covers: `no` brings `nb` and `nn` with it."""
    codes = [language_code(code) for code in ([given] if isinstance(given, str) else given)]
    return list(dict.fromkeys([*codes, *(_NORWEGIAN if "no" in codes else ())]))


def three_letter_code(given: str) -> str:
    import langcodes

    return langcodes.Language.get(language_code(given), normalize=False).to_alpha3()
