"""Softmax, the cross-entropies built on it, and other ops on rows of scores."""

from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    broadcast_dims,
    known_value,
    merge_dim,
    scalar_shape,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared import accumulating
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, set_at
from tfcompat._src.types.checks import require_each

_FEWEST_REGROUPED = 2**12
_FEWEST_SIFTED, _SIFTED_PER_PLACE = 2**16, 12


def _rows_shape(logits: Tensor) -> Dims:
    return with_rank_at_least(logits.dims, 1, "logits must have >= 1 dimension, got []")


def _exponentials(xp: ArrayModule, logits: Array) -> tuple[Array, Array, Array]:
    """The logits less their maximum, the exponentials of those, and each row's total."""
    if xp is np and logits.size >= _FEWEST_REGROUPED:  # these are quick along short rows too
        shifted = logits - accumulating.extreme(np, logits, (-1,), True, largest=True)
        exponentials = np.exp(shifted)
        return shifted, exponentials, accumulating.total(np, exponentials, (-1,), True)
    shifted = logits - logits.max(-1, keepdims=True) if logits.size else logits
    exponentials = xp.exp(shifted)
    return shifted, exponentials, exponentials.sum(-1, keepdims=True)


@op(inputs="logits: T", outputs="softmax: T", attrs="T: floating", shape=_rows_shape)
def Softmax(xp: ArrayModule, logits: Array) -> Array:
    _, exponentials, total = _exponentials(xp, logits)
    return exponentials / total


def _through_softmax(grad: Tensor, softmax: Tensor) -> Tensor:
    return (grad - raw.Sum(grad * softmax, -1, keep_dims=True)) * softmax


@Softmax.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [_through_softmax(grad, node.outputs[0])]


@op(inputs="logits: T", outputs="logsoftmax: T", attrs="T: floating", shape=_rows_shape)
def LogSoftmax(xp: ArrayModule, logits: Array) -> Array:
    shifted, _, total = _exponentials(xp, logits)
    return shifted - xp.log(total)


@LogSoftmax.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [grad - raw.Sum(grad, -1, keep_dims=True) * raw.Exp(node.outputs[0])]


def _dense_loss_shapes(features: Tensor, labels: Tensor) -> list[Dims]:
    dims = features.dims
    if dims != labels.dims:
        try:
            dims = broadcast_dims(dims, labels.dims)
        except ShapeError as error:
            sizes = f"logits_size={bracketed(features.dims)} labels_size={bracketed(labels.dims)}"
            raise ShapeError(str(error), f"logits and labels must be broadcastable: {sizes}") from None
        if dims is None and (known := features.dims or labels.dims) and len(known) == 2:
            dims = known
    if dims is not None and len(dims) != 2:
        at_run = "logits and labels must be either 2-dimensional, or broadcasted to be 2-dimensional"
        raise ShapeError(f"Shape must be broadcasted with rank 2, but is rank {len(dims)}", at_run)
    dims = dims or (None, None)
    return [dims[:1], dims]


@op(inputs="features: T, labels: T", outputs="loss: T, backprop: T", attrs="T: floating", shape=_dense_loss_shapes)
def SoftmaxCrossEntropyWithLogits(xp: ArrayModule, features: Array, labels: Array) -> tuple[Array, Array]:
    if features.shape != labels.shape:
        features, labels = xp.broadcast_arrays(features, labels)
    shifted, exponentials, total = _exponentials(xp, features)
    return (labels * (xp.log(total) - shifted)).sum(-1), exponentials / total - labels


def _sparse_loss_shapes(features: Tensor, labels: Tensor) -> list[Dims]:
    if features.dims is not None and len(features.dims) == 2 and features.dims[1] and labels.dims == features.dims[:1]:
        return [labels.dims, features.dims]
    shapes = bracketed(features.dims), bracketed(labels.dims)
    rows, classes = with_rank(features.dims, 2, f"logits must be 2-D, but got shape {shapes[0]}")
    (count,) = with_rank(labels.dims, 1, f"labels must be 1-D, but got shape {shapes[1]}")
    at_run = "logits and labels must have the same first dimension, got logits shape {} and labels shape {}"
    rows = merge_dim(rows, count, at_run.format(*shapes))
    return [(rows,), (rows, classes)]


