"""Moves arrays between the host and devices, and counts what goes to or from an accelerator."""

import functools
import weakref
from collections.abc import Iterable

import jax
import numpy as np

from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.runtime.devices import backend, unread_checks
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import arrays
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.cell import Cell

_MOST_BYTES_KEPT_BY_VALUE = 256

_copies: dict[tuple[int, jax.Device], tuple[weakref.ref[Array], jax.Array]] = {}
_fetched: weakref.WeakValueDictionary[int, jax.Array] = weakref.WeakValueDictionary()  # JAX keeps their host copies


def is_on_accelerator(value: object) -> bool:
    if type(value) is np.ndarray or not isinstance(value, jax.Array) or isinstance(value, jax.core.Tracer):
        return False
    return any(map(backend.is_accelerator, value.sharding.device_set))


def is_on(array: Array, device: jax.Device) -> bool:
    return type(array) is not np.ndarray and isinstance(array, jax.Array) and array.sharding.device_set == {device}


@functools.cache
def sharding_on(device: jax.Device) -> jax.sharding.Sharding:
    """That of an array on one device. JAX's releases differ in how to make it directly."""
    with jax.ensure_compile_time_eval():
        return jax.device_put(np.int32(0), device).sharding


def to_device(array: Array, device: jax.Device | None = None) -> jax.Array:
    """A device array with a buffer of its own. Call it with 64-bit types on."""
    if backend.may_accelerate:
        device = device or backend.default_device()
        if not is_on_accelerator(array):
            counts["bytes_to_device"] += array.nbytes * backend.is_accelerator(device)
        elif not backend.is_accelerator(device):
            array = to_host(array)
        elif not is_on(array, device):
            counts["bytes_between_devices"] += array.nbytes
    return jax.device_put(array, device, may_alias=False)


def renew(cells: Iterable[Cell], device: jax.Device | None = None) -> None:
    """Gives each variable a buffer of its own on the device."""
    with signals_deferred():  # inside JAX's caches, a handler's exception would turn into a ValueError
        for cell in cells:
            cell.write(to_device(cell.value, device))


def on_device(array: Array, device: jax.Device) -> jax.Array:
    return array if is_on(array, device) else to_device(array, device)


def kept_on(array: Array, device: jax.Device) -> Array:
    """An array that never changes, as a program on `device` takes it. A copy is made once, and lasts as long as it."""
    if type(array) is not np.ndarray:
        if is_on(array, device):
            return array
    elif not backend.is_accelerator(device):
        return array
    if isinstance(array, (np.ndarray, np.generic)) and array.nbytes <= _MOST_BYTES_KEPT_BY_VALUE:
        return _small_on(array.tobytes(), array.dtype, array.shape, device)
    key = id(array), device
    if (entry := _copies.get(key)) is None:
        entry = _copies[key] = weakref.ref(array, functools.partial(_copies.pop, key)), to_device(array, device)
    return entry[1]


@functools.lru_cache(maxsize=4096)
def _small_on(data: bytes, dtype: np.dtype, shape: tuple[int, ...], device: jax.Device) -> jax.Array:
    """Eager code makes its Python numbers into new tensors at every step."""
    return to_device(np.frombuffer(data, dtype).reshape(shape), device)


def to_host(array: Array) -> np.ndarray:
    """`np.asarray`. For an array on an accelerator that is a wait, which also raises any check that failed."""
    if not is_on_accelerator(array):
        return np.asarray(array)
    with unread_checks.on_purpose():
        fetched = np.asarray(array)
    if is_new := _fetched.get(id(array)) is not array:
        _fetched[id(array)] = array
        counts["bytes_to_host"] += array.nbytes
        counts["waits"] += 1
    unread_checks.read_all(is_waiting_anyway=is_new)
    return fetched


if backend.may_accelerate:
    arrays.to_host.fill(to_host)
