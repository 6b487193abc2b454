"""Kernels that are compiled ahead of time load where they can run, and nowhere else."""

import pytest
from test_kernel_cache import python

from trigram_index.jit.precompiled import Target

KERNEL = "from trigram_index.jit.kernels import kernel\n@kernel\ndef double(n):\n    return 2 * n\n"
PROGRAM = """
import pathlib
from trigram_index.jit import precompiled
precompiled.FOLDER = pathlib.Path("compiled")
{}
from kernels import double
print(double(2), "loaded" if double.stats.cache_hits else "compiled")
"""
RECORD = PROGRAM.format("precompiled.record()")
# As when no folder is writable.
READ_ONLY = PROGRAM.format(
    "from numba.core import caching; caching.CacheImpl._locator_classes = []"
)
AVX2 = Target("numba-1", "x86_64-linux", "x86-64-v3", "+avx2,+sse2")
ARM = Target("numba-1", "aarch64-linux", "neoverse-v2", "+neon")


@pytest.mark.parametrize(
    ("code", "host", "runs"),
    [
        (AVX2, AVX2._replace(processor="znver5", features="+avx2,+avx512f,+sse2"), True),
        (AVX2, AVX2._replace(features="-avx2,+sse2"), False),
        (AVX2, AVX2._replace(software="numba-2"), False),
        (AVX2, AVX2._replace(triple="x86_64-windows"), False),
        (AVX2._replace(processor="znver5", features=""), AVX2, False),
        (ARM, ARM, True),
        (ARM, ARM._replace(processor="cortex-a72"), False),
    ],
)
def test_where_code_runs(code, host, runs):
    assert code.runs_on(host) is runs


def test_code_loads_from_a_moved_read_only_install_unless_stale_or_damaged(tmp_path):
    built, moved = tmp_path / "built", tmp_path / "moved"
    built.mkdir()
    (built / "kernels.py").write_text(KERNEL)
    assert python(RECORD, built) == "4 compiled"
    built.rename(moved)
    (moved / "kernels.py").touch()
    assert python(READ_ONLY, moved) == "4 loaded"
    assert python(READ_ONLY, moved, NUMBA_CPU_NAME="generic") == "4 compiled"
    (moved / "kernels.py").write_text(KERNEL.replace("2 *", "3 *"))
    assert python(READ_ONLY, moved) == "6 compiled"
    (moved / "kernels.py").write_text(KERNEL)
    [code] = moved.glob("compiled/*/*.pickle")
    code.write_bytes(code.read_bytes()[:99])
    assert python(READ_ONLY, moved) == "4 compiled"


@pytest.mark.skipif("+sse2" not in Target.here().extensions, reason="needs x86-64")
def test_code_for_a_lesser_processor_loads(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNEL)
    python(RECORD, tmp_path, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="+sse,+sse2")
    assert python(READ_ONLY, tmp_path) == "4 loaded"


def test_the_warm_up_calls_every_kernel(tmp_path):
    """If this fails, add a use of the kernel that it names to trigram_app/exercises.py."""
    program = """
import gc, importlib, pathlib, pkgutil
import trigram_index, whoosh_trigram
from numba.core.dispatcher import Dispatcher
from trigram_app import exercises
from trigram_index.jit import cache as kernel_cache
from trigram_index.jit import fingerprint as kernel_fingerprint

exercises.run_all(pathlib.Path.cwd())
for package in (trigram_index, whoosh_trigram):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
dispatchers = [one for one in gc.get_objects() if issubclass(type(one), Dispatcher)]
kernels = [one for one in dispatchers if type(one._cache) is kernel_cache.KernelCache]
reached = set()  # A kernel that only other kernels call is part of their code.
for one in kernels:
    if one.signatures:
        list(kernel_fingerprint._describe(one.py_func, (), reached))
assert len(kernels) > 10
parts = (part for one in kernels for part in kernel_fingerprint._describe(one.py_func, (), set()))
assert not any(trigram_index.__path__[0].encode() in part for part in parts), "a key has a path"
print(*(f"{one.__module__}.{one.__name__}" for one in kernels if one.py_func not in reached))
"""
    assert python(program, tmp_path).split() == []
