"""The names of arrays by their dtype, and other types that all parts share."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Int8s = NDArray[np.int8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
UInt8s = NDArray[np.uint8]
UInt16s = NDArray[np.uint16]
UInt32s = NDArray[np.uint32]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]
# For what takes any width, such as an array of indices.
Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
# Only where the dtype really varies, as among the members of a saved file.
AnyArray = NDArray[Any]

StrPath = str | os.PathLike[str]
# It is called with the amount done and the total.
Progress = Callable[[int, int], None]
