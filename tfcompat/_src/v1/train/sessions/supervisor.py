"""`Supervisor`, the forerunner of `MonitoredTrainingSession`, which saves from background threads."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from threading import Thread
from typing import TYPE_CHECKING, Any, SupportsInt

from tfcompat._src.formats.files import gfile
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs.meta_graph import create_meta_graph_def
from tfcompat._src.saving.graphs.proto_files import write_graph
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.summary.file_writer import FileWriter
from tfcompat._src.summary.v1 import merge_all
from tfcompat._src.types import errors
from tfcompat._src.util import logs
from tfcompat._src.v1.train.coordinator import Coordinator, LooperThread
from tfcompat._src.v1.train.hooks.reporting import scalar_message
from tfcompat._src.v1.train.sessions.manager import SessionManager
from tfcompat._src.v1.train.sessions.scaffold import Scaffold, default_local_init_op
from tfcompat._src.variables import collection
from tfcompat._src.variables.global_step import get_global_step

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Feeds, Tensor
    from tfcompat._src.queues.queue_runner import QueueRunner
    from tfcompat._src.runtime.session.session import BaseSession, Session
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.variables.base import Variable

_DEFAULT: Any = 0


def _chosen(given: object, key: str, make: Callable[[], Any]) -> Any:
    """What was given; by default the first item of a collection, or a new one."""
    if given is not _DEFAULT:
        return given
    found = get_collection(key)
    return found[0] if found else Scaffold.get_or_default(key, key, make)


class Supervisor:
    """Finalizes the graph, prepares sessions for it, and as chief saves checkpoints and summaries in `logdir`."""

    USE_DEFAULT = _DEFAULT

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Fetches | int = _DEFAULT,
        ready_for_local_init_op: Fetches | int = _DEFAULT,
        is_chief: bool = True,
        init_op: Fetches | int = _DEFAULT,
        init_feed_dict: Feeds | None = None,
        local_init_op: Fetches | int = _DEFAULT,
        logdir: Path | None = None,
        summary_op: Fetches | int = _DEFAULT,
        saver: Saver | int | None = _DEFAULT,
        global_step: Variable | Tensor | int | None = _DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: FileWriter | int | None = _DEFAULT,
        init_fn: Callable[[Session], object] | None = None,
        local_init_run_options: Message | None = None,
    ) -> None:
        if executing_eagerly():
            raise RuntimeError("Supervisors are incompatible with eager execution.")
        self._graph = graph or get_default_graph()
        with self._graph.as_default():
            self.ready_op = _chosen(ready_op, GraphKeys.READY_OP, collection.report_uninitialized_variables)
            key = GraphKeys.READY_FOR_LOCAL_INIT_OP
            self.ready_for_local_init_op = _chosen(ready_for_local_init_op, key, lambda: None)
            self.init_op = _chosen(init_op, GraphKeys.INIT_OP, collection.global_variables_initializer)
            local_init = _chosen(local_init_op, GraphKeys.LOCAL_INIT_OP, default_local_init_op)
            self.saver = _chosen(saver, GraphKeys.SAVERS, lambda: Saver() if collection.global_variables() else None)
            self.summary_op = _chosen(summary_op, GraphKeys.SUMMARY_OP, merge_all)
            self.global_step = _chosen(global_step, GraphKeys.GLOBAL_STEP, get_global_step)
        self.is_chief, self.init_feed_dict, self.coord = is_chief, init_feed_dict, Coordinator()
        self._init_fn, self._stop_grace_secs = init_fn, stop_grace_secs
        self._logdir = logdir if is_chief else None
        self.save_summaries_secs = save_summaries_secs if is_chief else None
        self.save_model_secs = save_model_secs if is_chief else None
        self.save_path = gfile.join(self._logdir, checkpoint_basename) if self._logdir else None
        if summary_writer is _DEFAULT:
            summary_writer = FileWriter(self._logdir) if self._logdir else None
        self.summary_writer: Any = summary_writer if is_chief else None
        self._graph_is_in_events = False
        self.session_manager = session_manager or SessionManager(
            local_init,
            self.ready_op,
            self.ready_for_local_init_op,
            self._graph,
            recovery_wait_secs,
            local_init_run_options,
        )
        for node in () if is_chief else self._graph.get_operations():
            if node.binding.op.is_variable and not node.device:
                raise ValueError(f"When using replicas, all Variables must have their device set: {node.name}")
        self._graph.finalize()

    def _write_graph(self) -> None:
        needs_events = self.summary_writer and not self._graph_is_in_events
        graph_def = self._graph.as_graph_def(add_shapes=True) if self._logdir or needs_events else None
        if self._logdir:
            write_graph(graph_def, self._logdir, "graph.pbtxt")
        if needs_events:
            self.summary_writer.add_graph(self._graph)
            saver_def = self.saver.saver_def if self.saver else None
            meta_graph = create_meta_graph_def(graph_def=graph_def, saver_def=saver_def, graph=self._graph)
            self.summary_writer.add_meta_graph(meta_graph)
            self._graph_is_in_events = True

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Message | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        """A ready session: the chief restores or initializes it, and other workers wait for the chief."""
        self.coord.clear_stop()
        if self.summary_writer:
            self.summary_writer.reopen()
        if self.is_chief:
            session = self.session_manager.prepare_session(
                master,
                init_op=self.init_op,
                saver=self.saver,
                checkpoint_dir=self._logdir,
                wait_for_checkpoint=wait_for_checkpoint,
                max_wait_secs=max_wait_secs,
                config=config,
                init_feed_dict=self.init_feed_dict,
                init_fn=self._init_fn,
            )
            self._write_graph()
            if start_standard_services:
                self.start_standard_services(session)
        else:
            session = self.session_manager.wait_for_session(master, config=config, max_wait_secs=max_wait_secs)
        if start_standard_services:
            self.start_queue_runners(session)
        return session

    def start_standard_services(self, sess: BaseSession) -> list[LooperThread]:
        """Starts the threads that save summaries, steps per second and checkpoints."""
        if not self.is_chief:
            raise RuntimeError("Only chief supervisor can start standard services.")
        if not self._logdir:
            logs.warning("Standard services need a 'logdir' passed to the Supervisor")
            return []
        self._log_at_step(sess, status="START")
        threads = []
        if self.save_summaries_secs and self.summary_writer:
            if self.summary_op is not None:
                threads.append(self.loop(self.save_summaries_secs, self._save_summaries, (sess,)))
            if self.global_step is not None:
                last = [time.time(), sess.run(self.global_step)]
                threads.append(self.loop(self.save_summaries_secs, self._save_rate, (sess, last)))
        if self.saver and self.save_model_secs:
            threads.append(self.loop(self.save_model_secs, self._save_checkpoint, (sess,)))
        return threads

    def _log_at_step(self, session: BaseSession, **entry: str | None) -> None:
        if self.summary_writer and self.global_step is not None:
            self.summary_writer.add_session_log(messages.SessionLog(**entry), session.run(self.global_step))

    def _save_summaries(self, session: BaseSession) -> None:
        summary, steps = session.run([self.summary_op, [] if self.global_step is None else [self.global_step]])
        self.summary_writer.add_summary(summary, *steps)

    def _save_rate(self, session: BaseSession, last: list[float]) -> None:
        step, now = session.run(self.global_step), time.time()
        rate = (step - last[1]) / (now - last[0]) if now > last[0] else float("inf")
        last[:] = now, step
        self.summary_writer.add_summary(scalar_message(f"{self.global_step.op.name}/sec", rate), step)

    def _save_checkpoint(self, session: BaseSession) -> None:
        logs.info("Saving checkpoint to path %s", self.save_path)
        self.saver.save(session, self.save_path, global_step=self.global_step)
        self._log_at_step(session, status="CHECKPOINT", checkpoint_path=self.save_path)

    def start_queue_runners(
        self, sess: BaseSession, queue_runners: Iterable[QueueRunner] | None = None
    ) -> list[Thread]:
        """Starts the given queue runners, by default the graph's, and gives their threads."""
        runners = self._graph.get_collection(GraphKeys.QUEUE_RUNNERS) if queue_runners is None else queue_runners
        started = [runner.create_threads(sess, coord=self.coord, daemon=True, start=True) for runner in runners]
        return [thread for threads in started for thread in threads]

    def loop(
        self,
        timer_interval_secs: float | None,
        target: Callable[..., object],
        args: Sequence[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> LooperThread:
        """Starts a thread that calls `target` at intervals until the supervisor stops."""
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def stop(
        self,
        threads: Iterable[Thread] | None = None,
        close_summary_writer: bool = True,
        ignore_live_threads: bool = False,
    ) -> None:
        """Ends the threads, and raises the first error that was reported."""
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self.summary_writer.add_session_log(messages.SessionLog(status="STOP"))
                self.summary_writer.close()
                self._graph_is_in_events = False

    def request_stop(self, ex: BaseException | tuple[object, ...] | None = None) -> None:
        """Asks the threads to stop; `stop` raises `ex`, unless it is the end of the input."""
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        """Whether a stop has been requested."""
        return self.coord.should_stop()

    def stop_on_exception(self) -> AbstractContextManager[None]:
        return self.coord.stop_on_exception()

    def wait_for_stop(self) -> None:
        self.coord.wait_for_stop()

    def summary_computed(
        self, sess: BaseSession, summary: bytes | Message, global_step: SupportsInt | None = None
    ) -> None:
        """Writes a summary that the program ran itself, by default at the current global step."""
        if not self.summary_writer:
            raise RuntimeError("Writing a summary requires a summary writer.")
        if global_step is None and self.global_step is not None:
            global_step = sess.run(self.global_step)
        self.summary_writer.add_summary(summary, global_step)

    @contextlib.contextmanager
    def managed_session(
        self, master: str = "", config: Message | None = None, start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[BaseSession]:  # fmt: skip
        """A prepared session for a block. The end of the input ends the block without an error."""
        session = None
        try:
            session = self.prepare_or_wait_for_session(master, config, start_standard_services=start_standard_services)
            yield session
        except Exception as error:
            if session is None:
                raise
            self.request_stop(error)
        finally:
            try:
                self.stop(close_summary_writer=close_summary_writer)
            finally:
                if session is not None:
                    session.close()

    PrepareSession, StartQueueRunners, Loop = prepare_or_wait_for_session, start_queue_runners, loop
    StartStandardServices, SummaryComputed = start_standard_services, summary_computed
    Stop, RequestStop, ShouldStop = stop, request_stop, should_stop
    StopOnException, WaitForStop = stop_on_exception, wait_for_stop


def basic_train_loop(
    supervisor: Supervisor,
    train_step_fn: Callable[..., object],
    args: Sequence[object] | None = None,
    kwargs: Mapping[str, object] | None = None,
    master: str = "",
) -> None:
    """Calls `train_step_fn(session, ...)` until the supervisor stops, with a new session after an AbortedError."""
    while True:
        with contextlib.suppress(errors.AbortedError):
            with supervisor.managed_session(master) as session:
                while not supervisor.should_stop():
                    train_step_fn(session, *(args or ()), **(kwargs or {}))
            return
