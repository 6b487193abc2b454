import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whoosh import fields, highlight, index, qparser, query, scoring, sorting

import trigram_index as ti
import whoosh_trigram as wt
from support import build_index, cases, found, simple_schema, stored
from trigram_index.text import stemming, stop_words
from trigram_index.text.words import spelt_words


@pytest.fixture(scope="module")
def ix(tmp_path_factory):
    return build_index(
        tmp_path_factory.mktemp("ix"), {c["id"]: c["text"] for c in cases("search-documents")}
    )


@pytest.fixture(scope="module")
def letters(tmp_path_factory, mail, rules, model):
    texts = {one.id: one.text for one in mail}
    ix = build_index(
        tmp_path_factory.mktemp("ix"), texts, writer={"limitmb": 0.2}, rules=rules, model=model
    )
    ix.delete_by_term("id", mail[0].id)
    return ix


@pytest.fixture(scope="module")
def undeleted(tmp_path_factory, mail):
    texts = {one.id: one.text for one in mail}
    return build_index(tmp_path_factory.mktemp("ix"), texts, writer={"limitmb": 0.2})


@pytest.mark.parametrize("case", cases("search-queries"), ids=lambda case: case["query"])
def test_cases(ix, case):
    hits = found(ix, case["query"])
    assert hits >= set(case["finds"])
    assert not hits & set(case["never"])


@pytest.mark.parametrize(
    ("language", "text", "finds", "never"),
    [
        ("de", "Die Straße ist groß", "STRASSE Straßen gross", "die"),
        ("tr", "İSTANBUL'da IRMAKLAR var", "istanbul ırmak irmak", "bul"),
        ("fr", "L'école d’été", "écoles ecole été", "cole"),
        ("it", "Dell'università", "università universita", "verità"),
        ("ar", "ذهب إلى المدرسة وبالكتاب", "مدرسة المدرسة كتاب الكتاب", "درع"),
        ("he", "הלכתי לבית והספר שם", "בית ספר הספר", "פרה"),
        ("hi", "किसानों ने किताबें पढ़ीं", "किसान किताब", "कसम"),
        ("zh", "我在北京大学学习", "北京 学 大学", "京北 北大"),
        ("ja", "東京でカメラを買った", "東京 カメラ 買", "京都"),
        ("ko", "서울에서 학교에 갑니다", "서울 학교 학", "울서"),
        ("th", "ฉันชอบกินข้าวผัด", "ข้าว กิน ข", "ขาย"),
        ("und", "xyzzy plughs", "plughs", "plugh"),
    ],
)
def test_each_script_as_its_readers_expect(tmp_path, language, text, finds, never):
    ix = build_index(
        tmp_path, {"1": {"body": text, "language": language}, "2": "Nothing of the kind"}
    )
    assert [word for word in f"{finds} {never}".split() if found(ix, word)] == finds.split()


def test_all_of_pystemmers_languages_and_forty_stop_lists():
    variants = {"porter", "dutch_porter"}
    assert set(stemming.ALGORITHMS.values()) == set(stemming.Stemmer.algorithms()) - variants
    assert len(stop_words.stop_word_languages()) >= 40


@pytest.mark.parametrize("language", [None, "und", "fi"])
def test_a_copied_word_finds_its_document(tmp_path, mail, language):
    ix = build_index(
        tmp_path, {one.id: {"body": one.text, "language": language} for one in mail[::4]}
    )
    with ix.searcher() as searcher:
        parser = wt.QueryParser("body", ix)
        for number, own in enumerate(stored(ix).values()):
            for word in spelt_words([own["body"]])[0][::6]:
                assert number in searcher.search(parser.parse(f'"{word}"')).docs()
                if word not in ti.stop_words(own["language"]):
                    assert number in searcher.search(parser.parse(word)).docs()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"the war"', "en1"),
        ('"soldiers in"~2', "en1"),
        ("minister NOT berlin language:en", "en1"),
        ("regier* OR s?ldiers", "de1 en1"),
        ("*gierun*", "de1"),
        ("soldeirs~", "en1"),
        ("id:en2 OR (soldier^3 AND body:war)", "en1 en2"),
        ("war NEAR/4 soldiers", "en1"),
        ("war NEAR/3 soldiers", ""),
        ("(chat OR talk) NEAR/3 supp*", "en2"),
    ],
)
def test_syntax(ix, text, expected):
    assert found(ix, text) == set(expected.split())


