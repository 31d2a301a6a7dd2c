"""Connectionist temporal classification (Graves et al., 2006): the loss, and two decoders. The last class is blank."""

import heapq
import itertools
import math
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import merge_dim, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.softmax import LogSoftmax
from tfcompat._src.ops.shared.sparse_tools import at_row_starts, sparse_rows
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Dims, Sizes
from tfcompat._src.types.checks import invalid

_FLOATS = "T: float32|float64 = float32"
_LOWEST = np.finfo(np.float64).min


def _logit_dims(inputs: Tensor, sequence_length: Tensor) -> Sizes:
    steps, batch, classes = with_rank(inputs.dims, 3, "inputs is not a 3-Tensor")
    (count,) = with_rank(sequence_length.dims, 1, "sequence_length is not a vector")
    return steps, merge_dim(batch, count, f"len(sequence_length) != batch_size: {count} vs. {batch}"), classes


def _check_lengths(inputs: Array, lengths: Array, error: type[errors.OpError] = errors.FailedPreconditionError) -> None:
    if len(inputs) == 0:
        raise invalid("max_time is 0: the first dimension of the inputs cannot be 0.")
    if inputs.shape[2] == 0:
        raise invalid("num_classes must not be 0")
    for row in np.flatnonzero((lengths > len(inputs)) | (lengths < 0)):
        raise error(None, None, f"sequence_length({row}) <= {len(inputs)} must hold, and it must not be negative")


def _label_rows(indices: Array, values: Array, batch: int, blank: int, collapse: bool) -> list[list[int]]:
    if any(a >= b for a, b in itertools.pairwise(indices.tolist())):
        raise invalid("label SparseTensor is not valid: its indices are out of order or repeated")
    rows: list[list[int]] = [[] for _ in range(batch)]
    for row, value in zip(indices[:, 0].tolist(), values.tolist()):
        if not 0 <= row < batch:
            raise invalid(f"labels batch index must be between 0 and {batch} but saw: {row}")
        rows[row].append(value)
    for number, row in enumerate(rows):
        kept = list(itertools.takewhile(lambda label: label < blank, row))
        if min(row[len(kept) :], default=blank) < blank:
            raise invalid(f"Saw a non-null label (index >= num_classes - 1) following a null label, batch: {number}")
        if min(kept, default=0) < 0:
            raise invalid(f"All labels must be nonnegative integers, batch: {number} labels: {kept}")
        rows[number] = [label for label, _ in itertools.groupby(kept)] if collapse else kept
    return rows


def _arrivals(emitted: Array, stays: Array, skips: Array, first: Array) -> Array:
    """The log chance of reaching each state at each step, before that step's own symbol."""
    result = np.empty_like(emitted)
    result[0] = first
    previous = np.full((emitted.shape[1], emitted.shape[2] + 2), -np.inf)
    sources = np.moveaxis(np.lib.stride_tricks.sliding_window_view(previous, 3, 1), 2, 0)
    moves = np.stack(np.broadcast_arrays(skips, 0.0, stays))
    for step in range(1, len(emitted)):  # several times as quick as `logaddexp`, which is not vectorised
        np.add(result[step - 1], emitted[step - 1], previous[:, 2:])
        ways = np.add(sources, moves, order="C")
        best = ways.max(0, initial=_LOWEST)
        ways -= best
        np.add(np.log(np.exp(ways, ways).sum(0)), best, result[step])
    return result


def _state_scores(log_chances: Array, states: Array, merge_repeated: bool) -> Array:
    """`_arrivals` for sequences whose states alternate blank and label. A state of -1 is padding."""
    emitted = np.where(states >= 0, np.take_along_axis(log_chances, states[None], 2), -np.inf)
    is_label = np.arange(states.shape[1]) % 2 == 1
    differs = states != np.roll(states, 2, 1)
    stays = np.where(~is_label | merge_repeated, 0, -np.inf)
    skips = np.where(is_label & (differs | (not merge_repeated)), 0, -np.inf)
    return _arrivals(emitted, stays, skips, np.where(np.arange(states.shape[1]) < 2, 0, -np.inf))


