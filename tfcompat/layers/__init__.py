"""Layers, RNN cells, losses and metrics."""
