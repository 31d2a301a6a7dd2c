"""Sums of gradients, and the zeros and ones that start them."""

from collections.abc import Sequence
from typing import TypeAlias

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType

Gradient: TypeAlias = Tensor | IndexedSlices | None  # None where nothing depends on the tensor

_DIFFERENTIABLE = {"float16", "bfloat16", "float32", "float64", "complex64", "complex128", "resource", "variant"}


def is_differentiable(dtype: DType) -> bool:
    return dtype.base_dtype.name in _DIFFERENTIABLE


def has_gradient(tensor: Tensor) -> bool:
    """Whether a gradient can flow to the tensor: a list of integers has none."""
    held = tensor.handle_data if tensor.dtype is dtypes.variant else None
    return is_differentiable(tensor.dtype if held is None else held.dtype)


def gradient_dtype(tensor: Tensor) -> DType:
    """A handle's gradient is that of its variable's value."""
    if tensor.dtype is dtypes.resource:
        return tensor.handle_data.dtype if tensor.handle_data else dtypes.float32
    return tensor.dtype.base_dtype


def gradient_dims(tensor: Tensor) -> Dims:
    return tensor.handle_data and tensor.handle_data.dims if tensor.dtype is dtypes.resource else tensor.dims


def zeros_for(tensor: Tensor) -> Tensor:
    """The gradient of a tensor that nothing depends on."""
    if tensor.dtype is not dtypes.resource:
        return raw.ZerosLike(tensor)
    dtype, dims = gradient_dtype(tensor), gradient_dims(tensor)
    if is_full(dims):
        return raw.Fill(convert(list(dims), dtypes.int32), convert(dtype.numpy.type(0), dtype))
    return raw.ZerosLike(raw.ReadVariableOp(tensor, dtype=dtype))


def ones_for(tensor: Tensor) -> Tensor:
    if tensor.dims == ():
        return convert(tensor.dtype.numpy.type(1), tensor.dtype.base_dtype, "grad_ys")
    return raw.OnesLike(tensor)


def as_slices(grad: Tensor | IndexedSlices) -> IndexedSlices:
    if isinstance(grad, IndexedSlices):
        return grad
    shape = raw.Shape(grad)
    return IndexedSlices(grad, raw.Range(0, shape[0], 1), shape)


def total(grads: Sequence[Tensor | IndexedSlices]) -> Tensor | IndexedSlices:
    """Dense if any part is dense; otherwise the slices side by side, with repeated rows kept."""
    if len(grads) == 1:
        return grads[0]
    slices = [grad for grad in grads if type(grad) is IndexedSlices]
    if len(slices) < len(grads):
        return raw.AddN([convert(grad) for grad in grads])
    indices = [convert(grad.indices) for grad in slices]
    if len({each.dtype.name for each in indices}) > 1:
        indices = [raw.Cast(each, DstT=dtypes.int64) for each in indices]
    return IndexedSlices(
        raw.ConcatV2([grad.values for grad in slices], 0), raw.ConcatV2(indices, 0), slices[0].dense_shape
    )
