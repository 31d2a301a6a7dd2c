"""Joining tensors and taking them apart; tiling, repeating, padding and reversing."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array import reshape
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import Dimension
from tfcompat._src.util.decorators import deprecated_argument_lookup


@overloadable
def concat(values: Any, axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis that they have; their dtypes and other sizes must agree. `stack` makes a new axis.

    >>> tf.concat([[[1, 2]], [[3]]], axis=1).numpy()
    array([[1, 2, 3]], dtype=int32)
    """
    if not isinstance(values, (list, tuple)):
        values = [values]
    if len(values) != 1:
        if not values:
            raise ValueError("List argument 'values' to 'ConcatV2' Op with length 0 shorter than minimum length 2.")
        return raw.ConcatV2(values, axis, name=name)
    with op_scope(name, "concat", values):
        convert(
            axis, dtypes.int32 if getattr(axis, "dtype", None) != dtypes.int64 else None, "concat_dim"
        ).shape.assert_has_rank(0)
        return raw.Identity(values[0], name=name)


def _check_axis(axis: int, rank: int) -> None:
    if not -rank <= axis < rank:
        raise ValueError(f"Argument `axis` = {axis} not in range [{-rank}, {rank})")


@overloadable
def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape and dtype along a new axis, which stands at `axis` in the result.

    >>> tf.stack([[1, 2], [3, 4]], axis=1).numpy()
    array([[1, 3],
           [2, 4]], dtype=int32)
    """
    if isinstance(values, (list, tuple)) and values and isinstance(values[0], Tensor):
        if values[0].dims is not None:
            _check_axis(axis, len(values[0].dims) + 1)
        if axis or executing_eagerly():
            return raw.Pack(values, axis=axis, name=name)
    if axis == 0:
        try:
            return convert(values, None, name)
        except (TypeError, ValueError, NotImplementedError):
            if not isinstance(values, (list, tuple)):
                raise
    with op_scope(name, "stack", values if isinstance(values, (list, tuple)) else [values]) as scope:
        values = list(values)
        if (
            rank := values[0].shape.rank if isinstance(values[0], TensorOperators) else convert(values[0]).ndim
        ) is not None:
            _check_axis(axis, rank + 1)
        return raw.Pack(values, axis=axis, name=scope)


def parallel_stack(values: Sequence[TensorLike], name: str | None = "parallel_stack") -> Tensor:
    """`stack` along axis 0, for tensors whose shape is fully known. It works only in a graph."""
    if executing_eagerly():
        raise RuntimeError("tf.parallel_stack() is not compatible with eager execution.")
    with op_scope(name, "parallel_stack", values):
        rows = [raw.ExpandDims(value, 0) for value in values]
        return raw.ParallelConcat(rows, shape=rows[0].dims and (len(rows), *rows[0].dims[1:]))


@overloadable
def unstack(value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """The list of a tensor's slices along `axis`, each without that axis. Give `num` if its size is not yet known.

    >>> [row.numpy().tolist() for row in tf.unstack([[1, 2], [3, 4]], axis=1)]
    [[1, 3], [2, 4]]
    """
    if num is None:
        value = convert(value)
        if value.dims is not None:
            _check_axis(axis, len(value.dims))
            num = value.dims[axis]
        if num is None:
            raise ValueError(f"Cannot infer argument `num` from shape {value.shape}")
    return raw.Unpack(value, num=num, axis=axis, name=name)


@overloadable
def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """Cuts a tensor along `axis` into a list of parts, which keep that axis.

    An integer gives the number of equal parts, and must divide the size. A list gives their sizes, one of which may be
    -1 for the rest.

    >>> [part.numpy().tolist() for part in tf.split([1, 2, 3, 4], [1, -1])]
    [[1], [2, 3, 4]]
    """
    if isinstance(num_or_size_splits, (numbers.Integral, Dimension)):
        op_count.add(1)  # 1.15 makes a constant of the number
        return raw.Split(axis, value, num_split=int(num_or_size_splits), name=name)
    sizes = convert(num_or_size_splits)
    if sizes.dims == ():
        raise ValueError(
            "Rank-0 tensors are not supported as the num_or_size_splits argument to split. "
            f"Argument provided: {num_or_size_splits!s}"
        )
    if num is None and (num := sizes.dims[0] if sizes.dims else None) is None:
        raise ValueError(f"Cannot infer argument `num` from shape {sizes.shape}")
    return raw.SplitV(value, sizes, axis, num_split=num, name=name)


@overloadable
def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """Lays `multiples[i]` copies of the whole tensor along axis i. Every axis needs a multiple; 0 empties it.

    >>> tf.tile([[1, 2]], [2, 2]).numpy()
    array([[1, 2, 1, 2],
           [1, 2, 1, 2]], dtype=int32)
    """
    return raw.Tile(input, multiples, name=name)


def _is_plain_zero(value: Any) -> bool:
    if isinstance(value, TensorOperators) or np.ndim(value) or np.asarray(value).dtype.kind not in "biufc":
        return False
    return bool(value == 0) and not np.signbit(np.real(value))


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Adds `paddings[i]`, a pair of counts, before and after axis i.

    "CONSTANT" fills with `constant_values`. "REFLECT" mirrors the tensor without its edge and "SYMMETRIC" with it;
    neither can add more than one mirror image.

    >>> tf.pad([1, 2, 3], [[2, 0]], "REFLECT").numpy()
    array([3, 2, 1, 2, 3], dtype=int32)
    """
    mode = mode.upper()
    if mode in ("REFLECT", "SYMMETRIC"):
        return raw.MirrorPad(tensor, paddings, mode=mode, name=name)
    if mode != "CONSTANT":
        raise ValueError(
            f"Value of argument `mode` expected to be CONSTANT, REFLECT or SYMMETRIC. Received `mode` = {mode}"
        )
    if _is_plain_zero(constant_values):
        return raw.Pad(tensor, paddings, name=name)
    return raw.PadV2(tensor, paddings, constant_values, name=name)


