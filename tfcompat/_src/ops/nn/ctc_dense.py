"""The CTC loss for dense labels, as a recurrence in ordinary ops."""

import math

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.control_flow import map_fn
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.types import dtypes

# TensorFlow lets a path end in a wrong state at this cost, so a loss without any alignment is still finite.
_WRONG_END = math.log(1e-307)
_NEVER = -1e30  # not minus infinity, whose gradients would be NaN


def _log_sum(*terms: Tensor) -> Tensor:
    return reductions.reduce_logsumexp(raw.Pack(list(terms)), 0)  # type: ignore[no-any-return]


def dense_ctc_loss(labels: Tensor, logits: Tensor, label_length: Tensor, logit_length: Tensor) -> Tensor:
    """For time-major logits whose class 0 is the blank. A path is on label `j` or on the blank after it, from 0 on."""
    dtype = logits.dtype.base_dtype
    never, zero = convert(_NEVER, dtype), convert(0, dtype)
    log_probs = raw.LogSoftmax(logits)
    chosen = creation.one_hot(labels, raw.Shape(logits)[2], dtype=dtype)
    # TensorFlow's gradient leaves out the steps spent on a label that is the blank's own class.
    of_labels = raw.Einsum([log_probs, chosen], equation="tbc,blc->tbl")
    own_class = raw.StopGradient(logits[:, :, :1]) - reductions.reduce_logsumexp(logits, 2, True)
    of_labels = raw.SelectV2(raw.Equal(labels, 0), own_class, of_labels)

    def after_never(values: Tensor) -> Tensor:
        return raw.PadV2(values, [[0, 0], [1, 0]], never)  # type: ignore[no-any-return]

    repeats = raw.Equal(labels, raw.PadV2(labels, [[0, 0], [1, 0]], -2)[:, :-1])

    def advance(state: tuple[Tensor, Tensor], step: tuple[Tensor, Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        (on_label, on_blank), (label_now, blank_now, counts) = state, step
        previous = raw.SelectV2(repeats, never, on_label[:, :-1])
        label = after_never(_log_sum(on_label[:, 1:], on_blank[:, :-1], previous) + label_now)
        blank = _log_sum(on_blank, on_label) + blank_now
        moved = raw.SelectV2(counts, label, on_label), raw.SelectV2(counts, blank, on_blank)
        for new, old in zip(moved, state):
            new.set_shape(old.dims)
        return moved

    places = raw.Range(0, raw.Shape(labels)[1] + 1, 1)
    is_last = raw.Equal(places, casting.cast(label_length, dtypes.int32)[:, None])
    nowhere = raw.Fill(raw.Shape(is_last), never)
    counts = raw.Range(0, raw.Shape(logits)[0], 1)[:, None, None] < casting.cast(logit_length, dtypes.int32)[:, None]
    start = raw.SelectV2(raw.Equal(places, 0), zero, nowhere), nowhere
    states = map_fn.foldl(advance, (of_labels, log_probs[:, :, :1], counts), start)
    ends = _log_sum(*states) + raw.SelectV2(is_last, zero, convert(_WRONG_END, dtype))
    return -reductions.reduce_logsumexp(ends, 1)  # type: ignore[no-any-return]
