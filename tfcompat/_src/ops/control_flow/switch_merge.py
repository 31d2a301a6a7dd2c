"""`switch` and `merge`, from which TensorFlow 1 programs build conditionals by hand.

Graphs here have no dead tensors. An output of `switch` is an Identity that fails if it is read on the wrong side, and
`merge` builds what lies between the switches and itself again, in the branches of a Case.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow.cond import cond, switch_case
from tfcompat._src.types import dtypes


def _require_graph(name: str) -> None:
    if executing_eagerly():
        raise RuntimeError(f"{name} works only in a graph. Use tf.cond, or Python's own `if`.")


def holds(predicate: Tensor, branch: bool) -> Tensor:
    """Whether the predicate has that value."""
    return predicate if branch else raw.LogicalNot(predicate)


def first_live(flags: Sequence[Tensor], values: Sequence[Callable[[], Tensor]], label: str) -> tuple[Tensor, Tensor]:
    """Builds a Merge: the first value whose flag is true, and its position."""
    stacked = raw.Pack([raw.Reshape(flag, convert([], dtypes.int32)) for flag in flags])
    check = raw.Assert(raw.Any(stacked, 0), [convert(f"No input of the Merge '{label}' has a value.")])
    with get_default_graph().control_dependencies([check]):
        position = raw.ArgMax(raw.Cast(stacked, DstT=dtypes.int32), 0, output_type=dtypes.int32)
    return switch_case(position, list(values)), position


def _if_live(grad: Tensor, is_live: Tensor) -> Tensor:
    return raw.SelectV2(is_live, grad, raw.ZerosLike(grad))


def switch(
    data: TensorLike | IndexedSlices, pred: TensorLike, dtype: dtypes.DType | None = None, name: str | None = None
) -> tuple[Any, Any]:
    """`data` twice: the first has a value only if `pred` is false, and the second only if it is true.

    Join what is computed from them with `merge`. To run the side that has no value is an InvalidArgumentError.
    """
    _require_graph("switch")
    if isinstance(data, IndexedSlices):
        parts = zip(switch(data.values, pred, dtype, name), switch(data.indices, pred))
        false, true = (IndexedSlices(values, indices, data.dense_shape) for values, indices in parts)
        return false, true
    graph, value, predicate = get_default_graph(), convert(data, dtype), convert(pred, dtypes.bool)

    def side(branch: bool) -> Tensor:
        check = raw.Assert(holds(predicate, branch), [convert("This output of a Switch does not have value.")])
        with graph.control_dependencies([check]):
            output = raw.Identity(value)
        output.op.guard = predicate, branch
        output.op.custom_gradient = lambda _, grad: [_if_live(convert(grad), holds(predicate, branch))]
        return output

    with op_count.counted_as(1), graph.name_scope(name or "Switch"):
        return side(False), side(True)


def _before(node: Operation) -> list[Operation]:
    """What a node needs, less the check of a switch."""
    if node.guard is not None:
        return [node.inputs[0].op, *([node.guard[0].op] if node.guard[0].graph is node.graph else [])]
    return [*(tensor.op for tensor in node.inputs), *node.control_inputs]


def _ancestors(tensor: Tensor) -> list[Operation]:
    found, waiting = {tensor.op}, [tensor.op]
    while waiting:
        new = set(_before(waiting.pop())) - found
        found |= new
        waiting += new
    return sorted(found, key=lambda node: node.index)


def _rebuilt(tensor: Tensor, switches: Container[Operation]) -> Tensor:
    """`tensor` computed in the default graph, as if those outputs of switches had their values."""
    graph = get_default_graph()
    copies: dict[Operation, Operation] = {}

    def copy_of(each: Tensor) -> Tensor:
        return copies[each.op].outputs[each.value_index] if each.op in copies else each

    for node in _ancestors(tensor):
        if node in switches:
            copies[node] = raw.Identity(copy_of(node.inputs[0])).op
        elif any(other in copies for other in _before(node)):
            with graph.control_dependencies([copies.get(other, other) for other in node.control_inputs]):
                name = graph.claim_name(node.type)
                copy = copies[node] = graph.add_node(node.binding, list(map(copy_of, node.inputs)), name)
            copy.gradient_name, copy.custom_gradient, copy.guard = node.gradient_name, node.custom_gradient, node.guard
            for output, original in zip(copy.outputs, node.outputs):
                output.set_shape(original.shape)
    return copy_of(tensor)


def _all_hold(switches: Iterable[Operation]) -> Tensor:
    """A predicate is computed only if the earlier ones hold, since it may itself be behind their switches."""
    own = list(switches)
    guards = {(id(node.guard[0]), node.guard[1]): node.guard for node in own if node.guard is not None}

    def test(predicate: Tensor, branch: bool) -> Tensor:
        return holds(_rebuilt(predicate, own), branch)

    tests = [functools.partial(test, *guard) for guard in guards.values()]
    flag = tests[0]() if tests else convert(True)
    for later in tests[1:]:
        flag = cond(flag, later, lambda: convert(False))
    return flag


def merge(inputs: Sequence[TensorLike], name: str | None = None) -> tuple[Tensor, Tensor]:
    """The first of `inputs` that has a value, and its position. See `switch`."""
    _require_graph("merge")
    if any(each is None for each in inputs):
        raise ValueError(f"At least one of the merge inputs is None: {inputs}")
    tensors = [convert(each) for each in inputs]
    behind = [[node for node in _ancestors(tensor) if node.guard is not None] for tensor in tensors]
    # A switch that all inputs are behind is for a later merge to end.
    shared = set(behind[0]).intersection(*behind[1:])
    own = [[node for node in switches if node not in shared] for switches in behind]
    with op_count.counted_as(1), get_default_graph().name_scope(name or "Merge") as scope:
        values = [functools.partial(_rebuilt, *pair) for pair in zip(tensors, own)]
        value, position = first_live([_all_hold(switches) for switches in own], values, scope[:-1])
        return raw.Identity(value, name=scope), position
