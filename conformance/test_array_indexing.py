"""Gathers, scatters, masks, sorting and counting."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case, normal, refusal

X = normal(2, 3, 4, dtype=np.float64)
M = normal(3, 4, dtype=np.float64)
N = normal(3, 4, dtype=np.float64, seed=1)
PICKS = np.int32([[2, 0], [1, 1]])
MASK = np.array([True, False, True])


class GatherTest(harness.Suite):
    cases = [
        case("rows", tf.gather, [M, PICKS], M[PICKS], gradient=True),
        case("last_axis", lambda x, i: tf.gather(x, i, axis=-1), [X, PICKS], X[..., PICKS], gradient=True),
        case(
            "batched",
            lambda x, i: tf.gather(x, i, axis=2, batch_dims=1),
            [X, PICKS],
            np.stack([X[0][:, PICKS[0]], X[1][:, PICKS[1]]]),
            gradient=True,
        ),
        case("nd", tf.gather_nd, [M, PICKS], M[[2, 1], [0, 1]], gradient=True),
        case("nd_batched", lambda x, i: tf.gather_nd(x, i, 1), [X, PICKS], X[[0, 1], [2, 1], [0, 1]], gradient=True),
        case(
            "nd_ignoring", lambda x, i: tf.gather_nd(x, i, bad_indices_policy="IGNORE"), [[5, 6], [[1], [-1]]], [6, 0]
        ),
        case("strings", tf.gather, [np.array([b"a", b"b"], object), np.int32(1)], np.array(b"b", object), xla=False),
        case("one_hot", lambda i: tf.one_hot(i, 2, 5, 1, axis=0), [[1, -1, 2]], [[1, 1, 1], [5, 1, 1]]),
        case("unravel", lambda i: tf.unravel_index(i, [3, 4]), [[5, 11]], [[1, 2], [1, 3]]),
        refusal("negative_index", tf.gather, [M, [0, -1]], match=r"indices\[1\] = -1 is not in \[0, 3\)"),
        refusal("nd_out_of_range", tf.gather_nd, [M, [[0, 4]]], match="does not index into"),
    ]

    def test_the_gradient_of_a_row_gather_is_sparse(self):
        table = tf.Variable(M)
        with tf.GradientTape() as tape:
            rows = tf.gather(table * 1, PICKS[0]), tf.gather(table, PICKS)
        grad = tape.gradient(rows[1], table)
        self.assertIsInstance(grad, tf.IndexedSlices)
        self.assertAllEqual(grad.indices, [2, 0, 1, 1])
        self.assertAllEqual(tf.convert_to_tensor(grad)[:, 0], [1, 2, 1])


TARGET, ROWS, UPDATES = np.float64([1, 2, 3]), np.int32([[2], [0], [2]]), np.float64([7, 0.5, 4])


class ScatterTest(harness.Suite):
    cases = [
        case(
            "scatter_nd",
            lambda i, u: tf.scatter_nd(i, u, [3]),
            [ROWS, UPDATES],
            np.float64([0.5, 0, 11]),
            gradient=True,
        ),
        case("last_update_wins", tf.tensor_scatter_nd_update, [TARGET, ROWS, UPDATES], np.float64([0.5, 2, 4])),
        case("update", tf.tensor_scatter_nd_update, [M, ROWS[:2], N[:2]], np.stack([N[1], M[1], N[0]]), gradient=True),
        case("add", tf.tensor_scatter_nd_add, [TARGET, ROWS, UPDATES], np.float64([1.5, 2, 14]), gradient=True),
        case("sub", tf.tensor_scatter_nd_sub, [TARGET, ROWS, UPDATES], np.float64([0.5, 2, -8]), gradient=True),
        case("max", tf.tensor_scatter_nd_max, [TARGET, ROWS, UPDATES], np.float64([1, 2, 7]), gradient=True),
        refusal("out_of_range", tf.tensor_scatter_nd_add, [TARGET, [[-1]], UPDATES[:1]], match="does not index into"),
    ]


class SelectionTest(harness.Suite):
    cases = [
        case("where", tf.where, [MASK[:, None], M, N[0]], np.where, gradient=True),
        case("where_rows", tf.compat.v1.where, [MASK, M, N], np.where(MASK[:, None], M, N), gradient=True),
        case("where_indices", tf.where, [M > 0], np.argwhere),
        case("boolean_mask", lambda x, m: tf.boolean_mask(x, m, axis=1), [X, MASK], X[:, MASK], gradient=True),
        case("sequence_mask", tf.sequence_mask, [[1, 0, 2]], [[True, False], [False, False], [True, True]]),
        case("unique", lambda x: tuple(tf.unique_with_counts(x)), [[4, 1, 4, 2]], ([4, 1, 2], [0, 1, 0, 2], [2, 1, 1])),
        case(
            "partition",
            lambda x, p: tuple(tf.dynamic_partition(x, p, 2)),
            [M, [1, 0, 1]],
            (M[1:2], M[::2]),
            gradient=True,
        ),
        case(
            "stitch",
            lambda a, b: tf.dynamic_stitch([[2, 0], 1], [a, b]),
            [M[:2], N[0]],
            np.stack([M[1], N[0], M[0]]),
            gradient=True,
        ),
    ]


class SortingTest(harness.Suite):
    cases = [
        case("top_k_ties", lambda x: tuple(tf.math.top_k(x, 3)), [[1, 3, 1, 3]], ([3, 3, 1], [1, 3, 0])),
        case(
            "top_k_unsorted",
            lambda x: tf.math.top_k(x, 5, sorted=False).indices,
            [np.float32([3, 1, 5, 4, 2, 9, 5, 0, 7, 8, 4, 6])],
            [2, 11, 9, 5, 8],
        ),
        case("top_k", lambda x: tf.math.top_k(x, 2).values, [X], np.sort(X)[..., :1:-1], gradient=True),
        case("sort", lambda x: tf.sort(x, 0), [M], np.sort(M, 0), gradient=True),
        case("sort_unsigned", tf.sort, [np.uint8([255, 0, 7])], np.sort),
        case("argsort", lambda x: tf.argsort(x, direction="DESCENDING"), [[2, 5, 2]], [1, 0, 2]),
        case("search_left", tf.searchsorted, [[1, 3, 3, 5], [0, 3, 6]], [0, 1, 4]),
        case("search_right", lambda a, v: tf.searchsorted(a, v, "right"), [[1, 3, 3, 5], [0, 3, 5]], [0, 3, 4]),
        refusal("k_too_large", lambda x: tf.math.top_k(x, 5), [M]),
    ]


class CountingTest(harness.Suite):
    cases = [
        case("bincount", lambda x: tf.math.bincount(x, minlength=5), [[3, 1, 3]], [0, 1, 0, 2, 0]),
        case("weighted", tf.math.bincount, [[2, 0, 2], UPDATES], np.bincount([2, 0, 2], UPDATES)),
        case("rows", lambda x: tf.math.bincount(x, maxlength=2, axis=-1), [PICKS], [[1, 0], [0, 2]]),
        refusal("negative", tf.math.bincount, [[1, -1]], match="non-negative"),
    ]
