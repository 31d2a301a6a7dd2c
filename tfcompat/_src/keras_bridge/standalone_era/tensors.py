"""What programs for standalone Keras, and its early releases, expect of tensors and variables."""

import functools
from typing import NoReturn

from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.variables import stored


class _NoLength(AttributeError, TypeError):
    """`hasattr` takes it for an absent method, and those who call `len` for the usual error."""


def _no_length(tensor: SymbolicTensor) -> NoReturn:
    raise _NoLength(f"len is not well defined for a symbolic Tensor ({tensor.name}). Use its `shape`.")


def _set_constraint(variable: stored.StoredVariable, constraint: object) -> None:
    vars(variable)["_constraint"] = constraint


@functools.cache
def restore() -> None:
    """Early TensorFlow's tensors had no `__len__`, which told them from lists, and a `constraint` could be set."""
    SymbolicTensor.__len__ = property(_no_length)  # type: ignore[method-assign,assignment]
    stored.StoredVariable.constraint = property(lambda variable: variable._constraint, _set_constraint)
