"""Keeps daemon threads out of XLA while Python exits: one that returns from it then aborts the process."""

import atexit
import threading
import time

from tfcompat.core import claims

_LONGEST_WAIT_SECONDS = 30
_HOLD_SECONDS = 5  # not for ever, since a later exit handler may be waiting for that thread

started = False
_finished = threading.Event()


@atexit.register
def _let_steps_finish() -> None:
    global started
    started, deadline = True, time.monotonic() + _LONGEST_WAIT_SECONDS
    try:
        while claims.held.keys() - {threading.get_ident()} and time.monotonic() < deadline:
            time.sleep(0.001)
    finally:
        _finished.set()


def hold_daemon_thread() -> None:
    global started
    if threading.current_thread().daemon:
        _finished.wait()
        time.sleep(_HOLD_SECONDS)
        started = False
