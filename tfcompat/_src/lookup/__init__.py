"""`tf.lookup`."""
