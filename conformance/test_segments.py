"""Segment reductions and embedding lookups."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case, normal, refusal

DATA = normal(4, 2, dtype=np.float64)
SORTED, UNSORTED = np.int32([0, 0, 2, 2]), np.int32([2, -1, 0, 2])
LARGEST = np.finfo(np.float64).max


def by_segment(reduce, ids, empty, data=DATA):
    return np.stack([reduce(data[ids == i], 0) if i in ids else np.full(2, float(empty)) for i in range(3)])


def sqrt_n(rows, axis):
    return rows.sum(axis) / np.sqrt(len(rows))


def sorted_case(name, reduce, empty):
    function = getattr(tf.math, f"segment_{name}")
    return case(name, lambda x: function(x, SORTED), [DATA], by_segment(reduce, SORTED, empty), gradient=True)


def unsorted_case(name, reduce, empty, gradient=True):
    function, expected = getattr(tf.math, f"unsorted_segment_{name}"), by_segment(reduce, UNSORTED, empty)
    return case(f"unsorted_{name}", lambda x, ids: function(x, ids, 3), [DATA, UNSORTED], expected, gradient=gradient)


def sparse_case(name, reduce):
    function, rows = getattr(tf.sparse, f"segment_{name}"), np.int32([3, 1, 1, 0])
    expected = by_segment(reduce, SORTED, 0, DATA[rows])
    return case(
        f"sparse_{name}", lambda x, i, ids: function(x, i, ids, 3), [DATA, rows, SORTED], expected, gradient=True
    )


class SegmentTest(harness.Suite):
    cases = [
        sorted_case("sum", np.sum, 0),
        sorted_case("mean", np.mean, 0),
        sorted_case("prod", np.prod, 1),
        sorted_case("max", np.max, 0),
        unsorted_case("sum", np.sum, 0),
        unsorted_case("mean", np.mean, 0),
        unsorted_case("sqrt_n", sqrt_n, 0),
        unsorted_case("prod", np.prod, 1),
        unsorted_case("min", np.min, LARGEST, gradient=False),
        sparse_case("sum", np.sum),
        sparse_case("mean", np.mean),
        sparse_case("sqrt_n", sqrt_n),
        case("integer_mean", tf.math.segment_mean, [[-3, 0, 3, 0], [0, 0, 1, 1]], [-1, 1]),
        refusal("ids_not_sorted", tf.math.segment_sum, [DATA, [0, 1, 0, 1]], match="not increasing"),
        refusal(
            "id_too_large", lambda x, i: tf.math.unsorted_segment_sum(x, i, 2), [DATA, SORTED], match="out of range"
        ),
    ]

    def gradient(self, function, values):
        x = tf.constant(values)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x, [0, 0, 0, 1], 2)
        return tape.gradient(y, x)

    def test_ties_share_the_gradient(self):
        self.assertAllClose(self.gradient(tf.math.unsorted_segment_max, [2.0, 1, 2, 0]), [0.5, 0, 0.5, 1])

    def test_a_product_with_a_zero_has_a_gradient(self):
        self.assertAllClose(self.gradient(tf.math.unsorted_segment_prod, [2.0, 0, 3, 5]), [0, 6, 0, 1])


TABLE = normal(5, 2, dtype=np.float64)
IDS = np.int32([[4, 0], [3, 2]])


def bags(values):
    return tf.SparseTensor([[0, 0], [0, 1], [2, 0]], values, [4, 2])


class EmbeddingTest(harness.Suite):
    cases = [
        case("lookup", tf.nn.embedding_lookup, [TABLE, IDS], TABLE[IDS], gradient=True),
        case(
            "div",
            lambda a, b, i: tf.nn.embedding_lookup([a, b], i),
            [TABLE[:3], TABLE[3:], IDS],
            TABLE[IDS],
            gradient=True,
        ),
        case(
            "mod",
            lambda a, b, i: tf.compat.v1.nn.embedding_lookup([a, b], i),
            [TABLE[::2], TABLE[1::2], IDS],
            TABLE[IDS],
            xla=False,
        ),
        case(
            "max_norm", lambda t: tf.nn.embedding_lookup(t, [0, 1], 1.0), [[[3.0, 4], [0, 0.5]]], [[0.6, 0.8], [0, 0.5]]
        ),
        case(
            "weighted_mean",
            lambda t, w: tf.nn.embedding_lookup_sparse(t, bags([1, 4, 1]), bags(w), "mean"),
            [TABLE, np.float64([1, 3, 2])],
            np.stack([(TABLE[1] + 3 * TABLE[4]) / 4, [0, 0], TABLE[1]]),
            gradient=True,
        ),
        case(
            "safe",
            lambda t, i: tf.nn.safe_embedding_lookup_sparse(t, bags(i)),
            [TABLE, np.int64([1, 4, -1])],
            np.vstack([(TABLE[1] + TABLE[4]) / 2, np.zeros((3, 2))]),
            xla=False,
        ),
    ]
