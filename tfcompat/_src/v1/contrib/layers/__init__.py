"""`tf.contrib.layers`, which is most of `slim`."""
