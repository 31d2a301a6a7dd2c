"""JAX's process-wide settings that tfcompat changes. Each yields to the user's own value."""

import os
import re
import sys
from types import ModuleType

from tfcompat._src.process.import_hooks import when_imported

_our_cpu_count = 0


def dispatch_inline_once_imported() -> None:
    """Handing a step to JAX's own thread and waiting for it takes longer than a small step does.

    JAX cannot say whether the user has chosen this setting. So it is made before they can, or else not at all.
    """
    if "jax" not in sys.modules and "JAX_CPU_ENABLE_ASYNC_DISPATCH" not in os.environ:
        when_imported("jax", _dispatch_inline)


def _dispatch_inline(jax: ModuleType) -> None:
    jax.config.update("jax_cpu_enable_async_dispatch", False)


def free_cores_after_blas() -> None:
    """After a product, OpenBLAS's threads spin for milliseconds on the cores that XLA needs. It reads this once."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # as a power of two, in cycles


def log_only_warnings(_jax: ModuleType) -> None:
    """A program that logs at INFO, as `tf.app.run` makes it, did not ask for JAX's search for backends."""
    import logging  # too slow for `import tfcompat`

    logger = logging.getLogger("jax")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.WARNING)


def include_cpu() -> None:
    """Input pipelines need JAX's CPU even if the user has named only an accelerator. The first platform stays first."""
    import jax

    if (platforms := jax.config.jax_platforms) and "cpu" not in platforms.split(","):
        jax.config.update("jax_platforms", f"{platforms},cpu")


def make_default(device: object) -> None:
    """A device that poses as a GPU becomes JAX's default one, as a real GPU is."""
    import jax

    if jax.config.jax_default_device is None:
        jax.config.update("jax_default_device", device)


def provide_cpu_devices(count: int) -> None:
    """Has JAX start with at least `count` CPU devices, or raises RuntimeError."""
    global _our_cpu_count
    import jax

    flags = re.findall(r"--xla_force_host_platform_device_count=(\d+)", os.environ.get("XLA_FLAGS", ""))
    configured = jax.config.jax_num_cpu_devices
    present = configured if configured > 0 else int(flags[-1]) if flags else 0
    if count <= max(present, 1):
        return
    if present != _our_cpu_count:
        raise RuntimeError(
            f"The program asks for {count} logical CPUs, but JAX is set to {present}. Raise or remove "
            "`jax_num_cpu_devices`, or `--xla_force_host_platform_device_count` in XLA_FLAGS."
        )
    try:
        jax.config.update("jax_num_cpu_devices", count)
        _our_cpu_count = count
    except RuntimeError:
        if len(jax.local_devices(backend="cpu")) < count:
            raise RuntimeError("Virtual devices cannot be modified after being initialized") from None
