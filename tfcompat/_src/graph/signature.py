"""Parses the signature strings of op definitions, and normalises attribute values."""

import ast
import dataclasses
import operator
import re
from collections.abc import Callable
from typing import Any, SupportsFloat, SupportsIndex, cast

import numpy as np

from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape

REQUIRED: Any = object()
# TensorFlow's sparse ops apply a repeated index once for each time that it occurs, and its optimizers put a Unique
# before them, whose shape XLA cannot know. With this attribute, which is ours, the op itself sums the repeats.
SUM_DUPLICATES = "_sum_duplicates"

_FLOAT = "bfloat16 float16 float32 float64"
_SIGNED = "int8 int16 int32 int64"
_INTEGER = f"{_SIGNED} uint8 uint16 uint32 uint64"
_COMPLEX = "complex64 complex128"
_DTYPE_GROUPS = {
    "floating": _FLOAT,
    "signed": _SIGNED,
    "integer": _INTEGER,
    "complex": _COMPLEX,
    "index": "int32 int64",
    "inexact": f"{_FLOAT} {_COMPLEX}",
    "real": f"{_FLOAT} {_INTEGER}",
    "numeric": f"{_FLOAT} {_INTEGER} {_COMPLEX}",
    "quantized": "qint8 quint8 qint16 quint16 qint32",
}
_KINDS_BY_ANNOTATION = {"str": "string", "DType": "type", "Dims": "shape", "Array": "tensor", "FuncGraph": "func"}


@dataclasses.dataclass(frozen=True, slots=True)
class Arg:
    """An input or output: `x: T`, `x: int32`, `x: N * T`, `x: Ref(T)`, or `x: Tlist` for a list(type) attribute."""

    name: str
    dtype: DType | None
    type_attr: str | None
    number_attr: str | None
    is_type_list: bool
    is_ref: bool

    @property
    def is_list(self) -> bool:
        return self.is_type_list or self.number_attr is not None


@dataclasses.dataclass(frozen=True, slots=True)
class Attr:
    """`kind` is TensorFlow's: type, int, float, bool, string, shape, tensor, func, or list(...) of one."""

    name: str
    kind: str
    default: Any = REQUIRED
    allowed: tuple[Any, ...] | None = None

    def normalise(self, value: object) -> Any:
        """`value` as kernels get it: lists become tuples, shapes dims, bytes text."""
        try:
            if not self.kind.startswith("list("):
                return _NORMALISERS[self.kind](value)
            if isinstance(value, (str, bytes)):
                raise TypeError
            return tuple(map(_NORMALISERS[self.kind[5:-1]], value))  # type: ignore[call-overload]
        except TypeError:
            expected = "DataType" if self.kind == "type" else self.kind
            raise TypeError(f"Expected {expected} for argument '{self.name}' not {value!r}.") from None


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if not isinstance(value, str):
        raise TypeError
    return str.__str__(value)


def _flag(value: object) -> bool:
    if not isinstance(value, (int, np.bool_, np.integer)):
        raise TypeError
    return bool(value)


def _number(value: SupportsFloat | str | bytes) -> float:
    if isinstance(value, (str, bytes)):
        raise TypeError
    return float(value)


def _integer(value: SupportsIndex | float) -> int:
    return (
        int(value)
        if isinstance(value, (float, np.floating)) and value == int(value)
        else operator.index(cast(SupportsIndex, value))
    )


_NORMALISERS: dict[str, Callable[[Any], Any]] = {
    "type": lambda value: dtypes.as_dtype(value).base_dtype,
    "int": _integer,
    "float": _number,
    "bool": _flag,
    "string": _text,
    "shape": lambda value: TensorShape(value).static,
    "tensor": lambda value: value,
    "func": lambda value: getattr(value, "graph", value),
}


def attr_text(value: str) -> bytes:
    """The bytes of a string attribute."""
    return value.encode("utf-8", "surrogateescape")


def parse_attrs(text: str) -> dict[str, Attr]:
    """Reads `T: floating|int32; Tidx: index = int32; padding: 'SAME'|'VALID'; use_locking: bool = False`."""
    attrs = {}
    for entry in filter(None, map(str.strip, text.split(";"))):
        name, _, rest = entry.partition(":")
        kind, has_default, default = (part.strip() for part in rest.partition("="))
        allowed: tuple[Any, ...] | None = None
        if kind.startswith("'"):
            kind, allowed = "string", tuple(map(ast.literal_eval, kind.split("|")))
        elif kind not in _NORMALISERS and not kind.startswith("list("):
            names = " ".join(_DTYPE_GROUPS.get(word, word) for word in kind.replace(" ", "").split("|"))
            kind, allowed = "type", tuple(map(dtypes.as_dtype, names.split()))
        attr = Attr(name.strip(), kind, REQUIRED, allowed)
        if has_default:
            attr = with_default(attr, default if kind == "type" else ast.literal_eval(default))
        attrs[attr.name] = attr
    return attrs


def with_default(attr: Attr, default: object) -> Attr:
    return Attr(attr.name, attr.kind, attr.normalise(default), attr.allowed)


def kind_of_annotation(annotation: Any) -> str:
    """The attribute kind of a kernel's keyword parameter: bool, int, float, str, DType, Dims, Sequence[...]."""
    if marks := getattr(annotation, "__metadata__", None):
        return marks[0]
    text = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    if text in ("Sequence", "tuple"):
        return f"list({kind_of_annotation(annotation.__args__[0])})"
    if listed := re.fullmatch(r"(?:Sequence|tuple)\[(\w+)(?:, \.\.\.)?\]", text):
        return f"list({kind_of_annotation(listed[1])})"
    kind = _KINDS_BY_ANNOTATION.get(text, text)
    if kind not in _NORMALISERS:
        raise TypeError(f"No attribute kind for the annotation {annotation!r}; declare it in `attrs`.")
    return kind


def parse_args(text: str, attrs: dict[str, Attr]) -> tuple[Arg, ...]:
    """Reads `values: N * T, axis: Tidx`, adding to `attrs` the ones it names that are not declared."""
    args = []
    for entry in filter(None, map(str.strip, text.split(","))):
        name, _, kind = (part.strip() for part in entry.partition(":"))
        is_ref = kind.startswith("Ref(")
        count, _, kind = (part.strip() for part in (kind[4:-1] if is_ref else kind).rpartition("*"))
        if count:
            attrs.setdefault(count, Attr(count, "int"))
        fixed = None if kind in attrs else getattr(dtypes, kind, None)
        if isinstance(fixed, DType):
            args.append(Arg(name, fixed, None, count or None, False, is_ref))
        else:
            attr = attrs.setdefault(kind, Attr(kind, "type"))
            args.append(Arg(name, None, kind, count or None, attr.kind == "list(type)", is_ref))
    return tuple(args)
