"""The default identifier, and the functions that call it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trigram_index.base.document import texts_of_column
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Int32s
from trigram_index.jit.kernels import fixed_kernel, int64, kernel
from trigram_index.language import judge, mixed
from trigram_index.language.identifier import Codes, Detection, Identifier
from trigram_index.language.judge import MAYBE_MIXED, NO_VERDICT, REJECTED, VERDICT_STEPS, Workspace
from trigram_index.language.table import LanguageTable, Range
from trigram_index.text import scan
from trigram_index.text.alphabet import LONGEST_EXPANSION
from trigram_index.text.scan import Scan, as_texts, decoded, empty_characters, lengths

_KEPT_CHARACTERS = 1 << 18
_NO_VERDICTS = np.empty(0, np.int32)
# Foreign sentences with no more than this percentage of the words leave a verdict as it is.
_NEGLIGIBLE = 15
_MAIN_PART = -2  # in place of a `given` verdict: the text is not to be parted again
_SURE = 0.99


class Span(NamedTuple):
    """`text[start:end]` is in one language."""

    language: str
    start: int
    end: int


class TableIdentifier(Identifier):
    """Identifies languages by their words and their spelling, from a `LanguageTable`.

    Given `languages`, it takes them to be equally likely and the text to be in one of them.
    """

    def __init__(
        self,
        languages: Codes = None,
        min_confidence: float = 0.0,
        fallback: str = UNDETERMINED,
        table: LanguageTable | None = None,
    ) -> None:
        self._custom_table = table
        self._table = table or LanguageTable.shipped()
        super().__init__(self._table.languages, languages, min_confidence, fallback)
        self._restricted = languages is not None
        self._settings = judge.ColumnSettings.of(self._table, self.languages, self._restricted)
        self._numbers = {language: number for number, language in enumerate(self.languages)}
        # One object for each verdict: making one for each text would double a sentence's time.
        self._detection = cache(self._decode)
        self._threads = threading.local()

    def __reduce__(self) -> tuple[object, ...]:
        languages = self.languages if self._restricted else None
        return type(self), (languages, self.min_confidence, self.fallback, self._custom_table)

    def detect(self, text: str) -> Detection:
        """Identify one text's language."""
        if type(text) is not str or len(text) >= _KEPT_CHARACTERS - 2:
            return self.detect_many((text,))[0]
        texts = (text,)
        verdict = _judge_texts(self._workspace(), id(texts), _NO_VERDICTS, False, NO_VERDICT)
        return self._detection(verdict if verdict < MAYBE_MIXED else self._settled(verdict, text))

    def detect_many(self, texts: Iterable[str]) -> list[Detection]:
        """Identify each text's language, in one call to the kernel."""
        strings = as_texts(texts_of_column(texts))
        return self._detections(self._judge(strings, ranks=False), strings.__getitem__)

    def detect_scanned(self, scanned: Scan) -> list[Detection]:
        """Identify the language of each text in a scan, reusing its words."""
        verdicts, starts = np.empty(scanned.size, np.int32), scanned.text_characters
        if scanned.size:
            _judge_texts(self._workspace(scanned), 0, verdicts, False, NO_VERDICT)
        return self._detections(
            verdicts, lambda text: decoded(scanned.characters[starts[text] : starts[text + 1] - 1])
        )

    def passages(self, scanned: Scan, languages: Sequence[str]) -> list[tuple[int, int, str]]:
        """The runs of sentences that are clearly not in their text's language."""
        if len(languages) != scanned.size:
            raise ValueError(f"got {len(languages)} languages for {scanned.size} texts")
        numbers = np.array([self._numbers.get(code, -1) for code in languages], np.int64)
        runs = mixed.empty_runs(scanned.text_words[-1])
        count = mixed.find_foreign(self._workspace(scanned), numbers, runs)
        return [(first, stop, self.languages[code]) for first, stop, code in runs[:count].tolist()]

    def rank(self, text: str, limit: int = 5) -> list[Detection]:
        """The likeliest languages, best first; none for a text that would be ``und``."""
        verdict = int(self._judge((text,), ranks=True)[0])
        if verdict >= MAYBE_MIXED:
            verdict = self._settled(verdict, text, ranks=True)
        if verdict == NO_VERDICT:
            return []
        odds = self._workspace().probabilities[: len(self.languages)]
        odds[verdict // VERDICT_STEPS] *= 1 + 1e-9  # It wins a tie, as in `detect`.
        best, shares = np.argsort(-odds, kind="stable")[:limit], odds / odds.sum()
        return [Detection(self.languages[one], round(shares.item(one), 3)) for one in best]

    def spans(self, text: str) -> list[Span]:
        """The whole text, cut where its language changes."""
        scanned = scan.scan([text])
        labels, runs = np.empty((2, scanned.text_words[1]), np.int32)
        totals = self._settings.priors.astype(np.int64)
        judge.label_words(self._workspace(scanned), totals, np.zeros_like(totals), labels, runs)
        if not len(labels) or labels[0] == NO_VERDICT:
            return [Span(self.fallback, 0, len(text))] if text else []
        changes = np.flatnonzero(np.diff(labels)) + 1
        cuts = pairwise([0, *scanned.word_offsets[changes].tolist(), len(text)])
        labelled = zip([labels[0], *labels[changes]], cuts, strict=True)
        return [Span(self.languages[label], start, end) for label, (start, end) in labelled]

    def shares(self, text: str) -> dict[str, float]:
        """Each language's share of the characters, largest first."""
        sizes: Counter[str] = Counter()
        for language, start, end in self.spans(text):
            sizes[language] += end - start
        return {language: size / len(text) for language, size in sizes.most_common()}

    def _detections(self, verdicts: Int32s, text_at: Callable[[int], str]) -> list[Detection]:
        for row in (verdicts >= MAYBE_MIXED).nonzero()[0].tolist():
            verdicts[row] = self._settled(verdicts.item(row), text_at(row))
        return list(map(self._detection, verdicts.tolist()))

    def _settled(self, verdict: int, text: str, ranks: bool = False) -> int:
        """A flagged verdict without its flags. A mixed text is judged again by its main part."""
        texts, first, work = (mixed.excerpt(text),), verdict % MAYBE_MIXED, self._workspace()
        if len(text) > mixed.LONGEST_WHOLE:
            verdict = _judge_texts(work, id(texts), _NO_VERDICTS, ranks, verdict)
        if verdict == first:
            return first
        prose, language = (mixed.prose_of(texts[0]),), first // VERDICT_STEPS
        runs = mixed.empty_runs(2 * LONGEST_EXPANSION * len(texts[0]))
        if (size := mixed.keep_main_part(work, id(prose), language, runs, False)) < 0:
            size = mixed.keep_main_part(work, id(texts), language, runs, True)
        part = (decoded(work.scanned.characters[:size]),)
        again = _judge_texts(work, id(part), _NO_VERDICTS, ranks, _MAIN_PART)
        verdict = verdict if again == NO_VERDICT else again
        return NO_VERDICT if verdict >= REJECTED else verdict % MAYBE_MIXED

    def _workspace(self, scanned: Scan | None = None) -> Workspace:
        """This thread's buffers, around a given scan or else one of their own."""
        work: Workspace | None = getattr(self._threads, "work", None)
        if work is None:
            own = scan.empty_scan(max(judge.MOST_SAMPLED_CHARACTERS, mixed.LONGEST_EXCERPT), 1)
            own = own._replace(characters=empty_characters(_KEPT_CHARACTERS))
            work = self._threads.work = Workspace.of(self._table.weights, self._settings, own)
        return work if scanned is None else work._replace(scanned=scanned)

    def _judge(self, texts: tuple[str, ...], ranks: bool) -> Int32s:
        work, verdicts = self._workspace(), np.empty(len(texts), np.int32)
        if (room := max(lengths(texts), default=0) + 2) > _KEPT_CHARACTERS:
            work = self._workspace(work.scanned._replace(characters=empty_characters(room)))
        if texts:
            _judge_texts(work, id(texts), verdicts, ranks, NO_VERDICT)
        return verdicts

    def _decode(self, verdict: int) -> Detection:
        if verdict == NO_VERDICT:
            return self._unsure
        language, thousandths = divmod(verdict, VERDICT_STEPS)
        return self._answer(self.languages[language], thousandths / 1000)


@kernel
def _checked(work: Workspace, verdict: int, length: int, words: Range) -> int:
    """A flagged verdict, without its flags if the text's sentences bear it out.

    If `words` is negative, the workspace has only the text's characters, and it scans them.
    """
    (first, stop), zero = words, int64(0)
    if first < 0:
        first, stop = zero, scan.scan_span(work.alphabet, work.scanned, zero, length, zero, zero)[1]
    plain, no_runs = verdict % MAYBE_MIXED, work.sample[:0]
    enough = 1 if verdict & judge.MAYBE_PASTED else 1 + (stop - first) * _NEGLIGIBLE // 100
    language = plain // VERDICT_STEPS
    _, foreign = mixed.foreign_runs(work, (first, stop), language, no_runs, enough, True)
    return verdict if foreign >= enough else plain


@fixed_kernel
def _judge_texts(work: Workspace, strings: int, verdicts: Int32s, ranks: bool, given: int) -> int:
    """Write each text's verdict to `verdicts`.

    `strings` is the `id` of a tuple of texts, or 0 for those in the workspace's scan. The last
    verdict is also returned, so one text needs no room in `verdicts`. A long text keeps its flags
    unchecked, until its excerpt comes with that verdict `given`.
    """
    scanned, verdict = work.scanned, given
    for text in range(max(len(verdicts), 1)):
        if strings:
            if text + 1 < len(verdicts):
                scan.prefetch_text(strings, text + 1, scanned.characters)
            span = int64(0), scan.read_text(strings, text, scanned.characters, 0)
            words = int64(-1), int64(-1)
        else:
            span = scanned.text_characters[text], scanned.text_characters[text + 1] - 1
            words = scanned.text_words[text], scanned.text_words[text + 1]
        length = span[1] - span[0]
        checks = given != _MAIN_PART and (length <= mixed.LONGEST_WHOLE or given != NO_VERDICT)
        # A guess is enough for a text that proves to be mixed. Any other is then read properly.
        for guess in (checks, False):
            if given < 0:
                verdict = judge.judge(work, span, words, ranks, guess)
                if verdict != NO_VERDICT and judge.may_be_pasted(scanned.characters, *span):
                    verdict |= judge.MAYBE_PASTED
            guessed = judge.GUESSED <= verdict < REJECTED
            if checks and MAYBE_MIXED <= verdict < REJECTED:
                verdict = _checked(work, verdict, length, words)
            if not guessed or verdict >= MAYBE_MIXED:
                break
        if len(verdicts):
            verdicts[text] = verdict
    return verdict


_cached_identifier = lru_cache(maxsize=64)(TableIdentifier)


def default_identifier(
    languages: Codes = None, min_confidence: float = 0.0, fallback: str = UNDETERMINED
) -> TableIdentifier:
    """An identifier on the shipped table, shared by all callers with the same options."""
    hashable = languages if languages is None or isinstance(languages, str) else tuple(languages)
    return _cached_identifier(hashable, min_confidence, fallback)


def detect(
    text: str, languages: Codes = None, *, min_confidence: float = 0.0, fallback: str = UNDETERMINED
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
    languages: Codes = None,
    *,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
) -> list[Detection]:
    """The same as `detect` on each text, and several times as fast."""
    return default_identifier(languages, min_confidence, fallback).detect_many(texts)


def language_spans(text: str, language: str) -> list[Span]:
    """All of a text, cut where its language changes.

    A title or a line of code is too short to show its own, so a passage keeps the document's
    `language` unless it is surely in another.
    """
    identifier, spans = default_identifier(), list[Span]()
    for code, start, end in identifier.spans(text):
        is_other = code != language and identifier.detect(text[start:end]).confidence >= _SURE
        own = code if is_other else language
        spans.append(Span(own, spans.pop().start if spans and spans[-1][0] == own else start, end))
    return spans
