"""Cross-entropies and other losses of `tf.nn`."""

from __future__ import annotations

import math

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import compatible, is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.dtypes import DType
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none


def _require_both(function: str, labels: TensorLike | None, logits: TensorLike | None) -> tuple[TensorLike, TensorLike]:
    if labels is None or logits is None:
        raise ValueError(
            f"Both `labels` and `logits` must be provided for {function}. Received: labels={labels} and logits={logits}"
        )
    return labels, logits


def _cast(x: Tensor, dtype: DType, name: str | None = None) -> Tensor:
    return x if x.dtype.base_dtype is dtype.base_dtype else raw.Cast(x, DstT=dtype, name=name)


def _as_rows(x: Tensor) -> Tensor:
    if x.ndim == 2:
        return x
    if x.dims and x.dims[-1]:
        return raw.Reshape(x, [-1, x.dims[-1]])
    shape = raw.Shape(x)
    return raw.Reshape(x, [raw.Prod(shape[:-1], 0), shape[-1]])


def _axis_last(x: Tensor, axis: int | Tensor) -> Tensor:
    if x.dims is not None and not isinstance(axis, Tensor):
        order = list(range(len(x.dims)))
        order.append(order.pop(axis))
        return x if order == sorted(order) else raw.Transpose(x, order)
    rank = raw.Rank(x)
    axis = raw.FloorMod(axis, rank)
    return raw.Transpose(x, raw.ConcatV2([raw.Range(0, axis, 1), raw.Range(axis + 1, rank, 1), [axis]], 0))


def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: int | Tensor | None = -1, name: str | None = None
) -> Tensor:
    """`-sum(labels * log_softmax(logits))` along `axis`, which the result lacks.

    Pass raw scores, not probabilities. The labels should sum to 1 along `axis`; that is not checked. They get a
    gradient too. Half-precision logits are computed in float32.

    >>> loss = tf.nn.softmax_cross_entropy_with_logits(labels=[[1.0, 0.0]], logits=[[0.0, 0.0]])
    >>> round(float(loss[0]), 4)
    0.6931
    """
    with op_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]) as name:
        logits, labels = convert(logits, name="logits"), convert(labels, name="labels")
        dtype = logits.dtype
        if dtype.is_floating and dtype.size == 2:
            logits = raw.Cast(logits, DstT=dtypes.float32)
        labels = _cast(labels, logits.dtype)
        if isinstance(axis, Tensor) or axis not in (-1, None):
            with op_count.counted_as(22):
                logits, labels = _axis_last(logits, axis), _axis_last(labels, axis)
        with op_count.counted_as(31, op_count.Backward(11, gates=3, per_input=2)):
            loss, _ = raw.SoftmaxCrossEntropyWithLogits(_as_rows(logits), _as_rows(labels), name=name)
            if logits.ndim != 2 or not executing_eagerly():
                outer = None if logits.dims is None else logits.dims[:-1]
                flat_or_known = [-1] if logits.ndim == 2 else list(outer) if is_full(outer) else None  # type: ignore[arg-type]
                shape = raw.Shape(logits)[:-1] if flat_or_known is None else convert(flat_or_known, dtypes.int32)
                loss = raw.Reshape(loss, shape, name="Reshape_2")  # programs fetch the loss by this name
                loss.set_shape(outer)
        return _cast(loss, dtype)


def softmax_cross_entropy_with_logits_v2(
    labels: TensorLike,
    logits: TensorLike,
    axis: int | Tensor | None = None,
    name: str | None = None,
    dim: int | Tensor | None = None,
) -> Tensor:
    """`-sum(labels * log_softmax(logits))` along `axis` (or `dim`), the last by default.

    The labels should sum to 1 along that axis, and get a gradient too.
    """
    return softmax_cross_entropy_with_logits(labels, logits, deprecated_argument_lookup("axis", axis, "dim", dim), name)


def softmax_cross_entropy_with_logits_v1(
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    dim: int | Tensor = -1,
    name: str | None = None,
    axis: int | Tensor | None = None,
) -> Tensor:
    """`-sum(labels * log_softmax(logits))` along `dim` (or `axis`), which the result lacks.

    The labels should sum to 1 along that axis. Unlike in the `_v2` function, no gradient reaches them.
    """
    labels, logits = _require_both("softmax_cross_entropy_with_logits", labels, logits)
    with op_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as name:
        labels = raw.StopGradient(labels, name="labels_stop_gradient")
    return softmax_cross_entropy_with_logits(labels, logits, dim if axis is None else axis, name)


