"""Turns the text in `schemas/` into protobuf file descriptors.

An entry is `Name: NUMBER field TYPE, ...` or `enum Name: NUMBER CONSTANT, ...`, continued on indented lines.
`Outer.Inner` is nested, and a lower-case first part (`error.Code`) is a package under `tensorflow`.
A TYPE is a scalar, a name, `.Inner` for a type nested in this one, `[TYPE]` if repeated or `{KEY:TYPE}` for a map.
After it, `|kind` puts the field in the oneof `kind`, and `?` makes it remember whether it was set.
"""

from collections.abc import Iterator

from google.protobuf import descriptor_pb2

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {name.removeprefix("TYPE_").lower(): number for name, number in _Field.Type.items()}

# Each file may use those before it.
_PACKAGES = ("error", "", "core")


def file_descriptors(text: str, imports: list[str]) -> list[descriptor_pb2.FileDescriptorProto]:
    """One descriptor for each package in the schema text, in the order a pool needs them."""
    files: dict[str, descriptor_pb2.FileDescriptorProto] = {}
    for package in _PACKAGES:
        files[package] = descriptor_pb2.FileDescriptorProto(
            name=f"tfcompat/{package or 'main'}.proto",
            package=f"tensorflow.{package}".rstrip("."),
            syntax="proto3",
            dependency=imports + [file.name for file in files.values()],
        )
    declared: dict[str, descriptor_pb2.DescriptorProto] = {}
    for is_enum, full_name, members in _entries(text):
        outer, _, name = full_name.rpartition(".")
        if is_enum:
            enum = (files[outer] if outer in files else declared[outer]).enum_type.add(name=name)
            for number, constant in members:
                enum.value.add(name=constant, number=int(number))
        else:
            siblings = files[outer].message_type if outer in files else declared[outer].nested_type
            declared[full_name] = siblings.add(name=name)
            _add_fields(declared[full_name], full_name, members)
    return list(files.values())


def _entries(text: str) -> Iterator[tuple[bool, str, list[list[str]]]]:
    for line in text.replace("\r", "").replace("\n    ", " ").splitlines():
        if line and not line.startswith("#"):
            head, _, body = line.partition(":")
            yield head.startswith("enum "), head.split()[-1], [part.split() for part in body.split(",") if part]


def _add_fields(message: descriptor_pb2.DescriptorProto, scope: str, members: list[list[str]]) -> None:
    oneofs: list[str] = []
    optional = []
    for number, name, kind, *marks in members:
        field = message.field.add(name=name, number=int(number), label=_Field.LABEL_OPTIONAL)
        if kind[0] in "[{":
            field.label = _Field.LABEL_REPEATED
            kind = kind[1:-1] if kind[0] == "[" else _add_map_entry(message, scope, name, kind[1:-1])
        _set_type(field, kind, scope)
        if marks == ["?"]:
            optional.append(field)
        elif marks:
            if marks[0][1:] not in oneofs:
                oneofs.append(marks[0][1:])
            field.oneof_index = oneofs.index(marks[0][1:])
    # protobuf wants the one-field oneofs that stand for "optional" after the real ones.
    for field in optional:
        field.proto3_optional, field.oneof_index = True, len(oneofs)
        oneofs.append(f"_{field.name}")
    for name in oneofs:
        message.oneof_decl.add(name=name)


def _add_map_entry(message: descriptor_pb2.DescriptorProto, scope: str, field_name: str, kinds: str) -> str:
    entry = message.nested_type.add(name="".join(word.capitalize() for word in field_name.split("_")) + "Entry")
    entry.options.map_entry = True
    for number, (name, kind) in enumerate(zip(("key", "value"), kinds.split(":"), strict=True), 1):
        _set_type(entry.field.add(name=name, number=number, label=_Field.LABEL_OPTIONAL), kind, scope)
    return f".{entry.name}"


def _set_type(field: descriptor_pb2.FieldDescriptorProto, kind: str, scope: str) -> None:
    if kind in _SCALARS:
        field.type = _SCALARS[kind]
    elif kind.startswith("google."):
        field.type_name = f".{kind}"
    else:
        field.type_name = f".tensorflow.{scope}{kind}" if kind.startswith(".") else f".tensorflow.{kind}"
