"""The default identifier, and the functions that call it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from trigram_index.base.document import texts_of_column
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Int32s
from trigram_index.language import judge, sentences
from trigram_index.language.identifier import Detection, Identifier
from trigram_index.language.mixed import (
    LONGEST_EXCERPT,
    LONGEST_WHOLE,
    excerpt,
    keep_main_part,
    prose_of,
)
from trigram_index.language.sampling import FULL_VOTE, MOST_SAMPLED_CHARACTERS, Sample
from trigram_index.language.scoring import MOST_NGRAMS
from trigram_index.language.table import LanguageTable
from trigram_index.language.verdicts import MAIN_PART, judge_texts
from trigram_index.text.alphabet import LONGEST_EXPANSION, alphabet
from trigram_index.text.scan import (
    Scan,
    as_texts,
    decoded,
    empty_characters,
    empty_scan,
    lengths,
    scan,
    text_of,
)

_KEPT_CHARACTERS = 1 << 18
_NO_VERDICTS = np.empty(0, np.int32)


class Span(NamedTuple):
    """`text[start:end]` is in one language."""

    language: str
    start: int
    end: int


class _Detections(dict[int, Detection]):
    """One object for each verdict: making one for each text would double a sentence's time."""

    def __init__(self, make: Callable[[int], Detection]) -> None:
        self._make = make

    def __missing__(self, verdict: int) -> Detection:
        self[verdict] = detection = self._make(verdict)
        return detection


