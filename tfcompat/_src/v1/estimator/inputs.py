"""Input functions for arrays and data frames in memory."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.data.dataset import DatasetV1
from tfcompat._src.data.iterators import make_one_shot_iterator
from tfcompat._src.graph import op_count
from tfcompat._src.ops.random.random_seed import get_seed
from tfcompat._src.types import dtypes, nest

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.nest import Nest


def _batches_of_rows(count: int, batch_size: int, epochs: int | None, shuffle: bool, seed: Any) -> Iterator[np.ndarray]:
    """Row numbers. A batch may span two epochs; only the last one of all may be short."""
    generator, rows = np.random.default_rng(seed), np.zeros(0, int)
    for _ in itertools.repeat(None) if epochs is None and count else range(epochs or 0):
        rows = np.concatenate([rows, generator.permutation(count) if shuffle else np.arange(count)])
        while len(rows) >= batch_size:
            yield rows[:batch_size]
            rows = rows[batch_size:]
    if len(rows):
        yield rows


def _require_arrays(name: str, value: object) -> None:
    if not isinstance(value, (dict, np.ndarray)):
        raise TypeError(f"{name} must be a dict or array; got {type(value).__name__}")
    if len(value) == 0:
        raise ValueError(f"{name} cannot be empty")


def _require_shuffle(shuffle: object) -> None:
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be provided and explicitly set as boolean; got {shuffle}")


def numpy_input_fn(
    x: np.ndarray | dict[str, np.ndarray],
    y: np.ndarray | dict[str, np.ndarray] | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], Nest[Tensor]]:
    """An input function for an array or a dictionary of them, and labels likewise. Each epoch is shuffled whole.

    As in TensorFlow, each of `num_threads` delivers `num_epochs` epochs. Here they come one after another.
    """
    _require_shuffle(shuffle)
    epochs = None if num_epochs is None else num_epochs * num_threads

    def input_fn() -> Nest[Tensor]:
        _require_arrays("x", x)
        if isinstance(y, dict):
            _require_arrays("y", y)
            if isinstance(x, dict) and (both := x.keys() & y.keys()):
                raise ValueError(f"{len(both)} duplicate keys are found in both x and y: {both}")
        given = [
            {key: np.asarray(value) for key, value in part.items()} if isinstance(part, dict) else np.asarray(part)
            for part in ([x] if y is None else [x, y])
        ]
        arrays = nest.flatten(given)
        if len({len(array) for array in arrays}) != 1:
            raise ValueError(f"Length of tensors in x and y is mismatched: {nest.map_structure(np.shape, given)}")
        seeds = get_seed(None)

        def batches() -> Iterator[tuple[np.ndarray, ...]]:
            seed = None if seeds[0] is None else seeds
            for rows in _batches_of_rows(len(arrays[0]), batch_size, epochs, bool(shuffle), seed):
                yield tuple(array[rows] for array in arrays)

        types = tuple(dtypes.as_dtype(array.dtype) for array in arrays)
        shapes = tuple([batch_size if num_epochs is None else None, *array.shape[1:]] for array in arrays)
        with op_count.counted_as(17 + len(arrays)):  # 1.15 feeds a queue
            batch = make_one_shot_iterator(DatasetV1.from_generator(batches, types, shapes)).get_next()
        packed = nest.pack_sequence_as(given, list(batch))
        return packed[0] if y is None else tuple(packed)

    return input_fn


def pandas_input_fn(
    x: DataFrame,
    y: DataFrame | Series | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], Nest[Tensor]]:
    """An input function for a DataFrame, and a Series or DataFrame of labels."""
    if y is not None:
        if target_column in x:
            raise ValueError(f"Cannot use name {target_column} for target column: DataFrame already has that column.")
        if not np.array_equal(x.index, y.index):
            raise ValueError(f"Index for x and y are mismatched.\nIndex for x: {x.index}\nIndex for y: {y.index}")

    def arrays(table: DataFrame | Series) -> np.ndarray | dict[str, np.ndarray]:
        return {key: np.array(table[key]) for key in table.columns} if hasattr(table, "columns") else np.array(table)

    labels = None if y is None else arrays(y)
    return numpy_input_fn(arrays(x), labels, batch_size, num_epochs, shuffle, queue_capacity, num_threads)
