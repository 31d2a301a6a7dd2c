"""`tf.compat.v1.losses`: each weights its losses, reduces them, and adds the result to a collection."""

from __future__ import annotations

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.ops.nn import cross_entropy
from tfcompat._src.types import dtypes
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.v1.losses import weights as loss_weights
from tfcompat._src.v1.losses.collection import add_loss


class Reduction:
    """What the weighted sum is divided by: nothing, the weights' sum, the count, or the count of nonzero weights."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return (
            cls.NONE,
            cls.SUM,
            cls.MEAN,
            cls.SUM_OVER_BATCH_SIZE,
            cls.SUM_OVER_NONZERO_WEIGHTS,
            cls.SUM_BY_NONZERO_WEIGHTS,
        )

    @classmethod
    def validate(cls, key: object) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid Reduction Key {key}. Key should be one of {cls.all()}.")


def _require(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is None:
            raise ValueError(f"Argument `{name}` must not be None.")


def _float_pair(labels: TensorLike, predictions: TensorLike) -> tuple[Tensor, Tensor]:
    _require(labels=labels, predictions=predictions)
    predictions, labels = cast(predictions, dtypes.float32), cast(labels, dtypes.float32)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def _present(weights: Tensor, losses: Tensor) -> Tensor:
    """Ones where the weight is not zero, in the shape of `losses`."""
    return cast(raw.NotEqual(weights, 0.0), dtypes.float32) * raw.OnesLike(losses)


def _ops_to_check(weights: Tensor, losses: Tensor) -> int:
    """How many more ops 1.15 makes where static shapes do not show that the weights fit."""
    is_settled = losses.dims is not None if weights.dims == () else is_full(weights.dims) and is_full(losses.dims)
    return 0 if is_settled else 58


def _reduced(losses: Tensor, weights: Tensor, reduction: str) -> Tensor:
    weighted = raw.Mul(losses, weights)
    if reduction == Reduction.NONE:
        return weighted
    total = reduce_sum(weighted)
    if reduction == Reduction.SUM:
        return total
    if reduction == Reduction.MEAN:
        op_count.add(2)
        count = reduce_sum(raw.OnesLike(losses) * weights)
    elif reduction == Reduction.SUM_OVER_BATCH_SIZE:
        count = cast(raw.Size(losses), dtypes.float32)
    else:
        is_same_shape = bool(weights.dims) and is_full(weights.dims) and weights.dims == losses.dims
        ops = 9 if is_same_shape else 18 + _ops_to_check(weights, losses) + 3 * (weighted.dims is None)
        with op_count.counted_as(ops):
            if weights.dims == ():
                count = cast(raw.NotEqual(weights, 0.0), dtypes.float32) * cast(raw.Size(losses), dtypes.float32)
            else:
                count = reduce_sum(_present(weights, losses))
    with op_count.counted_as(3, op_count.Backward(16, gates=3)):
        return raw.DivNoNan(total, count, name="value")


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Multiplies losses by weights and reduces them. In a graph the result joins `loss_collection`.

    `weights` is a scalar, or has the rank of `losses` with each size theirs or 1. By default the sum is divided by the
    number of losses whose weight is not zero; if there are none, the result is 0. The arithmetic is in float32, and the
    result has the dtype of `losses`.

    >>> float(tf.compat.v1.losses.compute_weighted_loss([1.0, 2.0, 9.0], [1.0, 2.0, 0.0]))
    2.5
    """
    with op_scope(scope, "weighted_loss", (losses, weights)):
        return _finished(losses, weights, loss_collection, reduction)


def _finished(losses: TensorLike, weights: TensorLike, loss_collection: str | None, reduction: str) -> Tensor:
    Reduction.validate(reduction)
    _require(weights=weights)
    get_default_graph()._last_loss_reduction = reduction
    op_count.add(5 if is_tensor(weights) else 6)  # 1.15 checks even scalar weights with ops
    losses, weights = convert(losses), cast(weights, dtypes.float32)
    with op_count.counted_as(_ops_to_check(weights, losses)):
        checks = [] if weights.dims == () else [loss_weights.assert_broadcastable(weights, losses)]
    with control_dependencies(checks):
        loss = cast(_reduced(cast(losses, dtypes.float32), weights, reduction), losses.dtype.base_dtype)
    add_loss(loss, loss_collection)
    return loss


def absolute_difference(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`|predictions - labels|` in float32, weighted and reduced as in `compute_weighted_loss`."""
    with op_scope(scope, "absolute_difference", (labels, predictions, weights)):
        labels, predictions = _float_pair(labels, predictions)
        losses = raw.Abs(predictions - labels)
        return _finished(losses, weights, loss_collection, reduction)


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`(predictions - labels) ** 2` in float32, weighted and reduced as in `compute_weighted_loss`.

    The two must have compatible shapes: [n] against [n, 1] is a ValueError.

    >>> float(tf.compat.v1.losses.mean_squared_error([1.0, 2.0], [1.0, 4.0]))
    2.0
    """
    with op_scope(scope, "mean_squared_error", (labels, predictions, weights)):
        labels, predictions = _float_pair(labels, predictions)
        losses = raw.SquaredDifference(predictions, labels)
        return _finished(losses, weights, loss_collection, reduction)


def cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    axis: int | None = None,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    dim: int | None = None,
) -> Tensor:
    """One minus the dot product along `axis`, weighted and reduced as in `compute_weighted_loss`.

    The vectors are not normalized here. `axis` is required, and stays in the losses with size 1.
    """
    with op_scope(scope, "cosine_distance_loss", (labels, predictions, weights)):
        if (axis := deprecated_argument_lookup("axis", axis, "dim", dim)) is None:
            raise ValueError("You must specify argument `axis`.")
        labels, predictions = _float_pair(labels, predictions)
        losses = 1 - reduce_sum(predictions * labels, axis=(axis,), keepdims=True)
        return _finished(losses, weights, loss_collection, reduction)


