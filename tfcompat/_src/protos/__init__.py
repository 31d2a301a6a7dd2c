"""TensorFlow's message schemas."""
