"""The layers of a monitored session: hooks inside, then the coordinator's threads, then recovery."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.protos import messages
from tfcompat._src.types import errors
from tfcompat._src.util import logs
from tfcompat._src.v1.train.hooks.base import SessionRunArgs, SessionRunContext, SessionRunValues

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Feeds
    from tfcompat._src.runtime.session.session import Session
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.v1.train.coordinator import Coordinator
    from tfcompat._src.v1.train.hooks.base import SessionRunHook

# What a lost worker raises; a new session may cure it.
PREEMPTIONS = (errors.AbortedError, errors.UnavailableError)


class WrappedSession:
    """Passes everything on to another session, and adds `should_stop`."""

    def __init__(self, sess: Any) -> None:
        self._sess = sess

    @property
    def graph(self) -> Graph:
        return self._sess.graph

    @property
    def sess_str(self) -> str:
        return self._sess.sess_str

    def _check_stop(self) -> bool:
        return False

    def should_stop(self) -> bool:
        if self._check_stop() or self._sess is None:
            return True
        return isinstance(self._sess, WrappedSession) and self._sess.should_stop()

    def close(self) -> None:
        inner, self._sess = self._sess, None
        if inner is not None:
            with contextlib.suppress(*PREEMPTIONS):
                inner.close()

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return self._sess.run(*args, **kwargs)

    def attempt(self, action: Callable[[WrappedSession], object]) -> Any:
        """Calls `action` with the session that runs hooks but does not recover."""
        return action(self)


def _merge_options(options: Message, more: Message) -> None:
    for field in ("trace_level", "timeout_in_ms", "inter_op_thread_pool", "output_partition_graphs",
                  "report_tensor_allocations_upon_oom"):  # fmt: skip
        setattr(options, field, max(getattr(options, field), getattr(more, field)))
    options.debug_options.debug_tensor_watch_opts.extend(more.debug_options.debug_tensor_watch_opts)


def _joined_feeds(feeds: Feeds, more: Feeds, feeders: str) -> dict[object, object]:
    if twice := [key for key in more if key in feeds]:
        raise RuntimeError(f"Same tensor is fed by {feeders}. Conflict(s): {twice}")
    return {**feeds, **more}


class HookedSession(WrappedSession):
    """Adds the hooks' fetches and feeds to each run."""

    def __init__(self, sess: Session, hooks: Sequence[SessionRunHook]) -> None:
        super().__init__(sess)
        self._hooks, self._should_stop = hooks, False

    def _check_stop(self) -> bool:
        return self._should_stop

    def run(
        self,
        fetches: Fetches,
        feed_dict: Feeds | None = None,
        options: Message | None = None,
        run_metadata: Message | None = None,
    ) -> Any:
        if self.should_stop():
            raise RuntimeError("Run called even after should_stop requested.")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self._sess)
        options, run_metadata = options or messages.RunOptions(), run_metadata or messages.RunMetadata()
        wanted, feeds = {"caller": fetches}, dict[Any, Any]()
        for index, hook in enumerate(self._hooks):
            if (request := hook.before_run(context)) is None:
                continue
            if request.fetches is not None:
                wanted[f"hook {index}"] = request.fetches
            if request.feed_dict:
                feeds = _joined_feeds(feeds, request.feed_dict, "two hooks")
            if request.options:
                _merge_options(options, request.options)
        if feeds:
            feed_dict = _joined_feeds(feeds, feed_dict or {}, "a SessionRunHook and user")
        results = self._sess.run(wanted, feed_dict=feed_dict, options=options, run_metadata=run_metadata)
        for index, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(results.get(f"hook {index}"), options, run_metadata))
        self._should_stop |= context.stop_requested
        return results["caller"]


class CoordinatedSession(WrappedSession):
    """Stops when the coordinator does, and ends the coordinator's threads when it closes."""

    def __init__(self, sess: WrappedSession, coord: Coordinator, stop_grace_period_secs: float = 120) -> None:
        super().__init__(sess)
        self._coord, self._grace = coord, stop_grace_period_secs

    def _check_stop(self) -> bool:
        self._coord.raise_requested_exception()
        return bool(self._coord.should_stop())

    def close(self) -> None:
        self._coord.request_stop()
        try:
            self._coord.join(stop_grace_period_secs=self._grace, ignore_live_threads=True)
        finally:
            super().close()

    def run(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._sess.run(*args, **kwargs)
        except PREEMPTIONS:
            raise
        except Exception:
            # A thread's preemption may be the cause, and that can be recovered from.
            if isinstance(cause := self._thread_error(), PREEMPTIONS):
                raise cause from None
            raise

    def _thread_error(self) -> Exception | None:
        try:
            self._coord.raise_requested_exception()
        except Exception as error:
            return error
        return None


class RecoverableSession(WrappedSession):
    """Replaces its session after a preemption, and tries again."""

    def __init__(self, sess_creator: Any) -> None:
        self._creator = sess_creator
        super().__init__(self._create())

    def _create(self) -> WrappedSession:
        while True:
            try:
                return self._creator.create_session()
            except PREEMPTIONS as error:
                logs.info("Making a session failed; trying again. %s", error)

    def _discard(self, error: Exception) -> None:
        logs.info("The session was preempted and will be replaced. %s", error)
        self.close()

    def _check_stop(self) -> bool:
        try:
            return self._sess is None or self._sess._check_stop()
        except PREEMPTIONS as error:
            self._discard(error)
            self._sess = self._create()
            return False
        except Exception:  # a thread's error: `close` raises it
            return True

    def attempt(self, action: Callable[[WrappedSession], object]) -> Any:
        while True:
            try:
                self._sess = self._sess or self._create()
                return action(self._sess)
            except PREEMPTIONS as error:
                self._discard(error)

    def run(
        self,
        fetches: Fetches,
        feed_dict: Feeds | None = None,
        options: Message | None = None,
        run_metadata: Message | None = None,
    ) -> Any:
        return self.attempt(lambda inner: inner.run(fetches, feed_dict, options=options, run_metadata=run_metadata))
