"""Shuffled and random datasets, and which seeds each pass over them gets."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfcompat.core.arrays import Array, Opaque
from tfcompat.core.checks import invalid
from tfcompat.core.registry import op
from tfcompat.kernels import philox
from tfcompat.kernels.data.cursors import Cursor, Element, Order, Run, State, cursor, cursor_over
from tfcompat.kernels.data.seeds import Seeder, Words
from tfcompat.kernels.data.selecting import repeated
from tfcompat.kernels.data.source import INFINITE, METADATA, UNKNOWN, Source, Table, dataset_op, scalar

_SHUFFLE = "input_dataset: variant, buffer_size: int64, seed: int64, seed2: int64"
_LARGEST_BUFFER = 2**62
_PASSES_IN_A_BUFFER = 3


def _picking(source: Source, size: int | None, words: Iterator[int], run: Run, saved: State | None) -> Cursor[Any]:
    """Picks from a queue of `size` items, puts the oldest in the gap, and tops the queue up."""
    inner, queue = saved or (None, list[Any]())
    # When an input is opened decides which seeds it gets. TensorFlow waits for the first read.
    items = source.open(run, inner) if inner or run.shared.order is Order.FIRST_RELEASE else None
    start = 0

    def step() -> Any:
        nonlocal items, start
        if items is None:
            items = source.open(run)
        count = len(queue) - start
        if count + 1 != size:
            queue.extend(itertools.islice(items, size and max(0, size - count)))
            count = len(queue) - start
        elif (item := next(items, None)) is not None:
            queue.append(item)
            count += 1
        if not count:
            return None
        index = start + next(words) % count
        chosen, queue[index] = queue[index], queue[start]
        queue[start], start = None, start + 1
        if start > count:
            del queue[:start]
            start = 0
        return chosen

    return cursor(step, lambda: [items and items.save(), queue[start:]])


def _picking_as_1_15(
    source: Source, size: int | None, times: int, words: Iterator[int], run: Run, saved: State | None
) -> Cursor[Any]:
    """Shuffles `times` passes with one stream of words. The buffer fills from later passes, with a queue for each.

    After the last pass it opens one more. Both move the seeds of earlier shuffles on.
    """
    inner, queues, left, is_empty = saved or (None, [list[Any]()], times, True)
    items = source.open(run, inner) if inner else None
    start, held, capacity = 0, sum(map(len, queues)), size or _LARGEST_BUFFER

    def step() -> Any:
        nonlocal items, start, held, left, is_empty
        if items is None:
            items = source.open(run)
        while held < capacity and left:
            if (item := next(items, None)) is not None:
                queues[-1].append(item)
                held, is_empty = held + 1, False
                if len(queues) > _PASSES_IN_A_BUFFER:
                    break
            elif is_empty and left < 0:
                return None
            else:
                run.check()
                items, left = source.open(run), left - 1
                if queues[-1]:
                    queues.append([])
        if not held:
            return None
        while not (count := len(queue := queues[0]) - start):
            del queues[0]
            start = 0
        index = start + next(words) % count
        chosen, queue[index] = queue[index], queue[start]
        queue[start], start, held = None, start + 1, held - 1
        if start > count:
            del queue[:start]
            start = 0
        return chosen

    return cursor(step, lambda: [items and items.save(), [queues[0][start:], *queues[1:]], left, is_empty])


def _drawing(source: Source, size: int | None, new_words: Callable[[Run], Words], times: int = 1) -> Source:
    """A shuffle of `source`. Only by 1.15's rules does it make several passes."""

    def begin(run: Run, saved: State | None) -> Cursor[Any]:
        words, inner = (Words(*saved[0]), saved[1]) if saved else (new_words(run), None)
        if run.shared.order is Order.TF1:
            picking = Source(lambda run, saved: _picking_as_1_15(source, size, times, words.items, run, saved))
        else:
            picking = Source(lambda run, saved: _picking(source, size, words.items, run, saved))
        items = picking.open(run, inner)
        return cursor_over(items, lambda: [words.save(), items.save()])

    return Source(begin, source.count)


def _shuffle(source: Source, buffer_size: Array, seed: Array, seed2: Array, varies: bool, is_shared: bool) -> Source:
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

    def of(items: Source) -> Source:
        made = _drawing(items, size, lambda run: seeder_in(run).next_pass())
        made.drawing_on = lambda times: _drawing(items, size, lambda run: Words(seeder_in(run).stream), times)
        return made

    shuffled = of(source)
    shuffled.table = source.table and Table(source.table.rows, of(source.table.positions))
    shuffled.seeders = (common,)
    if varies:
        shuffled.fused_by = frozenset(Order) - {Order.TF1} if is_shared else frozenset(Order)
    if (at := source.at) and source.count >= 0:
        order: list[int] = []

        def shuffled_at(index: int) -> Element:
            if not order:
                numbers = Table.of(list, source.count).positions
                order.extend(_picking(numbers, None, Words(common.stream).items, numbers.new_run(), None))
            return at(order[index])

        shuffled.at = shuffled_at
    return shuffled


@dataset_op(_SHUFFLE, METADATA)
def ShuffleDataset(
    source: Source, buffer_size: Array, seed: Array, seed2: Array, *, reshuffle_each_iteration: bool = True
) -> Source:
    return _shuffle(source, buffer_size, seed, seed2, reshuffle_each_iteration, False)


@dataset_op(f"{_SHUFFLE}, seed_generator: resource", METADATA)
def ShuffleDatasetV3(
    source: Source, buffer_size: Array, seed: Array, seed2: Array, _: Opaque, *, reshuffle_each_iteration: bool = True
) -> Source:
    return _shuffle(source, buffer_size, seed, seed2, reshuffle_each_iteration, True)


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
    shuffled = _shuffle(source, buffer_size, seed, seed2, reshuffle_each_iteration, False)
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
