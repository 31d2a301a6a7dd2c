"""What the three kinds of lookup table hold."""

import functools
import itertools
import math
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfcompat._src.graph.shape_rules import bracketed
from tfcompat._src.lookup.kernels.integer_index import IntegerIndex
from tfcompat._src.ops.shared import hashing
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Opaque, boxed
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_FEWEST_INDEXED, _ENTRIES_PER_INDEXED_KEY = 1024, 16
_WORD = 2**64 - 1
_COMBINING_CONSTANT = 0x9E3779B97F4A7800


class Table(Opaque):
    """A table that can change. Keys and values are held as Python values."""

    key_dims: tuple[int, ...] = ()

    def __init__(self, key_dtype: DType, value_dtype: DType, value_dims: tuple[int, ...] = ()) -> None:
        self.key_dtype, self.value_dtype, self.value_dims = key_dtype, value_dtype, value_dims
        self.entries: dict[Any, Any] = {}
        self.lock = threading.RLock()

    def check_types(self, key_dtype: DType, value_dtype: DType | None = None) -> None:
        for what, held, given in (("Key", self.key_dtype, key_dtype), ("Value", self.value_dtype, value_dtype)):
            if given is not None and given is not held:
                raise invalid(f"{what} must be type {held.name} but got {given.name}")

    def _keys(self, keys: Array) -> list[Any]:
        return keys.ravel().tolist()

    def _result_dims(self, keys: Array) -> tuple[int, ...]:
        return keys.shape[: keys.ndim - len(self.key_dims)] + self.value_dims

    def _rows(self, values: Array) -> list[Any]:
        return boxed(values).reshape(-1, *self.value_dims).tolist()

    def _pairs(self, keys: Array, values: Array) -> Iterable[tuple[Any, Any]]:
        listed, wanted = self._keys(keys), self._result_dims(keys)
        if values.shape != wanted:
            raise invalid(f"Expected shape {bracketed(wanted)} for value, got {bracketed(values.shape)}")
        return zip(listed, self._rows(values))

    def find(self, keys: Array, default: Array) -> Array:
        listed, dims = self._keys(keys), self._result_dims(keys)
        with self.lock:
            get = self.entries.get
            if default.shape == self.value_dims:
                found = list(map(get, listed, itertools.repeat(boxed(default).tolist())))
            elif default.shape == dims:
                found = list(map(get, listed, self._rows(default)))
            else:
                shapes = f"{bracketed(self.value_dims)} or {bracketed(dims)}"
                raise invalid(f"Expected shape {shapes} for default value, got {bracketed(default.shape)}")
        dtype = self.value_dtype.numpy
        return (np.array(found, dtype) if self.value_dims else np.fromiter(found, dtype, len(found))).reshape(dims)

    def insert(self, keys: Array, values: Array) -> None:
        self.entries.update(self._pairs(keys, values))

    def remove(self, keys: Array) -> None:
        for key in self._keys(keys):
            self.entries.pop(key, None)

    def load(self, keys: Array, values: Array) -> None:
        self.entries = dict(self._pairs(keys, values))

    def export(self) -> tuple[Array, Array]:
        values = np.array(list(self.entries.values()), self.value_dtype.numpy)
        return np.array(list(self.entries), self.key_dtype.numpy), values.reshape(len(values), *self.value_dims)


