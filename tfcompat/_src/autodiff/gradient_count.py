"""How many ops TensorFlow 1.15 makes for a gradient, for `graph.op_count`. It differentiates in every input."""

import collections
import math
from collections.abc import Container, Iterable, Sequence

import numpy as np

from tfcompat._src.autodiff.accumulate import is_differentiable
from tfcompat._src.autodiff.backprop import outermost
from tfcompat._src.autodiff.loop_history import LoopHistory
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.op_count import INVARIANT, Backward
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.types import dtypes

# For each number of ops, the types whose gradient takes that many, whatever the shapes.
_ONE_GRADIENT = {
    0: "Identity ReadVariableOp PlaceholderWithDefault Snapshot EnsureShape Print",
    1: "Neg Sqrt Rsqrt Exp Tanh Sigmoid Reciprocal Cast Relu Relu6 Elu Selu LeakyRelu L2Loss LRN MaxPool Softsign "
    "Unpack Split SplitV SpaceToBatchND BatchToSpaceND DepthToSpace SpaceToDepth ReverseV2 CheckNumerics "
    "ResizeBilinear MirrorPad",
    2: "StridedSlice Log Abs Sin Reshape ExpandDims Squeeze Transpose GatherNd Softplus AvgPool ResizeNearestNeighbor "
    "AvgPool3D Sinh Cosh Asinh Expm1 Lgamma Roll SegmentSum",
    3: "Square Cos Sign Digamma MatrixInverse TensorListGetItem TensorListStack TensorListGather TensorListConcatV2",
    4: "Log1p Tan BroadcastTo Cumprod CTCLoss SparseSoftmaxCrossEntropyWithLogits",
    5: "Softmax LogSoftmax Atan Atanh",
    6: "Erf Erfc ComplexAbs SparseSoftmax Asin SparseSegmentMean",
    7: "Acos",
    8: "MatrixDeterminant SparseSegmentSum",
    9: "Pad PadV2",
    10: "SegmentMax",
    11: "DynamicPartition",
    12: "Tile Slice ResourceGather",
    13: "GatherV2",
    14: "UnsortedSegmentSum",
    16: "SegmentMean",
    20: "RandomGamma BiasAddGrad",
    25: "UnsortedSegmentMax",
    33: "Cholesky",
    37: "ImageProjectiveTransformV2",
    49: "Prod",
    97: "ExtractImagePatches",
}
_TWO_GRADIENTS = {
    1: "BiasAdd SparseTensorDenseAdd",
    2: "MatMul",
    3: "Select Conv2D Conv2DBackpropInput Conv3DBackpropInputV2 MatrixSolve CropAndResize "
    "TensorListSetItem TensorListFromTensor TensorListScatterIntoExistingList",
    4: "DepthwiseConv2dNative Conv3D TensorScatterUpdate ReluGrad LeakyReluGrad ParallelDynamicStitch",
    5: "TanhGrad",
    6: "MatrixTriangularSolve RsqrtGrad",
    7: "Atan2",
    8: "SoftmaxCrossEntropyWithLogits",
    10: "FloorMod",
    12: "RealDiv DivNoNan SelectV2",
    13: "Maximum Minimum",
    14: "Xlogy",
    16: "SparseTensorDenseMatMul",
    23: "SparseDenseCwiseMul",
    43: "TopKV2",
}
_FIXED = {
    name: (ops, gradients)
    for gradients, table in ((1, _ONE_GRADIENT), (2, _TWO_GRADIENTS))
    for ops, names in table.items()
    for name in names.split()
}
_BROADCASTING = {"Add": 0, "AddV2": 0, "Sub": 1, "Mul": 2, "SquaredDifference": 5, "Pow": 16}
_NO_GRADIENT = frozenset("StopGradient ZerosLike Floor Ceil Round Rint Assign AssignAdd AssignSub".split())
_LOOPS = ("While", "StatelessWhile")
_LOOP_COUNTERS = 18  # ops to count the rounds forwards and back, even if no gradient arrives
_CONDITIONALS = ("If", "StatelessIf")


def _is_lookup(node: Operation) -> bool:
    """Whether the node's gradient is sparse."""
    return node.type == "ResourceGather" or (node.type == "GatherV2" and known_value(node.inputs[2]) == 0)


def _is_large(tensor: Tensor) -> bool:
    """Whether 1.15 fills zeros of the tensor's shape, rather than making a constant."""
    return is_full(tensor.dims) and math.prod(tensor.dims) >= 1000


def _reach(
    nodes: Sequence[Operation], sources: Sequence[Tensor], stops: Container[int] = ()
) -> tuple[set[int], list[Operation]]:
    """The tensors and the nodes that depend on `sources`, through floats. 1.15 makes ones from a shape."""
    reached, between = set(map(id, sources)), []
    for node in nodes:
        is_cut = node.type == "OnesLike" or node.counted_backward is INVARIANT
        if not is_cut and any(id(tensor) in reached for tensor in node.inputs):
            between.append(node)
            reached.update(id(out) for out in node.outputs if is_differentiable(out.dtype) and id(out) not in stops)
    return reached, between


