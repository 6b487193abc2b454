"""Term vectors, in any of Whoosh's formats."""

from collections.abc import Callable, Iterator

from whoosh import analysis, formats

from trigram_index.base.language_codes import UNDETERMINED
from whoosh_trigram.analysis.chain import Chain
from whoosh_trigram.analysis.stock import is_whoosh_content
from whoosh_trigram.codec.values import Vector
from whoosh_trigram.writer.word_fields import unified_words


def vector_of(
    form: formats.Format, value: object, analyzer: Callable[..., Iterator[analysis.Token]]
) -> Vector | None:
    items = form.word_values(value, analyzer, mode="index")
    return sorted((text, weight, data) for text, _, weight, data in items) or None


def word_vector(form: formats.Format, text: str, chain: Chain, language: str) -> Vector | None:
    """That of a tagged field: its terms, but for the stop words of the document's language.

    In English, those are Whoosh's unless the user chose some, so that a ported program gets the
    vectors that it had.
    """
    as_whoosh = language in ("en", UNDETERMINED) and chain.has_shipped_stop_words("en")

    def content(value: str, **options: object) -> Iterator[analysis.Token]:
        words, spans = chain.locate(value, "index")
        terms = unified_words(words.folded)
        if as_whoosh:
            kept = list(map(is_whoosh_content, words.spelt))
        else:
            kept = chain.content(language, words.spelt)
        token = analysis.Token(**options)
        for number, position, span in zip(
            words.numbers.tolist(), words.positions.tolist(), spans.tolist(), strict=True
        ):
            if kept[number]:
                token.text, token.pos = terms[number], position
                token.startchar, token.endchar = span
                yield token

    return vector_of(form, text, content)
