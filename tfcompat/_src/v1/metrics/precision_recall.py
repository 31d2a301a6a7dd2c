"""Metrics made of the counts of true and false positives and negatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array.gather import gather, where
from tfcompat._src.ops.array.reshape import reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math.arithmetic import divide_no_nan
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import argmin, reduce_all, reduce_sum
from tfcompat._src.types import dtypes
from tfcompat._src.v1.metrics.metric_variables import Metric, Total, aligned, metric_scope, report, total, weights_for
from tfcompat._src.variables.arguments import CollectionKeys

# For each outcome: its variable's name, the label and the prediction.
_OUTCOMES = {
    "tp": ("true_positives", True, True),
    "fn": ("false_negatives", True, False),
    "tn": ("true_negatives", False, False),
    "fp": ("false_positives", False, True),
}
_EPSILON = 1e-7


def _count(
    outcome: str, labels: TensorLike, predictions: TensorLike, weights: TensorLike | None, name: str | None = None
) -> Total:
    default, label, prediction = _OUTCOMES[outcome]
    with metric_scope(name, default, predictions, labels, weights):
        predictions, labels, weights = aligned(cast(predictions, dtypes.bool), cast(labels, dtypes.bool), weights)
        hits = cast(raw.Equal(labels, label) & raw.Equal(predictions, prediction), dtypes.float32)
        op_count.add(-3)
        return total("count", reduce_sum(hits * weights_for(hits, weights)))


def confusion_matrix_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike | None = None,
    includes: Sequence[str] | None = None,
) -> tuple[dict[str, TensorOperators], dict[str, Tensor]]:
    """The variables and the updates of each outcome ("tp", "fn", "tn", "fp"), with one count for each threshold."""
    if unknown := set(includes or ()) - set(_OUTCOMES):
        raise ValueError(f"Invalid key: {unknown.pop()}")
    predictions = cast(predictions, dtypes.float32)
    checks = [asserts.Assert(reduce_all((predictions >= 0) & (predictions <= 1)), ["predictions must be in [0, 1]"])]
    with control_dependencies(checks):
        predictions, labels, weights = aligned(raw.Identity(predictions), cast(labels, dtypes.bool), weights)
    weights, labels = reshape(weights_for(predictions, weights), [1, -1]), reshape(labels, [1, -1])
    above = reshape(predictions, [1, -1]) > reshape(convert(list(thresholds), dtypes.float32), [-1, 1])
    values, updates = {}, {}
    for key, (name, label, prediction) in _OUTCOMES.items():
        if includes is None or key in includes:
            hits = cast(raw.Equal(labels, label) & raw.Equal(above, prediction), dtypes.float32)
            values[key], updates[key] = total(name, reduce_sum(hits * weights, 1), [len(thresholds)])
    return values, updates


def counts_at(
    keys: Sequence[str],
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike | None,
) -> list[Total]:
    values, updates = confusion_matrix_at_thresholds(labels, predictions, thresholds, weights, keys)
    return [(values[key], updates[key]) for key in keys]


def _named(function: Callable[..., Metric], name: str, meaning: str) -> Callable[..., Metric]:
    """`function` under its public name, with `meaning` as the first line of its help."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}\n\n{function.__doc__}"
    return function


