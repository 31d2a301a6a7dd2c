"""What resource and reference variables share: their settings, collections, initial value and VariableDef."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, cast

from tfcompat._src.graph import op_count
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import prepend_name_scope, strip_name_scope
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.variables.arguments import (
    Aggregation,
    CachingDevice,
    CollectionKeys,
    Constraint,
    InitializerLike,
    Synchronization,
)
from tfcompat._src.variables.base import (
    SaveSliceInfo,
    VariableAggregation,
    VariableSynchronization,
    VariableV1,
    validate_synchronization_aggregation_trainable,
)
from tfcompat._src.variables.trackable import CheckpointInitialValue

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.operation import Operation


def field(name: str) -> Any:
    return property(operator.attrgetter(name))


class StoredVariable(VariableV1):
    """A variable with one cell of its own."""

    _trainable = True
    _constraint: Constraint | None = None
    _synchronization = VariableSynchronization.AUTO
    _aggregation = VariableAggregation.NONE
    _initial_value: Tensor | None = None
    _initializer_op: Operation | None = None
    _caching_device: CachingDevice | None = None
    _distribute_strategy: Any = None
    _graph_key: Graph | None = None
    _in_graph_mode = True

    trainable, constraint = field("_trainable"), field("_constraint")
    synchronization, aggregation = field("_synchronization"), field("_aggregation")
    initializer = field("_initializer_op")

    def _configure(
        self,
        name: str | None,
        trainable: bool | None,
        constraint: Constraint | None,
        synchronization: Synchronization,
        aggregation: Aggregation,
    ) -> None:
        if constraint is not None and not callable(constraint):
            raise ValueError(f"Argument `constraint` must be None or a callable. Got a {type(constraint)}.")
        self._constraint = constraint
        self._synchronization, self._aggregation, self._trainable = validate_synchronization_aggregation_trainable(
            synchronization, aggregation, trainable, name
        )

    def _collection_keys(self, collections: CollectionKeys | None) -> list[str]:
        if collections is None:
            collections = [GraphKeys.GLOBAL_VARIABLES]
        if not isinstance(collections, (list, tuple, set)):
            raise ValueError(
                "collections argument to Variable constructor must be a list, tuple, or set. "
                f"Got {collections} of type {type(collections)}"
            )
        return [*collections, GraphKeys.TRAINABLE_VARIABLES] if self._trainable else list(collections)

    def _initial_tensor(self, initial_value: InitializerLike, dtype: DTypeLike | None) -> Tensor:
        value = initial_value() if callable(initial_value) else initial_value
        if isinstance(value, CheckpointInitialValue):
            self._maybe_initialize_trackable()
            self._update_uid = value.checkpoint_position.checkpoint.restore_uid
            value = value.wrapped_value
        return convert(value, None if dtype is None else dtypes.as_dtype(dtype).base_dtype, "initial_value")

    def _to_proto(
        self, export_scope: str | None, storage: Tensor, snapshot: Tensor | None, is_resource: bool
    ) -> Message | None:
        from tfcompat._src.protos import messages

        if export_scope is not None and not storage.name.startswith(export_scope):
            return None
        parts = {
            "variable_name": storage,
            "initial_value_name": self._initial_value,
            "initializer_name": self._initializer_op,
            "snapshot_name": snapshot,
        }
        proto = messages.VariableDef(
            is_resource=is_resource,
            trainable=bool(self.trainable),
            synchronization=self.synchronization.value,
            aggregation=self.aggregation.value,
            **{key: strip_name_scope(part.name, export_scope) for key, part in parts.items() if part is not None},
        )
        if self._save_slice_info and (part := self._save_slice_info.to_proto(export_scope)) is not None:
            proto.save_slice_info_def.MergeFrom(part)
        return proto

    def _from_proto(self, proto: Message, import_scope: str | None) -> tuple[Any, Any]:
        """Takes the settings from a VariableDef, and returns its storage and snapshot tensors."""
        graph = self._graph_key = get_default_graph()

        def element(name: str) -> Any:
            return graph.as_graph_element(prepend_name_scope(name, import_scope)) if name else None

        self._configure(proto.variable_name, proto.trainable, None, proto.synchronization, proto.aggregation)
        self._initializer_op, self._initial_value = element(proto.initializer_name), element(proto.initial_value_name)
        if proto.HasField("save_slice_info_def"):
            self._save_slice_info = SaveSliceInfo(
                save_slice_info_def=proto.save_slice_info_def, import_scope=import_scope
            )
        return element(proto.variable_name), element(proto.snapshot_name)


def outside_functions(initial_value: InitializerLike | None, name: str | None) -> InitializerLike:
    """The initial value as `init_scope` can use it: what was computed in a function's graph is lifted out."""
    if initial_value is None:
        raise ValueError("The `initial_value` arg to `tf.Variable` must be specified unless `variable_def` is.")
    if executing_eagerly() or not get_default_graph().building_function:
        return initial_value
    if isinstance(initial_value, (list, tuple)):
        return cast("InitializerLike", [outside_functions(item, name) for item in initial_value])
    if not isinstance(initial_value, SymbolicTensor) or not initial_value.graph.building_function:
        return initial_value
    graph = cast(FuncGraph, initial_value.graph)
    if graph.is_control_flow_graph and not graph.outer_is_eager:
        raise ValueError(
            f"Initializer for variable {name or 'Variable'} is from inside a control-flow construct, such as a loop "
            "or conditional. When creating a variable there, use a lambda as the initializer."
        )
    from tfcompat._src.runtime.execute.lifting import lift

    return lift(initial_value)


