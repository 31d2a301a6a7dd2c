"""Finds the nodes that a set of fetches needs, and the order to run them in."""

from __future__ import annotations

import heapq
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors

if TYPE_CHECKING:
    from tfcompat._src.graph.func_graph import FuncGraph

Element = Tensor | Operation  # what a run can ask for
Links = Mapping[int, Tensor]  # from a tensor's id to the tensor that stands for it in one run


class Needed:
    """The nodes and tensors (by id) that `add`ed sinks depend on, stopping at the `given` tensors."""

    def __init__(self, given: Container[int], with_control_inputs: bool = True, links: Links | None = None) -> None:
        self.given, self._with_control_inputs, self._links = given, with_control_inputs, links
        self.nodes: dict[Operation, None] = {}
        self.tensors: set[int] = set()

    def inputs_of(self, node: Operation) -> Sequence[Tensor]:
        """The node's inputs, with linked ones replaced."""
        return [self._links.get(id(tensor), tensor) for tensor in node.inputs] if self._links else node.inputs

    def add(self, sinks: Iterable[Any]) -> Needed:
        pending = list(sinks)
        while pending:
            node = pending.pop()
            if not isinstance(node, Operation):
                self.tensors.add(id(node))
                if id(node) in self.given:
                    continue
                node = node.op
            elif node.type == "Placeholder" and (
                id(node.outputs[0]) in self.given or id(node.outputs[0]) in (self._links or ())
            ):
                continue
            if node not in self.nodes:
                self.nodes[node] = None
                pending += self.inputs_of(node)
                pending += node.control_inputs if self._with_control_inputs else ()
        return self

    def in_order(self) -> list[Operation]:
        """Creation order, but writes wait while anything else can run: unordered reads then see old values.

        As in TensorFlow, the exception is a write to a reference variable that needs no arithmetic on arrays. It is
        done before the readers that wait for such arithmetic. And a counter that waits for nothing is raised first.
        """
        before = {node: self._before(node) for node in self.nodes}
        first = {each for node in filter(_counts, self.nodes) for each in (node, *before[node])}
        order = self._sorted(before, (), first)
        if not any(map(_writes_reference, order)):
            return order
        late: set[Operation] = set()
        quick_writes: dict[int, list[Operation]] = {}
        overtaken: dict[Operation, set[Operation]] = {}
        for node in order:
            if any(other in late or _computes_arrays(other) for other in before[node]):
                late.add(node)
            elif _writes_reference(node):
                quick_writes.setdefault(id(_aliased(node.inputs[0])), []).append(node)
        for node in late if quick_writes else ():
            if writes := [write for tensor in node.inputs for write in quick_writes.get(id(_aliased(tensor)), ())]:
                overtaken[node] = before[node].union(writes)
        return self._sorted(before | overtaken, set().union(*quick_writes.values()), first) if overtaken else order

    def _before(self, node: Operation) -> set[Operation]:
        before = {tensor.op for tensor in self.inputs_of(node) if id(tensor) not in self.given}
        before.update(other for other in node.control_inputs if other in self.nodes)
        return before

    def _sorted(
        self,
        waits_for: Mapping[Operation, set[Operation]],
        hurried: Container[Operation],
        first: Container[Operation],
    ) -> list[Operation]:
        waiting: dict[Operation, int] = {}
        followers: dict[Operation, list[Operation]] = {node: [] for node in self.nodes}
        ready = []
        for node in self.nodes:
            if node.excludes and not node.graph.building_function and any(n in self.nodes for n in node.excludes[0]):
                raise errors.InvalidArgumentError(None, node, f"{node.excludes[1]}\nThe op was made at {node.origin}")
            before = waits_for[node]
            waiting[node] = len(before)
            for other in before:
                followers[other].append(node)
            if not before:
                ready.append(_priority(node, hurried, first))
        heapq.heapify(ready)
        order = []
        while ready:
            order.append(heapq.heappop(ready)[-1])
            for node in followers[order[-1]]:
                waiting[node] -= 1
                if not waiting[node]:
                    heapq.heappush(ready, _priority(node, hurried, first))
        if len(order) < len(self.nodes):
            stuck = [node.name for node, count in waiting.items() if count]
            raise errors.InvalidArgumentError(None, None, f"The graph has a cycle among these ops: {stuck[:10]}")
        return order


def _writes_reference(node: Operation) -> bool:
    return bool(node.binding.refs) and node.type in ("Assign", "AssignAdd", "AssignSub")


def _counts(node: Operation) -> bool:
    """Whether it adds a constant to an integer scalar variable, and depends on nothing else."""
    if node.type not in ("AssignAdd", "AssignAddVariableOp"):
        return False
    variable, step = (tensor.op for tensor in node.inputs)
    is_free = not (node.control_inputs or variable.inputs or variable.control_inputs or step.control_inputs)
    is_scalar = node.inputs[1].dtype.is_integer and node.inputs[1].shape.rank == 0
    return is_free and is_scalar and step.type == "Const" and not node.graph.building_function


def _computes_arrays(node: Operation) -> bool:
    op = node.binding.op
    if op.only_moves or op.creates or not node.inputs:
        return False
    return any(tensor.shape.rank != 0 for tensor in node.outputs)


def _aliased(tensor: Tensor) -> Tensor:
    while tensor.op.binding.op.aliases:
        tensor = tensor.op.inputs[0]
    return tensor


def _priority(
    node: Operation, hurried: Container[Operation], first: Container[Operation]
) -> tuple[int, int, int, Operation]:
    writes = bool(node.binding.op.writes) or any(body.has_effects for body in node.bodies)
    return -1 if node in first else 1 if node in hurried else 2 * writes, node.index, id(node), node


def live_loop_variables(cond: FuncGraph, body: FuncGraph, wanted: Sequence[bool]) -> list[bool]:
    """The loop variables that the wanted ones, the condition or the body's effects depend on."""
    cond_inputs, body_inputs = cond.inputs, body.inputs
    in_cond = Needed({id(tensor) for tensor in cond_inputs}).add([*cond.outputs, *cond.control_outputs])
    in_body = Needed({id(tensor) for tensor in body_inputs}).add(body.control_outputs)
    live = [False] * len(wanted)
    while True:
        found = [
            i
            for i in range(len(wanted))
            if not live[i]
            and (wanted[i] or id(cond_inputs[i]) in in_cond.tensors or id(body_inputs[i]) in in_body.tensors)
        ]
        if not found:
            return live
        for i in found:
            live[i] = True
        in_body.add(body.outputs[i] for i in found)
