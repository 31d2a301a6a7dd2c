"""Losses scaled so that the sum of the replicas' gradients is the gradient of the global mean."""

from __future__ import annotations

from tfcompat._src.distribute.context import has_strategy, in_cross_replica_context
from tfcompat._src.distribute.default_strategy import get_strategy
from tfcompat._src.distribute.reductions import ReduceOp
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_sum


def _replica_count(caller: str) -> int:
    if has_strategy() and in_cross_replica_context():
        raise RuntimeError(
            f"You are calling `{caller}` in cross replica context, while it was expected to be called in replica "
            "context."
        )
    return get_strategy().num_replicas_in_sync  # type: ignore[no-any-return]


def get_loss_reduction() -> ReduceOp:
    """How the replicas' losses make the whole one: MEAN while an estimator trains on a loss that is no sum."""
    is_sum = get_default_graph()._last_loss_reduction in ("weighted_sum", "sum")
    return ReduceOp.MEAN if get_strategy()._scale_loss_for_estimator and not is_sum else ReduceOp.SUM


def _weighted(losses: Tensor, sample_weight: TensorLike) -> Tensor:
    """A last axis of size one, on either side, does not count."""
    weights = cast(convert(sample_weight), losses.dtype)
    if losses.dims is not None and weights.dims:
        if len(weights.dims) == len(losses.dims) + 1:
            weights = raw.Squeeze(weights, squeeze_dims=[-1])
        elif len(weights.dims) == len(losses.dims) - 1:
            weights = raw.ExpandDims(weights, -1)
    return losses * weights


def compute_average_loss(
    per_example_loss: TensorLike, sample_weight: TensorLike | None = None, global_batch_size: TensorLike | None = None
) -> Tensor:
    """The sum of this replica's losses over the global batch size, which by default assumes equal batches."""
    losses = convert(per_example_loss)
    losses = losses if sample_weight is None else _weighted(losses, sample_weight)
    if global_batch_size is None:
        if losses.dims == ():
            raise ValueError("Invalid value passed for `per_example_loss`. Expected a tensor with at least rank 1.")
        size = _replica_count("compute_average_loss") * raw.Shape(losses)[0]
    else:
        size = convert(global_batch_size)
        asserts.assert_scalar_v2(size, message="global_batch_size must be scalar.")
        asserts.assert_integer_v2(size, message="global_batch_size must be an integer.")
        asserts.assert_non_negative(size, message="global_batch_size must be non-negative.")
    return arithmetic.divide_no_nan(reduce_sum(losses), cast(size, losses.dtype))


def scale_regularization_loss(regularization_loss: TensorLike) -> Tensor:
    """The sum of `regularization_loss` over the number of replicas, so that it counts once in all.

    In a strategy's scope, call it inside `run`.
    """
    total = reduce_sum(regularization_loss)
    return arithmetic.truediv(total, convert(_replica_count("scale_regularization_loss"), total.dtype))