def declared_dims(initial: Tensor, shape: ShapeLike, name: str | None) -> Dims:
    """The variable's static shape: the `shape` argument, which the initial value must fit, or else the value's."""
    if shape is None:
        return initial.dims
    shape = TensorShape(shape)
    if not shape.is_compatible_with(initial.shape):
        raise ValueError(
            f"In creating the variable {name}, the initial value's shape ({initial.shape}) is not compatible "
            f"with the explicitly supplied `shape` argument ({shape})."
        )
    return shape.static


def colocate_initializer(storage: Tensor) -> None:
    """Ties the nodes of the variable's `Initializer` scope, made just before it, to wherever it is placed."""
    node, prefix = storage.op, f"{storage.op.name}/Initializer/"
    for index in reversed(range(node.index)):
        if not (earlier := node.graph.nodes[index]).name.startswith(prefix):
            return
        earlier.colocated_with = (node,)


_LEFT_ALONE = frozenset({"IsVariableInitialized", "VarIsInitializedOp", "ReadVariableOp", "If", "StatelessIf"})


def guarded(initial: Tensor, name: str) -> Tensor:
    """A copy of `initial` that reads each reference variable's `initialized_value()`, so that order is no matter."""
    graph = initial.graph
    reached, waiting = {initial.op}, [initial.op]
    while waiting:
        node = waiting.pop()
        if node.type not in _LEFT_ALONE:
            fresh = {tensor.op for tensor in node.inputs} - reached
            reached |= fresh
            waiting += fresh
    replaced: dict[int, Tensor] = {}
    for node in sorted(reached, key=operator.attrgetter("index")):
        if node.type in ("Variable", "VariableV2"):
            owner = node.outputs[0].owner and node.outputs[0].owner()
            if owner is not None and owner.initial_value is not None:
                replaced[id(node.outputs[0])] = owner.initialized_value()
        elif node.bodies and node.inputs[0].op.type == "IsVariableInitialized":
            op_count.add(12)  # 1.15 guards even an `initialized_value()`
        elif node.type not in _LEFT_ALONE and any(id(tensor) in replaced for tensor in node.inputs):
            if not any(arg.is_ref for arg in node.binding.op.inputs):
                inputs = [replaced.get(id(tensor), tensor) for tensor in node.inputs]
                copy = graph.add_node(node.binding, inputs, graph.claim_name(f"{node.name}_{name}"))
                replaced.update(zip(map(id, node.outputs), copy.outputs))
    return replaced.get(id(initial), initial)
