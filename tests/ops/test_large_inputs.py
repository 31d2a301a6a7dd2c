"""Kernels that take another way for a large input, on both tiers, against the plain way."""

import warnings
from unittest import mock

import numpy as np
import pytest
import threadpoolctl
from scipy import optimize, special

import tfcompat as tf
from tfcompat._src.ops.nn.kernels import pool_windows
from tfcompat._src.ops.nn.kernels.philox_draws import Draws
from tfcompat._src.ops.shared import all_cores, philox
from tfcompat._src.runtime import tiers


@pytest.fixture(params=["numpy", "xla"])
def tier(request):
    with tiers.xla_always(request.param == "xla"):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("axis", [0, -1])
def test_the_first_extreme_wins_and_nan_never_does(tier, rng, axis):
    x = rng.integers(9, size=(70, 130)).astype(np.float32)
    x[0], x[1, :3] = np.nan, np.inf
    np.testing.assert_array_equal(tf.argmax(x, axis), np.where(np.isnan(x), -1, x).argmax(axis))
    np.testing.assert_array_equal(tf.argmin(x, axis), np.where(np.isnan(x), np.inf, x).argmin(axis))


def test_products_and_running_sums(tier, rng):
    x = 2 * rng.integers(9, size=(64, 3, 320)) + 1
    for axes in (0,), (1, 2):
        np.testing.assert_array_equal(tf.reduce_prod(x, axes), x.prod(axes))
    np.testing.assert_array_equal(tf.cumsum(x, 1, reverse=True), x[:, ::-1].cumsum(1)[:, ::-1])


@pytest.mark.parametrize("name, empty", [("max", 0), ("min", 0), ("prod", 1)])
def test_segments_of_very_different_lengths(rng, name, empty):
    ids, rows = np.sort(rng.zipf(1.3, 9000) % 700), 2 * rng.integers(-9, 9, (9000, 8)) + 1
    runs = [rows[ids == each] for each in range(ids[-1] + 1)]
    expected = [getattr(run, name)(0) if len(run) else [empty] * 8 for run in runs]
    np.testing.assert_array_equal(getattr(tf.math, f"segment_{name}")(rows, ids), expected)


@pytest.mark.parametrize("hits", [30, 290])
def test_in_top_k(tier, rng, hits):
    x, targets = rng.normal(size=(300, 400)).astype(np.float32), rng.integers(400, size=300)
    targets[:hits] = x[:hits].argsort()[np.arange(hits), -1 - np.arange(hits) % 5]
    expected = (x > x[np.arange(300), targets, None]).sum(1) < 3
    x[0, -1], targets[1], expected[:2] = np.nan, 400, False
    np.testing.assert_array_equal(tf.math.in_top_k(targets, x, 3), expected)


@pytest.mark.parametrize("pool", [tf.nn.max_pool2d, tf.nn.avg_pool2d])
def test_pooling_is_the_same_for_any_size(tier, rng, pool):
    x = tf.constant(rng.normal(size=(2, 11, 14, 8)).astype(np.float32))

    def results(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = pool(x, [3, 4], [2, 3], "SAME")
        return y, tape.gradient(y, x, y)

    with mock.patch.multiple(pool_windows, _FEWEST_IN_PASSES=0, _FEWEST_LOOKED_UP=0):
        large = results(x[:1])  # of another shape, so that each is compiled anew
    for actual, expected in zip(large, results(x)):
        np.testing.assert_allclose(actual, expected[:1], atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["k0", "k1", "k0e", "k1e", "expi"])
def test_series_are_as_exact_as_the_dtype(tier, name, dtype):
    x = np.concatenate([np.geomspace(1e-20, 0.3, 99), np.linspace(0.5, 80, 900)]).astype(dtype)
    function = getattr(tf.math.special, "expint" if name == "expi" else f"bessel_{name}")
    np.testing.assert_allclose(function(x), getattr(special, name)(x.astype(float)), 2e-6 if x.itemsize == 4 else 5e-14)


def test_threads_share_rows_in_order_and_quietly(rng):
    x = rng.integers(3, size=(101, 5))
    with mock.patch.object(all_cores, "cores", lambda: 3), np.errstate(divide="ignore"), warnings.catch_warnings():
        warnings.simplefilter("error")
        np.testing.assert_array_equal(all_cores.by_rows(np.divide, x + 1, x, fewest=9), (x + 1) / x)


def test_isotonic_regression_keeps_equal_neighbours_apart(rng):
    x = rng.normal(size=(4, 500))
    x[1], x[2, -1] = 7, 1e4
    fitted, segments = tf.nn.isotonic_regression(x)
    expected = [optimize.isotonic_regression(row, increasing=False) for row in x]
    np.testing.assert_allclose(fitted, [each.x for each in expected])
    assert segments.numpy()[:, -1].tolist() == [len(expected[0].weights) - 1, 499, 0, len(expected[3].weights) - 1]


def test_repeated_rows_are_updated_in_turn(tier, rng):
    ids, grads = rng.zipf(1.2, 2000) % 900, rng.normal(size=(2000, 16))
    values, sums = np.ones((2, 900, 16))
    variable, slot = tf.Variable(values), tf.Variable(sums)
    tf.raw_ops.ResourceSparseApplyAdagrad(
        var=variable.handle, accum=slot.handle, lr=np.float64(2), grad=grads, indices=ids
    )
    for row, grad in zip(ids, grads):
        sums[row] += grad * grad
        values[row] -= grad * 2 / np.sqrt(sums[row])
    np.testing.assert_allclose([variable, slot], [values, sums], atol=1e-12)


def test_draws_at_once_skip_the_same_biased_words():
    together, alone = (Draws(philox.seeded_stream(1, 2)) for _ in range(2))
    limit = 2**31 + 1
    assert [*together.many_below(limit, 99), together.below(9)] == [*map(alone.below, [limit] * 99), alone.below(9)]


def test_logm_does_not_warn(rng):
    with warnings.catch_warnings(action="error"):
        tf.linalg.logm((rng.normal(size=(9, 9)) + 9 * np.eye(9)).astype(np.complex64))


def test_only_small_matrices_are_factored_on_one_thread():
    def threads():
        return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

    seen = []
    with threadpoolctl.threadpool_limits(2, "blas"), tiers.xla_always(False):
        with mock.patch.object(np.linalg, "cholesky", lambda x: seen.append(threads()) or x):
            for size in 40, 600:
                tf.linalg.cholesky(np.eye(size))
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.linalg.inv(np.zeros((40, 40)))
        assert [*seen, threads()] == [{1}, {2}, {2}]
