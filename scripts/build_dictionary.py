"""Build the shipped dictionary from Wiktionary's pairs, Babel's names and word frequencies.

    pip install -e '.[tables,vectors]'
    python scripts/build_dictionary.py DATA  # About 15 minutes, mostly for the encoder.

A pair's evidence comes from how many sources have it, and from the encoder's cosine for it.
Sinkhorn scaling turns the evidence into a joint distribution whose margins approach the two
languages' word frequencies. So a rare word takes little of a common one's meaning, and the weights
in both directions are probabilities.

The constants were chosen on ``search/parallel/news`` and the development languages of `questions`.
"""

import json
import math
import sys
import zipfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import dictionary_sources as sources
import numpy as np
import zstandard
from dictionary_sources import entry_lines, key_of
from rapidfuzz.distance import Indel

from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.stop_words import stop_words
from trigram_index.text.unspaced import is_function_word
from trigram_index.translation import dictionary
from trigram_index.translation.dictionary import ENGLISH, STEPS, Table

# The chance that a pair is a usual translation, if one source has it. See `read_pairs`.
SOURCES = {"t": 0.5, "f": 0.45, "b": 0.8, "w": 0.15, "g": 0.1, "n": 0.06}
# Senses such as "a city in Hesse" give one English word hundreds of pairs. With this many that no
# table of translations has, each counts half.
MANY_SENSES = 20
# Evidence is multiplied by e for each so much of cosine above the usual one. The encoder misreads
# many lone words, such as "Kind", so it can take little from a pair that several sources have.
USUAL_COSINE, COSINE_SCALE, LEAST_FACTOR, LEAST_CONFIRMED_FACTOR = 0.6, 0.2, 0.25, 0.5
MOST_ENCODED, MOST_ENCODED_ENGLISH, COMMON_ENGLISH = 18_000, 90_000, 25_000
# The encoder's mutual nearest words are the source "n". They gain a point or two on terms, but
# many are only related, so they stay too weak to answer a lone word or to be a gloss.
NEAREST, LEAST_NEAREST_COSINE, MOST_NEAREST_PROBABILITY = 3, 0.8, 0.09
LOOK_ALIKE = 0.7  # It takes words that are spelt so alike for one, whatever they mean.
SINKHORN_STEPS, MARGIN_POWER, SLACK = 8, 0.7, 0.5
# A pair with these odds is as likely wrong as right. An entry's pairs explain at least this share.
EVEN_ODDS, LEAST_EXPLAINED = 0.04, 0.15
INFLECTED_VOTES = 0.4  # With fewer than this share of its lemma's pairs, a form is no entry.
TERM_SHARE = 0.02  # A term's frequency, as a share of its rarest word's.
MOST_FORMS = 50_000
ONE_LETTER = 0.3  # A letter of an unspaced script is mostly found inside other words.
# These keep the file under 15 MB.
LEAST_RECALL, LEAST_PRECISION, MOST_TRANSLATIONS = 0.02, 0.08, 12
LEAST_USED, LEAST_MEANT = 3.8e-8, 3.1e-7

Pair = tuple[int, int]  # an English entry, and one of another language


class Side(NamedTuple):
    """One language's entries."""

    lines: list[str]
    frequencies: np.ndarray
    texts: list[str]  # as the encoder should read them, which is with their capitals


def counted(language: str, lines: list[str], counts: dict[str, float]) -> np.ndarray:
    """Each entry's frequency, with that of its inflected forms."""
    words = entry_lines(language, list(counts))
    by_line, by_key = defaultdict[str, float](float), defaultdict[str, float](float)
    for line, count in zip(words, counts.values(), strict=True):
        by_line[line] += count
        by_key[key_of(line)] += count
    rarest = min(min(counts.values(), default=1) / 3, 1e-6)

    def frequency(line: str) -> float:
        key, _, spelt = line.partition("\t")
        if " " in key:  # Vietnamese has a space inside most words.
            share = TERM_SHARE * (10 if language == "vi" else 1)
            return max(share * min(by_key.get(word, 0) for word in key.split()), rarest)
        if is_unspaced(key[0]):
            return by_key.get(key, rarest)
        return by_line.get(key if spelt.casefold() == key else line.lower(), rarest)

    frequencies = np.array(list(map(frequency, lines)))
    table, totals = Table(language, lines, frequencies), frequencies.copy()
    for line, count in islice(zip(words, counts.values(), strict=True), MOST_FORMS):
        key, _, spelt = line.partition("\t")
        if key and not table.exactly(key):
            for entry, share in table.entries(spelt or key, key).items():
                totals[entry] += share * count
    return totals


