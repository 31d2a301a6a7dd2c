"""Before Keras 2.3, masked steps and samples of weight zero did not count in a loss's mean."""

from __future__ import annotations

from tf_keras.src.utils import losses_utils

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, tf
from tfcompat._src.process.keras_patches import around


def _over_share_in_use(weights: Tensor | None) -> Tensor | None:
    if weights is None:
        return None
    weights = tf.cast(weights, tf.float32)
    return tf.math.divide_no_nan(weights, tf.reduce_mean(tf.abs(tf.sign(weights))))


def _over_steps_in_use(_: Original, values: Tensor, sw: Tensor | None, mask: Tensor | None, reduction: str) -> Tensor:
    own_weights = None if sw is mask else sw  # a model without weights passes its mask for them
    return losses_utils.apply_mask(values, _over_share_in_use(own_weights), _over_share_in_use(mask))


def restore() -> None:
    around([losses_utils], "apply_valid_mask", _over_steps_in_use, lambda: selection.is_for_standalone_in("<2.3"))
