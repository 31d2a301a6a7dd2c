"""`tf.io.gfile` and `tf.gfile`: files and folders, with TensorFlow's errors."""

from __future__ import annotations

import filecmp
import glob as globbing
import os
import posixpath
import re
import shutil
import stat as stat_bits
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.formats.files import paths
from tfcompat._src.formats.files.file_object import FileIO
from tfcompat._src.types import errors
from tfcompat._src.util import text

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path

Listing = tuple[str, list[str], list[str]]


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: Path) -> bool:
    """Whether there is a file or a folder at `path`.

    As everywhere in gfile, a path is local, `file://` or `ram://`. Others, such as `gs://`, raise UnimplementedError.

    >>> tf.io.gfile.exists("nothing-here")
    False
    """
    return os.path.exists(paths.local(path))


def isdir(path: Path) -> bool:
    """Whether `path` is a folder or a link to one. False if nothing is there."""
    return os.path.isdir(paths.local(path))


def stat(path: Path) -> FileStatistics:
    """The `length` in bytes, `mtime_nsec` and `is_directory` of a path. NotFoundError if nothing is there."""
    with paths.os_errors(path):
        found = os.stat(paths.local(path))
    return FileStatistics(found.st_size, found.st_mtime_ns, stat_bits.S_ISDIR(found.st_mode))


def join(path: Path, *parts: Path) -> str:
    """Joins the parts of a path, with forward slashes if it has a scheme. An absolute part discards those before it."""
    first, rest = paths.as_text(path), map(paths.as_text, parts)
    return posixpath.join(first, *rest) if "://" in first[1:] else os.path.join(first, *rest)


def remove(path: Path) -> None:
    """Deletes a file. An Orbax checkpoint's folder counts as one, since programs delete `PREFIX.*` this way."""
    with paths.os_errors(path):
        (shutil.rmtree if paths.is_orbax_folder(paths.local(path)) else os.remove)(paths.local(path))


def rmtree(path: Path) -> None:
    """Deletes a folder with all that it holds, or a single file or link. NotFoundError if nothing is there."""
    target = paths.local(path)
    with paths.os_errors(path):
        (shutil.rmtree if os.path.isdir(target) and not os.path.islink(target) else os.remove)(target)


def mkdir(path: Path) -> None:
    """Makes one folder, unless it exists. NotFoundError if its parent does not."""
    if not isdir(path):
        with paths.os_errors(path):
            os.mkdir(paths.local(path))


def makedirs(path: Path) -> None:
    """Makes a folder and any missing parents. It may exist already, but not as a file.

    >>> tf.io.gfile.makedirs("runs/first")
    >>> tf.io.gfile.listdir("runs")
    ['first']
    """
    target = paths.local(path)
    if os.path.isfile(target):
        raise errors.FailedPreconditionError(None, None, f"{target} is not a directory")
    with paths.os_errors(path):
        os.makedirs(target or ".", exist_ok=True)


def listdir(path: Path) -> list[str]:
    """The names in a folder, in no set order. NotFoundError if `path` is not a folder."""
    if not isdir(path):
        raise errors.NotFoundError(None, None, f"Could not find directory {paths.as_text(path)}")
    with paths.os_errors(path):
        return os.listdir(paths.local(path))


def walk(top: Path, topdown: bool = True, onerror: Callable[[Exception], Any] | None = None) -> Iterator[Listing]:
    """Yields `(folder, subfolder names, file names)` for `top` and each folder below it, following links.

    A folder that is not found is passed over, after its error has gone to `onerror`.
    """
    top = paths.as_text(top)
    try:
        names = listdir(top)
    except errors.NotFoundError as error:
        if onerror:
            onerror(error)
        return
    folders: list[str] = []
    files: list[str] = []
    for name in names:
        (folders if isdir(join(top, name)) else files).append(name)
    if topdown:
        yield top, folders, files
    for name in folders:
        yield from walk(join(top, name), topdown, onerror)
    if not topdown:
        yield top, folders, files


