"""Computing in 64 bits, as NumPy's linear algebra and SciPy's special functions do whatever they are given."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, array_dtype

Result = TypeVar("Result")

_DOUBLES = {np.dtype(np.float32): np.dtype(np.float64), np.dtype(np.complex64): np.dtype(np.complex128)}
_SINGLES = {double: single for single, double in _DOUBLES.items()}


def in_double(xp: ArrayModule, function: Callable[..., Result], *arrays: Array) -> Result:
    """`function(*arrays)`, rounded once on a CPU. Otherwise a matrix that NumPy can factor could give NaN once
    compiled, and a singular vector could change its sign."""
    if xp is np or arrays[0].dtype not in _DOUBLES or array_dtype(dtypes.int64) != np.int64:
        return function(*arrays)
    import jax

    def widely(*arrays: Array) -> Result:
        results = function(*(each.astype(_DOUBLES[each.dtype]) for each in arrays))
        return jax.tree.map(lambda each: each.astype(_SINGLES.get(each.dtype, each.dtype)), results)  # type: ignore[no-any-return]

    return jax.lax.platform_dependent(*arrays, cpu=widely, default=function)  # type: ignore[no-any-return]
