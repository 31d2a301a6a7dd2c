"""The variables that a user's own feature column makes."""

import tfcompat.compat.v1 as tf
from tfcompat._src.v1.feature_column import models


def test_a_column_gets_a_variable_of_the_dtype_that_it_asks_for():
    with tf.Graph().as_default():
        state = models._Variables(None, trainable=True)
        made = state.create_variable(tf.feature_column.numeric_column("x"), "scale", [2], tf.float64)
    assert made.dtype.base_dtype == tf.float64
