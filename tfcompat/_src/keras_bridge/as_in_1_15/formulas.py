"""Backend functions, losses and regularizers whose results changed after 1.15."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import numpy as np
from tf_keras.src import activations, backend, losses, regularizers
from tf_keras.src.preprocessing import image
from tf_keras.src.utils import losses_utils

from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, in_1_15, replaces, tf
from tfcompat._src.process.keras_patches import divert_construction, holding


@replaces(backend, "batch_dot")
def _batch_dot(_: Original, x: Tensor, y: Tensor, axes: int | Sequence[int] | None = None) -> Tensor:
    """A batched matrix product over all leading axes. Later releases batch over the first axis only."""
    ranks = len(x.shape), len(y.shape)
    x_axis, y_axis = (axes, axes) if isinstance(axes, int) else axes or (ranks[0] - 1, ranks[1] - 2)
    rank, missing = max(ranks), abs(ranks[0] - ranks[1])
    x, y = (
        each if own == rank else tf.reshape(each, tf.concat([tf.shape(each), [1] * missing], 0))
        for each, own in zip((x, y), ranks)
    )
    if rank == 2:
        product = tf.reduce_sum((x if x_axis == y_axis else tf.transpose(x, [1, 0])) * y, y_axis)
    else:
        product = tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    if missing:
        first = sum(ranks) - 3 if ranks[0] > ranks[1] else ranks[0] - 1
        product = tf.squeeze(product, list(range(first, first + missing)))
    return tf.expand_dims(product, 1) if len(product.shape) == 1 else product


@replaces(backend, "ctc_decode")
def _ctc_decode(decode: Original, *args: object, **kwargs: object) -> tuple[list[Tensor], Tensor]:
    """Padded to the longest result, not to the number of frames."""
    paths, scores = decode(*args, **kwargs)
    return [path[:, : tf.reduce_max(tf.math.count_nonzero(path + 1, 1, dtype=tf.int32))] for path in paths], scores


@replaces(backend, "_get_logits")
def _logits(_: Original, output: Tensor, from_logits: bool, op_type: str, fn_name: str) -> tuple[Tensor, bool]:
    """Only a graph shows where probabilities came from, and `from_logits` is believed."""
    if not from_logits and isinstance(output, SymbolicTensor) and output.op.type == op_type:
        return output.op.inputs[0], True
    return output, from_logits


@replaces(activations, "softmax")
def _softmax(softmax: Original, x: Tensor, axis: int = -1) -> Tensor:
    """Above rank 2 it is no Softmax op, so a cross-entropy clips its result. At rank 2 it has no choice of axis."""
    if len(x.shape) <= 2:
        return softmax(x)
    powers = tf.exp(x - tf.reduce_max(x, axis, keepdims=True))
    return powers / tf.reduce_sum(powers, axis, keepdims=True)


@replaces(losses, "cosine_similarity")
def _cosine_similarity(negated: Original, y_true: TensorLike, y_pred: TensorLike, axis: int = -1) -> Tensor:
    return -negated(y_true, y_pred, axis)


@replaces(losses, "huber")
def _huber(huber: Original, y_true: TensorLike, y_pred: TensorLike, delta: float = 1.0) -> Tensor:
    """One loss for each element, with no mean over the last axis."""
    return huber(tf.expand_dims(y_true, -1), tf.expand_dims(y_pred, -1), delta)


@replaces(losses.LossFunctionWrapper, "call")
def _without_matching_ranks(_: Original, self: losses.LossFunctionWrapper, y_true: Tensor, y_pred: Tensor) -> Tensor:
    return self.fn(y_true, y_pred, **self._fn_kwargs)


@replaces(losses.Loss, "__call__")
def _without_mask(
    call: Original, self: losses.Loss, y_true: Tensor, y_pred: Tensor, sample_weight: TensorLike | None = None
) -> Tensor:
    """A model turns a mask into weights. The loss itself does not look at one."""
    with holding(y_pred, "_keras_mask", None) if hasattr(y_pred, "_keras_mask") else contextlib.nullcontext():
        return call(self, y_true, y_pred, sample_weight)


@replaces(losses_utils, "apply_valid_mask")
def _masked_steps_count(_: Original, values: Tensor, sw: Tensor | None, mask: Tensor | None, reduction: str) -> Tensor:
    """Masked steps add nothing to the sum, but the mean is still over all steps."""
    return losses_utils.apply_mask(values, sw, mask)


@replaces(image, "transform_matrix_offset_center")
def _about_the_old_centre(centred: Original, matrix: np.ndarray, x: int, y: int) -> np.ndarray:
    """The first coordinate is the row, though the caller will swap the two, and the centre lies one pixel further."""
    return centred(matrix, x + 2, y + 2)[[1, 0, 2]][:, [1, 0, 2]]


@replaces(image, "apply_affine_transform")
def _channels_last(transform: Original, x: np.ndarray, *args: object, **kwargs: object) -> np.ndarray:
    axes = dict(zip(("row_axis", "col_axis", "channel_axis"), range(3)))
    return transform(x, *args, **dict(list(axes.items())[max(len(args) - 6, 0) :]) | kwargs)


def _l1(l: float = 0.01, l1: float | None = None) -> regularizers.L1L2:
    return regularizers.L1L2(l1=l if l1 is None else l1)


def _l2(l: float = 0.01, l2: float | None = None) -> regularizers.L1L2:
    return regularizers.L1L2(l2=l if l2 is None else l2)


divert_construction(regularizers.L1, _l1, lambda *_: in_1_15())  # 1.15 cannot open a file that names L1 or L2
divert_construction(regularizers.L2, _l2, lambda *_: in_1_15())
vars(losses).update(cosine_proximity=losses.cosine_similarity, huber_loss=losses.huber)  # names in strings and files
