"""Stop words from a collection's own text."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.parallel import batched
from trigram_index.language.detector import default_identifier
from trigram_index.tagging.tagger import Tagger
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.stop_words import load_stop_words, stop_words_toml
from trigram_index.text.words import spelt_words

FEWEST_DOCUMENTS = 10
_BATCH_CHARACTERS = 1 << 20
_MOST_LIST_BYTES = 1 << 24


def derive_stop_words(
    documents: Iterable[str | Document], share: float = 0.5
) -> dict[str, list[str]]:
    """For each language with at least ten documents, the words in over that share of them.

    >>> derive_stop_words(f"The minister said {n} things today" for n in range(10))
    {'en': ['minister', 'said', 'the', 'things', 'today']}
    """
    if not 0 < share < 1:
        raise TrigramError(f"the share must be between 0 and 1, not {share}")
    sizes, counts = Counter[str](), defaultdict[str, Counter[str]](Counter)
    tagged = Tagger().tag_stream(documents)
    for batch in batched(tagged, lambda pair: len(pair[0].text), _BATCH_CHARACTERS):
        texts = spelt_words(document.text for document, _ in batch)
        for (_, tags), words in zip(batch, texts, strict=True):
            sizes[tags.language] += 1
            counts[tags.language].update(set(words))
    lists = {}
    for code, size in sorted(sizes.items()):
        if size >= FEWEST_DOCUMENTS and code != UNDETERMINED:
            common = (word for word, count in counts[code].items() if count > share * size)
            lists[code] = sorted(word for word in common if not is_unspaced(word[0]))
    return lists


def is_derived_list(path: Path) -> bool:
    """Whether a file holds saved `derive_stop_words` lists, as they were written.

    Rules are TOML lines of the same shape, so that a file loads is not enough.
    """
    if path.stat().st_size > _MOST_LIST_BYTES:
        return False
    try:
        lists = load_stop_words(path)
    except TrigramError:
        return False
    languages = sorted(lists.keys() & default_identifier().languages)
    return path.read_bytes() == stop_words_toml({code: sorted(lists[code]) for code in languages})
