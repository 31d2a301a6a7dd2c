"""Users' paths as local ones, operating system errors as TensorFlow's, and replacing a file in one step."""

import contextlib
import errno
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from tfcompat._src.process import exit_and_fork
from tfcompat._src.types import errors

Path = str | bytes | os.PathLike[str]
SCHEMES = ("", "file", "ram")
ORBAX_SUFFIX = ".orbax"
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9.]*)://")
_ERRORS: dict[int | None, Any] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    **dict.fromkeys((errno.EPERM, errno.EACCES, errno.EROFS), errors.PermissionDeniedError),
    **dict.fromkeys((errno.ENOTEMPTY, errno.EISDIR, errno.ENOTDIR, errno.EBUSY), errors.FailedPreconditionError),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.EFBIG), errors.ResourceExhaustedError),
    **dict.fromkeys((errno.EINVAL, errno.ENAMETOOLONG), errors.InvalidArgumentError),
}


def as_text(path: Path) -> str:
    """A path given as text, bytes or a path object, as text."""
    return os.fsdecode(path)


def has_scheme(path: str) -> bool:
    return _SCHEME.match(path) is not None


@functools.cache
def _ram_folder() -> str:
    folder = tempfile.mkdtemp(prefix="tfcompat-ram-")
    exit_and_fork.at_own_exit(lambda: remove(folder))
    return folder


def local(path: Path) -> str:
    """Where a path is on this machine. `ram://` is a private folder that goes when the process ends."""
    text = as_text(path)
    match = _SCHEME.match(text)
    if match is None:
        return text
    if match[1] not in SCHEMES:
        message = f"File system scheme '{match[1]}' not implemented (file: '{text}'). Copy it to a local disk."
        raise errors.UnimplementedError(None, None, message)
    rest = text[match.end() :]
    if match[1] == "file":
        return rest
    inside = _ram_folder() + os.path.normpath(f"/{rest.lstrip('/')}")
    os.makedirs(os.path.dirname(inside), exist_ok=True)
    return inside + "/" * rest.endswith("/")


def respell(found: str, like: Path) -> str:
    """A local path under the scheme that `like` was written with."""
    text = as_text(like)
    if text.startswith("ram://"):
        return "ram://" + os.path.relpath(found, _ram_folder())
    return f"file://{found}" if text.startswith("file://") else found


def is_orbax_folder(path: str) -> bool:
    """Whether it is the folder with a checkpoint's values, which programs take for a file."""
    return path.endswith(ORBAX_SUFFIX) and os.path.isfile(os.path.join(path, "_METADATA"))


def translated(error: OSError, path: Path) -> errors.OpError:
    kind = _ERRORS.get(error.errno, errors.UnknownError)
    return kind(None, None, f"{as_text(path)}; {error.strerror or error}")


@contextlib.contextmanager
def os_errors(path: Path) -> Iterator[None]:
    """Raises an `OSError` of the block as the matching TensorFlow error, naming `path`."""
    try:
        yield
    except OSError as error:
        raise translated(error, path) from None
    except ValueError:
        if "\0" not in as_text(path):
            raise
        raise errors.NotFoundError(None, None, f"{as_text(path)!r}; a file's name cannot hold a zero byte") from None


def data_loss(path: str, why: str) -> errors.DataLossError:
    return errors.DataLossError(None, None, f"{path} is truncated or corrupt: {why}")


def temporary_name(path: str) -> str:
    """A fresh name beside `path`."""
    return f"{path}.tempstate{os.urandom(8).hex()}"


def remove(path: str) -> None:
    """Removes a file or a folder, if it is there."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)


def flush(*paths: str) -> None:
    """Waits until files, or the names in folders, are on the disk."""
    for path in paths:
        descriptor = os.open(path or ".", os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF):  # it cannot be asked
                raise
        finally:
            os.close(descriptor)


def flush_all(path: str) -> None:
    """Flushes a file, or a folder with all that it holds."""
    for folder, folders, files in os.walk(path, topdown=False):
        flush(*(os.path.join(folder, name) for name in files + folders))
    flush(path)


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A file to write that takes the place of `path` only once the block has succeeded."""
    target = local(path)
    temporary = temporary_name(target)
    with os_errors(path):
        try:
            with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
            if os.path.exists(target):
                flush(temporary)
            os.replace(temporary, target)
        finally:
            remove(temporary)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def read_bytes(path: Path) -> bytes:
    with os_errors(path), open(local(path), "rb") as file:
        return file.read()
