"""The models that releases up to 0.3.0 saved. They can't be trained, and answer as they did.

A word model sums its prefixes' weights, each times 1 + ln(count): those of a ridge regression in a
trained language, and in another the mean of the Naive Bayes weights of a word's own prefix and its
translations. A vector model holds a word model, and an encoder model a vector model.
"""

from typing import Any, Self

import numpy as np
from scipy import sparse

from trigram_index.base.archive import Format, require, unpack_words
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import AnyArray, Bools, Floats, StrPath
from trigram_index.classifiers.batch import Documents
from trigram_index.classifiers.classifier import WordClassifier
from trigram_index.classifiers.predictions import Predictions, softmax
from trigram_index.embeddings.encoder import TextEncoder
from trigram_index.embeddings.word_vectors import WordVectors, unit
from trigram_index.features.bags import bags_of, count_columns, csr, lengths
from trigram_index.features.prefix_keys import Keys, KeyTable
from trigram_index.language.common_words import common_texts
from trigram_index.text.stemming import stem_words
from trigram_index.text.words import fold


class _OldModel(WordClassifier):
    _inner: "_OldModel | None" = None  # the model that it holds

    def __init__(self, header: dict[str, Any], arrays: dict[str, AnyArray]) -> None:
        self._header, self._arrays = header, arrays
        self._read()

    def _read(self) -> None:
        raise NotImplementedError

    def _translators(self, language: str) -> list[str]:
        if self._inner is not None:
            return self._inner._translators(language)
        return [name] if (name := self._header.get("translators", {}).get(language)) else []

    def to_bytes(self) -> bytes:
        return self.FORMAT.pack(self._header, self._arrays)  # The header keeps its own version.

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "category model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            return cls(header, arrays)


class OldWordModel(_OldModel):
    FORMAT = Format("category model", 2)  # `CategoryModel` is defined later, so it is asked first.

    def _read(self) -> None:
        self.categories, self.languages = self._header["categories"], self._header["languages"]
        self._prefixes, self._stems = KeyTable.of(self._arrays["beginnings"]), {}
        shape = len(self._prefixes.keys), len(self.categories)
        require(self._arrays["own"].shape == self._arrays["shared"].shape == shape, "weights")
        for code in self._header["translators"]:
            starts, sources = self._arrays[f"{code}.starts"], self._arrays[f"{code}.sources"]
            links = csr(np.ones(len(sources), "f"), sources, starts, shape[0])
            links.check_format()
            stems = unpack_words(self._arrays[f"{code}.stems"])
            self._stems[code] = {stem: n for n, stem in enumerate(stems)}, links
        self._biases: dict[str, Floats] = {}

    def _links(self, words: list[str], language: str, own: bool) -> tuple[sparse.csr_array, Bools]:
        """Each word's shares in the prefixes, and which words are unseen."""
        keys, support = Keys.of(words), self._arrays["support"]
        rows, content = self._prefixes.positions(keys.prefixes), keys.is_content_word(language)
        rows = rows if own else np.where(content & (support[rows] > 0), rows, -1)
        links = count_columns(rows, np.arange(len(words) + 1), len(support))
        if not own and language in self._stems:
            stems, sources = self._stems[language]
            listed = np.array([stems.get(stem, -1) for stem in stem_words(language, words)], int)
            links = links + sources[np.where(content, listed, -1)]
            links.data = support[links.indices]
            links.data /= np.repeat(np.maximum(links.sum(axis=1), 1), np.diff(links.indptr))
        return links, own & keys.lettered & (rows < 0)

    def _score(self, documents: Documents, language: str) -> Predictions:
        own, bags = language in (*self.languages, UNDETERMINED), bags_of(documents.words)
        name = "own" if own else "shared"
        links, unseen = self._links(bags.words, language, own)
        weights, known = links @ self._arrays[name].astype(float), links.sum(axis=1) > 0
        if not own:
            if language not in self._biases:
                words = " ".join(fold(common_texts(language))).split()
                common = self._links(words, language, False)[0]
                count = np.count_nonzero(common.sum(axis=1)) + 20
                self._biases[language] = common.sum(axis=0) @ self._arrays[name] / count
            weights -= np.outer(known, self._biases[language])
        calibrations = self._header.get("calibrations", {name: (1, 0, -1e9, 0)})
        factor, variance, threshold, allowance = calibrations[name]
        amounts, keyness = _dampened(bags.counts), unseen * np.log(0.1)
        keyness += links @ self._arrays.get("keyness", 0 * self._arrays["support"])
        size = np.maximum(amounts @ (known | unseen), 1e-30)
        on_topic = amounts @ keyness / size + allowance / np.sqrt(size) >= threshold
        squares = amounts.copy().power(2) @ (weights**2).mean(axis=1)
        scale, scores = factor / np.sqrt(squares + variance + 1e-30), amounts @ weights
        return Predictions(scores, softmax(scale[:, None] * scores), on_topic | (size < 1))


