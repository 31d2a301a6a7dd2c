"""Non-maximum suppression: keeping the best of overlapping boxes."""

import functools
import heapq
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, known_int, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import widened
from tfcompat._src.ops.shared.sparse_tools import positions_in_rows
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

# The places (i, j) where `first[i]` would remove `second[j]`. Given one block twice, only those with i < j.
Conflicts = Callable[[Array, Array], tuple[Array, Array]]
# Drops some of the boxes that are kept, and of those that are still ranked.
Limit = Callable[[Array, Array], tuple[Array, Array]]

_LEAST_BLOCK, _MOST_BLOCK = 64, 512
_BLOCKS_RANKED_FIRST = 3  # most selections end within these, and the rest is then never sorted
_MOST_PAIRS = 1 << 20


def _corners(boxes: Array) -> Array:
    """Five rows: the two low coordinates, the two high ones, and the area."""
    rows = widened(boxes).T
    corners = np.empty((5, len(boxes)), rows.dtype)
    low, high = np.minimum(rows[:2], rows[2:], out=corners[:2]), np.maximum(rows[:2], rows[2:], out=corners[2:4])
    sides = high - low
    np.multiply(sides[0], sides[1], corners[4])
    return corners


def _iou(a: Array, b: Array) -> Array:
    """Of boxes that touch. It is NaN if neither has an area."""
    sides = np.minimum(a[2:4], b[2:4]) - np.maximum(a[:2], b[:2])
    shared = sides[0] * sides[1]
    return shared / (a[4] + b[4] - shared)


def _is_later(count: int) -> Array:
    """Whether each of `count` places comes after each other."""
    return _later_in_a_block()[:count, :count]


@functools.cache
def _later_in_a_block() -> Array:
    return ~np.tri(_MOST_BLOCK, dtype=bool)


def _conflicts_of(boxes: Array, threshold: Array | float) -> Conflicts:
    def conflicts(first: Array, second: Array) -> tuple[Array, Array]:
        a = _corners(boxes.take(first, 0))
        b = a if second is first else _corners(boxes.take(second, 0))
        touch = (a[0, :, None] < b[2]) & (a[1, :, None] < b[3])  # few pairs do, and only those are measured
        if second is first:
            touch &= touch.T & _is_later(len(first))
        else:
            touch &= (a[2, :, None] > b[0]) & (a[3, :, None] > b[1])
        i, j = np.divmod(touch.ravel().nonzero()[0], len(second))
        removes = _iou(a.take(i, 1), b.take(j, 1)) > threshold
        return i[removes], j[removes]

    return conflicts


