"""Other ways in which people write the same number, date or English word, for a search box."""

import re
from collections.abc import Iterator
from itertools import product

from trigram_index.text.dates import valid_date

Writing = tuple[str, ...]  # folded words, in order

_MOST_PADDED, _FEWEST_PHONE_DIGITS = 12, 10
_AMOUNT = re.compile(r"([0-9]{1,3}(?:([.,'’ ])[0-9]{3})(?:\2[0-9]{3})*|[0-9]+)(?:[.,]([0-9]{2}))?")
_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})")
_MONTHS = "january february march april may june july august september october november december"
# British and American. What must stand before each keeps "four" from "for", "prise" from "prize".
_ENGLISH = (
    (r"\w{3}[iy]", "s", "z", "(?:e[drs]?|ers|ing|ations?|ational|able)$"),
    (r"\w{2}[^eio]", "our", "or", "(?:s|ed|ing|al|able|ites?|ful|hoods?|less)?$"),
    (r"\w[aein]t|\wib", "re", "er", "s?$"),
    (r"\w{2}[al]", "logue", "log", "s?$"),
    (r"(?:def|off|lic|pret)en", "c", "s", "es?$"),
    (r"\w{2}[^aeiou]e", "ll", "l", "(?:ed|ing|ers?)$"),
    ("^gr", "e", "a", "y$"),
    ("^progra", "mme", "m", "s?$"),
)
_VOWELS = re.compile("[αεου][ιί]|[αεο][υύ]|[αεηιουωάέήίόύώϊϋΐΰ]")  # one for each syllable
_STRESSED = re.compile("[άέήίόύώΐΰ]")
_SWAPS = [
    (re.compile(f"({before}){old}(?={after})"), rf"\g<1>{new}")
    for before, *pair, after in _ENGLISH
    for old, new in (pair, pair[::-1])
]
_ANY_SWAP = re.compile("|".join(f"(?:{uk}|{us}){after}" for _, uk, us, after in _ENGLISH))


def english_spellings(word: str) -> set[str]:
    """
    >>> english_spellings("colour"), english_spellings("center"), english_spellings("four")
    ({'color'}, {'centre'}, set())
    """
    if not _ANY_SWAP.search(word):
        return set()
    return {pattern.sub(new, word) for pattern, new in _SWAPS if pattern.search(word)}


def differs_in_stress(word: str, other: str) -> bool:
    """Whether two Greek words of one stem and length are told apart by a stressed last syllable.

    Within one word, only the genitive plural moves the stress there.

    >>> differs_in_stress("πόλη", "πολύ"), differs_in_stress("μήνας", "μηνών")
    (True, False)
    >>> differs_in_stress("φρούριο", "φρουρίου")
    False
    """
    first, second = ([bool(_STRESSED.search(v)) for v in _VOWELS.findall(w)] for w in (word, other))
    comparable = any(first) and any(second) and len(first) == len(second)
    return comparable and first[-1] != second[-1] and "ών" not in (word[-2:], other[-2:])


def same_numbers(digits: str) -> Iterator[str]:
    """With more or fewer leading zeros and, as a phone number, with or without a country's code.

    >>> "442079460321" in same_numbers("02079460321"), "17" in same_numbers("00000000007")
    (True, False)
    """
    bare = digits.lstrip("0")
    if bare:
        yield from (bare.zfill(width) for width in range(len(bare), _MOST_PADDED + 1))
    # A national number starts with one zero at most.
    if len(digits) >= _FEWEST_PHONE_DIGITS and len(bare) >= len(digits) - 1:
        yield from (f"{exit}{code}{bare}" for code in range(1, 1000) for exit in ("", "00"))
    if len(bare) > _FEWEST_PHONE_DIGITS:
        yield from (trunk + bare[code:] for code in (1, 2, 3) for trunk in ("", "0"))


def thousands(digits: str) -> Writing:
    """
    >>> thousands("12500")
    ('12', '500')
    """
    return tuple(digits[max(end - 3, 0) : end] for end in range(len(digits), 0, -3))[::-1]


def number_writings(text: str) -> list[Writing]:
    """Of an amount or a date that was typed with marks in it.

    >>> number_writings("1.480,50")
    [('1480', '50'), ('1', '480', '50')]
    """
    text = re.sub(r"^\W+|\W+$", "", text)
    if amount := _AMOUNT.fullmatch(text):
        digits = re.sub(r"\D", "", amount[1])
        cents = (amount[3],) if amount[3] and int(amount[3]) else ()
        return [(digits, *cents), (*thousands(digits), *cents)] if cents else [(digits,)]
    if not (match := _DATE.fullmatch(text)):
        return []
    first, second, third = map(int, match.group(1, 3, 4))
    year_last = [(third, second, first), (third, first, second)]
    readings = [(first, second, third)] if len(match[1]) == 4 else year_last
    days = {one for one in readings if one[0] >= 1000 and valid_date(*one)}
    orders = [(first, second, third)] if days else []
    named: list[Writing] = []
    if len(days) == 1:  # Any other order of an ambiguous date may be another day.
        year, month, day = days.pop()
        orders.append((year, month, day))
        orders += [(day, month, year), (month, day, year)] if day > 12 else []
        name = _MONTHS.split()[month - 1]
        for short in name, name[:3]:
            named += (str(day), short, str(year)), (short, str(day), str(year))
    padded = (product(*({str(n), f"{n:02}"} for n in order)) for order in orders)
    return sorted({*named, *(writing for group in padded for writing in group)})
