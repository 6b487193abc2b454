"""The engine's kernels, against plain Python."""

import random
from bisect import bisect_left
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from trigram_index.engine import blobs
from trigram_index.engine.container import Container
from trigram_index.engine.edit_distance import within_edits
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.matches import Accumulator, Join, Matches
from trigram_index.engine.merging import choose_merges, merge
from trigram_index.engine.phrases import best_passages, counted, phrase_runs
from trigram_index.engine.postings import POSITION_BITS, Inverted
from trigram_index.engine.segment import Segment, SegmentBuilder
from trigram_index.engine.snapshot import FULL, By, Snapshot
from trigram_index.engine.strings import Strings

few = settings(max_examples=40)
randoms = st.integers(0, 2**32).map(random.Random)
# Few letters and long stems, so that keys share prefixes and tie on their first seven bytes.
keys = st.builds(
    bytes.__add__,
    st.sampled_from([b"", b"a", b"aaaaaaa", b"a" * 200]),
    st.lists(st.sampled_from(b"\0\1a\xff"), max_size=4).map(bytes),
)
WORDS = [b"a", b"ab", b"b", b"rare"]


def occurrence(document, position):
    return document << POSITION_BITS | position


def segment_of(size, postings=None, values=None, labels=None):
    """One field, ``f``. `postings` maps each key to its ascending occurrences."""
    data = bytearray()
    out = SegmentBuilder(data.extend, size)
    if postings is not None:
        ordered = sorted(postings)
        lists = [postings[key] for key in ordered]
        terms = Terms(Strings.of(ordered), np.zeros(len(ordered), np.int32), [""])
        flat = np.array(list(chain(*lists)), np.int64)
        out.add_terms("f", terms, [Inverted(np.cumsum([0, *map(len, lists)]), flat)])
    if values is not None:
        with out.values("f") as written:
            written.extend(values[:7])
            written.extend(values[7:])
    if labels is not None:
        out.add_labels("f", LabelColumn.of(labels))
    out.close()
    return Segment([Container(bytes(data))])


def merged_bytes(snapshot):
    out = SegmentBuilder((data := bytearray()).extend, snapshot.live_count)
    merge(snapshot, out, {}, lambda _: True)
    out.close()
    return data


def postings_of(texts):
    postings = {}
    for document, text in enumerate(texts):
        for position, word in enumerate(text):
            postings.setdefault(word, []).append(occurrence(document, position))
    return postings


def collection(rng):
    """A snapshot of a few segments, maybe with deletions, and its documents' words."""
    texts, segments, live, kept = [], [], [], rng.choice([1, 1, 0.9, 0.3])
    for size in rng.choices([1, 5, 64, 129, 300], k=rng.randint(1, 3)):
        own = [rng.choices(WORDS, [30, 10, 20, 1], k=rng.randrange(7)) for _ in range(size)]
        values, labels = list(map(b" ".join, own)), list(map(labels_of, own))
        segments.append(segment_of(size, postings_of(own), values, labels))
        live.append(np.array([rng.random() < kept for _ in own]))
        texts += own
    return Snapshot(segments, live), texts


def labels_of(text):
    return tuple(dict.fromkeys(word.decode() for word in text[:2]))


def scored(matches):
    return list(zip(matches[0].tolist(), matches[1].tolist(), strict=True))


def matches_of(scores):
    documents = sorted(scores)
    return Matches(np.array(documents, np.int32), np.array([scores[n] for n in documents], float))


def random_scores(rng):
    return {n: rng.randint(-2, 5) for n in rng.sample(range(900), rng.choice([0, 1, 9, 300, 800]))}


@few
@given(randoms, st.sampled_from([1, 127, 128, 129, 256, 400]), st.sampled_from([1, 300, 2**31]))
def test_postings_come_back(rng, frequency, positions):
    documents = sorted(rng.sample(range(rng.choice([frequency, 5000, 2**31 - 1])), frequency))
    written = [
        occurrence(document, position)
        for document in documents
        for position in sorted({rng.randrange(positions) for _ in range(rng.choice([1, 1, 9]))})
    ]
    segment = segment_of(1, {b"a": [0], b"b": written, b"c": [0]})
    terms = Snapshot([segment], []).terms("f").exactly(b"b")
    assert terms.frequency == frequency
    assert terms.occurrences().tolist() == written
    wanted = {max(rng.choice(documents) - rng.randrange(2), 0) for _ in range(rng.choice([1, 90]))}
    near = np.array([occurrence(one, position) for one in sorted(wanted) for position in (0, 3)])
    assert terms.occurrences(near).tolist() == [n for n in written if n >> POSITION_BITS in wanted]


