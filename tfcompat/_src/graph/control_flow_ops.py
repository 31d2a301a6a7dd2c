"""The ops that run function graphs. The executor runs their bodies; here are their signatures and shapes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import common_dims
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.graph.tensor_lists import ItemList
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, array_dtype, to_host
from tfcompat._src.types.cell import Handle
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from tfcompat._src.graph.func_graph import FuncGraph

CALL_OPS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})
BRANCH_OPS = frozenset({"If", "StatelessIf", "Case", "StatelessCase"})
LOOP_OPS = frozenset({"While", "StatelessWhile"})
FUNCTIONAL_OPS = CALL_OPS | BRANCH_OPS | LOOP_OPS


def truth(value: Array) -> bool:
    """A scalar is true unless it is zero or empty text; anything else is true if it has elements."""
    return bool(to_host.call(value)[()]) if value.shape == () else value.size > 0


def chosen_branch(op_name: str, selector: Array, count: int) -> int:
    if op_name.endswith("If"):
        return 0 if truth(selector) else 1
    if selector.shape != ():
        raise invalid("branch_index must be scalar")
    index = int(to_host.call(selector))
    return index if 0 <= index < count else count - 1


def _run_by_executor(*_: object) -> None:
    raise AssertionError("The executor runs this op's function graphs itself.")


def _described(tensor: Tensor) -> Handle | Dims:
    return tensor.handle_data or tensor.dims


def _either(tensors: Sequence[Tensor]) -> Handle | Dims:
    real = [tensor for tensor in tensors if tensor.op.type != "FakeParam"] or tensors
    handles = [tensor.handle_data for tensor in real if tensor.handle_data]
    if handles:
        return handles[0]._replace(dims=functools.reduce(common_dims, [handle.dims for handle in handles]))
    return functools.reduce(common_dims, [tensor.dims for tensor in real])


def _branch_shapes(*_: object, **attrs: Any) -> list[Handle | Dims]:
    branches = attrs.get("branches") or (attrs["then_branch"], attrs["else_branch"])
    return [_either(outputs) for outputs in zip(*(branch.outputs for branch in branches))]


def _loop_shapes(input: Sequence[Tensor], *, body: FuncGraph, output_shapes: Sequence[Dims]) -> list[Handle | Dims]:
    declared = output_shapes or [common_dims(a.dims, b.dims) for a, b in zip(input, body.outputs)]
    return [last.handle_data or first.handle_data or dims for first, last, dims in zip(input, body.outputs, declared)]


_LISTS = "Tin: list(type); Tout: list(type)"
for _name in sorted(CALL_OPS):
    op(
        name=_name,
        inputs="args: Tin",
        outputs="output: Tout",
        attrs=f"{_LISTS}; f: func; config: string = ''; config_proto: string = ''; executor_type: string = ''",
        shape=lambda args, *, f: [_described(tensor) for tensor in f.outputs],
    )(_run_by_executor)
for _prefix in ("", "Stateless"):
    op(
        name=f"{_prefix}If",
        inputs="cond: Tcond, input: Tin",
        outputs="output: Tout",
        attrs=f"{_LISTS}; then_branch: func; else_branch: func; output_shapes: list(shape) = []",
        shape=_branch_shapes,
    )(_run_by_executor)
    op(
        name=f"{_prefix}Case",
        inputs="branch_index: int32, input: Tin",
        outputs="output: Tout",
        attrs=f"{_LISTS}; branches: list(func); output_shapes: list(shape) = []",
        shape=_branch_shapes,
    )(_run_by_executor)
    op(
        name=f"{_prefix}While",
        inputs="input: T",
        outputs="output: T",
        attrs="T: list(type); cond: func; body: func; output_shapes: list(shape) = []; parallel_iterations: int = 10",
        shape=_loop_shapes,
    )(_run_by_executor)


@op(outputs="output: dtype", shape=lambda *, shape: shape, only_moves=True, stand_in=True)
def FakeParam(xp: ArrayModule, *, dtype: DType, shape: Dims) -> Array | ItemList:
    """Fills an output that only another branch computes, and that nobody reads when this one is taken."""
    if dtype.name in ("variant", "resource"):
        return ItemList(dtype, None, [])
    return np.full([size or 0 for size in shape or ()], b"" if dtype.name == "string" else 0, array_dtype(dtype))


FakeParam.no_gradient()
