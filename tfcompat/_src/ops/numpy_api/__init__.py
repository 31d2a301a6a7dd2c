"""`tf.experimental.numpy`: NumPy's functions, written in ops so that they trace and differentiate."""
