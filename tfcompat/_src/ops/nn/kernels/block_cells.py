"""LSTM and GRU steps as single ops, an LSTM over a whole sequence, and the tracing back of a beam search."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from jax import lax

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import merge_dim, merge_dims, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Sizes
from tfcompat._src.types.checks import invalid, require

Arrays = tuple[Array, ...]

_LSTM_INPUTS = "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T"
_GATES = "i: T, cs: T, f: T, o: T, ci: T, co: T"
_FLOATS = "T: float16|float32|float64"


def _sigmoid(xp: ArrayModule, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def _times(size: int | None, factor: int) -> int | None:
    return None if size is None else size * factor


def _state_dims(x: Sizes, states: Sequence[Tensor], weights: Sequence[tuple[Tensor, Tensor, int]]) -> Sizes:
    """[batch, units], checked against each matrix and bias, which serve that many gates."""
    state: Sizes = (x[0], None)
    for each in states:
        state = merge_dims(state, each.dims, "The states must be [batch_size, cell_size]")
    rows = None if x[1] is None or state[1] is None else x[1] + state[1]
    for matrix, bias, gates in weights:
        merge_dims(matrix.dims, (rows, _times(state[1], gates)), f"w must be [input_size + cell_size, {gates} cells]")
        merge_dims(bias.dims, (_times(state[1], gates),), f"b must have {gates} * cell_size elements")
    return state


def _lstm_dims(x: Sizes, cs_prev: Tensor, h_prev: Tensor, w: Tensor, *vectors: Tensor) -> Sizes:
    state = _state_dims(x, (cs_prev, h_prev), [(w, vectors[3], 4)])
    for peephole in vectors[:3]:
        merge_dims(peephole.dims, state[1:], "wci, wcf and wco must have cell_size elements")
    return state


def _cell_shapes(x: Tensor, *others: Tensor) -> list[Dims]:
    return [_lstm_dims(with_rank(x.dims, 2, "x must be rank 2"), *others)] * 7


def _cell_gradient_shapes(x: Tensor, *others: Tensor) -> list[Dims]:
    state = _lstm_dims(with_rank(x.dims, 2, "x must be rank 2"), *others[:7])
    for each in others[7:]:
        merge_dims(each.dims, state)
    return [state, (state[0], _times(state[1], 4)), *[state[1:]] * 3]


def _sequence_shapes(seq_len_max: Tensor, x: Tensor, *others: Tensor) -> list[Dims]:
    with_rank(seq_len_max.dims, 0, "seq_len_max must be a scalar")
    steps, *one = with_rank(x.dims, 3, "x must be 3D")
    dims = (steps, *_lstm_dims(tuple(one), *others[:7]))
    for each in others[7:]:
        merge_dims(each.dims, dims)
    return [dims] * 7


def _sequence_gradient_shapes(*inputs: Tensor) -> list[Dims]:
    _sequence_shapes(*inputs)
    return [each.dims for each in inputs[1:9]]


def _lstm_step(
    xp: ArrayModule, driven: Array, cs_prev: Array, peepholes: Arrays, order: str, forget_bias: float, clip: float
) -> Arrays:
    """`driven` holds the gates' inputs side by side, in that `order`. Without peepholes that tuple is empty."""
    gates = dict(zip(order, xp.split(driven, 4, axis=1)))
    i, f, o = gates["i"], gates["f"] + forget_bias, gates["o"]
    if peepholes:
        i, f = i + cs_prev * peepholes[0], f + cs_prev * peepholes[1]
    i, f, ci = _sigmoid(xp, i), _sigmoid(xp, f), xp.tanh(gates["c"])
    cs = ci * i + cs_prev * f
    cs = xp.clip(cs, -clip, clip) if clip > 0 else cs
    o, co = _sigmoid(xp, o + cs * peepholes[2] if peepholes else o), xp.tanh(cs)
    return i, cs, f, o, ci, co, co * o


