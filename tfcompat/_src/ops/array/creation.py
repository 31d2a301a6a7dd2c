"""Tensors of zeros and ones, placeholders, and identities."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert, from_array, is_tensor
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import is_full, known_value
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array import reshape
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.arrays import Dims, Shape
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import Dimension, ShapeLike, TensorShape

_LARGEST_CONSTANT = 1000  # from this many elements on, a graph holds a Fill and not a Const


def _refuse_layout(layout: object) -> None:
    if layout is not None:
        raise NotImplementedError("DTensor layouts are not supported; leave `layout` as None.")


@overloadable
def fill(dims: TensorLike, value: TensorLike, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of the shape `dims` with the scalar `value` everywhere. Both may be computed. `layout` is refused.

    >>> tf.fill([2], 7).numpy()
    array([7, 7], dtype=int32)
    """
    _refuse_layout(layout)
    return raw.Fill(dims, value, name=name)


def _plain_dims(shape: object) -> Shape | None:
    """A shape that was given as Python or NumPy integers, as a tuple; else None."""
    if isinstance(shape, TensorShape):
        return shape.static if is_full(shape.static) else None
    if isinstance(shape, (Tensor, np.ndarray)):
        value = (
            shape if isinstance(shape, np.ndarray) else known_value(shape) if isinstance(shape, EagerTensor) else None
        )
        return tuple(value.ravel().tolist()) if value is not None and value.dtype.kind in "iu" else None
    sizes: Sequence[Any] = shape if isinstance(shape, (list, tuple)) else [shape]
    if all(
        isinstance(size, (int, np.integer)) or (isinstance(size, Dimension) and size.value is not None)
        for size in sizes
    ):
        return tuple(map(int, sizes))
    return None


def _scalar(one: bool, dtype: DType) -> np.ndarray:
    if dtype is dtypes.string and not one:
        return np.array(b"", object)
    if dtype.numpy.kind == "O":
        raise TypeError(f"Cannot make a tensor of {'ones' if one else 'zeros'} with dtype {dtype.name}.")
    return np.array(one, dtype.numpy)


def _size_check_ops(shape: object) -> int:
    """The ops that 1.15 leaves behind when it multiplies sizes, some of them tensors, and compares with 1000."""
    sizes = shape if isinstance(shape, (list, tuple)) else ()
    first = next((index for index, size in enumerate(sizes) if isinstance(size, TensorOperators)), None)
    if first is None:
        return 0
    return 2 + 2 * (first > 0) + sum(1 if isinstance(size, TensorOperators) else 2 for size in sizes[first + 1 :])


def _filled(one: bool, shape: TensorLike, dtype: DTypeLike, name: str | None) -> Tensor:
    dtype = dtypes.as_dtype(dtype).base_dtype
    value, dims = _scalar(one, dtype), _plain_dims(shape)
    with op_scope(name, "ones" if one else "zeros", [shape]) as scope:
        if dims is not None and min(dims, default=0) >= 0 and math.prod(dims) < _LARGEST_CONSTANT:
            op_count.add(2 * isinstance(shape, (int, np.integer)))  # 1.15 fills it
            return from_array(np.full(dims, value, value.dtype), dtype, scope)
        if dims is not None:
            shape = convert(list(dims), None, "shape_as_tensor")
        elif not isinstance(shape, Tensor):
            if isinstance(shape, (list, tuple)) and any(size is None for size in shape):
                raise ValueError(f"None values not supported: the shape {shape} must be fully defined.")
            op_count.add(_size_check_ops(shape))
            shape = convert(shape, dtypes.int32)
        if shape.dims is None or len(shape.dims) != 1:
            shape = raw.Reshape(shape, [-1])
        return raw.Fill(shape, from_array(value, dtype), name=scope)


