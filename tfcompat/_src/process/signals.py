"""Keeps Python's signal handlers out of work that must not be seen half done."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

# Those by which users, schedulers and timers ask a program to stop or to save.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGCONT", "SIGTSTP")
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


@contextlib.contextmanager
def signals_deferred() -> Iterator[None]:
    """The handlers of signals that arrive in the block run after it, as they do after an op of TensorFlow's."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {int(number): handler for number in _SIGNALS if callable(handler := signal.getsignal(number))}
    received: dict[int, FrameType | None] = {}
    is_open = True

    def note(number: int, frame: FrameType | None) -> None:
        if is_open:
            received[number] = frame
        else:  # another handler raised before this one was put back
            handlers[number](number, frame)

    try:
        for number in handlers:
            signal.signal(number, note)
        yield
    finally:
        is_open = False
        with contextlib.ExitStack() as late:
            for number, frame in reversed(received.items()):
                late.callback(handlers[number], number, frame)
            for number, handler in handlers.items():
                if (replaced := signal.signal(number, handler)) is not note:
                    signal.signal(number, replaced)  # the block chose another


def on_termination(note: Callable[[], None]) -> None:
    """Has SIGTERM call `note`, and no longer end the process. Only for a program that has asked to handle it."""
    signal.signal(signal.SIGTERM, lambda *_: note())
