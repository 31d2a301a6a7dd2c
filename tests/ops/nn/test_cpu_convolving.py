"""Each form that a CPU uses for a convolution gives exactly NumPy's sums, on whole numbers."""

import functools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.ops.nn.kernels import convolution_math, cpu_convolution, xla_convolution
from tfcompat._src.ops.nn.kernels.windows import window_over

FEW = settings(max_examples=12)


@st.composite
def windows(draw, ranks=(2, 2), sizes=(1, 9), shape=(1, 4), strides=1, dilations=2):
    rank = draw(st.integers(*ranks))

    def each(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(rank))

    sizes, shape, strides, dilations = each(*sizes), each(*shape), each(1, strides), each(1, dilations)
    short = [max((k - 1) * dilation + 1 - size, 0) for size, k, dilation in zip(sizes, shape, dilations)]
    explicit = tuple(
        (before, max(after, least - before)) for before, after, least in zip(each(0, 4), each(0, 4), short)
    )
    return window_over(sizes, shape, strides, dilations, draw(st.sampled_from(["SAME", explicit])))


def operands(window, batch=3, channels=2, outputs=5):
    shapes = (batch, *window.sizes, channels), (*window.shape, channels, outputs), (batch, *window.out, outputs)
    return [np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32) for shape in shapes]


def compiled(function, *bound):
    return jax.jit(functools.partial(function, *bound))


def check_cpu_forms(window, x, filters, grad):
    same = np.testing.assert_array_equal
    same(compiled(cpu_convolution.forward, window)(x, filters), convolution_math.forward(np, x, filters, window))
    same(
        compiled(cpu_convolution.input_gradient, x.shape, window)(filters, grad),
        convolution_math.input_gradient(np, x.shape, filters, grad, window),
    )
    same(
        compiled(cpu_convolution.filter_gradient, filters.shape, window)(x, grad),
        convolution_math.filter_gradient(np, filters.shape, x, grad, window),
    )


@FEW
@given(windows(ranks=(1, 3), sizes=(1, 3), shape=(3, 4), strides=2))
def test_filters_larger_than_their_image(window):
    check_cpu_forms(window, *operands(window))


@settings(max_examples=24)
@given(windows(ranks=(1, 3), sizes=(3, 8), shape=(1, 3), strides=3), st.integers(1, 3), st.sampled_from([1, 3, 5]))
def test_few_channels_and_small_batches(window, batch, channels):
    check_cpu_forms(window, *operands(window, batch, channels))


@FEW
@given(windows(sizes=(2, 8), shape=(1, 3), strides=2), st.integers(1, 4), st.integers(1, 2))
def test_depthwise_filters(window, batch, multiplier):
    x, filters, grad = operands(window, batch, 3, 3 * multiplier)
    filters = filters[..., :1, :]
    check_cpu_forms(window, x, filters, grad)
    expected, backward = jax.vjp(functools.partial(xla_convolution.forward, window), x, filters)
    np.testing.assert_array_equal(convolution_math.forward(np, x, filters, window), expected)
    by_x, by_filters = backward(grad)
    np.testing.assert_array_equal(convolution_math.input_gradient(np, x.shape, filters, grad, window), by_x)
    np.testing.assert_array_equal(convolution_math.filter_gradient(np, filters.shape, x, grad, window), by_filters)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=3))
def test_filters_that_see_each_cell_once(axes):
    shape, sizes = tuple(size for size, _ in axes), tuple(size * count for size, count in axes)
    window = window_over(sizes, shape, shape, (1,) * len(axes), "VALID")
    assert window.covers
    check_cpu_forms(window, *operands(window))


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_an_accelerator_gets_plain_convolutions(platform):
    def step(x, filters):
        with tf.GradientTape() as tape:
            tape.watch([x, filters])
            y = tf.nn.conv2d(x, filters, 1, "SAME")
        return y, tape.gradient(y, [x, filters], y)

    x, filters, _ = operands(window_over((16, 16), (3, 3), (1, 1), (1, 1), "SAME"), 1, 3, 64)
    apply, params = tf.to_jax(step, x, filters)
    text = jax.export.export(jax.jit(apply), platforms=[platform])(params, x, filters).mlir_module()
    assert text.count("stablehlo.convolution") == 3
    assert "stablehlo.while" not in text and "stablehlo.concatenate" not in text
