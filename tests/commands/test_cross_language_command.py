"""What `search` says about translations. The records are model-written."""

import json

import pytest

import whoosh_trigram as wt
from support import run, write_records

OPTION = "search --cross-language"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """An index whose setting is off."""
    root = tmp_path_factory.mktemp("mixed")
    (root / "synonyms.txt").write_text("PO, purchase order\n")
    records = write_records(
        root / "r.jsonl",
        {"id": "en", "language": "en", "text": "The invoice and the purchase order"},
        {"id": "de", "language": "de", "text": "Die Küche der Polizei, mit Rechnung"},
    )
    wt.index_sources(root / "ix", records, synonyms=root / "synonyms.txt")
    return root / "ix"


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ([], {"en"}),
        (["--cross-language"], {"en", "de"}),
        (["--cross-language", "--without", "invoice=Rechnung"], {"en"}),
    ],
)
def test_search_and_export_translate_when_asked(mixed, arguments, ids):
    found = json.loads(run("search", "invoice", "--index", mixed, "--json", *arguments).out)
    exported = run("export", "--query", "invoice", "--index", mixed, *arguments).out.splitlines()
    assert {hit["id"] for hit in found["hits"]} == {json.loads(n)["id"] for n in exported} == ids


def test_export_follows_the_setting(cross_index):
    arguments = "export", "--query", "passport", "--index", cross_index
    assert len(run(*arguments).out) > len(run(*arguments, "--no-cross-language").out) > 0


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("Rechnung", "The query's language was taken to be de."),
        ("invoice -police", "Excluded with police: polizei (de)"),
        ("PO", "purchase order (synonyms)"),
    ],
)
def test_it_says_how_it_read_the_query(mixed, query, line):
    assert line in run("search", query, "--index", mixed, "--cross-language").out


def test_a_gloss(mixed):
    arguments = "search", "Polizei", "--index", mixed, "--gloss", "en"
    done = run(*arguments)
    assert "  Die Küche [kitchen] der Polizei [police], mit" in done.out
    assert "word by word" in done.out
    assert json.loads(run(*arguments, "--json").out)["hits"][0]["gloss"][0] == [4, 9, "kitchen"]
    assert '"kitchen, police' in run(*arguments, "--csv").out


def test_without_needs_a_pair(mixed):
    done = run("search", "invoice", "--index", mixed, "--without", "Rechnung")
    assert done.status == 2 and "WORD=TRANSLATION" in done.err


def test_the_translations_and_what_each_mark_stands_for(cross_index):
    done = run("search", "passport", "--index", cross_index, "--limit", 100)
    (line,) = (line for line in done.out.splitlines() if line.startswith("passport: "))
    assert "passeport" in line
    assert "(es)" in line
    assert "  passeport = passport" in done.out
    assert done.err == ""

    as_json = json.loads(run("search", "passport", "--index", cross_index, "--json").out)
    assert "passeport" in as_json["translations"]["passport"]["fr"]
    assert {"passeport": "passport"} in [hit.get("translated") for hit in as_json["hits"]]

    as_csv = run("search", "passport", "--index", cross_index, "--csv")
    assert "translated" not in as_csv.out.splitlines()[0]
    assert line in as_csv.err


def test_only_the_words_as_typed(cross_index):
    done = run("search", "passport", "--index", cross_index, "--no-cross-language")
    assert (done.status, done.err) == (0, "")
    assert "passport" in done.out
    assert "passeport" not in done.out


@pytest.mark.parametrize(
    ("english", "spanish", "arguments", "named"),
    [
        (3, 20, ["chart"], True),
        (3, 20, ["zebra"], True),
        (3, 20, ['"the chart"'], False),
        (3, 20, ["chart", "--language", "en"], False),
        (3, 20, ["chart", "--json"], False),
        (3, 20, ["chart", "--no-cross-language"], False),
        (3, 3, ["chart OR gráfico"], False),
        (10, 20, ["chart"], False),
        (20, 1, ["zebra"], False),
        (20, 0, ["zebra"], False),
    ],
)
def test_few_hits_in_a_mixed_index_name_the_option(tmp_path, english, spanish, arguments, named):
    records = [{"text": "The chart is wrong", "language": "en"}] * english
    records += [{"text": "El gráfico está mal", "language": "es"}] * spanish
    numbered = ({**record, "id": str(number)} for number, record in enumerate(records))
    wt.index_sources(tmp_path / "ix", write_records(tmp_path / "r.jsonl", *numbered))
    done = run("search", *arguments, "--index", tmp_path / "ix")
    assert done.status == 0
    assert (OPTION in done.err) == named
    assert OPTION not in done.out
