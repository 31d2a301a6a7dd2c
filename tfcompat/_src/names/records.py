"""Reads the `.txt` files of this folder, which hold facts about real TensorFlow."""

import functools
from pathlib import Path


@functools.cache
def read(file_name: str) -> dict[str, list[str]]:
    """The words of each line, by its first word."""
    lines = Path(__file__).with_name(file_name).read_text(encoding="utf-8").splitlines()
    return {first: rest for first, *rest in (line.split() for line in lines if not line.startswith("#"))}
