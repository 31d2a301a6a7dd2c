"""A program's own source files: its entry files, and the modules that those import from beside them."""

import ast
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfcompat._src.cli import source_scan
from tfcompat._src.cli.python2 import detection
from tfcompat._src.cli.source_scan import Scan
from tfcompat._src.process.own_code import is_installed

_MOST_FILES = 300


class Source(NamedTuple):
    """One file, or one cell of a notebook."""

    path: Path
    tree: ast.Module
    scan: Scan
    is_python_2: bool  # Python 3 refuses it


def parse(path: Path, text: str | bytes, aliases: dict[str, str] | None = None) -> Source | None:
    """None if it cannot be parsed: Python itself will say so, if the program gets that far."""
    as_3 = detection.parse_as_3(text)
    if not (tree := as_3 or detection.parse_as_2(text if isinstance(text, bytes) else text.encode())):
        return None
    try:
        return Source(path, tree, source_scan.scan_tree(tree, aliases), as_3 is None)
    except RecursionError:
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
            found = list(module_files(name, [file.parent.joinpath(*[".."] * (level - 1))] if level else folders))
            is_in_package = os.path.isfile(file.with_name("__init__.py"))  # where Python 2 looks beside the file too
            yield from found or (module_files(name, [file.parent]) if is_in_package and not level else ())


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
                if file.resolve() not in seen and len(seen) < _MOST_FILES and not is_installed(file):
                    seen.add(file.resolve())
                    found += filter(None, [self._read(file)])
        return found

    @functools.cached_property
    def sources_of_any_version(self) -> list[Source]:
        """The sources but for those that are imported only under a test of TensorFlow's version."""
        if not any(source.scan.versioned for source in self.sources):
            return self.sources
        by_path = {source.path.resolve(): source for source in self.sources[len(self._cells) :]}
        found = [*self._cells, *(by_path.pop(file.resolve()) for file in self.entry_files if file.resolve() in by_path)]
        for source in found:
            always = Scan(imports=[name for name in source.scan.imports if name not in source.scan.versioned])
            files = imported_files(source.path, always, self.folders)
            found += [by_path.pop(file.resolve()) for file in files if file.resolve() in by_path]
        return found

    @functools.cached_property
    def imports(self) -> set[str]:
        return {name for source in self.sources for name in source.scan.imports}

    @functools.cached_property
    def python_2_file(self) -> Path | None:
        """A file that only Python 2 parses, and that is imported whatever happens. One behind a test shows nothing."""
        by_path = {source.path.resolve(): source for source in self.sources}
        if not any(source.is_python_2 for source in self.sources):
            return None
        reached = [by_path.pop(file.resolve()) for file in self.entry_files if file.resolve() in by_path]
        for source in reached:
            if source.is_python_2:
                return source.path
            imports = [each for each in source.tree.body if isinstance(each, (ast.Import, ast.ImportFrom))]
            files = imported_files(source.path, source_scan.scan_tree(ast.Module(list(imports), [])), self.folders)
            reached += [by_path.pop(file.resolve()) for file in files if file.resolve() in by_path]
        return None

    def _read(self, file: Path) -> Source | None:
        try:
            return parse(file, file.read_bytes())
        except OSError:
            return None
