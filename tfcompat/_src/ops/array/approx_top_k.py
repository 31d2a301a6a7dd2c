"""The approximate top-k functions. Off the TPU they are exact, which meets every recall target."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import sorting
from tfcompat._src.ops.shared.wrappers import described


def approx_top_k(
    input: TensorLike,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    is_max_k: bool = True,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The `k` largest values along `reduction_dimension`, or without `is_max_k` the smallest, and their indices.

    The result is exact and always has `k` values, so the arguments that trade recall for speed change nothing.
    """
    if not 0 < recall_target <= 1:
        raise ValueError(f"recall_target must be in (0, 1], but it is {recall_target}.")
    with op_scope(name, "ApproxTopK", [input]):
        input = convert(input)
        if reduction_dimension != -1:
            order = list(range(len(input.shape)))
            order[reduction_dimension], order[-1] = order[-1], order[reduction_dimension]
            input = raw.Transpose(input, order)
        found: Any = sorting.top_k(input if is_max_k else -input, k)
        results = [found.values if is_max_k else -found.values, found.indices]
        return type(found)(*(each if reduction_dimension == -1 else raw.Transpose(each, order) for each in results))


def _one_sided(is_max_k: bool) -> Callable[..., tuple[Tensor, Tensor]]:
    def extremes(
        operand: TensorLike,
        k: int,
        reduction_dimension: int = -1,
        recall_target: float = 0.95,
        reduction_input_size_override: int = -1,
        aggregate_to_topk: bool = True,
        name: str | None = None,
    ) -> tuple[Tensor, Tensor]:
        return approx_top_k(operand, k, reduction_dimension, recall_target, is_max_k, name=name)

    side, kind = ("max", "largest") if is_max_k else ("min", "smallest")
    return described(
        extremes,
        f"approx_{side}_k",
        f"The `k` {kind} values along `reduction_dimension`, and their indices.",
        "The result is exact and always has `k` values, so the arguments that trade recall for speed change nothing.",
    )


approx_max_k, approx_min_k = _one_sided(True), _one_sided(False)
