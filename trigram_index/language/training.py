"""Train a language table from word frequencies.

Each language is a list of words with their probabilities, and a spelling model for the words
that it does not list: a back-off model of letter 5-grams. Such a model is stored as a sum. An
n-gram's weight is what it adds to the log probability that its shorter ending gave, plus the
back-off cost that it charges the next letter. Languages are independent of each other, so one can
be added to a finished table.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.types import Float64s, Int16s, Int64s
from trigram_index.jit.kernels import int64, kernel
from trigram_index.language import table
from trigram_index.language.table import LONGEST_NGRAM, NAT, Cells, Column, LanguageTable, Weights
from trigram_index.text.scan import Scan, scan, word_end
from trigram_index.text.words import mix, words_in

_UNACCENTED_SHARE = 0.03
_SPELLING_WORDS = 100_000
_SPELLING_POWER = 0.25
_DISCOUNT = 0.85
_NGRAMS_PER_ORDER = 12_000
_LISTED_CELLS = 2_450_000
_WIDEST_GAP = 9 * NAT
_COMMON_WORD_WORTH = 0.05
_UNLISTED_LOSS = 5 * NAT
_Buffers = tuple[Int64s, Int16s]  # for `spell`


class Lexicon(NamedTuple):
    """A language's words, commonest first, with probabilities that sum to 1."""

    words: list[str]
    shares: Float64s

    @classmethod
    def of(cls, texts: Iterable[str], weights: Float64s | None = None) -> "Lexicon":
        """From running text or, with a weight for each, from the entries of a word list."""
        numbered = words_in(texts)
        word_weights = None if weights is None else weights[numbered.texts()]
        counts = np.bincount(numbered.numbers, word_weights, len(numbered.spelt))
        usable = [
            number
            for number in np.argsort(-counts, kind="stable").tolist()
            if len(word := numbered.folded[number]) <= table.LONGEST_WORD and min(word) > "9"
        ]
        words = [numbered.spelt[number] for number in usable]
        return cls(words, counts[usable] / counts[usable].sum())

    @classmethod
    def blend(cls, parts: "Iterable[tuple[Lexicon, float]]") -> "Lexicon":
        weighted = list(parts)
        shares = np.concatenate([part.shares * weight for part, weight in weighted])
        return cls.of([word for part, _ in weighted for word in part.words], shares)

    def with_unaccented(self) -> "Lexicon":
        """Allow for people who type without accents."""
        bare = Lexicon(words_in(self.words).folded, self.shares)
        return Lexicon.blend([(self, 1 - _UNACCENTED_SHARE), (bare, _UNACCENTED_SHARE)])

    def unseen_share(self) -> float:
        """How much new text is unlisted: by Zipf's law, a multiple of the rarer half's share."""
        return float(np.clip(2 * self.shares[len(self.shares) // 2 :].sum(), 0.02, 0.7))


def train_language_table(
    texts: Mapping[str, Iterable[str]], base: LanguageTable | None = None
) -> LanguageTable:
    """Train a table for `TableIdentifier` on texts that are grouped by language code.

    With a `base`, the result also has those of its languages that `texts` lacks.
    """
    grouped: dict[str, list[str]] = {}
    for given, examples in texts.items():
        examples = [examples] if isinstance(examples, str) else examples
        grouped.setdefault(language_code(given), []).extend(examples)
    lexicons = {code: Lexicon.of(examples) for code, examples in grouped.items()}
    if not lexicons or UNDETERMINED in lexicons:
        raise TrigramError("training needs texts, each labelled with a language")
    for code, lexicon in lexicons.items():
        if not lexicon.words:
            raise TrigramError(f"the training text for {code!r} has no words")
    trained = build_table(lexicons)
    if base is None:
        return trained
    replaced = [one.name for one in base.columns if one.name.partition("-")[0] in trained.languages]
    return merged_tables(base, trained, replaced)


def build_table(
    lexicons: Mapping[str, Lexicon], priors: Mapping[str, float] | None = None
) -> LanguageTable:
    columns, ngrams, lists = [], [], []
    for number, (name, lexicon) in enumerate(lexicons.items()):
        unseen = lexicon.unseen_share()
        typed = lexicon.with_unaccented()
        keys, weights, ending = _spelling_model(typed)
        ngrams.append(_cells(keys, number, weights * NAT))
        listed = np.maximum(np.log(typed.shares * (1 - unseen)) * NAT - table.WORD_FLOOR, 1)
        lists.append((typed.words, listed))
        novelty = round((np.log(unseen) + ending) * NAT)
        familiarity = round(float(typed.shares @ listed) * (1 - unseen))
        gaps, prior = round(unseen * _UNLISTED_LOSS), round((priors or {}).get(name, 0) * NAT)
        columns.append(Column(name, novelty, familiarity, gaps, prior))
    spelling = LanguageTable.from_cells(columns, Cells.joined(ngrams))
    words, error_rates = [], []
    # `spell` also writes the padding that follows the columns.
    spelt = np.empty(table.MOST_COLUMNS, np.int16)[: len(columns)]
    buffers = np.empty(table.MOST_NGRAMS, np.int64), spelt
    for number, (own, listed) in enumerate(lists):
        keys, rates = np.empty(len(own), np.int64), np.empty(len(own))
        _read_words(spelling.weights, scan(own), number, buffers, keys, rates)
        words.append(_cells(keys, number, listed))
        error_rates.append(rates)
    kept = _worth_listing(Cells.joined(words), np.concatenate(error_rates))
    return LanguageTable.from_cells(columns, Cells.joined([*ngrams, kept]))


def merged_tables(
    base: LanguageTable, added: LanguageTable, replaced: Collection[str] = ()
) -> LanguageTable:
    """The columns of both tables, without those of `base` that are named in `replaced`."""
    stays = np.array([column.name not in replaced for column in base.columns])
    old, new = base.cells(), added.cells()
    old = old.where(stays[old.columns])
    old = old._replace(columns=(np.cumsum(stays) - 1)[old.columns])
    new = new._replace(columns=new.columns + stays.sum())
    columns = [column for column, kept in zip(base.columns, stays, strict=True) if kept]
    return LanguageTable.from_cells([*columns, *added.columns], Cells.joined([old, new]))


def _cells(keys: Int64s, column: int, weights: Float64s) -> Cells:
    rounded = np.clip(np.rint(weights), -127, 127).astype(np.int8)
    return Cells(keys, np.full(len(keys), column, np.int16), rounded).where(rounded != 0)


def _spelling_model(lexicon: Lexicon) -> tuple[Int64s, Float64s, float]:
    """The n-grams' keys, their weights in nats, and the weight of the blank alone."""
    scanned = scan(lexicon.words[:_SPELLING_WORDS])
    size = int(scanned.text_letters[-1])
    grams = np.full((LONGEST_NGRAM, size), -1)
    _ngram_keys(scanned, grams)
    # An unlisted word is spelt like the rare words, so frequency counts for little.
    counts = lexicon.shares[:_SPELLING_WORDS] ** _SPELLING_POWER
    counts = np.repeat(counts / np.median(counts), np.diff(scanned.text_letters))

    predicted = np.ones(size, bool)
    predicted[scanned.text_letters[:-1]] = False
    letters, letter_of = np.unique(grams[0][predicted], return_inverse=True)
    totals = np.bincount(letter_of, counts[predicted])
    unigrams = np.log(totals / totals.sum())
    log_probs = np.zeros(size)
    log_probs[predicted] = unigrams[letter_of]
    blank = grams[0][0]
    floor = np.where(letters == blank, 0, table.UNSEEN_LETTER / NAT)
    parts = [(letters, np.maximum(unigrams - floor, floor))]
    for order in range(1, LONGEST_NGRAM):
        ends = np.flatnonzero(grams[order] >= 0)
        weighted_keys, log_probs[ends] = _next_order(
            grams[order, ends], grams[order - 1, ends - 1], counts[ends], log_probs[ends]
        )
        parts += weighted_keys
    all_keys, all_weights = map(np.concatenate, zip(*parts, strict=True))
    keys, key_of_part = np.unique(all_keys, return_inverse=True)
    weights = np.bincount(key_of_part, all_weights)
    return keys[keys != blank], weights[keys != blank], float(weights[keys == blank][0])


def _next_order(
    grams: Int64s, contexts: Int64s, counts: Float64s, log_probs: Float64s
) -> tuple[list[tuple[Int64s, Float64s]], Float64s]:
    """Add one order to the back-off model, with absolute discounting and pruning.

    The n-grams that most change `log_probs` are kept. Returns the keys and weights of those and of
    their contexts, and the updated `log_probs`.
    """
    keys, firsts, gram_of = np.unique(grams, return_index=True, return_inverse=True)
    uses = np.bincount(gram_of)
    context_keys, context = np.unique(contexts[firsts], return_inverse=True)
    count, shorter = np.bincount(gram_of, counts), np.exp(log_probs[firsts])
    discount = _DISCOUNT * count / uses * np.minimum(1 + np.log(uses), 2.5)
    total = np.bincount(context, count)[context]
    share = (count - discount + np.bincount(context, discount)[context] * shorter) / total
    gain = count * np.abs(np.log(share / shorter))
    kept = np.zeros(len(keys), bool)
    kept[np.argsort(-gain, kind="stable")[:_NGRAMS_PER_ORDER]] = True
    left, left_shorter = (1 - np.bincount(context, p * kept) for p in (share, shorter))
    backoff = np.log(np.maximum(left, 1e-6) / np.maximum(left_shorter, 1e-6))
    backed_off = np.log(shorter) + backoff[context]
    weighted_keys = [(keys[kept], (np.log(share) - backed_off)[kept]), (context_keys, backoff)]
    return weighted_keys, np.where(kept, np.log(share), backed_off)[gram_of]


def _worth_listing(cells: Cells, error_rates: Float64s) -> Cells:
    """Spend the table on words that are common, or that spelling would get wrong.

    A word goes in for all its languages or for none, or the one that listed it would always win.
    """
    _, word = np.unique(cells.keys, return_inverse=True)
    greatest = np.zeros(word.max() + 1, np.int8)
    np.maximum.at(greatest, word, cells.weights)
    near = cells.weights >= greatest[word].astype(int) - _WIDEST_GAP
    leads = cells.weights == greatest[word]
    gains = leads * np.exp(cells.weights / NAT) * (error_rates + _COMMON_WORD_WORTH)
    worth, cost = np.bincount(word, gains), np.bincount(word, near)
    ranked = np.argsort(-worth / np.sqrt(cost), kind="stable")
    chosen = ranked[np.cumsum(cost[ranked]) <= _LISTED_CELLS]
    return cells.where(near & np.isin(word, chosen))


@kernel
def _ngram_keys(scanned: Scan, grams: Int64s) -> None:
    """`grams[n - 1, i]` is the key of the n-gram that ends at letter i, with one word a text."""
    for text in range(len(scanned.text_letters) - 1):
        stop = scanned.text_letters[text + 1]
        for first in range(scanned.text_letters[text], stop):
            state = table.NGRAM_SEED
            for last in range(first, min(first + LONGEST_NGRAM, stop)):
                state = mix(state, scanned.letters[last])
                grams[last - first, last] = table.key_of(state)


@kernel
def _read_words(
    weights: Weights, scanned: Scan, own: int, buffers: _Buffers, keys: Int64s, rates: Float64s
) -> None:
    """Write each word's key, and the chance that its spelling suggests a column but its `own`."""
    ngrams, spelt = buffers
    for word in range(len(keys)):
        start, end = int64(scanned.word_starts[word]), word_end(scanned, word)
        keys[word] = table.word_key(scanned.letters, start, end)
        table.spell(weights, scanned.letters, (start, end), ngrams, spelt)
        odds = 0.0
        for rival in spelt:
            if rival > spelt[own] - _WIDEST_GAP:
                odds += np.exp((rival - spelt[own]) / NAT)
        rates[word] = 1 - 1 / odds
