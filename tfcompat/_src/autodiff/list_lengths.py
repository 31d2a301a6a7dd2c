"""Spares a loop from keeping a list for every iteration when its gradient needs only the length.

A loop that keeps lists in a list cannot be compiled.
"""

from collections.abc import Sequence
from typing import cast

from tfcompat._src.graph import raw
from tfcompat._src.graph.control_flow_ops import CALL_OPS
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.gradient_tools import dims_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.types import dtypes

_KEEP_LENGTH = frozenset({"Identity", "ZerosLike", "AddN", "TensorListSetItem"})
_READ_LENGTH = frozenset({"ZerosLike", "TensorListLength"})


def _position(tensor: Tensor, tensors: Sequence[Tensor]) -> int | None:
    return next((index for index, each in enumerate(tensors) if each is tensor), None)


def _length_source(tensor: SymbolicTensor) -> SymbolicTensor:
    """The earliest list of its graph that is sure to be as long as this one."""
    while True:
        node = tensor.op
        if node.type in _KEEP_LENGTH and not node.attrs.get("resize_if_index_out_of_bounds"):
            tensor = node.inputs[0]
            continue
        if node.type not in CALL_OPS:
            return tensor
        called = node.attrs["f"]
        position = _position(_length_source(called.outputs[tensor.value_index]), called.inputs)
        if position is None:
            return tensor
        tensor = node.inputs[position]


def _is_only_measured(argument: SymbolicTensor) -> bool:
    for user in argument.op.users:
        if user.type in CALL_OPS:
            passed = (inner for outer, inner in zip(user.inputs, user.attrs["f"].inputs) if outer is argument)
            if not all(map(_is_only_measured, passed)):
                return False
        elif user.type not in _READ_LENGTH:
            return False
    return _position(argument, cast(FuncGraph, argument.op.graph).outputs) is None


def blank_like_start(loop: Operation, tensor: SymbolicTensor, in_backward: SymbolicTensor) -> Tensor | None:
    """A list with nothing set that can stand for the body's `tensor` in every iteration, if there is one."""
    held = tensor.handle_data
    if tensor.dtype is not dtypes.variant or held is None or held.dtype is dtypes.variant:
        return None
    body, source = loop.attrs["body"], _length_source(tensor)
    position = _position(source, body.inputs)
    if position is None or _length_source(body.outputs[position]) is not source or not _is_only_measured(in_backward):
        return None
    length = raw.TensorListLength(loop.inputs[position])
    blank: Tensor = raw.TensorListReserve(dims_tensor(held.dims), length, element_dtype=held.dtype)
    return blank