def _lstm_step_back(
    xp: ArrayModule, cs_prev: Array, gates: Arrays, cs_grad: Array, h_grad: Array, peepholes: Arrays, order: str
) -> Arrays:
    """The gradients of `cs_prev`, `driven` and the peepholes. As in TensorFlow, they pass through the clip."""
    i, cs, f, o, ci, co = gates
    d_o = o * (1 - o) * h_grad * co
    d_cs = (1 - co * co) * h_grad * o + cs_grad + (d_o * peepholes[2] if peepholes else 0)
    d = {"i": i * (1 - i) * d_cs * ci, "c": (1 - ci * ci) * d_cs * i, "f": f * (1 - f) * d_cs * cs_prev, "o": d_o}
    d_driven = xp.concatenate([d[gate] for gate in order], axis=1)
    if not peepholes:
        return d_cs * f, d_driven, *[xp.zeros(cs.shape[1:], cs.dtype)] * 3
    d_peepholes = (xp.sum(each, axis=0) for each in (d["i"] * cs_prev, d["f"] * cs_prev, d_o * cs))
    return d_cs * f + d["i"] * peepholes[0] + d["f"] * peepholes[1], d_driven, *d_peepholes


@op(inputs=_LSTM_INPUTS, outputs=f"{_GATES}, h: T", attrs=_FLOATS, shape=_cell_shapes)
def LSTMBlockCell(
    xp: ArrayModule, *inputs: Array, forget_bias: float = 1.0, cell_clip: float = 3.0, use_peephole: bool = False
) -> Arrays:
    x, cs_prev, h_prev, w, *_, b = inputs
    driven = xp.concatenate([x, h_prev], axis=1) @ w + b
    return _lstm_step(xp, driven, cs_prev, inputs[4:7] if use_peephole else (), "icfo", forget_bias, cell_clip)


@op(
    inputs=f"{_LSTM_INPUTS}, {_GATES}, cs_grad: T, h_grad: T",
    outputs="cs_prev_grad: T, dicfo: T, wci_grad: T, wcf_grad: T, wco_grad: T",
    attrs=_FLOATS,
    shape=_cell_gradient_shapes,
)
def LSTMBlockCellGrad(xp: ArrayModule, *inputs: Array, use_peephole: bool) -> Arrays:
    return _lstm_step_back(
        xp, inputs[1], inputs[8:14], inputs[14], inputs[15], inputs[4:7] if use_peephole else (), "icfo"
    )


def _matrix_gradients(x: Tensor, state: Tensor, d_driven: Tensor) -> tuple[Tensor, Tensor]:
    """Those of `w` and `b` in `concat([x, state]) @ w + b`."""
    return raw.MatMul(raw.ConcatV2([x, state], 1), d_driven, transpose_a=True), raw.BiasAddGrad(d_driven)


@LSTMBlockCell.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    x, _, h_prev, w = node.inputs[:4]
    d_cs, d_driven, *d_peepholes = raw.LSTMBlockCellGrad(
        *node.inputs, *node.outputs[:6], grads[1], grads[6], use_peephole=node.attrs["use_peephole"]
    )
    widths = raw.Pack([raw.GatherV2(raw.Shape(each), 1, 0) for each in (x, h_prev)])
    d_x, d_h = raw.SplitV(raw.MatMul(d_driven, w, transpose_b=True), widths, 1, num_split=2)
    d_x.set_shape(x.shape)
    d_h.set_shape(h_prev.shape)
    d_w, d_b = _matrix_gradients(x, h_prev, d_driven)
    return [d_x, d_cs, d_h, d_w, *d_peepholes, d_b]


def _scan(
    xp: ArrayModule, step: Callable[[Arrays, Arrays], tuple[Arrays, Arrays]], state: Arrays, rows: Arrays, back: bool
) -> tuple[Arrays, Arrays]:
    """`lax.scan` for either array module."""
    if xp is not np:
        return lax.scan(step, state, rows, reverse=back)
    if not len(rows[0]):
        blank = step(state, tuple(np.zeros(each.shape[1:], each.dtype) for each in rows))[1]
        return state, tuple(each[None][:0] for each in blank)
    direction, results = -1 if back else 1, []
    for row in zip(*(each[::direction] for each in rows)):
        state, result = step(state, row)
        results.append(result)
    return state, tuple(np.stack(each[::direction]) for each in zip(*results))


def _live_steps(xp: ArrayModule, seq_len_max: Array, x: Array) -> Array:
    require(
        (seq_len_max >= 0) & (seq_len_max <= len(x)), f"seq_len_max must be in [0, {len(x)}], got {{}}", seq_len_max
    )
    return xp.arange(len(x)) < seq_len_max


