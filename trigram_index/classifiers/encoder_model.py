"""The category model that runs the pretrained encoder on the start of each text.

Labels give each category a direction among the texts' encodings, by ridge regression, and a
description gives it its own encoding. Those scores are added to a `VectorModel`'s, which alone
serves the languages that the encoder was not trained on.

The file (see `archive`) names the encoder and its revision, and does not hold it. Its arrays are:

    directions   by dimension and category
    centre       the encoding that scores 0 in every category
    base         the `VectorModel`'s file
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

import numpy as np

from trigram_index.base.archive import Format, require
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.types import AnyArray, Float32s, Floats, StrPath
from trigram_index.classifiers import calibration
from trigram_index.classifiers.batch import Documents
from trigram_index.classifiers.classifier import OWN_LANGUAGE, Examples, WordClassifier
from trigram_index.classifiers.predictions import Predictions, softmax
from trigram_index.classifiers.vector_model import VectorModel
from trigram_index.embeddings.pretrained import DEFAULT_MODEL
from trigram_index.embeddings.word_vectors import WordVectors, unit
from trigram_index.text.scan import as_texts, scan
from trigram_index.translation.translators import Translator

ENCODER = "encoder"
_RIDGE = 1.0
# Of the encoder's scores, beside the `VectorModel`'s at the same length.
_LABELLED_WEIGHT, _DESCRIBED_WEIGHT = 1.6, 0.8
_ENCODED_WEIGHT = 0.7  # beside the words' vector, when documents are compared
_LABELS_IN_A_DESCRIPTION = 10  # It weighs as much as this many labelled texts.
_FEWEST_TO_CALIBRATE = 20
_USUAL_FACTOR = 7.0  # of scores, before the softmax

if TYPE_CHECKING:  # Those who use no encoder don't wait for its modules.
    from trigram_index.embeddings.encoder import Encoder

EncoderSource: TypeAlias = "Encoder | Callable[[], Encoder]"


class _Pretrained(NamedTuple):
    """What a model must know of its encoder without loading it."""

    source: str  # a name on the hub, or a folder
    revision: str
    languages: list[str]


class EncoderModel(WordClassifier):
    """Categories for short texts. `train_model` makes one, given `encoder`."""

    FORMAT = Format("encoder model", 1)
    has_vectors = True

    def __init__(
        self,
        base: VectorModel,
        pretrained: _Pretrained,
        directions: Float32s,
        centre: Float32s,
        factor: float,
    ) -> None:
        self.categories, self.languages = base.categories, base.languages
        self.encoded_dimensions = len(centre)
        self._base, self._pretrained = base, pretrained
        self._directions, self._centre, self._factor = directions, centre, factor
        # A text that is too short to have a language is probably in one of the encoder's.
        self._known = {*pretrained.languages, UNDETERMINED}
        self._given: EncoderSource | None = None

    @classmethod
    def train(
        cls,
        texts: Iterable[str] = (),
        categories: Iterable[str | Sequence[str]] = (),
        *,
        descriptions: Mapping[str, str] | None = None,
        vectors: StrPath | WordVectors = DEFAULT_MODEL,
        encoder: "StrPath | Encoder" = DEFAULT_MODEL,
        languages: str | Sequence[str | None] | None = None,
        translators: Sequence[Translator] = (),
    ) -> Self:
        """Learn from labelled texts, from a few words on each category, or from both."""
        strings, labels = as_texts(texts), list(categories)
        base = VectorModel.train(
            strings,
            labels,
            descriptions=descriptions,
            vectors=vectors,
            languages=languages,
            translators=translators,
        )
        examples = Examples.of(strings, labels, languages, base.categories)
        from trigram_index.embeddings.encoder import Encoder

        if isinstance(encoder, Encoder):
            loaded, source = encoder, encoder.name
        else:
            loaded, folder = Encoder.pretrained(encoder), Path(encoder).expanduser()
            source = str(folder.resolve() if folder.is_dir() else encoder)

        described = np.zeros((len(base.categories), loaded.dimensions), np.float32)
        for name, text in (descriptions or {}).items():
            row = base.categories.index(category_names([name])[0])
            described[row] = unit(loaded.encode([text]))[0]
        known = np.isin(examples.languages, [*loaded.languages, UNDETERMINED])
        points = unit(loaded.encode([strings[row].strip() for row in np.flatnonzero(known)]))
        members = examples.members[known]
        if not (members.any(axis=0) | described.any(axis=1)).all():
            lacking = base.categories[(members.any(axis=0) | described.any(axis=1)).argmin()]
            raise TrigramError(
                f"the category {lacking!r} has no text in a language that the encoder was trained "
                "on; add some, or a description, or train with vectors instead"
            )
        model = cls(
            base,
            _Pretrained(source, loaded.revision, sorted(loaded.languages)),
            *_fit(points, members, described),
            _fit_factor(points, members, described),
        )
        if loaded is encoder:
            model.use_encoder(loaded)
        return model

    def use_encoder(self, encoder: EncoderSource) -> None:
        """Take the encoder from here, such as an index's copy, and fetch none."""
        self._given = encoder
        vars(self).pop("_encoder", None)

    @property
    def encoder(self) -> "Encoder":
        return self._encoder

    @cached_property
    def _encoder(self) -> "Encoder":
        from trigram_index.embeddings.encoder import Encoder

        source, revision, _ = self._pretrained
        given = self._given or Encoder.pretrained(source, revision)
        encoder = given if isinstance(given, Encoder) else given()
        if encoder.revision != revision:
            raise TrigramError(
                f"the model was trained with revision {revision} of {source}, and this encoder is "
                f"revision {encoder.revision} of {encoder.name}; train the model again"
            )
        return encoder

    def encode(self, texts: Sequence[str], languages: Sequence[str]) -> AnyArray:
        encodings = np.zeros((len(texts), self.encoded_dimensions), np.int8)
        rows = [n for n, code in enumerate(languages) if code in self._known and texts[n].strip()]
        if rows:
            vectors = self.encoder.encode([texts[row].strip() for row in rows])
            largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
            encodings[rows] = np.rint(127 * vectors / largest)
        return encodings

    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> Floats:
        codes = [language_code(code) for code in languages]
        return self.score_documents(Documents(codes, scan(texts), np.arange(len(texts) + 1))).scores

    def score_documents(self, documents: Documents) -> Predictions:
        predictions = self._base.score_documents(documents)
        encodings = documents.encodings
        if encodings is None and documents.scanned is not None:
            encodings = self.encode(documents.titled_texts(), documents.languages)
        if encodings is not None:
            # A text with no word, such as "?!", stays without evidence.
            rows = np.flatnonzero(encodings.any(axis=1) & predictions.scores.any(axis=1))
            points = unit(encodings[rows].astype(np.float32))
            weight = _LABELLED_WEIGHT if self.languages else _DESCRIBED_WEIGHT
            scores = weight * _standardised((points - self._centre) @ self._directions)
            scores = (scores + _standardised(predictions.scores[rows])) / (1 + weight)
            predictions.scores[rows] = scores
            predictions.probabilities[rows] = softmax(self._factor * scores)
        return predictions

    def embed_documents(self, documents: Documents) -> Float32s:
        """The words' vector and the encoder's, side by side."""
        encodings = documents.encodings
        if encodings is None:
            encodings = np.zeros((len(documents.languages), self.encoded_dimensions), np.int8)
        encoded = unit(encodings.astype(np.float32))
        return unit(np.hstack([self._base.embed_documents(documents), _ENCODED_WEIGHT * encoded]))

    def bridge(self, language: str) -> str:
        bridge = self._base.bridge(language)
        if bridge == OWN_LANGUAGE or language_code(language) not in self._known:
            return bridge
        return f"{ENCODER}, {bridge}"

    def to_bytes(self) -> bytes:
        base = np.frombuffer(self._base.packed, np.uint8)
        return self.FORMAT.pack(
            {"encoder": self._pretrained._asdict(), "factor": self._factor},
            {"directions": self._directions, "centre": self._centre, "base": base},
        )

    @classmethod
    def from_bytes(
        cls, data: bytes, name: StrPath = "encoder model", encoder: bytes | None = None
    ) -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            base = VectorModel.from_bytes(arrays["base"].tobytes(), name)
            directions, centre = arrays["directions"], arrays["centre"]
            require(directions.shape == (*centre.shape, len(base.categories)), "directions")
            pretrained = _Pretrained(**header["encoder"])
            model = cls(base, pretrained, directions, centre, float(header["factor"]))
        if encoder is not None:
            from trigram_index.embeddings.encoder import Encoder

            model.use_encoder(Encoder(encoder))
        return model

    def __reduce__(self) -> tuple[object, ...]:
        """A worker fetches the encoder as this process did, or is sent the one that was given."""
        encoder = None if self._given is None else bytes(self.encoder.data)
        return self.from_bytes, (self.packed, self.FORMAT.kind, encoder)


