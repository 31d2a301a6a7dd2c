"""Objects in a store as open files: read in blocks, and written by way of a local file."""

import contextlib
import functools
import io
import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import IO, TYPE_CHECKING

from tfcompat._src.formats.files import remote
from tfcompat._src.process import exit_and_fork
from tfcompat._src.types import errors

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

BLOCK_BYTES = 8 << 20
_COMPARED_BYTES = 256


class StoredObject:
    """One version of an object, of which the latest `blocks_kept` blocks stay in memory."""

    def __init__(self, url: str, blocks_kept: int) -> None:
        self.url, self.status = url, remote.existing_file(url)
        self._block = functools.lru_cache(blocks_kept)(functools.partial(_fetch, url, self.status))

    def read(self, offset: int, size: int) -> bytes:
        """Gives fewer bytes only at the end. Raises AbortedError if it needs a block that has been replaced."""
        parts, end = [], min(offset + size, self.status.size)
        while offset < end:
            number, start = divmod(offset, BLOCK_BYTES)
            parts.append(self._block(number)[start : start + end - offset])
            offset = (number + 1) * BLOCK_BYTES
        return b"".join(parts)


def _fetch(url: str, status: remote.Status, number: int) -> bytes:
    try:
        return remote.read(url, number * BLOCK_BYTES, min((number + 1) * BLOCK_BYTES, status.size))
    finally:
        if remote.existing(url) != status:
            raise errors.AbortedError(None, None, f"{url} was replaced while it was read. Read it again.")


class Download(io.RawIOBase):
    """Reads an object. It follows one that is replaced by a longer copy of itself, as an event file is."""

    def __init__(self, url: str) -> None:
        self._object, self._position = StoredObject(url, 1), 0
        self._last_seen = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._object.status.size)[whence]
        return self._position

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._next(BLOCK_BYTES), b""))

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._next(len(view))
        view[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        try:
            data = self._object.read(self._position, size)
        except errors.AbortedError:
            if not self._follow():
                raise
            return self._next(size)
        if not data and size and self._follow():
            return self._next(size)
        self._position += len(data)
        if data:
            self._last_seen = self._position, data[-_COMPARED_BYTES:]
        return data

    def _follow(self) -> bool:
        """Goes over to the present version, if that has grown and still holds the last bytes that were read."""
        url, (end, seen) = self._object.url, self._last_seen
        try:
            present = StoredObject(url, 1)
        except errors.NotFoundError:
            return False
        if present.status.size <= self._object.status.size or present.read(end - len(seen), len(seen)) != seen:
            return False
        self._object = present
        return True


def download(url: str, target: IO[bytes]) -> None:
    with Download(url) as source:
        shutil.copyfileobj(source, target, BLOCK_BYTES)


class Upload(io.BufferedIOBase):
    """Collects bytes in a temporary file. Each `flush`, and `close`, replaces the object by all of them."""

    # At exit, modules may be emptied before a writer is dropped.
    _is_finalizing, _getpid, _remove = staticmethod(sys.is_finalizing), staticmethod(os.getpid), staticmethod(os.remove)

    def __init__(self, url: str, append: bool) -> None:
        self._is_sent, self._url, self._process = True, url, os.getpid()
        self._start_draft()
        _uploads.add(self)
        if not append:
            with contextlib.suppress(errors.PermissionDeniedError):  # one may be allowed only to write
                remote.status(url)  # a store that cannot be used is reported before the work, not after it
        elif remote.status(url) is not None:
            download(url, self._file)
        self._is_sent = False

    def _start_draft(self) -> None:
        descriptor, self._draft = tempfile.mkstemp(prefix="tfcompat-upload-")
        self._file = open(descriptor, "w+b")

    def unlink_if_sent(self) -> None:
        """Takes the draft's name away, since Python need not close a file at exit. A later write makes a new one."""
        if self._is_sent and self._draft and not self.closed and self._getpid() == self._process:
            self._remove(self._draft)
            self._draft = ""

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        if not self._draft:
            with self._file as unlinked:
                unlinked.seek(0)
                self._start_draft()
                shutil.copyfileobj(unlinked, self._file)
        count = self._file.write(data)
        self._is_sent = False
        return count

    def tell(self) -> int:
        return self._file.tell()

    def flush(self) -> None:
        if self._is_sent or self._getpid() != self._process:
            return
        if self._is_finalizing():  # fsspec's thread has stopped
            self._process = 0
            raise OSError(f"{self._url} was never closed. Its bytes are in {self._draft}.")
        self._is_sent = True  # first, since another thread may write meanwhile
        try:
            self._file.flush()
            remote.upload(self._draft, self._url)
        except BaseException:
            self._is_sent = False
            raise

    def close(self) -> None:
        if self.closed:
            return
        if not self._is_finalizing() and threading.current_thread().name == "fsspecIO":
            threading.Thread(target=self.close, daemon=False).start()  # the collector's thread cannot wait for itself
            return
        try:
            super().close()
        finally:
            self._file.close()
            if self._draft and self._getpid() == self._process:
                self._remove(self._draft)


_uploads: weakref.WeakSet[Upload] = weakref.WeakSet()
_unfinished: weakref.WeakKeyDictionary[object, str] = weakref.WeakKeyDictionary()


def before_exit(owner: object, method: str) -> None:
    """Has a writer that is still open at exit send its bytes, while the network can still be used."""
    _register_exit_handler()
    _unfinished[owner] = method


@functools.cache
def _register_exit_handler() -> None:
    exit_and_fork.at_exit(_finish_all)


def _finish_all() -> None:
    methods: list[Callable[[], None]] = [getattr(owner, name) for owner, name in _unfinished.items()]
    for method in methods:
        try:
            method()
        except errors.OpError as error:
            print(f"tfcompat: a file that was left open could not be stored: {error}", file=sys.stderr)
    for upload in list(_uploads):
        upload.unlink_if_sent()
