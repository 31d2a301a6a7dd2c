"""Builds stored nodes into the default graph, turning TensorFlow 1's loops and conditionals into While and If."""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.flow_nodes import COUNTING_VARIABLES, add_branches, add_loop
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import common_dims
from tfcompat._src.ops.control_flow import switch_merge
from tfcompat._src.saving.graphs import expanded_ops, node_import, stored_lists
from tfcompat._src.saving.graphs.frames import Choice, FirstLive, Loop, Path
from tfcompat._src.saving.graphs.renamed_ops import find_op
from tfcompat._src.saving.graphs.stored_lists import Key, Resources
from tfcompat._src.saving.graphs.stored_nodes import CONTROL, Guard, Node, Ref, in_order

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.protos import messages

# Adds a plain node to the default graph, given its inputs and its name there.
MakeOp = Callable[[Node, list[Any], str], Operation]


@dataclasses.dataclass
class Scope:
    """What is built so far in a graph, a branch or a body, and around it. A CONTROL port holds an Operation."""

    built: collections.ChainMap[Ref, Any]
    lists: dict[Key, Any]
    path: Path = ()

    def inner(self, step: str | Guard) -> Scope:
        return Scope(self.built.new_child(), dict(self.lists), (*self.path, step))

    def tensor(self, ref: Ref, reader: Node) -> Any:
        if ref not in self.built:
            count = sum(other.node == ref.node and other.port != CONTROL for other in self.built)
            raise ValueError(
                f"Node '{reader.name}': Connecting to invalid output {ref.port} of source node {ref.node} "
                f"which has {count} outputs."
            )
        return self.built[ref]

    def waiting_for(self, names: Iterable[str]) -> Any:
        """A block whose new nodes wait for these. The If or While around them waits for those that are outside."""
        graph = get_default_graph()
        found = (self.built.get(Ref(name, CONTROL)) for name in names)
        return graph.scopes.setting(control_inputs=tuple({op: None for op in found if op and op.graph is graph}))

    def define(self, name: str, op: Operation, outputs: Sequence[Any]) -> None:
        self.built[Ref(name, CONTROL)] = op
        self.built.update((Ref(name, port), tensor) for port, tensor in enumerate(outputs))


@dataclasses.dataclass(eq=False)
class _Part:
    """What becomes one op: a node, a loop, or nodes under one predicate that are all needed together."""

    nodes: list[Node]
    is_conditional: bool = False

    @property
    def name(self) -> str:
        return self.nodes[0].name


