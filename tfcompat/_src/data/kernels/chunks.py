"""Stages that compute several elements together, when they know that as many will be asked for."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from tfcompat._src.data.kernels.cursors import Cursor, Demand, Element, Outcome, Run, State, cursor
from tfcompat._src.data.kernels.read_ahead import may_write_files
from tfcompat._src.data.kernels.source import Source, is_seeded, per_run
from tfcompat._src.data.kernels.whole_batch import WholeBatch, is_self_contained, reads_files
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.types import errors

Input = TypeVar("Input")
_FEWEST = 4


class Chunks(Generic[Input]):
    """Gives `one(item)` for each input, and drops a None. `many` does the same for a list of at most `size()` items.

    If `many` gives None, its items go through `one`, so each error comes at its own element.
    """

    def __init__(
        self,
        inputs: Iterator[Input],
        one: Callable[[Input], Element | None],
        many: Callable[[list[Input]], Sequence[Outcome | None] | None],
        size: Callable[[], int],
        demand: Demand | None = None,
    ) -> None:
        self.waiting: collections.deque[Outcome] = collections.deque()
        self.demand = demand = demand or Demand()
        self._inputs, self._one, self._many, self._size = inputs, one, many, size
        self._gathered: list[Input] = []
        if isinstance(inputs, Cursor):
            gathered = self._gathered
            inputs.expect(lambda: demand.count() - len(gathered))

    def step(self) -> Element:
        waiting = self.waiting
        while not waiting:
            if (count := self.demand.count()) >= _FEWEST and (size := self._size()) >= _FEWEST:
                self._compute(-(-count // -(-count // size)))  # equal parts leave no small rest
            elif (element := self._one(next(self._inputs))) is not None:
                return element
        if type(outcome := waiting.popleft()) is list:
            return outcome
        raise outcome  # type: ignore[misc]

    def _compute(self, count: int) -> None:
        failures: list[Outcome] = []
        try:
            self._gathered.extend(itertools.islice(self._inputs, count))
        except errors.OpError as error:
            failures.append(error.with_traceback(None))
        finally:
            items = self._gathered.copy()
            self._gathered.clear()
        if not items and not failures:
            raise StopIteration
        results = self._many(items) if len(items) >= _FEWEST else None
        outcomes = map(self._outcome, items) if results is None else results
        self.waiting.extend([outcome for outcome in outcomes if outcome is not None] + failures)

    def _outcome(self, item: Input) -> Outcome | None:
        try:
            return self._one(item)
        except (errors.OpError, StopIteration) as error:
            return error.with_traceback(None)

    def ready(self) -> list[Outcome]:
        return list(self.waiting)

    def cursor(self, save: Callable[[], State]) -> Cursor[Element]:
        """A cursor whose saved state includes the results that it has ready."""
        return cursor(self.step, save, self.demand, self.waiting)


class AtOnce:
    """A self-contained function, as `Chunks` calls it."""

    def __init__(self, graph: FuncGraph, captured: Element) -> None:
        self._graph, self._whole, self.is_seeded = graph, WholeBatch(graph, captured), is_seeded(graph)
        self._during = per_run(graph, self._whole)
        self.is_pure = not (self.is_seeded or reads_files(graph))

    @staticmethod
    def of(graph: FuncGraph, captured: Element, source: Source) -> "AtOnce | None":
        """None if the function, on the elements of `source`, must take them one at a time."""
        if not is_self_contained(graph, captured) or (reads_files(graph) and may_write_files(source)):
            return None
        return AtOnce(graph, captured)

    def fits(self, run: Run) -> bool:
        """A function that is in several branches of a pipeline draws from one stream for all of them, in turn."""
        return not (self.is_seeded and run.path.strip("/"))

    def size(self) -> int:
        """0 if the elements have turned out too large to gain by it."""
        return self._whole.size if self._whole.size >= _FEWEST else 0

    def many(self, run: Run, elements: list[Element]) -> list[Element] | None:
        """None if some element fails, and then the seeded streams are where they were."""
        streams = run.shared.streams
        before = streams.get(self._graph, [])
        try:
            return self._during(run)(elements)  # type: ignore[no-any-return]
        except errors.OpError as error:
            if error.is_our_fault:
                raise
        if self.is_seeded:
            streams[self._graph] = before
        return None
