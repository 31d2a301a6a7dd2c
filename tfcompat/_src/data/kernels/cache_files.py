"""The files of a cached dataset. The cache is complete while both its index and its data are there.

The data is a TFRecord file: a stamp with the number of components, then each component as a TensorProto. The index
holds a stamp and the size of the data. Version 1 was the data alone, under another name.
"""

import contextlib
import itertools
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tfcompat._src.data.kernels.cursors import Element, Run
from tfcompat._src.data.kernels.source import require_fit
from tfcompat._src.formats import records
from tfcompat._src.formats.files import gfile, paths, staging
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_INDEX_FAMILY = b"tfcompat dataset cache "
_INDEX_STAMP = _INDEX_FAMILY + b"2, bytes: %d\n"
_DATA_STAMP = b"tfcompat dataset cache 1, components: "
_TENSORFLOW_KEY = re.compile(r" *(\d+)_ *(\d+)")
_writers_lock = threading.RLock()
_writers: weakref.WeakValueDictionary[str, "CacheWriter"] = weakref.WeakValueDictionary()


class CacheFiles:
    """The cache under `prefix`, for elements of these types and shapes."""

    def __init__(self, prefix: str, types: Sequence[DType], shapes: Sequence[Dims]) -> None:
        self.prefix, self.types, self._shapes = paths.located(prefix), types, shapes
        self.index, self.data = f"{self.prefix}.index", f"{self.prefix}.data-00000-of-00001"
        self._version_1 = f"{self.prefix}.cache-records"

    def _is_indexed(self) -> bool:
        return paths.exists(self.index) and (paths.exists(self.data) or not self._stamp().startswith(_INDEX_FAMILY))

    def _stamp(self) -> bytes:
        with paths.os_errors(self.index), paths.open_file(self.index, "rb") as file:
            return file.read(100)

    def exist(self) -> bool:
        return self._is_indexed() or paths.exists(self._version_1)

    def publish(self, data: str) -> None:
        """Makes the file `data` the cache. It moves last, so that a crash leaves no half."""
        with paths.os_errors(self.prefix):
            size = paths.size(data)
            paths.write_atomically(self.index, _INDEX_STAMP % size)
            gfile.rename(data, self.data, overwrite=True)

    def read(self, first: int) -> Iterator[Element]:
        """The elements from number `first` on."""
        if not self._is_indexed() and paths.exists(self._version_1):
            with contextlib.suppress(errors.OpError):  # the folder is read-only, or another process was quicker
                self.publish(self._version_1)
            if paths.exists(self._version_1):
                return self._read_records(self._version_1, first)
        if not (stamp := self._stamp()).startswith(_INDEX_FAMILY):
            return self._read_tensorflows(first)
        with paths.os_errors(self.data):
            if stamp != _INDEX_STAMP % paths.size(self.data):
                raise paths.data_loss(self.data, f"it does not fit {self.index}, or is of a later version")
        return self._read_records(self.data, first)

    def _require_fit(self, types: Sequence[DType], shapes: Sequence[Dims]) -> None:
        try:
            require_fit(self.types, self._shapes, types, shapes)
        except errors.InvalidArgumentError as error:
            raise self._of_another_dataset(error.message) from None

    def _of_another_dataset(self, why: str) -> errors.OpError:
        return invalid(f"{why} The cache is of another dataset: delete {self.index} and {self.prefix}.data-*.")

    def _read_records(self, path: str, first: int) -> Iterator[Element]:
        from tfcompat._src.protos import messages
        from tfcompat._src.types.tensor_proto import (
            from_proto,  # these are slow to import, and every program loads this file
        )

        reader, parse = records.RecordReader(path), messages.TensorProto.FromString
        if not (stamp := next(reader, b"")).startswith(_DATA_STAMP):
            raise paths.data_loss(path, "it is not the cache of a dataset")
        groups = itertools.islice(zip(*[reader] * int(stamp.removeprefix(_DATA_STAMP))), first, None)
        if (group := next(groups, None)) is None:
            return iter(())
        protos = list(map(parse, group))
        self._require_fit([dtypes.as_dtype(each.dtype) for each in protos], [from_proto(each).shape for each in protos])
        return ([from_proto(parse(record)) for record in each] for each in itertools.chain([group], groups))

    def _read_tensorflows(self, first: int) -> Iterator[Element]:
        """TensorFlow's cache is a checkpoint, with a key for each component of each element."""
        from tfcompat._src.formats.checkpoint import checkpoints

        reader = checkpoints.open_reader(self.prefix)
        keys: dict[int, dict[int, str]] = {}
        for name in reader.entries:
            if not (found := _TENSORFLOW_KEY.fullmatch(name)):
                raise invalid(f"{self.prefix} is a checkpoint, not the cache of a dataset. Cache under another name.")
            keys.setdefault(int(found[1]), {})[int(found[2])] = name
        groups = [[name for _, name in sorted(names.items())] for _, names in sorted(keys.items())]
        if groups:
            entries = [reader.entries[name] for name in groups[0]]
            self._require_fit([each.dtype for each in entries], [each.shape for each in entries])
        return ([reader.read(name) for name in names] for names in groups[first:])

    def writer(self, run: Run, count: int, partial: str | None) -> "CacheWriter":
        """A writer that has the first `count` elements, from the file that `CacheWriter.keep` named `partial`."""
        if dtypes.variant in self.types:
            message = "Sparse, ragged and nested elements can be cached in memory, but not in a file."
            raise errors.UnimplementedError(None, None, message)
        key = paths.canonical(self.prefix)
        with _writers_lock:
            run.check()
            if (other := _writers.get(key)) and other.run.cancelled:  # only a thread that is winding down holds it
                other.abandon()
            writer = _writers[key] = CacheWriter(self, run)
        if count:
            writer.resume(count, partial)
        return writer


