"""Keeps daemon threads out of XLA while Python exits: one that returns from it then aborts the process."""

import threading
import time

from tfcompat._src.process import exit_and_fork
from tfcompat._src.types import claims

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
