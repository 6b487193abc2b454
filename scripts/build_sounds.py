"""Build the table that matches names by sound, from the names in Wiktionary's pairs.

pip install -e '.[tables]'
python scripts/build_sounds.py DATA

DATA has dictionaries/wiktionary and language/train. The weights are trained with AdaGrad on
a logistic loss over each pair's best alignment, against the words that are spelt most like it. A
tenth of the English names (`is_held_out`) is left out, to measure with.
"""

import gzip
import json
import math
import random
import re
import sys
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numba
import numpy as np
import wordfreq
from anyascii import anyascii
from rapidfuzz import fuzz, process

from trigram_index.base.types import Float32s, Int32s, UInt8s, UInt32s
from trigram_index.text.spellings import equivalents, unified
from trigram_index.text.words import text_words
from trigram_index.translation.sounds import (
    BEST_GAP,
    GAP,
    LAST_LETTER,
    LONGEST_ENDING,
    NAT,
    PATH,
    SILENT,
    SYMBOL_BITS,
    SYMBOLS,
    Script,
    code_points,
    symbols_of,
)

# The first words of the letters' Unicode names, and the languages to train on.
SCRIPTS = {
    Script.LATIN: ("LATIN", "cs de es fi fr hu is it lt lv nl pl pt ro sh sv tr"),
    Script.CYRILLIC: ("CYRILLIC", "ru uk bg mk be kk"),
    Script.ALPHABETS: ("GREEK ARMENIAN GEORGIAN ETHIOPIC", "el hy ka am"),
    Script.ARABIC: ("ARABIC", "ar fa ur"),
    Script.HEBREW: ("HEBREW", "he"),
    Script.INDIC: (
        "DEVANAGARI BENGALI GURMUKHI GUJARATI ORIYA TAMIL TELUGU KANNADA MALAYALAM SINHALA",
        "hi bn ta te mr ml gu kn pa",
    ),
    Script.HANGUL: ("HANGUL", "ko"),
    Script.KATAKANA: ("KATAKANA KATAKANA-HIRAGANA", "ja"),
    Script.HAN: ("CJK", "zh"),
    Script.THAI: ("THAI", "th"),
}
# English words for peoples and creeds are translated, and not transcribed.
DERIVED = re.compile("(ese|ian|ish|is[mt]|ic|[cnel]an|ans)$")
MOST_PAIRS, POOL, NEGATIVES, EPOCHS = 7000, 25_000, 100, 4
RATE, PRIOR = 0.3, 7.0  # AdaGrad's step; the score at which a match is as likely as not
RANDOM_NEGATIVES = 30  # of those, drawn afresh at each step
WRONG_WEIGHT = 5
LONGEST = 30  # in symbols
Pair = tuple[str, str]


def letter_tables() -> tuple[UInt8s, UInt32s]:
    by_name = {name: script for script, (names, _) in SCRIPTS.items() for name in names.split()}
    scripts, romanised = np.zeros(LAST_LETTER + 1, np.uint8), np.zeros(LAST_LETTER + 1, np.uint32)
    for code in range(LAST_LETTER):
        letter = chr(code)
        script = by_name.get(unicodedata.name(letter, "").partition(" ")[0])
        if script and unicodedata.category(letter)[0] in "LM":
            latin = re.sub("[^a-z]", "", anyascii(unified(letter)).lower())[:6]
            symbols = [ord(one) - ord("a") + 1 for one in latin] or [SILENT]
            scripts[code] = script
            romanised[code] = sum(one << SYMBOL_BITS * n for n, one in enumerate(symbols))
    return scripts, romanised


LETTER_SCRIPTS, ROMANISED = letter_tables()


def is_held_out(english: str) -> bool:
    return zlib.crc32(english.lower().encode()) % 10 == 0


def is_in(word: str, script: Script) -> bool:
    return 1 < len(word) < 16 and all(
        LETTER_SCRIPTS[min(ord(c), LAST_LETTER)] == script for c in word
    )


def as_indexed(word: str) -> str:
    return "".join(text_words(word).spelt)


@cache
def rough(word: str) -> str:
    """A crude sound key, to choose pairs and hard negatives by."""
    key = anyascii(word).lower().translate(str.maketrans("lcqgbdzvwfjyeo", "rkkkptsuupiiiu", "h'`"))
    return re.sub(r"(.)\1+", r"\1", key)


def likeness(one: str, other: str) -> float:
    """The mean of how alike the keys are with and without their vowels, from 0 to 100."""
    keys = rough(one), rough(other)
    return (fuzz.ratio(*keys) + fuzz.ratio(*(re.sub("[aiu]", "", key) for key in keys))) / 2


