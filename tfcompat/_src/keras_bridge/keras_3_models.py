"""Opens Keras 3's model files in Keras 2.

Release 2a08c69 ran every program on Keras 3, so the files of one that now gets Keras 2 are Keras 3's.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import h5py
import numpy as np
import tf_keras
from tf_keras.src.saving import saving_lib
from tf_keras.src.saving.legacy import hdf5_format

Config = dict[str, Any]

_RENAMED = {"batch_shape": "batch_input_shape"}
_RENAMED_IN = {"LeakyReLU": {"negative_slope": "alpha"}}
_UNUSED_AT = {"renorm_momentum": 0.99, "use_cudnn": "auto", "reduction": "sum_over_batch_size"}
_FAMILIES = (tf_keras.layers, tf_keras.initializers, tf_keras.regularizers, tf_keras.losses, tf_keras.metrics)
_ACCEPTED_BY_LAYERS = {"batch_input_shape", "implementation", "time_major", "zero_output_for_mask"}
_SLOTS_IN_PAIRS = ("Adadelta", "Adam", "Adamax", "Ftrl")  # two for each weight, where the legacy classes list by kind


class _Stored(NamedTuple):
    config: Config
    compiled: Config | None
    optimizer_values: list[np.ndarray]


def _parameters(cls: type) -> set[str]:
    return {name for base in cls.__mro__[:-1] for name in inspect.signature(base.__init__).parameters}  # type: ignore[misc]


def _arguments(name: str, config: Config) -> Config:
    """An argument that Keras 2 lacks is dropped if it is unused. Otherwise it stays, and Keras 2 refuses it."""
    if "hard_sigmoid" in (config.get("activation"), config.get("recurrent_activation")):
        raise ValueError("Keras 3's hard_sigmoid has another slope")
    renamed = _RENAMED | _RENAMED_IN.get(name, {})
    config = {renamed.get(key, key): _translated(value) for key, value in config.items()}
    cls = next((getattr(family, name) for family in _FAMILIES if hasattr(family, name)), None)
    if not isinstance(cls, type):
        return config
    known = _parameters(cls) | _ACCEPTED_BY_LAYERS
    return {
        key: value for key, value in config.items() if key in known or value not in (None, False, _UNUSED_AT.get(key))
    }


def _call(node: Config) -> list[object]:
    """Keras 2 lists the tensors of a call's first argument, each with the other arguments."""
    first, *others = node["args"]
    if others:
        raise ValueError("a layer is called with several positional arguments")
    options = {key: _translated(value) for key, value in node["kwargs"].items() if value is not None}
    if options.get("training") is False:  # Keras 3 records the default
        del options["training"]
    return [[*_translated(tensor), options] for tensor in (first if isinstance(first, list) else [first])]


def _translated(value: Any) -> Any:
    if isinstance(value, list):
        return [_translated(each) for each in value]
    if not isinstance(value, dict):
        return "hard_sigmoid" if value in ("tfcompat>hard_sigmoid_v1", "hard_sigmoid_v1") else value
    name, config = value.get("class_name"), value.get("config", {})
    if name is None:
        return {key: _translated(each) for key, each in value.items()}
    if name in ("__tuple__", "__keras_tensor__", "DTypePolicy", "FloatDTypePolicy"):
        return _translated(config.get("value", config.get("keras_history", config.get("name"))))
    if name == "function":
        return _translated(value.get("registered_name") if ">" in (value.get("registered_name") or "") else config)
    result = {"class_name": value.get("registered_name") or name, "config": _arguments(name, config)}
    if "inbound_nodes" in value:
        result |= {"name": value["name"], "inbound_nodes": [_call(node) for node in value["inbound_nodes"]]}
    return result


