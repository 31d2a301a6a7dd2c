"""TensorFlow 1's queues and readers."""
