"""Decides what `import tensorflow` gives the suites."""

import contextlib
import importlib
import os
import sys
import unittest

BACKENDS = ("tfcompat", "tensorflow")
VARIABLE = "CONFORMANCE_BACKEND"


def name():
    return os.environ.get(VARIABLE, "tfcompat")


def activate():
    if name() == "tfcompat":
        import tfcompat

        tfcompat.install(tf=2)
        import jax  # second, so that it gets tfcompat's settings

        jax.config.update("jax_num_cpu_devices", 4)  # XLA's devices are fixed once it starts; see `two_cpus`
    else:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        split_cpu(2)


def split_cpu(count):
    config = importlib.import_module("tensorflow").config.experimental
    cpu = config.list_physical_devices("CPU")[0]
    config.set_virtual_device_configuration(cpu, [config.VirtualDeviceConfiguration()] * count)


@contextlib.contextmanager
def two_cpus():
    """A block with two logical CPUs. Real TensorFlow has had them since `activate`: it cannot change them later."""
    if name() == "tfcompat":
        split_cpu(2)
    yield
    if name() == "tfcompat":
        split_cpu(1)


def xla_always():
    """A block in which tfcompat compiles everything, even work small enough for NumPy."""
    if name() != "tfcompat":
        return contextlib.nullcontext()
    from tfcompat._src.runtime import tiers

    return tiers.xla_always()


def fallbacks():
    """What kept ops out of tfcompat's programs against its plan, by op name."""
    if name() != "tfcompat":
        return {}
    from tfcompat._src.runtime import failures

    return failures.fallbacks


def needs_tensorflow(version):
    """Marks a test or class that tfcompat passes but that, of real TensorFlow, only release `version` can run."""
    runs = name() == "tfcompat" or sys.modules["tensorflow"].__version__.startswith(version)
    return unittest.skipUnless(runs, f"needs TensorFlow {version}")
