"""`tf.hessians`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from tfcompat._src.autodiff.gradients import gradients_v1
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.control_flow.map_fn import map_fn


def _hessian(grad: TensorLike, x: TensorOperators) -> Tensor:
    flat, shape = raw.Reshape(convert(grad), [-1]), raw.Shape(x)
    rows = map_fn(lambda i: gradients_v1(flat[i], x)[0], raw.Range(0, raw.Size(x), 1), dtype=flat.dtype)
    return raw.Reshape(rows, raw.ConcatV2([shape, shape], 0))


def hessians_v1(
    ys: TensorOperators | Sequence[TensorOperators],
    xs: TensorOperators | Sequence[TensorOperators],
    name: str = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
) -> list[Tensor]:
    """The second derivatives of the sum of `ys` for each of `xs`, with the shape of that x twice over."""
    xs = list(xs) if isinstance(xs, (list, tuple)) else [cast(TensorOperators, xs)]
    with op_scope(name, "hessians", xs):
        return [_hessian(grad, x) for grad, x in zip(gradients_v1(ys, xs, aggregation_method=aggregation_method), xs)]


def hessians(
    ys: TensorOperators | Sequence[TensorOperators],
    xs: TensorOperators | Sequence[TensorOperators],
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    name: str = "hessians",
) -> list[Tensor]:
    """The second derivatives of the sum of `ys` for each of `xs`, with the shape of that x twice over.

    It works in graphs only, as `tf.gradients` does, and takes one gradient for each element of an x.
    """
    return hessians_v1(ys, xs, name, True, gate_gradients, aggregation_method)
