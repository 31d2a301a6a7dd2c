"""Chooses a Keras for `tf.keras`, imports it, and fits it and tfcompat to each other."""
