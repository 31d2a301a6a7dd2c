"""Modules whose attributes come from the tables, each on first use."""

from __future__ import annotations

import importlib
import importlib.machinery
import operator
import types
from typing import Any

from tfcompat._src.names import first_era, generated_ops, moved_names, publishing, reference, table
from tfcompat._src.names.members import Members, stored
from tfcompat._src.process import garbage_collector
from tfcompat._src.types import switches

V2_PATHS = ("v2",)
V1_PATHS = ("v1",)
TF1_PATHS = ("tf1", "v1")


def _import(module: str) -> types.ModuleType:
    try:
        with garbage_collector.paused():  # or it may walk all of JAX's objects, which takes as long as the import
            return importlib.import_module(module)
    except AttributeError as error:  # it would pass for "no such name"
        raise ImportError(f"Importing {module} failed: {error}") from error


def resolve(target: table.Target) -> Any:
    value = operator.attrgetter(target.attribute)(_import(target.module))
    return publishing.published(value, target)


def _as_in_1_15(value: Any) -> Any:
    if not isinstance(value, (type, types.FunctionType)) or value.__name__ not in first_era.DIFFERING:
        return value
    old = first_era.counterpart(value.__name__, value)
    if old is not value and not isinstance(old, type):  # pickles find it by the same name in the neutral 1.15 namespace
        inner = value.__module__.removeprefix("tfcompat").removeprefix(".tensorflow")
        is_shared = inner.startswith((".compat", ".python"))
        old.__module__ = f"{NEUTRAL.__name__}{'' if is_shared else '.compat.v2'}{inner}"
        old.__qualname__ = value.__qualname__
    return old


class Namespace(types.ModuleType):
    """One of TensorFlow's modules. A resolved or assigned name is an ordinary attribute from then on."""

    _tf_paths: tuple[str, ...]  # the table paths that hold its names, best first
    _tf_v1_paths: tuple[str, ...]  # what compat.v1 means from here
    _tf_children: dict[str, Namespace]

    def __init__(self, name: str, paths: tuple[str, ...], v1_paths: tuple[str, ...] = V1_PATHS) -> None:
        super().__init__(name, f"TensorFlow's {name.partition('.')[2] or 'top'} namespace, by tfcompat.")
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        stored(self).update(__path__=[], __package__=name, __spec__=spec)
        stored(self).update(_tf_paths=paths, _tf_v1_paths=v1_paths, _tf_children={})

    @property
    def __dict__(self) -> Members:  # type: ignore[override]
        return Members(self)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        target = find_target(self, name)
        if target is not None and target.is_switch:
            return getattr(switches, target.attribute)
        value = resolve(target) if target else find_child(self, name) or _from_fallback(self, name)
        if target and "tf1" in self._tf_v1_paths and self._tf_paths != ("python.framework.tensor",):  # not of 1.15
            value = _as_in_1_15(value)
        stored(self)[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        target = None if name.startswith("__") else find_target(self, name)
        if target is not None and target.is_switch:
            switches.assign(**{target.attribute: bool(value)})
        elif target is not None and value is self._tf_children.get(name, self):
            pass  # an imported module does not hide the function of its name
        elif not (value is NEUTRAL or value is PICKLED or isinstance(value, moved_names.MovedModule)):
            stored(self)[name] = value

    def __dir__(self) -> list[str]:
        names = {name for name in stored(self) if not name.startswith("_tf_")}
        for path in search_paths(self):
            names.update(table.NAMES.get(path, ()), table.CHILDREN.get(path, ()), generated_ops.names_in(path))
            if path in ("v1.compat", "v2.compat"):
                names.update(("v1", "v2"))
            for fallback in table.fallbacks(path):
                if fallback.lookup is None:
                    names.update(name for name in dir(_import(fallback.module)) if not name.startswith("_"))
        return sorted(names)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return importlib.import_module, (self.__name__,)

    def __repr__(self) -> str:
        return f"<module {self.__name__!r} (tfcompat)>"


# Importable, for pickles, but no attributes of `tfcompat`. The first has 1.15's and TensorFlow's private names and,
# unlike `tfcompat.v1`, flips no switch when it is imported.
NEUTRAL = Namespace("tfcompat.tensorflow", TF1_PATHS, TF1_PATHS)
PICKLED = Namespace("tfcompat.pickled", ("pickled",))


def search_paths(namespace: Namespace) -> tuple[str, ...]:
    table.load()
    return table.with_includes(namespace._tf_paths)


def find_target(namespace: Namespace, name: str) -> table.Target | None:
    for path in search_paths(namespace):
        if name in table.NAMES.get(path, ()):
            return table.NAMES[path][name]
    return None


def _child_paths(namespace: Namespace, name: str) -> tuple[str, ...]:
    paths = search_paths(namespace)
    if name in ("v1", "v2") and {"v1.compat", "v2.compat"} & set(paths):
        return namespace._tf_v1_paths if name == "v1" else V2_PATHS
    if namespace.__name__ in ("tensorflow", NEUTRAL.__name__) and name in ("python", "core", "compiler", "tools"):
        return (name,)
    if name.startswith("gen_") and f"python.ops.{name[4:]}" in paths and table.has_child("python.ops", name):
        return (f"python.ops.{name}",)  # a module shows the generated one that it imports
    return tuple(f"{path}.{name}" for path in paths if table.has_child(path, name))


def find_child(namespace: Namespace, name: str) -> Namespace | None:
    children = namespace._tf_children
    if name not in children and (paths := _child_paths(namespace, name)):
        children.setdefault(name, Namespace(f"{namespace.__name__}.{name}", paths, namespace._tf_v1_paths))
        if name.endswith("_pb2"):  # a library's generated code imports it so that its file is in protobuf's pool
            from tfcompat._src.protos.pool import file_named

            file = "/".join(["tensorflow", *paths[0].removesuffix("_pb2").split(".")])
            stored(children[name])["DESCRIPTOR"] = file_named(f"{file}.proto")
    return children.get(name)


def _from_fallback(namespace: Namespace, name: str) -> Any:
    message = f"module {namespace.__name__!r} has no attribute {name!r}"
    if name.startswith("__") and name not in ("__version__", "__internal__"):
        raise AttributeError(message)
    for path in search_paths(namespace):
        if (generated := generated_ops.find(path, name)) is not None:
            return generated
        for fallback in table.fallbacks(path):
            module = _import(fallback.module)
            try:
                value = getattr(module, fallback.lookup)(name) if fallback.lookup else getattr(module, name)
            except AttributeError:
                continue
            publishing.hide_annotations(value)
            return value
    if (moved := moved_names.find(namespace.__name__, name)) is not None:  # an old module had this namespace's name
        return moved
    raise AttributeError(f"{message}. {reference.explain_missing(namespace._tf_paths, name)}.")
