"""Lets glibc keep a program's scratch space for its next call, and nothing else.

XLA's CPU backend allocates that space anew on every call. glibc learns to keep blocks of up to 32 MiB, but returns a
larger one to the system at once, so each step would fault all its pages in again: which can double a convolutional
network's time. Its limit is raised only during such a call, so that the user's own arrays go back when they are freed.
"""

import contextlib
import ctypes
import functools
import os
import time
from collections.abc import Iterator

import numpy as np

_KEPT_BY_DEFAULT = 2**25
_LARGEST_KEPT_BLOCK = 2**28
_LARGEST_KEPT_BETWEEN_CALLS = 2**22  # a larger block still reuses the idle scratch space
_MOST_FREE_BYTES = 2**29
_SECONDS_BETWEEN_COUNTS = 1.0
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class _Usage(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_size_t)
        for name in "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()
    ]


class _Heap:
    def __init__(self) -> None:
        self._libc = ctypes.PyDLL("libc.so.6")
        self._libc.mallinfo2.restype = _Usage
        self._allowance = 0  # free bytes that are worth keeping
        self._returned = 0  # free bytes whose pages the system has back
        self._next_count = 0.0

    def open(self, size: int) -> None:
        self._allowance = max(self._allowance, min(2 * size, _MOST_FREE_BYTES))
        # Setting either one stops glibc from adapting both, so the second follows only if the first is accepted.
        if self._libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK):
            self._libc.mallopt(_M_TRIM_THRESHOLD, self._allowance)

    def close(self) -> None:
        """Arrays that were made in the idle scratch space leave holes when freed, which only a trim gives back."""
        self._libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BETWEEN_CALLS)
        if time.monotonic() < self._next_count:
            return
        self._next_count = time.monotonic() + _SECONDS_BETWEEN_COUNTS
        free = self._libc.mallinfo2().fordblks
        self._returned = min(self._returned, free)
        if free > self._returned + 2 * self._allowance:
            self._libc.malloc_trim(ctypes.c_size_t(0))
            self._returned = self._libc.mallinfo2().fordblks


@functools.cache
def _heap() -> _Heap | None:
    """None without glibc 2.33, or if the user has tuned it."""
    tuned = {"MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"} & os.environ.keys()
    if tuned or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", ""):
        return None
    try:
        return _Heap()
    except (OSError, AttributeError):
        return None


_is_adapting = True  # as glibc does until it is first told a limit
_largest_expected = 0


def expect_arrays_of(size: int) -> None:
    """Has glibc keep room for 32 such arrays, up to 64 MiB. By itself it keeps two, and a tape holds more."""
    global _largest_expected
    if size > _largest_expected:
        _largest_expected = size
        np.empty(min(16 * size, _KEPT_BY_DEFAULT - 2**16), np.uint8)  # it adapts to the largest block freed


@contextlib.contextmanager
def keeping(size: int) -> Iterator[None]:
    """For a call that allocates about `size` bytes and soon frees them."""
    global _is_adapting
    _is_adapting &= size < _KEPT_BY_DEFAULT
    if _is_adapting or (heap := _heap()) is None:
        yield
        return
    try:
        heap.open(size)
        yield
    finally:
        heap.close()
