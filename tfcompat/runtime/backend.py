"""Starts JAX's backend, once and as late as possible, and holds the settings that programs are compiled under."""

import contextlib
import functools
import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

_CACHE_LIMIT_BYTES = 2**30

tensor_float_32 = True
cpu_count = 0  # logical CPU devices, if the program asked for some


def _configure_cache() -> None:
    if jax.config.jax_compilation_cache_dir is not None:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tfcompat")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _trim(folder)
    except OSError:
        return  # a read-only home only costs compile time
    if not os.access(folder, os.W_OK):
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def _trim(folder: Path) -> None:
    """Deletes the oldest programs of a cache that is over its limit, down to half of it."""
    entries = [(entry.stat(), entry.path) for entry in os.scandir(folder) if entry.is_file()]
    total = sum(status.st_size for status, _ in entries)
    if total <= _CACHE_LIMIT_BYTES:
        return
    for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime):
        Path(path).unlink(missing_ok=True)
        total -= status.st_size
        if total <= _CACHE_LIMIT_BYTES // 2:
            return


def set_cpu_count(count: int) -> None:
    global cpu_count
    if count != cpu_count and count > max(jax.config.jax_num_cpu_devices, 1):
        try:
            jax.config.update("jax_num_cpu_devices", count)
        except RuntimeError:
            if len(jax.local_devices(backend="cpu")) < count:
                raise RuntimeError("Virtual devices cannot be modified after being initialized") from None
    cpu_count = count


@functools.cache
def default_device() -> Any:
    _configure_cache()
    return jax.local_devices()[0]


@functools.cache
def accelerators() -> list[Any]:
    """JAX reaches accelerators through plug-ins, so without one there is no need to start it to ask."""
    if not (importlib.util.find_spec("jax_plugins") or importlib.util.find_spec("libtpu")):
        return []
    return jax.local_devices() if default_device().platform != "cpu" else []


def has_accelerator() -> bool:
    return bool(accelerators())


def to_device(array: Any) -> Any:
    """A device array with a buffer of its own. Call it with 64-bit types on."""
    return jax.device_put(array, may_alias=False)


@contextlib.contextmanager
def kernel_settings() -> Iterator[None]:
    """What kernels are traced under, whatever the user's own JAX code has chosen."""
    with (
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.default_matmul_precision("default" if tensor_float_32 else "highest"),
    ):
        yield
