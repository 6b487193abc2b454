"""Queries as people type them."""

import pytest

import trigram_index as ti
import whoosh_trigram as wt
from support import build_index, cases, found, run
from trigram_app.web.app import create_app

TEXTS = {
    "cat": "The jaguar hunts at night near the rivers, and it is a strong swimmer.",
    "car": "This Jaguar is a fast car with leather seats, which cost 27 pounds.",
    "mail": "Please confirm your e-mail address before the meeting on 2024-03-05.",
    "it": "Ask IT about the budget for vitamin A and C++ before the war.",
    "budget": "It is the budget for a vitamin that we need after a long cold war.",
    "fr": "La réunion de l'école commence à huit heures, et nous buvons du thé.",
    "de": "Die Kündigung des Mietvertrags ist gestern bei uns eingegangen.",
}


def find(ix, text, **options):
    with ix.searcher() as searcher:
        return wt.find(searcher, text, **{"limit": 100, **options})


def ids(ix, text, **options):
    return [hit["id"] for hit in find(ix, text, **options)["hits"]]


def marked(hit, text="snippet", marks="marks"):
    return [hit[text][start:end] for start, end in hit[marks]]


@pytest.fixture(scope="module")
def ix(tmp_path_factory):
    return build_index(tmp_path_factory.mktemp("ix"), TEXTS)


@pytest.mark.parametrize("case", cases("typed"), ids=lambda case: case["kind"])
def test_cases(tmp_path, case):
    if case["type"] == "language":
        assert ti.detect(case["text"]).language == case["language"]
    elif case["type"] == "rule":
        assert bool(ti.Rules({"rule": case["rule"]}).match(case["text"])) == case["holds"]
    else:
        hits = find(build_index(tmp_path, case["documents"]), case["query"])["hits"]
        names = [hit["id"] for hit in hits]
        assert set(names) >= set(case["finds"]) and set(names).isdisjoint(case["not"])
        assert names[0] == case.get("first", names[0])
        assert all(hit["marks"] for hit in hits)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("jaguar -car", "cat"),
        ('jaguar -"fast car"', "cat"),
        ("jaguar -(seats OR wheels)", "cat"),
        ("jaguar -language:en", ""),
        ("jaguar - car", "car"),
        ("jaguar (car", "car"),
        ("jaguar?? [car]", "car"),
        ("j?guar car~", "car"),
        ('27" seats', "car"),
        ("2024-03-05", "mail"),
        ("2024-05-03", ""),
        ('"email address"', "mail"),
        ("IT budget", "it"),
        ("it budget", "budget it"),
        ("vitamin A", "it"),
        ("A vitamin", "budget it"),
        ('"and C++ before"', "it"),
        ("l'écoles", "fr"),
        ("Vertrag", "de"),
        ("the car", "car"),
        ("language:french", ""),
    ],
)
def test_reading(ix, text, expected):
    result = find(ix, text)
    assert sorted(hit["id"] for hit in result["hits"]) == expected.split()
    assert "relaxed" not in result


def test_what_was_mended_reaches_find_the_command_and_the_page(ix):
    text, folder = "jaguar -(seats OR wheels", ix.storage.folder
    [note] = find(ix, text)["notes"]
    assert ids(ix, text) == ["cat"] and "notes" not in find(ix, text + ")")
    assert note in run("search", text, "--index", folder).out
    assert note in create_app(folder).test_client().get("/", query_string={"q": text}).text


def test_the_default_parser_keeps_whooshs_syntax(ix):
    assert found(ix, "jaguar -car") == {"car"}
    assert found(ix, "Vertrag") == found(ix, "jagaur") == found(ix, "jaguar zebra") == set()
    assert found(ix, "email") == {"mail"}
    with pytest.raises(wt.QueryError):
        found(ix, '27" seats')


@pytest.mark.parametrize(
    ("text", "how", "expected"),
    [
        ("jagaur swimmer", "spelling", "cat"),
        ("jaguar zebra", "some words", "car cat"),
        ("jaguar zebra -car", "some words", "cat"),
        ("jaguar budget +swimmer", "some words", "cat"),
        ('jaguar zebra "fast car"', "some words", "car"),
        ("jaguar zebra language:fr", None, ""),
        ("jaguar) AND", "some words", "car cat"),
        ("jaguar AND zebra", None, ""),
        ('"jaguar zebra"', None, ""),
        ("jaguar +zebra", None, ""),
    ],
)
def test_relaxing(ix, text, how, expected):
    result = find(ix, text)
    assert (result.get("relaxed"), sorted(ids(ix, text))) == (how, expected.split())


@pytest.mark.parametrize("text", ["after the war", "the car", "jaguar école", "reunoin", "die", ""])
def test_a_facets_count_is_the_total_after_choosing_it(ix, text):
    counts = find(ix, text)["facets"]["language"]
    for language in ("en", "fr", "de"):
        assert find(ix, text, languages=[language])["total"] == counts.get(language, 0)


def test_other_languages_do_not_change_a_query(ix, tmp_path):
    english = build_index(
        tmp_path, {name: TEXTS[name] for name in TEXTS if name not in ("fr", "de")}
    )
    for text in ("after the war", "the car", "a war", "the"):
        assert found(english, text) == found(ix, text) - {"fr", "de"}


def test_the_typed_form_and_close_words_rank_first(tmp_path):
    texts = {
        "apart": "The red door of the old farm stands open, and the house is empty.",
        "close": "The door of the old farm stands open, and the red house is empty.",
        "plural": "The door of the old farm stands open, and red houses are empty.",
    }
    ix = build_index(tmp_path, texts)
    assert (ids(ix, "red house")[0], ids(ix, "houses")[0]) == ("close", "plural")


def test_suggestions_keep_accents_and_respect_filters(ix):
    assert find(ix, "reunoin")["suggestion"] == "réunion"
    assert find(ix, "l'ecolle")["suggestion"] == "l'école"
    assert find(ix, '"fast car with lether"')["suggestion"] == '"fast car with leather"'
    assert "suggestion" not in find(ix, "reunoin", languages=["en"])


def test_matches_are_marked_in_titles_and_far_into_a_text(tmp_path):
    text = "Nothing of note happened here. " * 50_000 + "Then the zebras came."
    (tmp_path / "r.csv").write_text(f"title,text\nZebra crossing,{text}\n")
    run("index", tmp_path / "r.csv", "--index", tmp_path / "ix")
    [hit] = run("search", "-horse zebra", "--index", tmp_path / "ix", "--json").json()[0]["hits"]
    assert (marked(hit), marked(hit, "title", "title_marks")) == (["zebras"], ["Zebra"])


def test_a_stop_word_does_not_lift_other_languages(tmp_path):
    texts = {
        "fr": "L'installation du serveur est simple, et le serveur démarre après l'installation.",
        "en": "After the installation, the host named serveur runs du to measure its large disks.",
    }
    assert ids(
        build_index(tmp_path, texts | TEXTS | {"fr": texts["fr"]}), "installation du serveur"
    ) == ["fr", "en"]
