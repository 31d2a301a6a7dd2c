"""Values with one part for each replica, and taking nests of them apart and together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.composites.composite import CompositeTensor, is_composite
from tfcompat._src.composites.tensor_spec import type_spec_from_value
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.distribute.context import local_index
from tfcompat._src.graph.context import inside_function
from tfcompat._src.graph.conversion import convert, register_tensor_conversion_function
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.ops.control_flow import group
from tfcompat._src.types import nest
from tfcompat._src.types.dtypes import DType


class DistributedValues:
    """The base of PerReplica, of Mirrored, and of distributed variables."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = tuple(values)

    @property
    def values(self) -> tuple[Any, ...]:
        return self._values

    @property
    def _primary(self) -> Any:
        return self._values[0]

    @property
    def _devices(self) -> tuple[str, ...]:
        return tuple(value.device for value in self._values)

    def _get(self) -> Any:
        return self._values[local_index() or 0]

    def _described(self, show: Callable[[Any], str]) -> str:
        parts = ",\n".join(f"  {index}: {show(value)}" for index, value in enumerate(self._values))
        return f"{type(self).__name__}:{{\n{parts}\n}}"

    def __str__(self) -> str:
        return self._described(str)

    def __repr__(self) -> str:
        return self._described(repr)


class PerReplica(DistributedValues, CompositeTensor):
    """Values that may differ between the replicas."""

    @property
    def _type_spec(self) -> PerReplicaSpec:
        return PerReplicaSpec(*map(type_spec_from_value, self._values))


class PerReplicaSpec(TypeSpec):
    def __init__(self, *value_specs: TypeSpec) -> None:
        self._value_specs = value_specs

    @property
    def value_type(self) -> type:
        return PerReplica

    def _serialize(self) -> tuple[Any, ...]:
        return self._value_specs

    @property
    def _component_specs(self) -> tuple[Any, ...]:
        return self._value_specs

    def _to_components(self, value: PerReplica) -> tuple[Any, ...]:
        return tuple(part if part is None or is_composite(part) else convert(part) for part in value.values)

    def _from_components(self, components: Sequence[object]) -> PerReplica:
        return PerReplica(components)


class Mirrored(DistributedValues, TensorOperators):
    """One value with a copy for each replica. It acts as the current replica's copy."""

    __hash__ = object.__hash__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._get(), name)

    def _as_graph_element(self) -> Any:
        value = self._get()
        return value._as_graph_element() if hasattr(type(value), "_as_graph_element") else value

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return self._get().__array__(dtype)


def _as_tensor(
    value: DistributedValues, dtype: DType | None = None, name: str | None = None, as_ref: bool = False
) -> Tensor:
    if isinstance(value, PerReplica) and local_index() is None:
        raise ValueError(
            "It looks like you are using a PerReplica object while not inside a replica context. Pass it to "
            "strategy.run, or use strategy.reduce, strategy.gather or strategy.experimental_local_results."
        )
    return convert(value._get(), dtype, name)


register_tensor_conversion_function(PerReplica, _as_tensor)
register_tensor_conversion_function(Mirrored, _as_tensor)


def value_container(val: object) -> object:
    """The distributed variable that `val` is a copy of, or else `val`."""
    reference = None if isinstance(val, DistributedValues) else getattr(val, "_distributed_container", None)
    container = None if reference is None else reference()
    return val if container is None else container


def is_distributed_variable(v: object) -> bool:
    return isinstance(v, DistributedValues) and hasattr(type(v), "distribute_strategy")


def regroup(values: Sequence[Any], wrap_class: type[DistributedValues] = PerReplica, always_wrap: bool = False) -> Any:
    """One nest from each replica's nest. What they all share is not wrapped."""

    def joined(*parts: object) -> object:
        if always_wrap:
            return wrap_class(parts)
        if all(part is parts[0] for part in parts):
            return parts[0]
        if inside_function() and all(isinstance(part, Operation) for part in parts):
            return group.group(list(parts))  # a function can return an op, but not a PerReplica of ops
        container = value_container(parts[0])
        if container is not parts[0] and all(value_container(part) is container for part in parts):
            return container
        return wrap_class(parts)

    return nest.map_structure(joined, *values, check_types=False)


def _selected(structured: Any, is_split: Callable[[Any], bool], index: int) -> Any:
    # Nests with nothing to select keep their identity, so that a function can fill a list that it is given.
    def has_parts(value: object) -> bool:
        return any(map(is_split, nest.flatten(value)))

    if not has_parts(structured):
        return structured
    if type(structured) in (tuple, list):
        return type(structured)(_selected(item, is_split, index) for item in structured)
    if type(structured) is dict:
        return {key: _selected(item, is_split, index) for key, item in structured.items()}
    return nest.map_structure(lambda leaf: leaf.values[index] if is_split(leaf) else leaf, structured)


def select_replica(replica_id: int, structured: object) -> Any:
    """One replica's view of a nest. Distributed variables stay whole: they find their own copy."""
    return _selected(structured, lambda leaf: isinstance(leaf, PerReplica | Mirrored), replica_id)


def select_copy(index: int, structured: object) -> Any:
    """Like `select_replica`, but variables are taken apart too."""
    return _selected(structured, lambda leaf: isinstance(leaf, DistributedValues), index)


def local_results(value: object) -> tuple[Any, ...]:
    counts = [len(leaf.values) for leaf in nest.flatten(value) if isinstance(leaf, DistributedValues)]
    return tuple(select_copy(index, value) for index in range(max(counts, default=1)))
