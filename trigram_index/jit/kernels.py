"""How kernels are compiled, and the few primitives that Numba lacks.

Kernels never allocate: their Python wrappers hand them NumPy buffers. That lets them run without
Numba's reference counting, which would otherwise cost more than the work on a short word.
"""

import logging
from collections.abc import Callable
from functools import partial, wraps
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
_Emitter = Callable[..., ir.Value | None]
# In a kernel, a vector takes the same operators as an integer, so it is typed as one.
_Intrinsic = Callable[..., int]
_njit = partial(numba.njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)

# An unsigned index spares Numba's test for negative ones, which also stops loops vectorising.
at = cast(Callable[[object], int], np.uintp)
# Sums of unsigned and signed 64-bit numbers are floats in Numba; this cast keeps them integers.
int64 = cast(Callable[[object], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher = _njit(function)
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
    return cast(Function, _njit(function, forceinline=True, no_cpython_wrapper=True))


def primitive(result: types.Type, *kinds: types.Type | None) -> Callable[[_Emitter], _Intrinsic]:
    """Make a Numba intrinsic from a function that emits LLVM instructions.

    `kinds` are the argument types. None stands for an array, passed as a pointer to its data.
    """

    def define(emit: _Emitter) -> _Intrinsic:
        def generate(
            context: BaseContext, builder: ir.IRBuilder, signature: Signature, given: list[ir.Value]
        ) -> ir.Value:
            values = [
                value if kind else context.make_array(actual)(context, builder, value).data
                for kind, actual, value in zip(kinds, signature.args, given, strict=True)
            ]
            return emit(builder, *values)

        @wraps(emit)  # Numba reads the number of arguments from the function's signature.
        def typed(_typing: object, *given: types.Type) -> tuple[Signature, object]:
            arguments = (kind or actual for kind, actual in zip(kinds, given, strict=True))
            return result(*arguments), generate

        return cast(_Intrinsic, intrinsic(typed))

    return define


def emit_call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call one of LLVM's own functions, in a `primitive`."""
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


@step
def clear(values: Integers | Floats, value: int = 0) -> None:
    """Fill an array with a loop, because Numba's ``values[:] = 0`` doesn't vectorise."""
    for index in range(len(values)):
        values[at(index)] = value


@primitive(types.void, None, types.intp)
def prefetch(builder: ir.IRBuilder, data: ir.Value, index: ir.Value) -> None:
    address = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
    for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, as_data)
