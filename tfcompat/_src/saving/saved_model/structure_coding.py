"""Nests of specs and plain Python values as `StructuredValue` messages, and back."""

from __future__ import annotations

import collections
import functools
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.extension.anonymous import AnonymousExtensionTypeSpec
from tfcompat._src.composites.extension.specs import ExtensionTypeSpec
from tfcompat._src.composites.indexed_slices import IndexedSlicesSpec
from tfcompat._src.composites.sparse_tensor import SparseTensorSpec
from tfcompat._src.composites.tensor_spec import BoundedTensorSpec, TensorSpec
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.data.dataset import DatasetSpec
from tfcompat._src.data.iterators import IteratorSpec
from tfcompat._src.data.optional import OptionalSpec
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow.tensor_array import TensorArraySpec
from tfcompat._src.ops.ragged.spec import RaggedTensorSpec
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, nest, tensor_proto
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.resource import VariableSpec

# The specs that the format numbers.
_BUILT_IN_SPECS: dict[str, type[TypeSpec]] = {
    "SPARSE_TENSOR_SPEC": SparseTensorSpec,
    "INDEXED_SLICES_SPEC": IndexedSlicesSpec,
    "RAGGED_TENSOR_SPEC": RaggedTensorSpec,
    "TENSOR_ARRAY_SPEC": TensorArraySpec,
    "DATA_DATASET_SPEC": DatasetSpec,
    "DATA_ITERATOR_SPEC": IteratorSpec,
    "OPTIONAL_SPEC": OptionalSpec,
    "VARIABLE_SPEC": VariableSpec,
}
_SPEC_KINDS = {spec.__name__: kind for kind, spec in _BUILT_IN_SPECS.items()}
_PLAIN_FIELDS = ((bool, "bool_value"), (int, "int64_value"), (float, "float64_value"), (str, "string_value"))
_codecs: list[Any] = []


class NotEncodableError(Exception):
    """A value that no `StructuredValue` can hold."""


def register_codec(x: Any) -> None:
    """Adds an object with `can_encode`, `do_encode`, `can_decode` and `do_decode`. It is tried first."""
    _codecs.insert(0, x)


def can_encode(nested_structure: object) -> bool:
    try:
        encode_structure(nested_structure)
    except NotEncodableError:
        return False
    return True


def encode_structure(nested_structure: object) -> messages.StructuredValue:
    """A nest of specs and plain values as a message; NotEncodableError if it holds anything else."""
    value, stored = nested_structure, messages.StructuredValue
    for codec in _codecs:
        if codec.can_encode(value):
            return codec.do_encode(value, encode_structure)
    for kind, field in _PLAIN_FIELDS:
        if isinstance(value, kind) and (not isinstance(value, int) or -(2**63) <= value < 2**63):
            return stored(**{field: value})
    if value is None:
        return stored(none_value={})
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        pairs = [{"key": key, "value": encode_structure(item)} for key, item in zip(value._fields, value)]
        return stored(named_tuple_value={"name": value.__class__.__name__, "values": pairs})
    if isinstance(value, list | tuple):
        field = "list_value" if isinstance(value, list) else "tuple_value"
        return stored(**{field: {"values": [encode_structure(item) for item in value]}})
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return stored(dict_value={"fields": {key: encode_structure(item) for key, item in value.items()}})
    return stored(**_tensor_fields(value))


def _tensor_fields(value: object) -> dict[str, Any]:
    if isinstance(value, TensorShape):
        return {"tensor_shape_value": value.as_proto()}
    if isinstance(value, dtypes.DType):
        return {"tensor_dtype_value": value.as_datatype_enum}
    if isinstance(value, TensorSpec):
        spec = {"name": value.name, "shape": value.shape.as_proto(), "dtype": value.dtype.as_datatype_enum}
        if not isinstance(value, BoundedTensorSpec):
            return {"tensor_spec_value": spec}
        bounds = {name: tensor_proto.make_tensor_proto(getattr(value, name)) for name in ("minimum", "maximum")}
        return {"bounded_tensor_spec_value": spec | bounds}
    if isinstance(value, TypeSpec):
        return {"type_spec_value": _spec_fields(value)}
    if isinstance(value, np.ndarray):
        return {"numpy_value": tensor_proto.make_tensor_proto(value)}
    if isinstance(value, Tensor) and value.dtype.is_numpy_compatible and (known := constant_value(value)) is not None:
        return {"tensor_value": tensor_proto.make_tensor_proto(known, value.dtype)}
    raise NotEncodableError(f"No encoder for object {value!r} of type {type(value)}.")


