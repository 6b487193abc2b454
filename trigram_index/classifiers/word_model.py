"""The default category model: trained in one language or a few, and used in all.

A document's score for a category sums its words' weights, each times 1 + ln(count). In a language
that it was trained in, a word has its prefix's weight from a ridge regression. In another, it
has the mean of the Naive Bayes weights of its own prefix and of its translations, less that
language's bias. Those weights lean less on rare words, so they survive translation better.

The file (see `archive`) has the categories, the trained languages, the translators' names and a
`Calibration` for each set of weights in its header, and these arrays:

    beginnings     the word prefixes' hashes, in order: see `prefix_keys`
    own, shared    ridge and Naive Bayes weights, by prefix and category
    support        by prefix: the root of the number of training documents that have it
    keyness        by prefix: see `calibration`. Version 1 has neither this nor the calibrations
    fr.stems       "etudi passeport ..."      for each language that has a translator
    fr.starts      [0, 1, 2, ...]             each stem's run in fr.sources
    fr.sources     [1, 2, ...]                the prefixes that it translates
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from trigram_index.base.archive import Format, pack_words, require, unpack_words
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.types import Bools, Float32s, Floats, Int64s, Integers, StrPath
from trigram_index.classifiers import calibration
from trigram_index.classifiers.batch import Documents, by_language
from trigram_index.classifiers.calibration import Calibration
from trigram_index.classifiers.classifier import Examples, WordClassifier
from trigram_index.classifiers.predictions import Predictions
from trigram_index.classifiers.word_scores import (
    IGNORED,
    BagsScorer,
    ScanScorer,
    Vocabulary,
    Weights,
    score_rows,
)
from trigram_index.features import sparse_rows
from trigram_index.features.bags import Bags, bags_of, count_columns, csr, picked
from trigram_index.features.prefix_keys import Keys, KeyTable, numbered, stop_words
from trigram_index.language.common_words import common_words
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.stemming import stem_words
from trigram_index.text.words import fold, words_in
from trigram_index.translation.translators import Translator, routes_between

_SMOOTHING = 5
_RIDGE = 1.0
_RIDGE_STEPS = 30
# Counted into the mean that is a language's bias, so that a few known words don't cancel out.
_NEUTRAL_WORDS = 20
MOST_WEIGHTS = 100_000_000  # prefixes times categories
# Held-out folds are in the trained language. In another, a word is weaker evidence, and the words
# that the model knows are a less typical sample of a text.
_FOREIGN_FACTOR, _FOREIGN_MARGIN = 0.9, 0.2


class _Dictionary(NamedTuple):
    name: str
    stems: dict[str, int]
    sources: sparse.csr_array  # by stem and prefix, with a last, empty row


class CategoryModel(WordClassifier):
    """The default category model: ridge regression on word prefixes, bridged to other languages.

    >>> texts = ["I need a tourist visa", "The orchestra gives a concert"]
    >>> CategoryModel.train(texts, ["visa", "culture"]).classify("Un concert de notre orchestre")
    'culture'
    """

    FORMAT = Format("category model", 2)

    def __init__(
        self,
        categories: list[str],
        languages: list[str],
        prefixes: Int64s,
        weights: dict[str, Floats],
        calibrations: dict[str, Calibration],
    ) -> None:
        self.categories, self.languages = categories, languages
        self._prefixes = KeyTable(prefixes)
        self._weights = {
            key: np.require(one, np.float32, ["C", "W"]) for key, one in weights.items()
        }
        self._calibrations = calibrations
        self._supported = weights["support"] > 0
        self._dictionaries: dict[str, _Dictionary] = {}
        self._by_language: dict[str, tuple[Vocabulary, Weights]] = {}

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        categories: Iterable[str | Sequence[str]],
        *,
        languages: str | Sequence[str | None] | None = None,
        translators: Sequence[Translator] = (),
    ) -> Self:
        """Learn from labelled texts, whose languages are detected unless given.

        The model keeps what it needs of the `translators`.
        """
        examples = Examples.of(texts, categories, languages)
        words = words_in(examples.texts)
        bags = bags_of(words)
        keys = Keys.of(bags.words)
        prefixes, columns = numbered(keys.prefixes, keys.lettered)
        if not len(prefixes):
            raise TrigramError("the training texts have no words")
        if len(prefixes) * len(examples.categories) > MOST_WEIGHTS:
            raise TrigramError(
                f"{len(examples.categories):,} categories times {len(prefixes):,} distinct word "
                f"prefixes is over the limit of {MOST_WEIGHTS:,}; merge or drop rare categories"
            )
        dampened = Bags(bags.words, sparse_rows.dampened(bags.counts))
        counts = sparse_rows.regrouped(dampened, columns, len(prefixes))

        groups, parts, vocabularies = by_language(examples.languages), [], {}
        for language, rows in groups.items():
            part = Bags(bags.words, dampened.counts[rows])
            kept = keys.is_content_word(language) & (
                sparse_rows.document_frequencies(part.counts) > 0
            )
            parts.append(sparse_rows.regrouped(part, np.where(kept, columns, -1), len(prefixes)))
            vocabularies[language] = dict(
                zip(picked(bags.words, kept), columns[kept].tolist(), strict=True)
            )
        content = sparse.vstack(parts, "csr")[np.argsort(np.concatenate(list(groups.values())))]
        everyday = calibration.everyday_frequencies(KeyTable(prefixes), examples.languages)
        keyness = calibration.Keyness(counts, everyday)
        threshold, allowance = keyness.threshold(content)
        factor, variance = _held_out_fit(
            lambda *part: _bayes_weights(*part)[0], content, examples.members
        )
        calibrations = {
            "own": Calibration(
                *_held_out_fit(_ridge_weights, counts, examples.members), *keyness.threshold()
            ),
            "shared": Calibration(
                _FOREIGN_FACTOR * factor, variance, threshold - _FOREIGN_MARGIN, allowance
            ),
        }
        weights = {"own": _ridge_weights(counts, examples.members), "keyness": keyness.by_prefix}
        weights["shared"], weights["support"] = _bayes_weights(content, examples.members)
        languages = examples.trained_languages()
        model = cls(examples.categories, languages, prefixes, weights, calibrations)
        model._learn_translations(
            translators, vocabularies, dict(zip(words.folded, words.spelt, strict=True))
        )
        return model

    def bridge(self, language: str) -> str:
        dictionary = self._dictionaries.get(language_code(language))
        return super().bridge(language) if dictionary is None else dictionary.name

    def needs_words(self, languages: Sequence[str]) -> bool:
        return not self._dictionaries.keys().isdisjoint(languages)

    def score_documents(self, documents: Documents) -> Predictions:
        scorer: ScanScorer | BagsScorer
        if documents.scanned is None or self.needs_words(documents.languages):
            scorer = BagsScorer(documents.bags, self._prefixes, len(self.categories))
        else:
            scorer = ScanScorer(documents.scanned, documents.bounds, len(self.categories))
        for language, rows in by_language(documents.languages).items():
            vocabulary, weights = self._tables(language)
            if vocabulary.trained or language not in self._dictionaries:
                scorer.add(rows, vocabulary, weights)
            else:
                translated = self._score_translated(documents.bags.rows(rows), language, weights)
                scorer.predictions.put(rows, translated)
        return scorer.predictions

    def _score_translated(self, bags: Bags, language: str, weights: Weights) -> Predictions:
        links, known = self._links(Keys.of(bags.words), bags.words, language)
        weights = weights._replace(by_row=links @ weights.by_row, keyness=links @ weights.keyness)
        return score_rows(bags, np.where(known, known.cumsum() - 1, IGNORED), weights)

    def _tables(self, language: str) -> tuple[Vocabulary, Weights]:
        if language not in self._by_language:
            trained = language in self.languages or language == UNDETERMINED
            name = "own" if trained else "shared"
            bias = np.zeros(len(self.categories)) if trained else self._bias(language)
            self._by_language[language] = (
                Vocabulary(
                    self._prefixes.buckets, stop_words(language).buckets, trained, self._supported
                ),
                Weights(
                    self._weights[name], self._weights["keyness"], bias, *self._calibrations[name]
                ),
            )
        return self._by_language[language]

    def to_bytes(self) -> bytes:
        arrays = {"beginnings": self._prefixes.keys, **self._weights}
        for language, (_, stems, sources) in self._dictionaries.items():
            arrays[f"{language}.stems"] = pack_words(stems)
            arrays[f"{language}.starts"], arrays[f"{language}.sources"] = (
                sources.indptr,
                sources.indices,
            )
        names = {language: dictionary.name for language, dictionary in self._dictionaries.items()}
        header = {"categories": self.categories, "languages": self.languages, "translators": names}
        return self.FORMAT.pack({**header, "calibrations": self._calibrations}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "category model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            prefixes = arrays["beginnings"]
            weights = {key: arrays[key] for key in ("own", "shared", "support")}
            require(prefixes.dtype == np.int64 and prefixes.ndim == 1, "beginnings")
            shape = len(prefixes), len(header["categories"])
            require(weights["own"].shape == weights["shared"].shape == shape, "weights")
            calibrations = dict.fromkeys(("own", "shared"), Calibration())
            weights["keyness"] = np.zeros(len(prefixes), np.float32)
            if header["version"] > 1:
                weights["keyness"] = arrays["keyness"]
                for key in calibrations:
                    calibrations[key] = Calibration(*map(float, header["calibrations"][key]))
            require(weights["support"].shape == weights["keyness"].shape == shape[:1], "support")
            require(header["categories"], "categories")
            model = cls(header["categories"], header["languages"], prefixes, weights, calibrations)
            for language, translator in header["translators"].items():
                stems, starts, sources = (
                    arrays[f"{language}.{key}"] for key in ("stems", "starts", "sources")
                )
                model._add_dictionary(language, translator, unpack_words(stems), starts, sources)
            return model

    def _learn_translations(
        self,
        translators: Sequence[Translator],
        vocabularies: dict[str, dict[str, int]],
        spellings: dict[str, str],
    ) -> None:
        by_target: dict[str, tuple[str, dict[str, set[int]]]] = {}
        for route in routes_between(translators, self.languages):
            vocabulary = vocabularies[route.source]
            _, sources = by_target.setdefault(route.target, (route.name, {}))
            translations = route.translate_words([spellings.get(word, word) for word in vocabulary])
            columns = chain.from_iterable(map(repeat, vocabulary.values(), map(len, translations)))
            keys = _dictionary_keys(route.target, list(chain.from_iterable(translations)))
            for column, translation_keys in zip(columns, keys, strict=True):
                for key in translation_keys:
                    sources.setdefault(key, set()).add(column)
        for language, (name, sources) in by_target.items():
            starts = np.cumsum([0, *map(len, sources.values()), 0])
            runs = np.fromiter(chain.from_iterable(map(sorted, sources.values())), np.int32)
            self._add_dictionary(language, name, list(sources), starts, runs)

    def _add_dictionary(
        self, language: str, name: str, stems: list[str], starts: Integers, sources: Integers
    ) -> None:
        matrix = csr(
            np.ones(len(sources), np.float32),
            sources,
            starts.astype(np.int32),
            len(self._prefixes.keys),
        )
        matrix.check_format()
        numbers = {stem: number for number, stem in enumerate(stems)}
        self._dictionaries[language] = _Dictionary(name, numbers, matrix)

    def _shared_rows(self, keys: Keys, language: str) -> Integers:
        """The rows of the foreign content words that the model knows."""
        rows = self._prefixes.positions(keys.prefixes)
        known = keys.is_content_word(language) & (rows >= 0) & self._supported[rows]
        return np.where(known, rows, IGNORED)

    def _links(self, keys: Keys, words: list[str], language: str) -> tuple[sparse.csr_array, Bools]:
        """Each known word's shares in its own prefix and its translations, and which are known."""
        _, stems, sources = self._dictionaries[language]
        rows = np.fromiter(
            map(stems.get, stem_words(language, words), repeat(-1)), np.int32, len(words)
        )
        columns = self._shared_rows(keys, language)
        links = count_columns(columns, np.arange(len(words) + 1), len(self._prefixes.keys))
        links = links + sources[np.where(keys.is_content_word(language), rows, -1)]
        links.data = self._weights["support"][links.indices]
        totals = links.sum(axis=1)
        links.data /= np.repeat(np.maximum(totals, 1), np.diff(links.indptr))
        return links[totals > 0], totals > 0

    def _bias(self, language: str) -> Floats:
        """The mean weight of the language's common words, which would tilt every document."""
        if language in self._dictionaries:
            words = " ".join(fold(chain.from_iterable(common_words(language)))).split()
            links = self._links(Keys.of(words), words, language)[0]
        else:
            rows = self._shared_rows(Keys.common(language), language)
            rows = rows[rows >= 0]
            links = count_columns(rows, np.arange(len(rows) + 1), len(self._prefixes.keys))
        total = (links.sum(axis=0) @ self._weights["shared"]).astype(np.float64)
        bias: Floats = total / (links.shape[0] + _NEUTRAL_WORDS)
        return bias


