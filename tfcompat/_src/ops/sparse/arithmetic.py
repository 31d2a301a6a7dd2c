"""Arithmetic on sparse tensors, and feature crosses."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.composites.sparse_tensor import (
    SparseTensor,
    as_sparse,
    convert_to_tensor_or_sparse_tensor,
    is_sparse,
)
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import merge_dims
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared.hashing import DEFAULT_HASH_KEY
from tfcompat._src.ops.sparse.layout import SparseLike, as_int64, with_dims
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.decorators import deprecated_argument_lookup


def sparse_dense_matmul(
    sp_a: TensorLike | SparseLike,
    b: TensorLike | SparseLike,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of two matrices, of which either one is sparse.

    The result is dense. An `adjoint_*` flag transposes and conjugates that operand first.

    >>> tf.sparse.sparse_dense_matmul(tf.sparse.eye(2), [[1.0], [2.0]]).numpy().tolist()
    [[1.0], [2.0]]
    """
    if is_sparse(b):
        flipped = sparse_dense_matmul(b, sp_a, not adjoint_b, not adjoint_a)
        return (raw.ConjugateTranspose if flipped.dtype.is_complex else raw.Transpose)(flipped, [1, 0], name=name)
    a = as_sparse(sp_a)
    with op_scope(name, "SparseTensorDenseMatMul", [a.indices, a.values, b]):
        return raw.SparseTensorDenseMatMul(*a.parts, convert(b, None, "b"), adjoint_a=adjoint_a, adjoint_b=adjoint_b)


def add(a: TensorLike | SparseLike, b: TensorLike | SparseLike, threshold: TensorLike = 0) -> Tensor | SparseTensor:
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


def add_v1(
    a: TensorLike | SparseLike,
    b: TensorLike | SparseLike,
    threshold: TensorLike | None = None,
    thresh: TensorLike | None = None,
) -> Tensor | SparseTensor:
    """`tf.sparse.add`: sparse if both operands are, else dense. `thresh` is an older name of `threshold`."""
    threshold = deprecated_argument_lookup("threshold", threshold, "thresh", thresh)
    return add(a, b, 0 if threshold is None else threshold)


def dense_cwise_add(sp_t: SparseLike, dense_t: TensorLike) -> SparseTensor:
    """Adds to the entries that are present, and nowhere else."""
    x = as_sparse(sp_t)
    return x.with_values(raw.SparseDenseCwiseAdd(*x.parts, dense_t))


def _extreme(op: Op, sp_a: SparseLike, sp_b: SparseLike, name: str | None) -> SparseTensor:
    a, b = as_sparse(sp_a), as_sparse(sp_b)
    with op_scope(name, op.name, [a.values, b.values]) as name:
        indices, values = op(*a.parts, *b.parts, name=name)
    return SparseTensor(indices, values, a.dense_shape)


def maximum(sp_a: SparseLike, sp_b: SparseLike, name: str | None = None) -> SparseTensor:
    """The larger at each position of two sparse tensors of one shape. An absent entry counts as zero."""
    return _extreme(raw.SparseSparseMaximum, sp_a, sp_b, name)


def minimum(sp_a: SparseLike, sp_b: SparseLike, name: str | None = None) -> SparseTensor:
    """The smaller at each position of two sparse tensors of one shape. An absent entry counts as zero."""
    return _extreme(raw.SparseSparseMinimum, sp_a, sp_b, name)


def softmax(sp_input: SparseLike, name: str | None = None) -> SparseTensor:
    """Over the entries that are present in each row of the last axis."""
    x = as_sparse(sp_input)
    with op_scope(name, "SparseSoftmax", [x.indices, x.values]):
        return x.with_values(raw.SparseSoftmax(*x.parts))


def _reduce(
    op_name: str, sp_input: SparseLike, axis: TensorLike | None, keepdims: bool | None, sparse: bool, name: str | None
) -> Tensor | SparseTensor:
    x = as_sparse(sp_input)
    if axis is None:
        axis = raw.Range(0, raw.Size(x.dense_shape) if x.dims is None else len(x.dims), 1)
    result = getattr(raw, op_name + "Sparse" * bool(sparse))(*x.parts, axis, keep_dims=bool(keepdims), name=name)
    return SparseTensor(*result) if sparse else result


