"""Matrix products and tensor contractions."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import is_full, known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import arithmetic, casting, ranges
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


@overloadable
def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: DTypeLike | None = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes; earlier axes are a batch, and broadcast.

    Both operands need rank 2 or more: `matvec` takes a vector. `transpose_*` transposes an operand first, and
    `adjoint_*` conjugates it too. The hints `*_is_sparse` and `grad_*` change nothing.

    >>> tf.matmul([[1, 2]], [[3, 4]], transpose_b=True).numpy()
    array([[11]], dtype=int32)
    """
    is_plain = not (adjoint_a or adjoint_b or a_is_sparse or b_is_sparse or output_type)
    if is_plain and isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype is b.dtype and a.ndim == b.ndim == 2:
        return apply(raw.MatMul, (a, b), {"transpose_a": transpose_a, "transpose_b": transpose_b}, name)
    for side, transpose, adjoint in (("a", transpose_a, adjoint_a), ("b", transpose_b, adjoint_b)):
        if transpose and adjoint:
            raise ValueError(f"Only one of `transpose_{side}` and `adjoint_{side}` can be True.")
    flip_a, flip_b = transpose_a or adjoint_a, transpose_b or adjoint_b
    with op_scope(name, "MatMul", [a, b]) as name:
        a = convert(a, name="a", hint=arithmetic.dtype_of(b))
        b = convert(b, name="b", hint=a.dtype)
        kinds = {a.dtype.base_dtype, b.dtype.base_dtype}
        retyped = output_type is not None and kinds != {dtypes.as_dtype(output_type)}
        if retyped or a.dims is None or b.dims is None or len(a.dims) > 2 or len(b.dims) > 2:
            a, b = conj(a) if transpose_a else a, conj(b) if transpose_b else b
            if retyped:
                return raw.BatchMatMulV3(a, b, Tout=output_type, adj_x=flip_a, adj_y=flip_b, name=name)
            return raw.BatchMatMulV2(a, b, adj_x=flip_a, adj_y=flip_b, name=name)
        a, b = conj(a) if adjoint_a else a, conj(b) if adjoint_b else b
        op = raw.SparseMatMul if kinds == {dtypes.bfloat16, dtypes.float32} else raw.MatMul
        return op(a, b, transpose_a=flip_a, transpose_b=flip_b, name=name)


def sparse_matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The float32 product of two dense matrices, each float32 or bfloat16. The hints `*_is_sparse` change nothing."""
    return raw.SparseMatMul(a, b, transpose_a, transpose_b, a_is_sparse, b_is_sparse, name=name)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix `a`, [..., m, n], times the vector `b`, [..., n]. The batch axes broadcast."""
    with op_scope(name, "MatVec", [a, b]):
        column = raw.ExpandDims(convert(b, hint=arithmetic.dtype_of(a)), -1)
        return raw.Squeeze(matmul(a, column, transpose_a=transpose_a, adjoint_a=adjoint_a), squeeze_dims=[-1])


def cross(a: TensorLike, b: TensorLike, name: str | None = None) -> Tensor:
    """The cross products of the vectors along the last axis, whose size must be 3. The shapes must be equal."""
    return raw.Cross(a, b, name=name)


def _contracted_axes(a: Tensor, axes: Any) -> tuple[Any, Any]:
    """The axes of each operand: lists of ints where they are known, or else tensors."""
    if isinstance(axes, numbers.Integral):
        count = int(axes)
        if count < 0:
            raise ValueError(f"`axes` must be at least 0. Received: {count}.")
        if a.dims is not None and count > len(a.dims):
            raise ValueError(
                f"`axes` must not be larger than the number of dimensions of tensor {a}. Received {count}."
            )
        return list(range(-count, 0)), list(range(count))
    if isinstance(axes, (list, tuple)):
        if len(axes) != 2:
            raise ValueError(f"`axes` must be an integer or have length 2. Received {axes}.")
    else:
        axes = convert(axes, name="axes", hint=dtypes.int32)
        axes = axes[0], axes[1]
    pair = []
    for each in axes:
        if isinstance(each, (numbers.Integral, list, tuple, range)):
            each = [each] if isinstance(each, numbers.Integral) else list(each)
            if all(isinstance(axis, numbers.Integral) for axis in each):
                pair.append([int(axis) for axis in each])
                continue
        each = casting.cast(each, dtypes.int32)
        pair.append(each if (value := known_value(each)) is None else value.ravel().tolist())
    if all(isinstance(each, list) for each in pair) and len(pair[0]) != len(pair[1]):
        raise ValueError(f"Different number of contraction axes `a` and `b`, {len(pair[0])} != {len(pair[1])}.")
    return pair[0], pair[1]


