"""Turns Python and NumPy values into arrays by TensorFlow's rules for dtypes."""

from typing import Any, NoReturn

import numpy as np

from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import Dimension, TensorShape

_INT32 = range(-(2**31), 2**31)
_PLAIN = {bool: "b", int: "i", float: "f", complex: "c", str: "s", bytes: "s"}
_DEFAULTS = {"b": dtypes.bool_, "i": dtypes.int32, "f": dtypes.float32, "c": dtypes.complex128, "s": dtypes.string}
_MAX_RANK = 64


class HoldsTensors(Exception):
    """A nested list has tensors or variables in it, so it is packed by ops instead."""


def _kind(dtype: DType) -> str:
    if dtype.is_floating:
        return "f"
    return {"bool": "b", "string": "s"}.get(dtype.name, "c" if dtype.is_complex else "i")


def _refuse(value: object, dtype: DType, eager: bool) -> TypeError:
    if eager:
        return TypeError(f"Cannot convert {value!r} to EagerTensor of dtype {dtype.name}")
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    return TypeError(f"Expected {dtype.name}, but got {value!r} of type '{type(value).__name__}'.")


def _bytes_array(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    result = np.empty(values.size, object)
    for position, item in enumerate(values.ravel().tolist()):
        if not isinstance(item, (str, bytes, bytearray)):
            raise TypeError(f"Expected binary or unicode string, got {item!r}")
        result[position] = item.encode() if isinstance(item, str) else bytes(item)
    return result.reshape(values.shape)


def copied(array: np.ndarray[Any, Any], dtype: np.dtype | type) -> np.ndarray[Any, Any]:
    """A large copy starts at a multiple of 64 bytes, so that XLA's CPU programs read it in place at every call."""
    if array.nbytes < 2**16:
        return array.astype(dtype, order="C")
    size = array.size * np.dtype(dtype).itemsize
    block = np.empty(size + 64, np.uint8)
    result = block[-block.ctypes.data % 64 :][:size].view(dtype).reshape(array.shape)
    if array.ndim == 2 and array.shape[1] <= 4 and not array.flags.c_contiguous:
        for column in range(array.shape[1]):  # transposed coordinates: NumPy would loop over each tiny row
            result[:, column] = array[:, column]
    else:
        result[...] = array
    return result


def _from_array(value: object, dtype: DType | None, eager: bool) -> tuple[np.ndarray[Any, Any], DType]:
    array = np.asarray(value)
    if array.dtype.kind == "O" and array.size and not isinstance(array.flat[0], (str, bytes)):
        return to_array(array.tolist(), dtype, eager) if array.ndim else _unsupported(array[()], eager)
    if array.dtype.kind in "OSUT":
        if dtype not in (None, dtypes.string) and array.size:
            raise _refuse(value, dtype, eager)
        if dtype in (None, dtypes.string):
            return _bytes_array(array), dtypes.string
    own = dtypes.BY_NUMPY.get(array.dtype) or dtypes.as_dtype(array.dtype.newbyteorder("="))
    if dtype is None or dtype is own:
        return copied(array, own.numpy), own
    if array.size and dtype is dtypes.string:
        raise _refuse(value, dtype, eager)
    with np.errstate(all="ignore"):
        return (array.real if own.is_complex and not dtype.is_complex else array).astype(dtype.numpy, order="C"), dtype


def _unsupported(item: object, eager: bool) -> NoReturn:
    if item is None and not eager:
        raise ValueError("None values not supported.")
    if eager:
        raise ValueError(f"Attempt to convert a value ({item!r}) with an unsupported type ({type(item)}) to a Tensor.")
    raise TypeError(f"Failed to convert elements of {item!r} to Tensor. Consider casting elements to a supported type.")


def _survey(value: Any, found: dict[Any, None], eager: bool, depth: int = 0) -> object:
    """Notes the kinds and NumPy dtypes of the leaves, and returns `value` as nested lists of numbers or text."""
    if type(value) in _PLAIN:
        found[_PLAIN[type(value)]] = None
        return value
    if isinstance(value, (np.ndarray, np.generic)):
        if value.dtype.kind in "OSUT":
            return _survey(value.tolist(), found, eager, depth + 1) if depth < _MAX_RANK else _unsupported(value, eager)
        # Inside a list these count as Python's numbers: integers when eager, 64-bit types in a graph.
        is_plain = value.dtype.kind in "iuc" if eager else value.dtype.name in ("int64", "float64")
        own = dtypes.as_dtype(value.dtype)
        found[_kind(own) if is_plain else own] = None
        return value
    if isinstance(value, (Dimension, TensorShape)):
        known = value.value if isinstance(value, Dimension) else value.static
        if known is None or (isinstance(known, tuple) and None in known):
            raise ValueError(f"Cannot convert a partially known {type(value).__name__} {value} to a Tensor.")
        found["i"] = None
        return known
    if isinstance(getattr(value, "dtype", None), DType) or hasattr(value, "_should_act_as_resource_variable"):
        raise HoldsTensors
    for plain in _PLAIN:
        if isinstance(value, plain):
            return _survey(plain(value) if plain is not str else str.__str__(value), found, eager)
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__") or isinstance(value, memoryview):
        return _survey(np.asarray(value), found, eager, depth)
    if isinstance(value, (dict, set)) or not (hasattr(value, "__len__") and hasattr(value, "__getitem__")):
        return _unsupported(value, eager)
    if depth >= _MAX_RANK:
        raise ValueError(f"Can't convert a Python sequence nested more than {_MAX_RANK} deep to Tensor.")
    types = set(map(type, value))
    if types <= _PLAIN.keys():
        found.update(dict.fromkeys(_PLAIN[each] for each in types))
        return value if type(value) in (list, tuple) else list(value)
    return [_survey(item, found, eager, depth + 1) for item in value]


def _from_sequence(value: object, dtype: DType | None, eager: bool) -> tuple[np.ndarray[Any, Any], DType]:
    found: dict[Any, None] = {}
    nested = _survey(value, found, eager)
    typed = [each for each in found if isinstance(each, DType)]
    kinds = {each if isinstance(each, str) else _kind(each) for each in found}
    if len(kinds) > 1 and "s" in kinds:
        if eager:
            raise ValueError("Can't convert Python sequence with mixed types to Tensor.")
        raise TypeError(f"Failed to convert elements of {value!r} to Tensor: it has mixed types.")
    kind = max(kinds, key="bifcs".index, default="f")
    try:
        array = np.array(nested, object if kind == "s" else None)
        if kind == "s" and any(isinstance(item, (list, tuple)) for item in array.flat):
            raise ValueError
    except ValueError:
        message = "Can't convert non-rectangular Python sequence to Tensor."
        raise ValueError(
            message if eager else f"{message} It is setting an array element with a sequence: inhomogeneous shape."
        ) from None
    if dtype is None:
        matching = [each.numpy for each in typed if _kind(each) == kind]
        dtype = dtypes.as_dtype(matching[0] if eager else np.result_type(*matching)) if matching else _DEFAULTS[kind]
        if dtype is dtypes.int32 and array.size and not (int(array.min()) in _INT32 and int(array.max()) in _INT32):
            dtype = dtypes.int64
            if int(array.max()) >= 2**63 or int(array.min()) < -(2**63):
                raise ValueError("Can't convert Python sequence with out-of-range integer to Tensor.")
    elif array.size and _kind(dtype) not in _targets(kind, eager):
        raise _refuse(value, dtype, eager)
    if dtype is dtypes.string:
        return _bytes_array(array), dtype
    if kind == "i" and array.dtype.kind in "fO" and dtype.is_integer:
        return np.array(nested, dtype.numpy), dtype  # beyond int64: NumPy fell back on floats
    with np.errstate(all="ignore"):
        return array.astype(dtype.numpy), dtype


def _targets(kind: str, eager: bool) -> str:
    """The kinds of dtype that a Python value may be given."""
    return {"b": "bifc", "i": "bifc" if eager else "ifc", "f": "fc"}.get(kind, kind)


def to_array(value: Any, dtype: DType | None, eager: bool) -> tuple[np.ndarray[Any, Any], DType]:
    """A new array and its dtype. Errors are worded as TensorFlow words them in that mode."""
    kind = type(value)
    if kind is float and (dtype is None or dtype is dtypes.float32) and -1e38 < value < 1e38:
        return np.array(value, np.float32), dtypes.float32
    if kind is int and (dtype is None or dtype is dtypes.int32) and value in _INT32:
        return np.array(value, np.int32), dtypes.int32
    if kind is list and (dtype is None or dtype is dtypes.int32) and 0 < len(value) < 9:
        if all(type(item) is int and item in _INT32 for item in value):
            return np.array(value, np.int32), dtypes.int32
    if (hasattr(value, "__array__") or hasattr(value, "__array_interface__")) and not isinstance(value, (str, bytes)):
        return _from_array(value, dtype, eager)
    return _from_sequence(value, dtype, eager)
