"""The dtypes that Python and NumPy values get, and corners of floats and seeds. Recorded from TensorFlow 2.21."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness
from conformance.harness import case


class LiteralTest(tf.test.TestCase, parameterized.TestCase):
    @parameterized.named_parameters(
        ("int64_scalars", [np.int64(1), np.int32(2)], "int32", "int32"),
        ("large_int64", [np.int64(2**40)], "int64", "int64"),
        ("float64_scalars", [np.float64(1), 1], "float64", "float32"),
        ("int_and_bool", [1, True], "int32", "int32"),
        ("float64_array", np.ones(1), "float64", "float64"),
    )
    def test_default_dtype(self, value, eagerly, in_a_graph):
        self.assertEqual(tf.constant(value).dtype.name, eagerly)
        with tf.Graph().as_default():
            self.assertEqual(tf.constant(value).dtype.name, in_a_graph)

    def test_a_numpy_scalar_is_cast_but_a_python_float_is_refused(self):
        self.assertAllEqual(tf.constant([1, 2]) * np.float32(2), [2, 4])
        with self.assertRaises(TypeError):
            tf.constant([1, 2]) * 2.5

    def test_each_call_site_of_a_function_has_its_own_random_stream(self):
        tf.random.set_seed(2)
        draw = tf.function(lambda: tf.random.uniform([2])[0])
        twice = tf.function(lambda: [draw(), draw()])
        self.assertAllClose([twice(), twice()], [[0.829064] * 2, [0.8970913] * 2])

    def test_a_variable_is_its_own_gradient_target(self):
        weights = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            pass
        self.assertAllEqual(tape.gradient(weights, weights), [1, 1])


class DenormalTest(harness.Suite):
    cases = [
        case("product", lambda x: x * x > 0, [1e-20], False),
        case("softmax", lambda x: tf.nn.softmax(x) > 0, [[0.0, 100.0]], np.array([False, True])),
    ]

    def test_a_graph_fuses_the_log_of_a_softmax_that_has_no_other_use(self):
        def log_and_maybe_softmax(x, both):
            shares = tf.nn.softmax(x)
            return tf.math.log(shares)[0], shares if both else None

        x, traced = tf.constant([0.0, 100.0]), tf.function(log_and_maybe_softmax)
        results = log_and_maybe_softmax(x, False), traced(x, True), traced(x, False)
        self.assertAllEqual([first for first, _ in results], [-np.inf, -np.inf, -100])

    def test_numpy_itself_is_left_alone(self):
        tf.exp(-100.0)
        self.assertGreater(np.float32(1e-20) * np.float32(1e-20), 0)
