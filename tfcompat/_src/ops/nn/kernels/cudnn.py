"""The form of cuDNN's recurrent op that Sonnet traces on every machine: one LSTM layer in one direction."""

import jax
import jax.numpy as jnp

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dims, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Dims

_INPUTS = "input: T, input_h: T, input_c: T, params: T"
_ATTRS = (
    "T: floating; rnn_mode: 'lstm' = 'lstm'; input_mode: 'linear_input' = 'linear_input'; "
    "direction: 'unidirectional' = 'unidirectional'; dropout: float = 0; seed: int = 0; seed2: int = 0"
)


def _shapes(input: Tensor, input_h: Tensor, input_c: Tensor, params: Tensor) -> list[Dims]:
    steps, batch, width = with_rank(input.dims, 3, "input must be [steps, batch, features]")
    state = merge_dims(input_h.dims, input_c.dims, "input_h and input_c must have the same shape")
    layers, _, units = with_rank(merge_dims(state, (None, batch, None), "input_h must be [layers, batch, units]"), 3)
    if layers not in (None, 1):  # so dropout, which acts between layers, has no effect
        raise ShapeError(f"tfcompat runs CudnnRNN with one layer, not {layers}")
    if width is not None and units is not None:
        merge_dims(params.dims, (4 * units * (width + units + 2),), "params has the wrong size")
    return [(steps, batch, units), (1, batch, units), (1, batch, units), (0,)]


def _lstm(input: Array, input_h: Array, input_c: Array, params: Array) -> tuple[Array, Array, Array]:
    width, units = input.shape[2], input_h.shape[2]
    from_input, from_state, biases = jnp.split(params, [4 * units * width, 4 * units * (width + units)])
    driven = input @ from_input.reshape(-1, width).T + biases.reshape(2, -1).sum(0)

    def step(state: tuple[Array, Array], drive: Array) -> tuple[tuple[Array, Array], Array]:
        keep_new, keep_old, new, show = jnp.split(drive + state[0] @ from_state.reshape(-1, units).T, 4, axis=1)
        cell = jax.nn.sigmoid(keep_old) * state[1] + jax.nn.sigmoid(keep_new) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    (hidden, cell), output = jax.lax.scan(step, (input_h[0], input_c[0]), driven)
    return output, hidden[None], cell[None]


@op(
    inputs=_INPUTS,
    outputs="output: T, output_h: T, output_c: T, reserve_space: T",
    attrs=f"{_ATTRS}; is_training: bool = True",
    shape=_shapes,
)
def CudnnRNN(input: Array, input_h: Array, input_c: Array, params: Array) -> tuple[Array, ...]:
    return *_lstm(input, input_h, input_c, params), jnp.zeros(0, input.dtype)


@op(
    inputs=f"{_INPUTS}, output: T, output_h: T, output_c: T, output_backprop: T, output_h_backprop: T, "
    "output_c_backprop: T, reserve_space: T",
    outputs="input_backprop: T, input_h_backprop: T, input_c_backprop: T, params_backprop: T",
    attrs=_ATTRS,
    shape=lambda *inputs: [each.dims for each in inputs[:4]],
)
def CudnnRNNBackprop(*arrays: Array) -> tuple[Array, ...]:
    return jax.vjp(_lstm, *arrays[:4])[1](tuple(arrays[7:10]))


@CudnnRNN.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    *results, reserve_space = node.outputs
    filled = [raw.ZerosLike(result) if grad is None else grad for result, grad in zip(results, grads)]
    return list(raw.CudnnRNNBackprop(*node.inputs, *results, *filled, reserve_space))


def _shapes_v3(input: Tensor, input_h: Tensor, input_c: Tensor, *others: Tensor, rnn_mode: str) -> list[Dims]:
    first, second, _ = with_rank(input.dims, 3, "input must have three axes")
    state = with_rank(input_h.dims, 3, "input_h must have three axes")
    return [(first, second, state[2]), state, state if rnn_mode == "lstm" else (), None, None]


@op(
    inputs=f"{_INPUTS}, sequence_lengths: int32",
    outputs="output: T, output_h: T, output_c: T, reserve_space: T, host_reserved: int8",
    attrs=_ATTRS.replace("'lstm' = ", "'lstm' | 'gru' = ")
    + "; num_proj: int = 0; is_training: bool = True; time_major: bool = True",
    shape=_shapes_v3,
)
def CudnnRNNV3(*arrays: Array) -> tuple[Array, ...]:
    """Keras 2 builds this node beside each LSTM and GRU, in a function that is never called."""
    raise errors.UnimplementedError(None, None, "tfcompat cannot run CudnnRNNV3.")
