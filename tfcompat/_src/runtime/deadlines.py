"""Ends loops at a run's timeout. A compiled loop asks the host for the time, a few dozen times a second."""

import contextlib
import time
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.graph.context import state
from tfcompat._src.types import errors

MESSAGE = "Timed out waiting for notification"
FIRST_STRIDE = 16  # iterations before a loop first asks

_MILLISECONDS_BETWEEN_POLLS = 20
_WRAP = 2**30  # so that times and counts fit in int32


def check() -> None:
    if state.deadline is not None and time.monotonic() > state.deadline:
        raise errors.DeadlineExceededError(None, None, MESSAGE)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """For compiling, which a timeout chosen for TensorFlow does not allow for."""
    start = time.monotonic()
    try:
        yield
    finally:
        if state.deadline is not None:
            state.deadline += time.monotonic() - start


def milliseconds_left() -> np.ndarray:
    assert state.deadline is not None
    return np.array(min(max((state.deadline - time.monotonic()) * 1000, 0), _WRAP), np.int32)


def new_clock() -> jax.Array:
    """Iterations until the next poll, or 0 once time is up; the last such count; the last poll's time; time spent."""
    return jnp.array([FIRST_STRIDE, FIRST_STRIDE, -1, 0], np.int32)


def tick(clock: jax.Array, allowed: jax.Array) -> jax.Array:
    """The clock after one more iteration of a loop that may take `allowed` milliseconds."""
    kind = jax.ShapeDtypeStruct(clock.shape, clock.dtype)
    return jax.lax.cond(
        clock[0] > 1, lambda: clock.at[0].add(-1), lambda: jax.pure_callback(_poll, kind, clock, allowed)
    )


def _poll(clock: jax.Array, allowed: jax.Array) -> np.ndarray:
    _, stride, last, spent = np.asarray(clock).tolist()
    now = int(time.monotonic() * 1000) % _WRAP
    if last >= 0:
        passed = (now - last) % _WRAP
        spent += passed
        stride = min(max(stride * _MILLISECONDS_BETWEEN_POLLS // max(passed, 1), 1), _WRAP)
    return np.array([stride * (spent < int(np.asarray(allowed))), stride, now, spent], np.int32)
