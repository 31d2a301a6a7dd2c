"""One pass over a dataset: the chain of cursors that gives its elements, and what the stages of that pass share."""

from __future__ import annotations

import collections
import copy
import dataclasses
import enum
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from tfcompat._src.data.kernels.seeds import Seeder
from tfcompat._src.graph import context
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array

Item = TypeVar("Item")
Element: TypeAlias = list[Any]  # NumPy arrays and opaque values, one for each flat component
Outcome: TypeAlias = Element | BaseException
State: TypeAlias = list[Any]  # nested lists of what `state_encoding` can store; each stage has its own layout


class Demand:
    """`count()` is how many items a cursor's consumer is sure to ask for, the present one included, barring errors."""

    count: Callable[[], int] = staticmethod(lambda: 1)

    def passed_to(self, items: Cursor[Item]) -> Cursor[Item]:
        """`items`, of which as many will be asked."""
        items.expect(lambda: self.count())
        return items


class Cursor(itertools.chain[Item]):
    """Gives a stage's items, and can say where it is. After an error it goes on with the next item.

    It is a `chain` so that passing an item on runs no Python. Make one with `cursor` or `cursor_over`.
    """

    __slots__ = ("demand", "describe", "kind", "waiting")
    describe: list[Callable[[], State]]  # emptied at the end, which lets go of the stages before this one
    kind: str
    demand: Demand | None  # if this stage, or one before it, has a use for it
    waiting: collections.deque[Outcome] | None  # results that are ready, unless its own state holds them

    def save(self) -> State:
        """What `Source.open` needs to go on from here: the kind of stage and, unless it has ended, its state."""
        state = [self.kind, *(describe() for describe in self.describe)]
        return [*state, list(self.waiting)] if self.waiting and self.describe else state

    def expect(self, count: Callable[[], int]) -> None:
        """Sets the demand. `count` must not refer to a cursor: the cycle would keep files and threads open."""
        if self.demand is not None:
            self.demand.count = count


def cursor_over(
    items: Iterable[Item],
    save: Callable[[], State],
    demand: Demand | None = None,
    waiting: collections.deque[Outcome] | None = None,
) -> Cursor[Item]:
    """A cursor over `items`, whose state `save` gives."""
    describe = [save]
    made: Cursor[Any] = Cursor(items, iter(describe.clear, None))
    made.describe, made.demand, made.waiting = describe, demand, waiting
    return made


def cursor(
    step: Callable[[], Item | None],
    save: Callable[[], State],
    demand: Demand | None = None,
    waiting: collections.deque[Outcome] | None = None,
) -> Cursor[Item]:
    """Calls `step` for each item, until it returns None or raises StopIteration."""
    return cursor_over(iter(step, None), save, demand, waiting)


def counting(at: Callable[[int], Any] | None, count: int, saved: State | None) -> Cursor[Any]:
    """`at` of each number below `count`, or the numbers themselves."""
    numbers = iter(range(saved[0] if saved else 0, count))
    return cursor_over(map(at, numbers) if at else numbers, lambda: [next(copy.copy(numbers), count)])


def replaying(
    outcomes: Sequence[Outcome],
    items: Iterator[Element],
    save: Callable[[], tuple[list[Outcome], State]],
    demand: Demand | None = None,
) -> Cursor[Element]:
    """For a stage that works ahead: the results that it had ready when it was saved, and then `items`."""
    waiting = collections.deque(outcomes)

    def step() -> Element | None:
        if isinstance(outcome := waiting.popleft() if waiting else None, BaseException):
            raise outcome
        return outcome

    def saved() -> State:
        ready, state = save()
        return [[*waiting, *ready], state]

    return cursor_over(itertools.chain(iter(step, None), items) if waiting else items, saved, demand)


class Order(enum.Enum):
    """Whose rules say which seeds a shuffle gets. The values are stored in positions."""

    TF1 = "1.15"
    TF2 = "2.21"
    FIRST_RELEASE = "tfcompat 1"  # a position of version 1 counts elements in this order


class StatePolicy(enum.IntEnum):
    """What saving does about state outside the iterator."""

    WARN = 0
    IGNORE = 1
    FAIL = 2


@dataclasses.dataclass
class Shared:
    """What is one for all the stages of a pass."""

    order: Order
    keeps_order: bool
    fuses: bool  # whether TensorFlow would make one stage of a shuffle and a repeat
    seeders: dict[str, Seeder]  # of the shuffles that have one for each use, by their place in the pipeline
    is_one_shot: bool = False
    policy: StatePolicy = StatePolicy.FAIL
    streams: dict[FuncGraph, list[Array]] = dataclasses.field(default_factory=dict)  # of seeded ops in functions


class Run:
    """A pass, as one branch of the pipeline sees it. Whatever waits or loops on its behalf calls `check`."""

    __slots__ = ("_cancelled", "_parent", "is_nested", "path", "shared")

    def __init__(self, shared: Shared, path: str = "", parent: Run | None = None, is_nested: bool = False) -> None:
        self.shared, self.path, self.is_nested = shared, path, is_nested
        self._parent, self._cancelled = parent, False

    def branch(self, name: object = "", is_nested: bool = False) -> Run:
        """The run of one input among several or, if `is_nested`, of a dataset that a function returned."""
        return Run(self.shared, f"{self.path}/{name}", self, is_nested or self.is_nested)

    def cancel(self) -> None:
        self._cancelled = True

    @property
    def cancelled(self) -> bool:
        return self._cancelled or (self._parent is not None and self._parent.cancelled)

    def check(self) -> None:
        if self._cancelled or (self._parent and self._parent.cancelled):
            raise errors.CancelledError(None, None, "The iterator was cancelled: it or its session was closed.")
        if context.state.deadline is not None and time.monotonic() > context.state.deadline:
            raise errors.DeadlineExceededError(None, None, "Timed out waiting for the next element of a dataset.")