class OldVectorModel(_OldModel):
    FORMAT = Format("vector model", 3)
    vectors: WordVectors

    def _read(self) -> None:
        self.categories, self.vectors = self._header["categories"], WordVectors(self._arrays)
        if "words" in self._arrays:
            self._inner = OldWordModel.from_bytes(self._arrays["words"].tobytes())
        self.languages = self._inner.languages if self._inner else []

    def _score(self, documents: Documents, language: str) -> Predictions:
        own_scale, foreign_scale, own_factor, foreign_factor, least = self._header["fitted"]
        bags = bags_of(documents.words)
        points, sizes = self.vectors.embed(bags, language), np.diff(bags.counts.indptr).clip(1)
        scores = (points @ self._arrays["directions"]).astype(float)
        on_topic = (points @ self._arrays["centres"]).max(axis=1) * np.sqrt(1 + 50 / sizes) >= least
        if self._inner is not None:
            by_words = self._inner._score(documents, language)
            own = language in (*self.languages, UNDETERMINED)
            vouched = by_words.on_topic & by_words.scores.any(axis=1)
            if not (own or self.vectors.covers(language)):
                scores, on_topic = 0.3 * scores, vouched
            elif not own:
                on_topic |= vouched
            elif self._inner.categories == self.categories:
                on_topic &= by_words.on_topic
            scale = (own_scale if own else foreign_scale) / lengths(_dampened(bags.counts)).clip(1)
            labelled = np.searchsorted(self.categories, self._inner.categories)
            scores[:, labelled] += scale[:, None] * by_words.scores
        factor = own_factor if language in self.languages else foreign_factor
        return Predictions(scores, softmax(factor * scores), on_topic)


class OldEncoderModel(_OldModel):
    FORMAT = Format("encoder model", 1)
    _inner: OldVectorModel

    def _read(self) -> None:
        self._inner = base = OldVectorModel.from_bytes(self._arrays["base"].tobytes())
        self.categories, self.languages = base.categories, base.languages
        self.vectors, dimensions = base.vectors, len(self._arrays["centre"])
        self.text_encoder = TextEncoder(**self._header["encoder"], dimensions=dimensions)

    def _score(self, documents: Documents, language: str) -> Predictions:
        scores, probabilities, _ = predictions = self._inner._score(documents, language)
        if documents.encodings is not None:
            rows = documents.encodings.any(axis=1) & scores.any(axis=1)
            points = unit(documents.encodings[rows].astype(np.float32)) - self._arrays["centre"]
            encoded, base = (
                unit((one - one.mean(axis=1, keepdims=True)).astype(np.float32))
                for one in (points @ self._arrays["directions"], scores[rows])
            )
            weight = 1.6 if self.languages else 0.8
            scores[rows] = (weight * encoded + base) / (1 + weight)
            probabilities[rows] = softmax(self._header["factor"] * scores[rows])
        return predictions


def _dampened(counts: sparse.csr_array) -> sparse.csr_array:
    return csr(1 + np.log(counts.data), counts.indices, counts.indptr, counts.shape[1])
