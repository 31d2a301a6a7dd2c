"""Changed copies of a tensor's rows. The `alias_` forms, which change the tensor itself, are absent."""

from __future__ import annotations

from collections.abc import Callable

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes


def _on_rows(op_name: str) -> Callable[..., Tensor]:
    def change(x: TensorLike, i: TensorLike | None, v: TensorLike) -> Tensor:
        """`i` is a row, a vector of rows, or None for the whole of `x`."""
        op, x = getattr(raw, op_name), convert(x)
        v = convert(v, x.dtype)
        if i is None:
            return raw.Reshape(op(raw.Reshape(x, [1, -1]), [0], raw.Reshape(v, [1, -1])), raw.Shape(x))
        i = cast(i, dtypes.int32)
        return op(x, raw.Reshape(i, [1]), raw.ExpandDims(v, 0)) if i.dims == () else op(x, i, v)

    return change


inplace_update, inplace_add, inplace_sub = map(_on_rows, ("InplaceUpdate", "InplaceAdd", "InplaceSub"))


def empty_like(x: TensorLike, init: bool | None = None) -> Tensor:
    x = convert(x)
    return raw.Empty(raw.Shape(x), dtype=x.dtype, init=init)
