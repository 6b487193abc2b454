"""Running `index` into the folder ``ix``, and looking at the result."""

from pathlib import Path

import whoosh_trigram as wt
from support import run, stored


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def index(*arguments, stdin=b"", says=()):
    """The summary's counts. `says` are phrases that standard error must have."""
    done = run("index", *arguments, "--index", "ix", "--json", stdin=stdin)
    assert all(phrase in done.err for phrase in says), done.err
    return {name: count for name, count in done.json()[0].items() if count and type(count) is int}


def names():
    return sorted(Path(name).name for name in stored(wt.open_dir("ix")))


def paths():
    return sorted(name.removeprefix(f"{Path.cwd()}/") for name in stored(wt.open_dir("ix")))


def texts():
    return sorted(document["body"] for document in stored(wt.open_dir("ix")).values())
