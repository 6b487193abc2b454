"""Escobar-Acevedo et al.'s first stage: Naive Bayes on Boolean word features.

It is the multinomial form with Laplace's smoothing, and each word counts once in a document.

The file (see `archive`) has the categories, the trained languages, the priors, the translators'
names and, if documents are translated, each language's word list in its header. Its arrays are::

    words, weights          the training words, and their log probabilities by category
    fr.words, fr.weights    the same for each language that the training set was translated into
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Self

import numpy as np

from trigram_index.base.archive import Format, pack_words, require, unpack_words
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import AnyArray, Float32s, Floats, StrPath
from trigram_index.classifiers.batch import Documents, Languages, by_language
from trigram_index.classifiers.classifier import Examples, WordClassifier
from trigram_index.classifiers.predictions import Predictions
from trigram_index.features.bags import Bags, bags_of, regrouped
from trigram_index.text.words import words_in
from trigram_index.translation.translators import Translator, WordList, routes_between

_UNTRANSLATED = ""
_WordWeights = tuple[dict[str, int], Floats]  # each word's row, and the rows by category


class NaiveBayes(WordClassifier):
    """The paper's category model: multinomial Naive Bayes on the words that a document has.

    >>> french = WordList("en", "fr", [("rain", "pluie"), ("goal", "but")])
    >>> model = NaiveBayes.train(["rain", "goal"], ["weather", "sport"], languages="en",
    ...                          translators=[french])
    >>> model.classify("La pluie tombe depuis hier")
    'weather'
    """

    FORMAT = Format("naive Bayes model", 1)
    gives_priors = False  # Reclassification did worse from its scores than from its categories.

    def __init__(self, categories: list[str], languages: list[str], priors: list[float]) -> None:
        self.categories, self.languages, self._priors = categories, languages, priors
        self._tables: dict[str, _WordWeights] = {}
        self._lists: dict[str, WordList] = {}
        self._bridges: dict[str, str] = {}

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        categories: Iterable[str | Sequence[str]],
        *,
        languages: Languages = None,
        translators: Sequence[Translator] = (),
        translate: str = "training",
    ) -> Self:
        """`translate` is "training", for whole training texts, or "documents".

        A saved model can't call a translator, so it translates documents word for word.
        """
        if translate not in ("training", "documents"):
            raise TrigramError(f"translate is training or documents, not {translate!r}")
        examples = Examples.of(texts, categories, languages)
        priors = np.log(examples.members.mean(axis=0, dtype=float)).tolist()
        model = cls(examples.categories, examples.trained_languages(), priors)
        model._tables[_UNTRANSLATED] = _trained(examples.texts, examples.members)
        groups, translated = by_language(examples.languages), dict[str, list[str]]()
        for route in routes_between(translators, model.languages, translate == "documents"):
            if translate == "documents":
                model._lists[route.source] = route.word_list(most=1)
                model._bridges[route.source] = route.name
                continue
            corpus = translated.setdefault(route.target, [*examples.texts])
            rows = groups[route.source]
            for row, text in zip(rows, route.translate([corpus[row] for row in rows]), strict=True):
                corpus[row] = text
            model._bridges[route.target] = route.name
        for language, corpus in translated.items():
            model._tables[language] = _trained(corpus, examples.members)
        return model

    def _translators(self, language: str) -> list[str]:
        return [self._bridges[language]] if language in self._bridges else []

    def _score(self, documents: Documents, language: str) -> Predictions:
        bags = bags_of(documents.words)
        if language in self._lists and bags.words:
            translated = bags_of(words_in(self._lists[language].translate(bags.words)))
            bags = Bags(translated.words, bags.counts @ translated.counts)
        rows, weights = self._tables.get(language, self._tables[_UNTRANSLATED])
        columns = np.fromiter(map(rows.get, bags.words, repeat(-1)), np.int32)
        present = regrouped(bags, columns, len(rows)).sign()
        scores: Floats = present @ weights + self._priors
        scores[np.diff(present.indptr) == 0] = 0
        return Predictions.of(scores)

    def to_bytes(self) -> bytes:
        arrays: dict[str, AnyArray] = {}
        for language, (words, weights) in self._tables.items():
            arrays[_key(language, "words")] = pack_words(words)
            arrays[_key(language, "weights")] = weights
        header = {
            "categories": self.categories,
            "languages": self.languages,
            "priors": self._priors,
            "translators": self._bridges,
            "lists": [[one.source, one.target, one.pairs] for one in self._lists.values()],
        }
        return self.FORMAT.pack(header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "naive Bayes model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            model = cls(header["categories"], header["languages"], header["priors"])
            model._bridges = header["translators"]
            model._lists = {entry[0]: WordList(*entry) for entry in header["lists"]}
            translated = [one for one in model._bridges if one not in model._lists]
            for language in _UNTRANSLATED, *translated:
                words = unpack_words(arrays[_key(language, "words")])
                weights = arrays[_key(language, "weights")]
                require(weights.shape == (len(words), len(model.categories)), "weights")
                model._tables[language] = {word: n for n, word in enumerate(words)}, weights
            return model


def _key(language: str, name: str) -> str:
    return f"{language}.{name}".lstrip(".")


def _trained(texts: Sequence[str], members: Float32s) -> _WordWeights:
    bags = bags_of(words_in(texts))
    if not bags.words:
        raise TrigramError("the training texts have no words")
    counts = bags.counts.sign().T @ members.astype(float) + 1
    return {word: n for n, word in enumerate(bags.words)}, np.log(counts / counts.sum(axis=0))
