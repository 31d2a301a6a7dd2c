"""Joins this process to the other workers through `jax.distributed`, and runs collectives among them."""

from __future__ import annotations

import functools
import os
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tfcompat._src.process import exit_and_fork
from tfcompat._src.runtime.devices import backend, transfers, unread_checks
from tfcompat._src.runtime.devices.kernels import collectives
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, ArrayModule

JOIN_SECONDS = 300
COLLECTIVE_SECONDS = 600.0
_LEAVE_SECONDS = 7 * 24 * 3600  # the chief may go on evaluating and saving long after the others are done
_AXIS = "workers"
_LOOPBACK = ("localhost:", "127.", "[::1]:")  # workers on one machine need no port that others can reach


def _packed(xp: ArrayModule, values: Sequence[Array]) -> list[Array]:
    kinds = dict.fromkeys(value.dtype for value in values)
    return [xp.concatenate([xp.ravel(value) for value in values if value.dtype == kind]) for kind in kinds]


def _unpacked(xp: ArrayModule, packs: Sequence[Array], like: Sequence[Array]) -> list[Array]:
    rest, results = {pack.dtype: pack for pack in packs}, []
    for value in like:
        part, rest[value.dtype] = xp.split(rest[value.dtype], [value.size])
        results.append(part.reshape(value.shape))
    return results


_packed_there, _unpacked_there = (jax.jit(functools.partial(each, jnp)) for each in (_packed, _unpacked))


class WorkerGroup:
    """Collectives over the default device of each process, which has the same place in each one's list."""

    def __init__(self, addresses: Sequence[str], index: int, timeout: float) -> None:
        self.addresses, self.index, self.timeout = list(addresses), index, timeout
        self.failure: errors.OpError | None = None
        self._device = backend.default_device()
        self._xp = jnp if backend.is_accelerator(self._device) else np
        own = [jax.local_devices(process, self._device.platform) for process in range(len(addresses))]
        mesh = Mesh([devices[own[index].index(self._device)] for devices in own], (_AXIS,))
        self._sharding = NamedSharding(mesh, PartitionSpec(_AXIS))
        self._lock = threading.Lock()

        def compiled(collective: Callable[..., jax.Array]) -> Callable[..., list[jax.Array]]:
            specs: dict[str, Any] = {"in_specs": PartitionSpec(_AXIS), "out_specs": PartitionSpec()}
            return jax.jit(jax.shard_map(lambda parts: collective(parts, _AXIS), mesh=mesh, check_vma=False, **specs))

        self._sum, self._gather = compiled(jax.lax.psum), compiled(jax.lax.all_gather)

    def sums(self, values: Sequence[Array]) -> list[Array]:
        """Each value's sum over the workers. Values of one dtype travel together."""
        if self._xp is np:
            values = list(map(np.asarray, values))
            return _unpacked(np, self._run(self._sum, _packed(np, values)), values)
        with jax.enable_x64(True):
            values = [transfers.kept_on(value, self._device) for value in values]
            return _unpacked_there(self._run(self._sum, _packed_there(values)), values)

    def joined(self, value: Array, axis: int) -> Array:
        with jax.enable_x64(True):
            return self._xp.concatenate(self._everyones(value), axis)

    def first(self, value: Array) -> Array:
        with jax.enable_x64(True):
            return self._everyones(value)[0]

    def _everyones(self, value: Array) -> list[Array]:
        """Each worker's value. They have one rank and dtype, and may differ in size."""
        if value.dtype == object:
            raise errors.UnimplementedError(None, None, "Strings cannot be sent between workers.")
        shapes = transfers.to_host(self._run(self._gather, [np.array([value.size, *value.shape], np.int64)])[0])
        flat = (np.asarray(value) if self._xp is np else transfers.kept_on(value, self._device)).ravel()
        padding = int(max(shapes[:, 0].max(), 1)) - value.size
        (rows,) = self._run(self._gather, [self._xp.pad(flat, (0, padding))])
        return [rows[worker, :size].reshape(shape) for worker, (size, *shape) in enumerate(shapes.tolist())]

    def _run(self, collective: Callable[..., list[jax.Array]], vectors: list[Array]) -> list[Array]:
        # XLA cannot be interrupted while it waits for a peer, so another thread does the waiting.
        outcome: queue.SimpleQueue[list[Array] | Exception] = queue.SimpleQueue()
        counts["waits"] += self._xp is jnp
        unread_checks.read_all(is_waiting_anyway=True)  # the others must not get what a failed op let through

        def exchange() -> None:
            try:
                with jax.enable_x64(True):
                    results = jax.block_until_ready(collective([self._spread(vector) for vector in vectors]))
                    own = [result.addressable_data(0) for result in results]
                    outcome.put(own if self._xp is jnp else list(map(np.array, own)))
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

    def _spread(self, vector: Array) -> jax.Array:
        shape = (len(self.addresses) * len(vector),)
        return jax.make_array_from_single_device_arrays(
            shape, self._sharding, [transfers.on_device(vector, self._device)]
        )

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
    backend.default_device()  # starts JAX with the devices that were asked for
    if (jax.process_count(), jax.process_index()) != (len(addresses), index):
        raise RuntimeError(
            f"TF_CONFIG makes this worker {index} of {len(addresses)}, but jax.distributed has it as "
            f"{jax.process_index()} of {jax.process_count()}."
        )
    collectives.group = group = WorkerGroup(addresses, index, timeout or COLLECTIVE_SECONDS)
    exit_and_fork.at_exit(group.leave_if_broken)
