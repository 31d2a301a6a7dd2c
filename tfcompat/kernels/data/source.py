"""What a dataset's variant tensor holds, and how an op that makes one is declared."""

from __future__ import annotations

import functools
import inspect
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tfcompat.core import context, errors, hooks
from tfcompat.core.arrays import Array, Opaque
from tfcompat.core.cell import eager_store
from tfcompat.core.checks import invalid
from tfcompat.core.registry import Op, op
from tfcompat.core.shape_rules import bracketed
from tfcompat.kernels import philox
from tfcompat.kernels.sparse_tensor_tools import objects

Element: TypeAlias = list[Any]  # NumPy arrays and opaque values, one for each flat component
Cursor: TypeAlias = Iterator[Element]

AUTOTUNE, INFINITE, UNKNOWN = -1, -1, -2
ELEMENT_ATTRS = "output_types: list(type); output_shapes: list(shape)"
METADATA = "metadata: string = ''"
_stream_locks: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


class Run:
    """One pass of one iterator. Whatever waits or loops on its behalf calls `check`."""

    def __init__(self, deterministic: bool | None = None) -> None:
        self.cancelled, self.keeps_order = False, deterministic is not False
        self.streams: dict[Any, Array] = {}  # where each seeded random op of its functions has got to

    def check(self) -> None:
        if self.cancelled:
            raise errors.CancelledError(None, None, "The iterator was cancelled: it or its session was closed.")
        if context.state.deadline is not None and time.monotonic() > context.state.deadline:
            raise errors.DeadlineExceededError(None, None, "Timed out waiting for the next element of a dataset.")


class Table(NamedTuple):
    """A dataset as a stream of row numbers and a pure function of them, so that a batch is computed at once."""

    rows: Callable[[Array], Element]
    positions: Callable[[], Iterator[int]]
    in_order: bool = False  # the positions are 0, 1, 2, ...


class Source(Opaque):
    """`open` starts a pass. A cursor that has raised an error goes on with the next element, so it is no generator.

    `at` gives an element by its index, if the dataset has random access.
    """

    types: Any = None
    shapes: Any = None
    deterministic: bool | None = None  # the option that was set last
    is_shuffle = False
    seeders: tuple[Any, ...] = ()  # of every random stage up to here

    def __init__(
        self,
        open: Callable[[Run], Cursor],
        count: int = UNKNOWN,
        at: Callable[[int], Element] | None = None,
        table: Table | None = None,
    ) -> None:
        self.open, self.count, self.at, self.table = open, count, at, table

    def reordered(self, change: Callable[[Callable[[], Iterator[int]]], Iterator[int]]) -> Table | None:
        """This dataset's table, with the positions that `change` makes of its own."""
        return self.table and Table(self.table.rows, functools.partial(change, self.table.positions))

    def __repr__(self) -> str:
        return "<Dataset>"


def cursor(step: Callable[[], Element | None]) -> Cursor:
    """Calls `step` for each element, until it returns None or raises StopIteration."""
    return iter(step, None)


def listed(elements: Sequence[Element]) -> Source:
    return Source(lambda run: iter(elements), len(elements), elements.__getitem__)


def dataset_op(inputs: str, attrs: str = "", name: str | None = None, typed: str = "output_types") -> Any:
    """Registers a kernel that returns a Source. `typed` names the attribute with its dtypes, if there is one."""

    def register(kernel: Callable[..., Source]) -> Op:
        signature = inspect.signature(kernel)
        added = [key for key in (typed, "output_shapes") if typed and key not in signature.parameters]

        def make(*values: Any, **given: Any) -> Source:
            source = kernel(*values, **{key: value for key, value in given.items() if key not in added})
            source.types, source.shapes = given.get(typed), given.get("output_shapes")
            flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
            for item in reversed(flat):
                if isinstance(item, Source):
                    source.seeders += item.seeders
                    source.deterministic = item.deterministic if source.deterministic is None else source.deterministic
            return source

        extra = [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY) for key in added]
        vars(make)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *extra])
        declared = f"{typed}: list(type); output_shapes: list(shape); {attrs}" if typed else attrs
        return op(
            name=name or kernel.__name__,
            inputs=inputs,
            outputs="handle: variant",
            attrs=declared,
            shape=lambda *_: (),
            host=True,
            exact=True,
        )(make).no_gradient()

    return register


