"""`tf.estimator` and `TPUEstimator`."""
