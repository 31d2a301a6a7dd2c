"""Checkpoints kept by Orbax: the tree in the folder PREFIX.orbax, and a list of its tensors in PREFIX.index.

The index is a first line with the format's version and a checksum, then JSON. It holds what Orbax does not:
TensorFlow's types, a checksum for each array, and the shapes of string and empty tensors.
"""

import contextlib
import json
import logging
import math
import os
import re
import urllib.parse
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfcompat.core import dtypes, errors
from tfcompat.core.text import as_bytes
from tfcompat.core.third_party import import_quietly
from tfcompat.formats import contents, paths, slices
from tfcompat.formats.contents import Entry, Item
from tfcompat.formats.encoding import crc32c, raw_bytes
from tfcompat.formats.slices import Extents

VERSION = 1
MAGIC = b"tfcompat-orbax "
SUFFIX = ".orbax"
_CHUNK_BYTES = 32 << 20
# Zarr has no name for these, so their bytes are stored.
_STORED_AS_BYTES = (dtypes.uint4, dtypes.int2, dtypes.uint2, dtypes.float4_e2m1fn)


def is_store(path: str) -> bool:
    return path.endswith(SUFFIX) and os.path.isfile(os.path.join(path, "_METADATA"))


def can_write() -> bool:
    """Orbax saves host arrays on a cluster's first process only, and skips them in silence on the others."""
    jax = import_quietly("jax")
    return not jax.distributed.is_initialized() or jax.process_index() == 0


def write(prefix: str, items: Sequence[Item]) -> list[str]:
    """Saves beside the old checkpoint, then swaps. Returns the folder."""
    tree: dict[str, np.ndarray] = {}
    listed: dict[str, Any] = {}
    for name, entry in contents.organize(items).items():
        pieces = []
        for extents, array in _joined(entry).items():
            stored = _storable(array, entry.dtype)
            if stored.size:
                tree[_key(name, entry.shape, extents)] = stored
            pieces.append({"extents": extents, "crc32c": crc32c(raw_bytes(stored))})
        listed[name] = {"dtype": entry.dtype.name, "shape": entry.shape, "pieces": pieces}
    stamp = os.urandom(8).hex()
    staged = _staged_folder(prefix, stamp)
    try:
        if tree:
            _save_tree(os.path.abspath(staged), tree)
        else:
            os.mkdir(staged)
        body = json.dumps({"stamp": stamp, "tensors": listed}).encode()
        paths.write_atomically(f"{prefix}.index", b"%s%d %08x\n%s" % (MAGIC, VERSION, crc32c(body), body))
    except Exception:
        paths.remove(staged)
        raise
    # From here on readers find the staged folder by its stamp, until it has its lasting name.
    if os.path.lexists(prefix + SUFFIX):
        os.rename(prefix + SUFFIX, paths.temporary_name(prefix + SUFFIX))
    os.rename(staged, prefix + SUFFIX)
    return [prefix + SUFFIX]


def _staged_folder(prefix: str, stamp: str) -> str:
    return f"{prefix}{SUFFIX}.tempstate{stamp}"


def _joined(entry: Entry) -> dict[Extents, np.ndarray]:
    """The tensor in one piece if its slices cover it, so that the tree has one array for each variable."""
    boxes = {extents: slices.resolve(extents, entry.shape) for extents in entry.pieces}
    if sum(map(slices.volume, boxes.values())) < math.prod(entry.shape):
        return {extents: contents.host_array(item, entry.dtype) for extents, item in entry.pieces.items()}
    everything = slices.whole(entry.shape)
    if len(boxes) == 1:
        return {everything: contents.host_array(next(iter(entry.pieces.values())), entry.dtype)}
    joined = np.empty(entry.shape, entry.dtype.numpy)
    for extents, item in entry.pieces.items():
        joined[slices.index_within(boxes[extents], everything)] = contents.host_array(item, entry.dtype)
    return {everything: joined}


def _storable(array: np.ndarray, dtype: dtypes.DType) -> np.ndarray:
    """Strings become one vector of bytes: their lengths as 64-bit integers, then their contents."""
    if dtype is dtypes.string:
        strings = [as_bytes(value) for value in array.flat]
        return np.frombuffer(np.array(list(map(len, strings)), "<i8").tobytes() + b"".join(strings), np.uint8)
    array = np.asarray(array, order="C")
    return array.view(np.uint8) if dtype in _STORED_AS_BYTES else array


def _key(name: str, shape: slices.Shape, extents: Extents) -> str:
    """The variable's name, quoted only if the store would take it for a different path."""
    if extents != slices.whole(shape):
        name = f"{name}%{slices.format_spec(shape, extents)}"
    elif name.isprintable() and not re.search(r"%|(^|/)(\.{0,2}|\.zarray)(/|$)", name):
        return name
    else:
        name = f"{name}%"
    return urllib.parse.quote(slices.encode_name(name), safe="")


@contextlib.contextmanager
def _quiet_orbax() -> Iterator[None]:
    """Orbax logs some twenty lines for a save, which programs that run under absl would print."""
    from absl.logging import get_absl_logger

    def is_wanted(record: Any) -> bool:
        return f"{os.sep}orbax{os.sep}" not in record.pathname

    # Finding no root handler, absl would set one up: that doubles log lines and voids the program's `basicConfig`.
    stand_in = logging.NullHandler()
    logging.root.addHandler(stand_in)
    get_absl_logger().addFilter(is_wanted)
    try:
        yield
    finally:
        get_absl_logger().removeFilter(is_wanted)
        logging.root.removeHandler(stand_in)


