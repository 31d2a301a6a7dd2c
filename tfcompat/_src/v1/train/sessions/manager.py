"""Makes a session whose variables are ready: restored, initialized, or set by someone else."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.saving.saver.checkpoint_state import get_checkpoint_state
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.types import errors
from tfcompat._src.util import logs

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Feeds
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.v1.train.arguments import Fetches


def _restore(saver: Any, session: BaseSession, path: Path) -> None:
    if isinstance(saver, Saver) or not hasattr(saver, "read"):
        saver.restore(session, path)
    else:  # a tf.train.Checkpoint
        saver.restore(path).run_restore_ops(session)


def _why_not_ready(op: Fetches, session: BaseSession) -> str | None:
    try:
        names = None if op is None else session.run(op)
    except errors.FailedPreconditionError as error:
        if "uninitialized" not in str(error):
            raise
        return str(error)
    if names is None or names.dtype == np.int32 or not names.size:
        return None
    return "Variables not initialized: " + ", ".join(name.decode() for name in names)


def _name(op: Fetches) -> str:
    return "None" if op is None else getattr(op, "name", f"<no name for {type(op)}>")


class SessionManager:
    """Makes sessions whose variables are restored, initialized, or set by a chief.

    `ready_op` gives the names of the variables that are not ready, and `local_init_op` runs in each new session.
    Waiting for a checkpoint or a chief polls every `recovery_wait_secs`.
    """

    def __init__(
        self,
        local_init_op: Fetches | None = None,
        ready_op: Fetches | None = None,
        ready_for_local_init_op: Fetches | None = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Message | None = None,
        local_init_feed_dict: Feeds | None = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("If you pass a ready_for_local_init_op you must also pass a local_init_op to run.")
        self._local_init_op, self._ready_op = local_init_op, ready_op
        self._ready_for_local_init_op = ready_for_local_init_op
        self._local_init_options = {"feed_dict": local_init_feed_dict, "options": local_init_run_options}
        self._graph, self._recovery_wait_secs = graph or get_default_graph(), recovery_wait_secs

    def _restored(
        self, session: BaseSession, saver: Any, folder: Path | None, path: Path | None, patience: float
    ) -> bool:
        if folder and path:
            raise ValueError("Can not provide both checkpoint_dir and checkpoint_filename_with_path.")
        if not saver or not (folder or path):
            return False
        if path:
            _restore(saver, session, path)
            return True
        assert folder
        while not ((state := get_checkpoint_state(folder)) and state.model_checkpoint_path):
            if patience <= 0:
                return False
            logs.info("Waiting for checkpoint to be available.")
            time.sleep(self._recovery_wait_secs)
            patience -= self._recovery_wait_secs
        _restore(saver, session, state.model_checkpoint_path)
        if hasattr(saver, "recover_last_checkpoints"):
            saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def _initialize_locally(self, session: BaseSession) -> str | None:
        """Runs the local init op, or says why that is too early."""
        if self._local_init_op is None:
            return None
        if not (reason := _why_not_ready(self._ready_for_local_init_op, session)):
            session.run(self._local_init_op, **self._local_init_options)
        return reason

    def prepare_session(
        self,
        master: str,
        init_op: Fetches | None = None,
        saver: Saver | None = None,
        checkpoint_dir: Path | None = None,
        checkpoint_filename_with_path: Path | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Message | None = None,
        init_feed_dict: Feeds | None = None,
        init_fn: Callable[[Session], object] | None = None,
    ) -> Session:
        """A session restored from a checkpoint if there is one, and otherwise initialized."""
        session = Session(master, self._graph, config)
        patience = max_wait_secs if wait_for_checkpoint else 0
        if not self._restored(session, saver, checkpoint_dir, checkpoint_filename_with_path, patience):
            if init_op is None and not init_fn and self._local_init_op is None:
                raise RuntimeError("Model is not initialized and no init_op or init_fn or local_init_op was given")
            if init_op is not None:
                session.run(init_op, feed_dict=init_feed_dict)
            if init_fn:
                init_fn(session)
        tried = f"Init op: {_name(init_op)}, init fn: {init_fn}"
        if reason := self._initialize_locally(session):
            raise RuntimeError(f"Init operations did not make model ready for local_init. {tried}, error: {reason}")
        if reason := _why_not_ready(self._ready_op, session):
            tried += f", local_init_op: {_name(self._local_init_op)}"
            raise RuntimeError(f"Init operations did not make model ready. {tried}, error: {reason}")
        return session

    def recover_session(
        self,
        master: str,
        saver: Saver | None = None,
        checkpoint_dir: Path | None = None,
        checkpoint_filename_with_path: Path | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Message | None = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint made it ready."""
        session = Session(master, self._graph, config)
        patience = max_wait_secs if wait_for_checkpoint else 0
        restored = self._restored(session, saver, checkpoint_dir, checkpoint_filename_with_path, patience)
        reason = self._initialize_locally(session)
        return session, restored and not (reason or _why_not_ready(self._ready_op, session))

    def wait_for_session(
        self, master: str, config: Message | None = None, max_wait_secs: float | None = float("inf")
    ) -> Session:
        """A session, once the chief has initialized the variables that they share."""
        deadline = time.monotonic() + (float("inf") if max_wait_secs is None else max_wait_secs)
        while True:
            session = Session(master, self._graph, config)
            if not (reason := self._initialize_locally(session) or _why_not_ready(self._ready_op, session)):
                return session
            session.close()
            if time.monotonic() + self._recovery_wait_secs > deadline:
                message = f"Session was not ready after waiting {max_wait_secs} secs."
                raise errors.DeadlineExceededError(None, None, message)
            logs.info("Waiting for model to be ready. %s", reason)
            time.sleep(self._recovery_wait_secs)
