"""Optimised searches: how they are run, printed and saved.

The file (see `archive`) holds the arrays of `evaluator.Program`. Its header has the searches'
names and the languages that they test and, from format 2, the rules' `Readings` and
their conditions on fields, each a field and a value.
``plan`` prints one search's steps::

    step  test           success  failure
    1     trigram isa    2        reject
    2     trigram vis    3        reject
    3     trigram _vi    4        reject
    4     confirm visa   accept   reject
"""

import threading
from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from trigram_index.base.archive import Format, Saved, require
from trigram_index.base.errors import RuleError
from trigram_index.base.types import Int32s, Int64s, StrPath, UInt8s
from trigram_index.rules import evaluator
from trigram_index.rules.evaluator import ACCEPT, REJECT, EvaluatorBuffers, Program, SearchMatches
from trigram_index.rules.readings import Readings, shown
from trigram_index.rules.syntax import Condition
from trigram_index.text.alphabet import TRIGRAMS, alphabet, is_unspaced, trigram_name
from trigram_index.text.positions import word_spans
from trigram_index.text.scan import BATCH_CHARACTERS, Scan, texts_of

_ROWS_AT_ONCE = 1 << 14
_NO_TRACE = np.empty((0, 4), np.int64)
NO_FACTS = np.empty(0, np.int64)
_KEPT_LETTERS = 2 * BATCH_CHARACTERS


def _empty_matches(rows: int) -> SearchMatches:
    return SearchMatches(np.empty(rows, np.int64), np.empty(rows, np.int64), np.empty(rows))


def _letter_buffers(size: int) -> tuple[Int32s, Int32s, UInt8s]:
    return np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.uint8)


NO_MATCHES = _empty_matches(0)


class Test(NamedTuple):
    """One step that the evaluator took. What it `matched` is `text[start:end]`."""

    test: str
    success: bool
    start: int | None = None
    end: int | None = None
    matched: str | None = None


