"""Sparse tensors and sets, against the same work on dense NumPy arrays."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case, normal, refusal

v1 = tf.compat.v1
INDICES = np.array([[0, 0], [0, 2], [2, 1], [2, 3]])
VALUES = np.array([1.5, -2.0, 3.0, 0.5])
SHAPE = np.array([3, 4])


def sparse(values, indices=INDICES):
    return tf.SparseTensor(indices, values, SHAPE)


def dense(values):
    result = np.zeros(SHAPE, values.dtype)
    result[tuple(INDICES.T)] = values
    return result


def through_dense(name, function, expected, **options):
    """A function from sparse to sparse, against one from dense to dense."""
    options = {"gradient": True, "xla": False} | options
    return case(name, lambda v: tf.sparse.to_dense(function(sparse(v))), [VALUES], expected(dense(VALUES)), **options)


def row_softmax(x):
    powers = np.exp(x) * (x != 0)
    return powers / np.maximum(powers.sum(1, keepdims=True), 1e-30)


class SparseTest(harness.Suite):
    cases = [
        through_dense("to_dense", lambda x: x, lambda x: x, xla=True),
        through_dense("transpose", tf.sparse.transpose, np.transpose),
        through_dense("reshape", lambda x: tf.sparse.reshape(x, [-1, 2]), lambda x: x.reshape(-1, 2)),
        through_dense("expand_dims", lambda x: tf.sparse.expand_dims(x, 1), lambda x: x[:, None]),
        through_dense("slice", lambda x: tf.sparse.slice(x, [0, 1], [9, 2]), lambda x: x[:, 1:3]),
        through_dense("split", lambda x: tf.sparse.split(x, 3, 1)[0], lambda x: x[:, :2], gradient=False),
        through_dense("concat", lambda x: tf.sparse.concat(1, [x, x]), lambda x: np.hstack([x, x]), gradient=False),
        through_dense("retain", lambda x: tf.sparse.retain(x, x.values > 0), lambda x: x.clip(0)),
        through_dense("add", lambda x: tf.sparse.add(x, tf.abs(x)), lambda x: x + abs(x)),
        through_dense("maximum", lambda x: tf.sparse.maximum(x, tf.negative(x)), abs, gradient=False),
        through_dense("softmax", tf.sparse.softmax, row_softmax),
        through_dense(
            "fill_empty_rows",
            lambda x: tf.sparse.fill_empty_rows(x, 7)[0],
            lambda x: x + 7 * np.eye(3, 4, -1) * [1, 0, 0, 0],
        ),
        through_dense(
            "serialised_and_back",
            lambda x: tf.io.deserialize_many_sparse(tf.io.serialize_many_sparse(x), x.dtype),
            lambda x: x,
            gradient=False,
        ),
        case(
            "times_a_dense_row",
            lambda v, row: (sparse(v) * row).values,
            [VALUES, normal(4, dtype=np.float64)],
            lambda v, row: v * row[INDICES[:, 1]],
            gradient=True,
        ),
        case(
            "matmul",
            lambda v, b: tf.sparse.sparse_dense_matmul(sparse(v), b),
            [VALUES, normal(4, 2, dtype=np.float64)],
            lambda v, b: dense(v) @ b,
            gradient=True,
        ),
        case(
            "matmul_of_adjoints",
            lambda v, b: tf.sparse.sparse_dense_matmul(sparse(v), b, True, True),
            [normal(4, dtype=np.complex128), normal(2, 3, dtype=np.complex128)],
            lambda v, b: dense(v).conj().T @ b.conj().T,
            gradient=True,
        ),
        case(
            "plus_dense",
            lambda v, b: tf.sparse.add(sparse(v), b),
            [VALUES, normal(3, 4, dtype=np.float64)],
            lambda v, b: dense(v) + b,
        ),
        case("sum", lambda v: tf.sparse.reduce_sum(sparse(v), -1), [VALUES], dense(VALUES).sum(1), gradient=True),
        case("max_ignores_absent_zeros", lambda v: tf.sparse.reduce_max(sparse(v), 0), [VALUES], [1.5, 3, -2, 0.5]),
        case("from_dense", tf.sparse.from_dense, [dense(VALUES)], (INDICES, VALUES, SHAPE), xla=False),
        case(
            "union",
            lambda a, b: tf.sparse.to_dense(tf.sets.union(a, b)),
            [[[3, 1], [2, 2]], [[1, 5], [2, 2]]],
            [[1, 3, 5], [2, 0, 0]],
            xla=False,
        ),
        case(
            "edit_distance",
            lambda a, b: tf.edit_distance(tf.sparse.from_dense(a), tf.sparse.from_dense(b)),
            [[[1, 2, 3], [1, 0, 0], [0, 0, 0]], [[2, 3, 4], [0, 0, 0], [5, 0, 0]]],
            [2 / 3, np.inf, 1],
            xla=False,
        ),
        refusal("unordered", lambda i: tf.sparse.to_dense(sparse(VALUES, i)), [INDICES[::-1]], match="out of order"),
        refusal(
            "matmul_index_outside",
            lambda i: tf.sparse.sparse_dense_matmul(sparse(VALUES, i), np.ones((4, 1))),
            [INDICES * 2],
            match="out of bounds",
        ),
    ]

    def test_a_placeholder_is_fed_and_fetched_as_a_triple(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.sparse_placeholder(tf.float64, [None, 4])
            self.assertEqual(x.shape.as_list(), [None, 4])
            fetched = session.run(x * 2, {x: (INDICES, VALUES, SHAPE)})
        self.assertIsInstance(fetched, v1.SparseTensorValue)
        self.assertAllEqual(fetched.values, VALUES * 2)
