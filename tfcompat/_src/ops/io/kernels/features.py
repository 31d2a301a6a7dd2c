"""Turns the features of Example and SequenceExample records into dense, sparse and ragged arrays."""

import contextlib
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.shape_rules import bracketed
from tfcompat._src.ops.io.kernels.wire import Irregular, Rows, Wire
from tfcompat._src.ops.shared.sparse_tools import row_start_indices
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array, Shape
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_FIELDS = {dtypes.int64: "int64_list", dtypes.float32: "float_list", dtypes.string: "bytes_list"}
_TYPE_NAMES = {"int64_list": "int64", "float_list": "float", "bytes_list": "string"}
_SHOWN_BYTES = 80
_FEWEST_AT_ONCE = 12  # fewer records are quicker in protobuf's parser


def _field(dtype: DType) -> str:
    if dtype not in _FIELDS:
        raise invalid(f"A feature holds float32, int64 or string values, not {dtype.name}.")
    return _FIELDS[dtype]


def _zero(dtype: DType) -> bytes | int:
    return b"" if dtype is dtypes.string else 0


def _as_rows(lists: Sequence[Sequence[object] | None], dtype: DType) -> Rows:
    arrays = [np.asarray(each, dtype.numpy) for each in lists if each]
    values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays) if arrays else np.empty(0, dtype.numpy)
    return Rows(values, np.array([-1 if each is None else len(each) for each in lists], np.int64))


def _splits(lengths: Array, dtype: DType = dtypes.int64) -> Array:
    splits = np.zeros(len(lengths) + 1, dtype.numpy)
    splits[1:] = lengths.cumsum()
    return splits


def _longest(lengths: Array) -> int:
    return int(lengths.max(initial=0))


def _padded_rows(values: Array, lengths: Array, padding: object) -> Array:
    """`values`, whose first axis holds rows of these lengths, with an axis for the rows."""
    shape = len(lengths), _longest(lengths), *values.shape[1:]
    if len(values) == shape[0] * shape[1]:
        return values.reshape(shape)
    result = np.full(shape, padding, values.dtype)
    result[np.arange(shape[1]) < lengths[:, None]] = values
    return result


