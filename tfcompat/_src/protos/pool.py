"""Builds every message class once.

They go in protobuf's default pool, where libraries' generated code looks for them. If real TensorFlow could put its
own there, they go in a private one.
"""

import copyreg
import functools
import importlib.util
import sys
from importlib import resources
from pathlib import Path
from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory, wrappers_pb2
from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import Message

from tfcompat._src.protos import notation


def _is_real_tensorflow_in_reach() -> bool:
    """Whether `import tensorflow` gives a package with generated code, as ours and its stand-in are not."""
    if "tensorflow" in sys.modules:
        folders = getattr(sys.modules["tensorflow"], "__path__", None)
    else:
        folders = getattr(importlib.util.find_spec("tensorflow"), "submodule_search_locations", None)
    return any(Path(folder, "core", "framework", "tensor_pb2.py").exists() for folder in folders or ())


def _filled_pool(files: list[descriptor_pb2.FileDescriptorProto]) -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.Default()
    names = (f"{file.package}.{each.name}" for file in files for each in (*file.message_type, *file.enum_type))
    if _is_real_tensorflow_in_reach() or any(_holds(pool, name) for name in names):
        pool = descriptor_pool.DescriptorPool()
        for file in _WELL_KNOWN:
            pool.AddSerializedFile(file.serialized_pb)
    for proto in files:
        pool.AddSerializedFile(proto.SerializeToString())
    return pool


def _holds(pool: descriptor_pool.DescriptorPool, name: str) -> bool:
    try:
        pool.FindFileContainingSymbol(name)
    except KeyError:
        return False
    return True


def _files() -> list[descriptor_pb2.FileDescriptorProto]:
    schemas = sorted(resources.files("tfcompat._src.protos").joinpath("schemas").iterdir(), key=str)
    text = "\n".join(schema.read_text() for schema in schemas if schema.name.endswith(".txt"))
    return notation.file_descriptors(text, [file.name for file in _WELL_KNOWN])


@functools.cache
def file_named(name: str) -> FileDescriptor:
    """Makes one of TensorFlow's `.proto` files importable by generated code. It passes on all our messages."""
    ours = [file.name for file in _FILES]
    proto = descriptor_pb2.FileDescriptorProto(
        name=name, package="tensorflow", syntax="proto3", dependency=ours, public_dependency=range(len(ours))
    )
    return POOL.AddSerializedFile(proto.SerializeToString())


def _build() -> dict[str, Any]:
    names: dict[str, Any] = {}
    for file in (POOL.FindFileByName(proto.name) for proto in _FILES):
        for name, enum in file.enum_types_by_name.items():
            names[name] = EnumTypeWrapper(enum)
            names.update((constant.name, constant.number) for constant in enum.values)
        names.update((name, _message_class(message)) for name, message in file.message_types_by_name.items())
    return names


def _message_class(descriptor: Descriptor) -> type[Message]:
    cls = message_factory.GetMessageClass(descriptor)
    cls.__module__ = "tfcompat._src.protos.messages"
    cls.__qualname__ = descriptor.full_name.removeprefix(f"{descriptor.file.package}.")
    # protobuf's own pickling looks nested types up in the default pool.
    copyreg.pickle(cls, lambda message: (_unpickle, (message.DESCRIPTOR.full_name, message.SerializeToString())))
    for name, nested in descriptor.nested_types_by_name.items():
        setattr(cls, name, _message_class(nested))
    return cls


def _unpickle(full_name: str, data: bytes) -> Message:
    return message_factory.GetMessageClass(POOL.FindMessageTypeByName(full_name)).FromString(data)


_WELL_KNOWN = (any_pb2.DESCRIPTOR, wrappers_pb2.DESCRIPTOR)
_FILES = _files()
POOL = _filled_pool(_FILES)
NAMES = _build()
