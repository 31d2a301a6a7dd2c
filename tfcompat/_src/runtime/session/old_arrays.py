"""Fetched arrays that `float()` and `"%f"` accept when they hold one element, as they did before NumPy 2.4."""

from typing import Any, SupportsIndex

import numpy as np


class _Column(np.ndarray):
    """An array whose last size is 1. It prints and pickles as a plain one."""

    def __float__(self) -> float:
        return float(self.reshape(()).item() if self.size == 1 else np.asarray(self))

    def __int__(self) -> int:
        return int(self.reshape(()).item() if self.size == 1 else np.asarray(self))

    def __array_wrap__(self, array: np.ndarray, context: object = None, return_scalar: bool = False) -> Any:
        return allowing_scalar_use(np.asarray(array)) if array.ndim else np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        return np.asarray(self).__reduce_ex__(protocol)


def allowing_scalar_use(array: np.ndarray) -> np.ndarray:
    """Covers a column too, since programs print its rows."""
    return array.view(_Column) if array.shape[-1:] == (1,) and array.dtype.kind in "biuf" else array
