"""The methods of dictionaries, lists, strings and files that Python 3 dropped or changed."""

import codecs
import collections
import functools
import io
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from types import ModuleType
from typing import IO, Any

from tfcompat._src.cli.python2 import dictionaries, files, ordering
from tfcompat._src.cli.python2.text import Bytes, as_bytes, as_str, for_formatting, text_or_bytes, to_str

Method = Callable[..., Any]

_VIEWS = ("keys", "values", "items")
_OF_TEXT = """count endswith find index lower lstrip partition replace rfind rindex rpartition rsplit rstrip split
    splitlines startswith strip upper""".split()
_BINARY_CODECS = ("hex", "base64", "zlib")
_OF_FILES = ("read", "readline", "getvalue")


def _iterate(view: str, owner: Mapping[object, object]) -> Iterator[object]:
    return dictionaries.view(view, owner) if _is_plain(view, owner) else iter(getattr(owner, view)())  # type: ignore[arg-type]


def _is_plain(name: str, owner: object) -> bool:
    return dictionaries.is_plain(owner) and getattr(type(owner), name) is getattr(dict, name)


def _view(view: str, owner: Mapping[object, object]) -> object:
    return getattr(dictionaries.in_order(owner) if _is_plain(view, owner) else owner, view)()


_DROPPED: dict[str, Method] = {
    "has_key": lambda owner, key: key in owner,
    "next": next,
    "xreadlines": iter,
    **{f"iter{view}": functools.partial(_iterate, view) for view in _VIEWS},
    **{f"view{view}": functools.partial(_view, view) for view in _VIEWS},
}


def _as_list(name: str, owner: Mapping[object, object], *args: object, **kwargs: object) -> object:
    if _is_plain(name, owner):
        return list(_iterate(name, owner))
    found = getattr(owner, name)(*args, **kwargs)
    return list(found) if isinstance(found, MappingView) else found  # type: ignore[call-overload]


def _most_common(name: str, owner: collections.Counter[object], n: int | None = None) -> object:
    is_plain = type(owner).most_common is collections.Counter.most_common and dictionaries.is_plain(owner)
    return (collections.Counter(dictionaries.in_order(owner)) if is_plain else owner).most_common(n)  # type: ignore[call-overload]


def _sort(name: str, owner: list[object], *args: Any, **kwargs: Any) -> None:
    owner[:] = ordering.old_sorted(owner, *args, **kwargs)


def _get(name: str, owner: Mapping[object, object], key: object, *args: object, **kwargs: object) -> object:
    return owner.get(Bytes(key) if type(key) is bytes and key not in owner else key, *args, **kwargs)


def _of_text(name: str, owner: str | bytes, *args: object) -> object:
    owner = text_or_bytes(owner) if isinstance(owner, bytes) else owner
    if isinstance(owner, str):
        return getattr(owner, name)(*map(as_str, args))
    found = getattr(owner, name)(*map(as_bytes, args))
    if isinstance(found, (list, tuple)):
        return type(found)(map(Bytes, found))
    return Bytes(found) if isinstance(found, bytes) else found


def _join(name: str, owner: str | bytes, parts: Iterable[object]) -> object:
    parts = [text_or_bytes(each) if isinstance(each, bytes) else each for each in parts]
    if isinstance(owner, str) and not any(isinstance(each, bytes) for each in parts):
        return owner.join(parts)  # type: ignore[arg-type]
    return Bytes(bytes.join(as_bytes(owner), map(as_bytes, parts)))  # type: ignore[arg-type]


def _format(name: str, owner: str, *args: object, **kwargs: object) -> str:
    return owner.format(*map(for_formatting, args), **{key: for_formatting(value) for key, value in kwargs.items()})


def _encode(name: str, owner: str | bytes, *args: str, **kwargs: str) -> Bytes:
    if args and args[0] in _BINARY_CODECS:
        return Bytes(codecs.encode(as_bytes(owner), args[0]))  # type: ignore[call-overload]
    return Bytes(to_str(owner).encode(*args, **kwargs))


def _decode(name: str, owner: str | bytes, *args: str, **kwargs: str) -> str | Bytes:
    data = owner.encode("utf-8", "surrogateescape") if isinstance(owner, str) else owner
    if args and args[0] in _BINARY_CODECS:
        return Bytes(codecs.decode(data, args[0]))  # type: ignore[arg-type]
    return data.decode(*args, **kwargs)


def _translate(name: str, owner: str, table: dict[int, int] | None, deleted: str = "") -> str:
    return owner.translate(dict.fromkeys(map(ord, deleted))).translate(table or {})


def _write(name: str, owner: IO[bytes], data: bytes) -> object:
    return owner.write(as_bytes(data))  # type: ignore[call-overload]


def _bytes_list(name: str, owner: ModuleType, value: Iterable[object] = ()) -> object:
    return owner.BytesList(value=list(map(as_bytes, value)))


def _read(name: str, owner: object, *args: object, **kwargs: object) -> object:
    found = getattr(owner, name)(*args, **kwargs)
    if type(found) is not bytes:
        return found
    is_text = name == "readline" or (isinstance(owner, files.OldFile) and owner.is_text)
    return text_or_bytes(found) if is_text else Bytes(found)


# For each name, the owners for which it changed, and what is called in its place.
_CHANGED: dict[str, tuple[type | tuple[type, ...], Method]] = {
    **dict.fromkeys(_VIEWS, (Mapping, _as_list)),
    **dict.fromkeys(_OF_TEXT, ((str, bytes), _of_text)),
    **dict.fromkeys(_OF_FILES, (object, _read)),
    "most_common": (collections.Counter, _most_common),
    "sort": (list, _sort),
    "get": (dict, _get),
    "join": ((str, bytes), _join),
    "format": (str, _format),
    "encode": ((str, bytes), _encode),
    "decode": ((str, bytes), _decode),
    "translate": (str, _translate),
    "write": (io.BufferedIOBase, _write),
    "BytesList": (ModuleType, _bytes_list),
}
NAMES = {*_DROPPED, *_CHANGED, "load", "loads"}


def method(owner: object, name: str) -> Method:
    """What `owner.name` was, for one of `NAMES`."""
    if name in _CHANGED:
        owners, function = _CHANGED[name]
        if isinstance(owner, owners) and not (name == "sort" and type(owner).sort is not list.sort):  # type: ignore[attr-defined]
            return functools.partial(function, name, owner)
    elif name in _DROPPED:
        if not hasattr(owner, name):
            return functools.partial(_DROPPED[name], owner)
    elif owner is pickle:  # by way of `six.moves`
        return getattr(files, name)
    return getattr(owner, name)
