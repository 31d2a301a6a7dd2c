"""Dtypes, shapes, errors, nests, and the values that kernels work on."""
