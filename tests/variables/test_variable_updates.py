"""Row updates against a plain loop, on both tiers."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.runtime import tiers

COMBINE = {
    "update": lambda old, new: new,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda old, new: np.trunc(old / new),
    "min": np.minimum,
    "max": np.maximum,
}


@pytest.mark.parametrize("how", COMBINE)
@pytest.mark.parametrize(("xla", "length"), [(False, 4), (True, 4), (True, 1000)])
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(indices=st.lists(st.integers(0, 3), min_size=5, max_size=5), seed=st.integers(0, 99))
def test_a_scatter_is_a_loop_over_its_indices(how, xla, length, indices, seed):
    random = np.random.default_rng(seed)
    expected = random.integers(-99, 99, (length, 2), np.int32)
    updates = random.choice(np.array([-3, -2, 1, 2, 5], np.int32), (5, 2))
    variable = tf.Variable(expected)
    with tiers.xla_always(xla):
        getattr(variable, f"scatter_{how}")(tf.IndexedSlices(updates, indices))
    for index, update in zip(indices, updates):
        expected[index] = COMBINE[how](expected[index], update)
    np.testing.assert_array_equal(variable.numpy(), expected)


@pytest.mark.parametrize("xla", [False, True])
def test_a_bad_index_changes_no_row(xla):
    variable = tf.Variable(np.zeros((4, 2), np.float32))
    with tiers.xla_always(xla), pytest.raises(tf.errors.InvalidArgumentError, match=r"\[1, 2\] does not index"):
        variable.scatter_nd_add([[0, 0], [1, 2]], [1.0, 1.0])
    assert not variable.numpy().any()


def test_an_eager_scatter_reuses_the_buffer():
    variable = tf.Variable(np.zeros((100, 2), np.float32))
    variable.scatter_nd_add([[3, 1]], [1.0])
    buffer = variable.handle.array.value
    tf.gather(variable, [3])
    variable.scatter_sub(tf.IndexedSlices([[1.0, 1.0]], [5]))
    assert variable.handle.array.value is buffer
    assert buffer[[3, 5]].tolist() == [[0, 1], [-1, -1]]
