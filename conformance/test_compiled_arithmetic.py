"""Arithmetic whose result a compiler is tempted to change. Each case also runs compiled."""

import numpy as np
import tensorflow as tf

from conformance import backend
from conformance.harness import Suite, case, normal, uniform


def _with_nan(*shape):
    values = normal(*shape)
    values.flat[77] = np.nan
    return values


def _exactly(name, function, inputs, expected):
    return case(name, function, inputs, expected, tolerance=0, unknown_shapes=False)


def _spread(x):
    return tf.nn.conv2d_transpose(x, tf.fill([2, 2, 1, 1], 2), [1, 4, 4, 1], 2)


def _never_falls(weights):
    totals = tf.cumsum(weights)
    return tf.reduce_all(totals[1:] >= totals[:-1])


_POINTS, _COUNTS = uniform(64), np.arange(1, 200, dtype=np.float32)
_NEAR_A_TIE = np.full(40, 1 + 2**-11 + 2**-40)
_PIXELS = np.arange(256, dtype=np.uint8)
_TENTHS = _PIXELS * np.float32(0.1)


class ArithmeticTest(Suite):
    cases = [
        _exactly("products round", lambda a, b: a * a + b * b - 2 * a * b, [_POINTS, _POINTS], np.zeros(64, "f")),
        _exactly("scaled pixels round", lambda p, m: tf.cast(p, m.dtype) * 0.1 - m, [_PIXELS, _TENTHS], 0 * _TENTHS),
        _exactly("quotients are exact", lambda x, y: x / y, [_COUNTS * 41, 41.0], _COUNTS),
        _exactly("overflow stays", lambda x: tf.math.log(tf.exp(x)), [[89.0, -110.0]], [np.inf, -np.inf]),
        _exactly("a mask keeps NaN", lambda m, x: tf.cast(m, x.dtype) * x, [[False], [np.inf]], [np.nan]),
        _exactly("a large maximum keeps NaN", tf.reduce_max, [_with_nan(90, 90)], np.nan),
        _exactly("a hinge keeps NaN", lambda x: tf.reduce_sum(tf.maximum(x, 0)), [_with_nan(90, 90)], np.nan),
        _exactly("one value spread", lambda a, b: tf.reduce_sum(a / b), [[2.0], np.ones(6000, "f")], 12000.0),
        _exactly(
            "a transposed convolution of integers",
            _spread,
            [np.full((1, 2, 2, 1), 41, "i")],
            np.full((1, 4, 4, 1), 82, "i"),
        ),
        case(
            "halves by way of float32", lambda x: tf.cast(x, tf.float16), [_NEAR_A_TIE], np.ones(40, "e"), tolerance=0
        ),
        case("one long row", tf.nn.softmax, [np.zeros(8192, "f")], np.full(8192, 2**-13, "f"), unknown_shapes=False),
        case("running sums never fall", _never_falls, [uniform(3000).clip(0.5) - 0.5], True, dtype=tf.bool),
        case(
            "the mean of many rows",
            lambda x: tf.reduce_mean(x, 0),
            [np.full((400_000, 2), 0.1, np.float32)],
            [0.1, 0.1],
            tolerance=1e-4,
        ),
    ]


class GraphRewriteTest(Suite):
    def _results(self, function, values):
        x = tf.constant(values)
        first = tf.function(function)(x)
        with backend.xla_always():
            return first, tf.function(function)(x)

    def test_log1p_and_expm1_keep_their_precision(self):
        for function in (lambda x: tf.math.log(x + 1), lambda x: tf.exp(x) - 1, lambda x: tf.math.log(1 + x) * (1 + x)):
            for result in self._results(function, [1e-9, -1e-12]):
                self.assertAllClose(result, [1e-9, -1e-12], rtol=1e-5, atol=0)

    def test_argmax_sees_past_saturation(self):
        for function in (tf.sigmoid, tf.tanh, tf.nn.relu):
            for result in self._results(lambda x, f=function: tf.argmax(f(x), 1), [[90.0, 99.0], [-300.0, -200.0]]):
                self.assertAllEqual(result, [1, 1])