def _save_tree(folder: str, tree: dict[str, np.ndarray]) -> None:
    with _quiet_orbax():
        ocp = import_quietly("orbax.checkpoint")
        alone = ocp.options.MultiprocessingOptions(primary_host=0, active_processes={0})
        arrays = ocp.type_handlers.NumpyHandler(deepcopy_host_arrays=False)
        handler = ocp.PyTreeCheckpointHandler(
            use_compression=False,
            multiprocessing_options=alone,
            type_handler_registry=ocp.type_handlers.create_type_handler_registry((np.ndarray, arrays)),
        )
        chunking = {key: ocp.SaveArgs(chunk_byte_size=_CHUNK_BYTES) for key in tree}
        try:
            with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
                checkpointer.save(folder, args=ocp.args.PyTreeSave(tree, save_args=chunking))
        except Exception as error:
            paths.remove(f"{folder}.orbax-checkpoint-tmp")
            if isinstance(error, OSError):
                raise
            is_full = re.search("RESOURCE_EXHAUSTED|No space|too large|quota", str(error))
            kind = errors.ResourceExhaustedError if is_full else errors.UnknownError
            raise kind(None, None, f"Orbax could not write {folder}: {error}") from error


class _Reading:
    """Fills an array on TensorStore's threads, a chunk of rows at a time, so that little memory is needed beside it."""

    def __init__(self, stored: Any, array: np.ndarray, target: Any) -> None:
        self._array = array
        parts: list[Any] = [...]
        if array.ndim:
            rows = stored.chunk_layout.read_chunk.shape[0]
            parts = [slice(start, min(start + rows, len(array))) for start in range(0, len(array), rows)]
        self._copies = (target[part].write(stored[part]) for part in parts)
        self._pending = next(self._copies, None)

    def finish(self) -> np.ndarray:
        while self._pending is not None:
            oldest, self._pending = self._pending, next(self._copies, None)
            oldest.result()
        return self._array


class OrbaxReader(contents.Reader):
    """Reads arrays one by one with TensorStore, as Orbax's format guide describes."""

    format = "orbax"

    def __init__(self, prefix: str) -> None:
        path = f"{prefix}.index"
        head, _, body = paths.read_bytes(path).partition(b"\n")
        try:
            version, crc = head.removeprefix(MAGIC).split(b" ")
            if b"%08x" % crc32c(body) != crc:
                raise ValueError("Checksum does not match")
            if version != b"%d" % VERSION:
                raise ValueError(f"it has version {version!r} of the format; a newer tfcompat may read it")
            index = json.loads(body)
            super().__init__(prefix, {name: _entry(listed) for name, listed in index["tensors"].items()})
            staged = _staged_folder(prefix, bytes.fromhex(index["stamp"]).hex())
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise paths.data_loss(path, str(error)) from None
        self.folder = os.path.abspath(staged if os.path.isdir(staged) else prefix + SUFFIX)
        self._size: int | None = None
        self._store: Any = None
        self._started: dict[tuple[str, Extents], _Reading] = {}

    def expect(self, name: str) -> None:
        pieces = self.entries[name].pieces
        if len(pieces) == 1 and (piece := (name, next(iter(pieces)))) not in self._started:
            with contextlib.suppress(ValueError, TypeError, IndexError, errors.OpError):  # `load` reports it in turn
                self._started[piece] = self._start_reading(*piece)

    def stored_bytes(self, name: str) -> int:
        if self._size is None:
            if not os.path.isdir(self.folder):
                message = f"{self.folder} is missing: it holds the values of {self.prefix}. Copy it with the index."
                raise errors.NotFoundError(None, None, message)
            files = [os.path.join(folder, file) for folder, _, names in os.walk(self.folder) for file in names]
            self._size = sum(map(os.path.getsize, files))
        return self._size

    def load(self, name: str, extents: Extents) -> np.ndarray:
        entry = self.entries[name]
        shape = slices.lengths(slices.resolve(extents, entry.shape))
        try:
            stored = (self._started.pop((name, extents), None) or self._start_reading(name, extents)).finish()
            if crc32c(raw_bytes(stored)) != entry.pieces[extents]:
                raise ValueError("Checksum does not match")
            if entry.dtype is not dtypes.string:
                return stored.view(entry.dtype.numpy).reshape(shape)
            lengths = stored[: 8 * math.prod(shape)].view("<i8")
            return contents.split_strings(stored[lengths.nbytes :].tobytes(), lengths.tolist()).reshape(shape)
        except (ValueError, TypeError, IndexError) as error:
            raise paths.data_loss(self.folder, f"{str(error).partition(' [')[0]} (reading {name})") from None

    def _start_reading(self, name: str, extents: Extents) -> _Reading:
        import tensorstore

        key, limit = _key(name, self.entries[name].shape, extents), self.stored_bytes(name)
        if self._store is None:
            base = {"driver": "file", "path": self.folder + os.sep}
            self._store = tensorstore.KvStore.open({"driver": "ocdbt", "base": base}).result()
        stored: Any = tensorstore.open(
            {"driver": "zarr"}, kvstore=self._store / f"{key}/", open=True, read=True
        ).result()
        if max(stored.size, math.prod(stored.chunk_layout.read_chunk.shape or ())) > limit:
            raise ValueError("an array is larger than the files that hold it")
        array = contents.aligned_empty(stored.shape, dtypes.as_dtype(stored.dtype.numpy_dtype))
        return _Reading(stored, array, tensorstore.array(array, copy=False, write=True))


def _entry(listed: dict[str, Any]) -> Entry:
    entry = contents.stored_entry(dtypes.BY_NAME[listed["dtype"]].as_datatype_enum, map(int, listed["shape"]))
    for piece in listed["pieces"]:
        extents = tuple((int(start), int(length)) for start, length in piece["extents"])
        slices.resolve(extents, entry.shape)
        entry.pieces[extents] = piece["crc32c"]
    return entry