class GraphBuilder:
    def __init__(
        self,
        make_op: MakeOp,
        function: Callable[[str], FuncGraph],
        resources: Resources,
        claim_name: Callable[[str], str],
    ) -> None:
        self._make_op, self._resources, self._claim_name = make_op, resources, claim_name
        self._function = function
        self._outermost = get_default_graph()

    def build(self, nodes: list[Node], scope: Scope, wanted: Iterable[Ref]) -> None:
        """Builds nodes that are in order. Of the conditional ones, only what is wanted or used is kept."""
        if all(node.path == scope.path and not isinstance(node, Choice) for node in nodes):
            for node in nodes:
                self._build_node(node, scope)
            return
        wanted = list(wanted)
        part_of = self._partition(nodes, len(scope.path), wanted)
        shared = dict.fromkeys(wanted)
        for node in nodes:
            if node.name in part_of:
                shared.update((ref, None) for ref in node.needs() if part_of.get(ref.node) is not part_of[node.name])
        leaving = collections.defaultdict(list)
        for ref in shared:
            leaving[part_of.get(ref.node)].append(ref)

        def before(part: _Part) -> list[_Part]:
            found = (part_of.get(ref.node) for node in part.nodes for ref in node.needs())
            return [other for other in found if other is not None and other is not part]

        for part in in_order((part_of[node.name] for node in nodes if node.name in part_of), before):
            if part.is_conditional:
                self._build_conditional(part.nodes, leaving[part], scope)
            else:
                self._build_node(part.nodes[0], scope)

    def _partition(self, nodes: list[Node], depth: int, wanted: list[Ref]) -> dict[str, _Part]:
        """Groups conditional nodes by the results that need them, so that a run does no more than TensorFlow's."""

        def predicate(node: Node) -> Ref | None:
            step = node.path[depth] if len(node.path) > depth else node if isinstance(node, Choice) else None
            return getattr(step, "predicate", None)

        def is_result(node: Node) -> bool:
            return isinstance(node, Choice) and len(node.path) == depth

        by_name = {node.name: node for node in nodes}
        leaves = {ref.node for ref in wanted}
        results: dict[str, set[str]] = collections.defaultdict(set)
        parts: dict[Any, _Part] = {}
        part_of: dict[str, _Part] = {}
        for node in reversed(nodes):
            own, group = predicate(node), None
            if own is not None:
                if is_result(node) or node.name in leaves or self._resources.changes(node):
                    results[node.name].add(node.name)
                if not (needed_by := frozenset(results[node.name])):
                    continue
                is_for_one_merge = len(needed_by) == 1 and is_result(by_name[next(iter(needed_by))])
                group = own, needed_by, None if is_for_one_merge else node.path[depth]
            part = part_of[node.name] = parts.setdefault(group or node.name, _Part([], own is not None))
            part.nodes.append(node)
            for ref in node.needs():
                if (source := by_name.get(ref.node)) and own and predicate(source) == own and not is_result(source):
                    results[ref.node] |= results[node.name]
                else:
                    leaves.add(ref.node)
        for part in parts.values():
            part.nodes.reverse()
        return part_of

    def _name(self, stored: str) -> str:
        graph = get_default_graph()
        return self._claim_name(stored) if graph is self._outermost else graph.unique_name(stored)

    def _pass_on(self, name: str, values: Sequence[Any], proto: messages.NodeDef, scope: Scope) -> None:
        """Gives values the name that they have in the file."""
        graph = get_default_graph()
        tensors = [convert(value) for value in values]
        op = raw.NoOp if not tensors else raw.Identity if len(tensors) == 1 else raw.IdentityN
        binding = Binding(op, [tensor.dtype for tensor in tensors], (len(tensors),) if op.has_lists else None, {})
        made = graph.add_node(binding, tensors, self._name(name))
        scope.define(name, made, made.outputs)
        node_import.apply_stored_shapes(proto, made.outputs)

    def _helper_scope(self, name: str) -> Any:
        """The name scope for the ops that stand for a stored node."""
        graph = get_default_graph()
        return graph.scopes.setting(name=self._name(f"{name}/imported"))

    def _start_gradient_arrays(self, nodes: Iterable[Node], scope: Scope) -> None:
        resources = self._resources
        for node in nodes if resources.handle_givers else ():
            giver, key = resources.handle_givers.get(node.name), resources.keys.get(node.name)
            if giver is None or key is None or key in scope.lists:
                continue
            if scope.path[: len(giver.path)] == giver.path and Ref(giver.name) in scope.built:
                with self._helper_scope(giver.name):
                    scope.lists[key] = resources.first_gradients(key, scope.built[Ref(giver.name)], scope.lists)

    def _build_node(self, node: Node, scope: Scope) -> None:
        self._start_gradient_arrays(node.descendants(), scope)
        inputs = [scope.tensor(ref, node) for ref in node.inputs]
        if isinstance(node, Loop):
            self._build_loop(node, inputs, scope)
            return
        with scope.waiting_for(node.controls):
            if node.name in self._resources.keys:
                with self._helper_scope(node.name):
                    outputs = [convert(each) for each in self._resources.apply(node, inputs, scope.lists)]
                keeps_shapes = stored_lists.gives_values(node) and not self._resources.holds_handles(
                    self._resources.keys[node.name]
                )
                self._pass_on(node.name, outputs, node.proto if keeps_shapes else None, scope)
            elif node.op in expanded_ops.OPS and find_op(node.op) is None:
                self._expand(node, inputs, scope)
            elif isinstance(node, FirstLive):
                with self._helper_scope(node.name):
                    merged = _merged(node, inputs)
                self._pass_on(node.name, merged, node.proto, scope)
            elif node.name in self._resources.handle_copies:
                self._pass_on(node.name, inputs, None, scope)
            elif node.op == "Identity" and (node.proto is None or node.proto.op != "Identity"):
                self._pass_on(node.name, inputs, node.proto, scope)
            else:
                made = self._make_op(node, inputs, self._name(node.name))
                scope.define(node.name, made, made.outputs)

    def _expand(self, node: Node, inputs: list[Tensor], scope: Scope) -> None:
        with self._helper_scope(node.name):
            made = expanded_ops.expand(node.proto, inputs, self._function)
        effects = [made] if isinstance(made, Operation) else []
        with get_default_graph().control_dependencies(effects):
            self._pass_on(node.name, [] if isinstance(made, Operation) else made, node.proto, scope)

    def _build_conditional(self, nodes: list[Node], leaving: list[Ref], scope: Scope) -> None:
        depth = len(scope.path)
        everything = [each for node in nodes for each in node.descendants()]
        self._start_gradient_arrays(everything, scope)
        names = {node.name for node in everything}
        users = self._resources.users
        keys = [key for key in self._resources.written(everything) if key in scope.lists or users[key] - names]
        last = nodes[-1]
        label = last.frame if isinstance(last, Loop) else last.name
        choice = last if isinstance(last, Choice) and len(last.path) == depth else None
        guards_outside = sum(isinstance(step, Guard) for step in last.path[depth:]) + isinstance(last, Choice)
        predicate = scope.tensor(last.predicates[len(last.predicates) - guards_outside], last)
        stored_predicate = choice.predicate if choice else last.path[depth].predicate  # type: ignore[union-attr]
        refs = [] if choice else [ref for ref in leaving if ref.port != CONTROL]
        graphs, results = {}, {}
        for branch in (True, False):
            inner = scope.inner(Guard(stored_predicate, branch))
            members = [node for node in nodes if node.path[: depth + 1] == inner.path]
            wanted = [choice.inputs[branch]] if choice else leaving
            graphs[branch] = _control_flow_graph(f"{label}_{str(branch).lower()}")
            with graphs[branch].as_default():
                self.build(members, inner, wanted)
                own = inner.built.maps[0]
                graphs[branch].control_outputs += [own[ref] for ref in wanted if ref.port == CONTROL and ref in own]
                values = [inner.tensor(wanted[0], last)] if choice else [own.get(ref) for ref in refs]
                if choice and Ref(choice.name, 1) in leaving:
                    values.append(convert(np.int32(branch != choice.is_swapped)))
                results[branch] = values + [inner.lists.get(key) for key in keys]
        for branch, graph in graphs.items():
            with graph.as_default():
                graph.outputs = [_result(own, other) for own, other in zip(results[branch], results[not branch])]
        controls = [ref.node for node in nodes for ref in node.needs() if ref.port == CONTROL]
        with scope.waiting_for(controls):
            made = add_branches(predicate, [graphs[True], graphs[False]], False, self._name(f"{label}/If") + "/")
        values = list(made.outputs[: len(made.outputs) - len(keys)])
        scope.lists.update(zip(keys, made.outputs[len(values) :]))
        scope.built.update((Ref(node.name, CONTROL), made) for node in nodes)
        scope.built.update(zip(refs, values))
        if choice:
            self._pass_on(choice.name, values, choice.proto, scope)

    def _build_loop(self, loop: Loop, inputs: list[Any], scope: Scope) -> None:
        keys = [key for key in self._resources.written(loop.descendants()) if key in scope.lists]
        firsts = inputs + [scope.lists[key] for key in keys]
        stored = [node_import.stored_shapes(variable.proto)[:1] for variable in loop.variables] + [[]] * len(keys)
        shapes = [given[0] if given else first.dims for given, first in zip(stored, firsts)]

        def function(suffix: str, results: list[Ref], is_body: bool) -> FuncGraph:
            graph, inner = _control_flow_graph(f"{loop.frame}_{suffix}"), scope.inner(loop.frame)
            arguments = [
                graph.add_argument(first.dtype.base_dtype, dims, like=first) for first, dims in zip(firsts, shapes)
            ]
            inner.built.update(zip((Ref(variable.name) for variable in loop.variables), arguments))
            inner.lists.update(zip(keys, arguments[len(inputs) :]))
            effects = [Ref(node.name, CONTROL) for node in loop.body if is_body and self._resources.changes(node)]
            with graph.as_default():
                self.build(_needed(loop.body, results + effects), inner, results)
                values = [inner.tensor(ref, loop) for ref in results] + [inner.lists[key] for key in keys if is_body]
                graph.outputs = [graph.capture(value) for value in values]
            return graph

        # Where the file gives no shape, a variable's is what its first and later values have in common.
        while True:
            body = function("body", loop.updates, is_body=True)
            relaxed = [
                dims if given else common_dims(dims, out.dims) for given, dims, out in zip(stored, shapes, body.outputs)
            ]
            if relaxed == shapes:
                break
            shapes = relaxed
        condition = function("cond", [loop.condition or Ref("")], is_body=False)
        with scope.waiting_for(ref.node for ref in loop.needs() if ref.port == CONTROL):
            made = add_loop(condition, body, firsts, self._name(f"{loop.frame}/While") + "/")
        finals = made.outputs[COUNTING_VARIABLES:]
        scope.define(loop.name, made, finals[: len(inputs)])
        scope.lists.update(zip(keys, finals[len(inputs) :]))


