"""The precision that kernels compute in."""

import numpy as np

from tfcompat.core.arrays import Array


def widened(x: Array) -> Array:
    """Half-precision values as float32, so that sums and exponentials round once, at the end."""
    return x.astype(np.float32) if x.dtype.itemsize == 2 and x.dtype.kind not in "iu" else x


def float_attr(value: float) -> float:
    """A float attribute as a GraphDef stores it: in 32 bits, even for a float64 op."""
    return float(np.float32(value))


def lowest(dtype: np.dtype) -> Array:
    """A scalar that no value of `dtype` is below."""
    return np.array(np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf, dtype)
