"""What the dictionary is made from: pairs of words, frequencies, and the encoder's vectors."""

import gzip
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import resources
from itertools import chain
from pathlib import Path

import babel
import numpy as np
import wordfreq

from trigram_index.embeddings.encoder import Encoder
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.spellings import serbian_latin, unified
from trigram_index.text.words import fold, spelt_words

CACHE = Path(__file__).resolve().parents[1] / "build" / "word-vectors"
FILE_CODES = {"hr": "sh"}
WORDFREQ_CODES = {"hr": "sh", "tl": "fil"}
MOST_WORDS, MOST_COUNTED = 4, 200_000
_STRAY = re.compile(
    r"[^\w\s'’\-・·\u0300-\u036f\u0590-\u0dff\u0e00-\u109f\u1780-\u17ff\u200c]|[\d_]"
)
_ARTICLE = re.compile("^(?:to|the|an?) (?=.)")
# Without these endings, an entry is also the beginning of its inflected forms.
_ENDINGS = {
    "ko": re.compile("(?<=..)(?:[하되]다|다)$"),
    "ja": re.compile(
        "(?<=..)する$|(?<=[一-鿿].)[うくぐすつぶむるい]$|(?<=[一-鿿]..)[うくぐすつぶむるい]$"
    ),
}


def languages(data: Path) -> list[str]:
    codes = {new: old for old, new in FILE_CODES.items()}
    names = (path.name.partition(".")[0] for path in (data / "dictionaries/wiktionary").iterdir())
    return sorted(codes.get(name, name) for name in names)


def rows(path: Path) -> Iterator[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from (line.rstrip("\n").split("\t") for line in file)


def read_pairs(data: Path, language: str) -> list[tuple[str, str, str]]:
    """English, the other language, and a letter for each of the pair's sources.

    They are ``t``, an English entry's table of translations; ``f`` and ``g``, a foreign entry's
    first sense and any of its senses; ``w``, a WordNet synset; and ``b``, Babel.
    """
    path = data / "dictionaries" / "wiktionary" / f"{FILE_CODES.get(language, language)}.tsv.gz"
    pairs = []
    for english, foreign, sources in [*rows(path), *_babel_pairs(language)]:
        sides = _ARTICLE.sub("", english), unicodedata.normalize("NFC", foreign.replace("^", ""))
        if all(_is_clean(one) for one in sides):
            pairs.append((*sides, sources))
    return pairs


def _is_clean(text: str) -> bool:
    is_affix = text.startswith(("-", "'")) or text.endswith("-")
    return bool(text) and not (is_affix or _STRAY.search(text) or text.count(" ") >= MOST_WORDS)


def _babel_pairs(language: str) -> Iterator[tuple[str, str, str]]:
    if not babel.localedata.exists(language):
        return
    english, own = _babel_names("en"), _babel_names(language)
    yield from ((english[code], own[code], "b") for code in english if code in own)


@cache
def _babel_names(language: str) -> dict[tuple[str, object], str]:
    locale = babel.Locale(language)
    cities = {zone: one["city"] for zone, one in locale.time_zones.items() if "city" in one}
    if language == "en":  # It lists only the cities that are not spelt as in their zone's name.
        zones = babel.Locale("ru").time_zones
        cities = {zone: zone.rpartition("/")[2].replace("_", " ") for zone in zones} | cities
    kinds = {
        "territory": locale.territories,
        "city": cities,
        "month": locale.months["stand-alone"]["wide"],
        "day": locale.days["stand-alone"]["wide"],
    }
    return {(kind, code): name for kind, names in kinds.items() for code, name in names.items()}


def key_of(line: str) -> str:
    return line.partition("\t")[0]


def entry_lines(language: str, texts: list[str]) -> list[str]:
    """Each text as a line of the table. Spellings that a search takes for one share a line."""
    lines = []
    for text, folded, words in zip(texts, fold(texts), spelt_words(texts), strict=True):
        spelt = ("-" if "-" in text and " " not in text else " ").join(words)
        if language == "hr":  # Its entries have tone marks, and come in two scripts.
            folded = " ".join(serbian_latin(word) or word for word in folded.split())
            spelt = spelt if spelt.isascii() or set(spelt) & set("čćđšž") else folded
        elif folded and is_unspaced(folded[0]):
            spelt, folded = (
                text,
                _ENDINGS[language].sub("", folded) if language in _ENDINGS else folded,
            )
            folded = unified(folded)
        elif language == "en":
            spelt = text if text[0].isupper() else text.lower()
        lines.append(folded if spelt == folded else f"{folded}\t{spelt}")
    return lines


def word_frequencies(data: Path, language: str) -> dict[str, float]:
    """Lower-case words' shares of running text, the commonest first."""
    code = WORDFREQ_CODES.get(language, language)
    if code in wordfreq.available_languages():
        counts = dict(list(wordfreq.get_frequency_dict(code).items())[:MOST_COUNTED])
        wordfreq.get_frequency_dict.cache_clear()
        wordfreq.get_frequency_list.cache_clear()
        return counts
    shares = defaultdict[str, float](float)
    folder = data / "language" / "train"
    sources = [
        Counter({row[0].lower(): float(row[-1]) for row in rows(path)})
        for path in sorted(folder.glob(f"*/{language}.tsv.gz"))
    ] or [
        Counter(chain.from_iterable(spelt_words(row[0] for row in rows(path))))
        for path in sorted(folder.glob(f"*/{language}.txt.gz"))
    ]
    for counted in sources:
        total = counted.total() * len(sources)
        for word, count in counted.items():
            shares[word] += count / total
    return dict(Counter(shares).most_common(MOST_COUNTED))


@cache
def english_lemmas() -> dict[str, str]:
    path = resources.files("spacy_lookups_data") / "data" / "en_lemma_lookup.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


@cache
def encoder() -> Encoder:
    return Encoder.pretrained()


def vectors(language: str, texts: Iterable[str]) -> dict[str, np.ndarray]:
    """Unit vectors, less the language's mean. The encoder's outputs are kept between runs."""
    path, wanted = CACHE / f"{language}.npz", list(dict.fromkeys(texts))
    known = {}
    if path.exists():
        with np.load(path) as saved:
            known = dict(
                zip(saved["texts"].tobytes().decode().split("\n"), saved["rows"], strict=True)
            )
    if new := [text for text in wanted if text not in known]:
        known |= zip(new, encoder().encode(new).astype(np.float16), strict=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        names = np.frombuffer("\n".join(known).encode(), np.uint8)
        np.savez(path, texts=names, rows=np.array(list(known.values())))
    centred = np.array([known[text] for text in wanted], np.float32)
    centred -= centred.mean(axis=0)
    return dict(zip(wanted, centred / np.linalg.norm(centred, axis=1, keepdims=True), strict=True))


def text_probabilities(texts: list[str]) -> np.ndarray:
    """By the encoder's vocabulary, which knows that *Trump* is commoner than *trump*."""
    tokenizer = encoder().tokenizer
    scores = tokenizer.log_probabilities.astype(float)
    return np.exp([scores[ids].sum() for ids in tokenizer.split(texts)])
