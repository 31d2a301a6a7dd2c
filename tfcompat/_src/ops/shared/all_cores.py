"""Shares a long NumPy or SciPy computation among threads. Their loops release the interpreter's lock."""

from collections.abc import Callable
from concurrent import futures

import numpy as np

from tfcompat._src.types.arrays import Array
from tfcompat._src.util.cores import cores


def by_rows(function: Callable[..., Array], *arrays: Array, fewest: int) -> Array:
    """`function(*arrays)`, where each row of the result comes from that row of each array.

    A thread gets at least `fewest` elements of the first.
    """
    if (count := arrays[0].size // fewest) < 2 or (count := min(count, len(arrays[0]), cores())) < 2:
        return function(*arrays)
    own, *others = zip(*(np.array_split(each, count) for each in arrays))
    with futures.ThreadPoolExecutor(len(others)) as pool:
        try:
            pending = [pool.submit(np.errstate(all="ignore")(function), *each) for each in others]
        except RuntimeError:  # at exit, pools refuse work
            return function(*arrays)
        return np.concatenate([function(*own), *(each.result() for each in pending)])