def scalar(value: Array, name: str) -> Any:
    if value.ndim:
        raise invalid(f"{name} must be a scalar, but has shape {bracketed(value.shape)}")
    return value.item()


def positive(value: Array, message: str) -> int:
    if (number := scalar(value, message.partition(" must")[0])) <= 0:
        raise invalid(message)
    return int(number)


def _runner(graph: Any) -> Any:
    """It is planned once a session, however often its dataset is made."""
    store = context.state.store
    if store is eager_store:
        return hooks.GraphRunner(graph)
    return store.named("", f"dataset function {id(graph)}", lambda: (hooks.GraphRunner(graph), graph))[0]


def bound(graph: Any, captured: Sequence[Any]) -> Callable[[Element], Element]:
    """A traced function with its captured values, to call on an element from any thread."""
    runner = _runner(graph)

    def call(element: Element) -> Element:
        return [part if isinstance(part, Opaque) else np.asarray(part) for part in runner([*element, *captured])]

    return call


def _seeded_streams(routine: Any) -> dict[Any, Array]:
    """The cell of each seeded random op in a planned function, with the value that it starts from."""
    found = {}
    for step in routine.steps:
        if step.state_slot is not None and ((attrs := step.node.attrs).get("seed") or attrs.get("seed2")):
            found[routine.initial[step.state_slot]] = philox.seeded_stream(attrs["seed"], attrs["seed2"])
        for body in step.bodies:
            found |= _seeded_streams(body)
    return found


def is_seeded(graph: Any) -> bool:
    return bool(_seeded_streams(_runner(graph).routine))


def per_run(graph: Any, function: Callable[[Element], Any]) -> Callable[[Run], Callable[[Element], Any]]:
    """`function`, which runs `graph`, for each iterator: as in TensorFlow, its seeded random ops start afresh."""
    cells = _seeded_streams(_runner(graph).routine)
    if not cells:
        return lambda run: function
    lock = _stream_locks.setdefault(graph, threading.RLock())

    def call(run: Run, element: Element) -> Any:
        with lock:
            for cell, start in cells.items():
                cell.write(run.streams.get(cell, start), shared=True)
            try:
                return function(element)
            finally:
                run.streams.update((cell, cell.read()) for cell in cells)

    return lambda run: functools.partial(call, run)


def row(array: Array, index: int) -> Any:
    part = array[index, ...]
    return part[()] if part.dtype == object and not part.ndim and isinstance(part[()], Opaque) else part


def stacked(elements: Sequence[Element]) -> Element:
    """The elements as one, with a new first dimension."""
    return [_stack(number, parts) for number, parts in enumerate(zip(*elements))]


def _stack(number: int, parts: Sequence[Any]) -> Array:
    first = parts[0]
    if isinstance(first, Opaque):
        return objects(parts)
    for index, part in enumerate(parts):
        if part.shape != first.shape:
            raise invalid(
                f"Cannot batch tensors with different shapes in component {number}. First element had shape "
                f"{bracketed(first.shape)} and element {index} had shape {bracketed(part.shape)}."
            )
    if first.dtype != object:
        return np.array(parts, first.dtype)
    return np.stack(parts) if first.ndim else objects([part[()] for part in parts])


def as_source(results: Element, function_name: str = "f") -> Source:
    if len(results) != 1 or not isinstance(results[0], Source):
        raise invalid(f"`{function_name}` must return a single dataset.")
    return results[0]
