"""Refuses to save an iterator whose functions depend on state that a position cannot hold."""

from tfcompat._src.data.kernels.cursors import Run, StatePolicy
from tfcompat._src.data.kernels.source import makers
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.types import errors
from tfcompat._src.util import logs

_HARMLESS = ("LookupTableFind", "LookupTableSize")


def _stateful_op(graph: FuncGraph, random_counts: bool) -> str | None:
    for node in graph.nodes:
        op = node.binding.op
        if node.type in makers:  # its own cursor answers for it
            continue
        if (op.calls_python and op.is_stateful) or (random_counts and op.state_attr_names):
            return node.type
        if op.has_cells and not node.bodies and not node.type.startswith(_HARMLESS):
            return node.type
        if found := next(filter(None, (_stateful_op(body, random_counts) for body in node.bodies)), None):
            return found
    return None


def require_self_contained(run: Run, *functions: FuncGraph, runs_again: bool = False) -> None:
    """Applies the policy on external state. Random ops count only in a function that restoring `runs_again`."""
    for graph in functions:
        if run.shared.policy is not StatePolicy.IGNORE and (name := _stateful_op(graph, runs_again)):
            message = f"{name} is stateful. The dataset function {graph.name} depends on state that is not saved."
            if run.shared.policy is StatePolicy.FAIL:
                advice = "To save the iterator without it, set the option `experimental_external_state_policy`."
                raise errors.FailedPreconditionError(None, None, f"{message} {advice}")
            logs.warning("%s", message)
