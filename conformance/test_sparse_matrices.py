"""Products of `CSRSparseMatrix`, against those of the same matrices when dense."""

import itertools

import numpy as np
import tensorflow as tf
from absl.testing import parameterized
from tensorflow.python.ops.linalg.sparse import sparse

from conformance import harness


def scattered(random, shape, dtype=np.float32):
    values = random.randn(*shape) + (1j * random.randn(*shape) if dtype == np.complex64 else 0)
    return (values * (random.rand(*shape) < 0.4)).astype(dtype)


def matrix(dense):
    return sparse.CSRSparseMatrix(tf.sparse.from_dense(dense))


def product(a, b, kinds, **flags):
    result = sparse.matmul(*(matrix(x) if kind == "s" else x for x, kind in zip((a, b), kinds)), **flags)
    return tf.sparse.to_dense(result.to_sparse_tensor()) if kinds == "ss" else result


class SparseMatrixTest(harness.Suite):
    @parameterized.parameters(itertools.product(["ss", "sd", "ds"], [(), (3,)]))
    def test_products_of_random_matrices(self, kinds, batch):
        random = np.random.RandomState(0)
        for flag in ("", "transpose_a", "transpose_b", "adjoint_a", "adjoint_b"):
            m, k, n = random.randint(1, 6, 3)
            a = scattered(random, batch + ((k, m) if flag.endswith("a") else (m, k)), np.complex64)
            b = scattered(random, batch + ((n, k) if flag.endswith("b") else (k, n)), np.complex64)
            flags = {flag: True} if flag else {}
            self.assertAllClose(product(a, b, kinds, **flags), tf.matmul(a, b, **flags), atol=1e-5)

    @parameterized.parameters("ss", "sd", "ds")
    def test_gradients_in_a_function(self, kinds):
        def gradients(multiply, a, b):
            with tf.GradientTape() as tape:
                tape.watch([a, b])
                loss = tf.reduce_sum(multiply(a, b) ** 2)
            return tape.gradient(loss, [a, b])

        random = np.random.RandomState(1)
        operands = [tf.constant(scattered(random, shape)) for shape in ((2, 3, 4), (2, 4, 5))]
        traced = tf.function(lambda a, b: gradients(lambda a, b: product(a, b, kinds), a, b))
        for got, dense, x, kind in zip(traced(*operands), gradients(tf.matmul, *operands), operands, kinds):
            self.assertAllClose(got, tf.where(x != 0, dense, 0.0) if kind == "s" else dense, atol=1e-5)

    @parameterized.parameters("ss", "sd", "ds")
    def test_sizes_that_a_function_does_not_know(self, kinds):
        square = tf.function(lambda x: product(x, x, kinds), input_signature=[tf.TensorSpec([None] * 3)])
        self.assertAllEqual(square([[[0.0, 2.0], [3.0, 0.0]]]), [[[6, 0], [0, 6]]])

    def test_a_sum_that_cancels_is_stored_and_an_empty_product_is_not(self):
        self.assertEqual(int(sparse.matmul(matrix([[1.0, 1.0]]), matrix([[1.0], [-1.0]])).nnz()), 1)
        self.assertEqual(int(sparse.matmul(matrix([[1.0, 0.0]]), matrix([[0.0], [1.0]])).nnz()), 0)

    def test_a_batch_made_of_a_dense_tensor(self):
        dense = np.float32([[[0, 1, 2]], [[0, 0, 0]]])
        batch = sparse.CSRSparseMatrix(dense)
        self.assertEqual((batch.shape, batch.dtype), ([2, 1, 3], tf.float32))
        self.assertAllEqual(batch.nnz(), [2, 0])
        self.assertAllEqual(batch.transpose().to_dense(), dense.transpose(0, 2, 1))

    @parameterized.parameters("ss", "sd", "ds")
    def test_sizes_that_do_not_agree_are_refused(self, kinds):
        with self.assertRaises((tf.errors.InvalidArgumentError, ValueError)):
            product(tf.ones([2, 3]), tf.ones([2, 3]), kinds)
