"""`map_fn`, `scan`, `foldl` and `foldr`: loops over the first dimension."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec, type_spec_from_value
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import converted, executing_eagerly
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.control_flow.while_loop import LIMIT_OPS, while_loop_v1
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest

Function = Callable[..., Any]


def _is_composite(value: object) -> bool:
    return isinstance(value, CompositeTensor) and not isinstance(value, TensorOperators)


class _Rows:
    """The rows of a nest of tensors. A composite is taken apart by its type's batchable encoding."""

    def __init__(self, function: Function, elems: Nest[TensorLike | CompositeTensor]) -> None:
        if not callable(function):
            raise TypeError(f"The provided function {function} is not callable. fn must be callable.")
        self.structure = elems
        self.leaves = [each if _is_composite(each) else convert(each, name="elem") for each in nest.flatten(elems)]
        if not self.leaves:
            raise ValueError(f"elems must be a Tensor or (possibly nested) sequence of Tensors. Got {elems}.")
        if any(leaf.shape.rank == 0 for leaf in self.leaves):
            raise ValueError("Elements in elems must be 1+ dimensional Tensors, not scalars")
        sizes = {dims[0] for leaf in self.leaves if (dims := leaf.shape.static) and dims[0] is not None}
        if len(sizes) > 1:
            raise ValueError(
                f"Dimensions {sorted(sizes)} are not compatible: all elems must have the same first dimension."
            )
        self.static_count = next(iter(sizes), None)
        self._parts = [
            leaf._type_spec._to_batched_tensor_list(leaf) if _is_composite(leaf) else [leaf] for leaf in self.leaves
        ]
        self.count = raw.Shape(self._parts[0][0])[0] if self.static_count is None else self.static_count
        self._arrays = [[self._unstacked(part) for part in parts] for parts in self._parts]

    def _unstacked(self, part: Tensor) -> Tensor | TensorArray:
        if part.dtype is dtypes.variant:
            return part
        return TensorArray(part.dtype, self.count, clear_after_read=False).unstack(part)

    def specs(self) -> Nest[TypeSpec]:
        specs = [
            leaf._type_spec._unbatch() if _is_composite(leaf) else TensorSpec(None, leaf.dtype) for leaf in self.leaves
        ]
        return nest.pack_sequence_as(self.structure, specs)

    def at(self, index: int | Tensor) -> Any:
        rows = []
        for leaf, arrays in zip(self.leaves, self._arrays):
            parts = [each.read(index) if isinstance(each, TensorArray) else each[index] for each in arrays]
            rows.append(
                leaf._type_spec._unbatch()._from_compatible_tensor_list(parts) if _is_composite(leaf) else parts[0]
            )
        return nest.pack_sequence_as(self.structure, rows)

    def loop(self, step: Function, start: Nest[TensorLike | CompositeTensor], back_prop: bool) -> Any:
        """Runs `step` until the first loop variable has passed the last row. 1.15 also makes that the loop's limit."""
        is_inline = not op_count.is_in_function()
        op_count.add(is_inline * (LIMIT_OPS + 2 * (not is_tensor(self.count))))
        results = while_loop_v1(lambda index, *_: index < self.count, step, start, back_prop=back_prop)
        op_count.add(2 * is_inline)
        return results

    def stacked(self, array: TensorArray) -> Tensor:
        result = array.stack()
        if result.dims and not executing_eagerly():
            result.set_shape([self.static_count, *result.dims[1:]])
        return result


def _encoded(spec: Any, value: object) -> list[Tensor]:
    if isinstance(spec, TensorSpec):
        tensor = convert(value, hint=spec.dtype)
        if not spec.shape.is_compatible_with(tensor.shape):
            raise ValueError(f"Error in map_fn: expected `fn` to return a {spec}, but it returned {tensor!r}.")
        return [tensor]
    if not spec.is_compatible_with(value):
        raise ValueError(
            f"Error in map_fn:\n  Expected `fn` to return a:\n    {spec}\n  But it returned a:\n    "
            f"{type_spec_from_value(value)}\n  To fix, update the `fn_output_signature` argument to `map_fn`."
        )
    return list(spec._to_tensor_list(value))


