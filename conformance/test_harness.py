"""The harness passes right answers and fails wrong ones."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness
from conformance.harness import case, normal, refusal


@tf.custom_gradient
def double_with_wrong_gradient(x):
    return 2 * x, lambda upstream: 3 * upstream


class HarnessTest(harness.Suite):
    cases = [
        case("reference", lambda x, y: x * y, [normal(2, 3), normal(3)], np.multiply, gradient=True),
        case("complex", lambda x: x * x, [normal(3, dtype=np.complex128)], np.square, gradient=True),
        case("two results", lambda x: (x, -x), [[1, 2]], ([1, 2], [-1, -2]), dtype=tf.int32, static_shape=[2]),
        case("strings", tf.identity, [["a", "é"]], ["a", "é"]),
        refusal("broadcast", tf.add, [normal(2), normal(3)]),
    ]

    @parameterized.named_parameters(
        (each.name, each)
        for each in [
            case("value", tf.negative, [normal(3)], np.positive),
            case("shape", tf.negative, [[0.0]], 0.0),
            case("dtype", lambda x: tf.cast(x, tf.float64), [normal(3)], np.positive),
            case("one mode", lambda x: x if tf.executing_eagerly() else -x, [normal(3)], np.positive),
            case("gradient", double_with_wrong_gradient, [normal(3)], lambda x: 2 * x, gradient=True),
            refusal("no error", tf.negative, [normal(3)]),
        ]
    )
    def test_notices_a_wrong(self, wrong):
        with self.assertRaises(AssertionError):
            wrong.check()
