"""Making, reading and assigning variables: resource variables first, then reference variables."""

from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, is_full, merge_dims, scalar_shape, with_rank
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, array_dtype
from tfcompat._src.types.cell import Cell, Handle, ResourceStore
from tfcompat._src.types.checks import invalid, require
from tfcompat._src.types.dtypes import DType

ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # the shared name that TensorFlow's files use for "not shared"


def anonymous_name() -> str:
    return ANONYMOUS


@op(
    outputs="resource: resource",
    attrs="allowed_devices: list(string) = []",
    shape=lambda *, dtype, shape: Handle(dtype, shape),
    creates=True,
    is_variable=True,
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


def cell_dims(variable: Tensor) -> Dims:
    """The static shape of a variable's value, from its handle or its Ref tensor."""
    return variable_dims(variable) if variable.dtype is dtypes.resource else variable.dims


@op(inputs="resource: resource", outputs="value: dtype", shape=variable_dims, exact=True, only_moves=True)
def ReadVariableOp(xp: ArrayModule, resource: Cell, *, dtype: DType) -> Array:
    if resource.dtype is not dtype:
        raise invalid(f"Trying to read variable with wrong dtype. Expected {dtype.name} got {resource.dtype.name}")
    return resource.read()


@ReadVariableOp.gradient(keeps_slices=True)
def _(node: Operation, grad: Tensor) -> Grads:
    return [grad]


def _fits_variable(resource: Tensor, value: Tensor) -> None:
    held = resource.handle_data
    if held is not None and isinstance(value, SymbolicTensor):
        if held.dtype is not value.dtype.base_dtype:
            raise ValueError(
                f"Trying to assign variable with wrong dtype. Expected {held.dtype.name} got {value.dtype.name}"
            )
        merge_dims(held.dims, value.dims)


_UPDATE: dict[str, Any] = {"inputs": "resource: resource, value: dtype", "writes": "resource", "shape": _fits_variable}


@op(attrs="validate_shape: bool = False", exact=True, only_moves=True, **_UPDATE)
def AssignVariableOp(xp: ArrayModule, resource: Cell, value: Array, *, dtype: DType, validate_shape: bool) -> None:
    if resource.dtype is not dtype:
        raise invalid(f"Trying to assign variable with wrong dtype. Expected {resource.dtype.name} got {dtype.name}")
    if validate_shape and resource.initialized and resource.value.shape != value.shape:
        shapes = f"Expected {bracketed(resource.value.shape)} got {bracketed(value.shape)}"
        raise invalid(f"Trying to assign to variable with tensor with wrong shape. {shapes}")
    resource.write(value, shared=True)


def _current(cell: Cell, change: Array) -> Array:
    value = cell.peek()
    if (value.dtype == object) != (change.dtype == object):
        raise invalid(f"Trying to update a variable of {cell.dtype.name} with a value of another dtype.")
    if value.shape != change.shape:
        shapes = f"{bracketed(value.shape)} using a Tensor with shape {bracketed(change.shape)}"
        raise invalid(f"Cannot update variable with shape {shapes}, shapes must be equal.")
    return value


@op(**_UPDATE)
def AssignAddVariableOp(xp: ArrayModule, resource: Cell, value: Array) -> None:
    resource.write(_current(resource, value) + value)


@op(**_UPDATE)
def AssignSubVariableOp(xp: ArrayModule, resource: Cell, value: Array) -> None:
    resource.write(_current(resource, value) - value)


@op(inputs="resource: resource", outputs="is_initialized: bool", shape=scalar_shape, only_moves=True)
def VarIsInitializedOp(xp: ArrayModule, resource: Cell) -> Array:
    return np.array(resource.initialized)


def _shape_vector(input: Tensor) -> Dims:
    dims = variable_dims(input)
    return (None if dims is None else len(dims),)


@op(inputs="input: resource", outputs="output: out_type", attrs="out_type: index = int32", shape=_shape_vector)
def VariableShape(xp: ArrayModule, input: Cell, *, out_type: DType) -> Array:
    return np.array(input.peek().shape, array_dtype(out_type))


def variable_shape(handle: Tensor, out_type: DType = dtypes.int32) -> Tensor:
    """The shape of the variable behind a handle: a constant when it is known."""
    dims = variable_dims(handle)
    return convert(list(dims), out_type) if is_full(dims) else raw.VariableShape(handle, out_type=out_type)


@op(inputs="resource: resource", writes="resource", host=True)
def DestroyResourceOp(resource: Any, *, ignore_lookup_error: bool = True) -> None:
    if not isinstance(resource, Cell):
        getattr(resource, "release", lambda: None)()
    elif resource.initialized:
        resource.write(None)
    elif not ignore_lookup_error:
        raise errors.NotFoundError(None, None, f"Resource {resource.name or 'variable'} does not exist.")


@op(outputs="ref: Ref(dtype)", shape=lambda *, shape: shape, creates=True, is_variable=True)
def VariableV2(
    store: ResourceStore, node_name: str, *, shape: Dims, dtype: DType, container: str = "", shared_name: str = ""
) -> Cell:
    name = shared_name or node_name
    return store.named(container, name, lambda: Cell(dtype, shape, name))  # type: ignore[no-any-return]


@op(outputs="ref: Ref(dtype)", shape=lambda *, shape: shape, creates=True)
def TemporaryVariable(store: ResourceStore, node_name: str, *, shape: Dims, dtype: DType, var_name: str = "") -> Cell:
    """Scratch space that a step assigns and then reads with `DestroyTemporaryVariable`. Each plan has its own."""
    return Cell(dtype, shape, var_name or node_name)


@op(inputs="ref: Ref(T)", outputs="value: T", attrs="var_name: string", shape=lambda ref: ref.dims, only_moves=True)
def DestroyTemporaryVariable(xp: ArrayModule, ref: Cell) -> Array:
    return ref.read()


@op(outputs="ref: Ref(dtype)", shape=lambda *, shape: shape or None, creates=True, is_variable=True)
def Variable(
    store: ResourceStore, node_name: str, *, shape: Dims, dtype: DType, container: str = "", shared_name: str = ""
) -> Cell:
    """The op of the oldest graphs, in which a scalar shape also stands for an unknown one."""
    name = shared_name or node_name
    return store.named(container, name, lambda: Cell(dtype, shape or None, name))  # type: ignore[no-any-return]


def _assigned_shape(ref: Tensor, value: Tensor, *, validate_shape: bool) -> Dims:
    if ref.dims == value.dims:
        return value.dims
    at_run = f"Assign requires shapes of both tensors to match. lhs shape= {bracketed(ref.dims)} "
    return (
        merge_dims(ref.dims, value.dims, f"{at_run}rhs shape= {bracketed(value.dims)}")
        if validate_shape
        else value.dims
    )


_REF_UPDATE: dict[str, Any] = {"inputs": "ref: Ref(T), value: T", "outputs": "output_ref: Ref(T)", "writes": "ref"}


@op(
    attrs="validate_shape: bool = True; use_locking: bool = True",
    shape=_assigned_shape,
    exact=True,
    only_moves=True,
    **_REF_UPDATE,
)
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


@op(inputs="ref: Ref(dtype)", outputs="is_initialized: bool", shape=scalar_shape, only_moves=True)
def IsVariableInitialized(xp: ArrayModule, ref: Cell) -> Array:
    return np.array(ref.initialized)


def _count_up(xp: ArrayModule, ref: Cell, *, limit: int) -> Array:
    count = ref.read()
    require(count < limit, f"Reached limit of {limit}", error=errors.OutOfRangeError)
    ref.write(count + 1)
    return count


for _name, _input in (("CountUpTo", "ref: Ref(T)"), ("ResourceCountUpTo", "resource: resource")):
    op(
        name=_name,
        inputs=_input,
        outputs="output: T",
        attrs="T: index",
        writes=_input.partition(":")[0],
        shape=lambda counter: with_rank(cell_dims(counter), 0),
    )(_count_up)

for _each in (Variable, VarHandleOp, VariableV2, Assign, AssignAdd, AssignSub):
    _each.no_gradient()
