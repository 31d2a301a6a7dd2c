"""Keras 3 in a graph that a Session runs, where an assignment happens only if something depends on it."""

from __future__ import annotations

import functools

import keras

from tfcompat._src.graph.context import executing_eagerly_outside_functions
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.random import random
from tfcompat._src.process.keras_patches import Arguments, Named, Positional, rewrite_arguments
from tfcompat._src.types import dtypes

_NEED_EAGER = ("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch")


def _require_eager(model: keras.Model, args: Positional, kwargs: Named) -> Arguments:
    if not executing_eagerly_outside_functions():
        raise RuntimeError(
            "Keras 3 trains and predicts only in eager execution. Run the program with `--keras 2`, which "
            "does so in a graph too."
        )
    return args, kwargs


def _draw_seeds_from_the_graph() -> None:
    """A Session would never advance a seed generator, and so repeat one dropout mask for ever."""
    advance = keras.random.SeedGenerator.next

    @functools.wraps(advance)
    def next_seed(self: keras.random.SeedGenerator, *args: object, **kwargs: object) -> Tensor:
        if executing_eagerly_outside_functions():
            return advance(self, *args, **kwargs)
        return random.uniform([2], maxval=2**31 - 1, dtype=dtypes.as_dtype(self.state.dtype), seed=self._initial_seed)

    keras.random.SeedGenerator.next = next_seed


def install() -> None:
    if keras.backend.backend() == "tensorflow":
        _draw_seeds_from_the_graph()
        for method in _NEED_EAGER:
            rewrite_arguments(keras.Model, method, _require_eager)
