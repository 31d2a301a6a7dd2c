"""Standalone Keras seeds each weight and each dropout from NumPy, so `np.random.seed` alone fixes a run."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import numpy as np
from tf_keras.api._v1.keras import initializers
from tf_keras.src import backend
from tf_keras.src.engine import base_layer_utils

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original
from tfcompat._src.process.keras_patches import around, holding
from tfcompat._src.variables.base import Variable

_SEEDS = 10_000_000


def _orthogonal(shape: Sequence[int], gain: float) -> np.ndarray:
    noise = np.random.normal(size=(np.prod(shape[:-1]), shape[-1]))
    left, _, right = np.linalg.svd(noise, full_matrices=False)
    return gain * (left if left.shape == noise.shape else right).reshape(shape)


def _seeded_variable(make: Original, *args: object, **kwargs: object) -> Variable:
    initializer = kwargs.get("initializer")
    with contextlib.ExitStack() as stack:
        if getattr(initializer, "seed", 0) is None and isinstance(initializer, initializers.Orthogonal):
            kwargs["initializer"] = initializers.Constant(
                _orthogonal(np.array(kwargs["shape"], int).tolist(), initializer.gain)
            )
        elif getattr(initializer, "seed", 0) is None:
            stack.enter_context(holding(initializer, "seed", np.random.randint(_SEEDS)))
        return make(*args, **kwargs)


def _seeded_dropout(
    _: Original, self: backend.RandomGenerator, inputs: Tensor, rate: float, noise_shape: object = None
) -> Tensor:
    return backend.dropout(inputs, rate, noise_shape, self._seed)


def restore() -> None:
    around([base_layer_utils], "make_variable", _seeded_variable, selection.is_for_standalone)
    around([backend.RandomGenerator], "dropout", _seeded_dropout, selection.is_for_standalone)
