"""Making sparse tensors, converting them, and moving their entries."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor, SparseTensorValue, as_sparse
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import is_full, known_value, merge_dims, shape_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none

SparseLike: TypeAlias = SparseTensor | SparseTensorValue

_REQUIRED = object()


def with_dims(parts: Sequence[TensorLike], dims: Dims) -> SparseTensor:
    """A sparse tensor of which more is known than its `dense_shape` shows."""
    indices, values, dense_shape = parts
    if is_full(dims) and known_value(dense_shape) is None:
        dense_shape = np.array(dims, np.int64)
    result = SparseTensor(indices, values, dense_shape)
    result.set_shape(dims)
    return result


def as_int64(value: TensorLike, name: str | None = None) -> Tensor:
    return casting.cast(convert(value, None, name, dtypes.int64), dtypes.int64)


def placeholder(dtype: DTypeLike, shape: Any = None, name: str | None = None) -> SparseTensor:
    """A sparse tensor to feed with a SparseTensorValue, or a tuple of indices, values and dense shape."""
    if executing_eagerly():
        raise RuntimeError("`sparse_placeholder` is not compatible with eager execution.")
    names = {part: name and f"{name}/{part}" for part in ("shape", "values", "indices")}
    if shape is None:
        dims, dense_shape = None, creation.placeholder(dtypes.int64, [None], names["shape"])
    elif isinstance(getattr(shape, "dtype", None), dtypes.DType):
        op_count.add(-1)
        default = as_int64(shape)
        dims, dense_shape = (
            shape_value(default),
            creation.placeholder_with_default(default, default.dims, names["shape"]),
        )
    else:
        dims = TensorShape([None if size == -1 else size for size in shape]).static or ()
        sizes = np.array([-1 if size is None else size for size in dims], np.int64)
        with op_count.counted_as(1):
            dense_shape = creation.placeholder_with_default(sizes, sizes.shape, names["shape"])
    values = creation.placeholder(dtype, [None], names["values"])
    indices = creation.placeholder(dtypes.int64, [None, None if dims is None else len(dims)], names["indices"])
    result = SparseTensor(indices, values, dense_shape)
    result.set_shape(dims)
    return result


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """The elements of `tensor` that are not zero (for strings, not empty), in row-major order."""
    with op_scope(name, "dense_to_sparse"):
        tensor = convert(tensor)
        indices = raw.Where(raw.NotEqual(tensor, creation.zeros_like(tensor)))
        return SparseTensor(indices, raw.GatherNd(tensor, indices), raw.Shape(tensor, out_type=dtypes.int64))


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> SparseTensor:
    """An identity matrix as a sparse tensor. It is square unless `num_columns` is given."""
    with op_scope(name, "eye", [num_rows, num_columns]):
        rows = as_int64(num_rows, "num_rows")
        columns = rows if num_columns is None else as_int64(num_columns, "num_columns")
        size = raw.Minimum(rows, columns)
        diagonal = raw.Range(np.int64(0), size, np.int64(1))
        return SparseTensor(raw.Pack([diagonal, diagonal], axis=1), creation.ones([size], dtype), [rows, columns])


def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A tensor of `output_shape` with `sparse_values` at `sparse_indices`, and `default_value` elsewhere.

    `validate_indices` demands sorted indices without repeats. An index out of bounds is an error even without it.
    """
    return raw.SparseToDense(
        sparse_indices, output_shape, sparse_values, default_value, validate_indices=validate_indices, name=name
    )


