"""Checks on values that raise the same error on the host and from compiled code."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, ArrayModule, is_concrete
from tfcompat._src.util.slots import Slot

Message = str | Callable[..., str]

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (4, 8)}


class ShapeError(ValueError):
    """A shape rule's refusal. TensorFlow often words it differently once the graph runs: that is `at_run`."""

    def __init__(self, message: str, at_run: str | None = None) -> None:
        super().__init__(message)
        self.at_run = at_run or message


class _Tracing(threading.local):
    trace: Any = None  # the runtime's record of the program being traced


tracing = _Tracing()
# By thread, the reports that an accelerator has made and the host has not read. While there is one, writes are gated.
unread: dict[threading.Thread, tuple[Any, ...]] = {}
# Waits for the checks that an accelerator has yet to report on, and raises the first that failed.
raise_unread: Slot[Callable[[], None]] = Slot("raise_unread", lambda: None)


def is_compiled_alone() -> bool:
    """Whether the op being traced is a program of its own, so that XLA has no neighbours to fuse it with."""
    return tracing.trace is not None and tracing.trace.step.node is None


def invalid(message: str) -> errors.OpError:
    """An InvalidArgumentError for a kernel to raise; the executor adds the op and the user's line."""
    return errors.InvalidArgumentError(None, None, message)


def describe(message: Message, details: Iterable[object]) -> str:
    values = [np.asarray(detail)[()] for detail in details]
    return message(*values) if callable(message) else message.format(*values) if values else message


def require(
    ok: Array, message: Message, *details: Array, error: type[errors.OpError] = errors.InvalidArgumentError
) -> None:
    """Fails the op unless all of `ok` is true.

    `message` is a format string or a function over `details`, which are small arrays (32 words in all).
    Compiled code carries on after a failure, so what follows must be harmless on bad values.
    """
    if is_concrete(ok):
        if ok.all() if isinstance(ok, np.ndarray) else ok:
            return
        if tracing.trace is None:
            raise error(None, None, describe(message, details))
    tracing.trace.require(ok, message, details, error)


def require_each(
    xp: ArrayModule, ok: Array, values: Array, message: Callable[[str, Any], str], **options: type[errors.OpError]
) -> None:
    """Like `require`, for the first bad element: `message` gets its position, as "[0,2]" or "", and its value."""
    if ok.size == 0 or (is_concrete(ok) and ok.all()):
        return
    shape = ok.shape

    def at_position(flat: int, value: object, *open_sizes: int) -> str:
        sizes = iter(open_sizes)
        dims = [size if isinstance(size, int) else next(sizes) for size in shape]
        return message(f"[{','.join(map(str, np.unravel_index(flat, dims)))}]" if shape else "", value)

    positions = np.int32 if ok.size < 2**31 else np.int64
    # A plain minimum: XLA's argmin is several times slower, and compiled code computes this on every run.
    first = xp.min(xp.where(xp.reshape(ok, -1), ok.size, xp.arange(ok.size, dtype=positions)))
    value = xp.reshape(values, (ok.size, *values.shape[ok.ndim :]))[first]
    open_sizes = [xp.asarray(size) for size in shape if not isinstance(size, int)]
    require(first == ok.size, at_position, first, value, *open_sizes, **options)


def require_indices(xp: ArrayModule, indices: Array, limit: int, name: str = "indices") -> None:
    """Requires every index to lie in [0, limit)."""
    if type(indices) is np.ndarray and indices.itemsize >= 4 and limit < 2**31:
        if np.maximum.reduce(indices.view(_UNSIGNED[indices.itemsize]), None, initial=0) < limit:
            return  # a negative index would have looked huge
    ok = indices >= 0
    if limit <= np.iinfo(indices.dtype).max:
        ok = ok & (indices < limit)
    require_each(xp, ok, indices, lambda position, value: f"{name}{position} = {value} is not in [0, {limit})")
