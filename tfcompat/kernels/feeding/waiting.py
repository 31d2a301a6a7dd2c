"""Waits that end at the run's deadline. Python's locks let Ctrl-C through."""

import time
from typing import Any

from tfcompat.core import context, errors


def acquire(lock: Any) -> None:
    deadline = context.state.deadline
    if not lock.acquire(timeout=-1 if deadline is None else max(deadline - time.monotonic(), 0)):
        raise errors.DeadlineExceededError(None, None, "Timed out waiting for notification")
