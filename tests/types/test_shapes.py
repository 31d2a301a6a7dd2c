"""Static shapes, in both dialects."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcompat._src.types import switches
from tfcompat._src.types.shapes import Dimension, TensorShape

shapes = st.builds(TensorShape, st.none() | st.lists(st.none() | st.integers(0, 2), max_size=2))


@given(shapes, shapes)
def test_merging_refines_and_generalizing_covers(a, b):
    common = a.most_specific_compatible_shape(b)
    assert a.is_subtype_of(common) and b.is_subtype_of(common)
    if a.is_compatible_with(b):
        merged = a.merge_with(b)
        assert merged == b.merge_with(a) and merged.is_subtype_of(a) and merged.is_subtype_of(b)
    else:
        with pytest.raises(ValueError, match="not compatible"):
            a.merge_with(b)


@given(shapes)
def test_round_trips(shape):
    assert TensorShape(shape.as_proto()) == pickle.loads(pickle.dumps(shape)) == TensorShape(shape.dims) == shape


def test_the_switch_decides_what_an_index_gives():
    shape = TensorShape([np.int64(2), None])
    assert (list(shape), str(shape), repr(shape)) == ([2, None], "(2, None)", "TensorShape([2, None])")
    with switches.scoped(v2_shapes=False):
        assert (shape[0].value, str(shape), repr(shape[1:])) == (2, "(2, ?)", "TensorShape([Dimension(None)])")


def test_unknown_dimensions_spread():
    assert (7 - Dimension(2) * 3).value == 1
    assert (Dimension(None) + 1).value is None
    assert (Dimension(None) == 1) is None and (Dimension(None) < 1) is None


@pytest.mark.parametrize("dims, error", [([-1], ValueError), ([1.5], TypeError), ([[1]], TypeError), ("ab", TypeError)])
def test_bad_sizes(dims, error):
    with pytest.raises(error):
        TensorShape(dims)


def test_the_old_dialect_takes_whole_floats(tf1):
    assert TensorShape([28 / 2]).as_list() == [14]
    with pytest.raises(ValueError, match="Ambiguous dimension"):
        TensorShape([7 / 2])


def test_in_1_15_an_unknown_size_equals_only_itself(tf1):
    x, y = (tf1.placeholder(tf1.float32, [None, 3]) for _ in range(2))
    assert x.shape != y.shape
    assert x.shape != [None, 3]
    assert x.shape == x.shape
    assert x.shape[:1] == x.shape[:1]
    assert x.shape[1:] == y.shape[1:]
    assert tf1.TensorSpec([None]) == tf1.TensorSpec([None])
