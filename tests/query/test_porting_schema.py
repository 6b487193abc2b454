"""Schemas, storages, vectors and key terms, each against stock Whoosh on the same calls."""

import threading

import pytest
from whoosh import analysis, fields, formats, index, qparser, query, sorting
from whoosh.filedb.filestore import FileStorage, RamStorage
from whoosh.support.charset import accent_map

import trigram_index as ti
import whoosh_trigram as wt

TEXTS = [
    "The black hole swallowed a star, and the hole kept growing.",
    "Die Häuser am Fluss werden verkauft, weil niemand dort wohnen will.",
    "Les chevaux mangeaient dans les écuries de la ferme.",
    "A black star is shining on the houses by the river.",
]
NAMES = {"language_field": "lang", "category_field": "topics"}


def schema_of(text, **others):
    return fields.Schema(id=fields.ID(stored=True, unique=True), body=text, **others)


def filled(ix, texts=TEXTS, **values):
    with ix.writer() as writer:
        for number, text in enumerate(texts):
            writer.add_document(id=str(number), body=text, **values)
    return ix


def stock_and_ours(texts=TEXTS, **options):
    stock = RamStorage().create_index(schema_of(fields.TEXT(**options)))
    ours = wt.create_in(RamStorage(), schema_of(wt.TaggedText(**options)))
    return filled(stock, texts), filled(ours, texts)


def ids(ix, text):
    parser = wt.QueryParser if isinstance(ix, wt.TaggedIndex) else qparser.QueryParser
    with ix.searcher() as searcher:
        return {hit["id"] for hit in searcher.search(parser("body", ix.schema).parse(text))}


def own_fields():
    return {
        "category": fields.KEYWORD(stored=True, commas=True, lowercase=True),
        "language": fields.ID(stored=True),
    }


@pytest.fixture
def named(tmp_path):
    schema = schema_of(wt.TaggedText(stored=True), **own_fields())
    ix = wt.create_in(tmp_path, schema, rules=ti.Rules({"space": "star"}), **NAMES)
    filled(ix, category="News,Sport", language="Python")
    return wt.open_dir(tmp_path)


@pytest.mark.parametrize("name", ["language", "category"])
def test_a_clash_is_refused_and_shows_the_keyword(tmp_path, name):
    schema = schema_of(wt.TaggedText(), **{name: fields.KEYWORD})
    with pytest.raises(ti.TrigramError, match=f'{name}_field="tagged_{name}"'):
        wt.create_in(tmp_path / "new", schema)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "names",
    [{"language_field": "id"}, {"language_field": "category"}, {"category_field": "tag_origin"}],
)
def test_a_chosen_name_must_be_free(names):
    with pytest.raises(ti.TrigramError, match="language_field"):
        wt.create_in(RamStorage(), schema_of(wt.TaggedText()), **names)


def test_a_pattern_clashes_with_the_default_names_only():
    schema = schema_of(wt.TaggedText())
    schema.add("*", fields.ID(stored=True), glob=True)
    with pytest.raises(ti.TrigramError, match="category_field"):
        wt.create_in(RamStorage(), schema)
    ix = filled(wt.create_in(RamStorage(), schema, **NAMES), language="Python")
    assert ix.searcher().document(language="Python", lang="de")["id"] == "1"


def test_a_users_fields_are_as_in_stock_whoosh(named):
    stock = RamStorage().create_index(schema_of(fields.TEXT(stored=True), **own_fields()))
    filled(stock, category="News,Sport", language="Python")
    for text in "category:news", "language:Python star", "language:de", "category:space":
        assert ids(named, text) == ids(stock, text)
    assert named.searcher().document(id="1").items() >= stock.searcher().document(id="1").items()


@pytest.mark.parametrize("stock_merge", [False, True])
def test_tags_work_under_other_names(named, stock_merge):
    assert wt.label(named, {"1": "homes"}).changed == 1
    if stock_merge:
        index.open_dir(named.storage.folder).optimize()
    with named.writer() as writer:
        writer.update_document(id="1", body=TEXTS[1], language="C")
        writer.add_document(id="4", body="Haus", lang="nl", topics="mine")
    assert ids(named, "Haus lang:de topics:homes") == {"1"}
    with named.searcher() as searcher:
        results = searcher.search(query.Every(), groupedby="topics", maptype=sorting.Count)
        assert results.groups() == {"space": 2, "homes": 1, "mine": 1, None: 1}
        tags = {one["id"]: wt.tags_of(dict(one)) for one in searcher.documents()}
        assert [tags[n].language for n in "01234"] == ["en", "de", "fr", "en", "nl"]
        assert tags["1"].corrected == ["homes"]
        found = wt.find(searcher, "star", ["en"], ["space"], filters={"category": ["space"]})
        assert found["facets"] == {"language": {"en": 2}, "category": {"space": 2}}
        assert (found["hits"][0]["language"], found["hits"][0]["categories"]) == ("en", ["space"])
    assert wt.info(named.storage.folder)["languages"] == {"en": 2, "de": 1, "fr": 1, "nl": 1}


