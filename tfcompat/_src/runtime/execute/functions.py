"""Calls function graphs: eagerly, as a node of another graph, or from a host kernel."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.graph import context, raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.control_flow_ops import CALL_OPS
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, out_of_scope
from tfcompat._src.process import garbage_collector
from tfcompat._src.runtime import placement
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.lowering import lower
from tfcompat._src.runtime.execute.plan import Plan, plan_of_step
from tfcompat._src.types.cell import ResourceStore, eager_store
from tfcompat._src.util.slots import Slot

# The graph to call eagerly in place of one, given its inputs, so that the tapes get the values that they need.
recordable: Slot[Callable[[FuncGraph, Sequence[Tensor]], FuncGraph]] = Slot("recordable")


def _plan(graph: FuncGraph, store: ResourceStore) -> Plan:
    with garbage_collector.paused():
        return plan_of_step(lower(graph.inputs, graph.outputs, graph.control_outputs, store))


def _eager_plan(graph: FuncGraph) -> Plan:
    if graph.plan is None:
        graph.plan = _plan(graph, eager_store)
    return graph.plan


def call_graph(graph: FuncGraph, arguments: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Calls a finished graph on its argument tensors, in either mode, and tells the tapes."""
    return call_with_captures(graph, [*arguments, *graph.external_captures], name)


def call_with_captures(graph: FuncGraph, inputs: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Like `call_graph`, for a caller that supplies what stands for the captures too."""
    count = len(graph.outputs)
    if context.executing_eagerly():
        if not context.state.recorders:
            try:
                arrays = [tensor.array for tensor in inputs]
            except AttributeError:
                arrays = [_eager(tensor).array for tensor in inputs]
            return [EagerTensor(a, t.dtype.base_dtype) for a, t in zip(_eager_plan(graph).run(arrays), graph.outputs)]
        graph = recordable.call(graph, inputs)
    call = raw.StatefulPartitionedCall if graph.is_stateful else raw.PartitionedCall
    results = call(list(inputs), Tout=[tensor.dtype for tensor in graph.outputs], f=graph, name=name)
    return results[:count] if isinstance(results, list) else []


def _eager(value: TensorLike) -> EagerTensor:
    tensor = convert(value)
    if type(tensor) is not EagerTensor:
        raise out_of_scope(tensor)
    return tensor


def run_functional_op(binding: Binding, tensors: Sequence[EagerTensor]) -> list[Value]:
    """Runs a call, a branch or a loop that was applied eagerly."""
    arrays = [tensor.array for tensor in tensors]
    if binding.op.name in CALL_OPS:
        return _eager_plan(binding.attrs["f"]).run(arrays)
    graph = FuncGraph(binding.op.name)
    inputs = [graph.add_argument(tensor.dtype, tensor.dims, like=tensor) for tensor in tensors]
    node = graph.add_node(binding, inputs, graph.claim_name(binding.op.name))
    graph.outputs = list(node.outputs)
    return _plan(graph, eager_store).run(arrays)


class GraphRunner:
    """Runs a function graph on arrays, from any thread, with the resources of the Session that made this runner."""

    @placement.in_pipeline
    def __init__(self, graph: FuncGraph) -> None:
        self._store = context.state.store
        self._plan = _eager_plan(graph) if self._store is eager_store else _plan(graph, self._store)
        self._plan.expect_host_results()
        self.routine, self._is_final = self._plan.routine, False

    @placement.in_pipeline
    def __call__(self, arrays: Sequence[Any]) -> list[Any]:
        """`arrays` are the arguments and then the captures. Results may be JAX arrays."""
        if not self._is_final and (apart := self._plan.apart_from_image_sizes()):
            # Another thread may have been quicker, and each plan would compile for itself.
            self._plan, self._is_final = self._plan if self._is_final else apart, True
        state = context.state
        before, state.store = state.store, self._store
        try:
            return self._plan.run(arrays)
        finally:
            state.store = before
