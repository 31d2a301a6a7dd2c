"""`keras.estimator.model_to_estimator`, on tfcompat's own `Estimator`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import tf_keras
from tf_keras.src import backend, optimizers
from tf_keras.src.models import cloning

from tfcompat._src.formats.files import gfile
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.process.keras_patches import holding
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.saving.saver.checkpoint_state import latest_checkpoint
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.v1.estimator.config import RunConfig
from tfcompat._src.v1.estimator.estimator import Estimator, WarmStartSettings
from tfcompat._src.v1.estimator.spec import EstimatorSpec, ModeKeys
from tfcompat._src.variables import global_step

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor

    Tensors = Tensor | Sequence[Tensor] | Mapping[str, Tensor]


def _in_order(given: Tensors | None, names: Sequence[str] | None, what: str) -> list[Tensor] | None:
    """The features or labels in the model's order, with numbers as its floats."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        if missing := [name for name in names or () if name not in given]:
            raise KeyError(f"The {what} lack {missing}. The model needs {list(names or ())}; they have {list(given)}.")
        given = [given[name] for name in names or sorted(given)]
    tensors = [convert(each) for each in (given if isinstance(given, (list, tuple)) else [given])]
    return [
        cast(each, backend.floatx()) if each.dtype.is_floating or each.dtype.is_integer else each for each in tensors
    ]


class _Template:
    """Builds copies of a compiled model in the graphs that an estimator makes."""

    def __init__(self, model: tf_keras.Model, custom_objects: Mapping[str, object] | None) -> None:
        self.model, self._custom_objects, self._optimizer = model, custom_objects, model.optimizer
        if isinstance(self._optimizer, tf_keras.optimizers.Optimizer):  # only the older kind works in a graph
            self._optimizer = optimizers.convert_to_legacy_optimizer(self._optimizer)
        is_of_keras = isinstance(self._optimizer, tf_keras.optimizers.legacy.Optimizer)
        self._optimizer_config = self._optimizer.get_config() if is_of_keras else None

    def copy(self, mode: str, features: Tensors | None = None, labels: Tensors | None = None) -> tf_keras.Model:
        model, trains = self.model, mode == ModeKeys.TRAIN
        with (
            backend.deprecated_internal_learning_phase_scope(int(trains)),
            holding(model, "optimizer", self._optimizer),
        ):
            clone = cloning.clone_and_build_model(
                model,
                _in_order(features, model.input_names if model._is_graph_network else None, "features"),
                _in_order(labels, model.output_names, "labels"),
                self._custom_objects,
                compile_clone=mode != ModeKeys.PREDICT,
                in_place_reset=not model._is_graph_network,
                optimizer_iterations=global_step.get_or_create_global_step() if trains else None,
                optimizer_config=self._optimizer_config,
            )
            if trains:
                clone._make_train_function()
        return clone

    def save_start(self, folder: str) -> tuple[str, list[str]]:
        """Writes the model's weights as a checkpoint, unless one is there. Gives its path, and the weights' names."""
        weights = self.model.get_weights()
        with Graph().as_default(), Session() as session:
            global_step.create_global_step()
            clone = self.copy(ModeKeys.TRAIN)
            if (path := latest_checkpoint(folder)) is None:
                session.run([variable.initializer for variable in get_collection(GraphKeys.GLOBAL_VARIABLES)])
                clone.set_weights(weights)
                gfile.makedirs(folder)
                path = Saver().save(session, gfile.join(folder, "keras_model.ckpt"))
            return str(path), [weight.op.name for weight in clone.weights]


def model_to_estimator(
    keras_model: tf_keras.Model | None = None,
    keras_model_path: Path | None = None,
    custom_objects: Mapping[str, object] | None = None,
    model_dir: Path | None = None,
    config: RunConfig | None = None,
    checkpoint_format: str = "saver",
    metric_names_map: Mapping[str, str] | None = None,
    export_outputs: Mapping[str, type] | None = None,
) -> Estimator:
    """An estimator that trains a copy of a compiled model, starting from all of the model's present weights.

    Features and labels are tensors, or dictionaries by the names of the model's inputs and outputs. With either
    `checkpoint_format`, the checkpoints are a `Saver`'s.
    """
    if (keras_model is None) == (keras_model_path is None):
        raise ValueError("Give either `keras_model` or `keras_model_path`.")
    if checkpoint_format not in ("saver", "checkpoint"):
        raise ValueError(f'Checkpoint format must be "checkpoint" or "saver", not {checkpoint_format!r}.')
    if keras_model is None:
        keras_model = tf_keras.models.load_model(os.fsdecode(keras_model_path or ""), custom_objects)
    if not getattr(keras_model, "optimizer", None):
        raise ValueError("The given keras model has not been compiled yet. Call its `compile` first.")
    template, renamed = _Template(keras_model, custom_objects), metric_names_map or {}

    def model_fn(features: Tensors, labels: Tensors | None, mode: str) -> EstimatorSpec:
        clone = template.copy(mode, features, labels)
        predictions = dict(zip(clone.output_names, clone.outputs))
        if mode == ModeKeys.PREDICT:
            exports = {name: kind(predictions[name]) for name, kind in (export_outputs or {}).items()}
            return EstimatorSpec(mode, predictions, export_outputs=exports or None)
        metrics = {renamed.get(metric.name, metric.name): metric for metric in clone._get_training_eval_metrics()}
        train_op = clone.train_function.updates_op if mode == ModeKeys.TRAIN else None
        return EstimatorSpec(mode, predictions, clone.total_loss, train_op, metrics)

    if not keras_model.built:
        return Estimator(model_fn, model_dir, config)
    cold = Estimator(model_fn, model_dir, config)
    path, names = template.save_start(gfile.join(cold.model_dir, "keras"))
    start = WarmStartSettings(path, [f"{re.escape(name)}:0" for name in names])
    return Estimator(model_fn, config=cold.config, warm_start_from=start)
