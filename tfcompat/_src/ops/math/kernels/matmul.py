"""Matrix products and the cross product."""

import math
from typing import Any, cast

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    broadcast_dims,
    merge_dim,
    merge_dims,
    merged_shape,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Shape, Sizes, array_dtype
from tfcompat._src.types.dtypes import DType


def _product_dims(a: Sizes, b: Sizes, flip_a: bool, flip_b: bool) -> Sizes:
    """The last two dims of a product."""
    rows, inner = (a[-1], a[-2]) if flip_a else a[-2:]
    other, columns = (b[-1], b[-2]) if flip_b else b[-2:]
    if inner != other:
        merge_dim(inner, other, f"Matrix size-incompatible: In[0]: {bracketed(a)}, In[1]: {bracketed(b)}")
    return rows, columns


def _matmul_shape(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Dims:
    left, right = a.dims, b.dims
    if left is None or right is None or len(left) != 2 or len(right) != 2:
        at_run = f"In[0] and In[1] ndims must be == 2: each is not a matrix in {bracketed(left)} vs. {bracketed(right)}"
        left, right = with_rank(left, 2, at_run), with_rank(right, 2, at_run)
    return _product_dims(left, right, transpose_a, transpose_b)


def _matmul_cost(a: Tensor, b: Tensor, *, transpose_b: bool) -> int:
    return math.prod(full_dims(a)) * full_dims(b)[0 if transpose_b else 1]


def _product(xp: ArrayModule, a: Array, b: Array, is_b_flipped: bool) -> Array:
    if xp is np and a.ndim > b.ndim == 2:  # NumPy would call BLAS once for each matrix of the batch
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return (rows @ b).reshape(*a.shape[:-1], b.shape[1])
    if xp is np or is_b_flipped or b.ndim != 2 or any(size != 1 for size in a.shape[:-1]):
        return xp.matmul(a, b)
    # JAX 0.12 takes three times as long for a matrix of one row as for a vector.
    return (a.ravel() @ b).reshape(*a.shape[:-1], b.shape[1])


_TYPES = "inexact|index|int16|uint8|uint16|uint32|uint64"
_MATMUL: dict[str, Any] = {"shape": _matmul_shape, "cost": _matmul_cost, "tensor_float_32": True}


@op(
    inputs="a: T, b: T",
    outputs="product: T",
    attrs=f"transpose_a: bool; transpose_b: bool; T: {_TYPES}; grad_a: bool = False; grad_b: bool = False",
    multiplies=True,
    **_MATMUL,
)
def MatMul(xp: ArrayModule, a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    return _product(xp, a.T if transpose_a else a, b.T if transpose_b else b, transpose_b)


def _product_grads(
    node: Operation, a: Tensor, b: Tensor, grad: Tensor, flip_a: bool, flip_b: bool, product: Any
) -> list[Any]:
    """The gradients of both factors, where `product(a, b, flip_a, flip_b)` multiplies."""
    grads = [None, None]
    if node.needs(0):
        grads[0] = product(b, grad, flip_b, True) if flip_a else product(grad, b, False, not flip_b)
    if node.needs(1):
        grads[1] = product(grad, a, True, flip_a) if flip_b else product(a, grad, not flip_a, False)
    return grads


@MatMul.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    a, b = map(conj, node.inputs)
    return _product_grads(node, a, b, grad, node.attrs["transpose_a"], node.attrs["transpose_b"], _matmul)


def _matmul(a: Any, b: Any, flip_a: bool, flip_b: bool) -> Any:
    return MatMul(a, b, transpose_a=flip_a, transpose_b=flip_b)


@op(
    inputs="a: Ta, b: Tb",
    outputs="product: float32",
    attrs="transpose_a: bool; transpose_b: bool; a_is_sparse: bool = False; b_is_sparse: bool = False;"
    "Ta: bfloat16|float32 = float32; Tb: bfloat16|float32 = float32",
    **_MATMUL,
)
def SparseMatMul(xp: ArrayModule, a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> Array:
    a, b = a.astype(np.float32), b.astype(np.float32)
    return MatMul.kernel(xp, a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@SparseMatMul.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    a, b = (raw.Cast(x, DstT=dtypes.float32) for x in node.inputs)
    grads = _product_grads(node, a, b, grad, node.attrs["transpose_a"], node.attrs["transpose_b"], _matmul)
    return [None if each is None else raw.Cast(each, DstT=x.dtype) for each, x in zip(grads, node.inputs)]


def _batch_shape(x: Tensor, y: Tensor, *, adj_x: bool, adj_y: bool) -> Dims:
    left, right = x.dims, y.dims
    with_rank_at_least(left, 2, "In[0] ndims must be >= 2")
    with_rank_at_least(right, 2, "In[1] ndims must be >= 2")
    if left is None or right is None:
        return None
    try:
        batch = broadcast_dims(left[:-2], right[:-2])
    except ShapeError as error:
        at_run = f"In[0] and In[1] must have compatible batch dimensions: {bracketed(left)} vs. {bracketed(right)}"
        raise ShapeError(str(error), at_run) from None
    return batch + _product_dims(left, right, adj_x, adj_y)


def _equal_batch_shape(x: Tensor, y: Tensor, *, adj_x: bool, adj_y: bool) -> Dims:
    if x.dims is not None and y.dims is not None:
        merge_dims(x.dims[:-2], y.dims[:-2])
    return _batch_shape(x, y, adj_x=adj_x, adj_y=adj_y)


def _batch_cost(x: Tensor, y: Tensor, *, adj_x: bool, adj_y: bool) -> int:
    return math.prod(cast(Shape, _batch_shape(x, y, adj_x=adj_x, adj_y=adj_y))) * full_dims(x)[-2 if adj_x else -1]


def adjoint(xp: ArrayModule, matrices: Array) -> Array:
    flipped = xp.swapaxes(matrices, -1, -2)
    return xp.conj(flipped) if matrices.dtype.kind == "c" else flipped


def _batch_product(xp: ArrayModule, x: Array, y: Array, *, adj_x: bool = False, adj_y: bool = False) -> Array:
    return _product(xp, adjoint(xp, x) if adj_x else x, adjoint(xp, y) if adj_y else y, adj_y)


_FLAGS = "adj_x: bool = False; adj_y: bool = False; grad_x: bool = False; grad_y: bool = False"
_BATCH: dict[str, Any] = {"inputs": "x: T, y: T", "outputs": "output: T", "attrs": f"T: {_TYPES}; {_FLAGS}"}
BatchMatMul = op(name="BatchMatMul", shape=_equal_batch_shape, cost=_batch_cost, **_BATCH)(_batch_product)
BatchMatMulV2 = op(
    name="BatchMatMulV2", multiplies=True, shape=_batch_shape, cost=_batch_cost, tensor_float_32=True, **_BATCH
)(_batch_product)


@op(
    inputs="x: Ta, y: Tb",
    outputs="output: Tout",
    attrs=f"Ta: inexact|signed|uint8; Tb: inexact|signed|uint8; Tout: inexact|index|int16; {_FLAGS}",
    shape=_batch_shape,
    cost=_batch_cost,
    tensor_float_32=True,
)
def BatchMatMulV3(xp: ArrayModule, x: Array, y: Array, *, Tout: DType, adj_x: bool, adj_y: bool) -> Array:
    kind = np.float32 if Tout.is_floating and Tout.size == 2 else array_dtype(Tout)
    return _batch_product(xp, x.astype(kind), y.astype(kind), adj_x=adj_x, adj_y=adj_y)


@BatchMatMul.gradient
@BatchMatMulV2.gradient
@BatchMatMulV3.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = (each if each.dtype.base_dtype is grad.dtype else raw.Cast(each, DstT=grad.dtype) for each in node.inputs)
    adj_x, adj_y = node.attrs["adj_x"], node.attrs["adj_y"]

    def product(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
        if b is grad and flip_a and not flip_b and y.ndim == 2 and a is x and is_wide(a) and is_wide(grad):
            # The weights of a dense layer: one product over all rows, instead of one for each batch and a sum.
            rows, grad_rows = (raw.Reshape(each, [-1, cast(Shape, each.dims)[-1]]) for each in (a, b))
            return _matmul(conj(rows), grad_rows, True, False)
        return BatchMatMulV2(a, b, adj_x=flip_a, adj_y=flip_b)

    def is_wide(tensor: Tensor) -> bool:
        return bool(tensor.dims and tensor.dims[-1])

    grads = []
    for each, given in zip(_product_grads(node, x, y, grad, adj_x, adj_y, product), node.inputs):
        if each is not None:
            each = unbroadcast(each, given)
            each = each if each.dtype is given.dtype.base_dtype else raw.Cast(each, DstT=given.dtype)
        grads.append(each)
    return grads


def _cross_shape(a: Tensor, b: Tensor) -> Dims:
    dims = with_rank_at_least(merged_shape(a, b), 1, "Input must be at least 1D")
    if dims is not None and dims[-1] not in (None, 3):
        raise ShapeError(
            f"Dimension must be 3 but is {dims[-1]}", "Cross-products are only defined for 3-element vectors."
        )
    return dims


@op(inputs="a: T, b: T", outputs="product: T", attrs="T: real", shape=_cross_shape)
def Cross(xp: ArrayModule, a: Array, b: Array) -> Array:
    return xp.cross(a, b)


Cross.gradient(lambda node, grad: [Cross(node.inputs[1], grad), Cross(grad, node.inputs[0])])
