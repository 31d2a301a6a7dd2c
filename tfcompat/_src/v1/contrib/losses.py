"""`contrib.losses`: `tf.losses` with the predictions first, and weights that align with the leading axes."""

from __future__ import annotations

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.reshape import reshape, sizes_of
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.losses import losses


def _weights(weights: TensorLike, like: TensorLike, dropped: int = 0) -> Tensor:
    weights, rank = convert(weights), len(convert(like).shape) - dropped
    return weights if not weights.dims else reshape(weights, (sizes_of(weights) + [1] * rank)[:rank])


def absolute_difference(
    predictions: TensorLike, labels: TensorLike | None = None, weights: TensorLike = 1.0, scope: str | None = None
) -> Tensor:
    """`tf.losses.absolute_difference` with the predictions first. Weights align with the leading axes."""
    return losses.absolute_difference(not_none(labels), predictions, _weights(weights, predictions), scope)


def mean_squared_error(
    predictions: TensorLike, labels: TensorLike | None = None, weights: TensorLike = 1.0, scope: str | None = None
) -> Tensor:
    """`tf.losses.mean_squared_error` with the predictions first. Weights align with the leading axes."""
    return losses.mean_squared_error(not_none(labels), predictions, _weights(weights, predictions), scope)


def log_loss(
    predictions: TensorLike,
    labels: TensorLike | None = None,
    weights: TensorLike = 1.0,
    epsilon: TensorLike = 1e-7,
    scope: str | None = None,
) -> Tensor:
    """`tf.losses.log_loss` with the predictions first. Weights align with the leading axes."""
    return losses.log_loss(not_none(labels), predictions, _weights(weights, predictions), epsilon, scope)


def sigmoid_cross_entropy(
    logits: TensorLike,
    multi_class_labels: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> Tensor:
    """`tf.losses.sigmoid_cross_entropy` with the logits first. Weights align with the leading axes."""
    return losses.sigmoid_cross_entropy(multi_class_labels, logits, _weights(weights, logits), label_smoothing, scope)


def softmax_cross_entropy(
    logits: TensorLike,
    onehot_labels: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> Tensor:
    """`tf.losses.softmax_cross_entropy` with the logits first. Weights are a scalar, or one for each row."""
    return losses.softmax_cross_entropy(onehot_labels, logits, _weights(weights, logits, 1), label_smoothing, scope)


def sparse_softmax_cross_entropy(
    logits: TensorLike, labels: TensorLike, weights: TensorLike = 1.0, scope: str | None = None
) -> Tensor:
    """`tf.losses.sparse_softmax_cross_entropy` with the logits first. Weights are a scalar, or one for each row."""
    return losses.sparse_softmax_cross_entropy(labels, logits, _weights(weights, logits, 1), scope)
