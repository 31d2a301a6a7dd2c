"""Element types of tensors."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

_REF_OFFSET = 100  # a reference type's enum is its base type's plus this

BY_ENUM: dict[int, DType] = {}
BY_NAME: dict[str, DType] = {}
BY_NUMPY: dict[np.dtype, DType] = {}


class DType:
    """The type of a tensor's elements. There is one object for each type, so `is` compares them."""

    name: str
    as_datatype_enum: int
    numpy: np.dtype  # how values are stored: object for strings and handles, a plain integer for quantized types
    as_numpy_dtype: Any
    base_dtype: DType
    real_dtype: DType
    size: int
    is_ref: builtins.bool
    is_bool: builtins.bool
    is_floating: builtins.bool
    is_complex: builtins.bool
    is_integer: builtins.bool
    is_unsigned: builtins.bool
    is_quantized: builtins.bool
    is_numeric: builtins.bool
    is_numpy_compatible: builtins.bool

    def __new__(cls, type_enum: int | DType) -> DType:
        if isinstance(type_enum, DType):
            return type_enum
        if not isinstance(type_enum, int | np.integer) or type_enum not in BY_ENUM:
            raise TypeError(f"{type_enum!r} is not a valid DataType enum value.")
        return BY_ENUM[int(type_enum)]

    @property
    def _type_enum(self) -> int:
        return self.as_datatype_enum

    @property
    def _is_ref_dtype(self) -> builtins.bool:
        return self.is_ref

    @property
    def _as_ref(self) -> DType:
        return BY_ENUM[self.base_dtype.as_datatype_enum + _REF_OFFSET]

    def _range(self, which: str) -> ml_dtypes.finfo | ml_dtypes.iinfo:
        if self.is_floating:
            return ml_dtypes.finfo(self.numpy)
        if self.is_integer:
            return ml_dtypes.iinfo(self.numpy)
        raise TypeError(f"Cannot find {which} value of {self}: it is not a plain real number type.")

    @property
    def min(self) -> float:
        return self._range("minimum").min

    @property
    def max(self) -> float:
        return self._range("maximum").max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The range of image intensities in this type."""
        if self.is_bool:
            return 0, True
        if self.is_floating:
            return 0, 1
        if self.is_integer:
            return 0, self.max
        raise ValueError(f"{self} does not have defined limits.")

    def is_compatible_with(self, other: DTypeLike) -> builtins.bool:
        """Whether `other` converts to this type: it is this type, or a reference to it."""
        other = as_dtype(other)
        return other is self or other.base_dtype is self

    def is_subtype_of(self, other: object) -> builtins.bool:
        return self == other

    def most_specific_common_supertype(self, types: Iterable[object]) -> DType | None:
        return self if all(self == other for other in types) else None

    def __eq__(self, other: object) -> builtins.bool:
        if type(other) is DType:
            return self is other
        try:
            return other is not None and self is as_dtype(other)  # type: ignore[arg-type]
        except TypeError:
            return False

    def __ne__(self, other: object) -> builtins.bool:
        return self is not other if type(other) is DType else not self == other

    def __hash__(self) -> int:
        """That of its number, which it equals: converters look types up in tables that are keyed by number."""
        return self.as_datatype_enum

    def __int__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, tuple[str]]:
        return as_dtype, (self.name,)

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"

    def __repr__(self) -> str:
        return f"tf.{self.name}"


def _define(name: str, enum: int, kind: str, storage: type, real: DType | None = None) -> DType:
    """Makes a type and its reference type. Kinds are NumPy's, with q for quantized, s for string, h for handles."""
    stored = np.dtype(storage)
    base, ref = object.__new__(DType), object.__new__(DType)
    for dtype in (base, ref):
        dtype.is_ref = dtype is ref
        dtype.name = f"{name}_ref" if dtype.is_ref else name
        dtype.as_datatype_enum = enum + _REF_OFFSET * dtype.is_ref
        dtype.numpy = stored
        dtype.as_numpy_dtype = np.dtype([(name, stored)]) if kind == "q" else object if kind in "sh" else stored.type
        dtype.base_dtype = base
        dtype.real_dtype = real or dtype
        dtype.size = 0 if kind in "sh" else stored.itemsize
        dtype.is_bool = kind == "b"
        dtype.is_floating = kind == "f"
        dtype.is_complex = kind == "c"
        dtype.is_integer = kind in "iu"
        dtype.is_unsigned = kind == "u"
        dtype.is_quantized = kind == "q"
        dtype.is_numeric = kind in "fciuq"
        dtype.is_numpy_compatible = kind != "h"
        BY_ENUM[dtype.as_datatype_enum] = BY_NAME[dtype.name] = dtype
    if kind != "h":
        BY_NUMPY[np.dtype(base.as_numpy_dtype)] = base
    return base


