"""`tf.estimator`, feature columns and `TPUEstimator`."""
