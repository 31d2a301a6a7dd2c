"""The Orbax handler whose files are a TensorFlow checkpoint. Importing this module imports Orbax."""

import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from tfcompat._src.formats.checkpoint import bundle, checkpoints, orbax_setting, slices
from tfcompat._src.formats.checkpoint.contents import Item, Reader
from tfcompat._src.formats.files import paths
from tfcompat._src.process import library_logging
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import to_host

_PART_SUFFIX = ".of-one-host"
_NO_TIMEOUT_SECONDS = 10**6


@dataclasses.dataclass
class _Shards:
    """Items that are ready to write and never change, with a list for each data file."""

    lists: Sequence[Sequence[Item]]


class TensorFlowCheckpointHandler(ocp.AsyncCheckpointHandler):
    """Saves a tree of arrays as a TensorFlow checkpoint, and restores any TensorFlow checkpoint as a tree.

    Give it to Orbax's `Checkpointer`, `AsyncCheckpointer` or `CheckpointManager`. A leaf's name in the checkpoint is
    its path in the tree, joined by "/". Each host writes the parts of arrays that it holds to a data file of its own.
    """

    def save(self, directory: os.PathLike[str], args: "TensorFlowSave") -> None:
        _writing(directory, args, will_wait=False)()

    async def async_save(self, directory: os.PathLike[str], args: "TensorFlowSave") -> list[ocp.Future]:
        write = _writing(directory, args, will_wait=True)

        async def commit() -> None:
            write()

        return [ocp.future.CommitFutureAwaitingContractedSignals(commit())]

    def finalize(self, directory: os.PathLike[str]) -> None:
        """Joins the hosts' indexes. Orbax calls it on one host, once all have written."""
        indexes = sorted(name for name in os.listdir(directory) if name.endswith(f"{_PART_SUFFIX}.index"))
        if parts := [os.path.join(directory, name.removesuffix(".index")) for name in indexes]:
            bundle.merge(list(map(bundle.BundleReader, parts)), parts[0].removesuffix(_PART_SUFFIX).rpartition(".")[0])
            for path in [path for part in parts for path in checkpoints.files(part)]:
                os.remove(path)

    def restore(self, directory: os.PathLike[str], args: "TensorFlowRestore | None" = None) -> Any:
        args = args or TensorFlowRestore()
        reader = _reader(directory, args.name)
        if args.item is None:
            return dict(zip(reader.entries, reader.read_many([(name, "", None) for name in reader.entries])))
        return jax.tree.map_with_path(lambda path, like: _restored(reader, _name(path), like), args.item)

    def metadata(self, directory: os.PathLike[str]) -> dict[str, jax.ShapeDtypeStruct]:
        """The shape and type of each tensor of numbers."""
        return {
            name: jax.ShapeDtypeStruct(entry.shape, entry.dtype.numpy)
            for name, entry in _reader(directory, None).entries.items()
            if entry.dtype.is_numpy_compatible and entry.dtype is not dtypes.string
        }


@dataclasses.dataclass
class TensorFlowSave(ocp.args.CheckpointArgs):
    """Saves the tree `item` under the prefix `DIRECTORY/name`."""

    item: Any
    name: str = "model"


@dataclasses.dataclass
class TensorFlowRestore(ocp.args.CheckpointArgs):
    """Restores the prefix `DIRECTORY/name`, or else the folder's latest or only checkpoint.

    The result is a dict of NumPy arrays by name. If `item` is a tree of arrays or `jax.ShapeDtypeStruct`, the result
    has its structure and shardings, and its shapes and types are checked.
    """

    item: Any = None
    name: str | None = None


with library_logging.quiet_orbax():  # registering logs too
    ocp.args.register_with_handler(TensorFlowCheckpointHandler, for_save=True)(TensorFlowSave)
    ocp.args.register_with_handler(TensorFlowCheckpointHandler, for_restore=True)(TensorFlowRestore)


def _name(path: tuple[object, ...]) -> str:
    return str(jax.tree_util.keystr(path, simple=True, separator="/"))


