"""Datasets that pass elements on unchanged: some of them, again, or side by side with another dataset's."""

import itertools
from collections.abc import Iterator

import numpy as np

from tfcompat.core import errors, logs
from tfcompat.core.arrays import Array
from tfcompat.core.checks import invalid
from tfcompat.kernels.data.source import (
    INFINITE,
    METADATA,
    UNKNOWN,
    Cursor,
    Element,
    Run,
    Source,
    Table,
    cursor,
    dataset_op,
    listed,
    scalar,
)

_COUNTED = "input_dataset: variant, count: int64"


@dataset_op(_COUNTED, METADATA)
def RepeatDataset(source: Source, count: Array) -> Source:
    times, size = scalar(count, "count"), source.count
    if times == 0 or size == 0:
        return listed([])
    # TensorFlow opens one pass more than it reads, which moves a shuffle's seeds on, unless it fuses the two.
    opens_extra = times > 1 and not source.is_shuffle

    def open(run: Run) -> Cursor:
        current, left, is_empty = source.open(run), times, True

        def step() -> Element | None:
            nonlocal current, left, is_empty
            while (element := next(current, None)) is None:
                if times < 0 and is_empty:
                    return None
                run.check()
                left, is_empty = left - 1, True
                if left or opens_extra:
                    current = source.open(run)
                if not left:
                    return None
            is_empty = False
            return element

        return cursor(step)

    def passes(positions: Iterator[Iterator[int]]) -> Iterator[Iterator[int]]:
        for each in positions if times < 0 else itertools.islice(positions, times):
            if (first := next(each, None)) is None:
                return
            yield itertools.chain([first], each)
        if opens_extra:
            next(positions)

    table = source.reordered(lambda positions: itertools.chain.from_iterable(passes(iter(positions, None))))
    at = source.at
    total = INFINITE if times < 0 else size if size < 0 else size * times
    return Source(open, total, at and (lambda index: at(index % size if size > 0 else index)), table)


@dataset_op(_COUNTED, METADATA)
def TakeDataset(source: Source, count: Array) -> Source:
    limit, size = scalar(count, "count"), source.count
    if limit <= 0:
        return Source(source.open, size, source.at, source.table) if limit else listed([])

    def open(run: Run) -> Cursor:
        elements, left = source.open(run), limit

        def step() -> Element | None:
            nonlocal left
            if not left:
                return None
            element = next(elements)
            left -= 1
            return element

        return cursor(step)

    table = source.reordered(lambda positions: itertools.islice(positions(), limit))
    return Source(open, size if size == UNKNOWN else limit if size == INFINITE else min(size, limit), source.at, table)


def _strided(source: Source, first: int, stride: int, count: int) -> Source:
    def open(run: Run) -> Cursor:
        elements, skipped = source.open(run), first

        def step() -> Element:
            nonlocal skipped
            while skipped:
                next(elements)
                skipped -= 1
            element = next(elements)
            skipped = stride - 1
            return element

        return cursor(step)

    at = source.at
    table = source.reordered(lambda positions: itertools.islice(positions(), first, None, stride))
    return Source(open, count, at and (lambda index: at(first + index * stride)), table)


@dataset_op(_COUNTED, METADATA)
def SkipDataset(source: Source, count: Array) -> Source:
    skipped, size = scalar(count, "count"), source.count
    return listed([]) if skipped < 0 else _strided(source, skipped, 1, size if size < 0 else max(0, size - skipped))


@dataset_op("input_dataset: variant, num_shards: int64, index: int64", f"require_non_empty: bool = False; {METADATA}")
def ShardDataset(source: Source, num_shards: Array, index: Array, *, require_non_empty: bool) -> Source:
    shards, own, size = scalar(num_shards, "num_shards"), scalar(index, "index"), source.count
    if shards <= 0:
        raise invalid(f"Number of shards must be greater than zero (currently num_shards = {shards}).")
    if not 0 <= own < shards:
        raise invalid(f"Index must be between 0 and {shards - 1} (currently index = {own}).")
    if require_non_empty and 0 <= size < shards:
        raise invalid(f"Could not apply FILE based sharding: there are {size} files for {shards} shards.")
    return _strided(source, own, shards, size if size < 0 else len(range(own, size, shards)))


