"""NumPy's products of vectors and matrices."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import reshape as shapes
from tfcompat._src.ops.math import einsum as einsums
from tfcompat._src.ops.math import matmul as matmuls
from tfcompat._src.ops.numpy_api import elementwise, shaping
from tfcompat._src.ops.numpy_api.arguments import known_rank, refuse
from tfcompat._src.ops.numpy_api.promotion import asarray, promoted
from tfcompat._src.types import errors


def tensordot(a: TensorLike, b: TensorLike, axes: TensorLike = 2) -> Tensor:
    """The sum of products over `axes`: a count of the last axes of `a` and first of `b`, or a list for each."""
    left, right = promoted(a, b)
    return matmuls.tensordot(left, right, axes)


def _contracted(a: Tensor, b: Tensor, axis_of_b: int) -> Tensor:
    if () in (a.dims, b.dims):
        return elementwise.multiply(a, b)
    return tensordot(a, b, [[-1], [axis_of_b]])


def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """The sum of products over the last axis of `a` and the second to last (or only) axis of `b`."""
    a, b = promoted(a, b)
    return _contracted(a, b, -1 if known_rank(b) == 1 else -2)


def inner(a: TensorLike, b: TensorLike) -> Tensor:
    """The sum of products over the last axis of both."""
    a, b = promoted(a, b)
    return _contracted(a, b, -1)


def vdot(a: TensorLike, b: TensorLike) -> Tensor:
    """The dot product of the flattened arrays, with `a` conjugated."""
    a, b = promoted(a, b)
    return dot(elementwise.conjugate(shaping.ravel(a)), shaping.ravel(b))


def outer(a: TensorLike, b: TensorLike) -> Tensor:
    """The matrix of each element of `a` times each element of `b`."""
    a, b = promoted(a, b)
    return elementwise.multiply(shaping.reshape(a, [-1, 1]), shaping.ravel(b))


def matmul(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The matrix product, over broadcast batches. Either side may be a vector."""
    a, b = promoted(x1, x2)
    if () in (a.dims, b.dims):
        raise ValueError(f"matmul takes no scalars; got shapes {a.shape} and {b.shape}.")
    try:
        return dot(a, b) if 1 in (a.ndim, b.ndim) else matmuls.matmul(a, b)
    except errors.InvalidArgumentError as error:
        raise ValueError(error.message) from None


def kron(a: TensorLike, b: TensorLike) -> Tensor:
    """The Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    a, b = promoted(a, b)
    rank = max(known_rank(a), known_rank(b))
    a, b = shaping.with_rank_at_least(a, rank), shaping.with_rank_at_least(b, rank)
    blocks = elementwise.multiply(a[(slice(None), None) * rank], b[(None, slice(None)) * rank])
    return shaping.reshape(blocks, [m * n for m, n in zip(shapes.sizes_of(a), shapes.sizes_of(b))])


def _in_space(vectors: Tensor) -> Tensor:
    """Vectors of the plane get a third coordinate of 0."""
    *batch, length = shapes.sizes_of(vectors)
    if isinstance(length, int) and length not in (2, 3):
        raise ValueError(f"cross needs vectors of 2 or 3 elements; got {length}.")
    return raw.Pad(vectors, [*[[0, 0]] * len(batch), [0, 3 - length]])


def cross(
    a: TensorLike, b: TensorLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Tensor:
    """The cross product of vectors along the given axes. Two vectors of the plane give only its third coordinate."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = (shaping.moveaxis(each, own, -1) for each, own in zip(promoted(a, b), (axisa, axisb)))
    product = raw.Cross(*shaping.broadcast_arrays(_in_space(a), _in_space(b)))
    return product[..., 2] if a.shape[-1] == b.shape[-1] == 2 else shaping.moveaxis(product, -1, axisc)


def einsum(subscripts: str, *operands: TensorLike, **kwargs: object) -> Tensor:
    """`tf.einsum` of the operands in their common dtype; with `casting="no"` they must have one already."""
    casting, optimize = kwargs.pop("casting", "safe"), kwargs.pop("optimize", False)
    refuse(
        casting=None if casting in ("safe", "no") else casting,
        optimize=None if optimize in (None, False, True, "greedy", "optimal") else optimize,
        **kwargs,
    )
    arrays = promoted(*operands) if casting == "safe" else map(asarray, operands)
    return einsums.einsum(subscripts, *arrays, optimize="optimal" if optimize == "optimal" else "greedy")
