"""A tagged field's words, as the engine's terms and as Whoosh's term vectors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from whoosh import analysis, fields

from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.forms import Tokens, word_key
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.strings import Strings
from trigram_index.jit.kernels import at, fixed_kernel
from trigram_index.text.spellings import unified
from trigram_index.text.words import Words
from whoosh_trigram.analysis.stock import is_whoosh_content
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.writer.drafts import encoded_vector

_Given = tuple[Int32s, Int32s, Int64s, Int32s]
_Tables = tuple[Int32s, Int32s, Int32s, Int64s]


class Run(NamedTuple):
    """Some texts' words, and the number of the variant of each."""

    words: Words
    variants: Int32s


def in_languages(sizes: Int64s, languages: Sequence[str]) -> tuple[list[str], Int32s]:
    """The distinct languages of documents with so many words, and each word's number there."""
    names = sorted(set(languages))
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.repeat(np.array([numbers[one] for one in languages], np.int32), sizes)


def unified_words(folded: list[str]) -> list[str]:
    same = (text := unified(lines := "\n".join(folded))) == lines
    return folded if same else text.split("\n")


def tokens_of(runs: Sequence[Run], names: list[str], column: int = 0, width: int = 1) -> Tokens:
    """Each document has `width` texts in each run, of which one is taken."""
    size = sum(int(np.diff(run.words.text_words)[column::width].sum()) for run in runs)
    numbers, occurrences = np.empty(size, np.int32), np.empty(size, np.int64)
    # For each term: its word, its variant, and the word's term in another variant or -1.
    terms, keys, count, done = np.empty((size, 3), np.int32), list[Strings](), 0, 0
    for words, variants in runs:
        latest, first = np.full(len(words.spelt), -1, np.int32), count
        given = words.numbers, words.positions, words.text_words, variants
        tables = latest, terms, numbers, occurrences
        count, done = _number_terms(given, tables, column, width, count, done)
        lines = list(map(word_key, words.spelt, unified_words(words.folded)))
        keys.append(Strings.of_lines(lines).take(terms[first:count, 0]))
    return Tokens(Terms(Strings.joined(keys), terms[:count, 1].copy(), names), numbers, occurrences)


def only_words(tokens: Tokens) -> Tokens:
    """Without the extra terms, such as the parts of a word."""
    is_kept = np.array(list(map(is_word, tokens.terms.variant_names)), bool)
    return tokens.take(is_kept[tokens.terms.variants][tokens.numbers])


def word_vector(field: fields.FieldType, text: str, language: str) -> bytes:
    """A tagged field's term vector: its words, but for the stop words of the document's language.

    In English, those are Whoosh's unless the user chose some, so that a ported program gets the
    vectors that it had.
    """
    chain = field.analyzer
    words, spans = chain.locate(text, "index")
    if language in ("en", UNDETERMINED) and chain.has_shipped_stop_words("en"):
        kept = list(map(is_whoosh_content, words.spelt))
    else:
        kept = chain.content(language, words.spelt)

    def content(_: str, **options: object) -> Iterator[analysis.Token]:
        token, terms = analysis.Token(**options), unified_words(words.folded)
        uses = words.numbers.tolist(), words.positions.tolist(), spans.tolist()
        for number, position, (start, end) in zip(*uses, strict=True):
            if kept[number]:
                token.text, token.pos = terms[number], position
                token.startchar, token.endchar = start, end
                yield token

    return encoded_vector(field.vector, content, text)


@fixed_kernel
def _number_terms(
    given: _Given, tables: _Tables, column: int, width: int, count: int, done: int
) -> tuple[int, int]:
    """Number each distinct pair of a word and a variant. Returns the counts of terms and tokens."""
    (words, positions, text_words, variants), (latest, terms, numbers, occurrences) = given, tables
    for document in range((len(text_words) - 1) // width):
        text = document * width + column
        for token in range(text_words[text], text_words[text + 1]):
            word, variant = words[at(token)], variants[at(token)]
            term = latest[at(word)]
            while term >= 0 and terms[at(term), 1] != variant:
                term = terms[at(term), 2]
            if term < 0:
                terms[count, 0], terms[count, 1] = word, variant
                terms[count, 2], latest[at(word)] = latest[at(word)], count
                term, count = count, count + 1
            numbers[at(done)] = term
            occurrences[at(done)] = document << POSITION_BITS | positions[at(token)]
            done += 1
    return count, done
