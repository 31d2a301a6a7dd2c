"""Joins this process to the other workers through `jax.distributed`, and runs collectives among them."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tfcompat._src.process import exit_and_fork
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.devices.kernels import collectives
from tfcompat._src.types import errors

JOIN_SECONDS = 300
COLLECTIVE_SECONDS = 600.0
_LEAVE_SECONDS = 7 * 24 * 3600  # the chief may go on evaluating and saving long after the others are done
_AXIS = "workers"
_LOOPBACK = ("localhost:", "127.", "[::1]:")  # workers on one machine need no port that others can reach


class WorkerGroup:
    """Collectives over the first device of each process."""

    def __init__(self, addresses: Sequence[str], index: int, timeout: float) -> None:
        self.addresses, self.index, self.timeout = list(addresses), index, timeout
        self.failure: errors.OpError | None = None
        self._device = backend.default_device()
        firsts = {device.process_index: device for device in reversed(jax.devices())}
        mesh = Mesh([firsts[process] for process in sorted(firsts)], (_AXIS,))
        self._sharding = NamedSharding(mesh, PartitionSpec(_AXIS))
        self._lock = threading.Lock()

        def compiled(collective: Callable[..., jax.Array]) -> Callable[..., list[jax.Array]]:
            specs: dict[str, Any] = {"in_specs": PartitionSpec(_AXIS), "out_specs": PartitionSpec()}
            return jax.jit(jax.shard_map(lambda parts: collective(parts, _AXIS), mesh=mesh, check_vma=False, **specs))

        self._sum, self._gather = compiled(jax.lax.psum), compiled(jax.lax.all_gather)

    def sums(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each value's sum over the workers. Values of one dtype travel together."""
        kinds = list(dict.fromkeys(value.dtype for value in values))
        packs = [np.concatenate([value.ravel() for value in values if value.dtype == kind]) for kind in kinds]
        totals, results = dict(zip(kinds, self._run(self._sum, packs))), []
        for value in values:
            total, totals[value.dtype] = np.split(totals[value.dtype], [value.size])
            results.append(total.reshape(value.shape))
        return results

    def everyones(self, value: np.ndarray) -> list[np.ndarray]:
        """Each worker's value. They have one rank and dtype, and may differ in size."""
        if value.dtype == object:
            raise errors.UnimplementedError(None, None, "Strings cannot be sent between workers.")
        (shapes,) = self._run(self._gather, [np.array([value.size, *value.shape], np.int64)])
        padded = np.zeros(max(shapes[:, 0].max(), 1), value.dtype)
        padded[: value.size] = value.ravel()
        (rows,) = self._run(self._gather, [padded])
        return [row[:size].reshape(shape) for row, (size, *shape) in zip(rows, shapes)]

    def _run(self, collective: Callable[..., list[jax.Array]], vectors: list[np.ndarray]) -> list[np.ndarray]:
        # XLA cannot be interrupted while it waits for a peer, so another thread does the waiting.
        outcome: queue.SimpleQueue[list[np.ndarray] | Exception] = queue.SimpleQueue()

        def exchange() -> None:
            try:
                with jax.enable_x64(True):
                    results = collective([self._spread(vector) for vector in vectors])
                    outcome.put([np.array(result.addressable_data(0)) for result in results])
            except Exception as error:
                outcome.put(error)

        with self._lock:
            if self.failure is None:
                threading.Thread(target=exchange, daemon=True).start()
                try:
                    result = outcome.get(timeout=self.timeout)
                except queue.Empty:
                    self._fail(errors.DeadlineExceededError, f"The other workers did not answer in {self.timeout} s")
                else:
                    if not isinstance(result, Exception):
                        return result
                    self._fail(errors.UnavailableError, f"Another worker has stopped or cannot be reached ({result})")
        assert self.failure is not None
        raise self.failure

    def _spread(self, vector: np.ndarray) -> jax.Array:
        shape = (len(self.addresses) * len(vector),)
        return jax.make_array_from_single_device_arrays(shape, self._sharding, [jax.device_put(vector, self._device)])

    def leave_if_broken(self) -> None:
        """At exit JAX waits for every worker: in vain if one is gone, or is waiting for this one, which crashed."""
        if self.failure is not None or (hasattr(sys, "last_value") and not hasattr(sys, "ps1")):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(1)

    def _fail(self, kind: type[errors.OpError], cause: str) -> None:
        advice = f"This is worker {self.index} of {self.addresses}. Restart them all, and restore the last checkpoint."
        self.failure = kind(None, None, f"{cause}. {advice}")


def join(addresses: Sequence[str], index: int, timeout: float | None) -> None:
    """The first address is where the workers meet. A program that has called `jax.distributed` keeps its own."""
    group = collectives.group
    if isinstance(group, WorkerGroup):
        if (group.addresses, group.index) != (list(addresses), index):
            raise RuntimeError(f"This process is already worker {group.index} of {group.addresses}.")
        group.timeout = timeout or group.timeout
        return
    if not jax.distributed.is_initialized():
        try:
            jax.distributed.initialize(
                addresses[0],
                len(addresses),
                index,
                cluster_detection_method="deactivate",
                initialization_timeout=JOIN_SECONDS,
                shutdown_timeout_seconds=_LEAVE_SECONDS,
                coordinator_bind_address=addresses[0] if addresses[0].startswith(_LOOPBACK) else None,
            )
        except RuntimeError as error:
            raise RuntimeError(
                f"Could not join the workers {list(addresses)}. Make the MultiWorkerMirroredStrategy at the start "
                f"of the program, before any op runs. JAX says: {error}"
            ) from None
    if (jax.process_count(), jax.process_index()) != (len(addresses), index):
        raise RuntimeError(
            f"TF_CONFIG makes this worker {index} of {len(addresses)}, but jax.distributed has it as "
            f"{jax.process_index()} of {jax.process_count()}."
        )
    collectives.group = group = WorkerGroup(addresses, index, timeout or COLLECTIVE_SECONDS)
    exit_and_fork.at_exit(group.leave_if_broken)
