"""The backward graph of a function graph: its gradients, as a function of the forward values that they need."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tfcompat._src.autodiff.accumulate import Gradient, gradient_dims, gradient_dtype
from tfcompat._src.autodiff.backprop import backpropagate
from tfcompat._src.autodiff.gradients import nodes_before
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph, in_xla_context
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.runtime.execute.functions import call_with_captures
from tfcompat._src.types import dtypes

_DEEPEST_RECOMPUTATION = 30


class BackwardGraph(FuncGraph):
    """Its arguments are the gradients of the `seeded` outputs; it gives those of the `wanted` inputs.

    Forward tensors that it uses become captures, except that constants and arithmetic on shapes are done
    again: that is cheap, and keeps them known at compile time. So is work on the `steady` tensors, which a
    loop would otherwise store once for every iteration.

    An entry of `seeded` that is an IndexedSlices asks for an argument of that form. `ends_dense` says that the
    caller makes every gradient dense, so that branches inside need not give slices, whose shapes would differ.
    """

    def __init__(
        self,
        forward: FuncGraph,
        seeded: Sequence[bool | IndexedSlices],
        wanted: Sequence[bool],
        steady: Sequence[Tensor] | None = None,
        ends_dense: bool = False,
    ) -> None:
        super().__init__(f"{forward.name}_grad", ordered=False)
        self.forward, self.ends_dense = forward.base, ends_dense
        self.jit_compiled = in_xla_context(forward)  # `recompute_grad` must draw the same numbers again
        self._is_loop = steady is not None
        self._steady = set(map(id, steady or ()))
        self._given = set(map(id, forward.inputs))
        self._redone: dict[int, SymbolicTensor] = {}
        self._redoable: dict[int, bool] = {}
        sources = [tensor for tensor, want in zip(forward.inputs, wanted) if want]
        with self.as_default():
            seeds = [(tensor, self._seed_for(tensor, seed)) for tensor, seed in zip(forward.outputs, seeded) if seed]
            targets = [tensor for tensor, _ in seeds]
            found = iter(backpropagate(nodes_before(targets, self._given, id), seeds, sources, key=id))
            self.gradients: list[Any] = [next(found) if want else None for want in wanted]
            self.outputs = [self.capture(tensor) for grad in self.gradients for tensor in _parts(grad)]

    def _seed_for(self, tensor: Tensor, form: bool | IndexedSlices) -> Tensor | IndexedSlices:
        if isinstance(form, IndexedSlices):
            return IndexedSlices(*(self.add_argument(part.dtype, part.dims, "grad") for part in _parts(form)))
        like = tensor if tensor.dtype is dtypes.variant else None
        return self.add_argument(gradient_dtype(tensor), gradient_dims(tensor), "grad", like)

    def intermediates(self) -> list[Tensor]:
        """The forward tensors, other than inputs, that it needs."""
        return [t for t in self.external_captures if self.is_forward(t) and id(t) not in self._given]

    def is_forward(self, tensor: Tensor) -> bool:
        return isinstance(tensor, SymbolicTensor) and tensor.op.graph is self.forward

    def apply(self, seeds: Sequence[Tensor | IndexedSlices], values: Mapping[int, Tensor]) -> list[Any]:
        """Calls it, with `values` for the forward tensors by id, and returns a gradient or None for each input."""
        captures = [values[id(tensor)] if self.is_forward(tensor) else tensor for tensor in self.external_captures]
        flat = iter(call_with_captures(self, [*(part for seed in seeds for part in _parts(seed)), *captures]))
        return [_rebuilt(grad, flat) for grad in self.gradients]

    def _in_forward(self, tensor: Tensor) -> Tensor:
        """A nested custom gradient names tensors of the first graph; `forward`, its gradient, holds copies."""
        forward = self.forward
        if not isinstance(forward, BackwardGraph) or not isinstance(tensor, SymbolicTensor):
            return tensor
        if tensor.op.graph is self or tensor.op.graph is forward:
            return tensor
        earlier = forward._in_forward(tensor)
        copy = forward._redone.get(id(earlier), forward.captured_as(earlier))
        return tensor if copy is None else copy

    def capture(self, tensor: Tensor) -> SymbolicTensor:
        tensor = self._in_forward(tensor)
        if not (self.is_forward(tensor) and self._can_redo(tensor, 0)) or id(tensor) in self._given:
            return super().capture(tensor)
        if id(tensor) not in self._redone:
            node = tensor.op
            with self.scopes.setting(control_inputs=()):
                copy = self.add_node(node.binding, node.inputs, self.claim_name(node.type))
            for original, again in zip(node.outputs, copy.outputs):
                again.dims, self._redone[id(original)] = original.dims, again
        return self._redone[id(tensor)]

    def _can_redo(self, tensor: Tensor, depth: int) -> bool:
        if id(tensor) in self._given:
            return id(tensor) in self._steady if self._is_loop else tensor.dtype.is_integer
        if id(tensor) not in self._redoable:
            node = tensor.op
            op = node.binding.op
            may_repeat = op.is_pure and not op.host and depth <= _DEEPEST_RECOMPUTATION
            is_plain = node.custom_gradient is None and node.gradient_name is None
            is_cheap = self._is_loop or tensor.dtype.is_integer or not node.inputs
            on_shapes = op.shape_only and node.inputs[0].dtype is not dtypes.variant
            self._redoable[id(tensor)] = (
                may_repeat
                and is_plain
                and is_cheap
                and (on_shapes or all(self._can_redo(each, depth + 1) for each in node.inputs))
            )
        return self._redoable[id(tensor)]

    def _require_reachable(self, tensor: Tensor) -> None:
        """The forward graph is finished, so nothing of it lies inside this one."""


def describe_new_outputs(node: Operation, sources: Sequence[Tensor], start: int) -> None:
    """Gives the outputs that an extended node has gained the shapes of the tensors that they stand for."""
    for output, source in zip(node.outputs[start:], sources[start:]):
        output.dims, output.handle_data = source.dims, source.handle_data


def _parts(grad: Gradient) -> list[Tensor]:
    if isinstance(grad, IndexedSlices):
        return [convert(part) for part in (grad.values, grad.indices, grad.dense_shape) if part is not None]
    return [] if grad is None else [grad]


def _rebuilt(grad: Gradient, flat: Iterator[Tensor]) -> Gradient:
    parts = [next(flat) for _ in _parts(grad)]
    return IndexedSlices(*parts) if isinstance(grad, IndexedSlices) else parts[0] if parts else None
