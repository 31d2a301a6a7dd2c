"""What a dataset's variant tensor holds, and how an op that makes one is declared."""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
import re
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfcompat._src.data.kernels.columns import by_component, shape_of, stack_of
from tfcompat._src.data.kernels.cursors import Cursor, Element, Order, Run, Shared, State, counting, cursor_over
from tfcompat._src.data.kernels.seeds import Seeder
from tfcompat._src.graph import context
from tfcompat._src.graph.binding import c_name
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import bracketed
from tfcompat._src.ops.shared import philox
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.types import errors, switches
from tfcompat._src.types.arrays import Array, Dims, Opaque, to_host
from tfcompat._src.types.cell import eager_store
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.graph.func_graph import FuncGraph
    from tfcompat._src.runtime.compile.steps import Routine

AUTOTUNE, INFINITE, UNKNOWN = -1, -1, -2
SHARD_HINT = -1
ELEMENT_ATTRS = "output_types: list(type); output_shapes: list(shape)"
METADATA = "metadata: string = ''"
_MOST_ITEMS = 2**63 - 1
_stream_locks: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
makers: dict[str, Callable[..., Source]] = {}  # each dataset op's kernel


class Table(NamedTuple):
    """A dataset as a stream of row numbers and a pure function of them, so that a batch is computed at once.

    For a file, its records take the place of the numbers: bare bytes pass the stages quicker than elements do.
    """

    rows: Callable[[Array], Element]
    positions: Source  # its items are plain integers or bytes
    in_order: bool = False  # the positions are 0, 1, 2, ...
    dtype: type = np.int64  # of the positions

    @staticmethod
    def of(rows: Callable[[Array], Element], count: int) -> Table:
        return Table(rows, Source(lambda run, saved: counting(None, count, saved), count), True)

    @staticmethod
    def of_records(records: Source) -> Table:
        return Table(lambda batch: [batch], records, dtype=object)

    def with_positions(self, positions: Source) -> Table:
        return Table(self.rows, positions, dtype=self.dtype)

    def sliced(self, first: int, stop: int | None, stride: int) -> Table | None:
        """Numbers never fail, so they can do without the slower stages that outlive an error."""
        if self.dtype is object:
            return None

        def begin(run: Run, saved: State | None) -> Cursor[int]:
            inner, used = saved or (None, 0)
            positions, tally = self.positions.open(run, inner), itertools.repeat(True, _MOST_ITEMS - used)
            counted = itertools.compress(positions, tally)
            items = itertools.islice(counted, stride - 1 if used else first, stop and max(0, stop - used), stride)
            return cursor_over(items, lambda: [positions.save(), _MOST_ITEMS - operator.length_hint(tally)])

        return Table(self.rows, Source(begin))


