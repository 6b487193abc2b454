"""The default category model: trained in one language or a few, and used in all.

A text's scores are the sum of those from the `heads` that apply to it:

    own       its words, pairs of words and trigrams, in a language that the model was trained in
    shared    its English meanings and its words' prefixes, in any other
    vectors   its static vector, and
    encoder   the encoder's, if the model has them

A text is off topic if too few of its content words are in the training texts.

The file (see `archive`) has `Settings` in its header. For each block it has the features' `keys`,
their `idf`, whether they were `seen` in no training text, one or several, and their `weights` by
category. The last `idf` and `seen` are an unknown feature's.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np

from trigram_index.base.archive import Format, require
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import AnyArray, Bools, Float32s, Floats, StrPath
from trigram_index.classifiers import heads
from trigram_index.classifiers.batch import Documents, Languages, by_language
from trigram_index.classifiers.classifier import ENCODER, VECTORS, Examples, WordClassifier
from trigram_index.classifiers.heads import Solver, Space, Targets
from trigram_index.classifiers.old_models import OldWordModel
from trigram_index.classifiers.predictions import Calibration, Predictions, calibrate, folds
from trigram_index.embeddings.encoder import Encoder, TextEncoder, pretrained_vectors
from trigram_index.embeddings.word_vectors import WordVectors
from trigram_index.features.bags import Block, joined, pair_block, trigram_block, word_block
from trigram_index.features.meanings import Lexicon, WordPairs, lexicon, meaning_block
from trigram_index.features.prefix_keys import Keys, KeyTable, stop_prefixes
from trigram_index.text.words import Words, fold, words_in
from trigram_index.translation.dictionary import ENGLISH, coverage
from trigram_index.translation.translators import Translator, routes_between

OWN, SHARED = "own", "shared"
_BLOCK_WEIGHTS = {"words": 1.0, "pairs": 0.7, "trigrams": 1.0}  # in the own head
_LABELS_IN_A_DESCRIPTION = 10  # It weighs as much as this many labelled texts.
_STOP_WORD = 0.65  # its amount as a word and as trigrams. In a pair, such as "not good", it is 1.
_SOLVERS = {
    OWN: Solver(1.0, 0.5),
    SHARED: Solver(0.15, bayes=0.6),
    VECTORS: Solver(0.05),
    ENCODER: Solver(1.0),
}
# Each head's weight, in a trained language and in another.
_WEIGHTS = {OWN: {VECTORS: 0.5, ENCODER: 1.5}, SHARED: {VECTORS: 0.5, ENCODER: 0.35}}
_UNCOVERED = 0.3  # of the vectors' weight, in a language of which they have only scraps
# Held-out folds are in the trained language. Translation loses some of each score, and more if
# the training texts were translated too.
_FOREIGN_FACTOR, _PIVOTED_FACTOR = 1.2, 1.45
_DESCRIBED_FACTOR = 14.0  # for one head. Descriptions leave nothing to hold out.
_DESCRIBED_MARGIN = 0.033  # of the best score over the mean, which then puts a text on topic
_FEWEST_TEXTS = 20  # With fewer, only a text with no known word is off topic.
_REFUSED_SHARE = 0.005  # of the training texts, each measured as if it had been left out
_ALLOWANCE = 0.6  # added to a text's known share, over the root of its number of words
_MOST_REQUIRED = {OWN: 0.85, SHARED: 0.7}
_FOREIGN_SHARE = 0.7
_OWN_SPELLING = 0.02  # An unknown foreign word says next to nothing about the topic.
_LEAST_NEARNESS, _FOREIGN_MARGIN = 0.1, 0.45
_NOISY_WORDS = 50  # A text of this many words has a vector that is half noise.

_List = tuple[str, str, str, WordPairs]  # a translator's name, its languages, and their words


class Settings(NamedTuple):
    categories: list[str]
    languages: list[str]
    lists: list[_List]
    encoder: dict[str, Any] | None
    calibrations: Mapping[str, Calibration] = {}  # by head, with "+" if the encoder adds to it
    required: Mapping[str, float] = {}  # by head, what a text needs to be on topic
    threshold: float | None = None
    labels_per_text: float = 1.0
    topics: Mapping[str, str] = {}  # if it found its own categories, the words for each


class CategoryModel(WordClassifier):
    """The default category model: a linear support vector machine, bridged by the dictionary.

    >>> texts = ["I need a tourist visa", "The orchestra gives a concert"]
    >>> CategoryModel.train(texts, ["visa", "culture"]).classify("Наш оркестр играет сегодня")
    'culture'
    """

    FORMAT = Format("category model", 4)

    def __init__(self, settings: Settings, arrays: dict[str, AnyArray]) -> None:
        self._settings, self._arrays = settings, arrays
        self.categories, self.languages = settings.categories, settings.languages
        self.threshold, self.labels_per_text = settings.threshold, settings.labels_per_text
        self.topics = settings.topics
        self.text_encoder = TextEncoder(**settings.encoder) if settings.encoder else None
        self.vectors = WordVectors(arrays) if "pieces" in arrays else None
        names = (name.removesuffix(".keys") for name in arrays if name.endswith(".keys"))
        self._spaces = {name: Space(arrays, name) for name in names}
        self._stopped = KeyTable.of(arrays["stop_words"])
        self._lexicons: dict[str, Lexicon] = {}

    @classmethod
    def train(
        cls,
        texts: Iterable[str] = (),
        categories: Iterable[str | Sequence[str]] = (),
        *,
        languages: Languages = None,
        translators: Sequence[Translator] = (),
        descriptions: Mapping[str, str] | None = None,
        vectors: StrPath | WordVectors | None = None,
        encoder: StrPath | Encoder | None = None,
        topics: int | None = None,
    ) -> Self:
        """Learn from labelled texts, from a few words on each category, or from both; or find so
        many `topics` in unlabelled texts.

        Languages are detected unless given. The model keeps what it needs of the `translators`.
        """
        text_encoder = None if encoder is None else TextEncoder.of(encoder)
        found: dict[str, str] = {}
        if topics is None:
            examples = Examples.of(texts, categories, languages, descriptions or {}).distinct()
            encodings = text_encoder.encode(*examples[:2]) if text_encoder else None
        elif descriptions or list(categories):
            raise TrigramError("topics come from unlabelled texts, so give no categories with them")
        else:
            from trigram_index.classifiers.topics import find_topics

            examples, encodings, found = find_topics(texts, languages, topics, text_encoder)
        words, trained = words_in(examples.texts), examples.trained_languages()
        if not any(Keys.of(words.folded).lettered):
            raise TrigramError("the training texts have no words")
        arrays = {"stop_words": _stop_words(words, set(trained or examples.languages))}
        if vectors is not None:
            vectors = vectors if isinstance(vectors, WordVectors) else pretrained_vectors(vectors)
            arrays |= vectors.arrays
        header = text_encoder.header if text_encoder else None
        lists = _word_lists(translators, examples, words)
        unfitted = cls(Settings(examples.categories, trained, lists, header, topics=found), arrays)
        model = unfitted._fitted(Documents(examples.languages, words, encodings), examples)
        model.text_encoder = text_encoder
        return model

    def _fitted(self, documents: Documents, examples: Examples) -> Self:
        words, keys = documents.words, Keys.of(documents.words.folded)
        members = examples.members > 0
        importance = np.where(examples.described, _LABELS_IN_A_DESCRIPTION, 1).astype(np.float32)
        targets = Targets(members, importance, several=bool(members.sum(axis=1).max() > 1))
        # `distinct` put the texts in the order of their languages.
        groups = {code: words.take(rows) for code, rows in by_language(documents.languages).items()}
        meanings = [meaning_block(own, self._lexicon(code)) for code, own in groups.items()]
        blocks = {SHARED: {SHARED: (joined(meanings), 1.0, True)}}
        if self.languages:
            blocks[OWN] = {
                name: (block, _BLOCK_WEIGHTS[name], name == "words" and ENGLISH in self.languages)
                for name, block in self._own_blocks(words, keys).items()
            }
        fitted = {name: heads.fit_sparse(blocks[name], targets, _SOLVERS[name]) for name in blocks}
        for name, one in (points := self.points(documents)).items():
            if not (known := one.any(axis=1) @ members).all() and name == ENCODER:
                raise TrigramError(
                    f"the category {self.categories[known.argmin()]!r} has no text in a language "
                    "that the encoder was trained on; add some, or a description, or train with "
                    "vectors instead"
                )
            fitted[name] = heads.fit_dense(name, one, targets, _SOLVERS[name])
        arrays = {key: one for own, _ in reversed(fitted.values()) for key, one in own.items()}
        model, required = type(self)(self._calibrated(fitted, targets), arrays | self._arrays), {}
        if len(examples.texts) >= _FEWEST_TEXTS and self.languages:
            # A word of a training text is known to the others if two texts have it.
            block, spaces = blocks[OWN]["words"][0], model._spaces
            own = model._own_share(block, keys, spaces["words"].repeats(block))
            repeats = map(spaces[SHARED].repeats, meanings)
            shared = list(map(model._shared_share, meanings, groups.values(), repeats))
            for head, shares in (OWN, own), (SHARED, _FOREIGN_SHARE * np.concatenate(shared)):
                low = np.quantile(shares, _REFUSED_SHARE)
                required[head] = min(float(low), _MOST_REQUIRED[head])
            if VECTORS in points:
                low = np.quantile(model._nearness(points[VECTORS], words), 0.05)
                required[VECTORS] = max(float(low) - _FOREIGN_MARGIN, _LEAST_NEARNESS)
        model._settings = model._settings._replace(required=required)
        return model

    def _calibrated(self, fitted: dict[str, heads.Fitted], targets: Targets) -> Settings:
        """From the held-out scores of each sum of heads that a text may get."""
        members = targets.members[np.concatenate([held for _, held in folds(targets.members)])]
        calibrations, threshold = {}, None
        for head in (name for name in (SHARED, OWN) if name in fitted):
            scores = np.zeros(members.shape, np.float32)
            for count, name in enumerate(filter(fitted.get, (head, VECTORS, ENCODER)), 1):
                scores += _WEIGHTS[head].get(name, 1) * fitted[name][1]
                one = Calibration(_DESCRIBED_FACTOR / count**0.5)
                if self.languages:
                    one = calibrate(scores, members, targets.several)
                calibrations[f"{head}+" if name == ENCODER else head] = one
        if targets.several:  # It gives held-out texts as many labels as they have.
            threshold = min(float(np.quantile(one.probabilities(scores), 1 - members.mean())), 0.5)
        settings = self._settings._replace(calibrations=calibrations, threshold=threshold)
        return settings._replace(labels_per_text=float(targets.members.sum(axis=1).mean()))

    def _own_blocks(self, words: Words, keys: Keys) -> dict[str, Block]:
        amounts = np.where(self._stopped.positions(keys.prefixes) < 0, 1, _STOP_WORD).astype("f")
        return {
            "trigrams": trigram_block(words, keys, amounts),
            "pairs": pair_block(words, keys),
            "words": word_block(words, keys, amounts),
        }

    def _translators(self, language: str) -> list[str]:
        names = [name for name, _, target, _ in self._settings.lists if target == language][:1]
        return [*names, "dictionary"] if coverage(language) else names

    def _score(self, documents: Documents, language: str) -> Predictions:
        words, required = documents.words, self._settings.required
        head = OWN if self.languages and language in (*self.languages, UNDETERMINED) else SHARED
        if head == OWN:
            blocks = self._own_blocks(words, keys := Keys.of(words.folded))
            scored = {name: self._spaces[name].score(block) for name, block in blocks.items()}
            scores = np.sum([own for own, _ in scored.values()], axis=0)
            shares = self._own_share(blocks["words"], keys, scored["words"][1])
        else:
            block = meaning_block(words, self._lexicon(language))
            scores, is_known = self._spaces[SHARED].score(block)
            shares = self._shared_share(block, words, is_known)
        on_topic, points = shares > required.get(head, 0), self.points(documents)
        for name, one in points.items():
            weight = _WEIGHTS[head][name]
            if name == VECTORS and self.vectors and head == SHARED:
                if not self.vectors.covers(language):
                    weight *= _UNCOVERED
                elif self.languages:  # They reach words that the dictionary can't.
                    on_topic |= self._nearness(one, words) >= required.get(name, _LEAST_NEARNESS)
            scores = scores + weight * heads.score_dense(self._arrays, name, one)
        if not self.languages:  # Descriptions have so few words that many texts share none.
            margins = scores.max(axis=1) - scores.mean(axis=1)
            on_topic |= margins >= _DESCRIBED_MARGIN * (1 + (VECTORS in points))
        scores[np.diff(words.text_words) == 0] = 0  # such as "?!", which the encoder does read
        encoded = ENCODER in points and bool(points[ENCODER].any())
        fitted = Calibration(*self._settings.calibrations[f"{head}+" if encoded else head])
        factor = 1.0
        if head == SHARED and not self.several_labels:
            factor = _FOREIGN_FACTOR if ENGLISH in self.languages else _PIVOTED_FACTOR
        return Predictions(scores, fitted.probabilities(factor * scores.astype(float)), on_topic)

    def _lexicon(self, language: str) -> Lexicon:
        if language not in self._lexicons:
            lists = self._settings.lists
            added = [(source, pairs) for _, source, target, pairs in lists if target == language]
            self._lexicons[language] = lexicon(language, added)
        return self._lexicons[language]

    def _own_share(self, block: Block, keys: Keys, is_known: Bools) -> Floats:
        content = np.zeros(len(block.keys))
        content[::2] = keys.lettered
        return self._known_share(block, content, is_known)

    def _shared_share(self, block: Block, words: Words, is_known: Bools) -> Floats:
        content = block.amounts.astype(float)
        content[: len(words.folded)] *= _OWN_SPELLING
        return self._known_share(block, content, is_known)

    def _known_share(self, block: Block, content: Floats, is_known: Bools) -> Floats:
        """Each text's share of known content. The arrays are by the block's keys."""
        content *= self._stopped.positions(block.keys) < 0
        known, size = block.totals(content * is_known), np.maximum(block.totals(content), 1e-9)
        return np.where(known > 1e-6, known / size + _ALLOWANCE / np.sqrt(size), 0)

    def _nearness(self, points: Float32s, words: Words) -> Floats:
        """The cosine with the nearest category's mean, corrected for a short text's noise."""
        noise = np.sqrt(1 + _NOISY_WORDS / np.maximum(np.diff(words.text_words), 1))
        nearness: Floats = (points @ self._arrays[f"{VECTORS}.means"]).max(axis=1) * noise
        return nearness

    def to_bytes(self) -> bytes:
        return self.FORMAT.pack({"settings": self._settings._asdict()}, self._arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "category model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            if header["version"] < cls.FORMAT.version:
                return cast(Self, OldWordModel(header, arrays))
            settings = Settings(**header["settings"])
            widths = {one.shape[1] for key, one in arrays.items() if key.endswith(".weights")}
            require(widths == {len(settings.categories)}, "weights")
            return cls(settings, arrays)


def _stop_words(words: Words, languages: Iterable[str]) -> AnyArray:
    """Their prefixes, less those that make up a whole training text, as "no" may."""
    stopped = np.concatenate([stop_prefixes(code) for code in {ENGLISH, *languages}])
    prefixes, texts = Keys.of(words.folded).prefixes[words.numbers], words.texts()
    has_content = np.bincount(texts, ~np.isin(prefixes, stopped)) > 0
    return np.setdiff1d(stopped, prefixes[~has_content[texts]])


def _word_lists(translators: Sequence[Translator], examples: Examples, words: Words) -> list[_List]:
    """The translations of the training words."""
    lists, groups = list[_List](), by_language(examples.languages)
    for route in routes_between(translators, examples.trained_languages() or sorted(groups)):
        sources = words.take(groups[route.source]).spelt
        found = zip(sources, route.translate_words(sources), strict=True)
        pairs = [(key, source) for source, some in found for key in fold(some) if key]
        lists.append((route.name, route.source, route.target, pairs))
    return lists