float32 = _define("float32", 1, "f", np.float32)
float64 = double = _define("float64", 2, "f", np.float64)
int32 = _define("int32", 3, "i", np.int32)
uint8 = _define("uint8", 4, "u", np.uint8)
int16 = _define("int16", 5, "i", np.int16)
int8 = _define("int8", 6, "i", np.int8)
string = _define("string", 7, "s", object)
complex64 = _define("complex64", 8, "c", np.complex64, float32)
int64 = _define("int64", 9, "i", np.int64)
bool = bool_ = _define("bool", 10, "b", np.bool_)
qint8 = _define("qint8", 11, "q", np.int8)
quint8 = _define("quint8", 12, "q", np.uint8)
qint32 = _define("qint32", 13, "q", np.int32)
bfloat16 = _define("bfloat16", 14, "f", ml_dtypes.bfloat16)
qint16 = _define("qint16", 15, "q", np.int16)
quint16 = _define("quint16", 16, "q", np.uint16)
uint16 = _define("uint16", 17, "u", np.uint16)
complex128 = _define("complex128", 18, "c", np.complex128, float64)
float16 = half = _define("float16", 19, "f", np.float16)
resource = _define("resource", 20, "h", object)
variant = _define("variant", 21, "h", object)
uint32 = _define("uint32", 22, "u", np.uint32)
uint64 = _define("uint64", 23, "u", np.uint64)
float8_e5m2 = _define("float8_e5m2", 24, "f", ml_dtypes.float8_e5m2)
float8_e4m3fn = _define("float8_e4m3fn", 25, "f", ml_dtypes.float8_e4m3fn)
float8_e4m3fnuz = _define("float8_e4m3fnuz", 26, "f", ml_dtypes.float8_e4m3fnuz)
float8_e4m3b11fnuz = _define("float8_e4m3b11fnuz", 27, "f", ml_dtypes.float8_e4m3b11fnuz)
float8_e5m2fnuz = _define("float8_e5m2fnuz", 28, "f", ml_dtypes.float8_e5m2fnuz)
int4 = _define("int4", 29, "i", ml_dtypes.int4)
uint4 = _define("uint4", 30, "u", ml_dtypes.uint4)
int2 = _define("int2", 31, "i", ml_dtypes.int2)
uint2 = _define("uint2", 32, "u", ml_dtypes.uint2)
float4_e2m1fn = _define("float4_e2m1fn", 33, "f", ml_dtypes.float4_e2m1fn)

BY_NAME.update(half=float16, half_ref=float16._as_ref, float=float32, float_ref=float32._as_ref)
BY_NAME.update(double=float64, double_ref=float64._as_ref)

QUANTIZED_DTYPES = frozenset(dtype for dtype in BY_ENUM.values() if dtype.is_quantized)
TF_VALUE_DTYPES = tuple(BY_ENUM.values())
np_resource = np.dtype([("resource", np.ubyte)])

_BY_PYTHON_TYPE = {float: float32, builtins.bool: bool_, object: string}


def __getattr__(name: str) -> DType:
    """The reference types: `float32_ref` and so on."""
    if name.endswith("_ref") and name in BY_NAME:
        return BY_NAME[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _from_numpy(dtype: np.dtype) -> DType | None:
    if dtype.kind in "SUT":
        return string
    return BY_NUMPY.get(dtype if dtype.isnative else dtype.newbyteorder("="))


DTypeLike: TypeAlias = DType | np.dtype | str | type | int


def as_dtype(type_value: DTypeLike) -> DType:
    """The DType for a DType, a name, a DataType enum value, or a NumPy or Python type."""
    if type(type_value) is DType:
        return type_value
    found: DType | None = None
    if isinstance(type_value, np.dtype):
        found = _from_numpy(type_value)
    elif isinstance(type_value, str):
        found = BY_NAME.get(type_value)
    elif isinstance(type_value, bytes):
        found = BY_NAME.get(type_value.decode("latin-1"))
    elif isinstance(type_value, int):
        found = BY_ENUM.get(type_value)
    elif isinstance(type_value, type) and type_value in _BY_PYTHON_TYPE:
        found = _BY_PYTHON_TYPE[type_value]
    elif isinstance(type_value, type) and issubclass(type_value, np.generic):
        found = _from_numpy(np.dtype(type_value))
    elif isinstance(own := getattr(type_value, "dtype", None), np.dtype):
        found = _from_numpy(own)
    if found is None:
        raise TypeError(f"Cannot convert the argument `type_value`: {type_value!r} to a TensorFlow DType.")
    return found
