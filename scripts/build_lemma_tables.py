"""Distil lists of lemmas into the tables for lemmas and compounds.

    pip install -e '.[tables]'
    pip install --target build/simplemma-1 simplemma==1.2.0
    python scripts/build_lemma_tables.py DATA  # The folder that has lemmas/sl.tsv.gz

Lemmas are learnt as ripple-down rules: a suffix has the rewrite that suits most of its words, and
a longer suffix is listed only where it disagrees. So the rules also cover words that no dictionary
has. They are learnt from each language's commonest words.

simplemma 2 has fewer errors than simplemma 1, but also unmarked entries from treebanks that forbid
commercial use. So an inflected form is used only if an older source gives it the same lemma. Where
simplemma has data from FreeLing that we may not ship, another list takes its place. Read
LICENSE-DATA.md before adding a language.
"""

import gzip
import hashlib
import json
import lzma
import math
import pickle
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from importlib import resources
from itertools import islice, takewhile
from operator import eq
from pathlib import Path

import numpy as np
import wordfreq
from simplemma.strategies.dictionaries import DefaultDictionaryFactory
from suffix_slots import hash_table

from trigram_index.language.common_words import common_words
from trigram_index.language.compounds import (
    COST_SHIFT,
    LINK_MASK,
    NEVER_LAST,
    NEVER_SPLIT,
    SHORTEST_COMPOUND,
)
from trigram_index.text import suffix_tables
from trigram_index.text.stemming import ALGORITHMS, UNCHANGED, stem_words
from trigram_index.text.stop_words import stop_words
from trigram_index.text.suffix_tables import VALUE_BITS, WORD_START
from trigram_index.text.words import fold

LANGUAGES = (  # noqa: SIM905
    "sk cs pl ru fi es de uk sl bg hr tr nl sv da nb hu et is lv lt ro el mk fr it pt en nn ca sq "
    "hy ka ga gd gl gv lb hi fa ml id sw tl"
).split()
SIMPLEMMA_1 = Path(__file__).resolve().parents[1] / "build" / "simplemma-1" / "simplemma"
# For these, spaCy's lists are an older source too. They have "went", which simplemma 1 gets wrong.
IN_SPACY = {"de", "en"}
# FreeLing's terms for these don't allow our licence, so simplemma is not read for them.
FROM_SPACY, FROM_MECHURA = {"es", "fr", "nb", "pt"}, {"sl"}
# By simplemma's README, these have no training split that it could have mined.
NOT_MINED = {"mk", "ml", "sw", "tl"}
SIMPLEMMA_CODES = {"hr": "hbs"}
WORDFREQ_CODES = {"hr": "sh", "tl": "fil"}
MOST_WORDS = 90_000
# Only this many words may have a rule that rewrites them from the start, like "went" to "go".
MOST_IRREGULAR = 8_000
# A short frequency list is filled up to this size with an even sample of the dictionary.
FEWEST_WORDS = 50_000
SHORTEST_ROOT = 2
# A form of one lemma is taken for a lemma too if it is that of one of this many words.
MOST_HOMONYMS = 20_000

# How a word changes before another in a compound: what it loses, and its linking letters.
LINKS = {
    "de": [("", "s"), ("e", ""), ("en", "")],
    "nl": [("", "s"), ("en", "")],
    "af": [("", "s")],
    "sv": [("", "s"), ("a", ""), ("e", ""), ("a", "es"), ("e", "s")],
    "da": [("", "s"), ("", "e")],
    "nb": [("", "s"), ("", "e")],
    "nn": [("", "s"), ("", "e")],
    "fi": [("nen", "s")],
    "et": [("ne", "s")],
    "is": [],
    "hu": [],
}
# Words that, in a longer word, are mostly affixes.
AFFIXES = {
    "de": "schaft schaften haft haften bar bare baren los lose losen sam tum ion ionen ieren innen "
    "lich ling nis ent ver ser ten gen ren ern ner ter ler sen ende enden ender endes",
    "nl": "schap baar bare loos lijk end heid heden ing ingen ver ont her ster eren "
    "ende ten den gen",
    "af": "skap baar loos lik heid hede ing ver ont her ende",
    "sv": "skap bar bara het heten lig liga ning ande ende are ade erna arna aren ten sam",
    "da": "skab bar hed heden lig lige ning ende ede ene ens erne else ere ten som",
    "nb": "skap bar het heten lig lige ning ende ene inne elle else ere ten som",
    "nn": "skap bar heit leg ning ande ane ene else ten sam",
    "fi": "kin kaan kaa nen inen lainen minen ton sta ssa lla lle lta ista utta vat taa "
    "esti esta ella",
    "et": "mine line lik tud nud sse mata mise dus ste",
    "is": "lega legur inn inni inu ina num anna ing",
    "hu": "ban ben nak nek val vel bol rol tol hoz hez sag seg hat het kent ket olni ules ulve",
}
MOST_PARTS = 40_000
MOST_LINKED_PARTS = 20_000
MOST_SHORT_PARTS = 4_000
UNLISTED_COST = 70
LINK_COST = 2


