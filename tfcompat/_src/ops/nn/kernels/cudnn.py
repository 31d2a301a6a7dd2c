"""cuDNN's recurrent networks, on any device, and the one vector that holds all their parameters.

That vector holds the matrices of every layer and direction, and then their biases in the same order. For one layer and
direction there is a matrix for each gate on the input, then one for each gate on the state, then any projection.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, is_full, known_int, merge_dims, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Shape
from tfcompat._src.types.checks import invalid, require

Arrays = tuple[Array, ...]
Setting = str | int | float

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}
_ATTRS = (
    "T: floating; rnn_mode: 'rnn_relu'|'rnn_tanh'|'lstm'|'gru' = 'lstm'; "
    "input_mode: 'linear_input'|'skip_input'|'auto_select' = 'linear_input'; "
    "direction: 'unidirectional'|'bidirectional' = 'unidirectional'; dropout: float = 0; seed: int = 0; seed2: int = 0"
)
_PROJECTION = "num_proj: int = 0"
_SIZES = "num_layers: int32, num_units: int32, input_size: int32"


class _Network(NamedTuple):
    mode: str
    layers: int
    directions: int
    width: int
    units: int
    projection: int

    @property
    def matrices(self) -> list[Shape]:
        gates, shown = _GATES[self.mode], self.projection or self.units
        widths = [self.width] * self.directions + [shown * self.directions] * (self.layers - 1) * self.directions
        last = [(shown, self.units)] * bool(self.projection)
        return [
            shape for width in widths for shape in [(self.units, width)] * gates + [(self.units, shown)] * gates + last
        ]

    @property
    def biases(self) -> list[Shape]:
        return [(self.units,)] * (2 * _GATES[self.mode] * self.layers * self.directions)

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.matrices + self.biases))

    def split(self, params: Array) -> tuple[list[Array], list[Array]]:
        shapes = self.matrices + self.biases
        ends = itertools.accumulate(map(math.prod, shapes))
        parts = [params[end - math.prod(shape) : end].reshape(shape) for end, shape in zip(ends, shapes)]
        return parts[: len(self.matrices)], parts[len(self.matrices) :]


def _directions(attrs: dict[str, Setting]) -> int:
    return 1 + (attrs["direction"] == "bidirectional")


def _network(layers: int, units: int, width: int, attrs: dict[str, Setting]) -> _Network:
    if attrs["input_mode"] == "skip_input" or (attrs["input_mode"] == "auto_select" and width == units):
        raise errors.UnimplementedError(None, None, "tfcompat's cuDNN ops take only input_mode='linear_input'.")
    if min(layers, units, width) < 1:
        raise ShapeError(f"num_layers, num_units and input_size must be positive, not {layers}, {units} and {width}")
    return _Network(str(attrs["rnn_mode"]), layers, _directions(attrs), width, units, int(attrs.get("num_proj", 0)))


def _network_of(input: Shape, input_h: Shape, input_c: Dims, attrs: dict[str, Setting]) -> _Network:
    states = input_h[0 if attrs.get("time_major", True) else 1]
    units = input_c[2] if attrs.get("num_proj") and input_c else input_h[2]
    return _network(states // _directions(attrs), units or 0, input[2], attrs)


def _shapes(
    input: Tensor, input_h: Tensor, input_c: Tensor, params: Tensor, *_: Tensor, **attrs: Setting
) -> list[Dims]:
    sequence = with_rank(input.dims, 3, "RNN input must be a 3-D vector.")
    batch = (None, sequence[1], None) if attrs.get("time_major", True) else (sequence[0], None, None)
    hidden = merge_dims(batch, input_h.dims, "input_h must have three axes, and the batch size of the input")
    cell: Dims = ()
    if attrs["rnn_mode"] == "lstm":
        like = (*hidden[:2], None) if attrs.get("num_proj") else hidden
        cell = merge_dims(like, input_c.dims, "input_h and input_c must have the same shape")
    if is_full(sequence) and is_full(hidden) and is_full(cell):
        size = _network_of(sequence, hidden, cell, attrs).size
        merge_dims(params.dims, (size,), f"params must have {size} elements")
    width = None if hidden[2] is None else hidden[2] * _directions(attrs)
    return [(*sequence[:2], width), hidden, cell, None, None]


def _step(mode: str, from_input: Array, from_state: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
    if mode == "lstm":
        keep_new, keep_old, new, show = jnp.split(from_input + from_state, 4, axis=1)
        cell = jax.nn.sigmoid(keep_old) * cell + jax.nn.sigmoid(keep_new) * jnp.tanh(new)
        return jax.nn.sigmoid(show) * jnp.tanh(cell), cell
    if mode == "gru":
        units = hidden.shape[1]
        reset, keep = jnp.split(jax.nn.sigmoid((from_input + from_state)[:, : 2 * units]), 2, axis=1)
        new = jnp.tanh(from_input[:, 2 * units :] + reset * from_state[:, 2 * units :])
        return (1 - keep) * new + keep * hidden, cell
    return (jax.nn.relu if mode == "rnn_relu" else jnp.tanh)(from_input + from_state), cell


def _one_pass(
    mode: str, x: Array, live: Array, first: Arrays, matrices: list[Array], biases: list[Array], back: bool
) -> tuple[Arrays, Array]:
    """One layer in one direction: the last states, and the outputs. A row's state stands still where it is not live."""
    gates = _GATES[mode]
    on_state, state_bias = jnp.concatenate(matrices[gates : 2 * gates]), jnp.concatenate(biases[gates:])

    def step(state: Arrays, row: Arrays) -> tuple[Arrays, Array]:
        hidden, cell = _step(mode, row[0], state[0] @ on_state.T + state_bias, *state)
        hidden = hidden @ matrices[-1].T if len(matrices) > 2 * gates else hidden
        return (jnp.where(row[1], hidden, state[0]), jnp.where(row[1], cell, state[1])), jnp.where(row[1], hidden, 0)

    driven = x @ jnp.concatenate(matrices[:gates]).T + jnp.concatenate(biases[:gates])
    return jax.lax.scan(step, first, (driven, live), reverse=back)


