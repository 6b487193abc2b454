"""Facets as in a shop: several values, a tree of categories, and copies."""

import shutil

import lxml.html
import pytest

import trigram_index as ti
import whoosh_trigram as wt
from folders import write
from support import run, write_records
from trigram_app.web import app

ROWS = [
    ("en", 5, ["food/price", "food/taste"]), ("en", 4, ["food/price"]), ("de", 5, ["Travel"]),
    ("de", 3, ["travel", "Travel"]), ("fr", 4, ["travel", "Food/taste"]), ("fr", 1, ["TCP/IP"]),
    ("en", 2, ["travel/rail", "foods"]), ("en", 2, ["travel"]),
]  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("facets")
    rows = (
        {"id": str(n), "text": f"review {n}", "language": code, "stars": stars, "category": names}
        for n, (code, stars, names) in enumerate(ROWS)
    )
    wt.index_sources(root / "ix", write_records(root / "r.jsonl", *rows), keep_columns=["stars"])
    return root / "ix"


def found(folder, text="", **options):
    with wt.open_dir(folder).searcher() as searcher:
        return wt.find(searcher, text, **options)


def page(folder, address):
    return lxml.html.fromstring(app.create_app(folder).test_client().get(address).text)


def words_in(element):
    return " ".join(element.text_content().split())


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"filters": {"stars": ["5", "4"]}}, "0124"),
        ({"filters": {"stars": ["5", "4"], "language": ["de", "fr"]}}, "24"),
        ({"filters": {"stars": ["[2 TO 4]", "[4 TO 5]"]}}, "14"),
        ({"filters": {"stars": [">2", "<=4"]}}, "134"),
        ({"filters": {"stars": ["1..2"]}}, "567"),
        ({"filters": {"date": ["1999", ">1999"]}}, ""),
        ({"categories": ["food"]}, "014"),
        ({"categories": ["FOOD/price", "tcp"]}, "015"),
        ({"categories": ["Travel"]}, "23467"),
        ({"filters": {"category": ["Travel"]}}, "2347"),
        ({"filters": {"category": ["travel/", "food"]}}, "4"),
        ({"text": "category:food"}, ""),
    ],
)
def test_choices(folder, options, ids):
    assert "".join(sorted(hit["id"] for hit in found(folder, **options)["hits"])) == ids


def test_a_category_has_one_spelling_and_its_whole_name(folder):
    assert found(folder)["facets"]["category"] == {
        "travel": 4, "food/price": 2, "food/taste": 2, "TCP/IP": 1, "foods": 1, "travel/rail": 1,
    }  # fmt: skip


def test_alternatives_leave_out_only_a_facets_own_filter(folder):
    result = found(folder, languages=["de"], filters={"stars": ["5"]})
    assert result["facets"]["stars"] == {"5": 1} and "alternatives" not in found(folder)
    assert result["alternatives"] == {"language": {"de": 1, "en": 1}, "stars": {"3": 1, "5": 1}}


def test_the_page_nests_categories(folder):
    tree = page(folder, "/?category=Food").get_element_by_id("category")
    assert [words_in(one) for one in tree.xpath("ul/li")] == [
        "travel 5 rail 1", "food 3 price 2 taste 2", "TCP/IP 1", "foods 1",
    ]  # fmt: skip
    assert tree.xpath(".//input[@checked]/@value") == ["food"]
    for mode, total in ("any", "7"), ("all", "1"):
        both = page(folder, f"/?category=food&category=travel&categories={mode}")
        assert words_in(both.find_class("total")[0]).startswith(total)


def test_search_with_no_query_lists_all(folder):
    assert "8 found\nlanguage: en 4" in run("search", "--index", folder).out


def letter(subject, day, body="Hello", sender="ana@example.org", more=""):
    return f"From: {sender}\nDate: {day} Mar 2024 10:00 +0000\nSubject: {subject}\n{more}\n{body}\n"


