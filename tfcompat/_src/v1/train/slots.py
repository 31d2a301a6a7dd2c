"""Slots: variables that accompany a primary variable, and are named after it."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.scopes import colocate_with
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.ops.array import creation
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.resource import is_resource_variable
from tfcompat._src.variables.scope import get_variable, variable_scope
from tfcompat._src.variables.variable import SaveSliceInfo, Variable

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.dtypes import DType
    from tfcompat._src.types.shapes import ShapeLike
    from tfcompat._src.variables.arguments import InitializerLike


def _create(primary: Variable | Tensor, name: str, colocate: bool, **options: Any) -> Variable:
    is_variable = isinstance(primary, Variable)
    prefix = primary._shared_name if is_variable else primary.op.name
    with variable_scope(None, f"{prefix}/{name}") as scope, beside(primary) if colocate else contextlib.nullcontext():
        scope.set_partitioner(None)
        use_resource = is_resource_variable(primary) if is_variable else None
        slot = get_variable("", trainable=False, use_resource=use_resource, **options)
    whole, rank = primary._save_slice_info if is_variable else None, slot.shape.rank
    if whole and rank != 0:
        full_name = f"{whole.full_name}/{slot.name[len(prefix) + 1 : -2]}"
        extents = whole.full_shape[:rank], whole.var_offset[:rank], whole.var_shape[:rank]
        slot._set_save_slice_info(SaveSliceInfo(full_name, *extents))
    return slot


def beside(primary: Variable | Tensor) -> contextlib.AbstractContextManager[object]:
    """A scope in which new variables live where `primary` does: under its strategy, if it has one."""
    strategy = getattr(primary, "_distribute_strategy", None)
    return colocate_with(primary) if strategy is None else strategy.extended.colocate_vars_with(primary)


def create_slot(
    primary: Variable | Tensor,
    val: Tensor,
    name: str,
    colocate_with_primary: bool = True,
    *,
    copy_xla_sharding: bool = False,
) -> Variable:
    return _create(primary, name, colocate_with_primary, initializer=val, validate_shape=is_full(val.dims))


def create_slot_with_initializer(
    primary: Variable | Tensor,
    initializer: InitializerLike,
    shape: ShapeLike,
    dtype: DType,
    name: str,
    colocate_with_primary: bool = True,
    *,
    copy_xla_sharding: bool = False,
) -> Variable:
    options = {"initializer": initializer, "dtype": dtype, "shape": shape if callable(initializer) else None}
    return _create(
        primary, name, colocate_with_primary, validate_shape=TensorShape(shape).is_fully_defined(), **options
    )


def shape_at_initialization(primary: Variable | Tensor) -> Tensor:
    """The shape as a tensor that a slot's initializer may use, for a primary whose static shape is partial."""
    return raw.Shape(primary.initialized_value() if isinstance(primary, Variable) else primary)


def create_zeros_slot(
    primary: Variable | Tensor,
    name: str,
    dtype: DType | None = None,
    colocate_with_primary: bool = True,
    *,
    copy_xla_sharding: bool = False,
) -> Variable:
    dtype = dtype or primary.dtype.base_dtype
    if is_full(primary.dims):
        return create_slot_with_initializer(
            primary, initializers.Zeros(), primary.shape, dtype, name, colocate_with_primary
        )
    return create_slot(primary, creation.zeros(shape_at_initialization(primary), dtype), name, colocate_with_primary)
