"""The confusion matrix of a classifier."""

from __future__ import annotations

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def _squeezed_if(wanted: bool | Tensor, x: Tensor) -> Tensor:
    if x.dims == () or (x.dims and x.dims[-1] not in (None, 1)):
        return x
    if isinstance(wanted, bool):
        return raw.Squeeze(x, squeeze_dims=[-1]) if wanted else x
    return raw.Reshape(x, raw.Shape(x)[: raw.Rank(x) - casting.cast(wanted, dtypes.int32)])


def remove_squeezable_dimensions(
    labels: TensorLike, predictions: TensorLike, expected_rank_diff: int = 0, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Drops a last axis of size 1 from whichever has one axis more than expected."""
    with op_scope(name, "remove_squeezable_dimensions", [labels, predictions]):
        labels, predictions = convert(labels), convert(predictions)
        if labels.dims is None or predictions.dims is None:
            excess = raw.Rank(predictions) - raw.Rank(labels) - expected_rank_diff
            return _squeezed_if(raw.Equal(excess, -1), labels), _squeezed_if(raw.Equal(excess, 1), predictions)
        extra = len(predictions.dims) - len(labels.dims) - expected_rank_diff
        return _squeezed_if(extra == -1, labels), _squeezed_if(extra == 1, predictions)


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike | None = None,
    weights: TensorLike | None = None,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Counts each pair of a label (the row) and a prediction (the column), or sums their `weights`.

    Without `num_classes`, the largest value of either decides the size. A value out of range is an error.

    >>> tf.math.confusion_matrix([0, 1, 1], [0, 0, 1]).numpy().tolist()
    [[1, 0], [1, 1]]
    """
    with op_scope(name, "confusion_matrix", [predictions, labels, num_classes, weights]):
        labels, predictions = (casting.cast(x, dtypes.int64) for x in remove_squeezable_dimensions(labels, predictions))
        named = {"labels": labels, "predictions": predictions}
        checks = [
            asserts.assert_non_negative(x, message=f"`{key}` contains negative values") for key, x in named.items()
        ]
        if num_classes is None:
            size = raw.Maximum(reductions.reduce_max(predictions), reductions.reduce_max(labels)) + 1
        else:
            size = casting.cast(num_classes, dtypes.int64)
            checks += [asserts.assert_less(x, size, message=f"`{key}` out of bound") for key, x in named.items()]
        if weights is not None:
            weights = convert(weights, name="weights")
            predictions.shape.assert_is_compatible_with(weights.shape)
        op_count.add(8)
        counts = casting.cast(raw.OnesLike(predictions) if weights is None else weights, dtype)
        with control_dependencies(checks):
            return raw.ScatterNd(raw.Pack([labels, predictions], axis=1), counts, raw.Pack([size, size]))


def confusion_matrix_v1(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike | None = None,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
    weights: TensorLike | None = None,
) -> Tensor:
    """Counts each pair of a label (the row) and a prediction (the column), or sums their `weights`.

    Without `num_classes`, the largest value of either decides the size. A value out of range is an error.
    """
    return confusion_matrix(labels, predictions, num_classes, weights, dtype, name)
