"""The Haystack engine, in the Django project under django_site. Its articles are model-written."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest

import trigram_index as ti
import whoosh_trigram as wt
from whoosh_trigram.settings import is_cross_language

ARTICLES = [
    ("Am Fluss", "Die Häuser am Fluss werden im Sommer verkauft.", "J. Müller", 5),
    ("By the river", "Our houses by the river are for sale <now>.", "Ann AND Bo", -5000),
    ("Les écoles", "Les écoles sont fermées pendant les vacances.", "J. Müller", None),
    ("Floods", "The river flooded two houses and a bridge.", "O'Neil (ed.)", 12),
    ("Elections", "Parliament votes on the budget this week.", "Ann", 3),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "django_site")
        patch.setenv("SITE_FOLDER", str(tmp_path_factory.mktemp("site")))
        patch.setenv("DJANGO_SETTINGS_MODULE", "settings")
        pytest.importorskip("django").setup()
        from django.apps import apps

        manage("migrate", run_syncdb=True)
        article, snippet = (apps.get_model("news", name) for name in ("Article", "Snippet"))
        for key, (title, body, author, rating) in enumerate(ARTICLES, 1):
            article(
                key, title, body, author, datetime(2024, key, 10, 12, tzinfo=UTC), rating
            ).save()
        snippet(1, "Sorting the lists that are on sale", "Python", "How-to", ["a, b", "c"]).save()
        snippet(2, "Las casas del río son muy bonitas", "es", "News", ["c", "c"], False).save()
        yield article


@pytest.fixture
def everything(site):
    from haystack import connections
    from haystack.query import SearchQuerySet

    for alias in connections.connections_info:
        connections.reload(alias)
    manage("rebuild_index", interactive=False)
    return SearchQuerySet()


@pytest.fixture
def configure(everything, monkeypatch):
    def changed(**settings):
        from haystack import connections

        for name, value in settings.items():
            monkeypatch.setitem(connections.connections_info["default"], name, value)
        return connections.reload("default").get_backend()

    return changed


def manage(command, **options):
    from django.core.management import call_command

    call_command(command, verbosity=0, **options)


def keys(results):
    return [int(result.pk) for result in results]


def page(**parameters):
    from django.test import Client

    response = Client().get("/search/", parameters)
    assert response.status_code == 200
    return response


def test_each_document_has_its_own_stems(everything):
    for text, expected in {
        "Haus": [1], "house": [2, 4], "ecole fermé": [3], "river -sale": [4],
        '"river flooded"': [4], "budget OR Haus": [1, 5], "author:Ann": [], "hous*e": [],
    }.items():  # fmt: skip
        assert sorted(keys(everything.auto_query(text))) == expected, text


def test_results_have_tags_and_typed_values(everything):
    [result] = everything.auto_query("Haus")
    assert (result.language, result.category, result.rating) == ("de", ["sale"], 5)
    assert result.published == result.object.published
    assert pickle.loads(pickle.dumps(everything.auto_query("Haus")))[0].title == "Am Fluss"


def test_filters(everything):
    berlin = timezone(timedelta(hours=1))
    for filters, expected in [
        ({"language": "de"}, [1]),
        ({"language": "no such"}, []),
        ({"language__in": ["de", "fr"]}, [1, 3]),
        ({"category": "sale"}, [1, 2]),
        ({"rating": -5000}, [2]),
        ({"rating__gt": 3}, [1, 4]),
        ({"rating__lte": 3}, [2, 5]),
        ({"rating__range": (3, 5)}, [1, 5]),
        ({"rating__in": []}, []),
        ({"published__lt": datetime(2024, 2, 10, 13, tzinfo=berlin)}, [1]),
        ({"published__gte": date(2024, 4, 1)}, [4, 5]),
        ({"published": datetime(2024, 2, 10, 12, tzinfo=UTC)}, [2]),
        ({"author": "müller"}, [1, 3]),
        ({"author_exact": "Ann"}, [5]),
        ({"author_exact__startswith": "Ann"}, [2, 5]),
        ({"author__exact": "O'Neil (ed.)"}, [4]),
        ({"title__startswith": "Elec"}, [5]),
        ({"title__gt": "Elections"}, [3, 4]),
        ({"title__range": ("b", "elections")}, [2, 5]),
        ({"title__contains": "loo"}, [4]),
        ({"content__fuzzy": "parliment"}, [5]),
        ({"django_id__in": range(4, 5000)}, [4, 5]),
    ]:
        assert sorted(keys(everything.filter(**filters))) == expected, filters
        assert sorted(keys(everything.exclude(**filters)) + expected) == [1, 2, 3, 4, 5], filters


def test_order_slices_and_boosts(everything):
    assert keys(everything.order_by("-rating")) == [4, 1, 5, 2, 3]
    assert keys(everything.order_by("author", "-published")) == [5, 2, 3, 1, 4]
    assert keys(everything.order_by("published")[2:5]) == [3, 4, 5]
    assert keys(everything.auto_query("river").boost("bridge", 9)) == [4, 2]


def test_facets(everything):
    faceted = everything.facet("language").facet("category").facet("author", limit=1)
    faceted = faceted.date_facet("published", date(2024, 1, 1), date(2024, 5, 1), "month", 3)
    counts = faceted.facet_counts()
    assert counts["fields"] == {
        "language": [("en", 3), ("de", 1), ("fr", 1)],
        "category": [(None, 3), ("sale", 2)],
        "author": [("J. Müller", 2)],
    }
    first, second, third = (datetime(2024, month, 1) for month in (1, 4, 7))
    assert counts["dates"] == {"published": [((first, second), 3), ((second, third), 2)]}
    assert len(list(faceted)) == 5


def test_a_selected_facet_finds_what_it_counted(everything):
    assert b"<li>Am Fluss (de)</li>" in page(q="Haus", selected_facets="language:de").content
    text = "river OR Haus OR école OR budget"
    authors = page(q=text).context_data["facets"]["fields"]["author"]
    assert len(authors) == 4
    for author, count in authors:
        found = page(q=text, selected_facets=f"author_exact:{author}").context_data["object_list"]
        assert [result.author for result in found] == [author] * count


def test_highlights_mark_forms_and_escape_html(everything):
    [german], [english] = (everything.auto_query(one).highlight() for one in ("Haus", "sale now"))
    assert "<em>Häuser</em>" in german.highlighted["text"][0]
    assert "<em>sale</em> &lt;" in english.highlighted["text"][0]


def test_spelling(everything):
    assert everything.auto_query("the parliment").spelling_suggestion() == "the parliament"
    assert everything.spelling_suggestion("vacanses") == "vacances"
    assert everything.auto_query("river").spelling_suggestion() is None
    assert everything.filter(rating=5).auto_query("parliment").spelling_suggestion() is None


def test_narrowing_by_ranges_with_open_ends(everything):
    assert keys(everything.narrow("rating:([* TO 0] OR [10 TO *])").order_by("rating")) == [2, 4]


def test_more_like_this(everything, site):
    article = site.objects.get(pk=2)
    assert keys(everything.more_like_this(article)) == [4]
    assert keys(everything.filter(rating__lt=10).more_like_this(article)) == []
    assert keys(everything.narrow("language:de").more_like_this(article)) == []
    assert keys(everything.more_like_this(article)[1:2]) == []
    assert keys(everything.more_like_this(site(99))) == []


def test_typed_text_never_raises_nor_escapes_a_filter(everything):
    pieces = [*"\"'()[]{}:*?~^-+\\ \0東", " OR ", " AND ", "NOT ", " TO ", "river", "rating:", "~9"]
    draw = random.Random(0)
    texts = ["".join(draw.choices(pieces, k=draw.randint(1, 8))) for _ in range(300)]
    for text in [*texts, "x') OR (river", "river " * 5000, "(" * 500 + "river" + ")" * 500]:
        allowed = everything.filter(rating=12).highlight()
        for found in (
            allowed.auto_query(text),
            allowed.filter(content=text),
            allowed.filter(title__startswith=text),
            allowed.filter(author__exact=text),
            allowed.raw_search(text),
            allowed.narrow(f'published:"{text}"'),
            allowed.narrow(f"{text}:{text}"),
        ):
            assert keys(found) in ([], [4]), text


def test_a_sites_own_language_and_category(everything):
    snippets = everything.using("snippets")
    [result] = snippets.filter(language="Python", category="how-to")
    assert (result.language, result.category, result.tags) == ("Python", "How-to", ["a, b", "c"])
    assert (result.detected_language, result.detected_category) == ("en", ["sale"])
    assert result.rendered == "<p>Zu verkaufen</p>"
    assert keys(snippets.filter(detected_category="sale")) == [1]
    assert keys(snippets.filter(price__gt="1.25")) == keys(snippets.filter(price="1.50")) == [2]
    assert keys(snippets.filter(language="es")) == keys(snippets.narrow("language:es")) == [2]
    assert (
        keys(snippets.filter(public=False)) == keys(snippets.autocomplete(start="boni c.")) == [2]
    )
    assert snippets.facet("language").facet("tags").facet("category").facet_counts()["fields"] == {
        "language": [("Python", 1), ("es", 1)],
        "tags": [("c", 2), ("a, b", 1)],
        "category": [("How-to", 1), ("News", 1)],
    }


def test_updates_from_many_threads_and_removal(everything, site):
    from haystack import connections

    def save(key):
        article = site(
            key, "Zebras", "The zebras are grazing.", "Ann", datetime(2024, 1, 1, tzinfo=UTC)
        )
        connections["default"].get_unified_index().get_index(site).update_object(article, "default")

    assert everything.auto_query("zebra").count() == 0
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, [1, 11, 12, 13]))
    assert (everything.all().count(), everything.auto_query("zebra").count()) == (8, 4)
    manage("update_index", remove=True, using=["default"])
    assert sorted(keys(everything.all())) == [1, 2, 3, 4, 5]
    connections["default"].get_backend().clear([site])
    assert everything.all().count() == 0


def test_moving_from_the_whoosh_engine(configure, everything, tmp_path):
    from haystack.exceptions import SearchBackendError

    configure(ENGINE="haystack.backends.whoosh_backend.WhooshEngine", PATH=str(tmp_path))
    manage("update_index", using=["default"])
    [old_segment] = tmp_path.glob("*.seg")
    configure(ENGINE="haystack_trigram.TrigramEngine")
    with pytest.raises(SearchBackendError, match="rebuild_index"):
        everything.using("default").count()
    manage("rebuild_index", interactive=False)
    assert keys(everything.using("default").auto_query("Haus")) == [1]
    assert not old_segment.exists()


def test_rules_and_a_model_from_files(configure, everything, tmp_path):
    from support import SAMPLES, run

    (tmp_path / "rules.toml").write_text("water = 'river'")
    assert run("train", SAMPLES / "training", "--output", tmp_path / "model").status == 0
    backend = configure(RULES=tmp_path / "rules.toml", MODEL=str(tmp_path / "model"))
    manage("update_index", using=["default"])
    assert sorted(keys(everything.using("default").filter(category="water"))) == [2, 4]
    model = ti.load_model(tmp_path / "model")
    with backend.index.searcher() as searcher:
        stored = searcher.document(django_id="5")
    assert wt.tags_of(stored).model == ti.Tagger(model=model).tag(stored["text"]).model


def test_wrong_settings_are_named_and_lose_nothing(configure, everything):
    from django.core.exceptions import ImproperlyConfigured

    with pytest.raises(ImproperlyConfigured, match="RULES"):
        configure(RULES="missing.toml").clear()
    assert everything.using("default").count() == 5
    with pytest.raises(ImproperlyConfigured, match="CATEGORY_FIELD"):
        configure(CATEGORY_FIELD="title").setup()


def test_in_memory(configure, everything):
    configure(STORAGE="ram", CATEGORY_FIELD="topic")
    manage("rebuild_index", interactive=False)
    assert sorted(keys(everything.using("default").filter(topic="sale"))) == [1, 2]


@pytest.mark.parametrize(
    ("field", "given", "expected"),
    [
        ("FloatField", Decimal("12.50"), 12.5),
        ("FloatField", "12.5", 12.5),
        ("FloatField", Fraction(25, 2), 12.5),
        ("IntegerField", Decimal(12), 12),
        ("IntegerField", "12", 12),
        ("IntegerField", [12], 12),
        ("BooleanField", "false", False),
        ("BooleanField", Decimal(0), False),
        ("BooleanField", 1, True),
        ("DateField", "2024-01-10", datetime(2024, 1, 10)),
        ("DateTimeField", date(2024, 1, 10), datetime(2024, 1, 10)),
        ("DecimalField", Decimal("1.50"), "1.50"),
        ("CharField", "Müller".encode(), "Müller"),
        ("CharField", True, "true"),
        ("CharField", [b"a", 2], "a,2"),
        ("NgramField", b"bytes", "bytes"),
        ("MultiValueField", [b"a", Decimal(2)], ["a", "2"]),
        ("MultiValueField", {"a": 1, "b": 2}.keys(), ["a", "b"]),
        ("MultiValueField", "a,b", ["a", "b"]),
    ],
)
def test_a_prepared_value_is_converted_for_its_field(everything, site, field, given, expected):
    """What a `prepare_` method returns has not been through its field's own conversion."""
    from haystack import connections, indexes

    class Index(indexes.SearchIndex):
        text = indexes.CharField(document=True, model_attr="body")
        value = getattr(indexes, field)(null=True)

        def prepare_value(self, article):
            return {1: given, 2: expected}.get(article.pk)

        def get_model(self):
            return site

    connection = connections["default"]
    connection.get_unified_index().build([index := Index()])
    connection.get_backend().clear()
    connection.get_backend().update(index, site.objects.filter(pk__lte=2))
    ordered = everything.all().order_by("value")
    assert [result.value for result in ordered] == [expected] * 2
    wanted = expected[0] if isinstance(expected, list) else expected
    assert sorted(keys(everything.filter(value=wanted))) == [1, 2]
    if field == "FloatField":
        assert everything.filter(value__gte=Decimal("12.25")).count() == 2


