"""The plain, GRU and LSTM cells."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, split
from tfcompat._src.ops.math import clipping
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.v1.layers.arguments import ActivationLike, as_activation
from tfcompat._src.v1.layers.dense import ZEROS
from tfcompat._src.v1.layers.input_spec import InputSpec
from tfcompat._src.v1.rnn.base import CellSize, LayerRNNCell, LSTMStateTuple, State
from tfcompat._src.variables.arguments import InitializerLike, Reuse
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.partitioned import fixed_size_partitioner
from tfcompat._src.variables.variable import Variable

KERNEL, BIAS = "kernel", "bias"


class SizedCell(LayerRNNCell):
    """A cell whose state and output have `num_units` columns."""

    def __init__(
        self,
        num_units: int,
        activation: ActivationLike | None = None,
        reuse: Reuse = None,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(_reuse=reuse, name=name, dtype=dtype, **kwargs)
        self._check_dtype()
        self._num_units, self._activation = num_units, as_activation(activation or tanh) or convert
        self.input_spec = InputSpec(ndim=2)

    @property
    def state_size(self) -> CellSize:
        return self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units

    def _check_dtype(self) -> None:
        dtype = dtypes.as_dtype(self.dtype or dtypes.float32)
        if not (dtype.is_floating or dtype.is_complex):
            raise ValueError(f"RNN cell only supports floating point inputs, but saw dtype: {dtype}")

    def _depth(self, input_shape: ShapeLike) -> int:
        self._check_dtype()
        depth = TensorShape(input_shape).as_list()[-1]
        if depth is None:
            raise ValueError(f"Expected inputs.shape[-1] to be known, saw shape: {input_shape}")
        return depth


def joined(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else concat(parts, 1)


def affine(parts: Sequence[Tensor], kernel: TensorLike, bias: TensorLike) -> Tensor:
    return raw.BiasAdd(raw.MatMul(joined(parts), kernel), bias)


class BasicRNNCell(SizedCell):
    """The output and the new state are `activation([inputs, state] @ kernel + bias)`."""

    def build(self, input_shape: ShapeLike) -> None:
        self._kernel = self.add_weight(KERNEL, [self._depth(input_shape) + self._num_units, self._num_units])
        self._bias = self.add_weight(BIAS, [self._num_units], initializer=ZEROS)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, State]:
        output = self._activation(affine([inputs, state], self._kernel, self._bias))
        return output, output


class GRUCell(SizedCell):
    """The gated recurrent unit.

    The state is the last output. The gates' bias starts at 1 unless `bias_initializer` is given.

    >>> with tf.Graph().as_default():
    ...     cell = tf.compat.v1.nn.rnn_cell.GRUCell(4)
    ...     output, state = cell(tf.ones([2, 3]), cell.zero_state(2, tf.float32))
    ...     print(output.shape, cell.weights[0].name)
    (2, 4) gru_cell/gates/kernel:0
    """

    _weight_names = ("gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias")

    def __init__(
        self,
        num_units: int,
        activation: ActivationLike | None = None,
        reuse: Reuse = None,
        kernel_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike | None = None,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: ShapeLike) -> None:
        units, names = self._num_units, iter(self._weight_names)
        rows = self._depth(input_shape) + units

        def pair(columns: int, start: float) -> tuple[Variable, Variable]:
            kernel = self.add_weight(next(names), [rows, columns], initializer=self._kernel_initializer)
            return kernel, self.add_weight(
                next(names), [columns], initializer=self._bias_initializer or initializers.Constant(start)
            )

        self._gate_kernel, self._gate_bias = pair(2 * units, 1.0)
        self._candidate_kernel, self._candidate_bias = pair(units, 0.0)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, State]:
        reset, keep = split(sigmoid(affine([inputs, state], self._gate_kernel, self._gate_bias)), 2, 1)
        candidate = self._activation(affine([inputs, reset * state], self._candidate_kernel, self._candidate_bias))
        output = keep * state + (1 - keep) * candidate
        return output, output


def _clipped(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else clipping.clip_by_value(x, -limit, limit)


class _LongMemoryCell(SizedCell):
    """The LSTM's arithmetic. The kernel's columns are the input gate, the candidate, the forget and output gates."""

    _peepholes: tuple[str, ...] = ()
    _cell_clip: float | None = None
    _proj_clip: float | None = None
    _num_proj: int | None = None
    _initializer: InitializerLike | None = None
    _shards: tuple[int | None, int | None] = (None, None)
    _forget_bias: TensorLike = 1.0
    _state_is_tuple = True

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    @property
    def state_size(self) -> int | LSTMStateTuple:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    def build(self, input_shape: ShapeLike) -> None:
        units, weight = self._num_units, functools.partial(self.add_weight, initializer=self._initializer)
        by_unit, by_projection = (fixed_size_partitioner(count) if count else None for count in self._shards)
        self._kernel = weight(KERNEL, [self._depth(input_shape) + self.output_size, 4 * units], partitioner=by_unit)
        self._bias = self.add_weight(BIAS, [4 * units], initializer=ZEROS)
        for gate in self._peepholes:
            setattr(self, f"_w_{gate}_diag", weight(f"w_{gate}_diag", [units]))
        if self._num_proj:
            self._proj_kernel = weight("projection/kernel", [units, self._num_proj], partitioner=by_projection)
        self.built = True

    def _gate(self, name: str, logits: Tensor, memory: Tensor) -> Tensor:
        return sigmoid(logits + getattr(self, f"_w_{name}_diag") * memory if self._peepholes else logits)

    def _clipped_memory(self, memory: Tensor) -> Tensor:
        return _clipped(memory, self._cell_clip)

    def _split(self, state: TensorLike) -> list[Tensor]:
        with op_count.counted_as(6, op_count.Backward(24, parts=2)):  # 1.15 takes two slices
            return split(state, [self._num_units, self.output_size], 1)

    def _step(self, inputs: Tensor, state: Tensor | LSTMStateTuple) -> tuple[Tensor, State]:
        memory, output = state if self._state_is_tuple else self._split(state)
        admit, candidate, forget, emit = split(affine([inputs, output], self._kernel, self._bias), 4, 1)
        kept = self._gate("f", forget + self._forget_bias, memory) * memory
        memory = self._clipped_memory(kept + self._gate("i", admit, memory) * self._activation(candidate))
        output = self._gate("o", emit, memory) * self._activation(memory)
        if self._num_proj:
            output = _clipped(raw.MatMul(output, self._proj_kernel), self._proj_clip)
        return output, LSTMStateTuple(memory, output) if self._state_is_tuple else concat([memory, output], 1)

    def call(self, inputs: Tensor, state: Tensor | LSTMStateTuple) -> tuple[Tensor, State]:
        return self._step(inputs, state)


class BasicLSTMCell(_LongMemoryCell):
    """An LSTM without peepholes, clipping or projection.

    The state is an `LSTMStateTuple`, or with `state_is_tuple=False` its two parts side by side. `forget_bias` is added
    at each step, and is not stored in the bias variable.

    >>> tf.compat.v1.nn.rnn_cell.BasicLSTMCell(4).state_size
    LSTMStateTuple(c=4, h=4)
    """

    def __init__(
        self,
        num_units: int,
        forget_bias: TensorLike = 1.0,
        state_is_tuple: bool = True,
        activation: ActivationLike | None = None,
        reuse: Reuse = None,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    def _split(self, state: TensorLike) -> list[Tensor]:
        op_count.add(-1)  # 1.15 shares the axis with the gates' split
        return split(state, 2, 1)


class LSTMCell(_LongMemoryCell):
    """An LSTM with optional peepholes, clipping and a projection of its output.

    With `num_proj` the output, and the state's `h`, have that many columns; the memory keeps `num_units`.

    >>> tf.compat.v1.nn.rnn_cell.LSTMCell(8, num_proj=2).state_size
    LSTMStateTuple(c=8, h=2)
    """

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: InitializerLike | None = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: TensorLike = 1.0,
        state_is_tuple: bool = True,
        activation: ActivationLike | None = None,
        reuse: Reuse = None,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._peepholes, self._shards = ("f", "i", "o") if use_peepholes else (), (num_unit_shards, num_proj_shards)
        self._cell_clip, self._initializer, self._num_proj, self._proj_clip = (
            cell_clip,
            initializer,
            num_proj,
            proj_clip,
        )
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple


class LSTMBlockCell(_LongMemoryCell):
    """`contrib.rnn`'s LSTM. XLA fuses the ordinary ops, so it needs no kernel of its own."""

    def __init__(
        self,
        num_units: int,
        forget_bias: TensorLike = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: DTypeLike | None = None,
        reuse: Reuse = None,
        name: str = "lstm_cell",
    ) -> None:
        super().__init__(num_units, None, reuse, name, dtype)
        self._peepholes, self._forget_bias = ("i", "f", "o") if use_peephole else (), forget_bias
        self._cell_clip = cell_clip if cell_clip is not None and cell_clip > 0 else None

    def _clipped_memory(self, memory: Tensor) -> Tensor:
        if self._cell_clip is None:
            return memory
        # The gradient of TensorFlow's block op passes straight through the clipping.
        return raw.StopGradient(_clipped(memory, self._cell_clip)) + (memory - raw.StopGradient(memory))

    def call(self, inputs: Tensor, state: Tensor | LSTMStateTuple) -> tuple[Tensor, State]:
        with op_count.counted_as(1 if self._peepholes else 2):
            return self._step(inputs, state)
