"""`tf.io.read_file` and its kin."""

from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.util.text import path_to_str


def read_file(filename: Any, name: str | None = None) -> Any:
    return raw.ReadFile(path_to_str(filename), name=name)


def write_file(filename: Any, contents: Any, name: str | None = None) -> Any:
    """Writes a string to a file, making its folder if need be."""
    return raw.WriteFile(path_to_str(filename), contents, name=name)


def matching_files(pattern: Any, name: str | None = None) -> Any:
    return raw.MatchingFiles(path_to_str(pattern), name=name)
