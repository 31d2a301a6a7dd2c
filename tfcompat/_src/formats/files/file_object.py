"""`tf.io.gfile.GFile`: a file that opens on first use, with separate positions for reading and writing."""

import io
from typing import IO, Any, Self

from tfcompat._src.formats.files import paths, remote_streams
from tfcompat._src.types import errors
from tfcompat._src.util import text


class FileIO:
    """A file in mode r, w, a, r+, w+ or a+, with b for bytes. Line ends are never translated."""

    def __init__(self, name: Any, mode: str, encoding: str = "utf-8") -> None:
        self._reading: IO[bytes] | None = None
        self._writing: Any = None
        self._name, self._mode, self._encoding = name, mode, encoding
        self._binary = "b" in mode
        self._access = mode.replace("b", "")
        if self._access not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError(None, None, "mode is not 'r' or 'w' or 'a' or 'r+' or 'w+' or 'a+'")

    @property
    def name(self) -> Any:
        return self._name

    @property
    def mode(self) -> str:
        return self._mode

    def _reader(self) -> IO[bytes]:
        if self._reading is None:
            if self._access in ("w", "a"):
                raise errors.PermissionDeniedError(None, None, f"File isn't open for reading: {self._name}")
            with paths.os_errors(self._name):
                self._reading = paths.open_file(self._name, "rb")
        return self._reading

    def _writer(self) -> Any:
        if self._writing is None:
            if self._access == "r":
                raise errors.PermissionDeniedError(None, None, f"File isn't open for writing: {self._name}")
            with paths.os_errors(self._name):
                self._writing = paths.open_file(self._name, "ab" if "a" in self._access else "wb")
            if paths.is_remote(self._name):
                remote_streams.before_exit(self, "flush")
        return self._writing

    def _decoded(self, data: bytes) -> Any:
        return data if self._binary else data.decode(self._encoding)

    def size(self) -> int:
        with paths.os_errors(self._name), paths.open_file(self._name, "rb") as file:
            return file.seek(0, io.SEEK_END)

    def write(self, file_content: str | bytes) -> None:
        data = file_content if isinstance(file_content, memoryview) else text.as_bytes(file_content, self._encoding)
        try:
            self._writer().write(data)
        except OSError as error:
            raise paths.translated(error, self._name) from None

    def read(self, n: int = -1) -> Any:
        reader = self._reader()
        if n < -1:
            raise errors.InvalidArgumentError(None, None, f"Can't read a negative number of bytes: {n}")
        return self._decoded(reader.read(n))

    def readline(self) -> Any:
        """The next line with its newline and, as in TensorFlow, without carriage returns."""
        return self._decoded(self._reader().readline().replace(b"\r", b""))

    def readlines(self) -> list[Any]:
        return list(self)

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> None:
        reader = self._reader()
        target = position if offset is None else offset
        if target is None or (offset is not None and position is not None):
            raise TypeError("seek() takes exactly one of offset and position")
        if whence not in (0, 1, 2):
            raise errors.InvalidArgumentError(None, None, f"Invalid whence argument: {whence}. Use 0, 1 or 2.")
        target += self.size() if whence == 2 else reader.tell() * whence
        if target < 0:
            raise errors.InvalidArgumentError(None, None, f"Seeking to a negative position: {target}")
        reader.seek(target)

    def tell(self) -> int:
        return (self._writer() if self._access in ("w", "a") else self._reader()).tell()

    def seekable(self) -> bool:
        return True

    def flush(self) -> None:
        if self._writing is not None:
            with paths.os_errors(self._name):
                self._writing.flush()

    def close(self) -> None:
        files, self._reading, self._writing = (self._reading, self._writing), None, None
        for file in files:
            if file is not None:
                with paths.os_errors(self._name):
                    file.close()

    def __del__(self) -> None:
        for file in (self._reading, self._writing):
            if file is not None:
                file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__


class GFile(FileIO):
    """`FileIO` that reads by default."""

    def __init__(self, name: Any, mode: str = "r") -> None:
        super().__init__(name, mode)
