"""Kernels that move, pick and group the elements of arrays."""
