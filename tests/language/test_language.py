import multiprocessing
import os
import pickle
import pty
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trigram_index as ti
from support import assert_refused, build_index, cases, run, stored
from trigram_index.language import table
from trigram_index.text.scan import scan

ENGLISH = "The council decided yesterday to repair the old bridge over the river next spring. "
GERMAN = "Der Stadtrat hat gestern beschlossen, die alte Brücke im Frühjahr zu sanieren. "
FRENCH = "Le conseil a décidé hier de réparer le vieux pont au printemps prochain. "
# Toki Pona, which the shipped table lacks.
TOKI_PONA = (
    "jan pona mi li wile moku e kili suwi lon tomo ona. tenpo suno ni la mi tawa ma kasi. "
    "soweli lili li lape lon poka mi. sina sona ala sona e toki pona. mi olin e telo e waso. "
)
EU = "bg cs da de el en es et fi fr ga hr hu it lt lv mt nl pl pt ro sk sl sv"


@pytest.mark.parametrize("case", cases("language"), ids=lambda case: case["case"])
def test_cases(case):
    assert ti.detect(case["text"]).language == case["language"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I don't know, ask your mum.", "en"),
        ("Tu viens ce soir ?", "fr"),
        ("Ich hab keine Ahnung.", "de"),
        ("¿Qué haces aquí?", "es"),
        ("Non lo so ancora.", "it"),
        ("Nie mam pojęcia.", "pl"),
        ("Я не знаю, где он.", "ru"),
        ("Я не знаю, де він.", "uk"),
        ("Eg veit ikkje kva du meiner.", "nn"),
        ("Jeg vet ikke hva du mener.", "nb"),
        ("Grazzi ħafna tal-għajnuna.", "mt"),
        ("Merci, écrivez à john.smith@the-weather-report.com ou the.world@example.org", "fr"),
        ("https://www.example.org/the/latest/news", "und"),
        ("ᚠᚢᚦᚨᚱᚲ ᚷᚹ", "und"),
    ],
)
def test_short_texts(text, language):
    assert ti.detect(text).language == language


def test_the_shipped_table():
    assert set(ti.LanguageTable.shipped().languages) > set(EU.split())
    assert len(ti.LanguageTable.shipped().languages) >= 100
    assert table.SHIPPED.stat().st_size <= 20_000_000


PIECES = [ENGLISH, GERMAN * 3, "東京都内の会議", "x" * 70, "a@b.c ", "e\u0301", "\ud800", "ﬃ" * 30]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(st.characters(codec=None)), max_size=30).map("".join)
)
def test_any_text_gets_the_same_answer_every_way(text):
    found = ti.detect(text)
    assert 0 <= found.confidence <= 1
    assert ti.detect_many([GERMAN, text, ""])[1] == found
    ranking = ti.TableIdentifier().rank(text)
    assert [one.language for one in ranking[:1]] in (
        [found.language],
        [] if found.language == "und" else None,
    )
    spans = ti.TableIdentifier().spans(text)
    assert "".join(text[start:end] for _, start, end in spans) == text


@given(
    st.lists(st.sampled_from([ENGLISH, GERMAN, FRENCH, "東京都内の会議", "12 "]), max_size=90).map(
        "".join
    )
)
def test_a_whole_scan_and_a_sampled_one_agree(text):
    assert ti.TableIdentifier().detect_scanned(scan([FRENCH, text]))[1] == ti.detect(text)


@pytest.mark.parametrize("size", [1, 40, 4000])
def test_a_long_text_is_judged_on_its_whole_length(size):
    assert ti.detect(ENGLISH * 2 * size + GERMAN * 4 * size).language == "de"
    assert ti.detect(GERMAN * 2 * size + ENGLISH * 3 * size + GERMAN * 3 * size).language == "de"
    assert ti.detect("1234 " * 50 * size + FRENCH * size).language == "fr"