def _optimizer(stored: Config, values: list[np.ndarray], model: tf_keras.Model) -> object:
    name, config = stored["class_name"].rpartition(">")[2], dict(stored["config"])
    is_legacy = "tfcompat.legacy>" in f"{stored.get('registered_name')} {stored['class_name']}"
    cls = getattr(tf_keras.optimizers.legacy if is_legacy else tf_keras.optimizers, name)
    if is_scheduled := isinstance(config["learning_rate"], dict):
        config["learning_rate"] = tf_keras.optimizers.schedules.deserialize(config["learning_rate"])
    if not config.get("use_ema"):
        del config["use_ema"], config["ema_momentum"]
    optimizer = cls(**{key: value for key, value in config.items() if value is not None})
    slots, weights = values[1 if is_scheduled else 2 :], model.trainable_variables
    if slots or (values and values[0]):
        if is_legacy and name in _SLOTS_IN_PAIRS:
            end = 2 * len(weights)
            slots = [*slots[0:end:2], *slots[1:end:2], *slots[end:]]
        optimizer._create_all_weights(weights) if is_legacy else optimizer.build(weights)
        if len(optimizer.variables()) != 1 + len(slots):
            raise ValueError(f"its {name} has other variables; pass compile=False to leave it out")
        optimizer.set_weights([values[0], *slots])
    return optimizer


def _from_archive(path: str) -> _Stored | None:
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        if not json.loads(archive.read("metadata.json"))["keras_version"].startswith("3."):
            return None
        config = json.loads(archive.read("config.json"))
        with h5py.File(archive.open("model.weights.h5")) as file:
            stored = file.get("optimizer/vars", {})
            return _Stored(config, config.get("compile_config"), [stored[str(i)][()] for i in range(len(stored))])


def _from_hdf5(path: str) -> _Stored | None:
    if not h5py.is_hdf5(path):
        return None
    with h5py.File(path) as file:
        if not str(file.attrs.get("keras_version")).startswith("3.") or "model_config" not in file.attrs:
            return None
        compiled = json.loads(file.attrs.get("training_config", "null"))
        values = hdf5_format.load_optimizer_weights_from_hdf5_group(file) if "optimizer_weights" in file else []
        return _Stored(json.loads(file.attrs["model_config"]), compiled, [value[()] for value in values])


def _objects(value: object, deserialize: Callable[..., object]) -> object:
    if isinstance(value, list):
        return [_objects(each, deserialize) for each in value]
    if not isinstance(value, dict):
        return value
    if "class_name" in value:
        return deserialize(value, use_legacy_format=True)
    return {key: _objects(each, deserialize) for key, each in value.items()}


def _rebuilt(stored: _Stored, path: str, compile: bool) -> tf_keras.Model:
    model = tf_keras.layers.deserialize(_translated(stored.config), use_legacy_format=True)
    model.load_weights(path)
    if compile and (compiled := stored.compiled):
        optimizer = _optimizer(
            compiled.get("optimizer") or compiled["optimizer_config"], stored.optimizer_values, model
        )
        options = {
            key: _translated(compiled.get(key)) for key in ("loss", "metrics", "weighted_metrics", "loss_weights")
        }
        for key, family in (("loss", "losses"), ("metrics", "metrics"), ("weighted_metrics", "metrics")):
            options[key] = _objects(options[key], getattr(tf_keras, family).deserialize)
        model.compile(optimizer, **options)
    return model


def _also_of_keras_3(load: Callable[..., object], read: Callable[[str], _Stored | None]) -> Callable[..., object]:
    def load_either(
        filepath: object, custom_objects: Config | None = None, compile: bool = True, **options: bool
    ) -> object:
        path = os.fspath(filepath) if isinstance(filepath, (str, os.PathLike)) else getattr(filepath, "name", "")
        if not (os.path.isfile(path) and (stored := read(path))):
            return load(filepath, custom_objects, compile, **options)
        try:
            with tf_keras.utils.custom_object_scope(custom_objects or {}):
                return _rebuilt(stored, path, compile)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ValueError(
                f"Keras 3 wrote {path}, and Keras 2 cannot rebuild it: {error}\n"
                "Open it with `--keras 3`, or build the model in code and call `load_weights`."
            ) from error

    return load_either


@functools.cache
def install() -> None:
    saving_lib.load_model = _also_of_keras_3(saving_lib.load_model, _from_archive)
    hdf5_format.load_model_from_hdf5 = _also_of_keras_3(hdf5_format.load_model_from_hdf5, _from_hdf5)
