"""Compiled convolutions, which newer JAX releases hand to oneDNN, agree with NumPy's, NaN and infinity included."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.runtime import tiers


def agree(step, *arrays):
    tensors = [tf.constant(array) for array in arrays]
    with tiers.xla_always(False):
        expected = step(*tensors)
    with tiers.xla_always():
        for got, wanted in zip(tf.function(step)(*tensors), expected):
            np.testing.assert_array_equal(got, wanted)


@settings(max_examples=12)
@given(st.data())
def test_a_layer_and_its_gradients(data):
    def some(low, high, count=None):
        return [data.draw(st.integers(low, high)) for _ in range(count or rank)]

    rank, (batch, groups), (depth, outputs) = data.draw(st.integers(1, 3)), some(1, 2, 2), some(1, 6, 2)
    groups = groups if rank == 2 else 1
    steps = {data.draw(st.sampled_from(["strides", "dilations"] if rank < 3 else ["strides"])): some(1, 3)}
    padding = data.draw(st.sampled_from(["SAME", "VALID"]))
    shapes = (batch, *some(7, 9), groups * depth), (*some(1, 3), depth, groups * outputs), (groups * outputs,)

    def step(x, filters, bias):
        with tf.GradientTape() as tape:
            tape.watch([x, filters])
            y = tf.nn.relu(tf.nn.convolution(x, filters, padding=padding, **steps) + bias)
        return y, *tape.gradient(y, [x, filters], y)

    agree(step, *(np.random.default_rng(shape).integers(-2, 3, shape).astype("f") for shape in shapes))


def test_what_follows_a_convolution_keeps_nan_and_padding_meets_an_infinite_weight():
    def step(x, filters):
        y = tf.nn.conv2d(x, filters, 1, "SAME")
        return tf.nn.relu(y + 1), tf.nn.relu(tf.nn.conv2d(x, filters * 2, 1, "SAME") + x), tf.nn.softmax(x[0] * 0)

    x, filters = np.ones((1, 6, 6, 8), "f"), np.ones((3, 3, 8, 8), "f")
    x[0, 4, 4, 0], filters[0, 0, 0, 1] = np.nan, np.inf
    agree(step, x, filters)
