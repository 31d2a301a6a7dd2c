"""Datasets that run a function on each element: map, filter, take_while and scan."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfcompat._src.data.kernels import threads
from tfcompat._src.data.kernels.chunks import AtOnce, Chunks
from tfcompat._src.data.kernels.cursors import (
    Cursor,
    Demand,
    Element,
    Order,
    Outcome,
    Run,
    State,
    cursor,
    cursor_over,
    replaying,
)
from tfcompat._src.data.kernels.external_state import require_self_contained
from tfcompat._src.data.kernels.read_ahead import goes_unnoticed
from tfcompat._src.data.kernels.source import METADATA, UNKNOWN, Source, bound, dataset_op, is_seeded, per_run
from tfcompat._src.data.kernels.whole_batch import on_stacks
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid
from tfcompat._src.util.cores import cores

_INPUTS = "input_dataset: variant, other_arguments: Targuments"
_ATTRS = f"Targuments: list(type); {METADATA}"
_ELEMENTS_FOR_A_THREAD = 8
_MAP_ATTRS = f"use_inter_op_parallelism: bool = True; {_ATTRS}"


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


def _is_identity(graph: FuncGraph) -> bool:
    def origin(tensor: Any) -> int:
        return origin(tensor.op.inputs[0]) if tensor.op.type == "Identity" else id(tensor)

    return list(map(origin, graph.outputs)) == list(map(id, graph.inputs)) and not graph.is_stateful


def _saving(run: Run, graph: FuncGraph, elements: Cursor[Element]) -> Callable[[], State]:
    """How to save a stage that has no state but its input's."""

    def save() -> State:
        require_self_contained(run, graph)
        return elements.save()

    return save


def _in_chunks(
    elements: Cursor[Element],
    function: Callable[[Element], Element],
    together: AtOnce,
    workers: int,
    run: Run,
    demand: Demand,
) -> threads.Ahead:
    """Small elements go through each op together, and large ones to the `workers`, if there are several."""
    many: Callable[[list[Element]], Sequence[Outcome] | None] = functools.partial(together.many, run)
    if workers == 1:
        chunks = Chunks(elements, function, many, together.size, demand)
    else:
        in_threads, share = threads.mapping_in_threads(function, workers, run), _ELEMENTS_FOR_A_THREAD * workers
        chunks = Chunks(
            elements,
            function,
            lambda group: (many if together.size() else in_threads)(group),
            lambda: together.size() or share,
            demand,
        )
    return threads.Ahead(iter(chunks.step, None), chunks.ready)


def _until_large(chunks: threads.Ahead, together: AtOnce, start: Callable[[], threads.Ahead]) -> threads.Ahead:
    """From `chunks` while the elements are small, and then from threads that work ahead."""
    ahead = _on_first_use(start)

    def step() -> Element:
        return next(chunks.items if together.size() or chunks.settle() else ahead.items)

    return threads.Ahead(iter(step, None), lambda: chunks.settle() + ahead.settle())


def _on_first_use(start: Callable[[], threads.Ahead]) -> threads.Ahead:
    """Only then is it known how many elements the consumer takes at a time."""
    started: list[threads.Ahead] = []

    def items() -> Iterator[Iterator[Element]]:
        started.append(start())
        yield started[0].items

    return threads.Ahead(itertools.chain.from_iterable(items()), lambda: started[0].settle() if started else [])


