"""Each signal in ranking decides one order here."""

import pytest
from whoosh import highlight, query, scoring

import trigram_index as ti
import whoosh_trigram as wt
from support import build_index

FILLER = "lorem ipsum dolor amet consectetur adipiscing elit tempor " * 8
OTHERS = {f"other{n}": {"body": f"Nothing of note, number {n}", "language": "en"} for n in range(6)}

# The worse document comes first in the index, so it would win a tie. "qqq" is in no document.
ORDERS = {
    "the form as typed": ("en", "houses", "A house stands", "A houses stands"),
    "the accents as typed": ("fr", "côte", "La coté est", "La côte est"),
    "a whole word before a part": ("de", "Haus", "Das Krankenhaus dort", "Das Hauses dort"),
    "a pair in order": ("en", "red wine", "wine cheap red", "cheap red wine"),
    "words a few apart": (
        "en",
        "dog boat",
        f"dog {FILLER} on the boat",
        f"dog on the boat {FILLER}",
    ),
    "words a few apart, in a longer text": (
        "en",
        "dog boat",
        "The dog slept all afternoon while we were fishing on the lake by boat.",
        "The dog on the boat slept all afternoon while we were fishing on the lake.",
    ),
    "a name after a capital": (
        "en",
        "Treasurer Minh Do",
        "Minh Tran is the treasurer",
        f"Our treasurer is Minh Do {FILLER}",
    ),
    "partly: a name": ("en", "Ask Minh Do", "Minh Tran is here", f"Minh Do {FILLER}"),
    "no name in a sentence's start": (
        "en",
        "In Debian configure printer",
        f"In Debian {FILLER} configure {FILLER} printer",
        "Debian: configure a printer",
    ),
    "words in the other order": ("en", "dog boat", f"boat {FILLER} dog", f"boat dog {FILLER}"),
    "a name with a stop word": ("en", "Minh Do", "Minh Tran can do it", f"Minh Do {FILLER}"),
    "partly: the form as typed": ("en", "houses qqq", "A house stands", "A houses stands"),
    "partly: a related word": ("en", "river flooding qqq", "river meadow", "river floodgate"),
    "partly: no gain from a hyphen": ("en", "Wi-Fi canoe", "Wi-Fi here", "A canoe here"),
    "partly: one sentence": (
        "en",
        "castle qqq river",
        f"river {FILLER} castle",
        f"river castle {FILLER}",
    ),
    "partly: one unspaced sentence": (
        "zh",
        "城堡旁边河流",
        "城堡。" + "山" * 120 + "。河流",
        "城堡。河流。" + "山" * 120,
    ),
    "partly: no question word": ("zh", "什么河流最长", "什么山水", "河流山水"),
}


@pytest.mark.parametrize("signal", ORDERS)
def test_a_signal_puts_the_better_document_first(tmp_path, signal):
    language, text, worse, better = ORDERS[signal]
    pair = {"worse": worse, "better": better}
    documents = {name: {"body": body, "language": language} for name, body in pair.items()}
    with build_index(tmp_path, documents | OTHERS).searcher() as searcher:
        hits = wt.find(searcher, text)["hits"]
    assert hits[0]["id"] == "better"
    assert len(hits) == 1 or hits[0]["score"] > hits[1]["score"]


def test_a_title_gains_nothing_by_repeating_a_word(tmp_path):
    stuffed = "Refund refunds refunded refunding"
    text = "We give a refund within thirty days. Ask for the refund at the desk."
    documents = (
        ti.Document("a", "Buy our shoes", stuffed),
        ti.Document("b", "Buy our shoes", "Refund policy for shoes"),
    )
    wt.index_sources(tmp_path / "ix", [*documents, ti.Document("c", text, "Refund policy")])
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        hits = wt.find(searcher, "refund")["hits"]
    assert hits[0]["id"] == "c" and hits[1]["score"] == hits[2]["score"]


def test_a_relaxed_query_still_finds_the_names_of_files(tmp_path):
    (tmp_path / "budget.txt").write_text("The passport costs more this year")
    wt.index_sources(tmp_path / "ix", [tmp_path / "budget.txt"])
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        assert wt.find(searcher, "budget passprot")["relaxed"] == "spelling"
        assert wt.find(searcher, "+budget passport zzqq")["total"] == 1
        assert wt.find(searcher, "budget zzqq")["missing"] == ["zzqq"]


