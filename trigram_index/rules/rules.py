"""Compiled searches, and `Rules`: written ones, each of which holds for a document or does not.

The file (see `archive`) holds the arrays of `evaluator.Program`. Its header has the searches'
names and the languages that they test and, from format 2, the rules' `Readings` and
their conditions on fields, each a field and a value. ``plan`` prints one search's steps::

    step  test           success  failure
    1     trigram isa    2        reject
    2     trigram vis    3        reject
    3     trigram _vi    4        reject
    4     confirm visa   accept   reject
"""

import hashlib
import re
import threading
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from operator import eq
from pathlib import Path
from typing import ClassVar, NamedTuple, Self, cast

import numpy as np

from trigram_index.base.archive import Format, Saved, require
from trigram_index.base.decoding import decode
from trigram_index.base.document import Document
from trigram_index.base.errors import RuleError
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Int64s, StrPath
from trigram_index.fields import date_range, fields_by_name, matches
from trigram_index.language.detector import default_identifier
from trigram_index.rules import evaluator
from trigram_index.rules.evaluator import ACCEPT, NO_FACTS, REJECT, Buffers, Matches, Program
from trigram_index.rules.optimiser import Frequencies, Optimiser
from trigram_index.rules.readings import Readings, shown, spellings
from trigram_index.rules.syntax import Condition, Speller, parse, rule_error
from trigram_index.text.alphabet import alphabet, is_unspaced, trigram_name
from trigram_index.text.positions import word_spans
from trigram_index.text.scan import Scan, scan, scan_batches, scan_briefly, texts_of

_KEPT_LETTERS = 1 << 18  # twice a scan's `BATCH_CHARACTERS`
NO_MATCHES = Matches.empty(0)
MOST_RULES = 1_000_000
_TOO_MANY = f"more than {MOST_RULES:,} rules"
_ZIP_SIGNATURE = b"PK\x03\x04"
_PRIME = 2**127 - 1
_REMEMBERED_VALUES = 1 << 16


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
        self._longest_term = int(np.diff(program.term_starts).max(initial=0))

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
                parts.append(buffers.matches.head(size))
        if len(parts) > 1:
            return Matches(*map(np.concatenate, zip(*parts, strict=True)))
        return parts[0] if parts else NO_MATCHES

    def trace(self, scanned: Scan, language: str, name: str, facts: Int64s) -> list[Test]:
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
        buffers: Buffers | None = getattr(self._threads, "buffers", None)
        if buffers is None:
            buffers = self._threads.buffers = Buffers.empty(len(self), _KEPT_LETTERS)
        return buffers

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


