"""A program for one device and one for replicas are called in the same way."""

import threading

import jax
import pytest

import tfcompat as tf
from tfcompat._src.process import shutdown
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile.trace import Trace
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute import spmd
from tfcompat._src.runtime.execute.executable import Executable


@pytest.fixture(params=[1, 2])
def counter(request):
    """A step that adds one to a variable on each replica, and that variable."""
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 4)
    strategy = tf.distribute.MirroredStrategy([f"CPU:{index}" for index in range(request.param)])
    with strategy.scope():
        weight = tf.Variable([0.0, 0.0], aggregation=tf.VariableAggregation.MEAN)
    step = tf.function(lambda: strategy.run(lambda: weight.assign_add(weight * 0 + 1))).get_concrete_function()
    before = set(spmd.compiled)
    with tiers.xla_always():
        yield step, weight
    assert len(set(spmd.compiled) - before) == request.param - 1
    backend.set_cpu_count(0)


@pytest.mark.parametrize("owner, method", [(Trace, "run_step"), (Executable, "_call_and_store")])
def test_other_threads_use_their_variables_meanwhile(counter, monkeypatch, owner, method):
    (step, weight), other, original, held_up = counter, tf.Variable(0.0), getattr(owner, method), []

    def with_another_thread(*arguments):
        thread = threading.Thread(target=other.assign, args=[1.0])
        thread.start()
        thread.join(2)
        held_up.append(thread.is_alive())
        return original(*arguments)

    monkeypatch.setattr(owner, method, with_another_thread)
    step()
    assert held_up and not any(held_up) and weight.numpy().tolist() == [1, 1]


def test_no_call_starts_unchecked_while_python_exits(counter, monkeypatch):
    (step, weight), seen = counter, []
    monkeypatch.setattr(shutdown, "started", True)
    monkeypatch.setattr(shutdown, "hold_daemon_thread", lambda: seen.append(weight.numpy().tolist()))
    step()
    assert seen == [[0, 0]]


def test_variables_hold_values_under_the_users_jit(counter):
    step, weight = counter
    step()
    jax.make_jaxpr(lambda: (step(), 0)[1])()
    assert weight.numpy().tolist() == [2, 2]