def pad_v1(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> Tensor:
    """Adds `paddings[i]`, a pair of counts, before and after axis i: `tf.pad`, with `name` before `constant_values`."""
    return pad(tensor, paddings, mode, constant_values, name)


@overloadable
def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Reverses the order along each axis in `axis`, which is a list even for one, and may not name an axis twice."""
    return raw.ReverseV2(tensor, axis, name=name)


def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps of batch member i."""
    return raw.ReverseSequence(input, seq_lengths, seq_dim=seq_axis, batch_dim=batch_axis, name=name)


def reverse_sequence_v1(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps of batch member i, and leaves the rest.

    `seq_dim` and `batch_dim` are older names for `seq_axis` and `batch_axis`.
    """
    seq_axis = deprecated_argument_lookup("seq_axis", seq_axis, "seq_dim", seq_dim)
    batch_axis = deprecated_argument_lookup("batch_axis", batch_axis, "batch_dim", batch_dim)
    return reverse_sequence(input, seq_lengths, seq_axis, batch_axis, name)


def roll(input: TensorLike, shift: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Moves elements `shift` places toward the end of `axis`; what falls off comes back at the start.

    Both may be lists.
    """
    return raw.Roll(input, shift, axis, name=name)


def _with_size(data: Tensor, axis: int, size: Tensor) -> TensorLike:
    """The shape of `data` with another size at `axis`."""
    if data.dims is not None:
        sizes = reshape.sizes_of(data)
        return [*sizes[:axis], size, *sizes[axis + 1 :]]
    shape = raw.Shape(data)
    return raw.ConcatV2([shape[:axis], [size], shape[axis + 1 :]], 0)


def _repeat_evenly(data: Tensor, count: Tensor, axis: int) -> Tensor:
    spread = raw.ExpandDims(data, axis + 1)
    multiples = raw.OneHot(axis + 1, reshape.rank(spread), count, 1)
    return raw.Reshape(raw.Tile(spread, multiples), _with_size(data, axis, reshape.shape(data)[axis] * count))


def _repeat_each(data: Tensor, counts: Tensor, axis: int) -> Tensor:
    counts = raw.BroadcastTo(counts, [reshape.shape(data)[axis]])
    kept = raw.Maximum(counts, 0)  # a negative count then fails in the final reshape
    positions = raw.Range(0, raw.Sum(kept, 0), 1)
    sources = raw.UpperBound(raw.ExpandDims(raw.Cumsum(kept, 0), 0), raw.ExpandDims(positions, 0))[0]
    return raw.Reshape(raw.GatherV2(data, sources, axis), _with_size(data, axis, raw.Sum(counts, 0)))


def repeat_with_axis(data: TensorLike, repeats: TensorLike, axis: int, name: str | None = None) -> Tensor:
    with op_scope(name, "Repeat", [data, repeats]):
        data, repeats = convert(data, None, "data"), convert(repeats, None, "repeats", dtypes.int32)
        if not repeats.dtype.is_integer:
            raise TypeError(f"Argument `repeats` must be an integer tensor; dtype={repeats.dtype.name}")
        repeats.shape.with_rank_at_most(1)
        repeats = repeats if repeats.dtype is dtypes.int32 else raw.Cast(repeats, DstT=dtypes.int32)
        if data.dims == ():
            data = raw.ExpandDims(data, 0)
        axis = reshape.get_positive_axis(axis, data.ndim, ndims_name="rank(data)")
        if repeats.dims in ((), (1,)):
            return _repeat_evenly(data, raw.Reshape(repeats, []), axis)
        if data.dims is not None and repeats.dims:
            Dimension(data.dims[axis]).assert_is_compatible_with(repeats.dims[0])
        return _repeat_each(data, repeats, axis)


@overloadable
def repeat(input: TensorLike, repeats: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Repeats each element, as `numpy.repeat` does."""
    if axis is None:
        input, axis = raw.Reshape(input, [-1]), 0
    return repeat_with_axis(input, repeats, axis, name)
