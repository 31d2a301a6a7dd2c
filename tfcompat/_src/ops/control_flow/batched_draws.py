"""The graph of a vectorized function. TensorFlow draws its random numbers for all rows at once, and so must we."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfcompat._src.graph import raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Needed
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.runtime.execute.functions import call_graph
from tfcompat._src.types import dtypes

_SHAPED = frozenset(
    {"RandomUniform", "RandomStandardNormal", "TruncatedNormal", "RandomUniformInt", "RandomGamma", "RandomPoissonV2"}
)


class _Draw(NamedTuple):
    node: Operation  # as it was asked for; it is in no graph
    varies: bool  # whether its logits differ from row to row


class RowGraph(FuncGraph):
    """Its arguments are a row's index, and then that row of each batch of random numbers."""

    def __init__(self, batches_draws: bool) -> None:
        super().__init__("loop_body")
        self._batches_draws = batches_draws
        self._draws: list[_Draw] = []
        with self.as_default():
            self.index = self.add_argument(dtypes.int32, (), "index")

    def add_node(self, binding: Binding, inputs: Sequence[Tensor], name: str) -> Operation:
        kind = binding.op.name
        if self._batches_draws and (kind in _SHAPED or kind == "Multinomial"):
            node = Operation(self, binding, [self.capture(tensor) for tensor in inputs], name)
            node.infer_shapes()
            if (draw := self._as_draw(node)) is not None:
                self._draws.append(draw)
                return self.add_argument(node.outputs[0].dtype, node.outputs[0].dims, "drawn").op
        return super().add_node(binding, inputs, name)

    def _as_draw(self, node: Operation) -> _Draw | None:
        """None if the op must stay in the loop."""
        varying = []
        for tensor in node.inputs:
            needed = Needed(set(map(id, self.inputs))).add([tensor] if known_value(tensor) is None else [])
            if any(other.has_effects or other.binding.op.state for other in needed.nodes):
                return None
            if node.type == "RandomGamma" and tensor.dtype.is_floating and needed.tensors:
                return None  # a tape in the function may want its gradient
            varying.append(any(id(argument) in needed.tensors for argument in self.arguments))
        return None if any(varying[node.type == "Multinomial" :]) else _Draw(node, varying[0])

    def _giving(self, tensor: SymbolicTensor, draws: int) -> FuncGraph:
        part = self.variant("part")
        part.arguments, part.outputs, part.control_outputs = self.arguments[: 1 + draws], [tensor], []
        return part

    def _outside(self, tensor: SymbolicTensor) -> Tensor:
        """The value of a tensor that is the same for every row."""
        if (value := known_value(tensor)) is not None:
            return convert(value, tensor.dtype)
        result: Tensor = call_graph(self._giving(tensor, 0), [convert(0)])[0]
        return result

    def draw(self, count: Tensor, stacked: Callable[[FuncGraph, Tensor, list[Tensor]], list[Tensor]]) -> list[Tensor]:
        """Adds the batches for `count` rows to the default graph. `stacked` runs a part of this graph on each row."""
        batches: list[Tensor] = []
        for node, varies in self._draws:
            first, *others = node.inputs
            sample, rest = functools.partial(_again, node), [self._outside(tensor) for tensor in others]
            if varies:
                (logits,) = stacked(self._giving(first, len(batches)), count, list(batches))
                shape = raw.Shape(logits)
                flat = sample(raw.Reshape(logits, [shape[0] * shape[1], shape[2]]), *rest)
                batch = raw.Reshape(flat, [count, shape[1], rest[0]])
            elif node.type == "Multinomial":
                logits = self._outside(first)
                wide = sample(logits, rest[0] * count)
                batch = raw.Transpose(raw.Reshape(wide, [raw.Shape(logits)[0], count, rest[0]]), [1, 0, 2])
            else:
                shape = self._outside(first)
                batch = sample(raw.ConcatV2([raw.Cast([count], DstT=shape.dtype), shape], 0), *rest)
            batches.append(batch)
        return batches


def _again(node: Operation, *inputs: Tensor) -> Tensor:
    """The same op, with the same seeds, on other inputs."""
    graph = get_default_graph()
    return graph.add_node(node.binding, inputs, graph.claim_name(node.type)).outputs[0]