def _loop_ends(
    node: Operation, sums: Sequence[bool | None], reached: Container[int]
) -> tuple[list[Tensor], dict[int, Tensor]]:
    """The body's arguments that depend on a source, and by position its results that lie on a way to a target."""
    body = node.attrs["body"]
    pairs = list(zip(body.arguments, body.outputs))
    sources = [inner for inner, outer in zip(body.arguments, node.inputs) if id(outer) in reached]
    while True:
        inside = _reach(body.nodes, sources)[0]
        if not (more := [inner for inner, out in pairs if id(out) in inside and id(inner) not in inside]):
            break
        sources += more
    wanted = {id(out) for (_, out), each in zip(pairs, sums) if each is not None}
    while True:
        for each in reversed(body.nodes):
            if any(id(out) in wanted for out in each.outputs):
                wanted.update(map(id, each.inputs))
        if not (earlier := {id(out) for inner, out in pairs if id(inner) in wanted} - wanted):
            break
        wanted |= earlier
    return sources, {
        at: out
        for at, (inner, out) in enumerate(pairs)
        if out is not inner and id(out) in inside and (sums[at] is not None or id(inner) in wanted)
    }


class GradientCount:
    """Walks backwards as 1.15 does, adding up `ops`."""

    def __init__(self, gated: bool, folded: set[object]) -> None:
        self.ops = 0
        self._gated = gated
        self._folded = folded  # 1.15 works out each reduction over known shapes once for a graph
        self._parts: dict[int, list[bool]] = collections.defaultdict(list)  # for a tensor, which are sparse
        self._counted: set[object] = set()
        self._history: LoopHistory | None = None  # of the loop that the walk is in

    def walk(
        self,
        nodes: Sequence[Operation],
        targets: Iterable[Tensor],
        sources: Sequence[Tensor],
        stops: Container[int] = (),
    ) -> list[bool | None]:
        """Counts the way from `targets` back to `sources`, and tells of each of those what `_add_up` does."""
        reached, between = _reach(nodes, sources, stops)
        for target in targets:
            self._parts[id(target)].append(False)
        for node in reversed(between):
            if any(self._parts.get(id(out)) for out in node.outputs):
                self._step(node, reached)
            elif node.type in _LOOPS:
                self.ops += _LOOP_COUNTERS
        return [self._add_up(source) for source in sources]

    def walk_inside(
        self, graph: Graph, nodes: Sequence[Operation], targets: Iterable[Tensor], sources: Sequence[Tensor]
    ) -> None:
        """As `walk`, for a gradient that is taken inside a branch or loop, perhaps by outer tensors."""
        reached = _reach(nodes, sources)[0]
        inner = [node for node in nodes if node.graph is graph]
        taken = {id(each): each for node in inner for each in node.inputs if id(outermost(each)) in reached}
        self.walk(inner, targets, [*sources, *(each for each in taken.values() if each.captured is not None)])

    def _add_up(self, tensor: Tensor) -> bool | None:
        """Whether the tensor's gradient is sparse; None if it has none."""
        parts = self._parts.pop(id(tensor), None)
        if parts and len(parts) > 1:
            self.ops += 4 if all(parts) else 1 + 5 * sum(parts)
        return all(parts) if parts else None

    def _step(self, node: Operation, reached: Container[int]) -> None:
        needed = [tensor for tensor in node.inputs if id(tensor) in reached]
        sums = [self._add_up(out) for out in node.outputs]
        if node.counted_backward is not None:
            self._block(node.counted_backward, needed)
        elif node.type in _CONDITIONALS:
            self._conditional(node, sums, reached)
        elif node.type in _LOOPS:
            self._loop(node, sums, reached)
        elif node.type not in _NO_GRADIENT:
            ops, gradients = self._cost(node)
            ops += 0 if self._history is None else self._history.ops_for(node)
            keeps_slices = node.type in ("Identity", "ReadVariableOp")
            if node.type == "ConcatV2" and any(sums) and known_value(node.inputs[-1]) == 0:
                keeps_slices, ops = True, 3 + 14 * gradients
            zeros = sum(each is None and is_differentiable(out.dtype) for each, out in zip(sums, node.outputs))
            self.ops += ops + zeros + self._gates(gradients) + 5 * (any(sums) and not keeps_slices)
            for tensor in needed:
                self._parts[id(tensor)].append(_is_lookup(node) or (keeps_slices and any(sums)))

    def _gates(self, gradients: int) -> int:
        return gradients + 1 if self._gated and gradients > 1 else 0

    def _is_first(self, key: object, seen: set[object]) -> bool:
        first = key not in seen
        seen.add(key)
        return first

    def _block(self, block: Backward, needed: Sequence[SymbolicTensor]) -> None:
        if self._is_first(block, self._counted):
            self.ops += block.ops + block.gates * self._gated
        for tensor in needed:
            if tensor.op.counted_backward is block:
                self._parts[id(tensor)] = [False]
            elif self._is_first((block, id(tensor)), self._counted):
                self.ops += block.per_input + block.for_inputs.get(id(tensor), 0)
                self._parts[id(tensor)] += [False] * block.parts

    def _conditional(self, node: Operation, sums: Sequence[bool | None], reached: Container[int]) -> None:
        """A Merge for each result, then each branch, then a Switch for each tensor that the branch took."""
        self.ops += sum(1 + self._gates(2) for each in sums if each is not None)
        for branch in node.bodies:
            pairs = [(inner, outer) for inner, outer in zip(branch.arguments, node.inputs[1:]) if id(outer) in reached]
            targets = [out for out, each in zip(branch.outputs, sums) if each is not None]
            for (_, outer), used in zip(pairs, self.walk(branch.nodes, targets, [inner for inner, _ in pairs])):
                if used is not None:
                    self.ops += 6
                    self._parts[id(outer)].append(False)

    def _loop(self, node: Operation, sums: Sequence[bool | None], reached: Container[int]) -> None:
        """A loop that runs backwards, with a variable for each of this one's, and a sum for each invariant."""
        body = node.attrs["body"]
        sources, targets = _loop_ends(node, sums, reached)
        invariants = [inner for inner, out in zip(body.arguments, body.outputs) if inner is out]
        around, self._history = self._history, LoopHistory(invariants)
        found = dict(zip(map(id, sources), self.walk(body.nodes, targets.values(), sources)))
        self.ops += _LOOP_COUNTERS + self._history.has_stacks
        self._history = around
        for at, (inner, outer) in enumerate(zip(body.arguments, node.inputs)):
            sparse, is_variable = found.get(id(inner)), body.outputs[at] is not inner
            is_sized = is_full(inner.dims) or inner.dtype in (dtypes.variant, dtypes.resource)
            if is_variable and is_differentiable(inner.dtype):
                self.ops += 1 + (sums[at] is None) * (3 if _is_large(inner) else 1)
            if at in targets:
                self.ops += 4 + self._gates(2) + (sparse is None) * (1 if is_sized else 3)
            elif sparse:
                self.ops += 23 if all(is_full(n.outputs[0].dims) for n in inner.consumers()) else 32
            elif sparse is not None:
                self.ops += 7 if is_sized else 9
            if id(outer) in reached and (at in targets or sparse is not None):
                self._parts[id(outer)].append(bool(sparse) and not is_variable)

    def _cost(self, node: Operation) -> tuple[int, int]:
        """The ops in a node's gradient, and how many of its inputs get one."""
        kind, count = node.gradient_name or node.type, len(node.inputs)
        if kind in _BROADCASTING:
            return _BROADCASTING[kind] + self._unbroadcast(node) + 2 * (kind == "Pow" and _is_large(node.inputs[0])), 2
        if kind == "BroadcastTo" and "_grad/" in node.name:
            kind = "Tile"  # as 1.15 spreads a reduction's gradient
        if kind in ("Sum", "Mean"):
            return self._spread(node) + (0 if kind == "Sum" else 2 if is_full(node.inputs[0].dims) else 11), 1
        if kind == "GatherV2" and not _is_lookup(node):
            return 55, 1
        if kind in ("Max", "Min"):
            return 19, 1
        if kind in ("AddN", "Pack"):
            return int(kind == "Pack"), count
        if kind == "ConcatV2":
            known = [is_full(tensor.dims) for tensor in node.inputs[:-1]]
            return 2 + count + (count - 1 if all(known) else known.index(False) + 2), count - 1
        if kind == "FusedBatchNormV3":
            return 1, 5 if node.attrs["is_training"] else 3
        if kind == "BatchMatMulV2":
            return 2 if self._same_batches(node) else 17, 2
        if kind == "Select" and _is_large(node.inputs[1]):
            return 5, 2
        return _FIXED.get(kind, (1, 1))

    def _same_batches(self, node: Operation) -> bool:
        x, y = (tensor.dims for tensor in node.inputs)
        return x is not None and y is not None and is_full(x) and x == y

    def _unbroadcast(self, node: Operation) -> int:
        x, y = (tensor.dims for tensor in node.inputs)
        if not (is_full(x) and is_full(y)):
            return 7
        shortcut = node.type != "Pow" and (node.type != "Mul" or node.outputs[0].dtype is dtypes.float32)
        if x == y and shortcut:
            return 0
        stretched = sum(dims != node.outputs[0].dims for dims in (x, y))
        return 3 * self._is_first(("broadcast", x, y), self._folded) + 4 * stretched

    def _spread(self, node: Operation) -> int:
        dims, axes = node.inputs[0].dims, known_value(node.inputs[1])
        if dims is None or axes is None:
            return 16
        if np.array_equal(axes, np.arange(len(dims))):
            return 4
        if not is_full(dims):
            return 16
        return 4 + 17 * self._is_first(("reduce", dims, *axes.ravel().tolist()), self._folded)