@overloadable
def zeros(shape: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of zeros; False for bool, and empty for strings.

    `shape` may hold tensors but no None. `layout` is refused.

    >>> tf.zeros([1, 2]).numpy()
    array([[0., 0.]], dtype=float32)
    """
    _refuse_layout(layout)
    return _filled(False, shape, dtype, name)


@overloadable
def ones(shape: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of ones; True for bool. `shape` may hold tensors but no None. `layout` is refused.

    >>> tf.ones([2], tf.int32).numpy()
    array([1, 1], dtype=int32)
    """
    _refuse_layout(layout)
    return _filled(True, shape, dtype, name)


def _meshgrid_ops(args: Sequence[TensorLike], indexing: str) -> int:
    """How many more ops 1.15 makes, which multiplies by ones."""
    if len(args) < 2:
        return 0
    return 4 + 4 * (indexing == "xy") + sum(not is_tensor(each) for each in args) + (not is_tensor(args[0]))


def _filled_like(one: bool, tensor: TensorLike, dtype: DTypeLike | None, name: str | None, optimize: bool) -> Tensor:
    with op_scope(name, "ones_like" if one else "zeros_like", [tensor]) as scope:
        tensor = convert(tensor, None, "tensor")
        with op_count.counted_as(3) if one else contextlib.nullcontext():
            return _like(one, tensor, dtype, scope, optimize)


def _like(one: bool, tensor: Tensor, dtype: DTypeLike | None, scope: str | None, optimize: bool) -> Tensor:
    own = tensor.dtype.base_dtype
    dtype = own if dtype is None else dtypes.as_dtype(dtype).base_dtype
    if dtype is dtypes.variant or (dtype is own and executing_eagerly()):
        return (raw.OnesLike if one else raw.ZerosLike)(tensor, name=scope)
    if optimize and is_full(tensor.dims):
        return _filled(one, tensor.dims, dtype, scope)
    if dtype is own:
        return (raw.OnesLike if one else raw.ZerosLike)(tensor, name=scope)
    return _filled(one, raw.Shape(tensor), dtype, scope)


@overloadable
def zeros_like(
    input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None, layout: None = None
) -> Tensor:
    """Zeros in the shape of `input`, and in its dtype unless `dtype` is given. `layout` is refused.

    >>> tf.zeros_like([[1, 2]]).numpy()
    array([[0, 0]], dtype=int32)
    """
    _refuse_layout(layout)
    return _filled_like(False, input, dtype, name, True)


@overloadable
def zeros_like_v1(
    tensor: TensorLike, dtype: DTypeLike | None = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    """Zeros in the shape of `tensor`, and by default in its dtype.

    With `optimize`, a known shape is not read at run time.
    """
    return _filled_like(False, tensor, dtype, name, optimize)


@overloadable
def ones_like(
    input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None, layout: None = None
) -> Tensor:
    """Ones in the shape of `input`, and in its dtype unless `dtype` is given. `layout` is refused.

    >>> tf.ones_like([5, 6], tf.float32).numpy()
    array([1., 1.], dtype=float32)
    """
    _refuse_layout(layout)
    return _filled_like(True, input, dtype, name, True)


@overloadable
def ones_like_v1(
    tensor: TensorLike, dtype: DTypeLike | None = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    """Ones in the shape of `tensor`, and by default in its dtype.

    With `optimize`, a known shape is not read at run time.
    """
    return _filled_like(True, tensor, dtype, name, optimize)


def _size_argument(value: TensorLike, name: str) -> Any:
    if isinstance(value, TensorOperators):
        return raw.Cast(value, DstT=dtypes.int32) if value.dtype is dtypes.int64 else value
    if not isinstance(value, (int, np.integer, Dimension)):
        raise TypeError(
            f"Arguments `num_rows` and `num_columns` must be positive integer values. Got {name}={value!r}."
        )
    return int(value)


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike | None = None,
    batch_shape: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them."""
    with op_scope(name, "eye", [num_rows, num_columns, batch_shape]):
        rows = _size_argument(num_rows, "num_rows")
        columns = rows if num_columns is None else _size_argument(num_columns, "num_columns")
        plain = isinstance(rows, int) and isinstance(columns, int)
        length = min(rows, columns) if plain else rows if columns is rows else raw.Minimum(rows, columns)
        batch = () if batch_shape is None else _plain_dims(batch_shape)
        if batch is None:
            diagonal_shape: TensorLike = raw.ConcatV2([convert(batch_shape, dtypes.int32, "shape"), [length]], 0)
        else:
            diagonal_shape = [*batch, length]
        diagonal = ones(diagonal_shape, dtype)
        op_count.add(not plain and columns is rows)  # 1.15 takes their minimum all the same
        with op_count.counted_as(1 if plain and rows == columns else 2):
            return raw.MatrixDiagV3(diagonal, 0, rows, columns, _scalar(False, diagonal.dtype), name="diag")


def _one_hot_value(value: TensorLike | None, default: bool, dtype: DType, name: str) -> Tensor:
    if value is not None:
        return convert(value, dtype, name)
    if not dtype.is_numeric and not dtype.is_bool:
        raise TypeError(f"`on_value` and `off_value` must both be given for dtype {dtype.name}.")
    return from_array(_scalar(default, dtype), dtype, name)


@overloadable
def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike | None = None,
    off_value: TensorLike | None = None,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """A new axis of `depth` elements that holds `on_value` (1) at each index and `off_value` (0) elsewhere.

    The new axis is the last by default, and the dtype float32. An index out of range, such as -1, turns nothing on.

    >>> tf.one_hot([1, -1], 3).numpy()
    array([[0., 1., 0.],
           [0., 0., 0.]], dtype=float32)
    """
    with op_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        dtype = requested = None if dtype is None else dtypes.as_dtype(dtype).base_dtype
        given = {"on_value": on_value, "off_value": off_value}
        for key, value in given.items():
            if value is not None:
                tensor = given[key] = convert(value, None, key, requested)
                dtype = dtype or tensor.dtype.base_dtype
                if tensor.dtype.base_dtype is not dtype:
                    raise TypeError(f"dtype {tensor.dtype!r} of {key} does not match dtype {dtype!r} of the result.")
        dtype = dtype or dtypes.float32
        on, off = (_one_hot_value(value, key == "on_value", dtype, key) for key, value in given.items())
        op_count.add(sum(value is not None for value in (on_value, off_value) if not isinstance(value, Tensor)))
        return raw.OneHot(indices, depth, on, off, axis=axis, name=scope)


def placeholder(dtype: DTypeLike, shape: ShapeLike = None, name: str | None = None) -> Tensor:
    """A graph's input, which `Session.run` must be fed whenever a fetch needs it. Eagerly it is an error.

    A size of None takes any size, and `shape=None` any rank.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     x = tf.compat.v1.placeholder(tf.int32, [None])
    ...     session.run(x * 2, {x: [1, 2]})
    array([2, 4], dtype=int32)
    """
    if executing_eagerly():
        raise RuntimeError("tf.placeholder() is not compatible with eager execution.")
    return raw.Placeholder(dtype=dtype, shape=_shape_attribute(shape), name=name)


def _shape_attribute(shape: ShapeLike) -> Dims:
    try:
        return TensorShape(shape).static
    except (TypeError, ValueError) as error:
        raise type(error)(f"Error converting shape to a TensorShape: {error}") from None


def placeholder_with_default(input: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """A tensor that may be fed, and is `input` when it is not.

    `shape` is its static shape, and may be looser than `input`'s.
    """
    return raw.PlaceholderWithDefault(input, shape=_shape_attribute(shape), name=name)


def _is_composite(value: object) -> bool:
    return not isinstance(value, TensorOperators) and isinstance(value, CompositeTensor)


def identity(input: Any, name: str | None = None) -> Any:
    """A tensor with the value of `input`. In a graph it gives a value a name, or ties it to control dependencies.

    It reads a resource variable, but of a reference variable it sees later writes. A composite tensor keeps its type.
    """
    if _is_composite(input):
        return nest.map_structure(identity, input, expand_composites=True)
    return raw.Identity(input, name=name)


def identity_n(input: Sequence[TensorLike], name: str | None = None) -> list[Tensor]:
    """`identity` of a list of tensors in one op, so that none of the results is ready before all the inputs are."""
    return raw.IdentityN(input, name=name)


def stop_gradient(input: Any, name: str | None = None) -> Any:
    """The value of `input`, which gradients treat as a constant. A composite tensor keeps its type.

    >>> x = tf.Variable(3.0)
    >>> with tf.GradientTape() as tape:
    ...     y = x * tf.stop_gradient(x)
    >>> float(tape.gradient(y, x))
    3.0
    """
    if _is_composite(input):
        return nest.map_structure(stop_gradient, input, expand_composites=True)
    return raw.StopGradient(input, name=name)


def guarantee_const(input: TensorLike, name: str | None = None) -> Tensor:
    """The value of `input`, marked in the graph as one that never changes. The promise is not checked."""
    return raw.GuaranteeConst(input, name=name)


def meshgrid(*args: TensorLike, **kwargs: Any) -> list[Tensor]:
    """Spreads each vector over the grid that they span together. `indexing="xy"` swaps the first two axes."""
    indexing, name = kwargs.pop("indexing", "xy"), kwargs.pop("name", "meshgrid")
    if kwargs:
        raise TypeError(f"'{next(iter(kwargs))}' is an invalid keyword argument for this function")
    if indexing not in ("xy", "ij"):
        raise ValueError(f"Argument `indexing` parameter must be either 'xy' or 'ij', got '{indexing}'")
    with op_scope(name, "meshgrid", args):
        vectors, axes = [convert(vector) for vector in args], list(range(len(args)))
        if indexing == "xy":
            axes[:2] = axes[1::-1]
        op_count.add(_meshgrid_ops(args, indexing))
        grid = [reshape.size(vectors[axis]) for axis in axes]
        columns = [
            raw.Reshape(vector, [-1 if i == axis else 1 for i in range(len(axes))])
            for vector, axis in zip(vectors, axes)
        ]
        return [raw.BroadcastTo(column, grid) for column in columns]


add_to_family(Family.UNARY, zeros_like, zeros_like_v1, ones_like, ones_like_v1)
