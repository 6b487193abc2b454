"""A query, and the plan that it is bound to."""

import pytest

import whoosh_trigram as wt
from support import build_index
from whoosh_trigram.find.find import select
from whoosh_trigram.query.base import bind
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