def glob(pattern: Path | Iterable[Path]) -> list[str]:
    """The paths that match a pattern, or any of several, sorted within each pattern."""
    if not isinstance(pattern, str | bytes | os.PathLike):
        return [path for each in pattern for path in glob(each)]
    wanted = paths.local(pattern)
    if wanted and "/" not in wanted:
        wanted = f"./{wanted}"
    wanted = re.sub(r"\\(.)|\[\^", lambda match: globbing.escape(match[1]) if match[1] else "[!", wanted)
    return [paths.respell(path, pattern) for path in sorted(globbing.glob(wanted, include_hidden=True))]


def _check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and exists(path):
        raise errors.AlreadyExistsError(None, None, f"file already exists: {paths.as_text(path)}")


def copy(src: Path, dst: Path, overwrite: bool = False) -> None:
    """Copies a file, or the folder of an Orbax checkpoint."""
    _check_free(dst, overwrite)
    source, target = paths.local(src), paths.local(dst)
    if paths.is_orbax_folder(source):
        with paths.os_errors(dst):
            staged = shutil.copytree(source, paths.temporary_name(target))
            paths.remove(target)
            os.rename(staged, target)
        return
    with paths.os_errors(src), open(source, "rb") as reading, paths.os_errors(dst):
        _copy_contents(reading, os.path.realpath(target))


def _copy_contents(reading: IO[bytes], target: str) -> None:
    """A new file gets the source's mode, and an old one keeps its own. It is replaced whole where possible."""
    source = os.fstat(reading.fileno())
    old = os.stat(target) if os.path.exists(target) else None
    if old is not None and os.path.samestat(source, old):
        return
    if old is not None and not _can_be_swapped(target, old):
        with open(target, "wb") as writing:
            shutil.copyfileobj(reading, writing)
        return
    with paths.replacing(target, (old or source).st_mode & 0o777) as writing:
        if old is not None:
            os.chmod(writing.name, old.st_mode & 0o777)  # whatever the umask
        shutil.copyfileobj(reading, writing)


def _can_be_swapped(path: str, status: os.stat_result) -> bool:
    """Not a device, a file with another name or owner, or one that may not be written or replaced."""
    is_ours = os.name != "posix" or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
    is_writable = os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)
    return os.path.isfile(path) and status.st_nlink == 1 and is_ours and is_writable


def rename(src: Path, dst: Path, overwrite: bool = False) -> None:
    """Moves a file or a folder within one file system. AlreadyExistsError if `dst` exists, unless `overwrite`."""
    _check_free(dst, overwrite)
    with paths.os_errors(src):
        os.replace(paths.local(src), paths.local(dst))


def get_registered_schemes() -> list[str]:
    """The schemes that a path may have: none, "file" and "ram"."""
    return list(paths.SCHEMES)


def has_atomic_move(path: Path) -> bool:
    paths.local(path)
    return True


def read_file_to_string(filename: Path, binary_mode: bool = False) -> Any:
    data = paths.read_bytes(filename)
    return data if binary_mode else data.decode()


def write_string_to_file(filename: Path, file_content: str | bytes) -> None:
    with FileIO(filename, "w") as file:
        file.write(file_content)


def atomic_write_string_to_file(filename: Path, contents: str | bytes, overwrite: bool = True) -> None:
    _check_free(filename, overwrite)
    paths.write_atomically(filename, text.as_bytes(contents))


def same_content(filename_a: Path, filename_b: Path) -> bool:
    with paths.os_errors(filename_a):
        return filecmp.cmp(paths.local(filename_a), paths.local(filename_b), shallow=False)


def file_crc32(filename: Path, block_size: int = 16 << 20) -> str:
    crc = 0
    with FileIO(filename, "rb") as file:
        while block := file.read(block_size):
            crc = zlib.crc32(block, crc)
    return hex(crc)