@few
@given(st.sets(keys, min_size=20, max_size=70), st.lists(keys, max_size=10), randoms)
def test_a_lexicon_is_a_sorted_list(present, probes, rng):
    ordered = sorted(present)
    segment = segment_of(99, {key: [occurrence(n, 0)] for n, key in enumerate(ordered)})
    lexicon, field = segment.terms("f"), Snapshot([segment], []).terms("f")
    assert lexicon.read()[0].keys.to_list() == ordered
    for key in [*probes, *ordered]:
        assert lexicon.seek(key) == bisect_left(ordered, key)
        expected = [occurrence(ordered.index(key), 0)] if key in present else []
        assert field.exactly(key).occurrences().tolist() == expected
        first, stop = rng.randrange(len(ordered) + 1), rng.randrange(len(ordered) + 9)
        assert lexicon.read(first, stop)[0].keys.to_list() == ordered[first:stop]


@pytest.mark.parametrize("count", [0, 126, 127, 128, 1100])
def test_a_word_finds_all_its_spellings(count):
    spellings = {b"w\1%d" % n: [occurrence(0, n)] for n in range(count)}
    field = Snapshot([segment_of(2, {b"v": [0], **spellings, b"wa": [0]})], []).terms("f")
    assert field.find({b"w" + By.WORD: FULL}).occurrences().tolist() == list(range(count))


@few
@given(st.lists(keys, max_size=60))
def test_strings_rank_by_their_bytes(strings):
    distinct, ranks = Strings.of(strings).ranked()
    ordered = sorted(set(strings))
    assert distinct.to_list() == ordered
    assert ranks.tolist() == list(map(ordered.index, strings))


@few
@given(randoms, st.dictionaries(st.sampled_from([*WORDS, b"z"]), st.sampled_from([1, 0.5, 0.25])))
def test_counting(rng, weights):
    snapshot, texts = collection(rng)
    terms = snapshot.terms("f").find({w + By.KEY: int(FULL * x) for w, x in weights.items()})
    live = snapshot.live.nonzero()[0].tolist()
    found = {n: [weights[word] for word in texts[n] if word in weights] for n in live}
    for share in None, 0.5, 0, 1, 0.02, None:  # Each call has to leave the bitmaps clear.
        listed = [n for n in live if share is None or rng.random() < share]
        counts = snapshot.counts(terms, None if share is None else np.array(listed, np.int32))
        assert scored(counts) == [(n, sum(found[n])) for n in listed if found[n]]
        assert counts.total == sum(map(bool, found.values()))
        qualities = counts.qualities.tolist() or [1] * len(counts.documents)
        assert qualities == [max(found[n]) for n in listed if found[n]]


@few
@given(randoms)
def test_joins(rng):
    a, b, c = (random_scores(rng) for _ in range(3))
    expected = {
        Join.AND: {n: a[n] + b[n] for n in a if n in b},
        Join.OR: {n: a.get(n, 0) + b.get(n, 0) for n in a | b},
        Join.MAX: {n: max(a.get(n, -9), b.get(n, -9)) for n in a | b},
        Join.NOT: {n: a[n] for n in a if n not in b},
        Join.MAYBE: {n: a[n] + b.get(n, 0) for n in a},
        Join.REQUIRE: {n: a[n] for n in a if n in b},
    }
    for how in Join:
        assert scored(matches_of(a).join(matches_of(b), how)) == sorted(expected[how].items())
    summed = [(n, sum(one.get(n, 0) for one in (a, b, c))) for n in sorted(a | b | c)]
    assert scored(Matches.union(map(matches_of, (a, b, c)))) == summed


@few
@given(randoms)
def test_the_best_are_the_head_of_the_ranking(rng):
    scores = random_scores(rng)
    ranking = sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))
    for limit in 0, 1, 10, 200, 201, 5000, None:
        assert scored(matches_of(scores).best(limit)) == ranking[:limit]


