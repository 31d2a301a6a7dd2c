"""Making, reading and assigning variables: resource variables first, then reference variables."""

from typing import Any

import numpy as np

from tfcompat.core.arrays import Array, ArrayModule, Dims
from tfcompat.core.cell import Cell, Handle, ResourceStore
from tfcompat.core.checks import invalid
from tfcompat.core.dtypes import DType
from tfcompat.core.operation import Operation
from tfcompat.core.registry import op
from tfcompat.core.shape_rules import bracketed, merge_dims, scalar_shape
from tfcompat.core.tensor import Tensor
from tfcompat.kernels.gradient_tools import Grads

ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # the shared name that TensorFlow's files use for "not shared"


@op(
    outputs="resource: resource",
    attrs="allowed_devices: list(string) = []",
    shape=lambda *, dtype, shape: Handle(dtype, shape),
    creates=True,
)
def VarHandleOp(
    store: ResourceStore,
    node_name: str,
    *,
    container: str = "",
    shared_name: str = "",
    debug_name: str = "",
    dtype: DType,
    shape: Dims,
) -> Cell:
    key = "" if shared_name == ANONYMOUS else shared_name or node_name
    return store.named(container, key, lambda: Cell(dtype, shape, key or debug_name))  # type: ignore[no-any-return]


def variable_dims(resource: Tensor) -> Dims:
    return resource.handle_data.dims if resource.handle_data else None


@op(inputs="resource: resource", outputs="value: dtype", shape=variable_dims, exact=True)
def ReadVariableOp(xp: ArrayModule, resource: Cell, *, dtype: DType) -> Array:
    if resource.dtype is not dtype:
        raise invalid(f"Trying to read variable with wrong dtype. Expected {dtype.name} got {resource.dtype.name}")
    return resource.read()


@ReadVariableOp.gradient(keeps_slices=True)
def _(node: Operation, grad: Any) -> Grads:
    return [grad]


@op(inputs="resource: resource, value: dtype", attrs="validate_shape: bool = False", writes="resource", exact=True)
def AssignVariableOp(xp: ArrayModule, resource: Cell, value: Array, *, dtype: DType, validate_shape: bool) -> None:
    if resource.dtype is not dtype:
        raise invalid(f"Trying to assign variable with wrong dtype. Expected {resource.dtype.name} got {dtype.name}")
    if validate_shape and resource.initialized and resource.peek().shape != value.shape:
        shapes = f"Expected {bracketed(resource.peek().shape)} got {bracketed(value.shape)}"
        raise invalid(f"Trying to assign to variable with tensor with wrong shape. {shapes}")
    resource.write(value, shared=True)


def _current(cell: Cell, change: Array) -> Array:
    value = cell.peek()
    if value.shape != change.shape:
        shapes = f"{bracketed(value.shape)} using a Tensor with shape {bracketed(change.shape)}"
        raise invalid(f"Cannot update variable with shape {shapes}, shapes must be equal.")
    return value


@op(inputs="resource: resource, value: dtype", writes="resource")
def AssignAddVariableOp(xp: ArrayModule, resource: Cell, value: Array) -> None:
    resource.write(_current(resource, value) + value)


@op(inputs="resource: resource, value: dtype", writes="resource")
def AssignSubVariableOp(xp: ArrayModule, resource: Cell, value: Array) -> None:
    resource.write(_current(resource, value) - value)


@op(inputs="resource: resource", outputs="is_initialized: bool", shape=scalar_shape)
def VarIsInitializedOp(xp: ArrayModule, resource: Cell) -> Array:
    return np.array(resource.initialized)


@op(outputs="ref: Ref(dtype)", shape=lambda *, shape: shape, creates=True)
def VariableV2(
    store: ResourceStore, node_name: str, *, shape: Dims, dtype: DType, container: str = "", shared_name: str = ""
) -> Cell:
    name = shared_name or node_name
    return store.named(container, name, lambda: Cell(dtype, shape, name))  # type: ignore[no-any-return]


def _assigned_shape(ref: Tensor, value: Tensor, *, validate_shape: bool) -> Dims:
    at_run = f"Assign requires shapes of both tensors to match. lhs shape= {bracketed(ref.dims)} "
    return (
        merge_dims(ref.dims, value.dims, f"{at_run}rhs shape= {bracketed(value.dims)}")
        if validate_shape
        else value.dims
    )


_REF_UPDATE: dict[str, Any] = {"inputs": "ref: Ref(T), value: T", "outputs": "output_ref: Ref(T)", "writes": "ref"}


@op(attrs="validate_shape: bool = True; use_locking: bool = True", shape=_assigned_shape, exact=True, **_REF_UPDATE)
def Assign(xp: ArrayModule, ref: Cell, value: Array) -> Cell:
    ref.write(value, shared=True)
    return ref


def _updated_shape(ref: Tensor, value: Tensor) -> Dims:
    return merge_dims(ref.dims, value.dims, "Parameters and update must be the same size")


@op(attrs="T: numeric; use_locking: bool = False", shape=_updated_shape, **_REF_UPDATE)
def AssignAdd(xp: ArrayModule, ref: Cell, value: Array) -> Cell:
    ref.write(ref.peek() + value)
    return ref


@op(attrs="T: numeric; use_locking: bool = False", shape=_updated_shape, **_REF_UPDATE)
def AssignSub(xp: ArrayModule, ref: Cell, value: Array) -> Cell:
    ref.write(ref.peek() - value)
    return ref


@op(inputs="ref: Ref(dtype)", outputs="is_initialized: bool", shape=scalar_shape)
def IsVariableInitialized(xp: ArrayModule, ref: Cell) -> Array:
    return np.array(ref.initialized)


for _each in (VarHandleOp, VariableV2, Assign, AssignAdd, AssignSub):
    _each.no_gradient()
