"""The gradient of If and Case: the same choice again, among the branches' backward graphs."""

from collections.abc import Iterator, Sequence

from tfcompat._src.autodiff.accumulate import Gradient, as_slices, total, zeros_for
from tfcompat._src.autodiff.backward_graphs import BackwardGraph, describe_new_outputs
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.flow_nodes import add_branches, editing, inner_graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.types import dtypes


def _can_share_output(a: Tensor, b: Tensor) -> bool:
    return (
        a.dtype is b.dtype and a.dtype not in (dtypes.variant, dtypes.resource) and a.dims == b.dims and is_full(a.dims)
    )


def _extend(node: Operation, needed: Sequence[Sequence[Tensor]]) -> None:
    """Adds each branch's `needed` tensors as outputs, for which the other branches give placeholders.

    Branches share an output where they can, or a long chain of cases would pass on every link's values.
    """
    branches = [branch.variant("forward") for branch in node.bodies]
    added: list[dict[int, Tensor]] = []  # for each new output, the tensors by branch
    sources: list[Tensor] = []
    for index, (branch, tensors) in enumerate(zip(branches, needed)):
        present, free = set(map(id, branch.outputs)), list(range(len(added)))
        for tensor in (each for each in tensors if id(each) not in present):
            shared = next((slot for slot in free if _can_share_output(sources[slot], tensor)), None)
            if shared is None:
                added.append({index: tensor})
                sources.append(tensor)
            else:
                added[shared][index] = tensor
                free.remove(shared)
    if not added:
        return
    for index, branch in enumerate(branches):
        with editing(branch):
            branch.outputs += [
                given[index] if index in given else raw.FakeParam(dtype=like.dtype, shape=like.dims)
                for given, like in zip(added, sources)
            ]
    known, sources = len(node.outputs), [*node.outputs, *sources]
    attrs = {"branches": branches} if "branches" in node.attrs else dict(zip(("then_branch", "else_branch"), branches))
    node.rebind(attrs | {"Tout": [tensor.dtype for tensor in sources], "output_shapes": ()})
    describe_new_outputs(node, sources, known)


def as_output(node: Operation, tensor: Tensor) -> Tensor:
    """The output of a conditional that is this tensor of its first branch. It means nothing if another is taken."""
    with op_count.hidden():
        _extend(node, [[tensor], *[()] * (len(node.bodies) - 1)])
    return next(outer for outer, inner in zip(node.outputs, node.bodies[0].outputs) if inner is tensor)


def _may_reach_a_variable(tensor: SymbolicTensor) -> bool:
    """Whether a gradient that is slices here may still be slices for an optimizer."""
    return not tensor.op.inputs or tensor.op.binding.op.keeps_slices


def _model(options: Sequence[Gradient], prefers_slices: bool) -> Gradient:
    """The form that an input's gradient takes in every branch."""
    present = [grad for grad in options if grad is not None]
    preferred = (grad for grad in present if isinstance(grad, IndexedSlices) == prefers_slices)
    return next(preferred, present[0] if present else None)


def _parts_like(grad: Gradient, model: Gradient, source: Tensor) -> list[Tensor]:
    if model is None:
        return []
    grad = zeros_for(source) if grad is None else grad
    if not isinstance(model, IndexedSlices):
        return [convert(grad)]
    slices = as_slices(grad)
    assert slices.dense_shape is not None and model.dense_shape is not None
    return [
        slices.values,
        raw.Cast(slices.indices, DstT=model.indices.dtype),
        raw.Cast(slices.dense_shape, DstT=model.dense_shape.dtype),
    ]


def _take(model: Gradient, flat: Iterator[Tensor]) -> Gradient:
    if isinstance(model, IndexedSlices):
        return IndexedSlices(next(flat), next(flat), next(flat))
    return None if model is None else next(flat)


def gradient(node: Operation, *grads: Gradient) -> list[Gradient]:
    """Where only some branches give slices, TensorFlow 1's `cond` gives a dense gradient and every other slices."""
    selector, *inputs = node.inputs
    assert node.wanted is not None
    is_v1, ends_dense = node.bodies[0].is_v1_flow, getattr(get_default_graph(), "ends_dense", False)
    seeded = [grad if isinstance(grad, IndexedSlices) else grad is not None for grad in grads]
    seeds = [grad for grad in grads if grad is not None]
    backwards = [BackwardGraph(branch, seeded, node.wanted[1:], ends_dense=ends_dense) for branch in node.bodies]
    _extend(node, [backward.intermediates() for backward in backwards])
    options = list(zip(*(backward.gradients for backward in backwards)))
    models = [_model(each, not is_v1 and _may_reach_a_variable(x)) for each, x in zip(options, inputs)]
    if ends_dense:
        models = [model.values if isinstance(model, IndexedSlices) else model for model in models]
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
    found = [_take(model, flat) for model in models]
    for position, (grad, each) in enumerate(zip(found, options)):
        if is_v1 and isinstance(grad, IndexedSlices) and all(option is not None for option in each):
            # The branch that was not taken gives zeros for every row, so momentum moves them all.
            found[position] = total([as_slices(zeros_for(inputs[position])), grad])
    return [None, *found]
