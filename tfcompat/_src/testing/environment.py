"""What a test can ask about the machine and the build, and how it places work."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph import raw, scopes
from tfcompat._src.process import exit_and_fork
from tfcompat._src.runtime.devices import devices

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Tensor

Scope = contextlib.AbstractContextManager[Any]


@functools.cache
def get_temp_dir() -> str:
    """A folder for this process's tests, removed when it exits."""
    parent = os.environ.get("TEST_TMPDIR")
    if parent:
        os.makedirs(parent, exist_ok=True)
    folder = tempfile.mkdtemp(prefix="tfcompat-test-", dir=parent)
    exit_and_fork.at_own_exit(lambda: shutil.rmtree(folder, ignore_errors=True))
    return folder


def test_src_dir_path(relative_path: str) -> str:
    """A path under TensorFlow's source folder in Bazel's `TEST_SRCDIR`, which must be set."""
    return os.path.join(os.environ["TEST_SRCDIR"], "org_tensorflow/tensorflow", relative_path)


def get_path_to_datafile(path: str) -> str:
    """A path relative to the calling source file."""
    return os.path.join(os.path.dirname(sys._getframe(1).f_code.co_filename), path)


def get_data_files_path() -> str:
    """The folder of the calling source file."""
    return os.path.dirname(sys._getframe(1).f_code.co_filename)


def gpu_device_name() -> str:
    """ "/device:GPU:0" if JAX sees a GPU, and otherwise the empty string."""
    return "/device:GPU:0" if devices.list_physical_devices("GPU") else ""


def has_gpu() -> bool:
    """The answer for TensorFlow's GPU build options: whether JAX has a GPU to run on."""
    return is_gpu_available()


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: tuple[int, int] | None = None) -> bool:
    """Whether JAX sees a GPU. Unlike in TensorFlow, the two arguments do not narrow the answer."""
    return bool(gpu_device_name())


def never() -> bool:
    """The answer for TensorFlow's build options that have no counterpart here: MKL, ROCm, sanitizers and so on."""
    return False


def always() -> bool:
    """The answer for the build options that always hold here, such as XLA."""
    return True


def set_producer_version(graph: Graph, producer_version: int) -> None:
    """Tests call this to be allowed a retired op. Every graph here allows those, so there is nothing to set."""


def device(use_gpu: bool) -> Scope:
    return scopes.device("/device:GPU:0" if use_gpu and is_gpu_available() else "/device:CPU:0")


def use_gpu() -> Scope:
    return device(use_gpu=True)


def force_gpu() -> Scope:
    return scopes.device("/device:GPU:0")


def force_cpu() -> Scope:
    return scopes.device("/device:CPU:0")


def _reordered(value: Any, channels_first: bool) -> Tensor | Sequence[object]:
    is_tensor = hasattr(value, "get_shape")
    rank = value.shape.rank if is_tensor else len(value)
    order = [0, rank - 1, *range(1, rank - 1)] if channels_first else [0, *range(2, rank), 1]
    return raw.Transpose(value, np.array(order, np.int32)) if is_tensor else [value[axis] for axis in order]


def NHWCToNCHW(input_tensor: Tensor | Sequence[object]) -> Tensor | Sequence[object]:
    """A tensor, or a list with one entry for each axis, with the channels moved to the front."""
    return _reordered(input_tensor, channels_first=True)


def NCHWToNHWC(input_tensor: Tensor | Sequence[object]) -> Tensor | Sequence[object]:
    return _reordered(input_tensor, channels_first=False)


def print_stack_on_crash() -> None:
    """Has Python print every thread's stack if the process crashes."""
    faulthandler.enable(sys.__stderr__ or sys.stderr)
