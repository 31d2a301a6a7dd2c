"""The methods that update part of a variable, in terms of one `_update` that each kind of variable has."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.variables.assignment import batch_scatter_update

if TYPE_CHECKING:
    from tfcompat._src.variables.base import Variable


def _checked(sparse_delta: IndexedSlices) -> IndexedSlices:
    if not isinstance(sparse_delta, IndexedSlices):
        raise TypeError(f"Argument `sparse_delta` must be a `tf.IndexedSlices`. Received arg: {sparse_delta}")
    return sparse_delta


def _by_rows(op_name: str) -> Callable[..., Variable | Tensor]:
    def scatter(
        self: SparseUpdates, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Variable | Tensor:
        delta = _checked(sparse_delta)
        return self._update(op_name, delta.indices, delta.values, use_locking=use_locking, name=name)

    scatter.__doc__ = f"Applies {op_name} to the rows that the IndexedSlices `sparse_delta` names, with its values."
    return scatter


def _by_coordinates(op_name: str) -> Callable[..., Variable | Tensor]:
    def scatter_nd(
        self: SparseUpdates, indices: TensorLike, updates: TensorLike, name: str | None = None
    ) -> Variable | Tensor:
        return self._update(op_name, indices, updates, use_locking=True, name=name)

    scatter_nd.__doc__ = f"Applies {op_name} to the slices at the coordinates in the last axis of `indices`."
    return scatter_nd


class SparseUpdates:
    """Mixin. `_update(op_name, *inputs, use_locking, name, **attrs)` takes the reference variable's op name."""

    _update: Callable[..., Variable | Tensor]
    scatter_update, scatter_add, scatter_sub = map(_by_rows, ("ScatterUpdate", "ScatterAdd", "ScatterSub"))
    scatter_mul, scatter_div = map(_by_rows, ("ScatterMul", "ScatterDiv"))
    scatter_min, scatter_max = map(_by_rows, ("ScatterMin", "ScatterMax"))
    scatter_nd_update, scatter_nd_add = map(_by_coordinates, ("ScatterNdUpdate", "ScatterNdAdd"))
    scatter_nd_sub = _by_coordinates("ScatterNdSub")
    scatter_nd_min, scatter_nd_max = map(_by_coordinates, ("ScatterNdMin", "ScatterNdMax"))

    def batch_scatter_update(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Variable | Tensor:
        delta = _checked(sparse_delta)
        return batch_scatter_update(cast("Variable", self), delta.indices, delta.values, use_locking, name)

    def _strided_slice_assign(
        self,
        begin: TensorLike,
        end: TensorLike,
        strides: TensorLike,
        value: TensorLike,
        name: str | None,
        begin_mask: int,
        end_mask: int,
        ellipsis_mask: int,
        new_axis_mask: int,
        shrink_axis_mask: int,
    ) -> Variable | Tensor:
        return self._update(
            "StridedSliceAssign", begin, end, strides, value, use_locking=None, name=name,
            begin_mask=begin_mask, end_mask=end_mask, ellipsis_mask=ellipsis_mask,
            new_axis_mask=new_axis_mask, shrink_axis_mask=shrink_axis_mask,
        )  # fmt: skip
