"""`tf.Variable`, ready to call: the abstract classes of `base`, and the choice of the class that a call makes."""

from typing import Any

from tfcompat._src.graph.context import executing_eagerly_outside_functions
from tfcompat._src.types import switches
from tfcompat._src.variables.base import (
    Makers,
    SaveSliceInfo,
    Variable,
    VariableAggregation,
    VariableMetaclass,
    VariableSynchronization,
    VariableV1,
    validate_synchronization_aggregation_trainable,
)
from tfcompat._src.variables.reference import RefVariable
from tfcompat._src.variables.resource import ResourceVariable
from tfcompat._src.variables.scope_state import get_variable_scope

__all__ = [
    "SaveSliceInfo",
    "Variable",
    "VariableAggregation",
    "VariableMetaclass",
    "VariableSynchronization",
    "VariableV1",
    "validate_synchronization_aggregation_trainable",
]

_COMMON_ARGUMENTS = (
    "initial_value", "trainable", "collections", "validate_shape", "caching_device", "name", "dtype",
    "variable_def", "import_scope", "constraint", "synchronization", "aggregation", "shape",
)  # fmt: skip


def _picked(kwargs: dict[str, Any], *more: str) -> dict[str, Any]:
    """Creators may add keywords for each other; the last one takes those it knows."""
    return {name: kwargs[name] for name in (*_COMMON_ARGUMENTS, *more) if name in kwargs}


def default_variable_creator_v2(next_creator: None = None, **kwargs: Any) -> ResourceVariable:
    return ResourceVariable(**_picked(kwargs, "distribute_strategy", "experimental_enable_variable_lifting"))


def default_variable_creator(next_creator: None = None, **kwargs: Any) -> Variable:
    use_resource = kwargs.get("use_resource")
    if use_resource is None:
        use_resource = get_variable_scope().use_resource
    if use_resource is None:
        use_resource = switches.resource_variables
    if use_resource or executing_eagerly_outside_functions():
        return default_variable_creator_v2(**kwargs)
    return RefVariable(**_picked(kwargs, "expected_shape"))


Makers.creator, Makers.creator_v1 = default_variable_creator_v2, default_variable_creator
Makers.resource, Makers.reference = ResourceVariable, RefVariable
