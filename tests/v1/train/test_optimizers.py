"""A sparse step compiles whole, and is exported in TensorFlow's own ops."""

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers

v1 = tf.compat.v1


def sparse_step(optimizer):
    table, rows = v1.Variable(np.ones((50, 4), np.float32), name="table"), v1.placeholder(tf.int32, [3], "rows")
    return optimizer.minimize(tf.reduce_sum(tf.square(tf.gather(table, rows))), name="step"), rows


@pytest.mark.parametrize("name", ["Adagrad", "Adam", "RMSProp"])
def test_a_sparse_step_is_one_program(name):
    with tf.Graph().as_default(), v1.Session() as sess:
        step, rows = sparse_step(getattr(v1.train, f"{name}Optimizer")(0.1))
        sess.run(v1.global_variables_initializer())
        with tiers.xla_always():
            sess.run(step, {rows: [0, 1, 2]})
            before = tf.stats()
            sess.run(step, {rows: [7, 7, 7]})
            after = tf.stats()
    assert {key: after[key] - before[key] for key in after if after[key] != before[key]} == {"xla_calls": 1}


def test_an_exported_sparse_step_sums_repeats_with_standard_ops():
    with tf.Graph().as_default() as graph:
        sparse_step(v1.train.MomentumOptimizer(0.1, 0.9))
        v1.global_variables_initializer()
    stored = graph.as_graph_def()
    assert "_sum_duplicates" not in str(stored)
    with tf.Graph().as_default(), v1.Session() as sess:
        tf.import_graph_def(stored, name="")
        sess.run("init")
        sess.run("step", {"rows:0": [7, 7, 7]})
        np.testing.assert_allclose(sess.run("table/Read/ReadVariableOp:0")[6:8, 0], [1, 0.4], rtol=1e-6)


def test_sync_replicas_applies_the_mean_of_fresh_gradients(tf1):
    weights, table = tf1.Variable([0.0, 0.0]), tf1.Variable(np.zeros([3, 1], np.float32))
    x, rows = tf1.placeholder(tf1.float32, [2]), tf1.placeholder(tf1.int32, [None])
    loss = tf1.reduce_sum(weights * x) + x[0] * tf1.reduce_sum(tf1.gather(table, rows))
    optimizer = tf1.train.SyncReplicasOptimizer(tf1.train.GradientDescentOptimizer(1.0), 2)
    step = tf1.train.create_global_step()
    train, tokens = optimizer.minimize(loss, step), optimizer.get_init_tokens_op(3)
    (update,) = optimizer.get_chief_queue_runner().enqueue_ops
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        session.run([optimizer.chief_init_op, tokens])
        for feed in ({x: [1, 2], rows: [0, 1]}, {x: [3, 6], rows: [1]}, {x: [100, 100], rows: [2]}):
            session.run(train, feed)
        session.run(update)
        assert session.run(weights).tolist() == [-2, -4] and session.run(table)[:, 0].tolist() == [-1, -2, 0]
        session.run(optimizer.local_step_init_op)
        for _ in range(2):
            session.run(train, {x: [1, 1], rows: [0]})
        session.run(update)  # the third gradient above is stale by now
        assert session.run(weights).tolist() == [-3, -5] and session.run(step) == 2


def test_sync_replicas_trains_under_its_hook_and_stops_at_once(tf1):
    weight = tf1.Variable(0.0)
    optimizer = tf1.train.SyncReplicasOptimizer(tf1.train.GradientDescentOptimizer(0.25), 1)
    train = optimizer.minimize((weight - 4) ** 2, tf1.train.create_global_step())
    with tf1.train.MonitoredTrainingSession(hooks=[optimizer.make_session_run_hook(True, 0)]) as session:
        assert [session.run(train) for _ in range(3)] == [1, 2, 3]
        assert session.run(weight) == 3.5
