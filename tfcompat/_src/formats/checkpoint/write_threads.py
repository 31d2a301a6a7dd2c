"""The threads that write checkpoints, and waiting for those that their callers left running."""

import os
import threading
from collections.abc import Callable

from tfcompat._src.formats.files import paths
from tfcompat._src.process import exit_and_fork
from tfcompat._src.util import logs

_unsettled: set["WriteThread"] = set()
exit_and_fork.after_fork(_unsettled.clear)


class WriteThread(threading.Thread):
    """Runs `write`, for which readers of the folder wait, and then `afterwards`. Python waits for both at exit.

    `write` is given a function to call once its caller may go on.
    """

    def __init__(
        self, path: str, write: Callable[[Callable[[], None]], None], afterwards: Callable[[], None] | None = None
    ) -> None:
        super().__init__(name="tfcompat-checkpoint", daemon=False)
        self.folder, self.settled = _folder_of(path), threading.Event()
        self._path, self._write, self._afterwards = path, write, afterwards
        self._released = threading.Event()
        self._is_left = False
        self._error: BaseException | None = None
        self._process = os.getpid()

    def run(self) -> None:
        try:
            try:
                self._write(self._leave)
            finally:
                del self._write  # it holds the values
                _unsettled.discard(self)
                self.settled.set()
            if self._afterwards is not None:
                self._afterwards()
        except BaseException as error:
            self._error = error
            if self._is_left:  # the program may never ask
                logs.error("The asynchronous save of %s failed: %s", self._path, error)
        finally:
            self._afterwards = None
            self._released.set()

    def _leave(self) -> None:
        self._is_left = True
        _unsettled.add(self)
        self._released.set()

    def begin(self) -> None:
        """Returns when `write` allows it or has finished, and raises what it has raised by then."""
        self.start()
        self._released.wait()
        if not self._is_left:
            self.finish()

    def finish(self) -> None:
        """Waits for the end, and raises the write's error once. On this thread or in a forked child it does nothing."""
        if threading.current_thread() is not self and os.getpid() == self._process:
            self.join()
            error, self._error = self._error, None
            if error is not None:
                raise error


def _folder_of(path: str) -> str:
    return paths.canonical(os.path.dirname(path))


def wait_beside(path: str) -> None:
    """Waits until the checkpoints that this process is writing in the folder of `path` are in place and listed."""
    if _unsettled and not isinstance(threading.current_thread(), WriteThread):
        for thread in list(_unsettled):
            if thread.folder == _folder_of(path):
                thread.settled.wait()
