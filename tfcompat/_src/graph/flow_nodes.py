"""Builds branch and loop graphs, and the If, Case and While nodes that run them."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import get_default_graph, stop_recording
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.process import recursion_limit
from tfcompat._src.types import dtypes, switches

COUNTING_VARIABLES = 2  # that `add_loop` puts before the caller's
_numbers = itertools.count()
_DEEPEST_NESTING = 400  # TensorFlow meets Python's recursion limit before this


def allow_nesting(depth: int) -> None:
    """Makes room on Python's stack: building, differentiating and running a nest of branches or loops all recurse."""
    if depth > _DEEPEST_NESTING:
        raise RecursionError(
            f"Branches and loops are nested more than {_DEEPEST_NESTING} deep. A function that calls itself inside "
            "tf.cond never ends in a graph, because both branches are traced; for many cases use tf.switch_case."
        )
    recursion_limit.make_room_for(depth)


def builds_v1_flow() -> bool:
    """Whether TensorFlow would use its first control flow here: inside a function it never does."""
    return not switches.control_flow_v2 and getattr(get_default_graph(), "is_v1_flow", True)


def inner_graph(name: str) -> FuncGraph:
    """A graph for a branch or a loop body. It shares the outer one's collections, names and rules for effects."""
    outer = get_default_graph()
    ordered = getattr(outer, "ordered", False)
    graph = FuncGraph(f"{name.replace('/', '_').strip('_')}_{next(_numbers)}", outer._collections, ordered)
    graph.is_control_flow_graph = True
    if not op_count.is_in_function():  # there 1.15 makes each a function, with a count of its own
        graph.tally = outer.tally
    graph.is_v1_flow = builds_v1_flow()
    graph.nesting = getattr(outer, "nesting", 0) + 1
    allow_nesting(graph.nesting)
    graph._name_counts = outer._name_counts  # variables and summaries made inside are named as if outside
    graph.scopes.name, graph.scopes.gradient_names = outer.scopes.name, outer.scopes.gradient_names
    graph.scopes.container, graph.scopes.devices = outer.scopes.container, outer.scopes.devices
    return graph


@contextlib.contextmanager
def editing(graph: Graph) -> Iterator[None]:
    """Adds nodes to a finished graph, or to the one that a variant stands on, outside every scope and tape."""
    graph = getattr(graph, "base", graph)
    with graph.as_default(), graph.scopes.setting(control_inputs=()), stop_recording():
        yield


def _share_captures(graphs: Sequence[FuncGraph]) -> list[Tensor]:
    captured = list({id(tensor): tensor for graph in graphs for tensor in graph.external_captures}.values())
    for graph in graphs:
        graph.reorder_captures(captured)
    return captured


def _add(
    op_name: str, graphs: Sequence[FuncGraph], *inputs: Tensor | Sequence[TensorLike], **attrs: object
) -> Operation:
    stateful = any(graph.is_stateful for graph in graphs)
    outer = get_default_graph()
    with outer.control_dependencies([node for graph in graphs for node in graph.outer_control_inputs]):
        results = getattr(raw, op_name if stateful else f"Stateless{op_name}")(*inputs, **attrs)
    return (results[0].op if results else outer.nodes[-1]) if isinstance(results, list) else results


def add_branches(selector: Tensor, branches: Sequence[FuncGraph], is_case: bool, name: str | None = None) -> Operation:
    """The If or Case node for finished branch graphs, which take nothing but captures."""
    captured = _share_captures(branches)
    for branch in branches:
        branch.seal()
    attrs: dict[str, Any] = (
        {"branches": branches} if is_case else {"then_branch": branches[0], "else_branch": branches[1]}
    )
    types = [tensor.dtype for tensor in branches[0].outputs]
    return _add("Case" if is_case else "If", branches, selector, captured, Tout=types, name=name, **attrs)


def add_loop(
    cond: FuncGraph,
    body: FuncGraph,
    initial: Sequence[Any],
    name: str | None = None,
    limit: TensorLike | None = None,
    **attrs: object,
) -> Operation:
    """The While node for finished graphs whose arguments are the loop variables. Captures become constant ones.

    Two variables are put first, a count of iterations and its `limit` (-1 for none): TensorFlow's gradient of an
    exported loop takes them to be there, without checking.
    """
    for graph in (cond, body):
        graph.arguments[:0] = [graph.placeholder(dtypes.int32, (), each) for each in ("counter", "maximum_iterations")]
    with editing(body):
        body.outputs = [raw.AddV2(body.arguments[0], 1), body.arguments[1], *body.outputs]
    if limit is not None:
        with editing(cond):
            cond.outputs = [raw.LogicalAnd(raw.Less(*cond.arguments[:2]), cond.outputs[0])]
    limit = convert(-1 if limit is None else limit, name="maximum_iterations")
    counting = [
        convert(0, name="loop_counter"),
        limit if limit.dtype is dtypes.int32 else raw.Cast(limit, DstT="int32"),
    ]
    captured = _share_captures([body, cond])
    body.outputs += body.internal_captures
    cond.seal()
    body.seal()
    attrs |= {"cond": cond, "body": body, "output_shapes": [tensor.dims for tensor in body.arguments]}
    return _add("While", [cond, body], [*counting, *initial, *captured], name=name, **attrs)