def _keys(scores: Array, floor: Array | float) -> Array:
    """For each box above `floor`, its score's bits and its index as one integer. The best is least, and none tie."""
    candidates = (scores > floor).nonzero()[0]
    bits = (np.float32(0) - (scores if len(candidates) == len(scores) else scores.take(candidates))).view(np.int32)
    return (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | candidates


def _ranked(keys: Array) -> Array:
    """The boxes, best first."""
    keys.sort()
    return keys & 0xFFFFFFFF


def _survivors(block: Array, conflicts: Conflicts) -> Array:
    """The boxes of a ranked block that no earlier survivor removes. Each pass settles one more link of a chain."""
    i, j = conflicts(block, block)
    removed = j
    while True:
        goes = np.zeros(len(block), bool)
        goes[removed] = True
        before, removed = removed, j[~goes[i]]
        if before.tobytes() == removed.tobytes():
            return block[~goes]


def _select(
    conflicts: Conflicts, scores: Array, most: Array | int, floor: Array | float, limit: Limit | None = None
) -> Array:
    """Goes down the ranking a block at a time, so that boxes after the last one kept are never looked at."""
    keys, most = _keys(scores, floor), int(most)
    kept, size = keys[:0], min(max(most * 5 // 4, _LEAST_BLOCK), _MOST_BLOCK)
    head = len(keys)
    if not limit and head > 2 * _BLOCKS_RANKED_FIRST * size:
        keys.partition(head := _BLOCKS_RANKED_FIRST * size)
    ranked, keys = _ranked(keys[:head]), keys[head:]
    while (len(ranked) or len(keys)) and len(kept) < most:
        if not len(ranked):
            ranked, keys = _ranked(keys), keys[:0]
        block, ranked = ranked[:size], ranked[size:]
        for start in range(0, len(kept), _MOST_PAIRS // size):
            block = np.delete(block, conflicts(kept[start : start + _MOST_PAIRS // size], block)[1])
        kept = np.concatenate([kept, _survivors(block, conflicts)])
        if limit:
            kept, ranked = limit(kept, ranked)
    return kept[:most].astype(np.int32)


def _select_softly(
    corners: Array, scores: Array, most: Array | int, floor: Array | float, sigma: Array | float
) -> tuple[Array, Array]:
    """Soft-NMS (Bodla et al., 2017): an overlap lowers a score, where it would otherwise remove the box."""
    ranked = _ranked(_keys(scores, floor))
    heap = list(zip((-scores[ranked]).tolist(), ranked.tolist()))
    owed = np.ones(len(scores), corners.dtype)  # what a score is to be multiplied by, when its turn comes again
    kept: list[int] = []
    kept_scores = []
    while heap and len(kept) < most:
        negated, box = heapq.heappop(heap)
        score, owed[box] = -negated * owed[box], 1
        if score == -negated:
            kept.append(box)
            kept_scores.append(score)
            own = corners[:, box, None]
            near = np.flatnonzero(((corners[:2] < own[2:4]) & (corners[2:4] > own[:2])).all(0))
            owed[near] *= np.exp(-0.5 / sigma * np.square(np.fmax(_iou(corners.take(near, 1), own), 0)))
        elif score > floor:
            heapq.heappush(heap, (-float(score), box))
    return np.array(kept, np.int32), np.array(kept_scores, np.float32)


def _check_limits(most: Array, threshold: Array | float) -> None:
    if not 0 <= float(threshold) <= 1:
        raise invalid("iou_threshold must be in [0, 1]")
    if int(most) < 0:
        raise invalid(f"max_output_size must not be negative, got {most}")


def _require_size(size: int | None, expected: int | None, at_run: str) -> None:
    if None not in (size, expected) and size != expected:
        raise ShapeError(
            f"Dimensions must be equal, but are {expected} and {size}. Dimension must be {expected} but is {size}",
            at_run,
        )


def _require_scalars(*limits: Tensor) -> None:
    for limit in limits:
        with_rank(limit.dims, 0, "The size limits and thresholds must be 0-D")


def _selected_shape(boxes: Tensor, scores: Tensor, *limits: Tensor, pad_to_max_output_size: bool = False) -> Dims:
    count, width = with_rank(boxes.dims, 2, "boxes must be 2-D")
    _require_size(width, 4, "boxes must have 4 columns")
    _require_size(with_rank(scores.dims, 1, "scores must be 1-D")[0], count, "scores has incompatible shape")
    _require_scalars(*limits)
    return (known_int(limits[0]) if pad_to_max_output_size else None,)


def _suppress(
    boxes: Array, scores: Array, most: Array, iou_threshold: Array | float, score_threshold: Array | float = -np.inf
) -> Array:
    _check_limits(most, iou_threshold)
    return _select(_conflicts_of(boxes, iou_threshold), scores, most, score_threshold)


def _padded(values: Array, size: Array | int) -> Array:
    return np.pad(values, [(0, int(size) - len(values))] + [(0, 0)] * (values.ndim - 1))


_BOXES = "boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold"
_HALF_OR_FLOAT = "T: float16|float32 = float32; T_threshold: float16|float32 = float32"
_INDICES: dict[str, Any] = {"outputs": "selected_indices: int32", "shape": _selected_shape, "host": True}
op(name="NonMaxSuppressionV2", inputs=_BOXES, attrs=_HALF_OR_FLOAT, **_INDICES)(_suppress)
op(name="NonMaxSuppressionV3", inputs=f"{_BOXES}, score_threshold: T_threshold", attrs=_HALF_OR_FLOAT, **_INDICES)(
    _suppress
)


@op(inputs="boxes: float32, scores: float32, max_output_size: int32", **_INDICES)
def NonMaxSuppression(boxes: Array, scores: Array, max_output_size: Array, *, iou_threshold: float = 0.5) -> Array:
    return _suppress(boxes, scores, max_output_size, iou_threshold)


def _counted_shapes(*tensors: Tensor, pad_to_max_output_size: bool) -> list[Dims]:
    """For V4, and for V5, which has one more input and one more output."""
    return [_selected_shape(*tensors, pad_to_max_output_size=pad_to_max_output_size)] * (len(tensors) - 4) + [()]


@op(
    inputs=f"{_BOXES}, score_threshold: T_threshold",
    outputs="selected_indices: int32, valid_outputs: int32",
    attrs=_HALF_OR_FLOAT,
    shape=_counted_shapes,
    host=True,
)
def NonMaxSuppressionV4(
    boxes: Array, scores: Array, most: Array, *thresholds: Array, pad_to_max_output_size: bool = False
) -> tuple[Array, Array]:
    kept = _suppress(boxes, scores, most, *thresholds)
    return _padded(kept, most) if pad_to_max_output_size else kept, np.array(len(kept))


@op(
    inputs="boxes: T, scores: T, max_output_size: int32, iou_threshold: T, score_threshold: T, soft_nms_sigma: T",
    outputs="selected_indices: int32, selected_scores: T, valid_outputs: int32",
    attrs="T: float16|float32 = float32",
    shape=_counted_shapes,
    host=True,
)
def NonMaxSuppressionV5(
    boxes: Array,
    scores: Array,
    most: Array,
    threshold: Array,
    floor: Array,
    sigma: Array,
    *,
    pad_to_max_output_size: bool = False,
) -> tuple[Array, ...]:
    _check_limits(most, threshold)
    if sigma < 0:
        raise invalid("soft_nms_sigma must be >= 0")
    if sigma > 0:
        kept, kept_scores = _select_softly(_corners(boxes), scores, most, floor, sigma)
    else:
        kept = _suppress(boxes, scores, most, threshold, floor)
        kept_scores = scores[kept]
    size = most if pad_to_max_output_size else len(kept)
    return _padded(kept, size), _padded(kept_scores, size), np.array(len(kept))


def _overlaps_shape(overlaps: Tensor, scores: Tensor, *limits: Tensor) -> Dims:
    count, width = with_rank(overlaps.dims, 2, "overlaps must be 2-D")
    _require_size(width, count, "overlaps must be square")
    _require_size(with_rank(scores.dims, 1, "scores must be 1-D")[0], count, "scores has incompatible shape")
    _require_scalars(*limits)
    return (None,)


@op(
    inputs="overlaps: float32, scores: float32, max_output_size: int32,"
    "overlap_threshold: float32, score_threshold: float32",
    outputs="selected_indices: int32",
    shape=_overlaps_shape,
    host=True,
)
def NonMaxSuppressionWithOverlaps(overlaps: Array, scores: Array, most: Array, threshold: Array, floor: Array) -> Array:
    def conflicts(first: Array, second: Array) -> tuple[Array, Array]:
        removes = overlaps[second, first[:, None]] > threshold
        i, j = np.nonzero(removes & _is_later(len(first)) if second is first else removes)
        return i, j

    return _select(conflicts, scores, most, floor)


def _select_among_classes(
    boxes: Array, scores: Array, per_class: int, most: int, threshold: Array, floor: Array
) -> tuple[Array, Array]:
    """The rows and classes of one image's best boxes. One ranking covers all classes, so few boxes are looked at."""
    count, classes = scores.shape
    overlapping, is_shared = _conflicts_of(boxes.reshape(-1, 4), threshold), boxes.shape[1] == 1

    def places(candidates: Array) -> tuple[Array, Array]:
        labels, rows = np.divmod(candidates, count)
        return labels, rows if is_shared else rows * classes + labels

    def conflicts(first: Array, second: Array) -> tuple[Array, Array]:
        ours = places(first)
        theirs = ours if second is first else places(second)
        i, j = overlapping(ours[1], theirs[1])
        same = ours[0].take(i) == theirs[0].take(j)
        return i[same], j[same]

    def limit(kept: Array, ranked: Array) -> tuple[Array, Array]:
        labels = kept // count
        sizes = np.bincount(labels, minlength=classes)
        if not (is_full := sizes >= per_class).any():
            return kept, ranked
        fitting = np.argsort(labels, kind="stable")[positions_in_rows(sizes) < per_class]
        return kept[np.sort(fitting)], ranked[~is_full.take(ranked // count)]

    labels, rows = np.divmod(_select(conflicts, scores.T.ravel(), most, floor, limit), count)
    return rows, labels


def _combined_shapes(boxes: Tensor, scores: Tensor, *limits: Tensor, pad_per_class: bool) -> list[Dims]:
    batch, count, variants, width = with_rank(boxes.dims, 4, "boxes must be 4-D")
    *leading, classes = with_rank(scores.dims, 3, "scores must be 3-D")
    for size, expected in zip((*leading, width), (batch, count, 4)):
        _require_size(size, expected, "boxes and scores have incompatible shapes")
    if None not in (variants, classes) and variants not in (1, classes):
        raise ShapeError("third dimension of boxes must be either 1 or equal to the third dimension of scores")
    _require_scalars(*limits)
    per_class, total = map(known_int, limits[:2])
    if total is not None and total <= 0:
        raise ShapeError("max_total_size should be > 0")
    if pad_per_class:
        total = None if per_class is None or total is None or classes is None else min(total, per_class * classes)
    return [(batch, total, 4), (batch, total), (batch, total), (batch,)]


@op(
    inputs="boxes: float32, scores: float32, max_output_size_per_class: int32, max_total_size: int32,"
    "iou_threshold: float32, score_threshold: float32",
    outputs="nmsed_boxes: float32, nmsed_scores: float32, nmsed_classes: float32, valid_detections: int32",
    shape=_combined_shapes,
    host=True,
)
def CombinedNonMaxSuppression(
    boxes: Array,
    scores: Array,
    per_class: Array,
    total: Array,
    threshold: Array,
    floor: Array,
    *,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
) -> tuple[Array, ...]:
    if per_class <= 0:
        raise invalid("max_size_per_class must be positive")
    batch, count, classes = scores.shape
    size = min(int(total), int(per_class) * classes) if pad_per_class else int(total)
    found, valid = np.zeros((batch, size, 6), np.float32), np.zeros(batch, np.int32)
    for image in range(batch if classes else 0):
        _check_limits(per_class, threshold)
        rows, labels = _select_among_classes(boxes[image], scores[image], int(per_class), size, threshold, floor)
        own, valid[image] = boxes[image, rows, labels % boxes.shape[2]], len(rows)
        found[image, : len(rows)] = np.column_stack([own, scores[image, rows, labels], labels])
    return found[..., :4].clip(0, 1) if clip_boxes else found[..., :4], found[..., 4], found[..., 5], valid


NonMaxSuppressionV5.no_gradient()
CombinedNonMaxSuppression.no_gradient()