@pytest.fixture
def mail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({f"m/{name}/1.eml": letter("Visa", day) for day, name in enumerate("abc", 1)})
    write(
        {
            "m/a/2.eml": letter("Visa", 1),
            "m/a/3.eml": letter("Visa!", 1),
            "m/b/4.eml": letter("Visa", 9, "Hello!"),
        }
    )
    wt.index_sources("ix", "m")
    return tmp_path / "ix"


def test_copies_are_one_hit_and_count_once_for_each_value(mail):
    result = found(mail, "hello", collapse=True, sort="newest")
    assert (result["total"], result["folded"], found(mail, "hello")["total"]) == (3, 3, 6)
    assert [len(hit["copies"]) for hit in result["hits"]] == [0, 3, 0]
    assert result["hits"][1]["id"].endswith("c/1.eml")
    assert result["facets"]["type"] == {"eml": 3}
    for name, counts in result["facets"].items():
        for value, count in counts.items():
            assert found(mail, "hello", collapse=True, filters={name: [value]})["total"] == count
    paged = [found(mail, "hello", collapse=True, limit=1, offset=n)["hits"] for n in range(4)]
    assert list(map(len, paged)) == [1, 1, 1, 0]
    assert "3 found, with 3 more" in run("search", "--index", mail, "--collapse").out


def test_the_page_folds_copies_and_its_export_and_api_do_not(mail):
    client, text = app.create_app(mail).test_client(), words_in(page(mail, "/?q=hello"))
    assert "3 documents" in text and "3 copies are folded" in text and "every copy: 6" in text
    assert "6 documents" in words_in(page(mail, "/?q=hello&collapse=no"))
    assert len(client.get("/export?q=hello").text.splitlines()) == 6
    assert [client.get(f"/api/search?{one}").json["total"] for one in ("", "collapse=1")] == [6, 3]


def test_a_correction_of_a_hit_is_one_of_its_copies(mail):
    client = app.create_app(mail, edit=True).test_client()
    shown = lxml.html.fromstring(client.get(f"/document?id={mail.parent}/m/a/1.eml").text)
    assert len(shown.get_element_by_id("copies").xpath(".//li")) == 3
    form = next(one for one in shown.forms if "typed" in one.fields)
    client.post(form.action, data={"token": form.fields["token"], "typed": "visa"})
    assert found(mail)["facets"]["category"] == {"visa": 4}


def test_an_index_with_no_fingerprints_is_folded_by_its_stored_text(mail, monkeypatch):
    shutil.rmtree(mail)
    monkeypatch.setattr("whoosh_trigram.writer.batches.fingerprint", lambda _: 0)
    wt.index_sources("ix", "m")
    assert found(mail, collapse=True)["total"] == 3


def test_a_long_thread_has_senders_and_dates_and_says_that_it_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    more = "Message-ID: <{}@x>\nReferences: <0@x>\n".format
    write({f"m/{n}.eml": letter("Re", 28 - n % 28, n, f"p{n}@x.org", more(n)) for n in range(60)})
    wt.index_sources("ix", "m")
    thread = page("ix", f"/document?id={tmp_path}/m/0.eml").get_element_by_id("thread")
    assert words_in(thread.xpath(".//li")[0]) == "Re p27@x.org · 1 Mar 2024"
    assert len(thread.xpath(".//li")) == 50 and "more than these 50" in words_in(thread)


def test_a_suggestion_has_hits(tmp_path):
    texts = ["The garden is green", "A window is open", "A garden window"]
    wt.index_sources(tmp_path / "ix", [ti.Document(str(n), one) for n, one in enumerate(texts)])
    assert found(tmp_path / "ix", "gardn AND windw")["suggestion"] == "garden AND window"
    assert "suggestion" not in found(tmp_path / "ix", "greem AND windw")


def test_a_person_is_completed_after_a_space(mail):
    with wt.open_dir(mail).searcher() as searcher:
        assert wt.complete(searcher, "from: an") == ["from: ana@example.org"]
        assert wt.complete(searcher, "visa: hel") == ["visa: hello"]


@pytest.mark.parametrize("text", ["type:eml", '"passport"', "2024", "pass*", "from:ana", ""])
def test_no_advice_on_translations_without_plain_words(cross_index, text):
    assert not page(cross_index, f"/?q={text}").find_class("translations")
