"""Large ops whose sizes keep changing cost few compiles, and give the same results."""

import numpy as np
import pytest
import scipy.special

import tfcompat as tf
from tfcompat._src.runtime import tiers

rng = np.random.default_rng(0)
WEIGHTS = rng.integers(-2, 3, (256, 256)).astype("f")
PRODUCTS = {
    "rows": (lambda x: tf.matmul(x, WEIGHTS, transpose_b=True), lambda x: x @ WEIGHTS.T),
    "batches": (lambda x: tf.matmul(x.reshape(2, -1, 256), WEIGHTS), lambda x: x.reshape(2, -1, 256) @ WEIGHTS),
    "flipped batches": (
        lambda x: tf.matmul(x.reshape(2, 256, -1), WEIGHTS, transpose_a=True),
        lambda x: x.reshape(2, 256, -1).swapaxes(1, 2) @ WEIGHTS,
    ),
    "sum": (lambda x: tf.matmul(x, x[:, :9], transpose_a=True), lambda x: x.T @ x[:, :9]),
}


@pytest.fixture(autouse=True)
def both_tiers(monkeypatch):
    monkeypatch.setattr(tiers, "always_xla", False)


def counts_of_many_sizes(ours, reference):
    before = tf.stats()
    for rows in range(1026, 1046, 2):
        x = rng.integers(-2, 3, (rows, 256)).astype("f")
        x[-1, 0] = np.inf
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(ours(x), reference(x), rtol=1e-6)
    return [tf.stats()[name] - before[name] for name in ("compiles", "xla_calls")]


def test_many_sizes_of_a_costly_function_share_a_program(monkeypatch):
    monkeypatch.setattr(tiers, "COMPILE", 0)
    monkeypatch.setattr(tiers, "op_is_worth_compiling", lambda work, runs: False)
    compiles, calls = counts_of_many_sizes(lambda x: tf.math.erf(x.T), lambda x: scipy.special.erf(x.T))
    assert compiles == 1 and calls >= 7


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_with_one_matrix_is_never_compiled_by_itself(monkeypatch, name):
    monkeypatch.setattr(tiers, "COMPILE", 0)
    assert counts_of_many_sizes(*PRODUCTS[name]) == [0, 0]


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 0, 4), (2, 3, 0)])
def test_an_empty_batch_times_a_matrix(shape):
    x, matrix = np.ones(shape, "f"), np.ones((shape[-1], 5), "f")
    np.testing.assert_array_equal(tf.matmul(x, matrix), x @ matrix, strict=True)


def test_recurring_lengths_of_a_step_made_of_products_get_no_programs_of_their_own():
    weights = tf.Variable(np.eye(1024, dtype="f"))
    layer = tf.function(lambda x: x @ weights @ weights, input_signature=[tf.TensorSpec([None, 1024])])
    before = tf.stats()["compiles"]
    for rows in [*range(200, 208)] * 8:
        assert layer(np.ones((rows, 1024), "f")).numpy().sum() == rows * 1024
    assert tf.stats()["compiles"] == before
