"""Operators as composite tensors: their spec, and the decorators that give a class one."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.composites.type_spec import BatchableTypeSpec, TypeSpec
from tfcompat._src.graph.conversion import is_tensor
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.base import Variable
from tfcompat._src.variables.resource import VariableSpec

OperatorClass = TypeVar("OperatorClass", bound=type)
HINTS = ("is_non_singular", "is_self_adjoint", "is_positive_definite", "is_square")


class _Operator(Protocol):
    _composite_tensor_fields: tuple[str, ...]
    _composite_tensor_prefer_static_fields: tuple[str, ...]

    @property
    def parameters(self) -> dict[str, object]: ...
    def batch_shape_tensor(self) -> Tensor: ...


def _untracked(value: object) -> object:
    return [_untracked(each) for each in value] if isinstance(value, list) else value


def _argument(operator: _Operator, name: str) -> Any:
    """What to pass as `name` to build `operator` again."""
    attribute = next((each for each in (name, f"_{name}") if hasattr(operator, each)), None)
    if attribute is None and name not in operator.parameters:
        raise ValueError(f"Could not determine an appropriate value for field `{name}` in {operator}.")
    value = operator.parameters[name] if attribute is None else getattr(operator, attribute)
    if name == "batch_shape" and isinstance(value, TensorShape) and not value.is_fully_defined():
        return operator.batch_shape_tensor()
    if name in operator._composite_tensor_prefer_static_fields and (known := constant_value(value)) is not None:
        value = known
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else _untracked(value)


def _spec_of(leaf: Any) -> TypeSpec | None:
    if isinstance(leaf, Variable):
        return VariableSpec.from_value(leaf)
    if isinstance(leaf, CompositeTensor):
        return leaf._type_spec
    return TensorSpec(leaf.shape, leaf.dtype) if is_tensor(leaf) else None


class LinearOperatorSpec(BatchableTypeSpec):
    """An operator's type: specs for the arguments that are tensors, and the values of the others."""

    value_type: ClassVar[type]

    def __init__(
        self,
        param_specs: Mapping[str, Nest[TypeSpec]],
        non_tensor_params: Mapping[str, object],
        prefer_static_fields: Sequence[str],
    ) -> None:
        self._param_specs, self._non_tensor_params = param_specs, non_tensor_params
        self._prefer_static_fields = prefer_static_fields

    @classmethod
    def from_operator(cls, operator: _Operator) -> Self:
        specs, plain = {}, {}
        for name in (*operator._composite_tensor_fields, *HINTS):
            value = _argument(operator, name)
            found = [_spec_of(leaf) for leaf in nest.flatten(value)]
            if all(spec is None for spec in found):
                plain[name] = value
            elif any(spec is None for spec in found):
                raise NotImplementedError(f"Field {name} contains a mix of `Tensor` and non-`Tensor` values.")
            else:
                specs[name] = nest.pack_sequence_as(value, found)
        return cls(specs, plain, operator._composite_tensor_prefer_static_fields)

    @property
    def _component_specs(self) -> Mapping[str, Nest[TypeSpec]]:
        return self._param_specs

    def _serialize(self) -> tuple[object, ...]:
        return self._param_specs, self._non_tensor_params, self._prefer_static_fields

    def _to_components(self, value: _Operator) -> dict[str, object]:
        return {name: _argument(value, name) for name in self._param_specs}

    def _from_components(self, components: Mapping[str, object]) -> object:
        return self.value_type(**self._non_tensor_params, **components)

    def _batch(self, batch_size: int | None) -> Self:
        specs = nest.map_structure(lambda spec: spec._batch(batch_size), self._param_specs)
        return type(self)(specs, self._non_tensor_params, self._prefer_static_fields)

    def _unbatch(self) -> Self:
        specs = nest.map_structure(lambda spec: spec._unbatch(), self._param_specs)
        return type(self)(specs, self._non_tensor_params, self._prefer_static_fields)


def make_composite_tensor(cls: OperatorClass, module_name: str = "tf.linalg") -> OperatorClass:
    """Class decorator: an operator becomes a composite tensor of its `_composite_tensor_fields`."""
    spec: type[LinearOperatorSpec] = type(f"{cls.__name__}Spec", (LinearOperatorSpec,), {"value_type": cls})
    type_spec.register(f"{module_name}.{spec.__name__}")(spec)
    cls._type_spec = property(spec.from_operator)  # type: ignore[attr-defined]
    cls.__tf_tracing_type__ = CompositeTensor.__tf_tracing_type__  # type: ignore[attr-defined]
    CompositeTensor.register(cls)
    return cls


def built_in(cls: OperatorClass) -> OperatorClass:
    """Class decorator for our own operators: they are composite, and keep their arguments as `parameters`."""
    initialize = cls.__init__  # type: ignore[misc]
    _, *parameters = inspect.signature(initialize).parameters.values()
    defaults = {parameter.name: parameter.default for parameter in parameters}

    @functools.wraps(initialize)
    def __init__(self: object, /, *args: object, **kwargs: object) -> None:
        initialize(self, *args, **kwargs)
        vars(self)["_parameters"] = defaults | dict(zip(defaults, args)) | kwargs  # not through tracking

    cls.__init__ = __init__  # type: ignore[misc]
    return make_composite_tensor(cls)
