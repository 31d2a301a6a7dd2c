"""Changes of dtype, and the parts of complex numbers."""

from typing import Any

import ml_dtypes
import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import broadcast_shape, same_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import operand_grads, scalar_like
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array, ArrayModule, array_dtype
from tfcompat._src.types.dtypes import DType


def _float_to_integer(xp: ArrayModule, x: Array, target: np.dtype[Any]) -> Array:
    """As x86 does it, where XLA would saturate: NaN and overflow give the lowest value, and narrow types wrap."""
    if target == np.uint64:
        return x.astype(target)
    wide = array_dtype(dtypes.int64 if target in (np.int64, np.uint32) else dtypes.int32)
    lowest = np.iinfo(wide).min
    return xp.where(xp.abs(x) < -float(lowest), x.astype(wide), wide.type(lowest)).astype(target)


def _without_low_bits(xp: ArrayModule, x: Array, target: np.dtype[Any]) -> Array:
    dropped = max(0, ml_dtypes.finfo(x.dtype).nmant - ml_dtypes.finfo(target).nmant)
    bits = x.view(f"u{x.dtype.itemsize}")
    return xp.where(xp.isnan(x), x, (bits >> dropped << dropped).view(x.dtype))


@op(inputs="x: SrcT", outputs="y: DstT", shape=same_shape, elementwise=True)
def Cast(xp: ArrayModule, x: Array, *, SrcT: DType, DstT: DType, Truncate: bool = False) -> Array:
    if SrcT is DstT:
        return x
    target = array_dtype(DstT)
    if not (SrcT.size and DstT.size):
        source, result = ({"float32": "float", "float64": "double"}.get(each.name, each.name) for each in (SrcT, DstT))
        raise errors.UnimplementedError(None, None, f"Cast {source} to {result} is not supported")
    if SrcT.is_complex and not DstT.is_complex:
        x = x.real
    if DstT.is_integer and (SrcT.is_floating or SrcT.is_complex):
        return _float_to_integer(xp, x, target)
    if DstT.is_bool and SrcT is dtypes.bfloat16:  # compiled code would look at a denormal's bits
        return ~(xp.abs(x) < np.finfo(np.float32).tiny)
    if Truncate and SrcT.is_floating and DstT.is_floating:
        x = _without_low_bits(xp, x, target)
    # TensorFlow rounds to half precision by way of float32, and ml_dtypes has no casts between most of its own types.
    if DstT in (dtypes.float16, dtypes.bfloat16) or (xp is np and x.dtype.kind == "V"):
        x = x.astype(np.float32)
    return x.astype(target)


@Cast.gradient(keeps_slices=True)
def _(node: Operation, grad: Any) -> Grads:
    source = node.inputs[0].dtype.base_dtype
    if not all(dtype.is_floating or dtype.is_complex for dtype in (source, grad.dtype)):
        return [None]
    if isinstance(grad, Tensor):
        return [Cast(grad, DstT=source)]
    return [type(grad)(Cast(grad.values, DstT=source), grad.indices, grad.dense_shape)]


@op(
    inputs="real: T, imag: T",
    outputs="out: Tout",
    attrs="T: float32|float64 = float32; Tout: complex = complex64",
    shape=broadcast_shape,
)
def Complex(xp: ArrayModule, real: Array, imag: Array) -> Array:
    real, imag = xp.broadcast_arrays(real, imag)
    if xp is not np:
        from jax import lax

        return lax.complex(real, imag)
    result = real.astype(np.result_type(real, np.complex64))
    result.imag = imag
    return result


def _complex(real: Tensor, imag: Tensor, like: Tensor) -> Tensor:
    return Complex(real, imag, Tout=like.dtype)


@Complex.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    part = grad.dtype.real_dtype
    return operand_grads(node, lambda: Real(grad, Tout=part), lambda: Imag(grad, Tout=part))


_TO_REAL: dict[str, Any] = {"attrs": "T: complex = complex64; Tout: float32|float64 = float32", "shape": same_shape}


@op(inputs="input: T", outputs="output: Tout", **_TO_REAL)
def Real(xp: ArrayModule, input: Array) -> Array:
    return xp.real(input)


@op(inputs="input: T", outputs="output: Tout", **_TO_REAL)
def Imag(xp: ArrayModule, input: Array) -> Array:
    return xp.imag(input)


@op(inputs="input: T", outputs="output: Tout", **_TO_REAL)
def Angle(xp: ArrayModule, input: Array) -> Array:
    return xp.angle(input)


@op(inputs="x: T", outputs="y: Tout", **_TO_REAL)
def ComplexAbs(xp: ArrayModule, x: Array) -> Array:
    return xp.abs(x)


@op(inputs="input: T", outputs="output: T", attrs="T: complex = complex64", shape=same_shape)
def Conj(xp: ArrayModule, input: Array) -> Array:
    return xp.conj(input)


Real.gradient(lambda node, grad: [_complex(grad, scalar_like(0, grad), node.inputs[0])])
Imag.gradient(lambda node, grad: [_complex(scalar_like(0, grad), grad, node.inputs[0])])
Conj.gradient(lambda node, grad: [Conj(grad)])


@Angle.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x = node.inputs[0]
    return [_complex(scalar_like(0, grad), grad, x) / Conj(x)]


@ComplexAbs.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x = node.inputs[0]
    return [raw.DivNoNan(Cast(grad, DstT=x.dtype) * x, Cast(node.outputs[0], DstT=x.dtype))]