def test_each_sample_rule_finds_what_it_tags(letters, rules):
    quoted = {
        "a": '"visa" NEAR/8 (tour* OR stud*)',
        "b": 'pass* AND NOT "passport"',
        "c": "*port* language:fr",
    }
    documents = stored(letters)
    for name, rule in quoted.items():
        held = {
            key for key, own in documents.items() if name in ti.Rules(quoted).match(own["body"])
        }
        assert found(letters, rule) == held != set()


@pytest.mark.parametrize(
    "text", ['"a', "(a", "a)", "a AND", "OR b", "a NEAR/x b", "a~9", "language:qq", "a " * 6000]
)
def test_a_bad_query_gets_a_message(ix, text):
    with pytest.raises(ti.TrigramError):
        found(ix, text)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [
                *'"()[]{}*?~^:2 ',
                " AND ",
                " NOT ",
                " OR ",
                " TO ",
                " NEAR/2 ",
                "war",
                "北",
                "id:",
                "category:",
                "language:",
                "\ud800",
            ]
        ),
        max_size=7,
    )
)
def test_any_query_is_answered_or_refused(ix, pieces):
    with ix.searcher() as searcher:
        try:
            answer = wt.find(searcher, "".join(pieces))
        except ti.TrigramError as error:
            assert "\n" not in str(error)
        else:
            assert answer["total"] == sum(answer["facets"]["language"].values())


LEAVES = st.sampled_from(["visa", "de", "la", "a", "pass", "und", "the", "berlin"])
QUERIES = st.recursive(
    st.builds(query.Term, st.just("body"), LEAVES, st.sampled_from([1, 3])),
    lambda parts: st.one_of(
        *(
            st.builds(kind, st.lists(parts, min_size=2, max_size=3), boost=st.sampled_from([1, 4]))
            for kind in (query.And, query.Or, query.DisjunctionMax)
        ),
        *(st.builds(kind, parts, parts) for kind in (query.AndNot, query.AndMaybe, query.Require)),
    ),
    max_leaves=6,
)


@given(QUERIES | LEAVES.map("{} OR (visa AND de)^4 OR pass*".format), st.booleans())
def test_each_top_ten_is_the_head_of_the_full_ranking(letters, q, other_scores):
    q = wt.QueryParser("body", letters).parse(q) if isinstance(q, str) else q
    with letters.searcher(weighting=scoring.TF_IDF if other_scores else scoring.BM25F) as searcher:
        full, top = searcher.search(q, limit=None), searcher.search(q)
        assert list(top.items()) == list(full.items())[:10]
        assert len(top) == len(list(full))


@given(st.sampled_from([query.And, query.Or]), st.sets(LEAVES, min_size=1, max_size=3))
def test_scores_equal_stock_whooshs(undeleted, kind, words):
    letters = undeleted
    q = kind([query.Term("body", word) for word in sorted(words)])
    with letters.searcher() as ours, index.open_dir(letters.storage.folder).searcher() as stock:
        assert dict(ours.search(q, limit=None).items()) == pytest.approx(
            dict(stock.search(q, limit=None).items())
        )


