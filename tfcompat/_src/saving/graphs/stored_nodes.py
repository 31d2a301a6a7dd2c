"""The nodes of a `GraphDef` or `FunctionDef`, with their inputs parsed, in an order in which they can be built."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from tfcompat._src.saving.graphs.renamed_ops import find_op

if TYPE_CHECKING:
    from tfcompat._src.protos import messages
    from tfcompat._src.types.dtypes import DType

CONTROL = -1
Vertex = TypeVar("Vertex", bound=Hashable)

# The outputs of the ops that are rewritten on import and have more than one.
_REWRITTEN_OUTPUTS = {
    **dict.fromkeys(("Switch", "RefSwitch"), ("output_false", "output_true")),
    **dict.fromkeys(("Merge", "RefMerge"), ("output", "value_index")),
    **dict.fromkeys(("TensorArrayGradV3", "TensorArrayGradWithShape"), ("grad_handle", "flow_out")),
    **dict.fromkeys(("ResamplerGrad", "Addons>ResamplerGrad"), ("grad_data", "grad_warp")),
    "TensorListConcat": ("tensor", "lengths"),
    "SparseFeatureCrossV2": ("output_indices", "output_values", "output_shape"),
    "_FusedBatchNormEx": ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"),
    "TensorArrayV3": ("handle", "flow"),
    **dict.fromkeys(("TensorArrayConcatV2", "TensorArrayConcatV3"), ("value", "lengths")),
}


class Ref(NamedTuple):
    """An output of a node, or with the port CONTROL the node itself."""

    node: str
    port: int = 0


class Guard(NamedTuple):
    """Says that a node runs only if a predicate has a value."""

    predicate: Ref
    branch: bool


@dataclasses.dataclass(eq=False)
class Node:
    name: str
    op: str
    proto: Any
    inputs: list[Ref]
    controls: list[str]
    # The loops (by frame name) and the guards around the node, outermost first.
    path: tuple[str | Guard, ...] = ()
    # The predicates of the guards within its own loop, as they are after rewriting.
    predicates: tuple[Ref, ...] = ()
    # If tfcompat lacks the op: the lengths of the outputs that a function reads by name, and then all their dtypes.
    named_outputs: dict[str, int] | None = dataclasses.field(default=None, kw_only=True)
    absent_outputs: dict[str, list[DType]] | None = dataclasses.field(default=None, kw_only=True)

    def needs(self) -> Iterator[Ref]:
        yield from self.inputs
        yield from self.predicates
        yield from (Ref(name, CONTROL) for name in self.controls)

    def descendants(self) -> Iterator[Node]:
        yield self


def parse_ref(text: str) -> Ref:
    """Reads "name", "name:1" or "^name". Anything else is taken for a name, which no node has."""
    if text.startswith("^"):
        return Ref(text[1:], CONTROL)
    name, colon, port = text.rpartition(":")
    return Ref(name, int(port)) if colon and port.isdecimal() and ":" not in name else Ref(text)


def _parse(protos: Iterable[Any], to_ref: Callable[[str], Ref]) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for proto in protos:
        if proto.name in nodes:
            raise ValueError(f"Node '{proto.name}' is not unique")
        refs = [to_ref(text) for text in proto.input]
        controls = [ref.node for ref in refs if ref.port == CONTROL]
        nodes[proto.name] = Node(proto.name, proto.op, proto, [ref for ref in refs if ref.port != CONTROL], controls)
    return nodes


def of_graph(graph_def: messages.GraphDef) -> dict[str, Node]:
    return _parse(graph_def.node, parse_ref)


def of_function(
    function: messages.FunctionDef,
    library: Mapping[str, Any],
    absent: Callable[[messages.NodeDef], dict[str, int] | None],
) -> tuple[dict[str, Node], list[Ref]]:
    """The nodes and the results. Inputs there are "argument" or "node:output_name:position".

    For a node whose op tfcompat lacks, `absent` gives the lengths of its outputs as far as the file defines them.
    """
    protos = {proto.name: proto for proto in function.node_def}
    named = {name: lengths for name, proto in protos.items() if (lengths := absent(proto)) is not None}
    texts = (*(text for proto in protos.values() for text in proto.input), *function.ret.values()) if named else ()
    for name, *rest in sorted(text.split(":") for text in texts):
        if name in named and len(rest) == 2 and rest[1].isdecimal():
            named[name][rest[0]] = max(named[name].get(rest[0], 0), int(rest[1]) + 1)

    def to_ref(text: str) -> Ref:
        name, *rest = text.split(":")
        if len(rest) != 2 or name not in protos or not rest[1].isdecimal():
            return parse_ref(text)
        first = _offset(named[name], rest[0]) if name in named else _first_port(protos[name], rest[0], library)
        return Ref(name, first + int(rest[1]))

    if missing := [arg.name for arg in function.signature.output_arg if arg.name not in function.ret]:
        raise ValueError(f"The function {function.signature.name} does not say what {missing[0]!r} is.")
    nodes = _parse(function.node_def, to_ref)
    for name, lengths in named.items():
        nodes[name].named_outputs = lengths
    return nodes, [to_ref(function.ret[arg.name]) for arg in function.signature.output_arg]


def _offset(lengths: dict[str, int], output: str) -> int:
    return sum(list(lengths.values())[: list(lengths).index(output)])


def _first_port(proto: messages.NodeDef, output: str, library: Mapping[str, Any]) -> int:
    if proto.op in library:
        lengths = {arg.name: 1 for arg in library[proto.op].signature.output_arg}
    elif proto.op in _REWRITTEN_OUTPUTS or (op := find_op(proto.op)) is None or len(op.outputs) == 1:
        lengths = dict.fromkeys(_REWRITTEN_OUTPUTS.get(proto.op, [output]), 1)
    else:
        lengths = {arg.name: stored_length(proto, arg) for arg in op.outputs}
    if output not in lengths:
        raise ValueError(f"Node '{proto.name}' ({proto.op}) has no output called {output!r}.")
    return _offset(lengths, output)


def stored_length(proto: messages.NodeDef, arg: Any) -> int:
    """How many tensors a declared input or output has in this node; 0 for a list whose attribute is absent."""
    if not arg.is_list:
        return 1
    value = proto.attr.get(arg.number_attr or arg.type_attr)
    return 0 if value is None else value.i if arg.number_attr else len(value.list.type)


def in_order(vertices: Iterable[Vertex], before: Callable[[Vertex], Iterable[Vertex]]) -> list[Vertex]:
    """The vertices with each after those that `before` gives for it, and otherwise as they came."""
    placed: dict[Vertex, None] = {}
    for root in vertices:
        trail = {} if root in placed else {root: iter(before(root))}
        while trail:
            last = next(reversed(trail))
            earlier = next((each for each in trail[last] if each not in placed), None)
            if earlier is None:
                placed[trail.popitem()[0]] = None
            elif earlier in trail:
                raise ValueError(f"The graph has a cycle through the node '{getattr(earlier, 'name', earlier)}'.")
            else:
                trail[earlier] = iter(before(earlier))
    return list(placed)


def sorted_nodes(nodes: Mapping[str, Node]) -> list[Node]:
    return in_order(nodes.values(), lambda node: (nodes[ref.node] for ref in node.needs() if ref.node in nodes))
