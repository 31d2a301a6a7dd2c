"""Decides what `import tensorflow` gives the suites."""

import contextlib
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
    else:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


def xla_always():
    """A block in which tfcompat compiles everything, even work small enough for NumPy."""
    if name() != "tfcompat":
        return contextlib.nullcontext()
    from tfcompat.runtime import tiers

    return tiers.xla_always()


def needs_tensorflow(version):
    """Marks a test or class that tfcompat passes but that, of real TensorFlow, only release `version` can run."""
    runs = name() == "tfcompat" or sys.modules["tensorflow"].__version__.startswith(version)
    return unittest.skipUnless(runs, f"needs TensorFlow {version}")
