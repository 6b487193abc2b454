"""Topics for unlabelled texts in any languages: latent semantic analysis, then k-means.

A text is the TF-IDF of its words' English meanings, less the mean of its language, so that no topic
is merely a language. Numbers, links, passages in other languages and sentences that many texts
repeat are left out.
"""

import heapq
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import log
from typing import TypeVar

import numpy as np
from scipy import sparse

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Float32s, Int8s, Integers
from trigram_index.classifiers.batch import Languages, by_language
from trigram_index.classifiers.classifier import Examples, languages_of, per_text
from trigram_index.embeddings.encoder import TextEncoder
from trigram_index.embeddings.word_vectors import unit
from trigram_index.features.bags import document_frequencies, joined, tf_idf
from trigram_index.features.meanings import content_block
from trigram_index.features.prefix_keys import Keys, stop_prefixes
from trigram_index.language.detector import language_spans
from trigram_index.text.scan import as_texts
from trigram_index.text.stemming import stem_words
from trigram_index.text.stop_words import shipped_stop_words
from trigram_index.text.words import text_words, words_in
from trigram_index.translation.dictionary import ENGLISH, english
from trigram_index.translation.glosses import gloss_tagged

Item = TypeVar("Item")

MOST_TOPICS, _TEXTS_PER_TOPIC = 200, 5
SAMPLE, _READ_CHARACTERS = 10_000, 4_000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？\n]|https?://\S+")  # A link is cut out too.
# A sentence is boilerplate if so many texts have it, and this share of an average topic's.
_REPEATS, _REPEATED_SHARE = 5, 0.15
_DIMENSIONS, _DIMENSIONS_PER_TOPIC = 10, 2
_SINGULAR_POWER = 1.5  # Above 1, the main directions count for more: 5 points on short texts.
_POWER_ITERATIONS, _RESTARTS, _REFINEMENTS = 4, 20, 4
_LANGUAGE_PRIOR = 10  # So many texts with the collection's mean join each language's.
_NAMING_TEXTS, _NAMING_CHARACTERS = 1_500, 1_500
_NAME_WORDS, _DESCRIPTION_WORDS, _VAGUE = 3, 40, 9e-4


def sampled(items: Iterable[Item], text_of: Callable[[Item], str]) -> list[Item]:
    """At most `SAMPLE`, by their texts' hashes, so that the order they come in changes nothing."""
    return heapq.nsmallest(
        SAMPLE, items, lambda one: zlib.crc32(text_of(one).encode(errors="replace"))
    )


def find_topics(
    texts: Iterable[str], languages: Languages, count: int, encoder: TextEncoder | None
) -> tuple[Examples, Int8s | None, dict[str, str]]:
    """Texts with their topics as categories, their encodings, and each topic's telling words."""
    texts = as_texts(texts)
    if not 2 <= count <= MOST_TOPICS:
        raise TrigramError(f"there can be from 2 to {MOST_TOPICS} topics, not {count}")
    given = dict(zip(texts, per_text(languages, texts), strict=True))
    chosen = sampled(given, str)
    codes = languages_of(chosen, [given[text] for text in chosen])
    starts = (text[:_READ_CHARACTERS] for text in chosen)
    pairs = sorted(set(zip(codes, starts, strict=True)))
    codes, chosen = [code for code, _ in pairs], [text for _, text in pairs]
    cleaned = _without_boilerplate(list(map(_own_passages, chosen, codes)), count)
    matrix = _meanings(cleaned, codes) if pairs else sparse.csr_array((0, 0))
    rows = np.flatnonzero(np.diff(matrix.indptr)).tolist()
    if len(rows) < _TEXTS_PER_TOPIC * count:
        raise TrigramError(
            f"{count} topics need at least {_TEXTS_PER_TOPIC * count} different documents that "
            f"share some words, and there are {len(rows)}; give more, or ask for fewer topics"
        )
    chosen, cleaned, codes = ([one[row] for row in rows] for one in (chosen, cleaned, codes))
    encodings = encoder.encode(chosen, codes) if encoder else None
    labels = _clusters(matrix[rows], list(by_language(codes).values()), count, encodings)
    if not labels.any():
        raise TrigramError("the documents are too much alike to have several topics")
    words = _telling_words(cleaned, codes, labels)
    names = list(map(_name, words))
    names = [f"{name} {n + 1}" if name in names[:n] else name for n, name in enumerate(names)]
    examples = Examples.of(chosen, [names[label] for label in labels], codes)
    descriptions = {name: " ".join(own) or name for name, own in zip(names, words, strict=True)}
    return examples, encodings, descriptions


def _own_passages(text: str, language: str) -> str:
    """The stop words of other passages would gather the partly translated texts in one topic."""
    spans = language_spans(text, language)
    return "\n".join(text[start:end] for code, start, end in spans if code == language) or text


def _without_boilerplate(texts: Sequence[str], count: int) -> list[str]:
    sentences = [[one.strip() for one in _SENTENCE_END.split(text)] for text in texts]
    counts = Counter(one for own in sentences for one in set(own))
    most = max(_REPEATS, _REPEATED_SHARE * len(texts) / count)
    return ["\n".join(one for one in own if counts[one] < most) for own in sentences]


