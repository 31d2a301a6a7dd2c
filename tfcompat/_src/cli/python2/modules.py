"""Python 2's `import`: a module beside the importing one comes first, and the standard library has its old names."""

import builtins
import functools
import hashlib
import importlib
import importlib.machinery
import itertools
import math
import os
import pickle
import re
import string
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType

from fissix.fixes.fix_imports import MAPPING

from tfcompat._src.cli.python2 import files, runtime, seeded, sets
from tfcompat._src.cli.python2.text import Bytes, as_bytes

_PICKLE: dict[str, object] = {
    "load": files.load,
    "loads": files.loads,
    "dumps": lambda *args, **kwargs: Bytes(pickle.dumps(*args, **kwargs)),
}
_URLLIB = "urllib urllib.request urllib.parse urllib.error"


def _hash(name: str, data: str | bytes = b"") -> object:
    return hashlib.new(name, as_bytes(data))  # type: ignore[call-overload]


def _split(pattern: str, string: str, maxsplit: int = 0, flags: int = 0) -> list[str]:
    """An empty match did not split."""
    matches = [match for match in re.finditer(pattern, string, flags) if match.group()]
    parts, start = [], 0
    for match in matches[: maxsplit or None]:
        parts += [string[start : match.start()], *match.groups()]
        start = match.end()
    return [*parts, string[start:]]


def _subn(
    pattern: str, repl: str | Callable[[re.Match[str]], str], string: str, count: int = 0, flags: int = 0
) -> tuple[str, int]:
    """An empty match right after another match was not replaced."""
    done, end = 0, -1

    def replace(match: re.Match[str]) -> str:
        nonlocal done, end
        if match.end() == end or 0 < count <= done:
            return match.group()
        done, end = done + 1, match.end()
        return repl(match) if callable(repl) else match.expand(repl)

    if all(match.group() for match in re.finditer(pattern, string, flags)):
        return re.subn(pattern, repl, string, count=count, flags=flags)
    return re.sub(pattern, replace, string, flags=flags), done


# For each module: today's modules that hold its names, and the names that those lack or changed.
_CHANGED: dict[str, tuple[str, dict[str, object]]] = {
    **{old: (new, {}) for old, new in MAPPING.items()},
    **dict.fromkeys(("pickle", "cPickle"), ("pickle", _PICKLE)),
    **dict.fromkeys(("StringIO", "cStringIO"), ("io", {"StringIO": files.StringIO})),
    **dict.fromkeys(("urllib", "urllib2"), (_URLLIB, {})),
    "itertools": (
        "itertools",
        {"izip": zip, "imap": map, "ifilter": filter, "izip_longest": itertools.zip_longest}
        | {"ifilterfalse": itertools.filterfalse},
    ),
    "hashlib": ("hashlib", {name: functools.partial(_hash, name) for name in ("md5", "sha1", "sha256")}),
    "operator": ("operator", {"div": runtime.divide, "idiv": runtime.divide_in_place}),
    "re": ("re", {"split": _split, "sub": lambda *args, **kwargs: _subn(*args, **kwargs)[0], "subn": _subn}),
    "math": ("math", {"floor": lambda x: float(math.floor(x)), "ceil": lambda x: float(math.ceil(x))}),
    "random": (
        "random",
        {name: getattr(seeded, name) for name in ("choice", "randint", "randrange", "sample", "shuffle")},
    ),
    "sets": ("builtins", {"Set": sets.OldSet, "ImmutableSet": frozenset}),
    "string": (
        "string",
        {"letters": string.ascii_letters, "lowercase": string.ascii_lowercase, "uppercase": string.ascii_uppercase}
        | {"join": lambda words, sep=" ": sep.join(words), "maketrans": str.maketrans, "atoi": int, "atof": float}
        | {name: getattr(str, name) for name in "split strip lstrip rstrip lower upper replace find zfill".split()},
    ),
    "sys": ("sys", {"maxint": sys.maxsize, "setdefaultencoding": lambda name: None}),  # it is UTF-8 already
}


class _OldModule(ModuleType):
    """A view of today's modules for translated code alone. What is assigned to it goes to the first of them."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        sources, changed = _CHANGED[name]
        vars(self).update(changed, _sources=[importlib.import_module(each) for each in sources.split()])

    def __getattr__(self, name: str) -> object:
        if name == "__all__":
            names = [*vars(self), *getattr(self._sources[0], "__all__", vars(self._sources[0]))]
            return [each for each in names if not each.startswith("_")]
        return getattr(next((each for each in self._sources if hasattr(each, name)), self._sources[0]), name)

    def __setattr__(self, name: str, value: object) -> None:
        vars(self).pop(name, None)
        setattr(self._sources[0], name, value)

    _sources: list[ModuleType]


_old_module = functools.cache(_OldModule)


def _is_in(folder: str, name: str) -> bool:
    spec = importlib.machinery.PathFinder.find_spec(name, [folder])
    return bool(spec and spec.origin)


def old_import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    """Python 2's `__import__`."""
    top, importer = name.partition(".")[0], globals or {}
    is_beside = "__file__" in importer and _is_in(os.path.dirname(str(importer["__file__"])), top)
    if level <= 0 and is_beside and importer.get("__package__") and "absolute_import" not in importer:
        level = 1
    elif level <= 0 and name in _CHANGED and not (is_beside and not importer.get("__package__")):
        return _old_module(name)
    return builtins.__import__(name, globals, locals, fromlist, max(level, 0))


def reload(module: ModuleType) -> ModuleType:
    return module if isinstance(module, _OldModule) else importlib.reload(module)
