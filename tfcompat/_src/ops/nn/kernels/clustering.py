"""The k-means++ choice of first centres."""

import math

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import with_rank
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.philox_draws import Draws
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid


def _centres_shape(points: Tensor, count: Tensor, *scalars: Tensor) -> Dims:
    for each in (count, *scalars):
        with_rank(each.dims, 0)
    rows = known_value(count)
    return None if rows is None or rows < 0 else int(rows), with_rank(points.dims, 2)[1]


def _draw(draws: Draws, gaps: Array, chosen: list[int]) -> int:
    """A point that is not chosen yet, with odds in proportion to its gap."""
    if not chosen:
        return int.from_bytes(draws.words(2).tobytes(), "little") % len(gaps)
    free = np.delete(np.arange(len(gaps)), chosen)
    totals = np.cumsum(gaps)
    if not (0 < totals[-1] < np.inf and (np.diff(totals, prepend=0)[free] > 0).any()):
        return int(free[0])  # every other point is a copy of a centre; TensorFlow never returns
    while (index := int(np.searchsorted(totals, draws.floats(1)[0] * totals[-1]))) in chosen:
        pass
    return min(index, len(gaps) - 1)


@op(
    inputs="points: float32, num_to_sample: int64, seed: int64, num_retries_per_sample: int64",
    outputs="samples: float32",
    shape=_centres_shape,
    host=True,
)
def KmeansPlusPlusInitialization(points: Array, count: Array, seed: Array, retries: Array) -> Array:
    if not 0 < count <= len(points):
        raise invalid(f"Expected num_to_sample to be positive and at most the {len(points)} points; got {count}.")
    key = np.array([int(seed) & 0xFFFFFFFF, int(seed) >> 32 & 0xFFFFFFFF, 0, 0, 0, 0], np.uint32)
    draws, halves = Draws(key), np.square(points).sum(1) / 2
    tries = 1 + (int(retries) if retries >= 0 else 2 + int(math.log(count)))
    gaps = np.full(len(points), np.inf, np.float32)  # half the squared distance to the nearest centre
    chosen: list[int] = []
    for _ in range(count):
        candidates = [_draw(draws, gaps, chosen) for _ in range(tries)]
        outcomes = [np.minimum(gaps, halves - points @ points[each] + halves[each]) for each in candidates]
        best = int(np.argmin([each.sum() for each in outcomes]))
        chosen.append(candidates[best])
        gaps = outcomes[best]
    return points[chosen]
