"""A digest of all that compiling a kernel reads, for the key of its cached machine code.

Numba freezes the globals that a kernel names into its code, and merges in the functions that it
calls. So the digest follows those names, into any module or package, and takes in their values.
It also takes in the source file of each function that it reaches, since a file can register types
and operators with Numba that no kernel names.
"""

import hashlib
import re
import sys
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numpy as np
from numba.core import types

# Numba implements these itself, and its version is part of the key already.
_BUILT_IN = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
_PLAIN = {int, float, complex, bool, str, bytes, type(None)}
_ADDRESS = re.compile(r" at 0x\w+")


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
    if isinstance(value, Path):  # A wheel is built in one folder, and installed in another.
        return value.name, ()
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
