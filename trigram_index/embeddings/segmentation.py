"""Words in scripts whose spaces don't mark them, so that words are translated and not syllables.

ICU's dictionaries cut Chinese, Japanese, Thai and their like. They leave many compounds in pieces,
and Vietnamese puts a space after each syllable. So neighbours are also offered in pairs, and a
query's nearest word decides which of those are real.
"""

from itertools import pairwise

from trigram_index.base.errors import missing_extra
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.stop_words import stop_words
from trigram_index.text.unspaced import is_function_word

# By language, the most letters in a pair that may be one word.
_LONGEST_PAIR = {"zh": 3, "ja": 3, "ko": 0, "th": 10, "lo": 10, "km": 10, "my": 10, "vi": 16}
_LONGEST_WORD = 32


def is_segmented(language: str) -> bool:
    return language in _LONGEST_PAIR


def cut(run: str) -> list[str]:
    """A run of unspaced letters, or of syllables with spaces, in its shortest words."""
    if not is_unspaced(run[0]):
        return run.split()
    with missing_extra("vectors"):
        from icu4py.breakers import WordBreaker

    # The scan takes the Thai and Lao vowel "am" apart, and ICU's dictionaries have it whole.
    composed = run.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    return [word for word in WordBreaker(composed, "und") if word.strip()]


def joined(first: str, second: str) -> str:
    return first + ("" if is_unspaced(first[0]) else " ") + second


def pair_of(language: str, first: str, second: str) -> str:
    """Two neighbours as one word, or nothing if they can't be one."""
    pair = joined(first, second) if first and second else ""
    return pair if len(pair) <= _LONGEST_PAIR.get(language, 0) else ""


def words_in(language: str, run: str) -> list[str]:
    """All that may be a content word in a run."""
    stopped = stop_words(language)
    words = ["" if is_function_word(word) else word for word in (cut(run) if run else ())]
    pairs = (pair_of(language, *two) for two in pairwise(words) if not stopped.issuperset(two))
    return [word for word in (*words, *pairs) if word not in stopped and is_worth_a_vector(word)]


def is_worth_a_vector(word: str) -> bool:
    """A number, a code or a lone letter of an alphabet has no translation."""
    if not word or len(word) > _LONGEST_WORD or any(map(str.isdigit, word)):
        return False
    return len(word) > 1 or (is_unspaced(word) and word >= "\u3400")
