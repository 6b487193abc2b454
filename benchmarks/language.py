"""Language identification, beside eldc, pycld2 and Lingua."""

import random
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import eldc
import langcodes
import lingua
import numpy as np
import pycld2

import trigram_index as ti
from benchmarks.common import (
    BESIDE,
    beside,
    by_language,
    eu_sentences,
    in_turns,
    pages,
    python,
    seconds,
    table,
)
from trigram_index.text.scan import scan
from trigram_index.text.words import fold

COMMON_44 = (  # noqa: SIM905
    "ar bg bn ca cs da de el en es et fa fi fr gu he hi hu it ja ko lt lv mr nb nl pa pl pt ro ru "
    "sk sl sq sv ta te th tl tr uk ur vi zh"
).split()
SETS = ["lingua-words", "lingua-pairs", "lingua-sentences"]
_PEERS_CODES = {"no": "nb", "iw": "he", "zh-Hant": "zh"}

Samples = dict[str, list[str]]
Identify = Callable[[list[str]], list[str]]


def ours(languages: list[str] | None = None) -> Identify:
    return lambda texts: [found.language for found in ti.detect_many(texts, languages)]


def with_eldc(texts: list[str]) -> list[str]:
    return [eldc.detect(text) for text in texts]


def with_cld2(texts: list[str]) -> list[str]:
    found = []
    for text in texts:
        try:
            found.append(pycld2.detect(text, bestEffort=True)[2][0][1])
        except pycld2.error:  # It refuses control characters.
            found.append("und")
    return found


def with_lingua() -> Identify:
    detect = lingua.LanguageDetectorBuilder.from_all_languages().build().detect_language_of
    return lambda texts: [
        one.iso_code_639_1.name.lower() if one else "und" for one in map(detect, texts)
    ]


def accuracies(identify: Identify, samples: Samples) -> dict[str, float]:
    return {
        name: 100
        * float(
            np.mean([_PEERS_CODES.get(one, one) == name.split("-")[0] for one in identify(texts)])
        )
        for name, texts in samples.items()
    }


def mean(by_name: dict[str, float], names: list[str] | None = None) -> float:
    return float(np.mean([by_name[name] for name in names or by_name]))


def accuracy(data: Path, peers: dict[str, Identify]) -> None:
    sets = [by_language(data, name) for name in SETS]
    eldcs = [_PEERS_CODES.get(code, code) for code in eldc.LANGUAGES]
    rows = [
        [
            "Among Lingua's 75",
            "trigram-index",
            *(mean(accuracies(ours(list(one)), one)) for one in sets),
        ],
        [
            "Common 44",
            "trigram-index, among eldc's",
            *(mean(accuracies(ours(eldcs), one), COMMON_44) for one in sets),
        ],
    ]
    for name, identify in {"trigram-index, default": ours(), **peers}.items():
        found = [accuracies(identify, one) for one in sets]
        rows += [["Among Lingua's 75", name, *map(mean, found)]]
        rows += [["Common 44", name, *(mean(one, COMMON_44) for one in found)]]
    table(
        "Accuracy, %",
        ["Set", "Tool", "Words", "Pairs", "Sentences"],
        sorted(rows, key=lambda row: row[0]),
    )

    eu = eu_sentences(data)
    short = {code: [" ".join(text.split()[:4]) for text in sets[2][code]] for code in COMMON_44}
    eu_pages = {code: pages(own) for code, own in eu.items()}
    known = set(ti.LanguageTable.shipped().languages)
    udhr = by_language(data, "udhr").items()
    unknown = [page for name, own in udhr if name.split("-")[0] not in known for page in pages(own)]
    ingle = ti.IngleIdentifier()
    rows = [
        ["EU sentences", f"{mean(accuracies(ours(), eu)):.2f}"],
        ["EU pages", f"{mean(accuracies(ours(), eu_pages)):.2f}"],
        [
            "EU pages, by Ingle's method",
            mean(
                accuracies(lambda own: [one.language for one in ingle.detect_many(own)], eu_pages)
            ),
        ],
        ["First four words, common 44, among eldc's", mean(accuracies(ours(eldcs), short))],
        ["The same, eldc", mean(accuracies(with_eldc, short))],
        ["`und` for pages in unknown languages", mean(accuracies(ours(), {"und": unknown}))],
    ]
    table("Default settings, %", ["Measure", "Right"], rows)


def calibration(data: Path) -> None:
    bands, rows = [(0.45, 0.55), (0.65, 0.75), (0.85, 0.95), (0.99, 1)], []
    for name in SETS:
        samples = by_language(data, name).items()
        given, right = np.array(
            [
                (one.confidence, one.language == code)
                for code, own in samples
                for one in ti.detect_many(own)
            ]
        ).T
        rows.append(
            [name, *(100 * right[(given >= low) & (given <= high)].mean() for low, high in bands)]
        )
    table(
        "Right answers by confidence, %",
        ["Set", *(f"{low} to {high}" for low, high in bands)],
        rows,
    )


