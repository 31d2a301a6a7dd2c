"""custom_gradient, recompute_grad, forward mode, Jacobians and vectorized_map."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness
from conformance.harness import case, normal

MODES = [("eager", lambda function: function), ("function", tf.function)]
MATRIX = normal(3, 2)


@tf.custom_gradient
def softplus(x):
    exponential = tf.exp(x)
    return tf.math.log1p(exponential), lambda upstream: upstream * exponential / (1 + exponential)


def derivative(function):
    def of(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    return of


def jacobian(x, method="jacobian"):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.square(x) @ MATRIX
    return getattr(tape, method)(y, x)


def row_jacobians(x):
    return 2 * x[:, None, :] * MATRIX.T


def tangent(x, direction):
    with tf.autodiff.ForwardAccumulator(x, direction) as accumulator:
        y = tf.sin(x) * x
    return accumulator.jvp(y)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class ValuesTest(harness.Suite):
    cases = [
        case("custom", softplus, [normal(3, dtype=np.float64)], lambda x: np.log1p(np.exp(x)), gradient=True),
        case("custom twice", derivative(derivative(softplus)), [normal(3)], lambda x: sigmoid(x) * sigmoid(-x)),
        case("pass through", derivative(tf.grad_pass_through(tf.round)), [normal(3)], np.ones_like, xla=False),
        case(
            "recomputed", tf.recompute_grad(lambda x: tf.sin(x)), [normal(3, dtype=np.float64)], np.sin, gradient=True
        ),
        case(
            "jacobian",
            jacobian,
            [normal(4, 3)],
            lambda x: np.einsum("boi,bc->boci", row_jacobians(x), np.eye(4, dtype="f")),
        ),
        case("batch jacobian", lambda x: jacobian(x, "batch_jacobian"), [normal(4, 3)], row_jacobians),
        case("tangent", tangent, [normal(3), normal(3, seed=1)], lambda x, v: (np.cos(x) * x + np.sin(x)) * v),
        case(
            "vectorized",
            lambda x, y: tf.vectorized_map(lambda rows: rows[0][:, None] * rows[1], (x, y)),
            [normal(4, 2), normal(1, 3)],
            lambda x, y: x[:, :, None] * y,
            gradient=True,
        ),
    ]


class VariablesTest(harness.Suite):
    @parameterized.named_parameters(MODES)
    def test_a_custom_gradient_covers_the_variables_that_it_reads(self, mode):
        weight = tf.Variable(2.0)

        @tf.custom_gradient
        def scaled(x):
            return weight * x, lambda upstream, variables: (upstream * 7, [upstream * 11 for _ in variables])

        x = tf.constant(3.0)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = mode(scaled)(x)
        self.assertAllEqual([y, *tape.gradient(y, [x, weight])], [6, 7, 11])

    def test_a_gradient_function_that_ignores_variables_is_refused(self):
        weight = tf.Variable(2.0)
        with self.assertRaisesRegex(TypeError, "must accept keyword argument 'variables'"):
            tf.custom_gradient(lambda x: (weight * x, lambda upstream: upstream))(1.0)

    @parameterized.named_parameters(MODES)
    def test_recompute_grad_reaches_variables(self, mode):
        weight = tf.Variable(2.0)
        layer = tf.recompute_grad(lambda x: weight * weight * x)
        with tf.GradientTape() as tape:
            y = mode(layer)(tf.constant(3.0))
        self.assertEqual(tape.gradient(y, weight), 12.0)

    def test_hessian_vector_product(self):
        weight = tf.Variable([1.0, 2.0])
        with tf.autodiff.ForwardAccumulator(weight, tf.constant([1.0, 10.0])) as accumulator:
            with tf.GradientTape() as tape:
                y = tf.reduce_sum(weight**3)
            gradient = tape.gradient(y, weight)
        self.assertAllClose(accumulator.jvp(gradient), [6, 120])

    def test_a_jacobian_uses_up_the_tape_even_inside_its_block(self):
        weight = tf.Variable([1.0, 2.0])
        with tf.GradientTape() as tape:
            squares = weight * weight
            self.assertAllEqual(tape.jacobian(squares, weight), [[2, 0], [0, 4]])
        with self.assertRaisesRegex(RuntimeError, "non-persistent"):
            tape.jacobian(squares, weight)

    def test_per_example_gradients(self):
        weight = tf.Variable([1.0, 2.0])

        def gradient(row):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(row * weight) ** 2
            return tape.gradient(loss, weight)

        self.assertAllClose(tf.vectorized_map(gradient, tf.constant([[1.0, 0.0], [1.0, 1.0]])), [[2, 0], [6, 6]])