def test_a_stop_word_does_not_lift_other_languages_above_its_own(tmp_path):
    documents = {
        "en": {"body": "Cirque du Soleil played at the airport all night long", "language": "en"},
        "fr": {"body": "Le cirque du soleil", "language": "fr"},
    }
    with build_index(tmp_path, documents | OTHERS).searcher() as searcher:
        hits = searcher.search(wt.QueryParser("body", searcher.schema).parse("cirque du soleil"))
        assert [hit["id"] for hit in hits] == ["fr", "en"]


def test_the_stop_words_of_a_question_find_nothing_in_another_language(tmp_path):
    documents = {
        "en": {"body": "They die in the castle", "language": "en"},
        "de": {"body": "Eine Burg am Fluss", "language": "de"},
    }
    with build_index(tmp_path, documents | OTHERS).searcher() as searcher:
        assert [hit["id"] for hit in wt.find(searcher, "wo ist die Burg qqq")["hits"]] == ["de"]


@pytest.mark.parametrize("text", ["body:[a TO d]", "body:[apple TO café]"])
def test_a_range_is_marked(tmp_path, text):
    with build_index(tmp_path, {"1": "Zero apples in my Café"}).searcher() as searcher:
        [hit] = wt.find(searcher, text)["hits"]
    assert [hit["snippet"][start:end] for start, end in hit["marks"]] == ["apples", "Café"]


@pytest.mark.parametrize("typed", ["München", "munchen"])
def test_matched_terms_keep_their_accents_and_can_be_highlighted(tmp_path, typed):
    text = "Wir fahren nach München"
    with build_index(tmp_path, {"1": text}).searcher() as searcher:
        [hit] = searcher.search(wt.QueryParser("body", searcher.schema).parse(typed), terms=True)
        assert hit.matched_terms() == [("body", "münchen".encode())]
        assert len(searcher.search(query.Term(*hit.matched_terms()[0]))) == 1
        analyzer, whole = searcher.schema["body"].analyzer, highlight.WholeFragmenter()
    for term in "münchen", "munchen":
        marked = highlight.highlight(text, [term], analyzer, whole, highlight.UppercaseFormatter())
        assert marked == "Wir fahren nach MÜNCHEN"


def scores(folder, text, **bodies):
    """Each id starts with its document's language."""
    documents = {name: {"body": body, "language": name[:2]} for name, body in bodies.items()}
    with build_index(folder, documents).searcher() as searcher:
        return {hit["id"]: hit["score"] for hit in wt.find(searcher, text)["hits"]}


def test_numbers_that_begin_alike_are_not_related(tmp_path):
    found = scores(tmp_path, "invoice 12345", en1="invoice 12349", en2="invoice 98765")
    assert found["en1"] == found["en2"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("die qqq", {"en1"}),
        ("canoe or kayak qqq", {"en2", "en3"}),
        ("canoe OR kayak qqq", set()),
        ("+the canoe qqq", {"en2"}),
    ],
)
def test_what_a_partial_match_needs(tmp_path, text, ids):
    bodies = {"de": "Die Burg", "en1": "Plants die", "en2": "The canoe", "en3": "A kayak or canoe"}
    assert scores(tmp_path, text, **bodies).keys() == ids


def test_a_tiebreak_adds_a_share_of_the_other_scores(tmp_path):
    terms = [query.Term("body", "canoe", boost=3), query.Term("body", "paddle")]
    with build_index(tmp_path, {"1": "A canoe and a paddle"}).searcher() as searcher:
        best, other = (searcher.search(term)[0].score for term in terms)
        [hit] = searcher.search(query.DisjunctionMax(terms, tiebreak=0.5))
    assert hit.score == pytest.approx(best + other / 2)


def test_a_weighting_may_have_its_own_idf(tmp_path):
    class Flat(scoring.TF_IDF):
        def idf(self, searcher, fieldname, text):
            return 7

    with build_index(tmp_path, {"1": "A canoe"}).searcher(weighting=Flat) as searcher:
        assert searcher.search(query.Term("body", "canoe"))[0].score == 7