@dataset_op("input_dataset: variant, another_dataset: variant", METADATA)
def ConcatenateDataset(first: Source, second: Source) -> Source:
    def open(run: Run) -> Cursor:
        return itertools.chain.from_iterable(part.open(run) for part in (first, second))

    sizes, left, right = (first.count, second.count), first.at, second.at
    count = INFINITE if INFINITE in sizes else UNKNOWN if UNKNOWN in sizes else sum(sizes)
    return Source(open, count, left and right and (lambda i: right(i - sizes[0]) if 0 <= sizes[0] <= i else left(i)))


@dataset_op("input_datasets: N * variant", METADATA)
def ZipDataset(sources: list[Source]) -> Source:
    def open(run: Run) -> Cursor:
        cursors = [source.open(run) for source in sources]

        def step() -> Element | None:
            element: Element = []
            failure = None
            for each in cursors:  # all move on even if one fails, so that they stay in step
                try:
                    element += next(each)
                except errors.OpError as error:
                    failure = failure or error
                except StopIteration:
                    if failure is None:
                        return None
            if failure is not None:
                raise failure
            return element

        return cursor(step)

    sizes = [source.count for source in sources]
    count = UNKNOWN if UNKNOWN in sizes else min((size for size in sizes if size >= 0), default=INFINITE)
    zipped = Source(open, count)
    readers = [source.at for source in sources if source.at]
    if len(readers) == len(sources):
        zipped.at = lambda index: [part for at in readers for part in at(index)]
    tables = [source.table for source in sources if source.table and source.table.in_order]
    if len(tables) == len(sources) and count >= 0:
        zipped.table = Table(lambda rows: [x for each in tables for x in each.rows(rows)], range(count).__iter__, True)
    return zipped


@dataset_op("selector_input_dataset: variant, data_input_datasets: N * variant")
def DirectedInterleaveDataset(
    selector: Source, sources: list[Source], *, stop_on_empty_dataset: bool = False
) -> Source:
    def open(run: Run) -> Cursor:
        choices, live = selector.open(run), {index: source.open(run) for index, source in enumerate(sources)}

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

        return cursor(step)

    return Source(open, INFINITE if any(source.count == INFINITE for source in sources) else UNKNOWN)


@dataset_op("input_dataset: variant")
def IgnoreErrorsDataset(source: Source, *, log_warning: bool = False) -> Source:
    def open(run: Run) -> Cursor:
        elements = source.open(run)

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

        return cursor(step)

    return Source(open)


@dataset_op("input_dataset: variant", METADATA)
def OptionsDataset(source: Source, *, serialized_options: str) -> Source:
    """Only the message's first field, `deterministic`, has a bearing here."""
    same = Source(source.open, source.count, source.at, source.table)
    same.deterministic = {"\x08\x00": False, "\x08\x01": True}.get(serialized_options[:2])
    same.is_shuffle = source.is_shuffle
    return same


@dataset_op("input_dataset: variant", METADATA)
def UniqueDataset(source: Source) -> Source:
    def open(run: Run) -> Cursor:
        seen: set[object] = set()

        def is_new(element: Element) -> bool:
            before = len(seen)
            seen.add((element[0].shape, *np.ravel(element[0]).tolist()))
            return len(seen) > before

        return filter(is_new, source.open(run))

    return Source(open)


@dataset_op("input_dataset: variant, cardinality: int64")
def AssertCardinalityDataset(source: Source, cardinality: Array) -> Source:
    expected = scalar(cardinality, "cardinality")

    def elements_text(count: int) -> str:
        return "an infinite number of elements" if count == INFINITE else f"{count} element{'s' * (count != 1)}"

    def open(run: Run) -> Cursor:
        elements, seen = source.open(run), 0

        def step() -> Element | None:
            nonlocal seen
            element = next(elements, None)
            seen += element is not None
            if seen != expected if element is None else 0 <= expected < seen:
                found = f"{'only' if element is None else 'at least'} {elements_text(seen)}"
                message = f"Input dataset was expected to contain {elements_text(expected)} but contained {found}."
                raise errors.FailedPreconditionError(None, None, message)
            return element

        return cursor(step)

    return Source(open, expected, source.at)
