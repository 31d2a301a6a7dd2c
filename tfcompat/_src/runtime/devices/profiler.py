"""`tf.profiler.experimental`, on JAX's profiler, whose traces TensorBoard's profile plugin shows."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import jax

from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types import errors

_staged: tuple[str, str] | None = None  # where JAX will write the running trace, and where it belongs


class ProfilerOptions(NamedTuple):
    """How much a profile records of native and of Python code. `device_tracer_level` has no effect."""

    host_tracer_level: int = 2
    python_tracer_level: int = 0
    device_tracer_level: int = 1


def start(logdir: str | os.PathLike[str], options: ProfilerOptions | None = None) -> None:
    """Starts JAX's profiler, whose trace names XLA programs, not ops. `stop` writes it under `logdir`. Only one can
    run at a time.
    """
    global _staged
    if _staged is not None:
        raise errors.AlreadyExistsError(None, None, "Another profiler is running.")
    levels, settings = options or ProfilerOptions(), jax.profiler.ProfileOptions()
    settings.host_tracer_level, settings.python_tracer_level = levels.host_tracer_level, levels.python_tracer_level
    backend.default_device()  # starts JAX with the devices that were asked for
    folder = tempfile.mkdtemp(prefix="tfcompat-profile-")
    jax.profiler.start_trace(folder, profiler_options=settings)
    _staged = folder, paths.canonical(paths.located(logdir))


def stop(save: bool = True) -> None:
    """Ends the profile, and writes it unless `save` is false. An UnavailableError if none is running."""
    global _staged
    if _staged is None:
        raise errors.UnavailableError(None, None, "Cannot export profiling results. No profiler is running.")
    (folder, logdir), _staged = _staged, None
    jax.profiler.stop_trace()
    if save:
        for parent, _, names in os.walk(os.path.join(folder, "plugins")):
            gfile.makedirs(target := os.path.join(logdir, os.path.relpath(parent, folder)))
            for name in names:
                gfile.copy(os.path.join(parent, name), os.path.join(target, name), overwrite=True)
    shutil.rmtree(folder)


@contextlib.contextmanager
def Profile(logdir: str | os.PathLike[str], options: ProfilerOptions | None = None) -> Iterator[None]:
    """Profiles a `with` block, as `start` and `stop` do."""
    start(logdir, options)
    try:
        yield
    finally:
        stop()


def Trace(name: str, **kwargs: object) -> contextlib.AbstractContextManager[object]:
    """Marks a block in the trace."""
    return jax.profiler.TraceAnnotation(name, **kwargs)
