"""The ops behind `tf.image`."""
