"""`tf.train.CheckpointManager`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints, write_threads
from tfcompat._src.formats.files import paths, staging
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.saving.checkpoint.status import get_session
from tfcompat._src.saving.saver import checkpoint_state
from tfcompat._src.util import logs

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.protos import messages
    from tfcompat._src.saving.checkpoint.checkpoint import Checkpoint, CheckpointV1
    from tfcompat._src.saving.checkpoint.options import CheckpointOptions
    from tfcompat._src.variables.variable import Variable


def _integer(value: Any) -> int:
    return int(get_session().run(value) if hasattr(value, "graph") and not executing_eagerly() else value)


class CheckpointManager:
    """Numbers the checkpoints in a folder and deletes old ones, carrying on from the folder's state file.

    `max_to_keep=None` keeps them all. An old one goes only once the new one is on the disk.

    >>> manager = tf.train.CheckpointManager(tf.train.Checkpoint(step=tf.Variable(0)), "run", max_to_keep=1)
    >>> manager.save(), manager.save(), manager.checkpoints
    ('run/ckpt-1', 'run/ckpt-2', ['run/ckpt-2'])
    """

    def __init__(
        self,
        checkpoint: Checkpoint | CheckpointV1,
        directory: Path,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Variable | None = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
        last_checkpoint_step: int | None = None,
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"Expected a positive integer or `None` for `max_to_keep`, got {max_to_keep}.")
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("`step_counter` should be passed if `checkpoint_interval` is not None.")
        self.checkpoint, self.directory, self.checkpoint_interval = checkpoint, directory, checkpoint_interval
        self._max_to_keep, self._hours, self._init_fn = max_to_keep, keep_checkpoint_every_n_hours, init_fn
        self._step_counter, self._last_checkpoint_step = step_counter, last_checkpoint_step
        self._checkpoint_prefix = os.path.join(paths.as_text(directory), checkpoint_name)
        self._latest_checkpoint: str | None = None
        self._managed: dict[str, float] = {}  # oldest first, with the times they were written
        self._last_preserved = time.time() - 1
        if (state := checkpoint_state.get_checkpoint_state(directory)) is not None:
            self._take_over(state)

    def _take_over(self, state: messages.CheckpointState) -> None:
        now = time.time()
        self._latest_checkpoint = state.model_checkpoint_path
        if now < state.last_preserved_timestamp:
            logs.warning("The clock is behind the last preserved checkpoint timestamp; older checkpoints are kept.")
        self._last_preserved = min(state.last_preserved_timestamp, now)
        for path, written in zip(state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps):
            if min(written, now) > self._last_preserved:
                self._managed[path] = min(written, now)

    @property
    def latest_checkpoint(self) -> str | None:
        """The prefix of the newest checkpoint, or None if there is none."""
        self._wait_until_listed()
        return self._latest_checkpoint

    @property
    def checkpoints(self) -> list[str]:
        """The checkpoints that may yet be deleted, oldest first."""
        self._wait_until_listed()
        return list(self._managed)

    def _wait_until_listed(self) -> None:
        write_threads.wait_beside(paths.located(self._checkpoint_prefix))

    def _is_due(self, step: int, check_interval: bool) -> bool:
        last = self._last_checkpoint_step
        if last is None or self.checkpoint_interval is None:
            return True
        return step != last and (not check_interval or step >= last + self.checkpoint_interval)

    def save(
        self,
        checkpoint_number: int | Tensor | Variable | None = None,
        check_interval: bool = True,
        options: CheckpointOptions | None = None,
    ) -> str | None:
        """Writes a checkpoint and returns its prefix, or None if `checkpoint_interval` has not passed."""
        step = None if self.checkpoint_interval is None else _integer(self._step_counter)
        if step is not None and not self._is_due(step, check_interval):
            return None
        self.sync()
        count = self.checkpoint._count()
        number = count if checkpoint_number is None else _integer(checkpoint_number)
        path: str = self.checkpoint._write(f"{self._checkpoint_prefix}-{number}", None, options, self._record)
        self._last_checkpoint_step = step
        return path

    def _record(self, path: str) -> None:
        """Lists a new checkpoint. It and the state file are on the disk before any old one goes."""
        same, state_file = os.path.abspath(path), checkpoint_state.state_path(self.directory)
        with staging.locked(paths.located(state_file)):
            self._managed = {each: at for each, at in self._managed.items() if os.path.abspath(each) != same}
            self._managed[path], self._latest_checkpoint = time.time(), path
            expired = self._expire()
            listed, times = list(self._managed), list(self._managed.values())
            checkpoint_state.update_checkpoint_state_internal(
                self.directory, path, listed, None, True, times, self._last_preserved
            )
        if expired:
            checkpoints.flush(path, state_file)
        for each in expired:
            checkpoints.delete(each)

    def _expire(self) -> list[str]:
        expired = []
        for path in list(self._managed)[: -self._max_to_keep] if self._max_to_keep else ():
            written = self._managed.pop(path)
            if self._hours and written - self._hours * 3600 >= self._last_preserved:
                self._last_preserved = written
            else:
                expired.append(path)
        return expired

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint and returns its prefix. If there is none, calls `init_fn`."""
        self.sync()
        if self._latest_checkpoint is None:
            if self._init_fn is not None:
                self._init_fn()
            return None
        self.checkpoint.restore(self._latest_checkpoint)
        if self.checkpoint_interval is not None:
            self._last_checkpoint_step = _integer(self._step_counter)
        return self._latest_checkpoint

    def sync(self) -> None:
        """Waits for a save with `enable_async`, and raises its error if it failed."""
        self.checkpoint._saver.sync()
