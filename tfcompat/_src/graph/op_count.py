"""How many ops TensorFlow 1.15 would have made so far, which is the seed that it gives an op without one.

Every node counts as one op. Code that builds other ops than 1.15 does says so with `add` or `counted_as`.
`tests/ops/op_counts_1_15.json` holds the counts of 1.15 itself.
"""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping

from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.types import switches

_NOT_COUNTING = contextlib.nullcontext()


@dataclasses.dataclass(frozen=True, eq=False)
class Backward:
    """How many ops 1.15 makes for the gradient of one block."""

    ops: int
    gates: int = 0  # more, under `gate_gradients`
    per_input: int = 0  # more, for each input that needs a gradient
    parts: int = 1  # of each input's gradient, which then have to be added up
    for_inputs: Mapping[int, int] = dataclasses.field(default_factory=dict)  # as `per_input`, by a tensor's id


INVARIANT = Backward(0)  # of what 1.15 makes once, before the loop


def is_on() -> bool:
    """Whether a graph is being built in the 1.15 dialect."""
    return switches.tf1_dialect and not executing_eagerly()


def is_in_function() -> bool:
    """Whether 1.15 would be building a function, where a branch is one op. Its own branches and loops are none."""
    if not is_on():
        return False
    graph = get_default_graph()
    while getattr(graph, "is_control_flow_graph", False):
        graph = graph.outer_graph  # type: ignore[attr-defined]
    return graph.building_function


def add(ops: int) -> None:
    """Counts ops that 1.15 makes here and we do not; if negative, the reverse."""
    if switches.tf1_dialect and not executing_eagerly():
        get_default_graph().tally.ops += int(ops)


def now() -> int:
    """The count, to come back to with `move_to`."""
    return get_default_graph().tally.ops


def move_to(ops: int) -> None:
    """Sets the count."""
    add(ops - now())


def counted_as(ops: int, backward: Backward | None = None) -> contextlib.AbstractContextManager[None]:
    """A block that counts as `ops` ops, whatever it builds. Without `backward`, its gradient counts node by node."""
    return _replacing(ops, backward) if is_on() else _NOT_COUNTING


@contextlib.contextmanager
def hidden() -> Iterator[None]:
    """A block that 1.15 has no counterpart of. Unlike under `counted_as`, its use of outer values is free too."""
    if not is_on():
        yield
        return
    tally = get_default_graph().tally
    before = tally.ops, tally.is_hidden
    tally.is_hidden = True
    try:
        yield
    finally:
        tally.ops, tally.is_hidden = before


def _open_flows(graph: Graph, home: Graph | None = None) -> Iterator[Graph]:
    while graph is not home and getattr(graph, "is_control_flow_graph", False):
        yield graph
        graph = graph.outer_graph  # type: ignore[attr-defined]


def enter(key: object, home: Graph, graph: Graph | None = None) -> None:
    """Counts the Switch or Enter by which each branch and loop around `graph` first takes a value made in `home`."""
    if switches.tf1_dialect:
        for flow in _open_flows(graph or get_default_graph(), home):
            if key not in flow.entered and not flow.tally.is_hidden:
                flow.entered.add(key)
                flow.tally.ops += 1


def use(value: object, graph: Graph | None = None) -> None:
    """As `enter`, for a tensor."""
    if isinstance(value, SymbolicTensor):
        enter(id(value), value.op.graph, graph)


def _entries(graph: Graph) -> int:
    return sum(len(flow.entered) for flow in _open_flows(graph))


@contextlib.contextmanager
def _replacing(ops: int, backward: Backward | None) -> Iterator[None]:
    graph = get_default_graph()
    before, first = graph.tally.ops - _entries(graph), len(graph.nodes)
    yield
    graph.tally.ops = before + int(ops) + _entries(graph)
    if backward is not None:
        for node in graph.nodes[first:]:
            node.counted_backward = backward


def next_seed() -> int:
    """The count, as a seed. A wrong correction must not give two ops the same numbers, so none is given twice."""
    tally = get_default_graph().tally
    seed = tally.ops
    while tally.seeds.setdefault(seed, tally.nodes) != tally.nodes:
        seed += 1
    return seed
