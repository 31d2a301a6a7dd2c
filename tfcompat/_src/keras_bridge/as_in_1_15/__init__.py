"""Makes tf-keras compute what TensorFlow 1.15's Keras did, while the process is in that dialect."""
