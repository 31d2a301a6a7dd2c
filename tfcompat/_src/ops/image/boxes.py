"""Choosing among bounding boxes, and drawing them."""

from __future__ import annotations

import math

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import map_fn
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.nn.arguments import sizes_of
from tfcompat._src.types import dtypes, switches


def _just_below(threshold: TensorLike) -> Tensor:
    """The ops suppress an overlap above their threshold; with this one, also an overlap that equals it."""
    with op_count.counted_as(int(not is_tensor(threshold))):
        return convert(threshold, hint=dtypes.float32) * (1 - 2.0**-24)


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, by falling score, without those that overlap a better chosen one.

    A box is two opposite corners, [y1, x1, y2, x2]. It is dropped if its intersection over union with a chosen box
    exceeds `iou_threshold` (in the 1.15 dialect: reaches it), or if its score is not above `score_threshold`.

    >>> boxes = [[0.0, 0.0, 1.0, 1.0], [0.0, 0.0, 1.0, 1.1], [2.0, 2.0, 3.0, 3.0]]
    >>> tf.image.non_max_suppression(boxes, [0.8, 0.9, 0.1], max_output_size=5).numpy().tolist()
    [1, 2]
    """
    with op_scope(name, "non_max_suppression"):
        iou_threshold = _just_below(iou_threshold) if switches.tf1_dialect else iou_threshold
        return raw.NonMaxSuppressionV3(boxes, scores, max_output_size, iou_threshold, score_threshold)


def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The indices that `non_max_suppression` chooses, and their scores.

    With `soft_nms_sigma` above 0, an overlap lowers a box's score, and the lowered scores are returned.
    """
    with op_scope(name, "non_max_suppression_with_scores"):
        iou_threshold = _just_below(iou_threshold) if switches.tf1_dialect else iou_threshold
        return tuple(
            raw.NonMaxSuppressionV5(boxes, scores, max_output_size, iou_threshold, score_threshold, soft_nms_sigma)[:2]
        )


def non_max_suppression_overlaps(
    overlaps: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    overlap_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """`non_max_suppression` from a square matrix of overlaps, in place of boxes."""
    with op_scope(name, "non_max_suppression_overlaps"):
        return raw.NonMaxSuppressionWithOverlaps(overlaps, scores, max_output_size, overlap_threshold, score_threshold)


def non_max_suppression_padded_v1(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The indices that `non_max_suppression` chooses, padded with zeros on request, and their count."""
    with op_scope(name, "non_max_suppression_padded"):
        iou_threshold = _just_below(iou_threshold) if switches.tf1_dialect else iou_threshold
        return raw.NonMaxSuppressionV4(
            boxes, scores, max_output_size, iou_threshold, score_threshold, pad_to_max_output_size
        )


def _as_compared(boxes: Tensor, counts: Tensor, canonicalized: bool) -> Tensor:
    """Which corner comes first is read from the very first box. One that is the other way round overlaps nothing."""
    sizes = boxes[..., 2:] - boxes[..., :2]
    if not canonicalized:
        flipped = (raw.Reshape(sizes, [-1, 2])[:1] < 0) & raw.Reshape(counts, [-1, 1])[:1]
        sizes = raw.SelectV2(raw.Any(flipped, 0), -sizes, sizes)
    return raw.SelectV2(raw.All(sizes > 0, -1, keep_dims=True), boxes, raw.ZerosLike(boxes))


def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: int = 512,
) -> tuple[Tensor, ...]:
    """The chosen indices and how many are valid, for any batch of boxes. `tile_size` is a hint for speed.

    Unlike in the other functions, an overlap that equals the threshold suppresses a box. With `sorted_input`, boxes are
    taken in the order given.
    """
    with op_scope(name, "non_max_suppression_padded"):
        boxes, scores = convert(boxes), convert(scores)
        batch = sizes_of(scores)[:-1] if scores.ndim else []
        if batch and not pad_to_max_output_size:
            raise ValueError(
                f"'pad_to_max_output_size' (value {pad_to_max_output_size}) must be True for batched input"
            )
        just_below, never = _just_below(iou_threshold), convert(-math.inf, scores.dtype.base_dtype)
        counts = scores > score_threshold
        # A box with no positive coordinate is padding.
        counts, boxes = counts & raw.Any(boxes > 0, -1), _as_compared(boxes, counts, canonicalized_coordinates)
        if sorted_input:
            scores = -raw.Cast(raw.Range(0, raw.Shape(scores)[-1], 1), DstT=dtypes.float32)
            boxes, never = casting.cast(boxes, dtypes.float32), convert(-math.inf)
        scores = raw.SelectV2(counts, scores, never)

        def choose(boxes: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
            return tuple(
                raw.NonMaxSuppressionV4(boxes, scores, max_output_size, just_below, -math.inf, pad_to_max_output_size)
            )

        if not batch:
            return choose(boxes, scores)
        count = sizes_of(scores)[-1]
        flat = raw.Reshape(boxes, [-1, count, 4]), raw.Reshape(scores, [-1, count])
        indices, valid = map_fn.map_fn(lambda pair: choose(*pair), flat, fn_output_signature=(dtypes.int32,) * 2)
        return raw.Reshape(indices, [*batch, max_output_size]), raw.Reshape(valid, batch)


def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: TensorLike,
    max_total_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """`non_max_suppression` for each class of each image, keeping an image's best `max_total_size`.

    `scores` is [batch, boxes, classes], and `boxes` is [batch, boxes, 1 or classes, 4]. Returns the boxes, scores and
    classes, padded with zeros, and how many are valid. `clip_boxes` clips coordinates to [0, 1].
    """
    with op_scope(name, "combined_non_max_suppression"):
        limits = (
            max_output_size_per_class,
            convert(convert(max_total_size), dtypes.int32),
            iou_threshold,
            score_threshold,
        )
        return raw.CombinedNonMaxSuppression(boxes, scores, *limits, pad_per_class, clip_boxes)


def draw_bounding_boxes(
    images: TensorLike, boxes: TensorLike, colors: TensorLike | None, name: str | None = None
) -> Tensor:
    """A batch of float images with the outlines of `boxes`, of [batch, count, 4], drawn on them.

    A box is [top, left, bottom, right] as shares of the image. The rows of `colors` are used in turn; None picks
    built-in ones.
    """
    if colors is None:
        return raw.DrawBoundingBoxes(images, boxes, name=name)
    return raw.DrawBoundingBoxesV2(images, boxes, colors, name=name)


def draw_bounding_boxes_v1(
    images: TensorLike, boxes: TensorLike, name: str | None = None, colors: TensorLike | None = None
) -> Tensor:
    """A batch of float images with the outlines of `boxes`, of [batch, count, 4], drawn on them.

    A box is [top, left, bottom, right] as shares of the image. The rows of `colors` are used in turn; None picks
    built-in ones.
    """
    return draw_bounding_boxes(images, boxes, colors, name)
