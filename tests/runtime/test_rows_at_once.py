"""A compiled `vectorized_map` runs its rows together, with the results and errors of one row after another."""

import jax
import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile import rows_at_once

rng = np.random.RandomState(0)


@pytest.fixture(autouse=True)
def compiled():
    with tiers.xla_always():
        yield


@pytest.mark.parametrize("count, most_elements", [(7, 2**19), (7, 20), (12, 20), (5, 1)])
def test_gradients_by_example(monkeypatch, count, most_elements):
    monkeypatch.setattr(rows_at_once, "_MOST_ELEMENTS", most_elements)
    w, x = tf.Variable(rng.randn(3, 2).astype("f")), rng.randn(count, 1, 3).astype("f")

    def gradient(row):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.tanh(row @ w))
        return loss, tape.gradient(loss, w)

    losses, gradients = tf.vectorized_map(gradient, x)
    np.testing.assert_allclose(losses, np.tanh(x @ w.numpy()).sum((1, 2)), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(gradients, x.swapaxes(1, 2) / np.cosh(x @ w.numpy()) ** 2, rtol=1e-4, atol=1e-6)


def test_the_rows_make_one_product():
    w, x = rng.randn(3, 2).astype("f"), rng.randn(16, 1, 3).astype("f")
    apply, params = tf.to_jax(lambda x: tf.vectorized_map(lambda row: tf.matmul(row, w), x), x)
    assert "f32[16,2] = dot_general" in str(jax.make_jaxpr(apply)(params, x))


def test_the_first_row_that_fails_is_reported():
    with pytest.raises(tf.errors.InvalidArgumentError, match="= 7 is not in"):
        tf.vectorized_map(lambda i: tf.gather([1.0, 2.0], i), tf.constant([0, 7, 1, 9]))


def test_rows_that_write_a_variable_take_turns():
    total = tf.Variable(0)
    np.testing.assert_array_equal(tf.vectorized_map(total.assign_add, tf.constant([1, 2, 3])), [1, 3, 6])
