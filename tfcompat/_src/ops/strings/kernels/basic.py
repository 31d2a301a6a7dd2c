"""Ops on strings of bytes: measuring, cutting, joining, splitting and hashing."""

import contextlib
import functools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    broadcast_dims,
    known_int,
    known_value,
    merge_dims,
    same_shape,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.signature import attr_text
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared import hashing, string_columns
from tfcompat._src.ops.shared.sparse_tools import at_row_starts, objects, ranked, runs_from, sparse_dims, sparse_rows
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_UNIT = "unit: 'BYTE'|'UTF8_CHAR' = 'BYTE'"
_CHARACTER = re.compile(rb".[\x80-\xbf]*", re.DOTALL)
_BYTES = objects([bytes([number]) for number in range(256)])
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_FEWEST_AT_ONCE = 256
PER_STRING: dict[str, Any] = {"inputs": "input: string", "shape": same_shape, "host": True}


def mapped(function: Callable[[Any], Any], array: Array, dtype: Any = object) -> Array:
    return np.fromiter(map(function, array.ravel().tolist()), dtype, array.size).reshape(array.shape)


def _character_counts(texts: list[bytes]) -> Array:
    """Takes the continuation bytes off each length. They are counted in words of 64 flags."""
    data, starts, lengths = string_columns.joined(texts)
    flags = np.packbits(np.frombuffer(data, np.int8) < -64, bitorder="little")
    words, bounds = np.append(flags, np.zeros(8 - len(flags) % 8, np.uint8)).view("<u8"), np.append(starts, len(data))
    ahead = np.bitwise_count(words.take(bounds >> 6) >> (bounds & 63).view(np.uint64))
    return lengths - np.diff(np.bitwise_count(words).cumsum(dtype=np.int64).take(bounds >> 6) - ahead)


@op(outputs="output: int32", attrs=_UNIT, **PER_STRING)
def StringLength(input: Array, *, unit: str) -> Array:
    if input.size >= _FEWEST_AT_ONCE:
        measure = string_columns.lengths if unit == "BYTE" else _character_counts
        return measure(input.ravel().tolist()).astype(np.int32).reshape(input.shape)
    return mapped(
        len if unit == "BYTE" else lambda text: len(text.translate(None, _CONTINUATION_BYTES)), input, np.int32
    )


@op(outputs="output: string", **PER_STRING)
def StringStrip(input: Array) -> Array:
    return mapped(bytes.strip, input)


def _recased(input: Array, method: str, encoding: str) -> Array:
    if encoding not in ("", "utf-8"):
        raise invalid(f"only utf-8 or '' (no encoding) is supported, received {encoding}")
    if not encoding:
        return mapped(getattr(bytes, method), input)
    return mapped(lambda text: getattr(text.decode("utf-8", "replace"), method)().encode(), input)


@op(outputs="output: string", **PER_STRING)
def StringLower(input: Array, *, encoding: str = "") -> Array:
    return _recased(input, "lower", encoding)


@op(outputs="output: string", **PER_STRING)
def StringUpper(input: Array, *, encoding: str = "") -> Array:
    return _recased(input, "upper", encoding)


def _substr_shape(input: Tensor, pos: Tensor, length: Tensor) -> Dims:
    at_run = f"pos and len should have the same shape, got: {bracketed(pos.dims)} vs. {bracketed(length.dims)}"
    return broadcast_dims(input.dims, merge_dims(pos.dims, length.dims, at_run))


def _same_part_of_each(texts: list[bytes], start: int, count: int, unit: str) -> Array | None:
    """None if some text is too short or is not UTF-8, or for a negative count."""
    end = start + count
    part = operator.itemgetter(slice(start, None if start < 0 <= end else end))
    with contextlib.suppress(UnicodeDecodeError):
        units = texts if unit == "BYTE" else list(map(bytes.decode, texts))
        if count >= 0 and (not start or min(map(len, units), default=0) >= abs(start)):
            parts = map(part, units) if unit == "BYTE" else map(str.encode, map(part, units))
            return np.fromiter(parts, object, len(texts))
    return None


