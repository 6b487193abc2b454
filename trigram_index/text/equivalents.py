"""Letters that count as one in a search: Traditional and Simplified Han, katakana and hiragana.

Each line of the table is a letter and the one that stands for it. ``scripts/build_equivalents.py``
builds it.
"""

import re
from functools import cache
from pathlib import Path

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
