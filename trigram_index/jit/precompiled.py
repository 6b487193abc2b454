"""Kernels that were compiled ahead of time, and are kept inside the package.

Building a wheel writes them, and so does ``trigram-index warm-up``. No path, time or user is part
of a key, so they can be moved to another machine and read from a read-only install::

    compiled/
        3f0c9a1be2d47785/        one target: Python, Numba and a processor
            target.json
            91d2...7ac0.pickle   one kernel with one signature, named by its fingerprint
"""

import hashlib
import json
import pickle
import sys
import sysconfig
from functools import cache
from pathlib import Path
from typing import NamedTuple

import llvmlite
import numba
from numba.core import config, serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from trigram_index.base.files import write_atomically

FOLDER = Path(__file__).parents[1] / "compiled"
_TARGET_FILE = "target.json"

_recording: Path | None = None


class Target(NamedTuple):
    """What machine code was compiled for."""

    software: str
    triple: str
    processor: str
    features: str  # As LLVM lists them: "+avx2,-avx512f".

    @classmethod
    def here(cls) -> "Target":
        python = sysconfig.get_config_var("SOABI") or sys.implementation.cache_tag
        software = f"{python} numba-{numba.__version__} llvmlite-{llvmlite.__version__}"
        return cls(software, *cpu_target.target_context.codegen().magic_tuple())

    @property
    def extensions(self) -> set[str]:
        return {name for name in self.features.split(",") if name.startswith("+")}

    def runs_on(self, host: "Target") -> bool:
        # Only on x86-64 does LLVM list all that a processor has. Elsewhere, and where the list is
        # empty, the processor's name implies more.
        return self == host or (
            (self.software, self.triple) == (host.software, host.triple)
            and host.triple.startswith("x86_64")
            and bool(self.extensions)
            and self.extensions <= host.extensions
        )


def record() -> None:
    """From now on, add each kernel that this process calls to the package."""
    global _recording
    target = Target.here()
    folder = FOLDER / _digest(*target)[:16]
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / _TARGET_FILE, json.dumps(target).encode())
    _recording = folder


def is_recording() -> bool:
    return _recording is not None


def load(key: str, context: object, *, exact: bool) -> object:
    """A kernel made for this very processor or, unless `exact`, for a lesser one. Else None."""
    for folder in [_recording] if _recording else _folders(FOLDER, exact):
        try:
            parts = pickle.loads((folder / f"{_digest(key)}.pickle").read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            continue
        return CompileResult._rebuild(context, *parts)
    return None


def save(key: str, compiled: CompileResult) -> None:
    # Code that holds an address is good in this process only.
    if _recording and not compiled.library.has_dynamic_globals:
        # The annotation is a long listing, for debugging only.
        parts = compiled._replace(type_annotation="")._reduce()
        write_atomically(_recording / f"{_digest(key)}.pickle", serialize.dumps(parts))


@cache
def _folders(root: Path, exact: bool) -> list[Path]:
    """The folders whose code runs here, with the one that uses most of the processor first."""
    host = Target.here()
    if not exact and (config.CPU_NAME is not None or config.CPU_FEATURES is not None):
        return []  # The user has told Numba which processor to compile for.
    found = []
    for path in root.glob(f"*/{_TARGET_FILE}"):
        try:
            target = Target(*json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            continue
        if target.runs_on(host) and (target == host) == exact:
            found.append((len(target.extensions), path.parent))
    return [folder for _, folder in sorted(found, reverse=True)]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]
