"""`tf.io.gfile` and `tf.gfile`: files and folders, with TensorFlow's errors."""

from __future__ import annotations

import fnmatch
import glob as globbing
import os
import posixpath
import re
import shutil
import stat as stat_bits
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.formats.files import paths, remote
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

    As everywhere in gfile, a path is local, or starts with `file://`, `ram://`, `gs://`, `s3://` or `memory://`.

    >>> tf.io.gfile.exists("nothing-here")
    False
    """
    return paths.exists(paths.located(path))


def isdir(path: Path) -> bool:
    """Whether `path` is a folder or a link to one. False if nothing is there."""
    return paths.is_folder(paths.located(path))


def stat(path: Path) -> FileStatistics:
    """The `length` in bytes, `mtime_nsec` and `is_directory` of a path. NotFoundError if nothing is there."""
    if remote.is_url(url := paths.as_text(path)):
        size, is_folder, _ = remote.existing(url)
        return FileStatistics(size, 0 if is_folder else remote.modified_nanoseconds(url), is_folder)
    with paths.os_errors(path):
        found = os.stat(paths.local(path))
    return FileStatistics(found.st_size, found.st_mtime_ns, stat_bits.S_ISDIR(found.st_mode))


def join(path: Path, *parts: Path) -> str:
    """Joins the parts of a path, with forward slashes if it has a scheme. An absolute part discards those before it."""
    first, rest = paths.as_text(path), map(paths.as_text, parts)
    return posixpath.join(first, *rest) if "://" in first[1:] else os.path.join(first, *rest)


def remove(path: Path) -> None:
    """Deletes a file. An Orbax checkpoint's folder counts as one, since programs delete `PREFIX.*` this way."""
    if remote.is_url(url := paths.as_text(path)):
        remote.existing_file(url)
        return remote.remove_file(url)
    with paths.os_errors(path):
        (shutil.rmtree if paths.is_orbax_folder(paths.local(path)) else os.remove)(paths.local(path))


def rmtree(path: Path) -> None:
    """Deletes a folder with all that it holds, or a single file or link. NotFoundError if nothing is there."""
    if remote.is_url(target := paths.located(path)):
        return (remote.remove_folder if remote.existing(target).is_folder else remote.remove_file)(target)
    with paths.os_errors(path):
        (shutil.rmtree if os.path.isdir(target) and not os.path.islink(target) else os.remove)(target)


def mkdir(path: Path) -> None:
    """Makes one folder, unless it exists. NotFoundError if its parent does not, except in an object store."""
    if paths.is_remote(path):
        makedirs(path)
    elif not isdir(path):
        with paths.os_errors(path):
            os.mkdir(paths.local(path))


def makedirs(path: Path) -> None:
    """Makes a folder and any missing parents. It may exist already, but not as a file.

    >>> tf.io.gfile.makedirs("runs/first")
    >>> tf.io.gfile.listdir("runs")
    ['first']
    """
    if remote.is_url(target := paths.located(path)):
        return remote.make_folders(target)
    if os.path.isfile(target):
        raise errors.FailedPreconditionError(None, None, f"{target} is not a directory")
    with paths.os_errors(path):
        os.makedirs(target or ".", exist_ok=True)


def listdir(path: Path) -> list[str]:
    """The names in a folder, in no set order. NotFoundError if `path` is not a folder."""
    if not isdir(path):
        raise errors.NotFoundError(None, None, f"Could not find directory {paths.as_text(path)}")
    with paths.os_errors(path):
        return paths.names_in(paths.located(path))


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
    known = remote.children(top) if remote.is_url(top) else {}
    for name in names:
        (folders if (known[name] if name in known else isdir(join(top, name))) else files).append(name)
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
    wanted = paths.located(pattern)
    if wanted and "/" not in wanted:
        wanted = f"./{wanted}"
    wanted = re.sub(r"\\(.)|\[\^", lambda match: globbing.escape(match[1]) if match[1] else "[!", wanted)
    if (bucket := remote.bucket_of(wanted)) is not None:
        return sorted(_matches_below(bucket, remote.normalized(wanted).split("/")[3:]))
    return [paths.respell(path, pattern) for path in sorted(globbing.glob(wanted, include_hidden=True))]


