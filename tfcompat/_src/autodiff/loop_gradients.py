"""The gradient of While: the loop pushes what each iteration's gradient needs, and a second loop pops it."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from tfcompat._src.autodiff.accumulate import (
    Gradient,
    as_slices,
    gradient_dims,
    gradient_dtype,
    has_gradient,
    total,
    zeros_for,
)
from tfcompat._src.autodiff.backward_graphs import BackwardGraph
from tfcompat._src.autodiff.gradients import nodes_before
from tfcompat._src.autodiff.list_lengths import blank_like_start
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.flow_nodes import COUNTING_VARIABLES, add_loop, editing, inner_graph
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.gradient_tools import dims_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Needed
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType


def _passes_through(output: Tensor, argument: Tensor) -> bool:
    while output is not argument and output.op.type == "Identity":
        output = output.op.inputs[0]
    return output is argument


def _empty_list(like: Tensor) -> Tensor:
    return raw.EmptyTensorList(dims_tensor(like.dims), -1, element_dtype=like.dtype)


def _active(node: Operation, grads: Sequence[Gradient], wanted: Sequence[bool]) -> list[bool]:
    """The loop variables that both depend on a wanted input and affect an output with a gradient."""
    body = node.attrs["body"]
    arguments, given = body.inputs, set(map(id, body.inputs))
    affects = [grad is not None for grad in grads]
    needed, added = Needed(given, with_control_inputs=False), set()
    while fresh := [i for i, flag in enumerate(affects) if flag and i not in added]:
        added.update(fresh)
        needed.add(body.outputs[i] for i in fresh)
        affects = [flag or (id(t) in needed.tensors and has_gradient(t)) for flag, t in zip(affects, arguments)]
    order = nodes_before(body.outputs, given, id)
    depends, before = list(wanted), None
    while depends != before:
        reached = {id(tensor) for tensor, flag in zip(arguments, depends) if flag}
        for inner in order:
            if inner.type != "StopGradient" and any(id(tensor) in reached for tensor in inner.inputs):
                reached.update(id(tensor) for tensor in inner.outputs if has_gradient(tensor))
        before, depends = depends, [flag or id(tensor) in reached for flag, tensor in zip(depends, body.outputs)]
    return [a and b for a, b in zip(affects, depends)]


def _may_write(graph: FuncGraph) -> bool:
    return any(
        node.binding.op.writes or node.binding.op.calls_python or any(map(_may_write, node.bodies))
        for node in graph.nodes
    )


class _Extension:
    """Adds loop variables to a While node, on variants of its graphs."""

    def __init__(self, node: Operation) -> None:
        self.node = node
        self.cond, self.body = node.attrs["cond"].variant("forward"), node.attrs["body"].variant("forward")
        self.initial: list[SymbolicTensor] = []

    def add(self, start: Callable[[], Tensor], advance: Callable[[Tensor], Tensor]) -> int:
        """A variable that begins as `start()` and becomes `advance(value)`. Returns its position."""
        with editing(self.node.graph):
            first = cast(SymbolicTensor, start())
        self.initial.append(first)
        for graph in (self.cond, self.body):
            graph.arguments.append(graph.base.placeholder(first.dtype, first.dims, "saved", first))
        with editing(self.body):
            self.body.outputs.append(advance(self.body.arguments[-1]))
        return len(self.body.outputs) - 1

    def add_stack(self, tensor: Tensor) -> int:
        return self.add(lambda: _empty_list(tensor), lambda stack: raw.TensorListPushBack(stack, tensor))

    def read_before(self, position: int, dtype: DType) -> int:
        """A constant loop variable: the value that a variable, which the loop only reads, has as the loop starts.

        It passes through the loop so that the tapes which recorded the loop follow it.
        """
        node = self.node
        with editing(node.graph):
            value = raw.ReadVariableOp(node.inputs[position], dtype=dtype)
        value.op.control_inputs = list(dict.fromkeys([*node.control_inputs, *(tensor.op for tensor in node.inputs)]))
        return self.add(lambda: value, lambda same: same)

    def finish(self) -> None:
        node, known = self.node, len(self.node.outputs)
        shapes = [tensor.dims for tensor in self.body.arguments]
        node.rebind({"cond": self.cond, "body": self.body, "output_shapes": shapes}, [*node.inputs, *self.initial])
        for output, first in zip(node.outputs[known:], self.initial):
            output.dims, output.handle_data = first.dims, first.handle_data


def _save_values(
    node: Operation, backward: BackwardGraph, steady: dict[int, int]
) -> tuple[Tensor, dict[int, Tensor], list[tuple[Tensor, Tensor]]]:
    """Extends the forward loop with what no earlier gradient had it save.

    Returns its trip count, the steady values by id, and (tensor, stack) pairs.
    """
    extension, saved = _Extension(node), vars(node).setdefault("saved_for_gradients", {})
    reads_are_steady = not _may_write(extension.body)
    if "trips" not in saved:
        saved["trips"] = extension.add(lambda: convert(0), lambda count: count + 1)
    values: dict[int, Tensor] = {key: node.inputs[position] for key, position in steady.items()}
    stacked, read = [], {}
    for tensor, inside in cast("list[tuple[SymbolicTensor, SymbolicTensor]]", backward.captures):
        if not backward.is_forward(tensor) or id(tensor) in values:
            continue
        if reads_are_steady and tensor.op.type == "ReadVariableOp" and id(tensor.op.inputs[0]) in steady:
            position = steady[id(tensor.op.inputs[0])]
            if ("read", position) not in saved:
                saved["read", position] = extension.read_before(position, tensor.dtype)
            read[id(tensor)] = saved["read", position]
            continue
        if (blank := blank_like_start(node, tensor, inside)) is not None:
            values[id(tensor)] = blank
            continue
        if id(tensor) not in saved:
            saved[id(tensor)] = extension.add_stack(tensor)
        stacked.append((tensor, saved[id(tensor)]))
    extension.finish()
    values |= {key: node.outputs[position] for key, position in read.items()}
    return node.outputs[saved["trips"]], values, [(tensor, node.outputs[position]) for tensor, position in stacked]


def _with_reads_folded(node: Operation, grads: Sequence[Gradient]) -> list[Gradient]:
    """Moves the gradient of each value from `read_before` to the variable that it was read from."""
    folded = list(grads)
    for key, position in vars(node).get("saved_for_gradients", {}).items():
        if isinstance(key, tuple) and folded[position] is not None:
            parts = [grad for grad in (folded[key[1]], folded[position]) if grad is not None]
            folded[key[1]], folded[position] = total(parts), None
    return folded


def gradient(node: Operation, *output_grads: Gradient) -> Sequence[Gradient]:
    forward, grads = node.attrs["body"], _with_reads_folded(node, output_grads)
    assert node.wanted is not None
    count = len(forward.outputs)
    fixed = [_passes_through(out, given) for out, given in zip(forward.outputs, forward.inputs)]
    active = _active(node, grads, node.wanted)
    steady = {id(tensor): i for i, tensor in enumerate(forward.inputs) if fixed[i]}
    moving = [i for i in range(count) if active[i] and not fixed[i]]
    # TensorFlow 1's loops give a lookup's gradient as slices and TensorFlow 2's as dense; optimizers tell them apart.
    keeps_slices = forward.is_v1_flow
    invariants = [forward.inputs[i] for i in steady.values()]
    backward = BackwardGraph(forward, [i in moving for i in range(count)], active, invariants, not keeps_slices)
    results: list[Any] = [grads[i] if fixed[i] else None for i in range(count)]
    # As in TensorFlow, what feeds only loop variables that nobody uses gets zeros, not None.
    feeding = _active(
        node,
        [None if fixed[i] or not has_gradient(t) else t for i, t in enumerate(node.outputs)],
        node.wanted,
    )
    for i in range(count):
        if feeding[i] and not active[i]:
            results[i] = zeros_for(node.inputs[i])
    if not moving:
        return results
    summed = [i for i in range(count) if fixed[i] and backward.gradients[i] is not None]
    captured = [i for i in summed if keeps_slices and forward.inputs[i].captured is not None and grads[i] is None]
    sliced = [i for i in captured if type(backward.gradients[i]) is IndexedSlices]
    dense = [i for i in summed if i not in sliced]
    trips, values, stacked = _save_values(node, backward, steady)

    initial = [trips]
    initial += [zeros_for(node.outputs[i]) if grads[i] is None else convert(grads[i]) for i in moving]
    initial += [zeros_for(node.inputs[i]) if grads[i] is None else convert(grads[i]) for i in dense]
    initial += [
        _empty_list(part) for i in sliced for part in (backward.gradients[i].values, backward.gradients[i].indices)
    ]
    initial += [stack for _, stack in stacked]
    shapes = [tensor.dims for tensor in initial]
    shapes[1 : 1 + len(moving) + len(dense)] = [gradient_dims(forward.inputs[i]) for i in moving + dense]

    cond, body = inner_graph(f"{forward.name}_grad_cond"), inner_graph(f"{forward.name}_grad")
    for graph in (cond, body):
        for tensor, dims in zip(initial, shapes):
            graph.add_argument(gradient_dtype(tensor), dims, like=tensor)
    with cond.as_default():
        cond.outputs = [cond.arguments[0] > 0]
    with body.as_default():
        carried = iter(body.arguments)
        remaining = next(carried)
        seeds, sums = [next(carried) for _ in moving], [next(carried) for _ in dense]
        slice_lists = [(next(carried), next(carried)) for _ in sliced]
        stacks = []
        for tensor, _ in stacked:
            stack, item = raw.TensorListPopBack(next(carried), dims_tensor(tensor.dims), element_dtype=tensor.dtype)
            assert isinstance(item, SymbolicTensor)
            item.dims, item.handle_data, values[id(tensor)] = tensor.dims, tensor.handle_data, item
            stacks.append(stack)
        step = backward.apply(seeds, values)
        outputs = [remaining - 1]
        outputs += [raw.ZerosLike(seed) if step[i] is None else convert(step[i]) for i, seed in zip(moving, seeds)]
        outputs += [raw.AddN([so_far, convert(step[i])]) for i, so_far in zip(dense, sums)]
        for i, lists in zip(sliced, slice_lists):
            outputs += [raw.TensorListPushBack(*pair) for pair in zip(lists, (step[i].values, step[i].indices))]
        body.outputs = [body.capture(tensor) for tensor in outputs + stacks]

    loop = add_loop(cond, body, initial, parallel_iterations=node.attrs["parallel_iterations"])
    finals = iter(loop.outputs[COUNTING_VARIABLES + 1 :])
    for i in moving + dense:
        results[i] = next(finals)
    for i in sliced:
        results[i] = _joined_slices(next(finals), next(finals), backward.gradients[i], node.inputs[i])
        if not forward.is_vectorized or node.inputs[i].dtype is dtypes.resource:
            results[i] = _after_zero_row(results[i])
    return results


def _after_zero_row(slices: IndexedSlices) -> IndexedSlices:
    """TensorFlow 1 starts the sum with zeros for row 0, so momentum moves that row at every step."""
    values, shape = slices.values, slices.dense_shape
    assert shape is not None
    row = raw.Fill(raw.ConcatV2([[1], shape[1:]], 0), convert(values.dtype.numpy.type(0), values.dtype))
    return as_slices(total([IndexedSlices(row, convert([0], slices.indices.dtype), shape), slices]))


def _joined_slices(values: Tensor, indices: Tensor, model: IndexedSlices, source: Tensor) -> IndexedSlices:
    is_handle = source.dtype is dtypes.resource
    shape = raw.Shape(raw.ReadVariableOp(source, dtype=model.dtype) if is_handle else source)
    no_sizes = convert([], dtypes.int64)
    rows = raw.TensorListConcatV2(
        values, raw.ConcatV2([[-1], shape[1:]], 0), no_sizes, element_dtype=model.dtype
    ).tensor
    positions = raw.TensorListConcatV2(indices, [-1], no_sizes, element_dtype=model.indices.dtype).tensor
    return IndexedSlices(rows, positions, shape)
