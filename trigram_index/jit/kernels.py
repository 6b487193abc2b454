"""How kernels are compiled, and the few primitives that Numba lacks.

Kernels never allocate: their Python wrappers hand them NumPy buffers. That lets them run without
Numba's reference counting, which would otherwise cost more than the work on a short word.
"""

import logging
from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Signature
from numba.extending import intrinsic

from trigram_index.base.types import Floats, Integers
from trigram_index.jit.fingerprint import fingerprint

try:
    from trigram_index.jit.cache import KernelCache
except (ImportError, AttributeError):  # It builds on Numba's private names.
    logging.getLogger(__name__).debug("Kernels can't be cached with this Numba", exc_info=True)
    _CAN_CACHE = False
else:
    _CAN_CACHE = True

Function = TypeVar("Function", bound=Callable[..., object])

# An unsigned index spares Numba's test for negative ones, which also stops loops vectorising.
at = cast(Callable[[object], int], np.uintp)
# Sums of unsigned and signed 64-bit numbers are floats in Numba; this cast keeps them integers.
int64 = cast(Callable[[object], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher = numba.njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function)
    if _CAN_CACHE:
        # This file is part of the fingerprint, since it sets the compiler's options.
        dispatcher._cache = KernelCache(function, partial(fingerprint, function, __file__))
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