def _counters(outcome: str) -> tuple[Callable[..., Metric], Callable[..., Metric]]:
    default, label, prediction = _OUTCOMES[outcome]
    meaning = f"The total weight of the entries whose label is {label} and whose prediction is {prediction}."

    def plain(
        labels: TensorLike,
        predictions: TensorLike,
        weights: TensorLike | None = None,
        metrics_collections: CollectionKeys | None = None,
        updates_collections: CollectionKeys | None = None,
        name: str | None = None,
    ) -> Metric:
        """It gives `(value, update)` like `mean`. Labels and predictions are cast to bool."""
        op_count.add(-1)
        return report(
            convert, [_count(outcome, labels, predictions, weights, name)], metrics_collections, updates_collections
        )

    def at_thresholds(
        labels: TensorLike,
        predictions: TensorLike,
        thresholds: Sequence[float],
        weights: TensorLike | None = None,
        metrics_collections: CollectionKeys | None = None,
        updates_collections: CollectionKeys | None = None,
        name: str | None = None,
    ) -> Metric:
        """It gives `(value, update)` with an entry for each threshold, above which a prediction counts as true."""
        with metric_scope(name, default, predictions, labels, weights):
            return report(
                convert,
                counts_at([outcome], labels, predictions, thresholds, weights),
                metrics_collections,
                updates_collections,
            )

    return _named(plain, default, meaning), _named(at_thresholds, f"{default}_at_thresholds", meaning)


true_positives, true_positives_at_thresholds = _counters("tp")
false_negatives, false_negatives_at_thresholds = _counters("fn")
true_negatives, true_negatives_at_thresholds = _counters("tn")
false_positives, false_positives_at_thresholds = _counters("fp")


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return where(part + rest > 0, part / (part + rest), 0.0)


def _rates(default: str, miss: str, meaning: str) -> tuple[Callable[..., Metric], Callable[..., Metric]]:
    def plain(
        labels: TensorLike,
        predictions: TensorLike,
        weights: TensorLike | None = None,
        metrics_collections: CollectionKeys | None = None,
        updates_collections: CollectionKeys | None = None,
        name: str | None = None,
    ) -> Metric:
        """It gives `(value, update)` like `mean`, and 0 for 0/0. Labels and predictions are cast to bool."""
        with metric_scope(name, default, predictions, labels, weights):
            totals = [_count(outcome, labels, predictions, weights) for outcome in ("tp", miss)]
            op_count.add(-2)
            return report(_share, totals, metrics_collections, updates_collections)

    def at_thresholds(
        labels: TensorLike,
        predictions: TensorLike,
        thresholds: Sequence[float],
        weights: TensorLike | None = None,
        metrics_collections: CollectionKeys | None = None,
        updates_collections: CollectionKeys | None = None,
        name: str | None = None,
    ) -> Metric:
        """It gives `(value, update)` with an entry for each threshold, above which a prediction counts as true."""
        with metric_scope(name, f"{default}_at_thresholds", predictions, labels, weights):
            totals = counts_at(["tp", miss], labels, predictions, thresholds, weights)
            return report(
                lambda hit, missed: hit / (_EPSILON + hit + missed), totals, metrics_collections, updates_collections
            )

    return _named(plain, default, meaning), _named(at_thresholds, f"{default}_at_thresholds", meaning)


precision, precision_at_thresholds = _rates("precision", "fp", "The share of positive predictions that are right.")
recall, recall_at_thresholds = _rates("recall", "fn", "The share of positive labels that were predicted.")


def even_thresholds(count: int) -> list[float]:
    """From just below 0 to just above 1."""
    return [-_EPSILON, *(step / (count - 1) for step in range(1, count - 1)), 1 + _EPSILON]


def _interpolated_precision_area(tp: Tensor, fn: Tensor, fp: Tensor) -> Tensor:
    """Davis and Goadrich's interpolation: between two thresholds the counts are linear, and precision is not."""
    positive = tp + fp
    gained, widened = tp[:-1] - tp[1:], positive[:-1] - positive[1:]
    slope = divide_no_nan(gained, raw.Maximum(widened, 0))
    ratio = where((positive[:-1] > 0) & (positive[1:] > 0), divide_no_nan(positive[:-1], positive[1:]), 1.0)
    areas = slope * (gained + (tp[1:] - slope * positive[1:]) * raw.Log(ratio))
    return reduce_sum(divide_no_nan(areas, raw.Maximum(tp[1:] + fn[1:], 0)))


