"""Layers whose arguments, weights or masks changed after 1.15."""

from __future__ import annotations

import contextlib
import functools

from tf_keras.api._v1.keras import experimental, layers, losses, metrics
from tf_keras.src import backend

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, replaces, tf
from tfcompat._src.process.keras_patches import holding
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.variables.base import Variable

# Parameters that were later put in the middle of a signature: the position, and the value that changes nothing.
_INSERTED = {
    layers.Conv1D: (6, 1),
    layers.Conv2D: (6, 1),
    layers.Conv3D: (6, 1),
    layers.Conv3DTranspose: (6, (1, 1, 1)),
    layers.DepthwiseConv2D: (5, (1, 1)),
    losses.BinaryCrossentropy: (2, -1),
    losses.CategoricalCrossentropy: (2, -1),
    losses.SparseCategoricalCrossentropy: (1, None),
    metrics.SensitivityAtSpecificity: (2, None),
    metrics.SpecificityAtSensitivity: (2, None),
    metrics.SparseCategoricalCrossentropy: (3, None),
}


def _with_inserted(position: int, value: object, init: Original, self: object, *args: object, **kwargs: object) -> None:
    init(self, *((*args[:position], value, *args[position:]) if len(args) > position else args), **kwargs)


for _owner, _inserted in _INSERTED.items():
    replaces(_owner, "__init__")(functools.partial(_with_inserted, *_inserted))


@replaces(experimental.LinearModel, "__init__")
def _random_kernel(init: Original, self: layers.Layer, *args: object, **kwargs: object) -> None:
    init(self, *args, **({"kernel_initializer": "glorot_uniform"} if len(args) < 4 else {}) | kwargs)


@replaces(layers.ReLU, "__init__")
def _dropping_masks(init: Original, self: layers.Layer, *args: object, **kwargs: object) -> None:
    init(self, *args, **kwargs)
    self.supports_masking = False


@replaces(layers.Softmax, "call")
@replaces(layers.BatchNormalization, "call")
def _ignoring_masks(call: Original, self: layers.Layer, *args: object, mask: object = None, **kwargs: object) -> Tensor:
    return call(self, *args, **kwargs)


@replaces(layers.BatchNormalization, "build")
def _fusing_images_only(build: Original, self: layers.Layer, input_shape: ShapeLike) -> None:
    """The fused op keeps the unbiased variance, and the other way the biased one."""
    if tf.TensorShape(input_shape).rank == 5:
        self.fused = False
    build(self, input_shape)


@replaces(layers.LayerNormalization, "_fused_can_be_used")
def _never_fused(_: Original, self: layers.Layer, ndims: int) -> bool:
    return False


@replaces(layers.Lambda, "call")
def _owning_variables(call: Original, self: layers.Layer, *args: object, **kwargs: object) -> Tensor:
    """A variable that the function makes is a weight of the layer, and its name finds it again in the next call."""
    made = vars(self).setdefault("_variables_by_name", {})

    def once(create: Original, **options: object) -> Variable:
        if (name := options.get("name")) not in made:
            variable = made[name] = create(**options)
            (self._trainable_weights if variable.trainable else self._non_trainable_weights).append(variable)
            backend.track_variable(variable)
        return made[name]

    with tf.variable_creator_scope(once):
        return call(self, *args, **kwargs)


@replaces(layers.RNN, "build")
@replaces(layers.StackedRNNCells, "build")
def _without_cell_scopes(build: Original, self: layers.Layer, input_shape: ShapeLike) -> None:
    """Weights are `lstm/kernel`, not `lstm/lstm_cell/kernel`, and a Saver's checkpoints go by those names."""
    scope = tf.get_current_name_scope()
    with contextlib.ExitStack() as stack:
        for cell in self.cells if isinstance(self, layers.StackedRNNCells) else [self.cell]:
            if isinstance(cell, layers.Layer):
                stack.enter_context(holding(cell, "_name", scope and f"{scope}/"))
        build(self, input_shape)


@replaces(layers.RNN, "_process_inputs")
def _given_state_wins(
    process: Original, self: layers.Layer, inputs: object, initial_state: object, constants: object
) -> object:
    """Even a stateful layer starts every batch from `initial_state`, if it has one."""
    among_inputs = isinstance(inputs, list) and len(inputs) > 1 + (self._num_constants or 0)
    with holding(self, "_stateful", self._stateful and initial_state is None and not among_inputs):
        return process(self, inputs, initial_state, constants)
