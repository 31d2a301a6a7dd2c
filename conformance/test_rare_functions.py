"""Small public functions that belong to no larger suite."""

import contextlib
import io

import numpy as np
import tensorflow as tf
from absl.testing import parameterized


class RareFunctionsTest(tf.test.TestCase, parameterized.TestCase):
    def test_sobol_sample(self):
        self.assertAllEqual(tf.math.sobol_sample(4, 2, 2), [[0.25, 0.75, 0.75, 0.75], [0.375, 0.375, 0.625, 0.875]])
        self.assertEqual(tf.math.sobol_sample(1, 1, dtype=tf.float64).dtype, tf.float64)
        self.assertRaises((ValueError, tf.errors.InvalidArgumentError), tf.math.sobol_sample, 0, 1)

    @parameterized.parameters(
        (65535, 4, [7886, 23762, 39666, 45234]),
        (2**40 - 1, 4, [27983762, 95092355, 162201008, 29824338810]),
        (100_000, 8, [76583, 44867, 73929, 65507]),
        (300, 6, [262, 246, 143, 224]),
    )
    def test_index_shuffle_has_tensorflows_numbers(self, largest, rounds, wanted):
        indices = tf.constant([0, 1, 2, 300], tf.int64)
        self.assertEqual(tf.random_index_shuffle(indices, [1, 2, 3], largest, rounds).numpy().tolist(), wanted)

    @parameterized.parameters(0, 9, 70_000)
    def test_index_shuffle_is_a_permutation(self, largest):
        places = tf.random.experimental.index_shuffle(tf.range(largest + 1), [5, -7], largest)
        self.assertAllEqual(np.sort(places), np.arange(largest + 1))

    def test_unicode_script(self):
        points = [ord(each) for each in "1aя芸あ\u0301\u0378"]
        self.assertAllEqual(tf.strings.unicode_script([*points, 0xD800, -1]), [0, 25, 8, 17, 20, 1, 103, 103, -1])
        # Unicode 13 is the last that counts: 0x870 came with 14, and 0x16FE2 became Han then.
        self.assertAllEqual(tf.strings.unicode_script([0x8BE, 0x870, 0x16FE2, 0x9FFC, 0x9FFD]), [2, 103, 0, 17, 103])
        self.assertEqual(tf.strings.unicode_script(tf.ragged.constant([[97], []])).to_list(), [[25], []])

    @parameterized.parameters(False, True)
    def test_conjugate_gradient(self, is_helped):
        roots = np.random.default_rng(0).normal(size=(2, 4, 4))
        matrices, rhs = roots @ roots.transpose(0, 2, 1) + np.eye(4), np.arange(4.0)
        operator = tf.linalg.LinearOperatorFullMatrix(matrices, is_self_adjoint=True, is_positive_definite=True)
        helps = {
            "preconditioner": tf.linalg.LinearOperatorDiag(1 / operator.diag_part()),
            "x": tf.ones([2, 4], "float64"),
        }
        solve = tf.function(tf.linalg.experimental.conjugate_gradient)
        state = solve(operator, tf.constant(rhs), tol=1e-9, **helps if is_helped else {})
        self.assertAllClose(state.x, [np.linalg.solve(matrix, rhs) for matrix in matrices])
        self.assertEqual(int(state.i), 4)

    def test_conv(self):
        images, filters = tf.reshape(tf.range(9.0), [1, 1, 3, 3, 1]), tf.ones([2, 2, 1, 1])
        self.assertAllEqual(tf.conv(images, filters, [1] * 4, "VALID", batch_dims=2)[0, 0, ..., 0], [[8, 12], [20, 24]])

    def test_autograph_trace_prints_only_while_tracing(self):
        traced = tf.function(lambda x: tf.autograph.trace("shape", x.shape))
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            traced(tf.ones(2)), traced(tf.zeros(2))
        self.assertEqual(printed.getvalue(), "shape (2,)\n")

    def test_the_tracing_protocol(self):
        class Typed:
            def __tf_tracing_type__(self, context):
                return tf.TensorSpec([])

        protocol = tf.types.experimental.SupportsTracingProtocol
        self.assertEqual([isinstance(each, protocol) for each in (Typed(), object())], [True, False])

    def test_sync_devices_is_eager_only(self):
        self.assertIsNone(tf.test.experimental.sync_devices())
        self.assertRaisesRegex(RuntimeError, "Eager mode", tf.function(tf.test.experimental.sync_devices))
