"""Keras 2's methods of `Model`, and the arguments that they lost."""

from __future__ import annotations

from collections.abc import Iterable

import keras
import numpy as np

from tfcompat._src.process.keras_patches import Arguments, Named, Positional, add, rewrite_arguments
from tfcompat._src.types.nest import Nest

_LOADER_OPTIONS = ("max_queue_size", "workers", "use_multiprocessing")


def _without_loader_options(model: keras.Model, args: Positional, kwargs: Named) -> Arguments:
    """They said how batches are prefetched, not what the batches are."""
    return args, {name: value for name, value in kwargs.items() if name not in _LOADER_OPTIONS}


def fit_generator(
    self: keras.Model,
    generator: Iterable[object],
    steps_per_epoch: int | None = None,
    epochs: int = 1,
    verbose: int | str = 1,
    callbacks: list[keras.callbacks.Callback] | None = None,
    validation_data: object = None,
    validation_steps: int | None = None,
    **kwargs: object,
) -> keras.callbacks.History:
    validation = {"validation_data": validation_data, "validation_steps": validation_steps}
    progress = {"epochs": epochs, "verbose": verbose, "callbacks": callbacks}
    return self.fit(generator, steps_per_epoch=steps_per_epoch, **progress, **validation, **kwargs)


def evaluate_generator(
    self: keras.Model,
    generator: Iterable[object],
    steps: int | None = None,
    *,
    verbose: int | str = 0,
    **kwargs: object,
) -> Nest[float]:
    return self.evaluate(generator, steps=steps, verbose=verbose, **kwargs)


def predict_generator(
    self: keras.Model,
    generator: Iterable[object],
    steps: int | None = None,
    *,
    verbose: int | str = 0,
    **kwargs: object,
) -> Nest[np.ndarray]:
    return self.predict(generator, steps=steps, verbose=verbose, **kwargs)


def predict_proba(self: keras.Model, x: object, batch_size: int = 32, verbose: int | str = 0) -> Nest[np.ndarray]:
    return self.predict(x, batch_size, verbose)


def predict_classes(self: keras.Model, x: object, batch_size: int = 32, verbose: int | str = 0) -> np.ndarray:
    scores = self.predict(x, batch_size, verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def reset_states(self: keras.Model) -> None:
    for layer in self._flatten_layers(include_self=False):
        if isinstance(layer, keras.layers.RNN) and layer.stateful:
            layer.reset_state()


def install() -> None:
    for method in ("fit", "evaluate", "predict"):
        rewrite_arguments(keras.Model, method, _without_loader_options)
    methods = (fit_generator, evaluate_generator, predict_generator, reset_states)
    add(keras.Model, **{method.__name__: method for method in methods})
    add(keras.Sequential, predict_proba=predict_proba, predict_classes=predict_classes)
