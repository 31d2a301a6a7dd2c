"""An op with its attributes and dtypes settled: what a node, an eager call and a plan step share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.signature import REQUIRED, Arg, attr_text
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from tfcompat._src.graph.registry import Op

Layout = tuple[int | None, ...] | None  # each argument's list length; None if there are no lists


class DTypeMismatch(TypeError):
    """Inputs that disagree with the signature. Eager execution reports it as an op error, worded as `at_run`."""

    def __init__(self, message: str, at_run: str) -> None:
        super().__init__(message)
        self.at_run = at_run


class Binding:
    """Immutable, and shared between calls with the same dtypes and attributes."""

    def __init__(self, op: Op, in_dtypes: Sequence[DType], layout: Layout, given: dict[str, Any]) -> None:
        self.op, self.layout = op, layout
        self.in_dtypes = tuple(dtype.base_dtype for dtype in in_dtypes)
        self.in_args = tuple(
            arg for i, arg in enumerate(op.inputs) for _ in range(layout[i] or 0 if layout and arg.is_list else 1)
        )
        self.attrs = attrs = _settle_attrs(op, self.group(self.in_dtypes), given)
        self.kernel_attrs = {name: attrs[name] for name in op.kernel_attr_names}
        self.rule_attrs = {name: attrs[name] for name in op.rule_attr_names}
        groups = [_dtypes_of(arg, attrs) for arg in op.outputs]
        self.out_dtypes = tuple(dtype for group in groups for dtype in group)
        self.out_layout = tuple(len(group) if arg.is_list else None for arg, group in zip(op.outputs, groups))
        self.static = self._positions(op.static)
        self.known = self._positions(op.known)
        self.writes = self._positions(op.writes)
        self.cells = tuple(i for i, arg in enumerate(self.in_args) if arg.is_ref or arg.dtype is dtypes.resource)
        everything = (*self.in_dtypes, *self.out_dtypes, *(attrs.get(name) for name in ("dtype", "element_dtype")))
        self.has_strings = any(getattr(dtype, "base_dtype", None) is dtypes.string for dtype in everything)
        self.refs = tuple(i for i in self.cells if self.in_args[i].is_ref)
        self.calls: Any = None  # the runtime keeps what it derives from this binding in these two
        self.runner: Any = None

    def _positions(self, names: frozenset[str]) -> tuple[int, ...]:
        return tuple(i for i, arg in enumerate(self.in_args) if arg.name in names) if names else ()

    def group(self, flat: Sequence[object]) -> Sequence[Any]:
        """One entry for each declared input: a list for a list input."""
        return flat if self.layout is None else regroup(flat, self.layout)

    def get_attr(self, name: str) -> Any:
        """An attribute as TensorFlow's `get_attr` gives it: bytes, lists and TensorShapeProto."""
        if name not in self.attrs:
            raise ValueError(f"Operation '{self.op.name}' has no attr named '{name}'.")
        kind, value = self.op.attrs[name].kind, self.attrs[name]
        if kind.startswith("list("):
            return [_public_attr(kind[5:-1], item) for item in value]
        return _public_attr(kind, value)


def regroup(flat: Sequence[object], layout: Sequence[int | None]) -> list[Any]:
    groups, start = [], 0
    for length in layout:
        groups.append(flat[start] if length is None else list(flat[start : start + length]))
        start += 1 if length is None else length
    return groups


def _public_attr(kind: str, value: Any) -> object:
    if kind == "shape":
        from tfcompat._src.types.shapes import TensorShape

        return TensorShape.of(value).as_proto()
    if kind == "tensor":
        from tfcompat._src.types.tensor_proto import make_tensor_proto

        return make_tensor_proto(value)
    return attr_text(value) if kind == "string" else value


def _dtypes_of(arg: Arg, attrs: dict[str, Any]) -> Sequence[DType]:
    if arg.is_type_list:
        return attrs[arg.type_attr or ""]
    dtype = arg.dtype or attrs[arg.type_attr or ""]
    count = attrs[arg.number_attr] if arg.number_attr else 1
    if count < 0:
        raise ValueError(f"Attr '{arg.number_attr}' is {count}, less than minimum 0.")
    return [dtypes.as_dtype(f"{dtype.name}_ref") if arg.is_ref else dtype] * count


