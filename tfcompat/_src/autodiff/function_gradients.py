"""The gradient of a call, which is extended to give the values that it needs. Registers branches and loops too."""

from collections.abc import Sequence

from tfcompat._src.autodiff import branch_gradients, loop_gradients
from tfcompat._src.autodiff.accumulate import Gradient, is_differentiable, zeros_for
from tfcompat._src.autodiff.backward_graphs import BackwardGraph, describe_new_outputs
from tfcompat._src.autodiff.recorded import Node
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS, CALL_OPS, LOOP_OPS
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.runtime.execute import functions

_ORDERS_PREPARED = 3  # how many derivatives a persistent or nested tape can take through one eager call


def _backward(graph: FuncGraph, seeded: Sequence[bool], wanted: Sequence[bool]) -> BackwardGraph:
    key = tuple(id(tensor) for tensor, seed in zip(graph.outputs, seeded) if seed), tuple(wanted)
    if key not in graph.base.derived:
        graph.base.derived[key] = BackwardGraph(graph, seeded, wanted)
    return graph.base.derived[key]


def _giving(graph: FuncGraph, tensors: Sequence[Tensor]) -> FuncGraph:
    """`graph`, or a variant of it, with `tensors` among its outputs."""
    present = set(map(id, graph.outputs))
    if not (missing := [tensor for tensor in tensors if id(tensor) not in present]):
        return graph
    variant = graph.variant("forward")
    variant.outputs += missing
    return variant


def recordable(graph: FuncGraph, inputs: Sequence[Tensor]) -> FuncGraph:
    """The graph to call eagerly in place of `graph` while tapes record: it cannot be extended once it has run."""
    recorders = context.state.recorders
    follows = [getattr(recorder, "follows", lambda tensor: is_differentiable(tensor.dtype)) for recorder in recorders]
    wanted = tuple(any([follow(tensor) for follow in follows]) for tensor in inputs)  # noqa: C419
    if not any(wanted):
        return graph
    orders = _ORDERS_PREPARED if len(recorders) > 1 or getattr(recorders[0], "persistent", True) else 1
    key = "recordable", wanted, orders
    if key not in graph.derived:
        variant = graph
        for _ in range(orders):
            seeded = [is_differentiable(tensor.dtype) for tensor in variant.outputs]
            try:
                backward = _backward(variant, seeded, wanted)
            except LookupError:
                break  # an op has no gradient: that is an error only if someone asks for it
            before, variant = variant, _giving(variant, backward.intermediates())
            variant.derived["prepared"] = seeded, backward
            if variant is before:
                break
        graph.derived[key] = variant
    return graph.derived[key]


def _call_gradient(node: Node, *grads: Gradient) -> Sequence[Gradient]:
    graph = node.attrs["f"]
    assert node.wanted is not None
    backward = _backward(graph, [grad is not None for grad in grads], node.wanted)
    extended = _giving(graph, backward.intermediates())
    if extended is not graph:
        if not isinstance(node, Operation):
            results = _prepared_gradient(node, grads)
            return [None if model is None else grad for model, grad in zip(backward.gradients, results)]
        node.rebind({"f": extended, "Tout": [tensor.dtype for tensor in extended.outputs]})
        describe_new_outputs(node, extended.outputs, len(graph.outputs))
    return backward.apply([convert(grad) for grad in grads if grad is not None], _call_values(node))


def _call_values(node: Node) -> dict[int, Tensor]:
    graph = node.attrs["f"]
    return dict(zip(map(id, graph.outputs), node.outputs)) | dict(zip(map(id, graph.inputs), node.inputs))


def _prepared_gradient(node: Node, grads: Sequence[Gradient]) -> list[Gradient]:
    """For an eager call that lacks a value which the exact gradient needs: the one it was prepared for, with zeros."""
    graph = node.attrs["f"]
    seeded, backward = graph.derived.get("prepared", ((), None))
    if any(grad is not None for grad in grads[len(seeded) :]):
        raise NotImplementedError(f"A derivative of so high an order through {graph.base.name} is not supported.")
    seeds = [zeros_for(out) if g is None else convert(g) for out, g, seed in zip(node.outputs, grads, seeded) if seed]
    return backward.apply(seeds, _call_values(node))


for _name in CALL_OPS:
    getattr(raw, _name).gradient(_call_gradient)
for _name in BRANCH_OPS:
    getattr(raw, _name).gradient(branch_gradients.gradient, keeps_slices=True)
for _name in LOOP_OPS:
    getattr(raw, _name).gradient(loop_gradients.gradient)


functions.recordable.fill(recordable)
