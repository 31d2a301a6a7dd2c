"""A node of a graph."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from tfcompat._src.graph.attributes import attr_from_proto, op_to_proto
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.tensor import Feeds, SymbolicTensor, TensorV1, session_for
from tfcompat._src.types import switches
from tfcompat._src.types.cell import Handle
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.aliases import alias
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.func_graph import FuncGraph
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.op_count import Backward
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.device_spec import DeviceSpecV2

_LIBRARY = (os.path.dirname(os.path.dirname(__file__)) + os.sep, os.path.dirname(os.__file__) + os.sep + "contextlib")
_SLIM = f"{os.sep}tf_slim{os.sep}"  # it serves `contrib`

node_to_proto: Slot[Callable[[Operation], Message]] = Slot("node_to_proto")


class Origin(NamedTuple):
    """The line of the user's program that made an op."""

    filename: str
    lineno: int
    function: str

    def __str__(self) -> str:
        return f'File "{self.filename}", line {self.lineno}, in {self.function}'


_shared_origin = functools.lru_cache(maxsize=4096)(Origin)  # a loop makes many ops on one line


def user_origin() -> Origin:
    frame = sys._getframe(1)
    while frame.f_back is not None and ((file := frame.f_code.co_filename).startswith(_LIBRARY) or _SLIM in file):
        frame = frame.f_back
    return _shared_origin(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)


