"""Waits that end at the run's deadline, or at Ctrl-C."""

import math
import time
from typing import Any

from tfcompat._src.graph import context
from tfcompat._src.types import errors

# A signal that lands just before a wait, or on another thread, does not wake it, so no wait is long.
_SLICE_SECONDS = 0.2


def acquire(lock: Any) -> None:
    deadline = math.inf if context.state.deadline is None else context.state.deadline
    while not lock.acquire(timeout=min(max(deadline - time.monotonic(), 0), _SLICE_SECONDS)):
        if time.monotonic() >= deadline:
            raise errors.DeadlineExceededError(None, None, "Timed out waiting for notification")
