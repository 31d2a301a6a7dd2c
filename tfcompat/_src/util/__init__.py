"""Small helpers that TensorFlow offers beside its ops."""
