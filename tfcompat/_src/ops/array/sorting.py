"""Sorting, the largest elements, and searching in sorted rows."""

from __future__ import annotations

from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import in_xla_context
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import reshape
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def top_k(
    input: TensorLike,
    k: TensorLike = 1,
    sorted: bool = True,
    index_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The `k` largest values along the last axis, and their indices. Of equal values the earlier comes first.

    With `sorted=False` a CPU gives them in TensorFlow's own order, which is slower here than sorting them.
    """
    if not (sorted or executing_eagerly()):
        sorted = in_xla_context(get_default_graph())  # TensorFlow always sorts under `jit_compile`
    if isinstance(index_type, str) and name is None and index_type not in dtypes.BY_NAME:
        name, index_type = index_type, dtypes.int32  # before there was an index type, the name stood here
    return raw.TopKV2(input, k, sorted=sorted, index_type=index_type, name=name)


def nth_element(input: TensorLike, n: TensorLike, reverse: bool = False, name: str | None = None) -> Tensor:
    """The value that would stand at index `n` if the last axis were sorted; with `reverse`, from the largest down."""
    return raw.NthElement(input, n, reverse=reverse, name=name)


def _order_reversed(values: Tensor) -> Tensor:
    """Maps values, and maps them back, so that their order is the opposite. No integer overflows."""
    return raw.Invert(values) if values.dtype.is_integer else raw.Neg(values)


def _sort(values: TensorLike, axis: Any, direction: str, part: int) -> Tensor:
    """`part` chooses between the sorted values (0) and their indices (1)."""
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(
            f"Argument `direction` should be one of ASCENDING, DESCENDING. Received: direction={direction}"
        )
    index = known_value(convert(axis, None, "axis"))
    if index is None or index.size != 1:
        raise ValueError(f"Argument `axis` must be a constant scalar. Received: axis={axis}.")
    axis, values, swap = index.item(), convert(values, None, "values"), None
    if values.dims is not None:
        axis = reshape.get_positive_axis(axis, values.ndim) - len(values.dims)
    op_count.add(1 if axis == -1 else -14)
    if axis != -1:
        last = reshape.rank(values) - 1
        axes, axis = raw.Range(0, last + 1, 1), axis if axis >= 0 else last + 1 + axis
        swap = raw.SelectV2(raw.Equal(axes, axis), last, raw.SelectV2(raw.Equal(axes, last), axis, axes))
        values = raw.Transpose(values, swap)
    ascending = direction == "ASCENDING"
    result = raw.TopKV2(_order_reversed(values) if ascending else values, reshape.shape(values)[-1])[part]
    if ascending and part == 0:
        result = _order_reversed(result)
    return result if swap is None else raw.Transpose(result, swap)


def sort(values: TensorLike, axis: TensorLike = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    """The values sorted along `axis`, which must be a constant. `direction` is "ASCENDING" or "DESCENDING".

    NaN comes first in either direction; in TensorFlow its place is arbitrary.
    """
    with op_scope(name, "sort", [values]):
        return _sort(values, axis, direction, 0)


def argsort(
    values: TensorLike,
    axis: TensorLike = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The indices that sort `values`. The order is always stable."""
    with op_scope(name, "argsort", [values]):
        return _sort(values, axis, direction, 1)


def _as_rows(tensor: Tensor) -> Tensor:
    if tensor.ndim in (1, 2):
        return tensor if tensor.ndim == 2 else raw.ExpandDims(tensor, 0)
    shape = reshape.shape(tensor)
    return raw.Reshape(tensor, [raw.Prod(shape[:-1], 0), shape[-1]])


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in the matching row of `sorted_sequence`."""
    if side not in ("left", "right"):
        raise ValueError(f"Argument `side` must be either 'right' or 'left'. Received: `side` = '{side}'.")
    rows, values = convert(sorted_sequence), convert(values)
    search = raw.LowerBound if side == "left" else raw.UpperBound
    with op_count.counted_as(19):
        return raw.Reshape(
            search(_as_rows(rows), _as_rows(values), out_type=out_type, name=name), reshape.shape(values)
        )
