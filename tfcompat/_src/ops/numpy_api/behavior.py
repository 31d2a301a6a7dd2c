"""`experimental_enable_numpy_behavior`: NumPy's promotion, indexing and methods on every tensor."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable

import numpy as np

from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.math import casting, operators
from tfcompat._src.ops.numpy_api import elementwise, indexing, products, reductions, shaping
from tfcompat._src.ops.numpy_api.promotion import promoted
from tfcompat._src.types import dtypes, nest, switches
from tfcompat._src.types.shapes import TensorShape

Method = Callable[..., object]
_NUMBERS = (int, float, complex, np.number, np.bool_)


def _is_numeric(operand: object) -> bool:
    if isinstance(operand, TensorOperators):
        return operand.dtype.is_numeric or operand.dtype.is_bool
    if isinstance(operand, list | tuple):
        return all(map(_is_numeric, nest.flatten(operand)))
    return isinstance(operand, _NUMBERS) or (isinstance(operand, np.ndarray) and operand.dtype.kind not in "OSU")


def _promoting(name: str, strict: Method) -> Method:
    def operator(tensor: TensorLike, other: TensorLike) -> object:
        if isinstance(other, TensorShape) and switches.numpy_promotion:
            other = casting.cast(other, dtypes.int32)
        if not (switches.numpy_promotion and _is_numeric(tensor) and _is_numeric(other)):
            return strict(tensor, other)
        # tfcompat's own formulas and gradients count on a constant taking the tensor's dtype.
        if not isinstance(other, TensorOperators) and sys._getframe(1).f_globals.get("__name__", "").startswith(
            "tfcompat._src."
        ):
            return strict(tensor, other)
        if name.endswith("matmul__"):
            return products.matmul(tensor, other) if name == "__matmul__" else products.matmul(other, tensor)
        return strict(*promoted(tensor, other))

    return operator


class _NumpyMember:
    """A method or property that tensors have only while NumPy's behaviour is on."""

    def __init__(self, name: str, member: Method | property) -> None:
        self._name, self._member = name, member

    def __get__(self, tensor: Tensor | None, owner: type) -> object:
        if not switches.numpy_methods:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")
        return self._member.__get__(tensor, owner)


def _reshape(tensor: Tensor, *newshape: TensorLike, order: str = "C") -> Tensor:
    return shaping.reshape(tensor, newshape[0] if len(newshape) == 1 else newshape, order)


def _transpose(tensor: Tensor, *order: int, axes: tuple[int, ...] | None = None) -> Tensor:
    return shaping.transpose(tensor, order[0] if len(order) == 1 else order or axes)


def _tolist(tensor: Tensor) -> object:
    if not isinstance(tensor, EagerTensor):
        raise ValueError("Symbolic Tensors do not support the tolist API.")
    return tensor.host_array().tolist()


_MEMBERS: dict[str, Method | property] = {
    "T": property(shaping.transpose),
    "data": property(elementwise.positive),
    "size": property(lambda tensor: shaping.size(tensor) if tensor.shape.is_fully_defined() else None),
    "astype": casting.cast,
    "clip": elementwise.clip,
    "flatten": shaping.flatten,
    "max": reductions.amax,
    "mean": reductions.mean,
    "min": reductions.amin,
    "ravel": shaping.ravel,
    "reshape": _reshape,
    "tolist": _tolist,
    "transpose": _transpose,
    "__pos__": elementwise.positive,
    "__round__": elementwise.around,
}


@functools.cache
def _extend_tensors() -> None:
    """Done on first use, so that other programs' operators pay for no switch."""
    for name, strict in operators.OPERATORS.items():
        is_unary = name in ("__neg__", "__abs__", "__invert__")
        setattr(TensorOperators, name, strict if is_unary else _promoting(name, strict))
    for name, member in _MEMBERS.items():
        setattr(Tensor, name, _NumpyMember(name, member))
    basic = Tensor.__getitem__
    Tensor.__getitem__ = lambda self, key: (indexing.getitem if switches.numpy_indexing else basic)(self, key)  # type: ignore[method-assign]


def enable_numpy_methods_on_tensor() -> None:
    _extend_tensors()
    switches.assign(numpy_methods=True)


def enable_numpy_style_slicing() -> None:
    _extend_tensors()
    switches.assign(numpy_indexing=True)


def set_dtype_conversion_mode(dtype_conversion_mode: str) -> None:
    if dtype_conversion_mode in ("safe", "all"):
        raise NotImplementedError(
            f"dtype_conversion_mode={dtype_conversion_mode!r} needs weak tensors, which tfcompat lacks. Use 'legacy'."
        )
    if dtype_conversion_mode not in ("off", "legacy"):
        raise ValueError(f"The promotion mode {dtype_conversion_mode!r} does not exist: use 'off' or 'legacy'.")
    _extend_tensors()
    switches.assign(numpy_promotion=dtype_conversion_mode == "legacy")


def experimental_enable_numpy_behavior(prefer_float32: bool = False, dtype_conversion_mode: str = "legacy") -> None:
    """Makes all tensors act more like NumPy's arrays, for the rest of the process.

    Their operators promote dtypes (unless the mode is "off"), arrays can index them, and they gain `T`, `astype`,
    `reshape`, `mean` and a few more. With `prefer_float32`, a Python float counts as a float32.
    """
    set_dtype_conversion_mode(dtype_conversion_mode)
    switches.assign(numpy_methods=True, numpy_indexing=True, prefer_float32=prefer_float32)
