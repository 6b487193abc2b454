"""A damaged index gives the right answer, or says that it is damaged and what to do."""

import random
import shutil
from pathlib import Path

import pytest

import whoosh_trigram as wt
from folders import index, names, write
from support import SAMPLES, assert_refused, run
from trigram_index.base.errors import DamagedIndexError
from trigram_index.engine.container import PAGE, Container
from trigram_index.engine.segment import Segment
from trigram_index.engine.snapshot import Snapshot

READING = [("search", "houses", "--json"), ("search", '"the river" w1*', "--json"), ("export",)]
ADVICE = "the index is damaged", "rebuild"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A folder with an index and a file that it lacks, and the answers before and after that."""
    root, rng = tmp_path_factory.mktemp("damage"), random.Random(0)
    for number in range(30):
        words = " ".join(f"w{rng.randrange(30000)}" for _ in range(500))
        write({root / f"docs/{number}.txt": f"The houses by the river are old. {words}"})
    rules = "--rules", SAMPLES / "rules.toml"
    assert run("index", root / "docs", "--index", root / "ix", *rules).status == 0
    write({root / "docs/new.txt": "The houses by the river are new, w1."})
    later = shutil.copytree(root / "ix", root / "later")
    assert run("index", root / "docs", "--index", later).status == 0
    return root, answers(root / "ix"), answers(later)


def answers(folder):
    """Each command's output, in any order, or None if it reports damage."""
    runs = [run(*command, "--index", folder) for command in READING]
    return [sorted(done.out.splitlines()) if succeeded(done) else None for done in runs]


def succeeded(done):
    if done.status:
        assert_refused(done, *ADVICE)
    return not done.status


def assert_never_silent(sound, folder, name, data):
    """With other bytes in one of the index's files or, given None, without it."""
    root, before, after = sound
    shutil.rmtree(folder, ignore_errors=True)
    path = shutil.copytree(root / "ix", folder) / name
    path.unlink() if data is None else path.write_bytes(data)
    assert_refused(run("check", "--index", folder), *ADVICE)
    assert all(got in (None, right) for got, right in zip(answers(folder), before, strict=True))
    if succeeded(run("index", root / "docs", "--index", folder)):
        assert all(got in (None, right) for got, right in zip(answers(folder), after, strict=True))


def test_a_sound_index_passes(sound):
    root, before, after = sound
    assert run("check", "--index", root / "ix").status == 0
    assert all(old and new and old != new for old, new in zip(before, after, strict=True))


def test_zeroed_pages(sound, tmp_path):
    [path] = (sound[0] / "ix").glob("*.seg")
    data = path.read_bytes()
    starts = [start for start in range(0, len(data), PAGE) if any(data[start : start + PAGE])]
    assert len(starts) >= 40
    for start in random.Random(0).sample(starts, min(len(starts), 50)):
        zeroed = data[:start] + bytes(PAGE) + data[start + PAGE :]
        assert_never_silent(sound, tmp_path / "ix", path.name, zeroed[: len(data)])


def flipped(data, offset, bit=0):
    changed = bytearray(data)
    changed[offset] ^= 1 << bit
    return bytes(changed)


HARMS = {
    "first byte": lambda data: flipped(data, 0),
    "middle byte": lambda data: flipped(data, len(data) // 2),
    "late byte": lambda data: flipped(data, -7),
    "last byte": lambda data: flipped(data, -1),
    "zeroed end": lambda data: data[:-40] + bytes(40),
    "a byte short": lambda data: data[:-1],
    "halved": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "deleted": lambda data: None,
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("pattern", ["*.seg", "*.toc", "*-rules-*", "*-ledger-*"])
def test_harm_to_each_file(sound, tmp_path, pattern, harm):
    [path] = (sound[0] / "ix").glob(pattern)
    assert_never_silent(sound, tmp_path / "ix", path.name, HARMS[harm](path.read_bytes()))


def parts_of(data):
    """What each part of a segment holds, or None where it reports damage."""
    segment = Segment([Container(data)])

    def terms(name):
        snapshot = Snapshot([segment], [])
        keys, found = segment.terms(name).read()[0], snapshot.terms(name).select(b"", None)
        arrays = found.inverted().occurrences, snapshot.counts(found).frequencies
        return keys.keys.text(), *(array.tobytes() for array in arrays)

    readers = {
        "terms": terms,
        "forms": lambda name: segment.forms(name).read()[0].keys.text(),
        "values": lambda name: list(segment.values(name)),
        "labels": lambda name: segment.labels(name).lists(),
        "numbers": lambda name: segment.numbers(name).tolist(),
    }
    for kind, read in readers.items():
        for name in segment.names(kind):
            try:
                yield read(name)
            except DamagedIndexError:
                yield None


def test_fuzzing_the_segment_reader(sound):
    [path] = (sound[0] / "ix").glob("*.seg")
    data, rng = path.read_bytes(), random.Random(0)
    right = list(parts_of(data))
    assert None not in right
    for _ in range(200):
        start = rng.choice([rng.randrange(len(data)), len(data) - rng.randint(1, 64)])
        other, size = rng.randrange(len(data)), rng.choice([8, 100, PAGE])
        filling = rng.choice([rng.randbytes(size), b"\xff" * size, data[other : other + size], b""])
        overwritten = data[:start] + filling + data[start + size :]
        fuzzed = rng.choice([overwritten, flipped(data, start, rng.randrange(8))])
        try:
            read = list(parts_of(fuzzed))
        except DamagedIndexError:
            continue
        assert all(got in (None, part) for got, part in zip(read, right, strict=True))
        with pytest.raises(DamagedIndexError):
            Container(fuzzed).check()


@pytest.mark.parametrize("harm", ["deleted", "halved", "middle byte"])
@pytest.mark.parametrize("changes", [False, True])
def test_the_record_of_sources_is_rebuilt(files, harm, changes):
    index("docs", "--exclude", "b.txt", "--prune")
    [path] = Path("ix").glob("*-ledger-*")
    data = HARMS[harm](path.read_bytes())
    path.unlink() if data is None else path.write_bytes(data)
    if changes:
        (files / "a.txt").unlink()
        write({"docs/d.txt": "The houses of d"})
    index("docs")
    assert names() == (["c.html", "d.txt"] if changes else ["a.txt", "c.html"])
    assert wt.check("ix") == 2
    assert index("docs").keys() <= {"unchanged"}
