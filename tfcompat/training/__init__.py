"""Optimizers, hooks and summaries."""
