"""Saves a checkpoint and stops every worker at the same step, when one of them is told that it will be ended."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tfcompat._src.distribute.cluster import ClusterResolver, workers_of
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.process import signals
from tfcompat._src.runtime.devices.kernels import collectives
from tfcompat._src.saving.checkpoint.checkpoint import Checkpoint
from tfcompat._src.saving.checkpoint.manager import CheckpointManager
from tfcompat._src.util import logs
from tfcompat._src.variables.resource import ResourceVariable

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path

Result = TypeVar("Result")
_RUNS = "checkpointed_runs"  # the count of steps in a checkpoint, under TensorFlow's name
_RESTART_STATUS = 42
_POLL_SECONDS = 1.0
_SPARE_STEPS = 6  # of the grace period, besides the time of a save


@dataclasses.dataclass(eq=False)
class TerminationConfig:
    """How a `PreemptionCheckpointHandler` learns of the end, saves and exits.

    Args:
      termination_watcher_fn: asked every second whether the end is near. Without it, SIGTERM says so.
      exit_fn: ends the program; by default with status 42.
      grace_period: the seconds from the notice to the end. If there are any, training goes on after the first
        checkpoint, and another is written shortly before they are over.
      save_fn: saves, in place of the checkpoint manager.
    """

    termination_watcher_fn: Callable[[], bool] | None = None
    exit_fn: Callable[[], object] | None = None
    grace_period: float | None = None
    save_fn: Callable[..., object] | None = None


class _Notice:
    """When this process was told that it will be ended."""

    time: float | None = None

    def receive(self) -> None:
        self.time = self.time or time.monotonic()

    def poll(self, is_ending: Callable[[], bool], stop: threading.Event) -> None:
        while not is_ending():
            if stop.wait(_POLL_SECONDS):
                return
        self.receive()


class PreemptionCheckpointHandler:
    """Restores the last checkpoint, and writes one before the next step once any worker is about to be ended.

    Every worker must pass each step through `run`, or call `save_checkpoint_if_preempted` after it. The notice is
    SIGTERM, or what `termination_config` says: no cloud's metadata server is asked.
    """

    def __init__(
        self,
        cluster_resolver: ClusterResolver | None,
        checkpoint_or_checkpoint_manager: Checkpoint | CheckpointManager,
        checkpoint_dir: Path | None = None,
        termination_config: TerminationConfig | None = None,
    ) -> None:
        addresses, index = workers_of(cluster_resolver) if cluster_resolver else ([], 0)
        self._group = collectives.group if len(addresses) > 1 else None
        if len(addresses) > 1 and self._group is None:
            raise RuntimeError("Make the MultiWorkerMirroredStrategy before the PreemptionCheckpointHandler.")
        self._config, self._own_folder = termination_config or TerminationConfig(), None
        if isinstance(given := checkpoint_or_checkpoint_manager, CheckpointManager):
            self._writer = reader = given
        elif not checkpoint_dir:
            raise ValueError("When a checkpoint is passed, a `checkpoint_dir` must be passed as well.")
        else:
            self._writer = reader = CheckpointManager(given, checkpoint_dir, max_to_keep=1)
            if index:  # every worker takes part in a save, but only the chief's files count
                self._own_folder = os.path.join(paths.as_text(checkpoint_dir), f"workertemp_{index}")
                self._writer = CheckpointManager(given, self._own_folder, max_to_keep=1)
        if not hasattr(reader.checkpoint, _RUNS):
            setattr(reader.checkpoint, _RUNS, ResourceVariable(np.int64(0), trainable=False, name=_RUNS))
        self._stored_runs = getattr(reader.checkpoint, _RUNS)
        reader.restore_or_initialize()
        self._runs, self._step_seconds = int(self._stored_runs), 0.0
        self._save_seconds: float | None = None  # of the save that followed the notice
        self._last_check, self._notice = time.monotonic(), _Notice()
        if self._config.termination_watcher_fn is None:
            signals.on_termination(self._notice.receive)
        else:
            stop = threading.Event()
            weakref.finalize(self, stop.set)
            watched = self._config.termination_watcher_fn, stop
            threading.Thread(target=self._notice.poll, args=watched, daemon=True).start()

    @property
    def total_run_calls(self) -> int:
        """The number of steps so far, with those before the restored checkpoint."""
        return self._runs

    def run(self, distributed_train_function: Callable[..., Result], *args: object, **kwargs: object) -> Result:
        """Calls the function for one step. If the end is near, it first saves, and then exits."""
        self._save_if_due()
        result = distributed_train_function(*args, **kwargs)
        self._runs += 1
        return result

    def save_checkpoint_if_preempted(self, *args: object, **kwargs: object) -> None:
        """Counts one step. If the end is near, it saves with these arguments, and then exits."""
        self._save_if_due(*args, **kwargs)
        self._runs += 1

    @contextlib.contextmanager
    def watch_preemption_scope(self) -> Iterator[None]:
        """A block for steps. An error in it needs no passing on: the other workers notice at their next exchange."""
        yield

    def _is_due(self) -> bool:
        now = time.monotonic()
        self._step_seconds, self._last_check = now - self._last_check, now
        is_due = self._notice.time is not None
        if self._notice.time is not None and self._save_seconds is not None:
            needed = _SPARE_STEPS * self._step_seconds + 2 * self._save_seconds
            is_due = now + needed >= self._notice.time + (self._config.grace_period or 0)
        return bool(self._group.sums([np.array(is_due, np.int32)])[0]) if self._group else is_due

    def _save_if_due(self, *args: Any, **kwargs: Any) -> None:
        if not self._is_due():
            return
        is_last = self._save_seconds is not None or (self._config.grace_period or 0) <= 0
        self._stored_runs.assign(self._runs)
        if self._config.save_fn:
            self._config.save_fn(*args, **kwargs)
        else:
            kwargs.setdefault("check_interval", False)
            self._writer.save(*args, **kwargs)
        self._writer.sync()
        self._save_seconds, self._last_check = time.monotonic() - self._last_check, time.monotonic()
        logs.info("This program is about to be ended: it has saved a checkpoint after %d steps.", self._runs)
        if is_last:
            if self._own_folder and gfile.isdir(self._own_folder):
                gfile.rmtree(self._own_folder)
            self._notice.time = self._save_seconds = None
            (self._config.exit_fn or (lambda: sys.exit(_RESTART_STATUS)))()
