"""Datasets that read the datasets which a function returns: flat_map and the interleaves."""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from tfcompat._src.data.kernels import threads
from tfcompat._src.data.kernels.cursors import Cursor, Demand, Element, Outcome, Run, State, replaying
from tfcompat._src.data.kernels.external_state import require_self_contained
from tfcompat._src.data.kernels.read_ahead import goes_unnoticed
from tfcompat._src.data.kernels.source import (
    AUTOTUNE,
    METADATA,
    Source,
    Table,
    as_source,
    bound,
    dataset_op,
    is_seeded,
    per_run,
    positive,
    scalar,
)
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid

_INPUTS = "input_dataset: variant, other_arguments: Targuments"
_ATTRS = f"Targuments: list(type); {METADATA}"
_CYCLE = f"{_INPUTS}, cycle_length: int64, block_length: int64"
_BUFFERS = "buffer_output_elements: int64, prefetch_input_elements: int64"
_OF_RECORDS = ("TFRecordDataset", "TextLineDataset", "FixedLengthRecordDataset", "FixedLengthRecordDatasetV2")


class Nested:
    """A pass over the dataset that a function made of `argument`. Restoring calls the function again."""

    __slots__ = ("_argument", "_name", "cursor", "source")

    def __init__(
        self,
        function: Callable[[Element], Element],
        run: Run,
        argument: Element,
        name: str,
        seeds: State | None = None,
        saved: State | None = None,
    ) -> None:
        self._argument, self._name, self.source = argument, name, as_source(function(argument))
        if seeds is not None:
            self.source.restore_seeds(seeds)
        self.cursor: Cursor[Element] = self.source.open(run.branch(name, True), saved)

    def save(self) -> State:
        """The last arguments that make it again."""
        state = self.cursor.save()  # first, since it lets the threads behind it settle
        return [self._argument, self._name, self.source.saved_seeds(), state]


def _interleaved(
    source: Source,
    f: FuncGraph,
    captured: Element,
    cycle_length: int,
    block: float,
    slot: Callable[[int, int], int] = lambda number, place: number,
    threads_in: Callable[[Run], int] = lambda run: 1,
) -> Source:
    """With more than one thread, whichever element is ready comes first.

    In 1.15, inner datasets share the seeds of their shuffles if their number and place in the cycle give one `slot`.
    """
    during = per_run(f, bound(f, captured))

    def begin(run: Run, saved: State | None, is_bare: bool = False) -> Cursor[Element]:
        ready, (inner, nested, cycle, place, taken, count) = saved or ((), (None, (), cycle_length, 0, 0, 0))
        function, inputs = during(run), source.open(run, inner)
        function = functools.partial(_bare_records, function) if is_bare else function
        opened = {where: Nested(function, run, *state) for where, state in nested}
        demand = Demand()

        def read(each: Nested) -> Cursor[Element]:
            if each.cursor.demand and (cycle == 1 or goes_unnoticed(each.source)):
                each.cursor.expect(lambda: demand.count() // cycle)
            return each.cursor

        cursors = {where: read(each) for where, each in opened.items()}

        def open_at(where: int, element: Element) -> Cursor[Element]:
            nonlocal count
            count += 1
            opened[where] = Nested(function, run, element, f"{source.depth}.{slot(count - 1, where)}")
            cursors[where] = read(opened[where])
            return cursors[where]

        def step() -> Element | None:
            nonlocal place, taken
            while cursors or inputs.describe:
                if place in cursors:
                    if (element := next(cursors[place], None)) is not None:
                        taken += 1
                        if taken == block:
                            place, taken = (place + 1) % cycle, 0
                        return element
                    del opened[place], cursors[place]
                    run.check()
                elif (element := next(inputs, None)) is not None:
                    open_at(place, element)
                    continue
                place, taken = (place + 1) % cycle, 0
            return None

        def open_anywhere(element: Element) -> Cursor[Element]:
            return open_at(next(i for i in range(cycle) if i not in cursors or not cursors[i].describe), element)

        items: Iterator[Element] = iter(step, None)
        settle: Callable[[], list[Outcome]] = list
        if (workers := threads_in(run)) > 1:
            each = itertools.chain(list(cursors.values()), map(open_anywhere, inputs))
            items, settle = threads.interleave_as_ready(each, cycle, workers, run)

        def save() -> tuple[list[Outcome], State]:
            require_self_contained(run, f, runs_again=True)
            outcomes, states = settle(), [[where, each.save()] for where, each in opened.items()]
            return outcomes, [inputs.save(), states, cycle, place, taken, count]

        return replaying(ready, items, save, demand if workers == 1 else None)

    if len(f.outputs) != 1 or not _gives_records(f.outputs[0]) or threads.is_slow(f):
        return Source(begin)
    return Source(begin, table=Table.of_records(Source(functools.partial(begin, is_bare=True))))


def _gives_records(dataset: Tensor) -> bool:
    return _gives_records(dataset.op.inputs[0]) if dataset.op.type == "Identity" else dataset.op.type in _OF_RECORDS


def _bare_records(function: Callable[[Element], Element], element: Element) -> Element:
    table = as_source(function(element)).table
    assert table is not None
    return [table.positions]


def _lengths(cycle: Array, block: Array) -> tuple[int, int]:
    return threads.parallelism(cycle, "cycle_length"), positive(block, "block_length must be greater than zero.")


@dataset_op(_INPUTS, _ATTRS)
def FlatMapDataset(source: Source, captured: Element, *, f: FuncGraph) -> Source:
    return _interleaved(source, f, captured, 1, float("inf"))


@dataset_op(_CYCLE, _ATTRS)
def InterleaveDataset(source: Source, captured: Element, cycle: Array, block: Array, *, f: FuncGraph) -> Source:
    return _interleaved(source, f, captured, *_lengths(cycle, block), slot=lambda number, place: place)


@dataset_op(f"{_CYCLE}, sloppy: bool, {_BUFFERS}", _ATTRS)
def ParallelInterleaveDataset(
    source: Source, captured: Element, cycle: Array, block: Array, *tuning: Array, f: FuncGraph
) -> Source:
    lengths, ahead = _lengths(cycle, block), scalar(tuning[-1], "prefetch_input_elements")
    slots = lengths[0] + (2 * lengths[0] if ahead < 0 else ahead)
    return _interleaved(source, f, captured, *lengths, slot=lambda number, place: number % slots)


@dataset_op(f"{_CYCLE}, {_BUFFERS}, num_parallel_calls: int64", f"deterministic: string = 'default'; {_ATTRS}")
def ParallelInterleaveDatasetV4(
    source: Source, captured: Element, cycle: Array, block: Array, *tuning: Array, f: FuncGraph, deterministic: str
) -> Source:
    calls = threads.parallelism(tuning[-1], "num_parallel_calls")
    if tuning[-1] != AUTOTUNE:
        if cycle == AUTOTUNE:
            cycle = np.array(min(calls, threads.parallelism(cycle, "cycle_length")))
        elif 0 < cycle < calls:
            raise invalid("num_parallel_calls must less than or equal to cycle_length.")
    workers = calls if threads.is_slow(f) and not is_seeded(f) else 1

    def threads_in(run: Run) -> int:
        return 1 if threads.keeps_order(deterministic, run) else workers

    return _interleaved(source, f, captured, *_lengths(cycle, block), threads_in=threads_in)
