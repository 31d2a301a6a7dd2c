"""Dilating any sliding-window op, by moving the skipped pixels into the batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import known_value, partial_values
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn.arguments import Padding, PerAxis, Size, is_channels_first, sizes_of
from tfcompat._src.types import dtypes


def spatial_steps(count: int, strides: PerAxis, dilation_rate: PerAxis) -> tuple[list[int], list[int]]:
    """The strides and dilations of `count` spatial axes, checked."""
    results = []
    for name, values in (("strides", strides), ("dilation_rate", dilation_rate)):
        values = [1] * count if values is None else np.ravel(values).tolist() * (1 if np.ndim(values) else count)
        if len(values) != count:
            raise ValueError(f"`len({name})` should be {count}. Received: {name}={values} of length {len(values)}")
        if min(values) < 1:
            raise ValueError(f"all values of `{name}` must be positive. Received: {name}={values}")
        results.append(values)
    if max(results[0]) > 1 and max(results[1]) > 1:
        raise ValueError(
            "`strides > 1` not supported in conjunction with `dilation_rate > 1`. "
            f"Received: strides={results[0]} and dilation_rate={results[1]}"
        )
    return results[0], results[1]


def _elements(vector: Tensor, count: int) -> list[Size]:
    """The first elements of an integer vector: ints where they are known."""
    known = partial_values(vector) or (None,) * count
    return [vector[index] if (size := known[index]) is None else size for index in range(count)]


def _base_padding(
    padding: Padding, rates: list[Size], filter_shape: TensorLike | None, axes: list[int]
) -> Sequence[Sequence[Size]]:
    if isinstance(padding, (list, tuple)):
        if len(padding) != len(axes) + 2 or any(len(pair) != 2 for pair in padding):
            raise ValueError(f"When `padding` is a list, it must be of shape [{len(axes) + 2}, 2]. Received: {padding}")
        return [padding[axis] for axis in axes]
    if padding == "VALID":
        return [(0, 0)] * len(axes)
    if padding != "SAME":
        raise ValueError(f"`padding` must be one of 'SAME' or 'VALID'. Received: padding={padding}")
    if filter_shape is None:
        raise ValueError(
            f"`filter_shape` must be specified for `padding='SAME'`. Received: filter_shape={filter_shape}"
        )
    window = _elements(convert(filter_shape, name="filter_shape", hint=dtypes.int32), len(axes))
    totals = [(size - 1) * rate for size, rate in zip(window, rates)]
    return [(total // 2, total - total // 2) for total in totals]


def with_space_to_batch(
    input: TensorLike,
    dilation_rate: TensorLike,
    padding: Padding,
    op: Callable[[Tensor, int, Padding], Tensor],
    filter_shape: TensorLike | None = None,
    spatial_dims: Iterable[int] | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Runs `op(input, num_spatial_dims, padding)` as if its window were dilated."""
    input = convert(input, name="input")
    rate = convert(dilation_rate, name="dilation_rate", hint=dtypes.int32)
    if rate.dims is None or len(rate.dims) != 1 or rate.dims[0] is None:
        raise ValueError(f"`dilation_rate` must be a vector of known length. Received: shape {rate.shape}")
    count, start = rate.dims[0], 2 if is_channels_first(data_format) else 1
    axes = list(range(start, start + count)) if spatial_dims is None else [int(axis) for axis in spatial_dims]
    if axes != sorted(set(axes)) or min(axes) < 1:
        raise ValueError(
            f"`spatial_dims` must be a monotonically increasing sequence of positive integers. Received: {axes}"
        )
    if input.ndim is not None and input.ndim <= axes[-1]:
        raise ValueError(f"`input.shape.rank` must be at least {axes[-1] + 1}. Received: input.shape={input.shape}")
    if (known := known_value(rate)) is not None:
        if (known < 1).any():
            raise ValueError(f"`dilation_rate` must be positive. Received: dilation_rate={known}")
        if (known == 1).all():
            return op(input, count, padding)
    rates = _elements(rate, count)
    sizes = sizes_of(input) if input.ndim else _elements(raw.Shape(input), axes[-1] + 1)
    block: list[Any] = [1] * axes[-1]
    pads: list[Any] = [[0, 0]] * axes[-1]
    crops = pads.copy()
    for axis, step, (before, after) in zip(axes, rates, _base_padding(padding, rates, filter_shape, axes)):
        extra = -(sizes[axis] + before + after) % step
        block[axis - 1], pads[axis - 1], crops[axis - 1] = step, [before, after + extra], [0, extra]
    result = op(raw.SpaceToBatchND(input, block, pads), count, "VALID")
    return raw.BatchToSpaceND(result, block, crops)
