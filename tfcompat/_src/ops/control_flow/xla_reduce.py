"""XLA's reduction of several tensors at once."""

from collections.abc import Sequence
from typing import Protocol

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow.map_fn import foldl
from tfcompat._src.runtime.execute import lifting


class _Traced(Protocol):
    graph: FuncGraph


def _as_rows(operand: Tensor, axes: list[int]) -> Tensor:
    """`operand` with `axes` merged into a first one."""
    if operand.ndim is None:
        raise ValueError(f"variadic_reduce needs the rank of {operand} to be known.")
    moved = raw.Transpose(operand, axes + [axis for axis in range(operand.ndim) if axis not in axes])
    shape = raw.Shape(moved)
    return raw.Reshape(moved, raw.ConcatV2([[raw.Prod(shape[: len(axes)], 0)], shape[len(axes) :]], 0))


def variadic_reduce(
    inputs: Sequence[TensorLike],
    init_values: Sequence[TensorLike],
    dimensions_to_reduce: Sequence[int],
    reducer: _Traced,
    name: str | None = None,
) -> list[Tensor]:
    """Folds tensors of one shape along some axes. `reducer` is an elementwise trace of (totals, next values)."""

    def combine(totals: list[Tensor], values: list[Tensor]) -> list[Tensor]:
        mapping = dict(zip(map(id, reducer.graph.arguments), [*totals, *values], strict=True))
        return lifting.copy_subgraph(reducer.graph.outputs, mapping, keep_shapes=False)

    with op_scope(name, "variadic_reduce", inputs):
        rows = [_as_rows(convert(each), [int(axis) for axis in dimensions_to_reduce]) for each in inputs]
        starts = [raw.Fill(raw.Shape(each)[1:], convert(start, each.dtype)) for each, start in zip(rows, init_values)]
        return list(foldl(combine, rows, starts))
