"""`tf.gradients` and `tf.hessians`: derivatives as more nodes of a graph."""

from collections.abc import Container, Sequence
from typing import Any

from tfcompat._src.autodiff.accumulate import is_differentiable, ones_for, zeros_for
from tfcompat._src.autodiff.backprop import Key, backpropagate, identity, outermost, wants_zeros
from tfcompat._src.autodiff.gradient_count import GradientCount
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import context, op_count
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.process import garbage_collector
from tfcompat._src.types import dtypes


class AggregationMethod:
    """How TensorFlow orders the additions of a gradient's parts. XLA schedules them itself."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def nodes_before(targets: Sequence[Any], stops: Container[int], key: Key) -> list[Operation]:
    """The nodes that `targets` are computed from, in running order."""
    order: list[Operation] = []
    seen: set[Operation] = set()
    pending: list[Any] = list(targets)
    while pending:
        item = pending.pop()
        if isinstance(item, Operation):
            order.append(item)
            continue
        tensor = item if key is id else outermost(item)
        if type(tensor) is SymbolicTensor and id(tensor) not in stops and tensor.op not in seen:
            seen.add(tensor.op)
            pending += [tensor.op, *tensor.op.inputs[::-1]]
    return order


def as_source(value: Any) -> Any:
    """The tensor that collects a source's gradient: for a variable, its handle or reference."""
    if isinstance(value, IndexedSlices):
        return value.values
    if hasattr(value, "handle") and (hasattr(value, "read_value") or hasattr(value, "is_tensor_like")):
        return value.handle
    return convert(value, as_ref=True)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _values_of(value: Any) -> Any:
    """A ragged tensor's gradient is that of its flat values, cut into the same rows."""
    return value.flat_values if hasattr(type(value), "with_flat_values") else value


def _seed(y: Any, grad: Any) -> Any:
    if grad is None:
        if y.dtype.is_complex:
            raise TypeError(f"Gradients of complex tensors ({y}) must set grad_ys (y.dtype = {y.dtype.name})")
        return ones_for(y)
    if isinstance(grad, IndexedSlices):
        return grad
    grad = convert(grad, None, "grad_ys", y.dtype)
    if grad.dtype.is_complex != y.dtype.is_complex and y.dtype is not dtypes.resource:
        kind = "complex" if y.dtype.is_complex else "real or integer"
        raise TypeError(f"Gradient type {grad.dtype.name} generated for {kind}-valued tensor {y} must be of that kind")
    return grad


def gradients_v1(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = "none",
) -> list[Any]:
    """The derivative of the sum of `ys` for each of `xs`. Gating and aggregation only affect scheduling."""
    if context.executing_eagerly():
        raise RuntimeError(
            "tf.gradients is not supported when eager execution is enabled. Use tf.GradientTape instead."
        )
    if aggregation_method not in (None, 0, 1, 2):
        raise ValueError(f"Invalid `aggregation_method` specified {aggregation_method}.")
    fill_zeros = wants_zeros(unconnected_gradients)
    ys, xs = _as_list(ys), _as_list(xs)
    grad_ys = [None] * len(ys) if grad_ys is None else _as_list(grad_ys)
    if len(grad_ys) != len(ys):
        raise ValueError(f"Length mismatch. Passed {len(grad_ys)} grad_ys for {len(ys)} ys")
    ys, grad_ys = [*map(_values_of, ys)], [*map(_values_of, grad_ys)]
    wanted, xs = xs, [*map(_values_of, xs)]
    with op_scope(name, "gradients", [*ys, *xs]):
        targets = [y.values if isinstance(y, IndexedSlices) else convert(y, None, "y") for y in ys]
        sources = [as_source(x) for x in xs]
        stopped = [as_source(x) for x in (_as_list(stop_gradients) if stop_gradients is not None else [])]
        stops = set(map(identity, stopped))
        nodes = nodes_before(targets, stops, identity)
        count = GradientCount(bool(gate_gradients), context.get_default_graph().tally.folded)
        if op_count.is_on():
            count.walk(nodes, targets, sources, stops)
        starting = sum(3 if grad is None else 1 + (not is_tensor(grad)) for grad in grad_ys)
        with garbage_collector.paused(), op_count.counted_as(starting + count.ops):
            seeds = [(y, _seed(y, grad)) for y, grad in zip(targets, grad_ys) if is_differentiable(y.dtype)]
            grads = backpropagate(
                nodes,
                seeds,
                sources,
                stops=stops,
                colocate=colocate_gradients_with_ops,
            )
        grads = [zeros_for(x) if grad is None and fill_zeros else grad for x, grad in zip(sources, grads)]
        return [
            grad if x is values or grad is None else x.with_flat_values(convert(grad))
            for x, values, grad in zip(wanted, xs, grads)
        ]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = "none",
) -> list[Any]:
    return gradients_v1(
        ys, xs, grad_ys, name, True, gate_gradients, aggregation_method, stop_gradients, unconnected_gradients
    )
