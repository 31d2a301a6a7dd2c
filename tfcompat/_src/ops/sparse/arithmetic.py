"""Arithmetic on sparse tensors, and feature crosses."""

from collections.abc import Callable
from typing import Any

from tfcompat._src.composites.sparse_tensor import (
    SparseTensor,
    as_sparse,
    convert_to_tensor_or_sparse_tensor,
    is_sparse,
)
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import merge_dims
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared.hashing import DEFAULT_HASH_KEY
from tfcompat._src.ops.sparse.layout import as_int64, with_dims
from tfcompat._src.types import dtypes, nest
from tfcompat._src.util.decorators import deprecated_argument_lookup


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Any:
    """The product of two matrices, of which either one is sparse."""
    if is_sparse(b):
        flipped = sparse_dense_matmul(b, sp_a, not adjoint_b, not adjoint_a)
        return (raw.ConjugateTranspose if flipped.dtype.is_complex else raw.Transpose)(flipped, [1, 0], name=name)
    a = as_sparse(sp_a)
    with op_scope(name, "SparseTensorDenseMatMul", [a.indices, a.values, b]):
        return raw.SparseTensorDenseMatMul(*a.parts, convert(b, None, "b"), adjoint_a=adjoint_a, adjoint_b=adjoint_b)


def add(a: Any, b: Any, threshold: Any = 0) -> Any:
    """Sparse if both are. Sums whose magnitude is under `threshold` are left out."""
    if not (is_sparse(a) or is_sparse(b)):
        raise TypeError("At least one input should be SparseTensor; do you mean to use tf.add()?")
    if not (is_sparse(a) and is_sparse(b)):
        sparse, dense = (a, b) if is_sparse(a) else (b, a)
        return raw.SparseTensorDenseAdd(*as_sparse(sparse).parts, dense)
    a, b = as_sparse(a), as_sparse(b)
    threshold = convert(threshold, a.dtype.base_dtype.real_dtype, "threshold")
    parts = raw.SparseAdd(*a.parts, *b.parts, threshold)
    return with_dims(parts, merge_dims(a.dims, b.dims))


def add_v1(a: Any, b: Any, threshold: Any = None, thresh: Any = None) -> Any:
    threshold = deprecated_argument_lookup("threshold", threshold, "thresh", thresh)
    return add(a, b, 0 if threshold is None else threshold)


def dense_cwise_add(sp_t: Any, dense_t: Any) -> SparseTensor:
    """Adds to the entries that are present, and nowhere else."""
    x = as_sparse(sp_t)
    return x.with_values(raw.SparseDenseCwiseAdd(*x.parts, dense_t))


def _extreme(op: Any, sp_a: Any, sp_b: Any, name: str | None) -> SparseTensor:
    a, b = as_sparse(sp_a), as_sparse(sp_b)
    with op_scope(name, op.name, [a.values, b.values]) as name:
        indices, values = op(*a.parts, *b.parts, name=name)
    return SparseTensor(indices, values, a.dense_shape)


def maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    return _extreme(raw.SparseSparseMaximum, sp_a, sp_b, name)


def minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    return _extreme(raw.SparseSparseMinimum, sp_a, sp_b, name)


def softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """Over the entries that are present in each row of the last axis."""
    x = as_sparse(sp_input)
    with op_scope(name, "SparseSoftmax", [x.indices, x.values]):
        return x.with_values(raw.SparseSoftmax(*x.parts))


def _reduce(op_name: str, sp_input: Any, axis: Any, keepdims: Any, sparse: bool, name: str | None) -> Any:
    x = as_sparse(sp_input)
    if axis is None:
        axis = raw.Range(0, raw.Size(x.dense_shape) if x.dims is None else len(x.dims), 1)
    result = getattr(raw, op_name + "Sparse" * bool(sparse))(*x.parts, axis, keep_dims=bool(keepdims), name=name)
    return SparseTensor(*result) if sparse else result


def reduce_sum(
    sp_input: Any, axis: Any = None, keepdims: Any = None, output_is_sparse: bool = False, name: str | None = None
) -> Any:
    return _reduce("SparseReduceSum", sp_input, axis, keepdims, output_is_sparse, name)


