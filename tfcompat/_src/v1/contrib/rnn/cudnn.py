"""`contrib.cudnn_rnn`'s layers, which run on any device here, and the form in which checkpoints hold them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, split
from tfcompat._src.ops.array.creation import fill, zeros
from tfcompat._src.ops.array.reshape import reshape, sizes_of, transpose
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.nn.dropout import dropout
from tfcompat._src.saving.saver.saveables import SaveableObject, SaveSpec
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.v1.layers.dense import ZEROS
from tfcompat._src.v1.layers.input_spec import InputSpec
from tfcompat._src.v1.rnn.base import State
from tfcompat._src.v1.rnn.cells import GRUCell, affine
from tfcompat._src.variables.arguments import InitializerLike, Reuse
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.variable import Variable

_GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}
_CELL_NAMES = {"lstm": "cudnn_compatible_lstm_cell", "gru": "cudnn_compatible_gru_cell"}
_GRU_PARTS = ("gates", "candidate/input_projection", "candidate/hidden_projection")
UNIDIRECTION, BIDIRECTION, LINEAR_INPUT = "unidirectional", "bidirectional", "linear_input"


class CudnnCompatibleGRUCell(GRUCell):
    """A GRU that resets the state after its projection, as cuDNN does, and restores a CudnnGRU's checkpoint."""

    def __init__(self, num_units: int, reuse: Reuse = None, kernel_initializer: InitializerLike | None = None) -> None:
        super().__init__(num_units, None, reuse, kernel_initializer)

    def build(self, input_shape: ShapeLike) -> None:
        depth, units = self._depth(input_shape), self._num_units

        def kernel(part: str, shape: list[int]) -> Variable:
            return self.add_weight(f"{part}/kernel", shape, initializer=self._kernel_initializer)

        def bias(part: str, size: int, start: float) -> Variable:
            return self.add_weight(f"{part}/bias", [size], initializer=initializers.Constant(start))

        gates, on_input, on_state = _GRU_PARTS
        self._gates = kernel(gates, [depth + units, 2 * units]), bias(gates, 2 * units, 1.0)
        self._kernels = kernel(on_input, [depth, units]), kernel(on_state, [units, units])
        self._biases = bias(on_input, units, 0.0), bias(on_state, units, 0.0)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, State]:
        reset, keep = split(sigmoid(affine([inputs, state], *self._gates)), 2, 1)
        new, old = (affine([x], *pair) for x, *pair in zip((inputs, state), self._kernels, self._biases))
        output = (1 - keep) * tanh(new + reset * old) + keep * state
        return output, output


def _as_cell_weights(mode: str, matrices: list[Tensor], biases: list[Tensor]) -> dict[str, Tensor]:
    """One layer and direction, as the variables of the cell that computes the same."""
    gates = _GATES[mode]
    order = {"lstm": (0, 2, 1, 3), "gru": (0, 1)}.get(mode, (0,))
    kernel = transpose(concat([concat([matrices[i], matrices[gates + i]], 1) for i in order], 0))
    bias = concat([biases[i] + biases[gates + i] for i in order], 0)
    if mode != "gru":
        return {"kernel": kernel, "bias": bias}
    pairs = (kernel, bias), (transpose(matrices[2]), biases[2]), (transpose(matrices[5]), biases[5])
    return {f"{part}/{kind}": x for part, pair in zip(_GRU_PARTS, pairs) for kind, x in zip(("kernel", "bias"), pair)}


