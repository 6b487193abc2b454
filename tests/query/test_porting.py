"""The same calls on stock Whoosh and on the plugin give the same answers."""

from datetime import datetime
from typing import NamedTuple

import pytest
from whoosh import analysis, collectors, fields, highlight, idsets, index, qparser, query, sorting

import whoosh_trigram as wt

DOCUMENTS = [
    ("1", "River houses", "The houses stand by the river and the old café", "red blue", "urgent"),
    ("2", "Trains", "A train is running past our house this morning", "blue", "later"),
    ("a(b", "Cats", "The cat and the car are both in the garden", "green", "urgent"),
    ('say "x', "Rivers", "We walked along the rivers to see the trains", "red", "later"),
]


class Side(NamedTuple):
    searcher: object
    module: object

    def parse(self, text, names="body", **options):
        make = self.module.QueryParser if isinstance(names, str) else self.module.MultifieldParser
        return make(names, schema=self.searcher.schema, **options).parse(text)

    def ranked(self, q, **options):
        return [hit["id"] for hit in self.searcher.search(q, **options)]

    def found(self, q, **options):
        return set(self.ranked(q, **options))


def schema(text, **more):
    return fields.Schema(
        id=fields.ID(stored=True),
        title=text(),
        body=text(),
        tags=fields.KEYWORD(scorable=True),
        n=fields.NUMERIC,
        day=fields.DATETIME,
        **more,
    )


@pytest.fixture(scope="module", params=[1, 2], ids=["one segment", "two segments"])
def sides(request, tmp_path_factory):
    analyzer = analysis.StemmingAnalyzer()
    stock = schema(lambda: fields.TEXT(analyzer, stored=True), category=fields.KEYWORD)
    indexes = (
        index.create_in(tmp_path_factory.mktemp("stock"), stock),
        wt.create_in(tmp_path_factory.mktemp("ours"), schema(lambda: wt.TaggedText(stored=True))),
    )
    for ix in indexes:
        for first in range(request.param):
            writer = ix.writer()
            for n, row in list(enumerate(DOCUMENTS, 1))[first :: request.param]:
                values = dict(zip(["id", "title", "body", "tags", "category"], row, strict=True))
                writer.add_document(n=n, day=datetime(2020, 1, n), **values)
            writer.commit(merge=False)
    with indexes[0].searcher() as theirs, indexes[1].searcher() as ours:
        yield Side(theirs, qparser), Side(ours, wt)


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(
    ("text", "names", "ids"),
    [
        ('id:"1"', "body", {"1"}),
        ('tags:"blue"', "body", {"1", "2"}),
        ('n:"2"', "body", {"2"}),
        ('"blue"', ["body", "tags", "id"], {"1", "2"}),
        ("id:'a(b'", "body", {"a(b"}),
        ("id:'say \"x'", "body", {'say "x'}),
        ("'(garden' cat", "body", {"a(b"}),
        ("'garden)'", "body", {"a(b"}),
        ("id:['a(' TO 'a)']", "body", {"a(b"}),
        ("day:'2020 01 02'", "body", {"2"}),
        ("gard*", ["body", "n", "day"], {"a(b"}),
        ("g?rden", ["body", "n"], {"a(b"}),
        ("garden", ["body", "n", "day"], {"a(b"}),
        ("2", ["body", "n"], {"2"}),
        ("[2 TO 3]", ["body", "n"], {"2", "a(b"}),
        ("the garden", ["title", "body"], {"a(b"}),
        ("id:[1 TO 1]", "body", {"1"}),
        ("id:1", "absent", {"1"}),
    ],
)
def test_parsed_queries(sides, text, names, ids, lenient):
    stock, ours = sides
    assert stock.found(stock.parse(text, names)) == ids
    assert ours.found(ours.parse(text, names, lenient=lenient)) == ids