def map_fn(
    fn: Function,
    elems: Nest[TensorLike | CompositeTensor],
    dtype: Nest[DTypeLike | TypeSpec] | None = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Nest[DTypeLike | TypeSpec] | None = None,
) -> Any:
    """Stacks `fn(row)` for each row of `elems`.

    `elems` may be a nest of dense, ragged or sparse tensors with the same number of rows. If the results differ from
    the rows in structure or dtype, describe them in `fn_output_signature`. Rows run in order, whatever
    `parallel_iterations` is.

    >>> tf.map_fn(tf.reduce_sum, tf.constant([[1, 2], [3, 4]])).numpy().tolist()
    [3, 7]
    """
    with op_scope(name, "map", nest.flatten(elems)):
        rows = _Rows(fn, elems)
        signature = dtype if fn_output_signature is None else fn_output_signature
        signature = rows.specs() if signature is None else signature
        specs: list[Any] = [
            each if isinstance(each, TypeSpec) else TensorSpec(None, each) for each in nest.flatten(signature)
        ]
        groups = [[spec] if isinstance(spec, TensorSpec) else spec._flat_tensor_specs for spec in specs]
        arrays = [
            TensorArray(part.dtype, rows.count, infer_shape=infer_shape, element_shape=part.shape)
            for group in groups
            for part in group
        ]
        fn = converted.call(fn)

        def step(index: int | Tensor, arrays: list[TensorArray]) -> tuple[object, ...]:
            result = fn(rows.at(index))
            nest.assert_same_structure(signature, result)
            parts = [part for spec, value in zip(specs, nest.flatten(result)) for part in _encoded(spec, value)]
            return index + 1, [array.write(index, part) for array, part in zip(arrays, parts)]

        _, arrays = rows.loop(step, (0, arrays), back_prop)
        stacks = iter([rows.stacked(array) for array in arrays])
        results = []
        for spec, group in zip(specs, groups):
            parts = [next(stacks) for _ in group]
            is_dense = isinstance(spec, TensorSpec)
            results.append(parts[0] if is_dense else spec._batch(rows.static_count)._from_compatible_tensor_list(parts))
        return nest.pack_sequence_as(signature, results)


def _fold(
    fn: Function,
    rows: _Rows,
    initializer: Nest[TensorLike | CompositeTensor] | None,
    reverse: bool,
    back_prop: bool,
    keep: bool | None = None,
) -> Any:
    """Folds the rows. With `keep`, the infer_shape setting of the arrays, it returns every state stacked."""
    fn = converted.call(fn)

    def position(index: int | Tensor) -> int | Tensor:
        with op_count.hidden():
            return rows.count - 1 - index if reverse else index

    state = rows.at(position(0)) if initializer is None else nest.map_structure(convert, initializer)
    arrays = []
    if keep is not None:
        for leaf in nest.flatten(state):
            array = TensorArray(leaf.dtype, rows.count, infer_shape=keep, element_shape=leaf.shape if keep else None)
            arrays.append(array.write(position(0), leaf) if initializer is None else array)

    def step(index: int | Tensor, state: Nest[Tensor], arrays: list[TensorArray]) -> tuple[object, ...]:
        following = fn(state, rows.at(position(index)))
        nest.assert_same_structure(state, following, check_types=keep is not None)
        return (
            index + 1,
            following,
            [array.write(position(index), leaf) for array, leaf in zip(arrays, nest.flatten(following))],
        )

    start = (int(initializer is None), state, arrays)
    _, state, arrays = rows.loop(step, start, back_prop)
    return state if keep is None else nest.pack_sequence_as(state, [rows.stacked(array) for array in arrays])


def foldl(
    fn: Function,
    elems: Nest[TensorLike | CompositeTensor],
    initializer: Nest[TensorLike | CompositeTensor] | None = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last state of `state = fn(state, row)`, over the rows of `elems` from first to last.

    Without `initializer`, the first row is the first state. Both may be nests.
    """
    with op_scope(name, "foldl", nest.flatten(elems)):
        return _fold(fn, _Rows(fn, elems), initializer, False, back_prop)


def foldr(
    fn: Function,
    elems: Nest[TensorLike | CompositeTensor],
    initializer: Nest[TensorLike | CompositeTensor] | None = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last state of `state = fn(state, row)`, over the rows of `elems` from last to first.

    Without `initializer`, the last row is the first state. Both may be nests.
    """
    with op_scope(name, "foldr", nest.flatten(elems)):
        return _fold(fn, _Rows(fn, elems), initializer, True, back_prop)


def scan(
    fn: Function,
    elems: Nest[TensorLike | CompositeTensor],
    initializer: Nest[TensorLike | CompositeTensor] | None = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Every state of `state = fn(state, row)` over the rows of `elems`, stacked.

    Without `initializer`, the first row is the first state. `reverse` starts from the last row, and keeps each state at
    its row's place.

    >>> tf.scan(lambda total, x: total + x, tf.constant([1, 2, 3])).numpy().tolist()
    [1, 3, 6]
    """
    with op_scope(name, "scan", nest.flatten(elems)):
        return _fold(fn, _Rows(fn, elems), initializer, reverse, back_prop, keep=infer_shape)