def _from_cell_weights(mode: str, units: int, stored: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """The reverse of `_as_cell_weights`. Each of a gate's two biases gets half of their sum."""
    order = {"lstm": (0, 2, 1, 3), "gru": (0, 1)}.get(mode, (0,))
    rows, halves = split(transpose(stored[0]), len(order), 0), split(stored[1] * 0.5, len(order), 0)
    on_input, on_state = [rows[i][:, :-units] for i in order], [rows[i][:, -units:] for i in order]
    first = second = [halves[i] for i in order]
    if mode == "gru":
        on_input, on_state = [*on_input, transpose(stored[2])], [*on_state, transpose(stored[4])]
        first, second = [*first, stored[3]], [*second, stored[5]]
    return on_input + on_state, first + second


def _joined(parts: Sequence[Tensor]) -> Tensor:
    return concat([reshape(part, [-1]) for part in parts], 0)


class _Saveable(SaveableObject):
    """Stores a layer under the names of the compatible cells, so either restores the other's checkpoint."""

    def __init__(self, layer: _CudnnRNN) -> None:
        self._layer = layer
        cell, specs = _CELL_NAMES.get(layer.rnn_mode, "basic_rnn_cell"), []
        for index, (matrices, biases) in enumerate(layer._passes()):
            level, way = divmod(index, layer.num_dirs)
            place = f"stack_bidirectional_rnn/cell_{level}/bidirectional_rnn/{('fw', 'bw')[way]}"
            place = place if layer.num_dirs == 2 else f"rnn/multi_rnn_cell/cell_{level}"
            for name, value in _as_cell_weights(layer.rnn_mode, matrices, biases).items():
                specs.append(SaveSpec(value, "", f"{layer.scope_name}/{place}/{cell}/{name}"))
        super().__init__(raw.Identity(layer.kernel), specs, f"{layer.kernel.name.partition(':')[0]}_saveable")

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Tensor] | None) -> Any:
        layer, each = self._layer, 6 if self._layer.rnn_mode == "gru" else 2
        passes = [
            _from_cell_weights(layer.rnn_mode, layer.num_units, restored_tensors[start : start + each])
            for start in range(0, len(restored_tensors), each)
        ]
        return layer.kernel.assign(_joined([part for kind in zip(*passes) for parts in kind for part in parts]))