@op(
    inputs="input: string, pos: T, len: T",
    outputs="output: string",
    attrs=f"T: index; {_UNIT}",
    shape=_substr_shape,
    host=True,
)
def Substr(input: Array, pos: Array, length: Array, *, unit: str) -> Array:
    if not pos.ndim and (cut := _same_part_of_each(input.ravel().tolist(), int(pos), int(length), unit)) is not None:
        return cut.reshape(input.shape)
    arrays, pieces = np.broadcast_arrays(input, pos, length), []
    for index, (text, start, count) in enumerate(zip(*(each.ravel().tolist() for each in arrays))):
        units = text if unit == "BYTE" else _CHARACTER.findall(text)
        if abs(start) > len(units):
            raise invalid(f"pos {start} out of range for string {text!r} at index {index}")
        piece = units[start:] if count < 0 and unit == "BYTE" else units[start:][: max(count, 0)]
        pieces.append(piece if unit == "BYTE" else b"".join(piece))
    return objects(pieces, arrays[0].shape)


def _joined_shape(inputs: list[Tensor]) -> Dims:
    shaped = [each.dims for each in inputs if each.dims != ()]
    dims: Dims = None if shaped else ()
    for other in shaped:
        dims = merge_dims(dims, other, f"Input shapes do not match: {bracketed(dims)} vs. {bracketed(other)}")
    return dims


@op(inputs="inputs: N * string", outputs="output: string", shape=_joined_shape, host=True)
def StringJoin(inputs: list[Array], *, separator: str = "") -> Array:
    if not inputs:
        return objects([b""], ())
    arrays = np.broadcast_arrays(*inputs)
    texts = map(attr_text(separator).join, zip(*(each.ravel().tolist() for each in arrays)))
    return np.fromiter(texts, object, arrays[0].size).reshape(arrays[0].shape)


def _join_axes(axes: Array, rank: int) -> list[int]:
    seen: list[int] = []
    for axis in axes.ravel().tolist():
        if not -rank <= axis < rank:
            raise ShapeError(f"Invalid reduction dimension {axis} for input with {rank} dimension(s)")
        if axis % rank in seen:
            raise invalid(f"Duplicate reduction dimension {axis}")
        seen.append(axis % rank)
    return seen


def _reduce_join_shape(inputs: Tensor, axes: Tensor, *, keep_dims: bool) -> Dims:
    known = known_value(axes)
    if inputs.dims is None or known is None:
        return (None,) * len(inputs.dims) if keep_dims and inputs.dims is not None else None
    gone = [axis for each in known.ravel() for axis in _join_axes(each, len(inputs.dims))]
    return tuple(1 if axis in gone else size for axis, size in enumerate(inputs.dims) if keep_dims or axis not in gone)


@op(inputs="inputs: string, reduction_indices: int32", outputs="output: string", shape=_reduce_join_shape, host=True)
def ReduceJoin(inputs: Array, axes: Array, *, keep_dims: bool = False, separator: str = "") -> Array:
    """The first of the axes is joined first, so it varies fastest."""
    gone = _join_axes(axes, inputs.ndim)
    kept = [axis for axis in range(inputs.ndim) if axis not in gone]
    dims = [1 if axis in gone else size for axis, size in enumerate(inputs.shape) if keep_dims or axis in kept]
    rows = inputs.transpose(kept + gone[::-1]).reshape(math.prod(dims), math.prod(inputs.shape[axis] for axis in gone))
    return objects([*map(attr_text(separator).join, rows.tolist())], dims)


def _segments_shape(inputs: Tensor, ids: Tensor, num_segments: Tensor) -> Dims:
    ranked(num_segments, 0, "num_segments")
    if (count := known_int(num_segments)) is not None and count < 0:
        raise ShapeError(f"Number of segments must be non-negative but got {count}")
    if inputs.dims is None or ids.dims is None:
        return None
    merge_dims(inputs.dims[: len(ids.dims)], ids.dims, "The shape of inputs must start with that of segment_ids")
    return count, *inputs.dims[len(ids.dims) :]


