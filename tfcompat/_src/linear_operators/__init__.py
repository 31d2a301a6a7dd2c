"""Matrices that are given by their structure. They are Modules, since they may own variables."""

# These register the operators' specs, what `LinearOperator.cholesky` returns, and the overloads of `tf.linalg`.
from tfcompat._src.linear_operators import blocks, circulant, overloads, patterned, simple, structured  # noqa: F401
