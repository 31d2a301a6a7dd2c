"""TensorFlow 1.15's contrib."""
