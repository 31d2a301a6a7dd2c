"""Summaries for TensorBoard, in both of TensorFlow's styles."""
