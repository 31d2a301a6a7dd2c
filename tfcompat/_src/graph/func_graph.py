"""The graph of a function, a branch or a loop body: it has inputs and outputs, and captures outer tensors."""

from __future__ import annotations

import contextlib
import copy
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from tfcompat._src.graph import context, op_count, raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.graph import Graph, OpTally
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import EagerTensor, SymbolicTensor, Tensor, out_of_scope
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType

_LARGEST_INLINED_CONSTANT = 128
_SHARED_COLLECTIONS = (
    GraphKeys.GLOBAL_VARIABLES,
    GraphKeys.LOCAL_VARIABLES,
    GraphKeys.TRAINABLE_VARIABLES,
    ("__variable_store",),
    ("__varscope",),
)


class FuncGraph(Graph):
    """A call passes `arguments`, then `external_captures`, and runs `outputs` and `control_outputs`.

    Args:
      collections: the dictionary to keep collections in. By default the outer graph's are copied, except
        that those of variables are shared.
      ordered: whether every side effect happens, in program order, as in `tf.function`. Otherwise only
        what the outputs depend on runs, as in a Session.
    """

    building_function = True
    is_control_flow_graph = False  # a branch or a loop body
    is_v1_flow = False  # one that TensorFlow builds from Switch and Merge, whose gradients take other forms
    is_vectorized = False  # a loop body that TensorFlow turns into batched ops
    jit_compiled: bool | None = None  # whether the program asked for XLA; None leaves it to the outer graph
    function_attributes: Mapping[str, object] = types.MappingProxyType({})
    nesting = 0  # how many branches and loop bodies it lies in, itself included
    let_out: Callable[[Tensor], Tensor] | None = None  # of a finished branch whose tensors later ones may use
    plan: Any = None  # the runtime keeps the plan for eager calls here

    def __init__(self, name: str, collections: dict[Any, list[Any]] | None = None, ordered: bool = True) -> None:
        super().__init__()
        self.name, self.ordered = name, ordered
        self.outer_is_eager = context.executing_eagerly_outside_functions()
        self.outer_graph = context.get_default_graph()
        self.made_eagerly = context.executing_eagerly()
        self.arguments: list[SymbolicTensor] = []
        self.outputs: list[Tensor] = []
        self.control_outputs: list[Operation] = []
        self.structured_outputs: Any = None
        self.structured_input_signature: Any = None
        self.has_effects = self.is_stateful = False
        self.base = self  # the graph that the tensors belong to; a variant shares it
        self.derived: dict[Any, Any] = {}  # gradient functions, by what they differentiate
        self._captures: dict[int, tuple[Tensor, SymbolicTensor]] = {}
        self._inlined: dict[int, tuple[Tensor, SymbolicTensor]] = {}
        self._last_effect: Operation | None = None
        self._last_write: Operation | None = None
        self._open_reads: list[Operation] = []
        self.outer_control_inputs: list[Operation] = []  # the op that runs this graph must wait for these
        self.seed = None if self.made_eagerly else self.outer_graph.seed
        if collections is None:
            collections = {key: list(items) for key, items in self.outer_graph._collections.items()}
            collections.update({key: self.outer_graph.get_collection_ref(key) for key in _SHARED_COLLECTIONS})
        self._collections = collections

    @property
    def inputs(self) -> list[SymbolicTensor]:
        return self.arguments + self.internal_captures

    @property
    def captures(self) -> list[tuple[Tensor, SymbolicTensor]]:
        return list(self._captures.values())

    @property
    def external_captures(self) -> list[Tensor]:
        return [outer for outer, _ in self._captures.values()]

    @property
    def internal_captures(self) -> list[SymbolicTensor]:
        return [inner for _, inner in self._captures.values()]

    @property
    def variables(self) -> tuple[Any, ...]:
        owners = (tensor.owner() for tensor in self.external_captures if tensor.owner is not None)
        return tuple(variable for variable in owners if variable is not None)

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """Outer tapes are paused inside: they see the one op that runs this graph."""
        entering = not context.state.graphs or context.state.graphs[-1] is not self or context.executing_eagerly()
        with context.stop_recording() if entering else contextlib.nullcontext(), super().as_default():
            yield self

    def placeholder(
        self, dtype: DType, dims: Dims, name: str = "Placeholder", like: Tensor | None = None
    ) -> SymbolicTensor:
        """A placeholder outside every scope, not yet an input. It takes the handle data of `like`."""
        with self.scopes.setting(name="", control_inputs=(), devices=(), colocated_with=()):
            binding = Binding(raw.Placeholder, (), None, {"dtype": dtype, "shape": dims})
            tensor = self.add_node(binding, (), self.claim_name(name)).outputs[0]
        if like is not None and like.handle_data is not None:
            tensor.handle_data = like.handle_data
        if dtype.is_ref:
            tensor.dtype = dtype
        return tensor

    def add_argument(self, dtype: DType, dims: Dims, name: str = "arg", like: Tensor | None = None) -> SymbolicTensor:
        self.arguments.append(self.placeholder(dtype, dims, name, like))
        return self.arguments[-1]

    def captured_as(self, tensor: Tensor) -> SymbolicTensor | None:
        """What stands for an outer tensor here, if it has been captured."""
        entry = self._captures.get(id(tensor)) or self._inlined.get(id(tensor))
        return None if entry is None else entry[1]

    def capture(self, tensor: Tensor) -> SymbolicTensor:
        if type(tensor) is not EagerTensor and tensor.op.graph is self:
            return tensor  # type: ignore[return-value]
        is_counted = self.is_control_flow_graph and type(tensor) is not EagerTensor
        home = tensor.op.graph if is_counted else None
        if isinstance(home, FuncGraph) and home.let_out and home.outer_graph is self.outer_graph:
            return self.capture(home.let_out(tensor))
        if is_counted:
            op_count.use(tensor, self)
        if (known := self.captured_as(tensor)) is not None:
            return known
        self.tally.ops -= is_counted  # for the placeholder
        if type(tensor) is not EagerTensor:
            self._require_reachable(tensor)
        elif tensor.dtype.is_integer and tensor.array.size <= _LARGEST_INLINED_CONSTANT:
            # Shapes and axes: as constants they let shape rules and the planner see their values.
            with self.scopes.setting(name="", control_inputs=()):
                self._inlined[id(tensor)] = tensor, self.add_constant(tensor.host_array(), tensor.dtype, "Const")
            return self._inlined[id(tensor)][1]
        return self.add_capture(tensor, self.placeholder(tensor.dtype, tensor.dims, "captured", tensor))

    def add_capture(self, outer: Tensor, inner: SymbolicTensor) -> SymbolicTensor:
        """Makes the placeholder `inner` stand for `outer`."""
        inner.captured, inner.owner = outer, outer.owner
        self._captures[id(outer)] = outer, inner
        return inner

    def reorder_captures(self, outer_tensors: Sequence[Tensor]) -> None:
        """Makes the captures exactly these, which include all present ones, so that graphs can share inputs."""
        for tensor in outer_tensors:
            if id(tensor) not in self._captures:
                self.add_capture(tensor, self.placeholder(tensor.dtype, tensor.dims, "captured", tensor))
        self._captures = {id(tensor): self._captures[id(tensor)] for tensor in outer_tensors}

    def seal(self) -> None:
        """Turns the captures into arguments: the op that runs a branch or a loop passes them like any other."""
        self.arguments, self._captures = self.inputs, {}
        self.tally = OpTally()  # later edits are ours, not the program's

    def variant(self, suffix: str) -> FuncGraph:
        """The same nodes as another function, whose arguments and outputs can grow without changing this one's."""
        other = copy.copy(self)
        other.name, other.plan, other.derived = f"{self.name}_{suffix}", None, {}
        other.arguments, other.outputs, other._captures = list(self.arguments), list(self.outputs), dict(self._captures)
        return other

    def _require_reachable(self, tensor: Tensor) -> None:
        graph = tensor.graph
        while isinstance(graph, FuncGraph):
            graph = graph.outer_graph
            if graph is self:
                raise out_of_scope(tensor)

    def _control_node(self, item: object) -> Operation | None:
        node = item if isinstance(item, Operation) else getattr(item, "op", None)
        if isinstance(node, Operation):
            if node.graph is self:
                return node
            if node not in self.outer_control_inputs:
                self.outer_control_inputs.append(node)
            return None
        return None if item is None or hasattr(item, "dtype") else super()._control_node(item)

    def add_node(self, binding: Binding, inputs: Sequence[Tensor], name: str) -> Operation:
        node = super().add_node(binding, inputs, name)
        if node.is_stateful:
            self.is_stateful = True
            self.has_effects |= node.has_effects
            if self.ordered:
                self._keep_in_order(node)
        return node

    def _keep_in_order(self, node: Operation) -> None:
        """Effects follow each other; reads of variables stand between the writes around them."""
        op = node.binding.op
        if not node.has_effects:
            if any(tensor.dtype is dtypes.resource or tensor.dtype.is_ref for tensor in node.inputs):
                self._open_reads.append(node)
                node.control_inputs += filter(None, [self._last_write])
            return
        node.control_inputs += filter(None, [self._last_effect])
        self._last_effect = node
        # Python callbacks and bodies may write any variable; a check, a queue or a table writes none.
        if op.writes or node.bodies or (op.host and not op.has_cells):
            node.control_inputs += self._open_reads
            self._last_write, self._open_reads = node, []
        node.control_inputs = list(dict.fromkeys(node.control_inputs))
        self.control_outputs.append(node)

    def __repr__(self) -> str:
        return f"FuncGraph(name={self.name}, id={id(self)})"


def in_xla_context(graph: Graph) -> bool:
    """Whether `graph` is, or lies in, that of a `tf.function` with `jit_compile`."""
    while isinstance(graph, FuncGraph):
        if graph.jit_compiled is not None:
            return graph.jit_compiled
        graph = graph.outer_graph
    return False
