"""Cells with fewer weights than an LSTM."""

from __future__ import annotations

from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.concat import concat, split
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.ops.math.clipping import clip_by_value
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.v1.layers.arguments import Activation
from tfcompat._src.v1.layers.dense import ZEROS
from tfcompat._src.v1.rnn.base import CellSize, LSTMStateTuple, RNNCell, State
from tfcompat._src.v1.rnn.cells import SizedCell, affine
from tfcompat._src.variables.arguments import InitializerLike, Reuse
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable


class SRUCell(SizedCell):
    """The simple recurrent unit, whose gates see the input alone."""

    def build(self, input_shape: ShapeLike) -> None:
        self._kernel = self.add_weight("kernel", [self._depth(input_shape), 4 * self._num_units])
        self._bias = self.add_weight("bias", [2 * self._num_units], initializer=ZEROS)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, State]:
        candidate, forget, show, passed = split(raw.MatMul(inputs, self._kernel), 4, 1)
        forget, show = split(sigmoid(raw.BiasAdd(concat([forget, show], 1), self._bias)), 2, 1)
        memory = forget * state + (1.0 - forget) * candidate
        return show * self._activation(memory) + (1.0 - show) * passed, memory


class IndRNNCell(SizedCell):
    """A plain recurrent cell in which each unit sees only its own last output."""

    def build(self, input_shape: ShapeLike) -> None:
        units = self._num_units
        self._kernel_w = self.add_weight("kernel_w", [self._depth(input_shape), units])
        self._kernel_u = self.add_weight("kernel_u", [1, units], initializer=initializers.RandomUniform(-1, 1))
        self._bias = self.add_weight("bias", [units], initializer=ZEROS)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, State]:
        output = self._activation(raw.BiasAdd(raw.MatMul(inputs, self._kernel_w) + state * self._kernel_u, self._bias))
        return output, output


class CoupledInputForgetGateLSTMCell(RNNCell):
    """An LSTM that admits as much as it forgets. As in TensorFlow, `initializer` has no effect."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: InitializerLike | None = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Activation = tanh,
        reuse: Reuse = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        super().__init__(_reuse=reuse)
        if layer_norm or num_unit_shards != 1 or num_proj_shards != 1:
            raise NotImplementedError("tfcompat's CoupledInputForgetGateLSTMCell has neither layer_norm nor shards.")
        self._num_units, self._use_peepholes, self._num_proj = num_units, use_peepholes, num_proj
        self._proj_clip, self._forget_bias = proj_clip, forget_bias
        self._state_is_tuple, self._activation = state_is_tuple, activation

    @property
    def state_size(self) -> CellSize:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, State]:
        units, dtype = self._num_units, inputs.dtype
        memory, output = state if self._state_is_tuple else (state[:, :units], state[:, units:])
        kernel = get_variable("W_0", [inputs.shape.as_list()[1] + self.output_size, 3 * units], dtype)
        candidate, forget, show = split(
            affine([inputs, output], kernel, get_variable("B", [3 * units], dtype, ZEROS)), 3, 1
        )
        peepholes = [get_variable(f"W_{gate}_diag", [units], dtype) for gate in "FO" * self._use_peepholes]
        forget = sigmoid(forget + self._forget_bias + (peepholes[0] * memory if peepholes else 0))
        memory = forget * memory + (1 - forget) * self._activation(candidate)
        output = sigmoid(show + peepholes[1] * memory if peepholes else show) * self._activation(memory)
        if self._num_proj is not None:
            output = raw.MatMul(output, get_variable("W_P_0", [units, self._num_proj], dtype))
            if self._proj_clip is not None:
                output = clip_by_value(output, -self._proj_clip, self._proj_clip)
        return output, LSTMStateTuple(memory, output) if self._state_is_tuple else concat([memory, output], 1)
