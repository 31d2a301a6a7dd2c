"""How many ops TensorFlow 1.15 makes to hand a loop's values to its gradient, for `gradient_count`."""

from collections.abc import Iterable

from tfcompat._src.graph.op_count import INVARIANT
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor

_STACK = 6  # ops to push a value in one loop and pop it in the other


def _types(names: str) -> frozenset[str]:
    return frozenset(names.split())


# What the gradient of each type of op reads.
_OUTPUT = _types("Tanh Sigmoid Exp Sqrt Rsqrt Reciprocal Relu Relu6 Elu Selu Softmax LogSoftmax Pow Max Min MaxPool")
_ALL_INPUTS = _types(
    "MatMul BatchMatMulV2 Mul RealDiv DivNoNan Maximum Minimum Pow SquaredDifference Log Log1p Square Abs Softplus "
    "LeakyRelu Sin Cos Erf L2Loss Max Min MaxPool Conv2D"
)
_LATER_INPUTS = _types("StridedSlice Transpose Sum Mean Tile Pad GatherNd ReverseV2")
_FIRST_SHAPE = _types("Reshape ExpandDims Squeeze StridedSlice Sum Mean Max Min Tile Slice GatherNd")
_UNKNOWN_SHAPES = _types("RealDiv DivNoNan Maximum Minimum BatchMatMulV2")
_BOTH_SHAPES = _types("Add AddV2 Sub Mul Pow SquaredDifference")  # unless both are known


def _values_read(node: Operation) -> list[SymbolicTensor]:
    kind, inputs = node.type, list(node.inputs)
    if kind in ("TensorListGetItem", "TensorListSetItem"):
        return inputs[kind == "TensorListSetItem" : 2]
    if kind in ("GatherV2", "ResourceGather"):
        return inputs[1:2]
    if kind in ("Sum", "Mean") and (node.outputs[0].dims == () or is_full(inputs[0].dims)):
        return []
    if kind == "ConcatV2":
        return inputs[-1:] if all(is_full(each.dims) for each in inputs) else inputs
    if kind in ("Select", "Split", "Slice"):
        return inputs[kind == "Slice" : 1 if kind == "Split" or (kind == "Select" and is_full(inputs[1].dims)) else 2]
    if kind.endswith("SoftmaxCrossEntropyWithLogits"):
        return [node.outputs[1], *inputs[: not kind.startswith("Sparse")]]
    read = inputs if kind in _ALL_INPUTS else inputs[1:] if kind in _LATER_INPUTS else []
    return read + list(node.outputs[: kind in _OUTPUT])


def _shapes_read(node: Operation) -> int:
    unknown = [not is_full(each.dims) for each in node.inputs]
    if node.type in _BOTH_SHAPES:
        return 2 * any(unknown)
    if node.type in _UNKNOWN_SHAPES:
        return sum(unknown)
    if node.type == "Mean" and unknown[0]:
        return 2 + (not is_full(node.outputs[0].dims))
    if node.type in ("GatherV2", "ResourceGather"):
        return unknown[1]
    return node.type in _FIRST_SHAPE and unknown[0]


class LoopHistory:
    """The values of one loop that its gradient has asked for. Each is handed over once."""

    def __init__(self, invariants: Iterable[Tensor]) -> None:
        self._invariants = set(map(id, invariants))
        self._handed: set[int] = set()
        self.has_stacks = False

    def ops_for(self, node: Operation) -> int:
        """The ops that bring in what the node's gradient reads."""
        stacks, others = _shapes_read(node), int(node.type.startswith("TensorList"))  # an array's handle
        for value in _values_read(node):
            if id(value) not in self._handed:
                self._handed.add(id(value))
                if id(value) in self._invariants or value.op.type == "Const" or value.op.counted_backward is INVARIANT:
                    others += 1
                else:
                    stacks += 1
        self.has_stacks |= bool(stacks)
        return _STACK * stacks + others
