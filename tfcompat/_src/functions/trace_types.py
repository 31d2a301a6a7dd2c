"""The type of an argument or a result, which decides whether a trace can be used again."""

from __future__ import annotations

import collections
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeGuard

import numpy as np

from tfcompat._src.composites.composite import is_composite
from tfcompat._src.composites.tensor_spec import TensorSpec, sanitize_spec_name
from tfcompat._src.composites.type_spec import TraceType, TypeSpec
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.types import nest, nest_containers
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.resource import BaseResourceVariable, VariableSpec

_PLAIN = frozenset({bool, int, float, complex, str, bytes, range, type(None)})


def _equal(first: object, second: object) -> bool:
    if first is second:
        return True
    if is_tensor(first) or is_tensor(second):
        return False
    verdict = first == second
    both_nan = isinstance(first, float) and isinstance(second, float) and first != first and second != second
    return both_nan or (isinstance(verdict, (bool, np.bool_)) and bool(verdict))


class Literal(TraceType):
    """A Python value that the trace was made for. Any equal value fits."""

    __slots__ = ("_hash", "_value")
    _value: Any

    def __init__(self, value: object) -> None:
        self._value = value
        self._hash = 0 if isinstance(value, float) and value != value else hash(value)

    @property
    def value(self) -> object:
        return self._value

    def is_subtype_of(self, other: object) -> bool:
        return bool(self == other)

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Literal | None:
        return self if all(self == other for other in others) else None

    def placeholder_value(self, placeholder_context: object) -> object:
        return self.value

    def cast(self, value: object, cast_context: object) -> object:
        if not _equal(self.value, value):
            raise ValueError(f"Can not cast {value!r} to {self!r}")
        return value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and _equal(self.value, other.value)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Literal[{self.value!r}]"


class WeakLiteral(Literal):
    """An object that a trace must not keep alive."""

    __slots__ = ()

    def __init__(self, value: object) -> None:
        self._value = weakref.ref(value)
        self._hash = id(value) if is_tensor(value) else hash(value)

    @property
    def value(self) -> object:
        value = self._value()
        return self._value if value is None else value