class TableIdentifier(Identifier):
    """Identifies languages by their words and their spelling, from a `LanguageTable`.

    Given `languages`, it takes them to be equally likely and the text to be in one of them.
    """

    def __init__(
        self,
        languages: Iterable[str] | None = None,
        min_confidence: float = 0.0,
        fallback: str = UNDETERMINED,
        table: LanguageTable | None = None,
    ) -> None:
        self._custom_table = table
        self._table = table or LanguageTable.shipped()
        super().__init__(self._table.languages, languages, min_confidence, fallback)
        self._restricted = languages is not None
        self._settings = self._column_settings()
        self._numbers = {language: number for number, language in enumerate(self.languages)}
        self._columns = self._columns_by_language()
        self._detections = _Detections(self._decode)
        self._threads = threading.local()

    def __reduce__(self) -> tuple[object, ...]:
        languages = self.languages if self._restricted else None
        return type(self), (
            languages,
            self.min_confidence,
            self._unsure.language,
            self._custom_table,
        )

    def detect(self, text: str) -> Detection:
        """Identify one text's language."""
        if type(text) is not str or len(text) >= _KEPT_CHARACTERS - 2:
            return self.detect_many((text,))[0]
        texts = (text,)
        verdict = judge_texts(self._workspace(), id(texts), _NO_VERDICTS, False, judge.NO_VERDICT)
        return self._detections[
            verdict if verdict < judge.MAYBE_MIXED else self._settled(verdict, text)
        ]

    def detect_many(self, texts: Iterable[str]) -> list[Detection]:
        """Identify each text's language, in one call to the kernel."""
        strings = as_texts(texts_of_column(texts))
        return self._read(self._settle(self._judge(strings, ranking=False), strings.__getitem__))

    def detect_scanned(self, scanned: Scan) -> list[Detection]:
        """Identify the language of each text in a scan, reusing its words."""
        verdicts = np.empty(scanned.size, np.int32)
        if scanned.size:
            judge_texts(
                self._workspace()._replace(scanned=scanned), 0, verdicts, False, judge.NO_VERDICT
            )
        return self._read(self._settle(verdicts, partial(text_of, scanned)))

    def passages(self, scanned: Scan, languages: Sequence[str]) -> list[tuple[int, int, str]]:
        """The runs of sentences that are clearly not in their text's language."""
        if len(languages) != scanned.size:
            raise ValueError(f"got {len(languages)} languages for {scanned.size} texts")
        numbers = np.array([self._numbers.get(code, -1) for code in languages], np.int64)
        runs = sentences.empty_runs(scanned.text_words[-1])[0]
        size = sentences.find_foreign(self._workspace()._replace(scanned=scanned), numbers, runs)
        runs = runs[:size].reshape(-1, sentences.RUN_SIZE)
        return [(first, stop, self.languages[other]) for _, first, stop, other in runs.tolist()]

    def rank(self, text: str, limit: int = 5) -> list[Detection]:
        """The likeliest languages, best first; none for a text that would be ``und``."""
        verdict = int(self._judge((text,), ranking=True)[0])
        if verdict >= judge.MAYBE_MIXED:
            verdict = self._settled(verdict, text, ranking=True)
        if verdict == judge.NO_VERDICT:
            return []
        probabilities = self._workspace().buffers.probabilities[: len(self.languages)]
        probabilities[verdict // judge.VERDICT_STEPS] *= 1 + 1e-9  # It wins a tie, as in `detect`.
        return [
            Detection(
                self.languages[language],
                round(float(probabilities[language] / probabilities.sum()), 3),
            )
            for language in np.argsort(-probabilities, kind="stable")[:limit]
        ]

    def spans(self, text: str) -> list[Span]:
        """The whole text, cut where its language changes."""
        scanned = scan([text])
        labels, runs = np.empty((2, scanned.text_words[1]), np.int32)
        totals = self._settings.priors.astype(np.int64)
        workspace = self._workspace()._replace(scanned=scanned)
        judge.label_words(workspace, totals, np.zeros_like(totals), labels, runs)
        if not len(labels) or labels[0] == judge.NO_VERDICT:
            return [Span(self._unsure.language, 0, len(text))] if text else []
        changes = np.flatnonzero(np.diff(labels)) + 1
        cuts = [0, *scanned.word_offsets[changes].tolist(), len(text)]
        return [
            Span(self.languages[label], cuts[number], cuts[number + 1])
            for number, label in enumerate([labels[0], *labels[changes]])
        ]

    def shares(self, text: str) -> dict[str, float]:
        """Each language's share of the characters, largest first."""
        sizes: Counter[str] = Counter()
        for language, start, end in self.spans(text):
            sizes[language] += end - start
        return {language: size / len(text) for language, size in sizes.most_common()}

    def _column_settings(self) -> judge.ColumnSettings:
        settings = judge.ColumnSettings(*np.zeros((4, len(self._table.weights.novelty)), np.int32))
        settings.priors[:] = judge.EXCLUDED
        for number, column in enumerate(self._table.columns):
            language, _, script = column.name.partition("-")
            if language in self.languages:
                settings.languages[number] = self.languages.index(language)
                settings.priors[number] = (
                    column.prior * FULL_VOTE * (not self._restricted or script != "")
                )
                settings.gaps[number] = column.gaps
                settings.familiarity[number] = 0 if self._restricted else column.familiarity
        return settings

    def _columns_by_language(self) -> Int32s:
        """Each language's first and last column, and a final row for any other language."""
        columns = np.full((len(self.languages) + 1, 2), sentences.NO_COLUMN, np.int32)
        allowed = self._settings.priors != judge.EXCLUDED
        for number in range(len(self.languages)):
            columns[number] = np.flatnonzero(allowed & (self._settings.languages == number))[
                [0, -1]
            ]
        return columns

    def _settle(self, verdicts: Int32s, text_at: Callable[[int], str]) -> Int32s:
        for row in (verdicts >= judge.MAYBE_MIXED).nonzero()[0].tolist():
            verdicts[row] = self._settled(verdicts.item(row), text_at(row))
        return verdicts

    def _settled(self, verdict: int, text: str, ranking: bool = False) -> int:
        """A flagged verdict without its flags. A mixed text is judged again by its main part."""
        texts, first, workspace = (excerpt(text),), verdict % judge.MAYBE_MIXED, self._workspace()
        if len(text) > LONGEST_WHOLE:
            verdict = judge_texts(workspace, id(texts), _NO_VERDICTS, ranking, verdict)
        if verdict == first:
            return first
        prose, runs = (
            (prose_of(texts[0]),),
            sentences.empty_runs(LONGEST_EXPANSION * len(texts[0]), 2),
        )
        language = first // judge.VERDICT_STEPS
        if (size := keep_main_part(workspace, id(prose), language, runs, False)) < 0:
            size = keep_main_part(workspace, id(texts), language, runs, True)
        part = (decoded(workspace.scanned.characters[:size]),)
        again = judge_texts(workspace, id(part), _NO_VERDICTS, ranking, MAIN_PART)
        verdict = verdict if again == judge.NO_VERDICT else again
        return judge.NO_VERDICT if verdict >= judge.REJECTED else verdict % judge.MAYBE_MIXED

    def _workspace(self) -> judge.JudgeWorkspace:
        """This thread's buffers."""
        workspace: judge.JudgeWorkspace | None = getattr(self._threads, "workspace", None)
        if workspace is None:
            scanned = empty_scan(max(MOST_SAMPLED_CHARACTERS, LONGEST_EXCERPT), 1)
            scanned = scanned._replace(characters=empty_characters(_KEPT_CHARACTERS))
            room, width = len(scanned.word_starts), len(self._settings.priors)
            sample = Sample(*(np.empty(room, kind) for kind in "iiqi"))
            buffers = judge.ScoreBuffers(
                np.empty((2, width), np.int32),
                np.empty((2, width), np.int16),
                np.empty(MOST_NGRAMS, np.int64),
                np.empty(width),
            )
            workspace = judge.JudgeWorkspace(
                alphabet(),
                self._table.weights,
                self._settings,
                scanned,
                sample,
                buffers,
                self._columns,
            )
            self._threads.workspace = workspace
        return workspace

    def _judge(self, texts: tuple[str, ...], ranking: bool) -> Int32s:
        workspace = self._workspace()
        room = max(lengths(texts), default=0) + 2
        if room > _KEPT_CHARACTERS:
            scanned = workspace.scanned._replace(characters=empty_characters(room))
            workspace = workspace._replace(scanned=scanned)
        verdicts = np.empty(len(texts), np.int32)
        if texts:
            judge_texts(workspace, id(texts), verdicts, ranking, judge.NO_VERDICT)
        return verdicts

    def _read(self, verdicts: Int32s) -> list[Detection]:
        return list(map(self._detections.__getitem__, verdicts.tolist()))

    def _decode(self, verdict: int) -> Detection:
        if verdict == judge.NO_VERDICT:
            return self._unsure
        language, thousandths = divmod(verdict, judge.VERDICT_STEPS)
        return self._answer(self.languages[language], thousandths / 1000)


_cached_identifier = lru_cache(maxsize=64)(TableIdentifier)


def default_identifier(
    languages: Iterable[str] | None = None,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
) -> TableIdentifier:
    """An identifier on the shipped table, shared by all callers with the same options."""
    hashable = languages if languages is None or isinstance(languages, str) else tuple(languages)
    return _cached_identifier(hashable, min_confidence, fallback)


def detect(
    text: str,
    languages: Iterable[str] | None = None,
    *,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
) -> Detection:
    """Identify a text's language, and return its code with a confidence from 0 to 1.

    `languages` limits the candidates. The code is `fallback` if the text gives no evidence, or if
    the confidence is below `min_confidence`.

    >>> detect("Wo ist der Bahnhof?").language
    'de'
    """
    return default_identifier(languages, min_confidence, fallback).detect(text)


def detect_many(
    texts: Iterable[str],
    languages: Iterable[str] | None = None,
    *,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
) -> list[Detection]:
    """The same as `detect` on each text, and several times as fast."""
    return default_identifier(languages, min_confidence, fallback).detect_many(texts)
