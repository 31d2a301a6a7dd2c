"""NumPy's ways to pick elements: by condition, by position, and by arrays inside `tensor[...]`."""

from __future__ import annotations

import numbers
import typing
from collections.abc import Iterator, Sequence

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array import gather, slicing
from tfcompat._src.ops.array import reshape as shapes
from tfcompat._src.ops.math import ranges
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.numpy_api import creation, shaping
from tfcompat._src.ops.numpy_api.arguments import known_rank, position, refuse
from tfcompat._src.ops.numpy_api.promotion import asarray, promoted
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import Dimension

_VALID = "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean arrays are valid"


def nonzero(a: TensorLike) -> list[Tensor]:
    """For each axis, the positions of the elements that are not 0."""
    mask = shaping.with_rank_at_least(asarray(a, bool), 1)
    return list(raw.Unpack(raw.Where(mask), num=known_rank(mask), axis=1))


def where(condition: TensorLike, x: TensorLike | None = None, y: TensorLike | None = None) -> Tensor | list[Tensor]:
    """`x` where the condition holds and `y` elsewhere, in their common dtype. Without them it is `nonzero`."""
    if x is not None and y is not None:
        return raw.SelectV2(asarray(condition, bool), *promoted(x, y))
    if x is not y:
        raise ValueError("Both x and y must be ndarrays, or both must be None.")
    return nonzero(condition)


def select(condlist: Sequence[TensorLike], choicelist: Sequence[TensorLike], default: TensorLike = 0) -> Tensor:
    """For each element, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist):
        raise ValueError(f"condlist must have length equal to choicelist ({len(condlist)} vs {len(choicelist)})")
    if not len(condlist):
        raise ValueError("condlist must be non-empty")
    *choices, result = promoted(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choices))):
        result = raw.SelectV2(asarray(condition, bool), choice, result)
    return result


def compress(condition: TensorLike, a: TensorLike, axis: int | None = None) -> Tensor:
    """The slices along `axis` for which `condition` holds. Those past its end are left out."""
    if shaping.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array.")
    a, axis = shaping.along(a, axis)
    return gather.gather(shaping.with_rank_at_least(a, 1), nonzero(condition)[0], axis=axis)


def _as_positions(indices: TensorLike) -> Tensor:
    tensor = asarray(indices)
    if not (tensor.dtype.is_integer or 0 in (tensor.dims or ())):
        raise IndexError(f"{_VALID} indices, got {indices!r}")
    return tensor if tensor.dtype is dtypes.int32 else cast(tensor, dtypes.int64)


def _from_front(indices: Tensor, a: Tensor, axis: int) -> Tensor:
    """Counts negative indices from the end. One that is too negative stays so, for the gather to refuse."""
    return raw.SelectV2(raw.Less(indices, 0), indices + shapes.shape(a, indices.dtype)[axis], indices)


def take(a: TensorLike, indices: TensorLike, axis: int | None = None, out: None = None, mode: str = "clip") -> Tensor:
    """The slices at `indices`. Unlike in NumPy, the default `mode` clips each index into range, a negative one to 0."""
    refuse(out=out, mode=None if mode in ("clip", "wrap", "raise") else mode)
    (a, axis), indices = shaping.along(a, axis), _as_positions(indices)
    size = shapes.shape(a, indices.dtype)[axis]
    if mode == "clip":
        return gather.gather(a, raw.Maximum(raw.Minimum(indices, size - 1), 0), axis=axis)
    return gather.gather(a, indices % size if mode == "wrap" else _from_front(indices, a, axis), axis=axis)


def take_along_axis(arr: TensorLike, indices: TensorLike, axis: int | None) -> Tensor:
    """From each line of `arr` along `axis`, the elements that the same line of `indices` names."""
    (arr, axis), indices = shaping.along(arr, axis), _as_positions(indices)
    axis = position(axis, known_rank(arr))
    if known_rank(indices) != arr.ndim:
        raise ValueError(f"`indices` and `arr` must have the same rank; got shapes {indices.shape} and {arr.shape}.")
    lines = creation.meshgrid(*map(ranges.range, shapes.sizes_of(arr)), indexing="ij", sparse=True)
    return _gathered(arr, dict(enumerate(lines)) | {axis: indices})


def ix_(*args: TensorLike) -> list[Tensor]:
    """Vectors of positions or masks, shaped so that together they index a block."""
    vectors = [asarray(each) for each in args]
    for vector in vectors:
        if vector.ndim not in (1, None) or not (vector.dtype.is_bool or vector.dtype.is_integer):
            raise ValueError(f"Arguments must be 1-d and hold integers or booleans; got {vector!r}.")
    vectors = [nonzero(each)[0] if each.dtype.is_bool else each for each in vectors]
    return creation.meshgrid(*vectors, indexing="ij", sparse=True)


def _gathered(tensor: Tensor, by_axis: dict[int, Tensor]) -> Tensor:
    """Indexes some axes by arrays. Their common shape takes the place of those axes if they adjoin, else the front."""
    axes = list(by_axis)
    indices = [_from_front(each, tensor, axis) for axis, each in by_axis.items()]
    if len(axes) == 1:
        return gather.gather(tensor, indices[0], axis=axes[0])
    points = shaping.stack(shaping.broadcast_arrays(*indices), -1)
    picked = raw.GatherNd(shaping.moveaxis(tensor, axes, range(len(axes))), points)
    if axes != list(range(axes[0], axes[0] + len(axes))):
        return picked
    first, count = position(axes[0], known_rank(tensor)), known_rank(points) - 1
    return shaping.moveaxis(picked, range(count), range(first, first + count))


def _is_basic(entry: object) -> bool:
    return entry is None or entry is Ellipsis or isinstance(entry, slice | numbers.Integral | Dimension)


def _entries(key: object) -> Iterator[object]:
    """The parts of an index, with arrays as integer tensors and a mask as the positions that it marks."""
    is_many = isinstance(key, list) and any(
        each is None or each is Ellipsis or isinstance(each, slice | list | tuple) or getattr(each, "ndim", 0)
        for each in key
    )  # NumPy before 1.23 read such a list as a tuple, and TensorFlow still does
    for entry in key if isinstance(key, tuple | list) and (is_many or isinstance(key, tuple)) else [key]:
        if _is_basic(entry):
            yield entry
        elif (array := asarray(typing.cast(TensorLike, entry))).dtype.is_bool:
            yield from nonzero(array)
        else:
            yield _as_positions(array)


def getitem(tensor: TensorOperators, key: object) -> Tensor:
    """`tensor[key]`, where `key` may hold arrays of positions and masks. Integers are applied before arrays."""
    is_mask = isinstance(key, TensorOperators | np.ndarray) and dtypes.as_dtype(key.dtype).is_bool
    if is_mask or _is_basic(key):
        return slicing.getitem(tensor, key)
    basic, kept = [], []
    for entry in _entries(key):
        is_array = isinstance(entry, Tensor) and entry.dims != ()
        basic.append(slice(None) if is_array else entry)
        if is_array or entry is None or entry is Ellipsis or isinstance(entry, slice):
            kept.append(entry)
    sliced = slicing.getitem(tensor, tuple(basic))
    gap = next((at for at, entry in enumerate(kept) if entry is Ellipsis), len(kept))
    by_axis = {at if at < gap else at - len(kept): entry for at, entry in enumerate(kept) if isinstance(entry, Tensor)}
    return _gathered(sliced, by_axis) if by_axis else sliced
