"""Hand-written searches, each of which holds for a document or does not."""

import hashlib
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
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
from trigram_index.fields import date_range, fields_by_name, matches
from trigram_index.language.detector import default_identifier
from trigram_index.rules import evaluator
from trigram_index.rules.evaluator import ACCEPT, FACT_TEXT_SHIFT, NO_FACTS, REJECT
from trigram_index.rules.frequencies import Frequencies
from trigram_index.rules.optimiser import Optimiser
from trigram_index.rules.readings import Readings, spellings
from trigram_index.rules.searches import NO_MATCHES, Searches, Test
from trigram_index.rules.syntax import Condition, Speller, parse, rule_error
from trigram_index.text.scan import Scan, scan, scan_batches, scan_briefly

MOST_RULES = 1_000_000
_TOO_MANY = f"more than {MOST_RULES:,} rules"
_ZIP_SIGNATURE = b"PK\x03\x04"
_PRIME = 2**127 - 1
_REMEMBERED_VALUES = 1 << 16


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
        pairs = [row << FACT_TEXT_SHIFT | n for row, numbers in enumerate(held) for n in numbers]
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
