"""The moving statistics of `BatchNormalization` in Keras 2.1.3 to 2.2.5, which owe nothing to their initial values."""

from __future__ import annotations

from tf_keras.api._v1.keras import layers
from tf_keras.src import backend

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, tf
from tfcompat._src.process.keras_patches import around, holding
from tfcompat._src.variables.base import Variable


def _applies() -> bool:
    return selection.is_for_standalone_in(">=2.1.3,<2.3") and not tf.executing_eagerly()


def _counter(layer: layers.Layer, statistic: Variable) -> Variable:
    """How often a statistic has been updated. It is no weight of the layer, so model files do not hold it."""
    counters = vars(layer).setdefault("_update_counts", {})
    if statistic.name not in counters:
        with tf.init_scope(), tf.name_scope(f"{statistic.op.name}/"):
            counters[statistic.name] = tf.compat.v1.Variable(0.0, trainable=False, name="local_step", use_resource=True)
        backend.track_variable(counters[statistic.name])
    return counters[statistic.name]


def _debiased(call: Original, self: layers.Layer, inputs: Tensor, *args: object, **kwargs: object) -> Tensor:
    """An average that starts at zero and is divided by `1 - momentum**t` is a plain one whose rate is divided so."""
    if not self.trainable:
        return call(self, inputs, *args, **kwargs)
    assign = self._assign_moving_average
    counters = {each.name: _counter(self, each) for each in (self.moving_mean, self.moving_variance)}

    def assign_debiased(statistic: Variable, value: Tensor, momentum: float | Tensor, size: Tensor | None) -> Tensor:
        if statistic is self.moving_variance:
            samples = tf.cast(tf.size(inputs) // tf.size(value), value.dtype)
            value *= samples / (samples - (1.0 + self.epsilon))
        rate = 1.0 - tf.cast(momentum, tf.float32)  # 0 outside training
        updates = counters[statistic.name].assign_add(tf.sign(rate))
        return assign(statistic, value, 1.0 - tf.math.divide_no_nan(rate, 1.0 - (1.0 - rate) ** updates), size)

    with holding(self, "_assign_moving_average", assign_debiased):
        return call(self, inputs, *args, **kwargs)


def restore() -> None:
    around([layers.BatchNormalization], "call", _debiased, _applies)