class Structure(TraceType):
    """A list, tuple, mapping, attrs object or custom nest, with the types of its parts in flattening order."""

    __slots__ = ("cls", "keys", "kind", "metadata", "parts")

    def __init__(self, kind: int, cls: Any, keys: tuple[Any, ...], metadata: Any, parts: tuple[Any, ...]) -> None:
        """`metadata` is the order in which a mapping's keys came, or what a custom nest's flatten returns."""
        self.kind, self.cls, self.keys, self.metadata, self.parts = kind, cls, keys, metadata, parts

    def _matches(self, other: object) -> TypeGuard[Structure]:
        if type(other) is not Structure or (self.kind, len(self.parts)) != (other.kind, len(other.parts)):
            return False
        if self.kind == nest_containers.NAMEDTUPLE:
            return self.keys == other.keys and self.cls.__name__ == other.cls.__name__
        if self.kind == nest_containers.MAPPING:
            return self.keys == other.keys
        return self.cls is other.cls and bool(self.metadata == other.metadata)

    def with_parts(self, parts: Sequence[Any]) -> Structure:
        return Structure(self.kind, self.cls, self.keys, self.metadata, tuple(parts))

    def build(self, values: list[Any]) -> Any:
        if self.kind == nest_containers.SEQUENCE:
            return self.cls(values)
        if self.kind == nest_containers.MAPPING:
            by_key = dict(zip(self.keys, values))
            return self.cls({key: by_key[key] for key in self.metadata})
        if self.kind == nest_containers.CUSTOM:
            return self.cls.__tf_unflatten__(self.metadata, tuple(values))
        return self.cls(*values)

    def parts_of(self, value: Any) -> Sequence[Any]:
        """The parts of a value that has this structure. A list and a tuple may stand for each other."""
        kind = nest_containers.kind_of(value)
        if self.kind == nest_containers.MAPPING:
            if kind != nest_containers.MAPPING:
                raise TypeError(f"Can not cast {value!r} to a Dict type.")
            if set(value) != set(self.keys):
                raise TypeError(f"Keys {list(value)} are not the keys {list(self.keys)} that were traced.")
            return [value[key] for key in self.keys]
        if kind != self.kind and {kind, self.kind} != {nest_containers.SEQUENCE, nest_containers.NAMEDTUPLE}:
            raise TypeError(f"Can not cast {value!r} to {self.cls.__name__} type.")
        parts = list(nest_containers.children(value, kind))
        if len(parts) != len(self.parts) or (
            kind == nest_containers.CUSTOM and value.__tf_flatten__()[0] != self.metadata
        ):
            raise TypeError(f"Can not cast {value!r} to {self!r}.")
        return parts

    def is_subtype_of(self, other: object) -> bool:
        return self._matches(other) and all(a.is_subtype_of(b) for a, b in zip(self.parts, other.parts))

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Structure | None:
        if not all(map(self._matches, others)):
            return None
        columns = zip(self.parts, *(other.parts for other in others))
        parts = [first.most_specific_common_supertype(rest) for first, *rest in columns]
        return None if any(part is None for part in parts) else self.with_parts(parts)

    def placeholder_value(self, placeholder_context: object) -> object:
        return self.build([part.placeholder_value(placeholder_context) for part in self.parts])

    def to_tensors(self, value: object) -> list[Any]:
        return [tensor for part, item in zip(self.parts, self.parts_of(value)) for tensor in part.to_tensors(item)]

    def from_tensors(self, tensors: Iterator[Any]) -> Any:
        return self.build([part.from_tensors(tensors) for part in self.parts])

    def flatten(self) -> list[Any]:
        return [spec for part in self.parts for spec in part.flatten()]

    def cast(self, value: object, cast_context: object) -> object:
        return self.build([cast(part, item) for part, item in zip(self.parts, self.parts_of(value))])

    def __eq__(self, other: object) -> bool:
        return self._matches(other) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash((self.kind, self.parts))

    def __repr__(self) -> str:
        if self.kind in (nest_containers.SEQUENCE, nest_containers.CUSTOM):
            return f"{self.cls.__name__.capitalize()}[{', '.join(map(repr, self.parts))}]"
        by_key = dict(zip(self.keys, self.parts))
        pairs = ", ".join(f"[{key!r}, {by_key[key]!r}]" for key in self.metadata or self.keys)
        return f"{'Dict' if self.kind == nest_containers.MAPPING else self.cls.__name__}[{pairs}]"


def cast(wanted: TraceType, value: object) -> Any:
    """`value` as the type `wanted`, with Python values made tensors; TypeError or ValueError if it cannot be."""
    result = wanted.cast(value, None)
    if isinstance(wanted, TypeSpec) and not isinstance(wanted, TensorSpec) and not isinstance(result, TypeSpec):
        if not isinstance(result, TensorOperators) and not (is_composite(result) and wanted.is_compatible_with(result)):
            if not is_composite(result) or len(wanted.flatten()) != len(result._type_spec.flatten()):
                nest.assert_same_structure(wanted, result, expand_composites=True)
            wanted.to_tensors(result)
            raise TypeError(f"Can not cast {result!r} to {wanted!r}")
    return result


def _sorted_keys(mapping: Iterable[Any]) -> tuple[Any, ...]:
    try:
        return tuple(sorted(mapping))
    except TypeError:
        return tuple(sorted(mapping, key=repr))


def _is_array(value: object) -> bool:
    """Whether an argument counts as a tensor although it is none: NumPy's, JAX's or pandas's arrays."""
    if isinstance(value, (np.ndarray, np.generic)):
        return True
    is_ours = isinstance(value, (TensorOperators, type)) or hasattr(type(value), "_should_act_as_resource_variable")
    return not is_ours and hasattr(type(value), "__array__") and not hasattr(type(value), "_type_spec")


