"""Object stores, through fsspec. A store replaces one object in one step, and cannot append, rename or lock.

Only calls that take a name literally are used: fsspec's `rm`, `cp`, `get` and `put` read `[` and `*` as a pattern.
"""

from __future__ import annotations

import contextlib
import os
import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfcompat._src.process import shutdown
from tfcompat._src.types import errors

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

BACKENDS = {"gs": "gcsfs", "s3": "s3fs", "memory": "fsspec"}
_STARTS = tuple(f"{scheme}://" for scheme in BACKENDS)
_ONE_REQUEST_BYTES = 8 << 20
# What tells a reader that the files beside it are whole, innermost first.
_MARKERS = (".index", "checkpoint", "saved_model.pb", "saved_model.pbtxt")


class Status(NamedTuple):
    size: int
    is_folder: bool
    version: str  # changes when the object is replaced


def is_url(path: str) -> bool:
    return path.startswith(_STARTS)


def bucket_of(path: str) -> str | None:
    """`s3://bucket` for a path in it, and None for a local path."""
    return "/".join(path.split("/", 3)[:3]) if is_url(path) else None


def normalized(url: str) -> str:
    """Without the `//`, `.`, `..` and last `/` that a store would take for part of a name."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.lstrip("/").partition("/")
    return f"{scheme}://{bucket}{posixpath.normpath('/' + key.lstrip('/')).rstrip('/')}"


@contextlib.contextmanager
def _store(url: str) -> Iterator[tuple[AbstractFileSystem, str]]:
    """The file system and its name for `url`. Whatever the backend raises becomes TensorFlow's error."""
    import fsspec

    scheme = url.partition("://")[0]
    try:
        fsspec.get_filesystem_class(scheme)
    except ImportError as error:
        message = f"File system scheme '{scheme}' not implemented (file: '{url}'). Run: pip install {BACKENDS[scheme]}"
        raise errors.UnimplementedError(None, None, message) from error
    try:
        system = fsspec.filesystem(scheme, use_listings_cache=False)  # other processes write there too
        if system.async_impl:
            shutdown.keep_loop_working(system.loop)
        yield system, normalized(url)
    except errors.OpError:
        raise
    except FileNotFoundError:
        raise errors.NotFoundError(None, None, f"{url}; No such file or directory") from None
    except PermissionError as error:
        raise errors.PermissionDeniedError(None, None, f"{url}; {error}") from error
    except Exception as error:  # each backend has its own for credentials and the network
        raise errors.UnknownError(None, None, f"{url}; {type(error).__name__}: {error}") from error


def status(url: str) -> Status | None:
    """None only if the store says that nothing is there. One that cannot be reached must not pass for empty."""
    with contextlib.suppress(errors.NotFoundError), _store(url) as (system, name):
        found = system.info(name)
        return Status(found["size"], found["type"] == "directory", str(found))
    return None


def existing(url: str) -> Status:
    if (found := status(url)) is None:
        raise errors.NotFoundError(None, None, f"{url}; No such file or directory")
    return found


def existing_file(url: str) -> Status:
    if (found := existing(url)).is_folder:
        raise errors.FailedPreconditionError(None, None, f"{url}; Is a directory")
    return found


def modified_nanoseconds(url: str) -> int:
    with _store(url) as (system, name):
        return int(system.modified(name).timestamp() * 1e6) * 1000


def children(url: str) -> dict[str, bool]:
    """The names in a folder, each with whether it is a folder. Empty if there is no such folder."""
    with contextlib.suppress(errors.NotFoundError), _store(url) as (system, name):
        own = name.partition("://")[2]
        listed = [(each["name"].strip("/"), each["type"] == "directory") for each in system.ls(name, detail=True)]
        return {path.rpartition("/")[2]: is_folder for path, is_folder in listed if path != own}
    return {}


def files_below(url: str) -> list[str]:
    """The files at any depth, relative to `url`."""
    found = []
    for name, is_folder in children(url).items():
        found += [f"{name}/{each}" for each in files_below(f"{url}/{name}")] if is_folder else [name]
    return found


def markers_last(names: list[str]) -> list[str]:
    """The order in which to publish files, so that none is seen before those that it stands for."""
    return sorted(names, key=lambda name: [name.endswith(marker) for marker in reversed(_MARKERS)])


def make_folders(url: str) -> None:
    """Marks a folder and its parents as TensorFlow does, with an empty object named `folder/`. It makes no bucket."""
    if (found := status(url)) is not None:
        if not found.is_folder:
            raise errors.FailedPreconditionError(None, None, f"{url} is not a directory")
        return
    with _store(url) as (system, name):
        if name.startswith("memory://"):
            system.makedirs(name, exist_ok=True)
        elif name == bucket_of(name):
            raise errors.NotFoundError(None, None, f"The bucket {name} does not exist.")
        else:
            make_folders(posixpath.dirname(name))
            system.pipe_file(f"{name}/", b"")


def read(url: str, start: int | None = None, end: int | None = None) -> bytes:
    with _store(url) as (system, name):
        return bytes(system.cat_file(name, start=start, end=end))


def write(url: str, data: bytes) -> None:
    with _store(url) as (system, name):
        system.pipe_file(name, data)


def upload(source: str, url: str) -> None:
    with _store(url) as (system, name):
        if os.path.getsize(source) > _ONE_REQUEST_BYTES:
            system.put_file(source, name)
        else:
            with open(source, "rb") as file:
                system.pipe_file(name, file.read())


def copy(source: str, target: str) -> None:
    """Copies an object within one store, without fetching it."""
    with _store(target) as (system, name):
        system.cp_file(normalized(source), name)


def remove_file(url: str) -> None:
    """Removes an object, if it is there."""
    with contextlib.suppress(errors.NotFoundError), _store(url) as (system, name):
        system.rm_file(name)


def remove_folder(url: str) -> None:
    """Removes all that is below `url`, markers first. A bucket itself stays."""
    listed = children(url)
    for child in reversed(markers_last(list(listed))):
        (remove_folder if listed[child] else remove_file)(f"{url}/{child}")
    with contextlib.suppress(errors.NotFoundError), _store(url) as (system, name):
        if name.startswith("memory://"):
            system.rmdir(name)
        elif name != bucket_of(name):
            system.rm_file(f"{name}/")