def english_spellings(data: Path, counts: dict[str, float]) -> dict[str, float]:
    """The lines that may be entries, each with about how many languages have it."""
    votes = Counter[str]()
    for language in sources.languages(data):
        pairs = sources.read_pairs(data, language)
        votes.update({english for english, _, letters in pairs if letters != "g"})
        # This source is partly in lower case, so it can't tell a word from a name.
        votes.update({english: 0.01 for english, _, letters in pairs if letters == "g"})
    by_key = defaultdict[str, Counter[str]](Counter)
    for line, count in sorted(zip(entry_lines(ENGLISH, list(votes)), votes.values(), strict=True)):
        key = key_of(line)
        is_used = all(word in counts for word in key.split())
        if key and key.isascii() and (count >= 3 or (is_used and (" " not in key or count >= 1))):
            by_key[key][line] += count
    kept = {}
    for spellings in by_key.values():
        for capital in False, True:
            alike = Counter({k: n for k, n in spellings.items() if has_capital(k) == capital})
            if alike and (alike.total() >= 1 or alike == spellings):
                kept[alike.most_common(1)[0][0]] = alike.total()
    return dict(sorted(kept.items()))


@cache
def english_side(data: Path) -> Side:
    """A word and a name that are spelt alike are two entries, which share their frequency."""
    counts = sources.word_frequencies(data, ENGLISH)
    votes = english_spellings(data, counts)
    texts = [line.rpartition("\t")[2] for line in votes]
    odds = np.sqrt(list(votes.values())) * sources.text_probabilities(texts) ** 0.7
    keys = np.unique(list(map(key_of, votes)), return_inverse=True)[1]
    shares = dict(zip(votes, odds / np.bincount(keys, odds)[keys], strict=True))

    def is_inflected(line: str) -> bool:
        """Such as "children", but not "building", nor the name "Banks"."""
        lemma = sources.english_lemmas().get(key := key_of(line))
        is_form = votes.get(key, math.inf) < INFLECTED_VOTES * votes.get(lemma, 0)
        return is_form and lemma != key and (line == key or shares[line] < 0.5)

    lines = [line for line in votes if not is_inflected(line) and unhyphenated(line) not in votes]
    frequencies = counted(ENGLISH, lines, counts) * [max(shares[line], 1e-3) for line in lines]
    return Side(lines, frequencies, [line.rpartition("\t")[2] for line in lines])


def unhyphenated(line: str) -> str | None:
    """A search takes "e-mail" for "email", so they are one entry."""
    return key_of(line).replace(" ", "") if "-" in line and not has_capital(line) else None


def has_capital(line: str) -> bool:
    return line.rpartition("\t")[2][0].isupper()


def foreign_side(language: str, texts: list[str], counts: dict) -> tuple[Side, list[int]]:
    """The entries, and each text's entry. That is -1 for a text that has no letters."""
    lines, spellings = entry_lines(language, texts), defaultdict[str, Counter](Counter)
    # Traditional and Simplified letters make one entry, and so do the two kinds of kana.
    names = [key_of(line) if line and is_unspaced(line[0]) else line for line in lines]
    for name, line, text in zip(names, lines, texts, strict=True):
        is_cased = text.lower() != text.upper()
        spellings[name][line, text] += 1 + (
            text[0].isupper() if is_cased else counts.get(text, 0) * 1e9
        )
    best = sorted((one.most_common(1)[0][0], name) for name, one in spellings.items() if name)
    numbers = {name: number for number, (_, name) in enumerate(best)}
    lines, cased = map(list, zip(*(pair for pair, _ in best), strict=True))
    side = Side(lines, counted(language, lines, counts), cased)
    return side, [numbers.get(name, -1) for name in names]


