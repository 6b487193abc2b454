"""How kernels are compiled and cached, and the few primitives that Numba lacks.

Kernels never allocate: their Python wrappers hand them NumPy buffers. That lets them run without
Numba's reference counting, which would otherwise cost more than the work on a short word.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, types
from numba.core.base import BaseContext
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Signature
from numba.extending import intrinsic

from trigram_index.base import precompiled
from trigram_index.base.kernel_fingerprint import fingerprint
from trigram_index.base.types import Floats, Integers

Function = TypeVar("Function", bound=Callable[..., object])

# An unsigned index spares Numba's test for negative ones, which also stops loops vectorising.
at = cast(Callable[[object], int], np.uintp)
# Sums of unsigned and signed 64-bit numbers are floats in Numba; this cast keeps them integers.
int64 = cast(Callable[[object], int], np.int64)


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
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
        return None


class _Cache(caching.NullCache):
    """Finds a kernel's code in the package or in Numba's cache, before Numba compiles it."""

    def __init__(self, function: object) -> None:
        self._py_func = function
        # This file counts too: it sets the compiler's options.
        self._fingerprint = cache(lambda: fingerprint(function, __file__))

    def _key(self, signature: object) -> str:
        return f"{self._fingerprint()} {signature}"

    @cached_property
    def _disk(self) -> _DiskCache:
        if not precompiled.is_recording():
            with suppress(RuntimeError):  # No folder is writable: compile in each process.
                return _DiskCache(self._py_func, self._key)
        return cast(_DiskCache, caching.NullCache())

    def load_overload(self, signature: object, context: object) -> object:
        key = self._key(signature)
        compiled = (
            precompiled.load(key, context, exact=True)
            or self._disk.load_overload(signature, context)
            or precompiled.load(key, context, exact=False)
        )
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: object, compiled: object) -> None:
        precompiled.save(self._key(signature), compiled)
        with suppress(OSError):  # A full disk only costs the next run its compile time.
            self._disk.save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher = numba.njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def fixed_kernel(function: Function) -> Function:
    """A `kernel` whose arguments always have the same types, and that may be called on one text.

    Numba would work out the type of each array in each tuple on every call, for several times as
    long as a sentence takes.
    """
    dispatcher = cast(Dispatcher, kernel(function))
    compiled = None

    def call(*arguments: object) -> object:
        nonlocal compiled
        if compiled is None:
            compiled = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    vars(call)["py_func"] = function  # As on Numba's dispatchers, for `fingerprint`.
    return cast(Function, call)


def step(function: Function) -> Function:
    """Compile a function that only kernels call, and merge it into them."""
    compiled = numba.njit(
        _nrt=False,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )(function)
    return cast(Function, compiled)


@step
def clear(values: Integers | Floats, value: int = 0) -> None:
    """Fill an array with a loop, because Numba's ``values[:] = 0`` doesn't vectorise."""
    for index in range(len(values)):
        values[at(index)] = value


def _prefetch(_typing: object, array: types.Type, index: types.Type) -> tuple[Signature, object]:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(hint, [address, for_reading, keep_close, as_data])

    return types.void(array, types.intp), generate


prefetch: Callable[[Integers, int], None] = intrinsic(_prefetch)

# CPython's stable ABI. Kernels hold the GIL, so they read strings where they lie: joining and
# encoding a batch in Python would take longer than identifying its languages.
_object = types.intp
tuple_item: Callable[..., int] = types.ExternalFunction(
    "PyTuple_GetItem", _object(_object, types.intp)
)
string_length: Callable[..., int] = types.ExternalFunction(
    "PyUnicode_GetLength", types.intp(_object)
)
copy_string: Callable[..., int] = types.ExternalFunction(
    "PyUnicode_AsUCS4", types.intp(_object, types.uintp, types.intp, types.intc)
)