def _loss(
    inputs: Array,
    labels_indices: Array,
    labels_values: Array,
    sequence_length: Array,
    *,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
) -> tuple[Array, Array]:
    steps, batch, classes = inputs.shape
    if batch == 0:
        raise invalid("batch_size must not be 0")
    _check_lengths(inputs, sequence_length, errors.InvalidArgumentError)
    rows = _label_rows(labels_indices, labels_values, batch, classes - 1, preprocess_collapse_repeated)
    needed = np.array([len(row) for row in rows])
    for row in np.flatnonzero(needed > sequence_length) if not ignore_longer_outputs_than_inputs else ():
        raise invalid(
            f"Not enough time for target transition sequence "
            f"(required: {needed[row]}, available: {sequence_length[row]})"
            f" in batch {row}. Pass ignore_longer_outputs_than_inputs=True to skip such sequences."
        )
    states = np.full((batch, 2 * needed.max() + 1), -1)
    for number, labels in enumerate(rows):
        states[number, : 2 * len(labels) + 1] = classes - 1
        states[number, 1 : 2 * len(labels) : 2] = labels
    log_chances = LogSoftmax.kernel(np, inputs.astype(np.float64))
    # The backward pass is the forward one on each sequence mirrored within its own length.
    everyone, real = np.arange(batch)[:, None], states >= 0
    back_steps = (sequence_length - 1 - np.arange(steps)[:, None])[..., None] % steps
    back_states = (2 * needed[:, None] - np.arange(states.shape[1])) % states.shape[1]
    mirrored = np.take_along_axis(log_chances, back_steps, 0), np.where(real, states[everyone, back_states], -1)
    both = np.concatenate([log_chances, mirrored[0]], 1), np.concatenate([states, mirrored[1]])
    so_far, onward = np.split(_state_scores(*both, ctc_merge_repeated), 2, 1)
    through = so_far + onward[back_steps, everyone, back_states] + np.take_along_axis(log_chances, states[None], 2)
    through = np.where(real, through, -np.inf)
    total = np.logaddexp.reduce(through[0], 1)
    gradient = np.exp(log_chances)
    visits = np.exp(through - np.where(total == -np.inf, np.inf, total)[:, None])
    np.subtract.at(gradient, (np.arange(steps)[:, None, None], everyone, states), visits)
    counted = (sequence_length > 0) & (needed <= sequence_length)
    running = counted & (np.arange(steps)[:, None] < sequence_length)
    return np.where(counted, -total, 0), np.where(running[..., None], gradient, 0)


def _loss_shapes(inputs: Tensor, indices: Tensor, values: Tensor, sequence_length: Tensor) -> list[Dims]:
    count, width = with_rank(indices.dims, 2, "labels_indices is not a matrix")
    merge_dim(width, 2, "labels_indices second dimension must be > 1.")
    at_run = "labels_indices and labels_values must contain the same number of rows"
    merge_dim(count, with_rank(values.dims, 1, "labels_values is not a vector")[0], at_run)
    dims = _logit_dims(inputs, sequence_length)
    return [dims[1:2], dims]


CTCLoss = op(
    name="CTCLoss",
    inputs="inputs: T, labels_indices: int64, labels_values: int32, sequence_length: int32",
    outputs="loss: T, gradient: T",
    attrs=_FLOATS,
    shape=_loss_shapes,
    host=True,
)(_loss)


@CTCLoss.gradient
def _(node: Operation, grad: Tensor, _: Tensor | None) -> Grads:
    slope = raw.PreventGradient(node.outputs[1], message="ctc_loss has no second derivative.")
    return raw.ExpandDims(grad, -1) * slope, None, None, None


def _decoded_shapes(inputs: Tensor, sequence_length: Tensor, *, top_paths: int = 1) -> list[Dims]:
    batch = _logit_dims(inputs, sequence_length)[1]
    return [*[(None, 2)] * top_paths, *[(None,)] * top_paths, *[(2,)] * top_paths, (batch, top_paths)]


_DECODER: dict[str, Any] = {
    "inputs": "inputs: T, sequence_length: int32",
    "attrs": _FLOATS,
    "shape": _decoded_shapes,
    "host": True,
}


@op(outputs="decoded_indices: int64, decoded_values: int64, decoded_shape: int64, log_probability: T", **_DECODER)
def CTCGreedyDecoder(
    inputs: Array, sequence_length: Array, *, merge_repeated: bool = False, blank_index: int = -1
) -> tuple[Array, ...]:
    _check_lengths(inputs, sequence_length)
    classes = inputs.shape[2]
    if not -classes <= blank_index < classes:
        raise invalid(f"blank_index expected to be between {-classes} and {classes - 1} but was {blank_index}")
    best = inputs.argmax(2)
    running = np.arange(len(inputs))[:, None] < sequence_length
    kept = running & (best != blank_index % classes)
    if merge_repeated:
        kept[1:] &= best[1:] != best[:-1]
    scores = np.take_along_axis(inputs, best[..., None], 2)[..., 0]
    return *at_row_starts(best.T[kept.T], kept.sum(0)), -np.where(running, scores, 0).sum(0)[:, None]


