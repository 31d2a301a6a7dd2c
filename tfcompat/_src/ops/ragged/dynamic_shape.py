"""`DynamicRaggedShape`, which `tf.shape` gives for a ragged tensor, and the functions that take one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from types import EllipsisType

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import known_value, shape_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged.elementwise import broadcast_apply
from tfcompat._src.ops.ragged.ragged_tensor import (
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    nested_in,
)
from tfcompat._src.ops.ragged.row_partition import RowPartition, checked
from tfcompat._src.ops.ragged.value import ragged_methods
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape

Length = int | tuple[int, ...]


class DynamicRaggedShape:
    """The shape of a ragged or dense tensor at run time: its row partitions, and the shape of its flat values.

    An index gives the size of an axis that is not ragged, and a slice gives a shape. Unlike TensorFlow's, it is no
    composite tensor, so it cannot pass into or out of a `tf.function`.

    >>> tf.reshape(tf.range(3), tf.shape(tf.ragged.constant([["a"], ["b", "c"]])))
    <tf.RaggedTensor [[0], [1, 2]]>
    """

    def __init__(
        self,
        row_partitions: Sequence[RowPartition],
        inner_shape: TensorLike,
        dtype: DTypeLike | None = None,
        validate: bool = False,
        static_inner_shape: ShapeLike = None,
    ) -> None:
        ragged_methods.call()  # which loads the overloads
        if not all(isinstance(each, RowPartition) for each in row_partitions):
            raise TypeError(f"row_partitions must hold RowPartitions, but is {row_partitions}.")
        inner = convert(inner_shape, hint=row_partitions[0].dtype if row_partitions else dtypes.int64)
        inner.shape.assert_has_rank(1)
        self.dtype: DType = dtypes.as_dtype(dtype or (row_partitions[0] if row_partitions else inner).dtype)
        self.row_partitions = tuple(each.with_dtype(self.dtype) for each in row_partitions)
        self._static_inner = TensorShape(shape_value(inner)).merge_with(static_inner_shape)
        self.inner_shape = cast(inner, self.dtype)
        held = [*(each.static_nrows for each in row_partitions[1:]), *(self._static_inner.static or (None,))[:1]]
        if any(None not in pair and len(set(pair)) > 1 for pair in zip((p.static_nvals for p in row_partitions), held)):
            raise ValueError("The row partitions of a DynamicRaggedShape do not match what they partition.")
        if validate and row_partitions:
            counts = [*(each.nrows() for each in self.row_partitions[1:]), self.inner_shape[0]]
            message = "A row partition does not match what it partitions."
            fits = [(raw.Equal(each.nvals(), count), message) for each, count in zip(self.row_partitions, counts)]
            self.inner_shape = checked(self.inner_shape, fits)

    @classmethod
    def from_lengths(
        cls, lengths: Sequence[Length], num_row_partitions: int | None = None, dtype: DTypeLike = dtypes.int64
    ) -> DynamicRaggedShape:
        """The shape with one entry for each axis: its size or, if it is ragged, a tuple of its rows' lengths."""
        needed = max((axis for axis, length in enumerate(lengths) if not isinstance(length, int)), default=0)
        depth = needed if num_row_partitions is None else num_row_partitions
        if not needed <= depth < max(len(lengths), 1):
            raise ValueError(f"The lengths {lengths} cannot have {depth} row partitions.")
        partitions, count = [], list(lengths[:1])
        for length in lengths[1 : depth + 1]:
            if isinstance(length, int):
                partitions.append(RowPartition.from_uniform_row_length(length, None, count[0]))
            else:
                partitions.append(RowPartition.from_row_lengths(length))
                if len(length) != count[0]:
                    raise ValueError(f"Shape not consistent: {length} should give the lengths of {count[0]} rows.")
            count = [count[0] * length if isinstance(length, int) else sum(length)]
        return cls(partitions, [*count, *lengths[depth + 1 :]], dtype)

    @classmethod
    def from_row_partitions(
        cls, row_partitions: Sequence[RowPartition], dtype: DTypeLike | None = None
    ) -> DynamicRaggedShape:
        """The shape of a tensor with these partitions, whose flat values are a vector."""
        if not row_partitions:
            raise ValueError("row_partitions cannot be empty")
        return cls(row_partitions, [row_partitions[-1].nvals()], dtype)

    @classmethod
    def from_tensor(cls, t: RaggedLike, dtype: DTypeLike | None = None) -> DynamicRaggedShape:
        """The shape of a ragged or dense tensor."""
        partitions, flat = _taken_apart(t)
        own = partitions[0].dtype if partitions else dtypes.int32
        return cls(partitions, raw.Shape(flat, out_type=own), dtype, static_inner_shape=flat.shape)

    @property
    def num_row_partitions(self) -> int:
        return len(self.row_partitions)

    @property
    def inner_rank(self) -> int | None:
        return self._static_inner.rank

    @property
    def rank(self) -> int | None:
        return None if self.inner_rank is None else self.inner_rank + self.num_row_partitions

    def is_uniform(self, axis: int) -> bool:
        """Whether all rows along `axis` have one length."""
        if not 0 <= axis < (self.rank or axis + 1):
            raise IndexError(f"Expected axis={axis} to be at least 0 and below the rank {self.rank}.")
        return not 0 < axis <= self.num_row_partitions or self.row_partitions[axis - 1].is_uniform()

    def with_dtype(self, dtype: DTypeLike) -> DynamicRaggedShape:
        """The same shape, held in int32 or int64."""
        return DynamicRaggedShape(self.row_partitions, self.inner_shape, dtype, static_inner_shape=self._static_inner)

    def static_lengths(self, ragged_lengths: bool = True) -> list[Length | EllipsisType | None]:
        """What `from_lengths` takes, with None for what is not known, and `...` at the end if the rank is not."""

        def length(partition: RowPartition) -> Length | None:
            if partition.is_uniform() or not ragged_lengths:
                return partition.static_uniform_row_length
            return None if (known := known_value(partition.row_lengths())) is None else tuple(known.tolist())

        outer = [each.static_nrows for each in self.row_partitions[:1]]
        inner = self._static_inner.static
        return [*outer, *map(length, self.row_partitions), *([...] if inner is None else inner[len(outer) :])]

    def _size(self, axis: int) -> Tensor:
        if axis > self.num_row_partitions or not self.row_partitions:
            return self.inner_shape[axis - self.num_row_partitions]
        size = self.row_partitions[axis - 1].uniform_row_length() if axis else self.row_partitions[0].nrows()
        if size is None:
            raise ValueError(f"Index {axis} is not uniform: the rows of a ragged axis have no one size.")
        return size

    def __getitem__(self, index: int | slice) -> Tensor | DynamicRaggedShape:
        if self.rank is None:
            if isinstance(index, slice) or index < 0:
                raise ValueError("Rank must be known to take a slice of a shape, or a negative index.")
            return self._size(index)
        if not isinstance(index, slice):
            return self._size(range(self.rank)[operator.index(index)])
        if (axes := range(self.rank)[index]).step != 1:
            raise IndexError("Cannot stride through a shape")
        if axes.start or len(axes) <= 1 or not self.row_partitions:
            return DynamicRaggedShape([], [self._size(axis) for axis in axes], self.dtype)
        if len(axes) <= self.num_row_partitions:
            return DynamicRaggedShape.from_row_partitions(self.row_partitions[: len(axes) - 1])
        return DynamicRaggedShape(self.row_partitions, self.inner_shape[: len(axes) - self.num_row_partitions])

    def __repr__(self) -> str:
        lengths = str(self.static_lengths()).replace("Ellipsis", "...")
        return f"<DynamicRaggedShape lengths={lengths} num_row_partitions={self.num_row_partitions}>"


