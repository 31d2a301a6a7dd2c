"""The regularizers of `contrib.layers`."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Sequence

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.variables.arguments import Regularizer


def _regularizer(
    scale: float | Tensor, scope: str | None, default: str, penalty: Callable[[Tensor], Tensor]
) -> Regularizer:
    if isinstance(scale, numbers.Integral):
        raise ValueError(f"scale cannot be an integer: {scale}")
    if isinstance(scale, numbers.Real) and scale < 0:
        raise ValueError(f"Setting a scale less than 0 on a regularizer: {scale:g}")

    def regularize(weights: TensorLike, name: str | None = None) -> Tensor | None:
        if isinstance(scale, numbers.Real) and scale == 0:
            return None
        with op_scope(scope, default, [weights]) as full:
            weights = convert(weights)
            return raw.Mul(convert(scale, weights.dtype.base_dtype), penalty(weights), name=full)

    return regularize


def l1_regularizer(scale: float | Tensor, scope: str | None = None) -> Regularizer:
    """A function that gives `scale` times the sum of its argument's absolute values; None if `scale` is 0.0.

    An integer or a negative `scale` is a ValueError.
    """
    return _regularizer(scale, scope, "l1_regularizer", lambda weights: reduce_sum(abs(weights)))


def l2_regularizer(scale: float | Tensor, scope: str | None = None) -> Regularizer:
    """A function that gives `scale` times half the sum of its argument's squares; None if `scale` is 0.0.

    An integer or a negative `scale` is a ValueError.

    >>> with tf.Session() as session:
    ...     print(session.run(tf.contrib.layers.l2_regularizer(0.5)([2.0, 4.0])))
    5.0
    """
    return _regularizer(scale, scope, "l2_regularizer", raw.L2Loss)


def sum_regularizer(regularizer_list: Iterable[Regularizer | None], scope: str | None = None) -> Regularizer | None:
    """A regularizer that adds up the penalties of those in the list that are not None; None if all are."""
    regularizers = [each for each in regularizer_list if each is not None]

    def regularize(weights: TensorLike) -> Tensor | None:
        with op_scope(scope, "sum_regularizer", [weights]) as name:
            penalties = [penalty for each in regularizers if (penalty := each(weights)) is not None]
            return arithmetic.add_n(penalties, name=name) if penalties else None

    return regularize if regularizers else None


def l1_l2_regularizer(
    scale_l1: float | Tensor = 1.0, scale_l2: float | Tensor = 1.0, scope: str | None = None
) -> Regularizer | None:
    """The sum of `l1_regularizer(scale_l1)` and `l2_regularizer(scale_l2)`."""
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope)


def apply_regularization(regularizer: Regularizer, weights_list: Sequence[TensorLike] | None = None) -> Tensor:
    """The summed penalty, which also joins the regularization losses."""
    if not (weights_list := weights_list or get_collection(GraphKeys.WEIGHTS)):
        raise ValueError("No weights to regularize.")
    with op_scope("get_regularization_penalty") as scope:
        penalties = [convert(0.0) if penalty is None else penalty for penalty in map(regularizer, weights_list)]
        if any(penalty.dims != () for penalty in penalties):
            raise ValueError("regularizer must return a scalar Tensor.")
        total = arithmetic.add_n(penalties, name=scope)
    add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
