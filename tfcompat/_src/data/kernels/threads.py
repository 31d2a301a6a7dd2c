"""Work that runs ahead of the consumer, on threads that end by themselves once nobody asks for more."""

import collections
import contextlib
import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from tfcompat._src.data.kernels.cursors import Cursor, Demand, Element, Order, Outcome, Run, State, cursor, replaying
from tfcompat._src.data.kernels.source import AUTOTUNE, METADATA, Source, dataset_op, positive, scalar
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.process import exit_and_fork
from tfcompat._src.runtime.devices import backend, transfers
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid
from tfcompat._src.util.cores import cores

_AUTOMATIC_BUFFER = 4
_JOBS_ADDED_AT_ONCE = 16
_JOBS_FOR_A_THREAD, _JOBS_AHEAD_FOR_A_THREAD = 4, 16
_POLL_SECONDS = 0.05
_IDLE_SECONDS = 2.0
_live: weakref.WeakSet["_Workers"] = weakref.WeakSet()


def is_slow(graph: FuncGraph) -> bool:
    """Whether calling this function on several threads saves time."""
    return any(node.binding.op.slow or any(map(is_slow, node.bodies)) for node in graph.nodes)


def keeps_order(deterministic: str, run: Run) -> bool:
    return run.shared.keeps_order if deterministic == "default" else deterministic == "true"


def parallelism(value: Array, name: str) -> int:
    if scalar(value, name) == AUTOTUNE:
        return cores()
    return positive(value, f"{name} must be greater than zero.")


class Ahead(NamedTuple):
    """Results that threads compute. `settle` waits for the work under way, and gives what has not been taken yet."""

    items: Iterator[Element]
    settle: Callable[[], list[Outcome]]


class _Workers:
    """Threads that do jobs in order of arrival. A job is a list of one function, to which its outcome is appended."""

    def __init__(self, limit: int, run: Run) -> None:
        self.limit, self.run = limit, run.branch()
        self._jobs: collections.deque[list[Any]] = collections.deque()
        lock = threading.RLock()  # `stop` may be called by the garbage collector, at any point
        self._has_jobs, self._has_results = threading.Condition(lock), threading.Condition(lock)
        self.threads: set[threading.Thread] = set()
        self._awaited: list[Any] | None = None  # a job before whose end the consumer need not be woken
        _live.add(self)

    def submit(self, function: Callable[[], Any]) -> list[Any]:
        job = [function]
        with self._has_jobs:
            self._jobs.append(job)
            self._has_jobs.notify()
            if len(self.threads) < self.limit and not self.run.cancelled:
                thread = threading.Thread(target=self._work, name="tf.data", daemon=True)
                self.threads.add(thread)
                thread.start()
        return job

    def _work(self) -> None:
        while True:
            with self._has_jobs:
                self._has_jobs.wait_for(lambda: self._jobs or self.run.cancelled, _IDLE_SECONDS)
                if self.run.cancelled or not self._jobs:
                    self.threads.discard(threading.current_thread())
                    return
                job = self._jobs.popleft()
            try:
                job.append(job[0]())
            except BaseException as error:  # the consumer raises it, in its turn
                job.append(error)
            del job
            with self._has_results:
                if self._awaited is None or len(self._awaited) > 1:
                    self._has_results.notify_all()

    @contextlib.contextmanager
    def _awaiting(self, job: list[Any] | None) -> Iterator[None]:
        self._awaited = job
        try:
            yield
        finally:
            self._awaited = None

    def pop_finished(
        self, jobs: collections.deque[list[Any]], in_order: bool, patience: Callable[[], int] = int
    ) -> Any:
        """The result of the first job or, unless `in_order`, of any. The end of the input always waits its turn.

        If it must wait, it may as well wait for `patience()` more jobs: each waking takes a core and the GIL.
        """

        def finished() -> int | None:
            if len(jobs[0]) > 1 or in_order:
                return 0 if len(jobs[0]) > 1 else None
            return next((i for i, job in enumerate(jobs) if job[1:] and not isinstance(job[1], StopIteration)), None)

        if (index := finished()) is None:
            with self._has_results, self._awaiting(jobs[later] if (later := patience()) > 0 else None):
                while (index := finished()) is None:
                    self._has_results.wait(_POLL_SECONDS)
                    self.run.check()
        outcome = jobs[index][1:]
        del jobs[index]
        if isinstance(outcome[0], BaseException):
            raise outcome.pop()
        return outcome[0]

    def settle(self, jobs: collections.deque[list[Any]]) -> list[Any]:
        """The outcomes of all these jobs, which stay where they are."""
        with self._has_results, self._awaiting(jobs[-1] if jobs else None):
            while any(len(job) < 2 for job in reversed(jobs)):
                self._has_results.wait(_POLL_SECONDS)
                self.run.check()
        return [job[1] for job in jobs]

    def stop(self) -> None:
        with self._has_jobs:
            self.run.cancel()
            self._jobs.clear()
            self._has_jobs.notify_all()


def _stop_all() -> None:
    """Leaves the threads no new work. The runtime waits for any that is inside XLA."""
    for workers in list(_live):
        workers.stop()


exit_and_fork.at_exit(_stop_all)


