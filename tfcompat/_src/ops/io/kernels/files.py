"""Ops that read and write whole files and checkpoints."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.formats.checkpoint import checkpoint_writer, checkpoints, slices
from tfcompat._src.formats.checkpoint.contents import Item
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import scalar_shape, with_rank
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, ArrayModule, Dims
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_ON_DISK: dict[str, Any] = {"host": True, "stateful": True, "exact": True}


def _texts(strings: Array) -> list[str]:
    return [each.decode(errors="surrogateescape") for each in np.asarray(strings, object).flat]


def _text(string: Array) -> str:
    if len(texts := _texts(string)) != 1:
        raise invalid(f"Expected one string, such as a file's name, but got {len(texts)}.")
    return texts[0]


def _string(text: str) -> Array:
    return np.array(os.fsencode(text), object)


def _of_scalars(*inputs: Tensor) -> Dims:
    for each in inputs:
        with_rank(each.dims, 0, f"Input must be a scalar, but had shape: {list(each.dims or ())}")
    return ()


@op(inputs="filename: string", outputs="contents: string", shape=_of_scalars, **_ON_DISK)
def ReadFile(filename: Array) -> Array:
    return np.array(paths.read_bytes(_text(filename)), object)


@op(inputs="filename: string, contents: string", shape=_of_scalars, **_ON_DISK)
def WriteFile(filename: Array, contents: Array) -> None:
    path = paths.located(_text(filename))
    gfile.makedirs(os.path.dirname(path))
    with paths.os_errors(path), paths.open_file(path, "wb") as file:
        file.write(np.asarray(contents, object).item())


@op(inputs="pattern: string", outputs="filenames: string", shape=lambda pattern: (None,), **_ON_DISK)
def MatchingFiles(pattern: Array) -> Array:
    return np.array(sorted(map(os.fsencode, gfile.glob(_texts(pattern)))), object)


@op(
    inputs="basename: string, shard: int32, num_shards: int32",
    outputs="filename: string",
    shape=scalar_shape,
    host=True,
)
def ShardedFilename(basename: Array, shard: Array, num_shards: Array) -> Array:
    return _string(f"{_text(basename)}-{int(shard):05d}-of-{int(num_shards):05d}")


@op(inputs="basename: string, num_shards: int32", outputs="filename: string", shape=scalar_shape, host=True)
def ShardedFilespec(basename: Array, num_shards: Array) -> Array:
    return _string(f"{_text(basename)}-?????-of-{int(num_shards):05d}")


def _paired(names: Array, specs: Array, dtypes: Sequence[DType]) -> list[tuple[str, str, DType | None]]:
    if not np.size(names) == np.size(specs) == len(dtypes):
        raise invalid(f"Got {np.size(names)} tensor names and {np.size(specs)} slices for {len(dtypes)} tensors.")
    return list(zip(_texts(names), _texts(specs), dtypes))


def _items(names: Array, specs: Array, values: list[Array], dtypes: Sequence[DType]) -> list[Item]:
    return [Item(name, value, spec, dtype) for (name, spec, dtype), value in zip(_paired(names, specs, dtypes), values)]


@op(
    inputs="prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes",
    attrs="dtypes: list(type)",
    **_ON_DISK,
)
def SaveV2(
    prefix: Array, tensor_names: Array, shape_and_slices: Array, tensors: list[Array], *, dtypes: Sequence[DType]
) -> None:
    checkpoint_writer.write(_text(prefix), _items(tensor_names, shape_and_slices, tensors, dtypes))


@op(
    inputs="filename: string, tensor_names: string, shapes_and_slices: string, data: T",
    attrs="T: list(type)",
    **_ON_DISK,
)
def SaveSlices(
    filename: Array, tensor_names: Array, shapes_and_slices: Array, data: list[Array], *, T: Sequence[DType]
) -> None:
    checkpoints.write_v1(_text(filename), _items(tensor_names, shapes_and_slices, data, T))


@op(inputs="filename: string, tensor_names: string, data: T", attrs="T: list(type)", **_ON_DISK)
def Save(filename: Array, tensor_names: Array, data: list[Array], *, T: Sequence[DType]) -> None:
    checkpoints.write_v1(_text(filename), _items(tensor_names, np.full(len(data), b"", object), data, T))


def _restored_shapes(prefix: Tensor, names: Tensor, specs: Tensor, *, dtypes: Sequence[DType]) -> list[Dims]:
    known = known_value(specs)
    if known is None or np.size(known) != len(dtypes):
        return [None] * len(dtypes)
    return [_slice_shape(spec) for spec in _texts(known)]


def _slice_shape(spec: str) -> Dims:
    if not spec:
        return None
    try:
        shape, extents = slices.parse_spec(spec)
    except errors.InvalidArgumentError as error:
        raise ValueError(error.message) from None
    return slices.lengths(slices.resolve(extents, shape))


@op(
    inputs="prefix: string, tensor_names: string, shape_and_slices: string",
    outputs="tensors: dtypes",
    attrs="dtypes: list(type)",
    shape=_restored_shapes,
    **_ON_DISK,
)
def RestoreV2(prefix: Array, tensor_names: Array, shape_and_slices: Array, *, dtypes: Sequence[DType]) -> list[Array]:
    return checkpoints.open_reader(_text(prefix)).read_many(_paired(tensor_names, shape_and_slices, dtypes))


_RESTORE_V1: dict[str, Any] = {"outputs": "tensor: dt", "attrs": "preferred_shard: int = -1", **_ON_DISK}


@op(inputs="file_pattern: string, tensor_name: string", **_RESTORE_V1)
def Restore(file_pattern: Array, tensor_name: Array, *, dt: DType) -> Array:
    return checkpoints.open_reader(_text(file_pattern)).read(_text(tensor_name), "", dt)


@op(inputs="file_pattern: string, tensor_name: string, shape_and_slice: string", **_RESTORE_V1)
def RestoreSlice(file_pattern: Array, tensor_name: Array, shape_and_slice: Array, *, dt: DType) -> Array:
    return checkpoints.open_reader(_text(file_pattern)).read(_text(tensor_name), _text(shape_and_slice), dt)


@op(inputs="checkpoint_prefixes: string, destination_prefix: string", **_ON_DISK)
def MergeV2Checkpoints(
    checkpoint_prefixes: Array,
    destination_prefix: Array,
    *,
    delete_old_dirs: bool = True,
    allow_missing_files: bool = False,
) -> None:
    parts = _texts(checkpoint_prefixes)
    if allow_missing_files and not (parts := list(filter(checkpoints.exists, parts))):
        raise invalid("At least one prefix checkpoint file must exist, but none existed.")
    checkpoint_writer.merge(parts, _text(destination_prefix))
    for part in parts if delete_old_dirs else ():
        if not paths.is_remote(folder := os.path.dirname(paths.located(part))):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        elif not paths.names_in(folder):
            paths.remove(folder)


for _restore in (RestoreV2, Restore, RestoreSlice):
    _restore.no_gradient()


@op(inputs="resource: resource")
def DisableCopyOnRead(xp: ArrayModule, resource: Any) -> tuple[()]:
    """A SavedModel's save function asks this of each variable. Reads here never copy."""
    return ()
