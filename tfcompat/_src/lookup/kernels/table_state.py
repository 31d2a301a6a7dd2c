"""What the three kinds of lookup table hold."""

import itertools
import math
import threading
from typing import Any

import numpy as np

from tfcompat._src.graph.shape_rules import bracketed
from tfcompat._src.lookup.kernels.key_rows import ABSENT, KeyRows, hashable
from tfcompat._src.ops.shared import hashing
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Opaque, boxed
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_COMBINING_CONSTANT = 0x9E3779B97F4A7800


class Table(Opaque):
    """A table that can change. Entries are rows of two arrays, in the order in which they came.

    The values have a spare last row, which is where `ABSENT` points: a look-up puts its default there.
    """

    key_dims: tuple[int, ...] = ()

    def __init__(self, key_dtype: DType, value_dtype: DType, value_dims: tuple[int, ...] = ()) -> None:
        self.key_dtype, self.value_dtype, self.value_dims = key_dtype, value_dtype, value_dims
        self.lock = threading.RLock()
        self._clear()

    def _blank_values(self, count: int) -> Array:
        dims, dtype = (count + 1, *self.value_dims), self.value_dtype.numpy
        return np.full(dims, b"", dtype) if dtype.hasobject else np.zeros(dims, dtype)

    def _clear(self) -> None:
        self._keys, self._values = np.empty(0, self.key_dtype.numpy), self._blank_values(0)
        self.rows, self._end = KeyRows(), 0

    def check_types(self, key_dtype: DType, value_dtype: DType | None = None) -> None:
        for what, held, given in (("Key", self.key_dtype, key_dtype), ("Value", self.value_dtype, value_dtype)):
            if given is not None and given is not held:
                raise invalid(f"{what} must be type {held.name} but got {given.name}")

    def _key_list(self, keys: Array) -> Array:
        return keys.ravel()

    def _result_dims(self, keys: Array) -> tuple[int, ...]:
        return keys.shape[: keys.ndim - len(self.key_dims)] + self.value_dims

    def _pairs(self, keys: Array, values: Array) -> tuple[Array, Array]:
        listed, wanted = self._key_list(keys), self._result_dims(keys)
        if values.shape != wanted:
            raise invalid(f"Expected shape {bracketed(wanted)} for value, got {bracketed(values.shape)}")
        return listed, boxed(values).reshape(len(listed), *self.value_dims)

    def find(self, keys: Array, default: Array) -> Array:
        listed, dims = self._key_list(keys), self._result_dims(keys)
        if not (is_shared := default.shape == self.value_dims) and default.shape != dims:
            shapes = f"{bracketed(self.value_dims)} or {bracketed(dims)}"
            raise invalid(f"Expected shape {shapes} for default value, got {bracketed(default.shape)}")
        with self.lock:
            if is_shared:
                self._values[ABSENT:] = boxed(default)
            found = self._values.take(rows := self.rows.find(listed, self._keys), 0, mode="wrap")
        if not is_shared:
            found[rows == ABSENT] = boxed(default).reshape(found.shape)[rows == ABSENT]
        return found.reshape(dims)

    def _append(self, keys: Array, values: Array) -> None:
        """Adds keys that are not there yet."""
        start, self._end = self._end, self._end + len(keys)
        if self._end > len(self._keys):
            old_keys, old_values, count = self._keys, self._values, max(self._end, 2 * start)
            self._keys, self._values = np.empty(count, old_keys.dtype), self._blank_values(count)
            self._keys[:start], self._values[:start] = old_keys[:start], old_values[:start]
        self._keys[start : self._end], self._values[start : self._end] = keys, values
        self.rows.add(zip(keys.tolist(), itertools.count(start)))

    def _store(self, keys: Array, values: Array) -> None:
        """Of a key that comes twice, the first place and the last value count."""
        rows = self.rows.find(keys, self._keys)
        self._values[rows.astype(np.intp, copy=False)] = values
        if len(new := (rows == ABSENT).nonzero()[0]) > 1:
            last = dict(zip(hashable(keys[new]), new.tolist()))
            new = np.fromiter(last.values(), np.intp, len(last))
        if len(new):
            self._append(keys[new], values[new])

    def insert(self, keys: Array, values: Array) -> None:
        self._store(*self._pairs(keys, values))

    def remove(self, keys: Array) -> None:
        self.rows.remove(self._key_list(keys))
        if 2 * len(self.rows) < self._end:
            self.load(*self.export())

    def load(self, keys: Array, values: Array) -> None:
        keys, values = self._pairs(keys, values)
        self._clear()
        self._append(keys, values)
        if len(self.rows) < len(keys):  # some came twice
            self.load(*self.export())

    def export(self) -> tuple[Array, Array]:
        if len(self.rows) == self._end:
            return self._keys[: self._end].copy(), self._values[: self._end].copy()
        return self._keys.take(rows := self.rows.in_use()), self._values.take(rows, 0)


class StaticTable(Table):
    """Filled once."""

    initialized = False

    def _require_initialized(self) -> None:
        if not self.initialized:
            raise errors.FailedPreconditionError(None, None, "Table not initialized. Run tf.tables_initializer().")

    def load(self, keys: Array, values: Array, source: str = "") -> None:
        filled = Table(self.key_dtype, self.value_dtype, self.value_dims)
        filled.load(keys, values)
        if not filled.rows:
            raise invalid(f"keys and values cannot be empty tensors{source}.")
        if len(filled.rows) < keys.size:
            _require_one_value_each(*self._pairs(keys, values), source)
        if not self.initialized:
            self.rows, self._keys, self._values, self._end = filled.rows, filled._keys, filled._values, filled._end
            self.initialized = True
        elif filled.rows.by_key.keys() != self.rows.by_key.keys():
            raise errors.FailedPreconditionError(None, None, "Table was already initialized with different data.")

    def find(self, keys: Array, default: Array) -> Array:
        self._require_initialized()
        return super().find(keys, default)

    def export(self) -> tuple[Array, Array]:
        self._require_initialized()
        return super().export()

    def insert(self, keys: Array, values: Array) -> None:
        raise errors.UnimplementedError(None, None, "Insert not supported by a static table.")

    def remove(self, keys: Array) -> None:
        raise errors.UnimplementedError(None, None, "Remove not supported by a static table.")


