"""The random words of shuffles and samples, in TensorFlow's order for a given seed."""

import itertools
import operator
import threading
from collections.abc import Iterator

import numpy as np

from tfcompat._src.ops.shared import philox
from tfcompat._src.types.arrays import Array

_WORDS_IN_A_BLOCK = 4
_LARGEST_DRAW = 4096  # blocks


class Words:
    """The words of a Philox stream, but for the first `used`."""

    def __init__(self, stream: Array, used: int = 0) -> None:
        latest: list[tuple[int, Iterator[int]]] = [(used, iter(()))]  # where the last draw ends, and what is left of it

        def draws() -> Iterator[Iterator[int]]:
            (start, skipped), count = divmod(used, _WORDS_IN_A_BLOCK), 4
            while True:
                words = iter(philox.blocks_at(stream, np.arange(start, start + count)).ravel()[skipped:].tolist())
                start, skipped, count = start + count, 0, min(count * 8, _LARGEST_DRAW)
                latest[0] = start * _WORDS_IN_A_BLOCK, words
                yield words

        self._stream, self._latest, self.items = stream, latest, itertools.chain.from_iterable(draws())

    def save(self) -> list[Array | int]:
        """The arguments that make the rest of the words again."""
        end, left = self._latest[0]
        return [self._stream, end - operator.length_hint(left)]


class Seeder:
    """Gives each pass over a dataset its random words: always the same ones, unless it `varies`."""

    def __init__(self, stream: Array, varies: bool, passes: int = 0) -> None:
        self.stream, self.varies, self.passes, self._lock = stream, varies, passes, threading.Lock()

    def next_pass(self) -> Words:
        if not self.varies:
            return Words(self.stream)
        with self._lock:
            block, half = divmod(self.passes, 2)
            self.passes += 1
        seeds = philox.blocks_at(self.stream, np.array([block])).reshape(2, 2)[half].tolist()
        return Words(philox.seeded_stream(*seeds))
