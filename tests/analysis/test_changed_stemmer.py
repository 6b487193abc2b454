"""An index that was written with another release of the stemmer."""

import Stemmer

import whoosh_trigram as wt
from aging import TEXTS, on_disk, scores
from support import build_index, found
from whoosh_trigram.analysis import chain


def test_a_changed_stemmer_hides_no_words(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        links = chain.Chain.links

        def other_stems(self, *words):
            for one in links(self, *words):
                yield one._replace(forms=[form + "q" for form in one.forms])

        earlier.setattr(chain.Chain, "links", other_stems)
        earlier.setattr(Stemmer, "version", lambda: "0.1")
        assert not found(build_index(tmp_path / "ix", TEXTS), "house")
    before, right = on_disk(tmp_path / "ix"), scores(build_index(tmp_path / "fresh", TEXTS))
    ix = wt.open_dir(tmp_path / "ix")
    assert found(ix, "international") == {"en"}
    assert scores(ix) == right
    assert on_disk(tmp_path / "ix") == before
    ix.writer().commit()
    monkeypatch.delattr(chain.Chain, "links")  # Nothing is left to be made again.
    assert scores(wt.open_dir(tmp_path / "ix")) == right
