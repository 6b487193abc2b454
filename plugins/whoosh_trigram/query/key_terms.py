"""Whoosh's key terms, on which `more_like_this` rests, for a field that holds stop words too."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from whoosh import classify, searching

from trigram_index.base.errors import TrigramError
from trigram_index.language.detector import detect
from whoosh_trigram.schema import LANGUAGE


def stored_texts(
    searcher: searching.Searcher, numbers: Iterable[int], field: str
) -> list[tuple[str, str | None]]:
    if not searcher.schema[field].stored:
        raise TrigramError(f"key terms need the text, and the field {field!r} is not stored")
    return [(own.get(field, ""), own[LANGUAGE]) for own in map(searcher.stored_fields, numbers)]


def key_terms(
    searcher: searching.Searcher,
    field: str,
    texts: Iterable[tuple[str, str | None]],
    numterms: int = 5,
    model: Any = classify.Bo1Model,
    normalize: bool = True,
) -> list[tuple[str, float]]:
    """From texts, each with its language if that is known."""
    chain, expander = (
        searcher.schema[field].analyzer,
        classify.Expander(searcher.reader(), field, model),
    )
    for text, language in texts:
        words = chain.locate(text, "index").words
        stop_words = chain.stop_words(language or detect(text).language)
        content = (n for n in words.numbers.tolist() if words.spelt[n] not in stop_words)
        expander.add(Counter(map(words.folded.__getitem__, content)).items())
    terms: list[tuple[str, float]] = expander.expanded_terms(numterms, normalize)
    return terms
