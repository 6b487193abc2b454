"""What a model knows of its pretrained encoder, which it loads only to read a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Int8s, StrPath

if TYPE_CHECKING:  # Those who use no encoder don't wait for its modules.
    from trigram_index.embeddings.encoder import Encoder

EncoderSource: TypeAlias = "Encoder | Callable[[], Encoder]"


@dataclass
class TextEncoder:
    source: str  # a name on the hub, or a folder
    revision: str
    languages: list[str]
    dimensions: int
    given: "EncoderSource | None" = None  # such as an index's copy; with it, none is fetched
    _loaded: "Encoder | None" = field(default=None, init=False)

    @classmethod
    def of(cls, encoder: "StrPath | Encoder") -> "TextEncoder":
        from trigram_index.embeddings.encoder import Encoder

        if isinstance(encoder, Encoder):
            loaded, source, given = encoder, encoder.name, encoder
        else:
            loaded, folder, given = Encoder.pretrained(encoder), Path(encoder).expanduser(), None
            source = str(folder.resolve() if folder.is_dir() else encoder)
        return cls(source, loaded.revision, sorted(loaded.languages), loaded.dimensions, given)

    @property
    def header(self) -> dict[str, object]:
        names = "source", "revision", "languages", "dimensions"
        return {name: getattr(self, name) for name in names}

    def load(self) -> "Encoder":
        from trigram_index.embeddings.encoder import Encoder

        if self._loaded is None:
            given = self.given or Encoder.pretrained(self.source, self.revision)
            encoder = given if isinstance(given, Encoder) else given()
            if encoder.revision != self.revision:
                raise TrigramError(
                    f"the model was trained with revision {self.revision} of {self.source}, and "
                    f"this encoder is revision {encoder.revision} of {encoder.name}; train the "
                    "model again"
                )
            self._loaded = encoder
        return self._loaded

    def knows(self, language: str) -> bool:
        """A text that is too short to have a language is probably in one of the encoder's."""
        return language == UNDETERMINED or language in self.languages

    def encode(self, texts: Sequence[str], languages: Sequence[str]) -> Int8s:
        """Each text's vector. It is zeros in a language that the encoder lacks."""
        encodings = np.zeros((len(texts), self.dimensions), np.int8)
        if rows := [n for n, code in enumerate(languages) if self.knows(code) and texts[n].strip()]:
            vectors = self.load().encode([texts[row].strip() for row in rows])
            largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
            encodings[rows] = np.rint(127 * vectors / largest)
        return encodings
