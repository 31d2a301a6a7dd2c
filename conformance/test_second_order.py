"""Derivatives of gradients that pass through loops and branches, against eager execution."""

import contextlib

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import backend
from conformance.harness import normal

X, W = normal(3, 2, seed=1), normal(2, 2, seed=2)


def _times(w, row):
    return tf.reshape(tf.matmul(row[None], w), [2])


def _mapped(x, w):
    return tf.map_fn(lambda row: _times(w, row) ** 3, x)


def _scanned(x, w):
    return tf.scan(lambda h, row: tf.tanh(_times(w, h) + row), x, tf.ones(2))


def _nested(x, w):
    return tf.map_fn(lambda row: tf.foldl(lambda a, b: tf.sin(a * b + w[0, 0]), row), x)


def _reads_what_it_wrote(x, w):
    def step(i, rows):
        return i + 1, rows.write(i + 1, tf.sin(_times(w, rows.read(i)) * x[i]))

    rows = tf.TensorArray(tf.float32, 4, clear_after_read=False, element_shape=[2]).write(0, x[0])
    return tf.while_loop(lambda i, _: i < 3, step, (0, rows))[1].stack()


def _penalty_gradients(function, x, w):
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = tf.reduce_sum(tf.sin(function(x, w)))
        penalty = tf.add_n([tf.reduce_sum(grad**2) for grad in inner.gradient(y, [x, w])])
    return outer.gradient(penalty, [x, w])


class SecondOrderTest(tf.test.TestCase, parameterized.TestCase):
    @parameterized.named_parameters(
        (f"{function.__name__}_{name}", function, tier)
        for function in (_mapped, _scanned, _nested, _reads_what_it_wrote)
        for name, tier in (("numpy", contextlib.nullcontext), ("xla", backend.xla_always))
    )
    def test_a_function_gives_what_eager_execution_does(self, function, tier):
        x, w = tf.constant(X), tf.Variable(W)
        expected = _penalty_gradients(function, x, w)
        with tier():
            self.assertAllClose(tf.function(_penalty_gradients)(function, x, w), expected, 1e-4, 1e-5)

    def test_in_a_session(self):
        expected = _penalty_gradients(_scanned, tf.constant(X), tf.Variable(W))
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            x, w = tf.compat.v1.placeholder(tf.float32, [None, 2]), tf.Variable(W)
            slopes = tf.gradients(tf.sin(_scanned(x, w)), [x, w])
            found = tf.gradients([slope**2 for slope in slopes], [x, w])
            session.run(w.initializer)
            self.assertAllClose(session.run(found, {x: X}), [np.asarray(each) for each in expected], 1e-4, 1e-5)