class Source(Opaque):
    """A dataset. `begin` starts a pass: from the start, or from the state that one of its cursors gave.

    `at` gives an element by its index, if the dataset has random access.
    """

    types: Any = None
    shapes: Any = None
    kind = ""  # the stage that its cursors belong to
    depth = 0  # the stages up to here
    recipe: tuple[str, Sequence[Any], dict[str, Any]] | None = None  # the op that made it, its inputs and attributes
    elements: Sequence[Element] | None = None  # if they are simply listed
    is_pure = False  # of a map or a filter: its function has no state and no effects
    is_indexed = False  # a pass only calls `at`
    deterministic: bool | None = None  # these two options are as they were set last
    fuses: bool | None = None
    seeders: tuple[Seeder, ...] = ()  # of every random stage up to here
    use_seeders: dict[str, Seeder] | None = None
    # Of a shuffle: by whose rules a repeat that follows is fused with it, and the two as one stage.
    fused_by: frozenset[Order] = frozenset()
    fused: Callable[[int], Source] | None = None

    def __init__(
        self,
        begin: Callable[[Run, State | None], Cursor[Any]],
        count: int = UNKNOWN,
        at: Callable[[int], Element] | None = None,
        table: Table | None = None,
    ) -> None:
        self.begin, self.count, self.at, self.table = begin, count, at, table

    def inherit(self, earlier: Source) -> None:
        """Takes over what an input passes down the pipeline."""
        self.depth = earlier.depth + 1
        if earlier.seeders:
            self.seeders += earlier.seeders
        if earlier.deterministic is not None and self.deterministic is None:
            self.deterministic = earlier.deterministic
        if earlier.fuses is not None and self.fuses is None:
            self.fuses = earlier.fuses

    def open(self, run: Run, saved: State | None = None) -> Cursor[Any]:
        """A cursor at the start, or where the one was whose `save` gave `saved`."""
        if saved is None:
            opened = self.begin(run, None)
        elif saved[0] != self.kind:
            raise another_dataset(f"it had {saved[0] or 'another stage'} where this one has {self.kind or 'none'}")
        elif len(saved) > 1:
            opened = self.begin(run, saved[1])
            if len(saved) > 2:
                if opened.waiting is None:
                    raise another_dataset(f"its {self.kind} stage had another function")
                opened.waiting.extend(saved[2])
        else:
            opened = cursor_over((), list)
            opened.describe.clear()
        opened.kind = self.kind
        return opened

    def new_run(self, order: Order | None = None, is_one_shot: bool = False) -> Run:
        """For a pass over this dataset as a whole pipeline."""
        order = order or (Order.TF1 if switches.tf1_dialect else Order.TF2)
        if self.use_seeders is None or order is Order.TF1:  # 1.15 keeps them in the iterator, 2.21 in the dataset
            self.use_seeders = {}
        fuses = self.fuses is not False or order is Order.FIRST_RELEASE
        return Run(Shared(order, self.deterministic is not False, fuses, self.use_seeders, is_one_shot))

    def unchanged(self, *dropped_by: Order) -> Source:
        """This dataset after a stage that does nothing, and that is dropped before fusing by those rules."""
        same = Source(self.begin, self.count, self.at, self.table)
        same.kind, same.fused_by, same.fused = self.kind, self.fused_by & {*dropped_by}, self.fused
        return same

    def saved_seeds(self) -> State:
        return [[seeder.stream, seeder.passes] for seeder in self.seeders]

    def restore_seeds(self, saved: State) -> None:
        if len(saved) != len(self.seeders):
            raise another_dataset("it had another number of random stages")
        for seeder, (stream, passes) in reversed(list(zip(self.seeders, saved))):
            seeder.stream, seeder.passes = np.array(stream, np.uint32), passes

    def __repr__(self) -> str:
        return "<Dataset>"


def another_dataset(how: str) -> errors.FailedPreconditionError:
    return errors.FailedPreconditionError(None, None, f"This iterator was saved from a different dataset: {how}.")


def indexed(at: Callable[[int], Element], count: int, table: Table | None = None) -> Source:
    """The dataset of `at(0)`, `at(1)` and so on."""
    source = Source(lambda run, saved: counting(at, count, saved), count, at, table)
    source.is_indexed = True
    return source


def listed(elements: Sequence[Element]) -> Source:
    source = indexed(elements.__getitem__, len(elements))
    source.kind, source.elements = "a list", elements
    return source


