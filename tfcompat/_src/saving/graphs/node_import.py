"""Makes one `Operation` from one `NodeDef`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import attributes
from tfcompat._src.graph.binding import Binding, Layout
from tfcompat._src.graph.encoding.graph_export import LATER_HINTS
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.shape_rules import compatible, merge_dims
from tfcompat._src.saving.graphs.stored_nodes import stored_length
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.protos import messages

_READ_ELSEWHERE = ("_class", "_output_shapes", "_gradient_op_type")
_LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS = 21

Defaults = Mapping[tuple[str, str], Any]


def producer_defaults(op_list: messages.OpList | None) -> Defaults:
    """The default of each (op, attribute) in the version that wrote the file."""
    ops = op_list.op if op_list is not None else ()
    return {
        (op.name, attr.name): attr.default_value for op in ops for attr in op.attr if attr.HasField("default_value")
    }


def read_attrs(
    proto: messages.NodeDef, op: Op, defaults: Defaults, producer: int, function: Callable[[str], Any]
) -> dict[str, Any]:
    """The node's declared attributes. One that we do not know must have its default, or it might matter."""
    attrs = {}
    # A protobuf map has no fixed order, and an If's branches go by the order of its attributes.
    order = {name: position for position, name in enumerate(op.attrs)}
    for name, stored in sorted(proto.attr.items(), key=lambda pair: (order.get(pair[0], -1), pair[0])):
        if name in op.attrs:
            value, kind = attributes.attr_from_proto(stored), op.attrs[name].kind
            if "func" in kind:
                value = function(value.name) if kind == "func" else [function(each.name) for each in value]
            attrs[name] = value
        elif not (name.startswith("_") or name in LATER_HINTS or defaults.get((proto.op, name)) == stored):
            raise ValueError(
                f"Node '{proto.name}': tfcompat's {proto.op} has no attribute {name!r} ({stored}).".replace("\n", " ")
            )
    # Early files cannot tell a scalar from an unknown shape.
    is_early = proto.op == "Variable" or (
        proto.op == "Placeholder" and producer <= _LAST_PRODUCER_WITHOUT_SCALAR_PLACEHOLDERS
    )
    if is_early and "shape" in attrs and attrs["shape"].static == ():
        attrs["shape"] = None
    return attrs


def _c_name(dtype: DType) -> str:
    return dtype.name.replace("float32", "float").replace("float64", "double").replace("float16", "half")


def expected_types(proto: messages.NodeDef, op: Op, most: int) -> list[DType | None]:
    """The dtypes that the node's attributes give its inputs, as far as they say, with lists cut to `most`."""
    types: list[DType | None] = []
    for arg in op.inputs:
        value = proto.attr.get(arg.type_attr or "")
        if arg.is_type_list:
            types += map(dtypes.BY_ENUM.get, value.list.type if value else ())
        else:
            default = op.attrs[arg.type_attr].default if arg.type_attr else arg.dtype
            dtype = dtypes.BY_ENUM.get(value.type) if value else default if isinstance(default, DType) else None
            types += [dtype._as_ref if dtype and arg.is_ref else dtype] * min(stored_length(proto, arg), most)
    return types


def bind(proto: messages.NodeDef, name: str, op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> Binding:
    """Checks the inputs against the op's signature, as TensorFlow's importer words it."""
    lengths = [stored_length(proto, arg) for arg in op.inputs]
    unstated = [i for i, arg in enumerate(op.inputs) if arg.is_list and (arg.number_attr or arg.type_attr) not in attrs]
    for index in unstated[:1]:
        lengths[index] = max(len(inputs) - sum(lengths), 0)
    expected: list[DType | None] = []
    for arg, length in zip(op.inputs, lengths):
        stated = arg.dtype or attrs.get(arg.type_attr or "")
        expected += stated if isinstance(stated, list) else [stated] * min(length, len(inputs) + 1)
    if len(expected) != len(inputs):
        listed = ", ".join(_c_name(dtype) if dtype else "any" for dtype in expected)
        raise ValueError(
            f"NodeDef expected inputs '{listed}' do not match {len(inputs)} inputs specified; node '{name}' ({op.name})"
        )
    layout: Layout = tuple(n if arg.is_list else None for arg, n in zip(op.inputs, lengths)) if op.has_lists else None
    for index, (tensor, dtype) in enumerate(zip(inputs, expected)):
        if dtype is not None and tensor.dtype.base_dtype is not dtype.base_dtype:
            raise _wrong_input(index, name, tensor, dtype)
    try:
        binding = Binding(op, [tensor.dtype for tensor in inputs], layout, attrs)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Node '{name}': {error}") from None
    for index, (tensor, arg) in enumerate(zip(inputs, binding.in_args)):
        if arg.is_ref and not tensor.dtype.is_ref:
            raise _wrong_input(index, name, tensor, tensor.dtype._as_ref)
    return binding


def _wrong_input(index: int, name: str, tensor: Tensor, expected: DType) -> ValueError:
    return ValueError(
        f"Input {index} of node {name} was passed {_c_name(tensor.dtype)} from {getattr(tensor, 'name', 'a value')} "
        f"incompatible with expected {_c_name(expected)}."
    )


def copy_private_attrs(proto: messages.NodeDef, node: Operation) -> None:
    for name, stored in sorted(proto.attr.items(), key=lambda pair: pair[0]):
        if name.startswith("_") and name not in _READ_ELSEWHERE and not (stored.HasField("func") or stored.list.func):
            node.private_attrs[name] = attributes.attr_from_proto(stored)
    # A call's gradient has a name only in the process that traced it.
    if "_gradient_op_type" in proto.attr and not node.bodies:
        node.gradient_name = proto.attr["_gradient_op_type"].s.decode()


def stored_shapes(proto: messages.NodeDef) -> list[Any]:
    """The dims that the file gives the node's outputs; an empty list if it gives none."""
    if proto is None or "_output_shapes" not in proto.attr:
        return []
    return [attributes.dims_of(shape) for shape in proto.attr["_output_shapes"].list.shape]


def apply_stored_shapes(proto: messages.NodeDef, tensors: Sequence[Any]) -> None:
    for tensor, dims in zip(tensors, stored_shapes(proto)):
        if dims == tensor.dims or tensor.dtype in (dtypes.resource, dtypes.variant):
            continue
        if not compatible(tensor.dims, dims):
            # Versions disagree about the shapes of scratch outputs and of handles that are strings.
            if tensor.op.type.startswith("FusedBatchNorm") or tensor.dtype is dtypes.string._as_ref:
                continue
            raise ValueError(
                f"Node '{tensor.op.name}' has an _output_shapes attribute inconsistent with the GraphDef for output "
                f"#{tensor.value_index}: Shapes {tensor.dims} and {dims} are not compatible"
            )
        tensor.dims = merge_dims(tensor.dims, dims)
