"""Device names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcompat._src.types.device_spec import DeviceSpecV1, DeviceSpecV2, canonical_name

numbers = st.none() | st.integers(0, 3)
specs = st.builds(
    DeviceSpecV2, st.sampled_from([None, "ps"]), numbers, numbers, st.sampled_from(["CPU", "XLA_GPU"]), numbers
)


@given(specs)
def test_parsing_undoes_printing(spec):
    assert DeviceSpecV2.from_string(spec.to_string()) == spec


def test_short_forms_and_merging():
    assert canonical_name("gpu:1/task:0") == "/task:0/device:GPU:1"
    spec = DeviceSpecV1.from_string("/job:ps/cpu:0")
    spec.merge_from(DeviceSpecV1(device_type="gpu"))
    assert spec.to_string() == "/job:ps/device:GPU:0"


@pytest.mark.parametrize("name", ["/cpu:0/gpu:0", "/host:a", "/task:x"])
def test_bad_names(name):
    with pytest.raises(ValueError):
        canonical_name(name)
