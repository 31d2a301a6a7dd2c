"""`tf.experimental.numpy.random`: NumPy's spellings of TensorFlow's seeded draws."""

from __future__ import annotations

import numpy as np

from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import reshape as shapes
from tfcompat._src.ops.numpy_api.arguments import int_vector
from tfcompat._src.ops.numpy_api.promotion import asarray, result_type
from tfcompat._src.ops.random import random as draws
from tfcompat._src.ops.random import random_seed
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def _shape(size: TensorLike | None) -> Tensor:
    return int_vector(() if size is None else size)


def seed(s: int) -> None:
    """`tf.random.set_seed`. The numbers that follow are TensorFlow's, not NumPy's."""
    try:
        number = int(s)
    except TypeError:
        raise ValueError(f"The seed `s` must be an integer; got {s!r}.") from None
    random_seed.set_seed(number)


def standard_normal(size: TensorLike | None = None) -> Tensor:
    """Normal draws of mean 0 and variance 1, in float64."""
    return draws.normal(_shape(size), dtype=result_type(float))


def randn(*args: int) -> Tensor:
    """`standard_normal`, with one argument for each axis."""
    return standard_normal(args)


def uniform(low: TensorLike = 0.0, high: TensorLike = 1.0, size: TensorLike | None = None) -> Tensor:
    """Uniform draws from `low` up to but without `high`, in float64. The default shape is that of the bounds."""
    low, high = asarray(low, float), asarray(high, float)
    shape = shapes.broadcast_dynamic_shape(shapes.shape(low), shapes.shape(high)) if size is None else _shape(size)
    return draws.uniform(shape, low, high, low.dtype)


def random(size: TensorLike | None = None) -> Tensor:
    """Uniform draws from 0 up to but without 1."""
    return uniform(size=size)


def rand(*size: int) -> Tensor:
    """`random`, with one argument for each axis."""
    return uniform(size=size)


def randint(low: int, high: int | None = None, size: TensorLike | None = None, dtype: DTypeLike = np.int64) -> Tensor:
    """Uniform integers from `low` up to but without `high`; with one bound, from 0 up to it."""
    if (kind := result_type(dtype)) not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"Argument `dtype` must be int32 or int64; got {dtype}.")
    first, last = (asarray(bound, kind) for bound in ((0, low) if high is None else (low, high)))
    return draws.uniform(_shape(size), first, last, kind)


def poisson(lam: TensorLike = 1.0, size: TensorLike | None = None) -> Tensor:
    """Poisson counts of mean `lam`, in int64. The shape of `lam` follows `size`."""
    return draws.poisson(_shape(size), lam, dtypes.int64)
