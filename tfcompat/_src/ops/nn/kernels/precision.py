"""The precision that kernels compute in."""

import numpy as np

from tfcompat._src.types.arrays import Array


def float_attr(value: float) -> float:
    """A float attribute as a GraphDef stores it: in 32 bits, even for a float64 op."""
    return float(np.float32(value))


def lowest(dtype: np.dtype) -> Array:
    """A scalar that no value of `dtype` is below."""
    return np.array(np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf, dtype)
