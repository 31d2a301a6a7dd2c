"""`MonitoredSession` and its relatives."""

from __future__ import annotations

import abc
import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.queues.queue_runner import start_queue_runners
from tfcompat._src.types import errors
from tfcompat._src.v1.train.coordinator import Coordinator
from tfcompat._src.v1.train.hooks.checkpoints import CheckpointSaverHook
from tfcompat._src.v1.train.hooks.reporting import StepCounterHook, SummarySaverHook
from tfcompat._src.v1.train.sessions.manager import SessionManager
from tfcompat._src.v1.train.sessions.scaffold import Scaffold
from tfcompat._src.v1.train.sessions.wrappers import CoordinatedSession, HookedSession, RecoverableSession

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Feeds
    from tfcompat._src.runtime.session.session import BaseSession, Session
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.v1.train.hooks.base import SessionRunHook
    from tfcompat._src.v1.train.sessions.wrappers import WrappedSession

USE_DEFAULT: Any = object()


class SessionCreator(abc.ABC):
    """The base of the objects that a `MonitoredSession` asks for a session, at its start and after a preemption."""

    @abc.abstractmethod
    def create_session(self) -> Session:
        """A new session whose variables are ready."""


def _manager(scaffold: Scaffold) -> SessionManager:
    scaffold.finalize()
    return SessionManager(
        scaffold.local_init_op,
        scaffold.ready_op,
        scaffold.ready_for_local_init_op,
        local_init_feed_dict=scaffold.local_init_feed_dict,
    )


class ChiefSessionCreator(SessionCreator):
    """Makes a session that restores or initializes the variables."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Message | None = None,
        checkpoint_dir: Path | None = None,
        checkpoint_filename_with_path: Path | None = None,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._checkpoint = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        scaffold = self._scaffold
        return _manager(scaffold).prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            *self._checkpoint,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=scaffold.init_fn,
        )


class WorkerSessionCreator(SessionCreator):
    """Makes a session that waits for the chief's variables."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Message | None = None,
        max_wait_secs: float = 1800,
    ) -> None:
        self._scaffold, self._arguments = scaffold or Scaffold(), (master, config, max_wait_secs)

    def create_session(self) -> Session:
        return _manager(self._scaffold).wait_for_session(*self._arguments)


class _CoordinatedCreator(SessionCreator):
    """Starts each new session's queue runners and tells the hooks; remembers the latest."""

    def __init__(self, creator: SessionCreator, hooks: list[SessionRunHook], grace: float) -> None:
        self._creator, self._hooks, self._grace = creator, hooks, grace
        self.tf_sess: Any = None
        self.coord: Any = None

    def create_session(self) -> CoordinatedSession:  # type: ignore[override]
        self.tf_sess = self._creator.create_session()
        self.coord = Coordinator(clean_stop_exception_types=[])
        start_queue_runners(self.tf_sess, self.coord)
        for hook in self._hooks:
            hook.after_create_session(self.tf_sess, self.coord)
        return CoordinatedSession(HookedSession(self.tf_sess, self._hooks), self.coord, self._grace)


