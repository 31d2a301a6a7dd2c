"""Lets tf-keras run programs that were written for standalone Keras, up to 2.3."""
