"""The CTC loss and decoders."""

from __future__ import annotations

from collections.abc import Sequence

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import gather
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.nn.arguments import Size, sizes_of
from tfcompat._src.ops.nn.ctc_dense import dense_ctc_loss
from tfcompat._src.types import dtypes
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none


def ctc_loss_v1(
    labels: SparseTensor,
    inputs: TensorLike | None = None,
    sequence_length: TensorLike | None = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: TensorLike | None = None,
) -> Tensor:
    """The CTC loss of each sequence, for labels in an int32 SparseTensor, with the last class as the blank.

    `inputs` (or `logits`) are raw scores of [time, batch, classes], or batch first without `time_major`. Labels too
    long for their sequence are an error, unless `ignore_longer_outputs_than_inputs` gives them a loss of 0.
    """
    if not isinstance(labels, SparseTensor):
        raise TypeError(f"Expected argument `labels` to be a SparseTensor. Received a {type(labels).__name__}")
    inputs = convert(deprecated_argument_lookup("logits", logits, "inputs", inputs), name="logits")
    dtype = inputs.dtype
    if not time_major:
        inputs = raw.Transpose(inputs, [1, 0, 2])
    if dtype.size == 2:
        inputs = casting.cast(inputs, dtypes.float32)
    options = preprocess_collapse_repeated, ctc_merge_repeated, ignore_longer_outputs_than_inputs
    return casting.cast(
        raw.CTCLoss(inputs, labels.indices, labels.values, not_none(sequence_length), *options)[0], dtype
    )


def dense_labels_to_sparse(dense: TensorLike, length: TensorLike) -> SparseTensor:
    dense, length = convert(dense), convert(length)
    indices = raw.Where(gather.sequence_mask(length, raw.Shape(dense)[1]))
    shape = [raw.Shape(dense, out_type=dtypes.int64)[0], casting.cast(raw.Max(length, 0), dtypes.int64)]
    return SparseTensor(indices, casting.cast(raw.GatherNd(dense, indices), dtypes.int32), shape)


