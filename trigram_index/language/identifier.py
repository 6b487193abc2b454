"""What every language identifier does, and the options that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code, language_codes
from trigram_index.text.scan import Scan, scan_batches


class Detection(NamedTuple):
    """A text's language, or ``und``, and the chance that it is right."""

    language: str
    confidence: float


class Identifier(ABC):
    """Chooses among `languages`, and answers `fallback` when below `min_confidence`.

    The fallback's confidence is 0.
    """

    def __init__(
        self,
        known: Sequence[str],
        languages: Iterable[str] | None,
        min_confidence: float,
        fallback: str,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise TrigramError(f"the least confidence must be from 0 to 1, not {min_confidence}")
        self.languages = list(known) if languages is None else _chosen(known, languages)
        self.min_confidence = min_confidence
        self._unsure = Detection(
            language_code(fallback) if fallback != UNDETERMINED else fallback, 0.0
        )

    @abstractmethod
    def detect_scanned(self, scanned: Scan) -> list[Detection]:
        """The language of each text of a scan."""

    def detect_many(self, texts: Iterable[str]) -> list[Detection]:
        return [found for batch in scan_batches(texts) for found in self.detect_scanned(batch)]

    def detect(self, text: str) -> Detection:
        return self.detect_many([text])[0]

    def _answer(self, language: str, confidence: float) -> Detection:
        sure = language != UNDETERMINED and confidence >= self.min_confidence
        return Detection(language, confidence) if sure else self._unsure


def _chosen(known: Sequence[str], languages: Iterable[str]) -> list[str]:
    chosen = set()
    for given in [languages] if isinstance(languages, str) else languages:
        codes = {given} if given in known else set(language_codes(given)).intersection(known)
        if not codes:
            raise TrigramError(f"the identifier does not know the language {given!r}")
        chosen |= codes
    if not chosen:
        raise TrigramError("the list of languages is empty")
    return sorted(chosen)
