"""Datasets that run a function on each element: map, filter, scan, flat_map and interleave."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat.core import errors
from tfcompat.core.arrays import Array
from tfcompat.core.checks import invalid
from tfcompat.core.func_graph import FuncGraph
from tfcompat.kernels.data import threads
from tfcompat.kernels.data.source import (
    AUTOTUNE,
    METADATA,
    UNKNOWN,
    Cursor,
    Element,
    Run,
    Source,
    as_source,
    bound,
    cursor,
    dataset_op,
    is_seeded,
    per_run,
    positive,
    scalar,
)
from tfcompat.kernels.data.whole_batch import on_whole_batch

_INPUTS = "input_dataset: variant, other_arguments: Targuments"
_ATTRS = f"Targuments: list(type); {METADATA}"
_MAP_ATTRS = f"use_inter_op_parallelism: bool = True; {_ATTRS}"
_CYCLE = f"{_INPUTS}, cycle_length: int64, block_length: int64"
_BUFFERS = "buffer_output_elements: int64, prefetch_input_elements: int64"
_DETERMINISTIC = "deterministic: string = 'default'"
# Only these spend long enough outside the interpreter's lock for threads to pay.
_WORTH_THREADS = frozenset({"PyFunc", "PyFuncStateless", "EagerPyFunc", "DecodeJpeg", "DecodePng", "DecodeImage"})


def _ending(function: Callable[[Element], Element], preserve_cardinality: bool) -> Callable[[Element], Element]:
    """An OutOfRangeError from the function ends the dataset, unless its length is promised."""

    def call(element: Element) -> Element:
        try:
            return function(element)
        except errors.OutOfRangeError as error:
            if preserve_cardinality:
                raise invalid(f"Function invocation produced OutOfRangeError: {error.message}") from None
            raise StopIteration from None

    return call


def _is_slow(graph: Any) -> bool:
    return any(node.type in _WORTH_THREADS or any(map(_is_slow, node.bodies)) for node in graph.nodes)


def _keeps_order(deterministic: str, run: Run) -> bool:
    return run.keeps_order if deterministic == "default" else deterministic == "true"


def _mapped(
    source: Source, captured: Element, f: Any, preserve_cardinality: bool, workers: int = 1, order: str = "true"
) -> Source:
    function, at = _ending(bound(f, captured), preserve_cardinality), source.at
    during = per_run(f, function)
    mapped = Source(lambda run: map(during(run), source.open(run)), source.count if preserve_cardinality else UNKNOWN)
    mapped.at = at and (lambda index: function(at(index)))
    if workers > 1 and not is_seeded(f) and _is_slow(f):
        mapped.open = lambda run: threads.map_in_threads(
            function, source.open(run), workers, run, _keeps_order(order, run)
        )
    if (table := source.table) and (whole := on_whole_batch(f, captured, source.shapes)):
        mapped.table = table._replace(rows=lambda rows: whole(table.rows(rows)))
    return mapped


def _parallelism(value: Array, name: str) -> int:
    if scalar(value, name) == AUTOTUNE:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return positive(value, f"{name} must be greater than zero.")


@dataset_op(_INPUTS, f"force_synchronous: bool = False; {_MAP_ATTRS}")
def MapDataset(source: Source, captured: Element, *, f: FuncGraph, preserve_cardinality: bool = False) -> Source:
    return _mapped(source, captured, f, preserve_cardinality)


def _parallel_map(
    source: Source,
    captured: Element,
    calls: Array,
    *,
    f: FuncGraph,
    preserve_cardinality: bool = False,
    deterministic: str = "default",
) -> Source:
    return _mapped(source, captured, f, preserve_cardinality, _parallelism(calls, "num_parallel_calls"), deterministic)


@dataset_op(f"{_INPUTS}, num_parallel_calls: int32", f"sloppy: bool = False; {_MAP_ATTRS}")
def ParallelMapDataset(
    source: Source, captured: Element, calls: Array, *, f: FuncGraph, preserve_cardinality: bool = False
) -> Source:
    return _parallel_map(source, captured, calls, f=f, preserve_cardinality=preserve_cardinality)


dataset_op(
    f"{_INPUTS}, num_parallel_calls: int64",
    f"{_DETERMINISTIC}; use_unbounded_threadpool: bool = False; {_MAP_ATTRS}",
    "ParallelMapDatasetV2",
)(_parallel_map)


def _test(predicate: Any, captured: Element) -> Callable[[Run], Callable[[Element], bool]]:
    function = bound(predicate, captured)

    def holds(element: Element) -> bool:
        results = function(element)
        if len(results) != 1 or results[0].shape != () or results[0].dtype != np.bool_:
            raise invalid("Filter predicate `f` must return a scalar bool.")
        return bool(results[0])

    return per_run(predicate, holds)


@dataset_op(_INPUTS, _ATTRS)
def FilterDataset(source: Source, captured: Element, *, predicate: FuncGraph) -> Source:
    holds = _test(predicate, captured)
    return Source(lambda run: filter(holds(run), source.open(run)))


@dataset_op(_INPUTS, _ATTRS)
def TakeWhileDataset(source: Source, captured: Element, *, predicate: FuncGraph) -> Source:
    holds = _test(predicate, captured)

    def open(run: Run) -> Cursor:
        elements, goes_on = source.open(run), holds(run)
        return cursor(lambda: element if goes_on(element := next(elements)) else None)

    return Source(open)


@dataset_op(
    "input_dataset: variant, initial_state: Tstate, other_arguments: Targuments",
    f"Tstate: list(type); use_default_device: bool = True; {_ATTRS}",
)
def ScanDataset(
    source: Source, initial: Element, captured: Element, *, f: FuncGraph, preserve_cardinality: bool = False
) -> Source:
    during = per_run(f, _ending(bound(f, captured), preserve_cardinality))

    def open(run: Run) -> Cursor:
        state, function = list(initial), during(run)

        def advance(element: Element) -> Element:
            results = function([*state, *element])
            state[:] = results[: len(state)]
            return results[len(state) :]

        return map(advance, source.open(run))

    return Source(open, source.count if preserve_cardinality else UNKNOWN)


def _interleaved(source: Source, f: Any, captured: Element, cycle: int, block: float) -> Source:
    during = per_run(f, bound(f, captured))

    def open(run: Run) -> Cursor:
        function = during(run)
        inputs: Cursor | None = source.open(run)
        opened: dict[int, Cursor] = {}
        place = taken = 0

        def step() -> Element | None:
            nonlocal inputs, place, taken
            while inputs is not None or opened:
                if place in opened:
                    if (element := next(opened[place], None)) is not None:
                        taken += 1
                        if taken == block:
                            place, taken = (place + 1) % cycle, 0
                        return element
                    del opened[place]
                    run.check()
                elif inputs is not None:
                    if (element := next(inputs, None)) is not None:
                        opened[place] = as_source(function(element)).open(run)
                        continue
                    inputs = None
                place, taken = (place + 1) % cycle, 0
            return None

        return cursor(step)

    return Source(open)


@dataset_op(_INPUTS, _ATTRS)
def FlatMapDataset(source: Source, captured: Element, *, f: FuncGraph) -> Source:
    return _interleaved(source, f, captured, 1, float("inf"))


def _interleave(source: Source, captured: Element, cycle: Array, block: Array, *_: Array, f: FuncGraph) -> Source:
    lengths = _parallelism(cycle, "cycle_length"), positive(block, "block_length must be greater than zero.")
    return _interleaved(source, f, captured, *lengths)


dataset_op(_CYCLE, _ATTRS, "InterleaveDataset")(_interleave)
dataset_op(f"{_CYCLE}, sloppy: bool, {_BUFFERS}", _ATTRS, "ParallelInterleaveDataset")(_interleave)


@dataset_op(f"{_CYCLE}, {_BUFFERS}, num_parallel_calls: int64", f"{_DETERMINISTIC}; {_ATTRS}")
def ParallelInterleaveDatasetV4(
    source: Source, captured: Element, cycle: Array, block: Array, *tuning: Array, f: FuncGraph, deterministic: str
) -> Source:
    calls = _parallelism(tuning[-1], "num_parallel_calls")
    if tuning[-1] != AUTOTUNE:
        if cycle == AUTOTUNE:
            cycle = np.array(min(calls, _parallelism(cycle, "cycle_length")))
        elif 0 < cycle < calls:
            raise invalid("num_parallel_calls must less than or equal to cycle_length.")
    in_order, function = _interleave(source, captured, cycle, block, f=f), bound(f, captured)
    if calls == 1 or is_seeded(f) or not _is_slow(f):
        return in_order

    def open(run: Run) -> Cursor:
        if _keeps_order(deterministic, run):
            return in_order.open(run)

        def open_inner(element: Element) -> Cursor:
            return as_source(function(element)).open(run)

        cursors = map(open_inner, source.open(run))
        return threads.interleave_as_ready(cursors, _parallelism(cycle, "cycle_length"), calls, run)

    return Source(open)