def sparse_softmax_cross_entropy_with_logits(labels: TensorLike, logits: TensorLike, name: str | None = None) -> Tensor:
    """`-log_softmax(logits)` at the class that each integer label names.

    `labels` and the result have the shape of `logits` without its last axis. A label out of range raises
    InvalidArgumentError.

    >>> loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[1], logits=[[0.0, 0.0]])
    >>> round(float(loss[0]), 4)
    0.6931
    """
    _require_both("sparse_softmax_cross_entropy_with_logits", labels, logits)
    with op_scope(name, "SparseSoftmaxCrossEntropyWithLogits", [labels, logits]):
        labels, logits = convert(labels), convert(logits)
        dtype, dims = logits.dtype, logits.dims
        if dims == ():
            raise ValueError(f"`logits` cannot be a scalar. Received logits={logits}`")
        if dims is not None and labels.dims is not None and labels.dims != dims[:-1]:
            if len(labels.dims) != len(dims) - 1:
                raise ValueError(
                    f"`labels.shape.rank` must equal `logits.shape.rank - 1`. "
                    f"Received: labels.shape={labels.shape} of rank {labels.ndim} and logits.shape={logits.shape}"
                )
            if is_full(labels.dims) and is_full(dims[:-1]):
                raise ValueError(
                    "`labels.shape` must equal `logits.shape` except for the last dimension. "
                    f"Received: labels.shape={labels.shape} and logits.shape={logits.shape}"
                )
        if dtype is dtypes.float16:
            logits = raw.Cast(logits, DstT=dtypes.float32)
        if logits.ndim == 2:
            op_count.add(1)
            return _cast(raw.SparseSoftmaxCrossEntropyWithLogits(logits, labels, name=name)[0], dtype)
        known = is_full(labels.dims) and dims is not None and is_full(dims[:-1])
        with op_count.counted_as(18 if known else 34):
            shape = raw.Shape(labels) if known else _checked_outer_shape(raw.Shape(labels), logits)
            loss, _ = raw.SparseSoftmaxCrossEntropyWithLogits(_as_rows(logits), raw.Reshape(labels, [-1]), name=name)
            loss = raw.Reshape(loss, shape)
        loss.set_shape(labels.dims)
        return _cast(loss, dtype)


def _checked_outer_shape(shape: Tensor, logits: Tensor) -> Tensor:
    with get_default_graph().control_dependencies([asserts.assert_equal(shape, raw.Shape(logits)[:-1])]):
        return raw.Identity(shape)


def sparse_softmax_cross_entropy_with_logits_v1(
    labels: TensorLike | None = None, logits: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """`-log_softmax(logits)` at the class that each integer label names.

    `labels` and the result have the shape of `logits` without its last axis. A label out of range raises
    InvalidArgumentError.
    """
    return sparse_softmax_cross_entropy_with_logits(not_none(labels), not_none(logits), name)


def _same_shaped(
    logits: TensorLike, labels: TensorLike, names: tuple[str, str] = ("logits", "labels")
) -> tuple[Tensor, Tensor]:
    logits, labels = convert(logits, name=names[0]), convert(labels, name=names[1])
    if not compatible(logits.dims, labels.dims):
        raise ValueError(
            f"`{names[0]}` and `{names[1]}` must have the same shape, received ({logits.shape} vs {labels.shape})."
        )
    return logits, labels


def sigmoid_cross_entropy_with_logits(
    labels: TensorLike | None = None, logits: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """The cross-entropy of `sigmoid(logits)` against `labels` in [0, 1], for each element.

    The two must have the same shape and dtype. Large logits of either sign do not overflow.

    >>> tf.nn.sigmoid_cross_entropy_with_logits(labels=[1.0, 0.0], logits=[200.0, 200.0]).numpy().tolist()
    [0.0, 200.0]
    """
    labels, logits = _require_both("sigmoid_cross_entropy_with_logits", labels, logits)
    with op_scope(name, "logistic_loss", [logits, labels]) as name:
        logits, labels = _same_shaped(logits, labels)
        # Selects, not max and abs, so that the gradient at 0 is the true one.
        op_count.add(2 * ((logits.shape.num_elements() or 0) >= 1000))  # 1.15 fills so many zeros
        zeros = raw.ZerosLike(logits, name="zeros_like")
        positive = logits >= zeros
        above_zero = raw.Select(positive, logits, zeros)
        below_zero = raw.Select(positive, -logits, logits)
        return raw.AddV2(above_zero - logits * labels, raw.Log1p(raw.Exp(below_zero)), name=name)


def weighted_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, pos_weight: float | TensorOperators | Array, name: str | None = None
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, with the positive labels' term times `pos_weight`.

    `pos_weight` broadcasts, so it may have a value for each class.
    """
    with op_scope(name, "logistic_loss", [logits, labels]) as name:
        logits, labels = _same_shaped(logits, labels)
        weight = 1 + (pos_weight - 1) * labels
        minus_log_sigmoid = raw.Log1p(raw.Exp(-raw.Abs(logits))) + raw.Relu(-logits)
        return raw.AddV2((1 - labels) * logits, weight * minus_log_sigmoid, name=name)


def weighted_cross_entropy_with_logits_v1(
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    pos_weight: float | TensorOperators | Array | None = None,
    name: str | None = None,
    targets: TensorLike | None = None,
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, with the positive labels' term times `pos_weight`.

    `targets` is the old name of `labels`.
    """
    labels = deprecated_argument_lookup("labels", labels, "targets", targets)
    return weighted_cross_entropy_with_logits(not_none(labels), not_none(logits), pos_weight, name)


def log_poisson_loss(
    targets: TensorLike, log_input: TensorLike, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    """The negative log-likelihood of the counts `targets` under Poisson rates of `exp(log_input)`.

    The term `log(targets!)` is left out. `compute_full_loss` adds Stirling's estimate of it for targets above 1.
    """
    with op_scope(name, "log_poisson_loss", [log_input, targets]):
        log_input, targets = _same_shaped(log_input, targets, ("log_input", "targets"))
        loss = raw.Exp(log_input) - log_input * targets
        if not compute_full_loss:
            return loss
        stirling = targets * raw.Log(targets) - targets + 0.5 * raw.Log(2 * math.pi * targets)
        return loss + raw.SelectV2((targets >= 0) & (targets <= 1), raw.ZerosLike(targets), stirling)
