"""tf.test and the test decorators."""
