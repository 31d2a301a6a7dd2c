"""XLA's own ops, which TensorFlow offers beside its usual ones."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike


def dynamic_update_slice(input: TensorLike, update: TensorLike, indices: TensorLike, name: str | None = None) -> Tensor:
    """`input` with `update` written at the corner `indices`, which is moved so that the update fits."""
    return raw.XlaDynamicUpdateSlice(input, update, indices, name=name)


def dynamic_slice(
    input: TensorLike, start_indices: TensorLike, size_indices: TensorLike, name: str | None = None
) -> Tensor:
    """The block of sizes `size_indices` at the corner `start_indices`, which is moved so that the block fits."""
    start = convert(start_indices, hint=getattr(size_indices, "dtype", None))
    sizes = convert(size_indices, start.dtype)
    room = raw.Shape(input, out_type=sizes.dtype) - sizes
    return raw.Slice(input, raw.Maximum(raw.Minimum(start, room), 0), sizes, name=name)
