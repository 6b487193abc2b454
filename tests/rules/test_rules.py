import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trigram_index as ti
from support import SAMPLES, assert_refused, cases, run
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.scan import scan
from trigram_index.text.words import fold


@pytest.mark.parametrize("case", cases("rules"), ids=lambda case: case["case"])
def test_cases(case):
    assert ti.Rules({"r": case["rule"]}).match(case["text"]) == ["r"] * case["matches"]


# Few letters, so that terms often match; а and α share symbols with Latin letters.
LETTERS = "abÁéßаαक़北京ー1"
WORDS = st.text(LETTERS, min_size=1, max_size=4).filter(lambda word: fold([word])[0])
TERMS = st.tuples(
    st.just("term"), st.lists(WORDS, min_size=1, max_size=2).map(" ".join), *[st.booleans()] * 2
)
TREES = st.recursive(
    TERMS | st.tuples(st.just("NEAR"), TERMS, TERMS, st.integers(1, 3)),
    lambda parts: (
        st.tuples(st.just("NOT"), parts) | st.tuples(st.sampled_from(["AND", "OR"]), parts, parts)
    ),
    max_leaves=5,
)


def spelt(tree):
    match tree:
        case "term", text, open_start, open_end:
            return f'"{"*" * open_start}{text}{"*" * open_end}"'
        case "NEAR", left, right, distance:
            return f"({spelt(left)} NEAR/{distance} {spelt(right)})"
        case "NOT", operand:
            return f"(NOT {spelt(operand)})"
    return f"({spelt(tree[1])} {tree[0]} {spelt(tree[2])})"


def occurrences(term, text):
    """The positions of the first and last word of each."""
    _, typed, open_start, open_end = term
    pattern, position, positions = fold([typed])[0], 0, []
    for before, letter, after in zip(f" {text}", text, f"{text[1:]} ", strict=False):
        if letter == " ":
            position += is_unspaced(before) and is_unspaced(after)
        else:
            position += before == " " or is_unspaced(letter)
        positions.append(position)
    start = "" if open_start or is_unspaced(pattern[0]) else r"(?<!\S)"
    end = "" if open_end or is_unspaced(pattern[-1]) else r"(?!\S)"
    found = re.finditer(f"{start}(?=({re.escape(pattern)}){end})", text)
    return [(positions[one.start(1)], positions[one.end(1) - 1]) for one in found]


def holds(tree, text):
    match tree:
        case "term", *_:
            return bool(occurrences(tree, text))
        case "NEAR", left, right, distance:
            return any(
                0 < b[0] - a[1] <= distance or 0 < a[0] - b[1] <= distance
                for a in occurrences(left, text)
                for b in occurrences(right, text)
            )
        case "NOT", operand:
            return not holds(operand, text)
    return (all if tree[0] == "AND" else any)(holds(part, text) for part in tree[1:])


@settings(max_examples=400)
@given(st.lists(TREES, min_size=1, max_size=4), st.data())
def test_rules_agree_with_a_plain_oracle(trees, data):
    typed = re.findall(r'[^"* ()A-Z/]+', " ".join(map(spelt, trees)))
    pieces = st.sampled_from([*typed, " ", " ", ", ", "'", "\u00ad"]) | st.characters(codec=None)
    texts = data.draw(st.lists(st.lists(pieces, max_size=14).map("".join), min_size=1, max_size=4))
    rules = ti.Rules({str(number): spelt(tree) for number, tree in enumerate(trees)})
    expected = [
        [str(number) for number, tree in enumerate(trees) if holds(tree, text)]
        for text in fold(texts)
    ]
    assert rules.match_many(texts) == expected
    assert list(map(rules.match, texts)) == expected


@pytest.mark.parametrize(
    ("rule", "tests"),
    [
        ("*zq*", ["confirm *zq*"]),
        ("quiz*", ["trigram uiz", "trigram _qu", "trigram qui", "confirm quiz*"]),
        ("the AND NOT zyx*", ["trigram the", "trigram he_", "trigram _th", "trigram zyx"]),
        ("language:de-AT", ["language:de"]),
    ],
)
def test_plans(rule, tests):
    rows = ti.Rules({"r": rule}).plan("r").split("\n")[1:]
    assert {re.split(" {2,}", row)[1] for row in rows} >= set(tests)