def to_dense(
    sp_input: SparseLike,
    default_value: TensorLike | None = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """The dense form of a sparse tensor, with `default_value` (zero by default) where it has no entry.

    `validate_indices` demands sorted indices without repeats: `tf.sparse.reorder` sorts them. An index out of bounds
    is an error even without it.

    >>> tf.sparse.to_dense(tf.SparseTensor([[0, 1]], [7], [2, 2])).numpy().tolist()
    [[0, 7], [0, 0]]
    """
    x = as_sparse(sp_input)
    default = creation.zeros([], x.dtype) if default_value is None else default_value
    return sparse_to_dense(x.indices, x.dense_shape, x.values, default, validate_indices, name)


def to_indicator(sp_input: SparseLike, vocab_size: TensorLike, name: str | None = None) -> Tensor:
    """A dense boolean tensor that is true, along its last axis, at each of the row's values."""
    ids = as_sparse(sp_input)
    with op_scope(name, "SparseToIndicator", [ids.values]) as name:
        marks = ids.with_values(raw.Fill(raw.Shape(ids.values), True))
        return to_dense(merge(ids, marks, vocab_size, already_sorted=True), False, False, name)


def merge(
    sp_ids: Any, sp_values: SparseLike, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> SparseTensor:
    """`sp_values`, with the values of `sp_ids` (one tensor, or a list) as their last indices."""
    several = isinstance(sp_ids, (list, tuple)) and not hasattr(sp_ids, "dense_shape")
    if several != isinstance(vocab_size, (list, tuple)):
        raise TypeError(f"vocab_size has to be {'a list of Tensors' if several else 'a Tensor'} or Python ints.")
    all_ids, sizes = ([*map(as_sparse, sp_ids)], vocab_size) if several else ([as_sparse(sp_ids)], [vocab_size])
    if len(all_ids) != len(sizes):
        raise ValueError("sp_ids and vocab_size have to have equal lengths.")
    with op_scope(name, "SparseMerge", [all_ids[0].values]):
        columns = raw.Pack([as_int64(ids.values) for ids in all_ids], axis=1)
        indices = raw.ConcatV2([all_ids[0].indices[:, :-1], columns], 1)
        shape = raw.ConcatV2([all_ids[0].dense_shape[:-1], raw.Pack([*map(as_int64, sizes)])], 0)
        merged = SparseTensor(indices, as_sparse(sp_values).values, shape)
        return merged if already_sorted else reorder(merged)


def reorder(sp_input: SparseLike, name: str | None = None) -> SparseTensor:
    """The same tensor with its entries in row-major order, as most sparse ops expect."""
    x = as_sparse(sp_input)
    op_count.add(1)
    return with_dims([*raw.SparseReorder(*x.parts, name=name), x.dense_shape], x.dims)


def retain(sp_input: SparseLike, to_retain: TensorLike) -> SparseTensor:
    """Keeps the entries whose flag in `to_retain` is true.

    The shape stays.

    >>> tf.sparse.retain(tf.sparse.from_dense([1, 0, 2]), [False, True]).indices.numpy().tolist()
    [[2]]
    """
    x, to_retain = as_sparse(sp_input), convert(to_retain)
    to_retain.shape.assert_has_rank(1)
    x.values.shape.assert_is_compatible_with(to_retain.shape)
    kept = raw.Reshape(raw.Where(to_retain), [-1])
    result = SparseTensor(
        raw.GatherV2(x.indices, kept, 0), raw.GatherV2(x.values, kept, 0), raw.Identity(x.dense_shape)
    )
    result.dims = x.dims
    return result


def reset_shape(sp_input: SparseLike, new_shape: TensorLike | None = None) -> SparseTensor:
    """The same entries in a larger shape, or by default in the smallest that holds them."""
    x = as_sparse(sp_input)
    if new_shape is None:
        return SparseTensor(x.indices, x.values, raw.Maximum(raw.Max(x.indices, 0), -1) + 1)
    shape = as_int64(new_shape)
    shape.shape.assert_has_rank(1)
    shape.shape.assert_is_compatible_with(x.dense_shape.shape)
    if (known := known_value(shape)) is not None and is_full(x.dims):
        if (known < x.dims).any():
            raise ValueError(f"Requested new_shape should have dimension sizes >= sp_input.shape: {known}, {x.dims}.")
        return SparseTensor(x.indices, x.values, shape)
    with control_dependencies([asserts.assert_equal(raw.Shape(x.dense_shape), raw.Shape(shape))]):
        shape = raw.Identity(shape)
    with control_dependencies([asserts.assert_less_equal(x.dense_shape, shape)]):
        return SparseTensor(x.indices, x.values, raw.Identity(shape))


def _reshaped_dims(old: Dims, shape: Tensor) -> Dims:
    new, known = shape_value(shape), known_value(shape)
    if new is None or not is_full(old) or (known is None and (new.count(None) > 1 or 0 in new)):
        return new
    if new.count(None) > 1:
        raise ValueError(f"At most one dimension can be inferred (-1). Found: {known.tolist()}")
    size, given = math.prod(old), math.prod(dim for dim in new if dim is not None)
    new = tuple(size // (given or 1) if dim is None else dim for dim in new)
    if math.prod(new) != size:
        raise ValueError(f"Cannot reshape a tensor with {size} elements to shape {new} ({math.prod(new)} elements).")
    return new


def reshape(sp_input: SparseLike, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """The same entries in another shape of the same size, read in row-major order. One size may be -1."""
    op_count.add(not is_tensor(shape))
    x, shape = as_sparse(sp_input), as_int64(shape)
    with op_scope(name, "SparseReshape", [x.values]) as name:
        dims = _reshaped_dims(x.dims, shape)
        indices, shape = raw.SparseReshape(x.indices, x.dense_shape, shape, name=name)
        return with_dims([indices, raw.Identity(x.values), shape], dims)


def expand_dims(sp_input: SparseLike, axis: int | Tensor | None = None, name: str | None = None) -> SparseTensor:
    """Inserts an axis of size 1 at `axis`, by default at the end."""
    x = as_sparse(sp_input)
    with op_scope(name, "expand_dims", [x.values]):
        rank = raw.Size(x.dense_shape) if x.dims is None else len(x.dims)
        axis = -1 if axis is None else axis
        axis = raw.SelectV2(axis < 0, axis + rank + 1, axis)
        zeros = creation.zeros([raw.Shape(x.indices)[0], 1], dtypes.int64)
        indices = raw.ConcatV2([x.indices[:, :axis], zeros, x.indices[:, axis:]], 1)
        return SparseTensor(indices, x.values, raw.ConcatV2([x.dense_shape[:axis], [1], x.dense_shape[axis:]], 0))


def transpose(sp_input: SparseLike, perm: TensorLike | None = None, name: str | None = None) -> SparseTensor:
    """Permutes the axes, by default into reverse order. The result's entries are in row-major order."""
    x = as_sparse(sp_input)
    with op_scope(name, "SparseTranspose", [x.values]):
        op_count.add(5)
        if perm is None:
            perm = raw.Range((raw.Size(x.dense_shape) if x.dims is None else len(x.dims)) - 1, -1, -1)
        perm = convert(perm)
        known = known_value(perm)
        dims = None if x.dims is None or known is None else tuple(x.dims[axis] for axis in known)
        parts = raw.GatherV2(x.indices, perm, 1), x.values, raw.GatherV2(x.dense_shape, perm, 0)
        return reorder(with_dims(parts, dims))


def _concatenated_dims(inputs: list[SparseTensor], axis: int, expand: bool) -> Dims:
    if len({x.shape.rank for x in inputs}) > 1 or not inputs[0].dims:
        return None
    dims = []
    for position, sizes in enumerate(zip(*(x.dims for x in inputs))):
        joined = position == axis % len(inputs[0].dims)
        agreed = joined or expand or len(set(sizes)) == 1
        dims.append(None if None in sizes or not agreed else sum(sizes) if joined else max(sizes))
    return tuple(dims)


def concat(
    axis: int, sp_inputs: Sequence[SparseLike], expand_nonconcat_dims: bool = False, name: str | None = None
) -> SparseTensor:
    """Joins sparse tensors along `axis`. With `expand_nonconcat_dims`, the other sizes may differ, and the largest
    counts.
    """
    if not isinstance(sp_inputs, (list, tuple)):
        raise TypeError("Inputs must be a list or tuple.")
    inputs = [*map(as_sparse, sp_inputs)]
    if len(inputs) == 1:
        return inputs[0]
    indices, values, shapes = map(list, zip(*(x.parts for x in inputs)))
    if expand_nonconcat_dims:
        largest, rank = raw.Max(raw.Pack(shapes), 0), raw.Size(shapes[0])
        along = raw.Equal(raw.Range(0, rank, 1), raw.FloorMod(axis, rank))
        shapes = [raw.SelectV2(along, shape, largest) for shape in shapes]
    parts = raw.SparseConcat(indices, values, shapes, concat_dim=axis, name=name)
    result = SparseTensor(*parts)
    result.dims = merge_dims(result.dims, _concatenated_dims(inputs, axis, expand_nonconcat_dims))
    return result


def concat_v1(
    axis: int,
    sp_inputs: Sequence[SparseLike],
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: int | None = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    """Joins sparse tensors along `axis`, whose older name is `concat_dim`.

    With either `expand_*` flag, the other sizes may differ, and the largest counts.
    """
    axis = deprecated_argument_lookup("axis", axis, "concat_dim", concat_dim)
    return concat(axis, sp_inputs, bool(expand_nonconcat_dim or expand_nonconcat_dims), name)


def slice(sp_input: SparseLike, start: TensorLike, size: TensorLike, name: str | None = None) -> SparseTensor:
    """The entries in the box of `size` that begins at `start`. A box that passes the edge is cut to fit."""
    x, start, size = as_sparse(sp_input), convert(start, dtypes.int64), convert(size, dtypes.int64)
    with op_scope(name, "SparseSlice", [x.values]) as name:
        return SparseTensor(*raw.SparseSlice(*x.parts, start, size, name=name))


def split(
    sp_input: SparseLike | None = None,
    num_split: int | None = None,
    axis: TensorLike | None = None,
    name: str | None = None,
) -> list[SparseTensor]:
    """Cuts `axis` into `num_split` parts. If it does not divide, the first parts are one larger."""
    for argument, value in (("sp_input", sp_input), ("num_split", num_split), ("axis", axis)):
        if value is None:
            raise ValueError(f"{argument} is required")
    pieces = raw.SparseSplit(not_none(axis), *as_sparse(sp_input).parts, num_split=num_split, name=name)
    return [*map(SparseTensor, *pieces)]


def split_v1(
    keyword_required: object = _REQUIRED,
    sp_input: SparseLike | None = None,
    num_split: int | None = None,
    axis: TensorLike | None = None,
    name: str | None = None,
    split_dim: TensorLike | None = None,
) -> list[SparseTensor]:
    """`tf.sparse.split`, with every argument given by keyword. `split_dim` is an older name of `axis`."""
    if keyword_required is not _REQUIRED:
        raise ValueError("Keyword arguments are required for this function.")
    return split(sp_input, num_split, deprecated_argument_lookup("axis", axis, "split_dim", split_dim), name)


def fill_empty_rows(
    sp_input: SparseLike, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """Puts `default_value` at the start of each empty row. Also returns which rows those were."""
    x = as_sparse(sp_input)
    with op_scope(name, "SparseFillEmptyRows", [x.values]):
        indices, values, empty, _ = raw.SparseFillEmptyRows(*x.parts, convert(default_value, x.dtype.base_dtype))
        return SparseTensor(indices, values, x.dense_shape), empty


def serialize_sparse(sp_input: SparseLike, out_type: DTypeLike = dtypes.string, name: str | None = None) -> Tensor:
    """A vector of three strings (or variants) that hold the indices, the values and the shape."""
    return raw.SerializeSparse(*as_sparse(sp_input).parts, out_type=out_type, name=name)


def serialize_sparse_v1(sp_input: SparseLike, name: str | None = None, out_type: DTypeLike = dtypes.string) -> Tensor:
    """A vector of three strings (or variants) that hold the indices, the values and the shape."""
    return serialize_sparse(sp_input, out_type, name)


def serialize_many_sparse(sp_input: SparseLike, out_type: DTypeLike = dtypes.string, name: str | None = None) -> Tensor:
    """Serializes each slice along the first axis, giving shape [N, 3]. The rank must be at least 2."""
    return raw.SerializeManySparse(*as_sparse(sp_input).parts, out_type=out_type, name=name)


def serialize_many_sparse_v1(
    sp_input: SparseLike, name: str | None = None, out_type: DTypeLike = dtypes.string
) -> Tensor:
    """Serializes each slice along the first axis, giving shape [N, 3]. The rank must be at least 2."""
    return serialize_many_sparse(sp_input, out_type, name)


def _of_rank(parts: Sequence[Tensor], rank: int | None) -> SparseTensor:
    parts[0].set_shape([None, rank])
    parts[2].set_shape([rank])
    return SparseTensor(*parts)


def deserialize_sparse(
    serialized_sparse: TensorLike, dtype: DTypeLike, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """The inverse of `serialize_sparse`. Leading axes of the input become leading axes of the result."""
    return _of_rank(raw.DeserializeSparse(serialized_sparse, dtype=dtype, name=name), rank)


def deserialize_many_sparse(
    serialized_sparse: TensorLike, dtype: DTypeLike, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """Stacks serialized sparse tensors, of shape [N, 3], along a new first axis.

    They must have one rank. Each other axis takes the largest of their sizes.
    """
    return _of_rank(raw.DeserializeManySparse(serialized_sparse, dtype=dtype, name=name), rank)
