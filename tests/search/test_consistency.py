"""Two ways to ask the same thing give the same answer, whatever the names involved."""

import pytest
from whoosh import fields

import trigram_index as ti
import whoosh_trigram as wt
from support import run, simple_schema, stored, write_records

MENU = "Home and the latest news about our company, with all of the products that we sell. " * 5
FRENCH = "Nous avons perdu notre passeport hier soir dans le train."


@pytest.mark.parametrize(
    ("page", "language"),
    [
        (f"<nav>{MENU}</nav><p>{FRENCH}</p>", "fr"),
        (f"<nav>{MENU}</nav><p>2024</p>", "en"),
        (f"<title>{FRENCH}</title><p>2024</p>", "fr"),
    ],
    ids=["menu", "only a menu", "title"],
)
def test_detect_and_tag_agree(tmp_path, page, language):
    (tmp_path / "page.html").write_text(page)
    [tagged], [detected] = (run(name, tmp_path, "--json").json() for name in ("tag", "detect"))
    assert tagged["language"] == detected["language"] == next(iter(detected["ranking"])) == language
    assert tagged["confidence"] == detected["confidence"]


def test_detect_reads_a_records_title_and_not_its_supplied_language(tmp_path):
    write_records(tmp_path / "r.jsonl", {"title": FRENCH, "text": "2024", "language": "de"})
    assert run("detect", tmp_path, "--json").json()[0]["language"] == "fr"


@pytest.mark.parametrize("code", ["DE", "de-AT", "de_DE", "deu", " de "])
def test_stop_words_take_any_spelling_of_a_code(code):
    assert "und" in ti.stop_words(code)


def test_stop_words_tell_a_language_with_no_list_from_no_language():
    assert ti.stop_words("und") == ti.stop_words("tlh") == frozenset()
    with pytest.raises(ti.TrigramError, match="unknown language"):
        ti.stop_words("no such thing")


def test_a_kept_column_may_have_the_name_of_a_python_argument(tmp_path):
    names = ["self", "cls", "fields", "kwargs", "schema", "name", "class"]
    records = write_records(tmp_path / "r.jsonl", {"text": FRENCH, **dict.fromkeys(names, "kept")})
    (tmp_path / "rules.toml").write_text("lost = 'perdu'")
    keeping = [part for name in names for part in ("--keep-column", name)]
    for arguments in ([records, *keeping], ["--rules", tmp_path / "rules.toml"]):
        assert run("index", *arguments, "--index", tmp_path / "ix").status == 0
        [document] = stored(wt.open_dir(tmp_path / "ix")).values()
        assert [document[name] for name in names] == ["kept"] * len(names)
    assert run("search", "passeport", "--index", tmp_path / "ix", "--json").json()


def test_a_field_named_self(tmp_path):
    schema = simple_schema()
    schema.add("self", fields.ID(stored=True))
    ix = wt.create_in(tmp_path, schema)
    with ix.writer() as writer:
        writer.add_document(id="1", body="house", self="old")
        writer.update_document(id="1", body="house", self="new")
    assert stored(ix)["1"]["self"] == "new"