class Rules(Searches):
    """Named Boolean queries, compiled so that one scan of a text tests them all.

    `frequencies` only decides the order of tests, never a result. A bare text has no sender, date
    or title: to test those, give a `Document` to a `Tagger`.

    >>> rules = Rules({"visa": "visa AND (tourist OR student*)"})
    >>> rules.match("Two STUDENTS need a visa.")
    ['visa']
    """

    FORMAT = Format("compiled rule file", 2)
    _source: Mapping[str, str] | None = None  # A compiled file doesn't have it.

    def __init__(self, rules: Mapping[str, str], frequencies: Frequencies | None = None) -> None:
        self._compile(rules, frequencies or Frequencies.shipped(), spellings)
        self._source = dict(rules)

    def _compile(self, rules: Mapping[str, str], frequencies: Frequencies, spell: Speller) -> None:
        if len(rules) > MOST_RULES:
            raise RuleError(_TOO_MANY)
        for name, rule in rules.items():
            if not (isinstance(name, str) and name.strip() and isinstance(rule, str)):
                raise RuleError(f"rule {name!r}: a rule is a name and a string: name = 'query'")
        parsed = {name: parse(name, rule, spell) for name, rule in rules.items()}
        terms = [term for _, rule_terms in parsed.values() for term in rule_terms]
        optimiser = Optimiser(terms, frequencies)
        for name, (tree, rule_terms) in parsed.items():
            for term in rule_terms:
                if not optimiser.has_letters(term):
                    raise rule_error(name, rules[name], term.column, "no letters or digits here")
            optimiser.add_rule(tree)
        self._adopt(list(rules), list(optimiser.languages), optimiser.program())
        self._conditions = list(optimiser.conditions)
        self._readings = Readings.of(terms, int(self._program.nears[:, -1].max(initial=0)))

    @classmethod
    def load(cls, path: StrPath, frequencies: Frequencies | None = None) -> Self:
        """Read a TOML file of ``name = 'query'`` lines, or a file that `save` wrote."""
        data = Path(path).read_bytes()
        if data.startswith(_ZIP_SIGNATURE):
            return cls.from_bytes(data, path)
        text = decode(data, path)
        try:
            if text.count("=") > MOST_RULES < len(re.findall(r"(?m)^[^#=\n]+=", text)):
                raise RuleError(_TOO_MANY)
            return cls(dict(_flattened(tomllib.loads(text), "")), frequencies)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = "each line is name = 'query', in straight quotes; quote a name that has spaces"
            raise RuleError(f"{path}: {error}; {hint} or accents, and use it once") from None
        except RuleError as error:
            raise RuleError(f"{path}: {error}") from None

    def match(self, text: str, language: str | None = None) -> list[str]:
        """The names of the rules that hold, in the order in which they were given.

        ``language:xx`` tests `language`, or else the text's detected one.
        """
        languages = [language_code(language)] if language else None
        return self.match_scanned(scan_briefly(text), languages)[0]

    def match_many(self, texts: Iterable[str]) -> list[list[str]]:
        """For each text, the names of the rules that hold. It is faster than `match` on each."""
        return [names for scanned in scan_batches(texts) for names in self.match_scanned(scanned)]

    def match_scanned(
        self,
        scanned: Scan,
        languages: Sequence[str] | None = None,
        documents: Sequence[Document] = (),
    ) -> list[list[str]]:
        """`match_many` for scanned texts, with their languages and their documents if known."""
        languages = languages or self._detected(scanned)
        found = self._evaluate(scanned, languages, self.facts(documents))
        if found is NO_MATCHES:
            return [[] for _ in range(scanned.size)]
        if scanned.size == 1:
            return [[self.names[search] for search in sorted(found.searches.tolist())]]
        ordered = found.searches[np.argsort(found.texts * len(self) + found.searches)]
        names = list(map(self.names.__getitem__, ordered.tolist()))
        bounds = np.searchsorted(found.texts, np.arange(scanned.size + 1)).tolist()
        return [names[start:stop] for start, stop in pairwise(bounds)]

    def explain(self, text: str, name: str, language: str | None = None) -> list[Test]:
        """The tests that decided one rule, whether it held or not.

        >>> Rules({"lost": "pass*"}).explain("My Passport!", "lost")[-1]
        Test(test='confirm pass*', success=True, start=3, end=11, matched='Passport')
        """
        scanned = scan((text,))
        languages = [language_code(language)] if language else self._detected(scanned)
        return self.trace(scanned, languages[0] if languages else "", name, NO_FACTS)

    def says_the_same(self, other: "Rules") -> bool:
        """Whether both have the same rules in the same order, however each was compiled.

        >>> Rules({"a": "lost OR late"}).says_the_same(Rules({"a": "(Late OR lost)"}))
        True
        """
        if self.names != other.names:
            return False
        rules = self
        if other._readings is None and self._source is not None:
            rules = Rules.__new__(Rules)
            try:  # Format 1 had each term only as it was written.
                rules._compile(self._source, Frequencies.shipped(), lambda term: [term])
            except RuleError:
                return False
        return all(map(eq, rules._fingerprints(), other._fingerprints()))

    def _fingerprints(self) -> Iterator[int]:
        """A number for each rule, which depends on what it says and not on its order of tests.

        This is Blum, Chandra and Wegman's test for equal branching programs. Each test gets a
        pseudo-random "probability" modulo a prime, and a rule's fingerprint is the probability that
        its table accepts. AND multiplies and NOT subtracts from one, so order doesn't matter.
        """
        probability = cache(self._probability)
        for steps in map(self._program.steps_of, range(len(self))):
            accepts = {ACCEPT: 1, REJECT: 0}
            for step in reversed(steps):
                test, argument, success, failure = self._program.steps[step].tolist()
                holds = probability(test, argument)
                accepts[step] = (holds * accepts[success] + (1 - holds) * accepts[failure]) % _PRIME
            yield accepts[steps.start]

    def _probability(self, test: int, argument: int) -> int:
        subject: object
        if test == evaluator.TRIGRAM:  # It only saves time: the term is confirmed after it.
            return 1
        if test == evaluator.CONFIRM:
            subject = self._program.pattern(argument)
        elif test == evaluator.NEAR:
            sides, distance = self._program.near(argument)
            subject = [sorted(map(self._program.pattern, side)) for side in sides], distance
        elif test == evaluator.LANGUAGE:
            subject = list(self._languages)[argument]
        else:
            field, value = self._conditions[argument]
            subject = field, [*Rules({field: value})._fingerprints()] if field == "title" else value
        return int.from_bytes(hashlib.sha256(repr((test, subject)).encode()).digest()) % _PRIME

    @cached_property
    def fields(self) -> frozenset[str]:
        """The fields that some rule tests, such as ``from``, apart from the language."""
        return frozenset(condition.field for condition in self._conditions)

    def facts(self, documents: Sequence[Document]) -> Int64s:
        """Which conditions on fields hold for which documents, for `trace`."""
        return self._field_tests.facts(documents) if self._conditions and documents else NO_FACTS

    @cached_property
    def _field_tests(self) -> "_FieldTests":
        return _FieldTests(self._conditions)

    def _detected(self, scanned: Scan) -> list[str] | None:
        if not self._languages:
            return None
        return [detection.language for detection in default_identifier().detect_scanned(scanned)]


