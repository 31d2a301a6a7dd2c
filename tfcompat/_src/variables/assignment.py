"""`tf.compat.v1.assign`, the scatter functions and their kin, for either kind of variable or a `_ref` tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape

if TYPE_CHECKING:
    from tfcompat._src.variables.base import Variable


def assign(
    ref: Variable | Tensor,
    value: TensorLike,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Variable | Tensor:
    if ref.dtype.is_ref:
        return raw.Assign(ref, value, validate_shape=validate_shape, use_locking=use_locking, name=name)
    return ref.assign(value, name=name)


def assign_add(
    ref: Variable | Tensor, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Variable | Tensor:
    return raw.AssignAdd(ref, value, use_locking=use_locking, name=name) if ref.dtype.is_ref else ref.assign_add(value)


def assign_sub(
    ref: Variable | Tensor, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Variable | Tensor:
    return raw.AssignSub(ref, value, use_locking=use_locking, name=name) if ref.dtype.is_ref else ref.assign_sub(value)


def count_up_to(ref: Variable | Tensor, limit: int, name: str | None = None) -> Tensor:
    if ref.dtype.is_ref:
        return raw.CountUpTo(ref, limit=limit, name=name)
    return raw.ResourceCountUpTo(ref.handle, limit=limit, T=ref.dtype, name=name)


def is_variable_initialized(variable: Variable | Tensor, name: str | None = None) -> Tensor:
    if variable.dtype.is_ref:
        return raw.IsVariableInitialized(variable, name=name)
    return variable.is_initialized(name=name)


def _scatter(method: str, locks: bool = False) -> Callable[..., Variable | Tensor]:
    op_name = method.title().replace("_", "")

    def scatter(
        ref: Variable | Tensor,
        indices: TensorLike,
        updates: TensorLike,
        use_locking: bool = locks,
        name: str | None = None,
    ) -> Variable | Tensor:
        if ref.dtype.is_ref:
            return getattr(raw, op_name)(ref, indices, updates, use_locking=use_locking, name=name)
        if "_nd_" in method:
            return getattr(ref, method)(indices, updates, name=name)
        return getattr(ref, method)(IndexedSlices(updates, indices), name=name)

    scatter.__name__ = scatter.__qualname__ = method
    return scatter


scatter_update, scatter_nd_update = _scatter("scatter_update", True), _scatter("scatter_nd_update", True)
scatter_add, scatter_sub, scatter_mul = map(_scatter, ("scatter_add", "scatter_sub", "scatter_mul"))
scatter_div, scatter_min, scatter_max = map(_scatter, ("scatter_div", "scatter_min", "scatter_max"))
scatter_nd_add, scatter_nd_sub = map(_scatter, ("scatter_nd_add", "scatter_nd_sub"))
scatter_nd_min, scatter_nd_max = map(_scatter, ("scatter_nd_min", "scatter_nd_max"))


def batch_scatter_update(
    ref: Variable | Tensor, indices: TensorLike, updates: TensorLike, use_locking: bool = True, name: str | None = None
) -> Variable | Tensor:
    """Like `scatter_update` along the last axis of `indices`, whose other axes are a batch shared with `ref`."""
    with op_scope(name, "batch_scatter_update"):
        indices = convert(indices, name="indices")
        if indices.dims is None:
            raise ValueError("batch_scatter_update does not allow indices with unknown shape.")
        rank, shape = len(indices.dims), raw.Shape(indices, out_type=indices.dtype)
        coordinates = []
        for axis in range(rank - 1):
            positions = raw.Range(convert(0, indices.dtype), shape[axis], convert(1, indices.dtype))
            along_axis = raw.Reshape(positions, [-1 if each == axis else 1 for each in range(rank)])
            coordinates.append(raw.BroadcastTo(along_axis, shape))
        return scatter_nd_update(ref, raw.Pack([*coordinates, indices], axis=rank), updates, use_locking)


def variable_op_v2(
    shape: ShapeLike, dtype: DTypeLike, name: str = "Variable", container: str = "", shared_name: str = ""
) -> Tensor:
    return raw.VariableV2(shape=shape, dtype=dtype, name=name, container=container, shared_name=shared_name)


def variable_op(
    shape: ShapeLike,
    dtype: DTypeLike,
    name: str = "Variable",
    set_shape: bool = True,
    container: str = "",
    shared_name: str = "",
) -> Tensor:
    shape = shape if set_shape else TensorShape(None)
    return variable_op_v2(shape, dtypes.as_dtype(dtype), name, container, shared_name)
