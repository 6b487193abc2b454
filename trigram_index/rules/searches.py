"""Optimised searches: how they are run, printed and saved.

The file (see `archive`) holds the arrays of `evaluator.Program`. Its header has the searches'
names and the languages that they test and, from format 2, the rules' `Readings` and
their conditions on fields, each a field and a value. ``plan`` prints one search's steps::

    step  test           success  failure
    1     trigram isa    2        reject
    2     trigram vis    3        reject
    3     trigram _vi    4        reject
    4     confirm visa   accept   reject
"""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, cast

import numpy as np

from trigram_index.base.archive import Format, Saved, require
from trigram_index.base.errors import RuleError
from trigram_index.base.types import Int64s, StrPath
from trigram_index.rules import evaluator
from trigram_index.rules.evaluator import ACCEPT, NO_FACTS, REJECT, Buffers, Matches, Program
from trigram_index.rules.readings import Readings, shown
from trigram_index.rules.syntax import Condition
from trigram_index.text.alphabet import alphabet, is_unspaced, trigram_name
from trigram_index.text.positions import word_spans
from trigram_index.text.scan import BATCH_CHARACTERS, Scan, texts_of

_KEPT_LETTERS = 2 * BATCH_CHARACTERS
NO_MATCHES = Matches.empty(0)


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
        steps = self._program.steps_of(self._number(name))
        labels = {ACCEPT: "accept", REJECT: "reject"} | {n: str(n - steps.start + 1) for n in steps}
        rows = [["step", "test", "success", "failure"]]
        for step in steps:
            _, _, on_success, on_failure = self._program.steps[step].tolist()
            success, failure = labels[on_success], labels[on_failure]
            if weight := self._program.weights[step]:
                success = f"{weight:+.3g}, {success}"
            rows.append([labels[step], self._describe(step), success, failure])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        header = {"names": self.names, "languages": list(self._languages)}
        if self._readings is None:
            return self.FORMAT._replace(version=1).pack(header, self._program._asdict())
        added = {"readings": self._readings, "conditions": self._conditions}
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
    ) -> Matches:
        """The searches that hold for each text, grouped by text."""
        if self._readings:
            scanned = self._readings.rescanned(scanned, self._longest_term)
        if languages is None or not self._languages:
            codes = np.empty(scanned.size, np.int64)
        else:
            codes = np.array([self._languages.get(code, -1) for code in languages], np.int64)
        program, buffers, parts, text = self._program, self._buffers(scanned), [], 0
        if len(facts):
            buffers = buffers._replace(facts=facts)
        while text < len(codes):
            text, size = evaluator.evaluate(alphabet(), program, scanned, codes, buffers, text)
            if size:
                parts.append(Matches._make([column[:size].copy() for column in buffers.matches]))
        if len(parts) > 1:
            return Matches(*map(np.concatenate, zip(*parts, strict=True)))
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
        trace = np.full((len(program.steps_of(search)), 4), -1)
        buffers = self._buffers(scanned)._replace(trace=trace, facts=facts)
        codes = np.array([self._languages.get(language, -1)], np.int64)
        evaluator.evaluate(alphabet(), alone, scanned, codes, buffers, 0)
        spans, tests = word_spans(scanned), []
        for step, success, first, last in trace[trace[:, 0] >= 0].tolist():
            if first < 0:
                tests.append(Test(self._describe(step), bool(success)))
            else:
                start, end = spans.item(first, 0), spans.item(last, 1)
                if readings:
                    start, end = readings.offset(text, start), readings.offset(text, end - 1) + 1
                tests.append(Test(self._describe(step), True, start, end, text[start:end]))
        return tests

    def _buffers(self, scanned: Scan) -> Buffers:
        """Each thread keeps one set, which is enough for all but the longest texts."""
        if (letters := scanned.text_letters.item(-1)) > _KEPT_LETTERS:
            return Buffers.empty(len(self), letters)
        if not hasattr(self._threads, "buffers"):
            self._threads.buffers = Buffers.empty(len(self), _KEPT_LETTERS)
        return cast(Buffers, self._threads.buffers)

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
        sides, distance = self._program.near(argument)
        return f" NEAR/{distance} ".join("|".join(map(self._term, side)) for side in sides)

    def _term(self, number: int) -> str:
        pattern = self._program.pattern(number)
        ends = pattern[0], pattern[-1]
        before, after = ("" if end == " " or is_unspaced(end) else "*" for end in ends)
        text = before + (shown(pattern) if self._readings else pattern).strip() + after
        return f'"{text}"' if " " in text else text
