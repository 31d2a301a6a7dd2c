"""Gives tf-keras the arguments of standalone Keras and, in a program that was written for that, its defaults."""

from __future__ import annotations

import contextlib
import functools
import sys

import numpy as np
from tf_keras.api._v1.keras import layers as layers_1
from tf_keras.api._v1.keras import models, optimizers
from tf_keras.api._v2.keras import layers as layers_2
from tf_keras.src import activations, backend, constraints, initializers, regularizers
from tf_keras.src.engine import (
    base_layer,
    base_layer_utils,
    base_layer_v1,
    functional,
    input_layer,
    training,
    training_generator_v1,
    training_v1,
)
from tf_keras.src.layers.rnn import base_rnn
from tf_keras.src.optimizers import optimizer_v1
from tf_keras.src.optimizers.legacy import adadelta, adagrad, adam, adamax, nadam

from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, tf
from tfcompat._src.keras_bridge.standalone_era import keywords, spellings, tensors
from tfcompat._src.process.keras_patches import Arguments, Named, Positional, add, around, holding, rewrite_arguments
from tfcompat._src.variables.resource import ResourceVariable

_DEFAULTS: dict[type, Named] = {
    adadelta.Adadelta: {"learning_rate": 1.0},
    adagrad.Adagrad: {"learning_rate": 0.01, "initial_accumulator_value": 0.0},
    adamax.Adamax: {"learning_rate": 0.002},
    nadam.Nadam: {"learning_rate": 0.002},
}


def _batch_shape_wins(make: Original, shape: object = None, *args: object, **kwargs: object) -> object:
    return make(None if kwargs.get("batch_shape") else shape, *args, **kwargs)


def _taking_lists(make: Original, model: object, mode: str, **options: object) -> Original:
    """Outside prediction, a generator's list holds inputs and targets, as a tuple does."""
    run: Original = make(model, mode, **options)
    if mode == "predict":
        return run
    return lambda *batch: run(*batch[0]) if len(batch) == 1 and isinstance(batch[0], list) else run(*batch)


def _with_old_defaults(defaults: Named, optimizer: object, args: Positional, kwargs: Named) -> Arguments:
    return args, dict(list(defaults.items())[len(args) :]) | kwargs if selection.is_for_standalone() else kwargs


def _one_step_ahead(prepare: Original, self: adam.Adam, *args: object) -> None:
    """Standalone Keras raises the step counter before its optimizers read it."""
    with holding(self, "_iterations", self.iterations + 1):
        prepare(self, *args)


def _builds_a_standalone_graph() -> bool:
    return selection.is_for_standalone() and not tf.compat.v1.executing_eagerly_outside_functions()


def _without_autograph(_: Original, layer: object) -> bool:
    """Keras asks whether a layer is the program's own only to convert its `call`, which standalone Keras never does."""
    return False


def _with_unchecked_cells(call: Original, layer: base_rnn.RNN, *args: object, **kwargs: object) -> object:
    """Standalone Keras never checks a cell's `input_spec`, so programs' cells have wrong ones."""
    with contextlib.ExitStack() as stack:
        for cell in getattr(layer.cell, "cells", [layer.cell]):
            if getattr(cell, "input_spec", None):
                stack.enter_context(holding(cell, "input_spec", None))
        return call(layer, *args, **kwargs)


def _restore_star_imports() -> None:
    """Programs count on what `from keras.layers import *` brought along."""
    modules = dict(activations=activations, constraints=constraints, initializers=initializers)
    add(layers_1, K=sys.modules["tf_keras.api._v1.keras.backend"], np=np, regularizers=regularizers, **modules)
    add(models, K=layers_1.K, Input=layers_1.Input, InputLayer=layers_1.InputLayer)
    for name in ("Deconvolution2D", "Deconv2D", *(name for name in spellings.NAMES if name.startswith("Atrous"))):
        vars(layers_1)[name] = getattr(layers_1, name)


def _restore_attributes() -> None:
    """A program's own optimizer stands on the base that has no slots and needs no name."""
    optimizers.Optimizer = optimizer_v1.Optimizer
    add(SymbolicTensor, _keras_shape=property(backend.int_shape, lambda tensor, shape: None))
    add(training.Model, uses_learning_phase=True)  # feeding it does no harm


def restore() -> None:
    for name, names in spellings.OF_LAYERS.items():
        for layer in {getattr(layers_1, name), getattr(layers_2, name)}:
            rewrite_arguments(layer, "__init__", functools.partial(keywords.renamed, names))
            if name in spellings.KERNEL_AXES:
                rewrite_arguments(layer, "__init__", functools.partial(keywords.with_one_kernel_size, name))
    rewrite_arguments(layers_1.Conv1D, "__init__", keywords.with_input_shape)
    holders = [input_layer, sys.modules["tf_keras.api._v1.keras"], layers_1]
    around(holders, "Input", _batch_shape_wins, selection.is_for_standalone)
    for layer in (base_layer.Layer, base_layer_v1.Layer):
        rewrite_arguments(layer, "add_weight", keywords.shape_second)
    for owner, method in (training.Model, "__new__"), (training.Model, "__init__"), (functional.Functional, "__init__"):
        rewrite_arguments(owner, method, functools.partial(keywords.renamed, spellings.OF_MODEL))
    for model in (training.Model, training_v1.Model):
        for method, names in spellings.OF_METHODS.items():
            rewrite_arguments(model, method, functools.partial(keywords.renamed, names))
        rewrite_arguments(model, "fit_generator", keywords.counting_batches)
    around([training_generator_v1], "_make_execution_function", _taking_lists, selection.is_for_standalone)
    for optimizer, defaults in _DEFAULTS.items():
        rewrite_arguments(optimizer, "__init__", functools.partial(_with_old_defaults, defaults))
    for optimizer in (adam.Adam, adamax.Adamax):
        around([optimizer], "_prepare_local", _one_step_ahead, selection.is_for_standalone)
    around([base_layer_utils], "is_subclassed", _without_autograph, _builds_a_standalone_graph)
    if selection.is_for_standalone():
        _restore_star_imports()
        _restore_attributes()
        tensors.restore()
        around([base_rnn.RNN], "call", _with_unchecked_cells, selection.is_for_standalone)
        around([ResourceVariable], "__bool__", lambda _, variable: True, _builds_a_standalone_graph)  # `if self.bias:`
