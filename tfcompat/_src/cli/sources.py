"""Finds and reads the Python files and notebooks of a code base."""

import json
import os
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path

from tfcompat._src.cli import source_scan
from tfcompat._src.cli.source_scan import Scan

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


def _why(error: SyntaxError) -> str:
    python_2 = "Missing parentheses" in error.msg or "multiple exception types" in error.msg
    where = f"line {error.lineno}: " if error.lineno else ""
    return f"{where}{'it is Python 2 code' if python_2 else error.msg}"


def scan_script(path: Path) -> Scan:
    source = _read(path)
    try:
        encoding, _ = tokenize.detect_encoding(iter(source.splitlines(keepends=True)).__next__)
        return source_scan.scan(source.decode(encoding))
    except UnicodeError as error:
        raise Unreadable(f"it is not in its declared encoding ({error})") from None
    except SyntaxError as error:
        raise Unreadable(_why(error)) from None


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


def without_magics(source: str) -> str:
    return _MAGIC_LINE.sub(r"\1\2pass", source)


def _scan_cell(source: str, aliases: dict[str, str]) -> Scan:
    try:
        return source_scan.scan(source, aliases)
    except SyntaxError:  # only then, since a line of plain Python can start with the operator %
        return source_scan.scan(without_magics(source), aliases)


def scan_notebook(path: Path) -> Iterator[tuple[int, Scan | Unreadable]]:
    """Each code cell's number and its scan. A cell sees the imports of those before it."""
    aliases: dict[str, str] = {}
    for number, source in code_cells(path):
        if source.startswith("%%") and not source.startswith(_PYTHON_CELL_MAGICS):
            continue
        try:
            scan = _scan_cell(source, aliases)
        except SyntaxError as error:
            yield number, Unreadable(f"cell {number}, {_why(error)}")
        else:
            aliases = scan.aliases
            yield number, scan
