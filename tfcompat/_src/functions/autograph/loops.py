"""`while` and `for`. Datasets and other iterables add their own `for` with `register_for_loop`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

from tfcompat._src.composites.tensor_spec import type_spec_from_value
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.functions.autograph.state import (
    State,
    UndefinedReturnValue,
    as_condition,
    as_tensors,
    is_missing,
    is_staged,
    matching_tensors,
)
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.shape_rules import known_int
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.control_flow.while_loop import while_loop
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor

Thunk = Callable[[], Any]
Options = dict[str, Any]
_for_loops: list[tuple[type, Callable[..., None]]] = []


def register_for_loop(
    kind: type, loop: Callable[[Any, Thunk | None, Callable[[Any], None], State, Options], None]
) -> None:
    """Has `loop(iterable, extra_test, body, state, options)` build `for` loops over `kind` in graphs.

    `extra_test()`, if there is one, is false after a `break`. `graph_loop` does most of the work.
    """
    _for_loops.append((kind, loop))


def _filler(value: object) -> object:
    """Something of the same type as `value`, which comes from a graph that is thrown away."""

    def zeros(tensor: Tensor) -> Tensor:
        dims = [size or 0 for size in tensor.dims or ()]
        return raw.Fill(
            convert(dims, dtypes.int32), "" if tensor.dtype is dtypes.string else raw.Cast(0, DstT=tensor.dtype)
        )

    return nest.map_structure(lambda part: None if part is None else zeros(part), value, expand_composites=True)


def _invariant(leaf: object) -> TensorShape | TypeSpec | None:
    return leaf.shape if isinstance(leaf, Tensor) else None if leaf is None else type_spec_from_value(leaf)


def _require_same(name: str, before: object, after: object, declared: bool) -> None:
    for a, b in matching_tensors(name, before, after, "before and after one iteration"):
        if a.dtype.base_dtype is not b.dtype.base_dtype:
            raise TypeError(
                f"'{name}' has dtype {a.dtype.name} before the loop, but dtype {b.dtype.name} after one iteration"
            )
        if not declared and not b.shape.is_subtype_of(a.shape):
            raise ValueError(
                f"'{name}' has shape {a.shape} before the loop, but shape {b.shape} after one iteration. "
                "Use tf.autograph.experimental.set_loop_options to set shape invariants."
            )


def _first_values(step: Thunk, state: State) -> dict[int, Any]:
    """What one trial iteration assigns to the variables that have no value before the loop."""
    before = state.get()
    if not any(map(is_missing, before)):
        return {}
    with FuncGraph("trial").as_default():
        step()
        changed = [(i, new) for i, (old, new) in enumerate(zip(before, state.get())) if is_missing(old)]
        found = {i: as_tensors(state.names[i], new) for i, new in changed if not is_missing(new)}
    state.set(before)
    if any(isinstance(before[i], UndefinedReturnValue) for i in found):
        raise NotImplementedError("a return statement cannot be placed inside this TensorFlow loop")
    return found


def graph_loop(
    test: Callable[..., Any], step: Callable[..., Sequence[Any]], own: Sequence[Any], state: State, options: Options
) -> None:
    """Adds a loop to the graph. `test(*own)` and `step(*own)`, which returns new `own`, also work on `state`."""
    before = state.get()
    late = _first_values(lambda: step(*own), state)
    carried = [i for i, value in enumerate(before) if i in late or not is_missing(value)]
    initial = [_filler(late[i]) if i in late else as_tensors(state.names[i], before[i]) for i in carried]
    declared = {id(value): shape for value, shape in options.get("shape_invariants") or ()}
    invariants = None
    if declared or late:
        invariants = [[_invariant(convert(value) if isinstance(value, (int, bool)) else value) for value in own], []]
        for i, value in zip(carried, initial):
            given = declared.get(id(before[i]))
            plain = isinstance(value, Tensor) and isinstance(given, (list, tuple))
            given = TensorShape(given) if plain else given
            invariants[1].append(nest.map_structure(_invariant, late.get(i, value)) if given is None else given)

    def enter(values: Sequence[Any]) -> None:
        current = dict(zip(carried, values))
        state.set([current.get(i, value) for i, value in enumerate(before)])

    def keep_going(own_values: Sequence[object], values: Sequence[object]) -> Tensor:
        enter(values)
        return as_condition(test(*own_values), "while loop")

    def iterate(own_values: Sequence[object], values: Sequence[object]) -> list[list[object]]:
        enter(values)
        advanced, after, results = step(*own_values), state.get(), []
        for i, old in zip(carried, values):
            if is_missing(after[i]):
                raise ValueError(f"'{state.names[i]}' is None or undefined at the end of the iteration.")
            results.append(as_tensors(state.names[i], after[i]))
            _require_same(state.names[i], old, results[-1], id(before[i]) in declared)
        return [list(advanced), results]

    if late:
        enter(initial)
        names = ", ".join(state.names[i] for i in late)
        raw.Assert(as_condition(test(*own), "while loop"), [f"loop must iterate at least once to initialize {names}"])
    passed_on = {key: options[key] for key in ("parallel_iterations", "maximum_iterations") if key in options}
    if not own and not initial:  # a loop needs a variable
        own, invariants = [0], None
        test, step = (lambda _, test=test: test()), (lambda count, step=step: [step(), count][1:])
    _, final = while_loop(keep_going, iterate, [list(own), cast("list[TensorLike]", initial)], invariants, **passed_on)
    enter(final)


def while_stmt(
    test: Thunk,
    body: Thunk,
    get_state: Callable[[], tuple[Any, ...]],
    set_state: Callable[[Sequence[object]], None],
    names: Sequence[str],
    options: Options,
) -> None:
    if executing_eagerly():
        going = test()
    else:
        with FuncGraph("trial").as_default():  # if the test makes ops, the loop's condition makes them again
            going = test()
    if is_staged(going):
        graph_loop(test, lambda: body() or (), [], State(get_state, set_state, names), options)
        return
    while going:
        body()
        if is_staged(going := test()):
            raise NotImplementedError(
                "The condition of while loop started as non-Tensor, then changed to Tensor: a variable in it changed "
                "type, or a break or return depends on a Tensor. Make the condition a Tensor from the start."
            )


def for_stmt(
    iterable: Iterable[object],
    extra_test: Thunk | None,
    body: Callable[[Any], None],
    get_state: Callable[[], tuple[Any, ...]],
    set_state: Callable[[Sequence[object]], None],
    names: Sequence[str],
    options: Options,
) -> None:
    if not executing_eagerly():
        loop = next((loop for kind, loop in reversed(_for_loops) if isinstance(iterable, kind)), None)
        if loop is None and type(iterable).__name__ == "RaggedTensor":
            loop = _for_ragged_rows
        if loop is not None:
            loop(iterable, extra_test, body, State(get_state, set_state, names), options)
            return
    if extra_test is not None and not _still_going(extra_test):
        return
    for item in iterable:
        body(item)
        if extra_test is not None and not _still_going(extra_test):
            break


def _still_going(extra_test: Thunk) -> bool:
    if is_staged(going := extra_test()):
        raise NotImplementedError(
            "break and return statements which depend on a TF condition are not supported in Python for loops. "
            "Did you intend to make it a TF loop, over tf.range?"
        )
    return bool(going)


def _counting_loop(
    bounds: Sequence[Any],
    item_at: Callable[[Tensor], object],
    extra_test: Thunk | None,
    body: Callable[[Any], None],
    state: State,
    options: Options,
) -> None:
    start, limit, delta = bounds
    stride = known_int(delta) if delta.dtype.is_integer else None

    def test(position: Tensor) -> Tensor:
        if stride is not None:
            inside = raw.Less(position, limit) if stride >= 0 else raw.Greater(position, limit)
        else:
            inside = raw.SelectV2(delta >= 0, raw.Less(position, limit), raw.Greater(position, limit))
        return inside if extra_test is None else raw.LogicalAnd(inside, extra_test())

    def step(position: Tensor) -> list[Any]:
        body(item_at(position))
        return [raw.AddV2(position, delta)]

    if extra_test is not None and stride and None not in (first := known_int(start), last := known_int(limit)):
        options = {"maximum_iterations": len(range(first or 0, last or 0, stride))} | options  # bounds a gradient
    graph_loop(test, step, [start], state, options)


def _for_tensor_rows(
    value: TensorLike, extra_test: Thunk | None, body: Callable[[Any], None], state: State, options: Options
) -> None:
    tensor = convert(value)
    if isinstance(tensor, SymbolicTensor) and tensor.op.type == "Range":
        _counting_loop(tensor.op.inputs, lambda position: position, extra_test, body, state, options)
        return
    if tensor.dims == ():
        raise TypeError("Cannot iterate over a scalar tensor.")
    count = convert(tensor.dims[0]) if tensor.dims and tensor.dims[0] is not None else raw.Shape(tensor)[0]
    rows: Any = TensorArray(tensor.dtype.base_dtype, size=count, clear_after_read=False)
    _counting_loop((convert(0), count, convert(1)), rows.unstack(tensor).read, extra_test, body, state, options)


def _for_ragged_rows(
    ragged: RaggedTensor, extra_test: Thunk | None, body: Callable[[Any], None], state: State, options: Options
) -> None:
    bounds = convert(0), ragged.nrows(dtypes.int32), convert(1)
    _counting_loop(bounds, ragged.__getitem__, extra_test, body, state, options)


register_for_loop(TensorOperators, _for_tensor_rows)