def sources_by_pair(english: Side, pairs: list[tuple[str, str, str]], entries: list[int]) -> dict:
    table, listed = Table(ENGLISH, *english[:2]), set(english.lines)
    letters = defaultdict[Pair, set[str]](set)
    lines = entry_lines(ENGLISH, [text for text, _, _ in pairs])
    for line, entry, (_, _, given) in zip(lines, entries, pairs, strict=True):
        if line not in listed:
            line = (line and unhyphenated(line)) or sources.english_lemmas().get(line, line)
        alike = table.exactly(key_of(line)) if line and entry >= 0 else ()
        same = [n for n in alike if has_capital(table.lines[n]) == has_capital(line)]
        for number in alike if given == "g" or not same else same:
            letters[number, entry].update(given)
    return letters


def encoded(language: str, side: Side, most: int) -> dict[int, np.ndarray]:
    """The commonest entries' vectors."""
    entries = np.argsort(-side.frequencies, kind="stable")[:most].tolist()
    vectors = sources.vectors(language, (side.texts[n] for n in entries))
    return {n: vectors[side.texts[n]] for n in entries}


@cache
def english_vectors(data: Path) -> dict[int, np.ndarray]:
    return encoded(ENGLISH, english_side(data), MOST_ENCODED_ENGLISH)


def nearest_pairs(english: Side, side: Side, *vectors: dict[int, np.ndarray]) -> list[Pair]:
    """Words that are close, and each among the other's nearest. A name is near any name."""
    table = Table(ENGLISH, *english[:2])
    left = [
        n
        for n in islice(vectors[0], COMMON_ENGLISH)
        if table.lines[n].isalpha()
        and table.frequencies[n] > 0.7 * table.frequencies[table.exactly(table.key(n))].sum()
    ]
    right = list(vectors[1])
    cosines = np.array([vectors[0][n] for n in left]) @ np.array(list(vectors[1].values())).T
    bounds = [np.partition(one, -NEAREST, axis=1)[:, -NEAREST] for one in (cosines, cosines.T)]
    least = np.maximum(bounds[0], LEAST_NEAREST_COSINE)[:, None]
    rows, columns = np.nonzero((cosines >= least) & (cosines >= bounds[1]))
    pairs = ((left[row], right[column]) for row, column in zip(rows, columns, strict=True))
    likeness = Indel.normalized_similarity
    return [(a, b) for a, b in pairs if likeness(table.key(a), key_of(side.lines[b])) < LOOK_ALIKE]


def pair_odds(letters: dict[Pair, set[str]], cosines: dict[Pair, float]) -> np.ndarray:
    senses = Counter(english for (english, _), given in letters.items() if given <= {"f", "g"})
    all_odds = []
    for pair, given in letters.items():
        odds = 1 / math.prod(1 - SOURCES[letter] for letter in given) - 1
        odds /= 1 + (senses[pair[0]] / MANY_SENSES if given <= {"g"} else 0)
        factor = math.exp((cosines.get(pair, USUAL_COSINE) - USUAL_COSINE) / COSINE_SCALE)
        all_odds.append(
            odds * max(factor, LEAST_CONFIRMED_FACTOR if len(given) > 1 else LEAST_FACTOR)
        )
    return np.array(all_odds)


def probabilities(odds: np.ndarray, entries: np.ndarray, margins: list[np.ndarray]) -> np.ndarray:
    """For each pair, P(English | foreign) and P(foreign | English).

    The scaling is unbalanced, and has slack, since a word may have senses that no pair has.
    """

    def totals(values: np.ndarray, side: int) -> np.ndarray:
        return np.bincount(entries[side], values)[entries[side]]

    scales = list(roots := np.sqrt(margins))
    for side in [0, 1] * SINKHORN_STEPS:
        filled = totals(odds * scales[1 - side], side) / roots[side]
        scales[side] = roots[side] / (filled + SLACK) ** MARGIN_POWER
    joint = odds * scales[0] * scales[1]
    explained = np.maximum(totals(joint, 1), LEAST_EXPLAINED * margins[1])
    return odds / (odds + EVEN_ODDS) * joint / [explained, totals(joint, 0)]