def robustness(data: Path) -> None:
    samples, draw = by_language(data, "lingua-sentences"), random.Random(0)

    def inserting(*extras: str) -> Callable[[str], str]:
        def change(text: str) -> str:
            words = text.split(" ")
            words.insert(draw.randint(0, len(words)), draw.choice(extras))
            return " ".join(words)

        return change

    changes = {
        "None": str,
        "A link": inserting(
            "https://www.example.org/news/the-latest-report", "www.example.com/about-us"
        ),
        "An e-mail address": inserting("customer.service@example.org"),
        "Capitals": str.upper,
        "Decomposed accents": lambda text: unicodedata.normalize("NFD", text),
        "Control characters": inserting("\0", "\x1b", "\x07\x08"),
        "A foreign name": inserting(
            "São Paulo", "New York Times", "Düsseldorf", "Łódź", "Côte d'Azur"
        ),
        "No accents or punctuation": lambda text: fold([text])[0],
    }
    rows = [
        [
            name,
            mean(
                accuracies(ours(), {code: list(map(change, own)) for code, own in samples.items()})
            ),
        ]
        for name, change in changes.items()
    ]
    table("Sentences after a change, %", ["Change", "Right"], rows)


def _mixed(own: list[str], english: list[str]) -> Iterator[list[list[str]]]:
    """Ten sentences in one language, with English of half their length before, amid or after."""
    for page in range(min(60, len(own) // 10)):
        main, cut = own[10 * page : 10 * page + 10], 5 * (page % 3)
        sizes = np.cumsum([len(one) for one in english[5 * page :]])
        count = 1 + np.argmin(abs(sizes - sum(map(len, main)) / 2))
        yield [main[:cut], english[5 * page : 5 * page + count], main[cut:]]


def mixed_speed(data: Path) -> None:
    samples = by_language(data, "lingua-sentences")
    english = samples.pop("en")
    found = [list(chain(*parts)) for own in samples.values() for parts in _mixed(own, english)]

    def detecting(texts: list[str]) -> Callable[[], object]:
        return lambda: [ti.detect(text) for text in texts]

    one_by_one, unit = detecting(list(chain(*found))), 1e6 / len(found)
    rows = [
        beside(name, *in_turns(detecting(list(map(gap.join, found))), one_by_one, unit=unit))
        for name, gap in {"In one line": " ", "A line for each sentence": "\n"}.items()
    ]
    table("A page with a third in English, beside its sentences one by one, µs", BESIDE, rows)


def mixed_pages(data: Path) -> None:
    samples, identifier = by_language(data, "lingua-sentences"), ti.TableIdentifier()
    english, results = samples.pop("en"), {}
    for code, own in samples.items():
        outcomes = []
        for parts in _mixed(own, english):
            main, text = parts[0] + parts[2], " ".join(chain.from_iterable(parts))
            _, start, stop, words = scan(map(" ".join, parts)).text_words
            language = identifier.detect(text).language
            labels = np.full(words, language, object)
            for first, end, other in identifier.passages(scan([text]), [language]):
                labels[first:end] = other
            outcomes.append(
                [
                    language == code,
                    identifier.detect(" ".join(main)).language == code,
                    np.mean(labels[start:stop] == "en"),
                    np.mean(np.delete(labels, slice(start, stop)) != language),
                ]
            )
        results[code] = 100 * np.mean(outcomes, axis=0)
    measures = {
        "Main language right": min,
        "The same without the English": min,
        "English words read as English": min,
        "Other words put in a passage": max,
    }
    rows = []
    for column, (name, worst_of) in enumerate(measures.items()):
        values = {code: float(row[column]) for code, row in results.items()}
        common = [code for code in COMMON_44 if code in values]
        worst = worst_of(values, key=values.get)
        rows.append([name, mean(values, common), mean(values), f"{values[worst]:.1f} (`{worst}`)"])
    table("Pages with a third in English, %", ["Measure", "Common", "All", "Worst"], rows)


def speed(data: Path, peers: dict[str, Identify]) -> None:
    samples, rows = by_language(data, "lingua-sentences"), []
    tools = {
        "`detect_many`": ours(),
        "`detect`": lambda texts: [ti.detect(text).language for text in texts],
        **peers,
    }
    columns = [
        list(chain.from_iterable(make(samples[code]) for code in codes))
        for make in (list, pages)
        for codes in (COMMON_44, samples)
    ]
    for name, identify in tools.items():
        some = [texts[:: 100 if name == "Lingua" else 1] for texts in columns]
        repeats = 1 if name == "Lingua" else 7
        rows.append(
            [
                name,
                *(1e6 * seconds(partial(identify, texts), repeats) / len(texts) for texts in some),
            ]
        )
    table(
        "Time for a text, µs",
        ["Tool", "Sentence, 44", "Sentence, 75", "Page, 44", "Page, 75"],
        rows,
    )
    start = min(
        python("-c", "import trigram_index as ti; ti.detect('Hallo Welt')") for _ in range(3)
    )
    table("A new process to its first answer", ["Seconds", "MB"], [start[:2]])


def each_language(data: Path) -> None:
    words, _, sentences = (accuracies(ours(), by_language(data, name)) for name in SETS)
    others = {name: accuracies(ours(), by_language(data, name)) for name in ("udhr", "flores")}
    rows = []
    for code in ti.LanguageTable.shipped().languages:
        sources = {"lingua": sentences, "flores": others["flores"], "udhr": others["udhr"]}
        source = next((name for name, found in sources.items() if code in found), "none")
        name = langcodes.Language.make(language=code).display_name()
        rows.append(
            [f"`{code}`", name, words.get(code, ""), sources.get(source, {}).get(code, ""), source]
        )
    table(
        "Each language, default settings, %",
        ["Code", "Language", "Words", "Sentences", "Test set"],
        rows,
    )


def run(data: Path) -> None:
    eldc.init()
    peers = {"eldc": with_eldc, "pycld2": with_cld2, "Lingua": with_lingua()}
    accuracy(data, peers)
    calibration(data)
    robustness(data)
    mixed_pages(data)
    speed(data, peers)
    mixed_speed(data)
    each_language(data)
