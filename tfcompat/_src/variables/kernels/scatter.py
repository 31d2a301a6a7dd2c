"""Reading and updating parts of a variable: gathers, scatters and slice assignment."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, merge_dims, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels import gather, scatter, slice_windows
from tfcompat._src.ops.array.kernels.shape_checks import is_building
from tfcompat._src.ops.shared.row_updates import group_rows, in_turn, last_updates, merged
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import ShapeError, invalid, require, require_indices
from tfcompat._src.types.dtypes import DType
from tfcompat._src.variables.kernels.assign import cell_dims, variable_shape

_GATHER: dict[str, Any] = {"inputs": "resource: resource, indices: Tindices", "outputs": "output: dtype", "exact": True}


def _table(cell: Cell, dtype: DType) -> Array:
    if cell.dtype is not dtype:
        raise invalid(f"Trying to read variable with wrong dtype. Expected {dtype.name} got {cell.dtype.name}")
    return cell.peek()


def _gathered_shape(resource: Tensor, indices: Tensor, *, batch_dims: int) -> Dims:
    if batch_dims < 0:
        raise ShapeError(f"batch_dims is negative ({batch_dims})")
    return gather.gathered_dims(cell_dims(resource), indices.dims, batch_dims, batch_dims)


@op(attrs="validate_indices: bool = True; Tindices: index", shape=_gathered_shape, **_GATHER)
def ResourceGather(xp: ArrayModule, resource: Cell, indices: Array, *, batch_dims: int = 0, dtype: DType) -> Array:
    return gather.take(xp, _table(resource, dtype), indices, batch_dims, batch_dims)


@ResourceGather.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    handle, indices = node.inputs
    if batch_dims := node.attrs["batch_dims"]:
        return [gather.dense_gather_gradient(grad, indices, variable_shape(handle), batch_dims, batch_dims), None]
    return [gather.row_slices(grad, indices, variable_shape(handle), cell_dims(handle)), None]


@op(attrs="Tindices: index", shape=lambda var, at: gather.gathered_nd_dims(cell_dims(var), at.dims), **_GATHER)
def ResourceGatherNd(xp: ArrayModule, resource: Cell, indices: Array, *, dtype: DType) -> Array:
    picked = gather.take_nd(xp, _table(resource, dtype), indices)
    return np.array(picked) if xp is np else picked  # never a view of the variable


@ResourceGatherNd.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    handle, indices = node.inputs
    shape = variable_shape(handle, indices.dtype)
    if indices.dims is not None and indices.dims[1:] == (1,):
        return [gather.row_slices(grad, raw.Squeeze(indices, squeeze_dims=(1,)), shape, None), None]
    return [raw.ScatterNd(indices, grad, shape), None]


def _update_ops(
    name: str,
    kernel: Callable[..., object],
    shape: Callable[..., Dims],
    inputs: str,
    attrs: str,
    resource: str,
    **options: Any,
) -> None:
    """Registers an update for reference variables, and for resource variables, whose first input is `resource`."""
    op(
        name=name, inputs=f"ref: Ref(T), {inputs}", outputs="output_ref: Ref(T)", attrs=attrs, writes="ref",
        shape=shape, exact=True, **options,
    )(kernel).no_gradient()  # fmt: skip
    if resource == "resource":
        inputs, attrs = inputs.replace("updates: T", "updates: dtype"), attrs.replace("T:", "dtype:").rpartition(";")[0]

    @functools.wraps(kernel)
    def without_result(*args: object, **kwargs: object) -> None:
        kernel(*args, **kwargs)

    def check(*tensors: Tensor) -> None:
        shape(*tensors)

    op(
        name=f"Resource{name}", inputs=f"{resource}: resource, {inputs}", attrs=attrs, writes=resource,
        shape=check, exact=True, **options,
    )(without_result).no_gradient()  # fmt: skip


def _misfit(params: Dims, indices: Dims, updates: Dims) -> str:
    return (
        "Must have updates.shape = indices.shape + params.shape[1:] or updates.shape = [], got updates.shape "
        f"{bracketed(updates)}, indices.shape {bracketed(indices)}, params.shape {bracketed(params)}"
    )


def _scattered_shape(variable: Tensor, indices: Tensor, updates: Tensor) -> Dims:
    dims = with_rank_at_least(cell_dims(variable), 1, "params must be at least 1-D")
    if dims is not None and indices.dims is not None and updates.dims:
        merge_dims(indices.dims + dims[1:], updates.dims, _misfit(dims, indices.dims, updates.dims))
    return dims


def _divided(xp: ArrayModule, rows: Array, divisors: Array) -> Array:
    if not np.issubdtype(rows.dtype, np.integer):
        return rows / divisors
    return (rows - xp.fmod(rows, divisors)) // divisors


def _require_dtype(cell: Cell, updates: Array) -> None:
    if cell.dtype is not dtypes.string and updates.dtype != cell.peek().dtype:
        raise invalid(f"DType of scatter resource and updates does not match: {cell.dtype.name} and {updates.dtype}.")


def _scatter(how: str) -> Callable[..., Cell]:
    def kernel(xp: ArrayModule, cell: Cell, indices: Array, updates: Array) -> Cell:
        table = cell.peek()
        _require_dtype(cell, updates)
        if not table.ndim or (updates.ndim and updates.shape != indices.shape + table.shape[1:]):
            raise invalid(_misfit(table.shape, indices.shape, updates.shape))
        require_indices(xp, indices, len(table))
        if not indices.size or not table.size:
            return cell
        updates = xp.broadcast_to(updates, indices.shape + table.shape[1:]).reshape(indices.size, *table.shape[1:])
        groups = group_rows(xp, indices.reshape(-1), len(table))
        if how == "update":
            rows = last_updates(xp, groups, updates)
        elif how == "div":
            if np.issubdtype(updates.dtype, np.integer):
                require(updates != 0, "updates must not contain 0")
            states = [groups.rows_of(xp, table)]
            (rows,) = in_turn(xp, states, groups.slots, updates, lambda now, by: [_divided(xp, now[0], by)])
        else:
            change, combine = (-updates, "add") if how == "sub" else (updates, how)
            rows = merged(xp, groups.rows_of(xp, table), groups.slots, change, combine)
        cell.write_rows(groups.targets, rows)
        return cell

    return kernel


def _scatter_nd(how: str) -> Callable[..., Cell]:
    def kernel(xp: ArrayModule, cell: Cell, indices: Array, updates: Array, *, bad_indices_policy: str) -> Cell:
        table = cell.peek()
        _require_dtype(cell, updates)
        scatter.check_scatter(table.shape, indices.shape, updates.shape, building=False)
        if not updates.size:
            return cell
        if not indices.size or math.prod(indices.shape[:-1]) >= len(table) or bad_indices_policy == "IGNORE":
            cell.write(scatter.scatter(xp, table, indices, updates, how, bad_indices_policy))
            return cell
        gather.rows_in_bounds(xp, indices, table.shape, bad_indices_policy)
        groups = group_rows(xp, indices[..., 0].reshape(-1), len(table))
        slots = groups.slots.reshape(*indices.shape[:-1], 1).astype(indices.dtype)
        within = xp.concatenate([slots, indices[..., 1:]], -1)
        cell.write_rows(groups.targets, scatter.scatter(xp, groups.rows_of(xp, table), within, updates, how, "IGNORE"))
        return cell

    return kernel


def _scattered_nd_shape(variable: Tensor, indices: Tensor, updates: Tensor) -> Dims:
    if is_building(updates):
        scatter.check_scatter(cell_dims(variable), indices.dims, updates.dims, building=True)
    return cell_dims(variable)


def _assign_slice(
    xp: ArrayModule,
    cell: Cell,
    begin: Array,
    end: Array,
    strides: Array,
    value: Array,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Cell:
    masks, table = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask), cell.peek()
    if cell.dtype is not dtypes.string and value.dtype != table.dtype:
        raise invalid(f"l-value dtype {cell.dtype.name} does not match r-value dtype {value.dtype}")
    window = slice_windows.find_window(table.shape, begin, end, strides, masks)
    slice_windows.check_assignable(value.shape, slice_windows.read_window(xp, table, window, begin).shape)
    cell.write(
        slice_windows.write_window(xp, table, window, begin, value), shared=xp is np and value.size == table.size
    )
    return cell


_ROWS = "indices: Tindices, updates: T"
for _name, _how in (
    ("Update", "update"),
    ("Add", "add"),
    ("Sub", "sub"),
    ("Mul", "multiply"),
    ("Div", "div"),
    ("Min", "min"),
    ("Max", "max"),
):
    _types = {"update": "type", "min": "real", "max": "real"}.get(_how, "numeric")
    _attrs = f"T: {_types}; Tindices: index; use_locking: bool = {_how == 'update'}"
    _update_ops(f"Scatter{_name}", _scatter(_how), _scattered_shape, _ROWS, _attrs, "resource")
    if _how not in ("multiply", "div"):
        _kernel = _scatter_nd(_how)
        _update_ops(f"ScatterNd{_name}", _kernel, _scattered_nd_shape, _ROWS, f"{_attrs}; {gather.POLICY}", "ref")

_update_ops(
    "StridedSliceAssign",
    _assign_slice,
    lambda variable, *_: cell_dims(variable),
    "begin: Index, end: Index, strides: Index, value: T",
    "Index: index",
    "ref",
    known="begin end",
    static="strides",
)
