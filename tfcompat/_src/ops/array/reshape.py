"""Reading a tensor's shape, and giving it another."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import is_sparse
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert, from_array
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import ShapeError, broadcast_dims, is_full
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike
from tfcompat._src.ops.shared.shape_util import ranked_dims
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Shape
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.decorators import deprecated_argument_lookup

_INT32_LIMIT = 2**31


def _static_sizes(sizes: int | Shape, out_type: DTypeLike | None, name: str | None) -> Tensor:
    """Known sizes as a constant: int32 unless asked otherwise, or too large for it."""
    array = np.array(sizes, np.int64)
    fits = array.max(initial=0) < _INT32_LIMIT
    dtype = dtypes.as_dtype(out_type) if out_type is not None else dtypes.int32 if fits else dtypes.int64
    if dtype is dtypes.int32 and not fits:
        raise ValueError(f"The size {sizes} does not fit in int32; ask for out_type=tf.int64.")
    return from_array(array.astype(dtype.numpy), dtype, name)


def shape_internal(
    input: Any, name: str | None = None, optimize: bool = True, out_type: DTypeLike | None = None
) -> Tensor:
    if type(input) is EagerTensor and executing_eagerly():
        return raw.Shape(input, out_type=out_type)
    with op_scope(name, "Shape", [input]) as scope:
        if is_sparse(input):
            return raw.Cast(input.dense_shape, DstT=out_type or dtypes.int32)
        if not executing_eagerly():
            input = convert(input)
            if optimize and is_full(input.dims):
                return _static_sizes(input.dims, out_type, scope)
        return raw.Shape(input, out_type=out_type, name=scope)


@overloadable
def shape(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The sizes of `input` as a vector, int32 by default. Unlike `input.shape`, it has those known only at run time.

    >>> tf.shape(tf.zeros([2, 3])).numpy()
    array([2, 3], dtype=int32)
    """
    return shape_internal(input, name, True, out_type)


@overloadable
def shape_v1(input: TensorLike, name: str | None = None, out_type: DTypeLike | None = None) -> Tensor:
    """The sizes of `input` as a vector, read at run time if need be: `tf.shape`, with `name` before `out_type`."""
    return shape_internal(input, name, True, out_type)


def shape_n(input: Sequence[TensorLike], out_type: DTypeLike = dtypes.int32, name: str | None = None) -> list[Tensor]:
    """The list of the shapes of a list of tensors of one dtype, each as a vector."""
    return raw.ShapeN(input, out_type=out_type, name=name)


def size_internal(
    input: Any, name: str | None = None, optimize: bool = True, out_type: DTypeLike | None = None
) -> Tensor:
    with op_scope(name, "Size", [input]) as scope:
        if is_sparse(input):
            return raw.Prod(raw.Cast(input.dense_shape, DstT=out_type or dtypes.int32), 0, name=scope)
        input = convert(input)
        if optimize and is_full(input.dims):
            return _static_sizes(math.prod(input.dims), out_type, scope)
        return raw.Size(input, out_type=out_type, name=scope)


