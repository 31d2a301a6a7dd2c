"""Users' paths, local or remote, operating system errors as TensorFlow's, and replacing a file in one step."""

import contextlib
import errno
import functools
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any, Literal, cast

from tfcompat._src.formats.files import remote, remote_streams
from tfcompat._src.process import exit_and_fork
from tfcompat._src.types import errors

Path = str | bytes | os.PathLike[str]
SCHEMES = ("", "file", "ram", *remote.BACKENDS)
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


def is_remote(path: Path) -> bool:
    return remote.is_url(os.fsdecode(path))


def local(path: Path) -> str:
    """Like `located`, for work that needs a disk."""
    if remote.is_url(found := located(path)):
        raise errors.UnimplementedError(None, None, f"This needs a local path, not '{found}'. Copy it to a local disk.")
    return found


def located(path: Path) -> str:
    """A local path, or the URL of a remote one. `ram://` is a private folder that goes when the process ends."""
    text = as_text(path)
    match = _SCHEME.match(text)
    if match is None:
        return text
    if match[1] not in SCHEMES:
        message = f"File system scheme '{match[1]}' not implemented (file: '{text}'). Copy it to a local disk."
        raise errors.UnimplementedError(None, None, message)
    if match[1] in remote.BACKENDS:
        return text
    rest = text[match.end() :]
    if match[1] == "file":
        return rest
    inside = _ram_folder() + os.path.normpath(f"/{rest.lstrip('/')}")
    os.makedirs(os.path.dirname(inside), exist_ok=True)
    return inside + "/" * rest.endswith("/")


def canonical(path: str) -> str:
    """One spelling for all that name the same file."""
    return remote.normalized(path) if remote.is_url(path) else os.path.realpath(path)


def exists(path: str) -> bool:
    return remote.status(path) is not None if remote.is_url(path) else os.path.exists(path)


def is_file(path: str) -> bool:
    if remote.is_url(path):
        return (found := remote.status(path)) is not None and not found.is_folder
    return os.path.isfile(path)


def is_folder(path: str) -> bool:
    if remote.is_url(path):
        return (found := remote.status(path)) is not None and found.is_folder
    return os.path.isdir(path)


def size(path: str) -> int:
    return remote.existing(path).size if remote.is_url(path) else os.path.getsize(path)


def names_in(folder: str) -> list[str]:
    """What a folder holds. Nothing if it is no folder."""
    if remote.is_url(folder):
        return list(remote.children(folder))
    return os.listdir(folder or ".") if os.path.isdir(folder or ".") else []


def open_file(path: Path, mode: Literal["rb", "wb", "ab"], buffer_bytes: int = -1) -> IO[bytes]:
    """Opens a local or remote file. What is written to a remote one is stored by `flush` and `close`."""
    if not remote.is_url(found := located(path)):
        return open(found, mode, buffer_bytes)
    if mode == "rb":
        return io.BufferedReader(remote_streams.Download(found), max(buffer_bytes, io.DEFAULT_BUFFER_SIZE))
    return cast(IO[bytes], remote_streams.Upload(found, append=mode == "ab"))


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
    if remote.is_url(path):
        (remote.remove_folder if is_folder(path) else remote.remove_file)(path)
    elif os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)


def flush(*paths: str) -> None:
    """Waits until files, or the names in folders, are on the disk. A store has done so before it answers."""
    for path in paths:
        if remote.is_url(path):
            continue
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
    if remote.is_url(target := located(path)):
        with os_errors(path), tempfile.NamedTemporaryFile(prefix="tfcompat-upload-") as draft:
            yield draft
            draft.flush()
            remote.upload(draft.name, target)
        return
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
    with os_errors(path), open_file(path, "rb") as file:
        return file.read()
