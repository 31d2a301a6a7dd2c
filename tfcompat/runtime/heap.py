"""Lets glibc keep large freed blocks for the next step.

XLA's CPU backend allocates a program's scratch space anew on every call. glibc returns a block of over 32 MiB to the
system at once, so each step would fault all its pages in again: which can double a convolutional network's time.
"""

import ctypes
import os

_LARGEST_KEPT_BLOCK = 2**28
_MOST_FREE_AT_TOP = 2**29
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_blocks() -> None:
    """Does nothing without glibc, or if the user has tuned it."""
    tuned = {"MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"} & os.environ.keys()
    if tuned or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", ""):
        return
    try:
        mallopt = ctypes.CDLL("libc.so.6").mallopt
    except (OSError, AttributeError):
        return
    # Setting either one stops glibc from adapting both, so the second follows only if the first is accepted.
    if mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK):
        mallopt(_M_TRIM_THRESHOLD, _MOST_FREE_AT_TOP)
