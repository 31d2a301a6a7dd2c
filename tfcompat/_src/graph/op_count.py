"""How many ops TensorFlow 1.15 would have made so far, which is the seed that it gives an op without one.

Every node counts as one op. Code that builds other ops than 1.15 does says so with `add` or `counted_as`.
`tests/ops/op_counts_1_15.json` holds the counts of 1.15 itself.
"""

import contextlib
import dataclasses
from collections.abc import Iterator

from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.types import switches

_NOT_COUNTING = contextlib.nullcontext()


@dataclasses.dataclass(frozen=True, eq=False)
class Backward:
    """How many ops 1.15 makes for the gradient of one block."""

    ops: int
    gates: int = 0  # more, under `gate_gradients`
    per_input: int = 0  # more, for each input that needs a gradient
    parts: int = 1  # of each input's gradient, which then have to be added up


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
        get_default_graph().tally.ops += ops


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
def _replacing(ops: int, backward: Backward | None) -> Iterator[None]:
    graph = get_default_graph()
    before, first = graph.tally.ops, len(graph.nodes)
    yield
    graph.tally.ops = before + ops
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
