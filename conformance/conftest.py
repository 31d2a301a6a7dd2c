"""Lets plain `pytest conformance` run the suites; set CONFORMANCE_BACKEND=tensorflow for real TensorFlow."""

from absl import flags

from conformance import backend

backend.activate()


def pytest_collection_finish():
    flags.FLAGS.mark_as_parsed()  # absl's test cases read their own flags
