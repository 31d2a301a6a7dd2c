"""`vectorized_map` and `pfor`: the function is traced once, and runs as one compiled loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from tfcompat._src.autodiff import jacobian
from tfcompat._src.composites.composite import CompositeTensor, is_composite
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.composites.type_spec import BatchableTypeSpec
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import converted, executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import known_int
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow.batched_draws import RowGraph
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.control_flow.while_loop import while_loop
from tfcompat._src.runtime.execute.functions import call_graph
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest


def _is_composite(value: object) -> bool:
    return is_composite(value) and not isinstance(value, IndexedSlices)


def _encoded(leaf: Any) -> list[Tensor]:
    if not _is_composite(leaf):
        return [] if leaf is None else [convert(leaf)]
    if not isinstance(leaf._type_spec, BatchableTypeSpec):
        raise ValueError(f"A vectorized function cannot return a {type(leaf).__name__}: it has no `BatchableTypeSpec`.")
    return leaf._type_spec._to_tensor_list(leaf)


def _decoded(row: Any, stacked: list[Tensor], count: Tensor) -> object:
    """The value of which `row` is a row, from its stacked encodings."""
    if _is_composite(row):
        return row._type_spec._batch(known_int(count))._from_compatible_tensor_list(stacked)
    return stacked[0] if stacked else None


def _stacked_calls(body: FuncGraph, count: Tensor, batches: list[Tensor]) -> list[Tensor]:
    def step(index: Tensor, arrays: list[TensorArray]) -> tuple[Tensor, list[TensorArray]]:
        cast(FuncGraph, get_default_graph()).is_vectorized = True
        rows = call_graph(body, [index, *(raw.GatherV2(batch, index, 0) for batch in batches)])
        return index + 1, [array.write(index, row) for array, row in zip(arrays, rows)]

    empty = [TensorArray(row.dtype, size=count, element_shape=row.shape) for row in body.outputs]
    _, filled = while_loop(lambda index, _: index < count, step, (convert(0), empty))
    stacked = [array.stack() for array in filled]
    for tensor, row in zip(stacked, body.outputs):
        tensor.set_shape(None if row.dims is None else (known_int(count), *row.dims))
    return stacked


def pfor(
    loop_fn: Callable[[Tensor], object],
    iters: TensorLike,
    fallback_to_while_loop: bool = True,
    parallel_iterations: int | None = None,
    warn: bool = False,
) -> Any:
    """Stacks `loop_fn(i)` for each i below `iters`. A result of None stays None."""
    return _stacked_results(loop_fn, iters, RowGraph(batches_draws=True))


def _stacked_results(loop_fn: Callable[[Tensor], object], iters: TensorLike, body: RowGraph) -> Any:
    count = convert(iters, hint=dtypes.int32)
    count = count if count.dtype is dtypes.int32 else raw.Cast(count, DstT=dtypes.int32)
    with body.as_default():
        result = converted.call(loop_fn)(body.index)
        leaves = [None if isinstance(leaf, Operation) else leaf for leaf in nest.flatten(result)]
        encodings = [_encoded(leaf) for leaf in leaves]
        body.outputs = [raw.Identity(tensor) for tensors in encodings for tensor in tensors]
    if executing_eagerly():
        with FuncGraph("pfor").as_default() as whole:
            count = whole.capture(count)
            whole.outputs = _stacked_calls(body, count, body.draw(count, _stacked_calls))
        stacked = iter(call_graph(whole, []))
    else:
        stacked = iter(_stacked_calls(body, count, body.draw(count, _stacked_calls)))
    decoded = [_decoded(leaf, [next(stacked) for _ in row], count) for leaf, row in zip(leaves, encodings)]
    return nest.pack_sequence_as(result, decoded)


def for_loop(
    loop_fn: Callable[[Tensor], object],
    loop_fn_dtypes: Nest[DTypeLike],
    iters: TensorLike,
    parallel_iterations: int | None = None,
) -> Any:
    return _stacked_results(loop_fn, iters, RowGraph(batches_draws=False))


def _is_ragged(value: object) -> bool:
    return _is_composite(value) and hasattr(value, "nrows")


def _row(value: Any, index: int | Tensor) -> object:
    if not _is_composite(value):
        return raw.GatherV2(value, index, 0)
    if _is_ragged(value):
        return value[index]
    parts = [part[index] for part in value._type_spec._to_batched_tensor_list(value)]
    return value._type_spec._unbatch()._from_compatible_tensor_list(parts)


def _row_count(value: Any) -> int | Tensor:
    if _is_ragged(value):
        return value.nrows(dtypes.int32)
    if _is_composite(value):
        value = value._type_spec._to_batched_tensor_list(value)[0]
    if value.dims == ():
        raise ValueError(f"The elements to map over must have at least one dimension, but one is {value!r}.")
    return value.dims[0] if value.dims and value.dims[0] is not None else raw.Shape(value)[0]


def vectorized_map(
    fn: Callable[[Any], Any],
    elems: Nest[TensorLike | CompositeTensor],
    fallback_to_while_loop: bool = True,
    warn: bool = True,
) -> Any:
    """Stacks `fn` of each row of `elems`. A tensor with one row gives it to every call."""
    elems = nest.map_structure(lambda value: value if _is_composite(value) else convert(value), elems)
    counts = [_row_count(value) for value in nest.flatten(elems)]
    if all(isinstance(count, int) for count in counts):
        if len(set(counts) - {1}) > 1:
            raise ValueError(f"The elements to map over have different numbers of rows: {counts}.")
        total = next((count for count in counts if count != 1), 1)
    else:
        total = raw.Max(convert(counts), 0)

    def on_row(index: Tensor) -> Any:
        rows = []
        for value, count in zip(nest.flatten(elems), counts):
            own = (0 if count == 1 else index) if isinstance(count, int) else raw.SelectV2(count > 1, index, 0)
            rows.append(_row(value, own))
        return converted.call(fn)(nest.pack_sequence_as(elems, rows))

    return pfor(on_row, total)


jacobian.pfor.fill(pfor)
