"""Quantizing, real and simulated."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case

X = np.float32([-1.3, -0.4, 0.1, 0.9, 2.6])
quantization = tf.quantization


def round_trip(dtype, mode):
    return lambda x: quantization.dequantize(*quantization.quantize(x, -1.0, 2.0, dtype, mode), mode)


class QuantizationTest(harness.Suite):
    cases = [
        case("fake", lambda x: quantization.fake_quant_with_min_max_args(x, -1.1, 1.9, 2), [X], [-1.0, 0, 0, 1, 2]),
        case(
            "symmetric",
            lambda x: quantization.quantize_and_dequantize_v2(x, -2, 1, num_bits=3, range_given=True),
            [X],
            [-1.5, -0.5, 0, 1, 1.5],
        ),
        case("combined", round_trip(tf.quint8, "MIN_COMBINED"), [X], np.rint((X.clip(-1, 2) + 1) * 85) / 85 - 1),
        case("scaled", round_trip(tf.qint8, "SCALED"), [X], np.rint(X.clip(-2, 2) * 63.5) / 63.5),
    ]

    def test_limits_get_the_gradient_of_what_they_clip(self):
        x, low, high = tf.Variable(X), tf.Variable(-1.0), tf.Variable(2.0)
        with tf.GradientTape() as tape:
            y = quantization.fake_quant_with_min_max_vars(x, low, high) * [1, 2, 3, 4, 5]
        self.assertAllClose(tape.gradient(y, [x, low, high]), [[0, 2, 3, 4, 0], 1, 5])
