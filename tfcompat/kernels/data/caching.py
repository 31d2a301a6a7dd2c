"""Keeps a dataset's elements after its first full pass, in memory or in a file. A partial pass keeps nothing."""

import os
import weakref
from typing import Any

import numpy as np

from tfcompat.core import dtypes, errors
from tfcompat.core.arrays import Array
from tfcompat.formats import paths, records
from tfcompat.kernels.data.source import METADATA, Cursor, Element, Run, Source, cursor, dataset_op, scalar

# A cache file is a TFRecord file: this stamp with the number of components, then each component as a TensorProto.
_STAMP = b"tfcompat dataset cache 1, components: %d"
_SUFFIX = ".cache-records"


def _in_memory(source: Source) -> Source:
    complete: list[list[Element]] = []

    def open(run: Run) -> Cursor:
        if complete:
            return iter(complete[0])
        elements = source.open(run)
        seen: list[Element] = []

        def step() -> Element | None:
            if (element := next(elements, None)) is not None:
                seen.append(element)
            if element is None or len(seen) == source.count:
                complete[:] = complete or [seen]
            return element

        return cursor(step)

    is_fixed = not source.seeders  # then computing the rows again gives the same ones
    return Source(open, source.count, source.at, source.table if is_fixed else None)


def _stored(part: Any, dtype: dtypes.DType) -> bytes:
    from tfcompat.core.tensor_proto import to_proto

    if dtype is dtypes.variant:
        message = "Sparse, ragged and nested elements can be cached in memory, but not in a file."
        raise errors.UnimplementedError(None, None, message)
    return to_proto(np.asarray(part), dtype).SerializeToString()  # type: ignore[no-any-return]


def _read(path: str, width: int) -> Cursor:
    from tfcompat.core.tensor_proto import from_proto
    from tfcompat.protos import messages

    reader = records.RecordReader(path)
    if next(reader, None) != _STAMP % width:
        raise paths.data_loss(path, "it is the cache of another dataset or version; delete it")
    for group in zip(*[reader] * width):
        yield [from_proto(messages.TensorProto.FromString(record)) for record in group]


def _written(source: Source, path: str, run: Run) -> Cursor:
    elements, staged = source.open(run), paths.temporary_name(paths.local(path))
    writer, count = records.TFRecordWriter(staged), 0
    writer.write(_STAMP % len(source.types))

    def step() -> Element | None:
        nonlocal count
        element = next(elements, None)
        for part, dtype in zip(element or (), source.types):
            writer.write(_stored(part, dtype))
        count += 1
        if (element is None or count == source.count) and discard.detach():
            writer.close()
            with paths.os_errors(path):
                os.replace(staged, paths.local(path))
        return element

    discard = weakref.finalize(step, paths.remove, staged)
    return cursor(step)


@dataset_op("input_dataset: variant, filename: string", METADATA)
def CacheDataset(source: Source, filename: Array, *, output_types: Any) -> Source:
    if not (prefix := scalar(filename, "filename")):
        return _in_memory(source)
    path, typed = paths.as_text(prefix) + _SUFFIX, Source(source.open, source.count)
    typed.types = output_types

    def open(run: Run) -> Cursor:
        return _read(path, len(output_types)) if os.path.exists(paths.local(path)) else _written(typed, path, run)

    return Source(open, source.count)
