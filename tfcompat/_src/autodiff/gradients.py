"""`tf.gradients` and `tf.hessians`: derivatives as more nodes of a graph."""

from collections.abc import Container, Sequence
from typing import Any, TypeAlias

from tfcompat._src.autodiff.accumulate import is_differentiable, ones_for, zeros_for
from tfcompat._src.autodiff.backprop import Key, UnconnectedGradients, backpropagate, identity, outermost, wants_zeros
from tfcompat._src.autodiff.gradient_count import GradientCount
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import context, op_count
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike
from tfcompat._src.process import garbage_collector
from tfcompat._src.types import dtypes

Operands: TypeAlias = TensorLike | CompositeTensor | Sequence[TensorLike | CompositeTensor | None]  # one, or a list


class AggregationMethod:
    """How TensorFlow orders the additions of a gradient's parts. XLA schedules them itself."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def nodes_before(targets: Sequence[Tensor], stops: Container[int], key: Key) -> list[Operation]:
    """The nodes that `targets` are computed from, in running order."""
    order: list[Operation] = []
    seen: set[Operation] = set()
    pending: list[Tensor | Operation] = list(targets)
    while pending:
        item = pending.pop()
        if isinstance(item, Operation):
            order.append(item)
            continue
        tensor = item if key is id else outermost(item)
        if isinstance(tensor, SymbolicTensor) and id(tensor) not in stops and tensor.op not in seen:
            seen.add(tensor.op)
            pending += [tensor.op, *tensor.op.inputs[::-1]]
    return order


def as_source(value: TensorLike) -> Tensor:
    """The tensor that collects a source's gradient: for a variable, its handle or reference."""
    if isinstance(value, IndexedSlices):
        return value.values
    if hasattr(value, "handle") and (hasattr(value, "read_value") or hasattr(value, "is_tensor_like")):
        return value.handle
    return convert(value, as_ref=True)


def _as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _values_of(value: Any) -> Any:
    """A ragged tensor's gradient is that of its flat values, cut into the same rows."""
    return value.flat_values if hasattr(type(value), "with_flat_values") else value


def _seed(y: Tensor, grad: TensorLike | None) -> Tensor | IndexedSlices:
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
    ys: Operands,
    xs: Operands,
    grad_ys: Operands | None = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Operands | None = None,
    unconnected_gradients: UnconnectedGradients | str = "none",
) -> list[Any]:
    """As `tf.gradients`, with TensorFlow 1's arguments. With `colocate_gradients_with_ops`, each op's gradient goes
    on that op's device.
    """
    if context.executing_eagerly():
        raise RuntimeError(
            "tf.gradients is not supported when eager execution is enabled. Use tf.GradientTape instead."
        )
    if aggregation_method not in (None, 0, 1, 2):
        raise ValueError(f"Invalid `aggregation_method` specified {aggregation_method}.")
    fill_zeros = wants_zeros(unconnected_gradients)
    given, wanted = _as_list(ys), _as_list(xs)
    upstream = [None] * len(given) if grad_ys is None else _as_list(grad_ys)
    if len(upstream) != len(given):
        raise ValueError(f"Length mismatch. Passed {len(upstream)} grad_ys for {len(given)} ys")
    flat_ys, flat_xs, upstream = ([*map(_values_of, group)] for group in (given, wanted, upstream))
    with op_scope(name, "gradients", [*flat_ys, *flat_xs]):
        targets = [y.values if isinstance(y, IndexedSlices) else convert(y, None, "y") for y in flat_ys]
        sources = [as_source(x) for x in flat_xs]
        stopped = [as_source(x) for x in (_as_list(stop_gradients) if stop_gradients is not None else [])]
        stops = set(map(identity, stopped))
        nodes = nodes_before(targets, stops, identity)
        graph = context.get_default_graph()
        count = GradientCount(bool(gate_gradients), graph.tally.folded)
        if op_count.is_on() and getattr(graph, "is_control_flow_graph", False):
            count.walk_inside(graph, nodes, targets, sources)
        elif op_count.is_on():
            count.walk(nodes, targets, sources, stops)
        starting = sum(3 if grad is None else 1 + (not is_tensor(grad)) for grad in upstream)
        with garbage_collector.paused(), op_count.counted_as(starting + count.ops):
            seeds = [(y, _seed(y, grad)) for y, grad in zip(targets, upstream) if is_differentiable(y.dtype)]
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
            for x, values, grad in zip(wanted, flat_xs, grads)
        ]


def gradients(
    ys: Operands,
    xs: Operands,
    grad_ys: Operands | None = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Operands | None = None,
    unconnected_gradients: UnconnectedGradients | str = "none",
) -> list[Any]:
    """Adds the derivative of the sum of `ys` by each of `xs` to the graph, and returns them as a list.

    It works only in a graph or a `tf.function`; eagerly, use `GradientTape`. `grad_ys` weights the `ys`, and
    `stop_gradients` count as constants. An `x` that they do not depend on gets None, or zeros with
    `unconnected_gradients="zero"`. `gate_gradients` and `aggregation_method` change no result.

    >>> slope = tf.function(lambda x: tf.gradients(x * x, x)[0])
    >>> float(slope(tf.constant(3.0)))
    6.0
    """
    return gradients_v1(
        ys, xs, grad_ys, name, True, gate_gradients, aggregation_method, stop_gradients, unconnected_gradients
    )
