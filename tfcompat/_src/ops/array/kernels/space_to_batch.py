"""Moving blocks of space into the batch or the depth axis, and back."""

import math
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    merge_dims,
    partial_values,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.padding import pad_with, padding_pairs
from tfcompat._src.ops.array.kernels.shape_checks import ints, zero_of
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Sizes


def _times(size: int | None, factor: int | None) -> int | None:
    return None if size is None or factor is None else size * factor


def _divided(size: int | None, factor: int | None, what: str) -> int | None:
    if size is None or factor is None:
        return None
    if size % factor:
        at_run = f"{what} {size} is not divisible by the block size {factor}"
        raise ShapeError(f"Dimension size must be evenly divisible by {factor} but is {size}", at_run)
    return size // factor


def _block_sizes(block_shape: Tensor) -> Any:
    with_rank(block_shape.dims, 1, f"block_shape rank should be 1 instead of {block_shape.ndim}")
    sizes = partial_values(block_shape)
    if sizes is None:
        raise ShapeError("block_shape must have known size.")
    if any(size is not None and size < 1 for size in sizes):
        raise ShapeError("block_shape must be positive", "All values in block_shape must be positive")
    return sizes


def _spatial_axes(input: Tensor, blocks: Any, margins: Tensor, name: str) -> Any:
    """Each spatial axis's size, block size and total margin."""
    count = len(blocks)
    at_run = f"{name} should have shape [{count}, 2] instead of {bracketed(margins.dims)}"
    merge_dims(with_rank(margins.dims, 2, at_run), (count, 2), at_run)
    with_rank_at_least(input.dims, count + 1, f"input rank should be >= {count + 1} instead of {input.ndim}")
    pairs = padding_pairs(margins, count)
    if any(amount is not None and amount < 0 for pair in pairs for amount in pair):
        raise ShapeError(f"{name} cannot be negative", f"{name.title()} must be non-negative")
    sizes = (None,) * count if input.dims is None else input.dims[1:]
    return [(size, block, None if None in pair else sum(pair)) for size, block, pair in zip(sizes, blocks, pairs)]


def _block_count(blocks: Any) -> int | None:
    return None if None in blocks else math.prod(blocks)


def _batched_dims(input: Tensor, blocks: Any, paddings: Tensor) -> Dims:
    space = [
        _divided(None if None in (size, margin) else size + margin, block, "The padded size")
        for size, block, margin in _spatial_axes(input, blocks, paddings, "paddings")
    ]
    return input.dims and (_times(input.dims[0], _block_count(blocks)), *space, *input.dims[len(blocks) + 1 :])


def _unbatched_dims(input: Tensor, blocks: Any, crops: Tensor) -> Dims:
    axes = _spatial_axes(input, blocks, crops, "crops")
    space = [None if None in axis else axis[0] * axis[1] - axis[2] for axis in axes]
    if any(size is not None and size < 0 for size in space):
        raise ShapeError("Negative dimension size caused by the crops", "The cropped shape must be non-negative")
    if input.dims is None:
        return None
    return (
        _divided(input.dims[0], _block_count(blocks), "Input batch dimension"),
        *space,
        *input.dims[len(blocks) + 1 :],
    )


def _to_batch(xp: ArrayModule, input: Array, blocks: tuple[int, ...], paddings: Array) -> Array:
    count, rest = len(blocks), input.shape[len(blocks) + 1 :]
    padded = pad_with(xp, input, [(0, 0), *paddings.tolist(), *[(0, 0)] * len(rest)], zero_of(input.dtype))
    space = [size // block for size, block in zip(padded.shape[1:], blocks)]
    split = padded.reshape((len(input), *[size for pair in zip(space, blocks) for size in pair], math.prod(rest)))
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2)]
    return split.transpose(order).reshape((len(input) * math.prod(blocks), *space, *rest))


def _to_space(input: Array, blocks: tuple[int, ...], crops: Array) -> Array:
    count, batch = len(blocks), len(input) // math.prod(blocks)
    space, rest = input.shape[1 : count + 1], input.shape[count + 1 :]
    order = [count, *[axis for i in range(count) for axis in (count + 1 + i, i)], 2 * count + 1]
    sizes = [size * block for size, block in zip(space, blocks)]
    whole = input.reshape((*blocks, batch, *space, math.prod(rest))).transpose(order).reshape((batch, *sizes, *rest))
    return whole[(slice(None), *[slice(start, size - end) for size, (start, end) in zip(sizes, crops.tolist())])]


@op(
    inputs="input: T, block_shape: Tblock_shape, paddings: Tpaddings",
    outputs="output: T",
    attrs="Tblock_shape: index = int32; Tpaddings: index = int32",
    static="block_shape paddings",
    shape=lambda input, block_shape, paddings: _batched_dims(input, _block_sizes(block_shape), paddings),
    exact=True,
)
def SpaceToBatchND(xp: ArrayModule, input: Array, block_shape: Array, paddings: Array) -> Array:
    return _to_batch(xp, input, ints(block_shape), paddings)


@op(
    inputs="input: T, block_shape: Tblock_shape, crops: Tcrops",
    outputs="output: T",
    attrs="Tblock_shape: index = int32; Tcrops: index = int32",
    static="block_shape crops",
    shape=lambda input, block_shape, crops: _unbatched_dims(input, _block_sizes(block_shape), crops),
    exact=True,
)
def BatchToSpaceND(xp: ArrayModule, input: Array, block_shape: Array, crops: Array) -> Array:
    return _to_space(input, ints(block_shape), crops)