def ctc_loss(
    labels: TensorLike | SparseTensor,
    logits: TensorLike,
    label_length: TensorLike,
    logit_length: TensorLike,
    logits_time_major: bool = True,
    unique: Sequence[Tensor] | None = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """The CTC loss of each sequence, for padded dense labels or sparse ones.

    `logits` are raw scores of [time, batch, classes], or batch first without `logits_time_major`. `blank_index` may be
    negative; it is 0 by default for dense labels, and required for sparse ones. `unique` is a hint for speed, and is
    unused. Dense labels with no alignment cost about 707 or more, as in TensorFlow, but the gradient there differs: it
    is that loss's own.
    """
    if isinstance(labels, SparseTensor) and blank_index is None:
        raise ValueError("Argument `blank_index` must be provided when labels is a SparseTensor.")
    with op_scope(name, "ctc_loss", [logits]):
        logits = convert(logits, name="logits")
        blank = raw.FloorMod(0 if blank_index is None else blank_index, raw.Shape(logits)[2])
        before, own, after = logits[:, :, :blank], logits[:, :, blank : blank + 1], logits[:, :, blank + 1 :]
        if isinstance(labels, SparseTensor):
            values = casting.cast(labels.values, dtypes.int32)
            labels = labels.with_values(raw.SelectV2(values < blank, values, values - 1))
            logits, length = raw.ConcatV2([before, after, own], 2), casting.cast(logit_length, dtypes.int32)
            return ctc_loss_v1(labels, logits, length, time_major=logits_time_major)
        labels = casting.cast(convert(labels), dtypes.int32)
        labels = raw.SelectV2((labels < blank) & (blank > 0), labels + 1, labels)
        wide = raw.ConcatV2([own, before, after], 2)
        wide = casting.cast(wide, dtypes.float32) if logits.dtype.size == 2 else wide
        wide = wide if logits_time_major else raw.Transpose(wide, [1, 0, 2])
        return casting.cast(dense_ctc_loss(labels, wide, convert(label_length), convert(logit_length)), logits.dtype)


def ctc_loss_dense(
    labels: TensorLike | SparseTensor,
    logits: TensorLike,
    label_length: TensorLike,
    logit_length: TensorLike,
    logits_time_major: bool = True,
    unique: Sequence[Tensor] | None = None,
    blank_index: int = 0,
    name: str | None = None,
) -> Tensor:
    return ctc_loss(labels, logits, label_length, logit_length, logits_time_major, unique, blank_index, name)


def ctc_greedy_decoder(
    inputs: TensorLike, sequence_length: TensorLike, merge_repeated: bool = True, blank_index: int | None = None
) -> tuple[list[SparseTensor], Tensor]:
    """Takes the best class at each step of [time, batch, classes], merges repeats and drops blanks.

    Returns a list of one int64 SparseTensor, and minus the sum of the chosen scores, of [batch, 1]. The blank is the
    last class unless `blank_index` says otherwise.
    """
    *decoded, scores = raw.CTCGreedyDecoder(
        inputs, sequence_length, merge_repeated=merge_repeated, blank_index=blank_index
    )
    return [SparseTensor(*decoded)], scores


def ctc_beam_search_decoder_v1(
    inputs: TensorLike,
    sequence_length: TensorLike,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[SparseTensor], Tensor]:
    """The `top_paths` likeliest labellings of logits of [time, batch, classes], by beam search.

    Returns a SparseTensor for each, and log-probabilities of [batch, top_paths]. The last class is the blank.
    `merge_repeated` merges equal neighbours in the result, even those that a blank had kept apart.
    """
    *decoded, scores = raw.CTCBeamSearchDecoder(
        inputs, sequence_length, beam_width=beam_width, top_paths=top_paths, merge_repeated=merge_repeated
    )
    return [SparseTensor(*parts) for parts in zip(*decoded)], scores


def ctc_beam_search_decoder(
    inputs: TensorLike, sequence_length: TensorLike, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """The `top_paths` likeliest labellings of logits of [time, batch, classes], by beam search.

    Returns a SparseTensor for each, and log-probabilities of [batch, top_paths]. The last class is the blank.
    """
    return ctc_beam_search_decoder_v1(inputs, sequence_length, beam_width, top_paths, False)


def _moved_to_front(values: Tensor, kept: Tensor, width: Size) -> Tensor:
    """Each row's kept values, followed by zeros."""
    counted = casting.cast(kept, dtypes.int64)
    places = raw.Where(kept)
    targets = raw.Pack([places[:, 0], raw.GatherNd(raw.Cumsum(counted, 1, exclusive=True), places)], axis=1)
    shape = [casting.cast(size, dtypes.int64) for size in (raw.Shape(values)[0], width)]
    return raw.ScatterNd(targets, raw.GatherNd(values, places), shape)


def collapse_repeated(labels: TensorLike, seq_length: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Each row with runs of one label merged, and the new lengths."""
    with op_scope(name, "collapse_repeated_labels", [labels, seq_length]):
        labels, seq_length = convert(labels, name="labels"), convert(seq_length, name="seq_length")
        starts_run = raw.PadV2(raw.NotEqual(labels[:, 1:], labels[:, :-1]), [[0, 0], [1, 0]], True)
        kept = starts_run & gather.sequence_mask(seq_length, sizes_of(labels, 2)[1])
        lengths = raw.Sum(casting.cast(kept, seq_length.dtype), 1)
        return _moved_to_front(labels, kept, raw.Max(lengths, 0)), lengths


def ctc_unique_labels(labels: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Each row's different labels in order of appearance, padded with zeros; and each label's place among them."""
    with op_scope(name, "ctc_unique_labels", [labels]):
        labels = casting.cast(convert(labels, name="labels"), dtypes.int64)
        width = sizes_of(labels, 2)[1]
        same = casting.cast(raw.Equal(labels[:, :, None], labels[:, None, :]), dtypes.int32)
        first_seen = raw.ArgMax(same, 2, output_type=dtypes.int32)
        is_first = raw.Equal(first_seen, raw.Range(0, width, 1))
        ranks = raw.Cumsum(casting.cast(is_first, dtypes.int32), 1, exclusive=True)
        return _moved_to_front(labels, is_first, width), raw.GatherV2(ranks, first_seen, 1, batch_dims=1)