def auc(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    num_thresholds: int = 200,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> Metric:
    """The area under the ROC or the precision-recall curve, as a Riemann sum over thresholds.

    It gives `(value, update)` like `mean`. Labels are cast to bool, and a prediction outside [0, 1] is an error.
    Predictions between two neighbouring thresholds cannot be told apart.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     _, update = tf.compat.v1.metrics.auc(tf.constant([0, 1, 0, 1]), tf.constant([0.2, 0.3, 0.6, 0.9]))
    ...     session.run(tf.compat.v1.local_variables_initializer())
    ...     print(round(float(session.run(update)), 3))
    0.75
    """
    heights = {"minoring": raw.Minimum, "majoring": raw.Maximum}
    if curve not in ("ROC", "PR"):
        raise ValueError(f"Curve must be either ROC or PR. Curve {curve} is unknown.")
    if summation_method not in ("trapezoidal", "careful_interpolation", *heights):
        raise ValueError(f"Invalid summation_method: {summation_method}")

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        if curve == "PR" and summation_method == "careful_interpolation":
            return _interpolated_precision_area(tp, fn, fp)
        found = (tp + 1e-6) / (tp + fn + 1e-6)
        x, y = (fp / (fp + tn + 1e-6), found) if curve == "ROC" else (found, (tp + 1e-6) / (tp + fp + 1e-6))
        height = heights.get(summation_method, lambda left, right: (left + right) / 2.0)
        return reduce_sum((x[:-1] - x[1:]) * height(y[:-1], y[1:]))

    with metric_scope(name, "auc", labels, predictions, weights):
        op_count.add(26)
        cuts = even_thresholds(num_thresholds) if thresholds is None else [-_EPSILON, *sorted(thresholds), 1 + _EPSILON]
        return report(
            area,
            counts_at(list(_OUTCOMES), labels, predictions, cuts, weights),
            metrics_collections,
            updates_collections,
        )


def sensitivity_at_specificity(
    labels: TensorLike,
    predictions: TensorLike,
    specificity: float,
    weights: TensorLike | None = None,
    num_thresholds: int = 200,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The recall at the threshold whose specificity is nearest to the one given, as `(value, update)`.

    `num_thresholds` even thresholds are tried, and the lowest wins a tie. Predictions must lie in [0, 1].
    """
    if not 0 <= specificity <= 1:
        raise ValueError(f"`specificity` must be in the range [0, 1]. Currently, `specificity` got {specificity}.")

    def sensitivity(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        return gather(tp / (tp + fn + _EPSILON), argmin(abs(tn / (tn + fp + _EPSILON) - specificity), 0))

    with metric_scope(name, "sensitivity_at_specificity", predictions, labels, weights):
        totals = counts_at(list(_OUTCOMES), labels, predictions, even_thresholds(num_thresholds), weights)
        return report(sensitivity, totals, metrics_collections, updates_collections)


def specificity_at_sensitivity(
    labels: TensorLike,
    predictions: TensorLike,
    sensitivity: float,
    weights: TensorLike | None = None,
    num_thresholds: int = 200,
    metrics_collections: CollectionKeys | None = None,
    updates_collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Metric:
    """The specificity at the threshold whose recall is nearest to `sensitivity`, as `(value, update)`.

    `num_thresholds` even thresholds are tried, and the highest wins a tie. Predictions must lie in [0, 1].
    """
    if not 0 <= sensitivity <= 1:
        raise ValueError(f"`sensitivity` must be in the range [0, 1]. Currently, `sensitivity` is {sensitivity}.")

    def specificity(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        gaps = abs(tp / (tp + fn + _EPSILON) - sensitivity)
        return gather(tn / (tn + fp + _EPSILON), num_thresholds - 1 - argmin(gaps[::-1], 0))  # the last of a tie

    with metric_scope(name, "specificity_at_sensitivity", predictions, labels, weights):
        cuts = [*even_thresholds(num_thresholds)[:-1], 1 - _EPSILON]
        return report(
            specificity,
            counts_at(list(_OUTCOMES), labels, predictions, cuts, weights),
            metrics_collections,
            updates_collections,
        )
