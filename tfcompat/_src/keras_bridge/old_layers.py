"""Keras 2's layers, and its spellings of layers' arguments."""

from __future__ import annotations

import keras
from keras._tf_keras.keras import backend, layers

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge.old_modules import public_names
from tfcompat._src.process.keras_patches import (
    Arguments,
    Named,
    Positional,
    Rewrite,
    add,
    add_module,
    add_names,
    rewrite_arguments,
)
from tfcompat._src.types import switches
from tfcompat._src.types.dtypes import DTypeLike

_PREPROCESSING = """CategoryEncoding CenterCrop Discretization Hashing IntegerLookup Normalization RandomContrast
    RandomCrop RandomFlip RandomHeight RandomRotation RandomTranslation RandomWidth RandomZoom Rescaling Resizing
    StringLookup TextVectorization""".split()
_WEIGHT_ARGUMENTS = ("name", "shape", "dtype", "initializer", "regularizer", "trainable", "constraint")


class AbstractRNNCell(keras.layers.Layer):
    """The base of a cell for `RNN`: a subclass gives `state_size` and `call(inputs, states)`."""

    def get_initial_state(
        self, inputs: Tensor | None = None, batch_size: int | Tensor | None = None, dtype: DTypeLike | None = None
    ) -> list[Tensor]:
        if inputs is not None:
            batch_size, dtype = keras.ops.shape(inputs)[0], inputs.dtype
        sizes = self.state_size if isinstance(self.state_size, (list, tuple)) else [self.state_size]
        shapes = [(size,) if isinstance(size, int) else tuple(size) for size in sizes]
        return [keras.ops.zeros((batch_size, *shape), dtype or self.compute_dtype) for shape in shapes]


def SyncBatchNormalization(*args: object, **kwargs: object) -> keras.Layer:
    """`BatchNormalization` over the batches of all replicas."""
    return layers.BatchNormalization(*args, synchronized=True, **kwargs)


def CuDNNLSTM(units: int, **kwargs: object) -> keras.Layer:
    """An `LSTM` with cuDNN's activations. XLA runs it, on any device."""
    return layers.LSTM(units, recurrent_activation="sigmoid", **kwargs)


def CuDNNGRU(units: int, **kwargs: object) -> keras.Layer:
    """A `GRU` with cuDNN's activations and reset gate. XLA runs it, on any device."""
    return layers.GRU(units, recurrent_activation="sigmoid", reset_after=True, **kwargs)


@keras.saving.register_keras_serializable("tfcompat")
def hard_sigmoid_v1(x: Tensor) -> Tensor:
    """Keras 2's hard sigmoid, whose slope is 0.2 where Keras 3's is 1/6."""
    return backend.hard_sigmoid(x)


def _name_first(layer: keras.Layer, args: Positional, kwargs: Named) -> Arguments:
    if args and isinstance(args[0], str):
        return (), dict(zip(_WEIGHT_ARGUMENTS, args), **kwargs)
    return args, kwargs


def _name_first_with_initializer(layer: keras.Layer, args: Positional, kwargs: Named) -> Arguments:
    args, kwargs = _name_first(layer, args, kwargs)
    return args, kwargs if len(args) > 1 else {"initializer": None} | kwargs


def _without_batch_input_shape(layer: keras.Layer, args: Positional, kwargs: Named) -> Arguments:
    if (shape := kwargs.pop("batch_input_shape", None)) is not None:
        object.__setattr__(layer, "_batch_input_shape", tuple(shape))
    return args, kwargs


def _with_input_layer(model: keras.Sequential, args: Positional, kwargs: Named) -> Arguments:
    layer = args[0] if args else kwargs.get("layer")
    if not model._layers and (shape := getattr(layer, "_batch_input_shape", None)):
        model.add(layers.InputLayer(batch_shape=shape))
    return args, kwargs


def _without_fused(layer: keras.Layer, args: Positional, kwargs: Named) -> Arguments:
    kwargs.pop("fused", None)  # it chose a kernel; XLA fuses either way
    return args, kwargs


def _recurrent_defaults(position: int, **defaults: object) -> Rewrite:
    """TensorFlow 1.15's defaults, in its dialect. `recurrent_activation` is the argument at `position`."""

    def rewrite(layer: keras.Layer, args: Positional, kwargs: Named) -> Arguments:
        if kwargs.get("time_major") is False:
            del kwargs["time_major"]
        if switches.tf1_dialect:
            kwargs = defaults | kwargs
            if len(args) <= position and kwargs.get("recurrent_activation", "hard_sigmoid") == "hard_sigmoid":
                kwargs["recurrent_activation"] = hard_sigmoid_v1
        return args, kwargs

    return rewrite


def install() -> None:
    add_names("layers", AbstractRNNCell=AbstractRNNCell, CuDNNLSTM=CuDNNLSTM, CuDNNGRU=CuDNNGRU)
    add_names("activations", hard_sigmoid_v1=hard_sigmoid_v1)  # pickles need a name for it
    everything = public_names(layers)
    for family in ("core", "convolutional", "pooling", "recurrent", "normalization", "embeddings", "merge"):
        add_module(f"layers.{family}", **everything)
    add_module("layers.advanced_activations", **everything)
    add_module("layers.experimental", SyncBatchNormalization=SyncBatchNormalization, EinsumDense=layers.EinsumDense)
    add_module("layers.experimental.preprocessing", **{name: everything[name] for name in _PREPROCESSING})
    rewrite_arguments(layers.Layer, "add_weight", _name_first)
    rewrite_arguments(layers.Layer, "add_variable", _name_first_with_initializer)
    add(layers.Layer, apply=lambda self, *args, **kwargs: self(*args, **kwargs))
    rewrite_arguments(layers.Layer, "__init__", _without_batch_input_shape)
    rewrite_arguments(keras.Sequential, "add", _with_input_layer)
    rewrite_arguments(layers.BatchNormalization, "__init__", _without_fused)
    for name in ("LSTM", "LSTMCell"):
        rewrite_arguments(everything[name], "__init__", _recurrent_defaults(2))
    for name in ("GRU", "GRUCell"):
        rewrite_arguments(everything[name], "__init__", _recurrent_defaults(2, reset_after=False))
    rewrite_arguments(layers.ConvLSTM2D, "__init__", _recurrent_defaults(7))