def _merged(node: FirstLive, inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
    """A value or a predicate from a branch that was not taken is a filler, which an earlier predicate rules out."""
    values, predicates = inputs[: len(node.branches)], iter(inputs[len(node.branches) :])
    tests = [[switch_merge.holds(next(predicates), branch) for branch in own] for own in node.branches]
    flags = [functools.reduce(raw.LogicalAnd, own, convert(True)) for own in tests]
    return switch_merge.first_live(flags, [functools.partial(raw.Identity, value) for value in values], node.name)


def _control_flow_graph(name: str) -> FuncGraph:
    graph = FuncGraph(name, collections={}, ordered=False)
    graph.is_control_flow_graph = graph.is_v1_flow = True
    return graph


def _result(own: Any, other: Any) -> Tensor:
    """A branch's output, or a filler where only the other branch has one."""
    if own is None:
        return raw.FakeParam(dtype=other.dtype.base_dtype, shape=other.dims)
    return own if getattr(own, "graph", None) is get_default_graph() and not own.dtype.is_ref else raw.Identity(own)


def _needed(nodes: list[Node], wanted: list[Ref]) -> list[Node]:
    names, kept = {ref.node for ref in wanted}, []
    for node in reversed(nodes):
        if node.name in names:
            names.update(ref.node for ref in node.needs())
            kept.append(node)
    return kept[::-1]
