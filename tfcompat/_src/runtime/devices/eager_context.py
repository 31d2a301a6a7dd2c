"""The `context()` object of TensorFlow's eager module, as a view of this thread's state."""

import contextlib

from tfcompat._src.graph import context as thread
from tfcompat._src.graph import scopes
from tfcompat._src.protos import messages
from tfcompat._src.runtime.devices import config
from tfcompat._src.runtime.devices.devices import session_devices
from tfcompat._src.types import checks
from tfcompat._src.types.cell import eager_store
from tfcompat._src.types.device_spec import DeviceSpecV2

GRAPH_MODE, EAGER_MODE = 0, 1


class Context:
    @property
    def _handle(self) -> "Context":
        return self

    @property
    def device_name(self) -> str:
        return thread.state.device

    @property
    def device_spec(self) -> DeviceSpecV2:
        return DeviceSpecV2.from_string(thread.state.device)

    @property
    def scope_name(self) -> str:
        return thread.state.name_scope

    def executing_eagerly(self) -> bool:
        return thread.executing_eagerly()

    def device(self, name: str | None) -> contextlib.AbstractContextManager[object]:
        return scopes.device(name)

    def ensure_initialized(self) -> None:
        """Eager execution needs no set-up: JAX's backend starts when the first program is compiled."""

    def devices(self) -> list[str]:
        return [device.name for device in session_devices(None)]

    def num_gpus(self) -> int:
        return sum(":GPU:" in name for name in self.devices())

    def clear_kernel_cache(self) -> None:
        eager_store.restart_op_states()


SYNC, ASYNC = 0, 1
_context = Context()
ensure_initialized, num_gpus, list_devices = _context.ensure_initialized, _context.num_gpus, _context.devices


def context() -> Context:
    return _context


def reset_context() -> None:
    """Forgets eager execution's random streams and scopes. The devices stay, because XLA's cannot change."""
    _context.clear_kernel_cache()
    thread.state.device = thread.state.name_scope = ""


def execution_mode(mode: int | None) -> contextlib.AbstractContextManager[None]:
    """Both modes give the same results, and XLA decides by itself what runs ahead."""
    if mode not in (None, SYNC, ASYNC):
        raise ValueError(f"Execution mode should be None/SYNC/ASYNC. Got {mode}")
    return contextlib.nullcontext()


def async_wait() -> None:
    """Raises any check that has failed on an accelerator. A value is waited for when it is read."""
    checks.raise_unread.call()


def sync_devices() -> None:
    """Waits until the devices have finished all that was started, so that a clock can be read. Only eagerly."""
    import jax

    if not thread.executing_eagerly():
        raise RuntimeError("sync_devices() must only be called in Eager mode, outside tf.functions")
    for array in jax.live_arrays():
        with contextlib.suppress(RuntimeError):  # another thread has donated it since
            array.block_until_ready()


def get_device_name() -> str:
    """The device of the innermost `tf.device` block in eager execution, or the empty string."""
    return thread.state.device


def get_config() -> messages.ConfigProto:
    """The settings of `tf.config`, as a Session takes them."""
    return messages.ConfigProto(
        allow_soft_placement=config.get_soft_device_placement(),
        intra_op_parallelism_threads=config.get_intra_op_parallelism_threads(),
        inter_op_parallelism_threads=config.get_inter_op_parallelism_threads(),
    )


def pluggable_devices() -> list[bytes]:
    """None: TensorFlow's device plug-ins are not loaded."""
    return []


def get_enclosing_xla_context() -> None:
    """None: what XLA compiles is decided after a graph is built, so no op is made inside such a context."""
