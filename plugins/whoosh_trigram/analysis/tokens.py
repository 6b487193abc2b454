"""What the tokenizer and the filters do to a stream of Whoosh's tokens.

A tag belongs to a whole text, so these filters read all the tokens before they yield any. After
`TrigramTokenizer` they share its scan; after another tokenizer they scan the tokens' texts.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import groupby

from whoosh.analysis import Token

from trigram_index.base.language_codes import language_code
from trigram_index.language.detector import default_identifier
from trigram_index.language.identifier import Identifier
from trigram_index.tagging.tagger import Tagger
from trigram_index.text.positions import phrase_positions, word_spans
from trigram_index.text.scan import Scan, scan
from trigram_index.text.stemming import search_forms
from trigram_index.text.words import fold, words_of


def tokenize(
    value: str,
    keeporiginal: bool = False,
    start_pos: int = 0,
    start_char: int = 0,
    tokenize: bool = True,
    **options: object,
) -> Iterator[Token]:
    scanned = scan([value])
    token = Token(scan=scanned, **options)
    if tokenize:
        words, spans = words_of(scanned), word_spans(scanned).tolist()
        texts = map(words.spelt.__getitem__, words.numbers.tolist())
        found = list(zip(texts, phrase_positions(scanned).tolist(), spans, strict=True))
    else:
        found = [(value.lower(), 0, [0, len(value)])]
    for text, place, (start, end) in found:
        token.text, token.boost, token.stopped, token.pos = text, 1.0, False, start_pos + place
        token.startchar, token.endchar = start_char + start, start_char + end
        if keeporiginal:
            token.original = value[start:end]
        yield token


def with_language(
    stream: Iterable[Token], identifier: Callable[[], Identifier] = default_identifier
) -> Iterator[Token]:
    tokens = [token.copy() for token in stream]
    if tokens:
        if given := getattr(tokens[0], "language", None):
            language = language_code(given)
        else:
            language = identifier().detect_scanned(_scan_of(tokens))[0].language
        for token in tokens:
            token.language = language
    yield from tokens


def with_categories(stream: Iterable[Token], tagger: Callable[[], Tagger]) -> Iterator[Token]:
    tokens = list(with_language(stream))
    if tokens and not hasattr(tokens[0], "categories"):
        categories = tagger().tag_scanned(_scan_of(tokens), tokens[0].language).categories
        for token in tokens:
            token.categories = categories
    yield from tokens


def without_stop_words(
    stream: Iterable[Token], words: Callable[[str], Container[str]]
) -> Iterator[Token]:
    for token in with_language(stream):
        token.stopped = token.stopped or _lower(token.text) in words(token.language)
        if not (token.stopped and token.removestops):
            yield token


def stemmed(stream: Iterable[Token]) -> Iterator[Token]:
    """Each token's `text` becomes its stem, and its `forms` all that a search compares."""
    for language, group in groupby(with_language(stream), lambda token: token.language):
        tokens = list(group)
        content = [token for token in tokens if not token.stopped]
        spelt = [_lower(token.text) for token in content]
        folded = [word or own for word, own in zip(fold(spelt), spelt, strict=True)]
        for token in content:
            token.forms = []
        forms = search_forms(language, spelt, folded, tokens[0].mode == "query")
        for owner, form in zip(*forms, strict=True):
            content[owner].forms.append(form)
        for token in content:
            token.text = token.forms[0]
        yield from tokens


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()


def _scan_of(tokens: list[Token]) -> Scan:
    return getattr(tokens[0], "scan", None) or scan([" ".join(token.text for token in tokens)])
