"""Python 2's files and pickles: a file of either mode holds text or bytes, and newlines are left alone."""

import io
import pickle
from collections.abc import Iterable
from typing import IO

from tfcompat._src.cli.python2.text import Bytes, as_bytes


class OldFile:
    """To libraries it is a binary file, but that it takes text too, and that its lines are text."""

    is_text = False  # opened without "b"

    def write(self, data: str | bytes) -> int:
        return super().write(as_bytes(data))  # type: ignore[misc]

    def __next__(self) -> str:
        return str(Bytes(super().__next__()))  # type: ignore[misc]


class _Reader(OldFile, io.BufferedReader):  # type: ignore[misc]
    pass


class _Writer(OldFile, io.BufferedWriter):  # type: ignore[misc]
    pass


class _Updater(OldFile, io.BufferedRandom):  # type: ignore[misc]
    pass


class _UnbufferedWriter(OldFile, io.FileIO):  # type: ignore[misc]
    pass


class StringIO(OldFile, io.BytesIO):  # type: ignore[misc]
    is_text = True

    def __init__(self, start: str | bytes = b"") -> None:
        super().__init__(as_bytes(start))  # type: ignore[arg-type]


def open_file(name: str, mode: str = "r", buffering: int = -1, **options: str) -> object:
    """Python 2's `open`."""
    if options or "U" in mode:
        return open(name, "r" if "U" in mode else mode, buffering, **options)  # type: ignore[call-overload]
    access = mode.replace("t", "").replace("b", "")
    file: OldFile
    if buffering in (0, 1) and access in ("w", "a"):
        file = _UnbufferedWriter(name, access)
    else:
        file = (_Updater if "+" in access else _Reader if access == "r" else _Writer)(io.FileIO(name, access))
    file.is_text = "b" not in mode
    return file


def load(file: IO[bytes], **options: str | Iterable[bytes]) -> object:
    """A pickle's old strings are text if all of them are UTF-8. Otherwise they hold bytes, as NumPy's arrays do."""
    if not options and file.seekable():
        start = file.tell()
        try:
            return pickle.load(file, encoding="utf-8")
        except ValueError:
            file.seek(start)
    return pickle.load(file, **{"encoding": "latin-1"} | options)  # type: ignore[arg-type]


def loads(data: str | bytes, **options: str | Iterable[bytes]) -> object:
    return load(StringIO(data), **options)  # type: ignore[arg-type]