def _settle_attrs(op: Op, in_dtypes: Sequence[Any], given: dict[str, Any]) -> dict[str, Any]:
    attrs = {}
    for name, value in given.items():
        if name not in op.attrs:
            raise TypeError(f"{op.name}() got an unexpected keyword argument '{name}'")
        if value is not None or op.attrs[name].kind == "shape":
            attrs[name] = op.attrs[name].normalise(value)
    _infer_from_inputs(op, in_dtypes, attrs)
    for name, attr in op.attrs.items():
        value = attrs.setdefault(name, attr.default)
        if value is REQUIRED:
            raise TypeError(f"{op.name}() missing required argument '{name}'")
        if attr.allowed is None or any(value is choice for choice in attr.allowed):
            continue
        if attr.kind == "type":
            names = ", ".join(dtype.name for dtype in sorted(attr.allowed, key=_by_kind_and_size))
            parameter = next((arg.name for arg in op.inputs if arg.type_attr == name), name)
            raise DTypeMismatch(
                f"Value passed to parameter '{parameter}' has DataType {value.name} "
                f"not in list of allowed values: {names}",
                f"Value for attr '{name}' of {c_name(value)} is not in the list of allowed values: {names}",
            )
        if value not in attr.allowed:
            choices = ", ".join(f'"{choice}"' for choice in attr.allowed)
            raise AttrValueError(f"Attr '{name}' of '{op.name}' Op passed string '{value}' not in: {choices}.")
    return attrs


class AttrValueError(ValueError):
    """An attribute outside its allowed values; an InvalidArgumentError in eager execution."""


def _infer_from_inputs(op: Op, in_dtypes: Sequence[Any], attrs: dict[str, Any]) -> None:
    position = 0
    for arg, found in zip(op.inputs, in_dtypes):
        if arg.is_type_list:
            if attrs.setdefault(arg.type_attr or "", tuple(found)) != tuple(found):
                message = f"Input '{arg.name}' of '{op.name}' Op has types {found}, not {attrs[arg.type_attr or '']}."
                raise DTypeMismatch(message, message)
            position += len(found)
            continue
        if arg.number_attr and attrs.setdefault(arg.number_attr, len(found)) != len(found):
            raise ValueError(
                f"List argument '{arg.name}' to '{op.name}' Op with length {len(found)} "
                f"must match length {attrs[arg.number_attr]}."
            )
        for dtype in found if arg.number_attr else [found]:
            expected = arg.dtype or attrs.setdefault(arg.type_attr or "", dtype)
            if dtype is not expected:
                raise _mismatch(op, arg, position, found, dtype, expected)
            position += 1


def _by_kind_and_size(dtype: DType) -> tuple[str, int]:
    return dtype.numpy.kind, dtype.numpy.itemsize


def c_name(dtype: DType) -> str:
    return {"float32": "float", "float64": "double", "float16": "half"}.get(dtype.name, dtype.name)


def _mismatch(op: Op, arg: Arg, position: int, found: Sequence[DType], dtype: DType, expected: DType) -> DTypeMismatch:
    source = next(other for other in op.inputs if other.type_attr == arg.type_attr)
    if arg.number_attr:
        names = ", ".join(item.name for item in found)
        message = f"Tensors in list passed to '{arg.name}' of '{op.name}' Op have types [{names}] that don't all match."
    elif arg.dtype or source is arg:
        message = f"Input '{arg.name}' of '{op.name}' Op has type {dtype.name} that does not match expected type of "
        message += f"{expected.name}."
    else:
        message = f"Input '{arg.name}' of '{op.name}' Op has type {dtype.name} that does not match type "
        message += f"{expected.name} of argument '{source.name}'."
    return DTypeMismatch(
        message,
        f"cannot compute {op.name} as input #{position}(zero-based) was expected to be a "
        f"{c_name(expected)} tensor but is a {c_name(dtype)} tensor",
    )
