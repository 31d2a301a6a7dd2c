"""TensorFlow 1's TensorArray and Stack ops as TensorLists.

Those ops change a resource in place. Here each resource has a current list, which every write replaces and which
loops and conditionals carry along. A TensorArray's handle becomes its size, and its flow stays an idle number.
"""

from __future__ import annotations

import collections
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfcompat._src.graph import attributes, raw
from tfcompat._src.saving.graphs.stored_nodes import Node
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor

_CREATORS = ("TensorArrayV3", "StackV2", "Stack")
_GRADIENTS = ("TensorArrayGradV3", "TensorArrayGradWithShape")
_PUSHES, _POPS = ("StackPushV2", "StackPush"), ("StackPopV2", "StackPop")
_WRITERS = ("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3", "TensorArrayUnpack", *_PUSHES, *_POPS)
_READERS = ("TensorArrayReadV3", "TensorArrayGatherV3", "TensorArrayConcatV3", "TensorArraySizeV3", "TensorArrayPack")
_CLOSERS = ("TensorArrayCloseV3", "StackCloseV2", "StackClose")
# The forms from before 1.0 differ in the type of the handle, and give no flow when they make an array.
_LATER_NAMES = {
    f"TensorArray{verb}{version}": f"TensorArray{verb}V3"
    for verb in ("", "Grad", "Write", "Scatter", "Split", "Read", "Gather", "Concat", "Size", "Close")
    for version in ("", "V2")
}
OPS = frozenset((*_CREATORS, *_GRADIENTS, *_WRITERS, *_READERS, *_CLOSERS, *_LATER_NAMES))
_MEASURES = ("Shape", "ShapeN", "Size", "Rank")
_PASSING_ON = ("Identity", "Enter", "RefEnter", "Switch", "RefSwitch")
_ANY_SHAPE = np.int32(-1)


class Key(NamedTuple):
    """A resource: the node that makes it, and for an array of gradients the name of their computation."""

    root: Node
    source: bytes | None = None


class Resources:
    """Which resource each node works on. It must be made before the control flow is rewritten."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self._nodes = nodes
        for node in nodes.values():
            node.op = _LATER_NAMES.get(node.op, node.op)
        # The gradient of a nested loop gets an inner array's handle from a stack.
        pushes = [node for node in nodes.values() if node.op in _PUSHES]
        self._pushed = {self._source(node): self._source(Node("", "", None, node.inputs[1:], [])) for node in pushes}
        self._measures = {self._source(node): found for node in pushes if (found := self._push_the_measured(node))}
        self.handle_givers: dict[str, Node] = {}  # for each node that works on gradients: the array, or such a pop
        self.keys = {node.name: self._key(node) for node in nodes.values() if node.op in OPS}
        self.users: dict[Key, set[str]] = collections.defaultdict(set)
        for name, key in self.keys.items():
            self.users[key].add(name)
            self.users[Key(key.root)].add(name)
        self.handle_copies = {
            node.name
            for node in nodes.values()
            if self.keys and node.op == "Identity" and self._source(node).op in (*_CREATORS, *_GRADIENTS)
        }

    def _push_the_measured(self, push: Node) -> Node | None:
        """Makes a push of a tensor's shape push the tensor, whose shape XLA knows. Returns the measuring node."""
        measure = self._nodes.get(push.inputs[1].node) if len(push.inputs) == 2 else None
        if measure is None or measure.op not in _MEASURES or push.inputs[1].port >= len(measure.inputs):
            return None
        if not dtypes.as_dtype(measure.proto.attr["T"].type).is_numeric:
            return None
        push.inputs, push.controls = (
            [push.inputs[0], measure.inputs[push.inputs[1].port]],
            push.controls + measure.controls,
        )
        return measure

    def _source(self, node: Node) -> Node:
        """The node that made the first input."""
        for _ in self._nodes:
            if not node.inputs or node.inputs[0].node not in self._nodes:
                break
            node = self._nodes[node.inputs[0].node]
            if node.op not in _PASSING_ON:
                break
        return node

    def _key(self, node: Node) -> Key:
        if node.op in _CREATORS:
            return Key(node)
        root = self._source(node)
        if node.op in _GRADIENTS or root.op in _GRADIENTS:
            lookup = node if node.op in _GRADIENTS else root
            root = self.handle_givers[node.name] = self._source(lookup)
            root = self._pushed.get(self._source(root), root) if root.op in _POPS else root
            if root.op == "TensorArrayV3" and lookup.op == "TensorArrayGradV3":
                return Key(root, lookup.proto.attr["source"].s)
        elif root.op in _CREATORS:
            return Key(root)
        raise ValueError(f"Cannot import the {node.op} node '{node.name}': its handle comes from a {root.op} node.")

    def touched(self, nodes: Iterable[Node]) -> list[Key]:
        return list({self.keys[node.name]: None for node in nodes if node.name in self.keys})

    def written(self, nodes: Iterable[Node]) -> list[Key]:
        return self.touched(node for node in nodes if node.op in (*_WRITERS, *_CREATORS, *_GRADIENTS))

    def changes(self, node: Node) -> bool:
        return bool(self.keys) and any(each.op in _WRITERS for each in node.descendants())

    def holds_handles(self, key: Key) -> bool:
        return key.root in self._pushed and self._pushed[key.root].op in (*_CREATORS, *_GRADIENTS)

    def element_dtype(self, key: Key) -> dtypes.DType:
        root = key.root
        if root in self._measures:
            return dtypes.as_dtype(self._measures[root].proto.attr["T"].type).base_dtype
        if self.holds_handles(key):
            return dtypes.int32
        dtype = dtypes.as_dtype(root.proto.attr["dtype" if root.op == "TensorArrayV3" else "elem_type"].type)
        return dtypes.int32 if dtype is dtypes.resource else dtype.base_dtype

    def first_gradients(self, key: Key, handle: Tensor, lists: dict[Key, Any]) -> Tensor:
        """A list of zeros for the gradients of a TensorArray."""
        if Key(key.root) in lists:
            return raw.ZerosLike(lists[Key(key.root)])
        return raw.TensorListReserve(_element_shape(key.root), handle, element_dtype=self.element_dtype(key))

    def apply(self, node: Node, inputs: list[Any], lists: dict[Key, Any]) -> list[Any]:
        """Adds the list ops for a node, updates `lists`, and returns the node's outputs."""
        key = self.keys[node.name]
        dtype = self.element_dtype(key)
        if node.op == "TensorArrayV3":
            lists[key] = raw.TensorListReserve(_element_shape(node), inputs[0], element_dtype=dtype)
            return [inputs[0], np.float32(0)]
        if node.op in _CREATORS:
            lists[key] = raw.EmptyTensorList(_ANY_SHAPE, np.int32(-1), element_dtype=dtype)
            return [np.int32(0)]
        if node.op in _GRADIENTS or node.op in _CLOSERS:
            return inputs[:2] if node.op in _GRADIENTS else []
        if node.op in _PUSHES:
            lists[key] = raw.TensorListPushBack(lists[key], inputs[1])
            return [inputs[1]]
        if node.op in _POPS:
            lists[key], value = raw.TensorListPopBack(lists[key], _ANY_SHAPE, element_dtype=dtype)
            if (measure := self._measures.get(key.root)) is None:
                return [value]
            size = getattr(raw, measure.op.removesuffix("N"))
            return [size(value) if measure.op == "Rank" else size(value, out_type=node.proto.attr["elem_type"].type)]
        if node.op in _READERS:
            return _read(node, lists[key], inputs, dtype)
        if node.op == "TensorArrayUnpack":
            positions = raw.Range(0, raw.GatherV2(raw.Shape(inputs[1]), 0, 0), 1)
            inputs = [inputs[0], positions, *inputs[1:]]
        lists[key] = (
            _written(node, lists[key], inputs[1], inputs[2], key.root)
            if key.source is None
            else _added(node, lists[key], *inputs[1:3])
        )
        return [inputs[3]]