def _spec_fields(spec: TypeSpec) -> dict[str, Any]:
    name = type(spec).__name__
    kind = _SPEC_KINDS.get(name) if type(spec).__module__.partition(".")[0] == "tfcompat" else None
    if kind is None:
        kind = "EXTENSION_TYPE_SPEC" if isinstance(spec, ExtensionTypeSpec) else "REGISTERED_TYPE_SPEC"
        try:
            name = type_spec.get_name(type(spec))
        except ValueError as error:
            advice = " Give the ExtensionType a `__name__`." if isinstance(spec, ExtensionTypeSpec) else ""
            raise NotEncodableError(f"No encoder for {spec!r}: {error}{advice}") from None
    return {
        "type_spec_class": kind,
        "type_spec_class_name": name,
        "type_state": encode_structure(spec._serialize()),
        "num_flat_components": len(nest.flatten(spec._component_specs, expand_composites=True)),
    }


@functools.cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> type:
    return collections.namedtuple(name, fields)


def decode_proto(proto: messages.StructuredValue) -> Any:
    """The nest of specs and plain values that a message holds."""
    for codec in _codecs:
        if codec.can_decode(proto):
            return codec.do_decode(proto, decode_proto)
    if (field := proto.WhichOneof("kind")) is None:
        raise NotEncodableError("No decoder for an empty StructuredValue.")
    value = getattr(proto, field)
    match field:
        case "none_value":
            return None
        case "list_value" | "tuple_value":
            return (list if field == "list_value" else tuple)(map(decode_proto, value.values))
        case "dict_value":
            return {key: decode_proto(value.fields[key]) for key in sorted(value.fields)}
        case "named_tuple_value":
            kind = _named_tuple(value.name, tuple(pair.key for pair in value.values))
            return kind(*(decode_proto(pair.value) for pair in value.values))
        case "tensor_shape_value":
            return TensorShape(value)
        case "tensor_dtype_value":
            return dtypes.as_dtype(value)
        case "tensor_spec_value":
            return TensorSpec(TensorShape(value.shape), dtypes.as_dtype(value.dtype), value.name or None)
        case "bounded_tensor_spec_value":
            low, high = tensor_proto.make_ndarray(value.minimum), tensor_proto.make_ndarray(value.maximum)
            shape, dtype = TensorShape(value.shape), dtypes.as_dtype(value.dtype)
            return BoundedTensorSpec(shape, dtype, low, high, value.name or None)
        case "type_spec_value":
            return _spec_class(value)._deserialize(decode_proto(value.type_state))
        case "numpy_value":
            return tensor_proto.make_ndarray(value)
        case "tensor_value":
            return convert(tensor_proto.make_ndarray(value), dtypes.as_dtype(value.dtype))
    return value


def _spec_class(proto: messages.TypeSpecProto) -> type[TypeSpec]:
    kinds = {number: name for name, number in messages.TypeSpecProto.TypeSpecClass.items()}
    kind = kinds.get(proto.type_spec_class)
    if kind in _BUILT_IN_SPECS:
        return _BUILT_IN_SPECS[kind]
    if kind in ("REGISTERED_TYPE_SPEC", "EXTENSION_TYPE_SPEC"):
        if proto.type_spec_class_name.startswith("tf.linalg."):
            from tfcompat._src import linear_operators  # noqa: F401 - registers their specs
        try:
            return type_spec.lookup(proto.type_spec_class_name)
        except ValueError:
            message = f"The type '{proto.type_spec_class_name}' has not been registered: import what defines it first."
            if kind == "REGISTERED_TYPE_SPEC":
                raise ValueError(message) from None
            warnings.warn(f"{message} Falling back to using AnonymousExtensionTypeSpec instead.", stacklevel=2)
            return AnonymousExtensionTypeSpec
    raise ValueError(f"The type '{proto.type_spec_class_name}' is not supported by this version of tfcompat.")
