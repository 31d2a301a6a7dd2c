"""Methods and arguments that Keras 2 had until TensorFlow 2.5 or 2.10, and that tf-keras refuses or ignores."""

from __future__ import annotations

from typing import NoReturn

import numpy as np
import tf_keras
from tf_keras import optimizers

from tfcompat._src.process.keras_patches import (
    Arguments,
    Named,
    Positional,
    add,
    divert_construction,
    rewrite_arguments,
)

_REWRITTEN_IN_2_11 = ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD")


def _is_for_old_optimizer(kwargs: Named) -> bool:
    return "lr" in kwargs or "decay" in kwargs or kwargs.get("epsilon", 0) is None


def _with_learning_rate(optimizer: optimizers.Optimizer, args: Positional, kwargs: Named) -> Arguments:
    """For a subclass, which must stay what it is."""
    return args, {"learning_rate" if name == "lr" else name: value for name, value in kwargs.items()}


def predict_proba(self: tf_keras.Model, x: object, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
    """The model's outputs for `x`."""
    return self.predict(x, batch_size, verbose)


def predict_classes(self: tf_keras.Model, x: object, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
    """The likeliest class of each row of `x`; a single output is the probability of class 1."""
    scores = self.predict(x, batch_size, verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def multi_gpu_model(*args: object, **kwargs: object) -> NoReturn:
    """Programs import it whether or not they have several GPUs."""
    raise NotImplementedError(
        "tf-keras has no `multi_gpu_model`. Build and compile the model in `tf.distribute.MirroredStrategy().scope()`."
    )


def restore() -> None:
    for name in _REWRITTEN_IN_2_11:  # the new classes ignore `lr=`, and train at the default rate
        divert_construction(getattr(optimizers, name), getattr(optimizers.legacy, name), _is_for_old_optimizer)
        rewrite_arguments(getattr(optimizers, name), "__init__", _with_learning_rate)
    add(tf_keras.src.utils, multi_gpu_model=multi_gpu_model)
    add(tf_keras.Sequential, predict_proba=predict_proba, predict_classes=predict_classes)
    add(tf_keras.layers.Layer, apply=lambda self, *args, **kwargs: self(*args, **kwargs))
    policy = tf_keras.mixed_precision.Policy
    add(policy, should_cast_variables=property(lambda self: self.compute_dtype != self.variable_dtype))