def rows(path: Path) -> Iterator[list[str]]:
    if path.exists():
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            yield from (line.rstrip("\n").split("\t") for line in lines)


def pairs_of(data: Path, language: str, script: Script, names: bool = True) -> list[Pair]:
    """The names that sound alike in both languages, or else the loanwords."""
    pairs = set()
    for english, other, sources in rows(data / f"dictionaries/wiktionary/{language}.tsv.gz"):
        usable = english.istitle() == names and english.isascii() and english.isalpha()
        if usable and len(english) > 2 and (names or sources != "g") and other.isprintable():
            pair = english.lower(), as_indexed(other) if " " not in other else ""
            least = 45 if names or script == Script.KATAKANA else 72
            is_derived = script != Script.KATAKANA and DERIVED.search(english)
            if not is_derived and is_in(pair[1], script) and likeness(*pair) >= least:
                pairs.add(pair)
    return sorted(pairs)


@cache
def frequent_words(data: Path, language: str, size: str = "small") -> dict[str, float]:
    """wordfreq splits Korean's particles off, so subtitles serve for it."""
    if language != "ko" and language in wordfreq.available_languages():
        return dict(islice(wordfreq.get_frequency_dict(language, size).items(), 150_000))
    paths = (data / f"language/train/{one}/{language}.tsv.gz" for one in ("unilex", "subtitles"))
    return {row[0].lower(): float(row[1]) for path in paths for row in rows(path)}


def running_text(data: Path, script: Script) -> str:
    """Words drawn by their frequency, with no spaces."""
    words = frequent_words(data, SCRIPTS[script][1])
    drawn = random.choices(list(words), list(words.values()), k=300_000)
    return "".join(word for word in drawn if is_in(word * 2, script))


def other_words(data: Path, script: Script, languages: list[str], names: list[str]) -> list[str]:
    """What a name has to be told from: other names, and words or pieces of running text."""
    if script in (Script.HAN, Script.THAI):
        text = running_text(data, script)
        places = random.sample(range(len(text) - 20), POOL)
        return names + [text[n : n + len(random.choice(names)) + n % 2] for n in places]
    each = POOL // len(languages)
    words = (word for one in languages for word in islice(frequent_words(data, one, "small"), each))
    return names + [word for word in words if is_in(word, script)]


def examples(pairs: list[Pair], pool: list[str]) -> tuple[Int32s, Int32s, Int32s]:
    """Each word's symbols and letters, and rows of a name, its spelling and its hard negatives."""
    words = sorted({*pool, *(word for pair in pairs for word in pair)})
    numbers, pool = {word: n for n, word in enumerate(words)}, sorted(set(pool))
    symbols, letters = np.zeros((2, len(words), LONGEST + 2), np.int32)
    for row, word in enumerate(words):
        spelt = [(s, ord(c) * (n == 0)) for c in word for n, s in enumerate(letter_symbols(c))]
        size = min(len(spelt), LONGEST)
        symbols[row, 1 : size + 1], letters[row, 1 : size + 1] = zip(*spelt[:size], strict=True)
    stems = defaultdict[str, set[str]](set)
    for name, spelling in pairs:
        stems[name] |= {spelling[: max(len(spelling) - 1, 4)], name}
    table, keys = [], list(map(rough, pool))
    for first in range(0, len(pairs), 500):
        some = pairs[first : first + 500]
        # Half are like the name, and half like its spelling.
        asked = [rough(pair[n % 2]) for n, pair in enumerate(some)]
        alike = process.cdist(asked, keys, scorer=fuzz.ratio, dtype=np.uint8)
        for (name, spelling), scores in zip(some, alike, strict=True):
            nearest = scores.argsort(kind="stable")[: -2 * NEGATIVES : -1].tolist()
            right = tuple(stems[name])
            wrong = [pool[n] for n in nearest if not pool[n].startswith(right)][:NEGATIVES]
            wrong += random.sample(pool, NEGATIVES - len(wrong))
            table.append([numbers[word] for word in (name, spelling, *wrong)])
    return symbols, letters, np.array(table, np.int32)


@cache
def letter_symbols(letter: str) -> list[int]:
    return symbols_of(letter, ROMANISED)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def features(name: Int32s, other: Int32s, i: int, j: int, move: int) -> tuple[int, int, int, int]:
    """Of the edit that ends at cell (i, j): 0 substitutes, 1 inserts and 2 deletes.

    The last has no context. It is added to the first when the table is saved.
    """
    edit = (GAP if move == 1 else name[i]) * SYMBOLS + (GAP if move == 2 else other[j])
    before, previous = name[i - (move != 1)], other[j - (move != 2)]
    return (
        before * SYMBOLS**2 + edit,
        (SYMBOLS + name[i + 1]) * SYMBOLS**2 + edit,
        (2 * SYMBOLS + previous) * SYMBOLS**2 + edit,
        3 * SYMBOLS**3 + edit,
    )


