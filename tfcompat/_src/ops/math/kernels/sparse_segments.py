"""Sums and means over segments of chosen rows, and their gradients."""

from typing import Any

import numpy as np

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dims, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import representable, scalar_int
from tfcompat._src.ops.math.kernels.segments import (
    check_sorted,
    is_worth_a_product,
    per_row,
    reduce_rows,
    segment_count,
    segment_sizes,
    sums_of_runs,
)
from tfcompat._src.types.arrays import Array, ArrayModule, Dims
from tfcompat._src.types.checks import require_each

_INDEX_TYPES = "Tidx: index = int32; Tsegmentids: index = int32"


def _row_dims(data: Tensor, indices: Tensor, segment_ids: Tensor, count: int | None) -> Dims:
    dims = with_rank_at_least(data.dims, 1, "Shape must be at least rank 1")
    merge_dims(
        with_rank(indices.dims, 1, "indices should be a vector."),
        with_rank(segment_ids.dims, 1, "segment_ids should be a vector."),
        "segment_ids and indices should have same size.",
    )
    return dims and (count, *dims[1:])


def _reduced_shape(data: Tensor, indices: Tensor, segment_ids: Tensor, num_segments: Any = None) -> Dims:
    return _row_dims(data, indices, segment_ids, None if num_segments is None else segment_count(num_segments))


def _spread_shape(grad: Tensor, indices: Tensor, segment_ids: Tensor, output_dim0: Tensor) -> Dims:
    count = scalar_int(output_dim0, "output_dim0")
    if count is not None and count < 0:
        raise ShapeError("Cannot specify a negative value for output_dim0")
    return _row_dims(grad, indices, segment_ids, count)


def _slices_shapes(*inputs: Tensor) -> list[Dims]:
    dims = _spread_shape(*inputs)
    return [dims and (None, *dims[1:]), (None,)]


def _scaled(xp: ArrayModule, per_segment: Array, segment_ids: Array, reduction: str) -> Array:
    if reduction == "Sum":
        return per_segment
    sizes = xp.maximum(segment_sizes(xp, segment_ids, len(per_segment)), 1).astype(per_segment.dtype)
    return per_segment / per_row(sizes if reduction == "Mean" else xp.sqrt(sizes), per_segment)


def _rows(xp: ArrayModule, data: Array, indices: Array) -> Array:
    if not len(data):
        return xp.zeros((indices.size, *data.shape[1:]), data.dtype)
    return xp.take(data, indices, 0, mode="clip")


def _in_range(xp: ArrayModule, values: Array, limit: int, what: str) -> None:
    def misfit(position: str, value: Any) -> str:
        return f"{what.format(position)} {value} out of range [0, {limit})."

    require_each(xp, (values >= 0) & (values < limit), values, misfit)


def _reduce(
    xp: ArrayModule, data: Array, indices: Array, segment_ids: Array, count: int | None, reduction: str
) -> Array:
    count = check_sorted(xp, segment_ids, count)
    representable((count, *data.shape[1:]))
    _in_range(xp, indices, len(data), "Bad: indices{} ==")
    if is_worth_a_product(xp, data, indices):
        sums = sums_of_runs(data, indices, segment_ids, count)
    else:
        sums = reduce_rows(xp, _rows(xp, data, indices), segment_ids, count)
    return _scaled(xp, sums, segment_ids, reduction)


def _row_gradients(
    xp: ArrayModule, grad: Array, indices: Array, segment_ids: Array, count: int, reduction: str
) -> Array:
    if segment_ids.size:
        last = segment_ids[-1:]
        require_each(xp, last < len(grad), last, lambda *_: "Invalid number of segments")
    _in_range(xp, segment_ids, len(grad), "Segment id")
    _in_range(xp, indices, count, "Index")
    return _rows(xp, _scaled(xp, grad, segment_ids, reduction), segment_ids)


def _define_forward(reduction: str) -> None:
    def kernel(xp: ArrayModule, data: Array, indices: Array, segment_ids: Array) -> Array:
        return _reduce(xp, data, indices, segment_ids, None, reduction)

    def counted(xp: ArrayModule, data: Array, indices: Array, segment_ids: Array, num_segments: Array) -> Array:
        return _reduce(xp, data, indices, segment_ids, num_segments.item(), reduction)

    def gradient(node: Operation, grad: Tensor) -> Grads:
        data, indices, segment_ids = node.inputs[:3]
        shape, rest = shape_of(data), [None] * (len(node.inputs) - 1)
        if not node.attrs["sparse_gradient"]:
            return [getattr(raw, f"{name}Grad")(grad, indices, segment_ids, shape[0]), *rest]
        values, rows = getattr(raw, f"{name}GradV2")(grad, indices, segment_ids, shape[0])
        return [IndexedSlices(values, rows, shape), *rest]

    name, inputs = f"SparseSegment{reduction}", "data: T, indices: Tidx, segment_ids: Tsegmentids"
    attrs = f"T: {'real' if reduction == 'Sum' else 'floating'}; {_INDEX_TYPES}; sparse_gradient: bool = False"
    shared: dict[str, Any] = {"outputs": "output: T", "shape": _reduced_shape}
    op(name=name, inputs=inputs, attrs=attrs, known="segment_ids", **shared)(kernel).gradient(gradient)
    inputs, attrs = f"{inputs}, num_segments: Tnumsegments", f"{attrs}; Tnumsegments: index = int32"
    op(name=f"{name}WithNumSegments", inputs=inputs, attrs=attrs, static="num_segments", **shared)(counted).gradient(
        gradient
    )


def _define_backward(reduction: str) -> None:
    def dense(xp: ArrayModule, grad: Array, indices: Array, segment_ids: Array, output_dim0: Array) -> Array:
        count = output_dim0.item()
        return reduce_rows(xp, _row_gradients(xp, grad, indices, segment_ids, count, reduction), indices, count)

    def sparse(grad: Array, indices: Array, segment_ids: Array, dense_output_dim0: Array) -> tuple[Array, Array]:
        rows = _row_gradients(np, grad, indices, segment_ids, dense_output_dim0.item(), reduction)
        distinct, positions = np.unique(indices, return_inverse=True)
        return reduce_rows(np, rows, positions, len(distinct)), distinct

    def gradient(node: Operation, grad: Tensor) -> Grads:
        first, indices, segment_ids, _ = node.inputs
        forward = getattr(raw, f"SparseSegment{reduction}WithNumSegments")
        return [forward(grad, indices, segment_ids, shape_of(first)[0]), None, None, None]

    name, inputs = f"SparseSegment{reduction}Grad", "grad: T, indices: Tidx, segment_ids: Tsegmentids"
    attrs = f"T: floating; {_INDEX_TYPES}"
    op(
        name=name,
        inputs=f"{inputs}, output_dim0: int32",
        outputs="output: T",
        attrs=attrs,
        static="output_dim0",
        shape=_spread_shape,
    )(dense).gradient(gradient)
    op(
        name=f"{name}V2",
        inputs=f"{inputs}, dense_output_dim0: int32",
        outputs="output: T, sorted_unique_indices: Tidx",
        attrs=attrs,
        shape=_slices_shapes,
        host=True,
    )(sparse)


for _reduction in ("Sum", "Mean", "SqrtN"):
    _define_forward(_reduction)
    _define_backward(_reduction)
