"""Matrices that are given by their structure. They are Modules, since they may own variables."""

from tfcompat._src.linear_operators import overloads as overloads  # lets `tf.linalg` take operators
from tfcompat._src.linear_operators import simple as simple  # registers what `LinearOperator.cholesky` returns