BONUSES = 3 * SYMBOLS**3 + SYMBOLS**2  # where they start among the parameters


@numba.njit  # type: ignore[untyped-decorator]
def align(weights: Float32s, name: Int32s, other: Int32s, letters: Int32s, path: Int32s) -> float:
    """The best alignment's score. `path` gets its number of features, and then those."""
    height, width = int(np.count_nonzero(name)) + 1, int(np.count_nonzero(other)) + 1
    scores, moves = np.zeros((height, width), np.float32), np.zeros((height, width), np.int8)
    for i in range(height):
        for j in range(i == 0, width):
            scores[i, j] = -1e9
            for move in range(3):
                if (i or move == 1) and (j or move == 2):
                    a, b, c, d = features(name, other, i, j, move)
                    score = weights[a] + weights[b] + weights[c] + weights[d]
                    score = min(score, BEST_GAP / NAT) if move else score
                    score += scores[i - (move != 1), j - (move != 2)]
                    if score > scores[i, j]:
                        scores[i, j], moves[i, j] = score, move
    i, j, size, total = height - 1, width - 1, 1, scores[-1, -1]
    while i or j:
        move = int(moves[i, j])
        for feature in features(name, other, i, j, move):
            path[size], size = feature, size + 1
        i, j = i - (move != 1), j - (move != 2)
    for letter in letters:
        if letter:
            path[size], size, total = BONUSES + letter, size + 1, total + weights[BONUSES + letter]
    path[0] = size
    return float(total)


@numba.njit  # type: ignore[untyped-decorator]
def train(weights: Float32s, symbols: Int32s, letters: Int32s, table: Int32s) -> None:
    np.random.seed(0)
    squares, odds = np.ones(len(weights), np.float32), np.zeros(NEGATIVES + 1)
    paths = np.zeros((NEGATIVES + 1, 10 * LONGEST), np.int32)
    squares[: 3 * SYMBOLS**3] = 6  # Contexts have few examples each, so they learn slowly.
    for epoch in range(EPOCHS):
        for row in np.random.permutation(len(table)):
            name = symbols[table[row, 0]]
            for n, word in enumerate(table[row, 1:]):
                if n > NEGATIVES - RANDOM_NEGATIVES:
                    word = table[np.random.randint(len(table)), np.random.randint(1, NEGATIVES)]
                odds[n] = math.exp(
                    align(weights, name, symbols[word], letters[word], paths[n]) - PRIOR
                )
            # A pair that still scores far too low is a translation, and is hardly learnt from.
            trust = odds[0] / (odds[0] + math.exp(min(3 * epoch - 4, 2) - PRIOR))
            # Running text has far more wrong words than this sample.
            odds[1:] *= WRONG_WEIGHT
            total = 1 + odds[1:].sum()
            for n in range(len(odds)):
                gradient = trust / (1 + odds[0]) if n == 0 else -odds[n] / total
                if abs(gradient) > 0.01:
                    for feature in paths[n, 1 : paths[n, 0]]:
                        squares[feature] += gradient**2
                        weights[feature] += RATE * gradient / math.sqrt(squares[feature])
                        if feature >= BONUSES:
                            weights[feature] = min(weights[feature], 0)


def fitted(pairs: list[Pair], pool: list[str], bonuses: Float32s | None) -> Float32s:
    """One direction's weights. If there are `bonuses`, it trains them too, in place."""
    weights = np.zeros(BONUSES + LAST_LETTER + 1, np.float32)
    plain = weights[3 * SYMBOLS**3 : BONUSES].reshape(SYMBOLS, SYMBOLS)
    keys = ["", *(rough(chr(ord("a") + n)) for n in range(26)), ""]
    for a, b in np.ndindex(plain.shape):
        are_weak = {keys[a], keys[b]} <= {"", "a", "i", "u"}
        plain[a, b] = 1.8 if a == b else 0 if keys[a] == keys[b] else -1.2 if are_weak else -4.5
    symbols, letters, table = examples(pairs, pool)
    if bonuses is None:
        letters[:] = 0
    else:
        weights[BONUSES:] = bonuses
    train(weights, symbols, letters, table)
    if bonuses is not None:
        bonuses[:] = weights[BONUSES:]
    in_context = weights[: 3 * SYMBOLS**3].reshape(3, SYMBOLS, SYMBOLS, SYMBOLS)
    in_context[0] += plain
    return in_context


