"""Gradients of the TensorList ops. The gradient of a list is a list of the same length."""

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import is_full, known_int
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow.kernels import tensor_list as lists
from tfcompat._src.types import dtypes


@lists.TensorListPushBack.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    item = node.inputs[1]
    dims = -1 if item.dtype is dtypes.variant else shape_of(item)
    return tuple(raw.TensorListPopBack(grad, dims, element_dtype=item.dtype))


@lists.TensorListPopBack.gradient
def _(node: Operation, list_grad: Tensor, item_grad: Tensor | None) -> Grads:
    return raw.TensorListPushBack(list_grad, raw.ZerosLike(node.outputs[1]) if item_grad is None else item_grad), None


@lists.TensorListFromTensor.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    tensor = node.inputs[0]
    return raw.TensorListGather(grad, _row_numbers(tensor), shape_of(tensor)[1:], element_dtype=tensor.dtype), None


def _row_numbers(tensor: Tensor) -> Tensor:
    rows = known_int(first := shape_of(tensor)[0])
    return raw.Range(0, first if rows is None else rows, 1)


@lists.TensorListStack.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return raw.TensorListFromTensor(grad, -1), None


@lists.TensorListGetItem.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    handle, index, _ = node.inputs
    return raw.TensorListSetItem(raw.ZerosLike(handle), index, grad), None, None


@lists.TensorListSetItem.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    handle, index, item = node.inputs
    item_grad = raw.TensorListGetItem(grad, index, shape_of(item), element_dtype=item.dtype)
    rest = raw.TensorListSetItem(grad, index, raw.ZerosLike(item_grad))
    if node.attrs["resize_if_index_out_of_bounds"]:
        rest = raw.TensorListResize(rest, raw.TensorListLength(handle))
    return rest, None, item_grad


@lists.TensorListResize.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return raw.TensorListResize(grad, raw.TensorListLength(node.inputs[0])), None


@lists.TensorListGather.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    handle, indices, _ = node.inputs
    summed = raw.UnsortedSegmentSum(grad, indices, raw.TensorListLength(handle))
    if handle.handle_data and is_full(handle.handle_data.dims):
        return raw.TensorListFromTensor(summed, -1), None, None
    # Elements may differ in shape, so only the gathered ones are set.
    return (
        raw.TensorListScatterIntoExistingList(raw.ZerosLike(handle), raw.GatherV2(summed, indices, 0), indices),
        None,
        None,
    )


@lists.TensorListScatterIntoExistingList.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    handle, tensor, indices = node.inputs
    rows = raw.TensorListGather(grad, indices, shape_of(tensor)[1:], element_dtype=tensor.dtype)
    if not node.needs(0):
        return None, rows, None
    rest = raw.TensorListScatterIntoExistingList(grad, raw.ZerosLike(rows), indices)
    return raw.TensorListResize(rest, raw.TensorListLength(handle)), rows, None


@lists.TensorListScatterV2.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    tensor, indices, _, _ = node.inputs
    return raw.TensorListGather(grad, indices, shape_of(tensor)[1:], element_dtype=tensor.dtype), None, None, None


@lists.TensorListConcatV2.gradient
def _(node: Operation, grad: Tensor, lengths_grad: Tensor | None) -> Grads:
    return raw.TensorListSplit(grad, -1, node.outputs[1]), None, None


@lists.TensorListSplit.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    tensor, _, lengths = node.inputs
    dims = raw.ConcatV2([[-1], shape_of(tensor)[1:]], 0)
    return raw.TensorListConcatV2(grad, dims, lengths, element_dtype=tensor.dtype).tensor, None, None
