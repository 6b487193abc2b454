"""Finding given words in a scan, and numbering its words, against plain Python."""

from hypothesis import given
from hypothesis import strategies as st

from trigram_index.text.positions import word_spans
from trigram_index.text.scan import scan
from trigram_index.text.word_search import find_words, joined_spans
from trigram_index.text.words import spelt_words, text_words

TEXTS = st.lists(st.text("aAéÉßsа北京 -\n½", max_size=30), min_size=1, max_size=4)


@given(TEXTS, st.data())
def test_each_use_of_the_words_is_found(texts, data):
    words = sorted({word for text in texts for word in text_words(text).spelt})
    wanted = data.draw(st.lists(st.sampled_from([*words, "absent"]), unique=True))
    expected = [
        [number, wanted.index(word), position, *span]
        for number, text in enumerate(texts)
        for word, _, position, span in zip(
            *text_words(text), word_spans(scan([text])).tolist(), strict=True
        )
        if word in wanted
    ]
    rows = find_words(scan(texts), wanted)
    assert rows.tolist() == expected
    spans = joined_spans(rows[::-1].copy()).tolist()
    marked = {(row[0], offset) for row in expected for offset in range(*row[3:])}
    assert {(text, n) for text, start, end in spans for n in range(start, end)} == marked
    assert all((text, end) not in marked for text, _, end in spans)


@given(st.lists(st.tuples(st.sampled_from([1, 7, 8, 15, 16, 17, 40]), st.integers(0, 39))))
def test_words_that_differ_in_one_accent_have_their_own_numbers(shapes):
    """They have the same symbols, which is most of what their hash reads."""
    words = ["".join("é" if n == place else "e" for n in range(size)) for size, place in shapes]
    assert spelt_words([" ".join(words * 2)]) == [words * 2]
