"""Pieces that gradient functions share."""

from collections.abc import Sequence
from typing import TypeAlias

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Slices, Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType

Grads: TypeAlias = Sequence[Tensor | Slices | None]  # one for each flat input of the node


def shape_of(x: Tensor, out_type: DType = dtypes.int32) -> Tensor:
    """The shape as a tensor: a constant when it is known."""
    return convert(list(x.dims), out_type) if is_full(x.dims) else raw.Shape(x, out_type=out_type)


def dims_tensor(dims: Dims) -> Tensor:
    """Static dims as the list ops take them: -1 for an unknown size, and the scalar -1 for an unknown rank."""
    return convert(-1 if dims is None else [-1 if size is None else size for size in dims], dtypes.int32)


def unbroadcast(grad: Tensor, x: Tensor) -> Tensor:
    """Sums `grad`, which has the shape of a broadcast result, down to the shape of the operand `x`."""
    if x.dims is not None and grad.dims is not None and None not in x.dims and len(grad.dims) >= len(x.dims):
        extra = len(grad.dims) - len(x.dims)
        stretched = [extra + i for i, size in enumerate(x.dims) if size == 1 and grad.dims[extra + i] != 1]
        if stretched:
            return raw.Reshape(raw.Sum(grad, [*range(extra), *stretched]), shape_of(x))
        return raw.Sum(grad, list(range(extra))) if extra else grad
    shape = shape_of(x)
    axes, _ = raw.BroadcastGradientArgs(shape, shape_of(grad))
    return raw.Reshape(raw.Sum(grad, axes), shape)