def _fit(points: Float32s, members: Float32s, described: Float32s) -> tuple[Float32s, Float32s]:
    """The directions and the centre. `described` has zeros for a category with no description."""
    sizes, has_description = members.sum(axis=0), np.asarray(described.any(axis=1))
    directions = np.zeros(described.T.shape, np.float32)
    centre = np.zeros(described.shape[1], np.float32)
    trust = sizes / np.maximum(sizes + _LABELS_IN_A_DESCRIPTION * has_description, 1e-9)
    if len(points):
        # Each labelled category weighs the same.
        importance = members @ (len(members) / np.count_nonzero(sizes) / np.maximum(sizes, 1e-9))
        centre = np.average(points, axis=0, weights=importance).astype(np.float32)
        weighted = (points - centre).T * importance
        gram = weighted @ (points - centre) + _RIDGE * np.eye(len(centre))
        learnt = np.linalg.solve(gram, weighted @ members)
        directions += trust * learnt / max(np.linalg.norm(learnt, axis=0)[sizes > 0].mean(), 1e-9)
    if has_description.any():
        others = described[has_description].mean(axis=0) if has_description.sum() > 1 else centre
        directions += (1 - trust) * unit(described - others).T * has_description
    return directions, (trust.mean() * centre).astype(np.float32)


def _fit_factor(points: Float32s, members: Float32s, described: Float32s) -> float:
    if len(points) < _FEWEST_TO_CALIBRATE:
        return _USUAL_FACTOR
    scores, answers = [], []
    for training, held in calibration.folds(members):
        directions, centre = _fit(points[training], members[training], described)
        scores.append(_USUAL_FACTOR * _standardised((points[held] - centre) @ directions))
        answers.append(members[held])
    return _USUAL_FACTOR * calibration.fit_factor(np.concatenate(scores), np.concatenate(answers))


def _standardised(scores: Floats) -> Floats:
    """Each row with mean 0 and length 1."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return unit(centred.astype(np.float32)).astype(np.float64)
