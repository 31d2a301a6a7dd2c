"""Datasets that pass elements on unchanged: some of them, again, or side by side with another dataset's."""

import functools
import itertools
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.cursors import Cursor, Demand, Element, Order, Run, State, counting, cursor, cursor_over
from tfcompat._src.data.kernels.read_ahead import goes_unnoticed
from tfcompat._src.data.kernels.source import (
    INFINITE,
    METADATA,
    SHARD_HINT,
    UNKNOWN,
    Source,
    Table,
    dataset_op,
    listed,
    scalar,
)
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid
from tfcompat._src.util import logs

_COUNTED = "input_dataset: variant, count: int64"
# The fields `deterministic` and `apply_default_optimizations` of an Options message.
_OPTIONS = re.compile(r"(?:\x08([\0\1]))?(?:\x1a.\x08([\0\1]))?", re.DOTALL)


def _passes(source: Source, times: int, is_fused: bool) -> Source:
    """`times` passes or, if that is negative, passes until one is empty. Only a pass's first item runs Python.

    Fused with a shuffle, it ends only if the first is empty. Alone, it opens one pass more than it reads, as in
    TensorFlow, which moves a shuffle's seeds on.
    """

    def begin(run: Run, saved: State | None) -> Cursor[Any]:
        inner, left, is_new = saved or (None, max(times, -1), True)
        demand = Demand()
        current = demand.passed_to(source.open(run, inner)) if inner or not saved else None

        def first() -> Any:
            nonlocal current, left, is_new
            if not is_new:
                return None
            if current is None:
                run.check()
                current = demand.passed_to(source.open(run))
            item, is_new = next(current, None), False
            if left == -1 and item is None:
                left = 1
            elif left == -1 and is_fused and run.shared.order is not Order.FIRST_RELEASE:
                left = -2  # for ever
            return item

        def parts() -> Iterator[Iterable[Any]]:
            nonlocal current, left, is_new
            while left:
                yield iter(first, None)
                yield current or ()
                current, left, is_new = None, left - (left > 0), True
            if times > 1 and not is_fused:
                source.open(run)

        return cursor_over(
            itertools.chain.from_iterable(parts()), lambda: [current and current.save(), left, is_new], demand
        )

    return Source(begin)


def _cycled(at: Callable[[int], Element], size: int, total: int, run: Run, saved: State | None) -> Cursor[Element]:
    """The passes over a dataset that needs no opening."""

    def element(number: int) -> Element:
        if not (index := number % size):
            run.check()
        return at(index)

    return counting(element, total, saved)


def repeated(source: Source, times: int, always_fused: bool = False) -> Source:
    """The passes over a dataset. Where TensorFlow makes one stage of a shuffle and this, the seeds differ."""
    size, at, fused_by = source.count, source.at, source.fused_by
    if times == 0 or size == 0:
        return listed([])

    def of(items: Source) -> Source:
        def begin(run: Run, saved: State | None) -> Cursor[Any]:
            is_fused = run.shared.order in fused_by and (run.shared.fuses or always_fused)
            if is_fused and run.shared.order is not Order.FIRST_RELEASE and items.fused:
                return items.fused(times).begin(run, saved)
            return _passes(items, times, is_fused).begin(run, saved)

        return Source(begin, INFINITE if times < 0 else size if size < 0 else size * times)

    result = of(source)
    if source.is_indexed and at and size > 0:
        result.begin = functools.partial(_cycled, at, size, sys.maxsize if times < 0 else size * times)
    result.at = at and (lambda index: at(index % size if size > 0 else index))
    result.table = source.table and source.table.with_positions(of(source.table.positions))
    return result


@dataset_op(_COUNTED, METADATA)
def RepeatDataset(source: Source, count: Array) -> Source:
    times = scalar(count, "count")
    return source.unchanged(Order.TF1, Order.TF2) if times == 1 else repeated(source, times)


@dataset_op(_COUNTED, METADATA)
def TakeDataset(source: Source, count: Array) -> Source:
    limit, size = scalar(count, "count"), source.count
    if limit <= 0:
        return source.unchanged(Order.TF1, Order.TF2) if limit else listed([])

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, taken = saved or (None, 0)
        elements, demand = source.open(run, inner), Demand()
        elements.expect(lambda: min(demand.count(), limit - taken))

        def step() -> Element | None:
            nonlocal taken
            if taken >= limit:
                return None
            element: Element = next(elements)
            taken += 1
            return element

        return cursor(step, lambda: [elements.save(), taken], demand)

    total = size if size == UNKNOWN else limit if size == INFINITE else min(size, limit)
    return Source(begin, total, source.at, source.table and source.table.sliced(0, limit, 1))


