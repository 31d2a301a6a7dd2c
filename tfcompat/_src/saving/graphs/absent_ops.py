"""Stands in for the ops of a stored graph that tfcompat lacks: their nodes import and export, and fail when run."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from tfcompat._src.graph import attributes
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.encoding.graph_export import OWN_ATTR_PREFIX
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.signature import Arg, Attr
from tfcompat._src.saving.graphs import expanded_ops, frames, node_import, stored_lists
from tfcompat._src.saving.graphs.renamed_ops import find_op
from tfcompat._src.saving.graphs.stored_nodes import CONTROL, Node, Ref
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from tfcompat._src.graph.func_graph import FuncGraph
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.protos import messages

Outputs = dict[str, list[DType]]  # under the names that the op gives them
_MOST_OUTPUTS = 1 << 16
_LIKELY_TYPE_ATTRS = ("output_types", "Tout", "out_type", "dtype", "T")


def can_import(op_type: str) -> bool:
    """Whether nodes of this type are built or converted, and so can run."""
    return any(op_type in each.OPS for each in (frames, stored_lists, expanded_ops)) or find_op(op_type) is not None


def _stored_types(proto: messages.NodeDef, attr: str) -> list[DType]:
    if attr not in proto.attr:
        return []
    numbers = [proto.attr[attr].type, *proto.attr[attr].list.type]
    return [dtypes.BY_ENUM[number] for number in numbers if number in dtypes.BY_ENUM]


def _limited(count: int, proto: messages.NodeDef) -> int:
    if count > _MOST_OUTPUTS:
        raise ValueError(f"Node '{proto.name}' ({proto.op}) would have more than {_MOST_OUTPUTS} outputs.")
    return count


def declared_outputs(proto: messages.NodeDef, definition: messages.OpDef) -> Outputs:
    """The outputs of a node, by the definition of its op that a meta graph holds."""
    whole = type(proto)(attr={attr.name: attr.default_value for attr in definition.attr})
    for name, value in proto.attr.items():
        whole.attr[name].CopyFrom(value)
    outputs = {}
    for arg in definition.output_arg:
        types = [dtypes.as_dtype(arg.type)] if arg.type else _stored_types(whole, arg.type_attr or arg.type_list_attr)
        count = _limited(whole.attr[arg.number_attr].i, proto) if arg.number_attr else 1
        outputs[arg.name] = [each._as_ref if arg.is_ref else each for each in types] * count
    return outputs


def used_outputs(proto: messages.NodeDef, counts: Mapping[str, int], read_as: Mapping[int, DType]) -> Outputs:
    """The outputs of a node whose op the file does not define: as its readers take them, or as its attributes hint."""
    hinted = next(filter(None, (_stored_types(proto, name) for name in _LIKELY_TYPE_ATTRS)), [dtypes.float32])
    types = (read_as.get(port, hinted[min(port, len(hinted) - 1)]) for port in itertools.count())
    return {name: list(itertools.islice(types, _limited(count, proto))) for name, count in counts.items()}


def _expected_types(reader: Node, library: Mapping[str, messages.FunctionDef]) -> Sequence[DType | None]:
    if reader.op in library:
        return [dtypes.BY_ENUM.get(arg.type) for arg in library[reader.op].signature.input_arg]
    if (op := find_op(reader.op)) is not None:
        return node_import.expected_types(reader.proto, op, len(reader.inputs))
    own = next(iter(_stored_types(reader.proto, "T")), None)
    if reader.op in frames.OPS:
        return [own, dtypes.bool] if reader.op.endswith("Switch") else [own] * len(reader.inputs)
    if reader.op in expanded_ops.OPS:
        return _stored_types(reader.proto, "Tin") or [own]
    return stored_lists.expected_types(reader.op, own)


def find_outputs(
    nodes: Mapping[str, Node],
    results: Iterable[tuple[Ref, DType | None]],
    definitions: Mapping[str, messages.OpDef],
    library: Mapping[str, messages.FunctionDef],
) -> None:
    """Sets `absent_outputs` on each node whose op is absent. `results` are what is read from outside."""
    absent = {name: node for name, node in nodes.items() if node.op not in library and not can_import(node.op)}
    if not absent:
        return
    reads = list(results)
    for reader in nodes.values():
        if any(ref.node in absent for ref in reader.inputs):
            reads += zip(reader.inputs, itertools.chain(_expected_types(reader, library), itertools.repeat(None)))
    read_as: dict[str, dict[int, DType]] = collections.defaultdict(dict)
    counts = {name: max(len(node_import.stored_shapes(node.proto)), 1) for name, node in absent.items()}
    for ref, dtype in reads:
        if ref.node in absent and ref.port != CONTROL:
            counts[ref.node] = max(counts[ref.node], ref.port + 1)
            if dtype is not None:
                read_as[ref.node][ref.port] = dtype
    for name, node in absent.items():
        if node.op in definitions:
            node.absent_outputs = declared_outputs(node.proto, definitions[node.op])
        else:
            node.absent_outputs = used_outputs(
                node.proto, node.named_outputs or {"output": counts[name]}, read_as[name]
            )


def _functions(value: messages.AttrValue) -> list[messages.NameAttrList]:
    return [value.func] if value.HasField("func") else list(value.list.func)


def bind(
    node: Node, inputs: Sequence[Tensor], library: Mapping[str, object], function: Callable[[str], FuncGraph]
) -> Binding:
    """An op for this node alone. It declares only the attributes that name functions, which export must bring along."""

    def refuse(*_: object) -> NoReturn:
        raise errors.NotFoundError(
            None,
            None,
            f"Op type not registered '{node.op}': tfcompat lacks this op, and this run needs it. Feed its outputs, "
            "or fetch only what does not depend on it. `tfcompat check` lists every such op of a model.",
        )

    taken = f"{OWN_ATTR_PREFIX}inputs"
    op = Op(refuse, name=node.op, inputs=f"inputs: {taken}", attrs=f"{taken}: list(type)", host=True, stateful=True)
    op.single = op.cacheable = False
    attrs: dict[str, object] = {}
    for name, types in (node.absent_outputs or {}).items():
        if len(types) == 1:
            op.outputs += (Arg(name, types[0].base_dtype, None, None, False, types[0].is_ref),)
        else:
            listed = f"{OWN_ATTR_PREFIX}output_{name}"
            op.outputs += (Arg(name, None, listed, None, True, False),)
            op.attrs[listed], attrs[listed] = Attr(listed, "list(type)"), types
    for name, value in sorted(node.proto.attr.items(), key=lambda pair: pair[0]):
        if name[:1] != "_" and (named := _functions(value)) and all(each.name in library for each in named):
            graphs = [function(each.name) for each in named]
            op.attrs[name] = Attr(name, "func" if value.HasField("func") else "list(func)")
            attrs[name] = graphs[0] if value.HasField("func") else graphs
    return Binding(op, [tensor.dtype for tensor in inputs], (len(inputs),), attrs)


def copy_attrs(proto: messages.NodeDef, made: Operation) -> None:
    """Keeps the other attributes for `get_attr` and for export."""
    for name, value in proto.attr.items():
        if name[:1] != "_" and name not in made.attrs:
            is_plain = not (value.HasField("tensor") or value.list.tensor or _functions(value))
            made.private_attrs[name] = attributes.attr_from_proto(value) if is_plain else value