def _either(a: float, b: float) -> float:
    """log(exp(a) + exp(b))"""
    high, low = max(a, b), min(a, b)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


class _Prefix:
    """A labelling so far, with the log chances of the paths that give it: all, and those ending in blank or label."""

    __slots__ = ("before", "blank", "children", "label", "on_label", "parent", "total")

    def __init__(self, parent: "_Prefix | None", label: int) -> None:
        self.parent, self.label = parent, label
        self.children: dict[int, _Prefix] = {}
        self.total = self.blank = self.on_label = -math.inf
        self.before = (-math.inf, -math.inf)  # `total` and `blank` one step ago

    def labels(self) -> list[int]:
        chain, prefix = [], self
        while prefix.parent is not None:
            chain.append(prefix.label)
            prefix = prefix.parent
        return chain[::-1]


def _beam_step(beam: list[_Prefix], scores: list[float], width: int) -> list[_Prefix]:
    for prefix in beam:
        prefix.before = prefix.total, prefix.blank
    for prefix in beam:
        if (parent := prefix.parent) is not None:
            if parent.total > -math.inf:
                prefix.on_label = _either(prefix.on_label, parent.before[prefix.label == parent.label])
            prefix.on_label += scores[prefix.label]
        prefix.blank = prefix.before[0] + scores[-1]
        prefix.total = _either(prefix.blank, prefix.on_label)
    order = itertools.count(0, -1)
    heap = [(prefix.total, next(order), prefix) for prefix in beam]
    heapq.heapify(heap)
    for prefix in beam:
        if prefix.before[0] <= (floor := heap[0][0] if len(heap) == width else -math.inf):
            continue
        for label, score in enumerate(scores[:-1]):
            child = prefix.children.get(label)
            if child is not None and child.total > -math.inf:
                continue
            if (total := score + prefix.before[label == prefix.label]) <= floor:
                if child is not None:
                    child.before = (-math.inf, -math.inf)
                continue
            child = prefix.children[label] = child or _Prefix(prefix, label)
            child.total, child.on_label, child.blank = total, total, -math.inf
            if len(heap) == width:
                heapq.heappop(heap)[2].total = -math.inf
            heapq.heappush(heap, (total, next(order), child))
            floor = heap[0][0] if len(heap) == width else -math.inf
    return [entry[2] for entry in sorted(heap, reverse=True)]


@op(
    outputs="decoded_indices: top_paths * int64, decoded_values: top_paths * int64, decoded_shape: top_paths * int64,"
    "log_probability: T",
    **_DECODER | {"attrs": f"beam_width: int; {_FLOATS}"},
)
def CTCBeamSearchDecoder(
    inputs: Array, sequence_length: Array, *, beam_width: int, top_paths: int, merge_repeated: bool = True
) -> tuple[Any, ...]:
    _check_lengths(inputs, sequence_length)
    if top_paths > beam_width:
        raise invalid("requested more paths than the beam width.")
    log_chances = LogSoftmax.kernel(np, inputs)
    paths: list[list[list[int]]] = [[] for _ in range(top_paths)]
    totals = np.empty((len(sequence_length), top_paths))
    for row, length in enumerate(sequence_length):
        beam = [_Prefix(None, -1)]
        beam[0].total = beam[0].blank = 0.0
        for scores in log_chances[:length, row].tolist():
            beam = _beam_step(beam, scores, beam_width)
        if len(beam) < top_paths:
            raise invalid("Less leaves in the beam search than requested.")
        for rank, prefix in enumerate(beam[:top_paths]):
            labels = prefix.labels()
            paths[rank].append([label for label, _ in itertools.groupby(labels)] if merge_repeated else labels)
            totals[row, rank] = prefix.total
    return *map(list, zip(*(sparse_rows(rows, np.int64) for rows in paths))), totals


CTCGreedyDecoder.no_gradient()
CTCBeamSearchDecoder.no_gradient()
