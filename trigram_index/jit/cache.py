"""Where a kernel's machine code is looked for and kept, so that Numba compiles it only once.

Numba has no public interface for this, so any release may change the names used here and in
`precompiled`. A cache that fails, for whatever reason, only costs the time to compile afresh.

Numba freezes the globals that a kernel names into its code, and merges in the functions that it
calls. So the `fingerprint` in the cache's key follows those names, into any module, and takes in
their values. It also takes in the source file of each function that it reaches, since a file can
register types and operators with Numba that no kernel names.
"""

import hashlib
import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numpy as np
from numba.core import caching, types

from trigram_index.jit import precompiled

_log = logging.getLogger(__name__)
# Numba implements these itself, and its version is part of the key already.
_BUILT_IN = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
_PLAIN = {int, float, complex, bool, str, bytes, type(None)}
_ADDRESS = re.compile(r" at 0x\w+")


@contextmanager
def _optional() -> Iterator[None]:
    """Besides a changed Numba, this meets full disks, read-only folders and damaged files."""
    try:
        yield
    except Exception:
        _log.debug("A cache of compiled kernels can't be used", exc_info=True)


@cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("trigram-index: compiling for this machine; later runs reuse it", file=sys.stderr)


class _DiskCache(caching.FunctionCache):
    """Numba's cache watches only a kernel's file, and would keep old callees and constants."""

    def __init__(self, function: object, key: Callable[[object], str]) -> None:
        super().__init__(function)
        self._key = key

    def _index_key(self, signature: object, codegen: object) -> object:
        return super()._index_key(signature, codegen), self._key(signature)

    def load_overload(self, signature: object, context: object) -> object:
        # The base class first loads Numba's whole compiler, which finished kernels don't need.
        return self._load_overload(signature, context)


class KernelCache(caching.NullCache):
    """Finds a kernel's code in the package or in Numba's cache, before Numba compiles it."""

    def __init__(self, function: object, fingerprint: Callable[[], str]) -> None:
        self._py_func = function
        self._fingerprint = cache(fingerprint)

    def _key(self, signature: object) -> str:
        return f"{self._fingerprint()} {signature}"

    @cached_property
    def _disk(self) -> caching.NullCache | _DiskCache:
        # Unless Numba calls our `_index_key`, its cache would give stale code.
        if precompiled.is_recording() or not hasattr(caching.FunctionCache, "_index_key"):
            return caching.NullCache()
        return _DiskCache(self._py_func, self._key)

    def load_overload(self, signature: object, context: object) -> object:
        sources: tuple[Callable[[], object], ...] = (
            lambda: precompiled.load(self._key(signature), context, exact=True),
            lambda: self._disk.load_overload(signature, context),
            lambda: precompiled.load(self._key(signature), context, exact=False),
        )
        for load in sources:
            with _optional():
                if compiled := load():
                    return compiled
        _announce_compiling()
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        if precompiled.is_recording():  # Saving is all that the warm-up is for, so it may fail.
            precompiled.save(self._key(signature), compiled)
        with _optional():
            self._disk.save_overload(signature, compiled)


def fingerprint(function: object, *files: str) -> str:
    """Equal in two processes unless the function, what it reads or one of the `files` differs."""
    digest = hashlib.sha256(b"".join(map(_file_digest, files)))
    for part in _describe(function, (), set()):
        digest.update(b"%d:%b" % (len(part), part))
    return digest.hexdigest()


def _describe(value: object, names: Sequence[str], seen: set[object]) -> Iterator[bytes]:
    """A value as bytes. `names` are those in the code that reads it, attributes included."""
    if type(value) in _PLAIN:
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.strides)).encode()
        yield value.tobytes()
    elif isinstance(value, CodeType):
        yield value.co_code
        yield from _describe((value.co_names, value.co_consts), names, seen)
    else:
        label, parts = _take_apart(value, names, seen)
        yield f"{label} {len(parts)}".encode()
        if isinstance(value, FunctionType):
            names = _names_in(value.__code__)
        for part in parts:
            yield from _describe(part, names, seen)


def _take_apart(
    value: object, names: Sequence[str], seen: set[object]
) -> tuple[str, Sequence[object]]:
    """A label for a value, and the values that it holds or reads."""
    if isinstance(value, tuple | list):
        return repr(getattr(value, "_fields", "sequence")), value
    if isinstance(value, set | frozenset):
        return "set", sorted(value, key=repr)
    if isinstance(value, dict):
        return "dict", list(value.items())
    if isinstance(value, ModuleType):
        if _is_built_in(value.__name__) or (value, names) in seen:
            return value.__name__, ()
        seen.add((value, names))
        return value.__name__, _named(vars(value), names)
    if isinstance(value, type):  # A named tuple's fields, or an enumeration's members.
        members = list(value) if issubclass(value, Enum) else ()
        return value.__qualname__, (getattr(value, "_fields", ()), members)
    if isinstance(value, types.ExternalFunction):
        return f"{value.symbol} {value.sig}", ()
    if isinstance(value, FunctionType) and not hasattr(value, "py_func"):
        if value in seen or _is_built_in(value.__globals__.get("__name__", "")):
            return value.__qualname__, ()
        seen.add(value)
        return value.__qualname__, (
            _file_digest(value.__code__.co_filename),
            value.__code__,
            value.__defaults__,
            [cell.cell_contents for cell in value.__closure__ or ()],
            _named(value.__globals__, _names_in(value.__code__)),
        )
    # A dispatcher and an intrinsic each wrap a function.
    if wrapped := getattr(value, "py_func", None) or getattr(value, "__wrapped__", None):
        return "compiled", (wrapped, getattr(value, "targetoptions", None))
    return _ADDRESS.sub("", repr(value)), ()


def _named(namespace: dict[str, object], names: Sequence[str]) -> list[object]:
    return [namespace[name] for name in names if name in namespace]


def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return (*code.co_names, *(name for one in inner for name in _names_in(one)))


def _is_built_in(module: str) -> bool:
    return module.partition(".")[0] in _BUILT_IN


@cache
def _file_digest(path: str) -> bytes:
    try:
        return hashlib.sha256(Path(path).read_bytes()).digest()
    except OSError:  # It was installed without its source, so its bytecode must do.
        return b""
