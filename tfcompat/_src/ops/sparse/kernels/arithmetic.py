"""Arithmetic on sparse tensors: products, sums, reductions and softmax."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    compatible,
    known_value,
    merge_dim,
    shape_value,
    with_rank,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.ordering import group_rows
from tfcompat._src.ops.shared.sparse_tools import (
    checked_size,
    count_and_rank,
    flat_positions,
    listed,
    ranked,
    require_inside,
    sparse_dims,
    triple,
    values_at,
)
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, combine_at
from tfcompat._src.types.checks import invalid, require_each


def _product_shape(
    indices: Tensor, values: Tensor, shape: Tensor, b: Tensor, *, adjoint_a: bool, adjoint_b: bool
) -> Dims:
    count_and_rank(indices, values, shape)
    a_dims = with_rank(shape_value(shape), 2, "Tensor 'a_shape' must have 2 elements")[:: -1 if adjoint_a else 1]
    b_dims = with_rank(b.dims, 2, "Tensor 'b' is not a matrix")[:: -1 if adjoint_b else 1]
    mismatch = "Cannot multiply A and B because inner dimension does not match"
    merge_dim(a_dims[1], b_dims[0], f"{mismatch}: {a_dims[1]} vs. {b_dims[0]}. Did you forget a transpose?")
    return a_dims[0], b_dims[1]


def _require_product_indices(xp: ArrayModule, indices: Array, shape: Array, adjoint_a: bool) -> None:
    for letter, axis in zip("km", (0, 1) if adjoint_a else (1, 0)):
        column, limit = indices[:, axis], int(shape[axis])

        def message(position: str, value: int, letter: str = letter, axis: int = axis, limit: int = limit) -> str:
            return f"{letter} ({value}) from index{position[:-1]},{axis}] out of bounds (>={limit})"

        require_each(xp, (column >= 0) & (column < limit), column, message)


@op(
    inputs="a_indices: Tindices, a_values: T, a_shape: int64, b: T",
    outputs="product: T",
    attrs="Tindices: index = int64",
    static="a_shape",
    shape=_product_shape,
)
def SparseTensorDenseMatMul(
    indices: Array, values: Array, shape: Array, b: Array, *, adjoint_a: bool = False, adjoint_b: bool = False
) -> Array:
    import jax.numpy as jnp

    b, side = jnp.conj(b).T if adjoint_b else jnp.asarray(b), int(adjoint_a)
    product = jnp.zeros((int(shape[side]), b.shape[1]), b.dtype)
    if not product.size or not b.size:
        return product
    _require_product_indices(jnp, indices, shape, adjoint_a)
    terms = (jnp.conj(values) if adjoint_a else values)[:, None] * b[indices[:, 1 - side]]
    return product.at[indices[:, side]].add(terms)


@SparseTensorDenseMatMul.numpy
def _(indices: Array, values: Array, shape: Array, b: Array, *, adjoint_a: bool, adjoint_b: bool) -> Array:
    from scipy import sparse

    b, side = b.conj().T if adjoint_b else b, int(adjoint_a)
    dims = int(shape[side]), int(shape[1 - side])
    if 0 in dims or not b.size:
        return np.zeros((dims[0], b.shape[1]), b.dtype)
    coordinates = np.ascontiguousarray(indices[:, side]), np.ascontiguousarray(indices[:, 1 - side])
    try:
        matrix = sparse.coo_array((values.conj() if adjoint_a else values, coordinates), dims)
    except ValueError:
        _require_product_indices(np, indices, shape, adjoint_a)
        raise
    if not values.all() and not np.isfinite(b).all():
        matrix = matrix.tocsr()  # in the other layout SciPy skips zeros, though zero times infinity is NaN
    return (matrix @ b).reshape(dims[0], b.shape[1])


def _conjugate(x: Any) -> Any:
    return raw.Conj(x) if x.dtype.is_complex else x


@SparseTensorDenseMatMul.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    indices, values, shape, b = node.inputs
    adjoint_a, adjoint_b = node.attrs["adjoint_a"], node.attrs["adjoint_b"]
    by_values = by_b = None
    if node.needs(3):
        by_b = raw.SparseTensorDenseMatMul(indices, values, shape, grad, adjoint_a=not adjoint_a)
        by_b = _conjugate(raw.Transpose(by_b, [1, 0])) if adjoint_b else by_b
    if node.needs(1):
        rows, columns = raw.Unpack(indices, num=2, axis=1)[:: -1 if adjoint_a else 1]
        factors = raw.Transpose(b, [1, 0]) if adjoint_b else _conjugate(b)
        by_values = raw.Sum(raw.GatherV2(grad, rows, 0) * raw.GatherV2(factors, columns, 0), 1)
        by_values = _conjugate(by_values) if adjoint_a else by_values
    return [None, by_values, None, by_b]


def _dense_sum_shape(indices: Tensor, values: Tensor, shape: Tensor, b: Tensor) -> Dims:
    (count, rank), (value_count,) = ranked(indices, 2, "Input a_indices"), ranked(values, 1, "Input a_values")
    for ours, theirs in ((count, value_count), (rank, ranked(shape, 1, "Input a_shape")[0])):
        if not compatible((ours,), (theirs,)):
            raise ShapeError(f"Dimensions {ours} and {theirs} are not compatible")
    if not compatible(dims := shape_value(shape), b.dims):
        problem = "different ranks" if len(dims or ()) != b.ndim else "different sizes (no broadcasting is supported)"
        raise ShapeError(f"Two operands have {problem}: {bracketed(dims)} vs. {bracketed(b.dims)}")
    return b.dims


@op(
    inputs=f"{triple('a_', indices='Tindices')}, b: T",
    outputs="output: T",
    attrs="T: numeric; Tindices: index",
    static="a_shape",
    shape=_dense_sum_shape,
)
def SparseTensorDenseAdd(xp: ArrayModule, indices: Array, values: Array, shape: Array, b: Array) -> Array:
    require_inside(xp, indices, b.shape, "; the sparse tensor has an invalid index")
    return combine_at(xp.asarray(b), tuple(indices.T), values) if b.size else b


@SparseTensorDenseAdd.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [None, raw.GatherNd(grad, node.inputs[0]), None, grad]


def _values_shape(indices: Tensor, values: Tensor, shape: Tensor, *_: Tensor) -> Dims:
    return (count_and_rank(indices, values, shape)[0],)


def _with_dense(name: str, combine: Callable[[ArrayModule, Array, Array], Array]) -> Op:
    def kernel(xp: ArrayModule, indices: Array, values: Array, shape: Array, dense: Array) -> Array:
        dims = shape.tolist()
        if dense.ndim > len(dims) or any(m not in (1, n) for m, n in zip(dense.shape[::-1], dims[::-1])):
            shapes = f"{listed(dims)} vs. {bracketed(dense.shape)}"
            raise invalid(f"{name} broadcasts dense to sparse only; got incompatible shapes: {shapes}")
        require_inside(xp, indices, dims)
        columns = indices.T[len(dims) - dense.ndim :]
        picked = xp.asarray(dense)[tuple(column * (size != 1) for column, size in zip(columns, dense.shape))]
        return combine(xp, values, picked)

    inputs = f"{triple('sp_')}, dense: T"
    return op(
        name=name, inputs=inputs, outputs="output: T", attrs="T: numeric", static="sp_shape", shape=_values_shape
    )(kernel)


def _divide(xp: ArrayModule, x: Array, y: Array) -> Array:
    if not np.issubdtype(x.dtype, np.integer):
        return x / y
    require_each(xp, y != 0, y, lambda *_: "Integer division by zero")
    return (x - xp.fmod(x, y)) // y


SparseDenseCwiseAdd = _with_dense("SparseDenseCwiseAdd", lambda xp, x, y: x + y)
SparseDenseCwiseMul = _with_dense("SparseDenseCwiseMul", lambda xp, x, y: x * y)
SparseDenseCwiseDiv = _with_dense("SparseDenseCwiseDiv", _divide)


def _scaling_gradient(node: Operation, grad: Tensor) -> Grads:
    indices, values, shape, dense = node.inputs
    dense_shape = shape_of(dense, dtypes.int64)
    padded = raw.Pad(dense_shape - 1, [[raw.Size(shape) - raw.Size(dense_shape), 0]]) + 1
    spread, positions = raw.Reshape(dense, padded), raw.FloorMod(indices, padded)
    picked = raw.GatherNd(spread, positions)
    if node.type == "SparseDenseCwiseMul":
        by_values, by_picked = grad * picked, grad * values
    else:
        by_values, by_picked = grad / picked, -grad * values / (picked * picked)
    return [None, by_values, None, raw.Reshape(raw.ScatterNd(positions, by_picked, padded), dense_shape)]


SparseDenseCwiseMul.gradient(_scaling_gradient)
SparseDenseCwiseDiv.gradient(_scaling_gradient)


def _pair_rank(parts: tuple[Tensor, ...]) -> int | None:
    ranks = count_and_rank(*parts[:3])[1], count_and_rank(*parts[3:6])[1]
    return merge_dim(*ranks, f"Operands do not have the same ranks: {ranks[0]} and {ranks[1]}")


def _aligned(*parts: Array) -> tuple[Array, Array, Array, Array]:
    """The union of two tensors' indices, each one's values there, and how many of the two have an entry."""
    a_indices, a_values, a_shape, b_indices, b_values, b_shape = parts
    if (a_shape != b_shape).any():
        raise invalid(f"Operands' shapes do not match: got {listed(a_shape)} and {listed(b_shape)}")
    indices, groups = group_rows(np.concatenate([a_indices, b_indices]))
    zeros = np.zeros(len(indices), a_values.dtype)
    a, b = combine_at(zeros, groups[: len(a_values)], a_values), combine_at(zeros, groups[len(a_values) :], b_values)
    return indices, a, b, np.bincount(groups, minlength=len(indices))


_PAIR = f"{triple('a_')}, {triple('b_')}"


@op(
    inputs=f"{_PAIR}, thresh: Treal",
    outputs=triple("sum_"),
    attrs="T: numeric; Treal: real",
    shape=lambda *parts: ranked(parts[6], 0, "The magnitude threshold") or sparse_dims(_pair_rank(parts)),
    host=True,
)
def SparseAdd(*parts: Array) -> tuple[Array, ...]:
    """Only a sum of two entries is dropped for being under the threshold."""
    indices, a, b, counts = _aligned(*parts[:6])
    kept = (counts < 2) | ~(np.abs(a + b) < parts[6])
    return indices.compress(kept, 0), (a + b)[kept], parts[2]


def _add_grad_shapes(grad: Tensor, *indices: Tensor) -> list[Dims]:
    dims = [ranked(each, 2, "Input indices") for each in indices]
    merge_dim(dims[2][0], ranked(grad, 1, "Input backprop_val_grad")[0])
    merge_dim(merge_dim(dims[0][1], dims[1][1]), dims[2][1])
    return [dims[0][:1], dims[1][:1]]


@op(
    inputs="backprop_val_grad: T, a_indices: int64, b_indices: int64, sum_indices: int64",
    outputs="a_val_grad: T, b_val_grad: T",
    shape=_add_grad_shapes,
    host=True,
)
def SparseAddGrad(grad: Array, a_indices: Array, b_indices: Array, sum_indices: Array) -> tuple[Array, Array]:
    return values_at(a_indices, sum_indices, grad), values_at(b_indices, sum_indices, grad)


@SparseAdd.gradient
def _(node: Operation, _indices: Tensor | None, grad: Tensor, _shape: Tensor | None) -> Grads:
    by_a, by_b = raw.SparseAddGrad(grad, node.inputs[0], node.inputs[3], node.outputs[0])
    return [None, by_a, None, None, by_b, None, None]


def _define_extreme(name: str, choose: np.ufunc) -> None:
    def kernel(*parts: Array) -> tuple[Array, Array]:
        indices, a, b, _ = _aligned(*parts)
        return indices, choose(a, b)

    def shapes(*parts: Tensor) -> list[Dims]:
        return sparse_dims(_pair_rank(parts))[:2]

    outputs = "output_indices: int64, output_values: T"
    op(name=name, inputs=_PAIR, outputs=outputs, attrs="T: real", shape=shapes, host=True)(kernel)


_define_extreme("SparseSparseMaximum", np.maximum)
_define_extreme("SparseSparseMinimum", np.minimum)


def _combined(ufunc: np.ufunc, values: Array, groups: Array, count: int) -> Array:
    result = np.zeros(count, values.dtype)
    if ufunc is np.maximum:
        result[groups] = values
    ufunc.at(result, groups, values)
    return result


def _reduced_mask(axes: Array, rank: int) -> Array:
    for axis in axes.ravel().tolist():
        if not -rank <= axis < rank:
            raise invalid(f"Invalid reduction dimension {axis}, for input with {rank} dimensions.")
    return np.isin(np.arange(rank), axes % max(rank, 1))


def _reduced_shape(indices: Tensor, values: Tensor, shape: Tensor, axes: Tensor, *, keep_dims: bool) -> Dims:
    count_and_rank(indices, values, shape)
    dims, known = shape_value(shape), known_value(axes)
    if dims is None or known is None or not all(-len(dims) <= axis < len(dims) for axis in known.flat):
        return None
    return tuple(1 if gone else n for n, gone in zip(dims, _reduced_mask(known, len(dims))) if keep_dims or not gone)


def _define_reduction(name: str, ufunc: np.ufunc, types: str) -> Op:
    def to_sparse(
        indices: Array, values: Array, shape: Array, axes: Array, *, keep_dims: bool = False
    ) -> tuple[Array, ...]:
        gone = _reduced_mask(axes, len(shape))
        checked_size(shape.tolist())
        require_inside(np, indices, shape)
        indices, shape = (indices * ~gone, np.where(gone, 1, shape)) if keep_dims else (indices[:, ~gone], shape[~gone])
        indices, groups = group_rows(indices)
        return indices, _combined(ufunc, values, groups, len(indices)), shape

    def to_dense(*inputs: Array, keep_dims: bool = False) -> Array:
        indices, values, shape = to_sparse(*inputs, keep_dims=keep_dims)
        dims = shape.tolist()
        dense = np.zeros(checked_size(dims), values.dtype)
        dense[flat_positions(np, indices, dims)] = values
        return dense.reshape(dims)

    def sparse_shapes(indices: Tensor, values: Tensor, shape: Tensor, axes: Tensor) -> list[Dims]:
        count_and_rank(indices, values, shape)
        return sparse_dims(None)

    common: dict[str, Any] = {"inputs": f"{triple('input_')}, reduction_axes: int32", "attrs": types, "host": True}
    op(name=f"{name}Sparse", outputs=triple("output_"), shape=sparse_shapes, **common)(to_sparse)
    return op(name=name, outputs="output: T", shape=_reduced_shape, **common)(to_dense)


SparseReduceSum = _define_reduction("SparseReduceSum", np.add, "T: numeric")
_define_reduction("SparseReduceMax", np.maximum, "T: real")


@SparseReduceSum.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    indices, _values, shape, axes = node.inputs
    rank = raw.Size(shape)
    matches = raw.Equal(raw.Range(0, rank, 1), raw.Reshape(raw.FloorMod(axes, rank), [-1, 1]))
    kept = raw.SelectV2(raw.Any(matches, 0), raw.OnesLike(shape), shape)
    return [None, raw.GatherNd(raw.Reshape(grad, kept), raw.FloorMod(indices, kept)), None, None]


@op(inputs=triple("sp_"), outputs="output: T", attrs="T: floating", shape=_values_shape, host=True)
def SparseSoftmax(indices: Array, values: Array, shape: Array) -> Array:
    """The results are in row-major order, whatever the order of the input."""
    if len(shape) < 2:
        raise invalid(f"Input should have rank >= 2, but received shape: {listed(shape)}")
    checked_size(shape.tolist())
    indices, values = raw.SparseReorder.kernel(indices, values, shape)
    rows, groups = group_rows(indices[:, :-1])
    powers = np.exp(values - _combined(np.maximum, values, groups, len(rows))[groups])
    return powers / _combined(np.add, powers, groups, len(rows))[groups]


@SparseSoftmax.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    (indices, _values, shape), softmax = node.inputs, node.outputs[0]
    totals = raw.SparseReduceSum(indices, grad * softmax, shape, [-1], keep_dims=True)
    return [None, raw.SparseDenseCwiseAdd(indices, grad, shape, -totals) * softmax, None]


SparseAddGrad.no_gradient()
