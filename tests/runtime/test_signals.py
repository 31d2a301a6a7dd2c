"""A signal's handler finds the variables whole, wherever in a compiled step the signal arrives."""

import inspect
import signal

import jax
import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.process import xla_options
from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.runtime import tiers


@pytest.fixture
def on_alarm():
    yield lambda handler: signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)


def test_a_deferred_handler_runs_once_after_the_outer_block(on_alarm):
    events = []
    on_alarm(handler := lambda *_: events.append("handled"))
    with signals_deferred():
        with signals_deferred():
            signal.raise_signal(signal.SIGALRM)
        events.append("done")
    assert events == ["done", "handled"] and signal.getsignal(signal.SIGALRM) is handler


@pytest.mark.parametrize("exits", [False, True])
def test_a_handler_reads_the_variables_of_a_running_step(tf1, on_alarm, exits):
    weights = [tf1.Variable(np.zeros((300, 300), np.float32)) for _ in range(3)]
    step = tf1.group([each.assign_add(tf1.matmul(each, each) * 0 + 1) for each in weights])
    seen = []

    def handle(*_):
        seen.append({float(value[0, 0]) for value in session.run(weights)})
        if exits:
            raise SystemExit

    on_alarm(handle)
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        for _ in range(8):
            session.run(step)
        for count in range(20):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.003)
                while len(seen) == count:
                    session.run(step)
            except SystemExit:
                pass
        seen.append({float(value[0, 0]) for value in session.run(weights)})
    assert all(len(values) == 1 for values in seen) and min(seen[-1]) > min(seen[0])


def test_ctrl_c_waits_while_a_variable_is_copied_for_a_program(monkeypatch, on_alarm):
    events, device_put = [], jax.device_put
    weights = tf.Variable(np.zeros(8, "f"))
    step = tf.function(lambda: weights.assign_add(weights + 1.0, read_value=False))
    on_alarm(signal.default_int_handler)

    def interrupted(*args, **kwargs):
        signal.raise_signal(signal.SIGALRM)
        events.append("went on")
        return device_put(*args, **kwargs)

    with tiers.xla_always():
        for _ in range(3):
            step()
        held = weights.read_value()
        monkeypatch.setattr(jax, "device_put", interrupted)
        with pytest.raises(KeyboardInterrupt):
            step()
    assert events == ["went on"]
    np.testing.assert_array_equal(weights, held)


def test_ctrl_c_waits_for_the_probe_of_xla_options(monkeypatch, on_alarm):
    events, jit = [], jax.jit
    on_alarm(signal.default_int_handler)  # a shell's background job ignores SIGINT

    def interrupted(*args, **kwargs):
        signal.raise_signal(signal.SIGALRM)
        events.append("went on")
        return jit(*args, **kwargs)

    monkeypatch.setattr(jax, "jit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        inspect.unwrap(xla_options._refusal)()
    assert events == ["went on"]
