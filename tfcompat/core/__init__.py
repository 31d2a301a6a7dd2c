"""Dtypes, shapes, errors, tensors, graphs, the op registry and dispatch."""
