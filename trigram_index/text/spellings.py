"""Other ways in which the same word is written: digraphs, Serbian's scripts, Han and kana."""

import re
from functools import cache
from pathlib import Path
from unicodedata import normalize

_DIGRAPHS = {"ue": "ü", "oe": "ö", "ae": "ä", "aa": "å", "dj": "đ"}
# Danish and Norwegian read two of them differently.
_NORDIC_DIGRAPHS = {"oe": "ø", "ae": "æ", "aa": "å"}
_AS_DIGRAPHS = str.maketrans(
    {letter: pair for pairs in (_DIGRAPHS, _NORDIC_DIGRAPHS) for pair, letter in pairs.items()}
)
# The "ue" of "Bauer", "neue" and "Quelle" is no umlaut.
_DIGRAPH = re.compile("(?<![aeq])ue|oe|ae|aa|dj")
_EITHER = re.compile(f"{_DIGRAPH.pattern}|[üöäåđøæ]")
_MOST_SINGLE_CHANGES = 3
_TONE = "([\u0300\u0301\u0303\u0309\u0323]?)"
_TONED_PAIR = re.compile(f"([ou]){_TONE}([aey]){_TONE}")

_SERBIAN = re.compile("[0-9]*[а-ик-шђјљњћџ][а-ик-шђјљњћџ0-9]*")
_LATIN = "a b v g d d e z z i j k l lj m n nj o p r s t c u f h c c dz s"
_AS_LATIN = str.maketrans(dict(zip("абвгдђежзијклљмнњопрстћуфхцчџш", _LATIN.split(), strict=True)))


def other_spellings(spelt: str) -> list[str]:
    """A lower-case word with digraphs for its accented letters, and the other way round.

    >>> other_spellings("krüger"), other_spellings("krueger"), other_spellings("bauer")
    (['krueger'], ['krüger'], [])
    """
    if not _EITHER.search(spelt):
        return []
    spellings = [spelt.translate(_AS_DIGRAPHS)]
    digraphs = list(_DIGRAPH.finditer(spelt))
    for letters in _DIGRAPHS, _NORDIC_DIGRAPHS:
        spellings.append(_contracted(spelt, digraphs, letters))
        spellings += (_contracted(spelt, [one], letters) for one in digraphs[:_MOST_SINGLE_CHANGES])
    return [word for word in dict.fromkeys(spellings) if word != spelt]


def same_tones(spelt: str, folded: str) -> set[str]:
    """A Vietnamese syllable with no marks, and with its tone on either vowel of oa, oe and uy.

    >>> sorted(same_tones("hoà", "hoa"))
    ['hoa', 'hoà', 'hòa']
    """
    apart = normalize("NFD", spelt)
    moved = (_TONED_PAIR.sub(order, apart) for order in (r"\1\2\4\3", r"\1\3\2\4"))
    return {spelt, folded, *(normalize("NFC", one) for one in moved)}


def _contracted(word: str, digraphs: list[re.Match[str]], letters: dict[str, str]) -> str:
    for digraph in reversed(digraphs):
        word = word[: digraph.start()] + letters.get(digraph[0], digraph[0]) + word[digraph.end() :]
    return word


def serbian_latin(spelt: str) -> str:
    """The folded Latin spelling of a word in Serbian's Cyrillic letters; empty for any other.

    >>> serbian_latin("љубав"), serbian_latin("ljubav"), serbian_latin("язык")
    ('ljubav', '', '')
    """
    return spelt.translate(_AS_LATIN) if _SERBIAN.fullmatch(spelt) else ""


# Letters that count as one in a search: Traditional and Simplified Han, katakana and hiragana.
# Each line is a letter and the one that stands for it. ``scripts/build_equivalents.py`` builds it.
PATH = Path(__file__).with_name("equivalents.txt")
_KANA_OR_HAN = re.compile("[\u30a1-\u9fff\U00020000-\U0003ffff]+")
_KATAKANA = (*range(ord("ァ"), ord("ヶ") + 1), ord("ヽ"), ord("ヾ"))
_TO_HIRAGANA = ord("ぁ") - ord("ァ")


def unified(text: str) -> str:
    """Folded text with Simplified letters for Traditional and Japanese ones, and in hiragana.

    >>> unified("護照 リンゴ visa")
    '护照 りんご visa'
    """
    if text.isascii():
        return text
    return _KANA_OR_HAN.sub(lambda run: run[0].translate(equivalents()), text)


@cache
def equivalents() -> dict[int, int]:
    """The code points that `unified` changes, each with its result."""
    codes = list(map(ord, "".join(PATH.read_text("utf-8").split())))
    han = dict(zip(codes[::2], codes[1::2], strict=True))
    return han | {code: code + _TO_HIRAGANA for code in _KATAKANA}