class TracingContext:
    """Types the values of one call. `tensors` collects what they hold, in order."""

    def __init__(self) -> None:
        self.tensors: list[Any] = []
        self.weak_objects: list[Any] = []
        self._aliases: dict[int, int] = {}

    def alias_global_id(self, global_id: int) -> int:
        return self._aliases.setdefault(global_id, len(self._aliases))

    def type_of(self, value: Any) -> Any:
        cls = type(value)
        if cls in _PLAIN:
            return Literal(value)
        if isinstance(value, Tensor):
            self.tensors.append(value)
            return TensorSpec(TensorShape.of(value.dims), value.dtype.base_dtype)
        if isinstance(value, TraceType):
            self.tensors += value.flatten()
            return value
        if (own := self._own_type(value)) is not None:
            self.tensors += own.to_tensors(value)
            return own
        if (kind := nest_containers.kind_of(value)) and (
            kind != nest_containers.SEQUENCE or isinstance(value, (list, tuple))
        ):
            return self._structure(value, kind)
        if _is_array(value):
            return self.type_of(convert(value if hasattr(value, "dtype") else np.asarray(value)))
        return self._object(value)

    def _own_type(self, value: Any) -> TraceType | None:
        if hasattr(type(value), "__tf_tracing_type__"):
            own = value.__tf_tracing_type__(self)
            if not isinstance(own, TraceType):
                raise TypeError(f"Expected an instance of TraceType for Tracing Protocol call to {value} but got {own}")
            return own
        if isinstance(value, BaseResourceVariable):
            return VariableSpec(value.shape, value.dtype, value.trainable, self.alias_global_id(id(value.handle)))
        return value._type_spec if nest_containers.kind_of(value, True) == nest_containers.COMPOSITE else None

    def _structure(self, value: Any, kind: int) -> Structure:
        keys: tuple[Any, ...] = ()
        cls, metadata = value.__class__, None
        if kind == nest_containers.MAPPING:
            cls = dict if cls is collections.defaultdict else cls
            keys, metadata = _sorted_keys(value), tuple(value)
            items = [value[key] for key in keys]
        elif kind == nest_containers.CUSTOM:
            metadata, items = value.__tf_flatten__()
        elif kind in (nest_containers.SEQUENCE, nest_containers.VIEW):
            kind, cls, items = nest_containers.SEQUENCE, tuple if isinstance(value, tuple) else list, list(value)
        else:
            pairs = nest_containers.items(value, kind)
            keys, items = tuple([pair[0] for pair in pairs]), [pair[1] for pair in pairs]
        return Structure(kind, cls, keys, metadata, tuple([self.type_of(item) for item in items]))

    def _object(self, value: object) -> Literal:
        if isinstance(value, weakref.ref):
            raise TypeError(f"weakref input {value} not supported for tf.function.")
        try:
            try:
                # A bound method is made afresh at each look-up, so a weak reference to one dies at once.
                literal = Literal(value) if hasattr(value, "__func__") else WeakLiteral(value)
            except TypeError:
                literal = Literal(value)
        except TypeError:
            raise TypeError(
                f"Could not generate a generic TraceType for {value!r}. Please verify that it is immutable and "
                "hashable, or give its class a `__tf_tracing_type__` method."
            ) from None
        if type(literal) is WeakLiteral:
            self.weak_objects.append(value)
        return literal


def from_value(value: object, context: TracingContext | None = None) -> Any:
    return (context or TracingContext()).type_of(value)


def is_constant(trace_type: TraceType) -> bool:
    """Whether the type has one value only."""
    if isinstance(trace_type, Structure):
        return all(map(is_constant, trace_type.parts))
    return isinstance(trace_type, Literal)


def described(trace_type: TraceType, path: str) -> object:
    """The nest of specs and Python values that a type stands for. Nameless tensors are named after their path."""
    if isinstance(trace_type, Structure):
        steps = trace_type.keys or range(len(trace_type.parts))
        return trace_type.build([described(part, f"{path}_{step}") for step, part in zip(steps, trace_type.parts)])
    if type(trace_type) is TensorSpec and trace_type.name is None:
        return TensorSpec(trace_type.shape, trace_type.dtype, sanitize_spec_name(path))
    return trace_type.value if isinstance(trace_type, Literal) else trace_type