def test_facets_count_all_matches_and_overlap(letters):
    with letters.searcher() as searcher:
        q = wt.QueryParser("body", letters).parse("visa OR pass*")
        everything = [hit.fields() for hit in searcher.search(q, limit=None)]
        results = searcher.search(
            q, limit=1, groupedby=["language", "category"], maptype=sorting.Count
        )
        assert results.groups("language") == Counter(own["language"] for own in everything)
        assert results.groups("category") == Counter(
            name for own in everything for name in own["category"] or [None]
        )
        assert not searcher.search(q, filter=set())
        assert (
            len(searcher.search(q, filter=query.Term("language", "fr"), sortedby="id"))
            == results.groups("language")["fr"]
        )


def test_inflected_forms_are_marked_and_misspellings_corrected(ix):
    with ix.searcher() as searcher:
        parser = wt.QueryParser("body", ix)
        hit = searcher.search(parser.parse("Haus Familie"))[0]
        assert hit.highlights("body").count("</b>") == 2 and ">Häuser</b>" in hit.highlights("body")
        assert (
            searcher.correct_query(parser.parse("soldeirs house"), "soldeirs house").string
            == "soldiers house"
        )
        assert searcher.suggest("body", "Regirung") == ["regierung"]


def test_a_foreign_word_is_not_rare(tmp_path):
    draw = random.Random(0)
    filler = {
        str(n): {"body": f"software {draw.choice(['bank', 'rain'])} report", "language": "en"}
        for n in range(30)
    }
    ix = build_index(
        tmp_path, {**filler, "de": {"body": "Software Regen Bericht", "language": "de"}}
    )
    with ix.searcher() as searcher:
        hits = searcher.search(wt.QueryParser("body", ix).parse("software"), limit=None)
        assert len(hits) == 31 and len({hit.score for hit in hits}) == 1


def test_stop_words_are_replaced_extended_and_derived(tmp_path, mail):
    texts = {
        "1": {"body": "the embassy", "language": "en"},
        "2": {"body": "embassy visa", "language": "de"},
    }
    replaced = build_index(tmp_path / "a", texts, simple_schema(stop_words={"eng": ["Embassy"]}))
    extended = build_index(
        tmp_path / "b", texts, simple_schema(extra_stop_words={"en": ["embassy"]})
    )
    assert [found(ix, word) for ix in (replaced, extended) for word in ("the", "embassy")] == [
        {"1"},
        {"2"},
        set(),
        {"2"},
    ]
    derived = ti.derive_stop_words(mail)
    assert {"de", "le"} <= set(derived["fr"]) and "passeport" not in derived["fr"]


def test_several_default_fields(tmp_path):
    schema = fields.Schema(
        id=fields.ID(stored=True),
        title=wt.TaggedText(field_boost=3),
        body=wt.TaggedText(),
        tag=fields.KEYWORD(),
    )
    documents = {
        "1": {"title": "Old houses", "body": "They stand by the river"},
        "2": {"body": "The old houses", "tag": "river"},
    }
    assert found(
        build_index(tmp_path, documents, schema), "house river", ["title", "body", "tag"]
    ) == {"1", "2"}


@pytest.fixture
def rivers(tmp_path):
    schema = fields.Schema(
        id=fields.ID(stored=True),
        n=fields.NUMERIC(sortable=True),
        title=wt.TaggedText(),
        body=wt.TaggedText(stored=True),
    )
    texts = [
        "The river is wide",
        "We walked with the dog along the river today",
        "The train is late",
    ]
    documents = {str(n): {"body": text, "n": -n, "language": "en"} for n, text in enumerate(texts)}
    documents["2"]["title"] = "River"
    with build_index(tmp_path, documents, schema).searcher() as searcher:
        yield searcher


def ranked(searcher, text, field="body", plugin=None, **options):
    parser = wt.QueryParser(field, searcher.schema, **options)
    parser.add_plugins([plugin] if plugin else [])
    return "".join(hit["id"] for hit in searcher.search(parser.parse(text)))


