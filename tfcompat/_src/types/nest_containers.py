"""One level of a nested structure: what kind of container a value is, its parts, and how to rebuild it."""

from __future__ import annotations

import collections
import sys
from collections import abc
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, Self, runtime_checkable

# What a value is to `nest`, decided once for each class.
LEAF, SEQUENCE, NAMEDTUPLE, MAPPING, VIEW, ATTRS, CUSTOM, COMPOSITE, SPEC, PROXY = range(10)
_kinds: dict[type, int] = {}
_MAX_CACHED_CLASSES = 4096
_LEAF_SPECS = ("TensorSpec", "BoundedTensorSpec", "VariableSpec")


@runtime_checkable
class CustomNestProtocol(Protocol):
    """A class that tells `nest` its parts: `__tf_flatten__` gives metadata and a tuple of components."""

    def __tf_flatten__(self) -> tuple[Any, tuple[Any, ...]]: ...

    @classmethod
    def __tf_unflatten__(cls, metadata: object, components: tuple[Any, ...]) -> Self: ...


def _is_proxy_class(cls: type) -> bool:
    wrapt = sys.modules.get("wrapt")
    return wrapt is not None and issubclass(cls, getattr(wrapt, "BaseObjectProxy", wrapt.ObjectProxy))


def _classify(cls: type) -> int:
    if _is_proxy_class(cls):
        return PROXY
    if issubclass(cls, abc.Mapping):
        return MAPPING
    if issubclass(cls, tuple) and isinstance(getattr(cls, "_fields", None), abc.Sequence):
        return NAMEDTUPLE
    if hasattr(cls, "__attrs_attrs__"):
        return ATTRS
    if issubclass(cls, CustomNestProtocol):
        return CUSTOM
    if issubclass(cls, abc.MappingView):
        return VIEW
    if issubclass(cls, abc.Sequence) and not issubclass(cls, str | bytes):
        return SEQUENCE
    if hasattr(cls, "_type_spec") and not getattr(cls, "_is_nest_leaf", False):
        return COMPOSITE
    if hasattr(cls, "_component_specs") and not any(base.__name__ in _LEAF_SPECS for base in cls.__mro__):
        return SPEC
    return LEAF


def kind_of(value: Any, expand_composites: bool = False) -> int:
    """Which of the kinds above a value is. Only LEAF is false."""
    cls = type(value)
    kind = _kinds.get(cls)
    if kind is None:
        if len(_kinds) > _MAX_CACHED_CLASSES:
            _kinds.clear()
        kind = _kinds[cls] = _classify(cls)
    if kind < COMPOSITE:
        return kind
    if kind == PROXY:
        return kind_of(value.__wrapped__, expand_composites)
    return kind if expand_composites else LEAF


def sorted_keys(mapping: Iterable[Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError("nest only supports dicts with sortable keys.") from None


def children(value: Any, kind: int) -> Iterable[Any]:
    """The parts of a structure, one level down, in flattening order."""
    if kind in (SEQUENCE, NAMEDTUPLE, VIEW):
        return value
    if kind == MAPPING:
        return [value[key] for key in sorted_keys(value)]
    if kind == ATTRS:
        return [getattr(value, field.name) for field in value.__class__.__attrs_attrs__]
    if kind == CUSTOM:
        return value.__tf_flatten__()[1]
    return [value._type_spec._to_components(value) if kind == COMPOSITE else value._component_specs]


def items(value: Any, kind: int) -> list[tuple[Any, Any]]:
    """`children`, each with its step in a path."""
    parts = children(value, kind)
    if kind == MAPPING:
        return list(zip(sorted_keys(value), parts))
    if kind == NAMEDTUPLE:
        return list(zip(value._fields, parts))
    if kind == ATTRS:
        return list(zip([field.name for field in value.__class__.__attrs_attrs__], parts))
    if kind in (COMPOSITE, SPEC):
        return list(zip([spec_of(value, kind).value_type.__name__], parts))
    return list(enumerate(parts))


def spec_of(value: Any, kind: int) -> Any:
    return value._type_spec if kind == COMPOSITE else value


def _rebuild_mapping(like: Any, parts: list[Any]) -> Mapping[Any, object]:
    by_key = dict(zip(sorted_keys(like), parts))
    cls = type(like)
    if not isinstance(like, abc.MutableMapping):
        pairs = [(key, by_key[key]) for key in like]
        return cls(dict(pairs) if cls.__name__ == "mappingproxy" else pairs)
    result = collections.defaultdict(like.default_factory) if cls is collections.defaultdict else cls()  # type: ignore[attr-defined]
    for key in like:
        result[key] = by_key[key]
    return result


def rebuild(like: Any, parts: list[Any]) -> Any:
    """A structure of the same type as `like`, holding `parts` (in flattening order) one level down."""
    cls = type(like)
    if cls is list or cls is tuple:
        return cls(parts)
    kind = kind_of(like, True)
    if _kinds.get(cls) == PROXY:
        inner = rebuild(like.__wrapped__, parts)
        return inner if kind in (NAMEDTUPLE, ATTRS) else cls(inner)
    if kind == MAPPING:
        return _rebuild_mapping(like, parts)
    if kind in (NAMEDTUPLE, ATTRS):
        return cls(*parts)
    if kind == CUSTOM:
        return like.__tf_unflatten__(like.__tf_flatten__()[0], tuple(parts))
    if kind in (COMPOSITE, SPEC):
        return spec_of(like, kind)._from_components(parts[0])
    return list(parts) if kind == VIEW or cls is range else cls(parts)