def _taken_apart(tensor: RaggedLike) -> tuple[tuple[RowPartition, ...], Tensor]:
    tensor = as_dense_or_ragged(tensor)
    return (tensor.partitions, tensor.flat_values) if isinstance(tensor, RaggedTensor) else ((), tensor)


def _as_shape(shape: DynamicRaggedShape | TensorLike) -> DynamicRaggedShape:
    return shape if isinstance(shape, DynamicRaggedShape) else DynamicRaggedShape([], shape)


def _in_shape(flat: Tensor, shape: DynamicRaggedShape) -> RaggedOrDense:
    flat.set_shape(shape._static_inner)
    return nested_in(flat, shape.row_partitions)


def shape_of(input: RaggedTensor, out_type: DTypeLike = dtypes.int32) -> DynamicRaggedShape:
    return DynamicRaggedShape.from_tensor(input, out_type)


def fill(dims: DynamicRaggedShape, value: TensorLike) -> RaggedOrDense:
    return _in_shape(raw.Fill(dims.inner_shape, value), dims)


def made_in(make: Callable[..., Tensor], shape: DynamicRaggedShape, dtype: DTypeLike = dtypes.float32) -> RaggedOrDense:
    """`make` is `zeros` or `ones`."""
    return _in_shape(make(shape.inner_shape, dtype), shape)


def reshape(tensor: RaggedLike, shape: DynamicRaggedShape | TensorLike) -> RaggedOrDense:
    flat = _taken_apart(tensor)[1]
    if not isinstance(shape, DynamicRaggedShape):
        return raw.Reshape(flat, shape)
    return _in_shape(raw.Reshape(flat, shape.inner_shape), shape)


def _blank(shape: DynamicRaggedShape | TensorLike, dtype: DType) -> RaggedOrDense:
    return fill(_as_shape(shape).with_dtype(dtype), False)


def broadcast_to(input: RaggedLike, shape: DynamicRaggedShape | TensorLike) -> RaggedOrDense:
    shape, given = _as_shape(shape), as_dense_or_ragged(input)
    if not (isinstance(given, RaggedTensor) or shape.row_partitions):
        return raw.BroadcastTo(given, shape.inner_shape)
    blank = _blank(shape, given.row_splits.dtype if isinstance(given, RaggedTensor) else shape.dtype)
    stretched = broadcast_apply(lambda x, like: raw.BroadcastTo(x, raw.Shape(like)), given, blank)
    return reshape(stretched, shape)  # which fails if the shape itself was stretched


def broadcast_shapes(
    shape_x: DynamicRaggedShape | TensorLike, shape_y: DynamicRaggedShape | TensorLike
) -> DynamicRaggedShape:
    shapes = _as_shape(shape_x), _as_shape(shape_y)
    dtype = max(shapes, key=lambda shape: shape.num_row_partitions).dtype
    if not any(shape.row_partitions for shape in shapes):
        return DynamicRaggedShape([], raw.BroadcastArgs(*(cast(shape.inner_shape, dtype) for shape in shapes)))
    return DynamicRaggedShape.from_tensor(broadcast_apply(raw.LogicalOr, *(_blank(each, dtype) for each in shapes)))