def test_the_job_does_the_same_under_other_names(mail, model):
    outcomes = []
    for names in {}, NAMES:
        ix = wt.create_in(RamStorage(), schema_of(wt.TaggedText(stored=True)), model=model, **names)
        filled(ix, [one.text for one in mail])
        wt.reclassify(ix)
        with ix.searcher() as searcher:
            tags = list(wt.export(searcher)), wt.explain(searcher, "0")
        outcomes.append((tags, wt.bridges(ix), wt.uncategorized(ix)))
    assert outcomes[0] == outcomes[1]


def test_our_own_tag_fields_are_no_clash(named):
    for names, field in ({}, "lang"), ({"language_field": "tongue"}, "tongue"):
        new = wt.create_in(RamStorage(), named.schema, **names)
        with new.writer() as writer:
            writer.add_reader(named.reader())
        stored = new.searcher().document(id="1")
        assert (stored[field], stored["language"]) == ("de", "Python")
        assert wt.tags_of(stored).language == "de"
        assert len(stored) == len(named.searcher().document(id="1"))
    assert "language" in wt.create_in(RamStorage(), stock_and_ours()[1].schema).schema


def test_a_writer_loses_neither_tags_nor_a_users_field(named):
    with stock_and_ours()[1].writer() as writer:
        with pytest.raises(ti.TrigramError, match="category_field"):
            writer.add_reader(named.reader())
        with pytest.raises(ti.TrigramError, match="has to stay"):
            writer.remove_field("language")


def test_convert_keeps_a_users_fields_and_vectors(tmp_path):
    schema = schema_of(fields.TEXT(analysis.StemmingAnalyzer(), stored=True, vector=True))
    schema.add("language", fields.ID(stored=True))
    filled(FileStorage(str(tmp_path / "old")).create().create_index(schema), language="Python")
    ix = wt.convert(tmp_path / "old", tmp_path / "new", language_field="lang")
    assert ids(ix, "language:Python lang:de") == {"1"}
    assert dict(ix.reader().vector_as("frequency", 0, "body"))["swallowed"] == 1


@pytest.mark.parametrize(
    "analyzer",
    [
        analysis.StemmingAnalyzer(),
        analysis.StemmingAnalyzer(cachesize=-1),
        analysis.StemmingAnalyzer(minsize=1, stoplist=["the"]),
        analysis.StemmingAnalyzer() | analysis.CharsetFilter(accent_map),
        analysis.LanguageAnalyzer("en"),
        analysis.LanguageAnalyzer("de"),
        analysis.StandardAnalyzer() | analysis.PyStemmerFilter("english"),
    ],
)
def test_whooshs_stemmers_keep_other_languages_stems(analyzer):
    stock, ours = stock_and_ours(analyzer=analyzer)
    for word, number in {"Haus": "1", "cheval": "2", "swallows": "0", "shine": "3"}.items():
        assert ids(ours, word) >= ids(stock, word) | {number}


def test_a_users_choices_of_stems_hold():
    for analyzer in (
        analysis.StemmingAnalyzer(ignore=["häuser"]),
        analysis.StemmingAnalyzer(stemfn=str.lower),
        analysis.StandardAnalyzer(),
    ):
        for ix in stock_and_ours(analyzer=analyzer):
            assert (ids(ix, "Haus"), ids(ix, "Häuser")) == (set(), {"1"})


def test_open_dir_takes_a_schema(tmp_path):
    for module, text in (index, fields.TEXT), (wt, wt.TaggedText):
        (folder := tmp_path / module.__name__).mkdir()
        filled(module.create_in(str(folder), schema_of(text())))
        ix = module.open_dir(str(folder), schema=schema_of(text(), tag=fields.KEYWORD))
        with ix.writer() as writer:
            writer.add_document(id="4", body="A star is born", tag="film")
        assert ids(ix, "star") == {"0", "3", "4"}
        assert ids(module.open_dir(str(folder)), "tag:film") == {"4"}
    assert ids(ix, "Haus language:de") == {"1"}


