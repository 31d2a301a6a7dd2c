"""Turns the features of parsed Example and SequenceExample messages into dense, sparse and ragged arrays."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.shape_rules import bracketed
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array, Shape
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_FIELDS = {dtypes.int64: "int64_list", dtypes.float32: "float_list", dtypes.string: "bytes_list"}
_TYPE_NAMES = {"int64_list": "int64", "float_list": "float", "bytes_list": "string"}
_SHOWN_BYTES = 80


def _field(dtype: DType) -> str:
    if dtype not in _FIELDS:
        raise invalid(f"A feature holds float32, int64 or string values, not {dtype.name}.")
    return _FIELDS[dtype]


def _zero(dtype: DType) -> bytes | int:
    return b"" if dtype is dtypes.string else 0


def _joined(rows: Sequence[Any], dtype: DType) -> Array:
    arrays = [np.asarray(row, dtype.numpy) for row in rows if len(row)]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays) if arrays else np.empty(0, dtype.numpy)


def _splits(rows: Sequence[Any], dtype: DType = dtypes.int64) -> Array:
    return np.array([0, *itertools.accumulate(map(len, rows))], dtype.numpy)


def _positions(splits: Array) -> Array:
    """Each value's row, and its place in that row."""
    rows = np.repeat(np.arange(len(splits) - 1), np.diff(splits))
    return np.stack([rows, np.arange(len(rows)) - splits[rows]], 1)


def _longest(rows: Sequence[Any]) -> int:
    return max(map(len, rows), default=0)


