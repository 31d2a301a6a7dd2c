"""Holds off Python's cycle collector during work that makes many objects and no garbage."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Otherwise the collector walks the whole heap each time that it has grown by a quarter."""
    was_enabled = gc.isenabled()
    try:
        if was_enabled:  # otherwise another thread's pause may end just now
            gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Postponement:
    """Of the next full collection. One owner has it until then, so dropped graphs cannot pile up."""

    owner: int | None = None
    usual = raised = 0

    def extend(self, owner: object) -> None:
        young, middle, old = gc.get_threshold()
        if self.owner is None:
            self.owner, self.usual, self.raised = id(owner), old, old
            if self._end not in gc.callbacks:
                gc.callbacks.append(self._end)
        if self.owner == id(owner) and old == self.raised:
            self.raised = gc.get_count()[2] + self.usual
            gc.set_threshold(young, middle, self.raised)

    def _end(self, phase: str, info: dict[str, int]) -> None:
        if info["generation"] == 2 and self.owner is not None:
            young, middle, old = gc.get_threshold()
            gc.set_threshold(young, middle, self.usual if old == self.raised else old)
            self.owner = None


postpone_while_growing = _Postponement().extend
