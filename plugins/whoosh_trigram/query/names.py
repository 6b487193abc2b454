"""Finding how an index spells a name, in any script. It is all done at query time."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import UInt32s
from trigram_index.engine.budget import spend
from trigram_index.engine.forms import split_keys, word_key
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.snapshot import FULL, By
from trigram_index.engine.strings import NEWLINE
from trigram_index.engine.term_sets import TermSet
from trigram_index.translation.dictionary import table
from trigram_index.translation.sounds import (
    UNBOUNDED,
    Candidates,
    Name,
    Script,
    code_points,
    sounds,
)
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.query.lookups import folded_whole
from whoosh_trigram.query.view import View

# Of a script without spaces, only the newest documents are read, up to so many letters.
MOST_LETTERS = 1_000_000
_MOST_SPELLINGS = 8  # in one language
# All the rest are in nats. A match must score this, and more among more candidates.
_LEAST_SCORE, _PER_LOG_CANDIDATE = 3.25, 0.5
_UNBOUNDED_MATCH = 1.0  # Any piece of a sentence is a candidate.
_MARGIN = 3.0  # behind the best in its language
_SAME_SPELLING = 5.0  # the least by which the name's own letters pass
_ORDINARY_WORD = 2.5  # A cost and no veto, since a name may share a word's stem: Trumpovi.
_OTHER_LATIN_SPELLING = 1.0  # Most names are the same in all languages with Latin letters.
_PROCLITIC = 0.75
# Of a learnt ending's cost; and for each letter, in a language with no list of endings.
_ENDING_SHARE, _UNLISTED_ENDING_LETTER = 0.3, 1.5


class _Spelling(NamedTuple):
    surplus: float  # by how much it passes
    likeness: float  # the same, without what its ending costs
    spelt: str


def sound_alikes(
    view: View, field: str, name: str, languages: Collection[str]
) -> Iterator[tuple[str, str, float]]:
    """A lower-case name's spellings in the live documents, each after its language.

    Each has a weight from a half to 1.
    """
    asked = Name(name)
    if asked.script == Script.NONE:
        return
    for language in sorted(view.cached(_candidates, field).keys() & set(languages)):
        spellings = [
            spelling
            for candidates in view.cached(_candidates, field)[language]
            for spelling in _spellings(asked, candidates, language)
            if candidates.script.is_unspaced or _is_live(view, field, language, spelling.spelt)
        ]
        if any(one.spelt == name for one in spellings):  # Then Linux is no spelling of Linus.
            spellings = [one for one in spellings if name in one.spelt or _is_foreign(one, asked)]
        least = max((one.likeness for one in spellings), default=0) - _MARGIN
        best = {one.spelt: one.surplus for one in sorted(spellings) if one.likeness >= least}
        for spelt in sorted(best, key=best.__getitem__, reverse=True)[:_MOST_SPELLINGS]:
            yield language, spelt, 1 / (1 + math.exp(-best[spelt]))


def _spellings(name: Name, candidates: Candidates, language: str) -> Iterator[_Spelling]:
    spend(len(candidates.starts))
    least = _LEAST_SCORE + _PER_LOG_CANDIDATE * math.log(len(candidates.starts))
    if candidates.script in UNBOUNDED:
        least += _UNBOUNDED_MATCH
    if name.script == candidates.script == Script.LATIN:
        least += _OTHER_LATIN_SPELLING
    text, dictionary = candidates.text, table(language)
    # A short name scores little even in its own letters.
    floor = min(least, name.own_score) if name.script == candidates.script else least
    scores: dict[tuple[str, str, str], float] = {}
    for start, stop, score in name.matches(candidates, floor):
        first, end = candidates.word_around(start, stop)
        scores[text[first:start], text[start:stop], text[stop:end]] = score
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    for rank, (proclitic, stem, ending) in enumerate(ranked):
        # A good match with a letter more or less is still fairly good.
        better = (one for _, one, _ in ranked[:rank])
        if candidates.script in UNBOUNDED and any(stem in one or one in stem for one in better):
            continue
        score = scores[proclitic, stem, ending]
        likeness = max(score - least, _SAME_SPELLING) if stem == name.word else score - least
        cost = _PROCLITIC * len(proclitic) + _ending_cost(ending, language)
        if likeness >= cost:
            spelt = stem if candidates.script.is_unspaced else proclitic + stem + ending
            if dictionary and dictionary.is_ordinary(spelt, folded_whole(spelt)):
                likeness -= _ORDINARY_WORD
            if likeness >= cost:
                yield _Spelling(likeness - cost, likeness, spelt)


def _is_foreign(spelling: _Spelling, name: Name) -> bool:
    return bool(sounds().scripts[code_points(spelling.spelt)[0]] != name.script)


def _ending_cost(ending: str, language: str) -> float:
    if not ending or (costs := sounds().endings.get(language)) is None:
        return _UNLISTED_ENDING_LETTER * len(ending)
    return _ENDING_SHARE * costs.get(ending, math.inf)


def _is_live(view: View, field: str, language: str, spelt: str) -> bool:
    if not view.snapshot.has_deleted:
        return True
    lexicons, key = view.snapshot.terms(field), word_key(spelt, folded_whole(spelt)).encode()
    return view.snapshot.has_any(lexicons.find({key + By.KEY: FULL * lexicons.mask([language])}))


def _candidates(view: View, field: str) -> dict[str, list[Candidates]]:
    """Each language's words in each script, or its runs of letters where each is a term."""
    lines = defaultdict[tuple[str, Script], list[str]](list)
    letters = defaultdict[tuple[str, Script], list[tuple[TermSet, UInt32s]]](list)
    for terms, found in view.snapshot.terms(field).ranges(b"", None):
        spellings = split_keys(terms.keys)[0]
        codes = code_points(spellings.text())
        firsts = codes[np.append(True, codes[:-1] == NEWLINE)]
        groups = terms.variants * len(Script) + sounds().scripts[firsts]
        for group in np.unique(groups).tolist():
            language = terms.variant_names[group // len(Script)]
            script = Script(group % len(Script))
            is_kanji = (language, script) == ("ja", Script.HAN)  # Only Mandarin readings are known.
            if is_word(language) and script != Script.NONE and not is_kanji:
                rows = np.flatnonzero(groups == group)
                if script.is_unspaced:
                    letters[language, script].append((found.take(rows), firsts[rows]))
                else:
                    lines[language, script].append(spellings.take(rows).text())
    for key, parts in letters.items():
        lines[key].append(_runs(view, parts))
    by_language = defaultdict[str, list[Candidates]](list)
    for (language, script), texts in lines.items():
        if len((candidates := Candidates.of("".join(texts), script)).starts):
            by_language[language].append(candidates)
    return by_language


def _runs(view: View, parts: list[tuple[TermSet, UInt32s]]) -> str:
    """The distinct runs of some letters in live documents, a line each, from their positions."""
    terms = TermSet.joined([terms for terms, _ in parts])
    documents, frequencies, _, _ = view.snapshot.counts(terms)
    newest = documents[frequencies[::-1].cumsum()[::-1] - frequencies < MOST_LETTERS]
    if not len(newest):
        return ""
    starts, occurrences = terms.inverted(newest.astype(np.int64) << POSITION_BITS)
    order = occurrences.argsort()[-MOST_LETTERS:]
    letters = np.concatenate([letters for _, letters in parts]).repeat(np.diff(starts))[order]
    letters = np.insert(letters, np.flatnonzero(np.diff(occurrences[order]) != 1) + 1, NEWLINE)
    return "\n".join(sorted(set(letters.astype("<u4").tobytes().decode("utf-32-le").split("\n"))))