def _ahead(
    next_job: Callable[[], Callable[[], Any]],
    wanted: Callable[[], int],
    workers: _Workers,
    in_order: bool = True,
    demand: Demand | None = None,
) -> Ahead:
    """The results of jobs, of which `wanted()` are under way whenever one is asked for."""
    pending: collections.deque[list[Any]] = collections.deque()

    def patience() -> int:
        return min(demand.count(), len(pending) // 2) - 1 if demand else 0

    def step() -> Element:
        # A deep buffer fills by degrees: programs ask for thousands of elements of an input that has a hundred.
        for _ in range(min(wanted() - len(pending), max(workers.limit, _JOBS_ADDED_AT_ONCE))):
            pending.append(workers.submit(next_job()))
        return workers.pop_finished(pending, in_order, patience)  # type: ignore[no-any-return]

    weakref.finalize(step, workers.stop)
    return Ahead(iter(step, None), lambda: workers.settle(pending))


def saved_ahead(outcomes: list[Outcome], elements: Cursor[Element]) -> tuple[list[Outcome], State]:
    """The results up to the end of the dataset, if that is among them, and the state of the input they came from."""
    ready = list(itertools.takewhile(lambda outcome: not isinstance(outcome, StopIteration), outcomes))
    return ready, elements.save() if len(ready) == len(outcomes) else [elements.kind]


def map_in_threads(
    function: Callable[[Element], Element],
    elements: Cursor[Element],
    threads: int,
    run: Run,
    in_order: bool,
    demand: Demand,
    goes_unnoticed: bool = False,
) -> Ahead:
    """An element for each thread is under way, and more if the consumer is sure to ask for them.

    If reading ahead `goes_unnoticed`, as many stay under way, so that the next batch is made while one is used.
    """
    most = threads

    def next_job() -> Callable[[], Any]:
        try:
            element = next(elements)
        except (StopIteration, errors.OpError) as error:
            outcome = error.with_traceback(None)
            return lambda: outcome
        return lambda: function(element)

    def wanted() -> int:
        nonlocal most
        if goes_unnoticed:
            most = max(most, min(demand.count(), _JOBS_AHEAD_FOR_A_THREAD * threads))
        return max(most, min(demand.count(), _JOBS_FOR_A_THREAD * threads))

    return _ahead(next_job, wanted, _Workers(threads, run), in_order, demand if goes_unnoticed else None)


def mapping_in_threads(
    function: Callable[[Element], Element], threads: int, run: Run
) -> Callable[[list[Element]], list[Outcome]]:
    """`function` of each of some elements, with an error in the place of its element."""
    workers = _Workers(threads, run)

    def call(elements: list[Element]) -> list[Outcome]:
        return workers.settle(collections.deque(workers.submit(functools.partial(function, x)) for x in elements))

    weakref.finalize(call, workers.stop)
    return call


def interleave_as_ready(cursors: Iterator[Cursor[Element]], cycle: int, threads: int, run: Run) -> Ahead:
    """Reads `cycle` cursors at a time, and gives whichever element comes first."""
    workers = _Workers(threads, run)
    pending: collections.deque[list[Any]] = collections.deque()

    def read(elements: Cursor[Element]) -> tuple[Cursor[Element], Any]:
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

    def settle() -> list[Outcome]:
        outcomes = [each if isinstance(each, BaseException) else each[1] for each in workers.settle(pending)]
        return [outcome for outcome in outcomes if outcome is not None]

    weakref.finalize(step, workers.stop)
    return Ahead(iter(step, None), settle)


@dataset_op(
    "input_dataset: variant, buffer_size: int64",
    f"slack_period: int = 0; legacy_autotune: bool = True; buffer_size_min: int = 0; {METADATA}",
)
def PrefetchDataset(source: Source, buffer_size: Array) -> Source:
    size = scalar(buffer_size, "buffer_size")
    if size < AUTOTUNE:
        raise invalid(f"buffer_size must be >= 0 or set buffer_size to be {AUTOTUNE} for auto-tuning")

    if not size:
        return source.unchanged(Order.TF1)
    depth = _AUTOMATIC_BUFFER if size == AUTOTUNE else min(size, 2**16)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        (ready, inner), workers = saved or ((), None), _Workers(1, run)
        elements = source.open(workers.run, inner)
        advance = elements.__next__
        ahead = _ahead(lambda: advance, lambda: depth + 1, workers)
        return replaying(ready, ahead.items, lambda: saved_ahead(ahead.settle(), elements))

    return Source(begin, source.count, source.at)


@dataset_op("input_dataset: variant", METADATA)
def CopyToDeviceDataset(source: Source, *, target_device: str) -> Source:
    """tfcompat's own op: TensorFlow calls a remote function for this."""
    device = backend.home_named(target_device)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        elements = source.open(run, saved[0] if saved else None)

        def step() -> Element | None:
            if (element := next(elements, None)) is None or not backend.is_accelerator(device):
                return element
            with jax.enable_x64(True):
                return [transfers.to_device(part, device) if _is_numbers(part) else part for part in element]

        return cursor(step, lambda: [elements.save()], elements.demand)

    return Source(begin, source.count)


def _is_numbers(part: object) -> bool:
    return isinstance(part, (np.ndarray, np.generic)) and part.dtype != object