def _meanings(texts: Sequence[str], languages: Sequence[str]) -> sparse.csr_array:
    """TF-IDF rows, of texts that are in the order of their languages."""
    blocks = []
    for code, rows in by_language(languages).items():
        words = words_in([texts[row] for row in rows])
        block, keys = content_block(words, code), Keys.of(words.folded)
        is_stop_word = np.isin(keys.prefixes, stop_prefixes(code))
        block.amounts[: len(words.folded)] *= keys.lettered & ~is_stop_word
        blocks.append(block)
    counts = joined(blocks).counts()[1]
    frequencies = document_frequencies(counts)
    return tf_idf(counts[:, (frequencies > 1) & (frequencies <= 0.75 * len(texts))])


def _clusters(
    matrix: sparse.csr_array, groups: Sequence[Integers], count: int, encodings: Int8s | None
) -> Integers:
    """Each row's cluster, numbered from the largest. `groups` are the rows of each language."""
    from scipy.cluster.vq import kmeans2, vq

    points = _latent(matrix, groups, _DIMENSIONS + _DIMENSIONS_PER_TOPIC * count)
    if encodings is not None:
        encoded = unit(_centred(unit(encodings.astype(np.float32)), groups))
        points = unit(np.hstack([points, encoded * encodings.any(axis=1, keepdims=True)]))
    restarts = max(min(_RESTARTS, 10 * _RESTARTS // count), 1)
    with warnings.catch_warnings(action="ignore"):  # A run may leave a cluster empty.
        runs = [kmeans2(points, count, 20, minit="++", seed=seed)[0] for seed in range(restarts)]
    labels, _ = min((vq(points, centres) for centres in runs), key=lambda run: run[1] @ run[1])
    # Rarer words are lost in the few dimensions, so texts then move to the cluster whose other
    # members have most of all their words. That gains two points.
    for _ in range(_REFINEMENTS if encodings is None else 0):
        members = _centred((labels[:, None] == np.unique(labels)).astype(np.float32), groups)
        centres = matrix.T @ members
        scores = _centred(matrix @ centres - members, groups)
        moved = (scores / (np.linalg.norm(centres, axis=0) + 1e-9)).argmax(axis=1)
        labels = moved if len(np.unique(moved)) == members.shape[1] else labels
    ranks: Integers = np.argsort(-np.bincount(labels), kind="stable").argsort()[labels]
    return ranks


def _centred(values: Float32s, groups: Sequence[Integers]) -> Float32s:
    centred = values - values.mean(axis=0)
    for rows in groups:
        centred[rows] -= centred[rows].sum(axis=0) / (len(rows) + _LANGUAGE_PRIOR)
    return np.asarray(centred)


def _latent(matrix: sparse.csr_array, groups: Sequence[Integers], dimensions: int) -> Float32s:
    """Randomised SVD (Halko et al., 2011) of the centred rows, which are never made dense."""
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], 2 * dimensions), np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(_centred(matrix @ (matrix.T @ _centred(basis, groups)), groups))[0]
    projected = matrix.T @ _centred(basis, groups)
    squares, vectors = np.linalg.eigh(projected.T @ projected)
    return unit((basis @ vectors * squares.clip(0) ** (_SINGULAR_POWER / 2))[:, -dimensions:])


def _telling_words(
    texts: Sequence[str], languages: Sequence[str], labels: Integers
) -> list[list[str]]:
    """By topic, the English words that add most to its divergence from the others."""
    count, spellings, shares, commonest = labels.max() + 1, Counter[str](), [], []
    for topic in range(count):
        rows = np.flatnonzero(labels == topic)
        rows = rows[:: len(rows) * count // _NAMING_TEXTS + 1]
        uses = Counter[str]()
        for row in rows.tolist():
            words = sorted(_english_words(texts[row][:_NAMING_CHARACTERS], languages[row]))
            spellings.update(words)
            uses.update(dict.fromkeys(stem_words(ENGLISH, words), 1))
        shares.append({stem: (n - 1) / len(rows) for stem, n in uses.items() if n > 1})
        commonest.append([stem for stem, _ in uses.most_common(_DESCRIPTION_WORDS // 4)])
    rarest_first = [word for word, _ in reversed(spellings.most_common())]
    shown = dict(zip(stem_words(ENGLISH, rarest_first), rarest_first, strict=True))
    by_topic: list[list[tuple[float, str]]] = [[] for _ in shares]
    for stem in set().union(*shares):
        own = [one.get(stem, 0.0) for one in shares]
        best, elsewhere = max(own), (sum(own) - max(own)) / (count - 1) + 0.01
        by_topic[own.index(best)].append((-best * log((best + 0.01) / elsewhere), shown[stem]))
    # A topic that others have taken all its words from falls back on its commonest.
    telling = ([word for _, word in sorted(own)] for own in by_topic)
    lists = (own + [shown[stem] for stem in commonest[n]] for n, own in enumerate(telling))
    return [list(dict.fromkeys(words))[:_DESCRIPTION_WORDS] for words in lists]


def _english_words(text: str, language: str) -> set[str]:
    if language != ENGLISH:
        text = " ".join(meaning for _, _, meaning in gloss_tagged(text, ENGLISH, language))
    return set(filter(_is_telling, text_words(text).spelt))


def _is_telling(word: str) -> bool:
    """Not a stop word, nor a form of one of the commonest words, such as *said*."""
    is_word = len(word) >= 3 and word.isalpha() and word.isascii()
    if not is_word or word in shipped_stop_words(ENGLISH):
        return False
    return all(english().frequencies[one] < _VAGUE for one in english().entries(word, word))


def _name(words: Sequence[str]) -> str:
    known = [word for word in words if english().entries(word, word)] or words
    return " ".join(known[:_NAME_WORDS]) or "other"
