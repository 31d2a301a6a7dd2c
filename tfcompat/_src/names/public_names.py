"""Has every published function and class bear a public name, since pickles and Keras files record that name.

It happens when the defining module is imported: a tensor's shape may be pickled before anyone says `tf.TensorShape`.
"""

import collections
import functools
import sys
import types
from collections.abc import Callable, Mapping

from tfcompat._src.names import namespace, table
from tfcompat._src.names.publishing import is_ours
from tfcompat._src.process.import_hooks import when_imported

_SOURCE = "tfcompat._src."
_MESSAGES = f"{_SOURCE}protos.messages"
_PICKLED_BY_NAME = (type, types.FunctionType, type(functools.cache(len)))

_named: dict[int, object] = {}


def give_on_import() -> None:
    """Call it once the tables are loaded."""
    for module in table.EXPORTS:
        if module == _MESSAGES:  # that module only hands out what the pool has built
            when_imported(f"{_SOURCE}protos.pool", lambda pool: _name_exports(_MESSAGES, pool.NAMES))
        elif module.startswith(_SOURCE):
            when_imported(module, lambda imported: _name_exports(imported.__name__, vars(imported)))


def _name_exports(module: str, members: Mapping[str, object]) -> None:
    places = collections.defaultdict(list)
    values = {}
    for targets, paths in table.EXPORTS[module]:
        path = min(paths, key=_rank)
        for name, target in targets.items():
            value = members.get(target.attribute)
            if isinstance(value, _PICKLED_BY_NAME) and id(value) not in _named and is_ours(value):
                values[id(value)] = value
                # `repr(type(x))` keeps the class's own name if TensorFlow has it anywhere.
                places[id(value)].append((isinstance(value, type) and name != value.__name__, _rank(path), path, name))
    for key, value in values.items():
        give(value, *min(places[key])[2:])


@functools.cache
def _rank(path: str) -> tuple[bool, int, bool, int]:
    return "__internal__" in path, table.ROOTS.index(path.partition(".")[0]), "experimental" in path, path.count(".")


def give(value: Callable[..., object], path: str, name: str) -> None:
    """Names a function, or a class with its methods and inner classes, after its entry in the tables."""
    _rename(value, _namespace_at(path).__name__, name)


def _rename(value: Callable[..., object], module: str, name: str) -> None:
    _named[id(value)] = value
    former = value.__qualname__
    value.__module__, value.__qualname__ = module, name
    if isinstance(value, type):
        if getattr(value, "__annotations__", None):  # `get_type_hints` would look their names up in the public module
            value.__annotations__ = {}
        for key, member in vars(value).items():
            member = member.__func__ if type(member) in (staticmethod, classmethod) else member
            if isinstance(member, (type, types.FunctionType)) and member.__qualname__ == f"{former}.{key}":
                _rename(member, module, f"{name}.{key}")


@functools.cache
def _namespace_at(path: str) -> namespace.Namespace:
    """It goes into `sys.modules`, or cloudpickle would store the code of its functions in place of their names."""
    parent, _, child = path.rpartition(".")
    found: object
    if parent:
        found = namespace.find_child(_namespace_at(parent), child)
    elif path == "v1":
        found = namespace.find_child(_namespace_at("v2.compat"), path)
    elif path in ("v2", "own"):
        found = sys.modules["tfcompat"]
    elif path == "pickled":
        found = namespace.PICKLED
    else:
        found = namespace.NEUTRAL if path == "tf1" else namespace.find_child(_namespace_at("tf1"), path)
    assert isinstance(found, namespace.Namespace)
    sys.modules.setdefault(found.__name__, found)
    return found