@op(
    inputs="features: T, labels: Tlabels",
    outputs="loss: T, backprop: T",
    attrs="T: floating; Tlabels: index = int64",
    shape=_sparse_loss_shapes,
)
def SparseSoftmaxCrossEntropyWithLogits(xp: ArrayModule, features: Array, labels: Array) -> tuple[Array, Array]:
    classes = features.shape[1]
    if classes == 0:
        raise ShapeError(f"Must have at least one class, but got logits shape {bracketed(features.shape)}")
    message = f"Received a label value of {{}} which is outside the valid range of [0, {classes})."
    require_each(xp, (labels >= 0) & (labels < classes), labels, lambda _, label: message.format(label))
    shifted, exponentials, total = _exponentials(xp, features)
    chosen = shifted[xp.arange(labels.shape[0]), labels]
    return xp.log(total[:, 0]) - chosen, exponentials / total - (labels[:, None] == xp.arange(classes))


def _is_zero(grad: Tensor | None) -> bool:
    """Whether a gradient is visibly absent, as that of an unused output is."""
    if grad is None:
        return True
    if hasattr(grad, "array"):
        value = grad.array
        return isinstance(value, np.ndarray) and not value.any()
    if grad.op.type in ("ZerosLike", "Fill", "Const"):
        value = 0 if grad.op.type == "ZerosLike" else known_value(grad.op.inputs[1] if grad.op.inputs else grad)
        return value is not None and not np.any(value)
    return False


def _logits_gradient(node: Operation, loss_grad: Tensor, backprop_grad: Tensor) -> Tensor:
    grad = raw.ExpandDims(loss_grad, -1) * node.outputs[1]
    return grad if _is_zero(backprop_grad) else grad + _through_softmax(backprop_grad, Softmax(node.inputs[0]))


@SoftmaxCrossEntropyWithLogits.gradient
def _(node: Operation, loss_grad: Tensor, backprop_grad: Tensor) -> Grads:
    features, labels = node.inputs

    def fitted(grad: Tensor, x: Tensor) -> Tensor:
        return grad if features.dims == labels.dims else unbroadcast(grad, x)

    labels_grad = fitted(raw.ExpandDims(loss_grad, -1) * -LogSoftmax(features), labels) if node.needs(1) else None
    return fitted(_logits_gradient(node, loss_grad, backprop_grad), features), labels_grad


@SparseSoftmaxCrossEntropyWithLogits.gradient
def _(node: Operation, loss_grad: Tensor, backprop_grad: Tensor) -> Grads:
    return _logits_gradient(node, loss_grad, backprop_grad), None


@op(inputs="t: T", outputs="output: T", attrs="T: floating", shape=scalar_shape)
def L2Loss(xp: ArrayModule, t: Array) -> Array:
    return (xp.square(t) * 0.5).sum()


@L2Loss.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [node.inputs[0] * grad]


def _count_above(xp: ArrayModule, predictions: Array, own: Array) -> Array:
    return (predictions > own[:, None]).sum(1, np.min_scalar_type(predictions.shape[1]) if xp is np else np.int32)


def _is_in_top(xp: ArrayModule, predictions: Array, own: Array, k: Array) -> Array:
    return xp.isfinite(predictions).all(1) & (_count_above(xp, predictions, own) < k)


def _in_top_shape(predictions: Tensor, targets: Tensor, *k: Tensor) -> Dims:
    rows, _ = with_rank(predictions.dims, 2, "predictions must be 2-dimensional")
    (count,) = with_rank(targets.dims, 1, "targets must be 1-dimensional")
    for each in k:
        with_rank(each.dims, 0, "k must be 0-D")
    return (merge_dim(rows, count, f"First dimension of predictions {rows} must match length of targets {count}"),)


_IN_TOP: dict[str, Any] = {
    "outputs": "precision: bool",
    "attrs": "T: index = int32",
    "shape": _in_top_shape,
    "one_pass": True,
}


@op(inputs="predictions: float32, targets: T, k: T", **_IN_TOP)
def InTopKV2(xp: ArrayModule, predictions: Array, targets: Array, k: Array) -> Array:
    rows, classes = predictions.shape
    if classes == 0:
        return xp.zeros(rows, bool)
    own = predictions[xp.arange(rows), xp.clip(targets, 0, classes - 1)]
    is_known = (targets >= 0) & (targets < classes)
    if xp is np and predictions.size >= _FEWEST_SIFTED and 0 < (first := int(k) * _SIFTED_PER_PLACE) <= classes // 4:
        # Most rows that miss are beaten by their first few classes already.
        is_known &= _count_above(np, predictions[:, :first], own) < k
        if 2 * len(left := np.flatnonzero(is_known)) < rows:
            return set_at(is_known, left, _is_in_top(np, predictions.take(left, 0), own.take(left), k))
    return is_known & _is_in_top(xp, predictions, own, k)


@op(inputs="predictions: float32, targets: T", **_IN_TOP)
def InTopK(xp: ArrayModule, predictions: Array, targets: Array, *, k: int) -> Array:
    return InTopKV2.kernel(xp, predictions, targets, k)
