"""Starts JAX's backend, once and as late as possible, and holds the settings that programs are compiled under."""

import contextlib
import functools
from collections.abc import Iterator

import jax

from tfcompat._src.process import accelerators as machine
from tfcompat._src.process import compile_cache, jax_settings, xla_options
from tfcompat._src.types.device_spec import DeviceSpecV2

_POSING = machine.posing_count()
may_accelerate = bool(_POSING) or machine.has_plugin()  # if not, nothing need ask where a value is

tensor_float_32 = True
cpu_count = 0  # logical CPU devices, if the program asked for some
several_devices = False  # whether a program's inputs may be on another device than it runs on
visible: list[int] | None = None  # which of JAX's accelerators the program has chosen to use


def set_cpu_count(count: int) -> None:
    global cpu_count, several_devices
    if count != cpu_count:
        jax_settings.provide_cpu_devices(max(count, 1) + _POSING)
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
    """Starts JAX, if there can be any. This is the one place that knows of CPU devices that pose as GPUs."""
    if not may_accelerate:
        return []
    compile_cache.configure()
    if _POSING:
        jax_settings.provide_cpu_devices(max(cpu_count, 1) + _POSING)
        return jax.local_devices(backend="cpu")[-_POSING:]
    return [device for device in jax.local_devices() if device.platform != "cpu"]


@functools.cache
def is_accelerator(device: jax.Device) -> bool:
    return device.platform != "cpu" or device in all_accelerators()


def kind_of(device: jax.Device) -> str:
    """TensorFlow's word for it: "CPU", "GPU" or "TPU"."""
    return "GPU" if device.platform == "cpu" and is_accelerator(device) else device.platform.upper()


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
        found = [device for device in accelerators() if kind_of(device) == spec.device_type]
    index = spec.device_index or 0
    return found[index] if 0 <= index < len(found) else None


def name_of(device: jax.Device) -> str:
    peers = accelerators() if is_accelerator(device) else jax.local_devices(backend="cpu")
    return f"/job:localhost/replica:0/task:0/device:{kind_of(device)}:{peers.index(device)}"


def has_accelerator() -> bool:
    return bool(accelerators())


@contextlib.contextmanager
def kernel_settings() -> Iterator[None]:
    """What kernels are traced under, whatever the user's own JAX code has chosen."""
    with (
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.default_matmul_precision("default" if tensor_float_32 else "highest"),
    ):
        yield