def test_the_least_frequent_trigram_is_tested_first(tmp_path):
    for texts, first in (["abc abc bcd"], "bcd"), (["abc bcd bcd"], "abc"):
        ti.Frequencies.count(texts).save(tmp_path / "counts")
        rules = ti.Rules({"r": "*abcd*"}, ti.Frequencies.load(tmp_path / "counts"))
        assert rules.explain("", "r") == [(f"trigram {first}", False, None, None, None)]


@pytest.mark.parametrize(
    ("rule", "column", "cause"),
    [
        ("", 1, "expected a word"),
        ("visa AND", 9, "expected a word"),
        ("(visa", 1, "never closed"),
        ("visa)", 5, "never opened"),
        ('a "b c', 3, "never closed"),
        ("visa and fee", 6, "write AND"),
        ("a NEAR b", 3, "distance"),
        ("a NEAR/2 (b AND c)", 3, "NEAR joins"),
        ("vi*sa", 1, "star"),
        ("a OR ???", 6, "no letters"),
        ("language:xx", 1, "'xx'"),
        ("a -b", 3, "operators"),
        ("(" * 101 + "a" + ")" * 101, 102, "100 deep"),
        ("NOT " * 5000 + "a", 405, "100 deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_rule_and_the_column(rule, column, cause):
    with pytest.raises(ti.RuleError, match=f"rule 'mine', column {column}: .*{cause}"):
        ti.Rules({"mine": rule})


def test_a_plan_is_as_long_as_its_rule():
    rule = " AND ".join(f"(a{number} OR b{number})" for number in range(200))
    rules = ti.Rules({"wide": rule, "deep": "(x OR (y AND " * 50 + "z" + "))" * 50})
    assert len(rules.plan("wide").split("\n")) < 2000
    assert rules.match(" ".join(f"b{number}" for number in range(200)) + " y z") == ["wide", "deep"]


def test_more_than_a_million_rules_are_refused(tmp_path):
    (tmp_path / "many.toml").write_text("a='b'\n" * 1_000_001)
    with pytest.raises(ti.RuleError, match="more than 1,000,000 rules"):
        ti.Rules.load(tmp_path / "many.toml")


def test_language_is_detected_unless_given():
    rules = ti.Rules({"poison": "gift AND language:de", "nordic": "language:no"})
    assert rules.match_many(["Das Gift war im Becher.", "The gift was in the cup."]) == [
        ["poison"],
        [],
    ]
    assert rules.match("gift", language="nn") == ["nordic"]


def test_saved_pickled_and_shared_rules_match_the_same(rules, mail, tmp_path):
    texts = [one.text for one in mail]
    expected = rules.match_many(texts)
    rules.save(tmp_path / "rules")
    assert any(expected)
    assert ti.Rules.load(tmp_path / "rules").match_many(texts) == expected
    assert pickle.loads(pickle.dumps(rules)).match_many(texts * 40) == expected * 40
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(rules.match, texts * 4)) == expected * 4


def test_explain_shows_the_original_words(tmp_path):
    (tmp_path / "rules.toml").write_text("lost = 'perdu NEAR/2 passe*'")
    done = run(
        "tag",
        "-",
        "--rules",
        tmp_path / "rules.toml",
        "--explain",
        stdin="PERDU mon Passéport".encode(),
    )
    assert "lost: rule" in done.out
    assert "yes perdu NEAR/2 passe* at 0: PERDU mon Passéport" in done.out


def test_count_compile_and_tag_with_the_tables(tmp_path):
    source, counts, compiled = SAMPLES / "rules.toml", tmp_path / "counts", tmp_path / "compiled"
    assert run("frequencies", SAMPLES / "mail", "-o", counts).status == 0
    assert run("compile", source, "--frequencies", counts, "-o", compiled).status == 0
    assert run("compile", compiled).out == run("compile", source, "--frequencies", counts).out
    tag = ["tag", SAMPLES / "mail", "--json", "--rules"]
    assert run(*tag, compiled).json() == run(*tag, source).json()
    assert_refused(run(*tag, counts), "frequency table", "not a compiled rule file")


@given(st.lists(st.sampled_from(["the", "de", "le", "of", "thé", "x"]), max_size=6))
def test_a_scored_search_sums_the_weights_of_its_words(words):
    lists = {"en": ["the", "of"], "fr": ["le", "de"], "es": ["de"]}
    present = set(fold(words))
    scores = {
        name: sum(0.5 if word == "de" else 1 for word in own if word in present)
        for name, own in lists.items()
    }
    best = max(scores, key=scores.get) if any(scores.values()) else None
    assert ti.ScoredSearches.from_words(lists).best_many([" ".join(words)]) == [best]


@pytest.mark.parametrize("identifier", ["stop-words", "profiles"])
def test_generated_searches_identify_the_samples(identifier, tmp_path):
    expected = [row["language"] for row in run("tag", SAMPLES / "mail", "--json").json()]
    options = ["--identifier", identifier, "--languages", ",".join(set(expected) - {"zh", "ja"})]
    run("index", SAMPLES / "mail", "--index", tmp_path / "ix", *options)
    found = [row["language"] for row in run("export", "--index", tmp_path / "ix").json()]
    assert found == [
        row["language"] for row in run("tag", SAMPLES / "mail", "--json", *options).json()
    ]
    assert sum(map(str.__eq__, found, expected)) >= 0.9 * len(expected)


def test_category_profiles(tmp_path):
    train = ["train", SAMPLES / "training", "--method", "profiles", "--profile-size", 300]
    assert run(*train, "-o", tmp_path / "model").status == 0
    scores = run("evaluate", SAMPLES / "training", "--model", tmp_path / "model", "--json").json()
    assert scores[0]["category"]["accuracy"] > 0.9


SPELLINGS = [
    ('"C++"', "Take vitamin C twice a day.", None),
    ("C#", "Der Treiber ist in C++ geschrieben.", None),
    ('"C++ developer"', "A c++ developer, please", "c++ developer"),
    ("C", "Written in C++.", "C"),
    (".NET", "We use ASP.NET here", ".NET"),
    (".NET", "A net profit", None),
    ("🚨", "🚨 The server room is flooding", "🚨"),
    ('"👍"', "Danke👍🏽", "👍"),
    ("👍", "Danke 👎", None),
    ("护照", "我的護照過期了", "護照"),
    ("電腦", "一台新电\r\n脑", "电\r\n脑"),
    ("护照", "保护\n\n照片", None),
    ("りんご", "青森のﾘﾝｺﾞ", "ﾘﾝｺﾞ"),
    ("lost NEAR/2 passport", "I lost my pass-\nport", "lost my pass-\nport"),
    ("known", "A well-\nknown fact", "known"),
    ("fact NEAR/2 a", "A very well-\nknown old fact", None),
    ("e-mail", "Send an email", "email"),
    ("e-mail", "Send an E-Mail", "E-Mail"),
]


@pytest.mark.parametrize(("rule", "text", "matched"), SPELLINGS)
def test_rules_spell_as_search_does(rule, text, matched):
    others = {f"other {number}": other for number, (other, _, _) in enumerate(SPELLINGS)}
    for rules in ti.Rules({"r": rule}), ti.Rules({"r": rule, **others}):
        rules = ti.Rules.from_bytes(rules.to_bytes())
        assert ("r" in rules.match(text)) == bool(matched)
        assert ["r" in names for names in rules.match_many(["", text])] == [False, bool(matched)]
        if matched:
            assert rules.explain(text, "r")[-1].matched == matched


def test_a_plan_shows_signs_as_they_were_typed():
    assert "confirm c++" in ti.Rules({"r": "C++"}).plan("r")


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([1, 4]))
def test_reading_only_around_broken_words_and_signs_changes_no_answer(seed, distance):
    draw = random.Random(seed)
    pieces = ["x", "ab", "cd", "a-\nb", "c-\n d", "c++", ".net", "北\n京"]
    weights = [draw.choice([30, 300]), 9, 9, 1, 1, 1, 1, 1]
    texts = [" ".join(draw.choices(pieces, weights, k=size)) for size in (5, 400, 400)]
    terms = ["ab", "cd", "c++", ".net", "北京", "b", '"ab x cd"', '"x x ab"', '"cd c++"']
    queries = terms + [f"{a} NEAR/{distance} {b}" for a, b in combinations(terms, 2)]
    rules = ti.Rules({query: query for query in queries})
    with mock.patch.object(rules, "_longest_term", None):
        whole = rules.match_many(texts)
    assert rules.match_many(texts) == whole


def test_one_broken_word_adds_little_to_a_long_text():
    rules, text = ti.Rules({"r": "passport"}), "word " * 5000 + "pass-\nport " + "word " * 5000
    read = rules._readings.rescanned(scan([text]), rules._longest_term)
    assert rules.match(text) == ["r"]
    assert read.text_words[-1] < 10_100


def test_a_plus_that_is_no_sign_hides_no_distant_word():
    rules, text = ti.Rules({"code": "c++", "visa": "visa"}), "visa " + "word " * 100 + "a+b"
    assert rules.match(text) == rules.match_many([text])[0] == ["visa"]
