"""TensorFlow 1's optimizers against their update rules in NumPy; schedules and moving averages."""

import contextlib

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import backend, harness

v1 = tf.compat.v1
train = v1.train
START = harness.normal(4, 2)
BATCHES = ([0, 1, 1], [3, 3, 3], [2, 0, 2])


def momentum(w, g, step, a=0.0):
    a = 0.9 * a + g
    return w - 0.1 * a, a


def adagrad(w, g, step, a=0.1):
    return w - 0.1 * g / np.sqrt(a + g * g), a + g * g


def adam(w, g, step, m=0.0, v=0.0):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return w - 0.1 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * m / (np.sqrt(v) + 0.01), m, v


def rmsprop(w, g, step, square=1.0, velocity=0.0):
    square = 0.9 * square + 0.1 * g * g
    velocity = 0.5 * velocity + 0.1 * g / np.sqrt(square + 0.01)
    return w - velocity, square, velocity


def adadelta(w, g, step, square=0.0, moved=0.0):
    square = 0.95 * square + 0.05 * g * g
    move = g * np.sqrt((moved + 0.01) / (square + 0.01))
    return w - 0.5 * move, square, 0.95 * moved + 0.05 * move * move


def ftrl(w, g, step, n=0.1, z=0.0):
    z = z + g - (np.sqrt(n + g * g) - np.sqrt(n)) / 0.5 * w
    return -np.sign(z) * np.maximum(abs(z) - 0.2, 0) / (np.sqrt(n + g * g) / 0.5), n + g * g, z


def proximal(w, g, step):
    return (np.sign(w - 0.1 * g) * np.maximum(abs(w - 0.1 * g) - 0.05, 0) / 1.02,)


RULES = [
    ("descent", lambda: train.GradientDescentOptimizer(0.1), lambda w, g, step: (w - 0.1 * g,)),
    ("proximal", lambda: train.ProximalGradientDescentOptimizer(0.1, 0.5, 0.2), proximal),
    ("momentum", lambda: train.MomentumOptimizer(0.1, 0.9), momentum),
    ("adagrad", lambda: train.AdagradOptimizer(0.1), adagrad),
    ("adam", lambda: train.AdamOptimizer(0.1, epsilon=0.01), adam),
    ("rmsprop", lambda: train.RMSPropOptimizer(0.1, momentum=0.5, epsilon=0.01), rmsprop),
    ("adadelta", lambda: train.AdadeltaOptimizer(0.5, epsilon=0.01), adadelta),
    ("ftrl", lambda: train.FtrlOptimizer(0.5, l1_regularization_strength=0.2), ftrl),
]


def expected_weights(rule, sparse):
    """A sparse step leaves the other rows alone, except in Adam."""
    rows = [(row,) for row in START.astype(np.float64)]
    for step, batch in enumerate(BATCHES, 1):
        for i, (w, *slots) in enumerate(rows):
            if i in batch or not sparse or rule is adam:
                rows[i] = rule(w, 2 * w * batch.count(i), step, *slots)
    return np.array([row[0] for row in rows])


def squares(w, batch, sparse):
    return tf.reduce_sum(tf.square(tf.gather(w if sparse else w * 1.0, batch)))


class OptimizerTest(harness.Suite):
    @parameterized.named_parameters(RULES)
    def test_eager(self, make, rule):
        for sparse in False, True:
            w, optimizer = tf.Variable(START), make()
            for batch in BATCHES:
                optimizer.minimize(lambda: squares(w, batch, sparse))  # noqa: B023
            self.assertAllClose(w, expected_weights(rule, sparse), atol=2e-5)

    @parameterized.named_parameters(RULES)
    def test_session(self, make, rule):
        for sparse, use_resource, tier in (
            (False, False, contextlib.nullcontext),
            (True, False, contextlib.nullcontext),
            (True, True, backend.xla_always),
        ):
            with tf.Graph().as_default(), v1.Session() as sess:
                w, rows = v1.Variable(START, use_resource=use_resource), v1.placeholder(tf.int32, [None])
                step = make().minimize(squares(w, rows, sparse), train.get_or_create_global_step())
                sess.run(v1.global_variables_initializer())
                with tier():
                    for batch in BATCHES:
                        sess.run(step, {rows: batch})
                self.assertAllClose(sess.run(w), expected_weights(rule, sparse), atol=2e-5)
                self.assertEqual(train.global_step(sess, train.get_global_step()), 3)

    def test_the_raw_sparse_op_applies_repeats_in_turn(self):
        for tier in contextlib.nullcontext, backend.xla_always:
            w, velocity = tf.Variable([0.0, 0.0]), tf.Variable([0.0, 0.0])
            with tier():
                tf.raw_ops.ResourceSparseApplyMomentum(
                    var=w.handle, accum=velocity.handle, lr=1.0, grad=[1.0, 2.0], indices=[1, 1], momentum=0.5
                )
            self.assertAllClose([w, velocity], [[0, -3.5], [0, 2.5]])

    def test_a_subclass_gets_distinct_rows(self):
        seen = []

        class Watching(train.AdagradOptimizer):
            def _resource_apply_sparse(self, grad, var, indices):
                seen.extend([grad, indices])
                return super()._resource_apply_sparse(grad, var, indices)

        Watching(0.1).apply_gradients([(tf.IndexedSlices([1.0, 2.0, 4.0], [2, 0, 2]), tf.Variable([0.0] * 3))])
        self.assertAllClose(seen, [[5, 2], [2, 0]])

    def test_slots_have_checkpoint_names(self):
        with tf.Graph().as_default():
            train.AdamOptimizer().minimize(tf.square(v1.get_variable("w", [])))
            names = [v.op.name for v in v1.global_variables()]
        self.assertEqual(names, ["w", "beta1_power", "beta2_power", "w/Adam", "w/Adam_1"])

    def test_a_constraint_follows_the_update(self):
        w = tf.Variable([1.0, 1.0], constraint=tf.nn.relu)
        train.GradientDescentOptimizer(1.0).apply_gradients([([3.0, 0.5], w)])
        self.assertAllEqual(w, [0, 0.5])

    def test_schedules_follow_the_step(self):
        step = tf.Variable(0)
        rates = [
            train.exponential_decay(1.0, step, 10, 0.5, staircase=True),
            train.inverse_time_decay(1.0, step, 10, 2.0),
            train.piecewise_constant(step, [5, 15], [3.0, 2.0, 1.0]),
            train.polynomial_decay(1.0, step, 10, 0.0, cycle=True),
            train.cosine_decay(1.0, step, 30),
            train.cosine_decay_restarts(1.0, step, 10, t_mul=1.0, m_mul=0.5),
        ]
        step.assign(15)
        self.assertAllClose([rate() for rate in rates], [0.5, 0.25, 2.0, 0.25, 0.5, 0.25])

    def test_moving_averages(self):
        with tf.Graph().as_default(), v1.Session() as sess:
            w, tensor = v1.Variable(10.0, name="w"), tf.constant(4.0)
            average = train.ExponentialMovingAverage(0.75, zero_debias=True)
            update = average.apply([w, tensor])
            sess.run(v1.global_variables_initializer())
            sess.run(w.assign(2.0))
            sess.run(update)
            self.assertAllClose(sess.run([average.average(w), average.average(tensor)]), [8, 4])
            self.assertIs(average.variables_to_restore()["w/ExponentialMovingAverage"], w)
