"""Runs a map function on a whole batch at once, where that provably gives what it gives element by element."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.cursors import Element
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.runtime import failures
from tfcompat._src.runtime.compile import folding
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array

Rule = Callable[[Any, list[Array], list[bool]], Array]


def _elementwise(node: Any, values: list[Array], batched: list[bool]) -> Array:
    rank = len(node.outputs[0].dims)
    aligned = [
        value.reshape(len(value), *[1] * (rank + 1 - value.ndim), *value.shape[1:]) if own else value
        for value, own in zip(values, batched)
    ]
    return _as_it_is(node, aligned, batched)


def _reshape(node: Any, values: list[Array], batched: list[bool]) -> Array:
    return values[0].reshape(len(values[0]), *node.outputs[0].dims)


def _as_it_is(node: Any, values: list[Array], batched: list[bool]) -> Array:
    try:
        results = folding.fold(node.binding, [np.asarray(value) for value in values])
    except Exception as error:
        raise failures.located(error, node.type, None)  # noqa: B904 - it sets the cause
    assert results is not None
    return results[0]


def _only_adds_axes(node: Any) -> bool:
    """Whether a StridedSlice is like `x[..., tf.newaxis]`."""
    attrs, count = node.attrs, node.inputs[1].dims[0]
    return bool(attrs["ellipsis_mask"] | attrs["new_axis_mask"] == 2**count - 1)


def _rule(node: Any, batched: list[bool]) -> Rule | None:
    if not all(is_full(tensor.dims) for tensor in (*node.inputs, *node.outputs)):
        return None
    op = node.binding.op
    # No value may make it fail, or the error would belong to one element alone.
    if op.elementwise and (not op.fails_on_integers or node.outputs[0].dtype.is_floating):
        return _elementwise
    if not all(tensor.op.type in ("Const", "Pack") for tensor in node.inputs[1:]) or any(batched[1:]):
        return None
    if op.reshapes or (node.type == "StridedSlice" and _only_adds_axes(node)):
        return _reshape
    return _as_it_is if node.type == "OneHot" and node.attrs["axis"] == -1 else None


def on_whole_batch(graph: Any, captured: Element, shapes: Any) -> Callable[[Element], Element] | None:
    """`graph` as a function of stacked elements of these `shapes`, or None if it is not known to be safe."""
    arguments = graph.inputs[: len(graph.inputs) - len(captured)]
    if graph.is_stateful or any(tensor.dtype is dtypes.variant for tensor in (*graph.inputs, *graph.outputs)):
        return None
    if shapes is None or [tensor.dims for tensor in arguments] != list(shapes):
        return None
    shared = {id(tensor): value for tensor, value in zip(graph.inputs[len(arguments) :], captured)}
    steps = []
    for node in graph.nodes:
        batched = [id(tensor) not in shared for tensor in node.inputs]
        if node.type == "Const":
            shared[id(node.outputs[0])] = node.attrs["value"]
        elif node.type != "Placeholder":
            rule = _rule(node, batched)
            if rule is None:
                return None
            if any(batched):
                steps.append((rule, node, batched))
            else:
                shared[id(node.outputs[0])] = _as_it_is(node, [shared[id(x)] for x in node.inputs], batched)

    def call(columns: Element) -> Element:
        values = shared | {id(tensor): column for tensor, column in zip(arguments, columns)}
        for rule, node, batched in steps:
            inputs = [values[id(tensor)] for tensor in node.inputs]
            values[id(node.outputs[0])] = inputs[0] if node.type == "Identity" else rule(node, inputs, batched)
        return [
            np.repeat(values[id(tensor)][None], len(columns[0]), 0) if id(tensor) in shared else values[id(tensor)]
            for tensor in graph.outputs
        ]

    return call if arguments else None
