"""XLA's own ops, which TensorFlow offers beside its usual ones."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike


def dynamic_update_slice(input: TensorLike, update: TensorLike, indices: TensorLike, name: str | None = None) -> Tensor:
    """`input` with `update` written at the corner `indices`, which is moved so that the update fits."""
    return raw.XlaDynamicUpdateSlice(input, update, indices, name=name)
