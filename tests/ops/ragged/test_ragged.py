"""Ragged slicing and sparse layout changes on random inputs, against lists and NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tfcompat as tf

quick = settings(max_examples=40, deadline=None, derandomize=True)
bounds = st.none() | st.integers(-5, 5)
slices = st.builds(slice, bounds, bounds, st.sampled_from([None, 1, 2, -1, -3]))


@quick
@given(st.lists(st.lists(st.integers(0, 9), max_size=4), min_size=1, max_size=4), slices, slices)
def test_slices_act_as_on_lists(rows, outer, inner):
    assert tf.ragged.constant(rows, tf.int32)[outer, inner].to_list() == [row[inner] for row in rows[outer]]


@quick
@given(arrays.arrays(np.int32, arrays.array_shapes(min_dims=2, max_side=3), elements=st.integers(-1, 1)), st.data())
def test_sparse_ops_act_as_on_dense(dense, data):
    x, axis = tf.sparse.from_dense(dense), data.draw(st.integers(-dense.ndim, dense.ndim - 1))
    np.testing.assert_array_equal(tf.sparse.reduce_sum(x, axis), dense.sum(axis))
    np.testing.assert_array_equal(tf.sparse.to_dense(tf.sparse.concat(axis, [x, x])), np.concatenate([dense] * 2, axis))
    np.testing.assert_array_equal(tf.sparse.to_dense(tf.sparse.transpose(x)), dense.T)
