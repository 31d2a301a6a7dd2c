"""Gradients of calls, branches and loops. Each forward op is extended to give the values that its gradient needs."""

from collections.abc import Iterator, Sequence
from typing import Any

from tfcompat.autodiff import loop_gradients
from tfcompat.autodiff.accumulate import is_differentiable, zeros_for
from tfcompat.autodiff.backward_graphs import BackwardGraph
from tfcompat.core import context, raw
from tfcompat.core.conversion import convert
from tfcompat.core.flow_nodes import add_branches, editing, inner_graph
from tfcompat.core.indexed_slices import IndexedSlices
from tfcompat.core.operation import Operation
from tfcompat.kernels.functional import BRANCH_OPS, CALL_OPS, LOOP_OPS

_ORDERS_PREPARED = 3  # how many derivatives a persistent or nested tape can take through one eager call


def _backward(graph: Any, seeded: Sequence[bool], wanted: Sequence[bool]) -> BackwardGraph:
    key = tuple(id(tensor) for tensor, seed in zip(graph.outputs, seeded) if seed), tuple(wanted)
    if key not in graph.base.derived:
        graph.base.derived[key] = BackwardGraph(graph, seeded, wanted)
    return graph.base.derived[key]  # type: ignore[no-any-return]


def _giving(graph: Any, tensors: Sequence[Any]) -> Any:
    """`graph`, or a variant of it, with `tensors` among its outputs."""
    present = set(map(id, graph.outputs))
    if not (missing := [tensor for tensor in tensors if id(tensor) not in present]):
        return graph
    variant = graph.variant("forward")
    variant.outputs += missing
    return variant


def recordable(graph: Any, inputs: Sequence[Any]) -> Any:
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


def _call_gradient(node: Any, *grads: Any) -> Sequence[Any]:
    graph = node.attrs["f"]
    backward = _backward(graph, [grad is not None for grad in grads], node.wanted)
    extended = _giving(graph, backward.intermediates())
    if extended is not graph:
        if not isinstance(node, Operation):
            results = _prepared_gradient(node, grads)
            return [None if model is None else grad for model, grad in zip(backward.gradients, results)]
        node.rebind({"f": extended, "Tout": [tensor.dtype for tensor in extended.outputs]})
        _describe_new_outputs(node, extended.outputs, len(graph.outputs))
    return backward.apply([convert(grad) for grad in grads if grad is not None], _call_values(node))


def _call_values(node: Any) -> dict[int, Any]:
    graph = node.attrs["f"]
    return dict(zip(map(id, graph.outputs), node.outputs)) | dict(zip(map(id, graph.inputs), node.inputs))


def _prepared_gradient(node: Any, grads: Sequence[Any]) -> list[Any]:
    """For an eager call that lacks a value which the exact gradient needs: the one it was prepared for, with zeros."""
    graph = node.attrs["f"]
    seeded, backward = graph.derived.get("prepared", ((), None))
    if any(grad is not None for grad in grads[len(seeded) :]):
        raise NotImplementedError(f"A derivative of so high an order through {graph.base.name} is not supported.")
    seeds = [zeros_for(out) if g is None else convert(g) for out, g, seed in zip(node.outputs, grads, seeded) if seed]
    return backward.apply(seeds, _call_values(node))  # type: ignore[no-any-return]


def _describe_new_outputs(node: Operation, sources: Sequence[Any], start: int) -> None:
    for output, source in zip(node.outputs[start:], sources[start:]):
        output.dims, output.handle_data = source.dims, source.handle_data


def _extend_branches(node: Operation, needed: Sequence[Sequence[Any]]) -> None:
    """Adds each branch's `needed` tensors as outputs, for which the other branches give placeholders."""
    branches = [branch.variant("forward") for branch in node.bodies]
    sources = list(node.outputs)
    for branch, tensors in zip(branches, needed):
        present = set(map(id, branch.outputs))
        for tensor in (each for each in tensors if id(each) not in present):
            sources.append(tensor)
            for other in branches:
                with editing(other):
                    other.outputs.append(
                        tensor if other is branch else raw.FakeParam(dtype=tensor.dtype, shape=tensor.dims)
                    )
    if (known := len(node.outputs)) < len(sources):
        attrs = (
            {"branches": branches} if "branches" in node.attrs else dict(zip(("then_branch", "else_branch"), branches))
        )
        node.rebind(attrs | {"Tout": [tensor.dtype for tensor in sources], "output_shapes": ()})
        _describe_new_outputs(node, sources, known)


def _branch_gradient(node: Any, *grads: Any) -> Sequence[Any]:
    selector, *inputs = node.inputs
    seeds = [convert(grad) for grad in grads if grad is not None]
    backwards = [BackwardGraph(branch, [grad is not None for grad in grads], node.wanted[1:]) for branch in node.bodies]
    _extend_branches(node, [backward.intermediates() for backward in backwards])
    options = list(zip(*(backward.gradients for backward in backwards)))
    models = [_model(each) for each in options]
    if all(model is None for model in models):
        return [None] * len(node.inputs)
    graphs = []
    for branch, backward in zip(node.bodies, backwards):
        graphs.append(inner_graph(f"{branch.name}_grad"))
        with graphs[-1].as_default():
            values = dict(zip(map(id, branch.outputs), node.outputs)) | dict(zip(map(id, branch.inputs), inputs))
            results = backward.apply(seeds, values)
            parts = [part for case in zip(results, models, inputs) for part in _parts_like(*case)]
            graphs[-1].outputs = [graphs[-1].capture(part) for part in parts]
    flat = iter(add_branches(selector, graphs, "branches" in node.attrs).outputs)
    return [None, *(_take(model, flat) for model in models)]


def _model(options: Sequence[Any]) -> Any:
    """The form that an input's gradient takes in every branch: slices only if no branch's is dense."""
    present = [grad for grad in options if grad is not None]
    return next((grad for grad in present if type(grad) is not IndexedSlices), present[0] if present else None)


def _parts_like(grad: Any, model: Any, source: Any) -> list[Any]:
    if model is None:
        return []
    if type(model) is not IndexedSlices:
        return [zeros_for(source) if grad is None else convert(grad)]
    if grad is None:
        zeros = zeros_for(source)
        grad = IndexedSlices(zeros, raw.Range(0, raw.Shape(zeros)[0], 1), raw.Shape(zeros))
    return [
        grad.values,
        raw.Cast(grad.indices, DstT=model.indices.dtype),
        raw.Cast(grad.dense_shape, DstT=model.dense_shape.dtype),
    ]


def _take(model: Any, flat: Iterator[Any]) -> Any:
    if type(model) is IndexedSlices:
        return IndexedSlices(next(flat), next(flat), next(flat))
    return None if model is None else next(flat)


for _names, _gradient in (
    (CALL_OPS, _call_gradient),
    (BRANCH_OPS, _branch_gradient),
    (LOOP_OPS, loop_gradients.gradient),
):
    for _name in _names:
        getattr(raw, _name).gradient(_gradient)
