"""Metrics of the k best predictions. Rows are compared as padded tables, so that all shapes are static."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor, SparseTensorValue
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import sorting
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import ones_like
from tfcompat._src.ops.array.gather import where
from tfcompat._src.ops.array.reshape import expand_dims, reshape
from tfcompat._src.ops.math import ranges
from tfcompat._src.ops.math.arithmetic import divide_no_nan
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import cumsum, reduce_any, reduce_sum
from tfcompat._src.types import dtypes
from tfcompat._src.v1.metrics.metric_variables import Metric, Total, report, total, weights_for
from tfcompat._src.variables.arguments import CollectionKeys

Labels: TypeAlias = TensorLike | SparseTensor | SparseTensorValue


def _label_table(labels: Labels, predictions: Tensor) -> tuple[Tensor, Tensor]:
    """The labels with one row for each row of predictions, and which entries are real."""
    if isinstance(labels, (SparseTensor, SparseTensorValue)):
        labels = SparseTensor.from_value(labels)
        table, real = (
            raw.SparseToDense(labels.indices, labels.dense_shape, values, default, validate_indices=False)
            for values, default in (
                (cast(labels.values, dtypes.int64), 0),
                (ones_like(labels.values, dtypes.bool), False),
            )
        )
    else:
        table = cast(labels, dtypes.int64)
        real = ones_like(table, dtypes.bool)
        if (
            table.dims is not None
            and predictions.dims is not None
            and len(predictions.dims) - len(table.dims) not in (0, 1)
        ):
            raise ValueError(f"Unexpected labels shape {table.shape} for predictions shape {predictions.shape}.")
    shape = concat([raw.Shape(predictions)[:-1], [-1]], 0)
    return reshape(table, shape), reshape(real, shape)


def _among(items: Tensor, others: Tensor, real: Tensor) -> Tensor:
    return reduce_any(raw.Equal(expand_dims(items, -1), expand_dims(others, -2)) & expand_dims(real, -2), -1)


def _distinct(items: Tensor, real: Tensor) -> Tensor:
    """Marks the real entries that are the first of their value in a row."""
    positions = ranges.range(raw.Shape(items)[-1])
    same = raw.Equal(expand_dims(items, -1), expand_dims(items, -2)) & expand_dims(real, -2)
    return real & ~reduce_any(same & (positions[:, None] > positions), -1)


def _at(name: str, k: int | None, class_id: int | None = None) -> str:
    return f"{name}_at_{'k' if k is None else k}" + ("" if class_id is None else f"_class{class_id}")


def _row_total(name: str, marked: Tensor, weights: TensorLike | None) -> Total:
    counts = reduce_sum(cast(marked, dtypes.float64), -1)
    with op_scope(name) as scope:
        return total(scope, reduce_sum(counts * weights_for(counts, weights)))


def _rate_at_top_k(
    kind: str,
    labels: Labels,
    chosen: TensorLike,
    k: int | None,
    class_id: int | None,
    weights: TensorLike | None,
    keys: tuple[CollectionKeys | None, CollectionKeys | None],
    name: str | None,
) -> Metric:
    with op_scope(name, _at(kind, k, class_id), (chosen, labels, weights)):
        chosen = cast(chosen, dtypes.int64)
        labels, real = _label_table(labels, chosen)
        counted = ones_like(chosen, dtypes.bool)
        if class_id is not None:
            real, counted = real & raw.Equal(labels, class_id), raw.Equal(chosen, class_id)
        counted, right = _distinct(chosen, counted), _among(chosen, labels, real)
        if kind == "precision":
            miss, missed = "false_positive", counted & ~right
        else:
            miss, missed = "false_negative", _distinct(labels, real) & ~_among(labels, chosen, counted)
        totals = [
            _row_total(_at(each, k, class_id), marked, weights)
            for each, marked in (("true_positive", counted & right), (miss, missed))
        ]
        return report(lambda hit, lost: hit / (hit + lost), totals, keys[0], keys[1], ("value", "update"))


def precision_at_top_k(
    labels: Labels,
    predictions_idx: TensorLike,
    k: int | None = None,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """`precision_at_k` for classes that are chosen already. `k` only names the ops and variables."""
    return _rate_at_top_k(
        "precision", labels, predictions_idx, k, class_id, weights, (metrics_collections, updates_collections), name
    )


def recall_at_top_k(
    labels: Labels,
    predictions_idx: TensorLike,
    k: int | None = None,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """`recall_at_k` for classes that are chosen already. `k` only names the ops and variables."""
    return _rate_at_top_k(
        "recall", labels, predictions_idx, k, class_id, weights, (metrics_collections, updates_collections), name
    )


def precision_at_k(
    labels: Labels,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The share of each row's `k` best classes that are among its labels, as float64 `(value, update)`.

    Labels are class numbers, dense or sparse. With `class_id` only that class counts. The value is NaN until something
    has been counted.
    """
    return precision_at_top_k(
        labels, sorting.top_k(predictions, k)[1], k, class_id, weights, metrics_collections, updates_collections, name
    )


def recall_at_k(
    labels: Labels,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The share of each row's labels that are among its `k` best classes, as float64 `(value, update)`.

    Labels are class numbers, dense or sparse. With `class_id` only that class counts. The value is NaN until something
    has been counted.
    """
    return recall_at_top_k(
        labels, sorting.top_k(predictions, k)[1], k, class_id, weights, metrics_collections, updates_collections, name
    )


def average_precision_at_top_k(
    labels: Labels,
    predictions_idx: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
    *,
    _most_name: str = "max",
) -> Metric:
    with op_scope(name, "average_precision_at_top_k", (predictions_idx, labels, weights)):
        chosen = cast(predictions_idx, dtypes.int64)
        if not chosen.dims or chosen.dims[-1] is None:
            raise ValueError("The last dimension of predictions_idx must be set.")
        labels, real = _label_table(labels, chosen)
        right = cast(_among(chosen, labels, real), dtypes.float64)
        precisions = cumsum(right, -1) / np.arange(1.0, chosen.dims[-1] + 1)
        relevant = raw.Minimum(reduce_sum(cast(real & (labels >= 0), dtypes.float64), -1), chosen.dims[-1])
        averages = reduce_sum(precisions * right, -1) / relevant
        weights = weights_for(averages, weights)
        most, reached = total(_most_name, reduce_sum(weights)), total("total", reduce_sum(averages * weights))
        return report(divide_no_nan, [reached, most], metrics_collections, updates_collections, ("mean", "update"))


def average_precision_at_k(
    labels: Labels,
    predictions: TensorLike,
    k: int,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The mean over rows of the average precision of the `k` best classes, as float64 `(value, update)`.

    A row sums the precision at each rank that holds a label, and divides by `k` or by its number of labels, whichever
    is less. Negative labels are padding.
    """
    if k < 1:
        raise ValueError(f"Invalid k={k}. `k` should be >= 1.")
    predictions = convert(predictions)
    if not isinstance(labels, (SparseTensor, SparseTensorValue)):
        labels = cast(labels, dtypes.int64)
        labels = where(labels < cast(raw.Shape(predictions)[-1], dtypes.int64), labels, -ones_like(labels))
    return average_precision_at_top_k(
        labels,
        sorting.top_k(predictions, k)[1],
        weights,
        metrics_collections,
        updates_collections,
        name or _at("average_precision", k),
        _most_name="max_1",
    )
