"""NumPy's behaviour on tensors. It is not in conformance/, since real TensorFlow cannot turn it off again."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.types import switches

tnp = tf.experimental.numpy
CUBE = np.arange(81.0).reshape(3, 3, 3, 3)
ENTRIES = [slice(None), slice(1, None), slice(None, None, -1), None, [0, -1], np.array([[2], [0]]), CUBE[0, 0, 0] != 1]


@pytest.fixture(autouse=True)
def numpy_behavior(fresh_state):
    tnp.experimental_enable_numpy_behavior()


@hypothesis.given(st.lists(st.sampled_from(ENTRIES), min_size=1, max_size=3), st.integers(0, 3))
def test_arrays_index_as_in_numpy(entries, gap):
    key = (*entries[:gap], ..., *entries[gap:])
    np.testing.assert_array_equal(tf.constant(CUBE)[key], CUBE[key], strict=True)


def test_an_index_out_of_range_is_refused():
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.constant(CUBE)[[0, 1], [1, -4]]


def test_operators_promote():
    counts = tf.constant([1, 2])
    assert (counts + 0.5).dtype == (tf.Variable([1.0]) * counts).dtype == (counts @ [1.0, 2.0]).dtype == tf.float64
    assert (counts == 1.0).tolist() == [True, False]
    assert (tf.constant("a") + "b").numpy() == b"ab"


def test_gradients_keep_their_dtype_when_floats_are_float32():
    tnp.experimental_enable_numpy_behavior(prefer_float32=True)
    x = tf.constant([0.5], tf.float16)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.asin(x) + tf.square(x)
    assert (tape.gradient(y, x).dtype, (x * 2.0).dtype) == (tf.float16, tf.float32)


def test_methods():
    x = tf.constant([[1, 2, 3]])
    assert x.T.astype(float).reshape(1, -1).mean(1).tolist() == [2.0]
    assert x.size == 3


def test_nothing_stays_once_the_switches_are_off():
    switches.assign(numpy_promotion=False, numpy_methods=False, numpy_indexing=False)
    x = tf.constant([[1, 2]])
    assert not hasattr(x, "astype") and int(x[[0, 1]]) == 2
    with pytest.raises(TypeError):
        x * 0.5


def test_weak_tensors_are_refused():
    with pytest.raises(NotImplementedError, match="weak tensors"):
        tnp.experimental_enable_numpy_behavior(dtype_conversion_mode="all")
