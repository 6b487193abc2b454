"""Wright's statistical categories: a generated search for each, from its commonest trigrams.

The file (see `archive`) names the trained languages. Its one array is a scored search file.
"""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Self

import numpy as np

from trigram_index.base.archive import Format
from trigram_index.base.types import Floats, StrPath
from trigram_index.classifiers.classifier import Classifier, Examples
from trigram_index.classifiers.predictions import Predictions
from trigram_index.papers.generated_searches import ScoredSearches
from trigram_index.text.scan import Scan, as_texts, scan

PROFILE_SIZE = 500


class ProfileModel(Classifier):
    """Wright's category model: the category whose commonest trigrams best match a document.

    It only sees which trigrams a document has, so it suits pages and not books.
    """

    FORMAT = Format("profile model", 1)

    def __init__(self, searches: ScoredSearches, languages: list[str]) -> None:
        self.searches, self.categories, self.languages = searches, searches.names, languages

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        categories: Iterable[str | Sequence[str]],
        *,
        languages: str | Sequence[str | None] | None = None,
        size: int = PROFILE_SIZE,
    ) -> Self:
        """Make a profile of `size` trigrams from each category's texts."""
        examples = Examples.of(texts, categories, languages)
        members = zip(examples.categories, examples.members.T, strict=True)
        grouped = {name: list(compress(examples.texts, membership)) for name, membership in members}
        return cls(ScoredSearches.from_texts(grouped, size), examples.trained_languages())

    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> Floats:
        return self.searches.score_scanned(scan(as_texts(texts)))

    def score_scanned(self, scanned: Scan, languages: Sequence[str]) -> Predictions:
        return Predictions.of(self.searches.score_scanned(scanned))

    def to_bytes(self) -> bytes:
        arrays = {"searches": np.frombuffer(self.searches.to_bytes(), np.uint8)}
        return self.FORMAT.pack({"languages": self.languages}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "profile model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            searches = ScoredSearches.from_bytes(arrays["searches"].tobytes(), name)
            return cls(searches, header["languages"])