class Records:
    """Serialized examples, parsed. Results for a scalar input have no batch dimension."""

    def __init__(self, serialized: Array, names: Array | None = None, sequences: bool = False) -> None:
        if serialized.ndim > 1:
            raise invalid(f"Expected serialized to be a scalar or vector, got shape: {bracketed(serialized.shape)}")
        if names is not None and names.size and names.size != serialized.size:
            raise invalid(f"Expected len(names) == len(serialized), but got: {names.size} vs. {serialized.size}")
        self._names, self._batch = names, serialized.shape
        self._records, self._sequences = serialized.ravel().tolist(), sequences
        self._found: dict[tuple[str, DType], Rows] = {}
        self._wire = None
        if len(self._records) >= _FEWEST_AT_ONCE:
            with contextlib.suppress(Irregular):
                self._wire = Wire(self._records)
        if self._wire is None:
            _ = self._parsed  # a damaged record is refused even if no feature is asked for

    @functools.cached_property
    def _parsed(self) -> list[Any]:
        from google.protobuf.message import DecodeError

        parse, parsed = (messages.SequenceExample if self._sequences else messages.Example).FromString, []
        for index, data in enumerate(self._records):
            try:
                parsed.append(parse(data))
            except DecodeError:
                shown = repr(data[:_SHOWN_BYTES])[1:]
                raise invalid(f"Could not parse example input, value: {shown} (record {index})") from None
        return parsed

    @functools.cached_property
    def _features(self) -> list[Any]:
        return [(each.context if self._sequences else each.features).feature for each in self._parsed]

    def expect(self, keys: Iterable[str], types: Iterable[DType]) -> None:
        """Says which features will be asked for, so that one pass over the records finds them all."""
        if self._wire is not None and (wanted := list(zip(keys, types))):
            with contextlib.suppress(Irregular):
                self._found |= self._wire.features(wanted)

    def _error(self, index: int, message: str) -> errors.OpError:
        known = self._names is not None and self._names.size
        name = self._names.flat[index].decode(errors="replace") if known else "<unknown>"  # type: ignore[union-attr]
        return invalid(f"Name: {name}, {message}")

    def _wrong_type(self, index: int, where: str, wanted: str, found: str) -> errors.OpError:
        types = f"Expected type: {_TYPE_NAMES[wanted]}, but the record has {_TYPE_NAMES[found]}"
        return self._error(index, f"{where}.  Data types don't match. {types}")

    def _rows(self, key: str, dtype: DType) -> Rows:
        if (key, dtype) in self._found:
            return self._found[key, dtype]
        field, lists = _field(dtype), []
        for index, features in enumerate(self._features):
            feature = features.get(key)
            kind = None if feature is None else feature.WhichOneof("kind")
            if kind is not None and kind != field:
                raise self._wrong_type(index, f"Key: {key}, Index: {index}", field, kind)
            lists.append(None if kind is None else getattr(feature, field).value)
        return _as_rows(lists, dtype)

    def _present(self, key: str, dtype: DType) -> Rows:
        """Rows in which an absent feature counts as empty."""
        values, lengths = self._rows(key, dtype)
        return Rows(values, np.maximum(lengths, 0))

    def _wrong_count(self, index: int, where: str, dtype: DType, count: int, dims: Shape, how: str) -> errors.OpError:
        sizes = f"values size: {count} but output shape: {bracketed(dims)}. Can't parse serialized Example."
        return self._error(index, f"{where}.  Number of {_field(dtype)[:-5]} values {how}.  {sizes}")

    def dense(self, key: str, dtype: DType, dims: Shape, default: Array) -> Array:
        if dims and dims[0] is None:
            return self._padded(key, dtype, dims, default)
        size = math.prod(dims)
        if default.size and default.size != size:
            raise invalid(f"The default of {key} has shape {bracketed(default.shape)}, not {bracketed(dims)}.")
        values, lengths = self._rows(key, dtype)
        if not np.count_nonzero(misfits := lengths != size):
            return values.reshape(self._batch + dims)
        for index in (misfits & (lengths >= 0) if default.size else misfits).nonzero()[0].tolist():
            if lengths[index] >= 0:
                where = f"Key: {key}, Index: {index}"
                raise self._wrong_count(index, where, dtype, lengths[index], dims, "!= expected")
            kind = _TYPE_NAMES[_field(dtype)]
            raise self._error(index, f"Feature: {key} (data type: {kind}) is required but could not be found.")
        result = np.empty((len(lengths), size), dtype.numpy)
        if size == 1:  # NumPy is far quicker with a mask on a vector
            result = result[:, 0]
        result[misfits], result[~misfits] = default.ravel(), values.reshape(-1, *result.shape[1:])
        return result.reshape(self._batch + dims)

    def _padded(self, key: str, dtype: DType, dims: Shape, padding: Array) -> Array:
        if padding.size != 1:
            raise invalid(f"The padding of {key} must be a single element, but has shape {bracketed(padding.shape)}.")
        (values, lengths), stride = self._present(key, dtype), max(math.prod(dims[1:]), 1)
        for index in np.flatnonzero(lengths % stride).tolist():
            how = "is not a multiple of stride length"
            raise self._wrong_count(index, f"Key: {key}, Index: {index}", dtype, lengths[index], dims, how)
        result = _padded_rows(values, lengths, padding.reshape(()))
        return result.reshape(*self._batch, result.shape[1] // stride, *dims[1:])

    def _sparse_result(self, indices: Array, values: Array, shape: list[int]) -> tuple[Array, Array, Array]:
        first = 0 if self._batch else 1
        return indices[:, first:], values, np.array(shape[first:], np.int64)

    def sparse(self, key: str, dtype: DType) -> tuple[Array, Array, Array]:
        values, lengths = self._present(key, dtype)
        return self._sparse_result(row_start_indices(lengths), values, [len(lengths), _longest(lengths)])

    def ragged(self, key: str, dtype: DType, split_type: DType) -> tuple[Array, Array]:
        values, lengths = self._present(key, dtype)
        return values, _splits(lengths, split_type)

    def _steps(self, key: str, dtype: DType, required: bool = False) -> tuple[Array, Array, Array]:
        """A feature list's values, how many of them each step has, and how many steps each record has."""
        found = None
        if self._wire is not None:
            with contextlib.suppress(Irregular):
                found = self._wire.feature_list(key, dtype)
        if found is None or (required and found[1].min() < 0):
            found = self._parsed_steps(key, dtype, required)
        return found[0].values, np.maximum(found[0].lengths, 0), np.maximum(found[1], 0)

    def _parsed_steps(self, key: str, dtype: DType, required: bool) -> tuple[Rows, Array]:
        field, lists, counts = _field(dtype), [], []
        for index, parsed in enumerate(self._parsed):
            listed = parsed.feature_lists.feature_list.get(key)
            if listed is None and required:
                hint = "Did you mean to include it in feature_list_dense_missing_assumed_empty or "
                hint += "feature_list_dense_defaults?"
                raise self._error(index, f"Feature list '{key}' is required but could not be found.  {hint}")
            steps = () if listed is None else listed.feature
            for step, feature in enumerate(steps):
                if (kind := feature.WhichOneof("kind")) not in (None, field):
                    raise self._wrong_type(index, f"Feature list: {key}, Index: {step}", field, kind)
                lists.append(getattr(feature, field).value)
            counts.append(len(steps))
        return _as_rows(lists, dtype), np.array(counts, np.int64)

    def steps(self, key: str, dtype: DType, dims: Shape, may_be_missing: bool) -> tuple[Array, Array]:
        """The steps of all the records, each of shape `dims`, and how many each record has."""
        values, lengths, counts = self._steps(key, dtype, not may_be_missing)
        for place in np.flatnonzero(lengths != math.prod(dims))[:1]:
            index, step = row_start_indices(counts)[place].tolist()
            raise self._wrong_count(index, f"Key: {key}, Index: {step}", dtype, lengths[place], dims, "!= expected")
        return values.reshape(len(lengths), *dims), counts

    def dense_list(self, key: str, dtype: DType, dims: Shape, may_be_missing: bool) -> tuple[Array, Array]:
        steps, counts = self.steps(key, dtype, dims, may_be_missing)
        result = _padded_rows(steps, counts, _zero(dtype))
        return result.reshape(self._batch + result.shape[1:]), counts.reshape(self._batch)

    def sparse_list(self, key: str, dtype: DType) -> tuple[Array, Array, Array]:
        values, lengths, counts = self._steps(key, dtype)
        outer, inner = row_start_indices(counts), row_start_indices(lengths)
        indices = np.concatenate([outer[inner[:, 0]], inner[:, 1:]], 1)
        return self._sparse_result(indices, values, [len(counts), _longest(counts), _longest(lengths)])

    def ragged_list(self, key: str, dtype: DType, split_type: DType) -> tuple[Array, Array, Array]:
        values, lengths, counts = self._steps(key, dtype)
        return values, _splits(counts, split_type), _splits(lengths, split_type)
