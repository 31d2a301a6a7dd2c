"""Listing GPUs, limiting their memory and the launcher's line, against a made-up driver and plug-in."""

import os
import subprocess
import sys

import pytest

from tfcompat._src.process import accelerators

TWO_CARDS = """
import ctypes, os, types
from tfcompat._src.process import accelerators

def giving(number):
    return lambda result, *_: setattr(result._obj, "value", number) or 0

driver = types.SimpleNamespace(
    cuInit=lambda _: 0, cuDeviceGetCount=giving(2), cuDeviceGet=giving(0), cuDeviceTotalMem_v2=giving(2**34)
)
load = ctypes.CDLL
ctypes.CDLL = lambda name, *args, **kwargs: driver if name == "libcuda.so.1" else load(name, *args, **kwargs)
accelerators.has_plugin = accelerators.has_cuda_plugin = accelerators.has_nvidia_card = lambda: True

import tfcompat as tf
from jax._src import xla_bridge
from jaxlib.xla_client import generate_pjrt_gpu_plugin_options as options

gpus = tf.config.list_physical_devices("GPU")
"""
SHOW = (
    "\nprint(len(gpus), xla_bridge.backends_are_initialized(), options()['preallocate'], options()['memory_fraction'])"
)
LIMIT = "tf.config.set_logical_device_configuration(gpus[0], [tf.config.LogicalDeviceConfiguration(4096)])"
IN_SESSION = (
    "v1 = tf.compat.v1; v1.Session(config=v1.ConfigProto(gpu_options={'per_process_gpu_memory_fraction': 0.5}))"
)


def run(code, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("XLA_")}
    command = [sys.executable, "-c", TWO_CARDS + code]
    return subprocess.run(command, env=inherited | settings, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("code", "settings", "expected"),
    [
        ("tf.config.experimental.set_memory_growth(gpus[0], True)", {}, "False 0.95"),
        (LIMIT, {"XLA_CLIENT_MEM_FRACTION": ".5"}, "False 0.25"),
        (IN_SESSION, {}, "False 0.5"),
        ("", {"XLA_PYTHON_CLIENT_PREALLOCATE": "true", "XLA_PYTHON_CLIENT_MEM_FRACTION": ".5"}, "True 0.5"),
    ],
)
def test_memory_settings_reach_jax_before_it_starts(code, settings, expected):
    done = run(code + SHOW, **settings)
    assert done.stdout.strip() == f"2 False {expected}", done.stderr


def test_a_gpu_that_jax_cannot_start_on_is_reported():
    done = run(
        "print(tf.function(lambda x: x @ x)(tf.ones([2, 2])).device[-5:], tf.config.list_logical_devices('GPU'))"
    )
    assert done.stdout.strip() == "CPU:0 []" and "JAX cannot use this machine's GPU" in done.stderr


@pytest.mark.parametrize(
    ("has_plugin", "environment", "expected"),
    [
        (True, {}, "on the GPU (NVIDIA H100)"),
        (True, {"CUDA_VISIBLE_DEVICES": "-1"}, "on the CPU"),
        (True, {"JAX_PLATFORMS": "cpu"}, "on the CPU"),
        (False, {}, "on the CPU (JAX cannot use this machine's GPU: install tfcompat[cuda13] or tfcompat[cuda12])"),
    ],
)
def test_the_launcher_names_the_device(has_plugin, environment, expected, monkeypatch, tmp_path):
    (tmp_path / "information").write_text("Model: \t\t NVIDIA H100\nIRQ:   \t\t 16\n")
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(accelerators, "_DRIVER_FILES", [tmp_path])
    monkeypatch.setattr(accelerators, "_CARD_FILES", str(tmp_path / "info*"))
    monkeypatch.setattr(accelerators, "has_cuda_plugin", lambda: has_plugin)
    assert accelerators.described() == expected
