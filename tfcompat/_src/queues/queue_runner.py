"""Threads that keep a queue filled by running its enqueue ops."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, cast

from tfcompat._src.graph import context
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection
from tfcompat._src.graph.scopes import prepend_name_scope, strip_name_scope
from tfcompat._src.protos import messages
from tfcompat._src.runtime.session.session import SessionInterface
from tfcompat._src.types import errors
from tfcompat._src.util import logs

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.queues.queues import QueueBase
    from tfcompat._src.runtime.session.session import BaseSession

_NOT_EAGER = "Queue runners are not supported when eager execution is enabled. Use tf.data instead."


class _Coordinator(Protocol):
    """What the threads need of a `tf.train.Coordinator`."""

    def should_stop(self) -> bool: ...
    def request_stop(self, ex: BaseException | None = None) -> None: ...
    def wait_for_stop(self) -> bool: ...
    def register_thread(self, thread: threading.Thread) -> None: ...


class QueueRunner:
    """One thread for each enqueue op. The last one to reach the end of its input closes the queue."""

    def __init__(
        self,
        queue: QueueBase | None = None,
        enqueue_ops: Sequence[Operation | Tensor] | None = None,
        close_op: Operation | Tensor | None = None,
        cancel_op: Operation | Tensor | None = None,
        queue_closed_exception_types: tuple[type[errors.OpError], ...] | None = None,
        queue_runner_def: Message | None = None,
        import_scope: str | None = None,
    ) -> None:
        if context.executing_eagerly():
            raise RuntimeError(_NOT_EAGER)
        endings = queue_closed_exception_types
        if queue_runner_def is not None:
            if queue or enqueue_ops:
                raise ValueError("queue_runner_def and queue are mutually exclusive.")
            stored, graph = queue_runner_def, context.get_default_graph()
            names = (stored.queue_name, stored.close_op_name, stored.cancel_op_name, *stored.enqueue_op_name)
            queue, close_op, cancel_op, *enqueue_ops = (
                graph.as_graph_element(prepend_name_scope(name, import_scope)) for name in names
            )
            endings = tuple(map(errors.exception_type_from_error_code, stored.queue_closed_exception_types)) or None
        if queue is None or not enqueue_ops:
            raise ValueError("Must provide queue and enqueue_ops.")
        if endings is None:
            endings = (errors.OutOfRangeError,)
        if not (isinstance(endings, tuple) and endings and all(issubclass(t, errors.OpError) for t in endings)):
            raise TypeError(f"queue_closed_exception_types must be a tuple of tf.errors types, but saw: {endings}")
        self._queue, self._enqueue_ops, self._endings = queue, enqueue_ops, endings
        self._close_op: Any = queue.close() if close_op is None else close_op
        self._cancel_op: Any = queue.close(cancel_pending_enqueues=True) if cancel_op is None else cancel_op
        self._lock = threading.Lock()
        self._running: weakref.WeakKeyDictionary[BaseSession, int] = weakref.WeakKeyDictionary()
        self._exceptions_raised: list[Exception] = []

    queue = property(lambda self: self._queue)
    enqueue_ops = property(lambda self: self._enqueue_ops)
    close_op = property(lambda self: self._close_op)
    cancel_op = property(lambda self: self._cancel_op)
    queue_closed_exception_types = property(lambda self: self._endings)
    exceptions_raised = property(lambda self: self._exceptions_raised)
    name = property(lambda self: self._queue.name)

    def _run(self, sess: BaseSession, enqueue_op: Operation | Tensor, coord: _Coordinator | None = None) -> None:
        failure, exhausted = None, False
        try:
            enqueue = sess.make_callable(enqueue_op)
            while not (coord and coord.should_stop()):
                enqueue()
        except self._endings:
            exhausted = True
        except Exception as error:
            failure = error
        if failure is not None:
            self._report(failure, sess, coord)
        with self._lock:
            self._running[sess] -= 1
            is_last = not self._running[sess]
        # Without a coordinator nothing else would end the consumer's wait after a failure.
        if is_last and (exhausted or not coord):
            _run_if_open(sess, self._close_op)

    def _report(self, failure: Exception, sess: BaseSession, coord: _Coordinator | None) -> None:
        if coord:
            coord.request_stop(failure)
        elif not getattr(sess, "_closed", False):
            logs.error("Exception in QueueRunner: %s", failure)
            self._exceptions_raised.append(failure)

    def _close_on_stop(self, sess: BaseSession, cancel_op: Operation | Tensor, coord: _Coordinator) -> None:
        coord.wait_for_stop()
        _run_if_open(sess, cancel_op)

    def create_threads(
        self, sess: BaseSession, coord: _Coordinator | None = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """The threads for `sess`: none if some are running already. With `coord`, one more cancels on a stop."""
        with self._lock:
            if self._running.get(sess):
                return []
            self._running[sess], self._exceptions_raised = len(self._enqueue_ops), []
        jobs: list[Any] = [(self._run, op, getattr(op, "name", "enqueue")) for op in self._enqueue_ops]
        if coord:
            jobs.append((self._close_on_stop, self._cancel_op, "close_on_stop"))
        threads = []
        for target, op, label in jobs:
            name = f"QueueRunnerThread-{self.name}-{label}"
            threads.append(threading.Thread(target=target, args=(sess, op, coord), name=name, daemon=daemon or None))
            if coord:
                coord.register_thread(threads[-1])
            if start:
                threads[-1].start()
        return threads

    def to_proto(self, export_scope: str | None = None) -> Message | None:
        """A `QueueRunnerDef`, or None if the queue is outside `export_scope`."""
        if export_scope is not None and not self.name.startswith(export_scope):
            return None
        return messages.QueueRunnerDef(
            queue_name=strip_name_scope(self.name, export_scope),
            enqueue_op_name=[strip_name_scope(op.name, export_scope) for op in self._enqueue_ops],
            close_op_name=strip_name_scope(self._close_op.name, export_scope),
            cancel_op_name=strip_name_scope(self._cancel_op.name, export_scope),
            queue_closed_exception_types=[errors.error_code_from_exception_type(kind) for kind in self._endings],
        )

    @classmethod
    def from_proto(cls, queue_runner_def: Message, import_scope: str | None = None) -> Self:
        """The runner that a `QueueRunnerDef` describes, on the default graph's ops."""
        return cls(queue_runner_def=queue_runner_def, import_scope=import_scope)


def _run_if_open(sess: BaseSession, op: Operation | Tensor) -> None:
    try:
        sess.run(op)
    except (RuntimeError, errors.OpError) as error:
        logs.debug("The queue could not be closed: %s", error)


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """Adds `qr` to a collection of the default graph, where `start_queue_runners` finds it. It starts no thread."""
    add_to_collection(collection, qr)


def start_queue_runners(
    sess: BaseSession | None = None,
    coord: _Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Makes the threads of every queue runner in the session's graph."""
    if context.executing_eagerly():
        raise RuntimeError(_NOT_EAGER)
    sess = cast("BaseSession | None", context.get_default_session()) if sess is None else sess
    if sess is None:
        raise ValueError("Cannot start queue runners: No default session is registered. Pass one as `sess`.")
    if not issubclass(type(sess), SessionInterface):
        if type(sess).__name__ in ("MonitoredSession", "SingularMonitoredSession"):
            return []  # it has started them itself
        raise TypeError(f"sess must be a `tf.Session` object. Given class: {type(sess)}")
    with sess.graph.as_default():
        runners = sess.graph.get_collection(collection)
        return [thread for runner in runners for thread in runner.create_threads(sess, coord, daemon, start)]
