"""The manual's examples run, in order on each page. A comment after an expression is its value.

The tutorial has its own test.
"""

import ast
import re
import shlex
import shutil
from unittest import mock

import pytest

import trigram_index as ti
import whoosh_trigram as wt
from support import ROOT, SAMPLES, hub_failure, run
from trigram_app.cli import cli

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "LICENSE-DATA.md",
    *sorted(ROOT.glob("docs/*.md")),
]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def checked(code):
    lines = code.split("\n")
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Expr) and "  # " in lines[node.end_lineno - 1]:
            expression, _, shown = lines[node.end_lineno - 1].partition("  # ")
            indent = " " * node.col_offset
            lines[node.end_lineno - 1] = (
                f"{indent}_ = repr(({expression})); assert _ == {shown!r}, _"
            )
    return "\n".join(lines)


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "trigram-index":
        with mock.patch("waitress.create_server"), mock.patch("socket.create_server"):
            done = run(*arguments)
        assert done.status == 0, (line, done)
    elif program == "cp":
        shutil.copy(*arguments)
    else:
        assert program in ("pip", "make", "python"), line  # These set up, or run these tests.


@pytest.mark.parametrize(
    "page",
    [one for one in PAGES if one.name != "tutorial.md" and BLOCK.search(one.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in BLOCK.findall(page.read_text("utf-8")):
        if re.search(r"--vectors|--descriptions|descriptions=|encoder", code) and hub_failure():
            continue  # The rest of the page still runs, and test_vectors.py reports the skip.
        if kind == "python":
            exec(checked(code), names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def test_every_public_name_and_command_is_in_the_manual():
    api, command = ((ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "command.md"))
    assert [name for name in (*ti.__all__, *wt.__all__) if not re.search(rf"`{name}\b", api)] == []
    assert [name for name in cli.commands if f"`{name}" not in command] == []
