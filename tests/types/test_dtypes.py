"""Element types."""

import copy
import pickle

import numpy as np
import pytest

from tfcompat._src.types import dtypes, errors


def test_every_spelling_gives_the_one_object():
    for dtype in dtypes.BY_ENUM.values():
        spellings = [dtype.name, dtype.as_datatype_enum, pickle.loads(pickle.dumps(dtype)), copy.deepcopy(dtype)]
        if dtype.is_numpy_compatible and not dtype.is_ref:
            spellings.append(dtype.as_numpy_dtype)
        assert all(dtypes.as_dtype(each) is dtype and dtype == each for each in spellings), dtype


@pytest.mark.parametrize(
    "value, name", [(float, "float32"), (np.dtype(">i2"), "int16"), (np.dtype("U3"), "string"), (np.ones(1), "float64")]
)
def test_python_and_numpy_types(value, name):
    assert dtypes.as_dtype(value).name == name


@pytest.mark.parametrize("value", [None, "float33", 0, np.dtype("M8[s]"), [], list])
def test_other_values_are_refused(value):
    assert dtypes.float32 != value
    with pytest.raises(TypeError, match="to a TensorFlow DType"):
        dtypes.as_dtype(value)


def test_a_reference_converts_to_its_base_only():
    assert dtypes.int32.is_compatible_with(dtypes.int32_ref)
    assert not dtypes.int32_ref.is_compatible_with(dtypes.int32)


def test_errors_keep_their_code_and_message_through_pickling():
    error = pickle.loads(pickle.dumps(errors.NotFoundError(None, lambda: "an op that cannot be pickled", "gone")))
    assert (type(error), error.error_code, str(error)) == (errors.exception_type_from_error_code(5), 5, "gone")
