"""One-element arrays convert to Python numbers, and otherwise behave as plain arrays."""

import pickle

import numpy as np
import pytest

from tfcompat._src.runtime.session.old_arrays import allowing_scalar_use


def test_one_element_converts():
    column = allowing_scalar_use(np.float32([[1.5], [4]]))
    assert [float(column[0]), int(column[1]), float(np.sqrt(column)[1])] == [1.5, 4, 2]
    with pytest.raises(TypeError):
        float(column)


def test_the_rest_is_as_for_a_plain_array():
    plain = np.float32([[1.5], [4]])
    column = allowing_scalar_use(plain)
    assert repr(column) == repr(plain)
    assert type(column.sum()) is type(np.mean(column)) is np.float32
    assert type(column * [1, 2]) is type(pickle.loads(pickle.dumps(column))) is np.ndarray
