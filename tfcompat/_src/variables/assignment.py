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
    """Writes `value` to the variable `ref`, and gives its new value. In a graph that happens when the result runs.

    `validate_shape=False` lets a reference variable change its shape; a resource variable keeps the shape that it
    declared. Every update is atomic, whatever `use_locking` says.

    >>> v = tf.Variable(1)
    >>> int(tf.compat.v1.assign(v, 5))
    5
    """
    if ref.dtype.is_ref:
        return raw.Assign(ref, value, validate_shape=validate_shape, use_locking=use_locking, name=name)
    return ref.assign(value, name=name)


def assign_add(
    ref: Variable | Tensor, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Variable | Tensor:
    """Adds `value`, of the variable's own shape, to `ref` in one atomic step, and gives the new value."""
    return raw.AssignAdd(ref, value, use_locking=use_locking, name=name) if ref.dtype.is_ref else ref.assign_add(value)


def assign_sub(
    ref: Variable | Tensor, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Variable | Tensor:
    """Subtracts `value`, of the variable's own shape, from `ref` in one atomic step, and gives the new value."""
    return raw.AssignSub(ref, value, use_locking=use_locking, name=name) if ref.dtype.is_ref else ref.assign_sub(value)


def count_up_to(ref: Variable | Tensor, limit: int, name: str | None = None) -> Tensor:
    """Adds one to an integer scalar variable, and gives the value before; an OutOfRangeError once it is `limit`."""
    if ref.dtype.is_ref:
        return raw.CountUpTo(ref, limit=limit, name=name)
    return raw.ResourceCountUpTo(ref.handle, limit=limit, T=ref.dtype, name=name)


def is_variable_initialized(variable: Variable | Tensor, name: str | None = None) -> Tensor:
    """A boolean scalar: whether the variable has been given a value."""
    if variable.dtype.is_ref:
        return raw.IsVariableInitialized(variable, name=name)
    return variable.is_initialized(name=name)


def _scatter(method: str, effect: str, locks: bool = False) -> Callable[..., Variable | Tensor]:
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
        return getattr(ref, method)(IndexedSlices(updates, indices), name=name)  # type: ignore[arg-type]

    scatter.__name__ = scatter.__qualname__ = method
    where = "slices of `ref` at the coordinates in `indices`" if "_nd_" in method else "rows of `ref` at `indices`"
    repeats = "one of its updates wins" if method.endswith("update") else "all its updates count"
    scatter.__doc__ = (
        f"{effect.format(where)}, and gives the variable's new value.\n\n"
        f"If an index is repeated, {repeats}. One that is out of range raises InvalidArgumentError,\n"
        "and then nothing is changed; TensorFlow may have changed the rows before it."
    )
    return scatter


scatter_update = _scatter("scatter_update", "Writes `updates` over the {}", True)
scatter_add = _scatter("scatter_add", "Adds `updates` to the {}")
scatter_sub = _scatter("scatter_sub", "Subtracts `updates` from the {}")
scatter_mul = _scatter("scatter_mul", "Multiplies the {} by `updates`")
scatter_div = _scatter("scatter_div", "Divides the {} by `updates`")
scatter_min = _scatter("scatter_min", "Lowers the {} to at most `updates`")
scatter_max = _scatter("scatter_max", "Raises the {} to at least `updates`")
scatter_nd_update = _scatter("scatter_nd_update", "Writes `updates` over the {}", True)
scatter_nd_add = _scatter("scatter_nd_add", "Adds `updates` to the {}")
scatter_nd_sub = _scatter("scatter_nd_sub", "Subtracts `updates` from the {}")
scatter_nd_min = _scatter("scatter_nd_min", "Lowers the {} to at most `updates`")
scatter_nd_max = _scatter("scatter_nd_max", "Raises the {} to at least `updates`")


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
