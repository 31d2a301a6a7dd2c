"""Giving each empty row of a ragged matrix one value. The kernels are those for a sparse vector."""

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, merge_dim, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.sparse.kernels.layout import SparseFillEmptyRows, SparseFillEmptyRowsGrad
from tfcompat._src.types.arrays import Array, Dims


def _length(vector: Tensor, name: str) -> int | None:
    return with_rank(vector.dims, 1, f"{name} must be a vector, saw: {bracketed(vector.dims)}")[0]


def _filled_shapes(rows: Tensor, values: Tensor, nrows: Tensor, default: Tensor) -> list[Dims]:
    ids, count = _length(rows, "value_rowids"), _length(values, "values")
    for name, scalar in (("nrows", nrows), ("default_value", default)):
        with_rank(scalar.dims, 0, f"{name} must be a scalar, saw: {bracketed(scalar.dims)}")
    unequal = f"The length of `values` ({count}) must match the first dimension of `value_rowids` ({ids})."
    return [(None,), (None,), (None,), (merge_dim(ids, count, unequal),)]


@op(
    inputs="value_rowids: int64, values: T, nrows: int64, default_value: T",
    outputs="output_value_rowids: int64, output_values: T, empty_row_indicator: bool, reverse_index_map: int64",
    shape=_filled_shapes,
    host=True,
    exact=True,
)
def RaggedFillEmptyRows(rows: Array, values: Array, nrows: Array, default: Array) -> tuple[Array, ...]:
    indices, *others = SparseFillEmptyRows.kernel(rows[:, None], values, nrows.reshape(1), default)
    return indices[:, 0], *others


def _gradient_shapes(positions: Tensor, grad: Tensor) -> list[Dims]:
    _length(grad, "grad_values")
    return [(_length(positions, "reverse_index_map"),), ()]


@op(
    inputs="reverse_index_map: int64, grad_values: T",
    outputs="d_values: T, d_default_value: T",
    attrs="T: numeric",
    shape=_gradient_shapes,
    host=True,
)
def RaggedFillEmptyRowsGrad(positions: Array, grad: Array) -> tuple[Array, Array]:
    return SparseFillEmptyRowsGrad.kernel(positions, grad)


@RaggedFillEmptyRows.gradient
def _(node: Operation, _rows: Tensor | None, grad: Tensor, *_others: Tensor | None) -> Grads:
    by_values, by_default = raw.RaggedFillEmptyRowsGrad(node.outputs[3], grad)
    return [None, by_values, None, by_default]
