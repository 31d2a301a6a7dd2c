"""`contrib.eager.Network`: a layer made of other layers."""

from __future__ import annotations

from typing import Any, TypeVar

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.variables.arguments import ScopeLike
from tfcompat._src.variables.scope import variable_scope
from tfcompat._src.variables.variable import Variable

_Member = TypeVar("_Member", bound=Layer)


class Network(Layer):
    """Subclasses pass their layers through `track_layer`, and use them in `call`."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)
        self._members: list[Layer] = []

    def track_layer(self, layer: _Member) -> _Member:
        """Makes a layer's weights and losses count as the network's, and returns the layer."""
        if not isinstance(layer, Layer):
            raise TypeError(f"A Network tracks instances of tf.layers.Layer, not {type(layer).__name__}.")
        if not any(layer is each for each in self._members):
            self._members.append(layer)
        return layer

    @property
    def layers(self) -> list[Layer]:
        return list(self._members)

    def _set_scope(self, scope: ScopeLike | None = None) -> None:
        if self._scope is None:
            super()._set_scope(scope)
            # Scopes are numbered in the order of tracking, whatever the order of the calls.
            with variable_scope(self._scope, auxiliary_name_scope=False):
                for layer in self._members:
                    layer._set_scope()

    def _gathered(self, kind: str) -> list[Any]:
        return list({id(each): each for layer in self._members for each in getattr(layer, kind)}.values())

    @property
    def trainable_weights(self) -> list[Variable]:
        return self._gathered("trainable_weights")

    @property
    def non_trainable_weights(self) -> list[Variable]:
        return self._gathered("non_trainable_weights")

    @property
    def losses(self) -> list[Tensor]:
        return self._gathered("losses")
