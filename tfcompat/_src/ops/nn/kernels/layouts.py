"""Translating axis numbers and shape vectors between data formats."""

from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import same_shape
from tfcompat._src.types.arrays import Array, ArrayModule
from tfcompat._src.types.checks import invalid

_TRANSLATION: dict[str, Any] = {"inputs": "x: T", "outputs": "y: T", "attrs": "T: index = int32", "shape": same_shape}


def _check_formats(source: str, destination: str) -> None:
    for name, letters in (("Source", source), ("Destination", destination)):
        if len(letters) not in (4, 5):
            raise invalid(f"{name} format must be of length 4 or 5, received {letters}")
    if sorted(source) != sorted(destination) or len(set(source)) != len(source):
        raise invalid(f"Destination and source format must determine a permutation, got {source} and {destination}")


@op(**_TRANSLATION)
def DataFormatDimMap(xp: ArrayModule, x: Array, *, src_format: str = "NHWC", dst_format: str = "NCHW") -> Array:
    _check_formats(src_format, dst_format)
    return xp.asarray([dst_format.index(letter) for letter in src_format])[x % len(src_format)]


@op(**_TRANSLATION)
def DataFormatVecPermute(xp: ArrayModule, x: Array, *, src_format: str = "NHWC", dst_format: str = "NCHW") -> Array:
    _check_formats(src_format, dst_format)
    rank = len(src_format)
    if x.ndim not in (1, 2) or len(x) not in (rank, rank - 2) or x.shape[1:] not in ((), (2,)):
        raise invalid(
            f"input must be a vector or a matrix of pairs, of size {rank - 2} or {rank}, but got shape {x.shape}"
        )
    if len(x) < rank:
        src_format, dst_format = (
            "".join(c for c in each if c in "DHW"[5 - rank :]) for each in (src_format, dst_format)
        )
        if len(src_format) != len(x):
            raise invalid("Format specifier must contain H and W for 2D case, and D too for 3D")
    return x[np.array([src_format.index(letter) for letter in dst_format])]