def hinge_loss(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`max(0, 1 - sign * logits)`, where a label of 1 has the sign +1 and a label of 0 has -1.

    It is weighted and reduced as in `compute_weighted_loss`.
    """
    with op_scope(scope, "hinge_loss", (labels, logits, weights)):
        labels, logits = _float_pair(labels, logits)
        op_count.add(1)
        losses = raw.Relu(1 - (2 * labels - 1) * logits)
        return _finished(losses, weights, loss_collection, reduction)


def huber_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    delta: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Half the squared error up to an error of `delta`, and a line of slope `delta` beyond.

    It is weighted and reduced as in `compute_weighted_loss`.
    """
    with op_scope(scope, "huber_loss", (labels, predictions, weights)):
        labels, predictions = _float_pair(labels, predictions)
        error = raw.Abs(predictions - labels)
        quadratic = raw.Minimum(error, delta)
        losses = 0.5 * (quadratic * quadratic) + delta * (error - quadratic)
        return _finished(losses, weights, loss_collection, reduction)


def log_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    epsilon: TensorLike = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The binary cross entropy of probabilities, weighted and reduced as in `compute_weighted_loss`.

    `epsilon` is added inside both logarithms, so that predictions of 0 and 1 give finite losses.
    """
    with op_scope(scope, "log_loss", (labels, predictions, weights)):
        labels, predictions = _float_pair(labels, predictions)
        losses = -(labels * raw.Log(predictions + epsilon)) - (1 - labels) * raw.Log(1 - predictions + epsilon)
        return _finished(losses, weights, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The binary cross entropy of each logit, weighted and reduced as in `compute_weighted_loss`.

    `label_smoothing` moves the labels that share of the way to 0.5.
    """
    with op_scope(scope, "sigmoid_cross_entropy_loss", (multi_class_labels, logits, weights)):
        _require(multi_class_labels=multi_class_labels, logits=logits)
        logits = convert(logits)
        labels = cast(multi_class_labels, logits.dtype)
        logits.shape.assert_is_compatible_with(labels.shape)
        if label_smoothing > 0:
            labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
        losses = cross_entropy.sigmoid_cross_entropy_with_logits(labels, logits, name="xentropy")
        return _finished(losses, weights, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross entropy over the last axis, weighted and reduced as in `compute_weighted_loss`.

    There is one loss, and so one weight, for each row. `label_smoothing` moves the labels that share of the way to
    uniform. No gradient reaches the labels.

    >>> round(float(tf.compat.v1.losses.softmax_cross_entropy([[0, 1]], [[3.0, 3.0]])), 3)
    0.693
    """
    with op_scope(scope, "softmax_cross_entropy_loss", (onehot_labels, logits, weights)):
        _require(onehot_labels=onehot_labels, logits=logits)
        logits = convert(logits)
        labels = cast(onehot_labels, logits.dtype)
        logits.shape.assert_is_compatible_with(labels.shape)
        if label_smoothing > 0:
            labels = labels * (1.0 - label_smoothing) + label_smoothing / cast(raw.Shape(labels)[-1], logits.dtype)
        labels = raw.StopGradient(labels, name="labels_stop_gradient")
        losses = cross_entropy.softmax_cross_entropy_with_logits(labels, logits, name="xentropy")
        return _finished(losses, weights, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`softmax_cross_entropy` for labels that are class numbers.

    Labels and weights may have a surplus last axis of size 1.

    >>> round(float(tf.compat.v1.losses.sparse_softmax_cross_entropy([1], [[3.0, 3.0]])), 3)
    0.693
    """
    with op_scope(scope, "sparse_softmax_cross_entropy_loss", (labels, logits, weights)):
        _require(labels=labels, logits=logits, weights=weights)
        labels, logits = loss_weights.remove_squeezable_dimensions(labels, logits, expected_rank_diff=1)
        weights = loss_weights.squeeze_to_rank_of(convert(weights), labels)
        losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(labels, logits, name="xentropy")
        return _finished(losses, weights, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
) -> Tensor:
    """For each example, the mean over pairs of its elements of the squared error in their difference; then summed."""
    with op_scope(scope, "mean_pairwise_squared_error", (predictions, labels, weights)):
        _require(labels=labels, weights=weights)
        weights = cast(weights, dtypes.float32)
        with control_dependencies([loss_weights.assert_broadcastable(weights, labels)]):
            labels, predictions = _float_pair(labels, predictions)
            errors = predictions - labels
            axes = raw.Range(1, raw.Rank(errors), 1)
            squares, total, count = (
                reduce_sum(each, axes, keepdims=True)
                for each in (raw.Square(errors), errors, _present(weights, errors))
            )
            spread = raw.DivNoNan(squares, raw.Maximum(count - 1, 0))
            shift = raw.DivNoNan(raw.Square(total), raw.Maximum(count * (count - 1), 0))
            loss = reduce_sum((2.0 * spread - 2.0 * shift) * weights)
            loss = raw.Select(reduce_sum(count) > 0, loss, raw.ZerosLike(loss), name="value")
        add_loss(loss, loss_collection)
        return loss
