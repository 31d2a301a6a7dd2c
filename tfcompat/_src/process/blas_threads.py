"""Keeps BLAS to the calling thread while LAPACK works on a small matrix.

NumPy and SciPy each bring an OpenBLAS, whose threads spin while they wait. LAPACK hands them many short jobs, and each
can take a whole time slice if the other library's threads, or another process, hold the cores.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = contextlib.ExitStack()
_callers = 0  # the setting is the whole process's, so the last one to leave restores it


@functools.cache
def _libraries(_has_scipy: bool) -> "ThreadpoolController":
    """Those that are loaded. JAX calls SciPy's."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def only_one() -> Iterator[None]:
    """A block in which BLAS starts no threads."""
    global _callers
    libraries = _libraries("scipy.linalg" in sys.modules)
    with _lock:
        if not _callers:
            _limit.enter_context(libraries.limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
