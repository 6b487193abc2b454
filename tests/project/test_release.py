"""What a wheel says about itself, and the Whoosh that it falls back on."""

import ast
import re
import runpy
import subprocess
import sys
import tomllib
import warnings
from pathlib import Path
from unittest import mock

import pytest
import whoosh

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# As an editable install does, it finds a package that is not on the path.
LATE_FINDER = """
from importlib.machinery import PathFinder
class Finder:
    def find_spec(name, path, target=None):
        return PathFinder.find_spec(name, ["fork"])
sys.meta_path.append(Finder)
"""


@pytest.fixture(scope="module")
def build():
    hatchling = {"hatchling.builders.hooks.plugin.interface": mock.Mock(BuildHookInterface=object)}
    with mock.patch.dict(sys.modules, hatchling):
        return runpy.run_path(str(ROOT / "hatch_build.py"))


@pytest.fixture(scope="module")
def site_packages(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    build["fallback_whoosh"](ROOT, Path(whoosh.__file__).parent, folder)
    return folder


def test_the_version_is_the_changelogs_newest():
    versions = re.findall("^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert versions[0] == PROJECT["version"] and versions[-2:] == ["0.2.0", "0.1.0"]


@pytest.mark.parametrize(
    ("setup", "found"),
    [
        ("", "whoosh_trigram_fallback"),
        ("sys.path.insert(0, 'fork')", "fork"),
        ("sys.path.append('fork')", "fork"),
        ("site.addsitedir('fork')", "fork"),
        (LATE_FINDER, "fork"),
        ("sys.path.insert(0, 'indexes')", "whoosh_trigram_fallback"),
        ("sys.path += ['indexes', 'fork']", "fork"),
    ],
)
def test_any_other_whoosh_comes_before_the_bundled_one(site_packages, tmp_path, setup, found):
    for folder in "fork/whoosh", "indexes/whoosh":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "fork/whoosh/__init__.py").touch()
    (tmp_path / "fork/whoosh/fields.py").touch()
    program = (
        f"import site, sys\nsite.addsitedir({str(site_packages)!r})\n{setup}\n"
        "import whoosh.fields\nprint(whoosh.fields.__file__)"
    )
    command = [sys.executable, "-I", "-S", "-c", program]
    path = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert Path(path).parents[1].name == found


def test_the_bundled_whoosh_has_its_licence(site_packages):
    assert "Matt Chaput" in (site_packages / "whoosh_trigram_fallback/LICENSE.txt").read_text()
    assert "LICENSE-WHOOSH.txt" in PROJECT["license-files"]


@pytest.mark.filterwarnings("error")
def test_the_bundled_whoosh_compiles_without_a_warning(site_packages):
    paths = list(site_packages.rglob("*.py"))
    assert len(paths) > 100
    for path in paths:
        compile(path.read_bytes(), path, "exec")


@pytest.mark.parametrize(
    "source",
    [r'"é\w\n\\S", r"\w", b"\|"  # \w', 'x = 1\r\n"""\\S\r\n\\\r\n\\g<1>"""', r"'\'\d\x41'"],
)
def test_mending_escapes_keeps_their_meaning(build, source):
    with warnings.catch_warnings(action="ignore"):
        before = ast.dump(ast.parse(source))
    with warnings.catch_warnings(action="error"):
        assert ast.dump(ast.parse(build["without_warnings"](source.encode()))) == before
