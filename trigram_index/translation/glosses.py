"""A word-by-word translation, to put over a text."""

from collections.abc import Iterable, Iterator

from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import language_code
from trigram_index.language.compounds import compound_parts
from trigram_index.language.detector import Span, default_identifier, language_spans
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.positions import word_spans
from trigram_index.text.scan import scan
from trigram_index.text.stop_words import shipped_stop_words
from trigram_index.text.words import text_words
from trigram_index.translation.dictionary import Entries, Table, english, shown, table

Gloss = list[tuple[int, int, str]]
_LEAST_LIKELY = 0.1  # Below this probability, a meaning is a guess.


def gloss(text: str, into: str = "en", language: str | None = None) -> Gloss:
    """The start, the end and the likeliest meaning of each content word or term of a text.

    Each passage's language is detected unless `language` is given. A word that the dictionary
    lacks has no gloss, nor has text that is in the reader's language already.

    >>> gloss("Die Rechnung für den Klimawandel", language="de")
    [(4, 12, 'bill'), (21, 32, 'climate change')]
    """
    if language:
        return _of_passages(text, [Span(language_code(language), 0, len(text))], into)
    return _of_passages(text, default_identifier().spans(text), into)


def gloss_tagged(text: str, into: str, language: str) -> Gloss:
    """`gloss` for a piece of a document in `language`, which may be too short to show its own."""
    if table(language) is None:
        return gloss(text, into)
    return _of_passages(text, language_spans(text, language), into)


def _of_passages(text: str, passages: Iterable[Span], into: str) -> Gloss:
    if (target := table(language_code(into))) is None:
        raise TrigramError(f"the dictionary lacks the language {into!r}")
    return [
        (start + first, start + last, meaning)
        for code, start, end in passages
        for first, last, meaning in _glosses(text[start:end], code, target)
    ]


def _glosses(text: str, language: str, target: Table) -> Iterator[tuple[int, int, str]]:
    if (source := table(language)) is None or source is target:
        return
    words, stopped = text_words(text), shipped_stop_words(language)
    spans = word_spans(scan([text])).tolist()
    terms = list(source.terms(words))
    # Lone letters side by side are mostly a name or a word that the dictionary lacks.
    lone = {term.first for term in terms if term.stop == term.first + 1 and term.entries}
    lone = {n for n in lone if is_unspaced(words.folded[n][0])}
    for first, stop, entries in terms:
        is_scrap = first in lone and not lone.isdisjoint((first - 1, stop))
        if is_scrap or stopped.issuperset(words.spelt[first:stop]):
            continue
        parts = [entries]
        if not entries and stop == first + 1:
            split = compound_parts(language, words.folded[first:stop], deep=False)[1]
            parts = [source.entries(part, part) for part in split]
        meanings = [_likeliest(source, part, target) for part in parts]
        if not entries and english().exactly(folded := words.folded[first]):  # a loan, or a name
            meanings = [_likeliest(english(), english().entries(folded, folded), target)]
        if meanings and all(meanings):
            yield spans[first][0], spans[stop - 1][1], " ".join(meanings)


def _likeliest(source: Table, entries: Entries, target: Table) -> str:
    """Empty if that is a function word, or a guess."""
    meanings = source.meanings(entries)
    best = max(meanings, key=meanings.__getitem__, default=None)
    if best is None or meanings[best] < _LEAST_LIKELY:
        return ""
    if english().key(best) in shipped_stop_words("en") and english().spelling(best).islower():
        return ""
    found = target.translations({best: 1.0}) or target.translations(meanings)
    return shown(target.spelling(max(found, key=lambda entry: found[entry][1]))) if found else ""