class _FieldTests:
    """The tests that rules make on a document's fields, such as ``from:example.org``.

    They are answered before the evaluator runs, once for each distinct value, and it looks them up.
    Those on the title are rules of their own.
    """

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self._fields = fields_by_name()
        self._wanted: dict[str, dict[int, str]] = defaultdict(dict)  # by field, then by number
        self._dates = []
        for number, (name, value) in enumerate(conditions):
            if self._fields[name].kind == "date":
                self._dates.append((number, self._fields[name], date_range(value)))
            else:
                self._wanted[name][number] = value
        titles = {str(number): rule for number, rule in self._wanted.pop("title", {}).items()}
        self._titles = Rules(titles) if titles else None
        self._met_by = lru_cache(_REMEMBERED_VALUES)(self._met)

    def facts(self, documents: Sequence[Document]) -> Int64s:
        """Each pair of a document and a condition that holds for it, packed for the evaluator."""
        held = [list(self._held(document)) for document in documents]
        if self._titles:
            titles = self._titles.match_many([document.title for document in documents])
            for numbers, names in zip(held, titles, strict=True):
                numbers += map(int, names)
        pairs = [row << evaluator.FACT_TEXT_SHIFT | n for row, own in enumerate(held) for n in own]
        return np.sort(np.array(pairs, np.int64))

    def _held(self, document: Document) -> Iterator[int]:
        for number, field, span in self._dates:
            if any(map(span.holds, field.values(document))):
                yield number
        for name in self._wanted:
            for value in self._fields[name].values(document):
                yield from self._met_by(name, value)

    def _met(self, name: str, value: str) -> list[int]:
        kind = self._fields[name].kind
        return [number for number, one in self._wanted[name].items() if matches(kind, one, value)]


def _flattened(table: Mapping[str, object], prefix: str) -> Iterator[tuple[str, str]]:
    """TOML reads ``visa.student = ...`` as a table inside a table; the dots are in the name."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, cast(str, value)  # `Rules` refuses any other type.