def han_bonuses(names: list[str], text: str) -> Float32s:
    """To start from: the log odds that a letter is in a name and not in running text."""
    own, usual = (
        np.bincount(code_points(t), minlength=LAST_LETTER + 1) for t in ("".join(names), text)
    )
    odds = (own + 0.2) / (usual * own.sum() / usual.sum() + 1)
    bonuses: Float32s = (np.log(odds).clip(-4, 0) * 1.5 * (LETTER_SCRIPTS == Script.HAN)).astype(
        np.float32
    )
    return bonuses


def endings_of(data: Path, language: str) -> dict[str, float]:
    """What follows names in a list of frequent words, each with its negative log odds."""
    least = 2 if language == "ko" else 5  # Shorter names begin many words by chance.
    words = frequent_words(data, language, "best")
    pairs = rows(data / f"dictionaries/wiktionary/{language}.tsv.gz")
    names = {row[1].casefold() for row in pairs if row[0].istitle() and len(row[1]) >= least}
    names &= words.keys()
    if len(names) < 100:
        return {}
    stems = names | {name[:-1] for name in names if anyascii(name[-1]) in "aeo" and name[least:]}
    counts = Counter[str]()
    for word in words.keys() - names:
        cuts = range(len(word) - 1, max(len(word) - LONGEST_ENDING - 1, 0), -1)
        counts.update([word[cut:] for cut in cuts if word[:cut] in stems][:1])
    common = sorted(one for one, count in counts.items() if count >= max(3, len(names) / 300))
    costs = {one: max(math.log(len(names) / counts[one]), 0) for one in common}
    return {one: round(cost, 1) for one, cost in costs.items() if not one.isdigit()}


def trained(data: Path, script: Script) -> tuple[Float32s, Float32s]:
    """A script's weights in both directions, and its letters' bonuses."""
    random.seed(0)
    languages, bonuses = SCRIPTS[script][1].split(), np.zeros(LAST_LETTER + 1, np.float32)
    pairs = [pair for one in languages for pair in pairs_of(data, one, script)]
    if len(pairs) < MOST_PAIRS and script != Script.HAN:
        loans = [pair for one in languages for pair in pairs_of(data, one, script, False)]
        pairs += random.sample(loans, min(len(loans), MOST_PAIRS - len(pairs)))
    pairs = [pair for pair in pairs if not is_held_out(pair[0])]
    if script == Script.HAN:
        pairs = sorted({(name, unified(spelling)) for name, spelling in pairs})
        bonuses = han_bonuses([pair[1] for pair in pairs], running_text(data, script))
    pairs = random.sample(pairs, min(len(pairs), MOST_PAIRS))
    names, spellings = map(list, zip(*pairs, strict=True))
    print(script.name, len(pairs), "pairs", flush=True)
    pool = other_words(data, script, languages, spellings)
    if script == Script.LATIN:
        return np.stack([fitted(pairs, pool, None)] * 2), bonuses
    forth = fitted(pairs, pool, bonuses)
    pool = other_words(data, Script.LATIN, ["en"], names)
    back = fitted(list(zip(spellings, names, strict=True)), pool, None)
    return np.stack([forth, back]), bonuses


def main(data: Path) -> None:
    covered = sorted(path.name[:2] for path in data.glob("dictionaries/wiktionary/??.tsv.gz"))
    with ProcessPoolExecutor() as workers:
        parts = list(workers.map(partial(trained, data), SCRIPTS))
        listed = zip(covered, workers.map(partial(endings_of, data), covered), strict=True)
    weights = np.stack([np.zeros_like(parts[0][0]), *(part[0] for part in parts)])
    bonuses = np.sum([part[1] for part in parts], axis=0)
    for code, simplified in equivalents().items():
        if max(code, simplified) < LAST_LETTER and LETTER_SCRIPTS[code] == Script.HAN:
            bonuses[code] = bonuses[simplified]
    endings = {language: costs for language, costs in listed if costs}
    endings |= dict.fromkeys(("bs", "hr", "sr"), endings.pop("sh"))
    np.savez_compressed(
        PATH,
        scripts=LETTER_SCRIPTS,
        romanised=ROMANISED,
        bonuses=np.clip(np.rint(bonuses * NAT), -127, 127).astype(np.int8),
        weights=np.clip(np.rint(weights * NAT), -127, 127).astype(np.int8),
        endings=np.frombuffer(json.dumps(endings, ensure_ascii=False).encode(), np.uint8),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
