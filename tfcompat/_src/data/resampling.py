"""`Dataset.rejection_resample`: changes how often each class comes, by dropping elements at random.

The result mixes two streams. The input as it is has the weight of the smallest ratio of a class's target share to its
present one. The other stream keeps each element with a probability that rises with its class's ratio.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.ops.array.creation import one_hot
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.graph.tensor import Tensor, TensorLike

# Seeded results depend on these, so they are TensorFlow's.
_ELEMENTS_PER_ESTIMATE, _PRIOR_COUNT = 32, 10


def _estimated_shares(classes: DatasetV2, target: Tensor) -> DatasetV2:
    """For each element, the classes' shares among all up to the end of its block."""

    def counted(counts: Tensor, block: Tensor) -> tuple[Tensor, Tensor]:
        counts += raw.Sum(one_hot(block, raw.Size(target), dtype=dtypes.int64), 0)
        shares = raw.Cast(counts / raw.Sum(counts, 0), DstT=dtypes.float32)
        return counts, raw.Tile(shares[None], [_ELEMENTS_PER_ESTIMATE, 1])

    prior = raw.Fill(raw.Shape(target), np.int64(_PRIOR_COUNT))
    return classes.batch(_ELEMENTS_PER_ESTIMATE).scan(prior, counted).unbatch()


def rejection_resample(
    dataset: DatasetV2,
    class_func: Callable[..., TensorLike],
    target_dist: TensorLike,
    initial_dist: TensorLike | None,
    seed: int | None,
) -> DatasetV2:
    target = raw.Cast(convert(target_dist, name="target_dist"), DstT=dtypes.float32)
    is_unpacked = type(dataset.element_spec) is tuple
    labelled = dataset.map(lambda *parts: (class_func(*parts), parts if is_unpacked else parts[0]))
    input_weight = None
    if initial_dist is None:
        shares = _estimated_shares(dataset.map(class_func), target)
    else:
        initial = raw.Cast(convert(initial_dist, name="initial_dist"), DstT=dtypes.float32)
        shares = dataset.from_tensors(initial).repeat()
        if (wanted := known_value(target)) is not None and (present := known_value(initial)) is not None:
            with np.errstate(all="ignore"):
                input_weight = np.min(wanted / present)
    if input_weight == 1:
        return labelled
    ratios = shares.map(lambda present: target / (present + np.finfo(np.float32).tiny))

    def is_kept(ratio: Tensor, pair: tuple[Tensor, object]) -> Tensor:
        least, most = raw.Min(ratio, 0), raw.Max(ratio, 0)
        return random.uniform([], seed=seed) < raw.GatherV2((ratio - least) / (most - least), pair[0], 0)

    thinned = dataset.zip((ratios, labelled)).filter(is_kept).map(lambda _, pair: pair)
    if input_weight == 0:
        return thinned
    weights = ratios.map(lambda ratio: raw.Min(ratio, 0)).map(lambda weight: raw.Pack([weight, 1 - weight]))
    return dataset.sample_from_datasets([labelled, thinned], weights, seed, stop_on_empty_dataset=True)
