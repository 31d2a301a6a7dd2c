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