def ranked_words(language: str) -> list[str]:
    code = WORDFREQ_CODES.get(language, language)
    if code in wordfreq.available_languages():
        words = list(islice(wordfreq.iter_wordlist(code), MOST_WORDS))
        wordfreq.get_frequency_list.cache_clear()
        # wordfreq folds case, which leaves Greek without its final sigma.
        return [word[:-1] + "ς" if word.endswith("σ") else word for word in words]
    return common_words(language)[0]


def spacy_lemmas(language: str) -> dict[str, list[str]]:
    def table(kind: str) -> dict:
        path = resources.files("spacy_lookups_data") / "data" / f"{language}_lemma_{kind}.json.gz"
        return json.loads(gzip.decompress(path.read_bytes()))

    # Norsk Ordbank's forms are among the "exceptions", by part of speech.
    tables = [*table("exc").values()] if language == "nb" else []
    listed = {word: one for some in [*tables, table("lookup")] for word, one in some.items()}
    return {word: [one] if isinstance(one, str) else one for word, one in listed.items()}


def shippable_dictionary(language: str, data: Path) -> Mapping[str, str]:
    if language in FROM_SPACY:
        pairs = [(lemmas[0], word) for word, lemmas in spacy_lemmas(language).items()]
    elif language in FROM_MECHURA:
        with gzip.open(data / "lemmas" / f"{language}.tsv.gz", "rt", encoding="utf-8-sig") as file:
            pairs = [tuple(line.rstrip("\n").split("\t")) for line in file]
    else:
        return unmined_simplemma(language)
    # These lists give only inflected forms. A word that is also a lemma stays as it is.
    return {word: lemma for lemma, word in pairs} | {lemma: lemma for lemma, _ in pairs}


def unmined_simplemma(language: str) -> Mapping[str, str]:
    """simplemma 2, without the inflected forms that may come from a treebank alone."""
    code = SIMPLEMMA_CODES.get(language, language)
    dictionary = DefaultDictionaryFactory(cache_max_size=0).get_dictionary(code)
    if language in NOT_MINED:
        return dictionary
    with lzma.open(SIMPLEMMA_1 / "strategies" / "dictionaries" / "data" / f"{code}.plzma") as file:
        older: dict[bytes, bytes] = pickle.load(file)
    spacy = spacy_lemmas(language) if language in IN_SPACY else {}

    def is_older(word: str, lemma: str) -> bool:
        return older.get(word.encode()) == lemma.encode() or lemma in spacy.get(word, [])

    # A word that is its own lemma gives no rule, and keeps other words' rules from changing it.
    return {word: one for word, one in dictionary.items() if word == one or is_older(word, one)}