@few
@given(
    randoms,
    st.lists(st.sets(st.sampled_from(WORDS), min_size=1, max_size=2), min_size=2, max_size=4),
    st.integers(1, 3),
)
def test_phrases(rng, slots, slop):
    snapshot, texts = collection(rng)
    steps, lasts = [0, *(rng.choice([1, 1, 2]) for _ in slots[1:])], []
    for document, text in enumerate(texts):
        ends = [n for n, word in enumerate(text) if word in slots[0]]
        for slot, step in zip(slots[1:], steps[1:], strict=True):
            reach = {end + step + more for end in ends for more in range(slop)}
            ends = [n for n, word in enumerate(text) if word in slot and n in reach]
        lasts += [occurrence(document, end) for end in ends]
    terms = [snapshot.terms("f").find({w + By.KEY: FULL for w in sorted(one)}) for one in slots]
    runs = phrase_runs(terms, steps, slop)
    assert runs.lasts.tolist() == lasts
    counts = Counter(n >> POSITION_BITS for n in lasts if snapshot.live[n >> POSITION_BITS])
    assert scored(counted(runs.lasts, snapshot.live)) == sorted(counts.items())


@few
@given(randoms, st.sampled_from([0, 1, 128, 129, 300]), st.sampled_from([0, 9, 65535, 65536]))
def test_blobs_come_back(rng, count, longest):
    values = list(map(rng.randbytes, rng.choices([0, 3, longest], [20, 20, 1], k=count)))
    read, order = segment_of(count, values=values).values("f"), rng.sample(range(count), count)
    assert list(read) == values
    assert [read[n] for n in order] == [values[n] for n in order]


def prose(rng, count, mark=b""):
    words = [rng.randbytes(4).hex().encode() + mark for _ in range(3000)]
    return [b" ".join(rng.choices(words, k=40)) for _ in range(count)]


def test_a_dictionary_makes_small_blocks_smaller(monkeypatch):
    values = prose(random.Random(1), 4000)
    segment = segment_of(len(values), values=values)
    assert list(segment.values("f")) == values
    assert segment.values("f")[1234] == values[1234]
    monkeypatch.setattr(blobs, "_trained", lambda _: b"")
    plain = segment_of(len(values), values=values)
    assert segment.containers[0].size < 0.85 * plain.containers[0].size


def test_a_merge_copies_whole_runs_and_trains_afresh_where_text_was_deleted():
    rng = random.Random(2)
    texts = [prose(rng, 14000), prose(rng, 9000, b"secret") + prose(rng, 9), prose(rng, 5)]
    live = [None, np.arange(9009) >= 9000, None]
    segments = [segment_of(len(one), values=one) for one in texts]
    data = merged_bytes(Snapshot(segments, live))
    merged = Segment([Container(bytes(data))]).values("f")
    assert list(merged) == [*texts[0], *texts[1][9000:], *texts[2]]
    assert merged[13999] + merged[14000] == texts[0][-1] + texts[1][9000]
    assert bytes(segments[0].values("f")._raw(5)) in data

    def dictionaries(values):
        return b"".join(zstandard.decompress(values._raw(run)) for run in values._runs)

    assert b"secret" in dictionaries(segments[1].values("f"))
    assert b"secret" not in dictionaries(merged)


def test_threads_share_a_list_of_blobs():
    values = prose(random.Random(3), 2000)
    opened, order = (
        segment_of(2000, values=values).values("f"),
        [n * 37 % 2000 for n in range(8000)],
    )
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(opened.__getitem__, order)) == [values[n] for n in order]


@few
@given(randoms, st.sampled_from([0, 1, 5, 100]), st.sampled_from([0.0, 1.0]), st.booleans())
def test_numbers_come_back_and_few_take_little_room(rng, count, default, listed):
    documents, expected = (
        np.array(sorted(rng.sample(range(100), count)), int),
        np.full(100, default),
    )
    expected[documents] = rng.choices([0, 1, 300, 0.5], k=count)
    out = SegmentBuilder((data := bytearray()).extend, 100)
    out.add_numbers(
        "f", expected[documents] if listed else expected, default, documents if listed else None
    )
    out.close()
    container = Container(bytes(data))
    assert Segment([container]).numbers("f").tolist() == expected.tolist()
    assert count > 5 or container.directory["parts"]["numbers:f"]["numbers"][1] <= 4 * (count + 1)