@pytest.mark.parametrize("size", [100, 10_000, 300_000])
def test_a_few_words_among_many_numbers_are_found(size):
    assert ti.detect("17.50 " * size + FRENCH + "4,471 " * (size // 7)).language == "fr"


def test_spans_and_shares():
    text = ENGLISH * 2 + GERMAN * 4 + FRENCH * 2
    spans = ti.TableIdentifier().spans(text)
    assert [(span.language, span.start) for span in spans] == [
        ("en", 0),
        ("de", 2 * len(ENGLISH)),
        ("fr", len(text) - 2 * len(FRENCH)),
    ]
    assert ti.TableIdentifier().shares(text)["de"] == 4 * len(GERMAN) / len(text)
    row = run("detect", "-", "--spans", "--json", stdin=text.encode()).json()[0]
    assert list(row["shares"]) == ["de", "en", "fr"]


def test_runners_up():
    first, second = ti.TableIdentifier().rank("information", limit=2)
    assert first == ti.detect("information")
    assert 0.01 < second.confidence < first.confidence < 0.9


def test_options():
    assert ti.detect(GERMAN, languages=["en", "fr"]).language in ("en", "fr")
    assert ti.detect("北京大学", languages=["en", "fr"]).language == "und"
    assert ti.detect("hotel", min_confidence=0.9) == ("und", 0)
    assert ti.detect("hotel", min_confidence=0.9, fallback="EN-gb") == ("en", 0)
    assert ti.TableIdentifier(["no", "de-DE", "FRA"]).languages == ["de", "fr", "nb", "nn"]


@pytest.mark.parametrize(
    "options",
    [{"languages": ["xx"]}, {"languages": ["tlh"]}, {"languages": []}, {"languages": ["German"]},
     {"fallback": "xx"}, {"min_confidence": 90}],
)  # fmt: skip
def test_bad_options(options):
    with pytest.raises(ValueError, match=r"xx|tlh|empty|German|90"):
        ti.detect("text", **options)


def test_options_in_the_plugin_and_the_command(tmp_path):
    ix = build_index(tmp_path, {"1": GERMAN, "2": "12"}, languages=["nl", "en"], fallback="fra")
    assert [document["language"] for document in stored(ix).values()] in (
        ["nl", "fr"],
        ["en", "fr"],
    )
    assert run("tag", "-", "--fallback", "DE", "--json", stdin=b"12").json()[0]["language"] == "de"
    assert_refused(run("tag", "-", "--languages", "en,xx"), "'xx'")


def test_not_text():
    with pytest.raises(TypeError, match="bytes"):
        ti.detect(b"bytes")
    with pytest.raises(TypeError, match="several"):
        ti.detect_many("one text")
    assert ti.detect_many([]) == []


def test_a_language_is_unknown_until_it_is_added(tmp_path):
    assert ti.detect(TOKI_PONA * 2).language == "und"
    (tmp_path / "qaa.txt").write_text(TOKI_PONA)
    assert run("train-languages", tmp_path / "qaa.txt", "--add", "-o", tmp_path / "t").status == 0
    identifier = ti.TableIdentifier(table=ti.LanguageTable.load(tmp_path / "t"))
    texts = ["mi wile tawa tomo sina", ENGLISH, GERMAN, "Tu viens ce soir ?"]
    assert [one.language for one in identifier.detect_many(texts)] == ["qaa", "en", "de", "fr"]


def test_a_table_of_ones_own(tmp_path):
    own = ti.train_language_table({"en": [ENGLISH], "deu": GERMAN})
    own = pickle.loads(pickle.dumps(ti.train_language_table({"fr": [FRENCH]}, base=own)))
    assert own.languages == ["de", "en", "fr"]
    ix = build_index(tmp_path, {"1": "Brücken sanieren", "2": "le vieux conseil"}, table=own)
    assert [document["language"] for document in stored(ix).values()] == ["de", "fr"]
    with pytest.raises(ti.TrigramError, match="no words"):
        ti.train_language_table({"en": ["123"]})


def test_ingle(mail):
    identifier = ti.IngleIdentifier(["de", "en", "es", "fr", "it", "pl", "ru", "zh"])
    texts = [document.text for document in mail]
    pairs = zip(identifier.detect_many(texts), ti.detect_many(texts), strict=True)
    assert sum(one.language == other.language for one, other in pairs) >= 46
    assert identifier.detect("Nothing short appears").language == "und"
    assert identifier.detect("la").confidence < 1


def test_threads_and_processes_agree(mail):
    texts = [document.text[start:] for document in mail for start in range(0, 400, 20)]
    expected = ti.detect_many(texts)
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(ti.detect, texts)) == expected
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert processes.submit(ti.TableIdentifier().detect_many, texts).result() == expected


def test_compiling_is_announced_on_a_terminal_once(tmp_path):
    program = (  # Without the kernels that `warm-up` may have left in the package.
        "from trigram_index.jit import precompiled; precompiled.load = lambda *_, **__: None\n"
        "from trigram_index.text.words import fold; fold(['a'])"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    master, terminal = pty.openpty()
    for _ in range(2):
        subprocess.run(
            [sys.executable, "-c", program], stderr=terminal, env=environment, check=True
        )
    os.write(terminal, b".")  # So that a silent run fails, and doesn't hang.
    assert os.read(master, 1000).count(b"compiling") == 1
