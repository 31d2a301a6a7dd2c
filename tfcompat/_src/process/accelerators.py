"""What can be known of this machine's accelerators without starting JAX, and the memory that JAX may take of a GPU.

JAX fixes its allocator when it starts, and programs list their GPUs before they say how to use them.
"""

import ctypes
import glob
import importlib.util
import os
import re
from pathlib import Path

POSING = "TFCOMPAT_POSING_GPUS"
ON_CPU = "on the CPU"

_DRIVER_FILES = ("/dev/nvidia0", "/dev/nvidiactl", "/dev/dxg")  # where JAX looks too; the last is WSL's
_CARD_FILES = "/proc/driver/nvidia/gpus/*/information"
_CUDA_PLUGINS = ("jax_plugins.xla_cuda12", "jax_plugins.xla_cuda13")
_FRACTIONS = ("XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION")  # JAX refuses both at once
_MOST_OF_A_CARD = 0.95  # TensorFlow leaves about as much to the driver; JAX would stop at 0.75


def posing_count() -> int:
    """How many CPU devices are to stand in for GPUs."""
    setting = os.environ.get(POSING) or "0"
    if not setting.isdecimal():
        raise ValueError(f"{POSING} must be a number of devices, but it is {setting!r}.")
    return int(setting)


def has_plugin() -> bool:
    """JAX reaches accelerators through plug-ins, so without one there is none."""
    return bool(importlib.util.find_spec("jax_plugins") or importlib.util.find_spec("libtpu"))


def may_have_any() -> bool:
    return bool(posing_count()) or has_plugin()


def has_cuda_plugin() -> bool:
    return bool(importlib.util.find_spec("jax_plugins")) and any(map(importlib.util.find_spec, _CUDA_PLUGINS))


def has_nvidia_card() -> bool:
    """Whether the machine has one, and the environment has not hidden it."""
    platforms = os.environ.get("JAX_PLATFORMS") or "cuda"
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not re.search("cuda|gpu", platforms)
    return not is_hidden and any(map(os.path.exists, _DRIVER_FILES))


def card_sizes() -> list[int]:
    """The bytes of each GPU that CUDA shows this process. From now on CUDA_VISIBLE_DEVICES has no effect."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    count, card, size, sizes = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t(), []
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):  # each returns 0 for success
        return []
    for ordinal in range(count.value):
        if driver.cuDeviceGet(ctypes.byref(card), ordinal) or driver.cuDeviceTotalMem_v2(ctypes.byref(size), card):
            return []
        sizes.append(size.value)
    return sizes


def described() -> str:
    """Where work will run, for the launcher. It leaves CUDA alone: the program may yet choose its GPUs."""
    if posing_count():
        return "on CPU devices that pose as GPUs"
    if not has_nvidia_card():
        return "on the accelerator that JAX finds" if has_plugin() and not has_cuda_plugin() else ON_CPU
    if not has_cuda_plugin():
        return f"{ON_CPU} (JAX cannot use this machine's GPU: install tfcompat[cuda13] or tfcompat[cuda12])"
    texts = (Path(file).read_text() for file in sorted(glob.glob(_CARD_FILES)))
    models = dict.fromkeys(model for text in texts for model in re.findall(r"^Model:\s*(.*\S)", text, re.MULTILINE))
    return f"on the GPU ({', '.join(models)})" if models else "on the GPU"


def grow_memory_on_demand() -> None:
    """Always, since a program may ask for growth after JAX has started."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if not any(map(os.environ.get, _FRACTIONS)):
        limit_memory(_MOST_OF_A_CARD)


def limit_memory(fraction: float) -> None:
    """Caps what JAX takes of each GPU, if it has not started."""
    # The older name, which users' own settings mostly have: assigning it later then replaces this one.
    name = next(filter(os.environ.get, _FRACTIONS), _FRACTIONS[1])
    os.environ[name] = str(fraction)