def reduce_sum(
    sp_input: SparseLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor | SparseTensor:
    """The sum along `axis`, by default of everything. The result is dense unless `output_is_sparse`."""
    return _reduce("SparseReduceSum", sp_input, axis, keepdims, output_is_sparse, name)


def reduce_max(
    sp_input: SparseLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor | SparseTensor:
    """The largest of the entries that are present; zero where there are none."""
    return _reduce("SparseReduceMax", sp_input, axis, keepdims, output_is_sparse, name)


def _in_v1_form(reduce: Callable[..., Any], sparse: bool) -> Callable[..., Any]:
    def reduce_v1(
        sp_input: SparseLike,
        axis: TensorLike | None = None,
        keepdims: bool | None = None,
        reduction_axes: TensorLike | None = None,
        keep_dims: bool | None = None,
    ) -> Tensor | SparseTensor:
        axis = deprecated_argument_lookup("axis", axis, "reduction_axes", reduction_axes)
        return reduce(sp_input, axis, deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims), sparse)

    result = "a SparseTensor" if sparse else "dense"
    reduce_v1.__doc__ = f"""`tf.sparse.{reduce.__name__}`, whose result is {result}.

    `reduction_axes` and `keep_dims` are older names of `axis` and `keepdims`.
    """
    return reduce_v1


reduce_sum_v1, reduce_sum_sparse = _in_v1_form(reduce_sum, False), _in_v1_form(reduce_sum, True)
reduce_max_v1, reduce_max_sparse = _in_v1_form(reduce_max, False), _in_v1_form(reduce_max, True)


def map_values(op: Callable[..., Any], *args: object, **kwargs: object) -> SparseTensor:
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
    indices: TensorLike,
    values: TensorLike,
    dense_shape: TensorLike,
    mat1: TensorLike,
    mat2: TensorLike,
    beta: TensorLike = 1.0,
    alpha: TensorLike = 1.0,
    output_type: DTypeLike = dtypes.float32,
) -> tuple[Tensor, Tensor, Tensor]:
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


def _cross_inputs(inputs: Sequence[TensorLike | SparseLike]) -> list[list[Any]]:
    if not isinstance(inputs, (list, tuple)):
        raise TypeError("Inputs must be a list")
    inputs = [*map(convert_to_tensor_or_sparse_tensor, inputs)]
    sparse = [x for x in inputs if is_sparse(x)]

    def features(values: Tensor) -> Tensor:
        return values if values.dtype is dtypes.string else as_int64(values)

    dense = [features(x) for x in inputs if isinstance(x, Tensor)]
    return [[x.indices for x in sparse], [features(x.values) for x in sparse], [x.dense_shape for x in sparse], dense]


def cross(
    inputs: Sequence[TensorLike | SparseLike], name: str | None = None, separator: TensorLike | None = None
) -> SparseTensor:
    """Every combination of one feature from each input's row, as text. Sparse inputs come before dense ones."""
    return SparseTensor(
        *raw.SparseCrossV2(*_cross_inputs(inputs), "_X_" if separator is None else separator, name=name)
    )


def cross_hashed(
    inputs: Sequence[TensorLike | SparseLike],
    num_buckets: int = 0,
    hash_key: int | None = None,
    name: str | None = None,
) -> SparseTensor:
    """Like `tf.sparse.cross`, but each combination is hashed to an int64, below `num_buckets` unless that is 0."""
    types: dict[str, Any] = {"out_type": dtypes.int64, "internal_type": dtypes.int64}
    options: dict[str, Any] = {
        "hashed_output": True,
        "num_buckets": num_buckets,
        "hash_key": hash_key or DEFAULT_HASH_KEY,
    }
    indices, values, shapes, dense = _cross_inputs(inputs)
    return SparseTensor(*raw.SparseCross(indices, values, shapes, dense, **options, **types, name=name))
