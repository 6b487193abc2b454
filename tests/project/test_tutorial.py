"""The tutorial's commands run on the real handbook, and print what the page shows.

Figures, snippets and rows may drift. `make tutorial` writes today's outputs into the page.
"""

import io
import os
import re
import shlex
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from support import ROOT
from trigram_app.cli import main

PAGE = ROOT / "docs" / "tutorial.md"
HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
HOME = "/home/ana"
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
DRIFTING = re.compile(
    r"""^\ .*                    # A hit's date and snippet.
      | (?<=\|).*                # Its topic and title.
      | (?<=words\ for\ ).*      # The words that weighed most.
      | ^.*(?=:\ \d+\ documents) | (?<=^category:).*  # Topics' names.
      | \S*/\S* | \d+            # Paths and figures.
      | \b(?:[a-z]{2}|und|community|network|packages|security|system)\b""",
    re.MULTILINE | re.VERBOSE,
)


def output_of(command):
    """What a terminal would show. The product runs in this process, which is quicker."""
    if not command.startswith("trigram-index "):
        return subprocess.check_output(["bash", "-c", command], text=True)
    command, _, head = command.partition(" | head -")
    screen = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        mock.patch("sys.argv", shlex.split(command)),
        redirect_stdout(screen),
        redirect_stderr(screen),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    printed = screen.buffer.getvalue().decode().replace(str(Path.cwd()), HOME)
    assert stopped.value.code == 0, (command, printed)
    return "".join(printed.splitlines(keepends=True)[: int(head) if head else None])


def gist(output):
    """The wording of each kind of line, and the first document that is named, with its tags."""
    wording = {" ".join(re.findall(r"\w+", line)) for line in DRIFTING.sub("", output).split("\n")}
    first = re.search(r"\S+\.html(?:  \[\w+|: \w+)", output)
    return wording - {""}, first and first[0]


def test_only_figures_and_snippets_may_drift():
    shown = "/a/b.html  [de | system]  9.1. Titel\n  …ein Satz…\n7 found\nlanguage: de 5, en 2\n"
    assert gist(shown) == gist("/a/b.html  [de | system]  Neu\n  Text\n9 found\nlanguage: de 9\n")
    for old, new in [("b.html", "c.html"), ("[de", "[fr"), ("found", "hits"), (shown, "")]:
        assert gist(shown) != gist(shown.replace(old, new))


@pytest.mark.skipif(not HANDBOOK.exists(), reason="needs Debian's package debian-handbook")
def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = PAGE.read_text("utf-8")
    if os.environ.get("REFRESH_TUTORIAL"):
        PAGE.write_text(STEP.sub(lambda step: f"$ {step[1]}\n{output_of(step[1])}", page), "utf-8")
        return
    steps = STEP.findall(page)
    assert steps
    for command, shown in steps:
        assert gist(output_of(command)) == gist(shown), f"{command}\nIf meant, run `make tutorial`."
