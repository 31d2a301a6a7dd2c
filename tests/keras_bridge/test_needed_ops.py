"""Ops that exist because Keras or Sonnet calls them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import tfcompat as tf
from tfcompat._src.ops.array.xla import dynamic_update_slice


@given(st.lists(st.lists(st.integers(0, 6), min_size=3, max_size=3), min_size=1, max_size=3), st.integers(1, 8))
def test_sparse_bincount_counts_each_row(rows, limit):
    expected = np.array([np.bincount(row, minlength=8)[:limit] for row in rows])
    for values in (rows, tf.ragged.constant(rows)):
        counts = tf.sparse.bincount(values, axis=-1, maxlength=limit)
        assert counts.dtype == tf.int32 and tf.sparse.to_dense(counts).numpy().tolist() == expected.tolist()
    assert tf.sparse.to_dense(tf.sparse.bincount(rows)).numpy().tolist() == np.bincount(np.ravel(rows)).tolist()


def test_sparse_bincount_refuses_negative_values():
    with pytest.raises(tf.errors.InvalidArgumentError, match="non-negative"):
        tf.sparse.bincount([1, -1])


@pytest.mark.parametrize(("corner", "start"), [(1, 1), (9, 2), (-3, 0)])
def test_an_update_is_moved_to_fit(corner, start):
    whole, part = tf.zeros(4), tf.constant([1.0, 2.0])
    with tf.GradientTape() as tape:
        tape.watch([whole, part])
        result = dynamic_update_slice(whole, part, [corner])
        total = tf.reduce_sum(result * [1, 2, 3, 4])
    assert result.numpy().tolist() == [0] * start + [1, 2] + [0] * (2 - start)
    of_whole, of_part = tape.gradient(total, [whole, part])
    assert of_part.numpy().tolist() == [start + 1, start + 2]
    assert of_whole.numpy().tolist() == [0 if start <= i < start + 2 else i + 1 for i in range(4)]


def test_select_takes_the_first_true_condition():
    conditions, choices = np.array([[1, 0, 0], [1, 1, 0]], bool), np.array([[1, 2, 3], [4, 5, 6]], "int32")
    chosen = tf.experimental.numpy.select(list(conditions), list(choices), 0.5)
    assert chosen.dtype == tf.float64 and chosen.numpy().tolist() == [1, 5, 0.5]


def test_cudnn_lstm_and_its_gradient():
    rng = np.random.RandomState(0)
    x, h, c, params = rng.randn(3, 2, 1), rng.randn(1, 2, 2), rng.randn(1, 2, 2), rng.randn(40)

    def expected(params):
        hidden, cell = h[0], c[0]
        for step in x:
            gates = step @ params[:8].reshape(8, 1).T + hidden @ params[8:24].reshape(8, 2).T + params[24:32]
            i, f, g, o = np.split(gates + params[32:], 4, axis=1)
            cell = expit(f) * cell + expit(i) * np.tanh(g)
            hidden = expit(o) * np.tanh(cell)
        return hidden.sum()

    weights = tf.Variable(params)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(tf.raw_ops.CudnnRNN(input=x, input_h=h, input_c=c, params=weights)[0][-1])
    np.testing.assert_allclose(total, expected(params))
    slopes = [(expected(params + nudge) - expected(params - nudge)) / 2e-6 for nudge in np.eye(40) * 1e-6]
    np.testing.assert_allclose(tape.gradient(total, weights), slopes, atol=1e-7)


def test_dense_ctc_labels_may_hold_the_blank():
    logits = tf.constant(np.random.RandomState(0).randn(3, 7, 4), tf.float32)
    labels = [[0, 1, 0, 0], [1, 2, 3, 0], [3, 3, 2, 1]]
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss = tf.nn.ctc_loss(labels, logits, [4, 3, 3], [7, 6, 5], logits_time_major=False)
    np.testing.assert_allclose(loss, [6.210535, 3.654286, 4.3350782], rtol=1e-5)  # recorded from TensorFlow 2.21
    np.testing.assert_allclose(np.abs(tape.gradient(loss, logits)).sum(), 15.754284, rtol=1e-5)


def test_embedding_lookup_of_ragged_ids():
    rows = tf.nn.embedding_lookup([tf.constant([[0], [1]]), tf.constant([[2]])], tf.ragged.constant([[2, 1], [], [0]]))
    assert rows.to_list() == [[[2], [1]], [], [[0]]]


def test_the_shape_of_a_ragged_tensor_gives_its_uniform_sizes():
    rows = tf.RaggedTensor.from_row_lengths(tf.zeros([5, 7]), [1, 4, 0, 0, 0, 0])
    shape = tf.shape(tf.RaggedTensor.from_uniform_row_length(rows, 2))
    assert [shape[0], shape[1], shape[-1]] == [3, 2, 7] and shape[0].dtype == tf.int32
    with pytest.raises(ValueError, match="not uniform"):
        shape[2]
