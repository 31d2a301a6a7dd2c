"""The record of which dotted name stands for what. The modules in `tables/` fill it.

A path starts at a root: `v2` (TensorFlow 2.21), `v1` (`compat.v1` and the 1.15 dialect), `tf1` (the 1.15 dialect
only), `python`, `core`, `compiler` or `tools` (`tensorflow.python` and so on), `own` (tfcompat's additions), `pickled`
(what only pickles name). In a `to` list, `tf` is short for both `v2` and `v1`.
"""

import collections
import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

ROOTS = ("v2", "v1", "tf1", "python", "core", "compiler", "tools", "own", "pickled")  # a pickle takes the first fit


class Target(NamedTuple):
    """Where a public name's value lives."""

    module: str
    attribute: str
    is_switch: bool = False


class Fallback(NamedTuple):
    """A module that answers for the names a namespace lacks: by `getattr`, or by its function `lookup`."""

    module: str
    lookup: str | None


NAMES: dict[str, dict[str, Target]] = collections.defaultdict(dict)
CHILDREN: dict[str, set[str]] = collections.defaultdict(set)
FALLBACKS: dict[str, list[Fallback]] = collections.defaultdict(list)
INCLUDES: dict[str, list[str]] = collections.defaultdict(list)
CONFLICTS: list[str] = []
EXPORTS: dict[str, list[tuple[dict[str, Target], list[str]]]] = collections.defaultdict(list)  # by module
AFTER_LOADING: list[Callable[[], None]] = []


def _paths(to: str) -> list[str]:
    """Expands a `to` list, and makes each namespace in it exist."""
    paths = []
    for path in to.split():
        root, dot, rest = path.partition(".")
        if root != "tf" and root not in ROOTS:
            raise ValueError(f"{path!r} must start with tf or one of {ROOTS}.")
        paths += [f"v2{dot}{rest}", f"v1{dot}{rest}"] if root == "tf" else [path]
    for path in paths:
        while "." in path:
            path, _, child = path.rpartition(".")
            CHILDREN[path].add(child)
    return paths


def _qualified(module: str, foreign: bool) -> str:
    return module if foreign else f"tfcompat._src.{module}"


def _record(module: str, names: str, to: str, is_switch: bool = False) -> None:
    targets = {}
    for name in names.split():
        public, _, ours = name.partition("=")
        targets[public] = Target(module, ours or public, is_switch)
    paths = _paths(to)
    EXPORTS[module].append((targets, paths))
    for path in paths:
        known = NAMES[path]
        for name in known.keys() & targets.keys():
            if known[name] != targets[name]:
                CONFLICTS.append(f"{path}.{name} is both {known[name][:2]} and {targets[name][:2]}")
        known.update(targets)


def export(module: str, names: str, to: str, foreign: bool = False) -> None:
    """Publishes `names` (`name` or `public=ours`, where `ours` may be dotted) of a module in each namespace of `to`.

    The module is under `tfcompat._src` unless `foreign`, and is imported when one of the names is first used.
    """
    _record(_qualified(module, foreign), names, to)


def export_switch(names: str, to: str) -> None:
    """Publishes switches of `types.switches` as variables that programs read and assign."""
    _record("tfcompat._src.types.switches", names, to, is_switch=True)


def export_module(module: str, to: str, foreign: bool = False, lookup: str | None = None) -> None:
    """Lets a module answer for every name that the namespaces in `to` otherwise lack.

    With `lookup`, that function of the module is called with the name, and raises AttributeError if it has none.
    """
    fallback = Fallback(_qualified(module, foreign), lookup)
    for path in _paths(to):
        FALLBACKS[path].append(fallback)


def make_namespaces(to: str) -> None:
    """Makes the namespaces in `to` exist, though no table may give them a name."""
    _paths(to)


def include(source: str, to: str) -> None:
    """Gives the namespaces in `to` every name of the namespace `source`, behind their own."""
    for path in _paths(to):
        INCLUDES[path].append(source)


@functools.cache
def load() -> None:
    """Runs every table, once."""
    tables = importlib.import_module("tfcompat._src.names.tables")
    for module in pkgutil.walk_packages(tables.__path__, f"{tables.__name__}."):
        importlib.import_module(module.name)
    while AFTER_LOADING:
        AFTER_LOADING.pop()()


def with_includes(paths: tuple[str, ...]) -> tuple[str, ...]:
    """The paths to search for a name, in order."""
    found = list(paths)
    for path in found:
        found += [source for source in INCLUDES.get(path, ()) if source not in found]
    return tuple(found)


def fallbacks(path: str) -> list[Fallback]:
    return FALLBACKS.get(path, [])


def has_child(path: str, name: str) -> bool:
    return name in CHILDREN.get(path, ())
