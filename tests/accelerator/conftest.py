"""A process has one set of devices, so this folder runs by itself, as `pytest tests/accelerator`.

It uses the machine's accelerators, or with TFCOMPAT_POSING_GPUS=2, as under `make test`, two CPU devices that pose.
"""

import collections
import os
import subprocess
import sys
import textwrap

import jax
import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime.compile.kernel_calls import KernelCalls
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types import checks

Cost = collections.namedtuple("Cost", "up down between waits on_numpy")


@pytest.fixture(autouse=True)
def on_an_accelerator(fresh_state):
    assert backend.accelerators(), "There is no accelerator: set TFCOMPAT_POSING_GPUS=2."
    yield
    checks.raise_unread.call()


@pytest.fixture
def two_gpus():
    if len(backend.accelerators()) < 2:
        pytest.skip("needs two GPUs")


@pytest.fixture
def run_program():
    """Runs code that starts with `tf` imported, in a process of its own, and gives what it printed."""

    def run(code, **environment):
        command = [sys.executable, "-c", f"import tfcompat as tf\n{textwrap.dedent(code)}"]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def cost_of(monkeypatch):
    """Measures a step once it is steady. `on_numpy` names the ops that computed on an array of floats."""

    def measure(step, warm_up=5, uses_host=False):
        for _ in range(warm_up):
            step()
        names, on_numpy = [], KernelCalls.on_numpy

        def noting(calls, values, state=None):
            kinds = calls.binding.in_dtypes
            has_data = any(kind.is_floating and np.size(value) > 1 for kind, value in zip(kinds, values))
            has_variable = any(getattr(value, "dims", None) and value.dtype.is_floating for value in values)
            if (has_data or has_variable) and not (calls.only_moves or calls.op.reshapes or checks.tracing.trace):
                names.append(calls.op.name)
            return on_numpy(calls, values, state)

        tf.stats(reset=True)
        with monkeypatch.context() as patch:
            patch.setattr(KernelCalls, "on_numpy", noting)
            # JAX refuses any transfer that went round the counters. Programs on the host take NumPy's arrays.
            with jax.transfer_guard("allow" if uses_host else "disallow"):
                step()
        counts = tf.stats()
        moved = (counts[f"bytes_{way}"] for way in ("to_device", "to_host", "between_devices"))
        return Cost(*moved, counts["waits"], names)

    return measure
