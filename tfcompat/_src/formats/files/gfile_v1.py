"""The file functions under TensorFlow 1's argument names."""

from collections.abc import Iterator
from typing import Any

from tfcompat._src.formats.files import gfile


def file_exists(filename: Any) -> bool:
    return gfile.exists(filename)


def is_directory(dirname: Any) -> bool:
    return gfile.isdir(dirname)


def stat(filename: Any) -> gfile.FileStatistics:
    return gfile.stat(filename)


def delete_file(filename: Any) -> None:
    gfile.remove(filename)


def delete_recursively(dirname: Any) -> None:
    gfile.rmtree(dirname)


def create_dir(dirname: Any) -> None:
    gfile.mkdir(dirname)


def recursive_create_dir(dirname: Any) -> None:
    gfile.makedirs(dirname)


def list_directory(dirname: Any) -> list[str]:
    return gfile.listdir(dirname)


def walk(top: Any, in_order: bool = True) -> Iterator[gfile.Listing]:
    return gfile.walk(top, in_order)


def get_matching_files(filename: Any) -> list[str]:
    return gfile.glob(filename)


def copy(oldpath: Any, newpath: Any, overwrite: bool = False) -> None:
    gfile.copy(oldpath, newpath, overwrite)


def rename(oldname: Any, newname: Any, overwrite: bool = False) -> None:
    gfile.rename(oldname, newname, overwrite)
