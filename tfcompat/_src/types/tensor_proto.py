"""Arrays to and from `TensorProto`."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Shape
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import Dimension, ShapeLike, TensorShape
from tfcompat._src.util.text import as_bytes

if TYPE_CHECKING:
    from google.protobuf.message import Message

MAX_PROTO_BYTES = 2**31

# The typed field for each element type, and the type of the numbers in it. Other integers use int_val.
_FIELDS: dict[DType, tuple[str, Any]] = {
    dtypes.float32: ("float_val", np.float32),
    dtypes.float64: ("double_val", np.float64),
    dtypes.complex64: ("scomplex_val", np.float32),
    dtypes.complex128: ("dcomplex_val", np.float64),
    dtypes.float16: ("half_val", np.uint16),
    dtypes.bfloat16: ("half_val", np.uint16),
    dtypes.int64: ("int64_val", np.int64),
    dtypes.uint32: ("uint32_val", np.uint32),
    dtypes.uint64: ("uint64_val", np.uint64),
    dtypes.bool: ("bool_val", np.bool_),
}
_NEVER_PACKED = ("string", "bool", "complex64", "complex128", "int4", "uint4", "int2", "uint2")
_VALUES_PER_STEP = 1 << 20


def append_values(proto: Message, values: np.ndarray, dtype: DType) -> None:
    """Adds the elements to the proto's typed field."""
    flat = np.ascontiguousarray(values).reshape(-1)
    if dtype is dtypes.string:
        proto.string_val.extend(as_bytes(value) for value in flat)
    elif dtype.is_floating and dtype.size == 1:
        proto.float8_val += flat.tobytes()
    else:
        field, stored = _FIELDS.get(dtype, ("int_val", None))
        flat = flat.astype(np.int32) if stored is None else flat.view(stored)
        for start in range(0, flat.size, _VALUES_PER_STEP):
            getattr(proto, field).extend(flat[start : start + _VALUES_PER_STEP].tolist())


def stored_values(proto: Message, dtype: DType) -> np.ndarray:
    """The elements that the proto spells out, as a vector; it may hold fewer than its shape has."""
    if dtype is dtypes.string:
        return np.fromiter(proto.string_val, object, len(proto.string_val))
    if not dtype.is_numpy_compatible:
        raise TypeError(f"Unsupported tensor type: {dtype.name} has no NumPy form.")
    content = proto.tensor_content or (proto.float8_val if dtype.is_floating and dtype.size == 1 else None)
    if content is not None:
        return np.frombuffer(content, dtype.numpy)
    field, stored = _FIELDS.get(dtype, ("int_val", None))
    if stored is None:
        return np.array(proto.int_val, np.int32).astype(dtype.numpy)
    return np.array(getattr(proto, field), np.int32 if field == "half_val" else stored).astype(stored).view(dtype.numpy)


def to_proto(
    array: Array | np.generic, dtype: DType, shape: Shape | None = None, into: Message | None = None
) -> Message:
    """Encodes an array of `dtype`'s storage type. In a larger `shape`, its last element repeats."""
    array = np.asarray(array)
    shape = array.shape if shape is None else shape
    if array.size > 1 and not any(array.strides):
        array = np.asarray(array[(slice(1),) * array.ndim])
    proto = messages.TensorProto() if into is None else into
    proto.dtype = dtype.as_datatype_enum
    proto.tensor_shape.SetInParent()
    for size in shape:
        proto.tensor_shape.dim.add(size=size)
    if array.nbytes >= MAX_PROTO_BYTES:
        raise ValueError("Cannot create a tensor proto whose content is larger than 2GB.")
    if array.size > 1 and array.size == math.prod(shape) and dtype.name not in _NEVER_PACKED:
        proto.tensor_content = array.tobytes()
    else:
        append_values(proto, array, dtype)
    return proto


def from_proto(proto: Message) -> np.ndarray:
    """The proto's value, perhaps read-only: one repeated element takes no memory."""
    dtype = dtypes.as_dtype(proto.dtype).base_dtype
    shape = tuple(dim.size for dim in proto.tensor_shape.dim)
    values, size = stored_values(proto, dtype), math.prod(shape)
    if min(shape, default=0) < 0 or values.size > size or (proto.tensor_content and values.size != size):
        raise ValueError(f"A tensor proto of shape {list(shape)} cannot hold its {values.size} elements.")
    if values.size == size:
        return values.reshape(shape)
    if values.size == 0:
        values = np.array([b""], object) if dtype is dtypes.string else np.zeros(1, dtype.numpy)
    if values.size == 1:
        return np.broadcast_to(values.reshape(()), shape)
    if size * values.itemsize >= MAX_PROTO_BYTES:
        raise ValueError(f"A tensor proto of shape {list(shape)} would expand to more than 2GB.")
    return np.concatenate([values, np.repeat(values[-1:], size - values.size)]).reshape(shape)


