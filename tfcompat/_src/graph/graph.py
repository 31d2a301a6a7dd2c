"""The dataflow graph, and the scopes that shape the nodes added to it."""

from __future__ import annotations

import contextlib
import re
import threading
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from tfcompat._src.graph import op_table, raw
from tfcompat._src.graph.attributes import attr_from_proto
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import new_graph, state
from tfcompat._src.graph.graph_collections import Collections
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import EagerTensor, SymbolicTensor, Tensor
from tfcompat._src.process import garbage_collector
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.device_spec import DeviceSpecV2
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.util.aliases import alias
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from google.protobuf.message import Message

_VALID_ROOT_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\\/>-]*\Z")
_VALID_INNER_NAME = re.compile(r"[A-Za-z0-9_.\\/>-]*\Z")

_NODES_IN_A_GROWTH_STEP = 4096

DeviceFunction: TypeAlias = Callable[[Operation], str | DeviceSpecV2 | None]
DeviceLike: TypeAlias = str | DeviceSpecV2 | DeviceFunction | None

# (graph, from_version, add_shapes) -> GraphDef
graph_to_proto: Slot[Callable[[Graph, int | None, bool], Message]] = Slot("graph_to_proto")


class Scopes(threading.local):
    """What the enclosing `with` blocks of this thread say about new nodes."""

    name = ""
    control_inputs: tuple[Operation, ...] = ()
    devices: tuple[DeviceSpecV2 | DeviceFunction | None, ...] = ()
    colocated_with: tuple[Operation, ...] = ()
    container = ""
    gradient_names: dict[str, str] = {}  # replaced, never changed

    @contextlib.contextmanager
    def setting(self, **values: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(before)


class OpTally:
    """The state of `op_count`. TensorFlow 1's branches and loops share that of the graph around them."""

    def __init__(self) -> None:
        self.ops = 0  # as 1.15 counts
        self.nodes = 0  # really made
        self.seeds: dict[int, int] = {}  # those handed out, each with the number of nodes at the time
        self.is_hidden = False  # while building what 1.15 has no counterpart of
        self.folded: set[object] = set()  # the reductions over known shapes that gradients have met


class Graph(Collections):
    """A set of operations, run by a Session. Inside `as_default`, ops are added to it and not run.

    >>> with tf.Graph().as_default() as graph:
    ...     total = tf.add(1, 2, name="total")
    >>> int(tf.compat.v1.Session(graph=graph).run("total:0"))
    3
    """

    _last_loss_reduction: str | None = None  # Keras sets this one too; estimators on several replicas read both
    _is_loss_scaled_by_optimizer = False
    building_function = False
    outer_is_eager = False

    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[Operation] = []
        self.scopes = Scopes()
        self.seed: int | None = None
        self.tally = OpTally()
        self.entered: set[object] = set()  # of a branch or loop: the outer values that `op_count` has counted
        self.edits = 0  # counts changes to existing nodes, which make plans stale
        self._by_name: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._unfeedable: set[int] = set()
        self._unfetchable: set[Operation] = set()
        self._control_users: dict[Operation, list[Operation]] = {}
        self._control_users_as_of = (0, 0)  # edits, and nodes
        self._lock = threading.RLock()

    def add_node(self, binding: Binding, inputs: Sequence[Tensor], name: str) -> Operation:
        """Adds a node under a `name` from `claim_name`, with the scopes that are open."""
        self._check_not_finalized()
        node = Operation(self, binding, [self.capture(tensor) for tensor in inputs], name)
        node.infer_shapes()
        scopes = self.scopes
        if scopes.control_inputs:
            producers = {tensor.op for tensor in node.inputs}
            node.control_inputs = [other for other in scopes.control_inputs if other not in producers]
        if scopes.devices or scopes.colocated_with:
            self._place(node)
        if scopes.gradient_names:
            node.gradient_name = scopes.gradient_names.get(node.type)
        if scopes.container and node.attrs.get("container") == "":
            node.rebind({"container": scopes.container})
        with self._lock:
            if self._by_name.setdefault(name, node) is not node:
                raise ValueError(f"Duplicate node name in graph: '{name}'")
            node.index = len(self.nodes)
            self.nodes.append(node)
            self.tally.ops += 1
            self.tally.nodes += 1
        node.join_producers()
        if len(self.nodes) % _NODES_IN_A_GROWTH_STEP == 0:
            garbage_collector.postpone_while_growing(self)
        return node

    def control_users(self, node: Operation) -> list[Operation]:
        """The nodes that wait for `node`. Few programs ask, so the index is made here and not as nodes are added."""
        with self._lock:
            edits, indexed = self._control_users_as_of
            if edits != self.edits:
                self._control_users, indexed = {}, 0
            for user in self.nodes[indexed:]:
                for other in user.control_inputs:
                    self._control_users.setdefault(other, []).append(user)
            self._control_users_as_of = self.edits, len(self.nodes)
            return list(self._control_users.get(node, ()))

    def add_constant(self, array: Array, dtype: DType, name: str) -> SymbolicTensor:
        binding = Binding(raw.Const, (), None, {"value": array, "dtype": dtype})
        return self.add_node(binding, (), self.claim_name(name)).outputs[0]

    def capture(self, tensor: Tensor) -> SymbolicTensor:
        """`tensor` as this graph's nodes can use it. Only a function graph takes tensors from outside."""
        if type(tensor) is EagerTensor:
            raise RuntimeError("Attempting to capture an EagerTensor without building a function.")
        if tensor.op.graph is not self:
            self.require_own(tensor)
        return tensor  # type: ignore[return-value]

    def require_own(self, element: Tensor | Operation) -> None:
        if element.graph is not self:
            hint = " It was made inside a cond, a while loop or a function." if element.graph.building_function else ""
            raise ValueError(f"{element!r} must be from the same graph as the op's other inputs.{hint}")

    def _place(self, node: Operation) -> None:
        node.colocated_with = self.scopes.colocated_with
        node.device = next((other.device for other in node.colocated_with if other.device), "")
        self._apply_device_functions(node)

    def _apply_device_functions(self, node: Operation) -> None:
        """Keras learns the open device blocks by passing an object that has only `device` and `_set_device`."""
        for entry in reversed(self.scopes.devices):
            if entry is None:
                break
            if callable(entry):
                node._set_device(entry(node))
            else:
                given = node.device.to_string() if hasattr(node.device, "to_string") else node.device or ""
                node._set_device(entry.make_merged_spec(DeviceSpecV2.from_string(given)))

    def claim_name(self, name: str) -> str:
        """The full, unique name for a new node or scope. A name that ends in a slash is taken as it is."""
        if type(name) is bytes:
            name = name.decode()
        if not (_VALID_INNER_NAME if self.scopes.name else _VALID_ROOT_NAME).match(name):
            raise ValueError(
                f"'{name}' is not a valid scope name or node name: it must match {_VALID_ROOT_NAME.pattern}"
            )
        if name[-1] != "/":
            return self.unique_name(name)
        self._name_counts.setdefault(name[:-1].lower(), 1)
        return name[:-1]

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` under the open scope, with a suffix if it is taken. Case does not tell names apart."""
        if self.scopes.name:
            name = f"{self.scopes.name}/{name}"
        key, counts = name.lower(), self._name_counts
        with self._lock:
            count = counts.get(key, 0)
            if mark_as_used:
                counts[key] = count + 1
            if not count:
                return name
            while f"{key}_{count}" in counts:
                count += 1
            if mark_as_used:
                counts[f"{key}_{count}"] = 1
            return f"{name}_{count}"

    def create_op(
        self,
        op_type: str,
        inputs: Sequence[Tensor],
        dtypes: Sequence[DTypeLike] | None = None,
        input_types: Sequence[DTypeLike] | None = None,
        name: str | None = None,
        attrs: dict[str, Any] | None = None,
        op_def: Message | None = None,
        compute_shapes: bool = True,
        compute_device: bool = True,
    ) -> Operation:
        """Adds a node from flat inputs and AttrValue messages. The registry decides dtypes and shapes."""
        if not all(isinstance(tensor, (SymbolicTensor, EagerTensor)) for tensor in inputs):
            raise TypeError(f"Inputs must be tensors, but they are {inputs}")
        if (op := op_table.find(op_type)) is None:
            raise errors.NotFoundError(None, None, f"Op type not registered '{op_type}'")
        values = {key: attr_from_proto(value) for key, value in (attrs or {}).items()}
        private = {key: values.pop(key) for key in list(values) if key.startswith("_")}
        layout = None
        if op.has_lists:
            spare = len(inputs) - sum(not arg.is_list for arg in op.inputs)
            layout = tuple(
                (values.get(arg.number_attr, spare) if arg.number_attr else len(values.get(arg.type_attr or "", ())))
                if arg.is_list
                else None
                for arg in op.inputs
            )
        binding = Binding(op, [tensor.dtype for tensor in inputs], layout, values)
        with self.scopes.setting(**({} if compute_device else {"devices": ()})):
            node = self.add_node(binding, inputs, self.claim_name(name or op_type))
        node.private_attrs.update(private)
        return node

    def _create_op_from_tf_operation(self, c_op: Operation) -> Operation:
        """What `create_c_op` gives is a whole node already."""
        return c_op

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """A block in which this thread adds its ops to this graph."""
        before = state.eager
        state.graphs, state.eager = (*state.graphs, self), False
        try:
            yield self
        finally:
            # An InteractiveSession leaves out of order, so remove this entry and not the last one.
            graphs = list(state.graphs)
            if self in graphs:
                del graphs[len(graphs) - 1 - graphs[::-1].index(self)]
            state.graphs, state.eager = tuple(graphs), before if not graphs or before is not None else False

    @contextlib.contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """A block that prefixes the names of new ops. None or "" goes back to the top."""
        scopes = self.scopes
        before, scopes.name = scopes.name, self.claim_name(name) if name else ""
        try:
            yield f"{scopes.name}/" if scopes.name else ""
        finally:
            scopes.name = before

    def get_name_scope(self) -> str:
        return self.scopes.name

    def control_dependencies(self, control_inputs: Iterable[object] | None) -> contextlib.AbstractContextManager[None]:
        """A block whose new ops wait for these ops or tensors. None clears outer blocks."""
        if control_inputs is None:
            return self.scopes.setting(control_inputs=())
        nodes = [node for item in control_inputs if (node := self._control_node(item)) is not None]
        return self.scopes.setting(control_inputs=tuple(dict.fromkeys([*self.scopes.control_inputs, *nodes])))

    def _control_node(self, item: object) -> Operation | None:
        if not isinstance(item, (Operation, SymbolicTensor, str)) and isinstance(
            node := getattr(item, "op", None), Operation
        ):
            item = node
        element = self.as_graph_element(item)
        return element.op if isinstance(element, SymbolicTensor) else element

    def device(self, device_name_or_function: DeviceLike) -> contextlib.AbstractContextManager[None]:
        """A block that gives new ops a device: a name, or a function of the op. None clears outer blocks."""
        entry = device_name_or_function
        if entry is not None and not callable(entry):
            entry = DeviceSpecV2.from_string(entry if isinstance(entry, str) else entry.to_string())
        return self.scopes.setting(devices=(*self.scopes.devices, entry))

    def colocate_with(self, op: object, ignore_existing: bool = False) -> contextlib.AbstractContextManager[None]:
        if op is None and not ignore_existing:
            raise ValueError("Trying to reset colocation (op is None) but ignore_existing is not True")
        group = () if ignore_existing else self.scopes.colocated_with
        node = op if isinstance(op, Operation) else getattr(getattr(op, "handle", op), "op", None)
        if isinstance(node, Operation) and node.graph is self:
            group = tuple(dict.fromkeys([*group, *(node.colocated_with or (node,))]))
        elif op is not None and self.building_function:  # made outside the function: the open device blocks still hold
            return self.scopes.setting(colocated_with=group)
        return self.scopes.setting(colocated_with=group, devices=())

    @contextlib.contextmanager
    def container(self, container_name: str) -> Iterator[str]:
        with self.scopes.setting(container=container_name):
            yield container_name

    def gradient_override_map(self, op_type_map: dict[str, str]) -> contextlib.AbstractContextManager[None]:
        """A block whose ops of the given types use the gradient that is registered under another name."""
        if not isinstance(op_type_map, dict) or not all(isinstance(s, str) for i in op_type_map.items() for s in i):
            raise TypeError("op_type_map must be a dictionary mapping strings to strings")
        return self.scopes.setting(gradient_names=self.scopes.gradient_names | op_type_map)

    def as_graph_element(self, obj: object, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        """The tensor or operation of this graph that an object or a name stands for."""
        if not (allow_tensor or allow_operation):
            raise ValueError("allow_tensor and allow_operation can't both be False.")
        wanted = " or ".join(["Tensor"] * allow_tensor + ["Operation"] * allow_operation)
        if hasattr(obj, "_as_graph_element"):
            obj = element if (element := obj._as_graph_element()) is not None else obj
        if isinstance(obj, (str, bytes)):
            return self._by_text(obj if isinstance(obj, str) else obj.decode(), allow_tensor, allow_operation)
        if not ((allow_tensor and isinstance(obj, SymbolicTensor)) or (allow_operation and isinstance(obj, Operation))):
            raise TypeError(f"Can not convert a {type(obj).__name__} into a {wanted}.")
        if obj.graph is not self:
            kind = "Operation" if isinstance(obj, Operation) else "Tensor"
            raise ValueError(f"{kind} {obj!r} is not an element of this graph.")
        return obj

    def _by_text(self, name: str, allow_tensor: bool, allow_operation: bool) -> SymbolicTensor | Operation:
        node_name, colon, index = name.partition(":")
        node = self._by_name.get(node_name)
        form = 'Tensor names must be of the form "<op_name>:<output_index>".'
        if not colon:
            if not allow_operation:
                kind = "refers to an Operation" if node else "looks like an (invalid) Operation name"
                raise ValueError(f"The name {name!r} {kind}, not a Tensor. {form}")
            if node is None:
                raise KeyError(f"The name {name!r} refers to an Operation not in the graph.")
            return node
        if not allow_tensor:
            raise ValueError(f"Name {name!r} appears to refer to a Tensor, not an Operation.")
        if not index.isdecimal():
            raise ValueError(f"The name {name!r} looks a like a Tensor name, but is not a valid one. {form}")
        if node is None or int(index) >= len(node.outputs):
            why = f"exists but only has {len(node.outputs)} outputs" if node else "does not exist in the graph"
            raise KeyError(
                f"The name {name!r} refers to a Tensor which does not exist. The operation, {node_name!r}, {why}."
            )
        return node.outputs[int(index)]

    @property
    def _graph_key(self) -> Graph:
        """The same for a graph and for the functions in it, so libraries keep their variables under it."""
        outer: Graph | None = getattr(self, "outer_graph", None)
        return self if outer is None else outer._graph_key

    def _get_control_flow_context(self) -> None:
        """None: a branch or a loop's body is a graph of its own."""

    def get_operation_by_name(self, name: str) -> Operation:
        """The operation of that name; KeyError if there is none."""
        if not isinstance(name, str):
            raise TypeError(f"Operation names are strings (or similar), not {type(name).__name__}.")
        return self.as_graph_element(name, allow_tensor=False)

    def get_tensor_by_name(self, name: str) -> SymbolicTensor:
        """The tensor named as "op:0"; KeyError if there is none."""
        if not isinstance(name, str):
            raise TypeError(f"Tensor names are strings (or similar), not {type(name).__name__}.")
        return self.as_graph_element(name, allow_operation=False)

    def get_operations(self) -> list[Operation]:
        """A new list of the operations, in the order in which they were made."""
        return list(self.nodes)

    @property
    def version(self) -> int:
        return len(self.nodes)

    @property
    def graph_def_versions(self) -> Message:
        return graph_to_proto.call(Graph(), None, False).versions

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Message:
        """The graph as a GraphDef, with the functions that it calls. `add_shapes` records the static shapes."""
        return graph_to_proto.call(self, from_version, add_shapes)

    @property
    def _variable_creator_stack(self) -> list[tuple[int, object]]:
        return [(entry.priority, entry.creator) for entry in getattr(self.scopes, "variable_creators", ())]

    @property
    def _functions(self) -> dict[str, types.SimpleNamespace]:
        """The functions that the nodes call, by name. Each has its `FunctionDef` as `definition`."""
        stored = self.as_graph_def().library.function if any(node.bodies for node in self.nodes) else ()
        return {
            each.signature.name: types.SimpleNamespace(
                name=each.signature.name, definition=each, cached_definition=each
            )
            for each in stored
        }

    def finalize(self) -> None:
        """Makes adding an op, or adding to a collection, raise RuntimeError from now on."""
        self.finalized = True

    _finalized, _seed, _building_function = map(alias, ("finalized", "seed", "building_function"))
    _nodes_by_name, _names_in_use, _unfetchable_ops = map(alias, ("_by_name", "_name_counts", "_unfetchable"))
    _name_stack, _container = alias("scopes.name"), alias("scopes.container")
    _gradient_override_map = alias("scopes.gradient_names")
    _version = _last_id = alias("version")
    _nodes_by_id = property(lambda self: dict(enumerate(self.nodes, 1)))

    def _unsafe_unfinalize(self) -> None:
        self.finalized = False

    def prevent_feeding(self, tensor: Tensor) -> None:
        self._unfeedable.add(id(tensor))

    def is_feedable(self, tensor: Tensor) -> bool:
        return id(tensor) not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        self._unfetchable.add(op)

    def is_fetchable(self, tensor_or_op: Tensor | Operation) -> bool:
        return getattr(tensor_or_op, "op", tensor_or_op) not in self._unfetchable

    def switch_to_thread_local(self) -> None:
        """Scopes here always belong to their thread, so there is nothing to switch."""


new_graph.fill(Graph)
