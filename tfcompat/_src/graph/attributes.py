"""Attribute values and op signatures as messages."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph.signature import REQUIRED, attr_text
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, tensor_proto
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.registry import Op

_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_LIST_FIELDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")
_KINDS_BY_TYPE = {bool: "bool", int: "int", float: "float", str: "string", bytes: "string", dtypes.DType: "type"}


def fill_shape(proto: Message, dims: Dims) -> None:
    proto.SetInParent()
    if dims is None:
        proto.unknown_rank = True
    for size in dims or ():
        proto.dim.add(size=-1 if size is None else size)


def dims_of(proto: Message) -> Dims:
    return None if proto.unknown_rank else tuple(None if dim.size < 0 else dim.size for dim in proto.dim)


def fill(
    proto: Message, kind: str, value: Any, function_name: Callable[[Any], str], dtype: DType | None = None
) -> None:
    """Puts a value into an `AttrValue`. `dtype` is a tensor's, if the array does not tell it."""
    is_list = kind.startswith("list(")
    kind = kind[5:-1] if is_list else kind
    field = _FIELDS.get(kind, kind)
    if is_list:
        proto.list.SetInParent()
    for item in value if is_list else (value,):
        if kind in ("shape", "tensor", "func"):
            message = getattr(proto.list, field).add() if is_list else getattr(proto, field)
            if kind == "shape":
                fill_shape(message, item)
            elif kind == "func":
                message.name = function_name(item)
            else:
                tensor_proto.to_proto(item, dtype or dtypes.as_dtype(np.asarray(item).dtype), into=message)
            continue
        item = item.as_datatype_enum if kind == "type" else attr_text(item) if isinstance(item, str) else item
        if is_list:
            getattr(proto.list, field).append(item)
        else:
            setattr(proto, field, item)


def fill_untyped(proto: Message, value: Any) -> None:
    """Like `fill`, for a private attribute, which has no declared kind."""
    if isinstance(value, messages.AttrValue):
        proto.CopyFrom(value)
        return
    is_list = isinstance(value, list | tuple)
    items = list(value) if is_list else [value]
    kind = _KINDS_BY_TYPE.get(type(items[0]), "shape") if items else "int"
    if isinstance(next(iter(items), None), np.ndarray):
        kind = "tensor"
    elif kind == "shape":
        items = [TensorShape(item).static for item in items]
    fill(proto, f"list({kind})" if is_list else kind, items if is_list else items[0], str)


def attr_from_proto(proto: Message) -> Any:
    """The Python value of an `AttrValue`. Shapes are TensorShapes, and functions stay messages."""
    field = proto.WhichOneof("value")
    if field is None or field == "list":
        return [_plain(name, item) for name in _LIST_FIELDS for item in getattr(proto.list, name)]
    return _plain(field, getattr(proto, field))


def _plain(field: str, value: Any) -> Any:
    if field == "type":
        return dtypes.as_dtype(value)
    if field == "shape":
        return TensorShape.of(dims_of(value))
    return tensor_proto.from_proto(value) if field == "tensor" else value


def op_to_proto(op: Op) -> Message:
    """The `OpDef` of a registered op."""
    proto = messages.OpDef(name=op.name, is_stateful=op.is_stateful)
    for args, listed in ((op.inputs, proto.input_arg), (op.outputs, proto.output_arg)):
        for arg in args:
            listed.add(
                name=arg.name,
                type=arg.dtype and arg.dtype.as_datatype_enum,
                number_attr=arg.number_attr,
                is_ref=arg.is_ref,
                **{"type_list_attr" if arg.is_type_list else "type_attr": arg.type_attr},
            )
    for attr in op.attrs.values():
        listed = proto.attr.add(name=attr.name, type=attr.kind)
        if attr.default is not REQUIRED and (attr.default is not None or attr.kind == "shape"):
            fill(listed.default_value, attr.kind, attr.default, str)
        if attr.allowed is not None:
            fill(listed.allowed_values, f"list({attr.kind})", attr.allowed, str)
    return proto