def _require_one_value_each(keys: Array, values: Array, source: str) -> None:
    seen: dict[object, object] = {}
    for key, value in zip(keys.tolist(), values.tolist()):
        if (first := seen.setdefault(key, value)) is not value and first != value:
            message = f"HashTable has different value for same key. Key {key!r} has {first!r} and trying to add"
            raise errors.FailedPreconditionError(None, None, f"{message} value {value!r}{source}")


def _hashes(keys: Array) -> Array:
    parts = hashing.each_hashed(hashing.murmur, keys) if keys.dtype.hasobject else keys.astype(np.uint64)
    if keys.ndim == 1:
        return parts
    result = np.zeros(len(keys), np.uint64)
    for part in parts.T:
        result ^= part + _COMBINING_CONSTANT + (result << 10) + (result >> 4)
    return result


class DenseTable(Table):
    """Checkpoints hold its buckets as they lie, so a key's row is the bucket that TensorFlow would probe for."""

    def __init__(self, *types: Any, empty: Array, deleted: Array, buckets: int, max_load: float) -> None:
        super().__init__(*types)
        if not 0 < max_load < 1:
            raise invalid(f"max_load_factor must be between 0 and 1, got: {max_load}")
        if empty.ndim > 1 or len(self.value_dims) > 1:
            raise invalid("The empty key and the default value must each be a scalar or a vector.")
        if empty.shape != deleted.shape:
            shapes = f"{bracketed(empty.shape)} and {bracketed(deleted.shape)}"
            raise invalid(f"Empty and deleted keys must have same shape, got shapes: {shapes}")
        if np.array_equal(empty, deleted):
            raise invalid("Empty and deleted keys cannot be equal")
        self.key_dims, self._max_load = empty.shape, max_load
        self._held_dims = () if empty.size == 1 else empty.shape
        self._empty, self._deleted = (key.reshape(1, *self._held_dims).copy() for key in (empty, deleted))
        self._allocate(buckets)

    def _allocate(self, count: int) -> None:
        if count < 4 or count & (count - 1):
            raise invalid(f"Number of buckets must be at least 4 and a power of 2, got: {count}")
        self._keys, self._values = self._empty.repeat(count, 0), self._blank_values(count)
        self.rows, self._is_taken = KeyRows(), bytearray(count)

    def _are(self, keys: Array, reserved: Array) -> Array:
        return (keys == reserved).all(1) if self._held_dims else keys == reserved

    def _key_list(self, keys: Array) -> Array:
        batch = keys.shape[:1] or (1,)
        if keys.size != batch[0] * self._empty.size:
            raise invalid(f"Expected key shape {bracketed(batch + self.key_dims)} got {bracketed(keys.shape)}")
        keys = keys.reshape(batch + self._held_dims)
        for name, reserved in (("empty_key", self._empty), ("deleted_key", self._deleted)):
            if np.count_nonzero(self._are(keys, reserved)):
                raise invalid(f"Using the {name} as a table key is not allowed")
        return keys

    def _append(self, keys: Array, values: Array) -> None:
        is_taken, mask, places = self._is_taken, len(self._keys) - 1, []
        for place in (_hashes(keys) & mask).tolist():
            probes = 0
            while is_taken[place]:
                probes += 1
                place = (place + probes) & mask
            is_taken[place] = True
            places.append(place)
        rows = np.array(places, np.intp)
        self._keys[rows], self._values[rows] = keys, values
        self.rows.add(zip(hashable(keys), places))

    def insert(self, keys: Array, values: Array) -> None:
        (keys, values), count = self._pairs(keys, values), len(self._keys)
        while len(self.rows) + len(keys) > count * self._max_load:
            count *= 2
        if count > len(self._keys):
            rows = np.sort(self.rows.in_use())
            held = self._keys[rows], self._values[rows]
            self._allocate(count)
            self._append(*held)
        self._store(keys, values)

    def remove(self, keys: Array) -> None:
        """The values stay behind, as in TensorFlow."""
        freed = self.rows.remove(self._key_list(keys))
        self._keys[freed] = self._deleted
        for place in freed:
            self._is_taken[place] = False

    def load(self, keys: Array, values: Array) -> None:
        count = len(keys) if keys.ndim else 0
        if keys.size != count * self._empty.size or values.size != count * math.prod(self.value_dims):
            raise invalid(f"Keys {bracketed(keys.shape)} and values {bracketed(values.shape)} do not fit this table.")
        self._allocate(count)
        self._keys[:], self._values[:count] = keys.reshape(self._keys.shape), values.reshape(count, *self.value_dims)
        rows = np.flatnonzero(~(self._are(self._keys, self._empty) | self._are(self._keys, self._deleted)))
        self.rows.add(zip(hashable(self._keys[rows]), rows.tolist()))
        np.frombuffer(self._is_taken, bool)[rows] = True

    def export(self) -> tuple[Array, Array]:
        count = len(self._keys)
        return self._keys.reshape(count, -1).copy(), self._values[:count].reshape(count, -1).copy()
