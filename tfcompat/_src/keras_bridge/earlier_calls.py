"""Methods and arguments that Keras 2 had until TensorFlow 2.5 or 2.10, and that tf-keras refuses or ignores."""

from __future__ import annotations

import functools
import json

import numpy as np
import tf_keras
from tf_keras.src.engine import base_layer, base_layer_v1, data_adapter
from tf_keras.src.optimizers.optimizer import _BaseOptimizer

from tfcompat._src.process.keras_patches import (
    Arguments,
    Named,
    Positional,
    add,
    rewrite_arguments,
)
from tfcompat._src.variables.base import Variable


def predict_proba(self: tf_keras.Model, x: object, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
    """The model's outputs for `x`."""
    return self.predict(x, batch_size, verbose)


def predict_classes(self: tf_keras.Model, x: object, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
    """The likeliest class of each row of `x`; a single output is the probability of class 1."""
    scores = self.predict(x, batch_size, verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def _without_inputs(layer: object, args: Positional, kwargs: Named) -> Arguments:
    """The graph shows which inputs an update or a loss depends on."""
    return args[:1], {name: value for name, value in kwargs.items() if name != "inputs"}


def _by_name_second(model: object, args: Positional, kwargs: Named) -> Arguments:
    """`skip_mismatch` has that place now, but in an old HDF5 file it is an error without `by_name`."""
    is_old_file = len(args) == 2 and str(args[0]).endswith((".h5", ".hdf5")) and ".weights.h5" not in str(args[0])
    return (args[:1], kwargs | {"by_name": args[1]}) if is_old_file and "by_name" not in kwargs else (args, kwargs)


def _include_optimizer_third(model: object, args: Positional, kwargs: Named) -> Arguments:
    if len(args) > 2 and isinstance(args[2], bool):
        return args[:2], kwargs | dict(zip(("include_optimizer", "save_format", "signatures"), args[2:]))
    return args, kwargs


def to_yaml(self: tf_keras.Model, **kwargs: object) -> str:
    """What `to_json` gives, as YAML."""
    import yaml

    return yaml.safe_dump(json.loads(self.to_json()), **kwargs)  # type: ignore[call-overload]


def model_from_yaml(yaml_string: str, custom_objects: dict[str, object] | None = None) -> tf_keras.Model:
    """Builds the model that `to_yaml` describes. Of Python's objects, the text may name only tuples."""
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_constructor("tag:yaml.org,2002:python/tuple", lambda loader, node: loader.construct_sequence(node, True))
    return tf_keras.models.model_from_json(json.dumps(yaml.load(yaml_string, Loader)), custom_objects)


def _follow_a_variable_rate() -> None:
    """The new classes copy its value, and so ignore what the program assigns to it later."""
    build = _BaseOptimizer._build_learning_rate

    def build_or_keep(self: _BaseOptimizer, learning_rate: object) -> object:
        return learning_rate if isinstance(learning_rate, Variable) else build(self, learning_rate)

    _BaseOptimizer._build_learning_rate = build_or_keep


def _accept_zero_counts() -> None:
    """Until 2.15 `fit` took `epochs=0`, and `workers=0` for a generator that must not be read ahead."""
    check, start = data_adapter._check_positive, data_adapter.GeneratorDataAdapter.__init__

    def check_unless_zero(name: str, value: int) -> int:
        return value if value == 0 and name in ("epochs", "workers", "max_queue_size") else check(name, value)

    @functools.wraps(start)
    def start_without_prefetch(self: data_adapter.GeneratorDataAdapter, *args: object, **kwargs: object) -> None:
        start(self, *args, **kwargs)
        if kwargs.get("workers") == 0:
            self._dataset = self._dataset._inputs()[0]

    data_adapter._check_positive = check_unless_zero
    data_adapter.GeneratorDataAdapter.__init__ = start_without_prefetch


def restore() -> None:
    _accept_zero_counts()
    _follow_a_variable_rate()
    rewrite_arguments(base_layer.Layer, "add_loss", _without_inputs)
    for layer in (base_layer.Layer, base_layer_v1.Layer):
        rewrite_arguments(layer, "add_update", _without_inputs)
    rewrite_arguments(tf_keras.Model, "load_weights", _by_name_second)
    rewrite_arguments(tf_keras.Model, "save", _include_optimizer_third)
    add(tf_keras.Model, _make_predict_function=tf_keras.Model.make_predict_function)
    tf_keras.Model.to_yaml = to_yaml
    add(tf_keras.Sequential, predict_proba=predict_proba, predict_classes=predict_classes)
    add(tf_keras.layers.Layer, apply=lambda self, *args, **kwargs: self(*args, **kwargs))
    policy = tf_keras.mixed_precision.Policy
    add(policy, should_cast_variables=property(lambda self: self.compute_dtype != self.variable_dtype))
