"""Checkpoints kept by Orbax: the tree in the folder PREFIX.orbax, and a list of its tensors in PREFIX.index.

The index is a first line with the format's version and a checksum, then JSON. It holds what Orbax does not:
TensorFlow's types, a checksum for each array, and the shapes of string and empty tensors.
"""

import contextlib
import json
import math
import os
import re
import tempfile
import urllib.parse
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.formats.checkpoint import contents, orbax_setting, slices
from tfcompat._src.formats.checkpoint.contents import Entry, Item
from tfcompat._src.formats.checkpoint.slices import Extents
from tfcompat._src.formats.encoding import crc32c, raw_bytes
from tfcompat._src.formats.files import paths
from tfcompat._src.formats.files.held_files import HeldFile
from tfcompat._src.process import library_logging
from tfcompat._src.process.quiet_imports import import_quietly
from tfcompat._src.types import dtypes, errors
from tfcompat._src.util.text import as_bytes

VERSION = 1
MAGIC = b"tfcompat-orbax "
SUFFIX = paths.ORBAX_SUFFIX
_CHUNK_BYTES = 32 << 20
# Zarr has no name for these, so their bytes are stored.
_STORED_AS_BYTES = (dtypes.uint4, dtypes.int2, dtypes.uint2, dtypes.float4_e2m1fn)
_MANIFEST = "manifest.ocdbt"
_FILES_HELD_OPEN = 256

_store_process: int | None = None  # the one in which TensorStore started its threads


def is_index(path: str) -> bool:
    return HeldFile(path).read(0, len(MAGIC)) == MAGIC


def is_in_forked_child() -> bool:
    """TensorStore aborts a process that was forked after its first use."""
    return _store_process not in (None, os.getpid())


def _note_use_of_store() -> None:
    global _store_process
    if is_in_forked_child():
        message = (
            "A forked process cannot use an Orbax tree once its parent has. Start it with multiprocessing's 'spawn' "
            "method, or run `tfcompat convert --to tensorflow`."
        )
        raise errors.FailedPreconditionError(None, None, message)
    _store_process = os.getpid()


def write(prefix: str, items: Sequence[Item]) -> None:
    """Writes the folder and the index under a prefix that nobody reads yet."""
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
    if tree:
        _save_tree(prefix + SUFFIX, tree)
    else:
        os.mkdir(prefix + SUFFIX)
    body = json.dumps({"stamp": stamp, "tensors": listed}).encode()
    paths.write_atomically(f"{prefix}.index", b"%s%d %08x\n%s" % (MAGIC, VERSION, crc32c(body), body))


def publish(staged: str, prefix: str) -> list[str]:
    """Moves a checkpoint to `prefix` so that the index there describes a whole one at every moment."""
    stamp = json.loads(paths.read_bytes(f"{staged}.index").partition(b"\n")[2])["stamp"]
    os.rename(staged + SUFFIX, stamped := _staged_folder(prefix, stamp))
    os.replace(f"{staged}.index", f"{prefix}.index")
    # From here on readers find the folder by its stamp, until it has its lasting name.
    if os.path.lexists(prefix + SUFFIX):
        os.rename(prefix + SUFFIX, paths.temporary_name(prefix + SUFFIX))
    os.rename(stamped, prefix + SUFFIX)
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


def _save_tree(folder: str, tree: dict[str, np.ndarray]) -> None:
    _note_use_of_store()
    ocp, jax = orbax_setting.load_orbax(), import_quietly("jax")
    with library_logging.quiet_orbax(), orbax_setting.plain_path(os.path.dirname(folder)) as parent:
        alone = orbax_setting.alone()
        kinds = ocp.type_handlers
        registry = kinds.create_type_handler_registry(
            (np.ndarray, kinds.NumpyHandler(deepcopy_host_arrays=False)),
            (jax.Array, kinds.get_type_handler(jax.Array)),  # or Orbax warns
        )
        handler = ocp.PyTreeCheckpointHandler(
            use_compression=False,
            multiprocessing_options=alone,
            type_handler_registry=registry,
        )
        chunking = {key: ocp.SaveArgs(chunk_byte_size=_CHUNK_BYTES) for key in tree}
        try:
            with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
                checkpointer.save(
                    os.path.join(parent, os.path.basename(folder)), args=ocp.args.PyTreeSave(tree, save_args=chunking)
                )
        except Exception as error:
            if isinstance(error, OSError | RuntimeError):
                raise
            is_full = re.search("RESOURCE_EXHAUSTED|No space|too large|quota", str(error))
            kind = errors.ResourceExhaustedError if is_full else errors.UnknownError
            raise kind(None, None, f"Orbax could not write {folder}: {error}") from error
    # Orbax finds the parts of a tree by a pattern, and reports success if there are none.
    if not os.path.isfile(os.path.join(folder, _MANIFEST)):
        raise errors.UnknownError(None, None, f"Orbax left {folder} incomplete; save in TensorFlow's format instead.")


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


