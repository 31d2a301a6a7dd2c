"""Finds the loops and conditionals in TensorFlow 1's Switch, Merge, Enter and Exit nodes.

Each node gets the path of loops and guards that it runs under. Then Switch and Enter nodes give way to the values
that they pass on, and the nodes of each loop are gathered into one `Loop`.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

from tfcompat._src.graph.flow_nodes import allow_nesting
from tfcompat._src.saving.graphs.stored_nodes import CONTROL, Guard, Node, Ref, in_order, sorted_nodes

OPS = frozenset(
    "Switch RefSwitch Merge RefMerge Enter RefEnter Exit RefExit NextIteration RefNextIteration LoopCond "
    "ControlTrigger".split()
)
MAX_DEPTH = 200
Path = tuple[str | Guard, ...]


@dataclasses.dataclass(eq=False)
class Choice(Node):
    """The Merge that ends a conditional. Its inputs are the false branch's value, then the true one's."""

    predicate: Ref = Ref("")
    is_swapped: bool = False  # the file lists the true branch first


@dataclasses.dataclass(eq=False)
class FirstLive(Node):
    """Any other Merge. Its inputs are the values, and then the predicates of each value's guards."""

    branches: list[list[bool]] = dataclasses.field(default_factory=list)  # what those predicates must be


@dataclasses.dataclass(eq=False)
class Loop(Node):
    """Its inputs are the variables' first values, and its outputs their last."""

    frame: str = ""
    variables: list[Node] = dataclasses.field(default_factory=list)  # the Merge nodes
    updates: list[Ref] = dataclasses.field(default_factory=list)
    condition: Ref | None = None
    body: list[Node] = dataclasses.field(default_factory=list)
    captured: list[Ref] = dataclasses.field(default_factory=list)

    def needs(self) -> Iterator[Ref]:
        yield from Node.needs(self)
        yield from self.captured

    def descendants(self) -> Iterator[Node]:
        for node in self.body:
            yield from node.descendants()


def structured(nodes: dict[str, Node], results: list[Ref]) -> tuple[list[Node], list[Ref]]:
    """The outermost nodes in order, with `Loop` and `Choice` for control flow, and what the results are now."""
    if not any(node.op in OPS for node in nodes.values()):
        return sorted_nodes(nodes), results
    rewriter = _Rewriter(nodes)
    return rewriter.rewrite(), [rewriter.resolve(ref, []) for ref in results]


def _unsupported(node: Node, why: str) -> ValueError:
    return ValueError(f"Cannot import the control flow at the {node.op} node '{node.name}': {why}.")


def _frame_of(node: Node) -> str:
    return node.proto.attr["frame_name"].s.decode(errors="replace") if "frame_name" in node.proto.attr else ""


def _loop_depth(path: Path) -> int:
    """The length of the path up to and with its innermost loop."""
    return max((index + 1 for index, step in enumerate(path) if isinstance(step, str)), default=0)


