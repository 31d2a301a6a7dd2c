"""The local variables behind metrics, and how a metric's value and update come from them."""

from __future__ import annotations

import typing
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tfcompat._src.distribute.default_strategy import get_strategy, maybe_merge_call
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collections
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import ones, ones_like, zeros
from tfcompat._src.ops.array.reshape import expand_dims, reshape
from tfcompat._src.ops.math.arithmetic import divide_no_nan
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.v1.losses.weights import broadcast_weights, remove_squeezable_dimensions, squeeze_to_rank_of
from tfcompat._src.variables.arguments import CollectionKeys
from tfcompat._src.variables.assignment import assign_add
from tfcompat._src.variables.scope import variable_scope
from tfcompat._src.variables.variable import Variable, VariableAggregation, VariableSynchronization, VariableV1

Metric: TypeAlias = tuple[Tensor, Tensor]  # its value, and the update that adds a batch
Total: TypeAlias = tuple[TensorOperators, Tensor]  # a sum as it stands, and after this batch


def metric_variable(
    shape: ShapeLike, dtype: DTypeLike, validate_shape: bool = True, name: str | None = None
) -> Variable:
    """A variable of zeros in the local and the metric collections."""
    keys = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    return VariableV1(
        lambda: zeros(typing.cast("TensorLike", shape), dtype),
        trainable=False,
        collections=keys,
        validate_shape=validate_shape,
        name=name,
        synchronization=VariableSynchronization.ON_READ,
        aggregation=VariableAggregation.SUM,
    )


def metric_scope(name: str | None, default: str, *values: object) -> variable_scope:
    if executing_eagerly():
        raise RuntimeError(f"tf.metrics.{default} is not supported when eager execution is enabled.")
    return variable_scope(name, default, values)


def aligned(
    predictions: TensorLike, labels: TensorLike | None, weights: TensorLike | None
) -> tuple[Tensor, Any, Tensor | None]:
    """The three as tensors, each without a last axis of size 1 that the others lack."""
    predictions = convert(predictions)
    if labels is not None:
        labels, predictions = remove_squeezable_dimensions(labels, predictions)
        predictions.shape.assert_is_compatible_with(labels.shape)
    weights = None if weights is None else convert(weights)
    if weights is not None and weights.dims != ():
        weights = squeeze_to_rank_of(weights, predictions)
        if weights.dims is None or predictions.dims is None:
            rank = raw.Rank(weights)
            short = cast((rank > 0) & raw.Equal(rank + 1, raw.Rank(predictions)), dtypes.int32)
            weights = reshape(weights, concat([raw.Shape(weights), ones([short], dtypes.int32)], 0))
        elif len(weights.dims) + 1 == len(predictions.dims):
            weights = expand_dims(weights, -1)
    return predictions, labels, weights


def weights_for(values: Tensor, weights: TensorLike | None) -> Tensor:
    return ones_like(values) if weights is None else broadcast_weights(cast(weights, values.dtype), values)


def total(name: str | None, amount: Tensor, shape: ShapeLike = ()) -> Total:
    """A new variable, and its value after `amount` is added."""
    variable = metric_variable(shape, amount.dtype, name=name)
    return variable, assign_add(variable, amount)  # type: ignore[return-value]


def _across_replicas(
    formula: Callable[..., Tensor], totals: Sequence[TensorOperators], keys: CollectionKeys | None
) -> Tensor:
    """`formula`, built once for all replicas. There a variable reads as the sum of its copies."""

    def merge(_: object, *merged: TensorOperators) -> Tensor:
        value = formula(*merged)
        add_to_collections(keys or (), value)
        return value

    return maybe_merge_call(merge, get_strategy(), *totals)  # type: ignore[no-any-return]


def publish(
    formula: Callable[..., Tensor],
    totals: Sequence[TensorOperators],
    update: Tensor,
    metrics_collections: CollectionKeys | None,
    updates_collections: CollectionKeys | None,
) -> Metric:
    """A metric's value, which is `formula` of every replica's totals, and this replica's update."""
    value = _across_replicas(formula, totals, metrics_collections)
    add_to_collections(updates_collections or (), update)
    return value, update


def report(
    formula: Callable[..., Tensor],
    totals: Sequence[Total],
    metrics_collections: CollectionKeys | None,
    updates_collections: CollectionKeys | None,
    names: tuple[str, str] = ("value", "update_op"),
) -> Metric:
    """`formula` of the totals as they stand, and of this replica's totals after this batch."""
    standing, updated = zip(*totals)
    value = _across_replicas(lambda *each: raw.Identity(formula(*each), name=names[0]), standing, metrics_collections)
    update = raw.Identity(formula(*updated), name=names[1])
    add_to_collections(updates_collections or (), update)
    return value, update


def aggregate_variable(v: TensorOperators, collections: CollectionKeys | None) -> Tensor:
    return _across_replicas(raw.Identity, [v], collections)


def safe_scalar_div(numerator: TensorLike, denominator: TensorLike, name: str | None) -> Tensor:
    return divide_no_nan(numerator, denominator, name=name)
