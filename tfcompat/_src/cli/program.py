"""A program's own source files: its entry files, and the modules that those import from beside them."""

import ast
import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfcompat._src.cli import source_scan
from tfcompat._src.cli.source_scan import Scan

_MOST_FILES = 300


class Source(NamedTuple):
    """One file, or one cell of a notebook."""

    path: Path
    tree: ast.Module
    scan: Scan


def parse(path: Path, text: str | bytes, aliases: dict[str, str] | None = None) -> Source | None:
    """None if it cannot be parsed: Python itself will say so, if the program gets that far."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old code is full of escapes such as "\d"
            tree = ast.parse(text)
        return Source(path, tree, source_scan.scan_tree(tree, aliases))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def module_files(dotted: str, folders: Iterable[Path]) -> Iterator[Path]:
    """The source files that importing `dotted` from the first of `folders` that has it would run."""
    parts = [part for part in dotted.split(".") if part.isidentifier()]
    for folder in folders:
        found = False
        for part in parts:
            for file in (folder / part / "__init__.py", folder / f"{part}.py"):
                if os.path.isfile(file):
                    found = True
                    yield file
                    break
            folder /= part
        if found:
            return


def imported_files(file: Path, scan: Scan, folders: list[Path]) -> Iterator[Path]:
    """The files in `folders` that a file imports. What it adds to `sys.path` joins `folders`."""
    for added in scan.added_paths:
        guesses = (Path(added), Path(added.lstrip("/")), file.parent / added.lstrip("/"))
        folders += [guess for guess in dict.fromkeys(guesses) if guess not in folders]
    for name in scan.imports:
        level = len(name) - len(name.lstrip("."))
        if name.partition(".")[0] not in ("tensorflow", "tfcompat"):
            yield from module_files(name, [file.parent.joinpath(*[".."] * (level - 1))] if level else folders)


def search_folders(first: Path) -> list[Path]:
    """Where a program's own modules may be. Many programs add the working folder to `sys.path` themselves."""
    return [first, *map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))), Path()]


class Program:
    """What is known of a program before it runs. Its files are read when they are first asked for."""

    def __init__(
        self, entry_files: list[Path], folders: list[Path], arguments: Sequence[str] = (), cells: Sequence[Source] = ()
    ) -> None:
        self.entry_files, self.folders, self.arguments, self._cells = entry_files, list(folders), arguments, cells

    @functools.cached_property
    def sources(self) -> list[Source]:
        found = [*self._cells, *filter(None, map(self._read, self.entry_files))]
        seen = {file.resolve() for file in self.entry_files}
        for source in found:
            for file in imported_files(source.path, source.scan, self.folders):
                if file.resolve() not in seen and len(seen) < _MOST_FILES and not _is_installed(file):
                    seen.add(file.resolve())
                    found += filter(None, [self._read(file)])
        return found

    @functools.cached_property
    def imports(self) -> set[str]:
        return {name for source in self.sources for name in source.scan.imports}

    def _read(self, file: Path) -> Source | None:
        try:
            return parse(file, file.read_bytes())
        except OSError:
            return None


@functools.cache
def _holds_distributions(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _is_installed(file: Path) -> bool:
    """A folder of libraries may be on PYTHONPATH. They serve many versions, and say nothing about the program."""
    return any(map(_holds_distributions, file.absolute().parents))
