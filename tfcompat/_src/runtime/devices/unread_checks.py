"""The reports of checks that programs on an accelerator have made, and that the host has not waited for.

Until a thread has read its reports, its programs take them as a gate on their writes. So when a failure is raised, the
variables are as the failed op left them.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from tfcompat._src.graph.context import state
from tfcompat._src.process import exit_and_fork
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import checks


class Report(NamedTuple):
    words: jax.Array  # the number of the first failed check, or 0, and its details
    failure: Callable[[np.ndarray], BaseException]
    launch: int


# A user's `jax.transfer_guard` lets `jax.device_get` through too, but that takes as long as a small step.
on_purpose = functools.partial(jax.transfer_guard_device_to_host, "allow")

launches = 0  # of programs on accelerators
_unread: dict[threading.Thread, tuple[Report, ...]] = checks.unread


def add(words: jax.Array, failure: Callable[[np.ndarray], BaseException]) -> None:
    """Notes the report of the program that was launched last."""
    with on_purpose():
        words.copy_to_host_async()
    _unread[threading.current_thread()] = (*of_thread(), Report(words, failure, launches))


def of_thread() -> tuple[Report, ...]:
    """Oldest first. An input pipeline has none: `ignore_errors` must not swallow the failure of a step."""
    return _unread.get(threading.current_thread(), ()) if _unread and not state.in_pipeline else ()


def read(reports: Sequence[Report], is_waiting_anyway: bool = False) -> None:
    """Raises the first failure among these of the thread's reports, and then forgets all the others too."""
    if not reports:
        return
    thread, unread = threading.current_thread(), of_thread()
    chosen = set(map(id, reports))
    if left := tuple(report for report in unread if id(report) not in chosen):
        _unread[thread] = left
    else:
        _unread.pop(thread, None)
    try:
        _raise_first([report for report in unread if id(report) in chosen], is_waiting_anyway)
    except BaseException:
        _unread.pop(thread, None)
        raise


def read_all(is_waiting_anyway: bool = False) -> None:
    """Reads this thread's reports, and those that other threads left when they ended."""
    if _unread and not state.in_pipeline:
        read(of_thread(), is_waiting_anyway)
        for thread in [thread for thread in _unread.copy() if not thread.is_alive()]:
            _raise_first(_unread.pop(thread, ()), is_waiting_anyway)


def _raise_first(reports: Sequence[Report], is_waiting_anyway: bool) -> None:
    for report in reports:
        counts["bytes_to_host"] += report.words.nbytes
        counts["waits"] += report.launch == launches and not is_waiting_anyway  # otherwise the device has more to do
        with on_purpose():
            words = np.asarray(report.words)
        if words[0]:
            raise report.failure(words) from None


checks.raise_unread.fill(read_all)
exit_and_fork.at_own_exit(lambda: _raise_first([each for reports in _unread.values() for each in reports], True))
exit_and_fork.after_fork(_unread.clear)
