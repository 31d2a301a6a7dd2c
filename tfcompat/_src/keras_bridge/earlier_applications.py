"""Gives `keras.applications` the layers that they had in the release which a program was written for.

Programs pick those layers by index or by name, so a later release's list hands them another layer in silence.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType

from tf_keras.src.applications import densenet, imagenet_utils, mobilenet, mobilenet_v2, resnet
from tf_keras.src.layers import VersionAwareLayers

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge import selection
from tfcompat._src.types import switches

_Layer = Callable[[Tensor], Tensor]
_LAYERS = VersionAwareLayers()
_LAST_LAYERS = {densenet: "fc1000", mobilenet: "act_softmax", mobilenet_v2: "Logits", resnet: "probs"}  # until 2.1


def _is_before(release: str) -> bool:
    return switches.tf1_dialect or selection.is_pinned_before.call(release)


def _padded_by_a_layer(make: Callable[..., _Layer], name: str) -> _Layer:
    """The MobileNets' first convolution. The first MobileNet pads an odd size as it does an even one."""

    def apply(images: Tensor) -> Tensor:
        padding = imagenet_utils.correct_pad(images, 3) if name == "Conv1" else ((0, 1), (0, 1))
        return make(padding="valid")(_LAYERS.ZeroPadding2D(padding, name=f"{name}_pad")(images))

    return apply


def _pooled_and_reshaped(images: Tensor) -> Tensor:
    pool = _LAYERS.GlobalAveragePooling2D()
    pooled = pool(images)
    shape = (pooled.shape[1], 1, 1) if pool.data_format == "channels_first" else (1, 1, pooled.shape[1])
    return _LAYERS.Reshape(shape, name="reshape_1")(pooled)


class _LayersOf:
    """Stands for `keras.layers` in one application's module."""

    def __init__(self, application: ModuleType) -> None:
        self._application = application

    def __getattr__(self, kind: str) -> Callable[..., _Layer]:
        return functools.partial(self._make, getattr(_LAYERS, kind))

    def _make(self, kind: Callable[..., _Layer], *args: object, **kwargs: object) -> _Layer:
        make, name = functools.partial(kind, *args, **kwargs), str(kwargs.get("name"))
        if name == "predictions" and _is_before("2.2"):
            return make(name=_LAST_LAYERS[self._application])
        if self._application in (mobilenet, mobilenet_v2):
            if name in ("conv1", "Conv1") and _is_before("2.4"):
                return _padded_by_a_layer(make, name)
            if kwargs.get("keepdims") and _is_before("2.7"):
                return _pooled_and_reshaped
        return make()


def restore() -> None:
    """Some of the modules make their `layers` once, and some at each call."""
    for application in _LAST_LAYERS:
        vars(application).update(
            layers=_LayersOf(application), VersionAwareLayers=functools.partial(_LayersOf, application)
        )