def dataset_op(inputs: str, attrs: str = "", name: str | None = None, typed: str = "output_types") -> Any:
    """Registers a kernel that returns a Source. `typed` names the attribute with its dtypes, if there is one."""

    def register(kernel: Callable[..., Source]) -> Op:
        signature, op_name = inspect.signature(kernel), name or kernel.__name__
        kind = re.sub(r"^Parallel|V\d$", "", op_name)
        added = [key for key in (typed, "output_shapes") if typed and key not in signature.parameters]

        def make(*values: Any, **given: Any) -> Source:
            types, shapes = given.get(typed), given.get("output_shapes")
            attrs = given.copy()
            for key in added:
                attrs.pop(key, None)
            source = kernel(*values, **attrs)
            source.types, source.shapes, source.recipe = types, shapes, (op_name, values, given)
            source.kind = source.kind or kind
            for value in reversed(values):
                if isinstance(value, Source):
                    source.inherit(value)
                elif isinstance(value, list):
                    for item in reversed(value):
                        if isinstance(item, Source):
                            source.inherit(item)
            return source

        makers[op_name] = make
        extra = [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY) for key in added]
        vars(make)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *extra])
        declared = f"{typed}: list(type); output_shapes: list(shape); {attrs}" if typed else attrs
        return op(
            name=op_name,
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
    if value.ndim or (number := int(value)) <= 0:
        scalar(value, message.partition(" must")[0])
        raise invalid(message)
    return number


def require_fit(
    own_types: Sequence[DType], own_shapes: Sequence[Dims], types: Sequence[DType] | None, shapes: Sequence[Dims] | None
) -> None:
    """Raises unless elements of these `types` and `shapes`, as far as they are known, can stand for our own."""
    if types and len(types) != len(own_types):
        raise invalid(f"Number of components does not match: expected {len(own_types)} types but got {len(types)}.")
    for number, (ours, theirs) in enumerate(zip(own_types, types or ())):
        if ours is not theirs:
            found = f"expected {c_name(ours)} but got {c_name(theirs)}"
            raise invalid(f"Data type mismatch at component {number}: {found}.")
    for number, (dims, other) in enumerate(zip(own_shapes, shapes or ())):
        if not TensorShape.of(dims).is_compatible_with(TensorShape.of(other)):
            found = f"expected {bracketed(dims)} but got {bracketed(other)}"
            raise invalid(f"Incompatible shapes at component {number}: {found}.")


def _runner(graph: Any) -> Any:
    """It is planned once a session, however often its dataset is made."""
    from tfcompat._src.runtime.execute.functions import GraphRunner  # slow, and the first op loads every kernel

    store = context.state.store
    if store is eager_store:
        return GraphRunner(graph)
    return store.named("", f"dataset function {id(graph)}", lambda: (GraphRunner(graph), graph))[0]


def routine_of(graph: FuncGraph) -> Routine:
    return _runner(graph).routine  # type: ignore[no-any-return]


def bound(graph: Any, captured: Sequence[Any]) -> Callable[[Element], Element]:
    """A traced function with its captured values, to call on an element from any thread."""
    runner = _runner(graph)

    def call(element: Element) -> Element:
        return [part if isinstance(part, Opaque) else to_host.call(part) for part in runner([*element, *captured])]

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
    return bool(_seeded_streams(routine_of(graph)))


def per_run(graph: Any, function: Callable[[Any], Any]) -> Callable[[Run], Callable[[Any], Any]]:
    """`function`, which runs `graph`, for each iterator: as in TensorFlow, its seeded random ops start afresh."""
    cells = _seeded_streams(routine_of(graph))
    if not cells:
        return lambda run: function
    lock = _stream_locks.setdefault(graph, threading.RLock())

    def call(run: Run, element: Element) -> Any:
        with lock:
            for cell, stream in zip(cells, run.shared.streams.get(graph) or cells.values()):
                cell.write(stream, shared=True)
            try:
                return function(element)
            finally:
                run.shared.streams[graph] = [cell.read() for cell in cells]

    return lambda run: functools.partial(call, run)


def row(array: Array, index: int) -> Any:
    part = array[index, ...]
    return part[()] if part.dtype == object and not part.ndim and isinstance(part[()], Opaque) else part


def stacked(elements: Sequence[Element]) -> Element:
    """The elements as one, with a new first dimension."""
    return [_stack(number, parts) for number, parts in enumerate(by_component(elements))]


def _stack(number: int, parts: Sequence[Any]) -> Array:
    first = parts[0]
    if isinstance(first, Opaque):
        return objects(parts)
    if len(set(map(shape_of, parts))) > 1:
        index = next(index for index, part in enumerate(parts) if part.shape != first.shape)
        raise invalid(
            f"Cannot batch tensors with different shapes in component {number}. First element had shape "
            f"{bracketed(first.shape)} and element {index} had shape {bracketed(parts[index].shape)}."
        )
    return stack_of(parts)


def as_source(results: Element, function_name: str = "f") -> Source:
    if len(results) != 1 or not isinstance(results[0], Source):
        raise invalid(f"`{function_name}` must return a single dataset.")
    return results[0]
