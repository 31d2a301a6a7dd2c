"""Fitting weights and labels to the values that a loss or a metric is computed from."""

from __future__ import annotations

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.types import dtypes

_NOT_BROADCASTABLE = "weights can not be broadcast to values."
_HIGHEST_RANK = 32


def _padded_shape(x: Tensor) -> Tensor:
    return raw.ConcatV2([raw.Shape(x), [1] * _HIGHEST_RANK], 0)[:_HIGHEST_RANK]


def assert_broadcastable(weights: TensorLike, values: TensorLike) -> Operation | None:
    """Checks that `weights` is a scalar, or has the rank of `values` and on each axis its size or 1."""
    with op_scope(None, "assert_broadcastable", (weights, values)):
        weights, values = convert(weights, name="weights"), convert(values, name="values")
        ours, theirs = weights.dims, values.dims
        if ours and theirs is not None:
            shapes = f"values.shape={values.shape}. weights.shape={weights.shape}."
            if len(ours) != len(theirs):
                raise ValueError(f"{_NOT_BROADCASTABLE} values.rank={len(theirs)}. weights.rank={len(ours)}. {shapes}")
            for axis, (size, wanted) in enumerate(zip(ours, theirs)):
                if size not in (None, 1, wanted) and wanted is not None:
                    raise ValueError(f"{_NOT_BROADCASTABLE} Mismatch at dim {axis}. {shapes}")
        if ours == () or (is_full(ours) and is_full(theirs)):
            return raw.NoOp(name="static_check_success")
        op_count.add(27)  # 1.15 branches twice
        rank, sizes = raw.Rank(weights), _padded_shape(weights)
        fits = raw.All(raw.Equal(sizes, 1) | raw.Equal(sizes, _padded_shape(values)), 0)
        valid = raw.Equal(rank, 0) | (raw.Equal(rank, raw.Rank(values)) & fits)
        data: list[TensorLike] = [
            _NOT_BROADCASTABLE,
            "weights.shape=",
            raw.Shape(weights),
            "values.shape=",
            raw.Shape(values),
        ]
        return asserts.Assert(valid, data, name="AssertGuard")


def broadcast_weights(weights: TensorLike, values: TensorLike) -> Tensor:
    """`weights` in the shape of `values`. It must be a scalar, or have their rank with each size theirs or 1."""
    with op_scope(None, "broadcast_weights", (weights, values)) as scope:
        values = convert(values, name="values")
        weights = convert(weights, values.dtype.base_dtype, "weights")
        if is_full(weights.dims) and weights.dims == values.dims:
            return weights
        with control_dependencies([assert_broadcastable(weights, values)]):
            return raw.Mul(weights, raw.OnesLike(values), name=scope)


def squeeze_to_rank_of(x: Tensor, other: Tensor, extra: int = 0) -> Tensor:
    """Drops a last axis of size 1 from `x`, if without it `x` has `extra` more axes than `other`."""
    if x.dims == () or (x.dims is not None and x.dims[-1] not in (None, 1)):
        return x
    if x.dims is not None and other.dims is not None:
        return raw.Squeeze(x, squeeze_dims=[-1]) if len(x.dims) == len(other.dims) + extra + 1 else x
    rank = raw.Rank(x)
    surplus = raw.Cast(raw.Equal(rank, raw.Rank(other) + (extra + 1)), DstT=dtypes.int32)
    return raw.Reshape(x, raw.Shape(x)[: rank - surplus])


def remove_squeezable_dimensions(
    labels: TensorLike, predictions: TensorLike, expected_rank_diff: int = 0, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with op_scope(name, "remove_squeezable_dimensions", [labels, predictions]):
        labels, predictions = convert(labels), convert(predictions)
        return (
            squeeze_to_rank_of(labels, predictions, -expected_rank_diff),
            squeeze_to_rank_of(predictions, labels, expected_rank_diff),
        )
