"""NumPy's rules for dtypes, and the conversions that follow them."""

from __future__ import annotations

from collections.abc import Iterator

import ml_dtypes
import numpy as np

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes, nest, switches
from tfcompat._src.types.dtypes import DType, DTypeLike

_NARROWER = {np.dtype(np.float64): np.dtype(np.float32), np.dtype(np.complex128): np.dtype(np.complex64)}


def _canonical(dtype: np.dtype) -> np.dtype:
    return dtype if switches.allow_float64 else _NARROWER.get(dtype, dtype)


def _votes(values: object) -> Iterator[object]:
    """What `np.result_type` is to see of each leaf. A Python number stays one, since it yields to any array."""
    for leaf in nest.flatten(values):
        if isinstance(dtype := getattr(leaf, "dtype", leaf), DType):
            yield dtype.as_numpy_dtype
        elif switches.prefer_float32 and isinstance(leaf, float | complex):
            yield np.float32 if isinstance(leaf, float) else np.complex64
        elif isinstance(leaf, np.ndarray | np.generic | type) or not hasattr(leaf, "__array__"):
            yield leaf
        else:
            yield np.asarray(leaf).dtype


def result_type(*arrays_and_dtypes: object) -> DType:
    """The dtype that NumPy's promotion gives to these tensors, numbers, lists and dtypes together."""
    votes = list(_votes(arrays_and_dtypes)) or [np.float64]
    return dtypes.as_dtype(_canonical(np.result_type(*votes)))  # type: ignore[arg-type]


def promote_types(type1: DTypeLike, type2: DTypeLike) -> np.dtype:
    """The smallest NumPy dtype that holds the values of both."""
    return _canonical(np.promote_types(result_type(type1).as_numpy_dtype, result_type(type2).as_numpy_dtype))


def finfo(dtype: DTypeLike) -> np.finfo:
    """NumPy's record of a float dtype's limits (`eps`, `max`, `tiny` and so on). It knows bfloat16 too."""
    return ml_dtypes.finfo(result_type(dtype).as_numpy_dtype)


def default_float_type() -> type[np.floating]:
    return np.float64 if switches.allow_float64 and not switches.prefer_float32 else np.float32


def is_prefer_float32() -> bool:
    return switches.prefer_float32


def set_prefer_float32(b: bool) -> None:
    switches.assign(prefer_float32=b)


def is_allow_float64() -> bool:
    return switches.allow_float64


def set_allow_float64(b: bool) -> None:
    switches.assign(allow_float64=b)


def asarray(a: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """`a` as a tensor, cast to `dtype` if one is given. Python's floats become float64 and its integers int64.

    >>> tf.experimental.numpy.asarray([1, 2.5]).dtype
    tf.float64
    """
    if not isinstance(a, Tensor):
        leaves = nest.flatten(a)
        if leaves and isinstance(leaves[0], str | bytes):
            a = convert(a)
        elif any(isinstance(getattr(leaf, "dtype", None), DType) for leaf in leaves):
            a = cast(convert(a, result_type(a) if nest.is_nested(a) else None), result_type(a))
        else:
            a = convert(np.asarray(a).astype(result_type(a if dtype is None else dtype).as_numpy_dtype))
    return a if dtype is None else cast(a, result_type(dtype))


def promoted(*values: TensorLike) -> list[Tensor]:
    """The values as tensors of their one common dtype."""
    first = values[0]
    if all(isinstance(each, Tensor) and each.dtype is first.dtype for each in values) and switches.allow_float64:  # type: ignore[union-attr]
        return list(values)  # type: ignore[arg-type]
    dtype = result_type(*values)
    return [asarray(each, dtype) for each in values]


def is_inexact(tensor: Tensor) -> bool:
    return tensor.dtype.is_floating or tensor.dtype.is_complex


def as_inexact(value: TensorLike) -> Tensor:
    """`value` as a tensor, in float64 if it holds integers or booleans."""
    tensor = asarray(value)
    return tensor if is_inexact(tensor) else asarray(tensor, float)