def _as_matrix(x: Any, axes: Any, contracted_first: bool) -> tuple[Any, Any, Any]:
    """`x` with its contracted and its free axes each merged; and the free sizes, to run with and as known now."""
    free_dims, is_static = None, x.dims is not None and isinstance(axes, list)
    if is_static:
        rank = len(x.dims)
        if not all(-rank <= axis < rank for axis in axes):
            raise IndexError(f"The contraction axes {axes} are out of range for a tensor of rank {rank}.")
        axes = [axis % rank for axis in axes]
        free: list[int] | Tensor = [axis for axis in range(rank) if axis not in axes]
        free_dims = [x.dims[axis] for axis in free]
        order = axes + free if contracted_first else free + axes
        moved = x if order == sorted(order) else raw.Transpose(x, order)
    else:
        count = raw.Rank(x)
        axes = convert(axes, dtypes.int32, "axes")
        axes = raw.SelectV2(axes < 0, axes + count, axes)
        free = raw.ListDiff(ranges.range(count), axes)[0]
        moved = raw.Transpose(x, raw.ConcatV2([axes, free] if contracted_first else [free, axes], 0))
    free_sizes: list[int] | Tensor | None
    sizes: Sequence[int | Tensor]
    if is_static and is_full(x.dims):
        free_sizes, sizes = free_dims, [math.prod(x.dims[axis] for axis in each) for each in (free, axes)]
    else:
        shape = raw.Shape(x)
        free_sizes, contracted = (raw.GatherV2(shape, convert(each, dtypes.int32), 0) for each in (free, axes))
        sizes = [raw.Prod(free_sizes, 0), raw.Prod(contracted, 0)]
    return raw.Reshape(moved, sizes[::-1] if contracted_first else sizes), free_sizes, free_dims


def tensordot(a: TensorLike, b: TensorLike, axes: TensorLike, name: str | None = None) -> Tensor:
    """Sums products over paired axes. The result has the other axes of `a`, then those of `b`.

    An integer `axes` pairs that many last axes of `a` with the first ones of `b`, so 0 gives the outer product. Two
    lists name each operand's axes.
    """
    with op_scope(name, "Tensordot", [a, b, axes]) as name:
        a, b = convert(a, name="a"), convert(b, name="b")
        a_axes, b_axes = _contracted_axes(a, axes)
        ops = (36, 25, 11)[is_full(a.dims) + is_full(b.dims)] + 8 * ((a.dims is None) + (b.dims is None))
        if a.dims is None and isinstance(axes, numbers.Integral):
            ops = 59
        with op_count.counted_as(ops, op_count.Backward(4, gates=3, per_input=4)):
            left, a_sizes, a_dims = _as_matrix(a, a_axes, contracted_first=False)
            right, b_sizes, b_dims = _as_matrix(b, b_axes, contracted_first=True)
            if isinstance(a_sizes, list) and isinstance(b_sizes, list):
                shape = convert(a_sizes + b_sizes, dtypes.int32)
            else:
                shape = raw.ConcatV2([convert(a_sizes, dtypes.int32), convert(b_sizes, dtypes.int32)], 0)
            result = raw.Reshape(raw.MatMul(left, right), shape, name=name)
        if a_dims is not None and b_dims is not None:
            result.set_shape(a_dims + b_dims)
        return result
