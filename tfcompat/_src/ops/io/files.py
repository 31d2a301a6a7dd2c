"""`tf.io.read_file` and its kin."""

from __future__ import annotations

import os

from tfcompat._src.graph import raw
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.util.text import path_to_str


def read_file(filename: TensorLike | os.PathLike[str], name: str | None = None) -> Tensor:
    """All the bytes of a file, as a scalar string. A missing file raises NotFoundError.

    >>> _ = tf.io.write_file("notes/a.txt", "hello")
    >>> tf.io.read_file("notes/a.txt").numpy()
    b'hello'
    """
    return raw.ReadFile(path_to_str(filename), name=name)


def write_file(
    filename: TensorLike | os.PathLike[str], contents: TensorLike, name: str | None = None
) -> Operation | None:
    """Writes a string to a file, making its folder if need be."""
    return raw.WriteFile(path_to_str(filename), contents, name=name)


def matching_files(pattern: TensorLike | os.PathLike[str], name: str | None = None) -> Tensor:
    """The sorted paths that match a glob pattern, or any of a vector of them. No match gives an empty vector."""
    return raw.MatchingFiles(path_to_str(pattern), name=name)
