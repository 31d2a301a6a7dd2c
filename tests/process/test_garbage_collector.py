"""Building and planning hold off Python's cycle collector, and leave it as they found it."""

import gc
import weakref

import pytest

import tfcompat as tf

v1 = tf.compat.v1


def chain(length):
    with tf.Graph().as_default() as graph:
        h = v1.placeholder(tf.float32, [])
        for _ in range(length):
            h = -h
    return graph


def test_the_thresholds_come_back_with_the_next_full_collection():
    gc.collect()
    usual = gc.get_threshold()
    graph = weakref.ref(chain(10_000))
    assert gc.get_threshold() > usual
    gc.collect()
    assert gc.get_threshold() == usual and graph() is None


def test_thresholds_that_the_program_sets_meanwhile_stay():
    gc.collect()
    usual = gc.get_threshold()
    chain(5000)
    try:
        gc.set_threshold(800, 11, 99)
        gc.collect()
        assert gc.get_threshold() == (800, 11, 99)
    finally:
        gc.set_threshold(*usual)


def test_a_second_large_graph_does_not_put_off_collecting_the_first():
    gc.collect()
    graphs = [chain(5000)]
    after_first = gc.get_threshold()
    graphs.append(chain(5000))
    assert gc.get_threshold() <= after_first


@pytest.mark.parametrize("enabled", [True, False])
def test_gradients_and_plans_leave_the_collector_on_or_off(enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            x = tf.constant(3.0)
            assert session.run(tf.gradients(x * x, x)) == [6.0]
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
