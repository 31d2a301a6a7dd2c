"""Python's exit: keeping daemon threads out of XLA, which would abort the process, and object stores within reach."""

import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from tfcompat._src.process import exit_and_fork
from tfcompat._src.types import claims

if TYPE_CHECKING:
    import asyncio

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 30
_SECONDS_TO_SETTLE = 0.02  # around a step, a thread also enters XLA to convert and free arrays
_HOLD_SECONDS = 5  # not for ever, since a later exit handler may be waiting for that thread

started = False
_finished = threading.Event()


def _let_steps_finish() -> None:
    global started
    started, deadline = True, time.monotonic() + _LONGEST_WAIT_SECONDS
    try:
        busy = any(thread.daemon for thread in threading.enumerate())
        while busy and time.monotonic() < deadline:
            busy = bool(claims.held.keys() - {threading.get_ident()})
            time.sleep(_SECONDS_TO_SETTLE)
            busy |= bool(claims.held.keys() - {threading.get_ident()})
    finally:
        _finished.set()


exit_and_fork.at_exit(_let_steps_finish)


def hold_daemon_thread() -> None:
    global started
    if threading.current_thread().daemon:
        _finished.wait()
        time.sleep(_HOLD_SECONDS)
        started = False


class _LastingPool(ThreadPoolExecutor):
    """Does the work itself once the main thread has ended, when Python's pools refuse it."""

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        try:
            return super().submit(function, *args, **kwargs)
        except RuntimeError:
            future: Future[T] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@functools.cache
def keep_loop_working(loop: "asyncio.AbstractEventLoop") -> None:
    """fsspec's loop looks up host names in a pool, and a save may come after the main thread's end."""
    loop.set_default_executor(_LastingPool())