def _mapped(
    source: Source, captured: Element, f: Any, preserve_cardinality: bool, workers: int = 1, order: str = "true"
) -> Source:
    function, at = _ending(bound(f, captured), preserve_cardinality), source.at
    during, is_slow = per_run(f, function), threads.is_slow(f) and not is_seeded(f)
    together = AtOnce.of(f, captured, source)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        ready, inner = saved or ((), None)
        elements = source.open(run, inner)
        own = Demand()
        demand: Demand | None = own

        def in_threads() -> threads.Ahead:
            in_order = threads.keeps_order(order, run)
            is_free = together is not None and goes_unnoticed(source)
            each = functools.partial(threads.map_in_threads, function, elements, workers, run, in_order, own, is_free)
            if together and in_order and own.count() >= _ELEMENTS_FOR_A_THREAD * workers:
                chunks = _in_chunks(elements, function, together, workers, run, own)
                return _until_large(chunks, together, each) if is_free else chunks
            return each()

        if is_slow and workers > 1:
            items, settle = _on_first_use(in_threads)
        elif together and together.fits(run):
            items, settle = _in_chunks(elements, during(run), together, cores() if is_slow else 1, run, own)
        else:
            items, settle = map(during(run), elements), list
            demand = elements.demand if elements.demand and goes_unnoticed(source) else None

        def save() -> tuple[list[Outcome], State]:
            require_self_contained(run, f)
            return threads.saved_ahead(settle(), elements)

        return replaying(ready, items, save, demand)

    mapped = Source(begin, source.count if preserve_cardinality else UNKNOWN)
    mapped.is_pure = together is not None and together.is_pure
    mapped.at = at and (lambda index: function(at(index)))
    if source.fused_by and _is_identity(f):
        mapped.fused_by = source.fused_by & {Order.TF2}
    if (table := source.table) and (whole := on_stacks(f, captured, source.shapes)):
        mapped.table = table._replace(rows=lambda rows: whole(table.rows(rows)))
    return mapped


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
    return _mapped(
        source, captured, f, preserve_cardinality, threads.parallelism(calls, "num_parallel_calls"), deterministic
    )


@dataset_op(f"{_INPUTS}, num_parallel_calls: int32", f"sloppy: bool = False; {_MAP_ATTRS}")
def ParallelMapDataset(
    source: Source, captured: Element, calls: Array, *, f: FuncGraph, preserve_cardinality: bool = False
) -> Source:
    return _parallel_map(source, captured, calls, f=f, preserve_cardinality=preserve_cardinality)


dataset_op(
    f"{_INPUTS}, num_parallel_calls: int64",
    f"deterministic: string = 'default'; use_unbounded_threadpool: bool = False; {_MAP_ATTRS}",
    "ParallelMapDatasetV2",
)(_parallel_map)


def _truth(results: Element) -> bool:
    if len(results) != 1 or results[0].shape != () or results[0].dtype != np.bool_:
        raise invalid("Filter predicate `f` must return a scalar bool.")
    return bool(results[0])


def _test(predicate: Any, captured: Element) -> Callable[[Run], Callable[[Element], bool]]:
    function = bound(predicate, captured)
    return per_run(predicate, lambda element: _truth(function(element)))


@dataset_op(_INPUTS, _ATTRS)
def FilterDataset(source: Source, captured: Element, *, predicate: FuncGraph) -> Source:
    holds, together = _test(predicate, captured), AtOnce.of(predicate, captured, source)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        elements = source.open(run, saved)
        test, save = holds(run), _saving(run, predicate, elements)
        if not (together and together.fits(run)):
            return cursor_over(filter(test, elements), save)

        def kept(group: list[Element]) -> list[Element] | None:
            if (results := together.many(run, group)) is None:
                return None
            return [element for element, result in zip(group, results) if _truth(result)]

        return Chunks(elements, lambda element: element if test(element) else None, kept, together.size).cursor(save)

    filtered = Source(begin)
    filtered.is_pure = together is not None and together.is_pure
    return filtered


@dataset_op(_INPUTS, _ATTRS)
def TakeWhileDataset(source: Source, captured: Element, *, predicate: FuncGraph) -> Source:
    holds = _test(predicate, captured)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        elements, goes_on = source.open(run, saved), holds(run)
        return cursor(
            lambda: element if goes_on(element := next(elements)) else None, _saving(run, predicate, elements)
        )

    return Source(begin)


@dataset_op(
    "input_dataset: variant, initial_state: Tstate, other_arguments: Targuments",
    f"Tstate: list(type); use_default_device: bool = True; {_ATTRS}",
)
def ScanDataset(
    source: Source, initial: Element, captured: Element, *, f: FuncGraph, preserve_cardinality: bool = False
) -> Source:
    during = per_run(f, _ending(bound(f, captured), preserve_cardinality))

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, state = saved or (None, list(initial))
        elements, function = source.open(run, inner), during(run)
        save_input = _saving(run, f, elements)

        def advance(element: Element) -> Element:
            results = function([*state, *element])
            state[:] = results[: len(state)]
            return results[len(state) :]

        return cursor_over(map(advance, elements), lambda: [save_input(), state])

    return Source(begin, source.count if preserve_cardinality else UNKNOWN)
