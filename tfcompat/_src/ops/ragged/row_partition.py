"""RowPartition: how a run of values is cut into rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import known_int, known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.util.narrowing import not_none

Check = tuple[Tensor, str]  # booleans that must all hold, and what to say if not


def checked(tensor: Tensor, checks: Sequence[Check]) -> Tensor:
    """`tensor`, once the checks have passed."""
    pending = [asserts.assert_equal(raw.All(raw.Reshape(ok, [-1]), 0), True, [message]) for ok, message in checks]
    if all(each is None for each in pending):
        return tensor
    with control_dependencies(pending):
        return raw.Identity(tensor)


def leading_size(tensor: Tensor, dtype: DType) -> Tensor:
    if tensor.dims and tensor.dims[0] is not None:
        return convert(tensor.dims[0], dtype)
    return raw.Shape(tensor, out_type=dtype)[0]


def count_up(limit: Tensor) -> Tensor:
    return raw.Range(convert(0, limit.dtype), limit, convert(1, limit.dtype))


def index_tensor(
    value: TensorLike, name: str, dtype: DTypeLike | None = None, hint: DTypeLike | None = None, rank: int = 1
) -> Tensor:
    """int32 or int64; Python's integers become int64."""
    own = value.dtype if isinstance(value, np.ndarray) and value.dtype == np.int32 else None
    tensor = convert(value, dtypes.as_dtype(dtype) if dtype else None, name, own or hint or dtypes.int64)
    if tensor.dtype not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"{name} must have dtype int32 or int64")
    tensor.shape.assert_has_rank(rank)
    return tensor


def _rising(vector: Tensor, name: str) -> Check:
    return vector[1:] >= vector[:-1], f"{name} must be sorted"


def _from_zero(vector: Tensor) -> Tensor:
    return raw.Pad(vector, [[1, 0]])


