"""Says on a terminal what a slow step is waiting for, so that it does not seem to hang; and on request, its plan."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

LOGGING = "plan" in os.environ.get("TFCOMPAT_LOG", "").split(",")
_PATIENCE_SECONDS = 3.0
_STDERR = 2  # not `sys.stderr`, which programs replace with objects that are not made for another thread


def log(text: str) -> None:
    if LOGGING:
        print(f"tfcompat plan: {text}", file=sys.stderr)


@contextlib.contextmanager
def announced_if_slow(activity: str) -> Iterator[None]:
    """Prints one line if the block is still running after a few seconds. Logs and pipes get nothing."""
    if not os.isatty(_STDERR):
        yield
        return
    line = f"tfcompat: still {activity} a large step; later runs of it will not wait for this.\n"
    timer = threading.Timer(_PATIENCE_SECONDS, os.write, (_STDERR, line.encode()))
    timer.daemon = True
    with contextlib.suppress(RuntimeError):  # Python starts no thread while it exits
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