def lemma_pairs(language: str, ranked: list[str], data: Path) -> list[tuple[str, str]]:
    """Words and their lemmas, the commonest first."""
    dictionary = shippable_dictionary(language, data)
    pairs = []
    for word in ranked:
        lower, capital = dictionary.get(word), dictionary.get(word.capitalize())
        lemmas = [capital, lower] if language in ("de", "lb") else [lower or capital]
        pairs += [(word, lemma.lower()) for lemma in lemmas if lemma]
    if (missing := FEWEST_WORDS - len(pairs)) > 0:
        sample = islice(dictionary, 0, None, len(dictionary) // missing + 1)
        pairs += [(word, dictionary[word].lower()) for word in sample if word.islower()]
    return pairs


def rewrites(language: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    """Each folded word's rules, as `lemmas` reads them. It has none if its stem does as well."""
    spelt = [list(column) for column in zip(*pairs, strict=True)]
    words, lemmas = map(fold, spelt)
    stems = (stem_words(language, column) for column in (words, lemmas))
    rules: dict[str, list[str]] = {}
    for rank, (word, lemma, stem, lemma_stem) in enumerate(zip(words, lemmas, *stems, strict=True)):
        if not word or not lemma or " " in word + lemma:
            continue
        root = sum(takewhile(bool, map(eq, word, lemma)))
        if root >= SHORTEST_ROOT or rank < MOST_IRREGULAR:
            listed, rule = rules.setdefault(word, []), f"{len(word) - root}:{lemma[root:]}"
            if stem != lemma_stem and rule not in listed and len(listed) < 2:
                listed.append(rule)
    if language in ALGORITHMS:
        for lemma in set(lemmas[:MOST_HOMONYMS]):
            if rules.get(lemma):
                rules[lemma].append(UNCHANGED)
    return {
        **{lemma: "" for lemma in lemmas if lemma and " " not in lemma},
        **{word: " ".join(sorted(listed)) for word, listed in rules.items()},
    }


def ripple_down(examples: dict[str, str]) -> dict[str, str]:
    """Suffixes with their rules, such that each example's longest listed suffix has its rule."""
    cuts = {
        rule: max((int(one.partition(":")[0]) for one in rule.split()), default=0)
        for rule in set(examples.values())
    }
    listed = {}
    pending = [("", "", [(WORD_START + word, rule) for word, rule in examples.items()])]
    while pending:
        suffix, rule, group = pending.pop()
        votes = Counter(one for _, one in group)
        fitting = [one for one in votes if cuts[one] <= len(suffix)]
        best = max(fitting, key=votes.__getitem__, default=rule)
        if suffix and votes[best] > votes[rule]:
            listed[suffix] = rule = best
        if votes[rule] < len(group):
            longer = defaultdict(list)
            for example in group:
                longer[example[0][-len(suffix) - 1 :]].append(example)
            pending += [
                (key, rule, members)
                for key, members in longer.items()
                if any(one != rule for _, one in members)
            ]
    return listed


def compound_parts(language: str, ranked: list[str], lemmas: dict[str, str]) -> dict[str, int]:
    """The strings that compounds are made of, with values as `compounds` reads them."""
    excluded = {*fold(stop_words(language)), *AFFIXES[language].split()}
    parts, linked = {}, {}
    ranks = {word: rank for rank, word in enumerate(ranked)}
    ranked = ranked[:MOST_PARTS]
    for rank, (spelt, word) in enumerate(zip(ranked, fold(ranked), strict=True)):
        lemma = lemmas.get(spelt)
        if lemma is None or not word.isalpha() or word in excluded or len(word) < 3:
            continue
        if len(word) == 3 and (rank > MOST_SHORT_PARTS or lemma != spelt):
            continue
        cost = round(4 * math.log2(min(rank, ranks.get(lemma, rank)) + 100))
        parts.setdefault(word, cost << COST_SHIFT)
        if lemma == spelt and rank < MOST_LINKED_PARTS:
            for lost, link in LINKS[language]:
                root = word.removesuffix(lost)
                if word.endswith(lost) and len(root + link) > 3 and root + link not in excluded:
                    linked.setdefault(
                        root + link, (cost + LINK_COST) << COST_SHIFT | NEVER_LAST | len(link)
                    )
    for word in linked.keys() & parts.keys():
        # "Arbeits" is listed as a word, but before another it is the commoner "Arbeit".
        if (linked[word] >> COST_SHIFT) - LINK_COST <= parts[word] >> COST_SHIFT:
            parts[word] |= linked[word] & LINK_MASK
    return without_false_heads(
        linked | parts, dict(zip(fold(lemmas), fold(lemmas.values()), strict=True))
    )


def without_false_heads(parts: dict[str, int], lemmas: dict[str, str]) -> dict[str, int]:
    """A compound inflects as its last part does. Flag the words and last parts that don't."""
    flagged, agreement = dict(parts), defaultdict(list)
    for word, lemma in lemmas.items():
        if len(word) < SHORTEST_COMPOUND:
            continue
        tails = (word[start:] for start in range(3, len(word) - 2))
        heads = [tail for tail in tails if not parts.get(tail, NEVER_LAST) & NEVER_LAST]
        agrees = {head: lemma.endswith((head, lemmas.get(head, head))) for head in heads}
        modified = [head for head in heads if word.removesuffix(head) in parts]
        for head in modified:
            agreement[head].append(agrees[head])
        if modified and not any(agrees.values()):
            flagged[word] = parts.get(word, UNLISTED_COST << COST_SHIFT) | NEVER_SPLIT
    for head, votes in agreement.items():
        if len(votes) >= 3 and sum(votes) < len(votes) / 3:
            flagged[head] |= NEVER_LAST
    return flagged


def learn(language: str, data: Path) -> tuple[dict[str, str], dict[str, int]]:
    ranked = ranked_words(language)
    if language not in LANGUAGES:
        return {}, compound_parts(language, ranked, {word: word for word in ranked})
    pairs = lemma_pairs(language, ranked, data)
    parts = compound_parts(language, ranked, dict(reversed(pairs))) if language in LINKS else {}
    return ripple_down(rewrites(language, pairs)), parts


def write(learnt: dict[str, tuple[dict[str, str], dict[str, int]]]) -> None:
    header: dict[str, dict] = {"lemmas": {}, "parts": {}, "rules": {}}
    tables = []
    for language, (suffixes, parts) in sorted(learnt.items()):
        rules = ["", *(rule for rule, _ in Counter(suffixes.values()).most_common() if rule)]
        numbers = {rule: number for number, rule in enumerate(rules[: 1 << VALUE_BITS])}
        lemmas = {suffix: numbers.get(rule, 0) for suffix, rule in suffixes.items()}
        if lemmas:
            header["rules"][language] = ",".join(numbers)
        for kind, values in ("lemmas", lemmas), ("parts", parts):
            if values:
                table, size = hash_table(values)
                header[kind][language] = [sum(map(len, tables)), size]
                tables.append(table)
    slots = np.concatenate(tables)
    digest = hashlib.sha256(slots.tobytes() + json.dumps(header).encode()).hexdigest()[:16]
    np.save(suffix_tables.SLOTS_PATH, slots)
    text = json.dumps({"digest": digest, **header}, ensure_ascii=False)
    suffix_tables.HEADER_PATH.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    write({language: learn(language, Path(sys.argv[1])) for language in {*LANGUAGES, *LINKS}})
