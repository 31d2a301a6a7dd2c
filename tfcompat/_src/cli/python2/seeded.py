"""The functions of `random` that draw other numbers in Python 3 from the same seed."""

import math
import random
from collections.abc import Collection, MutableSequence, Sequence


def _below(count: int) -> int:
    return int(random.random() * count) if count < 2**53 else random.randrange(count)


def randrange(start: int, stop: int | None = None, step: int = 1) -> int:
    start, stop = (0, start) if stop is None else (start, stop)
    count = -((int(start) - int(stop)) // step)
    if count <= 0 or (start, stop) != (int(start), int(stop)):
        raise ValueError(f"empty or fractional range for randrange({start}, {stop}, {step})")
    return int(start) + step * _below(count)


def randint(a: int, b: int) -> int:
    return randrange(a, b + 1)


def choice(seq: Sequence[object]) -> object:
    return seq[_below(len(seq))]


def shuffle(x: MutableSequence[object]) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = _below(last + 1)
        x[last], x[other] = x[other], x[last]


def sample(population: Collection[object], k: int) -> list[object]:
    size = len(population)
    if not 0 <= k <= size:
        raise ValueError("sample larger than population")
    items = population if isinstance(population, Sequence) else list(population)
    places: dict[int, None] = {}
    # A small population was drawn from a shrinking pool, and a large one by trying again after a repeat.
    if size <= 21 + (4 ** math.ceil(math.log(3 * k, 4)) if k > 5 else 0) or hasattr(population, "keys"):
        pool = list(range(size))
        for _ in range(k):
            drawn = _below(len(pool))
            places[pool[drawn]], pool[drawn] = None, pool[-1]
            pool.pop()
    while len(places) < k:
        places[_below(size)] = None
    return [items[place] for place in places]
