import pytest

import trigram_index as ti
from trigram_index.translation.synonyms import Synonyms

AB = {"a": ("a", "b"), "b": ("a", "b")}


def alternatives(source):
    return {" ".join(key): terms for key, terms in Synonyms.load(source).alternatives.items()}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["A, b"], AB),
        (["# c, d", "", "  a ,b,  # e, f", ",,"], AB),
        (["a;b", "a\tb", "a，b", '"a","b",""'], AB),
        (["a, b => c, d"], {"a": ("c", "d"), "b": ("c", "d")}),
        (["a => b\na => c", "a => b"], {"a": ("b", "c")}),
        (["Côte  d'Ivoire => C#"], {"cote d ivoire": ("c#",)}),
        ([r"1\,000 => a\=>b, c\\"], {"1 000": ("a=>b", "c\\")}),
        ([r"\#a => b"], {"a": ("b",)}),
        (["护照 => pass"], {"护 照": ("pass",)}),
        (["a => e\u0301"], {"a": ("é",)}),
        (["a != b"], {}),
    ],
)
def test_lines(lines, expected):
    assert alternatives(lines) == expected


def test_a_refusal_is_folded_and_goes_both_ways():
    pairs = {("bank", "ufer"), ("bank", "banke")}
    assert Synonyms(["Bank != Ufer, Bänke"]).forbidden == pairs | {pair[::-1] for pair in pairs}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_files_as_they_are_saved(tmp_path, encoding, end):
    text = end.join(["# Wörter für die Behörde", "Gebühr => fee", "a, b"])
    (tmp_path / "terms.txt").write_bytes(text.encode(encoding))
    assert alternatives(tmp_path / "terms.txt") == {"gebuhr": ("fee",), **AB}


@pytest.mark.parametrize("line", ["a =>", "!= b", "a => b => c", "a => b != c", "a = b", "a, ?"])
def test_an_error_names_the_line(line):
    with pytest.raises(ti.TrigramError, match=r"^synonyms: line 3: "):
        Synonyms.load(["# c", "", line])


@pytest.mark.parametrize("source", [True, b"a, b", [("a", "b")], {"a": "b"}])
def test_other_types_are_refused(source):
    with pytest.raises((TypeError, ti.TrigramError), match="synonyms"):
        Synonyms.load(source)