def worth_keeping(english: np.ndarray, weights: np.ndarray, margins: list) -> np.ndarray:
    """A pair must be a likely translation of the English, or a common meaning of the other."""
    order, ranks = np.lexsort((-weights[1], english)), np.empty(len(english), int)
    ranks[order] = np.arange(len(order)) - english[order].searchsorted(english[order])
    is_used = (weights[1] >= LEAST_RECALL) & (ranks < MOST_TRANSLATIONS)
    is_meant = (weights[0] >= LEAST_PRECISION) & (margins[1] * weights[0] >= LEAST_MEANT)
    return (is_used & (np.maximum(*(weights[::-1] * margins)) >= LEAST_USED)) | is_meant


def levels(values: np.ndarray) -> np.ndarray:
    return np.rint(-STEPS * np.log2(values)).clip(0, 255).astype(np.uint8)


def members(language: str, side: Side, **more: bytes) -> dict[str, bytes]:
    lines, frequencies = "\n".join(side.lines).encode(), levels(side.frequencies).tobytes()
    parts = {"entries": lines, "frequencies": frequencies, **more}
    return {f"{language}.{name}": zstandard.compress(data, 19) for name, data in parts.items()}


def coverage(language: str, side: Side, counts: dict[str, float]) -> float:
    table, stopped = Table(language, *side[:2]), stop_words(language)
    words = [w for w in islice(counts, 10_000) if w not in stopped and not is_function_word(w)]
    words = [word for word in words if not any(map(str.isdigit, word))]
    keys = zip(words, map(key_of, entry_lines(language, words)), strict=True)
    known = sum(counts[word] for word, key in keys if key and table.entries(word, key))
    return round(max(known / max(sum(map(counts.get, words)), 1e-9), 0.01), 2)


def evidence(data: Path, language: str, counts: dict) -> tuple[Side, dict, dict]:
    """A language's entries, each pair's sources, and the cosines of those that have one."""
    english, listed = english_side(data), sources.read_pairs(data, language)
    side, entries = foreign_side(language, [text for _, text, _ in listed], counts)
    letters, cosines = sources_by_pair(english, listed, entries), {}
    if language in sources.encoder().languages:
        left, right = english_vectors(data), encoded(language, side, MOST_ENCODED)
        for pair in nearest_pairs(english, side, left, right):
            letters[pair].add("n")
        cosines = {(a, b): left[a] @ right[b] for a, b in letters if a in left and b in right}
    return side, dict(sorted(letters.items())), cosines


def build(data: Path, language: str) -> tuple[dict[str, bytes], float]:
    counts = sources.word_frequencies(data, language)
    side, letters, cosines = evidence(data, language, counts)
    english, foreign = entries = np.array(list(letters)).T
    margins = [english_side(data).frequencies[english], side.frequencies[foreign]]
    weights = probabilities(pair_odds(letters, cosines), entries, margins)
    weights[0, [len(key_of(side.lines[n])) == 1 for n in foreign]] *= ONE_LETTER
    guessed = [given == {"n"} for given in letters.values()]
    weights[:, guessed] = np.minimum(weights[:, guessed], MOST_NEAREST_PROBABILITY)
    kept = worth_keeping(english, weights, margins)
    used, foreign = np.unique(foreign[kept], return_inverse=True)
    side = Side([side.lines[n] for n in used], side.frequencies[used], [])
    steps = np.diff(english[kept], prepend=0)
    assert steps.max() < 1 << 16
    numbers = np.array([steps, steps >> 8, foreign, foreign >> 8, foreign >> 16]) & 255
    pairs = np.vstack([numbers, levels(weights[:, kept])]).astype(np.uint8)
    print(language, f"{len(used):,} entries, {len(steps):,} pairs", flush=True)
    return members(language, side, pairs=pairs.tobytes()), coverage(language, side, counts)


def write(data: Path, languages: list[str], path: Path) -> None:
    english_vectors(data)  # The workers inherit these.
    with ProcessPoolExecutor(2, get_context("fork")) as workers:
        built = dict(zip(languages, workers.map(partial(build, data), languages), strict=True))
    built[ENGLISH] = members(ENGLISH, english_side(data)), 1.0
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = json.dumps({code: share for code, (_, share) in built.items()}).encode()
        for parts, _ in built.values():
            for name, part in parts.items():
                archive.writestr(zipfile.ZipInfo(name), part)


if __name__ == "__main__":
    write(Path(sys.argv[1]), sources.languages(Path(sys.argv[1])), dictionary.PATH)
