"""Cutting a signal into overlapping frames, and adding frames back together."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_int, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import casting, ranges
from tfcompat._src.ops.shared.matrices import as_column
from tfcompat._src.types import dtypes


def int_scalar(value: TensorLike, name: str) -> Tensor:
    tensor = convert(value, name=name)
    with_rank(tensor.dims, 0)
    if not tensor.dtype.is_integer:
        raise ValueError(f"{name} must be an integer. Got {tensor.dtype}")
    return casting.cast(tensor, dtypes.int32)


def frame(
    signal: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    pad_end: bool = False,
    pad_value: TensorLike = 0,
    axis: TensorLike = -1,
    name: str | None = None,
) -> Tensor:
    """Replaces `axis` with two: the frames, and the samples in each."""
    with op_scope(name, "frame", [signal, frame_length, frame_step, pad_value]):
        x = convert(signal, name="signal")
        with_rank_at_least(x.dims, 1)
        length, step = int_scalar(frame_length, "frame_length"), int_scalar(frame_step, "frame_step")
        axis, dims = int_scalar(axis, "axis"), x.dims
        samples = raw.Shape(x)[axis]
        count = -(-samples // step) if pad_end else raw.Maximum(1 + (samples - length) // step, 0)
        if pad_end:
            filler = convert(pad_value, x.dtype.base_dtype)
            with_rank(filler.dims, 0)
            missing = raw.Maximum(length + step * (count - 1) - samples, 0)
            after = raw.SelectV2(raw.Equal(ranges.range(raw.Rank(x)), axis % raw.Rank(x)), missing, 0)
            x = raw.PadV2(x, raw.Pack([raw.ZerosLike(after), after], axis=1), filler)
        frames = raw.GatherV2(x, as_column(ranges.range(count) * step) + ranges.range(length), axis)
        if dims is not None and (position := known_int(axis)) is not None:
            position %= len(dims)
            known_count = 0 if dims[position] == 0 and pad_end else known_int(count)
            frames.set_shape((*dims[:position], known_count, known_int(length), *dims[position + 1 :]))
        return frames


def overlap_and_add(signal: TensorLike, frame_step: TensorLike, name: str | None = None) -> Tensor:
    """Sums frames, the last two axes, into one signal in which they start `frame_step` apart."""
    with op_scope(name, "overlap_and_add", [signal, frame_step]):
        x, step = convert(signal, name="signal"), int_scalar(frame_step, "frame_step")
        with_rank_at_least(x.dims, 2)
        shape = raw.Shape(x)
        outer, count, length = shape[:-2], shape[-2], shape[-1]
        total = length + step * (count - 1)
        positions = as_column(ranges.range(count) * step) + ranges.range(length)
        samples = raw.Transpose(raw.Reshape(x, [raw.Prod(outer, 0), count * length]), [1, 0])
        sums = raw.UnsortedSegmentSum(samples, raw.Reshape(positions, [-1]), raw.Maximum(total, 0))
        result = raw.Reshape(raw.Transpose(sums, [1, 0]), raw.ConcatV2([outer, [raw.Maximum(total, 0)]], 0))
        if x.dims is not None:
            result.set_shape((*x.dims[:-2], None))
        return result
