"""Ragged tensors, against the same work on Python's lists."""

import itertools

import numpy as np
import tensorflow as tf

from conformance import harness

ROWS = [[1.0, 2.0, 3.0], [], [4.0, 5.0]]


def parts(rows):
    return np.array([item for row in rows for item in row]), np.cumsum([0, *map(len, rows)])


def on_rows(name, function, expected, gradient=False):
    """A function of the ragged tensor of ROWS. A list of lists is expected as a ragged result."""
    return harness.case(
        name,
        lambda values, splits: function(tf.RaggedTensor.from_row_splits(values, splits)),
        list(parts(ROWS)),
        parts(expected) if isinstance(expected, list) else expected,
        gradient=gradient,
        xla=False,
    )


PADDED = np.array(list(itertools.zip_longest(*ROWS, fillvalue=0))).T


class RaggedTest(harness.Suite):
    cases = [
        on_rows("one_row", lambda x: x[-1], np.array(ROWS[-1])),
        on_rows("rows_reversed", lambda x: x[::-1], ROWS[::-1]),
        on_rows("each_row_sliced", lambda x: x[:, :0:-1], [row[:0:-1] for row in ROWS]),
        on_rows("to_tensor", lambda x: x.to_tensor(), PADDED, gradient=True),
        on_rows("from_tensor", lambda x: tf.RaggedTensor.from_tensor(x.to_tensor(), padding=0), ROWS),
        on_rows("through_sparse", lambda x: tf.RaggedTensor.from_sparse(x.to_sparse()), ROWS),
        on_rows("arithmetic", lambda x: 1 + x * x - tf.abs(x), [[1 + v * v - v for v in row] for row in ROWS]),
        on_rows("plus_a_column", lambda x: x + np.array([[10.0], [20], [30]]), [[11, 12, 13], [], [34, 35]]),
        on_rows("sum_of_rows", lambda x: tf.reduce_sum(x, 1), PADDED.sum(1), gradient=True),
        on_rows("mean_of_columns", lambda x: tf.reduce_mean(x, 0), np.array([2.5, 3.5, 3])),
        on_rows("concat_rows", lambda x: tf.concat([x, x], 0), ROWS + ROWS),
        on_rows("concat_columns", lambda x: tf.concat([x, x], 1), [row + row for row in ROWS]),
        on_rows("tile", lambda x: tf.tile(x, [2, 2]), [row * 2 for row in ROWS] * 2),
        on_rows("gather", lambda x: tf.gather(x, [2, 0, 2]), [ROWS[2], ROWS[0], ROWS[2]]),
        on_rows("mask", lambda x: tf.ragged.boolean_mask(x, x > 2), [[3], [], [4, 5]]),
        on_rows("range", lambda x: tf.ragged.range(x.row_lengths()), [list(range(len(row))) for row in ROWS]),
        harness.refusal("splits_past_the_values", tf.RaggedTensor.from_row_splits, [[1, 2], [0, 3]], xla=False),
    ]

    def test_constant_finds_the_ragged_and_inner_dimensions(self):
        nested = [[[1, 2]], [], [[3, 4], [5, 6]]]
        self.assertEqual(tf.ragged.constant(nested).shape.as_list(), [3, None, None])
        self.assertEqual(tf.ragged.constant(nested, ragged_rank=1).shape.as_list(), [3, None, 2])
        self.assertEqual(tf.ragged.constant(nested).to_list(), nested)
        self.assertAllEqual(tf.ragged.constant([1, 2], inner_shape=(2,)), [1, 2])

    def test_a_placeholder_is_fed_and_fetched_as_a_value(self):
        v1 = tf.compat.v1
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.ragged.placeholder(tf.float64, 1, [])
            self.assertEqual(session.run(x[:, :1], {x: v1.ragged.constant_value(ROWS)}).to_list(), [[1], [], [4]])


def filled_lists(rows, values, nrows, default):
    entries = []
    for row in range(nrows):
        entries += [(row, values[i], i) for i in range(len(rows)) if rows[i] == row] or [(row, default[()], None)]
    sources = [source for _, _, source in entries]
    return (
        np.int64([row for row, _, _ in entries]),
        np.array([value for _, value, _ in entries], values.dtype),
        np.array([row not in rows for row in range(nrows)], bool),
        np.int64([sources.index(i) for i in range(len(rows))]),
    )


def filling(name, rows, values, nrows, default, **options):
    inputs = [np.int64(rows), values, np.int64(nrows), default]
    return harness.case(name, tf.ragged_fill_empty_rows, inputs, filled_lists, xla=False, **options)


def refused_filling(name, rows, values, nrows, default):
    inputs = [np.int64(rows), values, np.int64(nrows), default]
    return harness.refusal(name, tf.ragged_fill_empty_rows, inputs, xla=False)


class FillEmptyRowsTest(harness.Suite):
    cases = [
        filling("unordered", [3, 1, 3, 0], np.float64([1, 2, 3, 4]), 6, np.float64(9), gradient=True),
        filling("strings", [1], ["a"], 3, "z"),
        filling("none_empty", [0, 1], [True, False], 2, False),
        filling("all_empty", [], np.float32([]), 2, 9.0),
        *(
            filling(
                f"random_{seed}",
                harness.uniform(20, high=15, dtype=np.int64, seed=seed),
                harness.normal(20, dtype=dtype),
                15,
                dtype(7),
            )
            for seed, dtype in enumerate([np.float16, np.float32, np.complex64])
        ),
        refused_filling("row_past_the_end", [2], [1], 2, 9),
        refused_filling("negative_row", [-1], [1], 2, 9),
        refused_filling("negative_nrows", [], np.int32([]), -1, 9),
        refused_filling("more_values_than_ids", [0], [1, 2], 2, 9),
        refused_filling("matrix_of_values", [0], [[1]], 2, 9),
        refused_filling("vector_as_default", [0], [1], 2, [9]),
        harness.case(
            "gradient_op", tf.ragged_fill_empty_rows_grad, [np.int64([2, 0]), [1.0, 2, 4, 8]], ([4, 1], 10), xla=False
        ),
        harness.refusal("negative_position", tf.ragged_fill_empty_rows_grad, [np.int64([-1]), [1.0]], xla=False),
    ]

    def test_no_rows_give_no_entries(self):
        # Sizes only: TensorFlow's row ids have the shape (0, 1) here, though it infers a vector.
        self.assertEqual([each.numpy().size for each in tf.ragged_fill_empty_rows([], [], 0, 9.0)], [0] * 4)