def _partial_file(prefix: str, token: str) -> str:
    return f"{prefix}.data-{token}.partial"


def _partial_files(prefix: str) -> list[str]:
    folder, name = os.path.split(prefix)
    own = [each for each in paths.names_in(folder) if each.startswith(f"{name}.data-") and each.endswith(".partial")]
    return [os.path.join(folder, each) for each in own]


def _clean_up(unlock: Callable[[], None], unwanted: list[str], owner: int) -> None:
    if os.getpid() == owner:  # not in a forked child
        for path in unwanted:
            paths.remove(path)
        unlock()


class CacheWriter:
    """Writes one pass, and holds the cache's lock until it finishes or is dropped."""

    def __init__(self, files: CacheFiles, run: Run) -> None:
        import filelock

        from tfcompat._src.types.tensor_proto import to_proto

        self._to_proto = to_proto
        self.run, self._files, self._token = run, files, os.urandom(8).hex()
        self._path, lock_path = _partial_file(files.prefix, self._token), f"{staging.lockable(files.prefix)}_0.lockfile"
        lock = filelock.FileLock(lock_path, thread_local=False)
        with paths.os_errors(lock_path):
            os.stat(os.path.dirname(lock_path) or ".")  # the lock would make a missing folder
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                raise errors.AlreadyExistsError(
                    None,
                    None,
                    "There appears to be a concurrent caching iterator running - cache lockfile already exists "
                    f"({lock_path!r}). Finish or drop the other iterator, or give each dataset a prefix of its own.",
                ) from None
        self._unwanted, self._busy = [self._path, lock_path], threading.RLock()
        self._release = weakref.finalize(self, _clean_up, lock.release, self._unwanted, os.getpid())
        self._records = records.TFRecordWriter(self._path)
        self._records.write(b"%b%d" % (_DATA_STAMP, len(files.types)))

    def resume(self, count: int, partial: str | None) -> None:
        """Copies what an earlier writer had. If that is gone, this pass writes no cache."""
        path, wanted, copied = _partial_file(self._files.prefix, str(partial)), count * len(self._files.types), 0
        with contextlib.suppress(errors.NotFoundError, errors.DataLossError):
            for record in itertools.islice(records.RecordReader(path), 1, wanted + 1):
                self._records.write(record)
                copied += 1
        if copied < wanted:
            self.abandon()

    def write(self, element: Element) -> None:
        if self._release.alive:
            try:
                for part, dtype in zip(element, self._files.types):
                    self._records.write(self._to_proto(np.asarray(part), dtype).SerializeToString())
            except BaseException:
                self.abandon()  # the file lacks an element
                raise

    def keep(self) -> str | None:
        """Leaves what has been written on the disk, for a saved position, and gives its name."""
        if not self._release.alive:
            return None
        self._records.flush()
        self._unwanted[:] = [path for path in self._unwanted if path != self._path]
        return self._token

    def finish(self) -> None:
        with self._busy:
            if self._release.alive:
                self._records.close()
                self._files.publish(self._path)
                self._unwanted[:0] = _partial_files(self._files.prefix)
                self._release()

    def abandon(self) -> None:
        with self._busy:
            with contextlib.suppress(errors.OpError):
                self._records.close()  # a remote file would otherwise appear after its removal
            self._release()
