"""Lets plain `pytest conformance` run the suites; set CONFORMANCE_BACKEND=tensorflow for real TensorFlow."""

import pytest
from absl import flags

from conformance import backend

backend.activate()


@pytest.fixture(autouse=True)
def no_unplanned_fallback():
    fallbacks = backend.fallbacks()
    fallbacks.clear()
    yield
    for op_name, cause in fallbacks.items():
        raise AssertionError(f"{op_name} failed to compile, and fell back.") from cause


def pytest_collection_finish():
    flags.FLAGS.mark_as_parsed()  # absl's test cases read their own flags
