"""Starts JAX's backend, once and as late as possible, and holds the settings that programs are compiled under."""

import contextlib
import functools
import os
import warnings
from collections.abc import Iterator

import jax

from tfcompat._src.graph.context import state
from tfcompat._src.process import accelerators as machine
from tfcompat._src.process import compile_cache, jax_settings, xla_options
from tfcompat._src.types.device_spec import DeviceSpecV2

TASK = "/job:localhost/replica:0/task:0"
Chosen = tuple[int, ...] | None  # positions in `all_accelerators`; None stands for the process's `visible` ones

_POSING = machine.posing_count()
may_accelerate = machine.may_have_any()  # if not, nothing need ask where a value is

tensor_float_32 = True
deterministic = os.environ.get("TF_DETERMINISTIC_OPS", "").lower() in ("1", "true")
cpu_count = 0  # logical CPU devices, if the program asked for some
several_devices = False  # whether a program's inputs may be on another device than it runs on
visible: Chosen = None  # which of JAX's accelerators the program has chosen to use

if may_accelerate:
    jax_settings.include_cpu()
if machine.has_cuda_plugin():
    machine.grow_memory_on_demand()


def set_cpu_count(count: int) -> None:
    global cpu_count, several_devices
    if count != cpu_count:
        jax_settings.provide_cpu_devices(max(count, 1) + _POSING)
    cpu_count, several_devices = count, several_devices or count > 1
    _device_named.cache_clear()


def set_visible(chosen: tuple[int, ...]) -> None:
    global visible
    visible = chosen
    _device_named.cache_clear()


@functools.cache
def all_accelerators() -> list[jax.Device]:
    """Starts JAX, if there can be any."""
    if not may_accelerate:
        return []
    compile_cache.configure()
    if _POSING:
        jax_settings.provide_cpu_devices(max(cpu_count, 1) + _POSING)
        posing = jax.local_devices(backend="cpu")[-_POSING:]
        jax_settings.make_default(posing[0])
        return posing
    found = [device for device in jax.local_devices() if device.platform != "cpu"]
    if not found and machine.has_nvidia_card() and machine.card_sizes():
        warnings.warn("JAX cannot use this machine's GPU, so tfcompat runs on the CPU.", RuntimeWarning, stacklevel=1)
    return found


def has_started() -> bool:
    return bool(all_accelerators.cache_info().currsize)


def physical_kinds() -> list[str]:
    """The kind of each accelerator. Asking for NVIDIA's does not start JAX, so they can still be configured."""
    if _POSING:
        return ["GPU"] * _POSING
    if not may_accelerate:
        return []
    if not has_started() and machine.has_cuda_plugin():
        return ["GPU"] * len(machine.card_sizes() if machine.has_nvidia_card() else ())
    return [kind_of(device) for device in all_accelerators()]


def positions(chosen: Chosen = None) -> tuple[int, ...]:
    """Which of the physical accelerators are in use."""
    count, chosen = len(physical_kinds()), visible if chosen is None else chosen
    return tuple(range(count)) if chosen is None else tuple(position for position in chosen if position < count)


def accelerators(chosen: Chosen = None) -> list[jax.Device]:
    found = all_accelerators()
    return [found[position] for position in positions(chosen)]


@functools.cache
def is_accelerator(device: jax.Device) -> bool:
    return device.platform != "cpu" or device in all_accelerators()


def kind_of(device: jax.Device) -> str:
    """TensorFlow's word for it: "CPU", "GPU" or "TPU"."""
    return "GPU" if device.platform == "cpu" and is_accelerator(device) else device.platform.upper()


def _chosen() -> Chosen:
    """A Session may see other accelerators than its process, and an input pipeline sees none."""
    return () if state.in_pipeline else state.store.accelerators


def default_device() -> jax.Device:
    """Where work runs that names no device."""
    return _device_named("", _chosen())[1]


def current_device() -> jax.Device:
    """The device of the open `tf.device` block, or else the default one."""
    return _device_named(state.device, _chosen())[1]


def device_named(name: str) -> jax.Device | None:
    """The XLA device that a name stands for. None if it names none, or one that is absent: placement is soft."""
    return _device_named(name, _chosen())[0]


def home_named(name: str) -> jax.Device:
    """Where a variable lives that was made under this name. That holds inside an input pipeline too."""
    return _device_named(name, state.store.accelerators)[1]


@functools.lru_cache(maxsize=256)
def _device_named(name: str, chosen: Chosen) -> tuple[jax.Device | None, jax.Device]:
    """The device of that name if there is one, and the one that its work goes to."""
    compile_cache.configure()
    spec, usable = DeviceSpecV2.from_string(name), accelerators(chosen)
    cpus = jax.local_devices(backend="cpu")[: cpu_count or 1]
    found = [device for device in (*cpus, *usable) if kind_of(device) == spec.device_type]
    index = spec.device_index or 0
    named = found[index] if 0 <= index < len(found) else None
    return named, named or (*usable, *cpus)[0]


def name_of(device: jax.Device) -> str:
    if not is_accelerator(device):
        peers = jax.local_devices(backend="cpu")
    elif device not in (peers := accelerators(_chosen())):  # the user's own JAX code may use a hidden one
        peers = all_accelerators()
    return f"{TASK}/device:{kind_of(device)}:{peers.index(device)}"


def compiler_options(on_one_core: bool = False, convolves: bool = False) -> dict[str, bool | int | str]:
    return xla_options.for_platform(current_device().platform, deterministic, on_one_core, convolves)


@contextlib.contextmanager
def kernel_settings() -> Iterator[None]:
    """What kernels are traced under, whatever the user's own JAX code has chosen."""
    with (
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.default_matmul_precision("highest" if may_accelerate else "default"),  # a CPU has only one
    ):
        yield


def product_precision() -> contextlib.AbstractContextManager[object]:
    """For the ops that may use TensorFloat-32, which is JAX's default on a GPU."""
    return jax.default_matmul_precision("default") if tensor_float_32 and may_accelerate else contextlib.nullcontext()
