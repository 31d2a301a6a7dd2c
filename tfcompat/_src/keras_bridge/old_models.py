"""Keras 2's methods of `Model`, and the arguments that they lost."""

from typing import Any

import keras

from tfcompat._src.process.keras_patches import Arguments, add, rewrite_arguments

_LOADER_OPTIONS = ("max_queue_size", "workers", "use_multiprocessing")


def _without_loader_options(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    """They said how batches are prefetched, not what the batches are."""
    return args, {name: value for name, value in kwargs.items() if name not in _LOADER_OPTIONS}


def fit_generator(
    self: Any, generator: Any, steps_per_epoch: Any = None, epochs: int = 1, verbose: Any = 1, callbacks: Any = None,
    validation_data: Any = None, validation_steps: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    validation = {"validation_data": validation_data, "validation_steps": validation_steps}
    progress = {"epochs": epochs, "verbose": verbose, "callbacks": callbacks}
    return self.fit(generator, steps_per_epoch=steps_per_epoch, **progress, **validation, **kwargs)


def evaluate_generator(self: Any, generator: Any, steps: Any = None, *, verbose: Any = 0, **kwargs: Any) -> Any:
    return self.evaluate(generator, steps=steps, verbose=verbose, **kwargs)


def predict_generator(self: Any, generator: Any, steps: Any = None, *, verbose: Any = 0, **kwargs: Any) -> Any:
    return self.predict(generator, steps=steps, verbose=verbose, **kwargs)


def predict_proba(self: Any, x: Any, batch_size: int = 32, verbose: Any = 0) -> Any:
    return self.predict(x, batch_size, verbose)


def predict_classes(self: Any, x: Any, batch_size: int = 32, verbose: Any = 0) -> Any:
    scores = self.predict(x, batch_size, verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def reset_states(self: Any) -> None:
    for layer in self._flatten_layers(include_self=False):
        if isinstance(layer, keras.layers.RNN) and layer.stateful:
            layer.reset_state()


def install() -> None:
    for method in ("fit", "evaluate", "predict"):
        rewrite_arguments(keras.Model, method, _without_loader_options)
    methods = (fit_generator, evaluate_generator, predict_generator, reset_states)
    add(keras.Model, **{method.__name__: method for method in methods})
    add(keras.Sequential, predict_proba=predict_proba, predict_classes=predict_classes)