def _matches_below(url: str, parts: list[str]) -> list[str]:
    """Lists only the folders in which a part of the pattern has a wildcard."""
    if not parts:
        return [url] if paths.exists(url) else []
    first, *rest = parts
    if globbing.escape(first) == first:
        return _matches_below(f"{url}/{first}", rest)
    found = {f"{url}/{name}": kind for name, kind in remote.children(url).items() if fnmatch.fnmatchcase(name, first)}
    if not rest:
        return list(found)
    return [match for path, is_folder in found.items() if is_folder for match in _matches_below(path, rest)]


def _check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and exists(path):
        raise errors.AlreadyExistsError(None, None, f"file already exists: {paths.as_text(path)}")


def copy(src: Path, dst: Path, overwrite: bool = False) -> None:
    """Copies a file, or the folder of an Orbax checkpoint."""
    _check_free(dst, overwrite)
    source, target = paths.located(src), paths.located(dst)
    if remote.is_url(source) or remote.is_url(target):
        return _copy_remote(source, target)
    if paths.is_orbax_folder(source):
        with paths.os_errors(dst):
            staged = shutil.copytree(source, paths.temporary_name(target))
            paths.remove(target)
            os.rename(staged, target)
        return
    with paths.os_errors(src), open(source, "rb") as reading, paths.os_errors(dst):
        _copy_contents(reading, os.path.realpath(target))


def _is_one_store(source: str, target: str) -> bool:
    return remote.is_url(source) and source.partition("://")[0] == target.partition("://")[0]


def _copy_remote(source: str, target: str) -> None:
    if paths.is_folder(source) or paths.is_folder(target):
        raise errors.FailedPreconditionError(None, None, f"Cannot copy {source} to {target}: one is a directory")
    if not paths.exists(source):
        raise errors.NotFoundError(None, None, f"{source}; No such file or directory")
    if not remote.is_url(source):
        remote.upload(source, target)
    elif not _is_one_store(source, target):
        with paths.open_file(source, "rb") as reading, paths.replacing(target) as writing:
            shutil.copyfileobj(reading, writing)
    elif paths.canonical(source) != paths.canonical(target):
        remote.copy(source, target)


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
    """Moves a file or a folder within one file system. AlreadyExistsError if `dst` exists, unless `overwrite`.

    An object store copies and then deletes. A folder's checkpoint indexes and `saved_model.pb` arrive last.
    """
    _check_free(dst, overwrite)
    source, target = paths.located(src), paths.located(dst)
    if remote.is_url(source) or remote.is_url(target):
        return _rename_remote(source, target)
    with paths.os_errors(src):
        os.replace(source, target)


def _rename_remote(source: str, target: str) -> None:
    if not _is_one_store(source, target):
        message = f"Renaming {source} to {target} not implemented: they are on different file systems. Copy it."
        raise errors.UnimplementedError(None, None, message)
    source, target, is_folder = remote.normalized(source), remote.normalized(target), remote.existing(source).is_folder
    if source == target:
        return
    if not is_folder:
        _copy_remote(source, target)
        return remote.remove_file(source)
    if target.startswith(f"{source}/"):
        raise errors.InvalidArgumentError(None, None, f"Cannot move {source} into itself, as {target}")
    if remote.children(target):
        raise errors.FailedPreconditionError(None, None, f"{target}; Directory not empty")
    for folder, _, _ in walk(source):
        makedirs(target + folder.removeprefix(source))
    for name in remote.markers_last(remote.files_below(source)):
        remote.copy(f"{source}/{name}", f"{target}/{name}")
    remote.remove_folder(source)


def get_registered_schemes() -> list[str]:
    """The schemes that a path may have. "gs" needs the package gcsfs, and "s3" needs s3fs."""
    return list(paths.SCHEMES)


def has_atomic_move(path: Path) -> bool:
    return not remote.is_url(paths.located(path))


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
    with FileIO(filename_a, "rb") as first, FileIO(filename_b, "rb") as second:
        while (block := first.read(1 << 20)) == second.read(1 << 20):
            if not block:
                return True
    return False


def file_crc32(filename: Path, block_size: int = 16 << 20) -> str:
    crc = 0
    with FileIO(filename, "rb") as file:
        while block := file.read(block_size):
            crc = zlib.crc32(block, crc)
    return hex(crc)