class Searches(Saved):
    """What rules and generated searches share."""

    FORMAT: ClassVar[Format]
    _readings: Readings | None = None  # Without them, texts are read only as they are scanned.
    _conditions: Sequence[Condition] = ()

    def _adopt(self, names: list[str], languages: list[str], program: Program) -> None:
        self.names = names
        self._languages = {code: number for number, code in enumerate(languages)}
        self._program = program
        self._threads = threading.local()

    def __len__(self) -> int:
        return len(self.names)

    def plan(self, name: str) -> str:
        """The search's table of tests, as text."""
        search = self._number(name)
        start, stop = self._program.search_starts[search : search + 2].tolist()
        targets = {ACCEPT: "accept", REJECT: "reject"}
        rows = [["step", "test", "success", "failure"]]
        for step in range(start, stop):
            actions = self._program.steps[step, evaluator.ON_SUCCESS :].tolist()
            success, failure = (targets.get(to) or str(to - start + 1) for to in actions)
            if weight := self._program.weights[step]:
                success = f"{weight:+.3g}, {success}"
            rows.append([str(step - start + 1), self._describe(step), success, failure])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        header = {"names": self.names, "languages": list(self._languages)}
        if self._readings is None:
            return self.FORMAT._replace(version=1).pack(header, self._program._asdict())
        added = {"readings": self._readings, "conditions": list(map(astuple, self._conditions))}
        return self.FORMAT.pack({**header, **added}, self._program._asdict())

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "searches") -> Self:
        """Read what `to_bytes` returned. Errors call the data `name`."""
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            program = Program(**arrays)
            require(len(program.search_starts) == len(header["names"]) + 1, "names")
            searches = cls.__new__(cls)
            searches._adopt(header["names"], header["languages"], program)
            if "readings" in header:
                searches._readings = Readings(*header["readings"])
            searches._conditions = [Condition(*pair) for pair in header.get("conditions", ())]
            return searches

    def _evaluate(
        self, scanned: Scan, languages: Sequence[str] | None = None, facts: Int64s = NO_FACTS
    ) -> SearchMatches:
        """The searches that hold for each text, grouped by text."""
        if self._readings:
            scanned = self._readings.rescanned(scanned, self._longest_term)
        numbers, buffers, matches = self._prepare(scanned, languages)
        if len(facts):
            buffers = buffers._replace(facts=facts)
        parts, text = [], 0
        while text < len(numbers):
            text, size = evaluator.evaluate(
                alphabet(), self._program, scanned, numbers, buffers, text, matches
            )
            if size:
                parts.append(
                    SearchMatches(
                        matches.texts[:size].copy(),
                        matches.searches[:size].copy(),
                        matches.scores[:size].copy(),
                    )
                )
        if len(parts) > 1:
            return SearchMatches(*map(np.concatenate, zip(*parts, strict=True)))
        return parts[0] if parts else NO_MATCHES

    def trace(
        self, scanned: Scan, language: str, name: str, facts: Int64s = NO_FACTS
    ) -> list[Test]:
        """The steps that one search takes on a scan's one text."""
        search, program = self._number(name), self._program
        text, readings = texts_of(scanned)[0], self._readings
        if readings:
            scanned = readings.rescanned(scanned)
        alone = program._replace(
            always=np.array([search], np.int32),
            trigram_wakes=program.trigram_wakes[:0],
            key_wakes=program.key_wakes[:0],
        )
        numbers, buffers, matches = self._prepare(scanned, [language])
        trace = np.full((program.search_starts[search + 1] - program.search_starts[search], 4), -1)
        evaluator.evaluate(
            alphabet(),
            alone,
            scanned,
            numbers,
            buffers._replace(trace=trace, facts=facts),
            0,
            matches,
        )
        spans, tests = word_spans(scanned), []
        for step, success, first, last in trace[trace[:, 0] >= 0].tolist():
            if first < 0:
                tests.append(Test(self._describe(step), bool(success)))
            else:
                start, end = spans.item(first, 0), spans.item(last, 1)
                if readings:
                    start, end = readings.offset(text, start), readings.offset(text, end - 1) + 1
                matched = text[start:end]
                tests.append(Test(self._describe(step), True, start, end, matched))
        return tests

    def _prepare(
        self, scanned: Scan, languages: Sequence[str] | None
    ) -> tuple[Int64s, EvaluatorBuffers, SearchMatches]:
        """The texts' languages as numbers, and this thread's buffers."""
        if languages is None or not self._languages:
            numbers = np.empty(scanned.size, np.int64)
        else:
            numbers = np.array([self._languages.get(code, -1) for code in languages], np.int64)
        kept: tuple[EvaluatorBuffers, SearchMatches] | None = getattr(self._threads, "kept", None)
        if kept is None:
            awake, woken = np.zeros(len(self), np.uint8), np.empty(len(self) + 1, np.int32)
            buffers = EvaluatorBuffers(
                np.zeros(TRIGRAMS, np.int32),
                awake,
                woken,
                *_letter_buffers(_KEPT_LETTERS),
                _NO_TRACE,
                NO_FACTS,
            )
            kept = self._threads.kept = buffers, _empty_matches(len(self) + _ROWS_AT_ONCE)
        buffers, matches = kept
        if (letters := scanned.text_letters.item(-1)) > _KEPT_LETTERS:
            buffers = EvaluatorBuffers(
                buffers.latest,
                buffers.awake,
                buffers.woken,
                *_letter_buffers(letters),
                _NO_TRACE,
                NO_FACTS,
            )
        return numbers, buffers, matches

    @cached_property
    def _longest_term(self) -> int:
        return int(np.diff(self._program.term_starts).max(initial=0))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def _number(self, name: str) -> int:
        if name not in self._numbers:
            raise RuleError(f"there is no rule named {name!r}")
        return self._numbers[name]

    def _describe(self, step: int) -> str:
        test, argument = self._program.steps[step, : evaluator.ON_SUCCESS].tolist()
        if test == evaluator.TRIGRAM:
            return f"trigram {trigram_name(argument)}"
        if test == evaluator.CONFIRM:
            return f"confirm {self._term(argument)}"
        if test == evaluator.FIELD:
            return str(self._conditions[argument])
        if test == evaluator.LANGUAGE:
            return f"language:{list(self._languages)[argument]}"
        left, right, stop, distance = self._program.nears[argument].tolist()
        sides = self._program.near_terms[left:right], self._program.near_terms[right:stop]
        return f" NEAR/{distance} ".join("|".join(map(self._term, side)) for side in sides)

    def _term(self, number: int) -> str:
        start, stop = self._program.term_starts[number : number + 2]
        pattern = "".join(map(chr, self._program.patterns[start:stop]))
        before, after = (
            "" if end == " " or is_unspaced(end) else "*" for end in (pattern[0], pattern[-1])
        )
        text = before + (shown(pattern) if self._readings else pattern).strip() + after
        return f'"{text}"' if " " in text else text
