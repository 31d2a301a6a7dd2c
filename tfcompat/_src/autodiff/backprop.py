"""Reverse-mode differentiation over a list of nodes: the one engine of tapes and of `tf.gradients`."""

import contextlib
import enum
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from tfcompat._src.autodiff.accumulate import Gradient, has_gradient, is_differentiable, total, zeros_for
from tfcompat._src.autodiff.recorded import Node
from tfcompat._src.composites.indexed_slices import IndexedSlices, to_dense
from tfcompat._src.graph import context, op_table
from tfcompat._src.graph.control_flow_ops import FUNCTIONAL_OPS
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import colocate_with
from tfcompat._src.graph.shape_rules import compatible, merge_dims
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike
from tfcompat._src.types import dtypes

Key = Callable[[Tensor], int]
_NO_SCOPE = contextlib.nullcontext()


class UnconnectedGradients(enum.Enum):
    """What to give for a source that the target does not depend on: None, or zeros of its shape."""

    NONE = "none"
    ZERO = "zero"


def wants_zeros(unconnected_gradients: UnconnectedGradients | str) -> bool:
    try:
        return UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    except ValueError:
        raise ValueError(f"Unknown value for unconnected_gradients: {unconnected_gradients!r}") from None


def outermost(tensor: Tensor) -> Tensor:
    """A function's placeholder for a captured tensor counts as that tensor."""
    while tensor.captured is not None:
        tensor = tensor.captured
    return tensor


def identity(tensor: Tensor) -> int:
    return id(tensor) if tensor.captured is None else id(outermost(tensor))


def backpropagate(
    nodes: Sequence[Node],
    seeds: Iterable[tuple[Tensor, Tensor | IndexedSlices]],
    sources: Sequence[Tensor],
    key: Key = identity,
    stops: Container[int] = (),
    is_tape: bool = False,
    colocate: bool = False,
) -> list[Gradient]:
    """The gradient, or None, of each source. `nodes` are in running order; `seeds` pair targets with gradients."""
    wanted = set(map(key, sources))
    reached = set(wanted)
    relevant = []
    for node in nodes:
        needs = [key(tensor) in reached and has_gradient(tensor) for tensor in node.inputs]
        if any(needs):
            relevant.append((node, needs))
            reached.update(id(tensor) for tensor in node.outputs if id(tensor) not in stops)
    pending: dict[int, list[Tensor | IndexedSlices]] = {}
    for target, grad in seeds:
        pending.setdefault(key(target), []).append(grad)
    for node, needs in reversed(relevant):
        grads = [_collect(pending, id(tensor), wanted, stops) for tensor in node.outputs]
        if all(grad is None for grad in grads):
            continue
        with colocate_with(node) if colocate and (node.device or node.colocated_with) else _NO_SCOPE:
            results = _input_gradients(node, grads, needs, is_tape)
        for tensor, result, need in zip(node.inputs, results, needs):
            if need and result is not None:
                pending.setdefault(key(tensor), []).append(_fitted(result, tensor, node))
    return [_collect(pending, key(source), wanted, ()) for source in sources]


def _collect(
    pending: dict[int, list[Tensor | IndexedSlices]], key: int, wanted: Container[int], stops: Container[int]
) -> Gradient:
    if key not in pending or key in stops:
        return None
    grad = total(pending.pop(key))
    if key in wanted:
        pending[key] = [grad]
    return grad


def _function_for(node: Node, is_tape: bool) -> Callable[..., Any] | None:
    if node.custom_gradient is not None:
        return node.custom_gradient
    try:
        return op_table.gradient_function(node.gradient_name or node.type)
    except LookupError:
        if node.binding and node.binding.op.is_stateful and node.gradient_name is None:
            return None  # random ops, queues, assignments: their outputs are new values, not functions of the inputs
        if is_tape:
            raise
        raise LookupError(f"No gradient defined for operation '{node.name}' (op type: {node.type}).") from None


def _input_gradients(
    node: Node, grads: list[Gradient], needs: list[bool], is_tape: bool
) -> Sequence[TensorLike | None]:
    function = _function_for(node, is_tape)
    if function is None:
        return ()
    is_ours = node.custom_gradient is None and node.gradient_name is None
    if is_ours and node.binding and not node.binding.op.keeps_slices:
        grads = [to_dense(grad) if type(grad) is IndexedSlices else grad for grad in grads]
    if len(grads) > 1 and node.type not in FUNCTIONAL_OPS and not (is_ours and node.type == "IdentityN"):
        grads = [
            zeros_for(tensor) if grad is None and is_differentiable(tensor.dtype) else grad
            for tensor, grad in zip(node.outputs, grads)
        ]
    node.wanted = needs
    scope: contextlib.AbstractContextManager[object] = _NO_SCOPE
    if isinstance(node, Operation):
        scope = context.get_default_graph().name_scope(f"{node.name}_grad")
    try:
        with scope:
            results = function(node, *grads)
    finally:
        node.wanted = None
    results = results if isinstance(results, (list, tuple)) else [results]
    if len(results) != len(needs) and node.type not in FUNCTIONAL_OPS:
        raise ValueError(
            f"Num gradients {len(results)} generated for op {node.name} do not match num inputs {len(needs)}"
        )
    return results


def _fitted(grad: TensorLike, tensor: Tensor, node: Node) -> Tensor | IndexedSlices:
    """Gives a gradient the static shape of its tensor."""
    if not isinstance(grad, (Tensor, IndexedSlices)):
        grad = convert(grad, None, None, tensor.dtype)
    if tensor.dtype is dtypes.variant and isinstance(grad, SymbolicTensor) and grad.handle_data is None:
        grad.handle_data = tensor.handle_data
    if isinstance(grad, SymbolicTensor) and grad.dims != tensor.dims and tensor.dtype is not dtypes.resource:
        if not compatible(grad.dims, tensor.dims):
            raise ValueError(
                f"Incompatible shapes between op input and calculated input gradient. Forward operation: {node.name}. "
                f"Original input shape: {tensor.shape}. Calculated input gradient shape: {grad.shape}"
            )
        grad.dims = merge_dims(grad.dims, tensor.dims)
    return grad
