"""`tf.RaggedTensor` and `tf.ragged`."""
