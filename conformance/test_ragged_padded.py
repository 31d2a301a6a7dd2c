"""Ragged cumsum, split, matmul and where, against NumPy on each row."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import normal

ROWS = [[1, 2, 3], [], [4, 5], [6]]


class RaggedTest(harness.Suite):
    def check(self, function, expected):
        for mode in (function, tf.function(function)):
            self.assertAllEqual(mode(tf.ragged.constant(ROWS)), expected)

    def test_cumsum(self):
        self.check(lambda x: tf.cumsum(x, 1), [[1, 3, 6], [], [4, 9], [6]])
        self.check(lambda x: tf.cumsum(x, 0), [[1, 2, 3], [], [5, 7], [11]])
        self.check(lambda x: tf.cumsum(x, -1, exclusive=True, reverse=True), [[5, 3, 0], [], [5, 0], [0]])

    def test_split(self):
        self.check(lambda x: tf.split(x, 2)[1], ROWS[2:])
        self.check(lambda x: tf.split(x, [1, 3])[1], ROWS[1:])
        self.check(lambda x: tf.split(tf.RaggedTensor.from_uniform_row_length(x, 2), 2, 1)[1], [[[]], [[6]]])
        with self.assertRaisesRegex(ValueError, "ragged dimension"):
            tf.split(tf.ragged.constant(ROWS), 2, 1)

    def test_where_keeps_the_dtype_of_plain_values(self):
        self.check(lambda x: tf.where(x > 2, 10, 20), [[20, 20, 10], [], [10, 10], [10]])

    def test_matmul_of_matrices_of_several_sizes(self):
        lefts, rights = [normal(2, 3), normal(4, 1)], [normal(3, 2), normal(1, 5)]
        product = tf.matmul(tf.ragged.stack(lefts), tf.ragged.stack(rights))
        grams = tf.matmul(tf.ragged.stack(lefts), tf.ragged.stack(lefts), transpose_b=True)
        for index, (left, right) in enumerate(zip(lefts, rights)):
            self.assertAllClose(np.array(product.to_list()[index]), left @ right)
            self.assertAllClose(np.array(grams.to_list()[index]), left @ left.T)
        with self.assertRaises(tf.errors.InvalidArgumentError):
            tf.matmul(tf.ragged.stack(lefts), tf.ragged.stack(rights[::-1]))

    def test_graph_gradients_of_ragged_tensors(self):
        slope = tf.function(lambda x: tf.gradients(x * x, x)[0])
        self.assertAllEqual(slope(tf.ragged.constant(ROWS, tf.float32)), [[2, 4, 6], [], [8, 10], [12]])

    def test_variant_round_trip(self):
        self.check(lambda x: tf.RaggedTensor._from_variant(x._to_variant(True), tf.int32, 1), ROWS)

    def test_a_stack_of_one(self):
        self.check(lambda x: tf.ragged.stack([x]), [ROWS])

    def test_an_empty_constant_takes_its_inner_shape(self):
        self.assertEqual(tf.ragged.constant([], inner_shape=(0, 4)).shape, [0, 4])
