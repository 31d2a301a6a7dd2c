"""Builds the ops of `Dataset.save`, `load` and `snapshot`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import stages, structure
from tfcompat._src.data.functions import ElementFunction
from tfcompat._src.formats import snapshots
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes, errors
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.types.nest import Nest

    Reader = Callable[[DatasetV2], DatasetV2]
    Sharder = Callable[..., object]

encode_element_spec: Slot[Callable[[Nest[TypeSpec]], bytes]] = Slot("encode_element_spec")
decode_element_spec: Slot[Callable[[bytes, str], Nest[TypeSpec]]] = Slot("decode_element_spec")
drain_with_checkpoints: Slot[Callable[[DatasetV2, Mapping[str, object]], None]] = Slot("drain_with_checkpoints")

_SPEC_FILE = "dataset_spec.pb"
_SECONDS_BETWEEN_LOOKS = 1.0


def _path_tensor(path: Path | Tensor) -> Tensor:
    return convert(os.fsencode(path) if isinstance(path, str | os.PathLike) else path, dtypes.string, "path")


def _folder(path: Path | Tensor) -> str:
    if (known := known_value(_path_tensor(path))) is None:
        raise TypeError("`path` must be known while tracing: the file with the elements' spec is used at once.")
    return paths.as_text(known.item())


def _shard_function(function: Sharder, element_spec: Nest[TypeSpec]) -> ElementFunction:
    traced = ElementFunction(function, "shard_func", element_spec)
    if not any(structure.are_compatible(traced.spec, TensorSpec([], kind)) for kind in (dtypes.int32, dtypes.int64)):
        raise TypeError(f"Invalid `shard_func`. It must return a `tf.int64` scalar, but returns {traced.spec}.")
    return traced


def _in_turn(shards: DatasetV2) -> DatasetV2:
    """TensorFlow's order: as many shards at a time as the machine has processors."""
    return shards.interleave(lambda shard: shard, os.cpu_count())


def _reader_function(function: Reader | None, shards_spec: TypeSpec) -> ElementFunction:
    return ElementFunction(function or _in_turn, "reader_func", shards_spec)


def save(
    dataset: DatasetV2,
    path: Path | Tensor,
    compression: str | None,
    shard_func: Sharder | None,
    checkpoint_args: Mapping[str, object] | None,
) -> Operation | None:
    folder, spec = _folder(path), encode_element_spec.call(dataset.element_spec)
    shard = _shard_function(shard_func or (lambda *_: 0), dataset.element_spec)
    inputs = _path_tensor(path), shard.captured
    attrs: dict[str, Any] = {
        "shard_func": shard.graph,
        "compression": compression or "",
        "use_shard_func": shard_func is not None,
    }
    gfile.makedirs(folder)
    saving = None
    if checkpoint_args and context.executing_eagerly():
        drain_with_checkpoints.call(stages.derive(dataset, raw.SaveDatasetV2, *inputs, **attrs), checkpoint_args)
    else:
        saving = raw.SaveDataset(dataset._variant_tensor, *inputs, **attrs)
    paths.write_atomically(os.path.join(folder, _SPEC_FILE), spec)  # last, so a failed save leaves the old one
    return saving


def load(
    family: type[DatasetV2],
    shards_spec: Callable[[Nest[TypeSpec]], TypeSpec],
    path: Path | Tensor,
    element_spec: Nest[TypeSpec] | None,
    compression: str | None,
    reader_func: Reader | None,
    wait: bool,
) -> DatasetV2:
    def spec_file() -> str:
        return os.path.join(_folder(path), _SPEC_FILE)

    while wait and not (snapshots.finished_run(_folder(path)) and (element_spec or gfile.exists(spec_file()))):
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    if element_spec is None:
        if not gfile.exists(spec_file()):
            raise errors.NotFoundError(None, None, f"tf.data snapshot element_spec file not found: {spec_file()}.")
        element_spec = decode_element_spec.call(paths.read_bytes(spec_file()), spec_file())
    reader = _reader_function(reader_func, shards_spec(element_spec))
    inputs = _path_tensor(path), reader.captured
    loaded = stages.make(
        family, raw.LoadDataset, inputs, element_spec, reader_func=reader.graph, compression=compression or ""
    )
    if reader_func is None and context.executing_eagerly() and (count := loaded.cardinality()) > 0:
        return stages.derive(loaded, raw.AssertCardinalityDataset, count)  # so that a lost file is noticed
    return loaded


def snapshot(
    dataset: DatasetV2,
    shards_spec: Callable[[Nest[TypeSpec]], TypeSpec],
    path: Path | Tensor,
    compression: str | None,
    reader_func: Reader | None,
    shard_func: Sharder | None,
    name: str | None,
) -> DatasetV2:
    if shard_func is None and reader_func is not None:  # it gets several shards, of numbered elements
        count = os.cpu_count()
        numbered = snapshot(
            dataset.enumerate(), shards_spec, path, compression, reader_func, lambda index, _: index % count, name
        )
        return numbered.map(lambda _, element: element)
    reader = _reader_function(reader_func, shards_spec(dataset.element_spec))
    shard = _shard_function(shard_func or (lambda *_: 0), dataset.element_spec)
    attrs = {"reader_func": reader.graph, "shard_func": shard.graph, "compression": compression or ""}
    inputs = _path_tensor(path), reader.captured, shard.captured
    return stages.derive(dataset, raw.SnapshotDatasetV2, *inputs, name=name, **attrs)