def expected_types(op_type: str, own: dtypes.DType | None) -> list[dtypes.DType | None]:
    """The dtypes of the inputs that other ops may compute, for a node whose attribute `T` is `own`."""
    later = _LATER_NAMES.get(op_type, op_type)
    if later in (*_PUSHES, "TensorArrayUnpack"):
        return [None, own]
    if later == "TensorArraySplitV3":
        return [None, own, dtypes.int64]
    if later in ("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArrayReadV3", "TensorArrayGatherV3"):
        return [None, dtypes.int32, own]
    return [dtypes.int32] if later in _CREATORS else []


def gives_values(node: Node) -> bool:
    """Whether the node's outputs are what they were in the file, and not stand-ins for handles."""
    if node.op in _POPS:
        return node.proto.attr["elem_type"].type != dtypes.resource.as_datatype_enum
    return node.op in _READERS


def _element_shape(node: Node) -> np.ndarray | np.int32:
    dims = attributes.dims_of(node.proto.attr["element_shape"].shape) if "element_shape" in node.proto.attr else None
    return _ANY_SHAPE if dims is None else np.array([-1 if size is None else size for size in dims], np.int32)


def _read(node: Node, current: Tensor, inputs: list[Any], dtype: dtypes.DType) -> list[Any]:
    if node.op == "TensorArrayReadV3":
        return [raw.TensorListGetItem(current, inputs[1], _ANY_SHAPE, element_dtype=dtype)]
    if node.op == "TensorArrayGatherV3":
        return [raw.TensorListGather(current, inputs[1], _element_shape(node), element_dtype=dtype)]
    if node.op == "TensorArrayPack":
        return [raw.TensorListStack(current, _element_shape(node), element_dtype=dtype)]
    if node.op == "TensorArrayConcatV3":
        return list(raw.TensorListConcatV2(current, _ANY_SHAPE, np.zeros(0, np.int64), element_dtype=dtype))
    return [raw.TensorListLength(current)]


def _written(node: Node, current: Tensor, first: Tensor, second: Any, array: Node) -> Tensor:
    if node.op == "TensorArrayWriteV3":
        grows = "dynamic_size" in array.proto.attr and array.proto.attr["dynamic_size"].b
        return raw.TensorListSetItem(current, first, second, resize_if_index_out_of_bounds=grows)
    if node.op in ("TensorArrayScatterV3", "TensorArrayUnpack"):
        return raw.TensorListScatterIntoExistingList(current, second, first)
    return raw.TensorListSplit(first, _ANY_SHAPE, second)


def _added(node: Node, current: Tensor, first: Tensor, second: Any) -> Tensor:
    """A write to an array of gradients adds to what is there."""
    if node.op == "TensorArraySplitV3":
        return raw.AddN([current, raw.TensorListSplit(first, _ANY_SHAPE, second)])
    dtype, shape = second.dtype.base_dtype, raw.Shape(second)
    if node.op == "TensorArrayWriteV3":
        before = raw.TensorListGetItem(current, first, shape, element_dtype=dtype)
        return raw.TensorListSetItem(current, first, raw.AddV2(before, second))
    shape = raw.Slice(shape, [1], [-1])
    before = raw.TensorListStack(current, shape, element_dtype=dtype)
    total = raw.AddV2(before, raw.UnsortedSegmentSum(second, first, raw.TensorListLength(current)))
    return raw.TensorListFromTensor(total, shape)
