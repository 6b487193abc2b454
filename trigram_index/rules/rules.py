"""Hand-written searches, each of which holds for a document or does not."""

import hashlib
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import pairwise
from operator import eq
from pathlib import Path
from typing import Self, cast

import numpy as np

from trigram_index.base.archive import Format
from trigram_index.base.decoding import decode
from trigram_index.base.document import Document
from trigram_index.base.errors import RuleError
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Int64s, StrPath
from trigram_index.language.detector import default_identifier
from trigram_index.rules import evaluator
from trigram_index.rules.conditions import Conditions
from trigram_index.rules.evaluator import ACCEPT, REJECT, Program
from trigram_index.rules.frequencies import Frequencies
from trigram_index.rules.optimiser import Optimiser
from trigram_index.rules.readings import Readings, spellings
from trigram_index.rules.searches import NO_FACTS, NO_MATCHES, Searches, Test
from trigram_index.rules.syntax import Term, parse, rule_error
from trigram_index.text.scan import Scan, scan, scan_batches, scan_briefly

# A number for each compiled rule, which depends on what it says and not on its order of tests.
#
# This is Blum, Chandra and Wegman's test for equal branching programs. Each test gets a pseudo-
# random "probability" modulo a prime, and a rule's fingerprint is the probability that its table
# accepts. AND multiplies and NOT subtracts from one, so the order of operands doesn't matter.
_PRIME = 2**127 - 1


def fingerprints(
    program: Program, languages: Sequence[str], conditions: Sequence[object]
) -> Iterator[int]:
    """Conditions count as the same if their `repr` is."""

    def pattern(term: int) -> bytes:
        return program.patterns[program.term_starts[term] : program.term_starts[term + 1]].tobytes()

    def subject(test: int, argument: int) -> object:
        if test == evaluator.CONFIRM:
            return pattern(argument)
        if test == evaluator.NEAR:
            *bounds, distance = program.nears[argument].tolist()
            sides = (program.near_terms[start:stop] for start, stop in pairwise(bounds))
            return [sorted(map(pattern, side)) for side in sides], distance
        return (languages if test == evaluator.LANGUAGE else conditions)[argument]

    @cache
    def probability(test: int, argument: int) -> int:
        if test == evaluator.TRIGRAM:  # It only saves time: the term is confirmed after it.
            return 1
        described = repr((test, subject(test, argument))).encode()
        return int.from_bytes(hashlib.sha256(described).digest()) % _PRIME

    for start, stop in pairwise(program.search_starts.tolist()):
        accepts = {ACCEPT: 1, REJECT: 0}
        steps = list(enumerate(program.steps[start:stop].tolist(), start))
        for step, (test, argument, success, failure) in reversed(steps):
            holds = probability(test, argument)
            accepts[step] = (holds * accepts[success] + (1 - holds) * accepts[failure]) % _PRIME
        yield accepts[start]


MOST_RULES = 1_000_000
_TOO_MANY = f"more than {MOST_RULES:,} rules"
_ZIP_SIGNATURE = b"PK\x03\x04"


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
        self._compile(rules, frequencies, spellings)
        self._source = dict(rules)

    def _compile(
        self,
        rules: Mapping[str, str],
        frequencies: Frequencies | None,
        spellings: Callable[[Term], list[Term]],
    ) -> None:
        if len(rules) > MOST_RULES:
            raise RuleError(_TOO_MANY)
        for name, rule in rules.items():
            if not (isinstance(name, str) and name.strip() and isinstance(rule, str)):
                raise RuleError(f"rule {name!r}: a rule is a name and a string: name = 'query'")
        parsed = {name: parse(name, rule, spellings) for name, rule in rules.items()}
        terms = [term for rule in parsed.values() for term in rule.terms]
        optimiser = Optimiser(terms, frequencies or Frequencies.shipped())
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
        matches = self._evaluate(
            scanned, languages or self._detected(scanned), self.facts(documents)
        )
        if matches is NO_MATCHES:
            return [[] for _ in range(scanned.size)]
        if scanned.size == 1:
            return [[self.names[search] for search in sorted(matches.searches.tolist())]]
        ordered = matches.searches[np.argsort(matches.texts * len(self) + matches.searches)]
        names = list(map(self.names.__getitem__, ordered.tolist()))
        bounds = np.searchsorted(matches.texts, np.arange(scanned.size + 1)).tolist()
        return [names[start:stop] for start, stop in pairwise(bounds)]

    def explain(self, text: str, name: str, language: str | None = None) -> list[Test]:
        """The tests that decided one rule, whether it held or not.

        >>> Rules({"lost": "pass*"}).explain("My Passport!", "lost")[-1]
        Test(test='confirm pass*', success=True, start=3, end=11, matched='Passport')
        """
        scanned = scan((text,))
        languages = [language_code(language)] if language else self._detected(scanned)
        return self.trace(scanned, languages[0] if languages else "", name)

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
                rules._compile(self._source, None, lambda term: [term])
            except RuleError:
                return False
        return all(map(eq, rules._fingerprints(), other._fingerprints()))

    def _fingerprints(self) -> Iterator[int]:
        conditions = [
            (one.field, *Rules({"title": one.value})._fingerprints())
            if one.field == "title"
            else (one.field, one.value)
            for one in self._conditions
        ]
        return fingerprints(self._program, list(self._languages), conditions)

    @cached_property
    def fields(self) -> frozenset[str]:
        """The fields that some rule tests, such as ``from``, apart from the language."""
        return frozenset(condition.field for condition in self._conditions)

    def facts(self, documents: Sequence[Document]) -> Int64s:
        """Which conditions on fields hold for which documents, for `trace`."""
        return self._field_tests.facts(documents) if self._conditions and documents else NO_FACTS

    @cached_property
    def _field_tests(self) -> Conditions:
        return Conditions(self._conditions, lambda titles: Rules(titles).match_many)

    def _detected(self, scanned: Scan) -> list[str] | None:
        if not self._languages:
            return None
        return [detection.language for detection in default_identifier().detect_scanned(scanned)]


def _flattened(table: Mapping[str, object], prefix: str) -> Iterator[tuple[str, str]]:
    """TOML reads ``visa.student = ...`` as a table inside a table; the dots are in the name."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, cast(str, value)  # `Rules` refuses any other type.