def _strided(source: Source, first: int, stride: int, count: int) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, skipped = saved or (None, first)
        elements, demand = source.open(run, inner), Demand()
        elements.expect(lambda: skipped + 1 + (demand.count() - 1) * stride)

        def step() -> Element:
            nonlocal skipped
            while skipped:
                next(elements)
                skipped -= 1
            element: Element = next(elements)
            skipped = stride - 1
            return element

        return cursor(step, lambda: [elements.save(), skipped], demand)

    at = source.at
    table = source.table and source.table.sliced(first, None, stride)
    return Source(begin, count, at and (lambda index: at(first + index * stride)), table)


@dataset_op(_COUNTED, METADATA)
def SkipDataset(source: Source, count: Array) -> Source:
    skipped, size = scalar(count, "count"), source.count
    if not skipped:
        return source.unchanged(Order.TF1, Order.TF2)
    return listed([]) if skipped < 0 else _strided(source, skipped, 1, size if size < 0 else max(0, size - skipped))


def _refuse_hint(run: Run, saved: State | None) -> Cursor[Element]:
    message = "`shard(SHARD_HINT, ...)` can only be used in `experimental_distribute_dataset`, under the policy HINT."
    raise errors.FailedPreconditionError(None, None, message)


@dataset_op("input_dataset: variant, num_shards: int64, index: int64", f"require_non_empty: bool = False; {METADATA}")
def ShardDataset(source: Source, num_shards: Array, index: Array, *, require_non_empty: bool) -> Source:
    shards, own, size = scalar(num_shards, "num_shards"), scalar(index, "index"), source.count
    if shards == SHARD_HINT:
        return Source(_refuse_hint)
    if shards <= 0:
        raise invalid(f"Number of shards must be greater than zero (currently num_shards = {shards}).")
    if not 0 <= own < shards:
        raise invalid(f"Index must be between 0 and {shards - 1} (currently index = {own}).")
    if require_non_empty and 0 <= size < shards:
        raise invalid(f"Could not apply FILE based sharding: there are {size} files for {shards} shards.")
    if shards == 1:
        return source.unchanged(Order.TF2)
    return _strided(source, own, shards, size if size < 0 else len(range(own, size, shards)))


@dataset_op("input_dataset: variant, another_dataset: variant", METADATA)
def ConcatenateDataset(first: Source, second: Source) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        index, inner = saved or (0, None)
        is_lazy = inner is None and run.shared.order is Order.FIRST_RELEASE
        demand = Demand()
        current = None if is_lazy else demand.passed_to((first, second)[index].open(run.branch(index), inner))

        def parts() -> Iterator[Cursor[Element]]:
            nonlocal current, index
            for index in range(index, 2):  # noqa: B020
                yield (current := current or demand.passed_to((first, second)[index].open(run.branch(index))))
                current = None

        return cursor_over(itertools.chain.from_iterable(parts()), lambda: [index, current and current.save()], demand)

    sizes, left, right = (first.count, second.count), first.at, second.at
    count = INFINITE if INFINITE in sizes else UNKNOWN if UNKNOWN in sizes else sum(sizes)
    return Source(begin, count, left and right and (lambda i: right(i - sizes[0]) if 0 <= sizes[0] <= i else left(i)))


def _opened(sources: list[Source], run: Run, saved: State | None) -> list[Cursor[Element]]:
    inputs = zip(sources, saved or [None] * len(sources), strict=True)
    return [source.open(run.branch(index), inner) for index, (source, inner) in enumerate(inputs)]


