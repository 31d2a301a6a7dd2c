"""Checks of the arguments that many of NumPy's functions share."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TypeAlias

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape

Axes: TypeAlias = int | Sequence[int] | Tensor | None


def known_rank(tensor: Tensor) -> int:
    if tensor.dims is None:
        raise ValueError(
            f"This function needs a known rank, and {tensor!r} has none. Give it one with tf.ensure_shape."
        )
    return len(tensor.dims)


def position(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for an array of rank {rank}.")
    return int(axis) % rank


def int_vector(sizes: TensorLike) -> Tensor:
    """One size or several, as an int32 vector."""
    if isinstance(sizes, numbers.Integral):
        sizes = [int(sizes)]
    if isinstance(sizes, list | tuple | TensorShape):
        return convert(sizes, dtypes.int32)
    vector = cast(sizes, dtypes.int32)
    return vector if vector.ndim == 1 else raw.Reshape(vector, [-1])


def refuse(**options: object) -> None:
    """Raises for each of these options of NumPy's that was given."""
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"The argument `{name}` is not supported for tensors; got {value!r}.")
