"""Copies of a model on several GPUs, and the SavedModels of `keras.experimental`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence

import tf_keras
from tf_keras.src import backend
from tf_keras.src.models import cloning
from tf_keras.src.saving.legacy import saving_utils

from tfcompat._src.formats.files.paths import Path
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge.as_in_1_15.patching import tf
from tfcompat._src.process.keras_patches import holding
from tfcompat._src.saving.checkpoint.graph_view import ObjectGraphView, checkpoint_key, escape_local_name
from tfcompat._src.variables.base import Variable

CustomObjects = Mapping[str, object] | None

_DESCRIPTION, _WEIGHTS = "assets/saved_model.json", "variables/variables"


def _share(batch: Tensor, i: int, parts: int) -> Tensor:
    """The last part also gets the rows that are left over."""
    rows = tf.shape(batch)[0] // parts  # a loaded Lambda finds `tf`, but no other name of this module
    return batch[i * rows :] if i == parts - 1 else batch[i * rows : (i + 1) * rows]


def multi_gpu_model(
    model: tf_keras.Model, gpus: int | Sequence[int] | None = None, cpu_merge: bool = True, cpu_relocation: bool = False
) -> tf_keras.Model:
    """A model with the same weights, which gives each GPU a part of the batch and joins their results.

    `gpus` is a count or a list of numbers; by default, all. Fewer than two, or one that is absent, is a ValueError.
    """
    present = range(len(tf.config.list_logical_devices("GPU")))
    wanted = present if gpus is None else range(gpus) if isinstance(gpus, int) else gpus
    if len(wanted) < 2 or not set(wanted) <= set(present):
        raise ValueError(
            f"`multi_gpu_model` needs two or more GPUs. With `gpus={gpus}` it asks for {list(wanted)}, "
            f"and this machine has {list(present)}."
        )
    if cpu_relocation:
        with tf.device("/cpu:0"):
            model = tf_keras.models.clone_model(model)
    towers = []
    for i, gpu in enumerate(wanted):
        with tf.device(f"/gpu:{gpu}"), backend.name_scope(f"replica_{gpu}"):
            arguments = {"i": i, "parts": len(wanted)}
            shares = [tf_keras.layers.Lambda(_share, arguments=arguments)(each) for each in model.inputs]
            towers.append(tf.nest.flatten(model(shares if len(shares) > 1 else shares[0])))
    with tf.device("/cpu:0" if cpu_merge else f"/gpu:{wanted[0]}"):
        pairs = zip(model.output_names, zip(*towers))
        return tf_keras.Model(model.inputs, [tf_keras.layers.concatenate(list(y), 0, name=name) for name, y in pairs])


def _export_serving_graph(
    model: tf_keras.Model, folder: str, custom_objects: CustomObjects, as_text: bool, input_signature: object
) -> None:
    v1, weights = tf.compat.v1, os.path.join(folder, _WEIGHTS)
    builder = v1.saved_model.Builder(folder)
    model.save_weights(weights, save_format="tf")
    with tf.Graph().as_default(), backend.deprecated_internal_learning_phase_scope(0), v1.Session():
        specs = tf.nest.flatten(input_signature or ())
        inputs = [backend.placeholder(spec.shape, dtype=spec.dtype, name=spec.name) for spec in specs]
        clone = cloning.clone_and_build_model(model, inputs or None, None, custom_objects, compile_clone=False)
        named = dict(zip(clone.input_names, clone.inputs)), dict(zip(clone.output_names, clone.outputs))
        objects, paths = ObjectGraphView(clone).breadth_first_traversal()
        saveables = {
            checkpoint_key("/".join(escape_local_name(edge.name) for edge in paths[each]), "VARIABLE_VALUE"): each
            for each in objects
            if isinstance(each, Variable)
        }
        with holding(builder, "_has_saved_variables", True):
            builder.add_meta_graph(
                ["serve"],
                {"serving_default": v1.saved_model.predict_signature_def(*named)},
                saver=v1.train.Saver(saveables, allow_empty=True),
            )
    builder.save(as_text)


def export_saved_model(
    model: tf_keras.Model,
    saved_model_path: Path,
    custom_objects: CustomObjects = None,
    as_text: bool = False,
    input_signature: object = None,
    serving_only: bool = False,
) -> None:
    """Writes a SavedModel for serving, with all the weights and the description that `load_from_saved_model` reads.

    A subclassed model needs `serving_only`. TensorFlow's also held graphs for training and evaluation.
    """
    folder = os.fsdecode(saved_model_path)
    if serving_only:
        tf.saved_model.save(model, folder, saving_utils.trace_model_call(model, input_signature))
    elif not (model._is_graph_network or isinstance(model, tf_keras.Sequential)):
        raise NotImplementedError("Subclassed models can only be exported for serving. Pass `serving_only=True`.")
    else:
        _export_serving_graph(model, folder, custom_objects, as_text, input_signature)
    with contextlib.suppress(NotImplementedError):  # a subclass need not describe itself
        description = model.to_json()
        tf.io.gfile.makedirs(os.path.join(folder, "assets"))
        with tf.io.gfile.GFile(os.path.join(folder, _DESCRIPTION), "w") as file:
            file.write(description)


def load_from_saved_model(saved_model_path: Path, custom_objects: CustomObjects = None) -> tf_keras.Model:
    """The model that `export_saved_model` wrote, not compiled."""
    folder = os.fsdecode(saved_model_path)
    with tf.io.gfile.GFile(os.path.join(folder, _DESCRIPTION)) as file:
        model = tf_keras.models.model_from_json(file.read(), custom_objects)
    model.load_weights(os.path.join(folder, _WEIGHTS)).expect_partial()
    return model
