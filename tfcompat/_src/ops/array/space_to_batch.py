"""Moving blocks of space into the batch or the depth axis, and back."""

from __future__ import annotations

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types import dtypes
from tfcompat._src.util.decorators import deprecated_argument_lookup


def _integers(value: TensorLike) -> TensorLike:
    """NumPy makes an empty array a float one."""
    return value.astype(np.int32) if isinstance(value, np.ndarray) and not value.size else value


def space_to_batch(input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None) -> Tensor:
    """Pads the axes after the batch axis, then makes each offset within a block of `block_shape` a batch member.

    Each padded size must be a multiple of its block. The batch grows by the block's number of elements.
    """
    return raw.SpaceToBatchND(input, _integers(block_shape), _integers(paddings), name=name)


def batch_to_space(input: TensorLike, block_shape: TensorLike, crops: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `space_to_batch`: interleaves batch members into blocks, then cuts `crops` off each spatial axis.

    An integer `block_shape` means a square block over two axes.
    """
    if isinstance(block_shape, int):
        block_shape = np.array([block_shape] * 2, np.int64)
    return raw.BatchToSpaceND(input, _integers(block_shape), _integers(crops), name=name)


def _square_block(block_size: int | None, block_shape: int | None) -> np.ndarray:
    return np.array([deprecated_argument_lookup("block_shape", block_shape, "block_size", block_size)] * 2, np.int64)


def _as_images(result: Tensor) -> Tensor:
    result.set_shape(result.shape.with_rank(4))
    return result


def space_to_batch_v1(
    input: TensorLike,
    paddings: TensorLike,
    block_size: int | None = None,
    name: str | None = None,
    block_shape: int | None = None,
) -> Tensor:
    """`tf.space_to_batch` for NHWC images and a square block. `block_shape` is another name for `block_size`."""
    return _as_images(space_to_batch(input, _square_block(block_size, block_shape), paddings, name))


def batch_to_space_v1(
    input: TensorLike,
    crops: TensorLike,
    block_size: int | None,
    name: str | None = None,
    block_shape: int | None = None,
) -> Tensor:
    """`tf.batch_to_space` for NHWC images and a square block. `block_shape` is another name for `block_size`."""
    return _as_images(batch_to_space(input, _square_block(block_size, block_shape), crops, name))


def space_to_depth(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Makes each square of `block_size` pixels a side into one pixel with all their channels.

    The height and the width must be multiples of `block_size`.
    """
    return raw.SpaceToDepth(input, block_size=block_size, data_format=data_format, name=name)


def space_to_depth_v1(input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Makes each square of pixels into one with all their channels: `tf.nn.space_to_depth`, with `name` third."""
    return space_to_depth(input, block_size, data_format, name)


def depth_to_space(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Spreads each pixel's channels over a square of `block_size` pixels a side: the inverse of `space_to_depth`.

    The number of channels must be a multiple of `block_size ** 2`.
    """
    return raw.DepthToSpace(input, block_size=block_size, data_format=data_format, name=name)


def depth_to_space_v1(input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Spreads each pixel's channels over a square of pixels: `tf.nn.depth_to_space`, with `name` third."""
    return depth_to_space(input, block_size, data_format, name)


def required_space_to_batch_paddings(
    input_shape: TensorLike, block_shape: TensorLike, base_paddings: TensorLike | None = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Paddings, from `base_paddings` up, that make each size a multiple of its block; and crops of the extra."""
    with op_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        sizes = convert(input_shape, dtypes.int32, "input_shape")
        blocks = convert(block_shape, dtypes.int32, "block_shape")
        blocks.shape.assert_is_fully_defined()
        blocks.shape.assert_has_rank(1)
        nothing = np.zeros((full_dims(blocks)[0], 2), np.int32)
        if not len(nothing):
            return convert(nothing), convert(nothing)
        sizes.shape.assert_is_compatible_with(blocks.dims)
        base = convert(nothing if base_paddings is None else base_paddings, dtypes.int32, "base_paddings")
        base.shape.assert_is_compatible_with(nothing.shape)
        values = [known_value(each) for each in (sizes, blocks, base)]
        if all(value is not None for value in values):
            nothing[:, 1] = -(values[0] + values[2].sum(1)) % values[1]
            return convert(values[2] + nothing, None, "paddings"), convert(nothing, None, "crops")
        extra = raw.FloorMod(-(sizes + raw.Sum(base, 1)), blocks)
        crops = raw.Pack([raw.ZerosLike(extra), extra], axis=1, name="crops")
        return raw.AddV2(base, crops, name="paddings"), crops