class StaticTable(Table):
    """Filled once."""

    initialized = False

    def _require_initialized(self) -> None:
        if not self.initialized:
            raise errors.FailedPreconditionError(None, None, "Table not initialized. Run tf.tables_initializer().")

    def fill(self, pairs: Iterable[tuple[Any, Any]], source: str = "") -> None:
        entries: dict[Any, Any] = {}
        for key, value in pairs:
            if (first := entries.setdefault(key, value)) is not value and first != value:
                message = f"HashTable has different value for same key. Key {key!r} has {first!r} and trying to add"
                raise errors.FailedPreconditionError(None, None, f"{message} value {value!r}{source}")
        if not entries:
            raise invalid(f"keys and values cannot be empty tensors{source}.")
        if self.initialized and entries.keys() != self.entries.keys():
            raise errors.FailedPreconditionError(None, None, "Table was already initialized with different data.")
        if not self.initialized:
            self.entries, self.initialized = entries, True

    def load(self, keys: Array, values: Array) -> None:
        self.fill(self._pairs(keys, values))

    def find(self, keys: Array, default: Array) -> Array:
        self._require_initialized()
        is_many = keys.size >= max(_FEWEST_INDEXED, len(self.entries) // _ENTRIES_PER_INDEXED_KEY)
        if not (is_many and self.key_dtype.is_integer) or self.value_dims or default.shape:
            return super().find(keys, default)
        index, values = self._indexed
        places = index.places(keys.ravel())
        return np.concatenate([values, boxed(default)[None]]).take(places).reshape(keys.shape)

    @functools.cached_property
    def _indexed(self) -> tuple[IntegerIndex, Array]:
        keys, values = super().export()
        return IntegerIndex(keys), values

    def export(self) -> tuple[Array, Array]:
        self._require_initialized()
        return super().export()

    def insert(self, keys: Array, values: Array) -> None:
        raise errors.UnimplementedError(None, None, "Insert not supported by a static table.")

    def remove(self, keys: Array) -> None:
        raise errors.UnimplementedError(None, None, "Remove not supported by a static table.")


def _hash(key: tuple[Any, ...]) -> int:
    parts = [hashing.hashed(hashing.murmur, part) if isinstance(part, bytes) else part & _WORD for part in key]
    if len(parts) == 1:
        return parts[0]
    result = 0
    for part in parts:
        result ^= (part + _COMBINING_CONSTANT + (result << 10) + (result >> 4)) & _WORD
    return result


class DenseTable(Table):
    """Checkpoints hold its buckets as they lie, so each key also gets the bucket that TensorFlow would probe for."""

    def __init__(self, *types: Any, empty: Array, deleted: Array, buckets: int, max_load: float) -> None:
        super().__init__(*types)
        if not 0 < max_load < 1:
            raise invalid(f"max_load_factor must be between 0 and 1, got: {max_load}")
        if empty.ndim > 1 or len(self.value_dims) > 1:
            raise invalid("The empty key and the default value must each be a scalar or a vector.")
        if empty.shape != deleted.shape:
            shapes = f"{bracketed(empty.shape)} and {bracketed(deleted.shape)}"
            raise invalid(f"Empty and deleted keys must have same shape, got shapes: {shapes}")
        self.key_dims, self._max_load = empty.shape, max_load
        self._empty, self._deleted = tuple(empty.ravel().tolist()), tuple(deleted.ravel().tolist())
        if self._empty == self._deleted:
            raise invalid("Empty and deleted keys cannot be equal")
        self._allocate(buckets)

    def _allocate(self, count: int) -> None:
        if count < 4 or count & (count - 1):
            raise invalid(f"Number of buckets must be at least 4 and a power of 2, got: {count}")
        self._buckets: list[Any] = [self._empty] * count
        self._places: dict[Any, int] = {}
        self._left_behind: dict[int, Any] = {}  # the values in deleted buckets

    def _keys(self, keys: Array) -> list[Any]:
        batch, width = keys.shape[:1] or (1,), len(self._empty)
        if keys.size != batch[0] * width:
            raise invalid(f"Expected key shape {bracketed(batch + self.key_dims)} got {bracketed(keys.shape)}")
        listed = list(zip(*keys.reshape(-1, width).T.tolist()))
        for name, reserved in (("empty_key", self._empty), ("deleted_key", self._deleted)):
            if (keys.reshape(-1, width) == np.array(reserved, keys.dtype)).all(1).any():
                raise invalid(f"Using the {name} as a table key is not allowed")
        return listed

    def _place(self, key: Any) -> None:
        mask = len(self._buckets) - 1
        place, probes = _hash(key) & mask, 0
        while self._buckets[place] not in (self._empty, self._deleted):
            probes += 1
            place = (place + probes) & mask
        self._buckets[place], self._places[key] = key, place

    def insert(self, keys: Array, values: Array) -> None:
        pairs, count = list(self._pairs(keys, values)), len(self._buckets)
        while len(self.entries) + len(pairs) > count * self._max_load:
            count *= 2
        if count > len(self._buckets):
            held = sorted(self._places, key=self._places.__getitem__)
            self._allocate(count)
            for key in held:
                self._place(key)
        for key, value in pairs:
            if key not in self._places:
                self._place(key)
            self.entries[key] = value

    def remove(self, keys: Array) -> None:
        for key in self._keys(keys):
            if key in self._places:
                place = self._places.pop(key)
                self._buckets[place], self._left_behind[place] = self._deleted, self.entries.pop(key)

    def load(self, keys: Array, values: Array) -> None:
        count = len(keys) if keys.ndim else 0
        if keys.size != count * len(self._empty) or values.size != count * math.prod(self.value_dims):
            raise invalid(f"Keys {bracketed(keys.shape)} and values {bracketed(values.shape)} do not fit this table.")
        self._allocate(count)
        self._buckets, rows = list(map(tuple, keys.reshape(count, -1).tolist())), self._rows(values)
        self._places = {key: at for at, key in enumerate(self._buckets) if key not in (self._empty, self._deleted)}
        self.entries = {key: rows[place] for key, place in self._places.items()}

    def export(self) -> tuple[Array, Array]:
        count, dtype = len(self._buckets), self.value_dtype.numpy
        keys = np.full((count, len(self._empty)), np.array(self._empty, self.key_dtype.numpy))
        values = np.full((count, math.prod(self.value_dims)), b"" if dtype.hasobject else 0, dtype)
        for place, key in enumerate(self._buckets):
            if key is not self._empty:
                keys[place] = key
        for place, value in (self._left_behind | {at: self.entries[key] for key, at in self._places.items()}).items():
            values[place] = value
        return keys, values