@pytest.mark.parametrize(
    ("q", "ids"),
    [
        (query.Term("body", "café"), {"1"}),
        (query.Prefix("body", "café"), {"1"}),
        (query.Wildcard("body", "c?fé"), {"1"}),
        (query.Phrase("body", ["old", "café"]), {"1"}),
        (query.FuzzyTerm("body", "gardn"), {"a(b"}),
        (query.FuzzyTerm("body", "cofé"), {"1"}),
        (query.FuzzyTerm("tags", "gren"), {"a(b"}),
        (query.FuzzyTerm("category", "urgnt"), {"1", "a(b"}),
        (query.Term("body", "cat++"), set()),
        (query.Wildcard("body", "ca[rb]*"), {"a(b"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_query_objects(sides, q, ids):
    assert [side.found(q) for side in sides] == [ids, ids]
    ours = sides[1]
    assert ours.found(q, terms=True) == ids
    if q.field() == "body":
        assert all("</b>" in hit.highlights("body") for hit in ours.searcher.search(q))


def test_fuzzy_words_in_fields_that_are_not_tagged(sides):
    ours = sides[1]
    assert ours.found(ours.parse("category:urgnt~")) == {"1", "a(b"}
    assert ours.found(ours.parse("gren~", ["body", "tags", "n"])) == {"a(b"}


def test_quoted_keywords_are_all_needed(sides):
    ours = sides[1]
    assert ours.found(ours.parse('tags:"blue red"', group=qparser.OrGroup)) == {"1"}


def test_a_word_that_no_default_field_can_hold(sides):
    ours = sides[1]
    assert not ours.found(ours.parse("garden id:1", ["n", "day"]))
    assert not ours.found(ours.parse("garden", "n", lenient=True))
    with pytest.raises(wt.QueryError, match="number"):
        ours.parse("n:garden")
    with pytest.raises(wt.QueryError, match="no field 'absent'"):
        ours.parse("garden", "absent")


def test_the_multifield_plugin(sides):
    for side in sides:
        parser = side.module.QueryParser(None, side.searcher.schema)
        parser.add_plugin(qparser.MultifieldPlugin(["title", "body"], {"title": 9}))
        assert side.ranked(parser.parse("the trains"))[0] == "2"


def test_a_parser_with_no_schema_is_whooshs():
    text = 'a:b "c d"~2 (e* OR'
    assert wt.QueryParser("f", None).parse(text) == qparser.QueryParser("f", None).parse(text)
    with pytest.raises(TypeError, match="index or a schema"):
        wt.QueryParser("f")


def test_a_scaled_or_rewards_more_of_the_words(sides):
    for side in sides:
        text = "tags:green^1.2 river house"
        q = side.parse(text, group=qparser.OrGroup.factory(2.9))
        assert q.scale == 2.9
        assert side.ranked(q)[0] == "1"
    ours = sides[1]
    assert ours.ranked(ours.parse("garden^9 river house", group=qparser.OrGroup))[0] == "a(b"
    scaled = ours.parse("garden^9 river house", group=qparser.OrGroup.factory(2.9))
    assert ours.ranked(scaled)[0] == "1"


def test_a_filter_that_only_answers_in(sides):
    class Permitted(idsets.DocIdSet):
        def __contains__(self, number):
            return number == 0

        def __bool__(self):
            return True

    for side in sides:
        assert side.found(side.parse("house"), filter=Permitted()) == {"1"}
        assert side.found(side.parse("house"), mask=Permitted()) == {"2"}
    ours = sides[1]
    assert not ours.found(ours.parse("house"), filter=set())


@pytest.mark.parametrize(
    "text", ["train", "cats garden", "gard*", "riv* OR blue", '"old café"', "blue house", "2"]
)
def test_matched_terms_name_the_fields_that_have_the_word(sides, text):
    def matched(side):
        results = side.searcher.search(side.parse(text, ["title", "body", "tags", "n"]), terms=True)
        return {hit["id"]: {field for field, _ in hit.matched_terms()} for hit in results}

    stock, ours = sides
    if '"' in text:  # Stock Whoosh refuses a phrase over a field with no positions.
        assert matched(ours) == {"1": {"body"}}
    else:
        assert matched(ours) == matched(stock) != {}


def test_matched_terms_are_the_documents_words(sides):
    for side in sides:
        results = side.searcher.search(side.parse("ca?"), terms=True)
        assert results.matched_terms() == {("body", b"cat"), ("body", b"car")}
    ours = sides[1]
    results = ours.searcher.search(ours.parse("house"), terms=True)
    assert {hit["id"]: hit.matched_terms() for hit in results} == {
        "1": [("body", b"houses")],
        "2": [("body", b"house")],
    }


@pytest.mark.parametrize(("word", "prefix"), [("ca", 2), ("c", 1), ("ol", 1)])
def test_suggestions_for_short_words(sides, word, prefix):
    stock, ours = (set(side.searcher.suggest("body", word, 20, 2, prefix)) for side in sides)
    assert stock
    assert ours >= stock


@pytest.mark.parametrize("terms", [False, True])
def test_highlights_through_a_collector(sides, terms):
    for side in sides:
        collector = collectors.TimeLimitCollector(side.searcher.collector(terms=terms), 60, False)
        side.searcher.search_with_collector(side.parse("walking"), collector)
        assert ">walked</b>" in collector.results()[0].highlights("body")


def test_whooshs_highlight_function(sides):
    for side in sides:
        results = side.searcher.search(side.parse("house river"), terms=True)
        for terms in results.query_terms(), results[0].matched_terms():
            marked = highlight.highlight(
                results[0]["body"],
                [word.decode() for _, word in terms],
                side.searcher.schema["body"].analyzer,
                highlight.WholeFragmenter(),
                highlight.UppercaseFormatter(),
            )
            assert marked == "The HOUSES stand by the RIVER and the old café"


def test_a_sortable_tagged_field_keeps_its_text(tmp_path):
    ix = wt.create_in(tmp_path, fields.Schema(body=wt.TaggedText(sortable=True)))
    with ix.writer() as writer:
        writer.add_document(body="Café")
    with ix.reader() as reader:
        assert reader.column_reader("body")[0] == "Café"


@pytest.mark.parametrize(
    ("q", "count"),
    [
        (query.Every("tags"), 4),
        (query.Every("category"), 4),
        (query.Every("absent"), 0),
        (query.Term("absent", "cat"), 0),
    ],
    ids=str,
)
def test_any_value_and_absent_fields(sides, q, count):
    assert len(sides[1].found(q)) == count


def test_results_and_their_pages_are_filters(sides):
    for side in sides:
        q, searcher = side.parse("house"), side.searcher
        for chosen in searcher.search(q, limit=1), searcher.search_page(q, 1, pagelen=1):
            assert side.found(query.Every(), filter=chosen) == {"1", "2"}


def test_slices_of_results_and_changed_hits(sides):
    for side in sides:
        [hit] = side.searcher.search(query.Every(), sortedby="n")[1:2]
        assert (hit["id"], hit.rank) == ("2", 1)
        hit.fields()["id"] = "changed"
        assert hit["id"] == "changed"


@pytest.mark.parametrize(
    "options",
    [
        {"maptype": sorting.UnorderedList},
        {"maptype": sorting.Best},
        {"maptype": sorting.Count, "groupedby": ["n"]},
        {"maptype": sorting.Count, "collapse": "category"},
    ],
)
def test_groups(sides, options):
    q = query.Or([query.Every(), query.Term("tags", "red"), query.Term("id", "1")])
    options = {"groupedby": ["category"], **options}
    stock, ours = (side.searcher.search(q, **options).groups() for side in sides)
    assert ours == stock != {}


def test_existing_terms(sides):
    for side in sides:
        q, terms = side.parse("gard*"), {("body", b"garden")}
        assert q.existing_terms(side.searcher.reader(), expand=True) == terms
        results = side.searcher.search(q & query.Term("tags", "green"))
        assert ("tags", b"green") in results.query_terms()


def test_a_field_that_is_not_tagged_is_left_to_whoosh(sides):
    for searcher, _ in sides:
        assert searcher.suggest("tags", "gren", maxdist=1) == ["green"]
        assert searcher.key_terms_from_text("tags", "green")[0][0] == "green"
        assert searcher.key_terms([0], "id")[0][0] in ("1", b"1")
        assert searcher.avg_field_length("id") is None
        assert ">1</b>" in searcher.search(query.Term("id", "1"))[0].highlights("id")
