"""`contrib.image` and `contrib.resampler`: projective transforms and warps.

A transform is 8 numbers `a0 a1 a2 b0 b1 b2 c0 c1`. The output at (x, y) is the input at `(a0 x + a1 y + a2) / k`,
`(b0 x + b1 y + b2) / k`, where `k = c0 x + c1 y + 1`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, stack
from tfcompat._src.ops.array.creation import ones_like, zeros_like
from tfcompat._src.ops.array.gather import gather
from tfcompat._src.ops.array.reshape import reshape, sizes_of
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.matmul import matmul
from tfcompat._src.types import dtypes


def _rows(value: TensorLike, rank: int, what: str) -> Tensor:
    value = cast(convert(value, hint=dtypes.float32), dtypes.float32)
    if value.ndim not in (rank - 1, rank):
        raise TypeError(f"{what} should have rank {rank - 1} or {rank}.")
    return value if value.ndim == rank else value[None]


def _affine(like: Tensor, *entries: TensorLike) -> Tensor:
    return stack([zeros_like(like) + entry for entry in (*entries, 0.0, 0.0)], 1)


def angles_to_projective_transforms(
    angles: TensorLike, image_height: TensorLike, image_width: TensorLike, name: str | None = None
) -> Tensor:
    """The transforms that turn images counterclockwise about their centre, by angles in radians."""
    with op_scope(name, "angles_to_projective_transforms"):
        angles = _rows(angles, 1, "Angles")
        cos, sin = raw.Cos(angles), raw.Sin(angles)
        right, bottom = (cast(size, dtypes.float32) - 1 for size in (image_width, image_height))
        x, y = (right - (cos * right - sin * bottom)) / 2, (bottom - (sin * right + cos * bottom)) / 2
        return _affine(angles, cos, -sin, x, sin, cos, y)


def translations_to_projective_transforms(translations: TensorLike, name: str | None = None) -> Tensor:
    """The transforms that move images by `[dx, dy]`."""
    with op_scope(name, "translations_to_projective_transforms"):
        moves = _rows(translations, 2, "Translations")
        return _affine(moves[:, 0], 1.0, 0.0, -moves[:, 0], 0.0, 1.0, -moves[:, 1])


def flat_transforms_to_matrices(transforms: TensorLike) -> Tensor:
    """Transforms as a batch of 3 by 3 matrices."""
    rows = _rows(transforms, 2, "Transforms")
    return reshape(concat([rows, ones_like(rows[:, :1])], 1), [-1, 3, 3])


def matrices_to_flat_transforms(transform_matrices: TensorLike) -> Tensor:
    """3 by 3 matrices as a batch of transforms."""
    rows = reshape(_rows(transform_matrices, 3, "Matrices"), [-1, 9])
    return rows[:, :8] / rows[:, 8:]


def compose_transforms(*transforms: TensorLike) -> Tensor:
    """The one transform that does what the given ones do, from the first to the last."""
    if not transforms:
        raise ValueError("transforms cannot be empty")
    return matrices_to_flat_transforms(functools.reduce(matmul, map(flat_transforms_to_matrices, transforms)))


def _batched(images: TensorLike) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    images = convert(images)
    if images.ndim == 2:
        return images[None, :, :, None], lambda result: result[0, :, :, 0]
    if images.ndim == 3:
        return images[None], lambda result: result[0]
    if images.ndim != 4:
        raise TypeError("Images should have a known rank between 2 and 4.")
    return images, lambda result: result


def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Applies one transform, or one for each image. Points outside the input give 0."""
    with op_scope(name, "transform"):
        batch, restored = _batched(images)
        with op_count.counted_as(5 if output_shape is None else 1 - is_tensor(output_shape)):
            size = stack(sizes_of(batch)[1:3]) if output_shape is None else convert(output_shape, dtypes.int32)
        rows = _rows(transforms, 2, "Transforms")
        return restored(raw.ImageProjectiveTransformV2(batch, rows, size, interpolation=interpolation.upper()))


def rotate(images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None) -> Tensor:
    """Turns images counterclockwise about their centre, by one angle in radians or one for each."""
    with op_scope(name, "rotate"):
        with op_count.counted_as(50):
            height, width = sizes_of(_batched(images)[0])[1:3]
        op_count.add(is_tensor(height) + is_tensor(width))
        return transform(images, angles_to_projective_transforms(angles, height, width), interpolation)


def translate(
    images: TensorLike, translations: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> Tensor:
    """Moves images by one `[dx, dy]`, or one for each."""
    with op_scope(name, "translate"):
        op_count.add(20)
        return transform(images, translations_to_projective_transforms(translations), interpolation)


def _blended(images: Tensor, corner: Sequence[Tensor], shares: Sequence[Tensor]) -> Tensor:
    """Mixes the four pixels from the row and column `corner` on. Those outside the image count as 0."""
    _, height, width, channels = sizes_of(images)
    pixels = reshape(images, [-1, height * width, channels])
    top, left = (cast(each, dtypes.int32) for each in corner)
    parts = []
    for row, row_share in ((top, 1 - shares[0]), (top + 1, shares[0])):
        for column, share in ((left, 1 - shares[1]), (left + 1, shares[1])):
            inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            picked = gather(pixels, cast(inside, dtypes.int32) * (row * width + column), axis=1, batch_dims=1)
            parts.append(picked * cast(cast(inside, share.dtype) * row_share * share, images.dtype)[..., None])
    return raw.AddN(parts)


def dense_image_warp(image: TensorLike, flow: TensorLike, name: str = "dense_image_warp") -> Tensor:
    """The image, bilinearly, at each pixel's row and column minus `flow`. Points outside take the nearest edge."""
    with op_scope(name):
        image, flow = convert(image), convert(flow)
        corner, shares = [], []
        for axis, size in enumerate(sizes_of(image)[1:3]):
            own = cast(raw.Range(0, size, 1), flow.dtype)
            point = (own[None] if axis else own[:, None]) - flow[..., axis]
            corner.append(raw.Minimum(raw.Maximum(raw.Floor(point), 0), cast(size - 2, flow.dtype)))
            shares.append(raw.Minimum(raw.Maximum(0.0 * point, point - corner[-1]), 1))
        return _blended(image, corner, shares)


def resampler(data: TensorLike, warp: TensorLike, name: str = "resampler") -> Tensor:
    """`data`, a batch of images, bilinearly at the (x, y) points of `warp`. Outside it fades to 0 within one pixel."""
    with op_scope(name):
        data, warp = convert(data), convert(warp)
        points = warp[..., 1], warp[..., 0]
        corner = [raw.Floor(point) for point in points]
        return _blended(data, corner, [point - floor for point, floor in zip(points, corner)])
