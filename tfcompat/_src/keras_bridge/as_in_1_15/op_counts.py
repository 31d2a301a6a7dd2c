"""How many more ops each layer made in 1.15. The count so far seeds the next initializer or dropout of a graph."""

from __future__ import annotations

import functools
from collections.abc import Callable

from tf_keras.api._v1.keras import layers
from tf_keras.src import activations, backend, regularizers
from tf_keras.src.engine import training_v1
from tf_keras.src.layers.convolutional.base_conv import Conv
from tf_keras.src.metrics import accuracy_metrics
from tf_keras.src.utils import control_flow_util, losses_utils

from tfcompat._src.graph import op_count
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, replaces

More = Callable[[layers.Layer, Tensor], int]  # from a layer and its first argument


def _corrected(more: More, method: Original, self: layers.Layer, inputs: Tensor, *args: object, **kw: object) -> object:
    result = method(self, inputs, *args, **kw)
    if op_count.is_on():
        op_count.add(more(self, inputs))
    return result


def _is_sized(x: Tensor) -> bool:
    return x.shape.rank is not None and x.shape.rank > 1 and x.shape[1:].is_fully_defined()


def _has_batch_size(x: Tensor) -> bool:
    return x.shape.rank is not None and x.shape[:1].is_fully_defined()


def _is_dilated(layer: layers.Layer) -> bool:
    return max(layer.dilation_rate) > 1


def _constants(norm: layers.Layer) -> int:
    """A fused batch norm stands in constants for the weights that it lacks: once in 1.15, and now at each call."""
    return (not norm.scale) + (not norm.center) if norm.fused else 0


_MORE: dict[tuple[type, str], More] = {
    (Conv, "build"): lambda conv, _: 3 if _is_dilated(conv) else 1,
    (Conv, "call"): lambda conv, _: -3 * _is_dilated(conv),
    (layers.Conv2DTranspose, "call"): lambda conv, x: (10 if conv.padding == "same" else 14) * _is_sized(x),
    (layers.UpSampling2D, "call"): lambda _, x: 4 * _is_sized(x),
    (layers.Flatten, "call"): lambda _, x: 6 * (_is_sized(x) and not _has_batch_size(x)),
    (layers.Dropout, "call"): lambda dropout, _: 7 * (isinstance(dropout.rate, (int, float)) and not dropout.rate),
    (layers.BatchNormalization, "build"): lambda norm, _: _constants(norm),
    (layers.TimeDistributed, "call"): lambda _, x: -2,
    (regularizers.L1L2, "__call__"): lambda penalty, _: 2 * bool(penalty.l2),
}
for (_owner, _method), _more in _MORE.items():
    replaces(_owner, _method)(functools.partial(_corrected, _more))


@replaces(layers.BatchNormalization, "call")
def _normalize(call: Original, self: layers.Layer, inputs: Tensor, training: object = None, **kwargs: object) -> object:
    result = call(self, inputs, training, **kwargs)
    if op_count.is_on():
        mode = control_flow_util.constant_value(self._get_training_value(training))
        fused = -2 if mode is None else 0 if mode else 1
        op_count.add(fused - _constants(self) if self.fused else 2 * (mode is None))
    return result


def _offset(more: int, function: Original, *args: object, **kwargs: object) -> object:
    op_count.add(more)
    return function(*args, **kwargs)


for _metric, _ops in {"categorical_accuracy": -1, "sparse_categorical_accuracy": -2}.items():
    replaces(accuracy_metrics, _metric)(functools.partial(_offset, _ops))


replaces(losses_utils, "compute_weighted_loss")(functools.partial(_offset, 9))


@replaces(backend, "bias_add")
def _bias_add(bias_add: Original, x: Tensor, *args: object, **kwargs: object) -> Tensor:
    op_count.add(2 * (len(x.shape) in (3, 5)))  # 1.15 reshapes the bias
    return bias_add(x, *args, **kwargs)


@replaces(activations, "selu")
def _selu(selu: Original, x: Tensor) -> Tensor:
    with op_count.counted_as(8):
        return selu(x)


@replaces(training_v1.Model, "_prepare_total_loss")
def _total_loss(prepare: Original, self: training_v1.Model, masks: object) -> Tensor:
    total = prepare(self, masks)
    outputs = sum(not endpoint.should_skip_target() for endpoint in self._training_endpoints)
    op_count.add(max(outputs - 2, 0))
    return total
