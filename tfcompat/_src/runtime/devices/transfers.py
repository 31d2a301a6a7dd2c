"""Moves arrays between the host and devices, and counts what goes to or from an accelerator."""

import weakref

import jax
import numpy as np

from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import arrays
from tfcompat._src.types.arrays import Array

_fetched: weakref.WeakValueDictionary[int, jax.Array] = weakref.WeakValueDictionary()  # JAX keeps their host copies


def is_on_accelerator(value: object) -> bool:
    if type(value) is np.ndarray or not isinstance(value, jax.Array) or isinstance(value, jax.core.Tracer):
        return False
    return any(map(backend.is_accelerator, value.sharding.device_set))


def is_on(array: Array, device: jax.Device) -> bool:
    return isinstance(array, jax.Array) and array.device == device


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


def on_device(array: Array, device: jax.Device) -> jax.Array:
    return array if is_on(array, device) else to_device(array, device)


def to_host(array: Array) -> np.ndarray:
    """`np.asarray`. For an array on an accelerator that is a wait, until the work that makes it is done."""
    if not is_on_accelerator(array):
        return np.asarray(array)
    if _fetched.get(id(array)) is not array:
        _fetched[id(array)] = array
        counts["bytes_to_host"] += array.nbytes
        counts["waits"] += 1
    return np.asarray(jax.device_get(array))


if backend.may_accelerate:
    arrays.to_host.fill(to_host)
