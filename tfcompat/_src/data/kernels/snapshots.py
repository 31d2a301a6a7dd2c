"""Writes datasets to folders and reads them back, for `Dataset.save`, `load` and `snapshot`."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tfcompat._src.data.kernels.cursors import Cursor, Element, Run, State, cursor, cursor_over
from tfcompat._src.data.kernels.fingerprints import fingerprint
from tfcompat._src.data.kernels.source import (
    METADATA,
    UNKNOWN,
    Source,
    as_source,
    bound,
    dataset_op,
    listed,
    makers,
    require_fit,
    scalar,
)
from tfcompat._src.formats import packed_tensors, snapshots
from tfcompat._src.formats.files import paths
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.registry import op
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.ops.sparse.kernels.serialization import Packed
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors, tensor_proto
from tfcompat._src.types.arrays import Array, Dims, Opaque
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from google.protobuf.message import Message

_SAVING = "input_dataset: variant, path: string, shard_func_other_args: Tshard_func_args"
_SPARSE_PART, _RAGGED = "tensorflow::Tensor", "RaggedTensorVariant"
_RANKS_OF_SPARSE_PARTS = [[2], [1], [1]]


def _encoded(part: Array | Opaque, dtype: DType) -> bytes:
    if dtype is not dtypes.variant:
        return tensor_proto.to_proto(part, dtype).SerializeToString()
    given, shape = ([part], ()) if isinstance(part, Opaque) else (part.ravel().tolist(), part.shape)
    if len(items := [item for item in given if isinstance(item, Packed)]) < len(given):
        message = "Only dense, sparse and ragged tensors can be saved in a dataset, not datasets, optionals or lists."
        raise errors.UnimplementedError(None, None, message)
    is_sparse = [[array.ndim for array in item.arrays] for item in items[:3]] == _RANKS_OF_SPARSE_PARTS
    proto = messages.TensorProto(dtype=dtype.as_datatype_enum, tensor_shape={"dim": [{"size": n} for n in shape]})
    for item in items:
        held = proto.variant_val.add(type_name=_SPARSE_PART if is_sparse else _RAGGED)
        for splits in item.arrays[:-1]:
            tensor_proto.to_proto(splits, dtypes.as_dtype(splits.dtype), into=held.tensors.add())
        tensor_proto.to_proto(item.arrays[-1], item.dtype, into=held.tensors.add())
    return proto.SerializeToString()


def _unpacked(held: Message) -> Packed:
    if held.type_name not in (_SPARSE_PART, _RAGGED):
        raise errors.UnimplementedError(None, None, f"A saved element that holds a {held.type_name} cannot be read.")
    return Packed(dtypes.as_dtype(held.tensors[-1].dtype), *map(_decoded, held.tensors))


def _decoded(proto: Message) -> Array:
    if dtypes.as_dtype(proto.dtype) is not dtypes.variant:
        return packed_tensors.from_proto(proto)
    shape = tuple(dim.size for dim in proto.tensor_shape.dim)
    strings = packed_tensors.strings_in(proto.tensor_content, math.prod(shape)) if proto.tensor_content else []
    items = list(map(_unpacked, proto.variant_val or map(messages.VariantTensorDataProto.FromString, strings)))
    return objects(items, shape) if shape else items[0]


def _element(found: list[bytes], path: str, types: Sequence[DType], shapes: Sequence[Dims]) -> Element:
    from google.protobuf.message import DecodeError

    if len(found) < len(types):
        raise paths.data_loss(path, "it ends inside an element")
    try:
        protos = list(map(messages.TensorProto.FromString, found))
        element = list(map(_decoded, protos))
    except (DecodeError, TypeError, ValueError, IndexError) as error:
        raise paths.data_loss(path, f"a record is not a tensor: {error}") from None
    require_fit(types, shapes, [dtypes.as_dtype(each.dtype) for each in protos], [part.shape for part in element])
    return element


@dataset_op("shard_dir: string, start_index: int64")
def SnapshotDatasetReader(
    shard_dir: Array,
    start_index: Array,
    *,
    version: int,
    compression: str = "",
    output_types: Sequence[DType],
    output_shapes: Sequence[Dims],
) -> Source:
    if version != snapshots.VERSION:
        raise errors.UnimplementedError(None, None, f"Only format {snapshots.VERSION} of a snapshot can be read.")
    shard = paths.as_text(scalar(shard_dir, "shard_dir"))

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        place = list(saved or (0, 0))  # which file, and the offset in it

        def elements() -> Generator[Element]:
            for path in snapshots.parts_of(shard)[place[0] :]:
                with contextlib.closing(snapshots.open_part(path, compression, place[1])) as reader:
                    while found := list(itertools.islice(reader, len(output_types))):
                        place[1] = reader.offset
                        yield _element(found, path, output_types, output_shapes)
                place[:] = place[0] + 1, 0

        return cursor_over(itertools.islice(elements(), 0 if saved else int(start_index), None), place.copy)

    return Source(begin)


def _read_back(folder: str, run_id: str, reader: Callable[[Element], Element], **attrs: object) -> Source:
    """What the program's `reader` makes of the dataset of a run's shards."""
    shards = [
        [makers["SnapshotDatasetReader"](np.array(os.fsencode(shard), object), np.array(0), version=2, **attrs)]
        for shard in snapshots.shards_of(folder, run_id)
    ]
    return as_source(reader([listed(shards)]), "reader_func")


def _writing(
    source: Source,
    types: Sequence[DType],
    writer: snapshots.RunWriter,
    shard_of: Callable[[Element], Element] | None,
    run: Run,
    inner: State | None,
    name: str = "",
) -> Cursor[Element]:
    """The elements of `source`, each written as it passes. Its state is the writer's place and the input's state."""
    elements, is_whole, is_finished = source.open(run, inner), True, False

    def step() -> Element | None:
        nonlocal is_whole, is_finished
        if (element := next(elements, None)) is not None:
            was_whole, is_whole = is_whole, False  # a run with a failed write is never published
            shard = int(scalar(shard_of(element)[0], "The result of `shard_func`")) if shard_of else 0
            writer.write(shard, list(map(_encoded, element, types)))
            is_whole = was_whole
        if is_whole and not is_finished and (element is None or writer.count == source.count):
            writer.finish(types, name)
            is_finished = True
        return element

    return cursor(step, lambda: [writer.keep(), elements.save()], elements.demand)


@dataset_op(_SAVING, "Tshard_func_args: list(type)")
def SaveDatasetV2(
    source: Source,
    path: Array,
    captured: Element,
    *,
    shard_func: FuncGraph,
    compression: str = "",
    use_shard_func: bool = True,
    output_types: Sequence[DType],
) -> Source:
    folder, shard_of = paths.as_text(scalar(path, "path")), bound(shard_func, captured) if use_shard_func else None

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        place, inner = saved or (None, None)
        writer = snapshots.RunWriter(folder, compression, place)
        return _writing(source, output_types, writer, shard_of, run, inner)

    return Source(begin, source.count)


@op(inputs=_SAVING, attrs="Tshard_func_args: list(type)", host=True, stateful=True)
def SaveDataset(
    source: Source,
    path: Array,
    captured: Element,
    *,
    shard_func: FuncGraph,
    compression: str = "",
    use_shard_func: bool = True,
) -> None:
    writer = snapshots.RunWriter(paths.as_text(scalar(path, "path")), compression)
    shard_of = bound(shard_func, captured) if use_shard_func else None
    types = [each.dtype for each in shard_func.inputs[: len(shard_func.inputs) - len(captured)]]
    try:
        for _ in _writing(source, types, writer, shard_of, source.new_run(), None):
            pass
    finally:
        writer.discard()


@dataset_op("path: string, reader_func_other_args: Treader_func_args", "Treader_func_args: list(type)")
def LoadDataset(
    path: Array,
    captured: Element,
    *,
    reader_func: FuncGraph,
    compression: str = "",
    output_types: Sequence[DType],
    output_shapes: Sequence[Dims],
) -> Source:
    folder = paths.as_text(scalar(path, "path"))
    if (metadata := snapshots.finished_run(folder)) is None:
        raise errors.NotFoundError(None, None, f"Could not find metadata file [{folder}]: no save has finished there.")
    stored_types = list(map(dtypes.as_dtype, metadata.dtype))
    layout = {"output_types": output_types, "output_shapes": output_shapes}
    elements = _read_back(folder, metadata.run_id, bound(reader_func, captured), compression=compression, **layout)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        require_fit(output_types, (), stored_types, ())
        inner = elements.open(run, saved)
        return cursor_over(inner, inner.save, inner.demand)

    # A snapshot's metadata has no count.
    return Source(begin, metadata.num_elements or (UNKNOWN if snapshots.shards_of(folder, metadata.run_id) else 0))


@dataset_op(
    "input_dataset: variant, path: string, reader_func_other_args: Treader_func_args, "
    "shard_func_other_args: Tshard_func_args",
    f"Treader_func_args: list(type); Tshard_func_args: list(type); {METADATA}",
)
def SnapshotDatasetV2(
    source: Source,
    path: Array,
    reader_captured: Element,
    shard_captured: Element,
    *,
    reader_func: FuncGraph,
    shard_func: FuncGraph,
    compression: str = "",
    reader_prefix: str = "",
    writer_prefix: str = "",
    hash_valid: bool = False,
    hash: int = 0,
    output_types: Sequence[DType],
    output_shapes: Sequence[Dims],
) -> Source:
    if reader_prefix or writer_prefix:
        raise invalid("A snapshot's `reader_prefix` and `writer_prefix` are not supported: put them in its path.")
    root, kind = paths.as_text(scalar(path, "path")), "SNAPPY" if compression == "AUTO" else compression
    reader, shard_of = bound(reader_func, reader_captured), bound(shard_func, shard_captured)
    name = functools.cache(lambda: str(hash if hash_valid else fingerprint(source, shard_func, shard_captured, kind)))

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        folder = os.path.join(root, name())
        finished = None if saved else snapshots.finished_run(folder)
        run_id, state = saved or (finished and finished.run_id, None)  # no run's id while it writes one
        if run_id:
            layout = {"output_types": output_types, "output_shapes": output_shapes}
            inner = _read_back(folder, run_id, reader, compression=kind, **layout).open(run, state)
        else:
            place, state = state[1] if state else (None, None)
            writer = snapshots.RunWriter(folder, kind, place)
            inner = _writing(source, output_types, writer, shard_of, run, state, name())
            inner.kind = "writer"
        return cursor_over(inner, lambda: [run_id, inner.save()], inner.demand)

    return Source(begin, source.count)
