import pickle
from unittest import mock

import pytest
from whoosh import analysis, fields, index, qparser, query, sorting

import trigram_index as ti
import whoosh_trigram as wt
from support import build_index, found, simple_schema, stored
from trigram_index.base.archive import Format
from whoosh_trigram.query.view import view_of

GERMAN = "Die Häuser am Fluss werden verkauft, weil der Pass verloren ist."


def full_chain(tokenizer, **tagging):
    tagged = tokenizer | wt.LanguageFilter() | wt.CategoryFilter(**tagging)
    return tagged | wt.LanguageStopFilter() | wt.LanguageStemFilter()


@pytest.mark.parametrize("tokenizer", [wt.TrigramTokenizer(), analysis.RegexTokenizer()])
def test_the_filters_follow_any_tokenizer(tokenizer):
    chain = full_chain(tokenizer, rules=ti.Rules({"river": "fluss"}))
    for one in (chain, pickle.loads(pickle.dumps(chain))):
        tokens = [token.copy() for token in one(GERMAN, positions=True, chars=True)]
        assert [token.text for token in tokens[:2]] == ["haus", "fluss"]
        assert GERMAN[tokens[0].startchar : tokens[0].endchar] == "Häuser"
        assert {(token.language, *token.categories) for token in tokens} == {("de", "river")}


def test_whooshs_filters_follow_ours():
    chain = wt.TrigramTokenizer() | wt.LanguageStopFilter() | analysis.ReverseTextFilter()
    assert next(chain(GERMAN)).text == "resuäh"


def test_stop_words_are_marked_if_they_are_to_stay():
    tokens = wt.TrigramAnalyzer()("Le thé est dans la tasse", removestops=False)
    assert [token.stopped for token in tokens] == [True, False, True, True, True, False]


def test_a_chain_of_tokens_gives_the_default_fields_terms_and_tags(tmp_path, mail, rules, model):
    texts = {one.id: one.text for one in mail}
    default = build_index(tmp_path / "a", texts, rules=rules, model=model)
    # Whoosh's filters make both halves of the chain go token by token.
    chain = full_chain(wt.TrigramTokenizer() | analysis.PassFilter(), rules=rules, model=model)
    chain |= analysis.StopFilter(stoplist=(), minsize=1)
    custom = build_index(tmp_path / "b", texts, simple_schema(analyzer=chain))
    assert stored(default) == stored(custom)
    with default.reader() as one, custom.reader() as other:
        words = [row for row in one.iter_postings() if b"/" not in row[1].partition(b"\0")[2]]
        assert words == list(other.iter_postings())


class _Shouting(analysis.Filter):
    def __call__(self, tokens):
        for token in tokens:
            token.categories = [*token.categories, *["loud"] * token.text.isupper()]
            yield token


def test_a_users_own_filter_adds_categories(tmp_path):
    chain = analysis.RegexTokenizer() | wt.CategoryFilter() | _Shouting() | wt.LanguageStemFilter()
    ix = build_index(
        tmp_path, {"1": "Die Häuser sind ALT", "2": GERMAN}, simple_schema(analyzer=chain)
    )
    assert found(ix, "category:loud") == {"1"}
    assert found(ix, "Haus") == {"1", "2"}


def test_filters_run_as_written(tmp_path):
    chain = wt.TrigramAnalyzer() | analysis.ReverseTextFilter()
    ix = build_index(tmp_path, {"1": GERMAN}, simple_schema(analyzer=chain))
    with ix.searcher() as searcher:
        forms = view_of(searcher).snapshot.segments[0].forms("body").read()[0].keys.lines()
    assert set(forms) == {token.text for token in chain(GERMAN)}
    assert found(ix, "Haus") == {"1"}
    assert found(ix, "die OR xyz") == set()


class _Housing(analysis.Filter):
    def __call__(self, tokens):
        for token in tokens:
            token.categories = ["housing"] * (token.text == "haus")
            yield token


def test_a_filter_after_the_stems_sees_stems_and_may_tag(tmp_path):
    schema = simple_schema(analyzer=wt.TrigramAnalyzer() | _Housing())
    assert stored(build_index(tmp_path, {"1": GERMAN}, schema))["1"]["category"] == ["housing"]


def test_a_filter_that_joins_stems_is_refused():
    with pytest.raises(ti.TrigramError, match="before the stop and stem"):
        wt.TaggedText(analyzer=wt.TrigramAnalyzer() | analysis.ShingleFilter())