def _held_out_fit(
    learn: Callable[[sparse.csr_array, Float32s], Float32s],
    counts: sparse.csr_array,
    members: Float32s,
) -> tuple[float, float]:
    """A `Calibration`'s factor and variance, for the weights that `learn` gives."""
    scores, variances, answers = [], [], []
    for training, held in calibration.folds(members):
        part, variance = calibration.standardised(
            counts[held], learn(counts[training], members[training])
        )
        scores.append(part)
        variances.append(variance)
        answers.append(members[held])
    factor = calibration.fit_factor(np.concatenate(scores), np.concatenate(answers))
    return factor, float(np.mean(variances))


def _dictionary_keys(language: str, translations: list[str]) -> list[list[str]]:
    """What finds each translation in a document: a single word's stem, or its letter pairs."""
    folded = fold(translations)
    keys: list[list[str]] = []
    for word, stem in zip(folded, stem_words(language, folded), strict=True):
        if not stem or " " in word:
            keys.append([])
        elif is_unspaced(word[0]):
            keys.append([word[place : place + 2] for place in range(max(len(word) - 1, 1))])
        else:
            keys.append([stem])
    return keys


def _bayes_weights(counts: sparse.csr_array, members: Float32s) -> tuple[Float32s, Float32s]:
    frequencies = sparse_rows.document_frequencies(counts)
    counts.data[:] = 1
    mass = sparse_rows.unit_rows(counts).T @ members
    shares = mass / np.maximum(mass.sum(axis=0), 1e-9)
    weights = np.log(shares + _SMOOTHING / max(int(np.count_nonzero(frequencies)), 1))
    weights -= weights.mean(axis=1, keepdims=True)
    return weights.astype(np.float32), np.sqrt(frequencies).astype(np.float32)


def _ridge_weights(counts: sparse.csr_array, members: Float32s) -> Float32s:
    """Ridge regression on TF-IDF, with each category weighed the same, by conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg  # Slow to import, and only for training.

    idf = np.log((1 + len(members)) / (1 + sparse_rows.document_frequencies(counts))) + 1
    counts.data *= idf[counts.indices].astype(np.float32)
    matrix = sparse_rows.unit_rows(counts)
    importance = members @ (members.mean() / np.maximum(members.mean(axis=0), 1e-12))
    penalty = (_RIDGE / importance)[:, None]
    targets = members - np.float32(1 / members.shape[1])

    # The dual problem, (X Xᵀ + penalty) duals = targets. All categories are solved as one
    # block-diagonal system, so that a step passes over the matrix twice however many there are.
    def product(flat: Floats) -> Floats:
        duals = flat.reshape(targets.shape)
        return np.ravel(matrix @ (matrix.T @ duals) + penalty * duals)

    system = LinearOperator((targets.size, targets.size), product, dtype=np.float32)
    duals = cg(system, targets.ravel(), maxiter=_RIDGE_STEPS)[0].reshape(targets.shape)
    weights: Floats = (idf[:, None] * (matrix.T @ duals)).astype(np.float32)
    return weights
