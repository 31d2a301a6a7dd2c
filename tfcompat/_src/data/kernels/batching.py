"""Datasets that join elements into batches and windows, or take them apart."""

import collections
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.chunks import AtOnce, Chunks
from tfcompat._src.data.kernels.columns import by_component, shape_of, stack_of
from tfcompat._src.data.kernels.cursors import Cursor, Element, Run, State, cursor
from tfcompat._src.data.kernels.external_state import require_self_contained
from tfcompat._src.data.kernels.interleaving import Nested
from tfcompat._src.data.kernels.read_ahead import goes_unnoticed
from tfcompat._src.data.kernels.source import (
    INFINITE,
    METADATA,
    UNKNOWN,
    Source,
    bound,
    dataset_op,
    listed,
    positive,
    row,
    scalar,
    stacked,
)
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.shape_rules import bracketed
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.ops.sparse.kernels.serialization import Packed
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid

_BATCH = "input_dataset: variant, batch_size: int64"
_COPY = f"parallel_copy: bool = False; {METADATA}"
_PADDED = f"{_BATCH}, padded_shapes: N * int64, padding_values: Toutput_types"
_READ_AHEAD = 256
_KEEP = np.array(False)


def _batched(source: Source, batch_size: Array, drop_remainder: Array, join: Callable[..., Element]) -> Source:
    size, at, total = positive(batch_size, "Batch size must be greater than zero."), source.at, source.count
    least = size if scalar(drop_remainder, "drop_remainder") else 1

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        table = source.table if join is stacked else None
        by_rows, inner = saved or (table is not None, None)
        if by_rows and table:
            items = table.positions.open(run, inner)

            def step() -> Element | None:
                rows: Array = np.fromiter(itertools.islice(items, size), table.dtype)
                return table.rows(rows) if len(rows) >= least else None
        else:
            items, group = source.open(run, inner), list[Element]()
            items.expect(lambda: size - len(group))

            def step() -> Element | None:
                try:
                    group.extend(itertools.islice(items, size))
                    return join(group) if len(group) >= least else None
                finally:
                    group.clear()

        return cursor(step, lambda: [by_rows, items.save()])

    def batch_at(index: int) -> Element:
        assert at is not None
        end = (index + 1) * size
        return join([at(each) for each in range(index * size, end if total < 0 else min(end, total))])

    return Source(begin, total if total < 0 else (total + size - least) // size, at and batch_at)


def _batch(source: Source, batch_size: Array, drop_remainder: Array = _KEEP) -> Source:
    return _batched(source, batch_size, drop_remainder, stacked)


dataset_op(_BATCH, METADATA, "BatchDataset")(_batch)
dataset_op(f"{_BATCH}, drop_remainder: bool", _COPY, "BatchDatasetV2")(_batch)


def _pad(number: int, parts: Sequence[Array], wanted: list[int], padding: Array) -> Array:
    shapes = dict.fromkeys(map(shape_of, parts))
    for shape in shapes:
        if len(shape) != len(wanted):
            raise invalid(
                f"All elements in a batch must have the same rank as the padded shape for component{number}: "
                f"expected rank {len(wanted)} but got element with rank {len(shape)}"
            )
    if not wanted:
        return stack_of(parts)
    longest = [max(sizes) for sizes in zip(*shapes)]
    if any(0 <= size < found for size, found in zip(wanted, longest)):
        raise errors.DataLossError(None, None, "Attempted to pad to a smaller size than the input element.")
    batch = np.empty(
        [len(parts), *(found if size < 0 else size for size, found in zip(wanted, longest))], padding.dtype
    )
    batch[...] = padding
    if {shape[1:] for shape in shapes} == {batch.shape[2:]}:
        for target, part in zip(batch, parts):
            target[: len(part)] = part
        return batch
    for index, part in enumerate(parts):
        corner: Any = (index, *map(slice, part.shape), ...)
        batch[corner] = part
    return batch


def _padded_batch(
    source: Source, batch_size: Array, shapes: list[Array], paddings: list[Array], drop_remainder: Array = _KEEP
) -> Source:
    if any(shape.ndim != 1 for shape in shapes):
        raise invalid("All padded shapes must be vectors")
    if any(padding.ndim for padding in paddings):
        raise invalid("All padding values must be scalars")
    wanted = [shape.tolist() for shape in shapes]
    return _batched(
        source,
        batch_size,
        drop_remainder,
        lambda group: [*map(_pad, itertools.count(), by_component(group), wanted, paddings)],
    )


dataset_op(_PADDED, METADATA, "PaddedBatchDataset", "Toutput_types")(_padded_batch)
dataset_op(f"{_PADDED}, drop_remainder: bool", _COPY, "PaddedBatchDatasetV2", "Toutput_types")(_padded_batch)


@dataset_op(f"{_BATCH}, row_shape: int64")
def DenseToSparseBatchDataset(source: Source, batch_size: Array, row_shape: Array) -> Source:

    if row_shape.ndim != 1 or (row_shape < -1).any():
        raise invalid(f"Dimension {row_shape.min()} must be >= -1, and row_shape must be a vector")

    def join(group: list[Element]) -> Element:
        parts, shown = [element[0] for element in group], bracketed([None if x < 0 else x for x in row_shape.tolist()])
        for part in parts:
            found = f"Input element had shape ({bracketed(part.shape)}) that is"
            if part.ndim != len(row_shape):
                raise invalid(f"{found} incompatible with the row shape ({shown}).")
            if ((row_shape >= 0) & (row_shape < part.shape)).any():
                raise errors.DataLossError(None, None, f"{found} larger than the row shape ({shown}).")
        places = [np.insert(np.argwhere(np.ones(part.shape, bool)), 0, index, 1) for index, part in enumerate(parts)]
        shape = [len(parts), *np.where(row_shape < 0, np.max([part.shape for part in parts], 0), row_shape)]
        values = np.concatenate([part.ravel() for part in parts])
        dtype = dtypes.string if values.dtype == object else dtypes.as_dtype(values.dtype)
        arrays = np.concatenate(places), values, np.array(shape, np.int64)
        return [objects([*map(Packed, (dtypes.int64, dtype, dtypes.int64), arrays)])]

    return _batched(source, batch_size, _KEEP, join)


def _rows_in(element: Element) -> int:
    if not all(part.ndim for part in element):
        raise invalid("Input element must have a non-scalar value in each component.")
    for number, part in enumerate(element):
        if len(part) != len(element[0]):
            raise invalid(
                "Input element must have the same batch size in each component. "
                f"Component 0 had size {len(element[0])} but component {number} had size, {len(part)}."
            )
    return len(element[0])


def _known_rows(source: Source) -> int | None:
    """The number of rows in all the batches, if every batch is known to have as many."""
    size = next((dims[0] for dims in source.shapes or () if dims and dims[0] is not None), None)
    return None if size is None or source.count < 0 else source.count * size


@dataset_op("input_dataset: variant", METADATA)
def UnbatchDataset(source: Source) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, batch = saved or (None, [])
        batches, index, count = source.open(run, inner), 0, len(batch[0]) if batch else 0

        def step() -> Element:
            nonlocal batch, index, count
            while index == count:
                following = next(batches)
                batch, index, count = following, 0, _rows_in(following)
            index += 1
            return [row(part, index - 1) for part in batch]

        return cursor(step, lambda: [batches.save(), [part[index:] for part in batch]])

    rows = _known_rows(source)
    return Source(begin, source.count if source.count < 0 else UNKNOWN if rows is None else rows)


@dataset_op("input_dataset: variant, batch_sizes: int64, drop_remainder: bool")
def RebatchDatasetV2(source: Source, batch_sizes: Array, drop_remainder: Array) -> Source:
    if batch_sizes.ndim > 1 or not batch_sizes.size or (batch_sizes < 0).any():
        raise invalid("`batch_sizes` must be a scalar or a vector of sizes that are not negative.")

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, held, given, ended = saved or (None, list[Element](), 0, False)
        batches, sizes = source.open(run, inner), batch_sizes.ravel().tolist()

        def step() -> Element | None:
            nonlocal ended, given
            size, given = sizes[given % len(sizes)], given + 1
            while not ended and (not held or sum(map(_rows_in, held)) < size):
                if (batch := next(batches, None)) is None:
                    ended = True
                else:
                    held.append(batch)
            count = sum(map(_rows_in, held))
            if not held or (count < size and (drop_remainder or not count)):
                return None
            try:
                joined = held[0] if len(held) == 1 else [np.concatenate(parts) for parts in zip(*held)]
            except ValueError as error:
                raise invalid(f"Cannot rebatch tensors with different shapes: {error}") from None
            finally:
                held.clear()
            held.append([part[size:] for part in joined])
            if 0 < count <= size and batch_sizes.all():  # the next batch may have another shape
                held.clear()
            return [part[:size] for part in joined]

        return cursor(step, lambda: [batches.save(), held, given, ended])

    return Source(begin)


def _windows(source: Source, lengths: Sequence[Array], drop_remainder: bool, join: Callable[..., Element]) -> Source:
    size, shift, stride = (
        positive(value, f"Window {name} must be greater than zero.")
        for value, name in zip(lengths, ("size", "shift", "stride"))
    )
    span = (size - 1) * stride + 1

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, kept, skipped = saved or (None, (), 0)
        inputs, held = source.open(run, inner), collections.deque(kept)

        def element_or_error() -> Any:
            """An error keeps its place, and is raised only by a window that holds it."""
            try:
                return next(inputs)
            except errors.OpError as error:
                run.check()
                return error

        elements = iter(element_or_error, None)

        def step() -> Element | None:
            nonlocal skipped
            while skipped and next(elements, None) is not None:
                skipped -= 1
            held.extend(itertools.islice(elements, span - len(held)))
            if len(held) < (span if drop_remainder else 1):
                return None
            window, skipped = list(held)[::stride], shift - len(held) if shift > len(held) else 0
            for _ in range(shift - skipped):
                held.popleft()
            for item in window:
                if isinstance(item, errors.OpError):
                    raise item
            return join(window)

        return cursor(step, lambda: [inputs.save(), list(held), skipped])

    total = source.count
    return Source(begin, total if total < 0 else len(range(0, total - (span - 1) * drop_remainder, shift)))


@dataset_op("input_dataset: variant, size: int64, shift: int64, stride: int64, drop_remainder: bool", METADATA)
def WindowDataset(source: Source, *settings: Array) -> Source:
    def join(window: list[Element]) -> Element:
        return (
            [listed(window)] if len(window[0]) == 1 else [listed([[part] for part in parts]) for parts in zip(*window)]
        )

    return _windows(source, settings[:3], scalar(settings[3], "drop_remainder"), join)


@dataset_op("input_dataset: variant, window_size: int64, window_shift: int64, window_stride: int64")
def SlidingWindowDataset(source: Source, *lengths: Array, drop_remainder: bool = True) -> Source:
    return _windows(source, lengths, drop_remainder, stacked)


def _grouping_op(*functions: str) -> Any:
    inputs = ", ".join(f"{name}_other_arguments: T{name}_other_arguments" for name in functions)
    attrs = "; ".join(f"T{name}_other_arguments: list(type)" for name in functions)
    return dataset_op(f"input_dataset: variant, {inputs}", f"{attrs}; {METADATA}")


def _integer(results: Element, function_name: str) -> int:
    if len(results) != 1 or results[0].shape != () or results[0].dtype != np.int64:
        raise invalid(f"`{function_name}` must return a scalar int64.")
    return int(results[0])


@_grouping_op("key_func", "reduce_func", "window_size_func")
def GroupByWindowDataset(
    source: Source, *captured: Element, key_func: FuncGraph, reduce_func: FuncGraph, window_size_func: FuncGraph
) -> Source:
    key_of, reduce, size_of = map(bound, (key_func, reduce_func, window_size_func), captured)
    together = AtOnce.of(key_func, captured[0], source)
    reads_ahead = together and together.is_pure and goes_unnoticed(source)

    def with_key(element: Element) -> Element:
        return [*element, key_of(element)]

    def with_keys(run: Run, group: list[Element]) -> list[Element] | None:
        keys = together.many(run, group) if together else None
        return [[*element, key] for element, key in zip(group, keys)] if keys else None

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, waiting, known_sizes, reduced = saved or (None, (), (), None)
        elements, groups, sizes = source.open(run, inner), dict(waiting), dict(known_sizes)
        current = reduced and Nested(reduce, run, *reduced)

        keyed = Chunks(elements, with_key, functools.partial(with_keys, run), together.size if together else int)
        if reads_ahead:  # how many elements it takes to fill a window is not known
            keyed.demand.count = lambda: _READ_AHEAD

        def ready_key() -> int | None:
            for *element, found in iter(keyed.step, None):
                key = _integer(found, "key_func")
                if key not in sizes:
                    if (size := _integer(size_of([np.array(key, np.int64)]), "window_size_func")) <= 0:
                        raise invalid(f"Window size must be greater than zero, but got {size}.")
                    sizes[key] = size
                groups.setdefault(key, []).append(element)
                if len(groups[key]) == sizes[key]:
                    return key
            return min(groups, default=None)

        def step() -> Element | None:
            nonlocal current
            while (element := next(current.cursor, None) if current else None) is None:
                if (key := ready_key()) is None:
                    return None
                del sizes[key]
                current = Nested(reduce, run, [np.array(key, np.int64), listed(groups.pop(key))], "group")
            return element

        def save() -> State:
            require_self_contained(run, key_func, window_size_func)
            require_self_contained(run, reduce_func, runs_again=True)
            return [elements.save(), list(groups.items()), list(sizes.items()), current and current.save()]

        return cursor(step, save, None, keyed.waiting)

    return Source(begin, INFINITE if source.count == INFINITE else UNKNOWN)


@_grouping_op("key_func", "init_func", "reduce_func", "finalize_func")
def GroupByReducerDataset(
    source: Source,
    *captured: Element,
    key_func: FuncGraph,
    init_func: FuncGraph,
    reduce_func: FuncGraph,
    finalize_func: FuncGraph,
) -> Source:
    key_of, start, reduce, finish = map(bound, (key_func, init_func, reduce_func, finalize_func), captured)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        inner, totals = saved or (None, ())
        elements, states = source.open(run, inner), dict(totals)
        keys: list[int] = []

        def step() -> Element | None:
            for element in elements:
                key = _integer(key_of(element), "key_func")
                states[key] = reduce([*(states[key] if key in states else start([np.array(key, np.int64)])), *element])
            if not keys:
                keys.extend(sorted(states, reverse=True))
            return finish(states.pop(keys.pop())) if keys else None

        def save() -> State:
            require_self_contained(run, key_func, init_func, reduce_func, finalize_func)
            return [elements.save(), list(states.items())]

        return cursor(step, save)

    return Source(begin)