def _writing(directory: os.PathLike[str], args: TensorFlowSave, will_wait: bool) -> Callable[[], None]:
    """Brings the values to the host, and returns what writes them."""
    prefix = os.path.join(paths.local(directory), args.name)
    if isinstance(args.item, _Shards):
        shards = [list(map(_on_host, shard)) for shard in args.item.lists] if will_wait else args.item.lists
        return functools.partial(bundle.write, prefix, shards)
    leaves = jax.tree.leaves_with_path(args.item)
    items = [item for path, leaf in leaves for item in _own_items(_name(path), leaf, copy=will_wait)]
    if jax.process_count() > 1:
        prefix = f"{prefix}.{jax.process_index():05d}{_PART_SUFFIX}"
    return functools.partial(bundle.write, prefix, [items])


def _on_host(item: Item) -> Item:
    return item if type(item.value) is np.ndarray else item._replace(value=to_host.call(item.value))


def _own_items(name: str, leaf: Any, copy: bool) -> list[Item]:
    """What this host writes of a leaf. The first host writes those that are not spread over hosts."""
    if isinstance(leaf, jax.Array) and not leaf.is_fully_addressable:
        owned = [shard for shard in leaf.addressable_shards if shard.replica_id == 0]
        return [Item(name, np.asarray(shard.data), _slice_spec(shard.index, leaf.shape)) for shard in owned]
    if jax.process_index():
        return []
    if isinstance(leaf, str | bytes):
        return [Item(name, np.array(leaf, object))]
    return [Item(name, np.array(leaf) if copy and not isinstance(leaf, jax.Array) else np.asarray(leaf))]


def _slice_spec(index: tuple[slice, ...], shape: slices.Shape) -> str:
    bounds = [part.indices(size) for part, size in zip(index, shape, strict=True)]
    return slices.format_spec(shape, tuple((start, stop - start) for start, stop, _ in bounds)) if shape else ""


def _reader(directory: os.PathLike[str], name: str | None) -> Reader:
    folder = paths.located(directory)
    return checkpoints.open_reader(checkpoints.prefix_in(folder) if name is None else os.path.join(folder, name))


def _restored(reader: Reader, name: str, like: Any) -> Any:
    dtype, stored = getattr(like, "dtype", None), reader.entry(name).shape
    if getattr(like, "shape", stored) != stored:
        raise ValueError(f"{name} in {reader.prefix} has the shape {stored}, not {like.shape}.")
    value = reader.read(name, "", None if dtype is None else dtypes.as_dtype(dtype))
    if (sharding := getattr(like, "sharding", None)) is None:
        return value
    return jax.make_array_from_callback(stored, sharding, value.__getitem__)


class _StagingFolder(ocp.path.atomicity.AtomicRenameTemporaryPath):
    async def finalize(self) -> None:
        """Orbax's own needs a thread pool, which refuses work once the main thread has ended."""
        os.rename(self.get(), self.get_final())


def save_shards(prefix: str, shards: Sequence[Sequence[Item]], on_staged: Callable[[], None] | None) -> None:
    """Has Orbax make the folder of `prefix`. With `on_staged` it does so in the background, and calls that first."""
    folder, name = os.path.split(prefix)
    settings = {
        "multiprocessing_options": orbax_setting.alone(),
        "temporary_path_class": _StagingFolder,
        "checkpoint_metadata_store": ocp.metadata.metadata_store(enable_write=False, blocking_write=True),
    }
    handler, args = TensorFlowCheckpointHandler(), TensorFlowSave(_Shards(shards), name)
    with library_logging.quiet_orbax(), orbax_setting.plain_path(os.path.dirname(folder)) as parent:
        target = os.path.join(parent, os.path.basename(folder))
        if on_staged is None:
            ocp.Checkpointer(handler, **settings).save(target, args=args)
            return
        options = ocp.AsyncOptions(timeout_secs=_NO_TIMEOUT_SECONDS, create_directories_asynchronously=False)
        checkpointer = ocp.AsyncCheckpointer(handler, async_options=options, **settings)
        checkpointer.save(target, args=args)
        on_staged()
        checkpointer.wait_until_finished()
