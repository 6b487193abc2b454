"""What the command and the page say about searching across languages."""

from collections.abc import Mapping
from typing import Any

from whoosh.searching import Searcher

from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.translation.dictionary import translate
from whoosh_trigram.parser.parser import QueryParser
from whoosh_trigram.query.candidates import ANY_LANGUAGE
from whoosh_trigram.query.translation import Translating
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import AllWords
from whoosh_trigram.schema import LANGUAGE, tagged_fields
from whoosh_trigram.settings import is_cross_language

_FEW_HITS = 10
# A few documents in another language, perhaps wrongly detected, don't make an index mixed.
_LEAST_SHARE_MISSED = 0.1


def could_find_more(searcher: Searcher, text: str, results: Mapping[str, Any]) -> bool:
    """Whether plain words found little in a mixed index that doesn't translate by default."""
    found = {} if results.get("relaxed") else results["facets"].get(LANGUAGE, {})
    if sum(found.values()) >= _FEW_HITS or is_cross_language(searcher.schema):
        return False
    if not has_plain_words(searcher, text):
        return False
    view = view_of(searcher)
    sizes = view.cached(View.label_counts, view.tag_fields.language) | {UNDETERMINED: 0}
    missed = sum(size for code, size in sizes.items() if code not in found)
    foreign = sum(sizes.values()) - max(sizes.values(), default=0)
    return min(missed, foreign) > _LEAST_SHARE_MISSED * sum(sizes.values())


def has_plain_words(searcher: Searcher, text: str) -> bool:
    """Whether a query has anything that a search across languages would translate."""
    schema = searcher.schema
    q = QueryParser(tagged_fields(schema), schema, lenient=True, cross_language=True).parse(text)
    has_letters = any(map(str.isalpha, text))
    leaves = q.child.leaves() if has_letters and isinstance(q, Translating) else ()
    parts = (part for one in leaves for part in (one.words if isinstance(one, AllWords) else [one]))
    return any(getattr(part, "translatable", False) for part in parts)


def translated_back(word: str, language: str, query_language: str | None) -> list[str]:
    """What a translation means in the query's language."""
    is_foreign = language not in (query_language, ANY_LANGUAGE)
    return translate(word, language, query_language) if query_language and is_foreign else []


def typed_words(document: Mapping[str, Any]) -> dict[str, str]:
    """The typed word for each marked text that doesn't already read the same.

    >>> typed_words({"translated": {"Reisepass": "passport", "Visa": "visa"}})
    {'Reisepass': 'passport'}
    """
    translated = document.get("translated", {})
    return {text: word for text, word in translated.items() if text.casefold() != word.casefold()}


def best_of_each(word: str, by_language: Mapping[str, list[str]]) -> list[tuple[str, str]]:
    """For a short list: each language's first translation that is neither listed yet nor the word.

    >>> best_of_each("visa", {"de": ["Visa", "Visum"], "nl": ["visum"], "fr": ["visa"]})
    [('de', 'Visum')]
    """
    seen, best = {word.casefold()}, []
    for code, words in by_language.items():
        if new := next((one for one in words if one.casefold() not in seen), None):
            seen.add(new.casefold())
            best.append((code, new))
    return best
