"""Imports the `_pb2` files of an old protoc, whose way of building descriptors protobuf 4 refuses.

Such a file also holds its whole schema as bytes, and its classes are built from those, as today's protoc has it.
Old protobuf also took a bool for an integer, and the two messages that programs give one do so again.
"""

from __future__ import annotations

import ast
import importlib.machinery
import sys
from collections.abc import Iterable, Mapping, Sequence
from types import CodeType, ModuleType

from tfcompat._src.process.import_hooks import when_imported

_SIGNS = (b"descriptor.FileDescriptor(", b"reflection.GeneratedProtocolMessageType")
_BUILD = """
from google.protobuf import descriptor_pool as _descriptor_pool
from google.protobuf.internal import builder as _builder
DESCRIPTOR = _descriptor_pool.Default().AddSerializedFile({schema!r})
_builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
_builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
"""


def _schema(tree: ast.Module) -> bytes | None:
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        given = [each.value for each in call.keywords if each.arg == "serialized_pb"]
        given += call.args if getattr(call.func, "attr", None) == "AddSerializedFile" else []
        for constant in (node for each in given for node in ast.walk(each) if isinstance(node, ast.Constant)):
            if isinstance(schema := constant.value, (str, bytes)):
                return schema.encode("latin-1") if isinstance(schema, str) else schema
    return None


def _is_import(statement: ast.stmt) -> bool:
    """But not of `service` and `service_reflection`, which protobuf has dropped."""
    return isinstance(statement, (ast.Import, ast.ImportFrom)) and not statement.names[0].name.startswith("service")


class _Loader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        source = self.get_data(self.path)
        if any(sign in source for sign in _SIGNS) and (schema := _schema(tree := ast.parse(source))):
            tree.body = [*filter(_is_import, tree.body), *ast.parse(_BUILD.format(schema=schema)).body]
            return compile(tree, self.path, "exec", dont_inherit=True)
        return super().get_code(fullname)


class _Finder:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if not fullname.endswith("_pb2") or fullname.startswith("google.protobuf."):
            return None
        spec = importlib.machinery.PathFinder.find_spec(fullname, path, target)
        if spec and spec.origin and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = _Loader(fullname, spec.origin)
        return spec


def _without_bools(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _without_bools(each) for key, each in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        return [_without_bools(each) for each in value]
    return int(bool(value)) if type(value).__name__ in ("bool", "bool_") else value


def _take_bools(message: type) -> None:
    build = message.__init__  # type: ignore[misc]

    def __init__(self: object, **fields: object) -> None:
        if hasattr(fields.get("value"), "__next__"):  # it could not be read a second time
            fields["value"] = _without_bools(fields["value"])
        try:
            build(self, **fields)
        except TypeError:
            self.Clear()  # type: ignore[attr-defined]
            build(self, **{name: _without_bools(each) for name, each in fields.items()})

    message.__init__ = __init__  # type: ignore[misc]


def _messages(pool: ModuleType) -> None:
    for name in ("Int64List", "ConfigProto"):
        _take_bools(pool.NAMES[name])


def restore_bools() -> None:
    """It slows the making of a record a little, so only the 1.15 dialect has it."""
    when_imported("tfcompat._src.protos.pool", _messages)


def restore() -> None:
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder())
