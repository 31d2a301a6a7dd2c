"""TensorBoard's event files: TFRecord files of `Event` messages."""

from __future__ import annotations

import itertools
import os
import socket
import threading
import time
from typing import TYPE_CHECKING, Self

from tfcompat._src.formats import records
from tfcompat._src.formats.files import gfile, paths, remote, staging
from tfcompat._src.protos import messages
from tfcompat._src.types import errors

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path


def _claimed(path: str) -> bool:
    """Makes an empty file, unless there is one."""
    if remote.is_url(path):
        with staging.locked(path):
            if is_free := not paths.exists(path):
                remote.write(path, b"")
        return is_free
    try:
        with paths.os_errors(path):
            os.close(os.open(paths.local(path), os.O_CREAT | os.O_EXCL, 0o666))
    except errors.AlreadyExistsError:
        return False
    return True


class EventWriter:
    """Appends events to a new file in `logdir`. Several threads may share it."""

    def __init__(self, logdir: Path, filename_suffix: str = "") -> None:
        gfile.makedirs(logdir)
        now = time.time()
        stem = gfile.join(logdir, f"events.out.tfevents.{int(now):010d}.{socket.gethostname()}")
        # Writers made in the same second must not share a file.
        for attempt in itertools.count():
            self.path = f"{stem}.{attempt}{filename_suffix}" if attempt else stem + filename_suffix
            if _claimed(self.path):
                break
        self._lock = threading.Lock()
        self._records = records.TFRecordWriter(self.path)
        self.write(messages.Event(wall_time=now, file_version="brain.Event:2"))
        self.flush()

    def write(self, event: messages.Event) -> None:
        """Appends an `Event`, or one that is serialized already."""
        with self._lock:
            self._records.write(event if isinstance(event, bytes) else event.SerializeToString())

    def flush(self) -> None:
        with self._lock:
            self._records.flush()

    def close(self) -> None:
        with self._lock:
            self._records.close()


class EventsWriter:
    """Writes events to a new file whose name starts with `file_prefix`."""

    def __init__(self, file_prefix: Path) -> None:
        self._path = f"{paths.as_text(file_prefix)}.out.tfevents.{int(time.time()):010d}.{socket.gethostname()}"
        self._records: records.TFRecordWriter | None = None

    def _opened(self) -> records.TFRecordWriter:
        if self._records is None:
            self._records = records.TFRecordWriter(self._path)
            self.WriteEvent(messages.Event(wall_time=time.time(), file_version="brain.Event:2"))
        return self._records

    def InitWithSuffix(self, suffix: Path) -> None:
        self._path += paths.as_text(suffix)
        self._opened()

    def FileName(self) -> bytes:
        self._opened()
        return self._path.encode()

    def WriteEvent(self, event: messages.Event) -> None:
        self._opened().write(event.SerializeToString())

    def Flush(self) -> None:
        self._opened().flush()

    def Close(self) -> None:
        self._opened().close()


class _EventIterator:
    def __init__(self, path: Path) -> None:
        self._records = records.RecordReader(path)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> messages.Event:
        return messages.Event.FromString(next(self._records))


def summary_iterator(path: Path) -> _EventIterator:
    """The events in a file. After the end, it goes on with those written since."""
    return _EventIterator(path)