def test_cross_language_translates_only_what_the_content_must_have(everything, configure):
    from haystack.inputs import AutoQuery, Exact, Not, Raw
    from haystack.query import SearchQuerySet

    configure(CROSS_LANGUAGE=True)
    manage("update_index", using=["default"])
    every = SearchQuerySet()
    for found in every.auto_query("river"), every.filter(content="river"):
        assert sorted(keys(found)) == [1, 2, 4]
        assert "<em>Fluss</em>" in found.filter(language="de").highlight()[0].highlighted["text"][0]
    assert keys(every.auto_query("schools")) == [3]
    assert every.auto_query("schools").spelling_suggestion() is None
    assert every.auto_query("parliment zzzqq").spelling_suggestion() == "parliament zzzqq"
    for found in (
        every.auto_query('"river"'),
        every.filter(content__exact="river"),
        every.filter(content=Exact("river")),
        every.filter(content=Raw("river")),
        every.narrow("river"),
    ):
        assert sorted(keys(found)) == [2, 4]
    assert keys(every.filter(title="river")) == keys(every.filter(title=AutoQuery("river"))) == [2]
    for found in (
        every.exclude(content="river"),
        every.exclude(content=AutoQuery("river")),
        every.filter(content=Not("river")),
        every.auto_query('-"river"'),
    ):
        assert sorted(keys(found)) == [1, 3, 5]
    assert sorted(keys(every.auto_query("-river"))) == [3, 5]

    backend = configure(CROSS_LANGUAGE=False)
    assert sorted(keys(SearchQuerySet().auto_query("river"))) == [2, 4]
    manage("update_index", using=["default"])
    assert not is_cross_language(backend.index.schema)


def test_synonyms_serve_only_what_the_content_must_have(everything, configure):
    from haystack.inputs import AutoQuery, Not, Raw
    from haystack.query import SearchQuerySet

    backend = configure(CROSS_LANGUAGE=False)
    wt.open_dir(backend.path, synonyms=["waterway, river, rivet"])
    manage("update_index", using=["default"])
    every = SearchQuerySet()
    for found in every.auto_query("waterway"), every.filter(content="waterway"):
        assert sorted(keys(found)) == [2, 4]
    assert every.auto_query("rivet").spelling_suggestion() is None
    assert keys(every.filter(content=Raw("(waterway"))) == []
    for found in (
        every.exclude(content="waterway"),
        every.exclude(content=AutoQuery("waterway")),
        every.filter(content=Not("waterway")),
    ):
        assert found.count() == 5
