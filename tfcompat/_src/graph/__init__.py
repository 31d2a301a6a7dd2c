"""Tensors, graphs, the op registry and dispatch."""