def reduce_max(
    sp_input: Any, axis: Any = None, keepdims: Any = None, output_is_sparse: bool = False, name: str | None = None
) -> Any:
    """The largest of the entries that are present; zero where there are none."""
    return _reduce("SparseReduceMax", sp_input, axis, keepdims, output_is_sparse, name)


def _in_v1_form(reduce: Callable[..., Any], sparse: bool) -> Callable[..., Any]:
    def reduce_v1(
        sp_input: Any, axis: Any = None, keepdims: Any = None, reduction_axes: Any = None, keep_dims: Any = None
    ) -> Any:
        axis = deprecated_argument_lookup("axis", axis, "reduction_axes", reduction_axes)
        return reduce(sp_input, axis, deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims), sparse)

    return reduce_v1


reduce_sum_v1, reduce_sum_sparse = _in_v1_form(reduce_sum, False), _in_v1_form(reduce_sum, True)
reduce_max_v1, reduce_max_sparse = _in_v1_form(reduce_max, False), _in_v1_form(reduce_max, True)


def map_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> SparseTensor:
    """Calls `op` with each sparse argument replaced by its values. They must all have the same indices."""
    found = [leaf for leaf in nest.flatten((args, kwargs)) if isinstance(leaf, SparseTensor)]
    if not found:
        raise ValueError("No SparseTensor in argument list of map_values")
    args, kwargs = nest.map_structure(lambda x: x.values if isinstance(x, SparseTensor) else x, (args, kwargs))
    first, *others = found
    checks = [asserts.assert_equal(first.parts[part], other.parts[part]) for other in others for part in (2, 0)]
    with control_dependencies(checks):
        return first.with_values(op(*args, **kwargs))


def sampled_addmm(
    indices: Any,
    values: Any,
    dense_shape: Any,
    mat1: Any,
    mat2: Any,
    beta: Any = 1.0,
    alpha: Any = 1.0,
    output_type: Any = dtypes.float32,
) -> tuple[Any, Any, Any]:
    """`beta * values + alpha * (mat1 @ mat2)` at `indices`, as the three parts of a sparse tensor."""
    indices, dense_shape = convert(indices), convert(dense_shape, None, None, dtypes.int32)
    values, mat1, mat2 = (casting.cast(convert(each), output_type) for each in (values, mat1, mat2))
    expected = casting.cast(raw.Pack([raw.Shape(mat1)[-2], raw.Shape(mat2)[-1]]), dense_shape.dtype)
    with control_dependencies([asserts.assert_equal(dense_shape, expected, message="Dense shape does not match")]):
        batch = mat1.ndim - 2
        rows = raw.GatherV2(mat1, indices[..., 0], batch, batch_dims=batch)
        swapped = raw.Transpose(mat2, [*range(batch), batch + 1, batch])
        columns = raw.GatherV2(swapped, indices[..., 1], batch, batch_dims=batch)
    return indices, alpha * raw.Sum(rows * columns, -1) + beta * values, dense_shape


def _cross_inputs(inputs: Any) -> list[list[Any]]:
    if not isinstance(inputs, (list, tuple)):
        raise TypeError("Inputs must be a list")
    inputs = [*map(convert_to_tensor_or_sparse_tensor, inputs)]
    sparse = [x for x in inputs if is_sparse(x)]

    def features(values: Any) -> Any:
        return values if values.dtype is dtypes.string else as_int64(values)

    dense = [features(x) for x in inputs if not is_sparse(x)]
    return [[x.indices for x in sparse], [features(x.values) for x in sparse], [x.dense_shape for x in sparse], dense]


def cross(inputs: Any, name: str | None = None, separator: Any = None) -> SparseTensor:
    """Every combination of one feature from each input's row, as text. Sparse inputs come before dense ones."""
    return SparseTensor(
        *raw.SparseCrossV2(*_cross_inputs(inputs), "_X_" if separator is None else separator, name=name)
    )


def cross_hashed(inputs: Any, num_buckets: int = 0, hash_key: Any = None, name: str | None = None) -> SparseTensor:
    types = {"out_type": dtypes.int64, "internal_type": dtypes.int64}
    options = {"hashed_output": True, "num_buckets": num_buckets, "hash_key": hash_key or DEFAULT_HASH_KEY}
    return SparseTensor(*raw.SparseCross(*_cross_inputs(inputs), **options, **types, name=name))
