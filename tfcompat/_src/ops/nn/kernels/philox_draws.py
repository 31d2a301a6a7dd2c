"""Reading a Philox stream one number at a time, in the ways that TensorFlow's host samplers do."""

import numpy as np

from tfcompat._src.ops.shared import philox
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array

_FIRST_BLOCKS, _FEWEST_BLOCKS = 4, 64  # many users need only a few words


class Draws:
    """A cursor over a stream's 32-bit words."""

    def __init__(self, stream: Array) -> None:
        self._stream, self._blocks_read = stream, 0
        self._ahead = np.empty(0, np.uint32)

    def words(self, count: int) -> Array:
        if count > len(self._ahead):
            blocks = max((count - len(self._ahead) + 3) // 4, _FEWEST_BLOCKS if self._blocks_read else _FIRST_BLOCKS)
            fresh = philox.blocks_at(self._stream, np.arange(self._blocks_read, self._blocks_read + blocks))
            self._ahead, self._blocks_read = np.concatenate([self._ahead, fresh.ravel()]), self._blocks_read + blocks
        taken, self._ahead = self._ahead[:count], self._ahead[count:]
        return taken

    def floats(self, count: int) -> Array:
        return philox.unit_floats(self.words(count), dtypes.float32)

    def doubles(self, count: int) -> Array:
        return philox.unit_floats(self.words(2 * count).reshape(-1, 2), dtypes.float64).ravel()

    def many_below(self, limit: int, count: int) -> Array:
        """What `count` calls of `below` give, for a positive limit."""
        words = self.words(count)
        while len(words := words[words >= 2**32 % limit]) < count:
            words = np.concatenate([words, self.words(count - len(words))])
        return words.astype(np.int64) % limit

    def below(self, limit: int) -> int:
        """An integer in [0, limit), without the bias of a plain remainder."""
        while (word := int(self.words(1)[0])) < 2**32 % max(limit, 1):
            pass
        return word % limit if limit else 0
