"""Keeps the variables through a call that runs out of memory.

XLA takes over donated buffers before it allocates its scratch space, and a failure then destroys them.
"""

import contextlib
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from tfcompat._src.process import garbage_collector, heap
from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.runtime import deadlines
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute.notices import announced_if_slow
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import to_host
from tfcompat._src.types.cell import Cell

XLA_FAILURES = (jax.errors.JaxRuntimeError, ValueError, MemoryError)  # JAX's fast path raises the second

_LEAST_PROBED = 2**20
_MOST_COPIED_AT_FIRST = 2**28
_LEAST_NEED_FOR_COPIES = 2**24
_NEED_PER_COPIED_BYTE = 64


class CallGuard:
    """On a CPU, asks for a program's memory before XLA does.

    The variables also keep their old values through the first call, which is the likeliest to fail, and through
    every call whose scratch space dwarfs them, for what XLA's libraries allocate. On an accelerator, where that means
    fetching them, they do so only through a first call that needs much of the memory that is left.
    """

    def __init__(self, device_count: int = 1) -> None:
        self.is_needed = True
        self._device_count = device_count
        self._need: int | None = None
        self._device = backend.current_device()
        self._copies_now = self._copies_always = False

    def _measure(self, function: jax.stages.Wrapped, arguments: Sequence[object], changed: Sequence[Cell]) -> int:
        """JAX keeps this compile for the call."""
        with deadlines.paused(), announced_if_slow("compiling"), garbage_collector.paused():
            sizes = function.lower(*arguments).compile().memory_analysis() if hasattr(function, "lower") else None
        need = sizes.temp_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes if sizes else 0
        if backend.is_accelerator(self._device):
            usage = self._device.memory_stats() or {}
            self._copies_now = "bytes_limit" in usage and 2 * need > usage["bytes_limit"] - usage["bytes_in_use"]
            return 0
        need *= self._device_count
        held = sum(cell.value.nbytes for cell in changed if cell.value is not None)
        self._copies_always = held > 0 and need >= max(_LEAST_NEED_FOR_COPIES, _NEED_PER_COPIED_BYTE * held)
        self._copies_now = self._copies_always or held <= _MOST_COPIED_AT_FIRST
        return need

    @contextlib.contextmanager
    def around(
        self, function: jax.stages.Wrapped, arguments: Sequence[object], changed: Sequence[Cell]
    ) -> Iterator[None]:
        """The block calls `function` and stores the results in `changed`, which the caller has claimed."""
        if self._need is None:
            self._need = self._measure(function, arguments, changed)
        with heap.keeping(self._need):
            np.empty(self._need, np.uint8)  # touches no page
            with _undone_on_failure(changed) if self._copies_now else contextlib.nullcontext():
                yield
            if changed and self._need >= _LEAST_NEED_FOR_COPIES:
                jax.block_until_ready(changed[0].value)  # replicas allocate on threads of their own
        self._copies_now, self.is_needed = self._copies_always, self._need >= _LEAST_PROBED


@contextlib.contextmanager
def _undone_on_failure(cells: Sequence[Cell]) -> Iterator[None]:
    # On a CPU these are views, and XLA copies a buffer that has one instead of taking it.
    before = [None if cell.value is None else to_host.call(cell.value) for cell in cells]
    with signals_deferred():
        try:
            yield
            jax.block_until_ready([cell.value for cell in cells])  # a failure may show only in the results
        except Exception:
            for cell, value in zip(cells, before):
                cell.value, cell.shared = value, True
            raise


def as_op_error(error: Exception) -> Exception:
    """TensorFlow's exception for one of `XLA_FAILURES`."""
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
        return errors.ResourceExhaustedError(None, None, f"OOM when allocating memory for this computation: {error}")
    if not isinstance(error, jax.errors.JaxRuntimeError):
        return error
    fault = errors.InternalError(None, None, f"XLA could not run this computation: {error}")
    fault.is_our_fault = True
    return fault
