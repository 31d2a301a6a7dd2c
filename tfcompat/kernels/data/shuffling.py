"""Shuffled and random datasets, in TensorFlow's order for a given seed."""

import itertools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfcompat.core.arrays import Array, Opaque
from tfcompat.core.checks import invalid
from tfcompat.core.registry import op
from tfcompat.kernels import philox
from tfcompat.kernels.data.source import INFINITE, METADATA, UNKNOWN, Source, dataset_op, scalar

_SHUFFLE = "input_dataset: variant, buffer_size: int64, seed: int64, seed2: int64"
_LARGEST_DRAW = 4096  # blocks


def _words(stream: Array) -> Iterator[int]:
    def draws() -> Iterator[list[int]]:
        start, count = 0, 4
        while True:
            yield philox.blocks_at(stream, np.arange(start, start + count)).ravel().tolist()
            start, count = start + count, min(count * 8, _LARGEST_DRAW)

    return itertools.chain.from_iterable(draws())


class Seeder:
    """Gives each pass over a dataset its random words: always the same ones, unless it `varies`."""

    def __init__(self, seed: Array, seed2: Array, varies: bool) -> None:
        self.stream = philox.seeded_stream(scalar(seed, "seed"), scalar(seed2, "seed2"))
        self.varies, self.passes, self._lock = varies, 0, threading.Lock()

    def next_pass(self) -> Iterator[int]:
        if not self.varies:
            return _words(self.stream)
        with self._lock:
            block, half = divmod(self.passes, 2)
            self.passes += 1
        seeds = philox.blocks_at(self.stream, np.array([block])).reshape(2, 2)[half].tolist()
        return _words(philox.seeded_stream(*seeds))


def _shuffled(items: Iterator[Any], size: int | None, words: Iterator[int]) -> Iterator[Any]:
    """Picks from a queue of `size` items, puts the oldest in the gap, and tops the queue up."""
    queue: list[Any] = []
    start = 0

    def step() -> Any:
        nonlocal start
        queue.extend(itertools.islice(items, size and size + start - len(queue)))
        count = len(queue) - start
        if not count:
            return None
        index = start + next(words) % count
        chosen, queue[index] = queue[index], queue[start]
        queue[start], start = None, start + 1
        if start > count:
            del queue[:start]
            start = 0
        return chosen

    return iter(step, None)


def _shuffle(
    source: Source, buffer_size: Array, seed: Array, seed2: Array, *_: Any, reshuffle_each_iteration: bool = True
) -> Source:
    size = scalar(buffer_size, "buffer_size")
    if size <= 0 and size != UNKNOWN:
        raise invalid("buffer_size must be greater than zero or UNKNOWN_CARDINALITY")
    size, seeder = None if size == UNKNOWN else min(size, 2**62), Seeder(seed, seed2, reshuffle_each_iteration)
    table = source.reordered(lambda positions: _shuffled(positions(), size, seeder.next_pass()))
    shuffled = Source(lambda run: _shuffled(source.open(run), size, seeder.next_pass()), source.count, None, table)
    shuffled.seeders, shuffled.is_shuffle = (seeder,), reshuffle_each_iteration
    if (at := source.at) and source.count >= 0:
        order: list[int] = []

        def shuffled_at(index: int) -> Any:
            if not order:
                order.extend(_shuffled(iter(range(source.count)), None, _words(seeder.stream)))
            return at(order[index])

        shuffled.at = shuffled_at
    return shuffled


dataset_op(_SHUFFLE, METADATA, "ShuffleDataset")(_shuffle)
dataset_op(f"{_SHUFFLE}, seed_generator: resource", METADATA, "ShuffleDatasetV3")(_shuffle)


def _random(seed: Array, seed2: Array, varies: bool) -> Source:
    seeder = Seeder(seed, seed2, varies)
    source = Source(lambda run: ([np.array(word, np.int64)] for word in seeder.next_pass()), INFINITE)
    source.seeders = (seeder,)
    return source


@dataset_op("seed: int64, seed2: int64", METADATA)
def RandomDataset(seed: Array, seed2: Array) -> Source:
    return _random(seed, seed2, False)


@dataset_op("seed: int64, seed2: int64, seed_generator: resource", METADATA)
def RandomDatasetV2(seed: Array, seed2: Array, _: Any, *, rerandomize_each_iteration: bool = False) -> Source:
    return _random(seed, seed2, rerandomize_each_iteration)


for _name in ("DummySeedGenerator", "DummyMemoryCache"):  # a dataset keeps its own seeds and cache
    op(name=_name, outputs="handle: resource", shape=lambda: (), host=True)(lambda: Opaque())
