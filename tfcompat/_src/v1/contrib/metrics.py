"""`contrib.metrics`: mostly `tf.metrics` with the predictions first."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.creation import ones_like
from tfcompat._src.ops.array.gather import where
from tfcompat._src.ops.math.arithmetic import divide_no_nan
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_max, reduce_sum
from tfcompat._src.ops.nn import activations
from tfcompat._src.types import dtypes
from tfcompat._src.v1.metrics import means, precision_recall, top_k
from tfcompat._src.v1.metrics.metric_variables import (
    Metric,
    aligned,
    metric_scope,
    metric_variable,
    report,
    weights_for,
)
from tfcompat._src.variables.arguments import CollectionKeys
from tfcompat._src.variables.assignment import assign_add


def _predictions_first(metric: Callable[..., Metric]) -> Callable[..., Metric]:
    labels, predictions, *rest = inspect.signature(metric).parameters.values()

    def swapped(predictions: TensorLike, labels: TensorLike, *args: Any, **kwargs: Any) -> Metric:
        return metric(labels, predictions, *args, **kwargs)

    swapped.__name__ = swapped.__qualname__ = f"streaming_{metric.__name__}"
    meaning = metric.__doc__.partition("\n")[0] if metric.__doc__ else ""
    swapped.__doc__ = f"`tf.metrics.{metric.__name__}` with the predictions before the labels.\n\n{meaning}"
    vars(swapped)["__signature__"] = inspect.Signature([predictions, labels, *rest])
    return swapped


streaming_accuracy, streaming_auc = _predictions_first(means.accuracy), _predictions_first(precision_recall.auc)
streaming_precision, streaming_recall = (
    _predictions_first(precision_recall.precision),
    _predictions_first(precision_recall.recall),
)
streaming_mean_absolute_error = _predictions_first(means.mean_absolute_error)
streaming_mean_squared_error = _predictions_first(means.mean_squared_error)
streaming_root_mean_squared_error = _predictions_first(means.root_mean_squared_error)
streaming_mean_iou = _predictions_first(means.mean_iou)
streaming_true_positives = _predictions_first(precision_recall.true_positives)
streaming_true_negatives = _predictions_first(precision_recall.true_negatives)
streaming_false_positives = _predictions_first(precision_recall.false_positives)
streaming_false_negatives = _predictions_first(precision_recall.false_negatives)
streaming_sparse_recall_at_k = _predictions_first(top_k.recall_at_k)
streaming_sparse_precision_at_k = _predictions_first(top_k.precision_at_k)


def streaming_recall_at_k(
    predictions: TensorLike,
    labels: TensorLike,
    k: int,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The weighted share of rows whose one label is among their `k` best classes, as `(value, update)`."""
    found = activations.in_top_k(labels, predictions, k)
    return means.mean(found, weights, metrics_collections, updates_collections, name or f"recall_at_{k}")


def accuracy(predictions: Tensor, labels: Tensor, weights: TensorLike | None = None, name: str | None = None) -> Tensor:
    """The accuracy of one batch."""
    if not (labels.dtype.is_integer or labels.dtype in (dtypes.bool, dtypes.string)):
        raise ValueError(f"Labels should have bool, integer, or string dtype, not {labels.dtype!r}")
    if not labels.dtype.is_compatible_with(predictions.dtype):
        raise ValueError(
            f"Dtypes of predictions and labels should match. Given: {predictions.dtype!r} and {labels.dtype!r}"
        )
    with op_scope(name, "accuracy", [predictions, labels]):
        correct = cast(raw.Equal(predictions, labels), dtypes.float32)
        weights = ones_like(correct) * (1.0 if weights is None else weights)
        return reduce_sum(correct * weights) / reduce_sum(weights)


def f1_score(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    num_thresholds: int = 200,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The best F1 score over evenly spaced thresholds."""

    def best(tp: Tensor, fp: Tensor, fn: Tensor) -> Tensor:
        precision, recall = tp / (1e-7 + tp + fp), tp / (1e-7 + tp + fn)
        return reduce_max(2.0 * precision * recall / (precision + recall + 1e-7))

    with metric_scope(name, "f1", labels, predictions, weights):
        totals = precision_recall.counts_at(
            ["tp", "fp", "fn"], labels, predictions, precision_recall.even_thresholds(num_thresholds), weights
        )
        return report(best, totals, metrics_collections, updates_collections)


def streaming_covariance(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The unbiased covariance, merged batch by batch from centred sums."""
    with metric_scope(name, "covariance", predictions, labels, weights):
        x, y, weights = aligned(predictions, labels, weights)
        variables = [
            metric_variable([], dtypes.float32, name=each)
            for each in ("count", "mean_prediction", "mean_label", "comoment")
        ]
        count, mean_x, mean_y, comoment = variables
        weights = weights_for(x, weights)
        size = reduce_sum(weights)
        centre_x, centre_y = (divide_no_nan(reduce_sum(each * weights), size) for each in (x, y))
        share, shift_x, shift_y = divide_no_nan(size, count + size), centre_x - mean_x, centre_y - mean_y
        gained = reduce_sum((x - centre_x) * (y - centre_y) * weights) + shift_x * shift_y * count * share
        changes = [size, shift_x * share, shift_y * share, gained]
        with control_dependencies(changes):
            updates = [assign_add(*pair) for pair in zip(variables, changes)]
        with control_dependencies(updates):
            after = (raw.Identity(updates[0]), raw.Identity(updates[3]))
        return report(
            lambda n, moment: where(n > 1, moment / (n - 1), np.nan),
            list(zip((count, comoment), after)),
            metrics_collections,
            updates_collections,
        )


def streaming_pearson_correlation(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """Pearson's r between predictions and labels over all batches, as `(value, update)`.

    It is NaN until the weights sum to more than 1.
    """
    with metric_scope(name, "pearson_r", predictions, labels, weights):
        pairs = {
            "covariance": (predictions, labels),
            "variance_predictions": (predictions, predictions),
            "variance_labels": (labels, labels),
        }
        totals = [streaming_covariance(x, y, weights, name=label) for label, (x, y) in pairs.items()]
        return report(
            lambda both, x, y: both / (raw.Sqrt(x) * raw.Sqrt(y)), totals, metrics_collections, updates_collections
        )


def aggregate_metrics(*value_update_tuples: Metric) -> tuple[list[Tensor], ...]:
    """A list of the values, and one of the updates."""
    if not value_update_tuples:
        raise ValueError("Expected at least one value_tensor/update_op pair")
    return tuple(map(list, zip(*value_update_tuples)))


def aggregate_metric_map(names_to_tuples: Mapping[str, Metric]) -> tuple[dict[str, Tensor], ...]:
    """A dict of the values, and one of the updates."""
    return tuple({name: pair[side] for name, pair in names_to_tuples.items()} for side in (0, 1))
