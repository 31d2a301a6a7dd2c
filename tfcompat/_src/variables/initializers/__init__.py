"""Initializers, in both eras."""
