"""Files that a reader keeps open, so that it can finish though they are replaced or deleted."""

import os
import weakref
from collections.abc import Callable

import numpy as np

from tfcompat._src.formats.files import paths, remote, remote_streams

_BLOCKS_KEPT = 16


class HeldFile:
    """An open file that threads and forked processes can read at once. It closes when it is collected."""

    def __init__(self, path: str, folder_descriptor: int | None = None) -> None:
        self.path = path
        with paths.os_errors(path):
            self._descriptor = os.open(path, os.O_RDONLY, dir_fd=folder_descriptor)
            weakref.finalize(self, os.close, self._descriptor).atexit = False  # exit handlers may still read
            self._status = os.fstat(self._descriptor)
        self.size = self._status.st_size

    def __reduce__(self) -> tuple[Callable[[str], "HeldFile"], tuple[str]]:
        return hold, (self.path,)  # a descriptor means nothing in another process

    def is_at(self, path: str) -> bool:
        """Whether `path` names this very file now."""
        try:
            return os.path.samestat(self._status, os.stat(path))
        except OSError:
            return False

    def read(self, offset: int, size: int) -> bytes:
        """Gives fewer bytes only at the end of the file."""
        parts = []
        try:
            while size > 0 and (part := os.pread(self._descriptor, size, offset)):
                parts.append(part)
                offset, size = offset + len(part), size - len(part)
        except OSError as error:
            raise paths.translated(error, self.path) from None
        return b"".join(parts)

    def fill(self, buffer: np.ndarray, offset: int) -> None:
        """Fills a vector of bytes. Raises ValueError if the file is too short."""
        try:
            while (count := os.preadv(self._descriptor, [buffer.data], offset)) < buffer.size:
                if not count:
                    raise ValueError("the file ends early")
                buffer, offset = buffer[count:], offset + count
        except OSError as error:
            raise paths.translated(error, self.path) from None


class _HeldObject(HeldFile):
    """A store keeps no deleted object for its readers: they get an error, and never another version's bytes."""

    def __init__(self, path: str) -> None:
        self.path, self._object = path, remote_streams.StoredObject(path, _BLOCKS_KEPT)
        self.size = self._object.status.size

    def is_at(self, path: str) -> bool:
        return remote.status(path) == self._object.status

    def read(self, offset: int, size: int) -> bytes:
        return self._object.read(offset, size)

    def fill(self, buffer: np.ndarray, offset: int) -> None:
        if len(data := self.read(offset, buffer.size)) < buffer.size:
            raise ValueError("the file ends early")
        buffer[:] = np.frombuffer(data, np.uint8)


def hold(path: str) -> HeldFile:
    """Opens a local or remote file."""
    return _HeldObject(path) if remote.is_url(path) else HeldFile(path)