class RowPartition:
    """Row i holds the values from `row_splits[i]` up to `row_splits[i + 1]`. Make one with a `from_*` method."""

    def __init__(self, row_splits: Tensor, uniform_row_length: Tensor | None = None) -> None:
        self._row_splits, self._uniform_row_length = row_splits, uniform_row_length

    @classmethod
    def from_row_splits(
        cls,
        row_splits: TensorLike,
        validate: bool = True,
        dtype: DTypeLike | None = None,
        dtype_hint: DTypeLike | None = None,
    ) -> RowPartition:
        """From where each row starts, followed by where the last one ends."""
        if isinstance(row_splits, (list, tuple)) and not row_splits:
            raise ValueError("row_splits tensor may not be empty.")
        splits = index_tensor(row_splits, "row_splits", dtype, dtype_hint)
        if validate:
            starts = raw.Equal(splits[0], 0), "row_splits[0] must be zero"
            splits = checked(splits, [starts, _rising(splits, "row_splits")])
        return cls(splits)

    @classmethod
    def from_row_lengths(
        cls,
        row_lengths: TensorLike,
        validate: bool = True,
        dtype: DTypeLike | None = None,
        dtype_hint: DTypeLike | None = None,
    ) -> RowPartition:
        """From the number of values in each row."""
        lengths = index_tensor(row_lengths, "row_lengths", dtype, dtype_hint)
        lengths = checked(lengths, [(lengths >= 0, "row_lengths must be nonnegative")]) if validate else lengths
        return cls(_from_zero(raw.Cumsum(lengths, 0)))

    @classmethod
    def from_row_limits(
        cls,
        row_limits: TensorLike,
        validate: bool = True,
        dtype: DTypeLike | None = None,
        dtype_hint: DTypeLike | None = None,
    ) -> RowPartition:
        """From where each row ends."""
        return cls.from_row_splits(_from_zero(index_tensor(row_limits, "row_limits", dtype, dtype_hint)), validate)

    @classmethod
    def from_row_starts(
        cls,
        row_starts: TensorLike,
        nvals: TensorLike,
        validate: bool = True,
        dtype: DTypeLike | None = None,
        dtype_hint: DTypeLike | None = None,
    ) -> RowPartition:
        """From where each row starts, and the number of values."""
        starts = index_tensor(row_starts, "row_starts", dtype, dtype_hint)
        return cls.from_row_splits(raw.ConcatV2([starts, [cast(nvals, starts.dtype)]], 0), validate)

    @classmethod
    def from_value_rowids(
        cls,
        value_rowids: TensorLike,
        nrows: TensorLike | None = None,
        validate: bool = True,
        dtype: DTypeLike | None = None,
        dtype_hint: DTypeLike | None = None,
    ) -> RowPartition:
        """From the sorted row of each value. `nrows` can add empty rows at the end."""
        ids = index_tensor(value_rowids, "value_rowids", dtype, dtype_hint)
        needed = raw.Maximum(raw.Max(ids, 0), -1) + 1
        nrows = needed if nrows is None else cast(index_tensor(nrows, "nrows", None, ids.dtype, 0), ids.dtype)
        known, least = known_int(nrows), known_int(needed)
        if known is not None and known < (least or 0):
            wanted = "nrows >= 0" if known < 0 else "nrows >= value_rowids[-1] + 1"
            raise ValueError(f"Expected {wanted}; got nrows={known}")
        if validate:
            inside = (ids >= 0) & (ids < nrows), "value_rowids must be in [0, nrows)"
            ids = checked(ids, [inside, _rising(ids, "value_rowids")])
        return cls.from_row_lengths(raw.UnsortedSegmentSum(raw.OnesLike(ids), ids, nrows), False)

    @classmethod
    def from_uniform_row_length(
        cls,
        uniform_row_length: TensorLike,
        nvals: TensorLike | None = None,
        nrows: TensorLike | None = None,
        validate: bool = True,
        dtype: DTypeLike | None = None,
        dtype_hint: DTypeLike | None = None,
    ) -> RowPartition:
        """Rows of one length. It needs `nvals` or `nrows`."""
        if nrows is None and nvals is None:
            raise ValueError("Either (or both) of nvals and nrows must be specified")
        length = index_tensor(uniform_row_length, "uniform_row_length", dtype, dtype_hint, 0)
        nvals = None if nvals is None else cast(nvals, length.dtype)
        nrows = not_none(nvals) // raw.Maximum(length, 1) if nrows is None else cast(nrows, length.dtype)
        splits = count_up(nrows + 1) * length
        if validate:
            checks = [(length >= 0, "uniform_row_length must be >= 0.")]
            if nvals is not None:
                checks.append((raw.Equal(nrows * length, nvals), "uniform_row_length times nrows must equal nvals."))
            splits = checked(splits, checks)
        return cls(splits, length)

    @property
    def dtype(self) -> DType:
        return self._row_splits.dtype  # type: ignore[no-any-return]

    @property
    def static_nrows(self) -> int | None:
        dims = self._row_splits.dims
        return dims[0] - 1 if dims and dims[0] is not None else None

    @property
    def static_nvals(self) -> int | None:
        splits = known_value(self._row_splits)
        return None if splits is None else int(splits[-1])

    @property
    def static_uniform_row_length(self) -> int | None:
        return None if self._uniform_row_length is None else known_int(self._uniform_row_length)

    def is_uniform(self) -> bool:
        return self._uniform_row_length is not None

    def uniform_row_length(self) -> Tensor | None:
        return self._uniform_row_length

    def row_splits(self) -> Tensor:
        return self._row_splits

    def row_starts(self) -> Tensor:
        return self._row_splits[:-1]

    def row_limits(self) -> Tensor:
        return self._row_splits[1:]

    def row_lengths(self) -> Tensor:
        return self.row_limits() - self.row_starts()

    def nrows(self) -> Tensor:
        known = self.static_nrows
        return leading_size(self._row_splits, self.dtype) - 1 if known is None else convert(known, self.dtype)

    def nvals(self) -> Tensor:
        return self._row_splits[-1]

    def value_rowids(self) -> Tensor:
        """Marks where each row ends, and counts the marks up to each value."""
        limits = self.row_limits()
        return raw.Cumsum(raw.UnsortedSegmentSum(raw.OnesLike(limits), limits, self.nvals() + 1), 0)[:-1]

    def offsets_in_rows(self) -> Tensor:
        """Each value's position in its row."""
        return raw.RaggedRange(0, self.row_lengths(), 1)[1]

    def with_dtype(self, dtype: DTypeLike) -> RowPartition:
        dtype, length = dtypes.as_dtype(dtype), self._uniform_row_length
        if dtype not in (dtypes.int32, dtypes.int64):
            raise ValueError(f"dtype must be int32 or int64, not {dtype.name}")
        return RowPartition(cast(self._row_splits, dtype), None if length is None else cast(length, dtype))

    def __repr__(self) -> str:
        return f"tf.RowPartition(row_splits={self._row_splits})"


def row_splits_to_segment_ids(splits: TensorLike, name: str | None = None, out_type: DTypeLike | None = None) -> Tensor:
    """The row of each value: splits [0, 2, 2, 3] give [0, 0, 2]."""
    with op_scope(name, "RaggedSplitsToSegmentIds", [splits]):
        ids = RowPartition.from_row_splits(splits, False).value_rowids()
        return cast(ids, out_type or ids.dtype)


def segment_ids_to_row_splits(
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    out_type: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The splits of rows, from the sorted row of each value: [0, 0, 2] gives [0, 2, 2, 3].

    `num_segments` can add empty rows at the end.
    """
    with op_scope(name, "SegmentIdsToRaggedSplits", [segment_ids]):
        splits = RowPartition.from_value_rowids(segment_ids, num_segments, False).row_splits()
        return cast(splits, out_type or splits.dtype)


def assert_splits_match(nested_splits_lists: Sequence[Sequence[Tensor]]) -> list[object]:
    """Checks that ragged tensors, each given by its nested row splits, are cut alike. Returns the assertions."""
    message, (first, *others) = "Inputs must have identical ragged splits", nested_splits_lists
    if any(len(each) != len(first) for each in others):
        raise ValueError(message)
    return [asserts.assert_equal(a, b, message=message) for each in others for a, b in zip(first, each)]
