"""The file functions under TensorFlow 1's argument names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfcompat._src.formats.files import gfile

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path


def file_exists(filename: Path) -> bool:
    """Whether there is a file or a folder at `filename`. Remote paths raise UnimplementedError."""
    return gfile.exists(filename)


def is_directory(dirname: Path) -> bool:
    """Whether `dirname` is a folder or a link to one. False if nothing is there."""
    return gfile.isdir(dirname)


def stat(filename: Path) -> gfile.FileStatistics:
    """The `length` in bytes, `mtime_nsec` and `is_directory` of a path. NotFoundError if nothing is there."""
    return gfile.stat(filename)


def delete_file(filename: Path) -> None:
    """Deletes a file, or an Orbax checkpoint's folder. NotFoundError if nothing is there."""
    gfile.remove(filename)


def delete_recursively(dirname: Path) -> None:
    """Deletes a folder with all that it holds, or a single file. NotFoundError if nothing is there."""
    gfile.rmtree(dirname)


def create_dir(dirname: Path) -> None:
    """Makes one folder, unless it exists. NotFoundError if its parent does not."""
    gfile.mkdir(dirname)


def recursive_create_dir(dirname: Path) -> None:
    """Makes a folder and any missing parents. It may exist already, but not as a file."""
    gfile.makedirs(dirname)


def list_directory(dirname: Path) -> list[str]:
    """The names in a folder, in no set order. NotFoundError if `dirname` is not a folder."""
    return gfile.listdir(dirname)


def walk(top: Path, in_order: bool = True) -> Iterator[gfile.Listing]:
    """Yields `(folder, subfolder names, file names)` from `top` down; parents come last if not `in_order`."""
    return gfile.walk(top, in_order)


def get_matching_files(filename: Path) -> list[str]:
    """The paths that match a glob pattern, or any of several, sorted within each pattern."""
    return gfile.glob(filename)


def copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    """Copies a file. AlreadyExistsError if `newpath` exists, unless `overwrite`."""
    gfile.copy(oldpath, newpath, overwrite)


def rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    """Moves a file or a folder. AlreadyExistsError if `newname` exists, unless `overwrite`."""
    gfile.rename(oldname, newname, overwrite)
