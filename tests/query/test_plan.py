"""A query, and the plan that it is bound to."""

import pytest

import whoosh_trigram as wt
from support import build_index
from trigram_index.engine.snapshot import FULL, By
from whoosh_trigram.find.find import select
from whoosh_trigram.query.base import bind
from whoosh_trigram.query.lookups import Alternative, Lookups
from whoosh_trigram.query.view import view_of

TEXTS = "The old house by the garden", "Houses need health care", "A garden for Minh Do"


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    documents = {text: {"body": text, "language": "en"} for text in TEXTS}
    with build_index(tmp_path_factory.mktemp("plan"), documents).searcher() as searcher:
        yield searcher


@pytest.mark.parametrize(
    ("text", "plan"),
    [
        ("old houses -garden", "ALL(WORDS(old/1 houses/2) NOT(WORDS(garden/1)))"),
        ("healthcare OR zebra", "ANY(WORDS(healthcare/1) WORDS(zebra/0))"),
        ('"old house"~2 category:x', 'ALL("old house"~2 category:x)'),
        ("garden language:en", "ALL(REQUIRE(WORDS(garden/1) language:en) language:en)"),
        ("Minh Do", 'PREFER(WORDS(minh/1 do/0) "minh do")'),
        ("old NEAR/3 garden", 'WITHIN("old" "garden")'),
        ("id:a*", "OPAQUE(id:a*)"),
    ],
)
def test_binding(searcher, text, plan):
    q = wt.QueryParser("body", searcher.schema, lenient=True).parse(text)
    assert str(bind(q, view_of(searcher))) == plan


@pytest.mark.parametrize(
    ("text", "plan"),
    [
        ("old hoose", "ALL(WORDS(old/1 house/2))"),
        ("is the old care -minh", "ALL(SOME(is/0 the/1 old/1 care/1) NOT(WORDS(minh/1)))"),
    ],
)
def test_relaxing(searcher, text, plan):
    assert str(select(searcher, text).answer.plan) == plan


@pytest.mark.parametrize(
    ("text", "shown", "words"),
    [
        ("old houses", "body:(old houses)", "old houses"),
        ('"old house"~2^3', 'body:"old house"~2^3.0', "old house"),
        ("old NEAR/3 gard*", '(body:"old") NEAR/3 (body:"gard*")', "old"),
        ("Wi-Fi", '(body:"wi fi" OR body:wifi)', "wi fi wifi"),
        ("北京", "body:北京", "北 京"),
    ],
)
def test_a_query_prints_and_lists_its_terms(searcher, text, shown, words):
    q = wt.QueryParser("body", searcher.schema).parse(text)
    assert (str(q), q.field()) == (shown, "body") and shown in repr(q)
    assert q.all_terms() == {("body", word) for word in words.split()}


def test_a_term_that_is_reached_twice_has_the_higher_weight(searcher):
    index = Lookups(view_of(searcher), "body")
    ways = [Alternative("garden", By.WORD, index.whole, FULL // share) for share in (2, 4)]
    assert index.find(ways).weights.tolist() == index.find(ways[:1]).weights.tolist() != []
