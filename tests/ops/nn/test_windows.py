"""For random geometries: the shape rule agrees with the kernel, NumPy with XLA, and both with a direct loop."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.runtime import tiers

FEW = settings(max_examples=8, deadline=None, derandomize=True, database=None)
FORMATS = st.sampled_from(["NHWC", "NCHW"])
PADDINGS = st.sampled_from(["SAME", "VALID"])


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def whole_numbers(*shape):
    """Small integers: sums of them are exact, and maxima often tie."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


def windows(x, shape, strides, dilations, padding, fill):
    """An array of batch, row, column, window row, window column, channel."""
    reach = [(size - 1) * dilation + 1 for size, dilation in zip(shape, dilations)]
    if padding == "SAME":
        totals = [max(k - (n % stride or stride), 0) for n, k, stride in zip(x.shape[1:], reach, strides)]
        x = np.pad(x, [(0, 0), *((t // 2, t - t // 2) for t in totals), (0, 0)], constant_values=fill)
    every = np.moveaxis(np.lib.stride_tricks.sliding_window_view(x, reach, (1, 2)), 3, -1)
    return every[:, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]


def check(function, inputs, expected, data_format="NHWC"):
    def with_gradients(x, *rest):
        with tf.GradientTape() as tape:
            tape.watch([x, *rest])
            if data_format == "NHWC":
                y = function(x, *rest)
            else:
                y = tf.transpose(function(tf.transpose(x, [0, 3, 1, 2]), *rest), [0, 2, 3, 1])
        return y, *tape.gradient(y, [x, *rest], tf.constant(whole_numbers(*y.shape)))

    tensors = [tf.constant(each) for each in inputs]
    on_numpy = with_gradients(*tensors)
    traced = tf.function(with_gradients, autograph=False).get_concrete_function(*tensors)
    with tiers.xla_always():
        on_xla = traced(*tensors)
    if expected is not None:
        np.testing.assert_allclose(on_numpy[0], expected, 1e-5, 1e-5)
    for a, b, inferred in zip(on_numpy, on_xla, traced.structured_outputs, strict=True):
        assert inferred.shape == a.shape
        np.testing.assert_allclose(a, b, 1e-5, 1e-4)


@FEW
@given(pairs(5, 8), pairs(1, 3), pairs(1, 3), pairs(1, 2), PADDINGS, FORMATS, st.sampled_from([1, 2, 4]))
def test_convolution(size, shape, strides, dilations, padding, data_format, groups):
    x, filters = whole_numbers(2, *size, 4), whole_numbers(*shape, 4 // groups, 8)
    seen = windows(x, shape, strides, dilations, padding, 0)
    parts = zip(np.split(seen, groups, -1), np.split(filters, groups, -1))
    expected = np.concatenate([np.tensordot(a, b, 3) for a, b in parts], -1)
    check(
        lambda x, w: tf.nn.conv2d(x, w, strides, padding, data_format, dilations), [x, filters], expected, data_format
    )


@FEW
@given(pairs(7, 9), pairs(1, 7), pairs(1, 4), PADDINGS, FORMATS)
def test_pooling(size, shape, strides, padding, data_format):
    x = whole_numbers(2, *size, 3)
    seen = windows(x, shape, strides, (1, 1), padding, np.nan)

    def both(x):
        return tf.add(*(pool(x, shape, strides, padding, data_format) for pool in (tf.nn.max_pool, tf.nn.avg_pool)))

    check(both, [x], np.nanmax(seen, (3, 4)) + np.nanmean(seen, (3, 4)), data_format)


@FEW
@given(pairs(1, 20), pairs(1, 20), st.sampled_from(["bilinear", "nearest", "bicubic", "lanczos3"]), st.booleans())
def test_resizing(size, target, method, antialias):
    def resize(x):
        return tf.image.resize(x, target, method, antialias=antialias)

    check(resize, [whole_numbers(1, *size, 2)], None)
    np.testing.assert_allclose(resize(np.ones((*size, 1))), np.ones((*target, 1)), 1e-5)
