"""Tells a TensorFlow 1 program from a TensorFlow 2 one by the names that it uses."""

import collections
import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tfcompat._src.cli import keras_choice, pins, source_scan
from tfcompat._src.cli.program import Program
from tfcompat._src.cli.source_scan import Use
from tfcompat._src.keras_bridge import installed
from tfcompat._src.names import reference

VERSIONS = {1: "1.15", 2: "2.21"}

_DECISIVE_LEAD = 5  # no more files count once one dialect is this many names ahead
# Without one of these, a placeholder can only work where graph mode is the default.
_ENTERS_GRAPH_MODE = frozenset(
    "disable_v2_behavior disable_eager_execution Graph wrap_function function estimator keras get_default_graph".split()
)
_NEED_EAGER = ("GradientTape", "function", "enable_v2_behavior")  # 1.15 has them, but not for graph mode
_BUILD_MODELS = ("keras.layers", "keras.models")  # standalone Keras does so only in a graph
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
    def has_votes(self) -> bool:
        return any(self._votes.values())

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


def _needs_eager(name: str) -> bool:
    return (source_scan.tensorflow_name(name) or "").removeprefix("compat.v1.").removeprefix(
        "compat.v2."
    ) in _NEED_EAGER


def _from_surroundings(program: Program) -> Choice | None:
    """For a program whose names fit both dialects, such as one that only uses Keras."""
    if not any(name.partition(".")[0] in ("tensorflow", "keras") for name in program.imports):
        return None
    names = {use.name for source in program.sources for use in source.scan.uses}
    needs_graph = any(name.startswith(_BUILD_MODELS) for name in names) and installed.is_standalone()
    if not needs_graph and any(map(_needs_eager, names)):
        return None
    if any(name.partition(".")[0] == "keras" for name in program.imports):
        if (version := installed.keras_version()) and installed.is_standalone():
            return Choice(1, f"Keras {version} is installed")
        if keras_choice.has_plain_keras_only(program) and (sign := keras_choice.sign_of_standalone(program)):
            return Choice(1, f"standalone Keras's {sign}")
    found = sorted(pins.nearest(program.folders[0]), key=lambda pin: pin.package != "tensorflow")
    return Choice(1, found[0].text) if found and found[0].needs_tf_1 else None


def choose(program: Program) -> Choice:
    """The dialect of a program, from the names in its files, or else from what it is set up to run on."""
    evidence = Evidence()
    for source in program.sources_of_any_version:
        evidence.add(source.path.name, source.scan.uses)
        if abs(evidence.lead) >= _DECISIVE_LEAD:
            break
    return (None if evidence.has_votes else _from_surroundings(program)) or evidence.choice()
