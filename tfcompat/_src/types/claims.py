"""Orders the threads that use one cell, so that a long step holds up only those that need its variables.

A thread claims cells while it holds `cell_lock`, and waits for every earlier claim that writes what it uses or uses
what it writes. While no claim is held, the lock alone is enough.
"""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any

# One lock for all cells: a step takes it once however many variables it has, and cannot deadlock.
cell_lock = threading.RLock()
held: dict[int, tuple[Sequence[Any], Sequence[int]]] = {}  # by thread, oldest first

_released = threading.Condition(cell_lock)
_SECONDS_BETWEEN_CHECKS = 0.05  # Ctrl-C may come between a release and its notice


def take(cells: Sequence[object], written: Sequence[int]) -> None:
    """`written` holds positions in `cells`. The caller has the lock, and calls `release` even if this raises."""
    thread = threading.get_ident()
    if held:
        held.pop(thread, None)  # one that Ctrl-C left would keep its old place in the line
    held[thread] = cells, written
    while len(held) > 1 and _is_blocked(thread):
        _released.wait(_SECONDS_BETWEEN_CHECKS)


def is_held() -> bool:
    return threading.get_ident() in held


def release() -> None:
    held.pop(threading.get_ident(), None)
    if held:
        with cell_lock:
            _released.notify_all()


def _is_blocked(thread: int) -> bool:
    cells, written = held[thread]
    used, changed = set(map(id, cells)), {id(cells[position]) for position in written}
    for other, (cells, written) in list(held.items()):
        if other == thread:
            break
        if not changed.isdisjoint(map(id, cells)) or any(id(cells[position]) in used for position in written):
            return True
    return False


@contextlib.contextmanager
def turn(cells: Sequence[object], writing: bool) -> Iterator[None]:
    """Holds the lock and a claim for a block. Inside this thread's own claim it does not wait again."""
    with cell_lock:
        if is_held():
            yield
            return
        try:
            take(cells, range(len(cells) if writing else 0))
            yield
        finally:
            release()


@contextlib.contextmanager
def reading(cells: Sequence[object]) -> Iterator[None]:
    """Holds off the writers of these cells for a long block. Unlike `turn`, it leaves the lock to other threads."""
    if is_held():
        yield
        return
    try:
        with cell_lock:
            take(cells, ())
        yield
    finally:
        release()


def wait_for(cell: object, writing: bool) -> None:
    """After this, a caller that has the lock has the cell to itself until it lets the lock go."""
    with turn([cell], writing):
        pass
