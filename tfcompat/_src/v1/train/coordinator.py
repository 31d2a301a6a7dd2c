"""Stopping a group of threads together, and handing their first exception to the thread that joins them."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Self

from tfcompat._src.types import errors
from tfcompat._src.util import logs

_POLL_SECONDS = 0.05


class Coordinator:
    """Exceptions of `clean_stop_exception_types` ask for a stop without counting as failures.

    By default that is OutOfRangeError, the end of an input. The first failure that a thread reports is raised by
    `join`.

    >>> coord = tf.train.Coordinator()
    >>> coord.request_stop(ValueError("bad record"))
    >>> coord.join()
    Traceback (most recent call last):
    ValueError: bad record
    """

    def __init__(self, clean_stop_exception_types: Iterable[type[BaseException]] | None = None) -> None:
        clean = clean_stop_exception_types
        self._clean_stop_exception_types = (errors.OutOfRangeError,) if clean is None else tuple(clean)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._failure: BaseException | None = None
        self._joined = False
        self._registered_threads: set[threading.Thread] = set()

    def _failure_in(self, ex: object) -> BaseException | None:
        error = ex[1] if isinstance(ex, tuple) and len(ex) == 3 else ex
        if error is None or isinstance(error, self._clean_stop_exception_types):
            return None
        if not isinstance(error, BaseException):
            return ValueError(f"request_stop() takes an exception or sys.exc_info(), but got {ex!r}")
        return error

    def request_stop(self, ex: BaseException | tuple[object, ...] | None = None) -> None:
        """Asks every thread to stop. The first request's exception, or `exc_info` tuple, is raised by `join`."""
        failure = self._failure_in(ex)
        with self._lock:
            if self._joined and failure is not None:
                raise failure  # nobody else would ever see it
            if not self._stopping.is_set():
                if failure is not None:
                    logs.info("Error reported to Coordinator: %s, %s", type(failure), failure)
                self._failure = failure
                self._stopping.set()

    def clear_stop(self) -> None:
        """Forgets the request to stop and its exception, so that the coordinator can be used again."""
        with self._lock:
            self._joined, self._failure = False, None
            self._stopping.clear()

    def should_stop(self) -> bool:
        """Whether a stop has been requested."""
        return self._stopping.is_set()

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """Turns an exception in the block into a request to stop."""
        try:
            yield
        except BaseException:
            self.request_stop(sys.exc_info())

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Waits for a request to stop. False if `timeout` seconds pass first."""
        return self._stopping.wait(timeout)

    def register_thread(self, thread: threading.Thread) -> None:
        """Makes `join` wait for this thread too."""
        with self._lock:
            self._registered_threads.add(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Waits for these threads and the registered ones: without limit until a stop, then for the grace period."""
        with self._lock:
            awaited = self._registered_threads.union(threads or ())

        def alive() -> list[threading.Thread]:
            return [thread for thread in awaited if thread.is_alive()]

        while alive() and not self.wait_for_stop(_POLL_SECONDS):
            pass
        deadline, pause = time.monotonic() + stop_grace_period_secs, _POLL_SECONDS / 64
        while (late := alive()) and time.monotonic() < deadline:
            time.sleep(pause := min(2 * pause, _POLL_SECONDS))
        with self._lock:
            self._joined, self._registered_threads = True, set()
        self.raise_requested_exception()
        if late:
            message = f"Coordinator stopped with threads still running: {' '.join(thread.name for thread in late)}"
            if not ignore_live_threads:
                raise RuntimeError(message)
            logs.info(message)

    @property
    def joined(self) -> bool:
        return self._joined

    def raise_requested_exception(self) -> None:
        """Raises the exception that came with the request to stop, if there was one."""
        if (failure := self._failure) is not None:
            raise failure


class LooperThread(threading.Thread):
    """Calls `target`, or a subclass's `run_loop`, every so many seconds until the coordinator stops."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., object] | None = None,
        args: Sequence[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> None:
        if not isinstance(coord, Coordinator):
            raise ValueError(f"'coord' argument must be a Coordinator: {coord}")
        if not target and (args or kwargs):
            raise ValueError("'args' and 'kwargs' argument require that you also pass 'target'")
        super().__init__(daemon=True)
        self._coord, self._timer_interval_secs = coord, timer_interval_secs
        self._call = target, args or (), kwargs or {}
        coord.register_thread(self)

    @classmethod
    def loop(
        cls,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., object],
        args: Sequence[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> Self:
        """Makes a looper and starts it."""
        looper = cls(coord, timer_interval_secs, target, args, kwargs)
        looper.start()
        return looper

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(max(due - time.monotonic(), 0)):
                due += self._timer_interval_secs or 0
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """For subclasses: runs before the first round."""

    def stop_loop(self) -> None:
        """For subclasses: runs after the last round."""

    def run_loop(self) -> None:
        target, args, kwargs = self._call
        if target:
            target(*args, **kwargs)