class MonitoredSession:
    """A session that prepares its variables, calls hooks around each run, and recovers from preemptions.

    As a context manager, it takes the end of the input as the end of the block.
    """

    _recovers = True

    class StepContext:
        """What the function given to `run_step_fn` works with. Its `session` runs no hooks."""

        def __init__(self, session: BaseSession, run_with_hooks_fn: Callable[..., Any]) -> None:
            self.session, self.run_with_hooks = session, run_with_hooks_fn

        def request_stop(self) -> None:
            raise StopIteration("step_fn has requested the iterations to stop.")

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self._graph = get_default_graph()
        self._was_finalized = self._graph.finalized
        self._hooks = list(hooks or ())
        for hook in self._hooks:
            hook.begin()
        creator = _CoordinatedCreator(session_creator or ChiefSessionCreator(), self._hooks, stop_grace_period_secs)
        self._coordinated_creator = creator
        self._sess: Any = RecoverableSession(creator) if self._recovers else creator.create_session()

    def _tf_sess(self) -> Session:
        return self._coordinated_creator.tf_sess

    def _is_closed(self) -> bool:
        return self._sess is None

    def _open(self) -> WrappedSession:
        if self._is_closed():
            raise RuntimeError("Session is already closed.")
        return self._sess

    @property
    def graph(self) -> Graph | None:
        return None if self._is_closed() else self._tf_sess().graph

    def run(
        self,
        fetches: Fetches,
        feed_dict: Feeds | None = None,
        options: Message | None = None,
        run_metadata: Message | None = None,
    ) -> Any:
        """`Session.run`, with the hooks' fetches and feeds added. Gives only the caller's results."""
        return self._open().run(fetches, feed_dict=feed_dict, options=options, run_metadata=run_metadata)

    def run_step_fn(self, step_fn: Callable[[StepContext], object]) -> Any:
        """Calls `step_fn(step_context)`, from its start again after a preemption."""
        if (names := list(inspect.signature(step_fn).parameters)) != ["step_context"]:
            raise ValueError(f"`step_fn` may either have one `step_context` argument, or `self` too. Got {names}.")
        return self._open().attempt(lambda inner: step_fn(self.StepContext(self._tf_sess(), inner.run)))

    def should_stop(self) -> bool:
        """Whether a hook or a thread has asked to stop, or the session is closed."""
        return self._is_closed() or bool(self._sess.should_stop())

    def close(self) -> None:
        """Calls each hook's `end`, stops the threads and closes the session."""
        self._close(cleanly=True)

    def _close(self, cleanly: bool) -> None:
        session = self._open()
        try:
            for hook in self._hooks if cleanly else ():
                hook.end(self._coordinated_creator.tf_sess)
        finally:
            try:
                session.close()
            finally:
                self._sess = self._coordinated_creator.tf_sess = self._coordinated_creator.coord = None
                if not self._was_finalized:
                    self._graph._unsafe_unfinalize()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> bool:
        cleanly = exception_type in (None, errors.OutOfRangeError, StopIteration)
        self._close(cleanly)
        return cleanly


class SingularMonitoredSession(MonitoredSession):
    """A monitored session for one machine: it does not recover, and it gives out its raw session."""

    _recovers = False

    def __init__(
        self,
        hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Message | None = None,
        checkpoint_dir: Path | None = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Path | None = None,
    ) -> None:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path)
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Session:
        """The plain session inside, whose runs call no hooks."""
        return self._tf_sess()


def _period(steps: int | None, secs: float | None, default: dict[str, int]) -> dict[str, Any]:
    """A hook's `save_steps` and `save_secs`, or nothing if it should not run."""
    if steps is USE_DEFAULT and secs is USE_DEFAULT:
        return default
    given = {"save_steps": steps, "save_secs": secs}
    return {key: value for key, value in given.items() if value is not USE_DEFAULT and value and value > 0}


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Path | None = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = USE_DEFAULT,
    save_summaries_steps: int | None = USE_DEFAULT,
    save_summaries_secs: float | None = USE_DEFAULT,
    config: Message | None = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = USE_DEFAULT,
    summary_dir: Path | None = None,
    save_graph_def: bool = True,
) -> MonitoredSession:
    """A monitored session in which the chief restores from `checkpoint_dir`, and saves checkpoints and summaries."""
    scaffold = scaffold or Scaffold()
    if not is_chief:
        worker = WorkerSessionCreator(scaffold, master, config, max_wait_secs)
        return MonitoredSession(worker, hooks, stop_grace_period_secs)
    own = list(chief_only_hooks or ())
    if summary_dir := summary_dir or checkpoint_dir:
        if log_step_count_steps and log_step_count_steps > 0:
            own.append(StepCounterHook(log_step_count_steps, output_dir=summary_dir))
        if period := _period(save_summaries_steps, save_summaries_secs, {"save_steps": 100}):
            own.append(SummarySaverHook(output_dir=summary_dir, scaffold=scaffold, **period))
    if checkpoint_dir and (period := _period(save_checkpoint_steps, save_checkpoint_secs, {"save_secs": 600})):
        own.append(CheckpointSaverHook(checkpoint_dir, scaffold=scaffold, save_graph_def=save_graph_def, **period))
    chief = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(chief, [*own, *(hooks or ())], stop_grace_period_secs)