def test_stock_whoosh_searches_filters_and_facets(tmp_path, mail, rules, model):
    ix = build_index(tmp_path, {one.id: one.text for one in mail}, rules=rules, model=model)
    documents = stored(ix).values()
    with index.open_dir(tmp_path).searcher() as searcher:
        facets = {"language": sorting.FieldFacet("language")}
        facets["category"] = sorting.FieldFacet("category", allow_overlap=True)
        results = searcher.search(query.Every(), groupedby=facets, maptype=sorting.Count)
        assert results.groups("language")["fr"] == 12
        assert results.groups("category")["urgent"] == sum(
            "urgent" in d["category"] for d in documents
        )
        parsed = qparser.QueryParser("body", ix.schema).parse("PÄSSE pass*")
        hits = searcher.search(parsed, filter=query.Term("language", "de"))
        assert "Pässe</b>" in hits[0].highlights("body")


def test_whooshs_own_writer_is_refused_with_a_message(tmp_path):
    build_index(tmp_path, {})
    writer = index.open_dir(tmp_path).writer()
    with pytest.raises(ti.TrigramError, match=r"whoosh_trigram\.open_dir"):
        writer.add_document(id="1", body="text")
    writer.cancel()


def test_supplied_tags_are_kept_and_origins_recorded(tmp_path, model):
    text = "I need a tourist visa, and it is urgent."
    documents = {"1": text, "2": {"body": text, "language": "de-DE", "category": "Mine, all"}}
    ix = build_index(tmp_path, documents, rules=ti.Rules({"urgent": "urgent"}), model=model)
    first, second = map(wt.tags_of, stored(ix).values())
    assert (first.language, first.origins) == ("en", {"visa": "model", "urgent": "rule"})
    assert (second.language, second.origins) == ("de", {"Mine, all": "supplied", "urgent": "rule"})
    assert found(ix, 'category:"Mine, all"') == {"2"}


@pytest.mark.parametrize(
    ("analyzer", "upper", "lower"),
    [
        (analysis.RegexTokenizer(), {"1"}, {"2"}),
        (analysis.SpaceSeparatedTokenizer() | analysis.StopFilter(), {"1"}, {"2"}),
        (analysis.RegexTokenizer() | analysis.StemFilter(), {"1", "3"}, {"2"}),
        (analysis.RegexTokenizer() | analysis.LowercaseFilter(), {"1", "2"}, {"1", "2"}),
    ],
)
def test_case_counts_unless_the_analyzer_drops_it(tmp_path, analyzer, upper, lower):
    documents = {"1": "an Apple tree", "2": "an apple tree", "3": "these are the Apples"}
    ix = build_index(tmp_path, documents, simple_schema(analyzer=analyzer))
    assert (found(ix, "Apple"), found(ix, "apple")) == (upper, lower)


def test_the_stems_of_other_languages_keep_their_case(tmp_path):
    schema = simple_schema(analyzer=analysis.RegexTokenizer() | analysis.StemFilter())
    ix = build_index(tmp_path, {"1": GERMAN}, schema)
    assert (found(ix, "Haus"), found(ix, "haus")) == ({"1"}, set())


def test_an_index_from_before_case_counted_finds_what_it_found(tmp_path):
    schema = simple_schema(analyzer=analysis.RegexTokenizer())
    with mock.patch("whoosh_trigram.schema.FORMAT", Format("index", 2)):
        build_index(tmp_path, {"1": "an Apple"}, schema)
    for given in None, schema, None:
        ix = wt.open_dir(tmp_path, schema=given)
        assert found(ix, "apple") == {"1"}
        ix.writer().commit(optimize=True)


def test_a_schema_may_have_no_text(tmp_path):
    ix = wt.create_in(tmp_path, fields.Schema(id=fields.ID(stored=True), body=fields.TEXT))
    for id in "12":
        with ix.writer() as writer:
            writer.add_document(id=id, body=f"plain word{id}", category="mine")
    ix.writer().commit(optimize=True)
    assert found(ix, "word2 category:mine") == {"2"}
    with ix.writer() as writer:
        writer.add_field("title", wt.TaggedText())
        writer.add_document(id="3", title=GERMAN)
    assert found(ix, "title:Haus") == {"3"}
    assert [one["language"] for one in stored(ix).values()] == ["und", "und", "de"]


def test_only_the_index_has_the_companions(tmp_path):
    schema = fields.Schema(body=wt.TaggedText())
    ix = wt.create_in(tmp_path, schema)
    with ix.writer() as writer:
        writer.add_field("title", wt.TaggedText())
        writer.remove_field("body")
    assert schema.names() == schema.copy().names() == ["body"]
    given = wt.open_dir(tmp_path, schema=fields.Schema(note=wt.TaggedText())).schema
    companions = [name for name in given.names() if name.startswith("spellings_")]
    assert companions == ["spellings_note", "spellings_title"]