def make_ndarray(tensor: Message) -> np.ndarray:
    """A new NumPy array with the value of a `TensorProto`."""
    dtype = dtypes.as_dtype(tensor.dtype)
    array = from_proto(tensor).copy()
    return array.view(dtype.as_numpy_dtype) if dtype.is_quantized else array


def make_tensor_proto(
    values: object,
    dtype: DTypeLike | None = None,
    shape: Iterable[SupportsIndex] | None = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Message:
    """A `TensorProto` for Python or NumPy values."""
    if allow_broadcast and verify_shape:
        raise ValueError("allow_broadcast and verify_shape are not both allowed.")
    if isinstance(values, messages.TensorProto):
        return values
    if values is None:
        raise ValueError("None values not supported.")
    array, dtype = _typed_array(values, None if dtype is None else dtypes.as_dtype(dtype).base_dtype)
    if shape is None:
        return to_proto(array, dtype)
    shape = tuple(int(size) for size in shape)
    size = math.prod(shape)
    if (allow_broadcast and array.size not in (1, size)) or (verify_shape and array.shape != shape):
        raise TypeError(f"Expected Tensor's shape: {shape}, but got {array.shape}.")
    if array.size > size and not (allow_broadcast and array.size == 1):
        raise ValueError(f"Too many elements provided. Takes at most {size}, but got {array.size}.")
    return to_proto(array if size else array.reshape(-1)[:0], dtype, shape)


def _typed_array(values: object, dtype: DType | None) -> tuple[np.ndarray, DType]:
    if hasattr(values, "__array__") or hasattr(values, "__array_interface__"):
        array = np.asarray(values)
        dtype = dtype or dtypes.as_dtype(array.dtype)
        if array.dtype.names:
            array = array.view(array.dtype[0])
    else:
        array, dtype = _from_python(values, dtype)
    if dtype is not dtypes.string:
        return array.astype(dtype.numpy, copy=False), dtype
    if not all(isinstance(element, bytes | str) for element in array.flat):
        raise TypeError(f"Failed to convert elements of {values} to Tensor. Consider casting them to a supported type.")
    return array, dtype


def _from_python(values: object, dtype: DType | None) -> tuple[np.ndarray, DType]:
    if dtype is not None and dtype.is_quantized:
        # A quantized number is written as a tuple of one integer.
        array = np.array(values)
        if array.shape[-1:] != (1,) or not _ends_in_tuples(values):
            raise TypeError(f"Expected {dtype.name}, but got {values!r}: write each value as a 1-tuple.")
        return array[..., 0], dtype
    if dtype is not None:
        _check_kind(values, dtype)
        return np.array(values, dtype.numpy), dtype
    array = np.array(values)
    if array.dtype.kind in "SUO":
        return np.array(values, object), dtypes.string
    if array.dtype == np.float64:
        return array, dtypes.float32
    if array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
        return array, dtypes.int32
    return array, dtypes.as_dtype(array.dtype)


def _ends_in_tuples(values: Any) -> bool:
    return _ends_in_tuples(values[0]) if isinstance(values[0], list | tuple) else isinstance(values, tuple)


def _check_kind(values: object, dtype: DType) -> None:
    if isinstance(values, list | tuple | range):
        for value in values:
            _check_kind(value, dtype)
        return
    allowed: tuple[type, ...] = (numbers.Integral, Dimension)
    if dtype is dtypes.string:
        allowed = (bytes, str)
    elif dtype.is_bool:
        allowed = (bool, np.bool_)
    elif dtype.is_floating or dtype.is_complex:
        allowed = (numbers.Real if dtype.is_floating else numbers.Complex, Dimension, np.generic)
    if not isinstance(values, allowed) and not isinstance(values, np.ndarray | TensorShape):
        raise TypeError(f"Expected {dtype.name}, but got {values!r} of type {type(values).__name__!r}.")


def shape_equals(tensor_proto: Message, shape: ShapeLike) -> bool:
    """Whether the proto's shape is `shape`, a list of sizes or a `TensorShapeProto`."""
    return shape_proto_to_list(tensor_proto.tensor_shape) == TensorShape(shape).as_list()


def shape_proto_to_list(shape: Message) -> list[int]:
    return [dim.size for dim in shape.dim]