def _run(
    lengths: Array | None, attrs: dict[str, Setting], input: Array, input_h: Array, input_c: Array, params: Array
) -> Arrays:
    network = _network_of(input.shape, input_h.shape, input_c.shape, attrs)
    if attrs["dropout"] and network.layers > 1 and attrs.get("is_training", True):
        raise errors.UnimplementedError(None, None, "tfcompat's cuDNN ops cannot train with dropout between layers.")

    def major(x: Array) -> Array:
        return x if attrs.get("time_major", True) else jnp.swapaxes(x, 0, 1)

    has_cell, passes = network.mode == "lstm", network.layers * network.directions
    x, firsts = major(input), list(zip(major(input_h), major(input_c if has_cell else input_h)))
    if lengths is None:
        lengths = jnp.full(x.shape[1], len(x))
    elif lengths.shape != x.shape[1:2]:
        raise invalid(f"sequence_lengths must have one element for each of the {x.shape[1]} rows of the batch")
    require((lengths >= 0) & (lengths <= len(x)), f"sequence_lengths must be in [0, {len(x)}]")
    live = (jnp.arange(len(x))[:, None] < lengths)[:, :, None]
    matrices, biases = network.split(params)
    lasts = []
    for layer in range(network.layers):
        outputs = []
        for back in range(network.directions):
            at = layer * network.directions + back
            own = (parts[at * len(parts) // passes : (at + 1) * len(parts) // passes] for parts in (matrices, biases))
            last, output = _one_pass(network.mode, x, live, firsts[at], next(own), next(own), bool(back))
            lasts.append(last)
            outputs.append(output)
        x = jnp.concatenate(outputs, axis=2)
    hidden, cell = (major(jnp.stack(each)) for each in zip(*lasts))
    return major(x), hidden, cell if has_cell else jnp.zeros((), x.dtype)


def _define_network(version: str, lengths: str = "", reserved: str = "", more_attrs: str = "") -> None:
    inputs, count = f"input: T, input_h: T, input_c: T, params: T, {lengths}", 4 + bool(lengths)
    results, scratch = "output: T, output_h: T, output_c: T", 1 + bool(reserved)

    def forward(*arrays: Array, **attrs: Setting) -> Arrays:
        return *_run(arrays[4] if lengths else None, attrs, *arrays[:4]), *[jnp.zeros(0)] * scratch

    def backward(*arrays: Array, **attrs: Setting) -> Arrays:
        outputs, pull = jax.vjp(functools.partial(_run, arrays[4] if lengths else None, attrs), *arrays[:4])
        d_output, d_hidden, d_cell = arrays[count + 3 : count + 6]
        return pull((d_output, d_hidden, d_cell if attrs["rnn_mode"] == "lstm" else outputs[2]))

    def gradient(node: Operation, *grads: Tensor | None) -> Grads:
        filled = [raw.ZerosLike(result) if grad is None else grad for result, grad in zip(node.outputs[:3], grads)]
        attrs = {name: value for name, value in node.attrs.items() if name != "is_training"}
        found = backprop(*node.inputs, *node.outputs[:3], *filled, *node.outputs[3:], **attrs)
        return [*found, None][:count]

    backprop = op(
        name=f"CudnnRNNBackprop{version}",
        inputs=f"{inputs}, {results}, {results.replace(':', '_backprop:')}, reserve_space: T, {reserved}",
        outputs="input_backprop: T, input_h_backprop: T, input_c_backprop: T, params_backprop: T",
        attrs=f"{_ATTRS}; {more_attrs}",
        shape=lambda *tensors: [each.dims for each in tensors[:4]],
        every_attr=True,
        tensor_float_32=True,
    )(backward)
    op(
        name=f"CudnnRNN{version}",
        inputs=inputs,
        outputs=f"{results}, reserve_space: T, {reserved}",
        attrs=f"{_ATTRS}; is_training: bool = True; {more_attrs}",
        shape=_shapes,
        every_attr=True,
        tensor_float_32=True,
    )(forward).gradient(gradient)


_define_network("")
_define_network("V2", reserved="host_reserved: int8")
_define_network("V3", "sequence_lengths: int32", "host_reserved: int8", f"{_PROJECTION}; time_major: bool = True")


def _sized(sizes: Sequence[Array], attrs: dict[str, Setting]) -> _Network:
    layers, units, width = (int(size.item()) for size in sizes)
    return _network(layers, units, width, attrs)


def _known(sizes: Sequence[Tensor], attrs: dict[str, Setting]) -> _Network | None:
    for size in sizes:
        with_rank(size.dims, 0, "num_layers, num_units and input_size must be scalars")
    layers, units, width = map(known_int, sizes)
    return None if layers is None or units is None or width is None else _network(layers, units, width, attrs)


def _size_shape(*sizes: Tensor, **attrs: Setting) -> Dims:
    _known(sizes, attrs)
    return (1,)


@op(
    inputs=_SIZES,
    outputs="params_size: S",
    attrs=f"{_ATTRS}; S: index; {_PROJECTION}",
    shape=_size_shape,
    host=True,
    every_attr=True,
)
def CudnnRNNParamsSize(*sizes: Array, **attrs: Setting) -> Array:
    return np.array([_sized(sizes, attrs).size])


def _counts(attrs: dict[str, Setting]) -> tuple[int, ...]:
    return tuple(int(attrs.get(f"num_params_{kind}") or attrs["num_params"]) for kind in ("weights", "biases"))


def _parts_of(network: _Network, attrs: dict[str, Setting]) -> list[Shape]:
    if (wanted := (len(network.matrices), len(network.biases))) != _counts(attrs):
        raise ShapeError(f"This network has {wanted[0]} matrices and {wanted[1]} biases, not {_counts(attrs)}")
    return network.matrices + network.biases


def _canonical_shapes(*inputs: Tensor, **attrs: Setting) -> list[Dims]:
    if (network := _known(inputs[:3], attrs)) is None:
        return [dims for dims, count in zip([(None, None), (None,)], _counts(attrs)) for _ in range(count)]
    merge_dims(inputs[3].dims, (network.size,), f"params must have {network.size} elements")
    return list(_parts_of(network, attrs))


def _params_shape(
    layers: Tensor, units: Tensor, width: Tensor, weights: list[Tensor], biases: list[Tensor], **attrs: Setting
) -> Dims:
    if (network := _known((layers, units, width), attrs)) is None:
        return (None,)
    for part, shape in zip(weights + biases, _parts_of(network, attrs)):
        if is_full(part.dims) and math.prod(part.dims) != math.prod(shape):
            raise ShapeError(f"Params size mismatch. Expected {shape}, got {part.dims}")
    return (network.size,)


def _to_canonical(xp: ArrayModule, *inputs: Array, **attrs: Setting) -> tuple[list[Array], list[Array]]:
    return _sized(inputs[:3], attrs).split(inputs[3])


def _to_params(xp: ArrayModule, *inputs: Sequence[Array]) -> Array:
    return xp.concatenate([part.reshape(-1) for parts in inputs[3:] for part in parts])


for _version, _lists, _attrs in (
    ("", "weights: num_params * T, biases: num_params * T", _ATTRS),
    ("V2", "weights: num_params_weights * T, biases: num_params_biases * T", f"{_ATTRS}; {_PROJECTION}"),
):
    _converter = functools.partial(op, attrs=_attrs, static="num_layers num_units input_size")
    _converter(
        name=f"CudnnRNNParamsToCanonical{_version}",
        inputs=f"{_SIZES}, params: T",
        outputs=_lists,
        shape=_canonical_shapes,
        every_attr=True,
    )(_to_canonical)
    _converter(
        name=f"CudnnRNNCanonicalToParams{_version}",
        inputs=f"{_SIZES}, {_lists}",
        outputs="params: T",
        shape=_params_shape,
    )(_to_params)
