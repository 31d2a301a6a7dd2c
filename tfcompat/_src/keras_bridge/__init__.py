"""Runs the real Keras 3 with tfcompat as its TensorFlow."""
