"""A line of progress for a long command. It shows only on a terminal, once the work has proved long."""

import contextlib
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import rich.progress

T = TypeVar("T")
SECONDS_BEFORE_SHOWING = 0.5


class Task:
    """What is being done, and how much of it."""

    def __init__(self, display: "rich.progress.Progress | None", description: str, total: int | None) -> None:
        self._shown = (display, display.add_task(description, total=total)) if display is not None else None

    def advance(self, amount: int = 1) -> None:
        if self._shown:
            self._shown[0].advance(self._shown[1], amount)


@contextlib.contextmanager
def shown(description: str, total: int | None = None) -> Iterator[Task]:
    """Without a total, the bar only shows that work goes on. The line is erased at the end."""
    if not sys.stderr.isatty():
        yield Task(None, description, total)
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    text = progress.TextColumn("{task.description}", markup=False)
    display = progress.Progress(
        text, *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    )
    timer = threading.Timer(SECONDS_BEFORE_SHOWING, display.start)
    timer.start()
    try:
        yield Task(display, description, total)
    finally:
        timer.cancel()
        timer.join()
        if display.live.is_started:
            display.stop()


def each(items: Sequence[T], description: str) -> Iterable[T]:
    """The items, with a bar that counts them."""
    with shown(description, len(items)) as task:
        for item in items:
            yield item
            task.advance()
