"""Cells that only `contrib.rnn` has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, split
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.ops.nn import convolution, normalization
from tfcompat._src.ops.nn.dropout import dropout_v1
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.v1.layers.arguments import Activation
from tfcompat._src.v1.layers.dense import ZEROS
from tfcompat._src.v1.rnn.base import LSTMStateTuple, RNNCell, State
from tfcompat._src.v1.rnn.cells import GRUCell, SizedCell, affine, joined
from tfcompat._src.v1.rnn.cells import LSTMBlockCell as BlockCell
from tfcompat._src.variables.arguments import InitializerLike, Reuse
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable, variable_scope


def linear(
    args: Nest[TensorLike],
    output_size: int,
    bias: bool,
    bias_initializer: InitializerLike | None = None,
    kernel_initializer: InitializerLike | None = None,
) -> Tensor:
    """`concat(args) @ kernel + bias`, with variables of those names in the current scope."""
    parts = [convert(part) for part in nest.flatten(args)]
    if not parts or any(part.dims is None or len(part.dims) != 2 or part.dims[1] is None for part in parts):
        raise ValueError(f"linear is expecting 2D arguments with a known shape[1]: {[part.shape for part in parts]}")
    dtype, rows = parts[0].dtype.base_dtype, sum(part.shape.as_list()[1] for part in parts)
    kernel = get_variable("kernel", [rows, output_size], dtype, kernel_initializer)
    if not bias:
        return raw.MatMul(joined(parts), kernel)
    return affine(parts, kernel, get_variable("bias", [output_size], dtype, bias_initializer or ZEROS))


class LayerNormBasicLSTMCell(RNNCell):
    """An LSTM that normalizes each gate and its memory, and drops out the candidate."""

    def __init__(
        self,
        num_units: int,
        forget_bias: TensorLike = 1.0,
        input_size: int | None = None,
        activation: Activation = tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: TensorLike = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    @property
    def state_size(self) -> LSTMStateTuple:
        return LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> int:
        return self._num_units

    def _norm(self, x: Tensor, scope: str) -> Tensor:
        if not self._layer_norm:
            return x
        with variable_scope(scope):
            gamma, beta = (
                get_variable(name, [self._num_units], x.dtype, initializers.Constant(start))
                for name, start in (("gamma", self._norm_gain), ("beta", self._norm_shift))
            )
        mean, variance = normalization.moments(x, [1], keepdims=True)
        return normalization.batch_normalization(x, mean, variance, beta, gamma, 1e-12)

    def call(self, inputs: Tensor, state: LSTMStateTuple) -> tuple[Tensor, State]:
        memory, output = state
        parts = split(linear(concat([inputs, output], 1), 4 * self._num_units, not self._layer_norm), 4, 1)
        admit, candidate, forget, emit = map(self._norm, parts, ("input", "transform", "forget", "output"))
        candidate = dropout_v1(self._activation(candidate), self._keep_prob, seed=self._seed)
        memory = self._norm(memory * sigmoid(forget + self._forget_bias) + sigmoid(admit) * candidate, "state")
        output = self._activation(memory) * sigmoid(emit)
        return output, LSTMStateTuple(memory, output)


class NASCell(SizedCell):
    """The cell that Zoph and Le found by architecture search."""

    def __init__(
        self, num_units: int, num_proj: int | None = None, use_bias: bool = False, reuse: Reuse = None, **kwargs: Any
    ) -> None:
        super().__init__(num_units, reuse=reuse, **kwargs)
        self._num_proj, self._use_bias = num_proj, use_bias

    @property
    def state_size(self) -> LSTMStateTuple:
        return LSTMStateTuple(self._num_units, self.output_size)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    def build(self, input_shape: ShapeLike) -> None:
        width = 8 * self._num_units
        self.recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, width])
        self.kernel = self.add_weight("kernel", [self._depth(input_shape), width])
        self.bias = self.add_weight("bias", [width], initializer=ZEROS) if self._use_bias else 0.0
        if self._num_proj:
            self.projection_weights = self.add_weight("projection_weights", [self._num_units, self._num_proj])
        self.built = True

    def call(self, inputs: Tensor, state: LSTMStateTuple) -> tuple[Tensor, State]:
        recurrent = raw.MatMul(state[1], self.recurrent_kernel)
        x = split(raw.MatMul(inputs, self.kernel), 8, 1)
        h = split(raw.BiasAdd(recurrent, self.bias) if self._use_bias else recurrent, 8, 1)
        squashes: tuple[Activation, ...] = (sigmoid, raw.Relu, sigmoid, raw.Relu, tanh, sigmoid, tanh, sigmoid)
        leaf = [squash(x[n] * h[n] if n == 3 else x[n] + h[n]) for n, squash in enumerate(squashes)]
        memory = tanh(tanh(leaf[0] * leaf[1]) + state[0]) * tanh(leaf[2] + leaf[3])
        output = tanh(memory * tanh(tanh(leaf[4] * leaf[5]) + sigmoid(leaf[6] + leaf[7])))
        output = raw.MatMul(output, self.projection_weights) if self._num_proj else output
        return output, LSTMStateTuple(memory, output)


class GRUBlockCellV2(GRUCell):
    """GRUCell under another signature."""

    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: Reuse = None,
        name: str = "gru_cell",
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("Exactly one of num_units or cell_size must be provided.")
        super().__init__(num_units or cell_size or 0, reuse=reuse, name=name)

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, State]:
        with op_count.counted_as(1):
            return super().call(inputs, state)


class GRUBlockCell(GRUBlockCellV2):
    """GRUCell with other variable names."""

    _weight_names = ("w_ru", "b_ru", "w_c", "b_c")


class CudnnCompatibleLSTMCell(BlockCell):
    """The LSTM that reads a CudnnLSTM's checkpoint: it has no forget bias."""

    def __init__(self, num_units: int, reuse: Reuse = None) -> None:
        super().__init__(num_units, 0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class UGRNNCell(RNNCell):
    """A plain cell with one update gate."""

    def __init__(
        self,
        num_units: int,
        initializer: InitializerLike | None = None,
        forget_bias: TensorLike = 1.0,
        activation: Activation = tanh,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._initializer, self._forget_bias, self._activation = (
            num_units,
            initializer,
            forget_bias,
            activation,
        )

    state_size = output_size = property(lambda self: self._num_units)

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, State]:
        gate, candidate = split(
            linear(concat([inputs, state], 1), 2 * self._num_units, True, None, self._initializer), 2, 1
        )
        keep = sigmoid(gate + self._forget_bias)
        output = keep * state + (1.0 - keep) * self._activation(candidate)
        return output, output


class ConvLSTMCell(RNNCell):
    """An LSTM whose gates are convolutions."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: TensorLike = 1.0,
        initializers: object = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        if conv_ndims != len(input_shape) - 1:
            raise ValueError(f"Invalid input_shape {input_shape} for conv_ndims={conv_ndims}.")
        self._window, self._channels, self._use_bias = tuple(kernel_shape), output_channels, use_bias
        self._skip, self._forget_bias = skip_connection, forget_bias
        self._memory_shape = TensorShape([*input_shape[:-1], output_channels])
        self._output_shape = TensorShape([*input_shape[:-1], output_channels + input_shape[-1] * skip_connection])

    state_size = property(lambda self: LSTMStateTuple(self._memory_shape, self._memory_shape))
    output_size = property(lambda self: self._output_shape)

    def call(self, inputs: Tensor, state: LSTMStateTuple) -> tuple[Tensor, State]:
        parts = [convert(inputs), convert(state[1])]
        depth, dtype = sum(part.shape.as_list()[-1] for part in parts), parts[0].dtype.base_dtype
        kernel = get_variable("kernel", [*self._window, depth, 4 * self._channels], dtype)
        gates = convolution.convolution(concat(parts, -1), kernel, padding="SAME")
        if self._use_bias:
            gates += get_variable("biases", [4 * self._channels], dtype, ZEROS)
        admit, candidate, forget, emit = split(gates, 4, -1)
        memory = sigmoid(forget + self._forget_bias) * state[0] + sigmoid(admit) * tanh(candidate)
        output = tanh(memory) * sigmoid(emit)
        output = concat([output, inputs], -1) if self._skip else output
        return output, LSTMStateTuple(memory, output)


class Conv1DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` over [batch, width, channels] inputs. Give its other arguments by keyword."""

    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` over [batch, height, width, channels] inputs. Give its other arguments by keyword."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` over [batch, depth, height, width, channels] inputs. Give its other arguments by keyword."""

    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