def test_whooshs_parser_options(rivers):
    assert (
        ranked(rivers, "the river", group=qparser.OrGroup)
        == ranked(rivers, "river NOT the")
        == "01"
    )
    assert ranked(rivers, "rivor", termclass=query.FuzzyTerm) == "01"
    assert ranked(rivers, "riv", termclass=query.Prefix) == "01"
    assert ranked(rivers, 'r"riv.r"', plugin=qparser.RegexPlugin()) == "01"
    for text in ("rivers", '"river"'):
        assert ranked(rivers, text, ["title", "body"], fieldboosts={"title": 9}) == "201"
        assert ranked(rivers, text, ["title", "body"], fieldboosts={"body": 9}) == "012"


def test_whooshs_search_options(rivers):
    q = wt.QueryParser("body", rivers.schema).parse("rivers")
    assert rivers.search(q, sortedby="n", groupedby="language").groups() == {"en": [1, 0]}
    assert rivers.search(q, mask=query.Term("id", "0")).filtered_count == 1
    for results in rivers.search(q), rivers.search(q, terms=True):
        results.fragmenter = highlight.PinpointFragmenter(surround=10)
        assert ">river</b>" in results[0].highlights("body")
        assert [hit["id"] for hit in results[0].more_like_this("body")] == ["1"]
        assert results.key_terms("body", numterms=1)[0][0] == "river"
    assert [word for word, _ in rivers.key_terms_from_text("body", "Where is the train?")] == [
        "train"
    ]


def in_languages(folder, **bodies):
    """Each id starts with its document's language."""
    return build_index(
        folder, {id: {"body": one, "language": id[:2]} for id, one in bodies.items()}
    )


def test_the_commonest_suggestion_comes_first(tmp_path):
    with in_languages(tmp_path, en1="horse mouse", en2="mouse").searcher() as searcher:
        assert searcher.suggest("body", "morse") == ["mouse", "horse"]


def test_a_rare_spelling_is_compared_with_all_languages(tmp_path):
    bodies = {f"{code}{n}": "Tennis" for code in ("en", "de") for n in range(3)}
    with in_languages(tmp_path, en="tenins", **bodies).searcher() as searcher:
        assert wt.find(searcher, "tenins")["suggestion"] == "tennis"


def test_a_suggestion_is_for_the_documents_that_are_chosen(tmp_path):
    with in_languages(tmp_path, en="A mouse", fr="Une mousse").searcher() as searcher:
        assert wt.find(searcher, "mouse", languages=["fr"])["suggestion"] == "mousse"


def test_a_stop_word_that_is_there_without_its_accent_is_no_typo(tmp_path):
    with in_languages(tmp_path, fr="Il etait en etain").searcher() as searcher:
        assert "suggestion" not in wt.find(searcher, "était")


def test_a_stop_word_counts_in_a_passage_of_another_language(tmp_path):
    german = "Wir fahren morgen mit dem Zug nach Berlin und besuchen dort unsere Freunde. " * 6
    english = "These plants will die if nobody gives them any water during the summer. " * 3
    assert found(build_index(tmp_path, {"1": f"{german}\n\n{english}"}), "die") == {"1"}


def test_a_partial_completion_adds_a_word_that_has_hits(tmp_path):
    ix = in_languages(tmp_path, en1="A canoe", en2="house hotel horse", de="Holz")
    with ix.searcher() as searcher:
        assert wt.complete(searcher, "canoe ho", 2, filters={"language": ["en"]}) == [
            "canoe horse",
            "canoe hotel",
        ]


def test_without_an_indexed_id_a_document_goes_by_its_number(tmp_path):
    schema = fields.Schema(id=fields.STORED, body=wt.TaggedText(stored=True))
    ix = build_index(tmp_path, {"a": "A canoe", "b": "A kayak", "c": "A raft"}, schema)
    with ix.writer() as writer:
        writer.merge = False
        writer.delete_document(0)
    with ix.searcher() as searcher:
        assert wt.find(searcher, "kayak")["hits"][0]["id"] == "1"
        assert [id for id in "0123b" if wt.show(searcher, id)] == ["1", "2"]
