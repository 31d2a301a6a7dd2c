"""Changes of dtype, and making and taking apart complex numbers."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.shared.wrappers import described
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike


@overloadable
def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Any:
    """`x` in another dtype, or `x` itself if it has that one.

    Floats become integers by dropping the fraction, integers that do not fit wrap around, and complex numbers lose
    their imaginary part. `saturate_cast` clamps instead. Strings need `tf.strings.to_number`.

    >>> tf.cast([1.8, -1.8], tf.int32).numpy()
    array([ 1, -1], dtype=int32)
    """
    dtype = dtypes.as_dtype(dtype).base_dtype
    if isinstance(x, TensorOperators) and x.dtype is dtype:
        return x
    if type(x) is EagerTensor:
        return raw.Cast(x, DstT=dtype, name=name)
    with op_scope(name, "Cast", [x]) as name:
        if isinstance(x, IndexedSlices):
            return IndexedSlices(cast(x.values, dtype, name), x.indices, x.dense_shape)
        x = convert(x, name="x")
        return x if x.dtype is dtype else raw.Cast(x, DstT=dtype, name=name)


def _bound_inside(limit: float, source: DType) -> np.ndarray:
    """The value of `source` that is nearest to `limit` without passing it."""
    bound = np.array(limit).astype(source.numpy)
    if source.is_floating and builtins.abs(float(bound)) > builtins.abs(limit):
        return np.nextafter(bound, np.zeros((), source.numpy))
    return bound


def _range_of(dtype: DType) -> tuple[float, float]:
    number = float if dtype.is_floating else int
    return number(dtype.min), number(dtype.max)


@overloadable
def saturate_cast(value: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Like `cast`, but what does not fit becomes the nearest value that does."""
    with op_scope(name, "saturate_cast", [value]) as name:
        value, dtype = convert(value, name="value"), dtypes.as_dtype(dtype).base_dtype
        if value.dtype.is_complex and dtype.is_complex:
            parts = [saturate_cast(part(value), dtype.real_dtype) for part in (real, imag)]
            return complex(parts[0], parts[1], name)
        value = real(value)
        source = value.dtype.base_dtype
        (own_low, own_high), (low, high) = _range_of(source), _range_of(dtype.real_dtype)
        if source.is_floating or own_low < low or own_high > high:
            bounds = (_bound_inside(limit, source) for limit in (max(low, own_low), min(high, own_high)))
            op_count.add(2 * ((own_low < low) + (own_high > high)) - 3)  # 1.15 takes a maximum and a minimum
            value = raw.ClipByValue(value, *bounds, name="clamp")
        return cast(value, dtype, name)


def _caster(public_name: str, dtype: DType, default_name: str, doc: str) -> Callable[..., Tensor]:
    def to_dtype(x: TensorLike, name: str | None = default_name) -> Tensor:
        return cast(x, dtype, name)

    return described(to_dtype, public_name, doc)


to_float = _caster("to_float", dtypes.float32, "ToFloat", doc="`tf.cast(x, tf.float32)`.")
to_double = _caster("to_double", dtypes.float64, "ToDouble", doc="`tf.cast(x, tf.float64)`.")
to_int32 = _caster("to_int32", dtypes.int32, "ToInt32", doc="`tf.cast(x, tf.int32)`: floats lose their fraction.")
to_int64 = _caster("to_int64", dtypes.int64, "ToInt64", doc="`tf.cast(x, tf.int64)`: floats lose their fraction.")
to_bfloat16 = _caster(
    "to_bfloat16",
    dtypes.bfloat16,
    "ToBFloat16",
    doc="`tf.cast(x, tf.bfloat16)`, which keeps float32's range and 8 significant bits.",
)
to_complex64 = _caster("to_complex64", dtypes.complex64, "ToComplex64", doc="`tf.cast(x, tf.complex64)`.")
to_complex128 = _caster("to_complex128", dtypes.complex128, "ToComplex128", doc="`tf.cast(x, tf.complex128)`.")


@overloadable
def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """`real + imag * 1j`, broadcast.

    Two float32 tensors give complex64, two float64 ones complex128; others are refused.
    """
    with op_scope(name, "Complex", [real, imag]) as name:
        real, imag = convert(real, name="real"), convert(imag, name="imag")
        kind = real.dtype.base_dtype
        if kind is not imag.dtype.base_dtype or kind not in (dtypes.float32, dtypes.float64):
            raise TypeError(
                f"The `real` and `imag` components have incorrect types: {real.dtype.name} {imag.dtype.name}. "
                "They must both be float32 or both be float64."
            )
        return raw.Complex(
            real, imag, Tout=dtypes.complex64 if kind is dtypes.float32 else dtypes.complex128, name=name
        )


@overloadable
def real(input: TensorLike, name: str | None = None) -> Tensor:
    """The real part of a complex tensor. Any other numeric tensor is returned as it is."""
    with op_scope(name, "Real", [input]) as name:
        x = convert(input, name="input")
        if not x.dtype.is_numeric:
            raise TypeError(f"input must be a numeric tensor, but got tensor with dtype {x.dtype}")
        return raw.Real(x, Tout=x.dtype.real_dtype, name=name) if x.dtype.is_complex else x


@overloadable
def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """The imaginary part of a complex tensor; zeros for any other."""
    with op_scope(name, "Imag", [input]) as name:
        x = convert(input, name="input")
        return raw.Imag(x, Tout=x.dtype.real_dtype, name=name) if x.dtype.is_complex else raw.ZerosLike(x)


@overloadable
def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """The phase of each element, in [-pi, pi]. A real number gives pi if it is negative, and else 0."""
    with op_scope(name, "Angle", [input]) as name:
        x = convert(input, name="input")
        if x.dtype.is_complex:
            return raw.Angle(x, Tout=x.dtype.real_dtype, name=name)
        return raw.SelectV2(x < 0, convert(np.pi, x.dtype.base_dtype), 0)


@overloadable
def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """Negates the imaginary part of a complex tensor. Any other numeric tensor is returned as it is."""
    with op_scope(name, "Conj", [x]) as name:
        x = convert(x, name="x")
        if not x.dtype.is_numeric:
            raise TypeError(f"Expected numeric or variant tensor, got dtype {x.dtype!r}.")
        return raw.Conj(x, name=name) if x.dtype.is_complex else x


add_to_family(Family.UNARY, cast, saturate_cast, real, imag, angle, conj)
add_to_family(Family.BINARY, complex)
add_to_family(Family.KEEPS_ZERO, cast, saturate_cast)