class Operation:
    """An op applied to tensors. `attrs` holds plain values; `get_attr` gives them as TensorFlow does."""

    _original_op = None  # TensorFlow's link from a replica of an op; none are made here
    gradient_name: str | None = None  # set under gradient_override_map
    counted_backward: Backward | None = None  # set under `op_count.counted_as`
    custom_gradient: Callable[..., Any] | None = (
        None  # `(node, *grads) -> grads`, which replaces the registered gradient
    )
    colocated_with: tuple[Operation, ...] = ()
    excludes: tuple[tuple[Operation, ...], str] | None = None  # nodes that cannot run with it, and the error
    guard: tuple[Tensor, bool] | None = None  # of an output of `switch`: when it has a value
    wanted: Sequence[bool] | None = None  # during backpropagation: which inputs need a gradient

    def __init__(self, graph: Graph, binding: Binding, inputs: Sequence[SymbolicTensor], name: str) -> None:
        self.graph, self.binding, self.name = graph, binding, name
        self.type = binding.op.name
        self.inputs = tuple(inputs)
        kind = TensorV1 if switches.tf1_dialect else SymbolicTensor
        self.outputs = [kind(self, index, dtype) for index, dtype in enumerate(binding.out_dtypes)]
        self.control_inputs: list[Operation] = []
        self.users: list[Operation] = []
        self.device = ""
        self.index = -1  # position in the graph; inputs come first unless edges were changed later
        self.origin = user_origin()
        self.private_attrs: dict[str, Any] = {}  # the ones whose names start with an underscore

    @property
    def attrs(self) -> dict[str, Any]:
        return self.binding.attrs

    @property
    def bodies(self) -> list[FuncGraph]:
        """The function graphs among the attributes, in the order that the op declares them."""
        if self.binding.op.cacheable:
            return []
        declared = [attr for attr in self.binding.op.attrs.values() if "func" in attr.kind]
        found = [[self.attrs[attr.name]] if attr.kind == "func" else self.attrs[attr.name] for attr in declared]
        return [graph for graphs in found for graph in graphs]

    @property
    def has_effects(self) -> bool:
        op = self.binding.op
        return op.has_effects or (not op.host and any(body.has_effects for body in self.bodies))

    @property
    def is_stateful(self) -> bool:
        return self.binding.op.is_stateful or any(body.is_stateful for body in self.bodies)

    def needs(self, index: int) -> bool:
        """Whether the gradient being computed needs the gradient of that input."""
        return self.wanted is None or self.wanted[index]

    def infer_shapes(self) -> None:
        binding = self.binding
        if binding.op.shape is None:
            return
        try:
            result = binding.op.shape(*binding.group(self.inputs), **binding.rule_attrs)
        except ValueError as error:
            shapes = ", ".join(bracketed(tensor.dims) for tensor in self.inputs)
            message = f"{error} for '{{{{node {self.name}}}}} = {self.type}' with input shapes: {shapes}."
            raise ValueError(f"{message}\nThe op was made at {self.origin}") from None
        for tensor, dims in zip(self.outputs, [result] if binding.op.single else result or ()):
            if type(dims) is Handle:
                tensor.dims, tensor.handle_data = (), dims
            elif dims is not None:
                tensor.dims = tuple([None if size is None else int(size) for size in dims])

    def rebind(self, attrs: dict[str, Any], inputs: Sequence[SymbolicTensor] | None = None) -> None:
        """Changes attributes or inputs. Existing outputs stay, and new ones are appended."""
        op, layout = self.binding.op, self.binding.layout
        attrs = self.attrs | attrs
        if inputs is not None:
            if layout is not None and len(inputs) != len(self.inputs):
                layout = (*layout[:-1], (layout[-1] or 0) + len(inputs) - len(self.inputs))
                attrs.pop(op.inputs[-1].number_attr or op.inputs[-1].type_attr or "")
            for tensor in self.inputs:
                if self in tensor.op.users:
                    tensor.op.users.remove(self)
            self.inputs = tuple(inputs)
            self.join_producers()
        self.binding = Binding(op, [tensor.dtype for tensor in self.inputs], layout, attrs)
        known = len(self.outputs)
        kind = TensorV1 if switches.tf1_dialect else SymbolicTensor
        self.outputs += [kind(self, i, d) for i, d in enumerate(self.binding.out_dtypes) if i >= known]

    def join_producers(self) -> None:
        for tensor in self.inputs:
            users = tensor.op.users
            if not users or users[-1] is not self:
                users.append(self)

    def get_attr(self, name: str) -> Any:
        """An attribute, with text as bytes and shapes and tensors as messages; ValueError if there is none."""
        if name in self.private_attrs:
            return self.private_attrs[name]
        if name == "_class" and self.colocated_with:
            return self.colocation_groups()
        if name not in self.attrs:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'.")
        return self.binding.get_attr(name)

    def _set_attr(self, name: str, value: Message) -> None:
        value = attr_from_proto(value)
        if name in self.attrs:
            self.rebind({name: value})
        else:
            self.private_attrs[name] = value
        self.graph.edits += 1

    def _set_device(self, device: str | DeviceSpecV2 | None) -> None:
        self.device = device if isinstance(device, str) else device.to_string() if device else ""

    def _add_control_input(self, op: Operation) -> None:
        if not isinstance(op, Operation):
            raise TypeError(f"op must be an Operation: {op}")
        if op not in self.control_inputs:
            self.control_inputs.append(op)
            self.graph.edits += 1

    def _add_control_inputs(self, ops: Sequence[Operation]) -> None:
        for op in ops:
            self._add_control_input(op)

    @property
    def _control_outputs(self) -> list[Operation]:
        return self.graph.control_users(self)

    def _control_flow_post_processing(self) -> None:
        """A node inside a branch or a loop captured its inputs when it was added, so nothing is left to do."""

    def _remove_all_control_inputs(self) -> None:
        self.control_inputs = []
        self.graph.edits += 1

    def _get_control_flow_context(self) -> None:
        """None: a branch or a loop's body is a graph of its own."""

    _graph, _outputs, _inputs, _control_inputs = map(alias, ("graph", "outputs", "inputs", "control_inputs"))
    _node_def, _op_def, _traceback, _is_stateful = map(alias, ("node_def", "op_def", "traceback", "is_stateful"))
    _control_flow_context = None
    _id = property(lambda self: self.index + 1)
    _input_types = property(lambda self: [tensor.dtype for tensor in self.inputs])
    _output_types = property(lambda self: [tensor.dtype.as_datatype_enum for tensor in self.outputs])
    traceback_with_start_lines = property(lambda self: [(*frame, frame[1]) for frame in self.traceback])

    def _update_input(self, index: int, tensor: SymbolicTensor) -> None:
        if not isinstance(tensor, SymbolicTensor):
            raise TypeError(f"tensor must be a Tensor: {tensor}")
        self.graph.require_own(tensor)
        self.rebind({}, [*self.inputs[:index], tensor, *self.inputs[index + 1 :]])
        self.graph.edits += 1

    def colocation_groups(self) -> list[bytes]:
        return sorted(f"loc:@{node.name}".encode() for node in self.colocated_with or (self,))

    def values(self) -> tuple[SymbolicTensor, ...]:
        """The output tensors."""
        return tuple(self.outputs)

    @property
    def node_def(self) -> Message:
        return node_to_proto.call(self)

    @property
    def op_def(self) -> Message:
        return op_to_proto(self.binding.op)

    @property
    def traceback(self) -> list[tuple[str, int, str, str]]:
        import linecache

        return [(*self.origin, linecache.getline(*self.origin[:2]).strip())]

    def run(self, feed_dict: Feeds | None = None, session: Runner | None = None) -> None:
        """Runs the op in the given or the default session."""
        session_for(self.graph, session, "execute operation using `run()`").run(self, feed_dict)

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> NoReturn:
        raise TypeError(f"can't convert Operation '{self.name}' to Tensor")

    def __str__(self) -> str:
        return str(self.node_def)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"


def bracketed(dims: Sequence[int | None] | None) -> str:
    """Dims as TensorFlow's errors print them: [2,?,3]."""
    return "?" if dims is None else f"[{','.join('?' if size is None else str(size) for size in dims)}]"
