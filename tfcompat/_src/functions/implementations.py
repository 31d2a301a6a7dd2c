"""Interchangeable functions: those that name the same `api_implements` among their attributes.

A library calls one of them and registers the others with `add_to_graph`. TensorFlow then runs the one whose
`api_preferred_device` is where the call lands, and samplers give other numbers by it. Here the CPU's is always taken,
so that results are the same on every device.
"""

from tfcompat._src.graph.control_flow_ops import CALL_OPS
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation


def _api(graph: FuncGraph) -> object:
    return graph.function_attributes.get("api_implements")


def _prefers_cpu(graph: FuncGraph) -> bool:
    return graph.function_attributes.get("api_preferred_device") == "CPU"


def _can_stand_in(offered: FuncGraph, call: Operation) -> bool:
    called = call.attrs["f"]
    return (
        _api(called) == _api(offered)
        and not _prefers_cpu(called)
        and [tensor.dtype for tensor in called.inputs] == [tensor.dtype for tensor in offered.inputs]
        and [tensor.dtype for tensor in called.outputs] == [tensor.dtype for tensor in offered.outputs]
    )


def offer(offered: FuncGraph, graph: Graph) -> None:
    """Points the calls that `graph` holds at `offered`, if that is the CPU's version of what they call."""
    if _api(offered) is None or not _prefers_cpu(offered):
        return
    for node in graph.nodes:
        if node.type in CALL_OPS and _can_stand_in(offered, node):
            node.rebind({"f": offered})
