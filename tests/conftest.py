"""Keeps the process-wide state of one test from reaching the next."""

import importlib

import hypothesis
import jax
import pytest

from tfcompat._src.graph import context
from tfcompat._src.runtime import failures
from tfcompat._src.types import switches

jax.config.update("jax_num_cpu_devices", 4)  # fixed once XLA starts; only tests that ask for logical CPUs see them
jax.config.update("jax_cpu_enable_async_dispatch", False)  # as in a program that imports tfcompat before JAX
hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None, database=None, max_examples=50)
hypothesis.settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def fresh_state():
    with switches.scoped(tf1_dialect=False, **switches.v2_behavior(True)), context.setting(graphs=(), eager=None):
        context.reset_default_graph()
        yield


@pytest.fixture(autouse=True)
def no_unplanned_fallback():
    failures.fallbacks.clear()
    yield
    for op_name, cause in failures.fallbacks.items():
        raise AssertionError(f"{op_name} failed to compile, and fell back.") from cause


@pytest.fixture
def tf1(fresh_state):
    """The TensorFlow 1.15 namespace, with that version's switches."""
    switches.assign(tf1_dialect=True, **switches.v2_behavior(False))
    return importlib.import_module("tfcompat.v1")