@op(
    inputs="inputs: string, segment_ids: Tindices, num_segments: Tnumsegments",
    outputs="output: string",
    attrs="Tindices: index; Tnumsegments: index = int32",
    shape=_segments_shape,
    host=True,
)
def UnsortedSegmentJoin(inputs: Array, ids: Array, num_segments: Array, *, separator: str = "") -> Array:
    if ((ids < 0) | (ids >= num_segments)).any():
        raise invalid("segment_ids are not allowed to exceed num_segments or to have negative values.")
    inner = inputs.shape[ids.ndim :]
    width = math.prod(inner)
    groups: list[list[bytes]] = [[] for _ in range(int(num_segments) * width)]
    for target, text in zip((ids.reshape(-1, 1) * width + np.arange(width)).flat, inputs.flat):
        groups[target].append(text)
    return objects([*map(attr_text(separator).join, groups)], (int(num_segments), *inner))


def _split_shapes(input: Tensor, separator: Tensor) -> list[Dims]:
    with_rank(input.dims, 1, f"input must be a vector, got shape: {bracketed(input.dims)}")
    with_rank(separator.dims, 0, f"The separator must be a scalar, got shape: {bracketed(separator.dims)}")
    return sparse_dims(2)


_SPLITS: dict[str, Any] = {
    "outputs": "indices: int64, values: string, shape: int64",
    "shape": _split_shapes,
    "host": True,
}


@op(inputs="input: string, delimiter: string", **_SPLITS)
def StringSplit(input: Array, delimiter: Array, *, skip_empty: bool = True) -> tuple[Array, ...]:
    """Each byte of `delimiter` separates."""
    if not delimiter.item():
        return at_row_starts(
            _BYTES.take(np.frombuffer(b"".join(input.tolist()), np.uint8)), mapped(len, input, np.int64)
        )
    first = delimiter.item()[:1]
    as_first = bytes.maketrans(delimiter.item(), first * len(delimiter.item()))
    rows: list[list[bytes]] = [text.translate(as_first).split(first) if text else [] for text in input.tolist()]
    return sparse_rows([[*filter(None, row)] for row in rows] if skip_empty else rows)


@op(inputs="input: string, sep: string", **_SPLITS)
def StringSplitV2(input: Array, sep: Array, *, maxsplit: int = -1) -> tuple[Array, ...]:
    separator = sep.item() or None
    return sparse_rows([text.split(separator, maxsplit) if maxsplit else [text] for text in input.tolist()])


def _ngrams(
    data: Array, lengths: Array, width: int, padding: int, pads: tuple[bytes, bytes], separator: bytes
) -> tuple[Array, Array]:
    """The n-grams of rows of these lengths, and how many each row has."""
    sizes = lengths + 2 * padding
    starts, counts = sizes.cumsum() - sizes, np.maximum(sizes - width + 1, 0)
    if not counts.any():
        return data[:0], counts
    padded = objects([pads[1]]).repeat(sizes.sum())
    padded[starts[:, None] + np.arange(padding)] = objects([pads[0]])
    padded[runs_from(starts + padding, lengths)] = data
    first = runs_from(starts, counts)
    columns = [padded.take(first + offset).tolist() for offset in range(width)]
    return np.fromiter(map(separator.join, zip(*columns)), object, len(first)), counts


