"""What the parser mends and says, and how it works with a program's own plugins."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whoosh import fields, qparser, query
from whoosh.filedb.filestore import RamStorage

import whoosh_trigram as wt

DOCUMENTS = {
    "fee": ("The visa fee is paid with an apple from the creole market.", "food", 10),
    "trip": ("You need a visa for the trip, and the fee for it comes later.", "travel", 40),
    "form": ("Fill in the visa form and send it by e-mail to the office.", "it", 70),
    "zh": ("我的护照已经过期了，需要去大使馆办理新的护照。", "travel", 90),
}


@pytest.fixture(scope="module")
def ix():
    schema = fields.Schema(
        id=fields.ID(stored=True), body=wt.TaggedText(), tags=fields.KEYWORD, n=fields.NUMERIC
    )
    ix = wt.create_in(RamStorage(), schema)
    with ix.writer() as writer:
        for name, (body, tags, n) in DOCUMENTS.items():
            writer.add_document(id=name, body=body, tags=tags, n=n)
    return ix


def parser_of(ix, plugin=None, names="body", **options):
    parser = wt.QueryParser(names, ix, **options)
    parser.add_plugins([plugin] if plugin else [])
    return parser


def found(ix, text, *arguments, **options):
    q = parser_of(ix, *arguments, **options).parse(text)
    with ix.searcher() as searcher:
        return " ".join(sorted(hit["id"] for hit in searcher.search(q)))


both_ways = pytest.mark.parametrize("plugin", [None, qparser.RegexPlugin()], ids=["own", "plugins"])


@both_ways
@pytest.mark.parametrize(
    ("text", "ids", "note"),
    [
        ("visa -(fee OR trip", "form", "The bracket at column 7 is never closed"),
        ("visa -(apple OR (trip fee", "form", "The bracket at column"),
        ('visa -"visa fee', "form trip", "The quote at column 7 is never closed"),
        ("OR form", "", "OR at column 1 needs a term before it"),
        ("form NEAR/x visa", "", "needs a distance"),
        ("visa NEAR/2 tags:it", "form", "read as AND"),
        ("n:visa", "", "read as words"),
    ],
)
def test_what_is_mended_is_said_and_strict_reading_refuses_it(ix, plugin, text, ids, note):
    assert found(ix, text, plugin, lenient=True) == ids
    assert note in parser_of(ix, plugin, lenient=True).read(text).notes[0]
    with pytest.raises(wt.QueryError):
        parser_of(ix, plugin).parse(text)


@both_ways
@pytest.mark.parametrize("text", ["apple (", "apple &", "apple ) ?", '" apple', "apple - :("])
def test_a_stray_mark_is_no_keyword_and_needs_no_note(ix, plugin, text):
    assert found(ix, text, plugin, ["body", "tags"], lenient=True) == "fee"
    assert not parser_of(ix, plugin, lenient=True).read(text).notes


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(("text", "ids"), [("it", "form"), ("it OR food", "fee form")])
def test_a_stop_word_finds_a_keyword(ix, text, ids, lenient):
    assert found(ix, text, None, ["body", "tags"], lenient=lenient) == ids
    assert "form" not in found(ix, text, None, ["body", "tags"], lenient=lenient, languages=["de"])


@both_ways
@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(
    ("text", "ids"),
    [
        *((marks, "") for marks in ["*&*", "*-*", "*/*", "&*", '"*-*"']),
        ("*-mail", "form"),
        ("n:([0 TO 20] OR [60 TO *])", "fee form zh"),
        ("n:[* TO 40}", "fee"),
        ("visa NEAR/1 (fee OR form)", "fee form"),
    ],
)
def test_patterns_ranges_and_near(ix, plugin, lenient, text, ids):
    assert found(ix, text, plugin, lenient=lenient) == ids


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize("text", ["护照过期了怎么办", "请问，2024年在哪里办理护照？"])
def test_any_word_of_an_unspaced_question_is_enough_in_an_or_group(ix, text, lenient):
    assert found(ix, text, lenient=lenient, group=qparser.OrGroup) == "zh"


def as_regex(node):
    return qparser.RegexPlugin.RegexNode(node.text)


@pytest.mark.parametrize(
    ("plugin", "text", "ids"),
    [
        (qparser.RegexPlugin(), 'r"creo.e"', "fee"),
        (qparser.RegexPlugin(), 'visa? -r"(creo|offi)[lc]e"', "trip"),
        (qparser.PseudoFieldPlugin({"re": as_regex}), "re:creo.e", "fee"),
        (qparser.FieldAliasPlugin({"tags": ["tag"]}), "tag:(travel or food) visa", "fee trip"),
        (qparser.GtLtPlugin(), "n:>50 visa", "form"),
    ],
)
def test_a_lenient_parsers_plugins_see_the_typed_text(ix, plugin, text, ids):
    assert found(ix, text, plugin, lenient=True) == ids


def test_the_operators_that_were_typed(ix):
    read = parser_of(ix, lenient=True).read
    assert read('a OR b ANDNOT "c AND d" NOT e').operators == {"OR", "ANDNOT"}
    assert not read("invoice or receipt AND").operators


PIECES = [*"()\"'*?~^:-[] ", "visa", "n:", "护照", "2", " OR ", " NOT ", " NEAR/2 ", " TO ", " or "]


@both_ways
@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_lenient_parser_reads_any_text(ix, plugin, text):
    assert isinstance(parser_of(ix, plugin, lenient=True).parse(text), query.Query)
