"""`tf.profiler.experimental`, on JAX's profiler, whose traces TensorBoard's profile plugin shows."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax

from tfcompat.core import errors
from tfcompat.runtime import backend

_running = False


class ProfilerOptions(NamedTuple):
    host_tracer_level: int = 2
    python_tracer_level: int = 0
    device_tracer_level: int = 1


def start(logdir: Any, options: ProfilerOptions | None = None) -> None:
    global _running
    if _running:
        raise errors.AlreadyExistsError(None, None, "Another profiler is running.")
    levels, settings = options or ProfilerOptions(), jax.profiler.ProfileOptions()
    settings.host_tracer_level, settings.python_tracer_level = levels.host_tracer_level, levels.python_tracer_level
    backend.default_device()  # starts JAX with the devices that were asked for
    jax.profiler.start_trace(os.fspath(logdir), profiler_options=settings)
    _running = True


def stop() -> None:
    global _running
    if not _running:
        raise errors.UnavailableError(None, None, "Cannot export profiling results. No profiler is running.")
    _running = False
    jax.profiler.stop_trace()


@contextlib.contextmanager
def Profile(logdir: Any, options: ProfilerOptions | None = None) -> Iterator[None]:
    start(logdir, options)
    try:
        yield
    finally:
        stop()


def Trace(name: str, **kwargs: Any) -> Any:
    """Marks a block in the trace."""
    return jax.profiler.TraceAnnotation(name, **kwargs)