@overloadable
def size(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The number of elements, as a scalar tensor that is int32 by default. A sparse tensor's zeros count too."""
    return size_internal(input, name, True, out_type)


@overloadable
def size_v1(input: TensorLike, name: str | None = None, out_type: DTypeLike | None = None) -> Tensor:
    """The number of elements, as a scalar tensor: `tf.size`, with `name` before `out_type`."""
    return size_internal(input, name, True, out_type)


def rank_internal(input: Any, name: str | None = None, optimize: bool = True) -> Tensor:
    with op_scope(name, "Rank", [input]) as scope:
        if is_sparse(input):
            return raw.Size(input.dense_shape, name=scope)
        input = convert(input)
        if optimize and input.dims is not None:
            return _static_sizes(len(input.dims), dtypes.int32, scope)
        return raw.Rank(input, name=scope)


@overloadable
def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of axes, as an int32 scalar tensor. For the rank of a matrix, see `tf.linalg.matrix_rank`."""
    return rank_internal(input, name)


def sizes_of(tensor: Tensor) -> list[Any]:
    """The size of each axis of a tensor whose rank is known: an int, or else a scalar tensor."""
    dims = ranked_dims(tensor)
    if None not in dims:
        return list(dims)
    dynamic = raw.Unpack(raw.Shape(tensor), num=len(dims))
    return [dynamic[axis] if size is None else size for axis, size in enumerate(dims)]


@overloadable
def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """The same elements, in row-major order, in another shape.

    One size may be -1 for what is left; `[]` makes a scalar.

    >>> tf.reshape([1, 2, 3, 4], [-1, 2]).numpy()
    array([[1, 2],
           [3, 4]], dtype=int32)
    """
    return raw.Reshape(tensor, shape, name=name)


@overloadable
def expand_dims(input: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Adds an axis of size 1, which stands at `axis` in the result; -1 puts it last.

    >>> tf.expand_dims([1, 2], -1).shape
    TensorShape([2, 1])
    """
    return raw.ExpandDims(input, axis, name=name)


@overloadable
def expand_dims_v1(
    input: TensorLike, axis: TensorLike | None = None, name: str | None = None, dim: TensorLike | None = None
) -> Tensor:
    """Adds an axis of size 1, which stands at `axis` in the result; -1 puts it last.

    `dim` is an older name for `axis`.
    """
    if (axis := deprecated_argument_lookup("axis", axis, "dim", dim)) is None:
        raise ValueError("Must specify an axis argument to tf.expand_dims()")
    return raw.ExpandDims(input, axis, name=name)


def _squeeze(input: TensorLike, axis: Any, name: str | None) -> Tensor:
    axes = () if axis is None else tuple(axis) if isinstance(axis, (list, tuple)) or np.ndim(axis) else (axis,)
    return raw.Squeeze(input, squeeze_dims=axes, name=name)


@overloadable
def squeeze(input: TensorLike, axis: int | Sequence[int] | None = None, name: str | None = None) -> Tensor:
    """Drops the axes in `axis`, which must have size 1. By default it drops all such axes, a batch of one too.

    >>> tf.squeeze(tf.zeros([1, 3, 1]), axis=-1).shape
    TensorShape([1, 3])
    """
    return _squeeze(input, axis, name)


@overloadable
def squeeze_v1(
    input: TensorLike,
    axis: int | Sequence[int] | None = None,
    name: str | None = None,
    squeeze_dims: int | Sequence[int] | None = None,
) -> Tensor:
    """Drops the axes in `axis`, or by default all those of size 1. `squeeze_dims` is an older name for `axis`."""
    return _squeeze(input, deprecated_argument_lookup("axis", axis, "squeeze_dims", squeeze_dims), name)


@overloadable
def transpose(
    a: TensorLike, perm: TensorLike | None = None, conjugate: bool = False, name: str | None = "transpose"
) -> Tensor:
    """Reorders the axes: axis i of the result is axis `perm[i]` of `a`. By default it reverses them all.

    For a batch of matrices, use `tf.linalg.matrix_transpose`. `conjugate` also conjugates complex numbers.

    >>> tf.transpose(tf.zeros([2, 3, 4]), [2, 0, 1]).shape
    TensorShape([4, 2, 3])
    """
    with op_scope(name, "transpose", [a]) as scope:
        a = convert(a, None, "a")
        if perm is None:
            op_count.add(a.dims is None)
            perm = (
                raw.Range(raw.Rank(a) - 1, -1, -1)
                if a.dims is None
                else np.arange(len(a.dims) - 1, -1, -1, dtype=np.int32)
            )
        return (raw.ConjugateTranspose if conjugate and a.dtype.is_complex else raw.Transpose)(a, perm, name=scope)


def transpose_v1(
    a: TensorLike, perm: TensorLike | None = None, name: str | None = "transpose", conjugate: bool = False
) -> Tensor:
    """Reorders the axes by `perm`, or reverses them: `tf.transpose`, with `name` before `conjugate`."""
    return transpose(a, perm, conjugate, name)


def matrix_transpose(a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Swaps the last two axes."""
    with op_scope(name, "matrix_transpose", [a]):
        a = convert(a, None, "a")
        if a.dims is None:
            axes = raw.Rank(a)
            return transpose(a, raw.ConcatV2([raw.Range(0, axes - 2, 1), [axes - 1, axes - 2]], 0), conjugate)
        if (count := len(a.dims)) < 2:
            raise ValueError(f"Argument `a` should be a (batch) matrix with rank >= 2. Received shape {a.shape}.")
        return transpose(a, [*range(count - 2), count - 1, count - 2], conjugate)


@overloadable
def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """`input` stretched to `shape`, by adding axes in front and repeating along those of size 1."""
    return raw.BroadcastTo(input, shape, name=name)


@overloadable
def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """The shape, as a vector, that two shape vectors broadcast to. It is an error if they do not."""
    return raw.BroadcastArgs(shape_x, shape_y)


def broadcast_static_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """The TensorShape that two static shapes broadcast to, or a ValueError. An unknown rank gives an unknown rank."""
    try:
        return TensorShape.of(broadcast_dims(TensorShape(shape_x).static, TensorShape(shape_y).static))
    except ShapeError:
        raise ValueError(f"Incompatible shapes for broadcasting: {shape_x} and {shape_y}.") from None


def ensure_shape(x: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """`x` with a more exact static shape, which is checked when it runs."""
    return raw.EnsureShape(x, shape=TensorShape(shape).static, name=name)


@overloadable
def bitcast(input: TensorLike, type: DTypeLike, name: str | None = None) -> Tensor:
    """The same bytes, read as the dtype `type`.

    A narrower dtype adds a last axis, and a wider one uses up the last axis.
    """
    return raw.Bitcast(input, type=type, name=name)


def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """The vector `y` with `y[x[i]] == i`. `x` must hold each number from 0 up to its length exactly once."""
    return raw.InvertPermutation(x, name=name)


def get_positive_axis(axis: object, ndims: int | None, axis_name: str = "axis", ndims_name: str = "ndims") -> int:
    """`axis` counted from the front, in a tensor of `ndims` axes."""
    if not isinstance(axis, (int, np.integer)):
        raise TypeError(f"{axis_name} must be an int; got {type(axis).__name__}")
    if ndims is None:
        if axis < 0:
            raise ValueError(f"{axis_name}={axis} may only be negative if {ndims_name} is statically known.")
        return int(axis)
    if not -ndims <= axis < ndims:
        raise ValueError(f"{axis_name}={axis} out of bounds: expected {-ndims}<={axis_name}<{ndims}")
    return int(axis) % ndims