def _over_sequence(
    xp: ArrayModule, inputs: Arrays, order: str, forget_bias: float, cell_clip: float, use_peephole: bool
) -> Arrays:
    seq_len_max, x, cs_prev, h_prev, w, *_, b = inputs
    width, peepholes = x.shape[2], inputs[5:8] if use_peephole else ()

    def step(state: Arrays, row: Arrays) -> tuple[Arrays, Arrays]:
        results = _lstm_step(xp, row[0] + state[1] @ w[width:], state[0], peepholes, order, forget_bias, cell_clip)
        return (results[1], results[6]), results

    live = _live_steps(xp, seq_len_max, x)[:, None, None]
    return tuple(xp.where(live, each, 0) for each in _scan(xp, step, (cs_prev, h_prev), (x @ w[:width] + b,), False)[1])


def _back_over_sequence(order: str, xp: ArrayModule, *inputs: Array, use_peephole: bool) -> Arrays:
    seq_len_max, x, cs_first, h_first, w = inputs[:5]
    width, peepholes, live = x.shape[2], inputs[5:8] if use_peephole else (), _live_steps(xp, seq_len_max, x)
    cs_prev, h_prev = (
        xp.concatenate([first[None], later])[:-1] for first, later in ((cs_first, inputs[10]), (h_first, inputs[15]))
    )

    def step(later: Arrays, row: Arrays) -> tuple[Arrays, Arrays]:
        results = _lstm_step_back(xp, row[1], row[2:8], row[8] + later[0], row[9] + later[1], peepholes, order)
        d_cs, *others = (xp.where(row[0], each, 0) for each in results)
        return (d_cs, others[0] @ w[width:].T), tuple(others)

    rows = (live, cs_prev, *inputs[9:15], *inputs[16:])
    d_state, (d_driven, *d_peepholes) = _scan(xp, step, (xp.zeros_like(cs_first),) * 2, rows, True)
    seen = xp.where(live[:, None, None], xp.concatenate([x, h_prev], axis=2), 0)
    d_w = xp.tensordot(seen, d_driven, ((0, 1), (0, 1)))
    return d_driven @ w[:width].T, *d_state, d_w, *(each.sum(0) for each in d_peepholes), d_driven.sum((0, 1))


_sequence_op = functools.partial(
    op, inputs=f"seq_len_max: int64, {_LSTM_INPUTS}", outputs=f"{_GATES}, h: T", attrs=_FLOATS, shape=_sequence_shapes
)
_sequence_gradient_op = functools.partial(
    op,
    inputs=f"seq_len_max: int64, {_LSTM_INPUTS}, {_GATES}, h: T, cs_grad: T, h_grad: T",
    outputs=_LSTM_INPUTS.replace(":", "_grad:"),
    attrs=_FLOATS,
    shape=_sequence_gradient_shapes,
)


@_sequence_op()
def BlockLSTM(
    xp: ArrayModule, *inputs: Array, forget_bias: float = 1.0, cell_clip: float = 3.0, use_peephole: bool = False
) -> Arrays:
    return _over_sequence(xp, inputs, "icfo", forget_bias, cell_clip, use_peephole)


@_sequence_op()
def BlockLSTMV2(xp: ArrayModule, *inputs: Array, cell_clip: float = 0.0, use_peephole: bool = False) -> Arrays:
    return _over_sequence(xp, inputs, "ifco", 0.0, cell_clip, use_peephole)


@_sequence_gradient_op()
def BlockLSTMGrad(xp: ArrayModule, *inputs: Array, use_peephole: bool) -> Arrays:
    return _back_over_sequence("icfo", xp, *inputs, use_peephole=use_peephole)


@_sequence_gradient_op()
def BlockLSTMGradV2(xp: ArrayModule, *inputs: Array, use_peephole: bool) -> Arrays:
    return _back_over_sequence("ifco", xp, *inputs, use_peephole=use_peephole)


@BlockLSTM.gradient
@BlockLSTMV2.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    backward = BlockLSTMGrad if node.type == "BlockLSTM" else BlockLSTMGradV2
    return [None, *backward(*node.inputs, *node.outputs, grads[1], grads[6], use_peephole=node.attrs["use_peephole"])]


_GRU_INPUTS = "x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T"


