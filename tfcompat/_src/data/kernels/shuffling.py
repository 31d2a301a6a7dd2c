"""Shuffled and random datasets, and which seeds each pass over them gets."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.cursors import Cursor, Demand, Element, Order, Run, State, cursor, cursor_over
from tfcompat._src.data.kernels.seeds import Seeder, Words
from tfcompat._src.data.kernels.source import INFINITE, METADATA, UNKNOWN, Source, Table, dataset_op, scalar
from tfcompat._src.data.kernels.take_and_repeat import repeated
from tfcompat._src.graph.registry import op
from tfcompat._src.ops.shared import philox
from tfcompat._src.types.arrays import Array, Opaque
from tfcompat._src.types.checks import invalid

_SHUFFLE = "input_dataset: variant, buffer_size: int64, seed: int64, seed2: int64"
_LARGEST_BUFFER = 2**62
_PASSES_IN_A_BUFFER = 3


def _picking(source: Source, size: int | None, times: int, new_words: Callable[[Run], Words]) -> Source:
    """Picks from a buffer of `size` items, puts the oldest in the gap, and tops the buffer up.

    It makes `times` passes, and fills from the next while it drains one, with a queue for each. When an input is
    opened decides which seeds the shuffles in it get, so that happens just when it does in TensorFlow.
    """
    capacity = size or _LARGEST_BUFFER

    def begin(run: Run, saved: State | None) -> Cursor[Any]:
        drawn, inner, queues, left, is_empty = saved or (None, None, [list[Any]()], times, True)
        words, order = Words(*drawn) if drawn else new_words(run), run.shared.order
        items = source.open(run, inner) if inner or order is Order.FIRST_RELEASE else None
        queue, start, held, numbers = queues[0], 0, sum(map(len, queues)), words.items
        demand = Demand()

        def needed() -> int:
            """What fills the buffer, and then one item for each that is given out."""
            if len(queues) > _PASSES_IN_A_BUFFER:
                return 1
            return capacity - (sum(map(len, queues)) - start) + demand.count() - 1

        if items is not None:
            items.expect(needed)

        def fill() -> None:
            nonlocal items, held, left, is_empty
            while held < capacity and left:
                is_far_ahead = held and len(queues) - (items is None) > _PASSES_IN_A_BUFFER
                if is_far_ahead and (order is Order.TF2 or not queues[-2]):
                    return
                if items is None:
                    run.check()
                    items = source.open(run)
                    items.expect(needed)
                room = 1 if len(queues) > _PASSES_IN_A_BUFFER else capacity - held
                before = len(queues[-1])
                try:
                    queues[-1].extend(itertools.islice(items, room))
                finally:
                    count = len(queues[-1]) - before
                    held, is_empty = held + count, is_empty and not count
                if count == room:
                    return
                items, left = None, 0 if is_empty and left < 0 else left - 1
                if left:
                    queues.append([])
                elif order is Order.TF1:
                    source.open(run)

        def step() -> Any:
            nonlocal queue, start, held, is_empty, words, numbers
            if held + 1 == capacity and items is not None and (item := next(items, None)) is not None:
                queues[-1].append(item)
                held, is_empty = capacity, False
            elif left:
                fill()
            if not held:
                return None
            while not (count := len(queue) - start):
                del queues[0]
                queue, start = queues[0], 0
                if order is not Order.TF1:  # there, one stream serves all the passes
                    words = new_words(run)
                    numbers = words.items
            index = start + next(numbers) % count
            chosen, queue[index] = queue[index], queue[start]
            queue[start], start, held = None, start + 1, held - 1
            if start > count:
                del queue[:start]
                start = 0
            return chosen

        return cursor(
            step, lambda: [words.save(), items and items.save(), [queue[start:], *queues[1:]], left, is_empty], demand
        )

    return Source(begin, source.count)


def shuffle(source: Source, buffer_size: Array, seed: Array, seed2: Array, varies: bool, is_shared: bool) -> Source:
    """If the seeder `is_shared`, each use of the dataset moves it on. Otherwise each use has its own."""
    size, seeds = scalar(buffer_size, "buffer_size"), (scalar(seed, "seed"), scalar(seed2, "seed2"))
    if size <= 0 and size != UNKNOWN:
        raise invalid("buffer_size must be greater than zero or UNKNOWN_CARDINALITY")
    size, common = None if size == UNKNOWN else min(size, _LARGEST_BUFFER), Seeder(philox.seeded_stream(*seeds), varies)

    def seeder_in(run: Run) -> Seeder:
        order, seeders = run.shared.order, run.shared.seeders
        if is_shared or order is Order.FIRST_RELEASE or (run.is_nested and not (varies and order is Order.TF1)):
            return common
        if (place := f"{run.path}:{len(source.seeders)}") not in seeders:
            # Only in these iterators do the uses of an unseeded shuffle agree.
            agree = order is Order.TF1 and not run.shared.is_one_shot
            seeders[place] = Seeder(common.stream if agree else philox.seeded_stream(*seeds), varies)
        return seeders[place]

    def next_words(run: Run) -> Words:
        return seeder_in(run).next_pass()

    def fused_words(run: Run) -> Words:
        return Words(seeder_in(run).stream) if run.shared.order is Order.TF1 else next_words(run)

    def of(items: Source) -> Source:
        made = _picking(items, size, 1, next_words)
        if size:
            made.fused = lambda times: _picking(items, size, times, fused_words)
        return made

    shuffled = of(source)
    shuffled.table = source.table and source.table.with_positions(of(source.table.positions))
    shuffled.seeders = (common,)
    if varies:
        shuffled.fused_by = frozenset(Order) - {Order.TF1} if is_shared else frozenset(Order)
    if (at := source.at) and source.count >= 0:
        order: list[int] = []

        def shuffled_at(index: int) -> Element:
            if not order:
                numbers = _picking(Table.of(list, source.count).positions, None, 1, lambda _: Words(common.stream))
                order.extend(numbers.open(numbers.new_run()))
            return at(order[index])

        shuffled.at = shuffled_at
    return shuffled


@dataset_op(_SHUFFLE, METADATA)
def ShuffleDataset(
    source: Source, buffer_size: Array, seed: Array, seed2: Array, *, reshuffle_each_iteration: bool = True
) -> Source:
    return shuffle(source, buffer_size, seed, seed2, reshuffle_each_iteration, False)


@dataset_op(f"{_SHUFFLE}, seed_generator: resource", METADATA)
def ShuffleDatasetV3(
    source: Source, buffer_size: Array, seed: Array, seed2: Array, _: Opaque, *, reshuffle_each_iteration: bool = True
) -> Source:
    return shuffle(source, buffer_size, seed, seed2, reshuffle_each_iteration, True)


@dataset_op(f"{_SHUFFLE}, count: int64", METADATA)
def ShuffleAndRepeatDataset(
    source: Source,
    buffer_size: Array,
    seed: Array,
    seed2: Array,
    count: Array,
    *,
    reshuffle_each_iteration: bool = True,
) -> Source:
    shuffled = shuffle(source, buffer_size, seed, seed2, reshuffle_each_iteration, False)
    result = repeated(shuffled, scalar(count, "count"), always_fused=True)
    result.seeders = shuffled.seeders
    return result


def _random(seed: Array, seed2: Array, varies: bool) -> Source:
    seeder = Seeder(philox.seeded_stream(scalar(seed, "seed"), scalar(seed2, "seed2")), varies)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        words = Words(*saved) if saved else seeder.next_pass()
        return cursor_over(([np.array(word, np.int64)] for word in words.items), words.save)

    source = Source(begin, INFINITE)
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
