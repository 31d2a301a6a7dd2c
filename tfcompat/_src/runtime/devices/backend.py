"""Starts JAX's backend, once and as late as possible, and holds the settings that programs are compiled under."""

import contextlib
import functools
import importlib.util
from collections.abc import Iterator

import jax

from tfcompat._src.process import compile_cache, jax_settings, xla_options
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.device_spec import DeviceSpecV2

tensor_float_32 = True
cpu_count = 0  # logical CPU devices, if the program asked for some
several_devices = False  # whether a program's inputs may be on another device than it runs on
visible: list[int] | None = None  # which of JAX's accelerators the program has chosen to use


def set_cpu_count(count: int) -> None:
    global cpu_count, several_devices
    if count != cpu_count:
        jax_settings.provide_cpu_devices(count)
    cpu_count, several_devices = count, several_devices or count > 1
    device_named.cache_clear()


@functools.cache
def default_device() -> jax.Device:
    global several_devices
    compile_cache.configure()
    several_devices |= has_accelerator()
    return accelerators()[0] if has_accelerator() else jax.local_devices(backend="cpu")[0]


def compiler_options() -> dict[str, bool | int | str]:
    return xla_options.for_platform(default_device().platform)


@functools.cache
def all_accelerators() -> list[jax.Device]:
    """JAX reaches accelerators through plug-ins, so without one there is no need to start it to ask."""
    if not (importlib.util.find_spec("jax_plugins") or importlib.util.find_spec("libtpu")):
        return []
    compile_cache.configure()
    return [device for device in jax.local_devices() if device.platform != "cpu"]


def accelerators() -> list[jax.Device]:
    return all_accelerators() if visible is None else [all_accelerators()[index] for index in visible]


@functools.lru_cache(maxsize=256)
def device_named(name: str) -> jax.Device | None:
    """The XLA device that a name stands for. None if it names none, or one that is absent: placement is soft."""
    spec = DeviceSpecV2.from_string(name)
    if spec.device_type == "CPU":
        default_device()
        found = jax.local_devices(backend="cpu")[: cpu_count or 1]
    else:
        found = [device for device in accelerators() if device.platform.upper() == spec.device_type]
    index = spec.device_index or 0
    return found[index] if 0 <= index < len(found) else None


def name_of(device: jax.Device) -> str:
    peers = jax.local_devices(backend="cpu") if device.platform == "cpu" else accelerators()
    return f"/job:localhost/replica:0/task:0/device:{device.platform.upper()}:{peers.index(device)}"


def has_accelerator() -> bool:
    return bool(accelerators())


def to_device(array: Array, device: jax.Device | None = None) -> jax.Array:
    """A device array with a buffer of its own. Call it with 64-bit types on."""
    return jax.device_put(array, device, may_alias=False)


def is_on(array: Array, device: jax.Device) -> bool:
    return isinstance(array, jax.Array) and array.device == device


def on_device(array: Array, device: jax.Device) -> jax.Array:
    return array if is_on(array, device) else to_device(array, device)


@contextlib.contextmanager
def kernel_settings() -> Iterator[None]:
    """What kernels are traced under, whatever the user's own JAX code has chosen."""
    with (
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.default_matmul_precision("default" if tensor_float_32 else "highest"),
    ):
        yield