class Records:
    """Serialized examples, parsed. Results for a scalar input have no batch dimension."""

    def __init__(self, serialized: Array, names: Array | None = None, sequences: bool = False) -> None:
        from google.protobuf.message import DecodeError

        if serialized.ndim > 1:
            raise invalid(f"Expected serialized to be a scalar or vector, got shape: {bracketed(serialized.shape)}")
        if names is not None and names.size and names.size != serialized.size:
            raise invalid(f"Expected len(names) == len(serialized), but got: {names.size} vs. {serialized.size}")
        self._names, self._batch = names, serialized.shape
        parse = (messages.SequenceExample if sequences else messages.Example).FromString
        self._parsed = []
        for index, data in enumerate(serialized.ravel().tolist()):
            try:
                self._parsed.append(parse(data))
            except DecodeError:
                shown = repr(data[:_SHOWN_BYTES])[1:]
                raise invalid(f"Could not parse example input, value: {shown} (record {index})") from None
        self._features = [(each.context if sequences else each.features).feature for each in self._parsed]

    def _error(self, index: int, message: str) -> errors.OpError:
        known = self._names is not None and self._names.size
        name = self._names.flat[index].decode(errors="replace") if known else "<unknown>"  # type: ignore[union-attr]
        return invalid(f"Name: {name}, {message}")

    def _wrong_type(self, index: int, where: str, wanted: str, found: str) -> errors.OpError:
        types = f"Expected type: {_TYPE_NAMES[wanted]}, but the record has {_TYPE_NAMES[found]}"
        return self._error(index, f"{where}.  Data types don't match. {types}")

    def _rows(self, key: str, dtype: DType, missing: Sequence[object] | None = ()) -> list[Any]:
        field, rows = _field(dtype), []
        for index, features in enumerate(self._features):
            feature = features.get(key)
            kind = None if feature is None else feature.WhichOneof("kind")
            if kind is not None and kind != field:
                raise self._wrong_type(index, f"Key: {key}, Index: {index}", field, kind)
            rows.append(missing if kind is None else getattr(feature, field).value)
        return rows

    def _wrong_count(
        self, index: int, where: str, dtype: DType, row: Sequence[object], dims: Shape, how: str
    ) -> errors.OpError:
        sizes = f"values size: {len(row)} but output shape: {bracketed(dims)}. Can't parse serialized Example."
        return self._error(index, f"{where}.  Number of {_field(dtype)[:-5]} values {how}.  {sizes}")

    def dense(self, key: str, dtype: DType, dims: Shape, default: Array) -> Array:
        if dims and dims[0] is None:
            return self._padded(key, dtype, dims, default)
        size = math.prod(dims)
        if default.size and default.size != size:
            raise invalid(f"The default of {key} has shape {bracketed(default.shape)}, not {bracketed(dims)}.")
        rows = self._rows(key, dtype, None)
        for index, row in enumerate(rows):
            if row is None:
                if not default.size:
                    kind = _TYPE_NAMES[_field(dtype)]
                    raise self._error(index, f"Feature: {key} (data type: {kind}) is required but could not be found.")
                rows[index] = default.ravel()
            elif len(row) != size:
                raise self._wrong_count(index, f"Key: {key}, Index: {index}", dtype, row, dims, "!= expected")
        return _joined(rows, dtype).reshape(self._batch + dims)

    def _padded(self, key: str, dtype: DType, dims: Shape, padding: Array) -> Array:
        if padding.size != 1:
            raise invalid(f"The padding of {key} must be a single element, but has shape {bracketed(padding.shape)}.")
        rows, stride = self._rows(key, dtype), max(math.prod(dims[1:]), 1)
        width = _longest(rows)
        result = np.full((len(rows), width), padding.reshape(()), dtype.numpy)
        for index, row in enumerate(rows):
            if len(row) % stride:
                how = "is not a multiple of stride length"
                raise self._wrong_count(index, f"Key: {key}, Index: {index}", dtype, row, dims, how)
            result[index, : len(row)] = np.asarray(row, dtype.numpy)
        return result.reshape(*self._batch, width // stride, *dims[1:])

    def _sparse_result(self, indices: Array, values: Array, shape: list[int]) -> tuple[Array, Array, Array]:
        first = 0 if self._batch else 1
        return indices[:, first:], values, np.array(shape[first:], np.int64)

    def sparse(self, key: str, dtype: DType) -> tuple[Array, Array, Array]:
        rows = self._rows(key, dtype)
        return self._sparse_result(_positions(_splits(rows)), _joined(rows, dtype), [len(rows), _longest(rows)])

    def ragged(self, key: str, dtype: DType, split_type: DType) -> tuple[Array, Array]:
        rows = self._rows(key, dtype)
        return _joined(rows, dtype), _splits(rows, split_type)

    def _steps(self, key: str, dtype: DType, required: bool = False) -> tuple[list[list[Any]], list[Any]]:
        """The rows of a feature list: grouped by record, and all together."""
        field, groups = _field(dtype), []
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
            groups.append([getattr(feature, field).value for feature in steps])
        return groups, list(itertools.chain.from_iterable(groups))

    def dense_list(self, key: str, dtype: DType, dims: Shape, may_be_missing: bool) -> tuple[Array, Array]:
        groups, _ = self._steps(key, dtype, not may_be_missing)
        size, longest = math.prod(dims), _longest(groups)
        result = np.full((len(groups), longest * size), _zero(dtype), dtype.numpy)
        for index, rows in enumerate(groups):
            for step, row in enumerate(rows):
                if len(row) != size:
                    raise self._wrong_count(index, f"Key: {key}, Index: {step}", dtype, row, dims, "!= expected")
            result[index, : len(rows) * size] = _joined(rows, dtype)
        return result.reshape(*self._batch, longest, *dims), np.diff(_splits(groups)).reshape(self._batch)

    def sparse_list(self, key: str, dtype: DType) -> tuple[Array, Array, Array]:
        groups, rows = self._steps(key, dtype)
        outer, inner = _positions(_splits(groups)), _positions(_splits(rows))
        indices = np.concatenate([outer[inner[:, 0]], inner[:, 1:]], 1)
        return self._sparse_result(indices, _joined(rows, dtype), [len(groups), _longest(groups), _longest(rows)])

    def ragged_list(self, key: str, dtype: DType, split_type: DType) -> tuple[Array, Array, Array]:
        groups, rows = self._steps(key, dtype)
        return _joined(rows, dtype), _splits(groups, split_type), _splits(rows, split_type)
