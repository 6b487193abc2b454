"""A cached kernel is used until something that it reads changes."""

import os
import subprocess
import sys

import pytest

FILES = {
    "tables/constants.py": "import numpy as np\nSTEP = 1\nWEIGHTS = np.arange(5000)\nUNUSED = 0\n",
    "tables/limits.py": "BASE = 0\n",
    "tables/steps.py": (
        "from tables.constants import STEP\n"
        "from trigram_index.jit.kernels import step\n"
        "@step\n"
        "def advance(n):\n"
        "    return n + STEP\n"
    ),
    "work/unrelated.py": "import numba\n",
    "work/kernels.py": (
        "import tables.limits\n"
        "from tables.constants import WEIGHTS\n"
        "from tables.steps import advance\n"
        "from trigram_index.jit.kernels import kernel\n"
        "@kernel\n"
        "def total(n):\n"
        "    return advance(n) + WEIGHTS[2500] + tables.limits.BASE\n"
    ),
}
EDITS = [
    ("tables/constants.py", "STEP = 1", "STEP = 2", "2502 compiled"),
    ("tables/constants.py", "(5000)", "(5000); WEIGHTS[2500] = 0", "2 compiled"),
    ("tables/limits.py", "0", "10", "12 compiled"),
    ("tables/steps.py", "n + STEP", "n - STEP", "8 compiled"),
]
PROGRAM = (
    "from work.kernels import total\n"
    "print(total(0), 'cached' if total.stats.cache_hits else 'compiled')"
)


def python(program, folder, **variables):
    environment = {**os.environ, **variables}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_a_kernel_is_compiled_again_only_when_what_it_reads_changes(tmp_path):
    write_files(tmp_path)

    def edit(name, old, new):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))

    assert python(PROGRAM, tmp_path) == "2501 compiled"
    for *change, expected in EDITS:
        edit(*change)
        assert python(PROGRAM, tmp_path) == expected
    edit("tables/constants.py", "UNUSED = 0", "UNUSED = 1")
    edit("work/unrelated.py", "numba", "numba, os")
    assert python(PROGRAM, tmp_path) == "8 cached"


def test_every_kernel_has_the_same_key_in_every_process(tmp_path):
    program = """
import gc, whoosh_trigram.writer.writer
import trigram_index.tagging.methods, trigram_index.tagging.tagger
from trigram_index.jit import kernels as jit
caches = [one for one in gc.get_objects() if type(one) is jit.KernelCache]
print(*sorted(jit.fingerprint(one._py_func) for one in caches))
"""
    first, second = (python(program, tmp_path, PYTHONHASHSEED=seed) for seed in "12")
    assert first == second and len(set(first.split())) > 10


def renaming(module, name):
    """A program that renames something all through one of Numba's modules."""
    return f"""
import inspect, re
import numba.core.ccallback  # Numba's own modules would know the new name.
from numba.core import {module}
source = re.sub(r"\\b{name}\\b", "renamed", inspect.getsource({module}))
vars({module}).pop("{name}", None)
exec(source, vars({module}))
"""


@pytest.mark.parametrize(
    "change",
    [
        renaming("caching", "FunctionCache"),
        renaming("caching", "_load_overload"),
        renaming("caching", "_index_key"),
        "from numba.core.compiler import CompileResult as C; C._rebuild = lambda: 0",
    ],
    ids=["class", "method", "overridden method", "arguments"],
)
def test_a_numba_with_other_private_names_compiles_afresh(tmp_path, change):
    write_files(tmp_path)
    program = f"{change}\n{PROGRAM}"
    assert python(program, tmp_path) == "2501 compiled"
    assert python(program, tmp_path) == "2501 compiled"
    (tmp_path / "tables/limits.py").write_text("BASE = 10\n")
    assert python(program, tmp_path) == "2511 compiled"
