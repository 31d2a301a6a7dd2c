"""What a project's lists of requirements say about the TensorFlow and the Keras that it was written for."""

import functools
import importlib.metadata
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

_FILES = ("requirements*.txt", "requirements/*.txt", "environment*.y*ml", "setup.py", "setup.cfg", "pyproject.toml")
_INSTRUCTIONS = ("README*", "readme*", "Dockerfile*")
_MOST_LEVELS = 3
_OPERATOR = r"(?:===?|~=|<=?|>=?|!=|=)"
_PIN = re.compile(
    rf"""(?:^|["'\s])(tensorflow(?:[-_](?:cpu|gpu|macos))?|keras)(?:\[[\w,-]*\])?
    ((?:[ ]*,?[ ]*{_OPERATOR}[ ]*\d+(?:\.\d+)*(?:\.\*)?)+)""",
    re.IGNORECASE | re.VERBOSE,
)
_UNPINNED = re.compile(r"tensorflow(?:[-_](?:cpu|gpu|macos))?", re.IGNORECASE)
# The first release of each package that needs TensorFlow 2, and that is Keras 3 or comes with it.
_FIRST_OF_TF_2 = {"tensorflow": "2.0", "keras": "2.3"}
_FIRST_OF_KERAS_3 = {"tensorflow": "2.16", "keras": "3.0"}
_STANDALONE_KERAS = [f"2.{minor}.{patch}" for minor in range(5) for patch in range(10)]


class Pin(NamedTuple):
    package: str  # "tensorflow" or "keras"
    versions: SpecifierSet
    text: str  # with its place

    def _allows(self, first: str, later: bool) -> bool:
        start = tuple(map(int, first.split(".")))
        releases = [(major, minor, patch) for major in range(4) for minor in range(30) for patch in (0, 1, 9)]
        candidates = [".".join(map(str, each)) for each in releases] + [each.version for each in self.versions]
        allowed = self.versions.filter(each.removesuffix(".*") for each in candidates)
        return any((tuple(map(int, f"{each}.0".split(".")[:2])) >= start) == later for each in allowed)

    @property
    def needs_tf_1(self) -> bool:
        return not self._allows(_FIRST_OF_TF_2[self.package], later=True)

    def is_before(self, release: str) -> bool:
        return not self._allows(release, later=True)

    def rules_out_keras(self, releases: str) -> bool:
        """Whether it asks for a standalone Keras, but for none of these releases."""
        allowed = list(self.versions.filter(_STANDALONE_KERAS)) if self.package == "keras" else []
        return bool(allowed) and not any(SpecifierSet(releases).filter(allowed))

    @property
    def keras(self) -> int | None:
        """The only Keras that the pin allows."""
        old, new = (self._allows(_FIRST_OF_KERAS_3[self.package], later) for later in (False, True))
        return None if old == new else 2 if old else 3


def _specifier(operator: str, version: str) -> str:
    if operator in ("=", "===") or (operator == "~=" and "." not in version):  # conda's "=" leaves the rest open
        return f"=={version.removesuffix('.*')}.*"
    return operator + (version if operator in ("==", "!=") else version.removesuffix(".*"))


def _in_file(file: Path) -> Iterator[Pin]:
    try:
        data = file.read_bytes()
    except OSError:
        return
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    yield from _in_text(text, file.name)


def _in_text(text: str, place: str) -> Iterator[Pin]:
    for number, line in enumerate(text.splitlines(), 1):
        if place.endswith(".txt") and _UNPINNED.fullmatch(name := line.partition("#")[0].strip()):
            yield Pin("tensorflow", SpecifierSet(), f"{name} at {place}:{number}")
        for name, limits in _PIN.findall(line.partition("#")[0]):
            parts = re.findall(rf"({_OPERATOR}) *([\d.*]+)", limits)
            versions = SpecifierSet(",".join(_specifier(*part) for part in parts))
            package = "keras" if name.lower() == "keras" else "tensorflow"
            yield Pin(package, versions, f"{name}{limits.strip()} at {place}:{number}")


def nearest(start: Path, patterns: tuple[str, ...] = _FILES) -> list[Pin]:
    """The pins in the nearest folder that names the packages: `start`, or one above it within its repository."""
    start = start.absolute()
    for folder in [start, *start.parents][:_MOST_LEVELS]:
        if pins := [pin for pattern in patterns for file in sorted(folder.glob(pattern)) for pin in _in_file(file)]:
            return pins
        if (folder / ".git").exists():
            break
    return []


def in_instructions(start: Path) -> list[Pin]:
    """The pins that the nearest README or Dockerfile gives, if they agree on a Keras. Prose may name other releases."""
    found = [pin for pin in nearest(start, _INSTRUCTIONS) if pin.versions]
    return found if len({pin.keras for pin in found}) == 1 else []


def are_before(pins: list[Pin], release: str) -> bool:
    """Whether the pins rule out this release and all later ones. TensorFlow's decide: it had its own Keras."""
    deciding = [pin for pin in pins if pin.package == "tensorflow" and pin.versions] or pins
    return any(pin.is_before(release) for pin in deciding)


@functools.cache
def requires_keras_2(library: str) -> bool:
    """Whether the installed distribution of this name requires tf-keras, or a release that has Keras 2."""
    try:
        listed = importlib.metadata.requires(library) or ()
    except importlib.metadata.PackageNotFoundError:
        return False
    text = "\n".join(line.replace("(", "") for line in listed if ";" not in line)  # not those of extras or platforms
    return bool(re.search(r"(?im)^tf[-_]keras\b(?![-_])", text)) or any(
        pin.keras == 2 for pin in _in_text(text, library)
    )
