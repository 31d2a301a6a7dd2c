"""Finds and reads the Python files and notebooks of a code base."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tfcompat._src.cli import program
from tfcompat._src.cli.program import Source
from tfcompat._src.cli.python2 import detection

MAX_BYTES = 64 << 20
_SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")
_MAGIC_LINE = re.compile(r"^([ \t]*)(?:[\w, ]+=\s*)?[%!].*$|^([ \t]*)\??[\w.]+\?+$", re.MULTILINE)


class Unreadable(Exception):
    """A file cannot be checked; the message says why."""


def walk(folder: Path) -> Iterator[Path]:
    """The files under a folder, leaving out hidden folders and installed packages."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in _SKIPPED_FOLDERS or Path(parent, name, "pyvenv.cfg").exists())
        )
        yield from (Path(parent, name) for name in sorted(files))


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Unreadable("it is not a regular file")
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(f"it is larger than {MAX_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror) from None


def _why_unparsed(text: str | bytes) -> str:
    try:
        detection.parse_or_raise(text)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}" if error.lineno else error.msg
    return detection.TOO_DEEP  # for the scanner


def read_script(path: Path) -> Source:
    text = _read(path)
    if source := program.parse(path, text):
        return source
    raise Unreadable(_why_unparsed(text))


def code_cells(path: Path) -> list[tuple[int, str]]:
    """The number and text of each code cell of a notebook."""
    try:
        notebook = json.loads(_read(path))
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        return [
            (number, "".join(cell.get("source", cell.get("input", ""))))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("it is not a Jupyter notebook") from None


def _without_magics(source: str) -> str:
    return _MAGIC_LINE.sub(r"\1\2pass", source)


def parse_cell(path: Path, text: str, aliases: dict[str, str] | None) -> Source | None:
    """Magics go only if the cell does not parse, since a line of plain Python can start with the operator %."""
    return program.parse(path, text, aliases) or program.parse(path, _without_magics(text), aliases)


def read_notebook(path: Path) -> Iterator[tuple[int, Source | Unreadable]]:
    """Each code cell's number and its source. A cell sees the imports of those before it."""
    aliases: dict[str, str] = {}
    for number, text in code_cells(path):
        if text.startswith("%%") and not text.startswith(_PYTHON_CELL_MAGICS):
            continue
        if cell := parse_cell(path, text, aliases):
            aliases = cell.scan.aliases
            yield number, cell
        else:
            yield number, Unreadable(f"cell {number}, {_why_unparsed(_without_magics(text))}")
