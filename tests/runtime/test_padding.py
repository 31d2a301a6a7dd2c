"""Large ops whose number of rows keeps changing run on a few padded programs, with the same results."""

import numpy as np
import pytest
import scipy.special

import tfcompat as tf
from tfcompat._src.runtime import tiers

rng = np.random.default_rng(0)
WEIGHTS = rng.integers(-2, 3, (256, 256)).astype("f")
CASES = {
    "rows": (lambda x: tf.matmul(x, WEIGHTS, transpose_b=True), lambda x: x @ WEIGHTS.T),
    "batches": (lambda x: tf.matmul(x.reshape(2, -1, 256), WEIGHTS), lambda x: x.reshape(2, -1, 256) @ WEIGHTS),
    "sum": (lambda x: tf.matmul(x, x[:, :9], transpose_a=True), lambda x: x.T @ x[:, :9]),
    "elementwise": (lambda x: tf.math.erf(x.T), lambda x: scipy.special.erf(x.T)),
}


@pytest.mark.parametrize("name", CASES)
def test_many_sizes_share_a_program(monkeypatch, name):
    monkeypatch.setattr(tiers, "always_xla", False)
    monkeypatch.setattr(tiers, "compile_of_op", lambda is_product: 0)
    ours, reference = CASES[name]
    before = tf.stats()
    for rows in range(1026, 1046, 2):
        x = rng.integers(-2, 3, (rows, 256)).astype("f")
        x[-1, 0] = np.inf
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(ours(x), reference(x), rtol=1e-6)
    assert tf.stats()["compiles"] - before["compiles"] == 1
    assert tf.stats()["xla_calls"] - before["xla_calls"] >= 7


def test_weights_keep_their_values_and_their_readers_when_lengths_change(monkeypatch):
    monkeypatch.setattr(tiers, "always_xla", False)
    weights = tf.Variable(WEIGHTS)
    before = weights.read_value()
    layer = tf.function(lambda x: x @ weights, input_signature=[tf.TensorSpec([None, 256])])
    for rows in (300, 301, 302):
        np.testing.assert_array_equal(layer(np.eye(rows, 256, dtype="f"))[:256], WEIGHTS)
    weights.scatter_update(tf.IndexedSlices(tf.zeros([1, 256]), [0]))
    np.testing.assert_array_equal(before, WEIGHTS)
    np.testing.assert_array_equal(weights[1:], WEIGHTS[1:])
    assert not weights[0].numpy().any()
