"""Writes an If or a While as TensorFlow 1's Switch and Merge nodes.

TensorFlow's functions cannot take a reference variable, so a branch or a body that updates one has no other form.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Needed
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
    from google.protobuf.message import Message

_FRAMED_OPS = ("If", "StatelessIf", "While", "StatelessWhile")
# Fills a NodeDef from an operation, given a function that names its inputs.
FillNode = Callable[[Any, Operation, Callable[[Any], str]], None]


def used_nodes(graph: FuncGraph) -> list[Operation]:
    """The nodes that a call of the function runs."""
    inputs = graph.inputs
    needed = Needed(set(map(id, inputs))).add([*graph.outputs, *graph.control_outputs]).nodes
    placeholders = {tensor.op for tensor in inputs}
    return [node for node in graph.nodes if node in needed and node not in placeholders]


def needs_frames(node: Operation) -> bool:
    if node.type not in _FRAMED_OPS or not any(tensor.dtype.is_ref for tensor in node.inputs):
        return False
    inner = (each for body in node.bodies for each in used_nodes(body))
    return any(needs_frames(each) or any(arg.is_ref for arg in each.binding.in_args) for each in inner)


def output_name(node_name: str, index: int) -> str:
    """The node that gives one output of a framed op. Reading that alone runs no more than it needs."""
    return f"{node_name}/output_{index}"


class FrameWriter:
    def __init__(self, nodes: RepeatedCompositeFieldContainer[Message], fill_node: FillNode) -> None:
        self._nodes, self._fill_node = nodes, fill_node

    def write(self, node: Operation, name: str, inputs: list[str], controls: list[str]) -> None:
        """Adds the frames, then a node under the op's own name with all its outputs."""
        write = self._write_loop if node.type.endswith("While") else self._write_conditional
        done, results = write(node, name, inputs, controls)
        outputs = [
            self._add("Identity", output_name(name, i), [each], t.dtype)
            for i, (each, t) in enumerate(zip(results, node.outputs))
        ]
        proto = self._nodes.add(name=name, op="IdentityN" if outputs else "NoOp", input=[*outputs, f"^{done}"])
        if outputs:
            proto.attr["T"].list.type.extend(tensor.dtype.base_dtype.as_datatype_enum for tensor in node.outputs)

    def _add(
        self, op: str, name: str, inputs: Sequence[str], dtype: DType | None, /, **attrs: Mapping[str, object]
    ) -> str:
        if dtype is not None:
            op = f"Ref{op}" if dtype.is_ref and op in ("Switch", "Enter") else op
            attrs["T"] = {"type": dtype.base_dtype.as_datatype_enum}
        values = {key: messages.AttrValue(**value) for key, value in attrs.items()}
        self._nodes.add(name=name, op=op, input=inputs, attr=values)
        return name

    def _inline(self, graph: FuncGraph, scope: str, arguments: list[str], pivot: str) -> list[str]:
        """Adds a function's nodes, to run when `pivot` does. Returns its results, and last a copy of the pivot."""
        names = dict(zip(map(id, graph.inputs), arguments))
        nodes = used_nodes(graph)
        framed, kept = {node for node in nodes if needs_frames(node)}, set(nodes)
        for node in nodes:
            own = f"{scope}/{node.name}"
            for index, tensor in enumerate(node.outputs):
                names[id(tensor)] = output_name(own, index) if node in framed else f"{own}:{index}"
        for node in nodes:
            controls = [f"^{scope}/{other.name}" for other in node.control_inputs if other in kept]
            controls += [] if any(tensor.op in kept for tensor in node.inputs) and node not in framed else [f"^{pivot}"]
            if node in framed:
                self.write(node, f"{scope}/{node.name}", [names[id(tensor)] for tensor in node.inputs], controls)
            else:
                proto = self._nodes.add()
                self._fill_node(proto, node, lambda tensor: names[id(tensor)])
                proto.name = f"{scope}/{node.name}"
                proto.input.extend(controls)
                proto.attr.pop("_class", None)
        after = [f"^{pivot}", *(f"^{scope}/{node.name}" for node in graph.control_outputs)]
        results = [(names[id(tensor)], tensor.dtype) for tensor in graph.outputs]
        return [
            self._add("Identity", f"{scope}/result_{i}", [each, *after], dtype)
            for i, (each, dtype) in enumerate(results)
        ] + [self._add("NoOp", f"{scope}/done", after, None)]

    def _write_conditional(
        self, node: Operation, name: str, inputs: list[str], controls: list[str]
    ) -> tuple[str, list[str]]:
        switches = [
            self._add(
                "Switch",
                f"{name}/switch_{i}",
                [each, inputs[0], *controls],
                tensor.dtype.base_dtype if i == 0 else tensor.dtype,
            )
            for i, (each, tensor) in enumerate(zip(inputs, node.inputs))
        ]
        sides = []
        for port, attr in enumerate(("else_branch", "then_branch")):
            pivot = self._add("Identity", f"{name}/pivot_{port}", [f"{switches[0]}:{port}"], dtypes.bool)
            *results, done = self._inline(
                node.attrs[attr], f"{name}/{attr}", [f"{each}:{port}" for each in switches[1:]], pivot
            )
            sides.append([*results, self._add("Identity", f"{name}/ran_{port}", [pivot, f"^{done}"], dtypes.bool)])
        types = [*(tensor.dtype for tensor in node.outputs), dtypes.bool]
        *results, done = (
            self._add("Merge", f"{name}/merge_{i}", pair, types[i], N={"i": 2}) for i, pair in enumerate(zip(*sides))
        )
        return done, results

    def _write_loop(self, node: Operation, name: str, inputs: list[str], controls: list[str]) -> tuple[str, list[str]]:
        body = node.attrs["body"]
        moving = [i for i, (given, result) in enumerate(zip(body.inputs, body.outputs)) if given is not result]
        types = [tensor.dtype.base_dtype if i in moving else tensor.dtype for i, tensor in enumerate(node.inputs)]
        # One more variable, so that there is one whatever the loop's own are.
        idle = self._add(
            "Const",
            f"{name}/idle",
            controls,
            None,
            dtype={"type": messages.DT_BOOL},
            value={"tensor": {"dtype": messages.DT_BOOL, "tensor_shape": {}}},
        )
        inputs, types, moving = [*inputs, idle], [*types, dtypes.bool], [*moving, len(inputs)]
        frame: dict[str, Mapping[str, object]] = {"frame_name": {"s": name.encode()}, "parallel_iterations": {"i": 1}}
        values = [
            self._add(
                "Enter", f"{name}/enter_{i}", [each, *controls], types[i], is_constant={"b": i not in moving}, **frame
            )
            for i, each in enumerate(inputs)
        ]
        for i in moving:
            values[i] = self._add("Merge", f"{name}/merge_{i}", [values[i], f"{name}/next_{i}"], types[i], N={"i": 2})
        going = self._inline(node.attrs["cond"], f"{name}/cond", values[:-1], values[-1])[0]
        going = self._add("LoopCond", f"{name}/LoopCond", [going], None)
        finals = list(inputs)
        for i in moving:
            switch = self._add("Switch", f"{name}/switch_{i}", [values[i], going], types[i])
            values[i] = self._add("Identity", f"{name}/variable_{i}", [f"{switch}:1"], types[i])
            finals[i] = self._add("Exit", f"{name}/exit_{i}", [switch], types[i])
        *results, done = self._inline(body, f"{name}/body", values[:-1], values[-1])
        for i in moving:
            self._add("NextIteration", f"{name}/next_{i}", [[*results, values[-1]][i], f"^{done}"], types[i])
        return finals[-1], finals[:-1]
