"""Tells a TensorFlow 1 program from a TensorFlow 2 one by the names that it uses."""

import collections
import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tfcompat._src.cli import source_scan
from tfcompat._src.cli.source_scan import Scan, Use
from tfcompat._src.names import reference

VERSIONS = {1: "1.15", 2: "2.21"}

_DECISIVE_LEAD = 5  # the launcher reads no more files once one dialect is this many names ahead
_MOST_FILES = 300
# Without one of these, a placeholder can only work where graph mode is the default.
_ENTERS_GRAPH_MODE = frozenset(
    "disable_v2_behavior disable_eager_execution Graph wrap_function function estimator keras get_default_graph".split()
)
# TensorFlow 2 gets these from Keras, or had them until 2.15, so the record of its names leaves them out.
_IN_BOTH = ("estimator", "initializers", "keras", "losses", "metrics")


class Choice(NamedTuple):
    tf: int
    reason: str


@functools.cache
def _only_in(name: str) -> tuple[int, str] | None:
    """The one version that has `tf.<name>`, and the part of the name that says so."""
    parts = name.split(".")
    if parts[0] in _IN_BOTH:
        return None
    for end in range(1, len(parts) + 1):
        prefix = ".".join(parts[:end])
        in_1, in_2 = reference.has("tf1", prefix), reference.has("v2", prefix)
        if in_1 != in_2:
            return 1 if in_1 else 2, prefix
    return None


class Evidence:
    """What the uses seen so far say about the dialect."""

    def __init__(self) -> None:
        self._votes: dict[int, dict[str, str]] = {1: {}, 2: {}}  # by dialect: name, and where it was first seen
        self._placeholder: str | None = None
        self._enters_graph_mode = False

    def add(self, file: str, uses: Iterable[Use]) -> None:
        for use in uses:
            name = source_scan.tensorflow_name(use.name)
            if name is None:
                continue
            self._enters_graph_mode |= not _ENTERS_GRAPH_MODE.isdisjoint(name.split("."))
            if use.guarded:
                continue
            if name == "compat.v1.placeholder":
                self._placeholder = self._placeholder or f"{file}:{use.line}"
            elif found := _only_in(name):
                self._votes[found[0]].setdefault(found[1], f"{file}:{use.line}")

    @property
    def lead(self) -> int:
        """How many more names speak for TensorFlow 1 than for 2."""
        return len(self._votes[1]) - len(self._votes[2])

    def choice(self) -> Choice:
        tf = 1 if self.lead > 0 else 2
        for name, place in self._votes[tf].items():
            return Choice(tf, f"tf.{name} at {place}")
        if self._placeholder and not self._enters_graph_mode:
            return Choice(1, f"a placeholder outside any graph at {self._placeholder}")
        return Choice(2, "no name that only TensorFlow 1 has")


def of_files(uses: dict[Path, list[Use]]) -> dict[Path, int]:
    """The dialect of each file in a code base. One that fits both follows the nearest folder that does not."""
    evidence: dict[Path, Evidence] = collections.defaultdict(Evidence)
    places = {file: [file.absolute(), *file.absolute().parents] for file in uses}
    for file, found in uses.items():
        distinct = {use._replace(line=0) for use in found}
        for place in places[file]:
            evidence[place].add(file.name, distinct)
    return {
        file: next((evidence[place] for place in around if evidence[place].lead), evidence[around[-1]]).choice().tf
        for file, around in places.items()
    }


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


def choose(entry_files: list[Path], folders: list[Path]) -> Choice:
    """The dialect of a program, from its entry files and the modules that they import from `folders`."""
    evidence, folders = Evidence(), list(folders)
    files, seen = list(entry_files), {file.resolve() for file in entry_files}
    for file in files:
        try:
            scan = source_scan.scan(file.read_bytes())
        except (OSError, SyntaxError):
            continue  # Python itself will say so, if the program gets that far
        evidence.add(file.name, scan.uses)
        if abs(evidence.lead) >= _DECISIVE_LEAD:
            break
        for found in imported_files(file, scan, folders):
            if found.resolve() not in seen and len(files) < _MOST_FILES:
                seen.add(found.resolve())
                files.append(found)
    return evidence.choice()