@dataset_op("input_datasets: N * variant", METADATA)
def ZipDataset(sources: list[Source]) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        cursors, demand = _opened(sources, run, saved), Demand()
        if any(each.demand for each in cursors) and all(map(goes_unnoticed, sources)):  # they no longer take turns
            for each in cursors:
                demand.passed_to(each)

        def step() -> Element | None:
            element: Element = []
            failure, has_ended = None, False
            for each in cursors:  # all move on even if one fails, so that they stay in step
                try:
                    element += next(each)
                except errors.OpError as error:
                    failure = failure or (None if has_ended else error)
                except StopIteration:
                    has_ended = True
                    if failure is None and run.shared.order is not Order.TF2:  # 2.21 still asks the later ones
                        break
            if failure is not None:
                raise failure
            return None if has_ended else element

        return cursor(step, lambda: [each.save() for each in cursors], demand)

    sizes = [source.count for source in sources]
    count = UNKNOWN if UNKNOWN in sizes else min((size for size in sizes if size >= 0), default=INFINITE)
    zipped = Source(begin, count)
    readers = [source.at for source in sources if source.at]
    if len(readers) == len(sources):
        zipped.at = lambda index: [part for at in readers for part in at(index)]
    tables = [source.table for source in sources if source.table and source.table.in_order]
    if len(tables) == len(sources) and count >= 0:
        zipped.table = Table.of(lambda rows: [x for each in tables for x in each.rows(rows)], count)
    return zipped


@dataset_op("selector_input_dataset: variant, data_input_datasets: N * variant")
def DirectedInterleaveDataset(
    selector: Source, sources: list[Source], *, stop_on_empty_dataset: bool = False
) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        choices, *cursors = _opened([selector, *sources], run, saved)
        live = {index: each for index, each in enumerate(cursors) if each.describe}

        def step() -> Element | None:
            while live:
                chosen = int(next(choices)[0])
                if not 0 <= chosen < len(sources):
                    raise invalid(f"Selector index out of range: {chosen} >= {len(sources)}")
                if chosen not in live:
                    run.check()
                elif (element := next(live[chosen], None)) is not None or stop_on_empty_dataset:
                    return element
                else:
                    del live[chosen]
            return None

        return cursor(step, lambda: [each.save() for each in (choices, *cursors)])

    return Source(begin, INFINITE if any(source.count == INFINITE for source in sources) else UNKNOWN)


@dataset_op("input_dataset: variant")
def IgnoreErrorsDataset(source: Source, *, log_warning: bool = False) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        elements: Cursor[Element] = source.open(run, saved)

        def step() -> Element:
            while True:
                try:
                    return next(elements)
                except errors.OpError as error:
                    if error.is_our_fault:
                        raise
                    run.check()
                    if log_warning:
                        logs.warning("Error raised with error message %s", error.message)

        return cursor(step, elements.save, elements.demand)

    return Source(begin)


@dataset_op("input_dataset: variant", METADATA)
def OptionsDataset(source: Source, *, serialized_options: str) -> Source:
    same, found = source.unchanged(Order.TF1, Order.FIRST_RELEASE), _OPTIONS.match(serialized_options)
    assert found is not None
    same.deterministic, same.fuses = (None if flag is None else flag == "\1" for flag in found.groups())
    return same


@dataset_op("input_dataset: variant", METADATA)
def UniqueDataset(source: Source) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, known = saved or (None, ())
        elements, seen = source.open(run, inner), set(known)

        def is_new(element: Element) -> bool:
            before = len(seen)
            seen.add((element[0].shape, *np.ravel(element[0]).tolist()))
            return len(seen) > before

        return cursor_over(filter(is_new, elements), lambda: [elements.save(), list(seen)])

    return Source(begin)


@dataset_op("input_dataset: variant, cardinality: int64")
def AssertCardinalityDataset(source: Source, cardinality: Array) -> Source:
    expected = scalar(cardinality, "cardinality")

    def elements_text(count: int) -> str:
        return "an infinite number of elements" if count == INFINITE else f"{count} element{'s' * (count != 1)}"

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, seen = saved or (None, 0)
        elements = source.open(run, inner)

        def step() -> Element | None:
            nonlocal seen
            element = next(elements, None)
            seen += element is not None
            if seen != expected if element is None else 0 <= expected < seen:
                found = f"{'only' if element is None else 'at least'} {elements_text(seen)}"
                message = f"Input dataset was expected to contain {elements_text(expected)} but contained {found}."
                raise errors.FailedPreconditionError(None, None, message)
            return element

        return cursor(step, lambda: [elements.save(), seen], elements.demand)

    return Source(begin, expected, source.at)
