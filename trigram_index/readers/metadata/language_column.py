"""A file's column of languages, which is believed unless its texts plainly say otherwise."""

from collections.abc import Iterable
from contextlib import suppress

from trigram_index.base.document import Document
from trigram_index.base.errors import PartlyRead, ReadError, TrigramError
from trigram_index.base.language_codes import supplied_language
from trigram_index.text.stop_words import stop_word_languages

_SAMPLE = 200  # The first records decide.
_LEAST_TEXTS = 3
_SURE = 0.9
_SAMPLED_CHARACTERS = 1000


class LanguageColumn:
    """Holds the first records back, each with its cell as its `language`, until it has decided."""

    def __init__(self, file_name: str, named: bool) -> None:
        self._file_name, self._waiting = file_name, list[tuple[Document, str]]()
        self.believed: bool | None = True if named else None

    def add(self, document: Document, location: str) -> list[tuple[Document | ReadError, str]]:
        """What is ready, with its location."""
        if self.believed is None and (self._waiting or document.language is not None):
            self._waiting.append((document, location))
            return self.finish() if len(self._waiting) == _SAMPLE else []
        return [(self._settled(document, location), location)]

    def finish(self) -> list[tuple[Document | ReadError, str]]:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return []
        cause = _disagreement(document for document, _ in waiting)
        self.believed = not cause
        ready = [(self._settled(*pair), pair[1]) for pair in waiting]
        if cause:
            message = (
                f"{self._file_name}: the language column disagrees with most texts ({cause}), so "
                "languages are detected; give --ignore-column language, or --language-column "
                "language to believe it"
            )
            ready.append((PartlyRead(message, self._file_name), ""))
        return ready

    def _settled(self, document: Document, location: str) -> Document | ReadError:
        if document.language is None:
            return document
        try:
            language = supplied_language(document.language) if self.believed else None
        except TrigramError as error:
            return ReadError(f"{self._file_name}: {location}: {error}", document.id)
        return document._replace(language=language)


def _disagreement(documents: Iterable[Document]) -> str:
    """An example, if most of the texts that we are sure of disagree with their cells."""
    from trigram_index.language.detector import default_identifier

    stated = [one for one in documents if str(one.language or "").strip()]
    if len(stated) < _LEAST_TEXTS:
        return ""
    identifier, cells = default_identifier(), {str(one.language) for one in stated}
    with suppress(TrigramError):  # We can't judge texts that are all in a language we don't know.
        if len(cells) == 1 and supplied_language(min(cells)) not in identifier.languages:
            return ""
    found = identifier.detect_many(one.text[:_SAMPLED_CHARACTERS] for one in stated)
    # Plain ASCII in no real language, such as codes, tends to be given to a rare one.
    common = stop_word_languages()
    sure = [
        (one.language, detection.language)
        for one, detection in zip(stated, found, strict=True)
        if detection.confidence >= _SURE
        and detection.language != "und"
        and (detection.language in common or not one.text.isascii())
    ]
    wrong = [(cell, language) for cell, language in sure if not _may_be(cell, language)]
    if len(sure) < max(_LEAST_TEXTS, len(stated) / 4) or 2 * len(wrong) <= len(sure):
        return ""
    return f"{str(wrong[0][0])[:40]!r} for a text in {wrong[0][1]}"


def _may_be(cell: str | None, detected: str) -> bool:
    """Close languages, such as the two Norwegians, are no disagreement."""
    import langcodes

    try:
        stated = supplied_language(cell)
    except TrigramError:
        return False
    return stated is None or langcodes.tag_distance(stated, detected) <= 20