def _image_dims(input: Tensor, block_size: int, rank: int = 4) -> Sizes:
    if block_size < 2:
        raise ShapeError(
            f"Attr 'block_size' passed {block_size} less than minimum 2.", f"Block size should be > 1: {block_size}"
        )
    return with_rank(input.dims, rank, f"Input rank should be: {rank} instead of: {input.ndim}")


def _square_rule(rule: Any) -> Any:
    def shape(input: Tensor, margins: Tensor, *, block_size: int) -> Dims:
        _image_dims(input, block_size)
        return with_rank(rule(input, (block_size, block_size), margins), 4)

    return shape


@op(
    inputs="input: T, paddings: Tpaddings",
    outputs="output: T",
    attrs="Tpaddings: index = int32",
    static="paddings",
    shape=_square_rule(_batched_dims),
    exact=True,
)
def SpaceToBatch(xp: ArrayModule, input: Array, paddings: Array, *, block_size: int) -> Array:
    return _to_batch(xp, input, (block_size, block_size), paddings)


@op(
    inputs="input: T, crops: Tidx",
    outputs="output: T",
    attrs="Tidx: index = int32",
    static="crops",
    shape=_square_rule(_unbatched_dims),
    exact=True,
)
def BatchToSpace(xp: ArrayModule, input: Array, crops: Array, *, block_size: int) -> Array:
    return _to_space(input, (block_size, block_size), crops)


def _image_sizes(dims: Sizes, data_format: str) -> tuple[Any, ...]:
    """Batch, height, width and depth. One is None only if it is in `dims`."""
    if data_format == "NHWC":
        return dims
    return dims[0], dims[2], dims[3], dims[1] if data_format == "NCHW" else _times(dims[1], dims[4])


def _image_in(data_format: str, batch: Any, height: Any, width: Any, depth: Any) -> Dims:
    if data_format == "NCHW_VECT_C":
        return batch, _divided(depth, 4, "The depth"), height, width, 4
    return (batch, height, width, depth) if data_format == "NHWC" else (batch, depth, height, width)


def _deepened_shape(input: Tensor, *, block_size: int, data_format: str) -> Dims:
    batch, *space, depth = _image_sizes(_image_dims(input, block_size, 4 + (data_format == "NCHW_VECT_C")), data_format)
    height, width = (_divided(size, block_size, "The image's size") for size in space)
    return _image_in(data_format, batch, height, width, _times(depth, block_size**2))


def _widened_shape(input: Tensor, *, block_size: int, data_format: str) -> Dims:
    batch, *space, depth = _image_sizes(_image_dims(input, block_size, 4 + (data_format == "NCHW_VECT_C")), data_format)
    height, width = (_times(size, block_size) for size in space)
    return _image_in(data_format, batch, height, width, _divided(depth, block_size**2, "Input depth dimension"))


def _channels_last(image: Array, data_format: str) -> Array:
    if data_format == "NHWC":
        return image
    return image.transpose(0, 2, 3, 1, *range(4, image.ndim)).reshape(_image_sizes(image.shape, data_format))


def _in_format(image: Array, data_format: str) -> Array:
    if data_format == "NCHW_VECT_C":
        return image.reshape((*image.shape[:3], image.shape[3] // 4, 4)).transpose(0, 3, 1, 2, 4)
    return image if data_format == "NHWC" else image.transpose(0, 3, 1, 2)


_DEPTH: dict[str, Any] = {
    "inputs": "input: T",
    "outputs": "output: T",
    "attrs": "block_size: int; data_format: 'NHWC'|'NCHW'|'NCHW_VECT_C' = 'NHWC'",
    "exact": True,
}


@op(shape=_deepened_shape, **_DEPTH)
def SpaceToDepth(xp: ArrayModule, input: Array, *, block_size: int, data_format: str) -> Array:
    batch, height, width, depth = _image_sizes(input.shape, data_format)
    height, width = height // block_size, width // block_size
    blocks = _channels_last(input, data_format).reshape(batch, height, block_size, width, block_size, depth)
    return _in_format(blocks.swapaxes(2, 3).reshape(batch, height, width, depth * block_size**2), data_format)


@op(shape=_widened_shape, **_DEPTH)
def DepthToSpace(xp: ArrayModule, input: Array, *, block_size: int, data_format: str) -> Array:
    batch, height, width, depth = _image_sizes(input.shape, data_format)
    depth //= block_size**2
    blocks = _channels_last(input, data_format).reshape(batch, height, width, block_size, block_size, depth)
    return _in_format(blocks.swapaxes(2, 3).reshape(batch, height * block_size, width * block_size, depth), data_format)


def _undone_by(inverse: str) -> Any:
    def gradient(node: Operation, grad: Tensor) -> Grads:
        attrs = {name: node.attrs[name] for name in ("block_size", "data_format") if name in node.attrs}
        return [getattr(raw, inverse)(grad, *node.inputs[1:], **attrs), None, None][: len(node.inputs)]

    return gradient


for _one, _other in ((SpaceToBatchND, BatchToSpaceND), (SpaceToBatch, BatchToSpace), (SpaceToDepth, DepthToSpace)):
    _one.gradient(_undone_by(_other.name))
    _other.gradient(_undone_by(_one.name))
