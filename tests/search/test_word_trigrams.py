"""The lexicon's trigram tables never change an answer."""

import random
from fnmatch import fnmatchcase

from rapidfuzz.distance import OSA

import trigram_index as ti
import whoosh_trigram as wt
from trigram_index.engine.lexicon import Lexicon


def test_patterns_and_typos_find_what_a_scan_finds(tmp_path, monkeypatch):
    draw = random.Random(1)
    letters = "abcdeknrst", "абвгдекнрст"
    words = sorted(
        {"".join(draw.choices(draw.choice(letters), k=draw.randint(1, 11))) for _ in range(6000)}
    )
    wt.index_sources(tmp_path / "ix", [ti.Document(word, word, language="und") for word in words])
    ix = wt.open_dir(tmp_path / "ix")
    with ix.searcher() as searcher:

        def found(text):
            return {
                hit["id"] for hit in searcher.search(wt.QueryParser("body", ix).parse(text), None)
            }

        for word in draw.sample([one for one in words if len(one) > 4], 60):
            for pattern in (
                f"*{word[1:4]}*",
                f"*{word[-3:]}",
                f"?{word[1:]}",
                f"{word[0]}*{word[2:]}",
            ):
                assert found(pattern) == {one for one in words if fnmatchcase(one, pattern)}
            cut = draw.randrange(len(word) - 1)
            typo = word[:cut] + word[cut + 1] + word[cut] + word[cut + 2 :]
            for edits in 1, 2:
                assert found(f"{typo}~{edits}") == {
                    one for one in words if OSA.distance(typo, one) <= edits
                }
        sizes, read = [], Lexicon.read_numbers
        monkeypatch.setattr(
            Lexicon, "read_numbers", lambda self, some: sizes.append(len(some)) or read(self, some)
        )
        found("*rstab*")
        assert max(sizes) < 1500
