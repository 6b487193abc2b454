import gzip
import string

import pytest

import trigram_index as ti
from trigram_index.translation import translators

DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setattr(translators, "FOLDER", tmp_path)

    def write(pair, entries, title="FreeDict Dictionary"):
        data, index = b"", ""
        for headword, entry in {"00databaseshort": title, **entries}.items():
            encoded = f"{headword} <n>\n{entry}\n".encode()
            numbers = (DIGITS[n // 64] + DIGITS[n % 64] for n in (len(data), len(encoded)))
            index += "\t".join([headword, *numbers]) + "\n"
            data += encoded
        (tmp_path / f"freedict-{pair}.dict.dz").write_bytes(gzip.compress(data))
        (tmp_path / f"freedict-{pair}.index").write_text(index, "utf-8")

    return write


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("chien, clebs\nein Tier, das bellt", ["chien", "clebs"]),
        ("chien", ["chien"]),
        ("chien 2.\nein Tier\n 3.\nein Schuft", ["chien"]),
        ("1. banque 2.\nInstitut\n 3.\nFiliale\n2. banc\nSitz", ["banque", "banc"]),
        ("1. banque\n2. banc\nSitz\n3. couche", ["banque", "banc", "couche"]),
        ("vous\n2. Person Plural", ["vous"]),
        ("1. vous\n2. Person Plural\n2. leur\n7. Fall", ["vous", "leur"]),
        ("1. vous 2.\nAnrede\n 3.\n2. Person\n2. leur", ["vous", "leur"]),
    ],
)
def test_wikdict_definitions_are_not_translations(install, entry, expected):
    install("deu-fra", {"wort": entry}, "Deutsch-français FreeDict+WikDict dictionary")
    assert ti.WordList.freedict("de", "fr").pairs == [("wort", word) for word in expected]


def test_other_dictionaries_have_a_translation_on_any_line(install):
    install("eng-fra", {"dog": "\nchien\nclebs"})
    assert ti.WordList.freedict("en", "fr").pairs == [("dog", "chien"), ("dog", "clebs")]


@pytest.mark.parametrize(
    ("source", "target", "pair"),
    [
        ("en", "sw", "eng-swh"),
        ("en", "nb", "eng-nor"),
        ("en", "no", "eng-nor"),
        ("en", "ro", "eng-rom"),
        ("nn", "nb", "nno-nob"),
        ("ckb", "ku", "ckb-kmr"),
    ],
)
def test_the_package_that_is_named_exists_and_serves_both_directions(install, source, target, pair):
    with pytest.raises(ti.ReadError, match=f"install dict-freedict-{pair}$"):
        ti.WordList.freedict(source, target)
    install(pair, {"a": "b"})
    assert ti.WordList.freedict(source, target).pairs == [("a", "b")]
    opposite = ti.WordList.freedict(target, source)
    assert (opposite.source, opposite.target, opposite.pairs) == (target, source, [("b", "a")])


@pytest.mark.parametrize("target", ["ko", "rom"])
def test_no_package_is_made_up(install, target):
    install("eng-rom", {"dog": "câine"})
    with pytest.raises(ti.ReadError, match="has none"):
        ti.WordList.freedict("en", target)


def test_the_opposite_package_is_named_where_only_it_exists(install):
    with pytest.raises(ti.ReadError, match="install dict-freedict-eng-nor"):
        ti.WordList.freedict("nb", "en")
