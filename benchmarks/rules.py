"""Rules, beside ahocorasick_rs and Hyperscan, each with whole-word checks and a Boolean evaluator.

The peers only lower-case the text, where `Rules` also folds accents, so the rules' words are ASCII.
"""

import random
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ahocorasick_rs
import hyperscan

import trigram_index as ti
from benchmarks.common import python, records, seconds, table, text_of

# Each is a rule and the same test in Python, on the set of the words' numbers.
_SHAPES = [
    ("{0}", "{0} in s"),
    ("{0} AND {1}", "{0} in s and {1} in s"),
    ("{0} AND ({1} OR {2})", "{0} in s and ({1} in s or {2} in s)"),
    ("{0} AND NOT {1}", "{0} in s and {1} not in s"),
]
_IN_WORD = bytes(byte >= 0x80 or chr(byte).isalnum() for byte in range(256))


def vocabulary(texts: list[str]) -> list[str]:
    """Words that are neither the very commonest nor used once."""
    counts = Counter(
        word for text in texts[::4] for word in set(re.findall(r"\b[a-z]{4,}\b", text.lower()))
    )
    return sorted(word for word, count in counts.most_common()[200:] if count > 2)


class RuleSet:
    def __init__(self, words: list[str], size: int) -> None:
        draw, numbers = random.Random(size), dict[str, int]()
        self.rules, self._woken = {}, dict[int, list[tuple[str, Callable[[set[int]], bool]]]]()
        for number in range(size):
            rule, test = draw.choice(_SHAPES)
            own = draw.sample(words, rule.count("{"))
            keys = [numbers.setdefault(word, len(numbers)) for word in own]
            self.rules[f"r{number}"] = rule.format(*own)
            # A rule is only tested when its first word is there.
            self._woken.setdefault(keys[0], []).append(
                (f"r{number}", eval(f"lambda s: {test.format(*keys)}"))
            )
        self.words = list(numbers)

    def holding(self, found: set[int]) -> list[str]:
        return [name for word in found for name, test in self._woken.get(word, ()) if test(found)]


def with_aho_corasick(rules: RuleSet) -> Callable[[list[str]], list[list[str]]]:
    kind = ahocorasick_rs.Implementation.DFA
    automaton = ahocorasick_rs.BytesAhoCorasick(
        [word.encode() for word in rules.words], implementation=kind
    )

    def match(text: str) -> list[str]:
        data = f" {text} ".encode().lower()
        hits = automaton.find_matches_as_indexes(data, overlapping=True)
        return rules.holding(
            {n for n, start, end in hits if not (_IN_WORD[data[start - 1]] or _IN_WORD[data[end]])}
        )

    return lambda texts: list(map(match, texts))


def with_hyperscan(rules: RuleSet) -> Callable[[list[str]], list[list[str]]]:
    """It checks the word's edges itself, and reports each word once."""
    database, flags = (
        hyperscan.Database(),
        hyperscan.HS_FLAG_CASELESS | hyperscan.HS_FLAG_SINGLEMATCH,
    )
    expressions = [rb"\b%s\b" % word.encode() for word in rules.words]
    database.compile(expressions=expressions, ids=list(range(len(expressions))), flags=flags)

    def note(number: int, _start: int, _end: int, _flags: int, found: set[int]) -> None:
        found.add(number)

    def match(text: str) -> list[str]:
        found: set[int] = set()
        database.scan(text.encode(), match_event_handler=note, context=found)
        return rules.holding(found)

    return lambda texts: list(map(match, texts))


def run(data: Path) -> None:
    texts = list(map(text_of, records(data, "masakhanews/*")))
    megabytes, words, rows = sum(len(text.encode()) for text in texts) / 1e6, vocabulary(texts), []
    for size in (100, 10_000):
        rules = RuleSet(words, size)
        own = ti.Rules(rules.rules)
        matchers = {
            "`match_many`": own.match_many,
            "`match`": lambda texts, own=own: list(map(own.match, texts)),
            "ahocorasick_rs": with_aho_corasick(rules),
            "Hyperscan": with_hyperscan(rules),
        }
        for name, match in matchers.items():
            held = sum(map(len, match(texts)))
            rows.append(
                [f"{size:,}", name, megabytes / seconds(partial(match, texts)), f"{held:,}"]
            )
    table("Rules on masakhanews", ["Rules", "Tool", "MB/s", "Matches"], rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.toml")
        path.write_text(
            "".join(f"{name} = '{rule}'\n" for name, rule in RuleSet(words, 100_000).rules.items())
        )
        compiled = python("-c", f"import trigram_index as ti; ti.Rules.load({str(path)!r})")
    table("Compiling 100,000 rules", ["Seconds", "MB"], [compiled[:2]])