def test_a_schema_given_to_open_dir_loses_nothing(named):
    folder = named.storage.folder
    ix = wt.open_dir(folder, schema=schema_of(wt.TaggedText(stored=True)))
    filled(ix, ["One more star"]).optimize()
    assert ids(wt.open_dir(folder, schema=named.schema), "topics:space category:news") == {"0", "3"}
    rules = wt.TrigramAnalyzer(ti.Rules({"other": "x"}))
    for schema in (
        schema_of(fields.TEXT),
        schema_of(wt.TaggedText(), lang=fields.ID),
        schema_of(wt.TaggedText(rules)),
    ):
        with pytest.raises(ti.TrigramError, match="make the index again"):
            wt.open_dir(folder, schema=schema)


def test_other_stop_words_given_to_open_dir_reach_old_documents():
    storage = RamStorage()
    filled(wt.create_in(storage, schema_of(wt.TaggedText(extra_stop_words={"en": ["houses"]}))))
    assert ids(wt.open_dir(storage), "house") == set()
    assert ids(wt.open_dir(storage, schema=schema_of(wt.TaggedText())), "house") == {"3"}


def test_an_index_in_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    storage = RamStorage()
    with pytest.raises(index.EmptyIndexError, match="memory: holds no index"):
        wt.open_dir(storage)
    ix = filled(wt.create_in(storage, schema_of(wt.TaggedText()), rules=ti.Rules({"s": "star"})))
    before = ix.searcher()
    with ix.writer() as writer:
        writer.delete_by_term("id", "0")
        with pytest.raises(wt.LockedError):
            ix.writer()
    ix.optimize()
    assert ids(wt.open_dir(storage), "category:s") == ids(storage.open_index(), "star") == {"3"}
    assert len(before.search(query.Term("body", "star"))) == 2
    assert not list(tmp_path.iterdir())


def test_an_index_in_memory_is_searched_while_it_is_written():
    ix = stock_and_ours()[1]
    writing = threading.Thread(target=lambda: [filled(ix, ["x"]).optimize() for _ in range(20)])
    writing.start()
    while writing.is_alive():
        assert ids(ix, "star") == {"0", "3"}
    assert ix.doc_count() == 24


@pytest.mark.parametrize("form", [True, formats.Frequency(), formats.Characters()])
@pytest.mark.parametrize("stock_merge", [False, True])
def test_vectors_are_stock_whooshs(tmp_path, form, stock_merge):
    texts = [TEXTS[0], "", "You can read over the story of a black hole story"]
    stock = stock_and_ours(texts, vector=form)[0].reader()
    ours = filled(wt.create_in(tmp_path, schema_of(wt.TaggedText(vector=form))), texts)
    filled(ours, TEXTS[1:2])
    (index.open_dir(tmp_path) if stock_merge else ours).optimize()
    reader = ours.reader()
    assert not reader.has_vector(1, "body")
    for number in 0, 2:
        for kind in "weight", "frequency":
            expected = list(stock.vector_as(kind, number, "body"))
            assert list(reader.vector_as(kind, number, "body")) == expected
    german = dict(reader.vector_as("frequency", 3, "body"))
    assert ("hauser" in german, "die" in german) == (True, False)
    assert all(("body", term) in reader for term in german)
    if isinstance(form, formats.Characters):
        values = dict(reader.vector(3, "body").all_items())
        assert form.decode_characters(values["hauser"]) == [(1, 4, 10)]


@pytest.mark.parametrize("analyzer", [None, analysis.StandardAnalyzer()])
def test_key_terms_need_no_stored_text(analyzer):
    stock, stored = stock_and_ours(stored=True, analyzer=analyzer)
    others = (stock_and_ours(analyzer=analyzer, vector=vector)[1] for vector in (False, True))
    for ix in others:
        with ix.searcher() as searcher:
            for numbers in [0], [1], [2], [3, 0], []:
                expected = stored.searcher().key_terms(numbers, "body", 20)
                assert searcher.key_terms(numbers, "body", 20) == expected
            for one in searcher, stock.searcher():
                assert one.key_terms([0], "body", 1)[0][0] == "hole"
                assert [hit["id"] for hit in one.more_like(0, "body", numterms=9)] == ["3"]
