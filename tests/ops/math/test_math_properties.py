"""Mathematical kernels agree with their shape rules."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tfcompat as tf

quick = settings(max_examples=25, deadline=None, derandomize=True)


def _assert_shape_rule_holds(function, *shapes):
    values = [np.ones(shape, np.float32) for shape in shapes]
    actual = function(*map(tf.constant, values)).shape
    with tf.Graph().as_default():
        assert function(*(tf.compat.v1.placeholder(tf.float32, shape) for shape in shapes)).shape == actual
        vague = function(*(tf.compat.v1.placeholder(tf.float32, [None] * len(shape)) for shape in shapes))
        assert vague.shape.rank == actual.rank
        assert vague.shape.is_compatible_with(actual)


@quick
@given(arrays.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3))
def test_broadcast_shapes(shapes):
    _assert_shape_rule_holds(tf.multiply, *shapes.input_shapes)


@quick
@given(arrays.mutually_broadcastable_shapes(signature="(m,k),(k,n)->(m,n)", min_side=0, max_side=3))
def test_product_shapes(shapes):
    _assert_shape_rule_holds(tf.matmul, *shapes.input_shapes)
    _assert_shape_rule_holds(lambda a, b: tf.einsum("...ij,...jk->k...i", a, b), *shapes.input_shapes)


@quick
@given(arrays.array_shapes(min_dims=0, min_side=0, max_side=3), st.booleans(), st.data())
def test_reduced_shapes(shape, keepdims, data):
    axes = data.draw(arrays.valid_tuple_axes(len(shape)))
    for reduce in (tf.reduce_sum, tf.reduce_max, tf.reduce_logsumexp):
        _assert_shape_rule_holds(lambda x, reduce=reduce: reduce(x, axes, keepdims), shape)


@quick
@given(arrays.array_shapes(min_dims=2, max_dims=3, min_side=0, max_side=3), st.booleans(), st.integers(0, 2))
def test_decomposition_shapes(shape, full, part):
    _assert_shape_rule_holds(lambda x: tf.linalg.svd(x, full)[part], shape)
    _assert_shape_rule_holds(lambda x: tf.linalg.qr(x, full)[part % 2], shape)


@quick
@given(st.integers(-50, 50), st.integers(0, 50), st.integers(-7, 7).filter(bool))
def test_range_is_pythons(start, span, delta):
    limit = start + span * np.sign(delta).item()
    assert tf.range(start, limit, delta).numpy().tolist() == list(range(start, limit, delta))
