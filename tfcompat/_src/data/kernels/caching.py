"""Keeps a dataset's elements after its first full pass, in memory or in a file. A partial pass keeps nothing."""

from collections.abc import Sequence

import numpy as np

from tfcompat._src.data.kernels.cache_files import CacheFiles
from tfcompat._src.data.kernels.cursors import Cursor, Element, Run, State, counting, cursor, cursor_over
from tfcompat._src.data.kernels.source import METADATA, Source, dataset_op, scalar
from tfcompat._src.formats.files import paths
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.dtypes import DType


def _views(element: Element) -> Element:
    """An array's copy on an accelerator lasts as long as the array, and the cache must not fill the device."""
    return [part.view() if type(part) is np.ndarray else part for part in element]


def _in_memory(source: Source) -> Source:
    complete: list[list[Element]] = []

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        seen, inner, index = saved or (complete[0] if complete else [], None, 0)
        if inner is None and (saved or complete):
            complete[:] = [seen]
            kept = counting(
                (lambda i: _views(seen[i])) if backend.may_accelerate else seen.__getitem__, len(seen), [index]
            )
            return cursor_over(kept, lambda: [seen, None, *kept.describe[0]()])
        elements = source.open(run, inner)

        def step() -> Element | None:
            if (element := next(elements, None)) is not None:
                seen.append(element)
            if element is None or len(seen) == source.count:
                complete[:] = complete or [seen]
            return _views(element) if backend.may_accelerate and element else element

        return cursor(step, lambda: [seen, elements.save(), len(seen)], elements.demand)

    # Then computing the rows again gives the same ones. A file may change or go.
    is_fixed = not source.seeders and source.table is not None and source.table.dtype is not object
    return Source(begin, source.count, source.at, source.table if is_fixed else None)


def _written(source: Source, files: CacheFiles, run: Run, saved: State) -> Cursor[Element]:
    count, inner, partial = saved
    elements, writer = source.open(run, inner), None

    def step() -> Element | None:
        nonlocal count, writer
        writer = writer or files.writer(run, count, partial)
        if (element := next(elements, None)) is not None:
            count += 1
            writer.write(element)
        if element is None or count == source.count:
            writer.finish()
        return element

    return cursor(step, lambda: [count, elements.save(), writer.keep() if writer else partial])


def _read(files: CacheFiles, first: int) -> Cursor[Element]:
    elements, index = None, first

    def step() -> Element:
        nonlocal elements, index
        elements = elements or files.read(index)
        element = next(elements)
        index += 1
        return element

    return cursor(step, lambda: [index, None, None])


@dataset_op("input_dataset: variant, filename: string", METADATA)
def CacheDataset(
    source: Source, filename: Array, *, output_types: Sequence[DType], output_shapes: Sequence[Dims]
) -> Source:
    if not (prefix := scalar(filename, "filename")):
        return _in_memory(source)
    files = CacheFiles(paths.as_text(prefix), output_types, output_shapes)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        state = saved or [0, None, None]  # the elements so far, the input's state, and the unfinished file
        was_reading = state[0] and state[1] is None
        return _read(files, state[0]) if was_reading or files.exist() else _written(source, files, run, state)

    return Source(begin, source.count)