@few
@given(randoms, st.integers(1, 3))
def test_words_within_some_edits(rng, edits):
    def word(longest):
        return "".join(rng.choices("abé北𐍈", [5, 5, 1, 1, 1], k=rng.randint(1, longest)))

    words = sorted(
        {word(rng.choice([5, 40])) + rng.choice(["", "\1x"]) for _ in range(300)}, key=str.encode
    )
    lexicon = segment_of(1, {one.encode(): [0] for one in words}).terms("f")
    numbers = np.array(sorted(rng.sample(range(len(words)), rng.choice([9, len(words)]))))
    for typed in word(6), word(1), rng.choice(words).partition("\1")[0]:
        near = [n for n in numbers if OSA.distance(typed, words[n].partition("\1")[0]) <= edits]
        assert within_edits(lexicon, numbers, typed, edits).tolist() == near


@few
@given(randoms, st.sampled_from([2, 7, 24]))
def test_best_passages(rng, width):
    places = [(document, position) for document in range(4) for position in range(60)]
    terms = [(sorted(rng.sample(places, rng.randrange(30))), rng.random()) for _ in range(4)]
    sums = Counter()
    for own, worth in terms:
        for window in {
            (d, shift, (p + shift) // width) for d, p in own for shift in (0, width // 2)
        }:
            sums[window] += worth
    best = {d: max(s for window, s in sums.items() if window[0] == d) for d, _, _ in sums}
    given = [(np.array([occurrence(*one) for one in own], np.int64), worth) for own, worth in terms]
    assert dict(scored(best_passages(given, width))) == pytest.approx(best)


@few
@given(randoms)
def test_an_accumulator_sums_for_the_selected(rng):
    parts, sums = [random_scores(rng) for _ in range(3)], Accumulator(900)
    for boost, part in enumerate(parts):
        sums.add(matches_of(part), boost)
    sums.select(matches_of(parts[0]).documents)
    expected = {n: parts[1].get(n, 0) + 2 * parts[2].get(n, 0) for n in parts[0]}
    assert scored(sums.matches()) == sorted(expected.items())


@few
@given(randoms)
def test_labels(rng):
    snapshot, texts = collection(rng)
    column, lists = snapshot.labels("f"), list(map(labels_of, texts))
    chosen, groups = rng.sample(range(len(texts)), rng.randint(0, len(texts))), {}
    for document in chosen:
        for name in lists[document] or [None]:
            groups.setdefault(name, []).append(document)
    documents = np.array(chosen, np.int32)
    assert column.groups(documents) == groups
    assert column.counts(documents) == {name: len(group) for name, group in groups.items()}
    assert column.having(["ab", "z"])[column.codes].tolist() == ["ab" in one for one in lists]
    changed = column.replaced(documents, [("new",)] * len(chosen))
    expected = [("new",) if n in chosen else one for n, one in enumerate(lists)]
    assert list(map(changed.of_document, range(len(lists)))) == expected
    assert changed.names == sorted(set(chain(*expected)))


@few
@given(randoms)
def test_a_merge_has_just_the_live_documents(rng):
    snapshot, texts = collection(rng)
    data = merged_bytes(snapshot)
    merged = Snapshot([segment := Segment([Container(bytes(data))])], [])
    live = [texts[n] for n in snapshot.live.nonzero()[0]]
    written = segment.terms("f").read()[0].keys.to_list()
    read = {key: merged.terms("f").exactly(key).occurrences().tolist() for key in written}
    assert read == postings_of(live)
    assert list(segment.values("f")) == list(map(b" ".join, live))
    assert list(map(merged.labels("f").of_document, range(len(live)))) == list(map(labels_of, live))


@few
@given(randoms, st.integers(0, 60))
def test_the_merge_policy_leaves_little_waste(rng, count):
    sizes = [int(2 ** rng.uniform(12, 36)) for _ in range(count)]
    live = [int(size * rng.choice([1, 0.9, 0.7, 0.01])) for size in sizes]
    merged = list(chain(*choose_merges(sizes, live)))
    assert len(merged) == len(set(merged))
    assert all(live[n] >= 0.8 * sizes[n] for n in range(count) if n not in merged)


@pytest.mark.parametrize("size", [1 << 16, 1 << 30])
def test_the_merge_policy_keeps_few_segments_and_rewrites_little(size):
    sizes, rewritten = [], 0
    for _ in range(600):
        sizes.append(size)
        groups = choose_merges(sizes, sizes)
        merged = [sum(sizes[n] for n in group) for group in groups]
        sizes = merged + [one for n, one in enumerate(sizes) if n not in chain(*groups)]
        rewritten += sum(merged)
        assert len(sizes) <= 40
    assert rewritten <= 6 * 600 * size
