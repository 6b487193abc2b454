"""What every language identifier does, and the options that they share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trigram_index.base.archive import Extensible
from trigram_index.base.document import texts_of_column
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code, language_codes
from trigram_index.text.scan import Scan, scan_batches, texts_of


class Detection(NamedTuple):
    """A text's language, or ``und``, and the probability that it is right."""

    language: str
    confidence: float


class Identifier(Extensible):
    """The interface of language identifiers.

    A subclass writes `detect_texts`, or `detect_scanned` to share the tagger's scan. To be kept
    in an index it also writes `to_bytes` and `from_bytes`.

    It chooses among `languages`, a subset of those that are `known`. Below `min_confidence` it
    answers `fallback`, with a confidence of 0.
    """

    languages: list[str]
    min_confidence = 0.0
    _unsure = Detection(UNDETERMINED, 0.0)

    def __init__(
        self,
        known: Sequence[str] = (),
        languages: Iterable[str] | None = None,
        min_confidence: float = 0.0,
        fallback: str = UNDETERMINED,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise TrigramError(f"the least confidence must be from 0 to 1, not {min_confidence}")
        self.languages = list(known) if languages is None else _chosen(known, languages)
        self.min_confidence = min_confidence
        self._unsure = Detection(_code(fallback), 0.0)

    @property
    def fallback(self) -> str:
        """The answer for a text whose language is unclear."""
        return self._unsure.language

    def detect_texts(self, texts: Sequence[str]) -> Iterable[tuple[str, float]]:
        """Each text's language code, or ``und``, and a confidence from 0 to 1."""
        if type(self).detect_many is Identifier.detect_many:
            raise TypeError(f"{type(self).__name__} must define detect_texts")
        return self.detect_many(texts)

    def detect_scanned(self, scanned: Scan) -> list[Detection]:
        """The language of each text of a scan."""
        texts = [text.strip() for text in texts_of(scanned)]
        answers = list(self.detect_texts(texts)) if texts else []
        if len(answers) != scanned.size:
            name = type(self).__name__
            raise TrigramError(f"{name} gave {len(answers)} languages for {scanned.size} texts")
        allowed = getattr(self, "languages", None)
        detections = [self._answer(_code(code), float(confidence)) for code, confidence in answers]
        return [one if not allowed or one[0] in allowed else self._unsure for one in detections]

    def passages(self, scanned: Scan, languages: Sequence[str]) -> list[tuple[int, int, str]]:
        """The runs of words that are not in their text's language, which `languages` gives.

        Each is ``(first word, stop word, language)``, in the scan's word numbers, and they
        ascend. An identifier that judges only whole texts gives none.
        """
        return []

    def detect_many(self, texts: Iterable[str]) -> list[Detection]:
        """The language of each text, in order."""
        batches = scan_batches(texts_of_column(texts))
        return [one for batch in batches for one in self.detect_scanned(batch)]

    def detect(self, text: str) -> Detection:
        """The language of one text."""
        return self.detect_many([text])[0]

    def _answer(self, language: str, confidence: float) -> Detection:
        sure = language != UNDETERMINED and confidence >= self.min_confidence
        return Detection(language, confidence) if sure else self._unsure


def _code(given: str) -> str:
    return given if given == UNDETERMINED else language_code(given)  # That loads langcodes.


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
