"""Registers every handler that runs at exit or after a fork. docs/architecture.md lists them."""

import atexit
import os
from collections.abc import Callable

from tfcompat._src.types import claims


def at_exit(handler: Callable[[], object]) -> None:
    """Handlers run in the reverse of their order here, in forked children too."""
    atexit.register(handler)


def at_own_exit(handler: Callable[[], object]) -> None:
    """For what this process owns, such as a temporary folder, which a forked child's exit must leave alone."""
    owner = os.getpid()
    atexit.register(lambda: handler() if os.getpid() == owner else None)


def after_fork(handler: Callable[[], object]) -> None:
    """For records of threads: a forked child has none of its parent's."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=handler)


after_fork(claims.held.clear)
