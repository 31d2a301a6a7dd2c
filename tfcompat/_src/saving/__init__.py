"""Checkpoints, meta graphs and SavedModel."""
