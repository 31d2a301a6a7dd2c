"""Builds every message class once, in a private pool, so that none clashes with real TensorFlow's."""

import copyreg
from importlib import resources
from typing import Any

from google.protobuf import any_pb2, descriptor_pool, message_factory, wrappers_pb2
from google.protobuf.descriptor import Descriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import Message

from tfcompat._src.protos import notation

POOL = descriptor_pool.DescriptorPool()


def _build() -> dict[str, Any]:
    well_known = [any_pb2.DESCRIPTOR, wrappers_pb2.DESCRIPTOR]
    for file in well_known:
        POOL.AddSerializedFile(file.serialized_pb)
    schemas = sorted(resources.files("tfcompat._src.protos").joinpath("schemas").iterdir(), key=str)
    text = "\n".join(schema.read_text() for schema in schemas if schema.name.endswith(".txt"))
    names: dict[str, Any] = {"AnyProto": _message_class(POOL.FindMessageTypeByName("google.protobuf.Any"))}
    for proto in notation.file_descriptors(text, [file.name for file in well_known]):
        file = POOL.AddSerializedFile(proto.SerializeToString())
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


NAMES = _build()
