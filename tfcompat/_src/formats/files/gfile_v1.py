"""The file functions under TensorFlow 1's argument names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfcompat._src.formats.files import gfile

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path


def file_exists(filename: Path) -> bool:
    return gfile.exists(filename)


def is_directory(dirname: Path) -> bool:
    return gfile.isdir(dirname)


def stat(filename: Path) -> gfile.FileStatistics:
    return gfile.stat(filename)


def delete_file(filename: Path) -> None:
    gfile.remove(filename)


def delete_recursively(dirname: Path) -> None:
    gfile.rmtree(dirname)


def create_dir(dirname: Path) -> None:
    gfile.mkdir(dirname)


def recursive_create_dir(dirname: Path) -> None:
    gfile.makedirs(dirname)


def list_directory(dirname: Path) -> list[str]:
    return gfile.listdir(dirname)


def walk(top: Path, in_order: bool = True) -> Iterator[gfile.Listing]:
    return gfile.walk(top, in_order)


def get_matching_files(filename: Path) -> list[str]:
    return gfile.glob(filename)


def copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    gfile.copy(oldpath, newpath, overwrite)


def rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    gfile.rename(oldname, newname, overwrite)