class _CudnnRNN(Layer):
    rnn_mode: str

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_mode: str = LINEAR_INPUT,
        direction: str = UNIDIRECTION,
        dropout: float = 0.0,
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
        kernel_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype, name=name)
        if direction not in (UNIDIRECTION, BIDIRECTION):
            raise ValueError(f"Invalid direction: {direction}, expecting {UNIDIRECTION} or {BIDIRECTION}")
        if input_mode != LINEAR_INPUT:
            raise NotImplementedError(f"tfcompat has only input_mode={LINEAR_INPUT!r}, not {input_mode!r}.")
        self.num_layers, self.num_units, self.input_mode, self.direction = num_layers, num_units, input_mode, direction
        self.num_dirs, self._dropout, self._seed = 1 + (direction == BIDIRECTION), dropout, seed
        self._kernel_initializer: Any = kernel_initializer or initializers.GlorotUniform(seed)
        self._bias_initializer: Any = bias_initializer or ZEROS
        self.saveable: _Saveable | None = None

    @property
    def canonical_weight_shapes(self) -> list[tuple[int, int]]:
        """The shapes of the matrices in `kernel`, in their order."""
        units, gates = self.num_units, _GATES[self.rnn_mode]
        widths = [self.input_size] + [units * self.num_dirs] * (self.num_layers - 1)
        return [s for width in widths for s in ([(units, width)] * gates + [(units, units)] * gates) * self.num_dirs]

    @property
    def canonical_bias_shapes(self) -> list[list[int]]:
        """The shapes of the biases, which follow the matrices."""
        return [[self.num_units]] * (2 * _GATES[self.rnn_mode] * self.num_dirs * self.num_layers)

    def state_shape(self, batch_size: int | Tensor) -> tuple[list[int | Tensor], ...]:
        """The shape of `h` and, for an LSTM, of `c`."""
        return ([self.num_layers * self.num_dirs, batch_size, self.num_units],) * (1 + (self.rnn_mode == "lstm"))

    def build(self, input_shape: ShapeLike) -> None:
        if self.built:
            return
        self.input_size = TensorShape(input_shape).with_rank(3).as_list()[-1]
        if self.input_size is None:
            raise ValueError("The last dimension of the inputs to `CudnnRNN` should be defined. Found `None`.")
        self.input_spec, dtype = InputSpec(ndim=3, axes={-1: self.input_size}), dtypes.as_dtype(not_none(self.dtype))
        matrices, biases = self.canonical_weight_shapes, self.canonical_bias_shapes
        made = []

        def start(*_: object, **__: object) -> Tensor:
            made.append(True)
            drawn = [self._kernel_initializer(shape, dtype=dtype) for shape in matrices]
            return _joined(drawn + [self._bias_initializer(shape, dtype=dtype) for shape in biases])

        self.kernel = self.add_weight("opaque_kernel", [sum(map(math.prod, [*matrices, *biases]))], dtype, start)
        if made and not executing_eagerly():
            self.saveable = _Saveable(self)
            add_to_collection(GraphKeys.SAVEABLE_OBJECTS, self.saveable)
        self.built = True

    def _passes(self) -> list[tuple[list[Tensor], list[Tensor]]]:
        """The matrices and the biases of each layer and direction."""
        shapes = [*self.canonical_weight_shapes, *self.canonical_bias_shapes]
        parts = list(map(reshape, split(self.kernel, list(map(math.prod, shapes))), map(list, shapes)))
        each, half = 2 * _GATES[self.rnn_mode], len(parts) // 2
        return [(parts[at : at + each], parts[half + at : half + at + each]) for at in range(0, half, each)]

    def call(
        self,
        inputs: Tensor,
        initial_state: tuple[Tensor, ...] | None = None,
        sequence_lengths: TensorLike | None = None,
        time_major: bool = True,
        training: bool = True,
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        if initial_state is not None and not isinstance(initial_state, tuple):
            raise TypeError(f"Invalid initial_state type: {type(initial_state)}, expecting tuple.")

        def major(x: Tensor) -> Tensor:
            return x if time_major else transpose(x, [1, 0, 2])

        x, training = major(inputs), bool(training)
        steps, batch, _ = sizes_of(x)
        states = [major(convert(each, x.dtype)) for each in initial_state or ()]
        states = states or [zeros(shape, x.dtype) for shape in self.state_shape(batch)]
        lengths = fill([batch], steps) if sequence_lengths is None else cast(sequence_lengths, dtypes.int32)
        if not (training and self._dropout and self.num_layers > 1):
            x, *lasts = self._run(x, states, self.kernel, lengths, training)
            return major(x), tuple(map(major, lasts))
        passes, found = self._passes(), []
        for level in range(self.num_layers):
            own = slice(level * self.num_dirs, (level + 1) * self.num_dirs)
            kernel = _joined([part for kind in zip(*passes[own]) for parts in kind for part in parts])
            x = dropout(x, self._dropout, seed=self._seed and self._seed + level) if level else x
            x, *lasts = self._run(x, [each[own] for each in states], kernel, lengths, training)
            found.append(lasts)
        return major(x), tuple(major(concat(column, 0)) for column in zip(*found))

    def _run(
        self, x: Tensor, states: list[Tensor], kernel: TensorLike, lengths: Tensor, training: bool
    ) -> list[Tensor]:
        cell = states[1] if len(states) == 2 else zeros([], x.dtype)
        options: dict[str, Any] = {
            "rnn_mode": self.rnn_mode,
            "direction": self.direction,
            "is_training": training,
        }
        return list(raw.CudnnRNNV3(x, states[0], cell, kernel, lengths, **options))[: 1 + len(states)]


class CudnnLSTM(_CudnnRNN):
    """A stack of LSTM layers over time-major inputs. A call gives `outputs, (h, c)`; dropout acts between layers."""

    rnn_mode = "lstm"


class CudnnGRU(_CudnnRNN):
    """A stack of GRU layers over time-major inputs. A call gives `outputs, (h,)`."""

    rnn_mode = "gru"


class CudnnRNNTanh(_CudnnRNN):
    """A stack of plain recurrent layers with tanh. A call gives `outputs, (h,)`."""

    rnn_mode = "rnn_tanh"


class CudnnRNNRelu(_CudnnRNN):
    """A stack of plain recurrent layers with ReLU. A call gives `outputs, (h,)`."""

    rnn_mode = "rnn_relu"
