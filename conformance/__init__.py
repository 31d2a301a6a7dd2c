"""Suites in plain TensorFlow terms, which pass on tfcompat and on real TensorFlow. Run `python -m conformance`."""
