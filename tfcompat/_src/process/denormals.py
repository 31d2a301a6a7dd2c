"""Switches this thread's processor to flush denormal floats to zero, as TensorFlow and XLA do.

Without it NumPy gives `log(softmax([0, 100]))` a finite value where they give -inf. It needs glibc on x86-64 or
ARM64; elsewhere `flush` and `restore` do nothing.
"""

import ctypes
import functools
import platform
from collections.abc import Callable

# Which 32-bit word of glibc's femode_t holds the vector unit's controls, and its flush bits.
_CONTROLS = {"x86_64": (1, 0x8040), "aarch64": (0, 1 << 24)}


def _switches() -> tuple[Callable[[], object], Callable[[], object]]:
    try:
        word, bits = _CONTROLS[platform.machine()]
        libm = ctypes.PyDLL("libm.so.6")
        usual, flushing = (ctypes.c_uint32 * 2)(), (ctypes.c_uint32 * 2)()
        libm.fegetmode(usual)
        libm.fegetmode(flushing)
    except (KeyError, OSError, AttributeError):
        return tuple, tuple
    flushing[word] |= bits
    return functools.partial(libm.fesetmode, flushing), functools.partial(libm.fesetmode, usual)


flush, restore = _switches()
