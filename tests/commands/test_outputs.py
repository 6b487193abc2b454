"""No command writes over an input, or over a file of another kind."""

import os
import shutil
import stat
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

import trigram_index as ti
from support import SAMPLES, assert_refused, run, write_records
from trigram_app.cli import cli

COMMANDS = {
    "train": ["train", "t.jsonl", "-o"],
    "train-languages": ["train-languages", "t.jsonl", "-o"],
    "stop-words": ["stop-words", "t.jsonl", "-o"],
    "frequencies": ["frequencies", "t.jsonl", "-o"],
    "evaluate": ["evaluate", "t.jsonl", "--html"],
    "compile": ["compile", "rules.toml", "-o"],
}
each_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"en": "The minister said that the", "fr": "Le ministre a dit que nous avons le"}
    records = [
        {"text": f"{text} {topic} {number}", "category": topic, "language": code}
        for code, text in texts.items()
        for topic in ("visa", "train")
        for number in range(6)
    ]
    write_records(tmp_path / "t.jsonl", *records)
    shutil.copy(SAMPLES / "rules.toml", tmp_path)


def assert_kept(arguments, output, cause):
    before = Path(output).read_bytes()
    assert_refused(run(*arguments, output), output, cause)
    assert Path(output).read_bytes() == before


@each_command
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_kept_under_any_name(command, link):
    if link:
        link(command[1], "other")
    assert_kept(command, "other" if link else command[1], "is an input")


@each_command
@pytest.mark.parametrize(
    "content", [b"\x1f\x8b\x08\0", b"<!doctype html><p>Mine", b'tax = "tax"\n', b"it = 'laptop'\n"]
)
def test_a_users_file_is_kept(command, content):
    Path("mine").write_bytes(content)
    assert_kept(command, "mine", "exists and is not")


def test_an_output_is_replaced_only_by_its_own_kind():
    for name, command in COMMANDS.items():
        assert run(*command, name).status == 0
        for other in COMMANDS.keys() - {name}:
            assert_kept(COMMANDS[other], name, "exists and is not")
        assert run(*command, name).status == 0
    for method in ("bayes", "profiles", "default"):
        assert run(*COMMANDS["train"], "train", "--method", method).status == 0
    for method in ("profiles", "table"):
        assert run(*COMMANDS["train-languages"], "train-languages", "--method", method).status == 0


def test_files_that_options_name_are_inputs():
    for name in ("train", "train-languages", "compile", "frequencies"):
        assert run(*COMMANDS[name], name).status == 0
    Path("words.tsv").touch()
    for arguments, output in [
        (["train-languages", "t.jsonl", "--table", "train-languages", "-o"], "train-languages"),
        (["train", "t.jsonl", "--dictionary", "en-fr=words.tsv", "-o"], "words.tsv"),
        (["evaluate", "t.jsonl", "--rules", "rules.toml", "--html"], "rules.toml"),
        (["evaluate", "t.jsonl", "--model", "train", "--html"], "train"),
        (["compile", "compile", "-o"], "compile"),
        (["compile", "rules.toml", "--frequencies", "frequencies", "-o"], "frequencies"),
    ]:
        assert_kept(arguments, output, "is an input")


def test_a_document_in_a_source_folder_is_an_input():
    os.mkdir("docs")
    shutil.copy("t.jsonl", "docs")
    assert_kept(["train", "docs", "-o"], "docs/t.jsonl", "exists and is not")
    assert run("evaluate", "docs", "--html", "docs/report.html").status == 0
    os.link("docs/report.html", "report.html")
    for output in ("docs/report.html", "report.html"):
        assert_kept(["evaluate", "docs", "--html"], output, "is an input")
    assert run("evaluate", "docs", "--exclude", "*.html", "--html", "docs/report.html").status == 0


def test_a_bad_output_is_refused_before_the_work():
    os.mkfifo("pipe")
    with mock.patch.object(ti, "read_labelled", side_effect=AssertionError):
        for output, cause in [(".", "folder"), ("no/model", "no folder"), ("pipe", "pipe")]:
            assert_refused(run(*COMMANDS["train"], output), cause)


@each_command
def test_a_replaced_file_keeps_its_permissions_and_its_links(command):
    Path("out").touch()
    os.chmod("out", 0o640)
    os.symlink("out", "link")
    for output in ("out", "link"):
        assert run(*command, output).status == 0
        assert stat.S_IMODE(os.stat("out").st_mode) == 0o640
    assert os.path.islink("link") and os.path.getsize("out")


def test_an_index_takes_the_place_of_no_file():
    assert_kept(["index", "t.jsonl", "--index"], "t.jsonl", "")
    assert_refused(run("index", "t.jsonl", "--index", "."), "holds other files")
    assert sorted(os.listdir()) == ["rules.toml", "t.jsonl"]


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@each_command
def test_an_output_is_no_more_readable_than_its_input(command, usual_umask):
    for mode in 0o644, 0o640, 0o600:
        os.chmod(command[1], mode)
        for output in f"new-{mode}", "replaced":
            assert run(*command, output).status == 0
            assert mode_of(output) == mode


@pytest.mark.parametrize(
    ("private", "mode"),
    [("a", 0o700), ("a/b", 0o744), ("a/b/c", 0o700), ("a/b/c/t.jsonl", 0o604), ("en-fr", 0o600)],
)
def test_one_private_file_or_folder_is_enough(private, mode, usual_umask):
    os.makedirs("a/b/c")
    shutil.copyfile("t.jsonl", "a/b/c/t.jsonl")
    Path("en-fr").write_text("visa\tvisa\n")
    command = ["train", "a/b", "--dictionary", "en-fr=en-fr", "-o"]
    assert (run(*command, "public").status, mode_of("public")) == (0, 0o644)
    os.chmod(private, mode)
    assert (run(*command, "private").status, mode_of("private")) == (0, 0o600)


def test_what_is_made_from_unknown_sources_is_private(usual_umask):
    assert run("frequencies", "-", "-o", "piped", stdin=b"my own words").status == 0
    assert mode_of("piped") == 0o600
    model = ti.train_model(["a visa", "a train"], ["visa", "train"])
    for number, saved in enumerate([model, ti.Rules({"a": "b"}), ti.Frequencies.count(["mine"])]):
        saved.save(f"saved-{number}")
        assert mode_of(f"saved-{number}") == 0o600
    ti.save_stop_words("words", {"en": ["mine"]})
    assert mode_of("words") == 0o600
    Path("open").touch()
    model.save("shared", sources=["open"])
    assert mode_of("shared") == 0o644


@pytest.mark.parametrize(
    "command",
    ["export --index ix", "search visa --csv --index ix", "evaluate t.jsonl --html -"],
)
def test_a_redirected_export_is_as_private_as_its_source(command, usual_umask):
    os.chmod("t.jsonl", 0o600)
    assert run("index", "t.jsonl", "--index", "ix").status == 0
    with open("out", "w") as output, redirect_stdout(output):
        cli(command.split(), standalone_mode=False)
    assert mode_of("out") == 0o600 and os.path.getsize("out")