class _Rewriter:
    def __init__(self, nodes: dict[str, Node]) -> None:
        self.nodes = nodes
        self.enters: dict[str, list[Node]] = {}
        self.loops: dict[str, Loop] = {}
        self.guards: dict[str, Ref] = {}  # the predicate of each conditional Switch
        self.passed_on: dict[str, tuple[Ref, list[str]]] = {}  # nodes that vanish: their value and control inputs
        for node in nodes.values():
            if node.op in OPS and len(node.inputs) < {"Switch": 2, "ControlTrigger": 0}.get(self.kind(node), 1):
                raise _unsupported(node, "it lacks an input")
            if self.kind(node) == "Enter":
                self.enters.setdefault(_frame_of(node), []).append(node)

    def kind(self, item: Node | Ref) -> str:
        node = self.nodes.get(item.node) if isinstance(item, Ref) else item
        return "" if node is None else node.op.removeprefix("Ref") if node.op in OPS else node.op

    def _before(self, vertex: Any) -> Iterator[Any]:
        """A frame's name stands for the moment when all its Enter nodes have their inputs."""
        if isinstance(vertex, Node) and self.kind(vertex) == "Enter":
            yield _frame_of(vertex)
            return
        for node in self.enters[vertex] if isinstance(vertex, str) else [vertex]:
            for ref in node.needs():
                if ref.node in self.nodes and not (self.kind(node) == "Merge" and self.kind(ref) == "NextIteration"):
                    yield self.nodes[ref.node]

    def _path_of(self, ref: Ref) -> Path:
        path = self.nodes[ref.node].path if ref.node in self.nodes else ()
        is_guarded = ref.node in self.guards and ref.port != CONTROL
        return (*path, Guard(self.guards[ref.node], bool(ref.port))) if is_guarded else path

    def _joined(self, node: Node, refs: Any) -> Path:
        paths = sorted({self._path_of(ref): None for ref in refs}, key=len, reverse=True) or [()]
        joined = (*paths[0], *dict.fromkeys(step for path in paths[1:] for step in path if step not in paths[0]))
        if _loop_depth(joined) > len(paths[0]):
            raise _unsupported(node, "its inputs come from different loops")
        if len(joined) > MAX_DEPTH:
            raise _unsupported(node, f"loops and conditionals may be nested {MAX_DEPTH} deep")
        allow_nesting(len(joined))
        return joined

    def rewrite(self) -> list[Node]:
        kept = []
        for vertex in in_order(list(self.nodes.values()), self._before):
            if isinstance(vertex, str):
                enters = self.enters[vertex]
                path = self._joined(enters[0], [ref for node in enters for ref in node.needs()])
                self.loops[vertex] = Loop(f"{vertex}:loop", "While", None, [], [], path, frame=vertex)
                kept.append(self.loops[vertex])
            elif (node := self._place(vertex)) is not None:
                kept.append(node)  # type: ignore[arg-type]
        outermost: list[Node] = []
        for node in kept:
            self._connect(node)
            depth = _loop_depth(node.path)
            (self.loops[str(node.path[depth - 1])].body if depth else outermost).append(node)
        for loop in sorted(self.loops.values(), key=lambda loop: -len(loop.path)):
            self._close(loop)
        return sorted_nodes({node.name: node for node in outermost})

    def _place(self, node: Node) -> Node | None:
        """Sets the node's path. Returns what stands for it from now on, if anything does."""
        kind = self.kind(node)
        if kind == "Merge":
            return self._place_merge(node)
        if kind == "Enter":
            loop = self.loops[_frame_of(node)]
            node.path = (*loop.path, loop.frame)
            loop.controls += node.controls
            self.passed_on[node.name] = node.inputs[0], []
            return None
        if kind == "ControlTrigger":
            # It keeps a stack's pushes and pops in order, which their lists now do.
            node.path = self._joined(node, node.needs())
            node.op, node.path = "NoOp", node.path[: _loop_depth(node.path)]
            node.controls = [name for name in node.controls if not self.kind(Ref(name)).startswith("StackP")]
            return node
        node.path = self._joined(node, node.needs())
        if kind == "Switch":
            self._place_switch(node)
            return None
        if kind == "Identity" and node.inputs and not node.controls and node.inputs[0].node in self.passed_on:
            # The pivot of a branch or a body. An Identity of a reference is a read, and stays.
            if self.nodes[node.inputs[0].node].op == "Switch":
                self.passed_on[node.name] = node.inputs[0], []
                return None
        if kind == "Exit":
            return self._place_exit(node)
        if kind == "LoopCond":
            self._own_loop(node).condition = Ref(node.name)
        return dataclasses.replace(node, op="Identity", proto=None) if node.op in OPS else node

    def _own_loop(self, node: Node) -> Loop:
        if not node.path or not isinstance(node.path[-1], str):
            raise _unsupported(node, "it is not directly within a loop")
        return self.loops[node.path[-1]]

    def _place_switch(self, node: Node) -> None:
        value, predicate = node.inputs[:2]
        controls = list(node.controls)
        if self.kind(predicate) != "LoopCond":
            # Copies of one predicate must give one guard.
            while self.kind(predicate) in ("Identity", "Enter") and (copy := self.nodes[predicate.node]).inputs:
                if self.kind(copy.inputs[0]).startswith("Variable"):
                    break
                predicate, controls = copy.inputs[0], controls + copy.controls
            self.guards[node.name] = predicate
        self.passed_on[node.name] = value, controls

    def _place_exit(self, node: Node) -> Node:
        loop = self._own_loop(node)
        source = node.inputs[0]
        while self.kind(source) in ("Switch", "Identity") and self.nodes[source.node].inputs:
            source = self.nodes[source.node].inputs[0]
        merges = [variable.name for variable in loop.variables]
        if source.node not in merges and self.kind(source) != "Enter":
            raise _unsupported(node, "its value is not one of the loop's variables")
        node.path = loop.path
        value = Ref(loop.name, merges.index(source.node)) if source.node in merges else source
        return Node(node.name, "Identity", node.proto, [value], [], loop.path)

    def _place_merge(self, node: Node) -> Node | None:
        updates = [ref for ref in node.inputs if self.kind(ref) == "NextIteration"]
        firsts = [ref for ref in node.inputs if ref not in updates]
        paths = [self._path_of(ref) for ref in firsts]
        if updates:
            if len(updates) != 1 or len(firsts) != 1 or self.kind(firsts[0]) != "Enter":
                raise _unsupported(node, "a loop variable needs one Enter and one NextIteration")
            node.path = paths[0]
            loop = self._own_loop(node)
            loop.variables.append(node)
            loop.inputs.append(firsts[0])
            loop.updates.append(updates[0])
            return None
        node.path = paths[0]
        if len(set(firsts)) == 1:
            return Node(node.name, "Identity", None, firsts[:1], node.controls, node.path)
        only = [[step for step in path if step not in other] or path[-1:] for path, other in zip(paths, paths[::-1])]
        guards = [steps[0] for steps in only if len(steps) == 1 and isinstance(steps[0], Guard)]
        if len(paths) != 2 or len(guards) != 2 or guards[0] != Guard(guards[1].predicate, not guards[1].branch):
            return self._first_live(node, paths)
        position = len(paths[0]) - 1 - paths[0][::-1].index(guards[0])
        node.path = paths[0][:position] + paths[0][position + 1 :]
        inputs = firsts[::-1] if guards[0].branch else firsts
        return Choice(
            node.name, "Merge", node.proto, inputs, node.controls, node.path, (), guards[0].predicate, guards[0].branch
        )

    def _first_live(self, node: Node, paths: list[Path]) -> Node:
        node.path = tuple(step for step in paths[0] if all(step in path for path in paths))
        if any(isinstance(step, str) and step not in node.path for path in paths for step in path):
            raise _unsupported(node, "its inputs come from different loops")
        guards = [[step for step in path if isinstance(step, Guard) and step not in node.path] for path in paths]
        inputs = node.inputs + [guard.predicate for own in guards for guard in own]
        branches = [[guard.branch for guard in own] for own in guards]
        return FirstLive(node.name, "Merge", node.proto, inputs, node.controls, node.path, (), branches)

    def resolve(self, ref: Ref, controls: list[str]) -> Ref:
        """The value behind Switch and Enter nodes, whose control inputs are added to `controls`."""
        while ref.node in self.passed_on:
            ref, inherited = self.passed_on[ref.node]
            controls += inherited
        return ref

    def _connect(self, node: Node) -> None:
        waiting = list(node.controls)
        node.inputs = [self.resolve(ref, waiting) for ref in node.inputs]
        guards = [step.predicate for step in node.path[_loop_depth(node.path) :] if isinstance(step, Guard)]
        guards += [node.predicate] if isinstance(node, Choice) else []
        node.predicates = tuple(self.resolve(ref, waiting) for ref in guards)
        controls: dict[str, None] = {}
        while waiting:
            name = waiting.pop()
            # A pivot only says that its branch runs. An Enter brings in a dependency from outside the loop.
            source = self.resolve(Ref(name), waiting).node
            if name not in self.passed_on or self.kind(Ref(name)) == "Enter":
                controls[source] = None
        node.controls = list(controls)

    def _close(self, loop: Loop) -> None:
        if loop.condition is None:
            raise _unsupported(self.enters[loop.frame][0], "its loop has no LoopCond")
        variables = {variable.name for variable in loop.variables}
        for node in loop.body:
            node.controls = [name for name in node.controls if name not in variables]
        loop.body = sorted_nodes({node.name: node for node in loop.body})
        inside = variables | {node.name for node in loop.body}
        loop.captured = list({ref: None for node in loop.body for ref in node.needs() if ref.node not in inside})
