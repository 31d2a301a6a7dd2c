"""Metrics that are weighted means."""

from __future__ import annotations

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array.creation import ones_like, zeros_like
from tfcompat._src.ops.array.gather import where
from tfcompat._src.ops.array.reshape import reshape
from tfcompat._src.ops.math.arithmetic import divide_no_nan
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_mean, reduce_sum
from tfcompat._src.ops.nn.confusion_matrix import confusion_matrix
from tfcompat._src.types import dtypes
from tfcompat._src.v1.metrics.metric_variables import (
    Metric,
    Total,
    aligned,
    metric_scope,
    metric_variable,
    publish,
    report,
    total,
    weights_for,
)
from tfcompat._src.variables.arguments import CollectionKeys
from tfcompat._src.variables.assignment import assign_add


def mean(
    values: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The weighted mean of all values so far, as a pair of tensors: `(value, update)`.

    Running `update` adds a batch and gives the new mean; `value` only reads it, and is 0 before any batch. The totals
    are float32 local variables, which `local_variables_initializer` starts and resets. Like all of `tf.metrics`, it
    needs a graph.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     batch = tf.compat.v1.placeholder(tf.float32, [None])
    ...     value, update = tf.compat.v1.metrics.mean(batch)
    ...     session.run(tf.compat.v1.local_variables_initializer())
    ...     print(session.run(update, {batch: [1, 3]}), session.run(update, {batch: [8]}), session.run(value))
    2.0 4.0 4.0
    """
    with metric_scope(name, "mean", values, weights):
        values, _, weights = aligned(cast(values, dtypes.float32), None, weights)
        op_count.add(-2 if weights is not None else -6 - 3 * (values.dims is None))
        weights = weights_for(values, weights)
        totals = [total("total", reduce_sum(values * weights)), total("count", reduce_sum(weights))]
        return report(_ratio, totals, metrics_collections, updates_collections)


def _ratio(amount: TensorLike, count: TensorLike) -> Tensor:
    return divide_no_nan(amount, raw.Maximum(count, 0))


def mean_tensor(
    values: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The mean of each element over the batches."""
    with metric_scope(name, "mean", values, weights):
        values, _, weights = aligned(cast(values, dtypes.float32), None, weights)
        weights = weights_for(values, weights)
        totals = [total("total_tensor", values * weights, values.shape), total("count_tensor", weights, values.shape)]
        return report(_ratio, totals, metrics_collections, updates_collections)


def accuracy(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The weighted share of predictions that equal their labels, as `(value, update)` like `mean`.

    Predictions are cast to the labels' dtype, so give classes and not scores.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     value, update = tf.compat.v1.metrics.accuracy(tf.constant([0, 1, 2, 2]), tf.constant([0, 1, 2, 0]))
    ...     session.run(tf.compat.v1.local_variables_initializer())
    ...     print(session.run(value), session.run(update))
    0.0 0.75
    """
    predictions, labels, weights = aligned(predictions, labels, weights)
    if predictions.dtype.base_dtype is not labels.dtype.base_dtype:
        predictions = cast(predictions, labels.dtype)
    return mean(raw.Equal(predictions, labels), weights, metrics_collections, updates_collections, name or "accuracy")


def mean_absolute_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The weighted mean of `|predictions - labels|` over all batches, as `(value, update)` like `mean`."""
    predictions, labels, weights = aligned(predictions, labels, weights)
    return mean(
        abs(predictions - labels), weights, metrics_collections, updates_collections, name or "mean_absolute_error"
    )


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The weighted mean of `(predictions - labels) ** 2` over all batches, as `(value, update)` like `mean`."""
    predictions, labels, weights = aligned(predictions, labels, weights)
    squares = raw.SquaredDifference(labels, predictions)
    return mean(squares, weights, metrics_collections, updates_collections, name or "mean_squared_error")


def root_mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The root of `mean_squared_error` over all batches, as `(value, update)` like `mean`."""
    value, update = mean_squared_error(labels, predictions, weights, name=name or "root_mean_squared_error")
    return publish(raw.Sqrt, [value], raw.Sqrt(update), metrics_collections, updates_collections)


def mean_relative_error(
    labels: TensorLike,
    predictions: TensorLike,
    normalizer: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The weighted mean of `|labels - predictions| / normalizer`, as `(value, update)` like `mean`.

    Where the normalizer is 0 the error counts as 0.
    """
    predictions, labels, weights = aligned(predictions, labels, weights)
    predictions, normalizer, _ = aligned(predictions, normalizer, None)
    relative = where(raw.Equal(normalizer, 0), zeros_like(labels), abs(labels - predictions) / normalizer)
    return mean(relative, weights, metrics_collections, updates_collections, name or "mean_relative_error")


def mean_cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    dim: int,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """One minus the mean dot product along `dim`, as `(value, update)`. The vectors must have length 1."""
    predictions, labels, weights = aligned(predictions, labels, weights)
    value, update = mean(reduce_sum(predictions * labels, [dim], True), weights, name=name or "mean_cosine_distance")
    return publish(lambda cosine: 1.0 - cosine, [value], 1.0 - update, metrics_collections, updates_collections)


def percentage_below(
    values: TensorLike,
    threshold: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The weighted share, from 0 to 1, of values strictly below `threshold`, as `(value, update)` like `mean`."""
    below = raw.Less(values, threshold)
    return mean(below, weights, metrics_collections, updates_collections, name or "percentage_below_threshold")


def _flat_classes(
    labels: TensorLike, predictions: TensorLike, weights: TensorLike | None
) -> tuple[Tensor, Tensor, Tensor | None]:
    labels, predictions = (reshape(cast(each, dtypes.int64), [-1]) for each in (labels, predictions))
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions, None if weights is None else reshape(weights, [-1])


def streaming_confusion_matrix(
    labels: TensorLike, predictions: TensorLike, num_classes: int, weights: TensorLike | None = None
) -> Total:
    """The variable that sums the confusion matrices of all batches, and its update."""
    labels, predictions, weights = _flat_classes(labels, predictions, weights)
    batch = confusion_matrix(labels, predictions, num_classes, weights, dtypes.float64)
    return total("total_confusion_matrix", batch, [num_classes, num_classes])


def _mean_iou(matrix: TensorOperators) -> Tensor:
    both = cast(raw.DiagPart(matrix), dtypes.float32)
    either = cast(reduce_sum(matrix, 0), dtypes.float32) + cast(reduce_sum(matrix, 1), dtypes.float32) - both
    present = reduce_sum(cast(raw.NotEqual(either, 0), dtypes.float32))
    return divide_no_nan(reduce_sum(divide_no_nan(both, either)), present, name="mean_iou")


def mean_iou(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: int,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """Intersection over union, averaged over the classes that occur. The update gives the confusion matrix."""
    with metric_scope(name, "mean_iou", predictions, labels, weights):
        convert(predictions).shape.assert_is_compatible_with(convert(labels).shape)
        matrix, update = streaming_confusion_matrix(labels, predictions, num_classes, weights)
        op_count.add(6)
        return publish(_mean_iou, [matrix], update, metrics_collections, updates_collections)


def mean_per_class_accuracy(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: int,
    weights: TensorLike | None = None,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The mean over classes of each one's accuracy, as `(value, update)`.

    A class that never occurs counts as 0. The update gives each class's accuracy.
    """
    with metric_scope(name, "mean_accuracy", predictions, labels, weights):
        labels, predictions, weights = _flat_classes(labels, predictions, weights)
        weights = ones_like(labels, dtypes.float32) * (1.0 if weights is None else cast(weights, dtypes.float32))
        seen, right = (metric_variable([num_classes], dtypes.float32, name=each) for each in ("total", "count"))
        correct = cast(raw.Equal(labels, predictions), dtypes.float32) * weights
        now_seen, now_right = (
            assign_add(variable, raw.UnsortedSegmentSum(amounts, labels, num_classes))
            for variable, amounts in ((seen, weights), (right, correct))
        )
        return publish(
            lambda *totals: reduce_mean(_ratio(*totals), name="mean_accuracy"),
            [right, seen],
            _ratio(now_right, now_seen),
            metrics_collections,
            updates_collections,
        )