class _HeldFolder:
    """A tree's files, kept open. TensorStore reads by path, so if they lose theirs, it is given a copy."""

    def __init__(self, path: str) -> None:
        self._files: dict[str, HeldFile] = {}
        self.size = 0
        self._resources = contextlib.ExitStack()
        weakref.finalize(self, self._resources.close)
        top = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for folder, _, names, _ in os.fwalk(dir_fd=top):
                for name in (os.path.normpath(os.path.join(folder, each)) for each in names):
                    with contextlib.suppress(errors.NotFoundError):
                        file = HeldFile(name, top)
                        self.size += file.size
                        if len(self._files) < _FILES_HELD_OPEN:
                            self._files[name] = file
        finally:
            os.close(top)
        self._place = os.path.realpath(path)

    def open_store(self) -> Any:
        import tensorstore

        _note_use_of_store()
        path = self._resources.enter_context(orbax_setting.plain_path(self._place))
        # Under a path with a bracket, earlier versions left the values in the one process's part alone.
        part = "" if os.path.exists(os.path.join(path, _MANIFEST)) else "ocdbt.process_0"
        base = {"driver": "file", "path": os.path.join(path, part, "")}
        return tensorstore.KvStore.open({"driver": "ocdbt", "base": base}).result()

    def release(self) -> None:
        self._files = {}

    def recover(self) -> None:
        """Copies the files to a temporary folder if they are no longer where they were."""
        if all(file.is_at(os.path.join(self._place, name)) for name, file in self._files.items()):
            return
        place = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="tfcompat-"))
        for name, file in self._files.items():
            os.makedirs(os.path.dirname(path := os.path.join(place, name)), exist_ok=True)
            with paths.os_errors(path), open(path, "wb") as copy:
                copy.writelines(file.read(start, _CHUNK_BYTES) for start in range(0, file.size, _CHUNK_BYTES))
        self._place, self._files = place, {}


class OrbaxReader(contents.Reader):
    """Reads arrays one by one with TensorStore, as Orbax's format guide describes."""

    format = "orbax"

    def __init__(self, prefix: str, file: HeldFile) -> None:
        path = file.path
        head, _, body = file.read(0, file.size).partition(b"\n")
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
        self.folder = os.path.abspath(prefix + SUFFIX)
        self._held: _HeldFolder | None = None
        for folder in (staged, self.folder):
            with paths.os_errors(folder), contextlib.suppress(FileNotFoundError, NotADirectoryError):
                self._held = self._held or _HeldFolder(folder)
        self._store: Any = None
        self._started: dict[tuple[str, Extents], _Reading] = {}

    def expect(self, name: str) -> None:
        pieces = self.entries[name].pieces
        if len(pieces) == 1 and (piece := (name, next(iter(pieces)))) not in self._started:
            with contextlib.suppress(ValueError, TypeError, IndexError, errors.OpError):  # `load` reports it in turn
                self._started[piece] = self._start_reading(*piece)

    def release(self) -> None:
        if self._held is not None:
            self._held.release()

    def _files(self) -> _HeldFolder:
        if self._held is None:
            message = f"{self.folder} is missing: it holds the values of {self.prefix}. Copy it with the index."
            raise errors.NotFoundError(None, None, message)
        return self._held

    def stored_bytes(self, name: str) -> int:
        return self._files().size

    def load(self, name: str, extents: Extents) -> np.ndarray:
        try:
            return self._load(name, extents)
        except errors.DataLossError:
            self._files().recover()
        self._store, self._started = None, {}
        return self._load(name, extents)

    def _load(self, name: str, extents: Extents) -> np.ndarray:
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
        if self._store is None or is_in_forked_child():
            self._store = self._files().open_store()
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
