"""TensorFlow 1's streaming metrics: each returns its value and the op that adds a batch to it."""
