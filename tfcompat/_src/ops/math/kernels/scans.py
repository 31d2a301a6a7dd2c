"""Running sums and products along an axis."""

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.accumulating import running
from tfcompat._src.ops.shared.elementwise import scalar_like
from tfcompat._src.types.arrays import Array, ArrayModule, Dims


def _scanned_shape(x: Tensor, axis: Tensor) -> Dims:
    return x.dims


def _scan(name: str, types: str, identity: float, how: str) -> Op:
    @op(
        name=name,
        inputs="x: T, axis: Tidx",
        outputs="out: T",
        attrs=f"T: {types}; Tidx: index = int32",
        static="axis",
        shape=_scanned_shape,
        one_pass=how != "logaddexp",
    )
    def kernel(xp: ArrayModule, x: Array, axis: Array, *, exclusive: bool = False, reverse: bool = False) -> Array:
        if axis.ndim:
            raise ShapeError(f"ScanOp: axis must be a scalar, not {bracketed(axis.shape)}")
        if not -x.ndim <= axis < x.ndim:
            raise ShapeError(f"ScanOp: Expected scan axis in the range [{-x.ndim}, {x.ndim}), but got {axis}")
        if x.size == 0:
            return x
        along = int(axis) % x.ndim
        x = xp.flip(x, along) if reverse else x
        if exclusive:
            before = (slice(None),) * along
            x = xp.concatenate([xp.full_like(x[(*before, slice(1))], identity), x[(*before, slice(-1))]], along)
        result = running(xp, x, along, how)
        return xp.flip(result, along) if reverse else result

    return kernel


Cumsum = _scan("Cumsum", "numeric", 0, "add")
Cumprod = _scan("Cumprod", "numeric", 1, "multiply")
CumulativeLogsumexp = _scan("CumulativeLogsumexp", "floating", -np.inf, "logaddexp")


def _scan_back(scan: Op, node: Operation, values: Tensor) -> Tensor:
    return scan(values, node.inputs[1], exclusive=node.attrs["exclusive"], reverse=not node.attrs["reverse"])


Cumsum.gradient(lambda node, grad: [_scan_back(Cumsum, node, grad), None])


@Cumprod.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.DivNoNan(_scan_back(Cumsum, node, node.outputs[0] * grad), node.inputs[0]), None]


@CumulativeLogsumexp.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """Sums in log space, so the positive and the negative gradients go separately."""
    x, result = node.inputs[0], node.outputs[0]

    def from_positive(part: Tensor) -> Tensor:
        logs = raw.SelectV2(part > 0, raw.Log(part) - result, scalar_like(grad.dtype.min, grad))
        return raw.Exp(_scan_back(CumulativeLogsumexp, node, logs) + x)

    return [from_positive(grad) - from_positive(-grad), None]