@op(
    inputs="data: string, data_splits: Tsplits",
    outputs="ngrams: string, ngrams_splits: Tsplits",
    attrs="Tsplits: index = int64",
    shape=lambda data, splits: [(None,) * len(with_rank(data.dims, 1)), with_rank(splits.dims, 1)],
    host=True,
)
def StringNGrams(
    data: Array,
    splits: Array,
    *,
    separator: str,
    ngram_widths: Sequence[int],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> tuple[Array, Array]:
    if min(ngram_widths, default=1) < 1:
        raise invalid("ngram_widths must contain positive values")
    if len(splits) and (splits[0] or splits[-1] != len(data) or (np.diff(splits) < 0).any()):
        raise invalid(f"Invalid split value: data_splits must rise from 0 to {len(data)}")
    if not len(data) or not len(splits):
        return data[:0], np.zeros(len(splits))
    pads, glue, lengths = (attr_text(left_pad), attr_text(right_pad)), attr_text(separator), np.diff(splits).astype(int)
    parts = [
        _ngrams(data, lengths, width, width - 1 if pad_width < 0 else min(pad_width, width - 1), pads, glue)
        for width in ngram_widths
    ]
    totals = sum((counts for _, counts in parts), np.zeros_like(lengths))
    if preserve_short_sequences and (is_short := (totals == 0) & (lengths > 0)).any():
        if pad_width < 0:
            raise invalid("Pad width should be >= 0 when preserve_short_sequences is True and ngram_widths are not")
        rows = (data[splits[row] : splits[row + 1]] for row in np.flatnonzero(is_short))
        whole = [glue.join([*[pads[0]] * pad_width, *row, *[pads[1]] * pad_width]) for row in rows]
        parts.append((objects(whole), is_short.astype(int)))
        totals += is_short
    ngrams, starts = np.empty(totals.sum(), object), totals.cumsum() - totals
    for part, counts in parts:
        ngrams[runs_from(starts, counts)] = part
        starts += counts
    return ngrams, np.append(0, starts)


def _farm_hashes(input: Array) -> Array:
    return hashing.farm_fingerprints(input.ravel().tolist()).reshape(input.shape)


def _buckets(hashes: Array, count: int) -> Array:
    if count < 1:
        raise invalid(f"Value for attr 'num_buckets' of {count} must be at least minimum 1")
    return hashing.buckets(hashes, count)


@op(inputs="string_tensor: string", outputs="output: int64", shape=same_shape, host=True)
def StringToHashBucket(input: Array, *, num_buckets: int) -> Array:
    return _buckets(hashing.each_hashed(hashing.murmur, input), num_buckets)


@op(outputs="output: int64", **PER_STRING)
def StringToHashBucketFast(input: Array, *, num_buckets: int) -> Array:
    return _buckets(_farm_hashes(input), num_buckets)


@op(outputs="output: int64", **PER_STRING)
def StringToHashBucketStrong(input: Array, *, num_buckets: int, key: Sequence[int]) -> Array:
    if len(key) != 2:
        raise invalid("Key must have 2 elements")
    return _buckets(hashing.each_hashed(functools.partial(hashing.sip, key), input), num_buckets)


def _as_bytes(rows: Array) -> list[bytes]:
    size = rows.shape[1] * rows.itemsize
    return np.ascontiguousarray(rows).view(f"V{size}").ravel().tolist() if size else [b""] * len(rows)


def _fingerprint_shape(data: Tensor, method: Tensor) -> Dims:
    with_rank(method.dims, 0, f"`method` should be a scalar string: {bracketed(method.dims)}")
    dims = with_rank_at_least(data.dims, 1, f"`data` should have at least one dimension: {bracketed(data.dims)}")
    return None if dims is None else dims[0], 8


@op(inputs="data: T, method: string", outputs="fingerprint: uint8", shape=_fingerprint_shape, host=True, exact=True)
def Fingerprint(data: Array, method: Array, *, T: DType) -> Array:
    if method.item() != b"farmhash64":
        raise invalid(f"Unsupported method: {method.item().decode(errors='replace')}")
    width = math.prod(data.shape[1:])
    rows = data.reshape(len(data), width)
    if T is dtypes.string:
        rows = _farm_hashes(rows)
    if T is not dtypes.string or width != 1:
        rows = hashing.farm_fingerprints(_as_bytes(rows))
    return rows.view(np.uint8).reshape(-1, 8)
