"""Drawing bounding boxes, and choosing a random crop that keeps enough of one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dim, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.philox_draws import Draws
from tfcompat._src.ops.random.kernels.stateless import check_seed, stream_of_seed
from tfcompat._src.ops.shared import philox
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid

_F: Any = np.float32
# Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia, in halves of full intensity.
_DEFAULT_COLOURS = (
    np.array([[*map(int, halves), 2] for halves in "220 002 200 020 101 110 100 001 022 202".split()]) / 2
)


def _drawn_shape(images: Tensor, boxes: Tensor, *_: Tensor) -> Dims:
    dims = with_rank(images.dims, 4, "images must be rank 4")
    if dims[3] not in (1, 3, 4, None):
        raise ShapeError("Channel depth should be either 1 (GRY), 3 (RGB), or 4 (RGBA)")
    batch, _count, width = with_rank(boxes.dims, 3, "The rank of the boxes tensor should be 3")
    merge_dim(width, 4, "The size of the third dimension of the box must be 4.")
    return merge_dim(dims[0], batch, "The batch sizes should be the same"), *dims[1:]


def _draw(images: Array, boxes: Array, colours: Array = None) -> Array:
    _, height, width, depth = images.shape
    if colours is None or not colours.size:
        colours = np.ones((1, 1)) if depth == 1 else _DEFAULT_COLOURS
    if colours.ndim != 2 or colours.shape[1] < depth:
        raise invalid(f"colors must be a matrix with at least as many channels as the images, got {colours.shape}")
    result = images.copy()
    for canvas, own in zip(result, (boxes * _F([height - 1, width - 1] * 2)).astype(int).tolist()):
        for number, (top, left, bottom, right) in enumerate(own):
            if top > bottom or left > right or top >= height or bottom < 0 or left >= width or right < 0:
                continue
            colour = colours[number % len(colours), :depth]
            canvas[[y for y in (top, bottom) if 0 <= y < height], max(left, 0) : right + 1] = colour
            canvas[max(top, 0) : bottom + 1, [x for x in (left, right) if 0 <= x < width]] = colour
    return result


for _version, _extra in (("", ""), ("V2", ", colors: float32")):
    op(
        name=f"DrawBoundingBoxes{_version}",
        inputs=f"images: T, boxes: float32{_extra}",
        outputs="output: T",
        attrs="T: float16|float32 = float32",
        shape=_drawn_shape,
        host=True,
    )(_draw).no_gradient()


def _random_crop(draws: Draws, full_height: int, full_width: int, areas: Array, aspect: Array) -> Array | None:
    """Top, left, bottom and right; None if no crop of this aspect ratio has an allowed area."""
    smallest, largest = areas * _F(full_width) * _F(full_height)

    def width_for(height: int) -> int:
        return round(_F(height) * aspect)

    height, tallest = (round(np.sqrt(area / aspect)) for area in (smallest, largest))
    if width_for(tallest) > full_width:
        tallest = int((full_width + 0.5 - 1e-7) / float(aspect))
        tallest -= width_for(tallest) > full_width
    tallest = min(tallest, full_height)
    height = tallest if height >= tallest else height + draws.below(tallest - height + 1)
    height += bool(height * width_for(height) < smallest)
    height -= bool(height * width_for(height) > largest)
    width = width_for(height)
    if not (smallest <= height * width <= largest and 0 < width <= full_width and 0 < height <= full_height):
        return None
    top = draws.below(full_height - height) if height < full_height else 0
    left = draws.below(full_width - width) if width < full_width else 0
    return np.array([top, left, top + height, left + width])


def _covers(crop: Array, objects: Array, share: Array | float) -> bool:
    areas = _F((objects[:, 2:] - objects[:, :2]).prod(1))
    shared = np.maximum(np.minimum(objects[:, 2:], crop[2:]) - np.maximum(objects[:, :2], crop[:2]), 0).prod(1)
    return bool(((areas >= 1) & (_F(shared) / areas >= share)).any())


def _distorted_box(
    stream: Array, image_size: Array, boxes: Array, share: Array | float, attrs: dict[str, Any]
) -> tuple[Array, ...]:
    aspects, areas = (np.array(attrs[name], _F) for name in ("aspect_ratio_range", "area_range"))
    height, width, _ = image_size.tolist()
    if height <= 0 or width <= 0:
        raise invalid(f"image height and width must be positive, got {height} and {width}")
    if aspects.shape != (2,) or aspects.min() <= 0:
        raise invalid(f"Aspect ratio range must be two positive numbers: {aspects}")
    if areas.shape != (2,) or areas.min() <= 0 or areas.max() > 1:
        raise invalid(f"Area range must be two numbers in (0, 1]: {areas}")
    if share < 0 or attrs["max_attempts"] <= 0:
        raise invalid("Min object covered must be non-negative, and the number of attempts positive.")
    if boxes.size and not 0 <= boxes.min() <= boxes.max() <= 1:
        raise invalid("All bounding box coordinates must be in [0.0, 1.0]")
    if not boxes.size and not attrs["use_image_if_no_bounding_boxes"]:
        raise invalid("No bounding boxes provided as input. Enable use_image_if_no_bounding_boxes to do without them.")
    extent, draws = _F([height, width] * 2), Draws(stream)
    crop = np.array([0, 0, height, width])
    objects = (boxes.reshape(-1, 4) * extent).astype(int) if boxes.size else crop[None]
    for _ in range(attrs["max_attempts"]):
        attempt = _random_crop(draws, height, width, areas, draws.floats(1)[0] * (aspects[1] - aspects[0]) + aspects[0])
        if attempt is not None and _covers(attempt, objects, share):
            crop = attempt
            break
    return np.append(crop[:2], 0), np.append(crop[2:] - crop[:2], -1), (_F(crop) / extent).reshape(1, 1, 4)


def _distorted_shapes(image_size: Tensor, boxes: Tensor, *share_and_seed: Tensor) -> list[Dims]:
    for seed in share_and_seed[1:]:
        check_seed(seed)
    merge_dim(
        with_rank(image_size.dims, 1, "image_size must be 1-dimensional")[0], 3, "image_size must contain 3 elements"
    )
    merge_dim(
        with_rank(boxes.dims, 3, "input boxes must be 3-dimensional")[2], 4, "bounding boxes must have 4 coordinates"
    )
    return [(3,), (3,), (1, 1, 4)]


def _with_stream(state: Cell, image_size: Array, boxes: Array, *share: Array, **attrs: Any) -> tuple[Array, ...]:
    stream = philox.take(np, state, max(attrs["max_attempts"], 0))
    return _distorted_box(stream, image_size, boxes, share[0] if share else attrs["min_object_covered"], attrs)


def _with_seed(image_size: Array, boxes: Array, share: Array, seed: Array, **attrs: Any) -> tuple[Array, ...]:
    return _distorted_box(stream_of_seed(np, seed), image_size, boxes, share, attrs)


_SEEDS, _SHARE = "seed: int = 0; seed2: int = 0", "min_object_covered: float32"
_SAMPLERS: Sequence[tuple[str, str, str, Any]] = (
    ("SampleDistortedBoundingBox", "", f"{_SEEDS}; min_object_covered: float = 0.1", _with_stream),
    ("SampleDistortedBoundingBoxV2", _SHARE, _SEEDS, _with_stream),
    ("StatelessSampleDistortedBoundingBox", f"{_SHARE}, seed: Tseed", "Tseed: index", _with_seed),
)
for _name, _inputs, _attrs, _kernel in _SAMPLERS:
    _sampler = op(
        name=_name,
        inputs=f"image_size: T, bounding_boxes: float32, {_inputs}",
        outputs="begin: T, size: T, bboxes: float32",
        attrs=f"T: signed|uint8; {_attrs}; aspect_ratio_range: list(float) = [0.75, 1.33];"
        "area_range: list(float) = [0.05, 1.0]; max_attempts: int = 100; use_image_if_no_bounding_boxes: bool = False",
        shape=_distorted_shapes,
        state=philox.stream_cell if _kernel is _with_stream else None,
        host=True,
    )(_kernel).no_gradient()
    _sampler.kernel_attr_names = _sampler.attrs_taken_by(_kernel)
