"""Checks that raise while a graph is built if they can, and when it runs otherwise."""

from __future__ import annotations

from collections.abc import Sequence

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn.arguments import Size, sizes_of


def checked(value: Tensor, conditions: Sequence[tuple[bool | Tensor, str]]) -> Tensor:
    """`value`, once each condition holds. A condition is a bool or a tensor, with the message for its failure."""
    waiting = []
    for holds, message in conditions:
        if is_tensor(holds):
            op_count.add(1)
            waiting.append(raw.Assert(holds, [message]))
        elif not holds:
            raise ValueError(message)
    if not waiting or executing_eagerly():
        return value
    with get_default_graph().control_dependencies(waiting):
        return raw.Identity(value)


def at_least_3d(image: TensorLike, name: str = "image") -> Tensor:
    image = convert(image, name=name)
    if not image.shape.is_fully_defined():
        op_count.add(22)  # 1.15 asserts the rank and the sizes
    if image.dims is None:
        with op_count.counted_as(0):
            return checked(image, [(raw.Rank(image) >= 3, "'image' must be at least three-dimensional.")])
    if len(image.dims) < 3:
        raise ValueError(f"'image' (shape {image.shape}) must be at least three-dimensional.")
    if 0 in image.dims[-3:]:
        raise ValueError(f"inner 3 dims of 'image.shape' must be > 0: {image.shape}")
    return image


def one_or_batch(image: TensorLike) -> tuple[Tensor, Size, Size]:
    """An image or a batch of them, with the height and width. An unknown rank is taken to be 3."""
    image = convert(image, name="image")
    if image.dims is None:
        with op_count.hidden():
            image = raw.EnsureShape(image, shape=(None,) * 3)
    if image.ndim not in (3, 4):
        raise ValueError(f"'image' (shape {image.shape}) must have either 3 or 4 dimensions.")
    sizes = sizes_of(at_least_3d(image))[-3:]
    with op_count.hidden():
        image = checked(image, [(size > 0, "inner 3 dims of 'image.shape' must be > 0.") for size in sizes])
    return image, sizes[0], sizes[1]


def around(image: Tensor, outside: TensorLike, rows: TensorLike, columns: TensorLike) -> list[TensorLike]:
    """A value for each axis of an image or a batch: `outside` for the batch and the channels."""
    return [*[outside] * (image.ndim == 4), rows, columns, outside]