def _gru_dims(x: Tensor, h_prev: Tensor, w_ru: Tensor, w_c: Tensor, b_ru: Tensor, b_c: Tensor, *more: Tensor) -> Sizes:
    return _state_dims(with_rank(x.dims, 2, "x must be rank 2"), (h_prev, *more), [(w_ru, b_ru, 2), (w_c, b_c, 1)])


def _gru_gradient_shapes(*inputs: Tensor) -> list[Dims]:
    state = _gru_dims(*inputs)
    return [inputs[0].dims, state, state, (state[0], _times(state[1], 2))]


@op(inputs=_GRU_INPUTS, outputs="r: T, u: T, c: T, h: T", attrs=_FLOATS, shape=lambda *inputs: [_gru_dims(*inputs)] * 4)
def GRUBlockCell(xp: ArrayModule, x: Array, h_prev: Array, w_ru: Array, w_c: Array, b_ru: Array, b_c: Array) -> Arrays:
    r, u = xp.split(_sigmoid(xp, xp.concatenate([x, h_prev], axis=1) @ w_ru + b_ru), 2, axis=1)
    c = xp.tanh(xp.concatenate([x, h_prev * r], axis=1) @ w_c + b_c)
    return r, u, c, u * (h_prev - c) + c


@op(
    inputs=f"{_GRU_INPUTS}, r: T, u: T, c: T, d_h: T",
    outputs="d_x: T, d_h_prev: T, d_c_bar: T, d_r_bar_u_bar: T",
    attrs=_FLOATS,
    shape=_gru_gradient_shapes,
)
def GRUBlockCellGrad(xp: ArrayModule, *inputs: Array) -> Arrays:
    x, h_prev, w_ru, w_c, _, _, r, u, c, d_h = inputs
    d_c = d_h * (1 - u) * (1 - c * c)
    d_x, d_reset_state = xp.split(d_c @ w_c.T, [x.shape[1]], axis=1)
    d_gates = xp.concatenate([d_reset_state * h_prev * r * (1 - r), d_h * (h_prev - c) * u * (1 - u)], axis=1)
    more_x, d_state = xp.split(d_gates @ w_ru.T, [x.shape[1]], axis=1)
    return d_x + more_x, d_state + d_reset_state * r + d_h * u, d_c, d_gates


@GRUBlockCell.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    x, h_prev = node.inputs[:2]
    d_x, d_h, d_c, d_gates = raw.GRUBlockCellGrad(*node.inputs, *node.outputs[:3], grads[3])
    d_w_ru, d_b_ru = _matrix_gradients(x, h_prev, d_gates)
    d_w_c, d_b_c = _matrix_gradients(x, raw.Mul(h_prev, node.outputs[0]), d_c)
    return [d_x, d_h, d_w_ru, d_w_c, d_b_ru, d_b_c]


def _beams_shape(step_ids: Tensor, parent_ids: Tensor, max_sequence_lengths: Tensor, end_token: Tensor) -> Dims:
    steps, batch, width = with_rank(merge_dims(step_ids.dims, parent_ids.dims), 3, "step_ids must be a 3-tensor")
    with_rank(end_token.dims, 0, "end_token must be a scalar")
    return steps, merge_dim(batch, with_rank(max_sequence_lengths.dims, 1)[0]), width


@op(
    inputs="step_ids: T, parent_ids: T, max_sequence_lengths: int32, end_token: T",
    outputs="beams: T",
    attrs="T: int32",
    shape=_beams_shape,
    host=True,
)
def GatherTree(step_ids: Array, parent_ids: Array, max_sequence_lengths: Array, end_token: Array) -> Array:
    """The tokens of each final beam, traced back through its parents, with `end_token` from its first one on."""
    steps, batch, width = step_ids.shape
    tokens, beams = np.full_like(step_ids, end_token), np.tile(np.arange(width), (batch, 1))
    for time in reversed(range(steps)):
        if (bad := beams[(beams < 0) | (beams >= width)]).size:
            raise invalid(f"Saw invalid parent id {bad[0]} at time {time + 1}")
        live = time < max_sequence_lengths
        tokens[time, live] = np.take_along_axis(step_ids[time], beams, 1)[live]
        beams[live] = np.take_along_axis(parent_ids[time], beams, 1)[live]
    return np.where(np.cumsum(tokens == end_token, axis=0) > 0, end_token, tokens)
