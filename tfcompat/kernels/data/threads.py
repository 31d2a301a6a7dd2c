"""Work that runs ahead of the consumer, on threads that end by themselves once nobody asks for more."""

import atexit
import collections
import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat.core import errors
from tfcompat.core.arrays import Array
from tfcompat.core.checks import invalid
from tfcompat.kernels.data.source import AUTOTUNE, METADATA, Cursor, Element, Run, Source, cursor, dataset_op, scalar

_AUTOMATIC_BUFFER = 4
_JOBS_ADDED_AT_ONCE = 16
_POLL_SECONDS = 0.05
_IDLE_SECONDS = 2.0
_live: weakref.WeakSet["_Workers"] = weakref.WeakSet()


class _Workers:
    """Threads that do jobs in order of arrival. A job is a list of one function, to which its outcome is appended."""

    def __init__(self, limit: int, run: Run) -> None:
        self._limit, self._run = limit, run
        self._jobs: collections.deque[list[Any]] = collections.deque()
        lock = threading.RLock()  # `stop` may be called by the garbage collector, at any point
        self._has_jobs, self._has_results = threading.Condition(lock), threading.Condition(lock)
        self.threads: set[threading.Thread] = set()
        self._stopped = False
        _live.add(self)

    def submit(self, function: Callable[[], Any]) -> list[Any]:
        job = [function]
        with self._has_jobs:
            self._jobs.append(job)
            self._has_jobs.notify()
            if len(self.threads) < self._limit and not self._stopped:
                thread = threading.Thread(target=self._work, name="tf.data", daemon=True)
                self.threads.add(thread)
                thread.start()
        return job

    def _work(self) -> None:
        while True:
            with self._has_jobs:
                self._has_jobs.wait_for(lambda: self._jobs or self._stopped, _IDLE_SECONDS)
                if self._stopped or self._run.cancelled or not self._jobs:
                    self.threads.discard(threading.current_thread())
                    return
                job = self._jobs.popleft()
            try:
                job.append(job[0]())
            except BaseException as error:  # the consumer raises it, in its turn
                job.append(error)
            del job
            with self._has_results:
                self._has_results.notify_all()

    def pop_finished(self, jobs: collections.deque[list[Any]], in_order: bool) -> Any:
        """The result of the first job or, unless `in_order`, of any. The end of the input always waits its turn."""

        def finished() -> int | None:
            if len(jobs[0]) > 1 or in_order:
                return 0 if len(jobs[0]) > 1 else None
            return next((i for i, job in enumerate(jobs) if job[1:] and not isinstance(job[1], StopIteration)), None)

        if (index := finished()) is None:
            with self._has_results:
                while (index := finished()) is None:
                    self._has_results.wait(_POLL_SECONDS)
                    self._run.cancelled |= self._stopped
                    self._run.check()
        outcome = jobs[index][1:]
        del jobs[index]
        if isinstance(outcome[0], BaseException):
            raise outcome.pop()
        return outcome[0]

    def stop(self) -> None:
        with self._has_jobs:
            self._stopped = True
            self._jobs.clear()
            self._has_jobs.notify_all()


@atexit.register
def _stop_all() -> None:
    """Leaves the threads no new work. The runtime waits for any that is inside XLA."""
    for workers in list(_live):
        workers.stop()


def _ahead(
    next_job: Callable[[], Callable[[], Any]], depth: int, threads: int, run: Run, in_order: bool = True
) -> Cursor:
    """The results of jobs, with `depth` more of them under way."""
    workers = _Workers(threads, run)
    pending: collections.deque[list[Any]] = collections.deque()

    def step() -> Element:
        # A deep buffer fills by degrees: programs ask for thousands of elements of an input that has a hundred.
        for _ in range(min(depth + 1 - len(pending), max(threads, _JOBS_ADDED_AT_ONCE))):
            pending.append(workers.submit(next_job()))
        return workers.pop_finished(pending, in_order)  # type: ignore[no-any-return]

    weakref.finalize(step, workers.stop)
    return cursor(step)


def map_in_threads(
    function: Callable[[Element], Element], elements: Cursor, threads: int, run: Run, in_order: bool
) -> Cursor:
    def next_job() -> Callable[[], Any]:
        try:
            element = next(elements)
        except (StopIteration, errors.OpError) as error:
            outcome = error.with_traceback(None)
            return lambda: outcome
        return lambda: function(element)

    return _ahead(next_job, threads - 1, threads, run, in_order)


def interleave_as_ready(cursors: Iterator[Cursor], cycle: int, threads: int, run: Run) -> Cursor:
    """Reads `cycle` cursors at a time, and gives whichever element comes first."""
    workers = _Workers(threads, run)
    pending: collections.deque[list[Any]] = collections.deque()

    def read(elements: Cursor) -> tuple[Cursor, Any]:
        try:
            return elements, next(elements, None)
        except errors.OpError as error:
            return elements, error

    def step() -> Element | None:
        while True:
            for elements in itertools.islice(cursors, cycle - len(pending)):
                pending.append(workers.submit(functools.partial(read, elements)))
            if not pending:
                return None
            elements, outcome = workers.pop_finished(pending, False)
            if outcome is not None:
                pending.append(workers.submit(functools.partial(read, elements)))
                if isinstance(outcome, errors.OpError):
                    raise outcome
                return outcome  # type: ignore[no-any-return]

    weakref.finalize(step, workers.stop)
    return cursor(step)


@dataset_op(
    "input_dataset: variant, buffer_size: int64",
    f"slack_period: int = 0; legacy_autotune: bool = True; buffer_size_min: int = 0; {METADATA}",
)
def PrefetchDataset(source: Source, buffer_size: Array) -> Source:
    size = scalar(buffer_size, "buffer_size")
    if size < AUTOTUNE:
        raise invalid(f"buffer_size must be >= 0 or set buffer_size to be {AUTOTUNE} for auto-tuning")

    def open(run: Run) -> Cursor:
        advance = source.open(run).__next__
        return _ahead(lambda: advance, _AUTOMATIC_BUFFER if size == AUTOTUNE else min(size, 2**16), 1, run)

    return Source(open if size else source.open, source.count, source.at)
